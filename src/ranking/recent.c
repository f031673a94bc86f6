#include "ranking/recent.h"

enum { MOST_SAMPLED = 1 << 17 };

static const double recent_fraction = 0.05;

static int latest_first(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

rowfit_status rf_recent_start(const rowfit_ratings *ratings, const uint64_t *held, double fraction, double *start,
                              rowfit_error *error)
{
    const size_t most = RF_MIN(ratings->count, MOST_SAMPLED);
    double *sample = rf_alloc(most, sizeof *sample);
    if (!sample)
        return rf_out_of_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        /* One from each stretch, at a place that keeps no step with the users' runs. */
        const size_t first = rf_portion(ratings->count, i, most),
                     length = rf_portion(ratings->count, i + 1, most) - first;
        const size_t place = first + (i * 0x9e3779b97f4a7c15U >> 32) % length;
        if (!rf_is_held_out(held, place))
            sample[count++] = ratings->times[place];
    }
    qsort(sample, count, sizeof *sample, latest_first);
    *start = count > 0 ? sample[(size_t)(fraction * (double)count)] : 0;
    free(sample);
    return ROWFIT_OK;
}

rowfit_status rf_recent_counts(const rowfit_ratings *ratings, const uint64_t *held, uint32_t **counts,
                               rowfit_error *error)
{
    double start = 0;
    const rowfit_status status = (*counts = rf_alloc(ratings->items.count, sizeof **counts))
                                     ? rf_recent_start(ratings, held, recent_fraction, &start, error)
                                     : rf_out_of_memory(error);
    for (size_t place = 0; place < ratings->count && status == ROWFIT_OK; place++)
        if (ratings->times[place] >= start && !rf_is_held_out(held, place) && rf_is_wanted(ratings, place))
            (*counts)[ratings->entries[place].item]++;
    return status;
}
