#include "models/mf/by_item.h"

#include "base/sort.h"
#include "base/threads.h"
#include "models/mf/implicit.h"

/* A counting sort of this process's own users' pairs. Each thread has a part of the users. */
typedef struct {
    const rf_training_set *set;
    size_t parts, stride;
    uint64_t *places; /* For each part and item. */
    rf_term *terms;
} sorting;

static size_t first_user(const sorting *job, size_t part)
{
    return rf_ratings_user_from(job->set->ratings, rf_portion(job->set->ratings->count, part, job->parts));
}

static void count_items(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const sorting *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    uint64_t *counts = job->places + part * job->stride;
    const size_t end = ratings->starts[first_user(job, part + 1)];
    for (size_t place = ratings->starts[first_user(job, part)]; place < end; place++)
        counts[ratings->entries[place].item] += !rf_is_held_out(job->set->held, place);
}

static void place_pairs(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const sorting job = *(const sorting *)argument;
    const rowfit_ratings *ratings = job.set->ratings;
    uint64_t *next = job.places + part * job.stride;
    for (size_t user = first_user(&job, part), end = first_user(&job, part + 1); user < end; user++) {
        for (size_t place = ratings->starts[user]; place < ratings->starts[user + 1]; place++) {
            rf_entry entry = ratings->entries[place];
            if (!rf_is_held_out(job.set->held, place))
                job.terms[next[entry.item]++] = (rf_term){(uint32_t)user, rf_mf_log_count(entry.value)};
        }
    }
}

static rowfit_status sort_own(rf_by_item *pairs, const rowfit_context *context, const rf_training_set *set,
                              rowfit_error *error)
{
    const size_t items = set->ratings->items.count;
    sorting job = {set, rf_ratings_threads(set->ratings, context), .stride = items + RF_CACHE_LINE};
    job.places = rf_alloc(job.parts, job.stride * sizeof *job.places);
    pairs->starts = rf_alloc(items + 2, sizeof *pairs->starts);
    if (job.places && pairs->starts) {
        rf_parallel(job.parts, job.parts, count_items, &job);
        rf_part_counts_to_places(job.places, job.parts, job.stride, items, pairs->starts);
        job.terms = pairs->terms = rf_alloc_aligned(pairs->starts[items], sizeof *pairs->terms);
    }
    if (job.terms)
        rf_parallel(job.parts, job.parts, place_pairs, &job);
    free(job.places);
    return job.terms ? ROWFIT_OK : rf_out_of_memory(error);
}

/* An item costs about as much as a pair for each factor, besides its own pairs. */
static void choose_owners(uint64_t *owners, size_t processes, const rf_training_set *set, const rf_mf_side *items)
{
    size_t count = items->ids.count, work = set->count + count * items->factors.columns;
    for (size_t process = 1, item = 0, done = 0; process <= processes; owners[process++] = item)
        while (item < count && done < rf_portion(work, process, processes))
            done += items->counts[item++] + items->factors.columns;
}

typedef struct {
    const rowfit_context *context;
    size_t rank, processes, own_items;
    rf_transfer *transfers;
    uint64_t *starts; /* For each process: its own starts of this one's items, and their end. */
    rf_term *coming;  /* In order of rank. */
} trade;

static const uint64_t *starts_from(const trade *job, size_t peer)
{
    return job->starts + peer * (job->own_items + 1);
}

static rowfit_status trade_starts(const trade *job, const rf_by_item *pairs, rowfit_error *error)
{
    size_t count = 0, size = (job->own_items + 1) * sizeof *job->starts;
    for (size_t peer = 0; peer < job->processes; peer++) {
        uint64_t *theirs = pairs->starts + pairs->owners[peer], *ours = job->starts + peer * (job->own_items + 1);
        if (peer == job->rank) {
            memcpy(ours, theirs, size);
            continue;
        }
        job->transfers[count++] = (rf_transfer){(int)peer, true, theirs,
                                                (pairs->owners[peer + 1] - pairs->owners[peer] + 1) * sizeof *theirs};
        job->transfers[count++] = (rf_transfer){(int)peer, false, ours, size};
    }
    return rf_exchange(job->context, job->transfers, count, error);
}

static rowfit_status trade_terms(const trade *job, const rf_by_item *pairs, rowfit_error *error)
{
    size_t count = 0;
    rf_term *ours = job->coming;
    for (size_t peer = 0; peer < job->processes; peer++) {
        size_t first = pairs->starts[pairs->owners[peer]], leaving = pairs->starts[pairs->owners[peer + 1]] - first;
        size_t coming = starts_from(job, peer)[job->own_items] - starts_from(job, peer)[0];
        if (peer == job->rank) {
            memcpy(ours, pairs->terms + first, coming * sizeof *ours);
        } else {
            job->transfers[count++] = (rf_transfer){(int)peer, true, pairs->terms + first, leaving * sizeof *ours};
            job->transfers[count++] = (rf_transfer){(int)peer, false, ours, coming * sizeof *ours};
        }
        ours += coming;
    }
    return rf_exchange(job->context, job->transfers, count, error);
}

/* Processes own users in order of rank, so joining their runs in that order keeps each item's users in order. */
static void join_runs(const trade *job, const rf_by_item *pairs, const rf_mf_side *items)
{
    size_t first = pairs->owners[job->rank];
    uint64_t *next = pairs->starts + 1;
    pairs->starts[0] = 0;
    for (size_t item = 0; item < items->ids.count; item++)
        next[item] = item - first < job->own_items ? items->counts[item] : 0;
    rf_counts_to_starts(next, items->ids.count);
    const rf_term *from = job->coming;
    for (size_t peer = 0; peer < job->processes; peer++) {
        for (size_t item = 0; item < job->own_items; item++) {
            size_t count = starts_from(job, peer)[item + 1] - starts_from(job, peer)[item];
            memcpy(pairs->terms + next[first + item], from, count * sizeof *from);
            next[first + item] += count;
            from += count;
        }
    }
}

static rowfit_status send_to_owners(rf_by_item *pairs, const rowfit_context *context, const rf_mf_side *items,
                                    rowfit_error *error)
{
    size_t rank = rf_rank(context), processes = rf_processes(context), count = 0;
    trade job = {context, rank, processes, .own_items = pairs->owners[rank + 1] - pairs->owners[rank]};
    for (size_t item = pairs->owners[rank]; item < pairs->owners[rank + 1]; item++)
        count += items->counts[item];
    job.transfers = rf_alloc(processes, 2 * sizeof *job.transfers);
    job.starts = rf_alloc(processes * (job.own_items + 1), sizeof *job.starts);
    job.coming = rf_alloc_aligned(count, sizeof *job.coming);
    rowfit_status status =
        job.transfers && job.starts && job.coming ? trade_starts(&job, pairs, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = trade_terms(&job, pairs, error);
    free(pairs->terms);
    pairs->terms = rf_alloc_aligned(count, sizeof *pairs->terms);
    if (status == ROWFIT_OK && !pairs->terms)
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        join_runs(&job, pairs, items);
    free(job.transfers);
    free(job.starts);
    free(job.coming);
    return status;
}

rowfit_status rf_by_item_build(rf_by_item *pairs, const rowfit_context *context, const rf_training_set *set,
                               const rf_mf *mf, rowfit_error *error)
{
    size_t processes = rf_processes(context);
    if (!(pairs->owners = rf_alloc(processes + 1, sizeof *pairs->owners)))
        return rf_out_of_memory(error);
    choose_owners(pairs->owners, processes, set, &mf->items);
    rowfit_status status = sort_own(pairs, context, set, error);
    return status == ROWFIT_OK && processes > 1 ? send_to_owners(pairs, context, &mf->items, error) : status;
}

void rf_by_item_release(rf_by_item *pairs)
{
    free(pairs->owners);
    free(pairs->starts);
    free(pairs->terms);
}
