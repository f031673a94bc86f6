#include "models/kmeans/seed.h"

#include "base/memory.h"
#include "models/kmeans/seeding.h"

/* Up to so much work, as rows by columns by clusters, one row at a time takes milliseconds. An index of the columns
 * keeps it as fast as rounds for up to so many sparse clusters, but more cells may have no room for one. */
enum { SMALL_WORK = 1 << 24, FEW_SPARSE_CLUSTERS = 128, MOST_INDEXED_CELLS = 1 << 24 };

rf_seed_method rf_seed_method_for(const rf_space *space, size_t count)
{
    const rf_array *array = &space->rows.array;
    const double work = (double)space->shard.all * (double)array->columns * (double)count;
    return work <= SMALL_WORK ||
                   (array->sparse && count <= FEW_SPARSE_CLUSTERS && space->all_cells <= MOST_INDEXED_CELLS)
               ? RF_SEED_GREEDY
               : RF_SEED_ROUNDS;
}

double rf_seed_memory(const rf_space *space, rf_seed_method method, size_t count)
{
    return (double)space->shard.all + (method == RF_SEED_GREEDY   ? rf_seed_greedy_memory(space, count)
                                       : method == RF_SEED_ROUNDS ? rf_seed_rounds_memory(space, count)
                                                                  : 0);
}

static size_t draw_among_all(const rf_seeding *seeding, size_t step)
{
    const rf_stream stream = rf_seeding_stream(seeding, RF_DRAW_SEED_ROWS, step);
    for (uint32_t attempt = 0;; attempt++) {
        const size_t row = rf_random_below(stream, attempt, seeding->space->shard.all);
        if (seeding->eligible[row])
            return row;
    }
}

static uint32_t own_number(const rf_space *space, size_t row)
{
    return row - space->shard.first < space->rows.array.rows ? (uint32_t)(row - space->shard.first) : RF_ABSENT;
}

uint32_t rf_seeding_draw(const rf_seeding *seeding, size_t step)
{
    return own_number(seeding->space, draw_among_all(seeding, step));
}

rowfit_status rf_seeding_report(rf_seeding *seeding, size_t done, rowfit_error *error)
{
    rf_space_report(seeding->space, &seeding->reported_at, "k-means++", done, seeding->count);
    return rf_space_status(seeding->space, error);
}

static rowfit_status choose_rows(rf_seeding *seeding, rf_seed_method method, rowfit_error *error)
{
    const rf_space *space = seeding->space;
    for (size_t row = 0; row < space->rows.array.rows; row++)
        seeding->eligible[space->shard.first + row] = rf_space_includes(space, row);
    const rowfit_status status =
        rf_spread_own(space->context, seeding->eligible, sizeof *seeding->eligible, space->rows.array.rows, error);
    if (status != ROWFIT_OK)
        return status;
    if (method != RF_SEED_RANDOM)
        return (method == RF_SEED_GREEDY ? rf_seed_greedily : rf_seed_in_rounds)(seeding, error);

    for (size_t step = 0; step < seeding->count; step++) {
        const size_t row = draw_among_all(seeding, step);
        seeding->rows[step] = own_number(space, row);
        seeding->eligible[row] = false;
    }
    return ROWFIT_OK;
}

rowfit_status rf_seed(const rf_space *space, rf_seed_method method, uint64_t seed, uint32_t restart, size_t count,
                      rf_feature_rows *start, rowfit_error *error)
{
    rf_seeding seeding = {space,
                          seed,
                          restart,
                          count,
                          rf_alloc(count, sizeof *seeding.rows),
                          rf_alloc(space->shard.all, sizeof *seeding.eligible),
                          rf_machine_seconds()};
    rowfit_status status =
        seeding.rows && seeding.eligible ? choose_rows(&seeding, method, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_space_centroids_at(space, seeding.rows, count, start, error);
    free(seeding.rows);
    free(seeding.eligible);
    return status;
}
