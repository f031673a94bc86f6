/* Dense centroids in tiles of RF_LANES, laid out column by column, with near ones in one group of tiles.
 *
 * They are measured from an origin among them, so that data far from zero loses less to rounding. With
 *   score = scale * (row . (centroid - origin)) + bias
 * a row's squared distance is (its own from the origin) - 2 * score. Under cosine, 2 - 2 cos stands for that distance.
 */
#ifndef RF_KMEANS_TILES_H
#define RF_KMEANS_TILES_H

#include "models/kmeans/space.h"

enum { RF_MOST_GROUPS = 128 };

typedef struct {
    size_t lanes; /* The centroids, rounded up to whole tiles. */
    size_t groups, group_lanes;
    uint32_t *clusters; /* Of each lane that has one. */
    uint32_t *lane_of;  /* Of each cluster. */
    float *origin;
    float *weights, *bias;
    rf_dense by_lane; /* The weights again, a lane in each row, if rows keep a bound for each lane. A group is then a
                         tile. */
    float *last;      /* The centroids as they were last given. */
    float *lane_drifts,
        *group_drifts;           /* At least how far each centroid, and the farthest of each group, has just moved. */
    double *reaches;             /* Each centroid's distance from the origin. */
    double reach, greatest_bias; /* The greatest of those, and of the biases' sizes: rounding errors grow with them. */
} rf_tiles;

/* Chooses the origin and the groups. Release the tiles whether or not this succeeds. */
rowfit_status rf_tiles_create(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids,
                              rowfit_error *error);

/* Takes up the centroids that moved, or all of them. */
void rf_tiles_update(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, bool of_all);
void rf_tiles_release(rf_tiles *tiles);

/* The lower bounds that each row keeps, for so many clusters. */
size_t rf_tiles_bounds(size_t clusters, size_t columns);

double rf_tiles_memory(size_t clusters, size_t columns);

#endif
