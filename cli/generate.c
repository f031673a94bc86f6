#include "results.h"

static void generate_ratings(session *run)
{
    static const char *const columns[] = {"user", "item", "rating", NULL};
    rowfit_ratings_generate_options options;
    file_flag output;
    const flag_group groups[] = {
        {"Ratings", rowfit_ratings_generate_option_table(), &options},
        {NULL, &output_flag_table, &output},
    };
    const command_spec spec = {
        .name = "generate ratings",
        .usage = "[-o FILE]",
        .about = "Prints user, item and rating: half stars, with skewed popularity and planted biases and factors.",
        .example = "rowfit generate ratings --users 5000 --items 1000 -o ratings.csv",
        .groups = groups,
        .group_count = COUNT(groups),
    };
    rowfit_ratings *ratings = NULL;
    row_writer rows = {0};
    if (session_start(run, &spec) && check_output(run, output.path, NULL, 0) &&
        rows_open(&rows, run, output.path, columns) &&
        rowfit_ratings_generate(run->context, &options, &ratings, &run->error) == ROWFIT_OK)
        rowfit_ratings_visit(run->context, ratings, rows_of_ratings, &rows, &run->error);
    rows_close(&rows);
    rowfit_ratings_free(ratings);
}

void command_generate(session *run)
{
    static const subcommand kinds[] = {
        {"ratings", "[-o FILE]", "users' ratings of items", generate_ratings},
        {0},
    };
    run->command = "generate";
    run_subcommand(run, "rowfit generate ratings -o ratings.csv", "KIND", kinds);
}
