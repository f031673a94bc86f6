/* The mean silhouette (Rousseeuw, 1987), from a sample of the rows. */
#ifndef RF_KMEANS_SILHOUETTE_H
#define RF_KMEANS_SILHOUETTE_H

#include "models/kmeans/space.h"

/* By Euclidean distance, or by 1 - cosine. A row that is alone in its cluster, or has no other, scores 0. Collective.
 */
rowfit_status rf_silhouette(const rf_space *space, const uint32_t *labels, size_t clusters, uint64_t seed,
                            double *silhouette, rowfit_error *error);

#endif
