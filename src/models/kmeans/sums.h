/* The sum of each cluster's rows, and the centroids that follow from it. Sums are of integers, so adding and taking
 * away rows is exact in any order: the labels alone decide every bit. Every process has all of the sums. */
#ifndef RF_KMEANS_SUMS_H
#define RF_KMEANS_SUMS_H

#include "models/kmeans/moves.h"

typedef struct {
    uint32_t *indices; /* Sparse: the features whose sums are not zero. */
    int64_t *sums;
    float *values; /* The centroid. */
    size_t count, index_capacity, sum_capacity, value_capacity;
    double explained; /* Under cosine, the sum's length; otherwise what the cluster takes off the squared lengths. */
} rf_sum;

void rf_sum_release(const rf_sum *sum);

typedef struct {
    const rf_space *space;
    bool at_unit_length;
    double *scales, *units; /* A cell times its feature's scale is rounded to an integer. A unit is 1 / scale. */
    size_t scale_mask;      /* 0 if the first scale serves all features; else all ones. */
    /* The sum of the rows' squared lengths or, under cosine, what the objective would be if all cosines were 1. */
    double total;
    size_t count;
    rf_sum *clusters;
    uint32_t *sizes;
    uint64_t *masses; /* The weight of each cluster, in steps. */
    uint32_t *labels; /* Where each row has been added, or RF_ABSENT. */
    size_t workers;
    /* Sparse: for each worker, a change for each feature and a bit for each. All zeros between uses. */
    int64_t *spread;
} rf_sums;

enum { RF_SUMS_CELLS_PER_THREAD = 1 << 15 };

/* The length of one worker's part of `spread`. */
static inline size_t rf_sums_spread_size(const rf_sums *sums)
{
    size_t features = sums->space->rows.array.columns;
    return rf_dense_stride(features + rf_divide_up(features, 64));
}

/* The cells of moved rows that are read from disk at once. Each block costs sparse sums a merge, so theirs are larger.
 */
static inline size_t rf_sums_block_cells(const rf_space *space)
{
    return rf_block_cells_for(space->context) * (space->rows.array.sparse ? 4 : 1) + 1;
}

/* The bytes of the sums and their centroids, if those have so many cells in all. */
double rf_sums_memory(const rf_space *space, size_t count, double cells);

/* Clear it before each run. Unless rows are summed `at_unit_length`, the space needs its peaks. */
rowfit_status rf_sums_create(rf_sums *sums, const rf_space *space, size_t count, bool at_unit_length,
                             rowfit_error *error);
void rf_sums_clear(const rf_sums *sums);

/* Moves the rows whose labels differ, and counts them. Then points the centroids at the sums', none of which is empty.
 */
rowfit_status rf_sums_update(rf_sums *sums, const uint32_t *labels, const rf_centroids *centroids, size_t *moved,
                             rowfit_error *error);

/* The same, given the moves from the sums' own labels. */
rowfit_status rf_sums_move(rf_sums *sums, const rf_moves *moves, const rf_centroids *centroids, size_t *moved,
                           rowfit_error *error);

/* Of the rows with the centroids of their clusters: the weighted sum of the squared distances, or of the cosines. */
rowfit_status rf_sums_objective(const rf_sums *sums, const rf_centroids *centroids, double *objective,
                                rowfit_error *error);

/* The lesser of the two parts that an objective divides the total into: what the centroids explain, and the rest. */
double rf_sums_lesser_part(const rf_sums *sums, double objective);

void rf_sums_release(rf_sums *sums);

#endif
