/* Reading the rows of an array of any storage as dense or sparse numbers. A model reads its rf_feature_rows so.
 *
 * Shared embeddings count as dense (`sparse` is false), but have no `values`, and rf_array_row() cannot show them. They
 * are expanded, a row at a time, into a room that the caller holds:
 *
 *     rf_room room;
 *     status = rf_room_create(&room, array, threads, BLOCK_ROWS, error);
 *     ... on any thread, for each `at` below BLOCK_ROWS:
 *     block[at] = rf_array_read(array, rows[at], rf_room_at(&room, worker, at));
 *     ...
 *     rf_room_release(&room);
 *
 * For the other storages a room takes no memory, and reading copies nothing. Code that packs rows into tiles of its own
 * needs no room: it calls rf_array_copy(). Either way the numbers are, bit for bit, those of the dense matrix. */
#ifndef RF_DATA_ROWS_H
#define RF_DATA_ROWS_H

#include "data/array.h"

/* A zeroed one may be released. */
typedef struct {
    float *values;
    size_t rows, stride;
} rf_room;

/* For `rows` rows on each of `workers` threads. Release it whether or not this succeeds. */
rowfit_status rf_room_create(rf_room *room, const rf_array *array, size_t workers, size_t rows, rowfit_error *error);
void rf_room_release(rf_room *room);

/* The bytes that such a room takes. */
double rf_room_memory(const rf_array *array, size_t workers, size_t rows);

static inline float *rf_room_at(const rf_room *room, size_t worker, size_t at)
{
    return room->values ? room->values + (worker * room->rows + at) * room->stride : NULL;
}

/* Writes some of a row's cells, zeros included. */
void rf_array_copy(const rf_array *array, size_t row, rf_range columns, float *out);

/* Subtracts the means and divides by the deviations. */
void rf_standardize(float *values, size_t count, const float *means, const float *deviations);

/* The work of the next two for shared embeddings. */
rowfit_vector rf_array_expand(const rf_array *array, size_t row, bool with_padding, float *place);

/* A row, which lasts until `place` is used again. That is from rf_room_at(), or is room for the array's columns. */
static inline rowfit_vector rf_array_read(const rf_array *array, size_t row, float *place)
{
    return array->embedded ? rf_array_expand(array, row, true, place) : rf_array_row(array, row);
}

/* The same, but a dense row may end early, before zeros: for sums of products, which those leave as they are. */
static inline rowfit_vector rf_array_read_unpadded(const rf_array *array, size_t row, float *place)
{
    return array->embedded ? rf_array_expand(array, row, false, place) : rf_array_row(array, row);
}

#endif
