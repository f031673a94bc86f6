/* Sums of the rows of weights that lists of features pick. Each lane is one label, and adds its terms in the order of
 * the list. */
#ifndef RF_KERNELS_LISTS_H
#define RF_KERNELS_LISTS_H

#include <string.h>

#include "kernels/kernels.h"
#include "kernels/vec.h"

enum { BAND_VECTORS = 4, FOUR = 4, ROWS_AHEAD = 8 };

typedef enum { ONES, SPARSE, DENSE } list_kind;

/* The same cell of a later list, or its last: a list's own rows are fetched together anyway. */
RF_INLINE const float *row_to_fetch(const float *weights, size_t stride, rowfit_vector next, size_t at)
{
    return weights + next.indices[at < next.count ? at : next.count - 1] * stride;
}

RF_INLINE void sum_band(const float *weights, size_t stride, size_t vectors, list_kind kind, const rowfit_vector *lists,
                        size_t count, float *out, size_t width)
{
    for (size_t i = 0; i < count; i++, out += width) {
        const rowfit_vector own = lists[i], next = i + 2 < count && lists[i + 2].count > 0 ? lists[i + 2] : own;
        rf_vec sums[BAND_VECTORS];
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            sums[v] = rf_splat(0);
        for (size_t at = 0; at < own.count; at++) {
            const float *row = weights + (kind == DENSE ? at : own.indices[at]) * stride;
            const float *later = kind == DENSE ? NULL : row_to_fetch(weights, stride, next, at);
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++) {
                if (kind != DENSE)
                    __builtin_prefetch(later + v * RF_LANES);
                rf_vec terms = rf_load(row + v * RF_LANES);
                sums[v] = kind == ONES ? rf_add(terms, sums[v]) : rf_fma(rf_splat(own.values[at]), terms, sums[v]);
            }
        }
        for (size_t at = own.count; kind != DENSE && at < next.count; at++)
            for (size_t v = 0; v < vectors; v++)
                __builtin_prefetch(weights + next.indices[at] * stride + v * RF_LANES);
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            rf_store(out + v * RF_LANES, sums[v]);
    }
}

RF_INLINE void add_narrow(const float *weights, size_t fours, list_kind kind, rowfit_vector own, size_t at,
                          rf_four *sums)
{
    for (size_t four = 0; four < fours; four++) {
        rf_four terms;
        memcpy(&terms, weights + ((kind == DENSE ? at : own.indices[at]) * fours + four) * FOUR, sizeof terms);
        sums[four] += kind == ONES ? terms : terms * own.values[at];
    }
}

/* Rows of less than a vector: one or two fours, with each product rounded. A sum waits for its last term, so two lists
 * go side by side. */
RF_INLINE void sum_narrow(const float *weights, size_t fours, list_kind kind, const rowfit_vector *lists, size_t count,
                          float *out)
{
    for (size_t i = 0; i < count; i += 2) {
        const rowfit_vector first = lists[i], second = i + 1 < count ? lists[i + 1] : (rowfit_vector){0};
        const size_t both = first.count < second.count ? first.count : second.count;
        rf_four sums[2][2] = {{{0}}};
        for (size_t later = i + 2; kind == SPARSE && later < i + 4 && later < count; later++) {
            for (size_t at = 0; at < lists[later].count; at += RF_LANES) {
                __builtin_prefetch(lists[later].indices + at);
                __builtin_prefetch(lists[later].values + at);
            }
        }
        for (size_t at = 0; at < both; at++) {
            add_narrow(weights, fours, kind, first, at, sums[0]);
            add_narrow(weights, fours, kind, second, at, sums[1]);
        }
        for (size_t at = both; at < first.count; at++)
            add_narrow(weights, fours, kind, first, at, sums[0]);
        for (size_t at = both; at < second.count; at++)
            add_narrow(weights, fours, kind, second, at, sums[1]);
        for (size_t own = 0; own < 2 && i + own < count; own++) {
            rf_store(out + (i + own) * RF_LANES, rf_splat(0));
            memcpy(out + (i + own) * RF_LANES, sums[own], sizeof sums[own]);
        }
    }
}

/* With constant counts, the sums stay in registers. */
RF_INLINE void sum_kind(const float *weights, size_t stride, size_t width, list_kind kind, const rowfit_vector *lists,
                        size_t count, float *out)
{
    if (stride == FOUR)
        sum_narrow(weights, 1, kind, lists, count, out);
    else if (stride < RF_LANES)
        sum_narrow(weights, 2, kind, lists, count, out);
    for (size_t at = 0; stride >= RF_LANES && at < width; at += BAND_VECTORS * RF_LANES) {
        if (width - at == RF_LANES)
            sum_band(weights + at, stride, 1, kind, lists, count, out + at, width);
        else if (width - at == 2 * RF_LANES)
            sum_band(weights + at, stride, 2, kind, lists, count, out + at, width);
        else if (width - at == 3 * RF_LANES)
            sum_band(weights + at, stride, 3, kind, lists, count, out + at, width);
        else
            sum_band(weights + at, stride, BAND_VECTORS, kind, lists, count, out + at, width);
    }
}

static void sum_lists(const float *weights, size_t stride, size_t width, const rowfit_vector *lists, size_t count,
                      float *out)
{
    if (!lists->values)
        sum_kind(weights, stride, width, ONES, lists, count, out);
    else if (lists->indices)
        sum_kind(weights, stride, width, SPARSE, lists, count, out);
    else
        sum_kind(weights, stride, width, DENSE, lists, count, out);
}

static void sum_sparse_lists(const rf_weight_row *rows, size_t width, const rowfit_vector *lists, size_t count,
                             float *out)
{
    for (size_t i = 0; i < count; i++, out += width) {
        const rowfit_vector own = lists[i];
        memset(out, 0, width * sizeof *out);
        for (size_t at = 0; own.indices && at < own.count; at++)
            __builtin_prefetch(rows[own.indices[at]].weights);
        for (size_t at = 0; at < own.count; at++) {
            const rf_weight_row row = rows[own.indices ? own.indices[at] : at];
            const uint16_t *labels = rf_weight_row_labels(row);
            const float value = own.values ? own.values[at] : 1;
            for (size_t cell = 0; labels && cell < row.count; cell++)
                out[labels[cell]] = fmaf(value, row.weights[cell], out[labels[cell]]);
            for (size_t lane = 0; row.capacity == RF_FULL_ROW && lane < width; lane += RF_LANES)
                rf_store(out + lane, rf_fma(rf_splat(value), rf_load(row.weights + lane), rf_load(out + lane)));
        }
    }
}

/* Integers add up the same in any order and width, so these need no vector layer. */
typedef int16_t int16_lanes __attribute__((vector_size(RF_LANES * sizeof(int16_t))));

RF_INLINE void sum_int16_band(const int16_t *weights, size_t stride, size_t vectors, const uint32_t *const *lists,
                              size_t terms, size_t count, float *out)
{
    for (size_t i = 0; i < count; i++, out += stride) {
        const uint32_t *own = lists[i], *later = lists[i + ROWS_AHEAD];
        for (size_t at = 0; at < terms; at += RF_LANES)
            __builtin_prefetch(lists[i + RF_LISTS_AHEAD] + at, 0, 0);
        int16_lanes sums[BAND_VECTORS] = {{0}};
#pragma GCC unroll 4
        for (size_t at = 0; at < terms; at++) {
#pragma GCC unroll 4
            for (size_t v = 0; v < vectors; v++) {
                int16_lanes row;
                if (v % 2 == 0)
                    __builtin_prefetch(weights + later[at] * stride + v * RF_LANES);
                memcpy(&row, weights + own[at] * stride + v * RF_LANES, sizeof row);
                sums[v] += row;
            }
        }
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            int16_t lanes[RF_LANES];
            memcpy(lanes, sums + v, sizeof lanes);
            for (size_t lane = 0; lane < RF_LANES; lane++)
                out[v * RF_LANES + lane] = lanes[lane];
        }
    }
}

static void sum_int16(const int16_t *weights, size_t stride, const uint32_t *const *lists, size_t terms, size_t count,
                      float *out)
{
    size_t at = 0;
    for (; at + 2 * RF_LANES <= stride; at += 2 * RF_LANES)
        sum_int16_band(weights + at, stride, 2, lists, terms, count, out + at);
    if (at < stride)
        sum_int16_band(weights + at, stride, 1, lists, terms, count, out + at);
}

#endif
