#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "matrices.h"
#include "progress.h"
#include "signals.h"

static const rowfit_option valid_rows[] = {
    {.name = "valid",
     .type = ROWFIT_OPTION_TEXT,
     .value_name = "FILE",
     .help = "measure the model on this data after each step"},
    {0},
};

static const rowfit_option_table valid_table = {valid_rows, &(const file_flag){0}, sizeof(file_flag)};

/* What the training of any kind needs. */
typedef struct {
    rowfit_train_options options;
    rowfit_input_options input;
    file_flag valid;
    progress_view view;
    double began, load_seconds;
    rowfit_model *model;
    const double *nmi; /* For the report, if there is one. */
} training;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Checks the outputs before any data is read. */
static bool begin(session *run, training *job, const char *step_name, const char *const *other_inputs,
                  size_t other_count)
{
    const char *output = job->options.output;
    if (!output)
        return fail(run, ROWFIT_E_OPTION, "say where to save the model, with -o MODEL");
    if (run->json && strcmp(output, "-") == 0)
        return fail(run, ROWFIT_E_OPTION, "the model and --json cannot both go to standard output");
    run->shows_notes = true;
    signals_set_resumable(job->options.checkpoint != NULL);
    job->view = (progress_view){.run = run, .step_name = step_name, .history = run->json ? json_array() : NULL};
    job->options.on_progress = progress_show;
    job->options.progress_data = &job->view;
    job->began = seconds_now();
    return check_output(run, output, other_inputs, other_count) &&
           check_output(run, job->options.checkpoint, other_inputs, other_count);
}

static void end(session *run, training *job)
{
    progress_end(run);
    if (job->nmi && !run->quiet)
        fprintf(stderr, "nmi with the labels: %.4f\n", *job->nmi);
    if (job->model && !run->quiet)
        fprintf(stderr, "saved %s (%.2f s in all)\n", show(job->options.output).text, seconds_now() - job->began);
    if (job->model && run->json) {
        json_t *report = json_pack("{ss sI sf sf sI si si sI ss sO}", "kind", rowfit_model_kind(job->model), "steps",
                                   (json_int_t)job->view.steps, "load_seconds", job->load_seconds, "train_seconds",
                                   job->view.elapsed, "resumed_from", (json_int_t)job->view.resumed_from, "processes",
                                   1, "recoveries", 0, "threads", (json_int_t)rowfit_context_threads(run->context),
                                   "isa", rowfit_context_isa(run->context), "history", job->view.history);
        if (job->nmi)
            report_add(&report, "nmi", json_real(*job->nmi));
        print_report(run, report);
    }
    json_decref(job->view.history);
    rowfit_model_free(job->model);
}

static void train_mf(session *run)
{
    training job = {0};
    rowfit_mf_options options;
    const flag_group groups[] = {
        {"Model", rowfit_mf_option_table(), &options},
        {"Training", rowfit_train_option_table(), &job.options},
        {NULL, &valid_table, &job.valid},
        {"Input", rowfit_input_option_table(), &job.input},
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
    rowfit_ratings *ratings = NULL, *valid = NULL;
    if (session_start(run, &spec) && begin(run, &job, "epoch", &job.valid.path, 1) &&
        read_ratings(run, run->arguments, run->argument_count, &job.input, &ratings) &&
        (!job.valid.path || read_ratings(run, &job.valid.path, 1, &job.input, &valid))) {
        job.load_seconds = seconds_now() - job.began;
        signals_be_patient();
        if (!run->quiet)
            fprintf(stderr, "ratings: %" PRIu64 ", users: %" PRIu64 ", items: %" PRIu64 " (%.2f s)\n",
                    rowfit_ratings_count(ratings), rowfit_ratings_users(ratings), rowfit_ratings_items(ratings),
                    job.load_seconds);
        rowfit_mf_train(run->context, ratings, valid, &options, &job.options, &job.model, &run->error);
    }
    end(run, &job);
    rowfit_ratings_free(ratings);
    rowfit_ratings_free(valid);
}

static const rowfit_option names_rows[] = {
    {.name = "names",
     .type = ROWFIT_OPTION_TEXT,
     .value_name = "FILE",
     .help = "the names of the columns, one a line, for the model to keep"},
    {0},
};

static const rowfit_option_table names_table = {names_rows, &(const file_flag){0}, sizeof(file_flag)};

static void announce_matrix(session *run, training *job, const rowfit_matrix *matrix)
{
    bool is_text = rowfit_matrix_storage(matrix) == ROWFIT_TEXT;
    job->load_seconds = seconds_now() - job->began;
    signals_be_patient();
    if (!run->quiet)
        fprintf(stderr, "%s: %" PRIu64 ", %s: %" PRIu64 " (%.2f s)\n", is_text ? "documents" : "rows",
                rowfit_matrix_rows(matrix), is_text ? "words" : "columns",
                is_text ? rowfit_matrix_words(matrix) : rowfit_matrix_columns(matrix), job->load_seconds);
}

static void train_kmeans(session *run)
{
    training job = {0};
    rowfit_kmeans_options options;
    rowfit_feature_options features;
    file_flag labels, names;
    const flag_group groups[] = {
        {"Model", rowfit_kmeans_option_table(), &options},
        {"Features", rowfit_feature_option_table(), &features},
        {"Training", rowfit_train_option_table(), &job.options},
        {NULL, &valid_table, &job.valid},
        {"Input", rowfit_input_option_table(), &job.input},
        {NULL, &labels_flag_table, &labels},
        {NULL, &names_table, &names},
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
    if (!session_start(run, &spec))
        return;
    const char *const inputs[] = {job.valid.path, options.init, features.stop_words, labels.path, names.path};
    rowfit_matrix *matrix = NULL, *valid = NULL;
    rowfit_kmeans_metrics metrics = {.size = sizeof metrics};
    if (begin(run, &job, "iteration", inputs, COUNT(inputs)) &&
        read_matrix(run, run->arguments, run->argument_count, &job.input, ROWFIT_ANY_CONTENT, labels.path, &matrix) &&
        name_columns(run, matrix, names.path) &&
        (!job.valid.path ||
         read_matrix(run, &job.valid.path, 1, &job.input,
                     rowfit_matrix_storage(matrix) == ROWFIT_TEXT ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS, NULL, &valid))) {
        announce_matrix(run, &job, matrix);
        rowfit_kmeans_train(run->context, matrix, valid, &options, &features, &job.options, &job.model, &run->error);
    }
    if (job.model && labels.path &&
        rowfit_kmeans_evaluate(run->context, job.model, matrix, &metrics, &run->error) == ROWFIT_OK)
        job.nmi = &metrics.nmi;
    end(run, &job);
    rowfit_matrix_free(matrix);
    rowfit_matrix_free(valid);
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
