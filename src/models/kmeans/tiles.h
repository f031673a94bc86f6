/* Dense centroids in tiles of RF_LANES, laid out for scoring many rows against them.
 *
 * They are measured from an origin among them, so that data far from zero loses less to rounding. With
 *   score = scale * (row . (centroid - origin)) + bias
 * a row's squared distance is (its own from the origin) - 2 * score. Under cosine, 2 - 2 cos stands for that distance.
 * The tiles hold floats or, where that tells the centroids apart, the bytes of the 8-bit filter. */
#ifndef RF_KMEANS_TILES_H
#define RF_KMEANS_TILES_H

#include "kernels/filter.h"
#include "models/kmeans/space.h"

typedef struct {
    size_t count, lanes; /* The centroids, and those rounded up to whole tiles. */
    size_t columns;
    uint32_t *clusters; /* Of each lane that has one. They start in order, and may be reordered before a fill. */
    float *origin;
    rf_dense offsets;        /* A row for each lane: its centroid less the origin. */
    const rf_filter *filter; /* Or NULL for floats. */
    void *weights;
    float *bias;
    float *drifts;               /* At least how far each lane's centroid moved in the last fill. */
    double *reaches;             /* Each one's distance from the origin. */
    bool *has_unit_length;       /* Under cosine. */
    double reach, greatest_bias; /* The greatest of those, and of the biases' sizes: rounding errors grow with them. */
} rf_tiles;

/* Chooses the origin and the type of the weights to suit some centroids. Release them whether or not this succeeds. */
rowfit_status rf_tiles_create(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids,
                              rowfit_error *error);

/* Takes up the centroids that moved, or all of them. In the second case they may be fewer than at first. */
rowfit_status rf_tiles_fill(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, bool of_all,
                            rowfit_error *error);
void rf_tiles_release(rf_tiles *tiles);

/* Whether rows of so many columns may be filtered. */
bool rf_tiles_may_filter(size_t columns);

double rf_tiles_memory(size_t clusters, size_t columns);

static inline rf_byte_tile *rf_tiles_bytes(const rf_tiles *tiles, size_t lane)
{
    return (rf_byte_tile *)((char *)tiles->weights + lane / RF_LANES * rf_byte_tile_size(tiles->columns));
}

/* The most by which the filter's bound may exceed the score. */
static inline double rf_tiles_slack(const rf_tiles *tiles, rf_rounding row, size_t lane)
{
    const rf_byte_tile *tile = rf_tiles_bytes(tiles, lane);
    const size_t at = lane % RF_LANES;
    return 2 * ((double)row.residual * tile->lengths[at] + (double)row.length * tile->residuals[at]) +
           0x1p-19 * fabsf(tile->biases[at]);
}

#endif
