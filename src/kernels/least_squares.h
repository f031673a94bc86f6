/* One row's least squares by conjugate gradients. The matrix is never formed: each product passes over the terms. */
#ifndef RF_KERNELS_LEAST_SQUARES_H
#define RF_KERNELS_LEAST_SQUARES_H

#include <stdbool.h>

#include "kernels/dot.h"

enum {
    TERM_BATCH = 32, /* Rows that stay in the nearest cache from their dot products until they are added. */
    BAND = 4,        /* Vectors of sums in registers. */
};

RF_INLINE void add_band(const float *const *rows, const float *factors, size_t count, size_t at, size_t vectors,
                        float *out)
{
    rf_vec sums[BAND];
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        sums[v] = rf_load(out + at + v * RF_LANES);
    for (size_t i = 0; i < count; i++) {
        const float *row = rows[i] + at;
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            sums[v] = rf_fma(rf_splat(factors[i]), rf_load(row + v * RF_LANES), sums[v]);
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        rf_store(out + at + v * RF_LANES, sums[v]);
}

/* out += the rows, each times its factor, in their order. */
static void add_scaled_rows(const float *const *rows, const float *factors, size_t count, size_t stride, float *out)
{
    size_t at = 0;
    for (; at + BAND * RF_LANES <= stride; at += BAND * RF_LANES)
        add_band(rows, factors, count, at, BAND, out);
    for (; at + 2 * RF_LANES <= stride; at += 2 * RF_LANES)
        add_band(rows, factors, count, at, 2, out);
    if (at < stride)
        add_band(rows, factors, count, at, 1, out);
}

/* The same for rows that lie together, with their factors `apart` floats from each other. */
static void add_scaled_run(const float *first, const float *factors, size_t apart, size_t count, size_t stride,
                           float *out)
{
    for (size_t done = 0; done < count; done += TERM_BATCH) {
        const float *rows[TERM_BATCH];
        float own[TERM_BATCH];
        size_t batch = count - done < TERM_BATCH ? count - done : TERM_BATCH;
        for (size_t i = 0; i < batch; i++)
            rows[i] = first + (done + i) * stride, own[i] = factors[(done + i) * apart];
        add_scaled_rows(rows, own, batch, stride, out);
    }
}

static void gram_row(const float *rows, size_t stride, size_t count, size_t column, float *out)
{
    memset(out, 0, stride * sizeof *out);
    add_scaled_run(rows, rows + column, stride, count, stride, out);
}

/* y = a * x + b * y */
RF_INLINE void mix(float a, const float *x, float b, float *y, size_t stride)
{
    for (size_t at = 0; at < stride; at += RF_LANES)
        rf_store(y + at, rf_fma(rf_splat(a), rf_load(x + at), rf_mul(rf_splat(b), rf_load(y + at))));
}

/* out += the sum of (weight * (q . x) - target) * q, where the targets count only `with_targets`. Then it returns
 * the terms' part of the objective. */
RF_INLINE double add_terms(const rf_system *system, const rf_term *terms, size_t count, const float *x, size_t stride,
                           bool with_targets, float *out)
{
    const rf_system own = *system;
    double objective = 0;
    for (size_t done = 0; done < count; done += TERM_BATCH) {
        const float *rows[TERM_BATCH];
        float factors[TERM_BATCH], parts[TERM_BATCH];
        size_t batch = count - done < TERM_BATCH ? count - done : TERM_BATCH;
        for (size_t i = 0; i < batch; i += 4) {
            rf_four values = {0};
#pragma GCC unroll 4
            for (size_t j = 0; j < 4; j++) {
                size_t at = done + i + j;
                const rf_term *term = terms + (at < count ? at : count - 1);
                rows[i + j] = own.rows + term->row * stride;
                values[j] = term->value;
                if (at + TERM_BATCH / 2 < count)
                    for (size_t line = 0; line < stride; line += RF_LANES)
                        __builtin_prefetch(own.rows + term[TERM_BATCH / 2].row * stride + line);
            }
            rf_four products = dot4((const float *[]){x, x, x, x}, rows + i, stride);
            rf_four scaled = (own.weight[0] + own.weight[1] * values) * products;
            if (with_targets) {
                rf_four targets = own.target[0] + own.target[1] * values;
                scaled -= targets;
                rf_four part = targets + products * (scaled - targets);
                memcpy(parts + i, &part, sizeof part);
            }
            memcpy(factors + i, &scaled, sizeof scaled);
        }
        add_scaled_rows(rows, factors, batch, stride, out);
        for (size_t i = 0; with_targets && i < batch; i++)
            objective += parts[i];
    }
    return objective;
}

/* out = A x, or A x - b `with_targets`, when it returns the objective. */
RF_INLINE double apply_system(const rf_system *system, const rf_term *terms, size_t count, const float *x,
                              bool with_targets, float *out)
{
    enum { USUAL_STRIDE = 64 };
    size_t stride = system->stride;
    for (size_t at = 0; at < stride; at += RF_LANES)
        rf_store(out + at, rf_mul(rf_splat(system->ridge), rf_load(x + at)));
    if (system->gram)
        add_scaled_run(system->gram, x, 1, system->columns, stride, out);
    double objective = with_targets ? dot(x, out, stride) : 0;
    return objective + (stride == USUAL_STRIDE ? add_terms(system, terms, count, x, USUAL_STRIDE, with_targets, out)
                                               : add_terms(system, terms, count, x, stride, with_targets, out));
}

static double solve_system(const rf_system *system, const rf_term *terms, size_t count, size_t steps, float *x,
                           float *workspace)
{
    size_t stride = system->stride;
    float *gradient = workspace, *direction = workspace + stride, *product = workspace + 2 * stride;
    double objective = apply_system(system, terms, count, x, true, gradient);
    if (system->pull)
        mix(-1, system->pull, 1, gradient, stride);
    float square = dot(gradient, gradient, stride), settled = square * 1e-12F + 1e-24F;
    memcpy(direction, gradient, stride * sizeof *direction);
    for (; steps > 0 && square > settled; steps--) {
        apply_system(system, terms, count, direction, false, product);
        float curvature = dot(direction, product, stride), before = square;
        if (!(curvature > 0))
            break;
        float length = square / curvature;
        mix(-length, direction, 1, x, stride);
        mix(-length, product, 1, gradient, stride);
        objective -= (double)length * square;
        square = dot(gradient, gradient, stride);
        mix(1, gradient, square / before, direction, stride);
    }
    return objective;
}

#endif
