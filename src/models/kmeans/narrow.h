/* Sparse rows and centroids under only the features that one process's share has. Every process lays out all
 * centroids in each iteration, so without this, more processes would not shorten that work. */
#ifndef RF_KMEANS_NARROW_H
#define RF_KMEANS_NARROW_H

#include "models/kmeans/space.h"

/* A zeroed one may be released. */
typedef struct {
    const rf_space *whole;
    rf_space space;         /* It borrows all but its indices. */
    rf_centroids centroids; /* Their squared lengths are those of the whole centroids. */
    uint32_t *numbers;      /* Of each feature here, or RF_ABSENT. NULL if nothing is left out. */
    struct rf_narrow_room *rooms;
    size_t room_count;
} rf_narrow;

rowfit_status rf_narrow_create(rf_narrow *narrow, const rf_space *whole, rowfit_error *error);

/* Takes up the centroids: those that have moved, or all. */
rowfit_status rf_narrow_update(rf_narrow *narrow, const rf_centroids *whole, bool of_all, rowfit_error *error);

void rf_narrow_release(rf_narrow *narrow);

#endif
