/* Choosing the rows that a run starts from. The space must include at least `count` rows. */
#ifndef RF_KMEANS_SEED_H
#define RF_KMEANS_SEED_H

#include "models/kmeans/space.h"

typedef enum {
    RF_SEED_RANDOM, /* Different rows, each as likely as another. */
    /* Greedy k-means++ (Arthur and Vassilvitskii, 2007): each next row is the best of 2 + ln(count), which are drawn by
     * their squared distances from the nearest so far. */
    RF_SEED_GREEDY,
    RF_SEED_ROUNDS, /* The same with many rows at a time, which costs a few iterations. */
} rf_seed_method;

/* The form of k-means++ for so many clusters. */
rf_seed_method rf_seed_method_for(const rf_space *space, size_t count);

/* Fills zeroed `start` with the rows, as centroids. Release it whether or not this succeeds. Collective. */
rowfit_status rf_seed(const rf_space *space, rf_seed_method method, uint64_t seed, uint32_t restart, size_t count,
                      rf_feature_rows *start, rowfit_error *error);

double rf_seed_memory(const rf_space *space, rf_seed_method method, size_t count);

#endif
