/* Hierarchical k-means. The rows are clustered into groups, each group gets a part of the clusters in proportion to its
 * rows, and is then clustered by itself. A row meets only the centroids of its own groups. */
#ifndef RF_KMEANS_TREE_H
#define RF_KMEANS_TREE_H

#include "models/kmeans/lloyd.h"

typedef struct {
    const rf_space *space;
    size_t clusters;
    bool at_unit_length, seeds_randomly;
    uint64_t seed;
    uint32_t restart;
    rf_stopping stopping; /* Of each group's iterations. */
} rf_tree;

/* Labels this process's rows so that no cluster is empty. The space must include as many rows as clusters.
 * Collective. */
rowfit_status rf_tree_label(const rf_tree *tree, uint32_t *labels, rowfit_error *error);

/* About the most bytes that this takes. */
double rf_tree_memory(const rf_space *space, size_t clusters);

#endif
