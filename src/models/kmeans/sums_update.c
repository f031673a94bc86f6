/* Moving rows between the sums, and making the centroids that follow. */
#include <string.h>

#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"
#include "models/kmeans/changes.h"

enum { LOOK_AHEAD = 6 };

/* What a step does to a cluster, on all processes together. */
typedef struct {
    uint64_t moves;        /* The rows that join it or leave it. */
    uint64_t growth, mass; /* What it gains in rows and in steps of weight, modulo 2^64. */
} cluster_change;

typedef struct {
    const rf_sums *sums;
    const rf_centroids *centroids;
    uint64_t *starts; /* Of each cluster's run in `rows`: those that have joined it or left it. */
    uint32_t *rows;
    /* For rows on disk, `rows` are places in `moved`. A block of them is read at a time. */
    const uint32_t *moved;
    size_t moved_count;
    const rf_array *block; /* Or all rows, if they are in memory. */
    size_t first;          /* The place of its first. */
    bool has_more_blocks;
    cluster_change *clusters;
    size_t changed;
    uint64_t *order; /* The clusters that change in the low words, the busiest first. */
    /* In a cluster of processes, the changes are first added up apart from the sums, and exchanged. */
    bool is_distributed;
    rf_changes changes;
    atomic_bool lacks_memory;
} updating;

static double weight_of(const rf_sums *sums, size_t row, size_t cluster)
{
    double weight = (sums->at_unit_length ? rf_space_scale(sums->space, row) : 1) * rf_space_weight(sums->space, row);
    return sums->labels[row] == cluster ? weight : -weight;
}

static size_t row_at(const updating *job, size_t at)
{
    return job->moved ? job->moved[job->rows[at]] : job->rows[at];
}

/* The part of a cluster's run whose rows are in the block. */
static rf_range run_of(const updating *job, size_t cluster)
{
    const size_t begin = job->starts[cluster], end = job->starts[cluster + 1];
    const rowfit_vector places = {job->rows + begin, .count = end - begin};
    return job->moved ? (rf_range){begin + rf_vector_find(places, job->first),
                                   begin + rf_vector_find(places, job->first + job->block->rows)}
                      : (rf_range){begin, end};
}

static bool reserve(rf_sum *sum, bool with_indices, size_t count)
{
    return (!with_indices || rf_reserve(&sum->indices, &sum->index_capacity, count, sizeof *sum->indices)) &&
           rf_reserve(&sum->sums, &sum->sum_capacity, count, sizeof *sum->sums) &&
           rf_reserve(&sum->values, &sum->value_capacity, count, sizeof *sum->values);
}

static void add_dense_rows(const updating *job, size_t cluster, int64_t *totals, size_t worker)
{
    const rf_sums *sums = job->sums;
    const rf_array *array = job->block;
    const rf_range run = run_of(job, cluster);
    for (size_t at = run.begin; at < run.end; at++) {
        float *place = rf_row_buffer_at(&sums->space->expanded, worker, 0);
        const float *cells = rf_array_read(array, job->rows[at] - job->first, place).values;
        const size_t later = rf_array_start(array, job->rows[RF_MIN(at + 2, run.end - 1)] - job->first);
        sums->space->kernels->add_fixed(cells, weight_of(sums, row_at(job, at), cluster), sums->scales, array->columns,
                                        totals, array->values ? array->values + later : cells);
    }
}

static bool update_dense(const updating *job, size_t piece, rf_sum *sum, size_t worker)
{
    size_t columns = job->sums->space->rows.array.columns;
    if (!reserve(sum, false, columns))
        return false;
    if (sum->count == 0)
        memset(sum->sums, 0, columns * sizeof *sum->sums);
    sum->count = columns;
    if (!job->is_distributed)
        add_dense_rows(job, (uint32_t)job->order[piece], sum->sums, worker);
    for (size_t column = 0; job->is_distributed && column < columns; column++)
        sum->sums[column] += job->changes.dense[piece * columns + column];
    return true;
}

/* Adds up the rows that join and leave a cluster. Returns at least how many features that marks. */
static size_t spread_changes(const updating *job, size_t cluster, int64_t *restrict spread, uint64_t *restrict marks)
{
    const rf_sums *sums = job->sums;
    const rf_array *array = job->block;
    const rf_range run = run_of(job, cluster);
    const double *scales = sums->scales;
    const size_t mask = sums->scale_mask;
    size_t marked = 0;
    for (size_t at = run.begin; at < run.end; at++) {
        const uint64_t *later = array->starts + (job->rows[RF_MIN(at + LOOK_AHEAD, run.end - 1)] - job->first);
        const size_t latest = RF_MIN(at + 2 * LOOK_AHEAD, run.end - 1);
        __builtin_prefetch(array->starts + (job->rows[latest] - job->first));
        __builtin_prefetch(sums->space->squares + row_at(job, latest));
        __builtin_prefetch(sums->labels + row_at(job, latest));
        for (size_t edge = 0; edge < 2; edge++) {
            __builtin_prefetch(array->indices + later[edge]);
            __builtin_prefetch(array->values + later[edge]);
        }
        rowfit_vector cells = rf_array_row(array, job->rows[at] - job->first);
        double weight = weight_of(sums, row_at(job, at), cluster);
        for (size_t i = 0; i < cells.count; i++) {
            size_t feature = cells.indices[i];
            marked += spread[feature] == 0;
            spread[feature] += llrint(cells.values[i] * weight * scales[feature & mask]);
            marks[feature / 64] |= (uint64_t)1 << feature % 64;
        }
    }
    return marked;
}

/* Merges the changes into a cluster's sums, which first move up to make room. */
static bool merge_changes(rf_sum *sum, size_t marked, size_t features, int64_t *spread)
{
    uint64_t *marks = (uint64_t *)spread + features;
    size_t old = RF_MIN(marked, features), end = old + sum->count, kept = 0;
    if (!reserve(sum, true, end + 1))
        return false;
    uint32_t *indices = sum->indices;
    int64_t *values = sum->sums;
    memmove(indices + old, indices, sum->count * sizeof *indices);
    memmove(values + old, values, sum->count * sizeof *values);
    indices[end] = UINT32_MAX;
    values[end] = 0;
    for (size_t word = 0, words = rf_divide_up(features, 64); word < words; word++) {
        for (uint64_t bits = marks[word]; bits; bits &= bits - 1) {
            size_t feature = 64 * word + (size_t)__builtin_ctzll(bits);
            for (; indices[old] < feature; old++, kept++) {
                indices[kept] = indices[old];
                values[kept] = values[old];
            }
            bool is_old = indices[old] == feature;
            values[kept] = spread[feature] + (values[old] & -(int64_t)is_old);
            indices[kept] = (uint32_t)feature;
            old += is_old;
            kept += values[kept] != 0;
            spread[feature] = 0;
        }
        marks[word] = 0;
    }
    memmove(indices + kept, indices + old, (end - old) * sizeof *indices);
    memmove(values + kept, values + old, (end - old) * sizeof *values);
    sum->count = kept + (end - old);
    return true;
}

static bool update_sparse(const updating *job, size_t piece, bool from_rows, rf_sum *sum, size_t worker)
{
    if (job->lacks_memory) /* A merge that failed has left its marks behind. */
        return false;
    size_t features = job->sums->space->rows.array.columns;
    int64_t *spread = job->sums->spread + worker * rf_sums_spread_size(job->sums);
    uint64_t *marks = (uint64_t *)spread + features;
    size_t marked = from_rows ? spread_changes(job, (uint32_t)job->order[piece], spread, marks)
                              : rf_changes_spread(&job->changes, piece, spread, marks);
    return marked == 0 || merge_changes(sum, marked, features, spread);
}

static double real_sum(const rf_sums *sums, const rf_sum *sum, size_t at)
{
    return (double)sum->sums[at] * sums->units[sum->indices ? sum->indices[at] : at];
}

static void make_centroid(const updating *job, size_t cluster, rf_sum *sum)
{
    const rf_sums *sums = job->sums;
    bool cosine = sums->space->cosine;
    double square = 0;
    for (size_t at = 0; at < sum->count && sums->scale_mask; at++)
        square += real_sum(sums, sum, at) * real_sum(sums, sum, at);
    if (!sums->scale_mask)
        square = sums->space->kernels->fixed_square(sum->sums, sum->count) * sums->units[0] * sums->units[0];
    double divisor = cosine ? sqrt(square) : (double)sums->masses[cluster] * RF_WEIGHT_STEP,
           factor = divisor > 0 ? 1 / divisor : 0;
    for (size_t at = 0; at < sum->count && sums->scale_mask; at++)
        sum->values[at] = (float)(real_sum(sums, sum, at) * factor);
    if (!sums->scale_mask)
        sums->space->kernels->from_fixed(sum->sums, sum->count, sums->units[0] * factor, sum->values);
    sum->explained = cosine ? divisor : square / divisor;
    job->centroids->vectors[cluster] = (rowfit_vector){sum->indices, sum->values, sum->count};
    job->centroids->squares[cluster] = sums->space->kernels->wide_dot(sum->values, sum->values, sum->count);
}

static void find_changes(void *argument, size_t piece, size_t worker)
{
    updating *job = argument;
    const rf_array *array = job->block;
    if (!array->sparse)
        add_dense_rows(job, (uint32_t)job->order[piece], job->changes.dense + piece * array->columns, worker);
    else if (!update_sparse(job, piece, true, job->changes.sparse + piece, worker))
        job->lacks_memory = true;
}

static void add_up_changes(void *argument, size_t piece, size_t worker)
{
    updating *job = argument;
    if (!update_sparse(job, piece, false, job->changes.sparse + piece, worker))
        job->lacks_memory = true;
}

/* Runs a task for each cluster that changes: once, or for each block of the moved rows. */
static rowfit_status add_moves(updating *job, size_t threads, rf_task *task, rowfit_error *error)
{
    const rf_space *space = job->sums->space;
    const rf_array *array = &space->rows.array;
    const size_t most = rf_sums_block_cells(space);
    if (!job->moved) {
        rf_parallel(threads, job->changed, task, job);
        return ROWFIT_OK;
    }
    rf_array block = {0};
    rowfit_status status = ROWFIT_OK;
    job->block = &block;
    for (size_t end = 0; end < job->moved_count && status == ROWFIT_OK;) {
        job->first = end;
        for (size_t cells = 0; end < job->moved_count && cells < most; end++)
            cells += 2 + rf_array_start(array, job->moved[end] + (size_t)1) - rf_array_start(array, job->moved[end]);
        job->has_more_blocks = end < job->moved_count;
        status = rf_array_pick(array, (size_t)space->context->options.threads, job->moved + job->first,
                               end - job->first, &block, error);
        if (status == ROWFIT_OK && (status = rf_space_status(space, error)) == ROWFIT_OK)
            rf_parallel(threads, job->changed, task, job);
    }
    job->block = array;
    rf_array_release(&block);
    return status;
}

/* Many processes change the same cells. With each cluster's added up once, none receives more than the sums hold. */
static rowfit_status exchange_changes(updating *job, size_t threads, rowfit_error *error)
{
    rowfit_status status = rf_changes_create(&job->changes, job->sums->space, job->changed, error);
    if (status == ROWFIT_OK)
        status = add_moves(job, threads, find_changes, error);
    if (status != ROWFIT_OK)
        return status;
    if (job->changes.sparse && rf_processes(job->sums->space->context) > 2 && !job->lacks_memory &&
        (status = rf_changes_divide(&job->changes, error)) == ROWFIT_OK)
        rf_parallel(threads, job->changed, add_up_changes, job);
    if (status != ROWFIT_OK)
        return status;
    return job->lacks_memory ? rf_out_of_memory(error) : rf_changes_exchange(&job->changes, error);
}

static void update_cluster(void *argument, size_t piece, size_t worker)
{
    updating *job = argument;
    const rf_sums *sums = job->sums;
    size_t cluster = (uint32_t)job->order[piece];
    rf_sum sum = sums->clusters[cluster];
    bool is_done = job->block->sparse
                       ? reserve(&sum, true, 1) && update_sparse(job, piece, !job->is_distributed, &sum, worker)
                       : update_dense(job, piece, &sum, worker);
    if (!is_done)
        job->lacks_memory = true;
    else if (!job->has_more_blocks)
        make_centroid(job, cluster, &sum);
    sums->clusters[cluster] = sum;
}

/* Sorts the moved rows by the clusters that they join and leave, and records their new labels. */
static void group_moves(const updating *job, const uint32_t *labels, const uint32_t *moved, size_t count)
{
    const rf_sums *sums = job->sums;
    uint64_t *next = job->starts + 1;
    for (const uint32_t *row = moved; row < moved + count; row++) {
        next[labels[*row]]++;
        if (sums->labels[*row] != RF_ABSENT)
            next[sums->labels[*row]]++;
    }
    rf_counts_to_starts(next, sums->count);
    for (const uint32_t *row = moved; row < moved + count; row++) {
        uint32_t from = sums->labels[*row], to = sums->labels[*row] = labels[*row];
        const uint32_t place = job->moved ? (uint32_t)(row - moved) : *row;
        job->rows[next[to]++] = place;
        const uint64_t mass = (uint64_t)(rf_space_weight(sums->space, *row) / RF_WEIGHT_STEP);
        job->clusters[to].growth++;
        job->clusters[to].mass += mass;
        if (from != RF_ABSENT) {
            job->rows[next[from]++] = place;
            job->clusters[from].growth--;
            job->clusters[from].mass -= mass;
        }
    }
    for (size_t cluster = 0; cluster < sums->count; cluster++)
        job->clusters[cluster].moves = job->starts[cluster + 1] - job->starts[cluster];
}

static rowfit_status apply_moves(updating *job, rowfit_error *error)
{
    const rf_sums *sums = job->sums;
    const rf_array *array = &sums->space->rows.array;
    size_t work = 0;
    for (size_t cluster = 0; cluster < sums->count; cluster++) {
        size_t moves = job->clusters[cluster].moves, own = job->starts[cluster + 1] - job->starts[cluster];
        sums->sizes[cluster] += (uint32_t)job->clusters[cluster].growth;
        sums->masses[cluster] += job->clusters[cluster].mass;
        job->centroids->moved[cluster] = moves > 0;
        if (moves > 0) {
            job->order[job->changed++] = (UINT32_MAX - moves) << 32 | cluster;
            work += sums->clusters[cluster].count + own * (rf_array_cells(array) / RF_MAX(array->rows, 1) + 1);
        }
    }
    rf_sort(job->order, job->order + job->changed, job->changed);
    size_t threads = RF_MIN(sums->workers, 1 + work / RF_SUMS_CELLS_PER_THREAD);
    rowfit_status status =
        job->is_distributed ? exchange_changes(job, threads, error) : add_moves(job, threads, update_cluster, error);
    if (status == ROWFIT_OK && job->is_distributed)
        rf_parallel(threads, job->changed, update_cluster, job);
    rf_changes_release(&job->changes);
    return status == ROWFIT_OK && job->lacks_memory ? rf_out_of_memory(error) : status;
}

rowfit_status rf_sums_move(rf_sums *sums, const rf_moves *moves, const rf_centroids *centroids, size_t *moved,
                           rowfit_error *error)
{
    const rowfit_context *context = sums->space->context;
    const size_t own = moves->count;
    updating job = {
        .sums = sums,
        .centroids = centroids,
        .starts = rf_alloc(sums->count + 2, sizeof *job.starts),
        .rows = rf_alloc_aligned(own, 2 * sizeof *job.rows),
        .clusters = rf_alloc(sums->count + 1, sizeof *job.clusters), /* The last counts the rows that moved. */
        .order = rf_alloc(sums->count, 2 * sizeof *job.order),
        .moved = sums->space->cursors ? moves->rows : NULL,
        .moved_count = own,
        .block = &sums->space->rows.array,
        .is_distributed = rf_processes(context) > 1,
    };
    rowfit_status status = job.starts && job.rows && job.clusters && job.order ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        group_moves(&job, moves->to, moves->rows, own);
        job.clusters[sums->count].moves = own;
        status = rf_allreduce(context, job.clusters, 3 * (sums->count + 1), ROWFIT_UINT64, ROWFIT_SUM, error);
        *moved = job.clusters[sums->count].moves;
    }
    if (status == ROWFIT_OK)
        status = apply_moves(&job, error);
    free(job.starts);
    free(job.rows);
    free(job.clusters);
    free(job.order);
    return status;
}

rowfit_status rf_sums_update(rf_sums *sums, const uint32_t *labels, const rf_centroids *centroids, size_t *moved,
                             rowfit_error *error)
{
    rf_moves moves;
    rowfit_status status = rf_moves_find(&moves, sums->space, sums->labels, labels, error);
    if (status == ROWFIT_OK)
        status = rf_sums_move(sums, &moves, centroids, moved, error);
    free(moves.rows);
    return status;
}
