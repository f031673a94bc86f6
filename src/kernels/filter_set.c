/* One set of the filter's kernels. The build compiles this file once for each, with RF_FILTER naming its table. */
#include "kernels/filter.h"
#include "kernels/vec_int8.h"

enum { ROW_PEAK = 127, CHUNK_WORDS = WRAPS ? RF_FILTER_CHUNK / 4 : RF_FILTER_MOST_COLUMNS / 4, MOST_ROWS = 256 };

/* Rounding adds at most 2.83 to the length of half a chunk, which leaves its square below 2^15. */
static const float longest_half_chunk = 178.1F;

/* A vector with a lower peak is rounded to zeros, so that no scale is subnormal. */
static const float least_peak = 0x1p-100F;

/* The greatest square of half a chunk of values * factor. */
RF_INLINE float greatest_half_chunk(const float *values, size_t stride, float factor)
{
    float greatest = 0;
    for (size_t first = 0; first < stride; first += RF_FILTER_CHUNK) {
        rf_vec squares = rf_splat(0);
        for (size_t at = first; at < first + RF_FILTER_CHUNK && at < stride; at += RF_LANES) {
            const rf_vec own = rf_mul(rf_load(values + at), rf_splat(factor));
            squares = rf_fma(own, own, squares);
        }
        rf_four words[4];
        rf_store((float *)words, squares);
        const rf_four sum = (words[0] + words[1]) + (words[2] + words[3]);
        greatest = sum[0] + sum[1] > greatest ? sum[0] + sum[1] : greatest;
        greatest = sum[2] + sum[3] > greatest ? sum[2] + sum[3] : greatest;
    }
    return greatest;
}

/* Replaces values, whose greatest size is `peak`, by integers up to `limit`. */
RF_INLINE rf_rounding round_in_place(float *values, size_t stride, float peak, float limit)
{
    if (peak < least_peak) {
        memset(values, 0, stride * sizeof *values);
        return (rf_rounding){.residual = peak * 0x1p8F};
    }
    float factor = limit / peak;
    if (WRAPS) {
        const float length = sqrtf(greatest_half_chunk(values, stride, factor));
        factor *= length > longest_half_chunk ? longest_half_chunk / length : 1;
    }

    const float shifter = 0x1.8p23F; /* A sum of this size has no fraction. */
    rf_vec squares = rf_splat(0), errors = squares;
    for (size_t at = 0; at < stride; at += RF_LANES) {
        const rf_vec own = rf_load(values + at);
        const rf_vec rounded = rf_add(rf_fma(own, rf_splat(factor), rf_splat(shifter)), rf_splat(-shifter));
        const rf_vec error = rf_fma(own, rf_splat(-factor), rounded);
        squares = rf_fma(rounded, rounded, squares);
        errors = rf_fma(error, error, errors);
        rf_store(values + at, rounded);
    }
    /* These margins cover every rounding of floats, here and in the products. */
    const float scale = 1 / factor, length = sqrtf(rf_sum(squares)) * (1 + 0x1p-10F);
    return (rf_rounding){scale, length * scale, (sqrtf(rf_sum(errors)) * (1 + 0x1p-10F) + length * 0x1p-13F) * scale};
}

/* Minus what the offset of the weights adds to the sums of some rounded values. */
RF_INLINE int32_t correction_of(const float *values, size_t count)
{
    rf_vec sums = rf_splat(0);
    for (size_t at = 0; at < count; at += RF_LANES)
        sums = rf_add(sums, rf_load(values + at));
    rf_four words[4];
    rf_store((float *)words, sums);
    const rf_four sum = (words[0] + words[1]) + (words[2] + words[3]);
    const int32_t low = -WEIGHT_OFFSET * (int32_t)(sum[0] + sum[1]), high = -WEIGHT_OFFSET * (int32_t)(sum[2] + sum[3]);
    return WRAPS ? (int32_t)((uint16_t)low | (uint32_t)high << 16) : low + high;
}

static void round_row(const float *restrict x, float scale, const float *restrict origin, size_t columns,
                      float *restrict workspace, rf_byte_row *row)
{
    const size_t words = rf_filter_words(columns), stride = 4 * words;
    rf_vec highs = rf_splat(0), lows = highs;
    size_t at = 0;
    for (; at + RF_LANES <= columns; at += RF_LANES) {
        const rf_vec own = rf_fma(rf_load(x + at), rf_splat(scale), rf_mul(rf_load(origin + at), rf_splat(-1)));
        __builtin_prefetch(x + 2 * columns + at, 0, 2);
        highs = rf_max(highs, own);
        lows = rf_min(lows, own);
        rf_store(workspace + at, own);
    }
    float peak = rf_greatest(rf_max(highs, rf_mul(lows, rf_splat(-1))));
    for (; at < stride; at++) {
        workspace[at] = at < columns ? fmaf(x[at], scale, -origin[at]) : 0;
        peak = fabsf(workspace[at]) > peak ? fabsf(workspace[at]) : peak;
    }

    row->rounding = round_in_place(workspace, stride, peak, ROW_PEAK);
    int8_t *restrict bytes = (int8_t *)row->words;
    for (at = 0; at < stride; at++)
        bytes[at] = (int8_t)(int32_t)workspace[at];
    for (at = 0; at < words; at += CHUNK_WORDS)
        row->words[words + at / CHUNK_WORDS] =
            correction_of(workspace + 4 * at, 4 * (words - at < CHUNK_WORDS ? words - at : CHUNK_WORDS));
}

static void widen_row(const rf_byte_row *row, size_t columns, float *restrict out)
{
    const int8_t *restrict bytes = (const int8_t *)row->words;
    for (size_t at = 0, end = 4 * rf_filter_words(columns); at < end; at++)
        out[at] = bytes[at];
}

static void round_weights(const float *weights, size_t columns, float *workspace, rf_byte_tile *tile, size_t lane)
{
    const size_t stride = 4 * rf_filter_words(columns);
    rf_vec peaks = rf_splat(0);
    for (size_t at = 0; at < stride; at += RF_LANES) {
        const rf_vec own = rf_load(weights + at);
        peaks = rf_max(peaks, rf_max(own, rf_mul(own, rf_splat(-1))));
        rf_store(workspace + at, own);
    }
    const rf_rounding rounding = round_in_place(workspace, stride, rf_greatest(peaks), WEIGHT_PEAK);
    tile->scales[lane] = rounding.scale;
    tile->lengths[lane] = rounding.length + rounding.residual;
    tile->residuals[lane] = rounding.residual;
    for (size_t at = 0; at < stride; at += RF_LANES) {
        uint8_t bytes[RF_LANES];
        for (size_t i = 0; i < RF_LANES; i++)
            bytes[i] = (uint8_t)((int32_t)workspace[at + i] + WEIGHT_OFFSET);
        for (size_t i = 0; i < RF_LANES; i += 4)
            memcpy(tile->bytes + (at + i) * RF_LANES + 4 * lane, bytes + i, 4);
    }
}

typedef struct {
    const rf_byte_row *const *rows;
    size_t count, words, tile_size;
    float *const *out;
    rf_vec *maxima;
} product;

RF_INLINE void multiply_chunk(const product *job, const rf_byte_row *const *rows, size_t height, const char *tiles,
                              size_t width, size_t first, rf_vec totals[][INT8_TILES])
{
    rf_int8_sums sums[INT8_ROWS][INT8_TILES];
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++)
#pragma GCC unroll 3
        for (size_t tile = 0; tile < width; tile++)
            sums[i][tile] = rf_start_sums(rows[i]->words[job->words + first / CHUNK_WORDS]);
    const size_t end = job->words - first < CHUNK_WORDS ? job->words : first + CHUNK_WORDS;
    const int8_t *bytes = ((const rf_byte_tile *)tiles)->bytes + first * 4 * RF_LANES;
#pragma GCC unroll 2
    for (size_t word = first; word < end; word++, bytes += 4 * RF_LANES) {
        rf_bytes weights[INT8_TILES];
#pragma GCC unroll 3
        for (size_t tile = 0; tile < width; tile++)
            weights[tile] = rf_load_bytes(bytes + tile * job->tile_size);
#pragma GCC unroll 8
        for (size_t i = 0; i < height; i++)
#pragma GCC unroll 3
            for (size_t tile = 0; tile < width; tile++)
                sums[i][tile] = rf_add_word(sums[i][tile], weights[tile], rows[i]->words[word]);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++)
#pragma GCC unroll 3
        for (size_t tile = 0; tile < width; tile++)
            totals[i][tile] = WRAPS ? rf_add(totals[i][tile], rf_widen(sums[i][tile])) : rf_widen(sums[i][tile]);
}

/* `height` rows from `top` on, times `width` tiles. The last row stands in for any that are missing. */
RF_INLINE void bound_block(const product *job, size_t top, size_t height, const char *tiles, size_t width, size_t lane)
{
    const rf_byte_row *rows[INT8_ROWS];
    rf_vec totals[INT8_ROWS][INT8_TILES];
#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++) {
        rows[i] = job->rows[top + i < job->count ? top + i : job->count - 1];
#pragma GCC unroll 3
        for (size_t tile = 0; tile < width; tile++)
            totals[i][tile] = rf_splat(0);
    }
    for (size_t first = 0; first < (WRAPS ? job->words : 1); first += CHUNK_WORDS)
        multiply_chunk(job, rows, height, tiles, width, first, totals);

#pragma GCC unroll 8
    for (size_t i = 0; i < height; i++) {
        const size_t at = top + i < job->count ? top + i : job->count - 1;
        const rf_rounding own = rows[i]->rounding;
        rf_vec greatest = job->maxima[at];
#pragma GCC unroll 3
        for (size_t tile = 0; tile < width; tile++) {
            const rf_byte_tile *weights = (const rf_byte_tile *)(tiles + tile * job->tile_size);
            rf_vec bound = rf_fma(rf_splat(own.residual), rf_load(weights->lengths), rf_load(weights->biases));
            bound = rf_fma(rf_splat(own.length), rf_load(weights->residuals), bound);
            bound = rf_fma(rf_mul(totals[i][tile], rf_load(weights->scales)), rf_splat(own.scale), bound);
            rf_store(job->out[at] + lane + tile * RF_LANES, bound);
            greatest = rf_max(greatest, bound);
        }
        job->maxima[at] = greatest;
    }
}

/* The tiles stay in the first cache while the rows go by. */
RF_INLINE void bound_band(const product *job, const char *tiles, size_t width, size_t lane)
{
    enum { FEW_ROWS = (INT8_ROWS + 1) / 2 };
    size_t top = 0;
    for (; top + (INT8_ROWS > 1 ? FEW_ROWS : 0) < job->count; top += INT8_ROWS)
        bound_block(job, top, INT8_ROWS, tiles, width, lane);
    if (top < job->count)
        bound_block(job, top, FEW_ROWS, tiles, width, lane);
}

static void bound_some(const product *job, const char *tiles, size_t count)
{
    for (size_t tile = 0, width = 0; tile < count; tile += width, tiles += width * job->tile_size) {
        width = count - tile == INT8_TILES + 1 && INT8_TILES > 2 ? 2
                : count - tile < INT8_TILES                      ? count - tile
                                                                 : INT8_TILES;
        if (width == INT8_TILES) /* With a constant width, the sums stay in registers. */
            bound_band(job, tiles, INT8_TILES, tile * RF_LANES);
        else if (width == 2)
            bound_band(job, tiles, (INT8_TILES + 1) / 2, tile * RF_LANES);
        else
            bound_band(job, tiles, 1, tile * RF_LANES);
    }
}

static void bound_products(const rf_byte_row *const *rows, size_t count, size_t columns, const void *tiles,
                           size_t tile_count, float *const *out, float *maxima)
{
    rf_vec greatest[MOST_ROWS];
    for (size_t first = 0; first < count; first += MOST_ROWS) {
        const product job = {rows + first,
                             count - first < MOST_ROWS ? count - first : MOST_ROWS,
                             rf_filter_words(columns),
                             rf_byte_tile_size(columns),
                             out + first,
                             greatest};
        for (size_t i = 0; i < job.count; i++)
            greatest[i] = rf_splat(-INFINITY);
        bound_some(&job, tiles, tile_count);
        for (size_t i = 0; i < job.count; i++)
            maxima[first + i] = rf_greatest(greatest[i]);
    }
}

const rf_filter RF_FILTER = {round_row, round_weights, bound_products, widen_row, (INT8_TILES + 1) / 2};
