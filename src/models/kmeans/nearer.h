/* Finding the pairs of a row and a candidate for a seed that would lower the row's potential. */
#ifndef RF_KMEANS_NEARER_H
#define RF_KMEANS_NEARER_H

#include "models/kmeans/panel.h"
#include "models/kmeans/scorer.h"

/* A zeroed one may be released. */
typedef struct {
    const rf_space *space;
    size_t threads;
    rf_centroids candidates;
    rf_tiles tiles;
    rf_scorer scorer;
    rf_panel panel;
    rf_workspace workspace; /* Sparse: a row's scores, and a list of lanes. */
} rf_nearer;

/* `distance` is squared, and times the row's weight. It does not depend on the kernels. */
typedef void rf_nearer_visitor(void *job, size_t row, size_t candidate, float distance, size_t worker);

/* For up to as many candidates as there are `typical` ones. Release it whether or not this succeeds. */
rowfit_status rf_nearer_create(rf_nearer *nearer, const rf_space *space, const rf_array *typical, rowfit_error *error);
void rf_nearer_release(rf_nearer *nearer);
double rf_nearer_memory(const rf_space *space, size_t candidates);

/* Takes up candidates, which must last while they are in use. The first must be tried on each row that any later
 * ones are. */
rowfit_status rf_nearer_set(rf_nearer *nearer, const rf_array *candidates, bool are_first, rowfit_error *error);

/* Visits each pair whose distance is below the row's in `limits`, which the visitor may lower. */
void rf_nearer_visit(const rf_nearer *nearer, const uint32_t *rows, size_t count, const float *limits, size_t worker,
                     rf_nearer_visitor *visit, void *job);

/* The squared distance between two of the candidates. */
float rf_nearer_distance(const rf_nearer *nearer, size_t one, size_t other);

#endif
