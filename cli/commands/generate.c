#include <string.h>

#include "commands/biclusters.h"
#include "commands/matrices.h"

static void generate_ratings(session *run)
{
    static const char *const columns[] = {"user", "item", "rating", NULL};
    rowfit_ratings_generate_options options;
    const char *output;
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
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && rows_open(&rows, run, output, columns) &&
        rowfit_ratings_generate(run->context, &options, &ratings, &run->error) == ROWFIT_OK)
        rowfit_ratings_visit(run->context, ratings, rows_of_ratings, &rows, &run->error);
    rows_close(&rows);
    rowfit_ratings_free(ratings);
}

static const rowfit_option_table truth_table =
    TEXT_FLAG(.name = "truth", .value_name = "FILE",
              .help = "write the true biclusters to this file, as 'rowfit biclusters' lists them");

/* Two spellings of one path are recognized only once the file exists, so this is asked again after the matrix. */
static bool check_truth(session *run, const char *truth, const char *output)
{
    const char *path = output ? output : "-";
    const bool is_same =
        truth && (strcmp(truth, path) == 0 || (strcmp(path, "-") != 0 && rowfit_path_includes(path, truth)));
    return !is_same || fail(run, ROWFIT_E_OPTION, "--truth needs a file of its own");
}

static void generate_biclusters(session *run)
{
    rowfit_biclusters_generate_options options;
    const char *output, *truth;
    const flag_group groups[] = {
        {"Matrix", rowfit_biclusters_generate_option_table(), &options},
        {NULL, &output_flag_table, &output},
        {NULL, &truth_table, &truth},
    };
    const command_spec spec = {
        .name = "generate biclusters",
        .usage = "[-o FILE]",
        .about =
            "Writes a matrix of Gaussian noise with biclusters added, each the outer product of two sparse vectors.",
        .example = "rowfit generate biclusters --large 3 --small 0 --strength 2 -o planted.npy --truth planted.csv",
        .groups = groups,
        .group_count = COUNT(groups),
    };
    rowfit_matrix *matrix = NULL, *rows = NULL, *columns = NULL;
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && check_output(run, truth, NULL, 0) &&
        check_truth(run, truth, output) &&
        rowfit_biclusters_generate(run->context, &options, &matrix, &rows, &columns, &run->error) == ROWFIT_OK)
        write_matrix(run, matrix, output, "f");
    if (matrix && truth && run->error.status == ROWFIT_OK && check_truth(run, truth, output))
        write_biclusters(run, rows, columns, "bicluster", truth);
    rowfit_matrix_free(matrix);
    rowfit_matrix_free(rows);
    rowfit_matrix_free(columns);
}

void command_generate(session *run)
{
    static const subcommand kinds[] = {
        {"ratings", "[-o FILE]", "users' ratings of items", generate_ratings},
        {"biclusters", "[-o FILE]", "a matrix with planted biclusters", generate_biclusters},
        {0},
    };
    run->command = "generate";
    run_subcommand(run, "rowfit generate ratings -o ratings.csv", "KIND", kinds);
}
