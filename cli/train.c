#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "progress.h"
#include "results.h"
#include "signals.h"

typedef struct {
    const char *path;
} valid_flag;

static const rowfit_option valid_rows[] = {
    {.name = "valid",
     .type = ROWFIT_OPTION_TEXT,
     .value_name = "FILE",
     .help = "report the error on this data after each step"},
    {0},
};

static const rowfit_option_table valid_table = {valid_rows, &(const valid_flag){0}, sizeof(valid_flag)};

/* What the training of any kind needs. */
typedef struct {
    rowfit_train_options options;
    rowfit_input_options input;
    valid_flag valid;
    progress_view view;
    double began, load_seconds;
    rowfit_model *model;
} training;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Checks the outputs before any data is read. */
static bool begin(session *run, training *job, const char *step_name)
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
    return check_output(run, output, &job->valid.path, 1) &&
           check_output(run, job->options.checkpoint, &job->valid.path, 1);
}

static void end(session *run, training *job)
{
    progress_end(run);
    if (job->model && !run->quiet)
        fprintf(stderr, "saved %s (%.2f s in all)\n", show(job->options.output).text, seconds_now() - job->began);
    if (job->model && run->json)
        print_report(run, json_pack("{ss sI sf sf sI si si sI ss sO}", "kind", rowfit_model_kind(job->model), "steps",
                                    (json_int_t)job->view.steps, "load_seconds", job->load_seconds, "train_seconds",
                                    job->view.elapsed, "resumed_from", (json_int_t)job->view.resumed_from, "processes",
                                    1, "recoveries", 0, "threads", (json_int_t)rowfit_context_threads(run->context),
                                    "isa", rowfit_context_isa(run->context), "history", job->view.history));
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
    };
    rowfit_ratings *ratings = NULL, *valid = NULL;
    if (session_start(run, &spec) && begin(run, &job, "epoch") &&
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

void command_train(session *run)
{
    static const subcommand kinds[] = {
        {"mf", "DATA... -o MODEL", "matrix factorization of ratings", train_mf},
        {0},
    };
    run->command = "train";
    run_subcommand(run, "rowfit train mf ratings.csv -o movies.rowfit", "KIND", kinds);
}
