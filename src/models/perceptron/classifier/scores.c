#include "models/perceptron/classifier/scores.h"

#include <math.h>

#include "base/exact.h"
#include "base/threads.h"
#include "models/perceptron/budget.h"

enum { BLOCK_ROWS = 16, PIECE_ROWS = 128, CELLS_PER_THREAD = 1 << 14, BUFFERED_SCORES = 1 << 19, NEGLIGIBLE = -40 };

void rf_classifier_biases(const rf_weight_table *table, float scale, float *biases)
{
    const size_t labels = table->full.columns;
    const float *row = rf_weight_table_row(table, table->full.rows - 1).weights;
    for (size_t label = 0; label < labels; label++)
        biases[label] = scale * row[label];
    for (size_t label = labels, width = rf_dense_stride(labels); label < width; label++)
        biases[label] = -INFINITY;
}

typedef struct {
    const rf_label_scorer *scorer;
    const rf_scoring *job;
    size_t count, block_rows;
    size_t width, expanded; /* The floats of a row's scores, and those that reading it takes. */
    const rf_workspace *workspace;
    atomic_bool overflows;
} scoring;

static void score_piece(void *argument, size_t piece, size_t worker)
{
    scoring *own = argument;
    const rf_scoring *job = own->job;
    const rf_kernels *kernels = rf_kernels_for(own->scorer->context->isa);
    const size_t end = RF_MIN((piece + 1) * PIECE_ROWS, own->count), width = own->width;
    const size_t labels = own->scorer->table->full.columns;
    float *biases = rf_workspace_of(own->workspace, worker), *zeros = biases + width, *sums = zeros + width;
    float *expanded = sums + own->block_rows * width;
    rf_classifier_biases(own->scorer->table, own->scorer->bias_scale, biases);
    memset(zeros, 0, width * sizeof *zeros);

    for (size_t first = piece * PIECE_ROWS; first < end; first += own->block_rows) {
        rowfit_vector lists[BLOCK_ROWS];
        const size_t count = RF_MIN(end - first, own->block_rows);
        for (size_t i = 0, at = job->range.begin + first; i < count; i++, at++)
            lists[i] =
                rf_array_read_unpadded(job->rows, job->picks ? job->picks[at] : at, expanded + i * own->expanded);
        rf_weight_table_sum(own->scorer->table, kernels, lists, count, sums);
        for (size_t i = 0; i < count; i++) {
            float *scores = sums + i * width;
            for (size_t label = 0; label < width; label++)
                scores[label] += biases[label];
            if (rf_all_finite(scores, labels))
                job->visit(job->data, first + i, (rf_label_scores){scores, labels, zeros, kernels});
            else
                own->overflows = true;
        }
    }
}

rowfit_status rf_classifier_score(const rf_label_scorer *scorer, const rf_scoring *job, rf_workspace *workspace,
                                  rowfit_error *error)
{
    const rf_array *rows = job->rows;
    const size_t count = job->range.end - job->range.begin, pieces = rf_divide_up(count, PIECE_ROWS);
    if (count == 0)
        return ROWFIT_OK;
    scoring own = {scorer,
                   job,
                   count,
                   RF_MIN(count, BLOCK_ROWS),
                   rf_dense_stride(scorer->table->full.columns),
                   rf_array_is_packed(rows) ? rf_dense_stride(rows->columns) : 0,
                   .workspace = workspace};
    const size_t each = (2 * own.width + own.block_rows * (own.width + own.expanded)) * sizeof(float);
    size_t threads = rf_threads_for(scorer->context, rf_array_cells(rows) / rows->rows * count, CELLS_PER_THREAD);
    threads = RF_MIN(threads, pieces);
    const rowfit_status status = rf_threads_within(scorer->context, scorer->held + (double)rf_array_memory(rows),
                                                   (double)each, "classifying", &threads, error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_workspace_reserve(workspace, threads, each))
        return rf_out_of_memory(error);

    rf_parallel(threads, pieces, score_piece, &own);
    return own.overflows ? rf_fail(error, ROWFIT_E_LIMIT,
                                   "a score is too large for a float; is the data on the scale of training?")
                         : ROWFIT_OK;
}

void rf_copy_scores(void *data, size_t place, rf_label_scores scores)
{
    memcpy((float *)data + place * scores.count, scores.values, scores.count * sizeof *scores.values);
}

void rf_score_buffers_release(const rf_score_buffers *buffers)
{
    free(buffers->workspace.bytes);
    free(buffers->scores);
}

rowfit_status rf_classifier_score_in_order(const rf_label_scorer *scorer, const rf_array *rows,
                                           rf_score_buffers *buffers, rf_scores_fn *receive, void *data,
                                           rowfit_error *error)
{
    const size_t labels = scorer->table->full.columns, size = RF_MIN(BUFFERED_SCORES / labels, rows->rows);
    rowfit_status status = rf_reserve(&buffers->scores, &buffers->capacity, size * labels, sizeof *buffers->scores)
                               ? ROWFIT_OK
                               : rf_out_of_memory(error);
    for (size_t first = 0; first < rows->rows && status == ROWFIT_OK; first += size) {
        const rf_scoring job = {rows, {first, RF_MIN(first + size, rows->rows)}, NULL, rf_copy_scores, buffers->scores};
        status = rf_classifier_score(scorer, &job, &buffers->workspace, error);
        for (size_t row = first; row < job.range.end && status == ROWFIT_OK; row++)
            status = receive(data, row, buffers->scores + (row - first) * labels, error);
    }
    return status;
}

rowfit_status rf_classifier_scorer(const rowfit_context *context, const rowfit_model *model, double held,
                                   rf_label_scorer *scorer, rowfit_error *error)
{
    const rf_classifier *classifier = (const rf_classifier *)model;
    *scorer = (rf_label_scorer){context, NULL, 1, classifier, held + rf_classifier_memory(classifier)};
    return rf_perceptron_table(&classifier->perceptron, context, &scorer->table, error);
}

double rf_exp_below_1(double x)
{
    return x > NEGLIGIBLE ? rf_exp(x) : 0;
}

static double odds_of(const rf_softmax *row, float score)
{
    return rf_exp_below_1(RF_MIN(score - row->best, 0) / row->classifier->temperature);
}

rf_softmax rf_softmax_of(const rf_classifier *classifier, const float *scores)
{
    const size_t labels = rf_is_multi_label(classifier) ? 0 : classifier->perceptron.labels.count;
    rf_softmax row = {classifier, -INFINITY, 0};
    double second = -INFINITY;
    for (size_t label = 0; label < labels; label++) {
        second = RF_MAX(second, RF_MIN(row.best, scores[label]));
        row.best = RF_MAX(row.best, scores[label]);
    }
    if (labels > 2)
        row.best = second + (row.best - second) * classifier->lead_factor;
    for (size_t label = 0; label < labels; label++)
        row.total += odds_of(&row, scores[label]);
    return row;
}

static double read_curve(const rf_array *curve, float score)
{
    size_t knot = 0; /* The last that is not above the score, or else the first. */
    for (size_t left = curve->rows; left > 1; left -= left / 2)
        knot += curve->values[2 * (knot + left / 2)] <= score ? left / 2 : 0;
    const float *own = curve->values + 2 * knot;
    return score <= own[0] || knot + 1 == curve->rows
               ? own[1]
               : own[1] + ((double)own[3] - own[1]) * ((double)score - own[0]) / ((double)own[2] - own[0]);
}

double rf_probability(const rf_softmax *row, float score)
{
    const rf_classifier *classifier = row->classifier;
    return rf_is_multi_label(classifier) ? read_curve(&classifier->curve, score) : odds_of(row, score) / row->total;
}
