#include "models/kmeans/silhouette.h"

#include <string.h>

#include "base/threads.h"
#include "models/kmeans/sample.h"

/* Some rows of the sample are scored, each against all of it. */
enum { LEAST_SAMPLE = 4096, SAMPLE_PER_CLUSTER = 16, MOST_SCORED = 2048, PIECE_ROWS = 16 };

typedef struct {
    const rf_space *space;
    rf_feature_rows sample;
    double *squares;
    uint32_t *labels, *sizes;
    size_t clusters, scored;
    double *scores;
    rf_workspace workspace; /* For each worker, totals for each cluster and a piece of rows with their zeros. */
} scoring;

static double distance_from(const scoring *job, const float *cells, double square, size_t row)
{
    const rowfit_vector other = rf_array_row(&job->sample.array, row);
    if (job->sample.array.sparse) {
        square += job->squares[row];
        for (size_t i = 0; i < other.count; i++)
            square -= 2.0 * other.values[i] * cells[other.indices[i]];
        square = RF_MAX(square, 0);
    } else {
        square = job->space->kernels->distance(cells, 1, other.values, other.count, other.values);
    }
    return job->space->cosine ? square / 2 : sqrt(square);
}

static double score_of(const scoring *job, size_t row, const double *totals)
{
    const size_t own = job->labels[row];
    double nearest = INFINITY;
    for (size_t cluster = 0; cluster < job->clusters; cluster++)
        if (cluster != own && job->sizes[cluster] > 0)
            nearest = RF_MIN(nearest, totals[cluster] / job->sizes[cluster]);
    if (job->sizes[own] < 2 || nearest == INFINITY)
        return 0;
    const double within = totals[own] / (job->sizes[own] - 1);
    return nearest == within ? 0 : (nearest - within) / RF_MAX(nearest, within);
}

static size_t rows_at_once(const rf_array *array)
{
    return array->sparse ? 1 : PIECE_ROWS;
}

static void score_piece(void *argument, size_t piece, size_t worker)
{
    const scoring *job = argument;
    const rf_array *sample = &job->sample.array;
    const size_t most = rows_at_once(sample), first = piece * most, count = RF_MIN(job->scored - first, most);
    double *totals = memset(rf_workspace_of(&job->workspace, worker), 0, most * job->clusters * sizeof *totals);
    float *cells = (float *)(totals + most * job->clusters);
    size_t rows[PIECE_ROWS] = {0};
    for (size_t i = 0; i < count; i++) {
        rows[i] = rf_portion(sample->rows, first + i, job->scored);
        rf_array_copy(sample, rows[i], (rf_range){0, sample->columns}, cells + i * sample->columns);
    }
    for (size_t other = 0; other < sample->rows && !rf_space_abandons(job->space); other++)
        for (size_t i = 0; i < count; i++)
            if (other != rows[i])
                totals[i * job->clusters + job->labels[other]] +=
                    distance_from(job, cells + i * sample->columns, job->squares[rows[i]], other);
    for (size_t i = 0; i < count; i++)
        job->scores[first + i] = score_of(job, rows[i], totals + i * job->clusters);
}

/* Every process gets the same sample of the included rows. */
static rowfit_status draw_sample(scoring *job, const uint32_t *labels, uint64_t seed, rowfit_error *error)
{
    const rf_space *space = job->space;
    size_t own = 0;
    for (size_t row = 0; row < space->rows.array.rows; row++)
        own += rf_space_includes(space, row);
    rf_shard shard = {0};
    rowfit_status status = rf_shard_locate(space->context, own, &shard, error);
    const size_t count = RF_MIN(shard.all, RF_MAX(SAMPLE_PER_CLUSTER * job->clusters, LEAST_SAMPLE));
    if (status == ROWFIT_OK)
        status = rf_memory_check(space->context,
                                 (double)count * (double)rf_array_cells(&space->rows.array) /
                                     (double)RF_MAX(space->rows.array.rows, 1) * sizeof(float),
                                 "the silhouette", error);
    uint32_t *rows = rf_alloc(count, sizeof *rows);
    job->labels = rf_alloc(count, sizeof *job->labels);
    job->squares = rf_alloc(count, sizeof *job->squares);
    if (status == ROWFIT_OK && (!rows || !job->labels || !job->squares))
        status = rf_out_of_memory(error);

    for (size_t i = 0, row = 0, above = 0; i < count && status == ROWFIT_OK; i++) {
        const size_t place =
            rf_sample_place((rf_stream){seed, RF_DRAW_SILHOUETTE, 0}, i, count, shard.all) - shard.first;
        for (; place < own && above <= place; row++)
            above += rf_space_includes(space, row);
        rows[i] = place < own ? (uint32_t)row - 1 : RF_ABSENT;
        job->labels[i] = place < own ? labels[row - 1] : 0;
    }
    if (status == ROWFIT_OK)
        status = rf_allreduce(space->context, job->labels, count, ROWFIT_UINT32, ROWFIT_SUM, error);
    if (status == ROWFIT_OK)
        status = rf_space_centroids_at(space, rows, count, &job->sample, error);
    free(rows);
    return status;
}

static rowfit_status score_sample(scoring *job, double *silhouette, rowfit_error *error)
{
    const rf_array *sample = &job->sample.array;
    const size_t most = rows_at_once(sample);
    job->scored = RF_MIN(sample->rows, MOST_SCORED);
    const size_t threads = rf_threads_for(job->space->context, job->scored, 8 * PIECE_ROWS);
    job->sizes = rf_alloc(job->clusters, sizeof *job->sizes);
    job->scores = rf_alloc(job->scored, sizeof *job->scores);
    if (!job->sizes || !job->scores ||
        !rf_workspace_reserve(&job->workspace, threads,
                              most * (job->clusters * sizeof(double) + sample->columns * sizeof(float))))
        return rf_out_of_memory(error);
    for (size_t row = 0; row < sample->rows; row++) {
        const rowfit_vector cells = rf_array_row(sample, row);
        job->squares[row] = job->space->kernels->wide_dot(cells.values, cells.values, cells.count);
        job->sizes[job->labels[row]]++;
    }
    rf_parallel(threads, rf_divide_up(job->scored, most), score_piece, job);
    *silhouette = 0;
    for (size_t i = 0; i < job->scored; i++)
        *silhouette += job->scores[i] / (double)job->scored;
    return rf_space_abandons(job->space) ? rf_cancelled(error) : ROWFIT_OK;
}

rowfit_status rf_silhouette(const rf_space *space, const uint32_t *labels, size_t clusters, uint64_t seed,
                            double *silhouette, rowfit_error *error)
{
    scoring job = {space, .clusters = clusters};
    rowfit_status status = draw_sample(&job, labels, seed, error);
    if (status == ROWFIT_OK)
        status = score_sample(&job, silhouette, error);
    rf_feature_rows_release(&job.sample);
    free(job.squares);
    free(job.labels);
    free(job.sizes);
    free(job.scores);
    free(job.workspace.bytes);
    return status;
}
