/* The greatest of a row of scores. Of equals, the first wins. */
#ifndef RF_KERNELS_TOP_H
#define RF_KERNELS_TOP_H

#include "kernels/kernels.h"
#include "kernels/vec.h"

enum { WORD_LANES = 64 };

/* Where `best` first stands in row + bias. It looks at 64 lanes at a time, with no branch on where. */
RF_INLINE uint32_t place_of(float best, const float *row, size_t width, const float *bias)
{
    for (size_t start = 0; start < width; start += WORD_LANES) {
        uint64_t lanes = 0;
        for (size_t at = start; at < start + WORD_LANES && at < width; at += RF_LANES) {
            rf_vec scores = bias ? rf_add(rf_load(row + at), rf_load(bias + at)) : rf_load(row + at);
            lanes |= (uint64_t)rf_lanes_at(scores, best) << (at - start);
        }
        if (lanes)
            return (uint32_t)start + (uint32_t)__builtin_ctzll(lanes);
    }
    return 0;
}

static void best_of_rows(const float *rows, size_t count, size_t width, const float *bias, rf_top *tops)
{
    for (size_t i = 0; i < count; i++) {
        const float *row = rows + i * width;
        rf_vec best = rf_add(rf_load(row), rf_load(bias));
        for (size_t at = RF_LANES; at < width; at += RF_LANES)
            best = rf_max(best, rf_add(rf_load(row + at), rf_load(bias + at)));
        tops[i].best = rf_greatest(best);
    }
    for (size_t i = 0; i < count; i++)
        tops[i].place = place_of(tops[i].best, rows + i * width, width, bias);
}

static void top_of_rows(float *const *rows, const float *scales, size_t count, size_t width, const float *bias,
                        rf_top *tops)
{
    for (size_t i = 0; i < count; i++) {
        rf_vec firsts = rf_splat(-INFINITY), seconds = firsts;
        for (size_t at = 0; at < width; at += RF_LANES) {
            rf_vec scores = rf_fma(rf_splat(scales[i]), rf_load(rows[i] + at), rf_load(bias + at));
            rf_store(rows[i] + at, scores);
            seconds = rf_max(seconds, rf_min(firsts, scores));
            firsts = rf_max(firsts, scores);
        }
        float best = rf_greatest(firsts), second = rf_greatest(rf_max(seconds, rf_without(firsts, best)));
        uint32_t lanes = rf_lanes_at(firsts, best);
        tops[i] = (rf_top){best, lanes & (lanes - 1) ? best : second, place_of(best, rows[i], width, NULL)};
    }
}

#endif
