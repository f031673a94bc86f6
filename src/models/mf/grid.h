/* The block grid. Users and items are each cut into stripes; blocks in different stripes of both share no row, so
 * they can be trained at once. The grid follows from the data and the width of a row alone.
 *
 * A user stripe is a range of users, so its ratings lie together. They are cut into tiles, and each tile is sorted in
 * place by item stripe. A block is then one slice from each tile of its user stripe. In a cluster,
 * other processes' user stripes have no tiles. */
#ifndef RF_MF_GRID_H
#define RF_MF_GRID_H

#include "models/mf/training_set.h"

typedef struct {
    size_t first_place, count;
    size_t first_user; /* Cells number their users from here. */
} rf_tile;

typedef struct {
    rowfit_ratings *ratings; /* Set while their entries are cells. */
    size_t threads;
    size_t stripes;
    size_t *first_tiles; /* Of each user stripe, and then the count of tiles. */
    rf_tile *tiles;
    uint32_t *bounds;                /* For each tile, where each section starts, then the end. */
    uint16_t *origins;               /* For each cell, where in its tile it came from. */
    struct rf_tile_scratch *scratch; /* One a thread, kept so that putting the ratings back cannot fail. */
    /* Items are dealt into stripes, and then known by their slot: stripe * stripe_slots + their number within it. */
    size_t stripe_slots;
    uint32_t *slot_items; /* RF_ABSENT in an unused slot. */
} rf_grid;

/* The user stripes that a process trains. */
static inline rf_range rf_grid_stripes_of(size_t stripes, size_t process, size_t processes)
{
    return (rf_range){rf_divide_up(stripes * process, processes), rf_divide_up(stripes * (process + 1), processes)};
}

/* In a cluster, brings each process the ratings of its stripes. */
rowfit_status rf_grid_claim(rowfit_ratings *ratings, const rowfit_context *context, size_t factors,
                            rowfit_error *error);

/* Regroups the ratings. Release the grid whether or not this succeeds. */
rowfit_status rf_grid_build(rf_grid *grid, const rowfit_context *context, const rf_training_set *set, const rf_mf *mf,
                            rowfit_error *error);

/* Puts the ratings back as they were. */
void rf_grid_release(rf_grid *grid);

/* A tile's sections are, for each item stripe, its quads and then its other cells; and last what is held out. */
static inline size_t rf_grid_sections(const rf_grid *grid)
{
    return 2 * grid->stripes + 1;
}

/* The cells of a tile that fall in an item stripe: as many as can be in fours of one user, then the rest. */
typedef struct {
    const rf_sgd_cell *cells;
    size_t in_quads, count;
} rf_slice;

static inline rf_slice rf_grid_slice(const rf_grid *grid, size_t tile, size_t stripe)
{
    const uint32_t *bounds = grid->bounds + tile * (rf_grid_sections(grid) + 1) + 2 * stripe;
    return (rf_slice){(const rf_sgd_cell *)grid->ratings->entries + grid->tiles[tile].first_place + bounds[0],
                      bounds[1] - bounds[0], bounds[2] - bounds[0]};
}

#endif
