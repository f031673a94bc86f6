/* Dot products. Element i goes to lane i % 16, and rf_sum folds the lanes: that order decides a model's bytes. */
#ifndef RF_KERNELS_DOT_H
#define RF_KERNELS_DOT_H

#include <string.h>

#include "kernels/kernels.h"
#include "kernels/vec.h"

RF_INLINE float dot(const float *x, const float *y, size_t stride)
{
    rf_vec sum = rf_mul(rf_load(x), rf_load(y));
    for (size_t at = RF_LANES; at < stride; at += RF_LANES)
        sum = rf_fma(rf_load(x + at), rf_load(y + at), sum);
    return rf_sum(sum);
}

/* The same bits as four calls of dot(), with their latencies overlapped and their folds shared. */
RF_INLINE rf_four dot4(const float *const x[4], const float *const y[4], size_t stride)
{
    rf_vec sums[4];
    for (int i = 0; i < 4; i++)
        sums[i] = rf_mul(rf_load(x[i]), rf_load(y[i]));
    for (size_t at = RF_LANES; at < stride; at += RF_LANES)
        for (int i = 0; i < 4; i++)
            sums[i] = rf_fma(rf_load(x[i] + at), rf_load(y[i] + at), sums[i]);
    return rf_sum4(sums);
}

static void dot_rows(const float *x, const float *rows, size_t stride, size_t count, float *out)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const float *y = rows + i * stride;
        rf_four products = dot4((const float *[]){x, x, x, x},
                                (const float *[]){y, y + stride, y + 2 * stride, y + 3 * stride}, stride);
        memcpy(out + i, &products, sizeof products);
    }
    for (; i < count; i++)
        out[i] = dot(x, rows + i * stride, stride);
}

static void dot_pairs(const float *const *x, const float *const *y, size_t stride, size_t count, float *out)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        rf_four products = dot4(x + i, y + i, stride);
        memcpy(out + i, &products, sizeof products);
    }
    for (; i < count; i++)
        out[i] = dot(x[i], y[i], stride);
}

#endif
