#include "models/kmeans/assign.h"

#include "base/memory.h"
#include "base/threads.h"

enum { PIECE_ROWS = 1024 };

typedef struct {
    const rf_kmeans_search *search;
    const rf_centroids *centroids;
    const uint32_t *labels;
    rf_kmeans_answers answers;
    double *sums; /* Of each piece. */
} fitting;

static void fit_piece(void *argument, size_t piece, size_t worker)
{
    const fitting *job = argument;
    const rf_space *space = job->search->space;
    double sum = 0;
    for (size_t row = piece * PIECE_ROWS; row < RF_MIN((piece + 1) * PIECE_ROWS, space->rows.array.rows); row++) {
        double fit = job->search->fit(job->search, job->centroids, row, job->labels[row], worker);
        const bool is_included = rf_space_includes(space, row);
        sum += is_included ? fit * rf_space_weight(space, row) : 0;
        rf_kmeans_answers_set(&job->answers, space, row, is_included ? job->labels[row] : ROWFIT_NO_CLUSTER, fit);
    }
    job->sums[piece] = sum;
}

rowfit_status rf_kmeans_measure(const rf_kmeans_search *search, const rf_centroids *centroids, const uint32_t *labels,
                                rf_kmeans_answers answers, double *objective, rowfit_error *error)
{
    const rf_space *space = search->space;
    const size_t pieces = rf_divide_up(space->rows.array.rows, PIECE_ROWS);
    fitting job = {search, centroids, labels, answers, rf_alloc(pieces, sizeof *job.sums)};
    if (!job.sums)
        return rf_out_of_memory(error);
    rf_parallel(rf_space_threads(space, 4), pieces, fit_piece, &job);
    *objective = 0;
    for (size_t piece = 0; piece < pieces; piece++)
        *objective += job.sums[piece] * rf_space_weight_unit(space);
    free(job.sums);
    const rowfit_status status = rf_array_status(&space->rows.array, error);
    return status == ROWFIT_OK ? rf_allreduce(space->context, objective, 1, ROWFIT_DOUBLE, ROWFIT_SUM, error) : status;
}

rowfit_status rf_kmeans_assign(const rf_space *space, const rf_centroids *centroids, const rf_tiles *tiles,
                               rf_kmeans_answers answers, double *objective, rowfit_error *error)
{
    uint32_t *own = answers.labels ? NULL : rf_alloc(space->rows.array.rows, sizeof *own);
    uint32_t *labels = own ? own : answers.labels;
    rf_kmeans_search *search =
        tiles ? rf_dense_search_create(space, RF_ONE_PASS, tiles) : rf_kmeans_search_create(space, RF_ONE_PASS);
    rowfit_status status =
        labels && search ? search->assign(search, centroids, labels, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_measure(search, centroids, labels, answers, objective, error);
    rf_kmeans_search_free(search);
    free(own);
    return status;
}
