/* Putting an array's cells into another order. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/sort.h"
#include "data/array.h"

enum { TILE = 32 };

static bool ascends(const uint32_t *indices, size_t count)
{
    int falls = 0;
    for (size_t i = 1; i < count; i++)
        falls |= indices[i] < indices[i - 1];
    return !falls;
}

/* A stable sort of one row. `keys` has space for twice its cells. */
static void sort_row(uint32_t *indices, float *values, size_t count, uint64_t *keys)
{
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint64_t)indices[i] << 32 | i;
    rf_sort(keys, keys + count, count);
    const char *before = memcpy(keys + count, values, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)(keys[i] >> 32);
        memcpy(values + i, before + (uint32_t)keys[i] * sizeof *values, sizeof *values);
    }
}

/* Moves the sorted cells from `at` up to `end` down to `*kept`, with repeats added and zeros dropped. */
static rowfit_status merge_row(rf_array *array, size_t at, size_t end, size_t *kept, rowfit_error *error)
{
    while (at < end) {
        uint32_t index = array->indices[at];
        double sum = array->values[at];
        while (++at < end && array->indices[at] == index)
            sum += array->values[at];
        float value = (float)sum;
        if (!isfinite(value))
            return rf_fail(error, ROWFIT_E_INPUT, "the repeats of a cell add up to more than a float holds");
        array->indices[*kept] = index;
        array->values[*kept] = value;
        *kept += value != 0;
    }
    return ROWFIT_OK;
}

rowfit_status rf_array_tidy(rf_array *array, size_t first, rowfit_error *error)
{
    uint64_t *keys = NULL;
    size_t capacity = 0, kept = rf_array_start(array, first);
    rowfit_status status = ROWFIT_OK;
    for (size_t row = first, start = kept; row < array->rows && status == ROWFIT_OK; row++) {
        size_t end = array->starts[row + 1], count = end - start;
        if (!ascends(array->indices + start, count)) {
            if (count > UINT32_MAX || !rf_reserve(&keys, &capacity, 2 * count, sizeof *keys)) {
                status = rf_out_of_memory(error);
                break;
            }
            sort_row(array->indices + start, array->values + start, count, keys);
        }
        status = merge_row(array, start, end, &kept, error);
        array->starts[row + 1] = kept;
        start = end;
    }
    free(keys);
    return status;
}

/* Cells are placed at their row's start, which then moves on. This puts the starts back. */
static void rewind_starts(rf_array *array)
{
    memmove(array->starts + 1, array->starts, array->rows * sizeof *array->starts);
    array->starts[0] = 0;
}

static inline void place(const rf_array *array, size_t row, size_t column, float value)
{
    size_t at = array->starts[row]++;
    array->indices[at] = (uint32_t)column;
    array->values[at] = value;
}

rowfit_status rf_array_from_entries(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                    const rf_coordinate *entries, size_t count, rowfit_error *error)
{
    rowfit_status status = rf_array_create_sparse(array, context, rows, columns, count, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t i = 0; i < count; i++)
        array->starts[entries[i].row]++;
    rf_counts_to_starts(array->starts, rows);
    for (size_t i = 0; i < count; i++)
        place(array, entries[i].row, entries[i].column, entries[i].value);
    rewind_starts(array);
    status = rf_array_check_finite(array, 0, error);
    return status == ROWFIT_OK ? rf_array_tidy(array, 0, error) : status;
}

static void transpose_dense(const rf_array *from, const rf_array *to)
{
    for (size_t top = 0; top < from->rows; top += TILE)
        for (size_t column = 0; column < from->columns; column++)
            for (size_t row = top; row < RF_MIN(top + TILE, from->rows); row++)
                to->values[column * from->rows + row] = from->values[row * from->columns + column];
}

static void transpose_sparse(const rf_array *from, rf_array *to)
{
    for (size_t i = 0, cells = rf_array_cells(from); i < cells; i++)
        to->starts[from->indices[i]]++;
    rf_counts_to_starts(to->starts, to->rows);
    for (size_t row = 0; row < from->rows; row++)
        for (size_t i = from->starts[row], end = from->starts[row + 1]; i < end; i++)
            place(to, from->indices[i], row, from->values[i]);
    rewind_starts(to);
}

rowfit_status rf_array_transpose(const rf_array *from, const rowfit_context *context, rf_array *to, rowfit_error *error)
{
    rowfit_status status = from->sparse
                               ? rf_array_create_sparse(to, context, from->columns, 0, rf_array_cells(from), error)
                               : rf_array_create_dense(to, context, from->columns, from->rows, error);
    if (status != ROWFIT_OK)
        return status;
    to->columns = from->rows;
    if (from->sparse)
        transpose_sparse(from, to);
    else
        transpose_dense(from, to);
    return ROWFIT_OK;
}

size_t rf_vector_top(rowfit_vector vector, size_t count, uint32_t *indices, float *values)
{
    size_t found = 0;
    for (size_t i = 0; i < vector.count && count > 0; i++) {
        float value = vector.values[i];
        if (value == 0 || (found == count && value <= values[count - 1]))
            continue;
        found += found < count;
        size_t at = found - 1;
        for (; at > 0 && values[at - 1] < value; at--) {
            indices[at] = indices[at - 1];
            values[at] = values[at - 1];
        }
        indices[at] = (uint32_t)rf_vector_index(vector, i);
        values[at] = value;
    }
    return found;
}
