/* Near centroids, put into groups of whole tiles so that one bound on distances can cover each group. */
#ifndef RF_KMEANS_GROUPS_H
#define RF_KMEANS_GROUPS_H

#include "models/kmeans/space.h"

/* Reorders `clusters`, which lists each centroid once, so that every `group_lanes` of them are a group. */
rowfit_status rf_group_centroids(const rf_kernels *kernels, const rf_centroids *centroids, size_t group_lanes,
                                 uint32_t *clusters, rowfit_error *error);

#endif
