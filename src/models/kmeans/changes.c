#include "models/kmeans/changes.h"

#include <string.h>

#include "base/sort.h"

rowfit_status rf_changes_create(rf_changes *changes, const rf_space *space, size_t count, rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    *changes = (rf_changes){.space = space, .count = count};
    if (!array->sparse) {
        changes->dense = rf_alloc(count, array->columns * sizeof *changes->dense);
        return changes->dense ? ROWFIT_OK : rf_out_of_memory(error);
    }
    changes->sparse = rf_alloc(count, sizeof *changes->sparse);
    changes->starts = rf_alloc(rf_processes(space->context) * count + 1, sizeof *changes->starts);
    return changes->sparse && changes->starts ? ROWFIT_OK : rf_out_of_memory(error);
}

typedef struct {
    rf_changes *changes;
    size_t rank, processes;
    uint64_t *counts; /* Of each process's changes to each cluster. */
    uint64_t *own;    /* Where this process's start in the two arrays. */
    uint32_t *features;
    int64_t *values;
    rf_range *wanted; /* The clusters that each process receives. */
    rf_transfer *transfers;
} exchange;

/* Moves the lists into two arrays, and learns the lengths of everyone's. */
static rowfit_status pack(exchange *job, rowfit_error *error)
{
    const rf_changes *changes = job->changes;
    size_t count = changes->count;
    for (size_t i = 0; i < count; i++)
        job->own[i] = job->counts[job->rank * count + i] = changes->sparse[i].count;
    rf_counts_to_starts(job->own, count);
    job->features = rf_alloc_aligned(job->own[count], sizeof *job->features);
    job->values = rf_alloc_aligned(job->own[count], sizeof *job->values);
    if (!job->features || !job->values)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        rf_sum list = changes->sparse[i];
        if (list.count > 0) {
            memcpy(job->features + job->own[i], list.indices, list.count * sizeof *list.indices);
            memcpy(job->values + job->own[i], list.sums, list.count * sizeof *list.sums);
        }
        rf_sum_release(&list);
        changes->sparse[i] = (rf_sum){0};
    }
    return rf_add_up(changes->space->context, job->counts, job->processes * count, error);
}

/* Gives each process clusters with about equal numbers of changes. */
static void divide(const exchange *job)
{
    size_t count = job->changes->count, total = 0, before = 0, index = 0;
    for (size_t i = 0; i < job->processes * count; i++)
        total += job->counts[i];
    for (size_t process = 0; process < job->processes; process++) {
        job->wanted[process].begin = index;
        for (size_t end = rf_portion(total, process + 1, job->processes); index < count && before < end; index++)
            for (size_t other = 0; other < job->processes; other++)
                before += job->counts[other * count + index];
        job->wanted[process].end = index;
    }
}

static rowfit_status make_room(const exchange *job, rowfit_error *error)
{
    rf_changes *changes = job->changes;
    size_t count = changes->count, cells = job->processes * count;
    rf_range own = job->wanted[job->rank];
    for (size_t i = 0; i < cells; i++)
        changes->starts[i] = i % count >= own.begin && i % count < own.end ? job->counts[i] : 0;
    rf_counts_to_starts(changes->starts, cells);
    free(changes->features);
    free(changes->values);
    changes->features = rf_alloc_aligned(changes->starts[cells], sizeof *changes->features);
    changes->values = rf_alloc_aligned(changes->starts[cells], sizeof *changes->values);
    return changes->features && changes->values ? ROWFIT_OK : rf_out_of_memory(error);
}

static rowfit_status transfer(const exchange *job, rowfit_error *error)
{
    const rf_changes *changes = job->changes;
    rf_transfer *next = job->transfers;
    for (size_t peer = 0; peer < job->processes; peer++) {
        size_t from = job->own[job->wanted[peer].begin], leaving = job->own[job->wanted[peer].end] - from;
        size_t to = changes->starts[peer * changes->count], coming = changes->starts[(peer + 1) * changes->count] - to;
        if (peer == job->rank) {
            memcpy(changes->features + to, job->features + from, coming * sizeof *job->features);
            memcpy(changes->values + to, job->values + from, coming * sizeof *job->values);
            continue;
        }
        *next++ = (rf_transfer){(int)peer, true, job->features + from, leaving * sizeof *job->features};
        *next++ = (rf_transfer){(int)peer, true, job->values + from, leaving * sizeof *job->values};
        *next++ = (rf_transfer){(int)peer, false, changes->features + to, coming * sizeof *job->features};
        *next++ = (rf_transfer){(int)peer, false, changes->values + to, coming * sizeof *job->values};
    }
    return rf_exchange(changes->space->context, job->transfers, (size_t)(next - job->transfers), error);
}

static rowfit_status exchange_lists(rf_changes *changes, bool divides, rowfit_error *error)
{
    size_t processes = rf_processes(changes->space->context);
    exchange job = {.changes = changes,
                    .rank = rf_rank(changes->space->context),
                    .processes = processes,
                    .counts = rf_alloc(processes * changes->count, sizeof *job.counts),
                    .own = rf_alloc(changes->count + 1, sizeof *job.own),
                    .wanted = rf_alloc(processes, sizeof *job.wanted),
                    .transfers = rf_alloc(processes, 4 * sizeof *job.transfers)};
    rowfit_status status =
        job.counts && job.own && job.wanted && job.transfers ? pack(&job, error) : rf_out_of_memory(error);
    for (size_t process = 0; process < processes && status == ROWFIT_OK; process++)
        job.wanted[process] = (rf_range){0, changes->count};
    if (status == ROWFIT_OK && divides)
        divide(&job);
    if (status == ROWFIT_OK)
        status = make_room(&job, error);
    if (status == ROWFIT_OK)
        status = transfer(&job, error);
    free(job.counts);
    free(job.own);
    free(job.features);
    free(job.values);
    free(job.wanted);
    free(job.transfers);
    return status;
}

rowfit_status rf_changes_divide(rf_changes *changes, rowfit_error *error)
{
    return exchange_lists(changes, true, error);
}

rowfit_status rf_changes_exchange(rf_changes *changes, rowfit_error *error)
{
    const rf_space *space = changes->space;
    return changes->sparse ? exchange_lists(changes, false, error)
                           : rf_allreduce(space->context, changes->dense, changes->count * space->rows.array.columns,
                                          ROWFIT_INT64, ROWFIT_SUM, error);
}

size_t rf_changes_spread(const rf_changes *changes, size_t index, int64_t *spread, uint64_t *marks)
{
    size_t total = 0;
    for (size_t process = 0; process < rf_processes(changes->space->context); process++) {
        const uint64_t *range = changes->starts + process * changes->count + index;
        for (size_t at = range[0], end = range[1]; at < end; at++) {
            size_t feature = changes->features[at];
            spread[feature] += changes->values[at];
            marks[feature / 64] |= (uint64_t)1 << feature % 64;
        }
        total += range[1] - range[0];
    }
    return total;
}

void rf_changes_release(rf_changes *changes)
{
    for (size_t i = 0; changes->sparse && i < changes->count; i++)
        rf_sum_release(changes->sparse + i);
    free(changes->sparse);
    free(changes->dense);
    free(changes->starts);
    free(changes->features);
    free(changes->values);
}
