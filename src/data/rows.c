#include "data/rows.h"

#include <string.h>

#include "data/dense.h"

double rf_row_buffer_memory(const rf_array *array, size_t workers, size_t rows)
{
    return rf_array_is_packed(array)
               ? (double)(workers * rows) * (double)(rf_dense_stride(array->columns) * sizeof(float))
               : 0;
}

rowfit_status rf_row_buffer_create(rf_row_buffer *buffer, const rf_array *array, size_t workers, size_t rows,
                                   rowfit_error *error)
{
    *buffer = (rf_row_buffer){.rows = rows, .stride = rf_dense_stride(array->columns)};
    if (rf_array_is_packed(array) &&
        !(buffer->values = rf_alloc_aligned(workers * rows, buffer->stride * sizeof *buffer->values)))
        return rf_out_of_memory(error);
    return ROWFIT_OK;
}

void rf_row_buffer_release(rf_row_buffer *buffer)
{
    free(buffer->values);
    buffer->values = NULL;
}

static void copy_from_disk(const rf_array *array, size_t row, rf_range columns, float *out)
{
    enum { RUN = 1024 };
    const size_t start = rf_array_start(array, row), count = columns.end - columns.begin;
    if (!array->sparse) {
        rf_disk_read(array->disk_values, start + columns.begin, count, out);
        return;
    }
    memset(out, 0, count * sizeof *out);
    for (size_t first = start, end = array->starts[row + 1]; first < end; first += RUN) {
        uint32_t indices[RUN] = {0};
        float values[RUN] = {0};
        rf_disk_read(array->disk_indices, first, RF_MIN(end - first, RUN), indices);
        rf_disk_read(array->disk_values, first, RF_MIN(end - first, RUN), values);
        for (size_t i = 0; i < RF_MIN(end - first, RUN); i++)
            if (indices[i] - columns.begin < count)
                out[indices[i] - columns.begin] = values[i];
    }
}

void rf_array_copy(const rf_array *array, size_t row, rf_range columns, float *out)
{
    size_t count = columns.end - columns.begin;
    if (count == 0)
        return;
    if (rf_array_is_packed(array)) {
        if (array->embedded)
            rf_embedded_expand(array->embedded, row, columns, out);
        else if (array->disk_values)
            copy_from_disk(array, row, columns, out);
        else
            array->widen(array->halves + row * array->columns + columns.begin, count, out);
        if (array->means)
            rf_standardize(out, count, array->means + columns.begin, array->deviations + columns.begin);
        return;
    }
    rowfit_vector cells = rf_array_row(array, row);
    if (!array->sparse) {
        memcpy(out, cells.values + columns.begin, count * sizeof *out);
        return;
    }
    memset(out, 0, count * sizeof *out);
    for (size_t at = rf_vector_find(cells, columns.begin); at < cells.count && cells.indices[at] < columns.end; at++)
        out[cells.indices[at] - columns.begin] = cells.values[at];
}

rowfit_vector rf_array_expand(const rf_array *array, size_t row, bool with_padding, float *place)
{
    size_t count = array->columns;
    if (array->embedded && !with_padding && !array->means)
        count = RF_MIN(count, rf_embedded_filled(array->embedded, row) * array->embedded->dim);
    rf_array_copy(array, row, (rf_range){0, count}, place);
    return (rowfit_vector){NULL, place, count};
}

void rf_standardize(float *values, size_t count, const float *means, const float *deviations)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(((double)values[i] - means[i]) / deviations[i]);
}

size_t rf_vector_find(rowfit_vector vector, size_t index)
{
    size_t low = 0;
    for (size_t rest = vector.count; rest > 0; rest /= 2)
        low += vector.indices[low + rest / 2] < index ? rest - rest / 2 : 0;
    return low;
}
