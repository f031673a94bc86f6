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

static void dot_chains(const float *x, const float *const *rows, size_t columns, size_t count, float *out)
{
    enum { CHAINS = 8 }; /* Their latencies overlap. The last row stands in for any that are missing. */
    for (size_t first = 0; first < count; first += CHAINS) {
        const float *from[CHAINS];
        float sums[CHAINS] = {0};
        for (size_t i = 0; i < CHAINS; i++)
            from[i] = rows[first + i < count ? first + i : count - 1];
        for (size_t column = 0; column < columns; column++)
#pragma GCC unroll 8
            for (size_t i = 0; i < CHAINS; i++)
                sums[i] = fmaf(from[i][column], x[column], sums[i]);
        memcpy(out + first, sums, (count - first < CHAINS ? count - first : CHAINS) * sizeof *out);
    }
}

RF_INLINE void dot_some(const float *x, size_t columns, const float *rows, const uint32_t *picks, size_t count,
                        float *out, const float *later)
{
    size_t whole = columns / RF_LANES * RF_LANES, stride = whole + (whole < columns ? RF_LANES : 0);
    rf_vec sums[4] = {rf_splat(0), rf_splat(0), rf_splat(0), rf_splat(0)};
    for (size_t at = 0; at < whole; at += RF_LANES) {
        rf_vec own = rf_load(x + at);
        __builtin_prefetch(later + at, 0, 2);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            sums[i] = rf_fma(own, rf_load(rows + picks[i] * stride + at), sums[i]);
    }
    rf_four products = rf_sum4(sums);
    for (size_t i = 0; i < count; i++) {
        out[picks[i]] = products[i];
        for (size_t at = whole; at < columns; at++)
            out[picks[i]] += x[at] * rows[picks[i] * stride + at];
    }
}

static void dot_picked(const float *x, size_t columns, const float *rows, const uint32_t *picks, size_t count,
                       float *out, const float *later)
{
    for (; count > 4; count -= 4, picks += 4)
        dot_some(x, columns, rows, picks, 4, out, later);
    switch (count) {
    case 4:
        dot_some(x, columns, rows, picks, 4, out, later);
        break;
    case 3:
        dot_some(x, columns, rows, picks, 3, out, later);
        break;
    case 2:
        dot_some(x, columns, rows, picks, 2, out, later);
        break;
    default:
        dot_some(x, columns, rows, picks, count > 0, out, later);
    }
}

static float distance(const float *x, float scale, const float *y, size_t count, const float *later)
{
    rf_vec sums[2] = {rf_splat(0), rf_splat(0)};
    size_t at = 0;
    for (; at + 2 * RF_LANES <= count; at += 2 * RF_LANES) {
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; i++) {
            const rf_vec gap = rf_fma(rf_load(x + at + i * RF_LANES), rf_splat(-scale), rf_load(y + at + i * RF_LANES));
            sums[i] = rf_fma(gap, gap, sums[i]);
            __builtin_prefetch(later + at + i * RF_LANES, 0, 2);
        }
    }
    float sum = rf_sum(rf_add(sums[0], sums[1]));
    for (; at < count; at++) {
        const float gap = fmaf(x[at], -scale, y[at]);
        sum = fmaf(gap, gap, sum);
    }
    return sum;
}

#endif
