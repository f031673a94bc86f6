#include "results.h"

void command_eval(session *run)
{
    rowfit_input_options input;
    const flag_group groups[] = {{"Input", rowfit_input_option_table(), &input}};
    const command_spec spec = {
        .name = "eval",
        .usage = "MODEL DATA...",
        .about = "Prints the model's root mean squared error and mean absolute error on the data.",
        .example = "rowfit eval movies.rowfit test.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
    };
    rowfit_model *model = NULL;
    rowfit_ratings *ratings = NULL;
    rowfit_mf_metrics metrics = {.size = sizeof metrics};
    if (session_start(run, &spec) && load_model(run, &model) &&
        read_ratings(run, run->arguments + 1, run->argument_count - 1, &input, &ratings) &&
        rowfit_mf_evaluate(run->context, model, ratings, &metrics, &run->error) == ROWFIT_OK)
        print_report(run, json_pack("{sf sf sI sI sI}", "rmse", metrics.rmse, "mae", metrics.mae, "ratings",
                                    (json_int_t)metrics.ratings, "unknown_users", (json_int_t)metrics.unknown_users,
                                    "unknown_items", (json_int_t)metrics.unknown_items));
    rowfit_ratings_free(ratings);
    rowfit_model_free(model);
}
