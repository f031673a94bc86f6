#include "models/kmeans/potential.h"

enum { MASS_BITS = 30 };

bool rf_distances_create(rf_distances *own, const rf_potential *potential)
{
    *own = (rf_distances){rf_alloc_aligned(potential->space->rows.array.rows, sizeof *own->distances),
                          rf_alloc(potential->pieces, sizeof *own->totals),
                          rf_alloc(potential->pieces, sizeof *own->peaks)};
    return own->distances && own->totals && own->peaks;
}

void rf_distances_release(const rf_distances *own)
{
    free(own->distances);
    free(own->totals);
    free(own->peaks);
}

rowfit_status rf_potential_create(rf_potential *potential, const rf_space *space, size_t piece_rows,
                                  rowfit_error *error)
{
    *potential = (rf_potential){space, piece_rows, .pieces = rf_divide_up(space->rows.array.rows, piece_rows)};
    if (!rf_distances_create(&potential->now, potential))
        return rf_out_of_memory(error);
    for (size_t row = 0; row < space->rows.array.rows; row++)
        potential->now.distances[row] = rf_space_includes(space, row) ? INFINITY : 0;
    return ROWFIT_OK;
}

void rf_potential_release(rf_potential *potential)
{
    rf_distances_release(&potential->now);
    free(potential->shards);
}

void rf_potential_weigh(const rf_potential *potential, const rf_distances *own, size_t piece)
{
    const rf_range rows = rf_potential_piece(potential, piece);
    own->totals[piece] =
        potential->space->kernels->limit_and_weigh(own->distances + rows.begin, potential->now.distances + rows.begin,
                                                   rows.end - rows.begin, potential->scale, own->peaks + piece);
}

uint64_t rf_potential_own_total(const rf_potential *potential, const rf_distances *own)
{
    uint64_t total = 0;
    for (size_t piece = 0; piece < potential->pieces; piece++)
        total += own->totals[piece];
    return total;
}

/* The scale follows the greatest distance down, so that an outlier, once chosen, does not leave all others no mass. */
rowfit_status rf_potential_update(rf_potential *potential, rowfit_error *error)
{
    const rowfit_context *context = potential->space->context;
    float peak = 0;
    int exponent = 0;
    for (size_t piece = 0; piece < potential->pieces; piece++)
        peak = RF_MAX(peak, potential->now.peaks[piece]);
    const rowfit_status status = rf_allreduce(context, &peak, 1, ROWFIT_FLOAT, ROWFIT_MAX, error);
    frexpf(peak, &exponent);
    const float scale = ldexpf(1, RF_MIN(MASS_BITS - exponent, 120));
    const bool has_changed = scale != potential->scale;
    potential->scale = scale;
    for (size_t piece = 0; piece < potential->pieces && has_changed; piece++)
        rf_potential_weigh(potential, &potential->now, piece);
    free(potential->shards);
    potential->shards = NULL;
    return status == ROWFIT_OK
               ? rf_starts(context, rf_potential_own_total(potential, &potential->now), &potential->shards, error)
               : status;
}

uint64_t rf_potential_total(const rf_potential *potential)
{
    return potential->shards ? potential->shards[rf_processes(potential->space->context)] : 0;
}

/* It is the row whose mass covers a random point, with the masses laid end to end. */
uint32_t rf_potential_draw(const rf_potential *potential, rf_stream stream, uint32_t index)
{
    const uint64_t *own = potential->shards + rf_rank(potential->space->context);
    uint64_t target = rf_random_below(stream, index, rf_potential_total(potential));
    if (target < own[0] || target >= own[1])
        return RF_ABSENT;
    size_t piece = 0;
    for (target -= own[0]; target >= potential->now.totals[piece]; piece++)
        target -= potential->now.totals[piece];
    size_t row = piece * potential->piece_rows;
    for (; target >= rf_potential_mass(potential, row); row++)
        target -= rf_potential_mass(potential, row);
    return (uint32_t)row;
}
