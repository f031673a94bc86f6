/* Showing the library's results and reports, whatever model they are of. */
#ifndef RF_CLI_OUTPUT_RESULTS_H
#define RF_CLI_OUTPUT_RESULTS_H

#include "output/rows.h"

/* Predicts or transforms the files that follow the model among the arguments, and writes the results to `path`. */
void write_answers(session *run, const rowfit_model *model, rowfit_task task, const rowfit_predictor_options *options,
                   const rowfit_input_options *input, const char *path);

/* An object for each row of a report's table, or NULL. */
json_t *table_as_json(const session *run, const rowfit_results *table);

/* A report's figures as one object, with null for what was not computed. */
json_t *figures_as_json(const rowfit_report *report);

#endif
