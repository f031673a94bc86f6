#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "matrices.h"
#include "training.h"

static const rowfit_option valid_rows[] = {
    {.name = "valid",
     .type = ROWFIT_OPTION_TEXT,
     .value_name = "FILE",
     .help = "measure the model on this data after each step"},
    {0},
};

static const rowfit_option_table valid_table = {valid_rows, &(const file_flag){0}, sizeof(file_flag)};

typedef struct {
    training base;
    rowfit_mf_options options;
} mf_training;

static void read_and_train_mf(session *run, training *job)
{
    rowfit_ratings *ratings = NULL, *valid = NULL;
    if (rowfit_ratings_read_share(run->cluster, run->arguments, run->argument_count, &job->input, &ratings,
                                  &run->error) == ROWFIT_OK &&
        (!job->valid.path ||
         rowfit_ratings_read_share(run->cluster, &job->valid.path, 1, &job->input, &valid, &run->error) == ROWFIT_OK)) {
        uint64_t counts[2] = {rowfit_ratings_count(ratings)};
        if (end_loading(run, job, counts))
            fprintf(stderr, "ratings: %" PRIu64 ", users: %" PRIu64 ", items: %" PRIu64 " (%.2f s)\n", counts[0],
                    rowfit_ratings_users(ratings), rowfit_ratings_items(ratings), job->load_seconds);
        rowfit_mf_train(run->context, ratings, valid, &((mf_training *)job)->options, &job->options, &job->model,
                        &run->error);
    }
    rowfit_ratings_free(ratings);
    rowfit_ratings_free(valid);
}

static void train_mf(session *run)
{
    mf_training job = {.base.train = read_and_train_mf};
    const flag_group groups[] = {
        {"Model", rowfit_mf_option_table(), &job.options},
        {"Training", rowfit_train_option_table(), &job.base.options},
        {NULL, &valid_table, &job.base.valid},
        {"Input", rowfit_input_option_table(), &job.base.input},
    };
    const command_spec spec = {
        .name = "train mf",
        .usage = "DATA... -o MODEL",
        .about = "Factorizes ratings: rows of user, item and rating. Several files read as one; - is standard input.",
        .example = "rowfit train mf ratings.csv -o movies.rowfit --holdout 0.1",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = flags_for_matrices,
    };
    run_training(run, &job.base, session_start(run, &spec), "epoch");
}

static const rowfit_option names_rows[] = {
    {.name = "names",
     .type = ROWFIT_OPTION_TEXT,
     .value_name = "FILE",
     .help = "the names of the columns, one a line, for the model to keep"},
    {0},
};

static const rowfit_option_table names_table = {names_rows, &(const file_flag){0}, sizeof(file_flag)};

typedef struct {
    training base;
    rowfit_kmeans_options options;
    rowfit_feature_options features;
    file_flag labels, names;
    rowfit_kmeans_metrics metrics;
} kmeans_training;

static bool read_share(session *run, const training *job, const char *const *paths, size_t count,
                       rowfit_content content, rowfit_matrix **matrix)
{
    return rowfit_matrix_read_share(run->cluster, paths, count, &job->input, content, matrix, &run->error) == ROWFIT_OK;
}

static void announce_matrix(session *run, training *job, const rowfit_matrix *matrix)
{
    bool is_text = rowfit_matrix_storage(matrix) == ROWFIT_TEXT;
    uint64_t counts[2] = {rowfit_matrix_rows(matrix), rowfit_matrix_words(matrix)};
    if (end_loading(run, job, counts))
        fprintf(stderr, "%s: %" PRIu64 ", %s: %" PRIu64 " (%.2f s)\n", is_text ? "documents" : "rows", counts[0],
                is_text ? "words" : "columns", is_text ? counts[1] : rowfit_matrix_columns(matrix), job->load_seconds);
}

static void read_and_train_kmeans(session *run, training *job)
{
    kmeans_training *own = (kmeans_training *)job;
    const char *labels = own->labels.path;
    rowfit_matrix *matrix = NULL, *valid = NULL;
    if (read_share(run, job, run->arguments, run->argument_count, ROWFIT_ANY_CONTENT, &matrix) &&
        (!labels || rowfit_matrix_read_labels(run->context, matrix, labels, &run->error) == ROWFIT_OK) &&
        name_columns(run, matrix, own->names.path) &&
        (!job->valid.path ||
         read_share(run, job, &job->valid.path, 1,
                    rowfit_matrix_storage(matrix) == ROWFIT_TEXT ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS, &valid))) {
        announce_matrix(run, job, matrix);
        rowfit_kmeans_train(run->context, matrix, valid, &own->options, &own->features, &job->options, &job->model,
                            &run->error);
    }
    if (job->model && labels &&
        rowfit_kmeans_evaluate(run->context, job->model, matrix, &own->metrics, &run->error) == ROWFIT_OK)
        job->nmi = &own->metrics.nmi;
    rowfit_matrix_free(matrix);
    rowfit_matrix_free(valid);
}

static void train_kmeans(session *run)
{
    kmeans_training job = {.base.train = read_and_train_kmeans, .metrics.size = sizeof job.metrics};
    const flag_group groups[] = {
        {"Model", rowfit_kmeans_option_table(), &job.options},
        {"Features", rowfit_feature_option_table(), &job.features},
        {"Training", rowfit_train_option_table(), &job.base.options},
        {NULL, &valid_table, &job.base.valid},
        {"Input", rowfit_input_option_table(), &job.base.input},
        {NULL, &labels_flag_table, &job.labels},
        {NULL, &names_table, &job.names},
    };
    const command_spec spec = {
        .name = "train kmeans",
        .usage = "DATA... -k N -o MODEL",
        .about =
            "Clusters documents, one a line or in a table, or the rows of a matrix: LIBSVM, Matrix Market, .npy, .npz\n"
            "or a table of numbers. 'rowfit inspect MODEL' then lists each cluster's top words.",
        .example = "rowfit train kmeans tickets.txt -k 30 -o topics.rowfit",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = flags_for_ratings,
    };
    bool has_started = session_start(run, &spec);
    const char *const inputs[] = {job.options.init, job.features.stop_words, job.labels.path, job.names.path};
    memcpy(job.base.other_inputs, inputs, sizeof inputs);
    run_training(run, &job.base, has_started, "iteration");
}

void command_train(session *run)
{
    static const subcommand kinds[] = {
        {"mf", "DATA... -o MODEL", "matrix factorization of ratings", train_mf},
        {"kmeans", "DATA... -k N -o MODEL", "k-means on documents or a matrix", train_kmeans},
        {0},
    };
    run->command = "train";
    run_subcommand(run, "rowfit train mf ratings.csv -o movies.rowfit", "KIND", kinds);
}
