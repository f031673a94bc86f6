/* The scale starts as the range of the middle 98% of a sample, and grows while some rating lies within its fences. So
 * a long tail is kept whole, and only what a wide gap cuts off is an outlier. Unlike a test by standard deviations,
 * this is not blinded by the outliers themselves. */
#include "models/mf/outliers.h"

#include <math.h>

#include "base/memory.h"

enum { SAMPLE_SIZE = 4096, FEWEST_RATINGS = 20, TAIL_DIVISOR = 100 };

static int compare_doubles(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Evenly spaced training ratings, in ascending order. They are the same on any number of processes. */
static rowfit_status draw_sample(const rf_training_set *set, const rowfit_context *context, double *sample,
                                 size_t *count, rowfit_error *error)
{
    const rowfit_ratings *ratings = set->ratings;
    const size_t all = rf_ratings_whole(ratings).count, size = RF_MIN(all, SAMPLE_SIZE), first = ratings->shard.first;
    for (size_t i = 0; i < size; i++) {
        const size_t place = rf_portion(all, i, size) - first; /* It wraps for those of earlier processes. */
        sample[i] = place >= ratings->count            ? 0
                    : rf_is_held_out(set->held, place) ? NAN
                                                       : ratings->entries[place].value;
    }
    rowfit_status status = rf_allreduce(context, sample, size, ROWFIT_DOUBLE, ROWFIT_SUM, error);
    for (size_t i = 0; i < size; i++)
        if (!isnan(sample[i]))
            sample[(*count)++] = sample[i];
    qsort(sample, *count, sizeof *sample, compare_doubles);
    return status;
}

/* Where nearly all ratings are equal, the nearest different one gives the scale. Without one there are no fences. */
static rf_fences first_fences(const double *sorted, size_t count)
{
    const rf_fences none = {-INFINITY, INFINITY};
    if (count < FEWEST_RATINGS)
        return none;
    const size_t tail = rf_divide_up(count, TAIL_DIVISOR);
    const double low = sorted[tail], high = sorted[count - 1 - tail];
    if (low < high)
        return rf_fences_around(low, high);
    double nearest = INFINITY;
    for (size_t i = 0; i < count; i++)
        if (sorted[i] != low && fabs(sorted[i] - low) < fabs(nearest - low))
            nearest = sorted[i];
    return isinf(nearest) ? none : rf_fences_around(RF_MIN(low, nearest), RF_MAX(low, nearest));
}

/* Moves the fences out to those of the training ratings that they hold. */
static rowfit_status widen(rf_training_set *set, const rowfit_context *context, rowfit_error *error)
{
    const rowfit_ratings *ratings = set->ratings;
    double extremes[] = {-INFINITY, -INFINITY}; /* Minus the least, and the greatest. */
    for (size_t place = 0; place < ratings->count; place++) {
        const double value = ratings->entries[place].value;
        if (rf_fences_hold(set->fences, value) && !rf_is_held_out(set->held, place)) {
            extremes[0] = RF_MAX(extremes[0], -value);
            extremes[1] = RF_MAX(extremes[1], value);
        }
    }
    rowfit_status status = rf_allreduce(context, extremes, RF_COUNT(extremes), ROWFIT_DOUBLE, ROWFIT_MAX, error);
    set->fences = rf_fences_around(-extremes[0], extremes[1]);
    return status;
}

static rowfit_status mark(rf_training_set *set, const rowfit_context *context, rowfit_error *error)
{
    const rowfit_ratings *ratings = set->ratings;
    if (!set->held && !(set->held = rf_alloc(rf_divide_up(ratings->count, 64), sizeof *set->held)))
        return rf_out_of_memory(error);
    for (size_t place = 0; place < ratings->count; place++) {
        if (!rf_fences_hold(set->fences, ratings->entries[place].value) && !rf_is_held_out(set->held, place)) {
            set->held[place / 64] |= (uint64_t)1 << place % 64;
            set->outliers++;
        }
    }
    return rf_add_up(context, &set->outliers, 1, error);
}

rowfit_status rf_outliers_exclude(rf_training_set *set, const rowfit_context *context, float least, float greatest,
                                  rowfit_error *error)
{
    size_t count = 0;
    double *sample = rf_alloc(SAMPLE_SIZE, sizeof *sample);
    rowfit_status status = sample ? draw_sample(set, context, sample, &count, error) : rf_out_of_memory(error);
    set->fences = first_fences(sample, count);
    free(sample);
    while (status == ROWFIT_OK && !(rf_fences_hold(set->fences, least) && rf_fences_hold(set->fences, greatest))) {
        const rf_fences before = set->fences;
        status = widen(set, context, error);
        if (status == ROWFIT_OK && set->fences.low == before.low && set->fences.high == before.high)
            return mark(set, context, error);
    }
    return status;
}
