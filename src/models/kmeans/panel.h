/* Some sparse centroids, laid out feature by feature so that a row is scored against all of them at once.
 * A score is the dot product, less half the centroid's squared length under the Euclidean metric. */
#ifndef RF_KMEANS_PANEL_H
#define RF_KMEANS_PANEL_H

#include "models/kmeans/search.h"

typedef struct {
    size_t count;
    uint32_t *clusters; /* Of each lane, ascending. */
    float *bias;        /* Minus infinity in the lanes past the last. */
    rf_weights weights;
    size_t full_capacity, listed_capacity;
} rf_panel;

typedef enum { RF_ALL_CENTROIDS, RF_MOVED_CENTROIDS, RF_STILL_CENTROIDS } rf_selection;

/* Fills a zeroed panel, or fills one again for as many centroids. */
rowfit_status rf_panel_fill(rf_panel *panel, const rf_space *space, const rf_centroids *centroids,
                            rf_selection selection, rf_layout layout, rowfit_error *error);

/* The row times each lane, in double precision. `products` has room for the stride. */
void rf_panel_multiply_wide(const rf_panel *panel, rowfit_vector row, double *products);

void rf_panel_release(rf_panel *panel);

/* The most bytes that it takes for some of so many centroids, with so many cells in all. */
double rf_panel_memory(const rf_space *space, size_t clusters, double cells);

#endif
