/* Finding each row's nearest centroid. A search remembers its last pass, and skips what that lets it; its results are
 * always those of a new search. */
#ifndef RF_KMEANS_SEARCH_H
#define RF_KMEANS_SEARCH_H

#include "models/kmeans/tiles.h"

typedef struct rf_kmeans_search rf_kmeans_search;

/* The first member of each storage's own struct. A fit is a cosine, or a squared distance. */
struct rf_kmeans_search {
    const rf_space *space;
    /* After the first pass, `labels` holds what the last left there. */
    rowfit_status (*assign)(rf_kmeans_search *search, const rf_centroids *centroids, uint32_t *labels,
                            rowfit_error *error);
    /* Of a row with the centroid that the last pass gave it. */
    double (*fit)(const rf_kmeans_search *search, const rf_centroids *centroids, size_t row, uint32_t label,
                  size_t worker);
    /* Says that the caller has changed a row's label. */
    void (*forget)(rf_kmeans_search *search, size_t row);
    void (*destroy)(rf_kmeans_search *search);
};

/* Which sparse weights are kept in lists. It changes no result. */
typedef enum { RF_LAYOUT_BEST, RF_LAYOUT_FULL, RF_LAYOUT_LISTS } rf_layout;

/* A search of one pass keeps no bounds. */
typedef enum { RF_ONE_PASS, RF_MANY_PASSES } rf_passes;

/* These give NULL if memory runs out. */
rf_kmeans_search *rf_sparse_search_create(const rf_space *space, rf_layout layout);
/* For one pass, `tiles` may be given, which are filled. It only reads them. */
rf_kmeans_search *rf_dense_search_create(const rf_space *space, rf_passes passes, const rf_tiles *tiles);
rf_kmeans_search *rf_gpu_search_create(const rf_space *space, rf_passes passes);

/* The `fit` of both searches among dense rows. */
double rf_dense_search_fit(const rf_kmeans_search *base, const rf_centroids *centroids, size_t row, uint32_t label,
                           size_t worker);

/* The most bytes that a search takes, for centroids with so many cells in all. */
double rf_sparse_search_memory(const rf_space *space, size_t clusters, double cells);
double rf_dense_search_memory(const rf_space *space, size_t clusters);

static inline double rf_kmeans_search_memory(const rf_space *space, size_t clusters, double cells)
{
    return space->rows.array.sparse ? rf_sparse_search_memory(space, clusters, cells)
                                    : rf_dense_search_memory(space, clusters);
}

static inline rf_kmeans_search *rf_kmeans_search_create(const rf_space *space, rf_passes passes)
{
    return space->rows.array.sparse ? rf_sparse_search_create(space, RF_LAYOUT_BEST)
           : space->device          ? rf_gpu_search_create(space, passes)
                                    : rf_dense_search_create(space, passes, NULL);
}

static inline void rf_kmeans_search_free(rf_kmeans_search *search)
{
    if (search)
        search->destroy(search);
}

static inline rowfit_status rf_kmeans_search_once(const rf_space *space, const rf_centroids *centroids,
                                                  uint32_t *labels, rowfit_error *error)
{
    rf_kmeans_search *search = rf_kmeans_search_create(space, RF_ONE_PASS);
    const rowfit_status status = search ? search->assign(search, centroids, labels, error) : rf_out_of_memory(error);
    rf_kmeans_search_free(search);
    return status;
}

/* What users are given for a fit: 1 - cosine, or the distance. */
static inline float rf_distance_of(const rf_space *space, double fit)
{
    return (float)(space->cosine ? 1 - fit : sqrt(fit));
}

#endif
