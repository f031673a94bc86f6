#include "models/rfn/epoch.h"

#include "base/random.h"

/* Of a slice's rows and codes. A GPU needs larger products to be busy. */
enum { SLICE_CELLS = 1 << 22, GPU_SLICE_CELLS = 1 << 28, FEWEST_SLICE_ROWS = 1024 };

/* A disk reads runs far faster than single rows. They grow only while an epoch and a batch each have so many. */
enum { FEWEST_RUNS = 1 << 16, FEWEST_RUNS_IN_BATCH = 64 };

/* Of a row in a unit's first weights, and of all the rows together. Similar rows make units that fire together, so
 * without the second limit many units would start far above the data. */
static const float most_row_weight = 0.05F, most_total_weight = 4;

/* Each slice's sums have a cell for each unit and each unit or feature, and must cost little beside its products. */
static size_t most_slice_rows(const rf_network *network, bool is_sparse, size_t row_cells)
{
    const size_t cells = rf_device_is_remote(network->device) ? GPU_SLICE_CELLS : SLICE_CELLS;
    const size_t rows = cells / (network->units + row_cells * (is_sparse ? RF_SPARSE_BATCH_WORDS : 1));
    return RF_MAX(RF_MAX(rows, is_sparse ? network->features : 0), RF_MAX(2 * network->units, FEWEST_SLICE_ROWS));
}

void rf_epochs_start(rf_epochs *epochs, rf_network *network, const rf_array *rows, const float *means,
                     bool may_shuffle_runs)
{
    rowfit_device *device = network->device;
    const rowfit_rfn_options *options = network->options;
    epochs->network = network;
    uint64_t cells = rf_array_cells(rows);
    if (rf_feed_create(&epochs->feed, device->context, rows, &device->engine->failure) != ROWFIT_OK ||
        rf_add_up(device->context, &cells, 1, &device->engine->failure) != ROWFIT_OK)
        return;
    const size_t all = rf_feed_rows(&epochs->feed);
    epochs->updates = options->batch > 0 ? rf_divide_up(all, (size_t)options->batch) : 1;
    if (options->normalize == ROWFIT_RFN_STD)
        epochs->updates = RF_MIN(epochs->updates, all / 2);
    const size_t batch_rows = rf_divide_up(all, epochs->updates);
    epochs->slice_count = rf_slice_count(batch_rows, most_slice_rows(network, rows->sparse, cells / all));
    epochs->run_rows = may_shuffle_runs ? RF_MAX(RF_MIN(all / FEWEST_RUNS, batch_rows / FEWEST_RUNS_IN_BATCH), 1) : 1;

    const bool shuffles = options->shuffle && epochs->updates > 1;
    device->outside += shuffles ? (double)all * sizeof *epochs->order * (epochs->slice_count > 1 ? 2 : 1) : 0;
    const size_t slice_rows = rf_divide_up(batch_rows, epochs->slice_count);
    const rf_batch_mode mode =
        rf_network_start(network, slice_rows, epochs->slice_count > 1, rows->sparse) | RF_BATCH_OF_SHARD;
    epochs->batch = rf_batch_create(device, rows, slice_rows, means, mode);
    if (epochs->batch && epochs->batch->is_sparse && options->noise_rate > 0)
        epochs->noisy = rf_batch_create(device, rows, slice_rows, means, mode);
    epochs->slices = (rf_slices){&epochs->feed, epochs->batch, network->units, .is_for_update = true};
    if (shuffles && rf_device_status(device) == ROWFIT_OK && !(epochs->order = rf_alloc(all, sizeof *epochs->order)))
        (void)rf_device_fail(device, ROWFIT_E_MEMORY, "out of memory");
}

/* The batches' sizes differ by at most one, and the longer come first. */
static size_t batch_start(const rf_epochs *epochs, size_t index)
{
    const size_t rows = rf_feed_rows(&epochs->feed);
    return index * (rows / epochs->updates) + RF_MIN(index, rows % epochs->updates);
}

static void shuffle(const rf_epochs *epochs, uint32_t epoch)
{
    const size_t rows = rf_feed_rows(&epochs->feed), length = epochs->run_rows, runs = rf_divide_up(rows, length);
    rf_random_permutation((rf_stream){epochs->network->options->seed, RF_DRAW_EXAMPLE_ORDER, epoch}, epochs->order,
                          (uint32_t)runs);
    for (size_t run = runs, place = rows; length > 1 && run-- > 0;) {
        const size_t first = epochs->order[run] * length;
        for (size_t row = RF_MIN(first + length, rows); row-- > first;)
            epochs->order[--place] = (uint32_t)row;
    }
}

void rf_epochs_add_rows_to_weights(rf_epochs *epochs)
{
    const rf_network *network = epochs->network;
    rowfit_device *device = network->device;
    const size_t all = rf_feed_rows(&epochs->feed), count = RF_MIN(network->units, network->codes.rows);
    uint32_t *rows = rf_alloc(count, sizeof *rows);
    if (!rows) {
        (void)rf_device_fail(device, ROWFIT_E_MEMORY, "out of memory");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t first = rf_portion(all, i, count);
        rows[i] = (uint32_t)(first + rf_random_below((rf_stream){network->options->seed, RF_DRAW_FIRST_ROWS, i}, 0,
                                                     rf_portion(all, i + 1, count) - first));
    }
    for (size_t process = 0; process < rf_processes(epochs->feed.context); process++)
        epochs->feed.wanted[process] = (rf_range){0, count};
    epochs->feed.order = rows;
    epochs->feed.order_size = count;
    rf_feed_load(&epochs->feed, epochs->batch);
    epochs->feed.order = NULL;
    const rowfit_buffer picks = rf_top_rows(network->codes, count);
    rowfit_ops_identity(device, picks);
    const float weight = RF_MIN(most_row_weight, most_total_weight / (float)count);
    rowfit_ops_multiply_batch(device, weight, epochs->batch, ROWFIT_TRANSPOSED, picks, 1, network->weights);
    free(rows);
}

/* Puts the rows of each batch in order. Most of a slice then lies with the process that sums it. */
static void sort_batches(const rf_epochs *epochs)
{
    const size_t rows = rf_feed_rows(&epochs->feed);
    uint32_t *batch_of = rf_alloc(rows + epochs->updates, sizeof *batch_of);
    if (!batch_of) {
        (void)rf_device_fail(epochs->network->device, ROWFIT_E_MEMORY, "out of memory");
        return;
    }
    uint32_t *next = batch_of + rows;
    for (uint32_t index = 0; index < epochs->updates; index++) {
        next[index] = (uint32_t)batch_start(epochs, index);
        for (size_t place = next[index], end = batch_start(epochs, index + (size_t)1); place < end; place++)
            batch_of[epochs->order[place]] = index;
    }
    for (size_t row = 0; row < rows; row++)
        epochs->order[next[batch_of[row]]++] = (uint32_t)row;
    free(batch_of);
}

typedef struct {
    const rf_epochs *epochs;
    uint32_t epoch;
    size_t rows; /* Of the whole batch. */
} updating;

/* Completes the rows that have just been loaded. */
static rf_loaded_rows take_input(const updating *job, size_t place)
{
    const rf_epochs *epochs = job->epochs;
    const rowfit_rfn_options *options = epochs->network->options;
    const rowfit_draw draw = {options->seed, job->epoch, place};
    if (epochs->noisy)
        rf_batch_load_dropped(epochs->noisy, epochs->batch,
                              &(const rf_map){{RF_RULE_DROPOUT, .a = (float)options->noise_rate},
                                              .draw = draw,
                                              .stream = RF_INPUT_STREAM});
    return (rf_loaded_rows){epochs->batch, epochs->noisy, draw};
}

static void sum_slice(const void *argument, size_t place, const rf_code_sums *sums)
{
    const updating *job = argument;
    rf_network_sum(job->epochs->network, take_input(job, place), job->rows, sums);
}

/* Every process makes the whole update of a batch that is one slice. */
static void update(rf_epochs *epochs, uint32_t epoch, size_t index)
{
    const rf_network *network = epochs->network;
    const rowfit_rfn_options *options = network->options;
    const double left = 1 - (epoch + (double)index / (double)epochs->updates) / (double)options->epochs;
    const double pace = left < options->cooling ? left / options->cooling : 1;
    const rf_range places = {batch_start(epochs, index), batch_start(epochs, index + 1)};
    const updating job = {epochs, epoch, places.end - places.begin};
    if (epochs->slice_count > 1) {
        rf_network_find_encoder(network);
        const rf_code_sums *sums = rf_slices_sum(&epochs->slices, places, epochs->slice_count, sum_slice, &job);
        rf_network_update_by_sums(network, sums, job.rows, pace);
        return;
    }
    for (size_t process = 0; process < rf_processes(epochs->feed.context); process++)
        epochs->feed.wanted[process] = places;
    rf_feed_load(&epochs->feed, epochs->batch);
    if (rf_device_status(network->device) == ROWFIT_OK)
        rf_network_update(network, take_input(&job, places.begin), pace);
}

void rf_epochs_run(rf_epochs *epochs, uint32_t epoch, bool may_abandon)
{
    rowfit_device *device = epochs->network->device;
    if (epochs->order)
        shuffle(epochs, epoch);
    if (epochs->order && epochs->slice_count > 1)
        sort_batches(epochs);
    epochs->feed.order = epochs->order;
    epochs->feed.order_size = rf_feed_rows(&epochs->feed);
    epochs->slices.may_abandon = may_abandon;
    for (size_t index = 0; index < epochs->updates && rf_device_status(device) == ROWFIT_OK; index++) {
        if (rf_abandons(device->context, may_abandon))
            (void)rf_device_fail(device, ROWFIT_E_CANCELLED, "interrupted");
        else
            update(epochs, epoch, index);
    }
    epochs->feed.order = NULL;
}

void rf_epochs_end(rf_epochs *epochs)
{
    rf_slices_release(&epochs->slices);
    rowfit_batch_free(epochs->batch);
    rowfit_batch_free(epochs->noisy);
    epochs->slices = (rf_slices){0};
    epochs->batch = epochs->noisy = NULL;
}

void rf_epochs_release(rf_epochs *epochs)
{
    rf_epochs_end(epochs);
    rf_feed_release(&epochs->feed);
    free(epochs->order);
}
