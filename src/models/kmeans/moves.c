#include "models/kmeans/moves.h"

#include "base/memory.h"

enum { RUN = 16 };

/* Late in training, few runs of rows have a move. */
static bool is_unchanged(const uint32_t *from, const uint32_t *to)
{
    uint32_t differences = 0;
    for (size_t i = 0; i < RUN; i++)
        differences |= from[i] ^ to[i];
    return differences == 0;
}

rowfit_status rf_moves_find(rf_moves *moves, const rf_space *space, const uint32_t *from, const uint32_t *to,
                            rowfit_error *error)
{
    const size_t all = space->rows.array.rows;
    uint32_t *rows = rf_alloc_aligned(all, sizeof *rows);
    *moves = (rf_moves){from, to, .rows = rows};
    if (!rows)
        return rf_out_of_memory(error);
    size_t count = 0;
    for (size_t first = 0; first < all; first += RUN) {
        if (first + RUN <= all && is_unchanged(from + first, to + first))
            continue;
        for (size_t row = first; row < RF_MIN(first + RUN, all); row++) {
            rows[count] = (uint32_t)row;
            count += from[row] != to[row];
        }
    }
    for (size_t i = 0; i < count; i++) {
        rows[moves->count] = rows[i];
        moves->count += rf_space_includes(space, rows[i]);
    }
    return ROWFIT_OK;
}

void rf_moves_count(const rf_moves *moves, uint32_t *growths)
{
    for (const uint32_t *row = moves->rows; row < moves->rows + moves->count; row++) {
        growths[moves->to[*row]]++;
        if (moves->from[*row] != RF_ABSENT)
            growths[moves->from[*row]]--;
    }
}
