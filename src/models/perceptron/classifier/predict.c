#include "models/perceptron/classifier/predict.h"

#include <inttypes.h>
#include <math.h>

#include "base/exact.h"
#include "base/threads.h"
#include "models/perceptron/scratch.h"
#include "read/matrix_stream.h"

enum { BLOCK_ROWS = 16, PIECE_ROWS = 512, CELLS_PER_THREAD = 1 << 14 };

void rf_classifier_biases(const rf_dense *table, float scale, float *biases)
{
    const float *row = rf_dense_row(table, table->rows - 1);
    for (size_t label = 0; label < rf_dense_stride(table->columns); label++)
        biases[label] = label < table->columns ? scale * row[label] : -INFINITY;
}

typedef struct {
    const rf_label_scorer *scorer;
    const rf_array *rows;
    size_t top;
    uint32_t *labels;
    float *scores, *biases;
    rf_scratch *scratch;
    rf_row_buffer workspace;
    atomic_bool lacks_memory, overflows;
} ranking;

static void rank_row(ranking *job, const rf_kernels *kernels, size_t row, float *sums, size_t width)
{
    for (size_t at = row * job->top; at < (row + 1) * job->top; at++) {
        rf_top top;
        kernels->best_of_rows(sums, 1, width, job->biases, &top);
        if (!isfinite(top.best))
            job->overflows = true;
        job->labels[at] = top.place;
        if (job->scores)
            job->scores[at] = top.best + 0; /* Adding 0 leaves no -0. */
        sums[top.place] = -INFINITY;
    }
}

static void rank_piece(void *argument, size_t piece, size_t worker)
{
    ranking *job = argument;
    const rf_dense *table = job->scorer->table;
    const rf_kernels *kernels = rf_kernels_for(job->scorer->context->isa);
    size_t width = rf_dense_stride(table->columns), end = RF_MIN((piece + 1) * PIECE_ROWS, job->rows->rows);
    rf_scratch *scratch = job->scratch + worker;
    if (!rf_scratch_reserve(scratch, BLOCK_ROWS, width)) {
        job->lacks_memory = true;
        return;
    }
    for (size_t first = piece * PIECE_ROWS; first < end; first += BLOCK_ROWS) {
        rowfit_vector lists[BLOCK_ROWS];
        size_t count = RF_MIN(end - first, BLOCK_ROWS);
        for (size_t i = 0; i < count; i++)
            lists[i] = rf_array_read_unpadded(job->rows, first + i, rf_row_buffer_at(&job->workspace, worker, i));
        kernels->sum_lists(table->values, table->stride, width, lists, count, scratch->scores);
        for (size_t i = 0; i < count; i++)
            rank_row(job, kernels, first + i, scratch->scores + i * width, width);
    }
}

rowfit_status rf_classifier_rank(const rf_label_scorer *scorer, const rf_array *rows, size_t top, uint32_t *labels,
                                 float *scores, rowfit_error *error)
{
    size_t threads = rf_threads_for(scorer->context, rf_array_cells(rows), CELLS_PER_THREAD);
    const double each = (double)rf_scratch_memory(BLOCK_ROWS, rf_dense_stride(scorer->table->columns)) +
                        rf_row_buffer_memory(rows, 1, BLOCK_ROWS);
    const double held = scorer->held + (double)rf_array_memory(rows) + 8.0 * (double)rows->rows * (double)top;
    rowfit_status status = rf_threads_within(scorer->context, held, each, "classifying", &threads, error);
    if (status != ROWFIT_OK)
        return status;
    ranking job = {.scorer = scorer, .rows = rows, .top = top, .scratch = rf_scratch_create(threads, NULL)};
    job.labels = labels;
    job.scores = scores;
    job.biases = rf_alloc(rf_dense_stride(scorer->table->columns), sizeof *job.biases);
    job.lacks_memory = rf_row_buffer_create(&job.workspace, rows, threads, BLOCK_ROWS, NULL) != ROWFIT_OK ||
                       !job.biases || !job.scratch;
    if (job.biases && job.scratch && !job.lacks_memory) {
        rf_classifier_biases(scorer->table, scorer->bias_scale, job.biases);
        rf_parallel(threads, rf_divide_up(rows->rows, PIECE_ROWS), rank_piece, &job);
    }
    rf_scratch_free(job.scratch, threads);
    rf_row_buffer_release(&job.workspace);
    free(job.biases);
    if (job.overflows)
        return rf_fail(error, ROWFIT_E_LIMIT,
                       "a score is too large for a float; is the data on the scale of training?");
    return job.lacks_memory ? rf_out_of_memory(error) : ROWFIT_OK;
}

rf_label_scorer rf_classifier_scorer(const rowfit_context *context, const rowfit_model *model,
                                     const rowfit_matrix *matrix)
{
    const rf_perceptron *perceptron = (const rf_perceptron *)model;
    return (rf_label_scorer){context, &perceptron->table, 1, &perceptron->labels,
                             rf_classifier_memory((const rf_classifier *)model) +
                                 (matrix ? (double)rf_matrix_memory(matrix) : 0)};
}

static rowfit_status check_request(const rowfit_model *model, size_t top, bool has_output, rowfit_error *error)
{
    rowfit_status status = rf_model_expect(model, RF_CLASSIFIER_KIND, error);
    if (status == ROWFIT_OK && (top == 0 || top > rowfit_perceptron_labels(model)))
        return rf_fail(error, ROWFIT_E_OPTION, "the best labels to find must be between 1 and %" PRIu64 ", not %zu",
                       rowfit_perceptron_labels(model), top);
    return status == ROWFIT_OK && !has_output ? rf_fail(error, ROWFIT_E_OPTION, "the place for the labels is NULL")
                                              : status;
}

/* In a table with no names, a column too many or too few is most often the labels', and would shift all the others. */
rowfit_status rf_classifier_rows(const rf_features *features, const rowfit_context *context,
                                 const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error)
{
    bool is_table = matrix && rowfit_matrix_storage(matrix) == ROWFIT_DENSE && features->storage == ROWFIT_DENSE &&
                    !features->is_encoded;
    if (is_table && matrix->numbers.columns != features->width &&
        (matrix->column_names.count == 0 || features->names.count == 0))
        return rf_fail(
            error, ROWFIT_E_INPUT,
            "the data has %s of numbers, but training had %zu; give --label-column if it has labels, and only then",
            rf_show_count(matrix->numbers.columns, "column").text, (size_t)features->width);
    return rf_features_apply(features, context, matrix, rows, error);
}

static rowfit_status predict(const rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                             size_t top, uint32_t *labels, float *scores, rowfit_error *error)
{
    const rf_label_scorer scorer = rf_classifier_scorer(context, model, matrix);
    rf_feature_rows rows = {0};
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_classifier_rows(model->features, context, matrix, &rows, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_rank(&scorer, &rows.array, top, labels, scores, error);
    rf_fp_restore(mode);
    rf_feature_rows_release(&rows);
    return status == ROWFIT_OK && rf_is_cancelled(context) ? rf_cancelled(error) : status;
}

rowfit_status rowfit_classifier_predict(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                        size_t top, uint32_t *labels, float *scores, rowfit_error *error)
{
    rowfit_status status = check_request(model, top, labels != NULL, error);
    return status == ROWFIT_OK ? predict(rf_context(context), model, matrix, top, labels, scores, error) : status;
}

typedef struct {
    const rowfit_model *model;
    size_t top;
    rowfit_classified_fn *receive;
    void *data;
} listener;

static rowfit_status answer(void *argument, const rowfit_context *context, const rowfit_matrix *block,
                            rowfit_error *error)
{
    const listener *own = argument;
    size_t rows = rf_matrix_rows(block);
    rowfit_status status = rf_memory_check(context, 8.0 * (double)rows * (double)own->top, "the best labels", error);
    if (status != ROWFIT_OK)
        return status;
    uint32_t *labels = rf_alloc(rows, own->top * sizeof *labels);
    float *scores = rf_alloc(rows, own->top * sizeof *scores);
    status = labels && scores ? predict(context, own->model, block, own->top, labels, scores, error)
                              : rf_out_of_memory(error);
    if (status == ROWFIT_OK && own->receive(own->data, block, labels, scores) != 0)
        status = rf_cancelled(error);
    free(labels);
    free(scores);
    return status;
}

rowfit_status rowfit_classifier_predict_files(rowfit_context *context, const rowfit_model *model,
                                              const char *const *paths, size_t path_count,
                                              const rowfit_input_options *options, size_t top,
                                              rowfit_classified_fn *receive, void *data, rowfit_error *error)
{
    rowfit_status status = check_request(model, top, receive != NULL, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_block_reader reader = {&(listener){model, top, receive, data}, answer, model, rowfit_model_content(model),
                                    model->features->numbering};
    return rf_matrix_stream(rf_context(context), paths, path_count, options, &reader, error);
}
