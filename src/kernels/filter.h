/* The 8-bit filter: upper bounds on dot products, from vectors that are rounded to bytes. By Cauchy-Schwarz,
 *   x . w <= rounded x . rounded w + |x's residual| |w| + |rounded x| |w's residual|
 * It only rules things out, so unlike the other kernels its sets differ in their rounding. */
#ifndef RF_KERNELS_FILTER_H
#define RF_KERNELS_FILTER_H

#include "kernels/kernels.h"

enum { RF_FILTER_CHUNK = 64, RF_FILTER_MOST_COLUMNS = 1 << 16 };

/* After the words come the corrections, one for each chunk of columns. */
typedef struct {
    rf_rounding rounding;
    int32_t words[];
} rf_byte_row;

/* RF_LANES vectors of weights. Each word of columns has four bytes for each lane. A zeroed lane scores its bias. */
typedef struct {
    float scales[RF_LANES], lengths[RF_LANES], residuals[RF_LANES], biases[RF_LANES];
    int8_t bytes[];
} rf_byte_tile;

static inline size_t rf_filter_words(size_t columns)
{
    return (columns + RF_LANES - 1) / RF_LANES * (RF_LANES / 4);
}

static inline size_t rf_byte_row_size(size_t columns)
{
    return sizeof(rf_byte_row) + 4 * (rf_filter_words(columns) + (columns + RF_FILTER_CHUNK - 1) / RF_FILTER_CHUNK);
}

static inline size_t rf_byte_tile_size(size_t columns)
{
    return sizeof(rf_byte_tile) + rf_filter_words(columns) * 4 * RF_LANES;
}

/* Each `workspace` has room for the columns in whole vectors. */
typedef struct {
    /* Rounds x * scale - origin. */
    void (*round_row)(const float *x, float scale, const float *origin, size_t columns, float *workspace,
                      rf_byte_row *row);
    /* Sets all of a lane but its bias, from weights that are padded with zeros. */
    void (*round_weights)(const float *weights, size_t columns, float *workspace, rf_byte_tile *tile, size_t lane);
    /* out[i] receives, for each lane of `tile_count` tiles, at least row i . weights + bias; and maxima[i] the
     * greatest of those. */
    void (*bound_products)(const rf_byte_row *const *rows, size_t count, size_t columns, const void *tiles,
                           size_t tile_count, float *const *out, float *maxima);
    /* Writes the row's integers, and zeros up to whole vectors. */
    void (*widen_row)(const rf_byte_row *row, size_t columns, float *out);
    size_t least_tiles; /* So many take no longer than one. */
} rf_filter;

/* `isa` is one that the machine has, and so are its instructions for dot products if they are asked for. */
const rf_filter *rf_filter_for(rf_isa isa, bool with_dot_products);

#endif
