/* Rows' least squares by conjugate gradients. A row's matrix is never formed: each product passes over its terms. */
#ifndef RF_KERNELS_LEAST_SQUARES_H
#define RF_KERNELS_LEAST_SQUARES_H

#include <stdbool.h>

#include "kernels/dot.h"

enum {
    TERM_BATCH = 32, /* Rows that stay in the nearest cache from their dot products until they are added. */
    BAND = 4,        /* Vectors of sums in registers. */
    GROUP = RF_SOLVED_TOGETHER,
    GROUP_BAND = RF_REGISTERS > 8 ? 4 : 1, /* The same for each row of a group. */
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

/* outs[i] += the sum over j of factors[i][j * apart] * row j, in that order. The rows lie together. */
typedef struct {
    const float *rows;
    size_t stride, count, apart;
    const float *factors[GROUP];
    float *outs[GROUP];
} combination;

RF_INLINE void combine_band(const combination *job, size_t height, size_t at, size_t vectors)
{
    rf_vec sums[GROUP][BAND];
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++)
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            sums[i][v] = rf_load(job->outs[i] + at + v * RF_LANES);
    const float *row = job->rows + at;
    for (size_t place = 0, end = job->count * job->apart; place < end; place += job->apart, row += job->stride)
#pragma GCC unroll 8
        for (size_t i = 0; i < height; i++)
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++)
                sums[i][v] = rf_fma(rf_splat(job->factors[i][place]), rf_load(row + v * RF_LANES), sums[i][v]);
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++)
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            rf_store(job->outs[i] + at + v * RF_LANES, sums[i][v]);
}

RF_INLINE void combine_bands(const combination *job, size_t height, size_t width, size_t widest)
{
    size_t at = 0;
    for (; at + widest * RF_LANES <= width; at += widest * RF_LANES)
        combine_band(job, height, at, widest);
    for (; widest > 2 && at + 2 * RF_LANES <= width; at += 2 * RF_LANES)
        combine_band(job, height, at, 2);
    if (widest > 1 && at < width)
        combine_band(job, height, at, 1);
}

/* A group loads each row once for all of its `height` sums. The last stands in for any that are missing. */
static void combine(combination *job, size_t height, size_t width)
{
    for (size_t i = height; i < GROUP; i++)
        job->factors[i] = job->factors[i - 1], job->outs[i] = job->outs[i - 1];
    if (height > 1)
        combine_bands(job, GROUP, width, GROUP_BAND);
    else
        combine_bands(job, 1, width, BAND);
}

static void gram_band(const float *rows, size_t stride, size_t count, size_t top, float *out)
{
    combination job = {rows, stride, count, .apart = stride};
    for (size_t first = 0; first < RF_LANES; first += GROUP) {
        const size_t height = RF_LANES - first < GROUP ? RF_LANES - first : GROUP;
        for (size_t i = 0; i < height; i++) {
            job.factors[i] = rows + top + first + i;
            job.outs[i] = memset(out + (first + i) * stride, 0, (top + RF_LANES) * sizeof *out);
        }
        combine(&job, height, top + RF_LANES);
    }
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

/* An unknown under way. */
typedef struct {
    rf_unknown *unknown;
    float *gradient, *direction, *product;
    float square, settled; /* The gradient's squared length, and that at which to stop. */
} descent;

/* Sets each product to A times the direction; or `at_start` each gradient to A x - b, and the objective. */
RF_INLINE void apply_system(const rf_system *system, const descent *group, size_t count, bool at_start)
{
    enum { USUAL_STRIDE = 64 };
    const size_t stride = system->stride;
    combination job = {system->gram, stride, system->columns, .apart = 1};
    for (size_t i = 0; i < count; i++) {
        const float *x = job.factors[i] = at_start ? group[i].unknown->x : group[i].direction;
        float *out = job.outs[i] = at_start ? group[i].gradient : group[i].product;
        for (size_t at = 0; at < stride; at += RF_LANES)
            rf_store(out + at, rf_mul(rf_splat(system->ridge), rf_load(x + at)));
    }
    if (system->gram)
        combine(&job, count, stride);
    for (size_t i = 0; i < count; i++) {
        rf_unknown *own = group[i].unknown;
        const float *x = job.factors[i];
        float *out = job.outs[i];
        double objective = at_start ? dot(x, out, stride) : 0;
        objective += stride == USUAL_STRIDE ? add_terms(system, own->terms, own->count, x, USUAL_STRIDE, at_start, out)
                                            : add_terms(system, own->terms, own->count, x, stride, at_start, out);
        if (at_start)
            own->objective = objective;
    }
}

/* Returns whether another step may help. */
RF_INLINE bool descend(descent *own, size_t stride)
{
    const float curvature = dot(own->direction, own->product, stride), before = own->square;
    if (!(curvature > 0))
        return false;
    const float length = before / curvature;
    mix(-length, own->direction, 1, own->unknown->x, stride);
    mix(-length, own->product, 1, own->gradient, stride);
    own->unknown->objective -= (double)length * before;
    own->square = dot(own->gradient, own->gradient, stride);
    mix(1, own->gradient, own->square / before, own->direction, stride);
    return own->square > own->settled;
}

static void solve_systems(const rf_system *system, rf_unknown *unknowns, size_t count, size_t steps, float *workspace)
{
    const size_t stride = system->stride;
    descent group[GROUP] = {0};
    for (size_t i = 0; i < count; i++, workspace += RF_SOLVER_ROWS * stride)
        group[i] = (descent){unknowns + i, workspace, workspace + stride, .product = workspace + 2 * stride};
    apply_system(system, group, count, true);
    size_t unsettled = 0;
    for (descent *own = group; own < group + count; own++) {
        if (system->pull)
            mix(-1, system->pull, 1, own->gradient, stride);
        own->square = dot(own->gradient, own->gradient, stride);
        own->settled = own->square * 1e-12F + 1e-24F;
        memcpy(own->direction, own->gradient, stride * sizeof *own->direction);
        if (own->square > own->settled)
            group[unsettled++] = *own;
    }
    for (; steps > 0 && unsettled > 0; steps--) {
        apply_system(system, group, count = unsettled, false);
        unsettled = 0;
        for (descent *own = group; own < group + count; own++)
            if (descend(own, stride))
                group[unsettled++] = *own;
    }
}

#endif
