/* The potential of k-means++: each row's squared distance from the nearest seed, times the row's weight. Rows are drawn
 * by their mass, which is that times a scale, truncated. Being integers, masses add up the same however they are split.
 */
#ifndef RF_KMEANS_POTENTIAL_H
#define RF_KMEANS_POTENTIAL_H

#include "base/memory.h"
#include "base/random.h"
#include "models/kmeans/space.h"

typedef struct {
    float *distances;
    uint64_t *totals; /* Of the masses in each piece. */
    float *peaks;     /* Of the distances in each piece. */
} rf_distances;

/* A zeroed one may be released. */
typedef struct {
    const rf_space *space;
    size_t piece_rows, pieces;
    float scale;
    rf_distances now;
    uint64_t *shards; /* The mass of each process's rows, laid end to end. */
} rf_potential;

/* Before any seed. Release it whether or not this succeeds. */
rowfit_status rf_potential_create(rf_potential *potential, const rf_space *space, size_t piece_rows,
                                  rowfit_error *error);
void rf_potential_release(rf_potential *potential);

/* Room for other distances of the same rows. False if memory runs out. */
bool rf_distances_create(rf_distances *own, const rf_potential *potential);
void rf_distances_release(const rf_distances *own);

static inline rf_range rf_potential_piece(const rf_potential *potential, size_t piece)
{
    return (rf_range){piece * potential->piece_rows,
                      RF_MIN((piece + 1) * potential->piece_rows, potential->space->rows.array.rows)};
}

static inline uint32_t rf_potential_mass(const rf_potential *potential, size_t row)
{
    return (uint32_t)(potential->now.distances[row] * potential->scale);
}

/* Makes a piece's distances at most the present ones, and adds up their masses. */
void rf_potential_weigh(const rf_potential *potential, const rf_distances *own, size_t piece);

/* This process's mass, once every piece is weighed. */
uint64_t rf_potential_own_total(const rf_potential *potential, const rf_distances *own);

/* Takes up `now`, once every piece is weighed. Collective. */
rowfit_status rf_potential_update(rf_potential *potential, rowfit_error *error);

/* The mass of all rows. It is 0 before the first update, and once every row equals a seed. */
uint64_t rf_potential_total(const rf_potential *potential);

/* A row, drawn by its mass; RF_ABSENT if another process holds it. */
uint32_t rf_potential_draw(const rf_potential *potential, rf_stream stream, uint32_t index);

#endif
