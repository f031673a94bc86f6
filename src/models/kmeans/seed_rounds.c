/* Greedy k-means++ in rounds. Each draws a pool of candidates by their mass, estimates from a sample of the rows what
 * each would take off the potential, and adds the best of them that do not lie close together. The seeds may double in
 * a round, so there are few passes over the rows, and each multiplies them by many candidates at once. */
#include <string.h>

#include "base/hash.h"
#include "base/threads.h"
#include "models/kmeans/nearer.h"
#include "models/kmeans/potential.h"
#include "models/kmeans/seeding.h"

enum {
    PIECE_ROWS = 960,
    MOST_WINNERS = 256,
    TRIALS = 4, /* Candidates for each winner. */
    MOST_CANDIDATES = TRIALS * MOST_WINNERS,
    FEWEST_TYPICAL = 64,
    SAMPLE_PER_SEED = 16,
    LEAST_SAMPLE = 2048,
};

/* A candidate drops out once the round's winners have taken its squared distance below this part of what it was. */
static const float least_remainder = 0.5F;

/* A round ends where the best gain that is left falls below this part of its winners' mean. */
static const double least_gain = 0.125;

typedef struct {
    rf_seeding *seeding;
    size_t done;
    rf_potential potential;
    rf_nearer nearer;
    uint32_t *picks; /* Room for a piece of rows, for each worker. */
    uint64_t *gains; /* Of each candidate, for each worker. */
    uint64_t key;    /* Of the round's sample. */
    uint64_t quota;  /* The mass that a row of the sample stands for, unless it has more. */
    uint32_t candidates[MOST_CANDIDATES];
} rounds;

static size_t winners_for(size_t done, size_t count)
{
    return RF_MIN(RF_MIN(done, MOST_WINNERS), count - done);
}

static size_t most_candidates(size_t count)
{
    return RF_MAX(rf_dense_stride(TRIALS * RF_MIN(count / 2 + 1, MOST_WINNERS)), FEWEST_TYPICAL);
}

double rf_seed_rounds_memory(const rf_space *space, size_t count)
{
    const size_t threads = rf_space_threads(space, most_candidates(count));
    return rf_nearer_memory(space, most_candidates(count)) + (double)space->rows.array.rows * sizeof(float) +
           (double)(threads * (PIECE_ROWS * sizeof(uint32_t) + MOST_CANDIDATES * sizeof(uint64_t)));
}

static void add_gain(void *argument, size_t row, size_t candidate, float distance, size_t worker)
{
    const rounds *state = argument;
    const uint64_t mass = RF_MAX(rf_potential_mass(&state->potential, row), state->quota);
    state->gains[worker * MOST_CANDIDATES + candidate] +=
        (uint64_t)((double)mass * (1 - (double)distance / state->potential.now.distances[row]));
}

/* A row is in the sample with the probability of its mass over the quota, so no far group of rows is missed. */
static void sample_piece(void *argument, size_t piece, size_t worker)
{
    const rounds *state = argument;
    const rf_range rows = rf_potential_piece(&state->potential, piece);
    const size_t first = state->potential.space->shard.first;
    uint32_t *picks = state->picks + worker * PIECE_ROWS;
    size_t count = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const uint64_t point = (uint64_t)((__uint128_t)rf_digest_term(state->key, first + row, 0) * state->quota >> 64);
        picks[count] = (uint32_t)row;
        count += point < rf_potential_mass(&state->potential, row);
    }
    rf_nearer_visit(&state->nearer, picks, count, state->potential.now.distances, worker, add_gain, argument);
}

static rowfit_status estimate_gains(rounds *state, size_t count, size_t winners, rowfit_error *error)
{
    const rf_space *space = state->potential.space;
    const size_t sample = RF_MAX(RF_MIN(SAMPLE_PER_SEED * (state->done + winners), space->shard.all / 3), LEAST_SAMPLE);
    state->key = rf_random_below(rf_seeding_stream(state->seeding, RF_DRAW_SEED_SAMPLE, state->done), 0, UINT64_MAX);
    state->quota = rf_potential_total(&state->potential) / sample + 1;
    memset(state->gains, 0, state->nearer.threads * MOST_CANDIDATES * sizeof *state->gains);
    rf_parallel(state->nearer.threads, state->potential.pieces, sample_piece, state);
    for (size_t worker = 1; worker < state->nearer.threads; worker++)
        for (size_t i = 0; i < count; i++)
            state->gains[i] += state->gains[worker * MOST_CANDIDATES + i];
    return rf_add_up(space->context, state->gains, count, error);
}

/* Adds up to `most` of the candidates to the seeds. Each lowers the gains of those near it as it lowers their masses.
 */
static rowfit_status pick_winners(rounds *state, size_t count, size_t most, rowfit_error *error)
{
    const rf_space *space = state->potential.space;
    float distances[MOST_CANDIDATES] = {0}, remainders[MOST_CANDIDATES];
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = state->candidates[i];
        distances[i] = row != RF_ABSENT ? state->potential.now.distances[row] / rf_space_weight(space, row) : 0;
        remainders[i] = 1;
    }
    const rowfit_status status = rf_allreduce(space->context, distances, count, ROWFIT_FLOAT, ROWFIT_MAX, error);
    double mean = 0;
    for (const size_t begin = state->done, end = begin + most; state->done < end && status == ROWFIT_OK;) {
        size_t best = count;
        double greatest = -1;
        for (size_t i = 0; i < count; i++)
            if (remainders[i] >= least_remainder && (double)state->gains[i] * remainders[i] > greatest)
                greatest = (double)state->gains[i] * remainders[best = i];
        if (best == count || greatest < least_gain * mean)
            break;
        mean += (greatest - mean) / (double)(state->done - begin + 1);
        state->seeding->rows[state->done++] = state->candidates[best];
        remainders[best] = 0;
        for (size_t i = 0; i < count && state->done < end; i++) {
            const float left =
                remainders[i] >= least_remainder ? rf_nearer_distance(&state->nearer, i, best) / distances[i] : 0;
            remainders[i] = RF_MIN(remainders[i], left);
        }
    }
    return status;
}

static rowfit_status choose_seeds(rounds *state, rowfit_error *error)
{
    const size_t winners = winners_for(state->done, state->seeding->count), count = rf_dense_stride(TRIALS * winners);
    const rf_stream stream = rf_seeding_stream(state->seeding, RF_DRAW_SEED_TRIALS, state->done);
    for (uint32_t i = 0; i < count; i++)
        state->candidates[i] = rf_potential_draw(&state->potential, stream, i);
    rf_feature_rows pool = {0};
    rowfit_status status = rf_space_centroids_at(state->potential.space, state->candidates, count, &pool, error);
    if (status == ROWFIT_OK)
        status = rf_nearer_set(&state->nearer, &pool.array, false, error);
    if (status == ROWFIT_OK)
        status = estimate_gains(state, count, winners, error);
    if (status == ROWFIT_OK)
        status = pick_winners(state, count, winners, error);
    rf_feature_rows_release(&pool);
    return status;
}

static void lower_distance(void *argument, size_t row, size_t candidate, float distance, size_t worker)
{
    (void)candidate, (void)worker;
    ((const rounds *)argument)->potential.now.distances[row] = distance;
}

static void update_piece(void *argument, size_t piece, size_t worker)
{
    const rounds *state = argument;
    const rf_range rows = rf_potential_piece(&state->potential, piece);
    uint32_t *picks = state->picks + worker * PIECE_ROWS;
    size_t count = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        picks[count] = (uint32_t)row;
        count += state->potential.now.distances[row] > 0;
    }
    rf_nearer_visit(&state->nearer, picks, count, state->potential.now.distances, worker, lower_distance, argument);
    rf_potential_weigh(&state->potential, &state->potential.now, piece);
}

/* Lowers the potential by the seeds from `first` on. */
static rowfit_status apply_seeds(rounds *state, size_t first, rowfit_error *error)
{
    const uint32_t *rows = state->seeding->rows;
    rf_feature_rows seeds = {0};
    for (size_t at = first; at < state->done; at++)
        if (rows[at] != RF_ABSENT)
            state->potential.now.distances[rows[at]] = 0;
    rowfit_status status =
        rf_space_centroids_at(state->potential.space, rows + first, state->done - first, &seeds, error);
    if (status == ROWFIT_OK)
        status = rf_nearer_set(&state->nearer, &seeds.array, first == 0, error);
    if (status == ROWFIT_OK)
        rf_parallel(state->nearer.threads, state->potential.pieces, update_piece, state);
    rf_feature_rows_release(&seeds);
    if (status == ROWFIT_OK)
        status = rf_seeding_report(state->seeding, state->done, error);
    return status == ROWFIT_OK ? rf_potential_update(&state->potential, error) : status;
}

static rowfit_status prepare(rounds *state, rowfit_error *error)
{
    const rf_space *space = state->seeding->space;
    const size_t count = most_candidates(state->seeding->count);
    rf_feature_rows typical = {0};
    for (size_t i = 0; i < count; i++)
        state->candidates[i] = rf_seeding_draw(state->seeding, i);
    rowfit_status status = rf_space_centroids_at(space, state->candidates, count, &typical, error);
    if (status == ROWFIT_OK)
        status = rf_nearer_create(&state->nearer, space, &typical.array, error);
    rf_feature_rows_release(&typical);
    if (status != ROWFIT_OK)
        return status;
    state->picks = rf_alloc_aligned(state->nearer.threads, PIECE_ROWS * sizeof *state->picks);
    state->gains = rf_alloc_aligned(state->nearer.threads, MOST_CANDIDATES * sizeof *state->gains);
    return state->picks && state->gains ? rf_potential_create(&state->potential, space, PIECE_ROWS, error)
                                        : rf_out_of_memory(error);
}

rowfit_status rf_seed_in_rounds(rf_seeding *seeding, rowfit_error *error)
{
    rounds state = {seeding, .done = 1};
    rowfit_status status = prepare(&state, error);
    seeding->rows[0] = rf_seeding_draw(seeding, 0);
    for (size_t applied = 0; state.done < seeding->count && status == ROWFIT_OK;) {
        status = apply_seeds(&state, applied, error);
        applied = state.done;
        if (status == ROWFIT_OK && rf_potential_total(&state.potential) > 0)
            status = choose_seeds(&state, error);
        else /* Every row equals a seed. */
            for (; state.done < seeding->count; state.done++)
                seeding->rows[state.done] = rf_seeding_draw(seeding, state.done);
    }
    rf_potential_release(&state.potential);
    rf_nearer_release(&state.nearer);
    free(state.picks);
    free(state.gains);
    return status;
}
