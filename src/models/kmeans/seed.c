#include "models/kmeans/seed.h"

#include <string.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"

enum { PIECE_ROWS = 4096, DENSE_BLOCK = 16, WEIGHT_BITS = 30, MOST_TRIALS = RF_LANES };

/* `*eligible` receives, for the rows of all processes, whether each counts. Free it whether or not this succeeds. */
static rowfit_status list_eligible(const rf_space *space, bool **eligible, rowfit_error *error)
{
    if (!(*eligible = rf_alloc(space->shard.all, sizeof **eligible)))
        return rf_out_of_memory(error);
    for (size_t row = 0; row < space->rows.array.rows; row++)
        (*eligible)[space->shard.first + row] = rf_space_counts(space, row);
    return rf_spread_own(space->context, *eligible, sizeof **eligible, space->rows.array.rows, error);
}

static size_t draw_row(const rf_space *space, const rf_seeding *seeding, size_t step, const bool *eligible)
{
    const rf_stream stream = {seeding->seed, RF_DRAW_SEED_ROWS, (uint64_t)seeding->restart << 32 | step};
    for (uint32_t attempt = 0;; attempt++) {
        size_t row = rf_random_below(stream, attempt, space->shard.all);
        if (eligible[row])
            return row;
    }
}

static uint32_t own_number(const rf_space *space, size_t row)
{
    return row - space->shard.first < space->rows.array.rows ? (uint32_t)(row - space->shard.first) : RF_ABSENT;
}

rowfit_status rf_seed_randomly(const rf_space *space, const rf_seeding *seeding, rowfit_error *error)
{
    bool *eligible = NULL;
    rowfit_status status = list_eligible(space, &eligible, error);
    for (size_t step = 0; step < seeding->count && status == ROWFIT_OK; step++) {
        size_t row = draw_row(space, seeding, step, eligible);
        seeding->rows[step] = own_number(space, row);
        eligible[row] = false;
    }
    free(eligible);
    return status;
}

/* Each row's squared distance from the nearest of some rows. A row's weight is that times the scale, truncated: being
 * integers, weights add up the same however they are split. */
typedef struct {
    float *distances;
    uint64_t *totals; /* Of the weights in each piece. */
    float *peaks;     /* Of the distances in each piece. */
} outlook;

typedef struct {
    const rf_space *space;
    size_t pieces, threads;
    float *squares, *scales; /* Of the rows as they are compared. */
    rf_array by_column;      /* Sparse: the scaled rows, transposed. */
    float *tile;             /* Dense: the candidates. */
    rf_row_buffer workspace;
    float scale;
    size_t trials;
    uint32_t candidates[MOST_TRIALS]; /* RF_ABSENT if another process holds it. */
    rf_space drawn;                   /* Their rows. */
    uint64_t *shards;                 /* The weight of each process's rows, laid end to end. */
    outlook now, with[MOST_TRIALS];   /* As it is, and as it would be with each candidate. */
} greedy;

static size_t trials_for(size_t count)
{
    size_t trials = 2 + (size_t)rf_log((double)count);
    return RF_MIN(trials, MOST_TRIALS);
}

double rf_seed_memory(const rf_space *space, size_t count)
{
    const rf_array *array = &space->rows.array;
    double cells = array->sparse ? 2 * (double)(rf_array_cells(array) + array->columns)
                                 : (double)array->columns * (double)(RF_LANES + trials_for(count));
    return (cells + (double)array->rows * (double)(trials_for(count) + 4)) * sizeof(float) +
           rf_row_buffer_memory(array, rf_space_threads(space, RF_LANES), DENSE_BLOCK);
}

static float square_of(const rf_space *space, size_t row)
{
    return space->cosine ? 1 : (float)space->squares[row];
}

static void measure_sparse(const greedy *state, size_t trial, size_t begin, size_t end)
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
    state->space->kernels->products_to_distances(products + begin, state->squares + begin,
                                                 square_of(&state->drawn, trial), end - begin);
}

static void measure_dense(const greedy *state, size_t begin, size_t end, size_t worker)
{
    const rf_array *array = &state->space->rows.array;
    float distances[DENSE_BLOCK][RF_LANES], *out[DENSE_BLOCK];
    const float *rows[DENSE_BLOCK];
    for (size_t count = 0; begin < end; begin += count) {
        count = RF_MIN(end - begin, DENSE_BLOCK);
        for (size_t i = 0; i < count; i++) {
            rows[i] = rf_array_read(array, begin + i, rf_row_buffer_at(&state->workspace, worker, i)).values;
            out[i] = distances[i];
        }
        state->space->kernels->tile_distances(rows, state->scales + begin, count, array->columns, state->tile, out);
        for (size_t trial = 0; trial < state->trials; trial++)
            for (size_t i = 0; i < count; i++)
                state->with[trial].distances[begin + i] = distances[i][trial];
    }
}

static void weigh(const greedy *state, const outlook *own, size_t piece)
{
    size_t begin = piece * PIECE_ROWS, count = RF_MIN(state->space->rows.array.rows - begin, PIECE_ROWS);
    own->totals[piece] = state->space->kernels->limit_and_weigh(own->distances + begin, state->now.distances + begin,
                                                                count, state->scale, own->peaks + piece);
}

static void try_piece(void *argument, size_t piece, size_t worker)
{
    const greedy *state = argument;
    const rf_array *array = &state->space->rows.array;
    size_t begin = piece * PIECE_ROWS, end = RF_MIN(begin + PIECE_ROWS, array->rows);
    if (!array->sparse)
        measure_dense(state, begin, end, worker);
    for (size_t trial = 0; trial < state->trials; trial++) {
        if (array->sparse)
            measure_sparse(state, trial, begin, end);
        if (state->candidates[trial] >= begin && state->candidates[trial] < end)
            state->with[trial].distances[state->candidates[trial]] = 0;
        weigh(state, state->with + trial, piece);
    }
}

static uint64_t total_of(const greedy *state, const outlook *own)
{
    uint64_t total = 0;
    for (size_t piece = 0; piece < state->pieces; piece++)
        total += own->totals[piece];
    return total;
}

/* The scale follows the greatest distance down, so that an outlier, once chosen, does not leave all others at weight 0.
 */
static rowfit_status rescale(greedy *state, rowfit_error *error)
{
    const rowfit_context *context = state->space->context;
    float peak = 0;
    int exponent = 0;
    for (size_t piece = 0; piece < state->pieces; piece++)
        peak = RF_MAX(peak, state->now.peaks[piece]);
    rowfit_status status = rf_allreduce(context, &peak, 1, ROWFIT_FLOAT, ROWFIT_MAX, error);
    frexpf(peak, &exponent);
    float scale = ldexpf(1, RF_MIN(WEIGHT_BITS - exponent, 120));
    bool has_changed = scale != state->scale;
    state->scale = scale;
    for (size_t piece = 0; piece < state->pieces && has_changed; piece++)
        weigh(state, &state->now, piece);
    free(state->shards);
    state->shards = NULL;
    return status == ROWFIT_OK ? rf_starts(context, total_of(state, &state->now), &state->shards, error) : status;
}

/* Takes the candidate that leaves the least weight; of equals, the first. */
static rowfit_status take_best(greedy *state, uint32_t *row, rowfit_error *error)
{
    const rf_array *drawn = &state->drawn.rows.array;
    rf_space_release(&state->drawn);
    rowfit_status status = rf_space_collect(state->space, state->candidates, state->trials, &state->drawn, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t trial = 0; trial < state->trials && !drawn->sparse; trial++) {
        float scale = (float)rf_space_scale(&state->drawn, trial);
        for (size_t column = 0; column < drawn->columns; column++)
            state->tile[column * RF_LANES + trial] = rf_array_row(drawn, trial).values[column] * scale;
    }
    rf_parallel(state->threads, state->pieces, try_piece, state);
    uint64_t totals[MOST_TRIALS] = {0};
    for (size_t trial = 0; trial < state->trials; trial++)
        totals[trial] = total_of(state, state->with + trial);
    status = rf_add_up(state->space->context, totals, state->trials, error);
    size_t best = 0;
    for (size_t trial = 1; trial < state->trials; trial++)
        if (totals[trial] < totals[best])
            best = trial;
    outlook before = state->now;
    state->now = state->with[best];
    state->with[best] = before;
    *row = state->candidates[best];
    return status == ROWFIT_OK ? rescale(state, error) : status;
}

/* The row whose weight covers `target`, with the weights laid end to end; RF_ABSENT if another process holds it. */
static uint32_t row_at(const greedy *state, uint64_t target)
{
    const uint64_t *own = state->shards + rf_rank(state->space->context);
    if (target < own[0] || target >= own[1])
        return RF_ABSENT;
    size_t piece = 0;
    for (target -= own[0]; target >= state->now.totals[piece]; piece++)
        target -= state->now.totals[piece];
    for (size_t row = piece * PIECE_ROWS;; row++) {
        uint64_t weight = (uint32_t)(state->now.distances[row] * state->scale);
        if (target < weight)
            return (uint32_t)row;
        target -= weight;
    }
}

static bool create_outlook(const greedy *state, outlook *own)
{
    *own = (outlook){rf_alloc_aligned(state->space->rows.array.rows, sizeof *own->distances),
                     rf_alloc(state->pieces, sizeof *own->totals), rf_alloc(state->pieces, sizeof *own->peaks)};
    return own->distances && own->totals && own->peaks;
}

static void release_outlook(const outlook *own)
{
    free(own->distances);
    free(own->totals);
    free(own->peaks);
}

static rowfit_status prepare(greedy *state, size_t trials, rowfit_error *error)
{
    const rf_space *space = state->space;
    const rf_array *array = &space->rows.array;
    state->pieces = rf_divide_up(array->rows, PIECE_ROWS);
    state->threads = rf_space_threads(space, array->sparse ? 2 : RF_LANES);
    state->squares = rf_alloc(array->rows, sizeof *state->squares);
    state->scales = rf_alloc(array->rows, sizeof *state->scales);
    state->tile = rf_alloc_aligned(array->sparse ? 0 : array->columns, RF_LANES * sizeof *state->tile);
    bool has_memory = state->squares && state->scales && state->tile && create_outlook(state, &state->now);
    for (size_t trial = 0; trial < trials && has_memory; trial++)
        has_memory = create_outlook(state, state->with + trial);
    if (!has_memory)
        return rf_out_of_memory(error);
    for (size_t row = 0; row < array->rows; row++) {
        state->squares[row] = square_of(space, row);
        state->scales[row] = (float)rf_space_scale(space, row);
        state->now.distances[row] = rf_space_counts(space, row) ? INFINITY : 0;
    }
    if (!array->sparse) {
        memset(state->tile, 0, array->columns * RF_LANES * sizeof *state->tile);
        return rf_row_buffer_create(&state->workspace, array, state->threads, DENSE_BLOCK, error);
    }
    rowfit_status status = rf_array_transpose(array, space->context, &state->by_column, error);
    for (size_t i = 0, cells = rf_array_cells(array); status == ROWFIT_OK && space->cosine && i < cells; i++)
        state->by_column.values[i] *= state->scales[state->by_column.indices[i]];
    return status;
}

rowfit_status rf_seed_greedily(const rf_space *space, const rf_seeding *seeding, rowfit_error *error)
{
    greedy state = {.space = space};
    size_t trials = trials_for(seeding->count);
    bool *eligible = NULL;
    rowfit_status status = prepare(&state, trials, error);
    if (status == ROWFIT_OK)
        status = list_eligible(space, &eligible, error);
    for (size_t step = 0; step < seeding->count && status == ROWFIT_OK; step++) {
        const rf_stream stream = {seeding->seed, RF_DRAW_SEED_TRIALS, (uint64_t)seeding->restart << 32 | step};
        /* It is 0 at first, and once every row equals a chosen one. */
        uint64_t total = state.shards ? state.shards[rf_processes(space->context)] : 0;
        state.trials = total > 0 ? trials : 1;
        for (uint32_t trial = 0; trial < state.trials; trial++)
            state.candidates[trial] = total > 0 ? row_at(&state, rf_random_below(stream, trial, total))
                                                : own_number(space, draw_row(space, seeding, step, eligible));
        status = take_best(&state, seeding->rows + step, error);
        if (status == ROWFIT_OK && rf_space_abandons(space))
            status = rf_cancelled(error);
    }
    release_outlook(&state.now);
    for (size_t trial = 0; trial < trials; trial++)
        release_outlook(state.with + trial);
    rf_space_release(&state.drawn);
    rf_array_release(&state.by_column);
    rf_row_buffer_release(&state.workspace);
    free(eligible);
    free(state.shards);
    free(state.squares);
    free(state.scales);
    free(state.tile);
    return status;
}
