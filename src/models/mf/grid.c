#include "models/mf/grid.h"

#include <string.h>

#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"
#include "data/ratings_shard.h"

_Static_assert(sizeof(rf_sgd_cell) == sizeof(rf_entry), "cells take the place of entries");

enum {
    SPAN = 1 << 16, /* What 16 bits number: the cells of a tile, hence its users, and the items of a stripe. */
    FEWEST_STRIPES = 16,
    MOST_CHOSEN_STRIPES = 256,
    STRIPE_BYTES = 384 << 10, /* An item stripe should stay in a core's second-level cache. */
    SMALL_BLOCK = 1 << 15,
    LARGE_BLOCK = 1 << 18,
};

/* More stripes keep the items in cache and feed more threads, but every user's row is fetched once a stripe. */
static size_t choose_stripes(const rowfit_ratings *all, size_t factors)
{
    size_t ratings = rf_ratings_whole(all).count, items = all->items.count, stride = rf_dense_stride(factors);
    size_t stripes = FEWEST_STRIPES;
    for (; stripes < MOST_CHOSEN_STRIPES; stripes *= 2) {
        size_t block = ratings / (stripes * stripes);
        bool spills = items * stride * sizeof(float) > stripes * STRIPE_BYTES;
        if (block < (spills ? SMALL_BLOCK : LARGE_BLOCK))
            break;
    }
    return RF_MAX(stripes, rf_divide_up(items, SPAN));
}

/* Cuts between users, at equal fractions of the ratings. */
static size_t first_user_of(const rowfit_ratings *ratings, size_t stripe, size_t stripes)
{
    const rowfit_ratings whole = rf_ratings_whole(ratings);
    return rf_ratings_user_from(&whole, whole.count * stripe / stripes);
}

rowfit_status rf_grid_claim(rowfit_ratings *ratings, const rowfit_context *context, size_t factors, rowfit_error *error)
{
    size_t processes = rf_processes(context), stripes = choose_stripes(ratings, factors);
    if (processes == 1)
        return ROWFIT_OK;
    uint64_t *owners = rf_alloc(processes + 1, sizeof *owners);
    if (!owners)
        return rf_out_of_memory(error);
    for (size_t process = 0; process <= processes; process++)
        owners[process] = first_user_of(ratings, rf_grid_stripes_of(stripes, process, processes).begin, stripes);
    if (processes > stripes)
        rf_say(context, ROWFIT_WARNING, "these ratings have work for only %zu processes", stripes);
    rowfit_status status = rf_ratings_reassign(ratings, context, owners, error);
    free(owners);
    return status;
}

static void cut_tiles(rf_grid *grid, const rowfit_ratings *ratings)
{
    size_t count = 0, place = 0;
    for (size_t stripe = 0; stripe < grid->stripes; stripe++) {
        size_t end = ratings->starts[first_user_of(ratings, stripe + 1, grid->stripes)];
        for (size_t left = rf_divide_up(end - place, SPAN); left > 0; left--) {
            size_t size = rf_divide_up(end - place, left);
            grid->tiles[count++] = (rf_tile){place, size, rf_ratings_user_at(ratings, place)};
            place += size;
        }
        grid->first_tiles[stripe + 1] = count;
    }
}

typedef struct {
    uint16_t number, stripe;
} item_home;

/* Deals the items back and forth, most rated first, so that the stripes get equal work. */
static bool deal_items(rf_grid *grid, const rf_mf_side *items, item_home *homes)
{
    size_t count = items->ids.count, stripes = grid->stripes;
    uint64_t *ranked = rf_alloc(count, 2 * sizeof *ranked);
    if (!ranked)
        return false;
    for (size_t item = 0; item < count; item++)
        ranked[item] = (uint64_t)(UINT32_MAX - items->counts[item]) << 32 | item;
    rf_sort(ranked, ranked + count, count);
    memset(grid->slot_items, 0xff, stripes * grid->stripe_slots * sizeof *grid->slot_items);
    for (size_t rank = 0; rank < count; rank++) {
        size_t number = rank / stripes, stripe = number % 2 ? stripes - 1 - rank % stripes : rank % stripes;
        uint32_t item = (uint32_t)ranked[rank];
        homes[item] = (item_home){(uint16_t)number, (uint16_t)stripe};
        grid->slot_items[stripe * grid->stripe_slots + number] = item;
    }
    free(ranked);
    return true;
}

typedef struct {
    rf_grid *grid;
    const uint64_t *held;
    const item_home *homes;
} sorting;

typedef union {
    rf_entry entry;
    rf_sgd_cell cell;
} either;

struct rf_tile_scratch {
    either copies[SPAN];
    uint16_t origins[SPAN];
    uint32_t ends[SPAN / 2 + 1]; /* Of each stripe's cells, and then of what is held out. */
};

/* Copies a tile's entries to the scratch space as cells, by a stable counting sort on their stripe. A held-out entry
 * stays as it is. */
static inline __attribute__((always_inline)) void sort_by_stripe(const sorting *job, rf_tile tile, const uint64_t *held,
                                                                 struct rf_tile_scratch *scratch)
{
    const size_t stripes = job->grid->stripes;
    const item_home *homes = job->homes;
    const rf_entry *entries = job->grid->ratings->entries + tile.first_place;
    const uint32_t *user_ends = job->grid->ratings->starts + tile.first_user + 1;
    uint32_t *ends = memset(scratch->ends, 0, (stripes + 1) * sizeof *ends);
    for (size_t at = 0; at < tile.count; at++)
        ends[rf_is_held_out(held, tile.first_place + at) ? stripes : homes[entries[at].item].stripe]++;
    for (uint32_t stripe = 0, total = 0; stripe <= stripes; stripe++) {
        total += ends[stripe];
        ends[stripe] = total - ends[stripe];
    }
    for (size_t at = 0, user = 0; at < tile.count; user++) {
        for (size_t end = RF_MIN(user_ends[user] - tile.first_place, tile.count); at < end; at++) {
            const item_home home = homes[entries[at].item];
            const bool is_held = rf_is_held_out(held, tile.first_place + at);
            const either copy = is_held ? (either){.entry = entries[at]}
                                        : (either){.cell = {(uint16_t)user, home.number, entries[at].value}};
            const uint32_t place = ends[is_held ? stripes : home.stripe]++;
            scratch->copies[place] = copy;
            scratch->origins[place] = (uint16_t)at;
        }
    }
}

/* Writes one stripe's cells back: each user's last ones in fours, and then all the rest. Returns where those start.
 * No branch depends on the data: both kinds of copy are made, and only one of the two ends moves. */
static size_t split_quads(struct rf_tile_scratch *scratch, rf_range range, rf_entry *entries, uint16_t *origins)
{
    either *copies = scratch->copies;
    size_t at = range.end, quads = at, rest = at;
    while (at >= range.begin + 4) {
        const size_t is_quad = copies[at - 1].cell.user == copies[at - 4].cell.user;
        memcpy(entries + quads - 4, copies + at - 4, 4 * sizeof *entries);
        memcpy(origins + quads - 4, scratch->origins + at - 4, 4 * sizeof *origins);
        copies[rest - 1] = copies[at - 1];
        scratch->origins[rest - 1] = scratch->origins[at - 1];
        quads -= 4 * is_quad;
        rest -= 1 - is_quad;
        at -= 1 + 3 * is_quad;
    }
    while (at > range.begin) {
        copies[--rest] = copies[--at];
        scratch->origins[rest] = scratch->origins[at];
    }
    memmove(entries + range.begin, entries + quads, (range.end - quads) * sizeof *entries);
    memmove(origins + range.begin, origins + quads, (range.end - quads) * sizeof *origins);
    return rest;
}

static void sort_tile(void *argument, size_t index, size_t worker)
{
    const sorting *job = argument;
    const rf_grid *grid = job->grid;
    const rf_tile tile = grid->tiles[index];
    struct rf_tile_scratch *scratch = grid->scratch + worker;
    rf_entry *entries = grid->ratings->entries + tile.first_place;
    uint16_t *origins = grid->origins + tile.first_place;
    uint32_t *bounds = grid->bounds + index * (rf_grid_sections(grid) + 1);
    if (job->held)
        sort_by_stripe(job, tile, job->held, scratch);
    else /* A copy of the loops without the test. */
        sort_by_stripe(job, tile, NULL, scratch);
    for (size_t stripe = 0; stripe <= grid->stripes; stripe++) {
        size_t rest = *bounds, end = scratch->ends[stripe];
        if (stripe < grid->stripes)
            *++bounds = (uint32_t)(rest = split_quads(scratch, (rf_range){rest, end}, entries, origins));
        *++bounds = (uint32_t)end;
        memcpy(entries + rest, scratch->copies + rest, (end - rest) * sizeof *entries);
        memcpy(origins + rest, scratch->origins + rest, (end - rest) * sizeof *origins);
    }
}

static void restore_tile(void *argument, size_t index, size_t worker)
{
    const rf_grid *grid = argument;
    const rf_tile tile = grid->tiles[index];
    struct rf_tile_scratch *scratch = grid->scratch + worker;
    rf_entry *entries = grid->ratings->entries + tile.first_place;
    const uint16_t *origins = grid->origins + tile.first_place;
    size_t at = 0;
    for (size_t stripe = 0; stripe < grid->stripes; stripe++) {
        rf_slice slice = rf_grid_slice(grid, index, stripe);
        const uint32_t *items = grid->slot_items + stripe * grid->stripe_slots;
        for (size_t i = 0; i < slice.count; i++)
            scratch->copies[origins[at++]].entry = (rf_entry){items[slice.cells[i].item], slice.cells[i].value};
    }
    for (; at < tile.count; at++)
        scratch->copies[origins[at]].entry = entries[at];
    memcpy(entries, scratch->copies, tile.count * sizeof *entries);
}

rowfit_status rf_grid_build(rf_grid *grid, const rowfit_context *context, const rf_training_set *set, const rf_mf *mf,
                            rowfit_error *error)
{
    const rowfit_ratings *ratings = set->ratings;
    size_t items = ratings->items.count, stripes = choose_stripes(ratings, mf->items.factors.columns);
    size_t most_tiles = ratings->count / SPAN + stripes,
           threads = rf_threads_for(context, ratings->count, 2 * (size_t)SPAN);
    *grid = (rf_grid){
        .threads = threads,
        .stripes = stripes,
        .first_tiles = rf_alloc(stripes + 1, sizeof *grid->first_tiles),
        .tiles = rf_alloc(most_tiles, sizeof *grid->tiles),
        .bounds = rf_alloc(most_tiles * (2 * stripes + 2), sizeof *grid->bounds),
        .origins = rf_alloc(ratings->count, sizeof *grid->origins),
        .scratch = rf_alloc(threads, sizeof *grid->scratch),
        .stripe_slots = rf_divide_up(items, stripes),
    };
    grid->slot_items = rf_alloc(stripes * grid->stripe_slots, sizeof *grid->slot_items);
    item_home *homes = rf_alloc(items, sizeof *homes);
    bool ready = grid->first_tiles && grid->tiles && grid->bounds && grid->origins && grid->scratch &&
                 grid->slot_items && homes && deal_items(grid, &mf->items, homes);
    if (ready) {
        cut_tiles(grid, ratings);
        grid->ratings = set->ratings;
        rf_parallel(threads, grid->first_tiles[stripes], sort_tile, &(sorting){grid, set->held, homes});
    }
    free(homes);
    return ready ? ROWFIT_OK : rf_out_of_memory(error);
}

void rf_grid_release(rf_grid *grid)
{
    if (grid->ratings)
        rf_parallel(grid->threads, grid->first_tiles[grid->stripes], restore_tile, grid);
    free(grid->first_tiles);
    free(grid->tiles);
    free(grid->bounds);
    free(grid->origins);
    free(grid->scratch);
    free(grid->slot_items);
    *grid = (rf_grid){0};
}
