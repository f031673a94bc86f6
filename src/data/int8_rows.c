#include "data/int8_rows.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { RUN = 256 };

static const double rounding_up = 1 + 0x1p-20;

rowfit_status rf_int8_rows_create(rf_int8_rows *rows, const rowfit_context *context, size_t count, size_t columns,
                                  rowfit_error *error)
{
    *rows = (rf_int8_rows){.columns = columns, .stride = rf_divide_up(columns, RF_INT8_LANES) * RF_INT8_LANES};
    const rowfit_status status =
        rf_memory_check(context, (double)count * (double)(rows->stride + sizeof(rf_rounding)), "the index", error);
    if (status != ROWFIT_OK)
        return status;
    rows->values = rf_alloc_aligned(count, rows->stride);
    rows->roundings = rf_alloc(count, sizeof *rows->roundings);
    return rows->values && rows->roundings ? ROWFIT_OK : rf_out_of_memory(error);
}

void rf_int8_rows_release(rf_int8_rows *rows)
{
    free(rows->values);
    free(rows->roundings);
}

/* The scale is 0 for a vector that is too short to divide by it. */
static float inverse_of(float *scale)
{
    *scale = *scale >= 0x1p-120F ? *scale : 0;
    return *scale > 0 ? 1 / *scale : 0;
}

void rf_int8_rows_set(const rf_int8_rows *rows, const rf_kernels *kernels, size_t row, const float *values)
{
    int8_t *out = memset(rows->values + row * rows->stride, 0, rows->stride);
    float scale = kernels->peak_of(values, rows->columns) / INT8_MAX;
    const float inverse = inverse_of(&scale);
    double residual = 0;
    for (size_t first = 0; first < rows->columns; first += RUN) {
        const size_t count = RF_MIN(rows->columns - first, RUN);
        int16_t integers[RUN];
        float rounded[RUN];
        kernels->round_to_int16(values + first, count, inverse, integers);
        for (size_t i = 0; i < count; i++) {
            out[first + i] = (int8_t)integers[i];
            rounded[i] = scale * (float)integers[i];
        }
        residual += kernels->wide_distance(values + first, rounded, count);
    }
    residual = sqrt(residual);
    const double length = sqrt(kernels->wide_dot(values, values, rows->columns)) + residual;
    rows->roundings[row] =
        (rf_rounding){scale, (float)(length * rounding_up) + FLT_MIN, (float)(residual * rounding_up) + FLT_MIN};
}

void rf_int16_query_set(rf_int16_query *query, const rf_int8_rows *rows, const rf_kernels *kernels, const float *values)
{
    const double columns = (double)rows->columns, length = sqrt(kernels->wide_dot(values, values, rows->columns));
    /* Rounding at most doubles a value, so with the second scale no sum of products passes 2^31. */
    const double by_peak = kernels->peak_of(values, rows->columns) / (double)(INT16_MAX - 1);
    float scale = (float)RF_MAX(by_peak, length * sqrt(columns) * 0x1p-23);
    const float inverse = inverse_of(&scale);
    kernels->round_to_int16(values, rows->columns, inverse, query->values);
    memset(query->values + rows->columns, 0, (rows->stride - rows->columns) * sizeof *query->values);
    query->scale = scale;
    query->length = length;
    query->residual = (scale > 0 ? scale * sqrt(columns) / 2 : length) + (columns + 16) * 0x1p-22 * length;
}

void rf_int8_rows_bound(const rf_int8_rows *rows, const rf_kernels *kernels, const rf_int16_query *query,
                        rf_range range, double *bounds)
{
    const size_t count = range.end - range.begin;
    const rf_rounding *own = rows->roundings + range.begin;
    const double scale = query->scale, length = query->length, residual = query->residual;
    const double flushed = (double)(rows->columns + 1) * FLT_MIN;
    int32_t products[RF_INT8_BLOCK];
    kernels->dot_int8(query->values, rows->values + range.begin * rows->stride, rows->stride, count, products);
    for (size_t i = 0; i < count; i++)
        bounds[i] = own[i].scale * scale * products[i] + own[i].residual * length + own[i].length * residual + flushed;
}
