#include "models/kmeans/lloyd.h"

#include <string.h>

#include "base/memory.h"
#include "base/sort.h"

/* Rows that differ only by rounding can change places for ever. A run ends after so many iterations with no gain. */
enum { PATIENCE = 5 };

rowfit_status rf_lloyd_create(rf_lloyd *lloyd, const rf_space *space, size_t clusters, bool at_unit_length,
                              rowfit_error *error)
{
    *lloyd = (rf_lloyd){.space = space, .all_labels = rf_alloc(space->shard.all, sizeof *lloyd->labels)};
    if (!lloyd->all_labels)
        return rf_out_of_memory(error);
    lloyd->labels = lloyd->all_labels + space->shard.first;
    rowfit_status status = rf_centroids_create(&lloyd->centroids, clusters, error);
    return status == ROWFIT_OK ? rf_sums_create(&lloyd->sums, space, clusters, at_unit_length, error) : status;
}

static void reset(rf_lloyd *lloyd)
{
    rf_sums_clear(&lloyd->sums);
    rf_lloyd_drop_search(lloyd);
}

static rowfit_status ensure_search(rf_lloyd *lloyd, rf_passes passes, rowfit_error *error)
{
    lloyd->search = lloyd->search ? lloyd->search : rf_kmeans_search_create(lloyd->space, passes);
    return lloyd->search ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_lloyd_begin(rf_lloyd *lloyd, const rf_feature_rows *centroids, rowfit_error *error)
{
    rf_centroids_view(&lloyd->centroids, lloyd->space->kernels, &centroids->array, centroids->outside);
    reset(lloyd);
    return ensure_search(lloyd, RF_MANY_PASSES, error);
}

rowfit_status rf_lloyd_count(const rf_lloyd *lloyd, uint32_t *sizes, rowfit_error *error)
{
    for (size_t row = 0; row < lloyd->space->rows.array.rows; row++)
        sizes[lloyd->labels[row]] += rf_space_includes(lloyd->space, row);
    return rf_allreduce(lloyd->space->context, sizes, lloyd->centroids.count, ROWFIT_UINT32, ROWFIT_SUM, error);
}

rowfit_status rf_lloyd_resume(rf_lloyd *lloyd, rowfit_error *error)
{
    size_t faults = 0, moved = 0;
    for (size_t row = 0; row < lloyd->space->rows.array.rows; row++)
        faults += lloyd->labels[row] >= lloyd->centroids.count;
    reset(lloyd);
    rowfit_status status =
        faults == 0 ? rf_sums_update(&lloyd->sums, lloyd->labels, &lloyd->centroids, &moved, error) : ROWFIT_OK;
    for (size_t cluster = 0; status == ROWFIT_OK && cluster < lloyd->centroids.count; cluster++)
        if (lloyd->sums.sizes[cluster] == 0)
            status = rf_fail(error, ROWFIT_E_INPUT, "the checkpoint is damaged: its labels do not fit its clusters");
    return status;
}

/* Sorts by how badly a row fits, worst first, and then by its number. */
static uint64_t key_of_fit(const rf_lloyd *lloyd, size_t row)
{
    double fit = lloyd->search->fit(lloyd->search, &lloyd->centroids, row, lloyd->labels[row], 0);
    float distance = rf_distance_of(lloyd->space, fit);
    uint32_t bits = 0;
    memcpy(&bits, &distance, sizeof bits);
    return (uint64_t)(INT32_MAX - (bits & INT32_MAX)) << 32 | (lloyd->space->shard.first + row);
}

/* Gathers the keys of the rows that fit worst, in order. Each that refilling looks at ends up alone in a cluster, so
 * one for each cluster is enough. */
static rowfit_status find_worst(const rf_lloyd *lloyd, rf_gathered *worst, rowfit_error *error)
{
    size_t rows = lloyd->space->rows.array.rows, count = 0, clusters = lloyd->centroids.count;
    uint64_t *keys = rf_alloc(2 * rows + clusters * rf_processes(lloyd->space->context), sizeof *keys);
    if (!keys)
        return rf_out_of_memory(error);
    for (size_t row = 0; row < rows; row++)
        if (rf_space_includes(lloyd->space, row))
            keys[count++] = key_of_fit(lloyd, row);
    rf_sort(keys, keys + count, count);
    rowfit_status status = rf_gather(lloyd->space->context, keys, RF_MIN(count, clusters), sizeof *keys, worst, error);
    if (status == ROWFIT_OK)
        rf_sort(worst->items, keys, worst->count);
    free(keys);
    return status;
}

/* Each empty cluster, in order, takes the row that fits worst among those that are not alone in theirs. */
static rowfit_status refill(rf_lloyd *lloyd, uint32_t *sizes, rowfit_error *error)
{
    const rf_space *space = lloyd->space;
    size_t clusters = lloyd->centroids.count, rows = space->rows.array.rows, next = 0;
    rf_gathered worst = {0};
    uint32_t *labels = rf_alloc(clusters, sizeof *labels); /* Of those rows. */
    rowfit_status status = labels ? find_worst(lloyd, &worst, error) : rf_out_of_memory(error);
    const uint64_t *keys = worst.items;
    for (size_t i = 0; i < clusters && status == ROWFIT_OK; i++)
        if ((uint32_t)keys[i] - space->shard.first < rows)
            labels[i] = lloyd->all_labels[(uint32_t)keys[i]];
    if (status == ROWFIT_OK)
        status = rf_allreduce(space->context, labels, clusters, ROWFIT_UINT32, ROWFIT_SUM, error);
    for (uint32_t cluster = 0; cluster < clusters && status == ROWFIT_OK; cluster++) {
        if (sizes[cluster] > 0)
            continue;
        while (sizes[labels[next]] < 2)
            next++;
        sizes[labels[next]]--;
        sizes[cluster]++;
        size_t row = (uint32_t)keys[next++] - space->shard.first;
        if (row < rows) {
            lloyd->labels[row] = cluster;
            lloyd->search->forget(lloyd->search, row);
        }
    }
    rf_gathered_release(&worst);
    free(labels);
    return status;
}

/* Fills zeroed `sizes` with those that the moves lead to, and counts the empty clusters into `refilled`. Collective. */
static rowfit_status foresee_sizes(rf_lloyd *lloyd, const rf_moves *moves, uint32_t *sizes, rowfit_error *error)
{
    rf_moves_count(moves, sizes);
    const rowfit_status status =
        rf_allreduce(lloyd->space->context, sizes, lloyd->centroids.count, ROWFIT_UINT32, ROWFIT_SUM, error);
    lloyd->refilled = 0;
    for (size_t cluster = 0; cluster < lloyd->centroids.count; cluster++)
        lloyd->refilled += (sizes[cluster] += lloyd->sums.sizes[cluster]) == 0;
    return status;
}

rowfit_status rf_lloyd_iterate(rf_lloyd *lloyd, size_t *moved, rowfit_error *error)
{
    rowfit_status status = ensure_search(lloyd, RF_MANY_PASSES, error);
    if (status == ROWFIT_OK)
        status = lloyd->search->assign(lloyd->search, &lloyd->centroids, lloyd->labels, error);
    if (status != ROWFIT_OK)
        return status;
    uint32_t *sizes = rf_alloc(lloyd->centroids.count, sizeof *sizes);
    rf_moves moves = {0};
    status =
        sizes ? rf_moves_find(&moves, lloyd->space, lloyd->sums.labels, lloyd->labels, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = foresee_sizes(lloyd, &moves, sizes, error);
    if (status == ROWFIT_OK && lloyd->refilled == 0)
        status = rf_sums_move(&lloyd->sums, &moves, &lloyd->centroids, moved, error);
    free(moves.rows);
    if (status == ROWFIT_OK && lloyd->refilled > 0 && (status = refill(lloyd, sizes, error)) == ROWFIT_OK)
        status = rf_sums_update(&lloyd->sums, lloyd->labels, &lloyd->centroids, moved, error);
    free(sizes);
    return status;
}

bool rf_lloyd_has_ended(const rf_lloyd *lloyd, rf_convergence *run, rf_stopping stopping, size_t moved,
                        double objective)
{
    const double gain = lloyd->space->cosine ? objective - run->objective : run->objective - objective;
    const bool is_first = ++run->iteration == 1;
    if (is_first || gain > 0) {
        run->gained_at = run->iteration;
        run->objective = objective;
    }
    const bool is_settled = !is_first && stopping.tolerance > 0 && lloyd->refilled == 0 &&
                            gain < stopping.tolerance * rf_sums_lesser_part(&lloyd->sums, objective);
    return is_settled || moved == 0 || run->iteration == stopping.max_iter ||
           run->iteration - run->gained_at >= PATIENCE;
}

rowfit_status rf_lloyd_finish(rf_lloyd *lloyd, rowfit_error *error)
{
    bool may_change = lloyd->refilled > 0;
    for (size_t cluster = 0; cluster < lloyd->centroids.count; cluster++)
        may_change |= lloyd->centroids.moved[cluster];
    rowfit_status status = ensure_search(lloyd, RF_ONE_PASS, error);
    if (status == ROWFIT_OK && may_change)
        status = lloyd->search->assign(lloyd->search, &lloyd->centroids, lloyd->labels, error);
    return status;
}

void rf_lloyd_drop_search(rf_lloyd *lloyd)
{
    rf_kmeans_search_free(lloyd->search);
    lloyd->search = NULL;
}

void rf_lloyd_release(rf_lloyd *lloyd)
{
    rf_kmeans_search_free(lloyd->search);
    rf_sums_release(&lloyd->sums);
    rf_centroids_release(&lloyd->centroids);
    free(lloyd->all_labels);
}
