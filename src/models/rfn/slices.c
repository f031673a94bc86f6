#include "models/rfn/slices.h"

enum { PARTS = 6, PARTS_FOR_SCALES = 2 };

typedef struct {
    rowfit_buffer at[PARTS];
    size_t count;
} part_list;

static part_list parts_of(const rf_slices *slices, const rf_code_sums *sums)
{
    return (part_list){{sums->means, sums->variances, sums->zeros, sums->squares, sums->products, sums->moments},
                       slices->is_for_update ? PARTS : PARTS_FOR_SCALES};
}

size_t rf_slice_count(size_t rows, size_t most_rows)
{
    size_t count = 1;
    while (rf_divide_up(rows, count) > most_rows)
        count *= 2;
    return count;
}

static size_t first_place(const rf_slices *slices, size_t slice)
{
    return slices->places.begin + rf_portion(slices->places.end - slices->places.begin, slice, slices->count);
}

static size_t process_of(const rf_slices *slices, size_t slice)
{
    return rf_portion(rf_processes(slices->feed->context), slice, slices->count);
}

static size_t first_slice(const rf_slices *slices, size_t process)
{
    return rf_divide_up(process * slices->count, rf_processes(slices->feed->context));
}

static size_t size_of(rf_range run)
{
    return run.end - run.begin;
}

static bool is_left(rf_range run)
{
    return run.begin / size_of(run) % 2 == 0;
}

static rf_code_sums *push(rf_slices *slices, rf_range run)
{
    rowfit_device *device = slices->batch->device;
    const size_t units = slices->units, features = slices->feed->array->columns;
    rf_code_sums *sums = slices->held + slices->top++;
    sums->slices = run;
    if (sums->means.values)
        return sums;
    sums->means = rowfit_buffer_create(device, 1, units);
    sums->variances = rowfit_buffer_create(device, 1, units);
    if (slices->is_for_update) {
        sums->zeros = rowfit_buffer_create(device, 1, units);
        sums->squares = rowfit_buffer_create(device, 1, features);
        sums->products = rowfit_buffer_create(device, features, units);
        sums->moments = rowfit_buffer_create(device, units, units);
    }
    return sums;
}

/* Adds `right` to `left`, and spoils it. The variances are merged as by Chan, Golub and LeVeque. */
static void merge(const rf_slices *slices, rf_code_sums *left, const rf_code_sums *right)
{
    rowfit_device *device = slices->batch->device;
    const size_t end = first_place(slices, right->slices.end);
    const float fraction = (float)(end - first_place(slices, right->slices.begin)) /
                           (float)(end - first_place(slices, left->slices.begin));
    rowfit_ops_axpy(device, fraction, right->variances, 1 - fraction, left->variances);
    rf_ops_combine(device, (rf_formula){.rule = RF_RULE_SQUARED_DIFFERENCE}, right->means, rf_cells_of(left->means),
                   right->variances);
    rowfit_ops_axpy(device, fraction * (1 - fraction), right->variances, 1, left->variances);
    rowfit_ops_axpy(device, fraction, right->means, 1 - fraction, left->means);
    const part_list to = parts_of(slices, left), from = parts_of(slices, right);
    for (size_t i = PARTS_FOR_SCALES; i < to.count; i++)
        rowfit_ops_axpy(device, 1, from.at[i], 1, to.at[i]);
    left->slices.end = right->slices.end;
}

static void merge_pairs(rf_slices *slices)
{
    for (; slices->top >= slices->bottom + 2; slices->top--) {
        rf_code_sums *left = slices->held + slices->top - 2;
        if (size_of(left->slices) != size_of(left[1].slices) || !is_left(left->slices))
            return;
        merge(slices, left, left + 1);
    }
}

static size_t message_floats(const rf_slices *slices)
{
    const size_t units = slices->units, features = slices->feed->array->columns;
    return 2 * units + (slices->is_for_update ? units + features + (features + units) * units : 0);
}

static void copy_message(const rf_slices *slices, const rf_code_sums *sums, bool is_leaving, float *message)
{
    const part_list parts = parts_of(slices, sums);
    for (const rowfit_buffer *part = parts.at; part < parts.at + parts.count;
         message += part->rows * part->columns, part++)
        if (is_leaving)
            rowfit_ops_download(slices->batch->device, *part, message);
        else
            rowfit_ops_upload(slices->batch->device, message, *part);
}

/* The sum of a run of slices is kept by the process of its first. This pairs the runs of one size that lie apart. */
static void merge_level(rf_slices *slices, size_t size)
{
    rowfit_device *device = slices->batch->device;
    const size_t floats = message_floats(slices);
    const bool holds_any = slices->top > slices->bottom;
    const rf_range first = slices->held[slices->bottom].slices, last = slices->held[slices->top - holds_any].slices;
    const bool sends = holds_any && size_of(first) == size && !is_left(first);
    const bool receives = holds_any && size_of(last) == size && is_left(last);
    rf_transfer transfers[2];
    size_t count = 0;
    if (sends) {
        copy_message(slices, slices->held + slices->bottom++, true, slices->message);
        transfers[count++] =
            (rf_transfer){(int)process_of(slices, first.begin - size), true, slices->message, floats * sizeof(float)};
    }
    if (receives)
        transfers[count++] =
            (rf_transfer){(int)process_of(slices, last.end), false, slices->message + floats, floats * sizeof(float)};
    if (rf_device_status(device) != ROWFIT_OK ||
        rf_exchange(slices->feed->context, transfers, count, &device->engine->failure) != ROWFIT_OK || !receives)
        return;
    copy_message(slices, push(slices, (rf_range){last.end, last.end + size}), false, slices->message + floats);
    merge_pairs(slices);
}

static void share_sums(rf_slices *slices)
{
    rowfit_device *device = slices->batch->device;
    const rowfit_context *context = slices->feed->context;
    const size_t floats = message_floats(slices);
    if (!slices->message && !(slices->message = rf_alloc(floats, 2 * sizeof *slices->message)))
        (void)rf_device_fail(device, ROWFIT_E_MEMORY, "out of memory");
    for (size_t size = 1; size < slices->count && rf_device_status(device) == ROWFIT_OK; size *= 2)
        merge_level(slices, size);
    slices->bottom = slices->top = 0;
    const rf_code_sums *all = push(slices, (rf_range){0, slices->count});
    if (rf_device_status(device) == ROWFIT_OK && rf_rank(context) == 0)
        copy_message(slices, all, true, slices->message);
    if (rf_device_status(device) == ROWFIT_OK &&
        rf_broadcast(context, slices->message, floats * sizeof(float), 0, &device->engine->failure) == ROWFIT_OK &&
        rf_rank(context) > 0)
        copy_message(slices, all, false, slices->message);
}

const rf_code_sums *rf_slices_sum(rf_slices *slices, rf_range places, size_t count, rf_slice_summer *sum,
                                  const void *job)
{
    rowfit_device *device = slices->batch->device;
    rf_feed *feed = slices->feed;
    const size_t processes = rf_processes(feed->context), rank = rf_rank(feed->context);
    slices->places = places;
    slices->count = count;
    slices->bottom = slices->top = 0;
    for (size_t round = 0; round < rf_divide_up(count, processes) && rf_device_status(device) == ROWFIT_OK; round++) {
        for (size_t process = 0; process < processes; process++) {
            const size_t slice = first_slice(slices, process) + round;
            feed->wanted[process] = slice < first_slice(slices, process + 1)
                                        ? (rf_range){first_place(slices, slice), first_place(slices, slice + 1)}
                                        : (rf_range){0};
        }
        if (rf_abandons(feed->context, slices->may_abandon))
            (void)rf_device_fail(device, ROWFIT_E_CANCELLED, "interrupted");
        rf_feed_load(feed, slices->batch);
        const size_t slice = first_slice(slices, rank) + round;
        if (size_of(feed->wanted[rank]) > 0 && rf_device_status(device) == ROWFIT_OK) {
            sum(job, feed->wanted[rank].begin, push(slices, (rf_range){slice, slice + 1}));
            merge_pairs(slices);
        }
    }
    if (processes > 1)
        share_sums(slices);
    return slices->held;
}

void rf_slices_release(rf_slices *slices)
{
    for (const rf_code_sums *sums = slices->held; sums < slices->held + RF_MOST_SUMS && sums->means.values; sums++) {
        const part_list parts = parts_of(slices, sums);
        for (size_t i = 0; i < parts.count; i++)
            rowfit_buffer_free(slices->batch->device, parts.at[i]);
    }
    free(slices->message);
}
