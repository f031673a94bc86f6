/* Assigning rows to centroids that no longer move, and the answers for each row. */
#ifndef RF_KMEANS_ASSIGN_H
#define RF_KMEANS_ASSIGN_H

#include <rowfit/kmeans.h>

#include "models/kmeans/search.h"

/* Where each row's answer goes. Any may be NULL. */
typedef struct {
    uint32_t *labels;
    float *scores;    /* Cosines, or distances. */
    double *fits;     /* Cosines, or squared distances; 0 for a row in no cluster. */
    float *distances; /* From every centroid. */
} rf_kmeans_answers;

static inline void rf_kmeans_answers_set(const rf_kmeans_answers *answers, const rf_space *space, size_t row,
                                         uint32_t label, double fit)
{
    if (answers->labels)
        answers->labels[row] = label;
    if (answers->scores)
        answers->scores[row] = (float)(space->cosine ? fit + 0 : sqrt(fit)); /* Adding 0 leaves no -0. */
    if (answers->fits)
        answers->fits[row] = label != ROWFIT_NO_CLUSTER ? fit : 0;
}

/* Where the answers go from a later row on. */
static inline rf_kmeans_answers rf_kmeans_answers_from(rf_kmeans_answers all, size_t row, size_t clusters)
{
    return (rf_kmeans_answers){all.labels ? all.labels + row : NULL, all.scores ? all.scores + row : NULL,
                               all.fits ? all.fits + row : NULL, all.distances ? all.distances + row * clusters : NULL};
}

/* Given the labels of a search's last pass, fills in the other answers, and adds up the weighted fits. Collective. */
rowfit_status rf_kmeans_measure(const rf_kmeans_search *search, const rf_centroids *centroids, const uint32_t *labels,
                                rf_kmeans_answers answers, double *objective, rowfit_error *error);

/* Finds each row's cluster by a new search, and measures it. Collective. `tiles` may be NULL. */
rowfit_status rf_kmeans_assign(const rf_space *space, const rf_centroids *centroids, const rf_tiles *tiles,
                               rf_kmeans_answers answers, double *objective, rowfit_error *error);

#endif
