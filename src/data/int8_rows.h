/* Rows quantized to 8 bits. They give upper bounds on dot products from a quarter of the memory. Only rows whose
 * bound is high enough then need an exact product, so no result depends on the rounding. */
#ifndef RF_DATA_INT8_ROWS_H
#define RF_DATA_INT8_ROWS_H

#include "base/context.h"
#include "base/memory.h"
#include "kernels/kernels.h"

/* A zeroed one is empty. */
typedef struct {
    size_t columns, stride;
    int8_t *values;
    rf_rounding *roundings;
} rf_int8_rows;

/* Release it whether or not this succeeds. */
rowfit_status rf_int8_rows_create(rf_int8_rows *rows, const rowfit_context *context, size_t count, size_t columns,
                                  rowfit_error *error);
/* Each row must be set. Different threads may set different rows. */
void rf_int8_rows_set(const rf_int8_rows *rows, const rf_kernels *kernels, size_t row, const float *values);
void rf_int8_rows_release(rf_int8_rows *rows);

/* A query is rounded to 16 bits. */
typedef struct {
    int16_t *values; /* The caller's room for the rows' stride. */
    double scale, length, residual;
} rf_int16_query;

void rf_int16_query_set(rf_int16_query *query, const rf_int8_rows *rows, const rf_kernels *kernels,
                        const float *values);

enum { RF_INT8_BLOCK = 64 };

/* For up to RF_INT8_BLOCK rows. Each bound is at least the product, whether that is exact or summed in floats, and
 * whether or not each value was first rounded to a float. */
void rf_int8_rows_bound(const rf_int8_rows *rows, const rf_kernels *kernels, const rf_int16_query *query,
                        rf_range range, double *bounds);

#endif
