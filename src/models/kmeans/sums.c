#include "models/kmeans/sums.h"

#include <string.h>

#include "base/memory.h"

enum { SUM_BITS = 61 };

/* The greatest power of two that keeps a sum of absolute value up to `bound` within SUM_BITS. */
static double scale_for(double bound)
{
    int exponent = 0;
    frexp(bound, &exponent);
    return ldexp(1, SUM_BITS - exponent);
}

typedef struct {
    const rf_space *space;
    struct {
        double squares, lengths, weights; /* The first two are weighted. */
    } totals;
} measuring;

static void add_lengths(void *argument)
{
    measuring *job = argument;
    for (size_t row = 0; row < job->space->rows.array.rows; row++) {
        const double weight = rf_space_weight(job->space, row);
        job->totals.squares += weight * job->space->squares[row];
        job->totals.lengths += weight * sqrt(job->space->squares[row]);
        job->totals.weights += rf_space_includes(job->space, row) ? weight : 0;
    }
}

/* No column's absolute values add up to more than the rows' lengths do, nor to more than its peak in every row. The
 * first bound gives a scale that all columns share; the second is for those so small that it would leave them few bits.
 */
static rowfit_status choose_scales(rf_sums *sums, rowfit_error *error)
{
    const rf_space *space = sums->space;
    const rf_array *array = &space->rows.array;
    measuring job = {.space = space};
    rowfit_status status = rf_relay(space->context, &job.totals, sizeof job.totals, add_lengths, &job, error);
    double lengths = job.totals.lengths;
    sums->total = sums->at_unit_length ? job.totals.weights : space->cosine ? lengths : job.totals.squares;
    double rows = (double)space->shard.all, common = scale_for(sums->at_unit_length ? rows : lengths);
    for (size_t feature = 0; feature < array->columns; feature++) {
        double peak = sums->at_unit_length ? 1 : space->peaks[feature];
        bool is_small = peak * common < 0x1p32 && rows * peak < lengths;
        sums->scales[feature] = is_small ? scale_for(rows * peak) : common;
        sums->units[feature] = 1 / sums->scales[feature];
        sums->scale_mask |= is_small ? SIZE_MAX : 0;
    }
    return status;
}

static size_t workers_for(const rf_space *space, size_t count)
{
    const rf_array *array = &space->rows.array;
    size_t threads =
        rf_threads_for(space->context, rf_array_cells(array), RF_MAX(RF_SUMS_CELLS_PER_THREAD, array->columns));
    return RF_MIN(threads, count);
}

double rf_sums_memory(const rf_space *space, size_t count, double cells)
{
    const rf_array *array = &space->rows.array;
    /* A sparse sum keeps the room that it needed for its old cells and their changes, side by side. */
    size_t cell_bytes =
        array->sparse ? 2 * (sizeof(int64_t) + sizeof(uint32_t)) + sizeof(float) : sizeof(int64_t) + sizeof(float);
    if (rf_processes(space->context) > 1) /* The changes that are sent, and those that arrive. */
        cell_bytes += 2 * (sizeof(int64_t) + (array->sparse ? sizeof(uint32_t) : 0));
    size_t spread = array->sparse ? workers_for(space, count) * rf_sums_spread_size(&(rf_sums){.space = space}) : 0;
    const size_t block = space->cursors ? rf_sums_block_cells(space) * sizeof(float) * (1 + array->sparse) : 0;
    return cells * (double)cell_bytes + (double)block +
           (double)(2 * array->columns * sizeof(double) + spread * sizeof(int64_t) + array->rows * sizeof(uint32_t));
}

rowfit_status rf_sums_create(rf_sums *sums, const rf_space *space, size_t count, bool at_unit_length,
                             rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    *sums = (rf_sums){
        .space = space,
        .at_unit_length = at_unit_length,
        .scales = rf_alloc(array->columns, sizeof *sums->scales),
        .units = rf_alloc(array->columns + 1, sizeof *sums->units), /* The first is read even with no features. */
        .count = count,
        .clusters = rf_alloc(count, sizeof *sums->clusters),
        .sizes = rf_alloc(count, sizeof *sums->sizes),
        .masses = rf_alloc(count, sizeof *sums->masses),
        .labels = rf_alloc(array->rows, sizeof *sums->labels),
        .workers = workers_for(space, count),
    };
    sums->spread = rf_alloc(array->sparse ? sums->workers : 0, rf_sums_spread_size(sums) * sizeof *sums->spread);
    if (!sums->scales || !sums->units || !sums->clusters || !sums->sizes || !sums->masses || !sums->labels ||
        !sums->spread)
        return rf_out_of_memory(error);
    return choose_scales(sums, error);
}

void rf_sums_clear(const rf_sums *sums)
{
    memset(sums->labels, 0xff, sums->space->rows.array.rows * sizeof *sums->labels);
    memset(sums->sizes, 0, sums->count * sizeof *sums->sizes);
    memset(sums->masses, 0, sums->count * sizeof *sums->masses);
    for (size_t cluster = 0; cluster < sums->count; cluster++)
        sums->clusters[cluster].count = 0;
}

typedef struct {
    const rf_sums *sums;
    const rf_centroids *centroids;
    double *total;
} fitting;

static void add_fits(void *argument)
{
    const fitting *job = argument;
    const rf_space *space = job->sums->space;
    for (size_t row = 0; row < space->rows.array.rows; row++)
        if (rf_space_includes(space, row))
            *job->total +=
                rf_space_weight(space, row) *
                rf_space_fit(space, job->centroids, rf_space_row(space, row, 0), row, job->sums->labels[row]);
}

rowfit_status rf_sums_objective(const rf_sums *sums, const rf_centroids *centroids, double *objective,
                                rowfit_error *error)
{
    double explained = 0;
    for (size_t cluster = 0; cluster < sums->count; cluster++)
        explained += sums->clusters[cluster].explained;
    rowfit_status status = ROWFIT_OK;
    *objective = sums->space->cosine ? explained : sums->total - explained;
    if (!sums->space->cosine && *objective <= 0x1p-24 * sums->total) {
        *objective = 0; /* The difference has lost half of its digits, to an outlier or to data far from zero. */
        status = rf_relay(sums->space->context, objective, sizeof *objective, add_fits,
                          &(fitting){sums, centroids, objective}, error);
    }
    *objective *= rf_space_weight_unit(sums->space);
    return status;
}

double rf_sums_lesser_part(const rf_sums *sums, double objective)
{
    const double rest = sums->total * rf_space_weight_unit(sums->space) - objective;
    return RF_MIN(objective, rest);
}

void rf_sum_release(const rf_sum *sum)
{
    free(sum->indices);
    free(sum->sums);
    free(sum->values);
}

void rf_sums_release(rf_sums *sums)
{
    for (size_t cluster = 0; sums->clusters && cluster < sums->count; cluster++)
        rf_sum_release(sums->clusters + cluster);
    free(sums->scales);
    free(sums->units);
    free(sums->clusters);
    free(sums->sizes);
    free(sums->masses);
    free(sums->labels);
    free(sums->spread);
}
