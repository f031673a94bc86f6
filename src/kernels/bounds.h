/* Lower bounds on distances, a whole number of vectors of them. */
#ifndef RF_KERNELS_BOUNDS_H
#define RF_KERNELS_BOUNDS_H

#include "kernels/kernels.h"
#include "kernels/vec.h"

static uint32_t lanes_up_to(const float *bounds, float limit)
{
    return rf_lanes_at(rf_max(rf_load(bounds), rf_splat(limit)), limit);
}

static float widen_bounds(float *bounds, float factor, const float *drifts, size_t width)
{
    rf_vec negated = rf_splat(-INFINITY);
    for (size_t at = 0; at < width; at += RF_LANES) {
        rf_vec own = rf_fma(rf_load(bounds + at), rf_splat(-factor), rf_load(drifts + at));
        negated = rf_max(negated, own);
        rf_store(bounds + at, rf_mul(own, rf_splat(-1)));
    }
    return -rf_greatest(negated);
}

static void tighten_bounds(float *bounds, float factor, const float *scores, float square, size_t width)
{
    for (size_t at = 0; at < width; at += RF_LANES) {
        rf_vec own = rf_load(scores + at);
        uint32_t scored = rf_lanes_at(own, -INFINITY) ^ ((1U << RF_LANES) - 1);
        if (!scored)
            continue;
        own = rf_max(rf_fma(own, rf_splat(-2), rf_splat(square)), rf_splat(0));
        float roots[RF_LANES];
        rf_store(roots, own);
#pragma GCC unroll 1
        for (size_t lane = 0; lane < RF_LANES; lane++) {
            float root = sqrtf(roots[lane]) * factor;
            bounds[at + lane] = root < INFINITY ? root : bounds[at + lane];
        }
    }
}

#endif
