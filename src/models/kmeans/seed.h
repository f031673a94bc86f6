/* Choosing the rows that a run starts from. At least `count` rows must count. */
#ifndef RF_KMEANS_SEED_H
#define RF_KMEANS_SEED_H

#include "models/kmeans/space.h"

typedef struct {
    uint64_t seed;
    uint32_t restart;
    size_t count;
    uint32_t *rows; /* Receives them, as rf_space_collect() takes them. */
} rf_seeding;

/* Different rows, each as likely as another. */
rowfit_status rf_seed_randomly(const rf_space *space, const rf_seeding *seeding, rowfit_error *error);

/* Greedy k-means++ (Arthur and Vassilvitskii, 2007): each next row is the best of 2 + ln(count), which are drawn by
 * their squared distances from the nearest so far. */
rowfit_status rf_seed_greedily(const rf_space *space, const rf_seeding *seeding, rowfit_error *error);

/* Bytes that rf_seed_greedily() needs. */
double rf_seed_memory(const rf_space *space, size_t count);

#endif
