#include "results.h"

void command_predict(session *run)
{
    static const char *const columns[] = {"user", "item", "rating", NULL};
    output_flag output;
    rowfit_input_options input;
    const flag_group groups[] = {
        {"Output", &output_flag_table, &output},
        {"Input", rowfit_input_option_table(), &input},
    };
    const command_spec spec = {
        .name = "predict",
        .usage = "MODEL DATA...",
        .about = "Prints user, item and predicted rating for each row, in order. The data needs no rating column.",
        .example = "rowfit predict movies.rowfit pairs.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
    };
    rowfit_model *model = NULL;
    row_writer rows = {0};
    if (session_start(run, &spec) && check_output(run, output.path, NULL, 0) && load_model(run, &model) &&
        rows_open(&rows, run, output.path, columns))
        rowfit_mf_predict_files(run->context, model, run->arguments + 1, run->argument_count - 1, &input,
                                rows_of_ratings, &rows, &run->error);
    rows_close(&rows);
    rowfit_model_free(model);
}
