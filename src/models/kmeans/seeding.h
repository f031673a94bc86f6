/* What the methods of seeding share. */
#ifndef RF_KMEANS_SEEDING_H
#define RF_KMEANS_SEEDING_H

#include "base/random.h"
#include "models/kmeans/space.h"

typedef struct {
    const rf_space *space;
    uint64_t seed;
    uint32_t restart;
    size_t count;
    uint32_t *rows; /* Receives the seeds, as rf_space_collect() takes them. */
    bool *eligible; /* For the rows of all processes, whether each may be drawn. */
    double reported_at;
} rf_seeding;

static inline rf_stream rf_seeding_stream(const rf_seeding *seeding, rf_purpose purpose, size_t step)
{
    return (rf_stream){seeding->seed, purpose, (uint64_t)seeding->restart << 32 | step};
}

/* An eligible row, drawn uniformly; RF_ABSENT if another process holds it. */
uint32_t rf_seeding_draw(const rf_seeding *seeding, size_t step);

/* Now and then, says that so many are chosen. Fails if the work is to be given up. */
rowfit_status rf_seeding_report(rf_seeding *seeding, size_t done, rowfit_error *error);

rowfit_status rf_seed_greedily(rf_seeding *seeding, rowfit_error *error);
rowfit_status rf_seed_in_rounds(rf_seeding *seeding, rowfit_error *error);
double rf_seed_greedy_memory(const rf_space *space, size_t count);
double rf_seed_rounds_memory(const rf_space *space, size_t count);

#endif
