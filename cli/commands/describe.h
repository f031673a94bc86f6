/* What `inspect` prints about a model. */
#ifndef RF_CLI_COMMANDS_DESCRIBE_H
#define RF_CLI_COMMANDS_DESCRIBE_H

#include "cli.h"

/* `names` is a file of the columns' names, or NULL. `top` is how many to list for each cluster. */
void describe_model(session *run, const rowfit_model *model, const char *names, size_t top);

#endif
