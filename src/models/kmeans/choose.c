/* Training with several counts of clusters, and keeping the model with the best silhouette. */
#include <inttypes.h>
#include <string.h>

#include <rowfit/output.h>

#include "base/number.h"
#include "base/options.h"
#include "base/text.h"
#include "io/signature.h"
#include "models/kmeans/model.h"
#include "models/kmeans/train.h"
#include "train/train.h"

/* Shows the steps of all the trainings as those of one. */
typedef struct {
    rowfit_train_options given;
    int64_t clusters, steps_before, last_step, resumed_from;
    size_t left; /* Trainings after this one. */
    double seconds_before;
} joint_progress;

static int report_progress(void *argument, const rowfit_progress *own)
{
    joint_progress *state = argument;
    rowfit_metric metrics[RF_MAX_METRICS + 1] = {{"clusters", (double)state->clusters}};
    memcpy(metrics + 1, own->metrics, own->metric_count * sizeof *metrics);
    state->resumed_from = RF_MAX(state->resumed_from, own->resumed_from);
    rowfit_progress all = *own;
    all.step = state->last_step = state->steps_before + own->step;
    all.steps = state->steps_before + own->steps * (int64_t)(state->left + 1);
    all.resumed_from = state->resumed_from;
    all.elapsed += state->seconds_before;
    all.metrics = metrics;
    all.metric_count++;
    return state->given.on_progress(state->given.progress_data, &all);
}

/* The training that a checkpoint holds goes first, since any other would refuse that file. */
static rowfit_status find_first(const rowfit_context *context, const char *checkpoint,
                                const rowfit_kmeans_trial *trials, size_t count, uint64_t *first, rowfit_error *error)
{
    rf_model_file file = {0};
    uint64_t clusters = 0;
    if (rf_rank(context) == 0 && checkpoint && rf_path_is_regular(checkpoint) &&
        rf_model_file_open(&file, rf_alone(context), checkpoint, NULL) == ROWFIT_OK &&
        rf_model_file_text(&file, "clusters"))
        rf_parse_unsigned(rf_text(rf_model_file_text(&file, "clusters")), &clusters);
    rf_model_file_close(&file);
    for (size_t i = 0; i < count; i++)
        *first = (uint64_t)trials[i].clusters == clusters ? i : *first;
    return rf_broadcast(context, first, sizeof *first, 0, error);
}

static rowfit_status check_trials(const rowfit_context *context, const rowfit_matrix *matrix,
                                  const rowfit_kmeans_trial *trials, size_t count, rowfit_error *error)
{
    uint64_t hash = 0;
    if (!trials || count == 0)
        return rf_fail(error, ROWFIT_E_OPTION, "give at least one count of clusters");
    for (size_t i = 0; i < count; i++) {
        if (trials[i].clusters < 1 || (uint64_t)trials[i].clusters > rf_matrix_all_rows(matrix))
            return rf_fail(error, ROWFIT_E_OPTION, "--clusters has %" PRId64 ", but each must be from 1 to the %s",
                           trials[i].clusters, rf_show_count(rf_matrix_all_rows(matrix), "row").text);
        hash = hash * 31 + (uint64_t)trials[i].clusters;
    }
    return rf_same(context, hash, "have different counts of clusters", error);
}

static bool is_better(const rowfit_kmeans_trial *own, const rowfit_kmeans_trial *best)
{
    return own->silhouette > best->silhouette ||
           (own->silhouette == best->silhouette && own->clusters < best->clusters);
}

rowfit_status rowfit_kmeans_choose(rowfit_context *context, const rowfit_matrix *matrix, const rowfit_matrix *valid,
                                   const rowfit_kmeans_options *options, const rowfit_feature_options *features,
                                   rowfit_kmeans_trial *trials, size_t count, const rowfit_train_options *run,
                                   rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    const double began = rf_machine_seconds();
    joint_progress state = {0};
    rowfit_kmeans_options own = {0};
    uint64_t first = 0;
    rowfit_status status = rf_options_adopt(rowfit_kmeans_option_table(), options, &own, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_train_option_table(), run, &state.given, error);
    if (status == ROWFIT_OK)
        status = check_trials(together, matrix, trials, count, error);
    const char *output = rf_rank(together) == 0 ? state.given.output : NULL, *checkpoint = state.given.checkpoint;
    if (status == ROWFIT_OK && output)
        status = checkpoint && strcmp(checkpoint, output) == 0
                     ? rf_fail(error, ROWFIT_E_OPTION, "--checkpoint needs a file of its own")
                     : rowfit_output_check(output, error);
    if (status == ROWFIT_OK)
        status = find_first(together, checkpoint, trials, count, &first, error);

    rowfit_train_options each = state.given;
    each.output = NULL;
    each.on_progress = each.on_progress ? report_progress : NULL;
    each.progress_data = &state;
    own.row_clusters = NULL;
    own.row_scores = NULL;
    rowfit_model *best = NULL;
    for (size_t i = 0, chosen = first; i < count && status == ROWFIT_OK; i++) {
        const size_t at = (first + i) % count;
        rowfit_model *made = NULL;
        own.clusters = state.clusters = trials[at].clusters;
        state.left = count - i - 1;
        state.steps_before = state.last_step;
        state.seconds_before = rf_machine_seconds() - began;
        status = rf_kmeans_train(context, matrix, valid, &own, features, &each, trials + at, i > 0, &made, error);
        const bool wins = i == 0 || is_better(trials + at, trials + chosen);
        rowfit_model_free(wins ? best : made);
        best = wins ? made : best;
        chosen = wins ? at : chosen;
    }
    if (status == ROWFIT_OK && output)
        status = rowfit_model_save(best, output, error);
    return rf_model_deliver(rf_cluster_leave(together, status, error), best, model);
}
