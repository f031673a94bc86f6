/* Rows times weights that are laid out feature by feature. Each lane is one output, so no sum crosses lanes, and the
 * shape of a loop cannot change a result. */
#ifndef RF_KERNELS_PRODUCTS_H
#define RF_KERNELS_PRODUCTS_H

#include <string.h>

#include "kernels/kernels.h"
#include "kernels/vec.h"

enum {
    WIDEST = RF_REGISTERS > 8 ? 8 : 7, /* Vectors of sums that a sparse row keeps in registers. */
    LOOK_AHEAD = 12,                   /* Cells from the one whose weights are fetched to the one in use. */
    TILE_ROWS = RF_REGISTERS > 8 ? 8 : 6,
};

RF_INLINE void sparse_band(const rf_sparse_rows *rows, const float *full, size_t stride, size_t vectors, float *out)
{
    const uint32_t *indices = rows->indices;
    const float *values = rows->values;
    for (size_t i = 0, last = rows->cells - 1; i < rows->count; i++, out += stride) {
        rf_vec sums[WIDEST];
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++)
            sums[v] = rf_splat(0);
        for (size_t at = rows->starts[rows->picks[i]], end = rows->starts[rows->picks[i] + (size_t)1]; at < end; at++) {
            const float *weights = full + indices[at] * stride;
            const float *later = full + indices[at + LOOK_AHEAD < last ? at + LOOK_AHEAD : last] * stride;
            rf_vec value = rf_splat(values[at]);
#pragma GCC unroll 8
            for (size_t v = 0; v < vectors; v++) {
                __builtin_prefetch(later + v * RF_LANES);
                sums[v] = rf_fma(value, rf_load(weights + v * RF_LANES), sums[v]);
            }
        }
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++)
            rf_store(out + v * RF_LANES, sums[v]);
    }
}

static void full_products(const rf_sparse_rows *rows, const rf_weights *weights, float *out)
{
    for (size_t stride = weights->stride, at = 0, vectors; at < stride; at += vectors * RF_LANES) {
        const float *full = weights->full + at;
        vectors = (stride - at) / RF_LANES < WIDEST ? (stride - at) / RF_LANES : WIDEST;
        switch (vectors) { /* With a constant count, the sums stay in registers. */
        case 1:
            sparse_band(rows, full, stride, 1, out + at);
            break;
        case 2:
            sparse_band(rows, full, stride, 2, out + at);
            break;
        case 3:
            sparse_band(rows, full, stride, 3, out + at);
            break;
        case 4:
            sparse_band(rows, full, stride, 4, out + at);
            break;
        case 5:
            sparse_band(rows, full, stride, 5, out + at);
            break;
        case 6:
            sparse_band(rows, full, stride, 6, out + at);
            break;
        default:
            if (vectors == WIDEST)
                sparse_band(rows, full, stride, WIDEST, out + at);
            else
                sparse_band(rows, full, stride, WIDEST - 1, out + at);
        }
    }
}

static void listed_products(const rf_sparse_rows *rows, const rf_weights *shared, float *out)
{
    const rf_weights weights = *shared;
    for (size_t i = 0, last = rows->cells - 1; i < rows->count; i++, out += weights.stride) {
        memset(out, 0, weights.stride * sizeof *out);
        for (size_t at = rows->starts[rows->picks[i]], end = rows->starts[rows->picks[i] + (size_t)1]; at < end; at++) {
            size_t feature = rows->indices[at], place = weights.places[feature];
            float value = rows->values[at];
            __builtin_prefetch(weights.listed + weights.starts[rows->indices[at + 4 < last ? at + 4 : last]]);
            for (size_t item = weights.starts[feature], stop = weights.starts[feature + 1]; item < stop; item++) {
                rf_listed listed = weights.listed[item];
                out[listed.lane] = fmaf(value, listed.weight, out[listed.lane]);
            }
            if (place == RF_LISTED)
                continue;
            const float *full = weights.full + place * weights.stride;
            for (size_t lane = 0; lane < weights.stride; lane += RF_LANES)
                rf_store(out + lane, rf_fma(rf_splat(value), rf_load(full + lane), rf_load(out + lane)));
        }
    }
}

static void sparse_products(const rf_sparse_rows *rows, const rf_weights *weights, float *out)
{
    if (weights->places)
        listed_products(rows, weights, out);
    else
        full_products(rows, weights, out);
}

RF_INLINE void tile_column(const float *const *from, size_t height, size_t column, const float *first,
                           const float *last, size_t tiles, rf_vec sums[][2])
{
    rf_vec weights[2] = {rf_load(first + column * RF_LANES), rf_load(last + column * RF_LANES)};
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++) {
        rf_vec value = rf_splat(from[i][column]);
        sums[i][0] = rf_fma(value, weights[0], sums[i][0]);
        if (tiles == 2)
            sums[i][1] = rf_fma(value, weights[1], sums[i][1]);
    }
}

/* The first `height` of some rows times one or two tiles, into lane `at` on. The last row stands in for any that are
 * missing. Meanwhile the rows after them are fetched. */
RF_INLINE void tile_block(const float *const *rows, size_t count, size_t height, size_t columns, const float *weights,
                          size_t tiles, float *const *out, size_t at)
{
    const float *from[TILE_ROWS], *next[TILE_ROWS], *last = weights + (tiles - 1) * columns * RF_LANES;
    rf_vec sums[TILE_ROWS][2];
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++) {
        from[i] = rows[i < count ? i : count - 1];
        next[i] = rows[height + i < count ? height + i : count - 1];
        sums[i][0] = sums[i][1] = rf_splat(0);
    }
    size_t done = 0;
    for (; RF_REGISTERS >= 8 && done + RF_LANES <= columns;
         done += RF_LANES, weights += RF_LANES * RF_LANES, last += RF_LANES * RF_LANES) {
#pragma GCC unroll 16
        for (size_t column = 0; column < RF_LANES; column++)
            tile_column(from, height, column, weights, last, tiles, sums);
#pragma GCC unroll 8
        for (size_t i = 0; i < height; i++) {
            __builtin_prefetch(next[i] + done, 0, 2);
            from[i] += RF_LANES;
            __asm__("" : "+r"(from[i])); /* Or gcc shares one index, which splits each multiply-add in two. */
        }
    }
    for (size_t column = 0; column < columns - done; column++)
        tile_column(from, height, column, weights, last, tiles, sums);
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++) {
        float *to = out[i < count ? i : count - 1] + at;
        rf_store(to, sums[i][0]);
        if (tiles == 2)
            rf_store(to + RF_LANES, sums[i][1]);
    }
}

static void tile_products(const float *const *rows, size_t count, size_t columns, const float *weights, size_t tiles,
                          float *const *out)
{
    for (size_t i = 0; i < count; i += TILE_ROWS) {
        size_t tile = 0;
        for (; RF_REGISTERS > 2 * TILE_ROWS && tile + 2 <= tiles; tile += 2)
            tile_block(rows + i, count - i, TILE_ROWS, columns, weights + tile * columns * RF_LANES, 2, out + i,
                       tile * RF_LANES);
        for (; tile < tiles; tile++) {
            const float *own = weights + tile * columns * RF_LANES;
            if (count - i > TILE_ROWS / 2)
                tile_block(rows + i, count - i, TILE_ROWS, columns, own, 1, out + i, tile * RF_LANES);
            else
                tile_block(rows + i, count - i, TILE_ROWS / 2, columns, own, 1, out + i, tile * RF_LANES);
        }
    }
}

static void tile_distances(const float *const *rows, const float *scales, size_t count, size_t columns,
                           const float *tile, float *const *out)
{
    enum { HEIGHT = 4 };
    for (size_t top = 0; top < count; top += HEIGHT) {
        size_t picks[HEIGHT];
        rf_vec sums[HEIGHT];
        for (size_t i = 0; i < HEIGHT; i++) {
            picks[i] = top + i < count ? top + i : count - 1;
            sums[i] = rf_splat(0);
        }
        for (size_t column = 0; column < columns; column++) {
            rf_vec weights = rf_load(tile + column * RF_LANES);
#pragma GCC unroll 4
            for (size_t i = 0; i < HEIGHT; i++) {
                rf_vec gap = rf_fma(rf_splat(rows[picks[i]][column]), rf_splat(-scales[picks[i]]), weights);
                sums[i] = rf_fma(gap, gap, sums[i]);
            }
        }
        for (size_t i = 0; i < HEIGHT; i++)
            rf_store(out[picks[i]], sums[i]);
    }
}

#endif
