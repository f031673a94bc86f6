/* Greedy k-means++, one seed at a time. Each candidate is tried on every row. */
#include <string.h>

#include "base/exact.h"
#include "base/threads.h"
#include "models/kmeans/potential.h"
#include "models/kmeans/seeding.h"

enum { PIECE_ROWS = 4096, DENSE_BLOCK = 16, MOST_TRIALS = RF_LANES };

typedef struct {
    const rf_space *space;
    size_t threads;
    float *squares, *scales; /* Of the rows as they are compared. */
    rf_array by_column;      /* Sparse: the scaled rows, transposed. */
    /* The candidates, with a lane each: a row for each column or, if they are sparse, for each of `slots`. */
    float *tile;
    uint32_t *slots; /* Sparse, without `by_column`: for each column its row in the tile, where the first is zeros. */
    size_t tile_capacity;
    rf_row_buffer expanded;
    size_t trials;
    uint32_t candidates[MOST_TRIALS]; /* RF_ABSENT if another process holds it. */
    rf_space drawn;                   /* Their rows. */
    rf_potential potential;
    rf_distances with[MOST_TRIALS]; /* As they would be with each candidate. */
} greedy;

static size_t trials_for(size_t count)
{
    size_t trials = 2 + (size_t)rf_log((double)count);
    return RF_MIN(trials, MOST_TRIALS);
}

/* Whether sparse rows are also kept by column. */
static bool has_index(const rf_space *space)
{
    return !space->cursors && !space->is_short_of_memory;
}

double rf_seed_greedy_memory(const rf_space *space, size_t count)
{
    const rf_array *array = &space->rows.array;
    double cells = array->sparse
                       ? (has_index(space) ? 2 * (double)rf_array_cells(array) : 0) + 2 * (double)array->columns
                       : (double)array->columns * (double)(RF_LANES + trials_for(count));
    return (cells + (double)array->rows * (double)(trials_for(count) + 4)) * sizeof(float) +
           (array->sparse ? 0 : rf_row_buffer_memory(array, rf_space_threads(space, RF_LANES), DENSE_BLOCK));
}

static float square_of(const rf_space *space, size_t row)
{
    return space->cosine ? 1 : (float)space->squares[row];
}

static void multiply_columns(const greedy *state, size_t trial, size_t begin, size_t end)
{
    rowfit_vector cells = rf_array_row(&state->drawn.rows.array, trial);
    float scale = (float)rf_space_scale(&state->drawn, trial);
    float *products = state->with[trial].distances;

    memset(products + begin, 0, (end - begin) * sizeof *products);
    for (size_t i = 0; i < cells.count; i++) {
        size_t feature = rf_vector_index(cells, i);
        rowfit_vector column = rf_array_row(&state->by_column, feature);
        const uint32_t *rows = state->by_column.indices + state->by_column.starts[feature];
        float value = cells.values[i] * scale;
        for (size_t at = rf_vector_find(column, begin); at < column.count && rows[at] < end; at++)
            products[rows[at]] += value * column.values[at];
    }
}

/* The same products for all trials, row by row. A column that a candidate lacks adds a zero, which changes no bit. */
static void multiply_rows(const greedy *state, size_t begin, size_t end, size_t worker)
{
    for (size_t row = begin; row < end; row++) {
        const rowfit_vector cells = rf_space_row(state->space, row, worker);
        float products[MOST_TRIALS] = {0};
        for (size_t i = 0; i < cells.count; i++) {
            const size_t slot = state->slots[cells.indices[i]];
            const float value = cells.values[i] * state->scales[row], *candidates = state->tile + slot * MOST_TRIALS;
            for (size_t trial = 0; slot > 0 && trial < MOST_TRIALS; trial++)
                products[trial] += candidates[trial] * value;
        }
        for (size_t trial = 0; trial < state->trials; trial++)
            state->with[trial].distances[row] = products[trial];
    }
}

static rowfit_status fill_slots(greedy *state, rowfit_error *error)
{
    const rf_array *drawn = &state->drawn.rows.array;
    const size_t cells = (rf_array_cells(drawn) + 1) * MOST_TRIALS;
    if (!rf_reserve(&state->tile, &state->tile_capacity, cells, sizeof *state->tile))
        return rf_out_of_memory(error);
    memset(state->tile, 0, cells * sizeof *state->tile);
    memset(state->slots, 0, drawn->columns * sizeof *state->slots);
    for (size_t trial = 0; trial < state->trials; trial++) {
        for (size_t at = drawn->starts[trial]; at < drawn->starts[trial + 1]; at++) {
            uint32_t *slot = state->slots + drawn->indices[at];
            *slot = *slot ? *slot : (uint32_t)at + 1;
            state->tile[(size_t)*slot * MOST_TRIALS + trial] =
                drawn->values[at] * (float)rf_space_scale(&state->drawn, trial);
        }
    }
    return ROWFIT_OK;
}

static void measure_dense(const greedy *state, size_t begin, size_t end, size_t worker)
{
    const rf_array *array = &state->space->rows.array;
    float distances[DENSE_BLOCK][RF_LANES], *out[DENSE_BLOCK];
    const float *rows[DENSE_BLOCK];
    for (size_t count = 0; begin < end; begin += count) {
        count = RF_MIN(end - begin, DENSE_BLOCK);
        for (size_t i = 0; i < count; i++) {
            rows[i] = rf_array_read(array, begin + i, rf_row_buffer_at(&state->expanded, worker, i)).values;
            out[i] = distances[i];
        }
        state->space->kernels->tile_distances(rows, state->scales + begin, count, array->columns, state->tile, out);
        for (size_t trial = 0; trial < state->trials; trial++)
            for (size_t i = 0; i < count; i++)
                state->with[trial].distances[begin + i] = distances[i][trial];
    }
}

static void try_piece(void *argument, size_t piece, size_t worker)
{
    const greedy *state = argument;
    const rf_array *array = &state->space->rows.array;
    size_t begin = piece * PIECE_ROWS, end = RF_MIN(begin + PIECE_ROWS, array->rows);
    if (!array->sparse)
        measure_dense(state, begin, end, worker);
    else if (state->slots)
        multiply_rows(state, begin, end, worker);
    for (size_t trial = 0; trial < state->trials; trial++) {
        if (array->sparse && !state->slots)
            multiply_columns(state, trial, begin, end);
        if (array->sparse)
            state->space->kernels->products_to_distances(state->with[trial].distances + begin, state->squares + begin,
                                                         square_of(&state->drawn, trial), end - begin);
        if (state->candidates[trial] >= begin && state->candidates[trial] < end)
            state->with[trial].distances[state->candidates[trial]] = 0;
        for (size_t row = begin; state->space->weights && row < end; row++)
            state->with[trial].distances[row] *= state->space->weights[row];
        rf_potential_weigh(&state->potential, state->with + trial, piece);
    }
}

/* Takes the candidate that leaves the least mass; of equals, the first. */
static rowfit_status take_best(greedy *state, uint32_t *row, rowfit_error *error)
{
    const rf_array *drawn = &state->drawn.rows.array;
    rf_space_release(&state->drawn);
    rowfit_status status = rf_space_collect(state->space, state->candidates, state->trials, &state->drawn, error);
    if (status == ROWFIT_OK && state->slots)
        status = fill_slots(state, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t trial = 0; trial < state->trials && !drawn->sparse; trial++) {
        float scale = (float)rf_space_scale(&state->drawn, trial);
        for (size_t column = 0; column < drawn->columns; column++)
            state->tile[column * RF_LANES + trial] = rf_array_row(drawn, trial).values[column] * scale;
    }
    rf_parallel(state->threads, state->potential.pieces, try_piece, state);
    uint64_t totals[MOST_TRIALS] = {0};
    for (size_t trial = 0; trial < state->trials; trial++)
        totals[trial] = rf_potential_own_total(&state->potential, state->with + trial);
    status = rf_add_up(state->space->context, totals, state->trials, error);
    size_t best = 0;
    for (size_t trial = 1; trial < state->trials; trial++)
        if (totals[trial] < totals[best])
            best = trial;
    const rf_distances before = state->potential.now;
    state->potential.now = state->with[best];
    state->with[best] = before;
    *row = state->candidates[best];
    return status == ROWFIT_OK ? rf_potential_update(&state->potential, error) : status;
}

static rowfit_status prepare(greedy *state, size_t trials, rowfit_error *error)
{
    const rf_space *space = state->space;
    const rf_array *array = &space->rows.array;
    state->threads = rf_space_threads(space, array->sparse && has_index(space) ? 2 : RF_LANES);
    state->squares = rf_alloc(array->rows, sizeof *state->squares);
    state->scales = rf_alloc(array->rows, sizeof *state->scales);
    state->tile = rf_alloc_aligned(array->sparse ? 0 : array->columns, RF_LANES * sizeof *state->tile);
    bool has_memory = state->squares && state->scales && state->tile;
    for (size_t trial = 0; trial < trials && has_memory; trial++)
        has_memory = rf_distances_create(state->with + trial, &state->potential);
    if (!has_memory)
        return rf_out_of_memory(error);
    for (size_t row = 0; row < array->rows; row++) {
        state->squares[row] = square_of(space, row);
        state->scales[row] = (float)rf_space_scale(space, row);
    }
    if (!array->sparse) {
        memset(state->tile, 0, array->columns * RF_LANES * sizeof *state->tile);
        return rf_row_buffer_create(&state->expanded, array, state->threads, DENSE_BLOCK, error);
    }
    if (!has_index(space))
        return (state->slots = rf_alloc(array->columns, sizeof *state->slots)) ? ROWFIT_OK : rf_out_of_memory(error);
    rowfit_status status = rf_array_transpose(array, space->context, &state->by_column, error);
    for (size_t i = 0, cells = rf_array_cells(array); status == ROWFIT_OK && space->cosine && i < cells; i++)
        state->by_column.values[i] *= state->scales[state->by_column.indices[i]];
    return status;
}

rowfit_status rf_seed_greedily(rf_seeding *seeding, rowfit_error *error)
{
    greedy state = {.space = seeding->space};
    const size_t trials = trials_for(seeding->count);
    rowfit_status status = rf_potential_create(&state.potential, state.space, PIECE_ROWS, error);
    if (status == ROWFIT_OK)
        status = prepare(&state, trials, error);
    for (size_t step = 0; step < seeding->count && status == ROWFIT_OK; step++) {
        const rf_stream stream = rf_seeding_stream(seeding, RF_DRAW_SEED_TRIALS, step);
        const bool has_mass = rf_potential_total(&state.potential) > 0;
        state.trials = has_mass ? trials : 1;
        for (uint32_t trial = 0; trial < state.trials; trial++)
            state.candidates[trial] =
                has_mass ? rf_potential_draw(&state.potential, stream, trial) : rf_seeding_draw(seeding, step);
        status = take_best(&state, seeding->rows + step, error);
        if (status == ROWFIT_OK)
            status = rf_seeding_report(seeding, step + 1, error);
    }
    rf_potential_release(&state.potential);
    for (size_t trial = 0; trial < trials; trial++)
        rf_distances_release(state.with + trial);
    rf_space_release(&state.drawn);
    rf_array_release(&state.by_column);
    rf_row_buffer_release(&state.expanded);
    free(state.squares);
    free(state.scales);
    free(state.tile);
    free(state.slots);
    return status;
}
