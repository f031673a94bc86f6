#include "models/kmeans/recheck.h"

void rf_recheck_add(rf_recheck *recheck, size_t row, const float *cells)
{
    const rf_space *space = recheck->bounds->space;
    const rf_tiles *tiles = &recheck->bounds->tiles;
    size_t at = recheck->count++;
    double scale = rf_space_scale(space, row), length = space->cosine ? 1 : sqrt(space->squares[row]);
    double steps = (double)space->rows.array.columns + 8;
    recheck->rows[at] = row;
    recheck->cells[at] = cells;
    recheck->scales[at] = (float)scale;
    /* The chain of products; the bias; what double precision itself loses; and what is flushed to zero. */
    recheck->errors[at] = steps * 0x1p-23 * length * tiles->reach + 0x1p-21 * tiles->greatest_bias +
                          steps * 0x1p-48 * (recheck->bounds->offsets[row] + space->cosine) +
                          steps * 0x1p-120 * (1 + scale + length);
}

void rf_recheck_multiply(const rf_recheck *recheck, const uint32_t *picks, size_t count, size_t begin, size_t end)
{
    const rf_space *space = recheck->bounds->space;
    size_t columns = space->rows.array.columns;
    const float *rows[RF_MOST_RECHECKS];
    float *scores[RF_MOST_RECHECKS];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        size_t at = picks ? picks[i] : i;
        rows[i] = recheck->cells[at];
        scores[i] = rf_recheck_scores(recheck, at) + begin;
    }
    space->kernels->tile_products(rows, count, columns, recheck->bounds->tiles.weights + begin * columns,
                                  (end - begin) / RF_LANES, scores);
}

/* The lane that wins in double precision, among those that scored at least `least`. */
static size_t decide(const rf_recheck *recheck, size_t at, double least)
{
    const rf_bounds *bounds = recheck->bounds;
    const uint32_t *clusters = bounds->tiles.clusters;
    const float *scores = rf_recheck_scores(recheck, at);
    const rowfit_vector cells = {NULL, recheck->cells[at], bounds->space->rows.array.columns};
    size_t winner = 0;
    double best = INFINITY;
    for (size_t lane = 0; lane < bounds->centroids->count; lane++) {
        if (scores[lane] < least)
            continue;
        double fit = rf_space_fit(bounds->space, bounds->centroids, cells, recheck->rows[at], clusters[lane]);
        double loss = bounds->space->cosine ? -fit : fit;
        if (loss < best || (loss == best && clusters[lane] < clusters[winner]))
            best = loss, winner = lane;
    }
    return winner;
}

size_t rf_recheck_settle(const rf_recheck *recheck, size_t at, rf_top top)
{
    const rf_bounds *bounds = recheck->bounds;
    size_t lane =
        rf_recheck_is_close(recheck, at, top) ? decide(recheck, at, top.best - recheck->errors[at]) : top.place;
    bounds->labels[recheck->rows[at]] = bounds->tiles.clusters[lane];
    bounds->upper[recheck->rows[at]] = rf_recheck_upper(recheck, at, rf_recheck_scores(recheck, at)[lane]);
    return lane;
}
