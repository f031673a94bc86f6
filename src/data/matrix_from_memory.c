/* Matrices of a caller's arrays and texts. */
#include <inttypes.h>
#include <string.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/threads.h"
#include "data/matrix.h"

enum { DOCUMENTS_PER_THREAD = 4096, MOST_PIECES = 16 };

static rowfit_status check_shape(const rowfit_context *context, size_t rows, size_t columns, rowfit_error *error)
{
    return rows > 0 ? rf_array_check(context, false, rows, columns, 0, error)
                    : rf_fail(error, ROWFIT_E_INPUT, "the matrix has no rows");
}

static rowfit_status deliver_dense(const rowfit_context *context, const void *values, rowfit_matrix *made,
                                   rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_status status = values ? check_shape(context, made->numbers.rows, made->numbers.columns, error)
                                  : rf_fail(error, ROWFIT_E_OPTION, "the values are NULL");
    if (status == ROWFIT_OK)
        status = rf_array_check_finite(&made->numbers, 0, error);
    return rf_matrix_deliver(status, made, matrix, error);
}

rowfit_status rowfit_matrix_from_dense(rowfit_context *context, const float *values, size_t rows, size_t columns,
                                       rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_matrix made = {
        .numbers = {.rows = rows, .columns = columns, .values = (float *)values, .borrows = RF_BORROWS_VALUES}};
    return deliver_dense(rf_context(context), values, &made, matrix, error);
}

rowfit_status rowfit_matrix_from_float16(rowfit_context *context, const uint16_t *values, size_t rows, size_t columns,
                                         rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_matrix made = {.numbers = {.rows = rows,
                                      .columns = columns,
                                      .borrows = RF_BORROWS_VALUES,
                                      .halves = (uint16_t *)values,
                                      .widen = rf_kernels_for(rf_context(context)->isa)->widen_float16}};
    return deliver_dense(rf_context(context), values, &made, matrix, error);
}

static int64_t integer_at(const rowfit_csr *csr, const void *integers, size_t at)
{
    return csr->index_bytes == sizeof(int32_t) ? ((const int32_t *)integers)[at] : ((const int64_t *)integers)[at];
}

/* Copies the starts, and clears `*is_tidy` if a row is not. */
static rowfit_status check_rows(const rowfit_csr *csr, uint64_t *starts, bool *is_tidy, rowfit_error *error)
{
    if (integer_at(csr, csr->starts, 0) != 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the first row does not start at 0");
    for (size_t row = 0; row < csr->rows; row++) {
        uint64_t end = starts[row + 1] = (uint64_t)integer_at(csr, csr->starts, row + 1);
        if (end < starts[row] || end > csr->cells)
            return rf_fail(error, ROWFIT_E_INPUT, "row %zu ends before it starts, or past the last cell", row);
        int64_t previous = -1;
        for (size_t at = starts[row]; at < end; at++) {
            int64_t index = integer_at(csr, csr->indices, at);
            if ((uint64_t)index >= csr->columns)
                return rf_fail(error, ROWFIT_E_INPUT, "row %zu has index %" PRId64 ", but the matrix has %s", row,
                               index, rf_show_count(csr->columns, "column").text);
            *is_tidy &= index > previous && csr->values[at] != 0;
            previous = index;
        }
    }
    return ROWFIT_OK;
}

static rowfit_status adopt_cells(const rowfit_csr *csr, bool is_tidy, rf_array *array, rowfit_error *error)
{
    size_t cells = rf_array_cells(array);
    if (is_tidy && cells > 0)
        array->borrows = RF_BORROWS_VALUES | (csr->index_bytes == sizeof(int32_t) ? RF_BORROWS_INDICES : 0);
    bool copies_indices = !(array->borrows & RF_BORROWS_INDICES), copies_values = !array->borrows;
    array->indices = copies_indices ? rf_alloc(cells, sizeof *array->indices) : (uint32_t *)csr->indices;
    array->values = copies_values ? rf_alloc(cells, sizeof *array->values) : (float *)csr->values;
    if (!array->indices || !array->values)
        return rf_out_of_memory(error);
    for (size_t at = 0; copies_indices && at < cells; at++)
        array->indices[at] = (uint32_t)integer_at(csr, csr->indices, at);
    if (copies_values && cells > 0)
        memcpy(array->values, csr->values, cells * sizeof *array->values);
    rowfit_status status = rf_array_check_finite(array, 0, error);
    return status == ROWFIT_OK && !is_tidy ? rf_array_tidy(array, 0, error) : status;
}

rowfit_status rowfit_matrix_from_csr(rowfit_context *context, const rowfit_csr *csr, rowfit_matrix **matrix,
                                     rowfit_error *error)
{
    *matrix = NULL;
    if (!csr || csr->size != sizeof *csr ||
        (csr->index_bytes != sizeof(int32_t) && csr->index_bytes != sizeof(int64_t)))
        return rf_fail(error, ROWFIT_E_OPTION, "a rowfit_csr needs its size, and index_bytes of 4 or 8");
    if (!csr->starts || (csr->cells > 0 && (!csr->indices || !csr->values)))
        return rf_fail(error, ROWFIT_E_OPTION, "an array of the rowfit_csr is NULL");
    rowfit_status status = check_shape(rf_context(context), csr->rows, csr->columns, error);
    if (status != ROWFIT_OK)
        return status;
    uint64_t *starts = rf_alloc(csr->rows + 1, sizeof *starts);
    rowfit_matrix made = {.numbers = {.rows = csr->rows, .columns = csr->columns, .sparse = true, .starts = starts}};
    bool is_tidy = true;
    rf_fp_mode mode = rf_fp_enter_gradual();
    status = starts ? check_rows(csr, starts, &is_tidy, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = adopt_cells(csr, is_tidy, &made.numbers, error);
    rf_fp_restore(mode);
    return rf_matrix_deliver(status, &made, matrix, error);
}

typedef struct {
    const rowfit_context *context;
    const rowfit_text *documents;
    size_t count, pieces;
    rf_words *parts;
} splitting;

static rowfit_status split_piece(void *argument, size_t piece, rowfit_error *error)
{
    const splitting *job = argument;
    rowfit_status status = ROWFIT_OK;
    rf_words words = {0};
    const size_t end = job->count * (piece + 1) / job->pieces;
    for (size_t row = job->count * piece / job->pieces; row < end && status == ROWFIT_OK; row++) {
        status = job->documents && (job->documents[row].data || job->documents[row].size == 0)
                     ? rf_words_add_document(&words, job->documents[row], error)
                     : rf_fail(error, ROWFIT_E_OPTION, "document %zu is NULL", row);
        if (status == ROWFIT_E_INPUT)
            status = rf_fail(error, status, "document %zu is binary data, not text", row);
        if (status == ROWFIT_OK)
            status = rf_memory_check(job->context, (double)(job->pieces * rf_words_memory(&words)),
                                     "holding the matrix", error);
    }
    job->parts[piece] = words;
    return status;
}

rowfit_status rowfit_matrix_from_documents(rowfit_context *context, const rowfit_text *documents, size_t count,
                                           rowfit_matrix **matrix, rowfit_error *error)
{
    rf_words parts[MOST_PIECES] = {0};
    splitting job = {rf_context(context), documents, count, .parts = parts};
    job.pieces = RF_MIN(rf_threads_for(job.context, count, DOCUMENTS_PER_THREAD), MOST_PIECES);
    rowfit_status status = check_shape(job.context, count, 0, error);
    if (status == ROWFIT_OK)
        status = rf_parallel_try(job.pieces, job.pieces, split_piece, &job, error);
    rowfit_matrix made = {.is_text = true, .documents = parts[0]};
    for (size_t piece = 1; piece < job.pieces; piece++) {
        if (status == ROWFIT_OK)
            status = rf_words_append(&made.documents, parts + piece, error);
        rf_words_release(parts + piece);
    }
    return rf_matrix_deliver(status, &made, matrix, error);
}
