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
            rf_vec scores = rf_add(rf_load(row + at), rf_load(bias + at));
            lanes |= (uint64_t)rf_lanes_equal(scores, best) << (at - start);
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

static void add_bias(float *const *rows, const float *scales, size_t count, size_t width, const float *bias,
                     float *maxima)
{
    for (size_t i = 0; i < count; i++) {
        rf_vec greatest = rf_splat(-INFINITY);
        for (size_t at = 0; at < width; at += RF_LANES) {
            const rf_vec scores = rf_fma(rf_splat(scales[i]), rf_load(rows[i] + at), rf_load(bias + at));
            rf_store(rows[i] + at, scores);
            greatest = rf_max(greatest, scores);
        }
        maxima[i] = rf_greatest(greatest);
    }
}

static float greatest_of(const float *scores, size_t begin, size_t end)
{
    rf_vec greatest = rf_load(scores + begin);
    for (size_t at = begin + RF_LANES; at < end; at += RF_LANES)
        greatest = rf_max(greatest, rf_load(scores + at));
    return rf_greatest(greatest);
}

RF_INLINE size_t list_reaching(const float *scores, size_t begin, size_t end, float floor, uint32_t *places)
{
    size_t count = 0;
    for (size_t start = begin; start < end; start += WORD_LANES) {
        uint64_t lanes = 0;
        for (size_t at = start; at < start + WORD_LANES && at < end; at += RF_LANES)
            lanes |= (uint64_t)rf_lanes_equal(rf_min(rf_load(scores + at), rf_splat(floor)), floor) << (at - start);
        for (; lanes; lanes &= lanes - 1)
            places[count++] = (uint32_t)start + (uint32_t)__builtin_ctzll(lanes);
    }
    return count;
}

static size_t list_in_groups(const float *scores, size_t width, const float *maxima, size_t group_width, float floor,
                             uint32_t *places)
{
    size_t count = 0;
    for (uint32_t groups = rf_lanes_equal(rf_min(rf_load(maxima), rf_splat(floor)), floor); groups;
         groups &= groups - 1) {
        const size_t begin = (size_t)__builtin_ctz(groups) * group_width;
        count += list_reaching(scores, begin, begin + group_width < width ? begin + group_width : width, floor,
                               places + count);
    }
    return count;
}

#endif
