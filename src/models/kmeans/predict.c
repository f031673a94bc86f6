#include "models/kmeans/predict.h"

#include <string.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/threads.h"
#include "models/kmeans/model.h"
#include "models/kmeans/nmi.h"
#include "models/kmeans/search.h"

enum { PIECE_ROWS = 1024 };

typedef struct {
    const rf_search *search;
    const rf_centroids *centroids;
    uint32_t *labels;
    float *scores;
    double *sums; /* Of each piece. */
} fitting;

static void fit_piece(void *argument, size_t piece, size_t worker)
{
    const fitting *job = argument;
    const rf_space *space = job->search->space;
    double sum = 0;
    for (size_t row = piece * PIECE_ROWS; row < RF_MIN((piece + 1) * PIECE_ROWS, space->rows.array.rows); row++) {
        double fit = job->search->fit(job->search, job->centroids, row, job->labels[row], worker);
        if (rf_space_counts(space, row))
            sum += fit;
        else
            job->labels[row] = ROWFIT_NO_CLUSTER;
        if (job->scores)
            job->scores[row] = (float)(space->cosine ? fit + 0 : sqrt(fit)); /* Adding 0 leaves no -0. */
    }
    job->sums[piece] = sum;
}

rowfit_status rf_kmeans_assign(const rf_space *space, const rf_centroids *centroids, uint32_t *labels, float *scores,
                               double *objective, rowfit_error *error)
{
    size_t rows = space->rows.array.rows, pieces = rf_divide_up(rows, PIECE_ROWS);
    uint32_t *found = labels ? labels : rf_alloc(rows, sizeof *found);
    rf_search *search = rf_search_create(space);
    fitting job = {search, centroids, found, scores, rf_alloc(pieces, sizeof *job.sums)};
    rowfit_status status =
        found && search && job.sums ? search->assign(search, centroids, found, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        rf_parallel(rf_space_threads(space, 4), pieces, fit_piece, &job);
    *objective = 0;
    for (size_t piece = 0; piece < pieces && status == ROWFIT_OK; piece++)
        *objective += job.sums[piece];
    if (status == ROWFIT_OK)
        status = rf_allreduce(space->context, objective, 1, ROWFIT_DOUBLE, ROWFIT_SUM, error);
    rf_search_free(search);
    free(job.sums);
    if (found != labels)
        free(found);
    return status;
}

/* One public call's view of a model and a matrix. */
typedef struct {
    rf_fp_mode callers_mode;
    rf_space space;
    rf_centroids centroids;
} comparison;

static void warn_of_blank_rows(const rf_space *space, const rowfit_matrix *matrix)
{
    size_t blank = 0;
    for (size_t row = 0; row < space->rows.array.rows; row++)
        blank += !rf_space_counts(space, row);
    rf_warn_count(space->context, NULL, "", blank, "row",
                  matrix->is_text ? " with no word that the model knows: cluster -1" : " with only zeros: cluster -1");
}

/* `row_bytes` are those of a row's answer. */
static rowfit_status check_memory(const comparison *own, const rf_kmeans *kmeans, const rowfit_matrix *matrix,
                                  size_t row_bytes, rowfit_error *error)
{
    const rf_array *centroids = &kmeans->centroids;
    size_t held = rf_matrix_memory(matrix) + rf_array_memory(centroids) + rf_features_memory(&kmeans->features);
    double bytes = (double)held + rf_space_memory(&own->space) + (double)rf_matrix_rows(matrix) * (double)row_bytes +
                   rf_search_memory(&own->space, centroids->rows, (double)rf_array_cells(centroids));
    return rf_memory_check(own->space.context, bytes * RF_PAGE_ROUNDING, "comparing the rows", error);
}

/* End it whether or not this succeeds. */
static rowfit_status begin(comparison *own, const rowfit_context *context, const rowfit_model *model,
                           const rowfit_matrix *matrix, rowfit_error *error)
{
    const rf_kmeans *kmeans = (const rf_kmeans *)model;
    rf_space *space = &own->space;
    *own = (comparison){.callers_mode = rf_fp_enter(), .space = {.context = rf_context(context), .may_abandon = true}};
    rowfit_status status = rf_model_expect(model, RF_KMEANS_KIND, error);
    if (status != ROWFIT_OK)
        return status;
    space->cosine = kmeans->options.metric == ROWFIT_KMEANS_COSINE;
    space->skips_empty = kmeans->features.storage == ROWFIT_TEXT;
    status = rf_features_apply(&kmeans->features, space->context, matrix, &space->rows, error);
    if (status == ROWFIT_OK)
        status = rf_space_measure(space, false, error);
    if (status == ROWFIT_OK)
        status = check_memory(own, kmeans, matrix, sizeof(uint32_t) + sizeof(float), error);
    if (status == ROWFIT_OK)
        status = rf_centroids_create(&own->centroids, kmeans->centroids.rows, error);
    if (status == ROWFIT_OK) {
        rf_centroids_view(&own->centroids, space->kernels, &kmeans->centroids, NULL);
        warn_of_blank_rows(space, matrix);
    }
    return status;
}

static rowfit_status end(comparison *own, rowfit_status status)
{
    rf_space_release(&own->space);
    rf_centroids_release(&own->centroids);
    rf_fp_restore(own->callers_mode);
    return status;
}

rowfit_status rowfit_kmeans_predict(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                    uint32_t *clusters, float *scores, rowfit_error *error)
{
    comparison own;
    double objective = 0;
    rowfit_status status = begin(&own, context, model, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_assign(&own.space, &own.centroids, clusters, scores, &objective, error);
    return end(&own, status);
}

rowfit_status rowfit_kmeans_transform(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                      rowfit_matrix **distances, rowfit_error *error)
{
    comparison own;
    rowfit_matrix made = {0};
    rf_search *search = NULL;
    rowfit_status status = begin(&own, context, model, matrix, error);
    if (status == ROWFIT_OK)
        status = check_memory(&own, (const rf_kmeans *)model, matrix, own.centroids.count * sizeof(float), error);
    if (status == ROWFIT_OK)
        status =
            rf_array_create_dense(&made.numbers, own.space.context, rf_matrix_rows(matrix), own.centroids.count, error);
    if (status == ROWFIT_OK)
        status = (search = rf_search_create(&own.space))
                     ? search->compare(search, &own.centroids, made.numbers.values, error)
                     : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_matrix_copy_row_details(&made, matrix, error);
    rf_search_free(search);
    return rf_matrix_deliver(end(&own, status), &made, distances, error);
}

rowfit_status rowfit_kmeans_evaluate(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                     rowfit_kmeans_metrics *metrics, rowfit_error *error)
{
    if (!metrics || metrics->size < sizeof metrics->size || metrics->size > sizeof *metrics)
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the metrics is not set, or needs a newer librowfit");
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    comparison own;
    rowfit_kmeans_metrics found = {.size = metrics->size};
    uint32_t *labels = NULL;
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    rowfit_status status = begin(&own, together, model, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_shard_check(&matrix->shard, together, error);
    if (status == ROWFIT_OK) {
        found.rows = rf_matrix_all_rows(matrix);
        labels = rf_alloc(rf_matrix_rows(matrix), sizeof *labels);
        status = labels ? rf_kmeans_assign(&own.space, &own.centroids, labels, NULL, &found.objective, error)
                        : rf_out_of_memory(error);
    }
    if (status == ROWFIT_OK)
        status = rf_nmi(own.space.context, matrix, labels, &found.nmi, &found.labelled_rows, error);
    status = rf_cluster_leave(together, end(&own, status), error);
    if (status == ROWFIT_OK)
        memcpy(metrics, &found, found.size);
    free(labels);
    return status;
}
