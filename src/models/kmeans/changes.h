/* What one iteration adds to the sums of the clusters that change, exchanged between processes as integers. */
#ifndef RF_KMEANS_CHANGES_H
#define RF_KMEANS_CHANGES_H

#include "models/kmeans/sums.h"

/* A zeroed one may be released. */
typedef struct {
    const rf_space *space;
    size_t count;
    int64_t *dense;   /* A row for each cluster: this process's changes, and after the exchange everyone's. */
    rf_sum *sparse;   /* This process's. An exchange empties them, and fills the rest. */
    uint64_t *starts; /* Of each process's changes to each cluster, and then the end. */
    uint32_t *features;
    int64_t *values;
} rf_changes;

/* No changes yet, to `count` clusters. */
rowfit_status rf_changes_create(rf_changes *changes, const rf_space *space, size_t count, rowfit_error *error);

/* Sends each cluster's sparse changes to one process only, for it to add up into its own. Collective. */
rowfit_status rf_changes_divide(rf_changes *changes, rowfit_error *error);

/* Sends every process's changes to all. Collective. */
rowfit_status rf_changes_exchange(rf_changes *changes, rowfit_error *error);

/* Adds the sparse changes that came for one cluster into `spread`, and marks their features. Returns how many there
 * were. */
size_t rf_changes_spread(const rf_changes *changes, size_t index, int64_t *spread, uint64_t *marks);

void rf_changes_release(rf_changes *changes);

#endif
