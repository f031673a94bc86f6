#include "models/kmeans/changes.h"

#include <string.h>

#include "base/sort.h"

rowfit_status rf_changes_create(rf_changes *changes, const rf_space *space, size_t count, rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    *changes = (rf_changes){.space = space, .count = count};
    if (array->sparse)
        changes->sparse = rf_alloc(count, sizeof *changes->sparse);
    else
        changes->dense = rf_alloc(count, array->columns * sizeof *changes->dense);
    return changes->sparse || changes->dense ? ROWFIT_OK : rf_out_of_memory(error);
}

/* `shares` has room for a number for each process, and one more. */
static rowfit_status exchange_lists(rf_changes *changes, uint64_t *shares, rowfit_error *error)
{
    const rowfit_context *context = changes->space->context;
    size_t count = changes->count, processes = rf_processes(context);
    uint64_t *own = changes->starts + rf_rank(context) * count;
    for (size_t i = 0; i < count; i++)
        own[i] = changes->sparse[i].count;
    for (size_t process = 0; process <= processes; process++)
        shares[process] = process * count;
    rowfit_status status = rf_spread(context, changes->starts, sizeof *changes->starts, shares, error);
    rf_counts_to_starts(changes->starts, processes * count);
    for (size_t process = 0; process <= processes; process++)
        shares[process] = changes->starts[process * count];
    double bytes = (double)shares[processes] * (sizeof *changes->features + sizeof *changes->values);
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, bytes, "exchanging the changes", error);
    if (status != ROWFIT_OK)
        return status;
    changes->features = rf_alloc_aligned(shares[processes], sizeof *changes->features);
    changes->values = rf_alloc_aligned(shares[processes], sizeof *changes->values);
    if (!changes->features || !changes->values)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        rf_sum list = changes->sparse[i];
        if (list.count > 0) {
            memcpy(changes->features + own[i], list.indices, list.count * sizeof *list.indices);
            memcpy(changes->values + own[i], list.sums, list.count * sizeof *list.sums);
        }
        rf_sum_release(&list);
        changes->sparse[i] = (rf_sum){0};
    }
    status = rf_spread(context, changes->features, sizeof *changes->features, shares, error);
    return status == ROWFIT_OK ? rf_spread(context, changes->values, sizeof *changes->values, shares, error) : status;
}

rowfit_status rf_changes_exchange(rf_changes *changes, rowfit_error *error)
{
    const rowfit_context *context = changes->space->context;
    if (changes->dense)
        return rf_allreduce(context, changes->dense, changes->count * changes->space->rows.array.columns, ROWFIT_INT64,
                            ROWFIT_SUM, error);
    uint64_t *shares = rf_alloc(rf_processes(context) + 1, sizeof *shares);
    changes->starts = rf_alloc(rf_processes(context) * changes->count + 1, sizeof *changes->starts);
    rowfit_status status = shares && changes->starts ? exchange_lists(changes, shares, error) : rf_out_of_memory(error);
    free(shares);
    return status;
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
