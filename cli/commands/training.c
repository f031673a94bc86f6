#include "commands/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "launch/job.h"
#include "output/results.h"
#include "signals.h"

const rowfit_option_table valid_flag_table =
    TEXT_FLAG(.name = "valid", .value_name = "FILE", .help = "measure the model on this data after each step");

bool end_loading(session *run, training *job, uint64_t counts[2])
{
    bool is_first = job->load_seconds == 0;
    rowfit_cluster_allreduce(run->cluster, counts, 2, ROWFIT_UINT64, ROWFIT_SUM, NULL, NULL, &run->error);
    job->load_seconds = is_first ? seconds_now() - job->began : job->load_seconds;
    signals_wait_for_checkpoint();
    return is_first && !run->quiet && job_leads(run) && run->error.status == ROWFIT_OK;
}

void announce_ratings(session *run, training *job, const rowfit_ratings *ratings, bool are_counts)
{
    uint64_t counts[2] = {rowfit_ratings_count(ratings)};
    if (end_loading(run, job, counts))
        fprintf(stderr, "%s: %" PRIu64 ", users: %" PRIu64 ", items: %" PRIu64 " (%.2f s)\n",
                are_counts ? "pairs" : "ratings", counts[0], rowfit_ratings_users(ratings),
                rowfit_ratings_items(ratings), job->load_seconds);
}

/* The flags that train the same model without a search. */
static shown tuned_flags(const training *job)
{
    shown flags = {""};
    const rowfit_option_table *table = NULL;
    const void *values = rowfit_model_options(job->model, &table);
    for (const char *const *name = job->tuned; *name; name++) {
        char buffer[ROWFIT_OPTION_TEXT_SIZE];
        const rowfit_option *option = table->options;
        while (strcmp(option->name, *name) != 0)
            option++;
        size_t used = strlen(flags.text);
        snprintf(flags.text + used, sizeof flags.text - used, "%s--%s %s", used ? " " : "", *name,
                 rowfit_option_get(option, values, table->size, buffer));
    }
    return flags;
}

static void add_trials(json_t **report, const training *job)
{
    json_t *trials = json_array();
    for (const rowfit_kmeans_trial *own = job->trials; own < job->trials + job->trial_count; own++)
        report_append(&trials, json_pack("{sI sf sf}", "clusters", (json_int_t)own->clusters, "objective",
                                         own->objective, "silhouette", own->silhouette));
    report_add(report, "trials", trials);
    report_add(report, "clusters", json_integer((json_int_t)rowfit_kmeans_clusters(job->model)));
}

static json_t *make_report(const session *run, const training *job)
{
    json_t *report =
        json_pack("{ss sI sf sf sI si sI sI ss sO}", "kind", rowfit_model_kind(job->model), "steps",
                  (json_int_t)job->view.steps, "load_seconds", job->load_seconds, "train_seconds", job->view.elapsed,
                  "resumed_from", (json_int_t)job->view.resumed_from, "processes", rowfit_cluster_size(run->cluster),
                  "recoveries", (json_int_t)rowfit_cluster_recoveries(run->cluster), "threads",
                  (json_int_t)rowfit_context_threads(run->context), "isa", rowfit_context_isa(run->context), "history",
                  job->view.history);
    if (job->nmi)
        report_add(&report, "nmi", json_real(*job->nmi));
    if (job->folds) {
        json_t *folds = figures_as_json(job->folds);
        report_add(&folds, "folds", table_as_json(run, rowfit_report_table(job->folds)));
        report_add(&report, "cross_validation", folds);
    }
    if (job->trial_count > 0)
        add_trials(&report, job);
    if (job->tuned)
        report_add(&report, "tuned", json_string(tuned_flags(job).text));
    return report;
}

/* Checks the inputs and outputs before any data is read. */
static bool check_files(session *run, const training *job)
{
    const char *output = job->options.output;
    const char *inputs[2 + COUNT(job->model_inputs) + COUNT(job->data_inputs)] = {job->start, job->valid};
    memcpy(inputs + 2, job->model_inputs, sizeof job->model_inputs);
    memcpy(inputs + 2 + COUNT(job->model_inputs), job->data_inputs, sizeof job->data_inputs);
    if (rowfit_cluster_size(run->cluster) > 1 && output && strcmp(output, "-") == 0)
        return fail(run, ROWFIT_E_OPTION, "several processes cannot save the model to standard output");
    bool is_shared = rowfit_cluster_size(run->cluster) > 1 || job_is_launched();
    for (size_t i = 0; is_shared && i < COUNT(inputs) + run->argument_count; i++) {
        const char *path = i < COUNT(inputs) ? inputs[i] : run->arguments[i - COUNT(inputs)];
        if (is_pipe(path))
            return fail(run, ROWFIT_E_INPUT, "%s: several processes can share only regular files, not a pipe",
                        strcmp(path, "-") == 0 ? "<stdin>" : show(path).text);
    }
    return check_output(run, output, inputs + 1, COUNT(inputs) - 1) &&
           check_output(run, job->options.checkpoint, inputs, COUNT(inputs));
}

static void attempt(session *run, void *argument)
{
    training *job = argument;
    rowfit_model_free(job->model);
    rowfit_report_free(job->folds);
    job->model = NULL;
    job->folds = NULL;
    job->began = job->began > 0 ? job->began : seconds_now();
    if (job_leads(run) && !check_files(run, job))
        return;
    int64_t version = job_leads(run) ? rowfit_path_format_version(job->options.checkpoint) : 0;
    if (rowfit_cluster_allreduce(run->cluster, &version, 1, ROWFIT_INT64, ROWFIT_MAX, NULL, NULL, &run->error) !=
        ROWFIT_OK)
        return;
    job->input.format_version = version;
    job->train(run, job);
    if (run->error.status == ROWFIT_OK && job_leads(run) && job_is_launched()) {
        json_t *report = run->json ? make_report(run, job) : NULL;
        job_announce(run, job->options.output, report);
        json_decref(report);
    }
}

static void print_folds(const rowfit_report *report)
{
    const rowfit_figure *figure = NULL;
    fprintf(stderr, "mean of %d folds:", (int)rowfit_report_table(report)->rows);
    for (size_t i = 0; (figure = rowfit_report_figure(report, i)); i++)
        if (!isnan(figure->value))
            fprintf(stderr, "  %s %.4f", figure->name, figure->value);
    fputc('\n', stderr);
}

static void print_summary(session *run, const training *job)
{
    progress_end(run);
    if (job->nmi && !run->quiet)
        fprintf(stderr, "nmi with the labels: %.4f\n", *job->nmi);
    if (job->tuned) /* It is a result, so --quiet keeps it; but standard output may hold the model. */
        fprintf(stderr, "tuned: %s\n", tuned_flags(job).text);
    for (size_t i = 0; i < job->trial_count && !run->json; i++) {
        const rowfit_kmeans_trial *own = job->trials + i;
        fprintf(stderr, "clusters %" PRId64 "  objective %.6g  silhouette %.4f%s\n", own->clusters, own->objective,
                own->silhouette, (uint64_t)own->clusters == rowfit_kmeans_clusters(job->model) ? "  (kept)" : "");
    }
    if (job->folds && !run->json)
        print_folds(job->folds);
    if (!run->quiet && job->options.output)
        fprintf(stderr, "saved %s (%.2f s in all)\n", show(job->options.output).text, seconds_now() - job->began);
    if (run->json && !job_is_launched())
        print_report(run, make_report(run, job));
}

static bool check_flags(session *run, const training *job)
{
    if (!job->options.output && (!job->needs_no_output || run->plan))
        return fail(run, ROWFIT_E_OPTION, "say where to save the model, with -o MODEL");
    if (run->json && job->options.output && strcmp(job->options.output, "-") == 0)
        return fail(run, ROWFIT_E_OPTION, "the model and --json cannot both go to standard output");
    return true;
}

static void fill_plan(const session *run, const training *job)
{
    *run->plan =
        (training_plan){job->options.output, job->options.checkpoint, run->json, job->valid && strchr(job->valid, '%')};
    for (size_t i = 0; i < run->argument_count; i++)
        run->plan->has_parts |= strchr(run->arguments[i], '%') != NULL;
}

void run_training(session *run, training *job, bool has_started, const char *step_name)
{
    if (has_started && check_flags(run, job) && run->plan)
        fill_plan(run, job);
    if (run->plan || (!has_started && run->error.status == ROWFIT_OK))
        return;
    run->shows_notes = true;
    signals_defer_sigpipe();
    signals_set_resumable(job->options.checkpoint != NULL);
    job->view = (progress_view){.run = run, .step_name = step_name, .history = run->json ? json_array() : NULL};
    job->options.on_progress = progress_show;
    job->options.progress_data = &job->view;
    job_run(run, attempt, job);
    if (run->error.status == ROWFIT_OK && job_leads(run))
        print_summary(run, job);
    json_decref(job->view.history);
    rowfit_report_free(job->folds);
    rowfit_model_free(job->model);
}
