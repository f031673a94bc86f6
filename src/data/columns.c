#include "data/columns.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"
#include "data/strings.h"

enum { NARROW = 1 << 16, PIECE_COLUMNS = 64, CELLS_PER_THREAD = 1 << 18 };

/* Writes the rank of each of `from` into indices of the array's own, which may be `from`. */
static rowfit_status renumber(rf_array *array, const uint32_t *from, const uint32_t *ranks, rowfit_error *error)
{
    size_t cells = rf_array_cells(array);
    uint32_t *to = array->borrows & RF_BORROWS_INDICES ? rf_alloc(cells, sizeof *to) : array->indices;
    if (!to)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < cells; i++)
        to[i] = ranks[from[i]];
    array->indices = to;
    array->borrows &= ~(unsigned)RF_BORROWS_INDICES;
    return ROWFIT_OK;
}

static rowfit_status compact_by_table(rf_array *array, uint32_t **kept, rowfit_error *error)
{
    size_t width = array->columns;
    const uint32_t *indices = array->indices;
    uint32_t *ranks = rf_alloc(width, sizeof *ranks);
    *kept = rf_alloc(width, sizeof **kept);
    rowfit_status status = ranks && *kept ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0, cells = rf_array_cells(array); i < cells && status == ROWFIT_OK; i++)
        ranks[indices[i]] = 1;
    array->columns = 0;
    for (size_t column = 0; column < width && status == ROWFIT_OK; column++) {
        (*kept)[array->columns] = (uint32_t)column;
        array->columns += ranks[column];
        ranks[column] = (uint32_t)array->columns - 1;
    }
    if (status == ROWFIT_OK && array->columns < width)
        status = renumber(array, indices, ranks, error);
    free(ranks);
    return status;
}

/* `seen` holds the four bytes of each column's number, and the array's indices are numbers in `seen`. */
static rowfit_status rank_columns(rf_array *array, const rf_strings *seen, uint32_t **kept, rowfit_error *error)
{
    size_t count = array->columns = seen->count;
    uint64_t *keys = rf_alloc(count, 2 * sizeof *keys);
    uint32_t *ranks = rf_alloc(count, sizeof *ranks), column = 0;
    *kept = rf_alloc(count, sizeof **kept);
    rowfit_status status = keys && ranks && *kept ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        for (size_t i = 0; i < count; i++) {
            memcpy(&column, rf_strings_at(seen, i).data, sizeof column);
            keys[i] = (uint64_t)column << 32 | i;
        }
        rf_sort(keys, keys + count, count);
        for (size_t rank = 0; rank < count; rank++) {
            (*kept)[rank] = (uint32_t)(keys[rank] >> 32);
            ranks[(uint32_t)keys[rank]] = (uint32_t)rank;
        }
        status = renumber(array, array->indices, ranks, error);
    }
    free(keys);
    free(ranks);
    return status;
}

static rowfit_status compact_by_hashing(rf_array *array, uint32_t **kept, rowfit_error *error)
{
    size_t cells = rf_array_cells(array);
    const uint32_t *indices = array->indices;
    rf_strings seen = {0};
    array->indices = rf_alloc(cells, sizeof *array->indices);
    array->borrows &= ~(unsigned)RF_BORROWS_INDICES;
    rowfit_status status = array->indices ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0; i < cells && status == ROWFIT_OK; i++)
        status = rf_strings_add(&seen, (rowfit_text){(const char *)(indices + i), sizeof *indices}, array->indices + i,
                                error);
    if (status == ROWFIT_OK)
        status = rank_columns(array, &seen, kept, error);
    rf_strings_release(&seen);
    return status;
}

rowfit_status rf_columns_compact(const rf_array *from, rf_array *to, uint32_t **kept, rowfit_error *error)
{
    *to = rf_array_view(from);
    return from->columns <= NARROW + rf_array_cells(from) ? compact_by_table(to, kept, error)
                                                          : compact_by_hashing(to, kept, error);
}

typedef struct {
    const rf_array *array;
    float *means, *deviations;
} measuring;

static void measure_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const measuring *job = argument;
    const rf_array *array = job->array;
    size_t first = piece * PIECE_COLUMNS, count = RF_MIN(array->columns - first, PIECE_COLUMNS);
    /* Measured from the first row, a constant column has no rounding error to pass for a deviation. */
    const float *origin = array->values + first;
    double means[PIECE_COLUMNS] = {0}, squares[PIECE_COLUMNS] = {0};
    for (size_t row = 0; row < array->rows; row++)
        for (size_t i = 0; i < count; i++)
            means[i] += (double)origin[row * array->columns + i] - origin[i];
    for (size_t i = 0; i < count; i++)
        means[i] = origin[i] + means[i] / (double)array->rows;
    for (size_t row = 0; row < array->rows; row++)
        for (size_t i = 0; i < count; i++)
            squares[i] += (origin[row * array->columns + i] - means[i]) * (origin[row * array->columns + i] - means[i]);
    for (size_t i = 0; i < count; i++) {
        double deviation = sqrt(squares[i] / (double)array->rows);
        job->means[first + i] = (float)means[i];
        job->deviations[first + i] = deviation >= FLT_MIN ? (float)deviation : 1;
    }
}

void rf_columns_measure(const rf_array *array, const rowfit_context *context, float *means, float *deviations)
{
    rf_parallel(rf_threads_for(context, rf_array_cells(array), CELLS_PER_THREAD),
                rf_divide_up(array->columns, PIECE_COLUMNS), measure_piece, &(measuring){array, means, deviations});
}

void rf_columns_standardize(rf_array *array, const float *means, const float *deviations)
{
    for (size_t row = 0; row < array->rows; row++) {
        float *values = array->values + row * array->columns;
        for (size_t i = 0; i < array->columns; i++)
            values[i] = (float)(((double)values[i] - means[i]) / deviations[i]);
    }
}
