/* Lloyd's iterations: give each row its nearest centroid, then make each centroid the mean of its rows. */
#ifndef RF_KMEANS_LLOYD_H
#define RF_KMEANS_LLOYD_H

#include "models/kmeans/search.h"
#include "models/kmeans/sums.h"

typedef struct {
    const rf_space *space;
    rf_centroids centroids;
    rf_sums sums;
    rf_kmeans_search *search;
    /* Between iterations, the labels decide all the rest. There is room for those of all processes, but iterations
     * keep only this one's up to date. */
    uint32_t *all_labels, *labels;
    size_t refilled; /* The clusters that the last iteration found empty. */
} rf_lloyd;

/* Release it whether or not this succeeds. The space must include at least `clusters` rows. */
rowfit_status rf_lloyd_create(rf_lloyd *lloyd, const rf_space *space, size_t clusters, bool at_unit_length,
                              rowfit_error *error);

/* Begins a run from some centroids, which must last through its first iteration. */
rowfit_status rf_lloyd_begin(rf_lloyd *lloyd, const rf_feature_rows *centroids, rowfit_error *error);

/* Takes up a run from `lloyd->labels`. Refuses labels that no iteration could have left. */
rowfit_status rf_lloyd_resume(rf_lloyd *lloyd, rowfit_error *error);

rowfit_status rf_lloyd_iterate(rf_lloyd *lloyd, size_t *moved, rowfit_error *error);

typedef struct {
    uint64_t max_iter;
    double tolerance;
} rf_stopping;

/* How far a run has come. Checkpoints hold it. */
typedef struct {
    uint64_t iteration; /* Those that are done. */
    uint64_t gained_at; /* The last of them to improve on `objective`. */
    double objective;
} rf_convergence;

/* Records an iteration, and says whether it was the run's last. */
bool rf_lloyd_has_ended(const rf_lloyd *lloyd, rf_convergence *run, rf_stopping stopping, size_t moved,
                        double objective);

/* Ends a run: gives each row its nearest centroid once more, without moving any. The search then has their fits. */
rowfit_status rf_lloyd_finish(rf_lloyd *lloyd, rowfit_error *error);

/* Counts the rows of each label into zeroed `sizes`. Collective. */
rowfit_status rf_lloyd_count(const rf_lloyd *lloyd, uint32_t *sizes, rowfit_error *error);

/* Frees the memory of the search, between runs. */
void rf_lloyd_drop_search(rf_lloyd *lloyd);

void rf_lloyd_release(rf_lloyd *lloyd);

#endif
