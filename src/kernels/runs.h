/* Passes over a run of any length, in plain C that the compiler vectorizes for each kernel set. It may reorder no sum.
 */
#ifndef RF_KERNELS_RUNS_H
#define RF_KERNELS_RUNS_H

#include <stdbool.h>
#include <string.h>

#include "kernels/kernels.h"
#include "kernels/vec.h"

RF_INLINE double wide_term(float x, float y, bool of_gap)
{
    return of_gap ? ((double)x - y) * ((double)x - y) : (double)x * y;
}

/* Whole sets of RF_LANES elements are summed lane by lane and folded in halves; the rest follow one by one. */
RF_INLINE double wide_sum(const float *x, const float *y, size_t count, bool of_gaps)
{
    double sum = 0;
    size_t at = 0;
    if (count >= RF_LANES) {
        double lanes[RF_LANES] = {0};
        for (; at + RF_LANES <= count; at += RF_LANES)
#pragma GCC unroll 1
            for (size_t lane = 0; lane < RF_LANES; lane++)
                lanes[lane] += wide_term(x[at + lane], y[at + lane], of_gaps);
        for (size_t half = RF_LANES / 2; half > 0; half /= 2)
            for (size_t lane = 0; lane < half; lane++)
                lanes[lane] += lanes[lane + half];
        sum = lanes[0];
    }
    for (; at < count; at++)
        sum += wide_term(x[at], y[at], of_gaps);
    return sum;
}

static double wide_dot(const float *x, const float *y, size_t count)
{
    return wide_sum(x, y, count, false);
}

static double wide_distance(const float *x, const float *y, size_t count)
{
    return wide_sum(x, y, count, true);
}

/* A subnormal half is converted as an integer, since the floating-point mode may flush subnormal floats. */
static void widen_float16(const uint16_t *restrict halves, size_t count, float *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        const int32_t size = halves[i] & 0x7fff;
        const float small = (float)size * 0x1p-24F;
        uint32_t bits = 0;
        memcpy(&bits, &small, sizeof bits);
        bits = size < 0x400 ? bits : (uint32_t)(size << 13) + (size < 0x7c00 ? 112U << 23 : 224U << 23);
        bits |= (uint32_t)(halves[i] & 0x8000) << 16;
        memcpy(out + i, &bits, sizeof bits);
    }
}

static void widen_bfloat16(const uint16_t *restrict halves, size_t count, float *restrict out)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i, &(const uint32_t){(uint32_t)halves[i] << 16}, sizeof *out);
}

static void raise_peaks(const float *restrict x, size_t count, float *restrict peaks)
{
    for (size_t i = 0; i < count; i++)
        peaks[i] = fabsf(x[i]) > peaks[i] ? fabsf(x[i]) : peaks[i];
}

/* Adding this to a double below 2^51 rounds it to an integer, which then stands in the low bits. */
static const double rounder = 0x1.8p52;

RF_INLINE uint64_t bits_of(double x)
{
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* AVX2 cannot convert doubles to 64-bit integers, so each value is rounded in two halves. */
RF_INLINE void add_fixed_run(const float *restrict x, double weight, const double *restrict scales, size_t count,
                             int64_t *restrict sums)
{
    for (size_t i = 0; i < count; i++) {
        double value = x[i] * weight * scales[i];
        double high = value + rounder * 0x1p32, low = value - (high - rounder * 0x1p32) + rounder;
        sums[i] += (int64_t)((bits_of(high) << 32) + bits_of(low) - bits_of(rounder));
    }
}

static void add_fixed(const float *x, double weight, const double *scales, size_t count, int64_t *sums,
                      const float *later)
{
    size_t at = 0;
    for (; at + RF_LANES <= count; at += RF_LANES) {
        __builtin_prefetch(later + at, 0, 2);
        add_fixed_run(x + at, weight, scales + at, RF_LANES, sums + at);
    }
    add_fixed_run(x + at, weight, scales + at, count - at, sums + at);
}

static double fixed_square(const int64_t *sums, size_t count)
{
    enum { WIDTH = RF_LANES / 2 };
    double lanes[WIDTH] = {0}, sum = 0;
    size_t at = 0;
    for (; at + WIDTH <= count; at += WIDTH)
#pragma GCC unroll 1
        for (size_t lane = 0; lane < WIDTH; lane++)
            lanes[lane] += (double)sums[at + lane] * (double)sums[at + lane];
    for (; at < count; at++)
        sum += (double)sums[at] * (double)sums[at];
    for (size_t lane = 0; lane < WIDTH; lane++)
        sum += lanes[lane];
    return sum;
}

static void from_fixed(const int64_t *restrict sums, size_t count, double factor, float *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (float)((double)sums[i] * factor);
}

static void products_to_distances(float *restrict products, const float *restrict squares, float square, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float distance = squares[i] + square - 2 * products[i];
        products[i] = distance > 0 ? distance : 0;
    }
}

static uint64_t limit_and_weigh(float *x, const float *limits, size_t count, float scale, float *peak)
{
    for (size_t i = 0; x != limits && i < count; i++)
        x[i] = x[i] < limits[i] ? x[i] : limits[i];
    uint64_t total = 0;
    int32_t greatest = 0; /* Floats that are not negative are in the order of their bits. */
    for (size_t i = 0; i < count; i++) {
        int32_t bits = 0;
        memcpy(&bits, x + i, sizeof bits);
        greatest = bits > greatest ? bits : greatest;
        total += (uint32_t)(int32_t)(x[i] * scale);
    }
    memcpy(peak, &greatest, sizeof *peak);
    return total;
}

static void rank_keys(const int32_t *restrict keys, size_t count, int32_t *restrict below, int32_t *restrict equal)
{
    int32_t lower[RF_FEW_KEYS] = {0}, same[RF_FEW_KEYS] = {0};
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 4
        for (size_t at = 0; at < RF_FEW_KEYS; at++) {
            lower[at] += keys[i] < keys[at];
            same[at] += keys[i] == keys[at];
        }
    }
    memcpy(below, lower, sizeof lower);
    memcpy(equal, same, sizeof same);
}

#endif
