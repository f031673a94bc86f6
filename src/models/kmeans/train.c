/* k-means as a trainer for the shared loop. A step is an iteration, of which a run's first seeds it too; or a whole
 * tree. */
#include "models/kmeans/train.h"

#include <string.h>

#include "base/exact.h"
#include "base/hash.h"
#include "base/memory.h"
#include "models/kmeans/assign.h"
#include "models/kmeans/data.h"
#include "models/kmeans/nearest.h"
#include "models/kmeans/silhouette.h"
#include "models/kmeans/tree.h"
#include "train/train.h"

enum { DIGEST_STORAGE = 0x30, DIGEST_WEIGHT };

/* On few rows one run often ends in a poor optimum, and ten take milliseconds. The work is rows by columns by k. */
enum { SMALL_WORK = 1 << 20, SMALL_RESTARTS = 10 };

enum { SMALL_TREE = 1024 };

static const double lloyd_tolerance = 1e-4, tree_tolerance = 1e-2;

/* With the labels, all that a checkpoint holds. */
typedef struct {
    uint64_t restart;
    rf_convergence run;
    uint64_t best_refilled;
    double best_objective; /* Of the runs that have ended. */
} position;

typedef struct {
    rowfit_context *given_context;
    rf_kmeans *kmeans;
    rf_kmeans_data data;
    rf_trainer loop;
    rf_lloyd lloyd;
    rf_row_texts texts;
    rf_kmeans_answers answers; /* For the caller. */
    rowfit_kmeans_trial *trial;
    position at;
    uint32_t *best_labels;
    bool has_resumed; /* The labels are a checkpoint's, and nothing has been made of them yet. */
} trainer;

static uint64_t digest(void *argument)
{
    const trainer *state = argument;
    const rowfit_matrix *matrix = state->data.matrix;
    return rowfit_matrix_digest(state->given_context, matrix) + rf_matrix_weights_digest(matrix, DIGEST_WEIGHT) +
           (matrix->shard.rank == 0 ? rf_digest_term(DIGEST_STORAGE, 0, rf_matrix_form(matrix)) : 0);
}

static size_t rows_of(const trainer *state)
{
    return state->data.train.shard.all;
}

static void copy_own_labels(const trainer *state, uint32_t *to, const uint32_t *from)
{
    const rf_space *space = &state->data.train;
    memcpy(to + space->shard.first, from + space->shard.first, space->rows.array.rows * sizeof *to);
}

static rowfit_status prepare(void *argument, int64_t format_version, rowfit_error *error)
{
    (void)error;
    trainer *state = argument;
    rowfit_kmeans_options *options = &state->kmeans->options;
    const rowfit_matrix *matrix = state->data.matrix;
    if ((state->data.is_version_1 = format_version == 1))
        state->kmeans->features.min_max_share = 0;
    const double work = (double)rf_matrix_all_rows(matrix) *
                        (double)(matrix->numbers.columns + matrix->category_columns) * (double)options->clusters;
    const bool is_small_table =
        state->kmeans->features.options.standardize && options->metric == ROWFIT_KMEANS_EUCLIDEAN && work <= SMALL_WORK;
    if (options->restarts == ROWFIT_AUTO)
        options->restarts = is_small_table && !state->data.start_matrix && format_version > 1 ? SMALL_RESTARTS : 1;
    const bool is_tree = options->method == ROWFIT_KMEANS_TREE;
    if (options->tolerance == ROWFIT_AUTO)
        options->tolerance = work <= SMALL_WORK || format_version == 1 ? 0 : is_tree ? tree_tolerance : lloyd_tolerance;
    state->loop.steps = options->restarts * (is_tree ? 1 : options->max_iter);
    return ROWFIT_OK;
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    const rowfit_kmeans_options *options = &state->kmeans->options;
    rowfit_status status = rf_kmeans_data_prepare(&state->data, state->kmeans, error);
    if (status != ROWFIT_OK)
        return status;
    if (options->restarts > 1 && !(state->best_labels = rf_alloc(rows_of(state), sizeof *state->best_labels)))
        return rf_out_of_memory(error);
    const bool at_unit_length = state->data.train.cosine && options->weight == ROWFIT_KMEANS_WEIGHT_EQUAL;
    return rf_lloyd_create(&state->lloyd, &state->data.train, (size_t)options->clusters, at_unit_length, error);
}

static rowfit_status get_ready(trainer *state, rowfit_error *error)
{
    const rowfit_kmeans_options *options = &state->kmeans->options;
    bool has_resumed = state->has_resumed;
    state->has_resumed = false;
    if (state->at.restart >= (uint64_t)options->restarts || state->at.run.iteration >= (uint64_t)options->max_iter)
        return rf_fail(error, ROWFIT_E_INPUT, "the checkpoint is damaged: it is past the last iteration");
    for (size_t row = 0; has_resumed && state->best_labels && row < rows_of(state); row++)
        if (RF_MAX(state->lloyd.all_labels[row], state->best_labels[row]) >= options->clusters)
            return rf_fail(error, ROWFIT_E_INPUT, "the checkpoint is damaged: its labels do not fit its clusters");
    if (options->method == ROWFIT_KMEANS_TREE)
        return ROWFIT_OK;
    if (state->at.run.iteration > 0)
        return has_resumed ? rf_lloyd_resume(&state->lloyd, error) : ROWFIT_OK;
    rf_lloyd_drop_search(&state->lloyd);
    rowfit_status status = rf_kmeans_data_seed(&state->data, state->kmeans, (uint32_t)state->at.restart, error);
    return status == ROWFIT_OK ? rf_lloyd_begin(&state->lloyd, &state->data.start, error) : status;
}

static rowfit_status validate(const trainer *state, rf_space *space, const char *name, rf_step *step,
                              rowfit_error *error)
{
    double objective = 0;
    if (space->shard.all == 0)
        return ROWFIT_OK;
    space->may_abandon = step->may_abandon;
    rowfit_status status =
        rf_kmeans_assign(space, &state->lloyd.centroids, NULL, (rf_kmeans_answers){0}, &objective, error);
    rf_step_report(step, name, objective);
    return status;
}

static bool is_better(const trainer *state, double objective, double other)
{
    return state->data.train.cosine ? objective > other : objective < other;
}

/* Of runs that are equally good, the first is kept. */
static void end_run(trainer *state, double objective)
{
    position *at = &state->at;
    if (at->restart == 0 || is_better(state, objective, at->best_objective)) {
        at->best_objective = objective;
        at->best_refilled = state->lloyd.refilled;
        if (state->best_labels)
            copy_own_labels(state, state->best_labels, state->lloyd.all_labels);
    }
    at->restart++;
    at->run.iteration = 0;
}

static rf_stopping stopping_of(const rowfit_kmeans_options *options)
{
    return (rf_stopping){(uint64_t)options->max_iter, options->tolerance};
}

static rowfit_status grow_tree(trainer *state, rowfit_error *error)
{
    const rowfit_kmeans_options *options = &state->kmeans->options;
    const rf_tree tree = {&state->data.train,
                          (size_t)options->clusters,
                          state->lloyd.sums.at_unit_length,
                          strcmp(options->init, RF_INIT_RANDOM) == 0,
                          options->seed,
                          (uint32_t)state->at.restart,
                          stopping_of(options)};
    const rowfit_status status = rf_tree_label(&tree, state->lloyd.labels, error);
    return status == ROWFIT_OK ? rf_lloyd_resume(&state->lloyd, error) : status;
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    trainer *state = argument;
    const rowfit_kmeans_options *options = &state->kmeans->options;
    rf_kmeans_data *data = &state->data;
    size_t moved = 0;
    data->train.may_abandon = step->may_abandon;
    rowfit_status status = get_ready(state, error);
    const bool is_tree = options->method == ROWFIT_KMEANS_TREE;
    if (status == ROWFIT_OK)
        status = is_tree ? grow_tree(state, error) : rf_lloyd_iterate(&state->lloyd, &moved, error);
    rf_feature_rows_release(&data->start);
    double objective = 0;
    if (status == ROWFIT_OK)
        status = rf_sums_objective(&state->lloyd.sums, &state->lloyd.centroids, &objective, error);
    if (status != ROWFIT_OK)
        return status;
    if (options->restarts > 1)
        rf_step_report(step, "restart", (double)state->at.restart + 1);
    if (!is_tree)
        rf_step_report(step, "moved", (double)moved);
    rf_step_report(step, "objective", objective);
    status = validate(state, &data->valid, "valid_objective", step, error);
    if (status == ROWFIT_OK)
        status =
            validate(state, &data->holdout, data->valid_matrix ? "holdout_objective" : "valid_objective", step, error);
    if (is_tree || rf_lloyd_has_ended(&state->lloyd, &state->at.run, stopping_of(options), moved, objective))
        end_run(state, objective);
    step->done = state->at.restart == (uint64_t)options->restarts;
    return status == ROWFIT_OK ? rf_kmeans_data_status(data, error) : status;
}

static rowfit_status expose(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    const trainer *state = argument;
    const rowfit_context *context = state->data.context;
    rf_model_add_vector(snapshot, "position", ROWFIT_U64, &state->at, sizeof state->at / sizeof(uint64_t));
    rf_model_add_vector(snapshot, "labels", ROWFIT_U32, state->lloyd.all_labels, rows_of(state));
    if (state->best_labels)
        rf_model_add_vector(snapshot, "best_labels", ROWFIT_U32, state->best_labels, rows_of(state));
    size_t own = state->data.train.rows.array.rows;
    rowfit_status status = rf_spread_own(context, state->lloyd.all_labels, sizeof(uint32_t), own, error);
    return status == ROWFIT_OK && state->best_labels
               ? rf_spread_own(context, state->best_labels, sizeof(uint32_t), own, error)
               : status;
}

static rowfit_status resume(void *argument, rowfit_error *error)
{
    (void)error;
    ((trainer *)argument)->has_resumed = true;
    return ROWFIT_OK;
}

static rowfit_status keep_centroids(rf_kmeans *kmeans, const rf_lloyd *lloyd, rowfit_error *error)
{
    const rf_array *rows = &lloyd->space->rows.array;
    size_t count = lloyd->centroids.count, cells = 0;
    for (size_t cluster = 0; cluster < count; cluster++)
        cells += lloyd->centroids.vectors[cluster].count;
    kmeans->centroids = (rf_array){.columns = rows->columns, .sparse = rows->sparse};
    rowfit_status status = rf_array_reserve(&kmeans->centroids, count, cells, error);
    for (size_t cluster = 0; cluster < count && status == ROWFIT_OK; cluster++)
        status = rf_array_add_row(&kmeans->centroids, lloyd->centroids.vectors[cluster], error);
    return status;
}

/* Whether the last search has given every row of the matrix what prediction would. */
static bool has_all_answers(const trainer *state)
{
    return state->kmeans->options.holdout == 0 && !state->data.train.weights && !state->data.is_version_1;
}

/* What the last search is needed for. */
static rowfit_status measure(trainer *state, rf_kmeans_answers answers, rowfit_error *error)
{
    const rf_lloyd *lloyd = &state->lloyd;
    rowfit_kmeans_trial *trial = state->trial;
    double objective = 0;
    rowfit_status status = trial || answers.labels ? rf_kmeans_measure(lloyd->search, &lloyd->centroids, lloyd->labels,
                                                                       answers, &objective, error)
                                                   : ROWFIT_OK;
    rf_lloyd_drop_search(&state->lloyd);
    if (status != ROWFIT_OK || !trial)
        return status;
    trial->objective = objective;
    return rf_silhouette(lloyd->space, lloyd->labels, lloyd->centroids.count, state->kmeans->options.seed,
                         &trial->silhouette, error);
}

static rowfit_status make_model(trainer *state, rf_kmeans_answers answers, rowfit_error *error)
{
    rf_kmeans *kmeans = state->kmeans;
    rowfit_status status = measure(state, has_all_answers(state) ? answers : (rf_kmeans_answers){0}, error);
    if (status == ROWFIT_OK)
        status = keep_centroids(kmeans, &state->lloyd, error);
    if (status == ROWFIT_OK && answers.labels && !has_all_answers(state)) {
        const rowfit_context silent = rf_silent(state->data.context);
        status = rf_kmeans_answer_matrix(&silent, &kmeans->base, state->data.matrix, answers, error);
    }
    if (status == ROWFIT_OK && state->texts.is_given)
        status = rf_descriptions_make(&kmeans->descriptions, state->data.context, &state->texts, kmeans->centroids.rows,
                                      answers.labels, answers.scores, state->data.train.cosine, error);
    return status;
}

/* Descriptions need the rows' answers, whether or not the caller does. */
static bool wants_answers(const trainer *state)
{
    return state->texts.is_given || state->answers.labels || state->answers.scores;
}

static rowfit_status answer_and_make_model(trainer *state, rowfit_error *error)
{
    const rf_kmeans_answers given = state->answers;
    if (!wants_answers(state))
        return make_model(state, given, error);
    const size_t rows = rf_matrix_rows(state->data.matrix);
    uint32_t *labels = rf_alloc(given.labels ? 0 : rows, sizeof *labels);
    float *scores = rf_alloc(given.scores ? 0 : rows, sizeof *scores);
    const rf_kmeans_answers answers = {given.labels ? given.labels : labels,
                                       .scores = given.scores ? given.scores : scores};
    const rowfit_status status = labels && scores ? make_model(state, answers, error) : rf_out_of_memory(error);
    free(labels);
    free(scores);
    return status;
}

/* A large tree's sizes are those of its leaves, since assigning every row would take longer than growing it did. */
static rowfit_status assign_and_count(trainer *state, rowfit_error *error)
{
    rf_lloyd *lloyd = &state->lloyd;
    const bool counts_leaves =
        state->kmeans->options.method == ROWFIT_KMEANS_TREE && lloyd->centroids.count > SMALL_TREE;
    if (!(state->kmeans->sizes = rf_alloc(lloyd->centroids.count, sizeof *state->kmeans->sizes)))
        return rf_out_of_memory(error);
    rowfit_status status = counts_leaves ? ROWFIT_OK : rf_lloyd_finish(lloyd, error);
    if (status == ROWFIT_OK)
        status = rf_lloyd_count(lloyd, state->kmeans->sizes, error);
    const bool needs_labels = state->trial || (wants_answers(state) && has_all_answers(state));
    return status == ROWFIT_OK && counts_leaves && needs_labels ? rf_lloyd_finish(lloyd, error) : status;
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rowfit_status status = ROWFIT_OK;
    if (state->best_labels) {
        copy_own_labels(state, state->lloyd.all_labels, state->best_labels);
        status = rf_lloyd_resume(&state->lloyd, error);
    }
    state->data.train.may_abandon = false;
    if (status == ROWFIT_OK)
        status = assign_and_count(state, error);
    rf_features_add_tensors(&state->kmeans->features, &state->kmeans->base);
    if (status == ROWFIT_OK)
        status = answer_and_make_model(state, error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_data_status(&state->data, error);
    if (status != ROWFIT_OK)
        return status;
    if (state->at.best_refilled > 0)
        rf_say(state->data.context, ROWFIT_WARNING,
               "the last iteration had to refill %s; there may be fewer different rows than clusters%s",
               rf_show_count(state->at.best_refilled, "empty cluster").text,
               state->data.train.cosine ? " (rows with one direction are alike, unless --metric is euclidean)" : "");
    return rf_kmeans_complete(state->kmeans, error);
}

static rowfit_status open_device(trainer *state, rowfit_error *error)
{
    rowfit_kmeans_options *options = &state->kmeans->options;
    const char *name = options->device;
    options->device = NULL;
    if (!name || strcmp(name, "cpu") == 0)
        return ROWFIT_OK;
    if (options->method == ROWFIT_KMEANS_TREE)
        return rf_fail(error, ROWFIT_E_OPTION, "--method tree runs only on the CPU; leave out it or --device");
    return rowfit_device_open((rowfit_context *)state->data.context, name, &state->data.device, error);
}

rowfit_status rf_kmeans_train(rowfit_context *context, const rowfit_matrix *matrix, const rowfit_matrix *valid,
                              const rowfit_kmeans_options *options, const rowfit_feature_options *features,
                              const rowfit_train_options *run, rowfit_kmeans_trial *trial, bool has_warned,
                              rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    rf_kmeans *kmeans = rf_kmeans_create();
    if (!kmeans)
        return rf_cluster_leave(together, rf_out_of_memory(error), error);
    trainer state = {.given_context = context,
                     .kmeans = kmeans,
                     .trial = trial,
                     .data = {.context = together, .matrix = matrix, .valid_matrix = valid, .has_warned = has_warned}};
    rowfit_matrix *read = NULL;
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_shards_check(&matrix->shard, valid ? &valid->shard : NULL, together, error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_configure(kmeans, context, options, &state.data.start_matrix, &read, error);
    if (status == ROWFIT_OK)
        status = rf_row_texts_find(&state.texts, matrix, kmeans->options.texts, error);
    state.answers = (rf_kmeans_answers){kmeans->options.row_clusters, .scores = kmeans->options.row_scores};
    kmeans->options.texts = NULL;
    kmeans->options.row_clusters = NULL;
    kmeans->options.row_scores = NULL;
    if (status == ROWFIT_OK)
        status = rf_features_configure(&kmeans->features, context, features, matrix, (size_t)kmeans->options.clusters,
                                       error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK)
        status = open_device(&state, error);
    if (status == ROWFIT_OK) {
        state.loop = (rf_trainer){.state = &state,
                                  .model = &kmeans->base,
                                  .prepare = prepare,
                                  .digest = digest,
                                  .start = start,
                                  .step = take_step,
                                  .expose = expose,
                                  .resume = resume,
                                  .finish = finish};
        status = rf_train(state.data.context, &state.loop, run, error);
    }
    /* Rows that could not be read were zeros, which may have caused another failure. */
    const rowfit_status reading = status == ROWFIT_OK ? status : rf_kmeans_data_status(&state.data, error);
    status = rf_cluster_leave(together, reading == ROWFIT_OK ? status : reading, error);
    rf_lloyd_release(&state.lloyd);
    rf_kmeans_data_release(&state.data);
    rf_row_texts_release(&state.texts);
    rowfit_matrix_free(read);
    free(state.best_labels);
    return rf_model_deliver(status, &kmeans->base, model);
}

rowfit_status rowfit_kmeans_train(rowfit_context *context, const rowfit_matrix *matrix, const rowfit_matrix *valid,
                                  const rowfit_kmeans_options *options, const rowfit_feature_options *features,
                                  const rowfit_train_options *run, rowfit_model **model, rowfit_error *error)
{
    return rf_kmeans_train(context, matrix, valid, options, features, run, NULL, false, model, error);
}
