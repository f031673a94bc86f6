/* Sifting scores, so that only those that may enter a list of the best are looked at one by one. */
#ifndef RF_KERNELS_FLOORS_H
#define RF_KERNELS_FLOORS_H

#include "kernels/kernels.h"
#include "kernels/vec.h"

static void lanes_reaching(float *const *rows, const float *scales, const float *biases, size_t count, size_t width,
                           const float *floors, uint32_t *lanes)
{
    for (size_t at = 0; at < width; at += RF_LANES) {
        rf_vec below = rf_mul(rf_load(floors + at), rf_splat(-1));
        for (size_t i = 0; i < count; i++) {
            rf_vec scores = rf_fma(rf_load(rows[i] + at), rf_splat(scales[i]), rf_splat(biases[i]));
            rf_store(rows[i] + at, scores);
            uint32_t own = rf_lanes_equal(rf_min(rf_add(scores, below), rf_splat(0)), 0);
            lanes[i] = at == 0 ? own : lanes[i] | own << at;
        }
    }
}

#endif
