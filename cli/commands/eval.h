/* The kinds of model whose evaluation has a file of its own. */
#ifndef RF_CLI_COMMANDS_EVAL_H
#define RF_CLI_COMMANDS_EVAL_H

#include "commands/listing.h"

/* The files of `--seen` are the repeated values of the run. */
void eval_mf(session *run, const rowfit_model *model, const rowfit_input_options *input, listing *job);

/* `labels` is a file, or NULL. */
void eval_perceptron(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *labels);

#endif
