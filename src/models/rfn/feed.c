#include "models/rfn/feed.h"

#include <string.h>

#include "base/sort.h"
#include "data/blocks.h"

rowfit_status rf_feed_create(rf_feed *feed, const rowfit_context *context, const rf_array *array, rowfit_error *error)
{
    *feed = (rf_feed){context, array, .wanted = rf_alloc(rf_processes(context), sizeof *feed->wanted)};
    return feed->wanted ? rf_starts(context, array->rows, &feed->starts, error) : rf_out_of_memory(error);
}

void rf_feed_release(rf_feed *feed)
{
    free(feed->starts);
    free(feed->wanted);
    free(feed->picks);
    rf_array_release(&feed->leaving);
    rf_array_release(&feed->arrived);
}

static size_t row_at(const rf_feed *feed, size_t place)
{
    return feed->order ? feed->order[place] : place;
}

static bool holds(const rf_feed *feed, size_t process, size_t row)
{
    return row >= feed->starts[process] && row < feed->starts[process + 1];
}

static size_t holder_of(const rf_feed *feed, size_t row)
{
    size_t low = 0;
    for (size_t rest = rf_processes(feed->context) - 1; rest > 0; rest /= 2)
        low += feed->starts[low + rest / 2 + 1] <= row ? rest - rest / 2 : 0;
    return low;
}

/* Every process finds the same answer. */
static bool rows_travel(const rf_feed *feed)
{
    const size_t processes = rf_processes(feed->context);
    for (size_t process = 0; process < processes && processes > 1; process++)
        for (size_t place = feed->wanted[process].begin; place < feed->wanted[process].end; place++)
            if (!holds(feed, process, row_at(feed, place)))
                return true;
    return false;
}

/* Adds to the picks this process's rows among some places. False if memory runs out. */
static bool pick_own(rf_feed *feed, rf_range places, size_t *count)
{
    const size_t rank = rf_rank(feed->context);
    if (!rf_reserve(&feed->picks, &feed->pick_capacity, *count + places.end - places.begin, sizeof *feed->picks))
        return false;
    for (size_t place = places.begin; place < places.end; place++)
        if (holds(feed, rank, row_at(feed, place)))
            feed->picks[(*count)++] = (uint32_t)(row_at(feed, place) - feed->starts[rank]);
    return true;
}

typedef struct {
    const rf_feed *feed;
    uint64_t *leaving, *arriving; /* Where the rows for each process start, and those from each; and then the ends. */
    rf_transfer *transfers;
} trading;

/* Sends the items that stand for the leaving rows: one for each row, or with `by_cells` for each cell. */
static rowfit_status trade(const trading *job, bool by_cells, size_t size, void *from, void *to, rowfit_error *error)
{
    const rf_feed *feed = job->feed;
    size_t count = 0;
    for (size_t peer = 0; peer < rf_processes(feed->context); peer++) {
        size_t sent[2], received[2];
        for (size_t edge = 0; edge < 2; edge++) {
            sent[edge] =
                by_cells ? rf_array_start(&feed->leaving, job->leaving[peer + edge]) : job->leaving[peer + edge];
            received[edge] =
                by_cells ? rf_array_start(&feed->arrived, job->arriving[peer + edge]) : job->arriving[peer + edge];
        }
        const rf_transfer out = {(int)peer, true, (char *)from + sent[0] * size, (sent[1] - sent[0]) * size},
                          in = {(int)peer, false, (char *)to + received[0] * size, (received[1] - received[0]) * size};
        if (peer == rf_rank(feed->context)) {
            memcpy((char *)to + received[0] * size, (char *)from + sent[0] * size, (sent[1] - sent[0]) * size);
            continue;
        }
        if (sent[1] > sent[0])
            job->transfers[count++] = out;
        if (received[1] > received[0])
            job->transfers[count++] = in;
    }
    return rf_exchange(feed->context, job->transfers, count, error);
}

/* Gives the sparse rows that arrive their starts. */
static rowfit_status trade_lengths(const trading *job, size_t rows, rowfit_error *error)
{
    const rf_array *leaving = &job->feed->leaving;
    uint64_t *lengths = rf_alloc(leaving->rows, sizeof *lengths);
    for (size_t row = 0; lengths && row < leaving->rows; row++)
        lengths[row] = leaving->starts[row + 1] - leaving->starts[row];
    const rowfit_status status = lengths ? trade(job, false, sizeof *lengths, lengths, job->feed->arrived.starts, error)
                                         : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        rf_counts_to_starts(job->feed->arrived.starts, rows);
    free(lengths);
    return status;
}

static rowfit_status trade_rows(rf_feed *feed, const trading *job, size_t rows, rowfit_error *error)
{
    rf_array *arrived = &feed->arrived;
    arrived->rows = 0;
    arrived->columns = feed->array->columns;
    arrived->sparse = feed->array->sparse;
    rowfit_status status = rf_array_reserve(arrived, rows, 0, error);
    if (status == ROWFIT_OK && arrived->sparse)
        status = trade_lengths(job, rows, error);
    if (status == ROWFIT_OK)
        status = rf_array_reserve(arrived, rows, rf_array_start(arrived, rows), error);
    if (status == ROWFIT_OK)
        status = trade(job, true, sizeof(float), feed->leaving.values, arrived->values, error);
    if (status == ROWFIT_OK && arrived->sparse)
        status = trade(job, true, sizeof(uint32_t), feed->leaving.indices, arrived->indices, error);
    arrived->rows = status == ROWFIT_OK ? rows : 0;
    return status;
}

/* Fills `arrived` with the wanted rows, in order of their holders, and the picks with the number there of each. */
static rowfit_status fetch(rf_feed *feed, const trading *job, rowfit_error *error)
{
    const size_t processes = rf_processes(feed->context);
    const rf_range own = feed->wanted[rf_rank(feed->context)];
    for (size_t peer = 0, count = 0; peer < processes; job->leaving[++peer] = count)
        if (!pick_own(feed, feed->wanted[peer], &count))
            return rf_out_of_memory(error);
    for (size_t place = own.begin; place < own.end; place++)
        job->arriving[holder_of(feed, row_at(feed, place))]++;
    rf_counts_to_starts(job->arriving, processes);

    rowfit_status status = rf_array_pick(feed->array, (size_t)feed->context->options.threads, feed->picks,
                                         job->leaving[processes], &feed->leaving, error);
    if (status == ROWFIT_OK)
        status = trade_rows(feed, job, own.end - own.begin, error);
    for (size_t place = own.begin; place < own.end && status == ROWFIT_OK; place++)
        feed->picks[place - own.begin] = (uint32_t)job->arriving[holder_of(feed, row_at(feed, place))]++;
    return status;
}

static rowfit_status load_travelled(rf_feed *feed, rowfit_batch *batch, size_t count, rowfit_error *error)
{
    const size_t processes = rf_processes(feed->context);
    const trading job = {feed, rf_alloc(processes + 1, sizeof *job.leaving),
                         rf_alloc(processes + 1, sizeof *job.arriving), rf_alloc(processes, 2 * sizeof *job.transfers)};
    const rowfit_status status =
        job.leaving && job.arriving && job.transfers ? fetch(feed, &job, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK && count > 0)
        rf_batch_load_from(batch, &feed->arrived, feed->picks, 0, count);
    free(job.leaving);
    free(job.arriving);
    free(job.transfers);
    return status;
}

void rf_feed_load(rf_feed *feed, rowfit_batch *batch)
{
    rowfit_error *failure = &batch->device->engine->failure;
    const size_t rank = rf_rank(feed->context);
    const rf_range own = feed->wanted[rank];
    size_t count = own.end - own.begin, picked = 0;
    if (rf_device_status(batch->device) != ROWFIT_OK)
        return;
    const size_t places = feed->order ? feed->order_size : rf_feed_rows(feed);
    /* The places that follow are most often the next to be wanted. */
    if (feed->array->disk_values && pick_own(feed, (rf_range){own.end, RF_MIN(own.end + count, places)}, &picked))
        rf_array_prefetch(feed->array, feed->picks, picked);

    picked = 0;
    if (rows_travel(feed))
        (void)load_travelled(feed, batch, count, failure);
    else if (count > 0 && !feed->order)
        rf_batch_load_from(batch, feed->array, NULL, own.begin - feed->starts[rank], count);
    else if (!pick_own(feed, own, &picked))
        (void)rf_out_of_memory(failure);
    else if (count > 0)
        rf_batch_load_from(batch, feed->array, feed->picks, 0, count);
}
