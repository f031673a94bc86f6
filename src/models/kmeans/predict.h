/* Rows against finished centroids. */
#ifndef RF_KMEANS_PREDICT_H
#define RF_KMEANS_PREDICT_H

#include "models/kmeans/space.h"

/* Finds each row's cluster, and adds up the fits: cosines, or squared distances. `labels` and `scores` may be NULL. */
rowfit_status rf_kmeans_assign(const rf_space *space, const rf_centroids *centroids, uint32_t *labels, float *scores,
                               double *objective, rowfit_error *error);

#endif
