/* Ratings that lie far outside the scale of the others, such as a typing error or a code for "no answer". */
#ifndef RF_MF_OUTLIERS_H
#define RF_MF_OUTLIERS_H

#include "models/mf/training_set.h"

/* Beyond these, a rating is an outlier among ratings that run from `least` to `greatest`. */
static inline rf_fences rf_fences_around(double least, double greatest)
{
    const double gap = 3 * (greatest - least);
    return (rf_fences){least - gap, greatest + gap};
}

/* Sets `set->fences`, given the least and the greatest training rating. If any training rating lies outside them, it
 * marks those in `set->held`, which it may allocate, and counts them in `set->outliers`. Collective. */
rowfit_status rf_outliers_exclude(rf_training_set *set, const rowfit_context *context, float least, float greatest,
                                  rowfit_error *error);

#endif
