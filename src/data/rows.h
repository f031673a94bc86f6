/* Reading the rows of an array of any storage as dense or sparse numbers. A model reads its rf_feature_rows so.
 *
 * Packed arrays have no `values`, and rf_array_row() cannot show them. Those in memory count as dense (`sparse` is
 * false). All are expanded, a row at a time, into a buffer that the caller holds:
 *
 *     rf_row_buffer buffer;
 *     status = rf_row_buffer_create(&buffer, array, threads, BLOCK_ROWS, error);
 *     ... on any thread, for each `at` below BLOCK_ROWS:
 *     block[at] = rf_array_read(array, rows[at], rf_row_buffer_at(&buffer, worker, at));
 *     ...
 *     rf_row_buffer_release(&buffer);
 *
 * For the other storages a buffer takes no memory, and reading copies nothing. Code that packs rows into tiles of its
 * own needs no buffer: it calls rf_array_copy(). Either way the numbers are, bit for bit, those of the dense matrix. */
#ifndef RF_DATA_ROWS_H
#define RF_DATA_ROWS_H

#include "data/array.h"

/* A zeroed one may be released. */
typedef struct {
    float *values;
    size_t rows, stride;
} rf_row_buffer;

/* For `rows` rows on each of `workers` threads. Release it whether or not this succeeds. */
rowfit_status rf_row_buffer_create(rf_row_buffer *buffer, const rf_array *array, size_t workers, size_t rows,
                                   rowfit_error *error);
void rf_row_buffer_release(rf_row_buffer *buffer);

/* The bytes that such a buffer takes. */
double rf_row_buffer_memory(const rf_array *array, size_t workers, size_t rows);

static inline float *rf_row_buffer_at(const rf_row_buffer *buffer, size_t worker, size_t at)
{
    return buffer->values ? buffer->values + (worker * buffer->rows + at) * buffer->stride : NULL;
}

/* Writes some of a row's cells, zeros included. */
void rf_array_copy(const rf_array *array, size_t row, rf_range columns, float *out);

/* Subtracts the means and divides by the deviations. */
void rf_standardize(float *values, size_t count, const float *means, const float *deviations);

/* The work of the next two for a packed array. */
rowfit_vector rf_array_expand(const rf_array *array, size_t row, bool with_padding, float *place);

/* A row, which lasts until `place` is used again. That is from rf_row_buffer_at(), or is room for the array's columns.
 */
static inline rowfit_vector rf_array_read(const rf_array *array, size_t row, float *place)
{
    return rf_array_is_packed(array) ? rf_array_expand(array, row, true, place) : rf_array_row(array, row);
}

/* The same, but a dense row may end early, before zeros: for sums of products, which those leave as they are. */
static inline rowfit_vector rf_array_read_unpadded(const rf_array *array, size_t row, float *place)
{
    return rf_array_is_packed(array) ? rf_array_expand(array, row, false, place) : rf_array_row(array, row);
}

#endif
