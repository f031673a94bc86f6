/* The kinds of model whose predictions have a file of their own. */
#ifndef RF_CLI_COMMANDS_PREDICT_H
#define RF_CLI_COMMANDS_PREDICT_H

#include "cli.h"

/* `top` is 0 for the best label alone. */
void predict_labels(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *path,
                    size_t top, bool with_scores);
void predict_tags(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *path);

#endif
