/* The rows whose labels differ from those that the sums have them under. */
#ifndef RF_KMEANS_MOVES_H
#define RF_KMEANS_MOVES_H

#include "models/kmeans/space.h"

typedef struct {
    const uint32_t *from, *to; /* The old and the new label of every row. An old one may be RF_ABSENT. */
    uint32_t *rows;            /* This process's, in order. The caller frees them. */
    size_t count;
} rf_moves;

rowfit_status rf_moves_find(rf_moves *moves, const rf_space *space, const uint32_t *from, const uint32_t *to,
                            rowfit_error *error);

/* Adds to each cluster's count the rows that join it, less those that leave it, modulo 2^32. */
void rf_moves_count(const rf_moves *moves, uint32_t *growths);

#endif
