#include "models/perceptron/classifier/calibrate.h"

#include "base/exact.h"
#include "base/random.h"
#include "models/perceptron/classifier/scores.h"

enum {
    FOLDS = 5,
    ENOUGH_ROWS = 200, /* With fewer held out, the next fold is too. */
    MOST_ROWS = 10000,
    MOST_SCORES = 1 << 22,
};

/* For two fits at once. The work is cells by epochs; the bytes are for each cell and each weight. */
enum { LEAST_WORK_BESIDE = 1 << 20, MOST_WORK_BESIDE = 1 << 26, MOST_WEIGHTS_BESIDE = 1 << 22, AMPLE_BYTES = 128 };

typedef struct {
    rf_classifier_fit fit;
    bool may_abandon;
    rf_shuffle shuffle;
    size_t most_rows; /* Of a fold. */
    float *weights;
    uint32_t *picks; /* This process's rows of the fold. */
    size_t pick_count;
    float *records;
    rf_held_out held;
    size_t capacity;
} calibration;

static void pick_rows(calibration *job, size_t fold)
{
    const rf_classifier_data *data = job->fit.data;
    job->pick_count = 0;
    for (size_t row = 0; row < data->rows.array.rows; row++) {
        const uint32_t place = rf_shuffle_place(&job->shuffle, (uint32_t)(data->matrix->shard.first + row));
        job->weights[row] = data->weights ? data->weights[row] : 1;
        if (place % FOLDS == fold && place / FOLDS < job->most_rows && job->weights[row] > 0) {
            job->picks[job->pick_count++] = (uint32_t)row;
            job->weights[row] = 0;
        }
    }
}

static void record_row(void *argument, size_t place, rf_label_scores scores)
{
    const calibration *job = argument;
    const rf_classifier_data *data = job->fit.data;
    const rf_words *labels = &data->matrix->labels;
    const size_t row = job->picks[place];
    const rf_held_row own = rf_held_row_at(&(const rf_held_out){job->records, job->pick_count, scores.count}, place);
    rf_copy_scores(own.scores, 0, scores);
    for (size_t at = labels->starts[row]; at < labels->starts[row + 1]; at++)
        own.has_label[data->label_numbers[labels->numbers[at]]] = true;
    *own.weight = data->weights ? data->weights[row] : 1;
}

static rowfit_status score_picks(calibration *job, rowfit_error *error)
{
    const rf_classifier_data *data = job->fit.data;
    rowfit_status status = rf_classifier_fit_start(&job->fit, error);
    for (int64_t epoch = 0; epoch < job->fit.options->epochs && status == ROWFIT_OK; epoch++)
        status = rf_classifier_fit_epoch(&job->fit, &(rf_step){.index = epoch, .may_abandon = job->may_abandon}, error);
    if (status == ROWFIT_OK)
        status = rf_learning_average(&job->fit.learning, error);
    if (status != ROWFIT_OK)
        return status;
    if (!(job->records = rf_alloc(job->pick_count, rf_held_row_bytes(job->held.labels))))
        return rf_out_of_memory(error);

    const rf_label_scorer scorer = {data->context, &job->fit.learning.means, job->fit.bias_scale, job->fit.classifier,
                                    0};
    rf_workspace workspace = {0};
    status = rf_classifier_score(
        &scorer, &(const rf_scoring){&data->rows.array, {0, job->pick_count}, job->picks, record_row, job}, &workspace,
        error);
    free(workspace.bytes);
    return status;
}

/* Every process gets all of the fold's rows, in their order. */
static rowfit_status hold_out(calibration *job, size_t fold, rowfit_error *error)
{
    const size_t bytes = rf_held_row_bytes(job->held.labels);
    rf_gathered all = {0};
    pick_rows(job, fold);
    rowfit_status status = score_picks(job, error);
    rf_classifier_fit_release(&job->fit);
    if (status == ROWFIT_OK)
        status = rf_gather(job->fit.data->context, job->records, job->pick_count, bytes, &all, error);
    if (status == ROWFIT_OK && !rf_reserve(&job->held.records, &job->capacity, job->held.rows + all.count, bytes))
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK && all.count > 0) {
        memcpy((char *)job->held.records + job->held.rows * bytes, all.items, all.count * bytes);
        job->held.rows += all.count;
    }
    rf_gathered_release(&all);
    free(job->records);
    job->records = NULL;
    return status;
}

/* The old model's calibration holds while at least half of the rows are its own. */
static bool keeps_calibration(const rf_classifier_data *data)
{
    return data->from && rf_has_probabilities(data->from) &&
           (double)rf_matrix_all_rows(data->matrix) <= rf_statistics_examples(&data->from->perceptron.statistics);
}

static rowfit_status inherit(rf_classifier *classifier, const rf_classifier *old, rowfit_error *error)
{
    classifier->temperature = old->temperature;
    classifier->lead_factor = old->lead_factor;
    classifier->threshold = old->threshold;
    classifier->curve.columns = old->curve.columns;
    return old->curve.rows > 0 ? rf_array_append(&classifier->curve, &old->curve, error) : ROWFIT_OK;
}

static rowfit_status score_held_out(rf_calibration *own, rowfit_error *error)
{
    const rf_classifier_data *data = own->fit.data;
    const size_t rows = data->rows.array.rows, labels = own->fit.classifier->perceptron.labels.count;
    const rf_stream stream = {own->fit.options->seed, RF_DRAW_CALIBRATION_ROWS, 0};
    calibration job = {own->fit,
                       own->may_abandon,
                       rf_shuffle_of(stream, rf_matrix_all_rows(data->matrix)),
                       RF_MIN(MOST_ROWS, MOST_SCORES / labels),
                       rf_alloc(rows, sizeof *job.weights),
                       rf_alloc(MOST_ROWS, sizeof *job.picks),
                       .held.labels = labels};
    job.fit.weights = job.weights;

    rowfit_status status = job.weights && job.picks ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t fold = 0; fold < FOLDS && job.held.rows < RF_MIN(ENOUGH_ROWS, job.most_rows) && status == ROWFIT_OK;
         fold++)
        status = hold_out(&job, fold, error);
    own->held = job.held;
    free(job.weights);
    free(job.picks);
    return status;
}

void rf_calibration_plan(rf_calibration *own, const rf_classifier_fit *fit, rf_classifier_data *data)
{
    const rowfit_context *context = data->context;
    const rf_array *rows = &data->rows.array;
    const size_t labels = fit->classifier->perceptron.labels.count;
    const double weights = (double)rows->columns * (double)rf_dense_stride(labels);
    const double cells = (double)rf_array_cells(rows), work = cells * (double)fit->options->epochs;
    own->fit = *fit;
    own->is_beside = fit->options->calibrate == 1 && !keeps_calibration(data) && rf_processes(context) == 1 &&
                     context->options.threads > 1 && work >= LEAST_WORK_BESIDE && work <= MOST_WORK_BESIDE &&
                     labels <= RF_LANES && weights <= MOST_WEIGHTS_BESIDE &&
                     (weights + cells) * AMPLE_BYTES <= (double)context->options.max_memory;
    if (!own->is_beside)
        return;
    own->context = rf_silent(context);
    own->context.options.threads /= 2;
    own->context.forces_sparse_weights = context->forces_sparse_weights;
    data->context = &own->context;
}

static void *run_beside(void *argument)
{
    rf_calibration *own = argument;
    rf_fp_enter();
    score_held_out(own, &own->error);
    return NULL;
}

void rf_calibration_begin(rf_calibration *own, bool may_abandon)
{
    if (own->is_running)
        return;
    own->may_abandon = may_abandon;
    own->is_running = own->is_beside && rf_threads_start(&own->thread, 1, run_beside, own) == 1;
}

void rf_calibration_wait(rf_calibration *own)
{
    if (own->is_running)
        pthread_join(own->thread, NULL);
    own->is_done |= own->is_running;
    own->is_running = false;
}

rowfit_status rf_calibration_finish(rf_calibration *own, rf_classifier *classifier, rowfit_error *error)
{
    if (keeps_calibration(own->fit.data))
        return inherit(classifier, own->fit.data->from, error);
    const rowfit_status status = own->is_done ? rf_error_copy(error, &own->error) : score_held_out(own, error);
    if (status != ROWFIT_OK)
        return status;
    return rf_is_multi_label(classifier) ? rf_fit_curve(&own->held, classifier, error)
                                         : rf_fit_softmax(&own->held, own->fit.data->context, classifier, error);
}

void rf_calibration_release(rf_calibration *own)
{
    rf_calibration_wait(own);
    free(own->held.records);
}
