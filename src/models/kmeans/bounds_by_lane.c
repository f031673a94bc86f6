/* A row's lower bound is infinity in its own centroid's lane, and in those past the last centroid. */
#include "models/kmeans/recheck.h"

enum { TILE_WORTH = 10 }; /* From so many lanes on, scoring a whole tile costs less than scoring them one by one. */

static bool holds(const rf_bounds *bounds, size_t row, float upper)
{
    return bounds->space->kernels->widen_bounds(bounds->lower + row * bounds->per_row, RF_NARROWER,
                                                bounds->tiles.lane_drifts, bounds->per_row) > upper;
}

/* Multiplies a row by some lanes, and meanwhile fetches half of the next row. */
static void multiply(const rf_recheck *recheck, size_t at, const uint32_t *lanes, size_t count, size_t half)
{
    const rf_bounds *bounds = recheck->bounds;
    const rf_array *array = &bounds->space->rows.array;
    const float *next = recheck->cells[RF_MIN(at + 1, recheck->count - 1)];
    bounds->space->kernels->dot_picked(recheck->cells[at], array->columns, bounds->tiles.by_lane.values, lanes, count,
                                       rf_recheck_scores(recheck, at), next + half * (array->columns / 2));
}

/* Multiplies a row by its own centroid, and then by those that the new upper bound does not rule out. Where a tile has
 * many of them, its top's `place` is set instead. Every other product is minus infinity. */
static void multiply_few(const rf_recheck *recheck, size_t at)
{
    const rf_bounds *bounds = recheck->bounds;
    const rf_tiles *tiles = &bounds->tiles;
    size_t row = recheck->rows[at], count = 0;
    uint32_t own = tiles->lane_of[bounds->labels[row]], picks[RF_MOST_GROUPS * TILE_WORTH + RF_LANES];
    float *scores = rf_recheck_scores(recheck, at);
    for (size_t lane = 0; lane < tiles->lanes; lane++)
        scores[lane] = -INFINITY;
    multiply(recheck, at, &own, 1, 0);
    float upper = rf_recheck_upper(recheck, at, (float)((double)scores[own] * recheck->scales[at] + tiles->bias[own]));
    for (uint32_t begin = 0; begin < tiles->lanes; begin += RF_LANES) {
        uint32_t lanes = bounds->space->kernels->lanes_up_to(bounds->lower + row * tiles->lanes + begin, upper);
        size_t before = count;
        for (; lanes; lanes &= lanes - 1)
            picks[count++] = begin + (uint32_t)__builtin_ctz(lanes);
        bool takes_tile = count - before >= TILE_WORTH;
        recheck->tops[at * tiles->groups + begin / RF_LANES].place = takes_tile;
        count = takes_tile ? before : count;
    }
    multiply(recheck, at, picks, count, 1);
}

static void multiply_rechecked(const rf_recheck *recheck)
{
    size_t tiles = recheck->bounds->tiles.groups;
    for (size_t at = 0; at < recheck->count; at++)
        multiply_few(recheck, at);
    for (size_t tile = 0; tile < tiles; tile++) {
        uint32_t picks[RF_MOST_RECHECKS + 1];
        size_t count = 0;
        for (uint32_t at = 0; at < recheck->count; at++) {
            picks[count] = at;
            count += recheck->tops[at * tiles + tile].place;
        }
        rf_recheck_multiply(recheck, picks, count, tile * RF_LANES, (tile + 1) * RF_LANES);
    }
}

static void resolve(const rf_recheck *recheck, bool against_all)
{
    const rf_bounds *bounds = recheck->bounds;
    const rf_kernels *kernels = bounds->space->kernels;
    size_t lanes = bounds->tiles.lanes;
    if (against_all)
        rf_recheck_multiply(recheck, NULL, recheck->count, 0, lanes);
    else
        multiply_rechecked(recheck);
    for (size_t at = 0; at < recheck->count; at++) {
        float *scores = rf_recheck_scores(recheck, at), *lower = bounds->lower + recheck->rows[at] * lanes;
        float scale = recheck->scales[at] > 0 ? recheck->scales[at] : 1; /* 0 would make NaN of minus infinity. */
        rf_top top;
        for (size_t lane = 0; against_all && lane < lanes; lane++)
            lower[lane] = INFINITY;
        kernels->top_of_rows(&scores, &scale, 1, lanes, bounds->tiles.bias, &top);
        double square = bounds->offsets[recheck->rows[at]] - recheck->errors[at];
        kernels->tighten_bounds(lower, RF_NARROWER, scores, (float)(square - fabs(square) * 0x1p-23), lanes);
        lower[rf_recheck_settle(recheck, at, top)] = INFINITY;
    }
}

const rf_bounding rf_bounds_by_lane = {holds, resolve};
