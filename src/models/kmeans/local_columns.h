/* Sparse rows and centroids under only the features that one process's shard has. Every process lays out all
 * centroids in each iteration, so without this, more processes would not shorten that work. */
#ifndef RF_KMEANS_LOCAL_COLUMNS_H
#define RF_KMEANS_LOCAL_COLUMNS_H

#include "models/kmeans/space.h"

/* A zeroed one may be released. */
typedef struct {
    const rf_space *whole;
    rf_space space;         /* It borrows all but its indices. */
    rf_centroids centroids; /* Their squared lengths are those of the whole centroids. */
    uint32_t *numbers;      /* Of each feature here, or RF_ABSENT. NULL if nothing is left out. */
    struct rf_local_buffer *buffers;
    size_t buffer_count;
} rf_local_columns;

rowfit_status rf_local_columns_create(rf_local_columns *local, const rf_space *whole, rowfit_error *error);

/* Takes up the centroids: those that have moved, or all. */
rowfit_status rf_local_columns_update(rf_local_columns *local, const rf_centroids *whole, bool of_all,
                                      rowfit_error *error);

void rf_local_columns_release(rf_local_columns *local);

#endif
