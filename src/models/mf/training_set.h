/* The ratings that a model is trained on: all but the holdout and the outliers. It gives a new model its counts, scale
 * and biases. */
#ifndef RF_MF_TRAINING_SET_H
#define RF_MF_TRAINING_SET_H

#include "data/ratings.h"
#include "models/mf/model.h"

enum { RF_MF_PRIOR_RATINGS = 3 }; /* Every row is shrunk as if it also had this many ratings at the mean. */

typedef struct {
    double low, high;
} rf_fences;

static inline bool rf_fences_hold(rf_fences fences, double value)
{
    return value >= fences.low && value <= fences.high;
}

typedef struct {
    rowfit_ratings *ratings;
    bool is_for_trials; /* Another set follows, which gives the warnings. */
    bool is_version_1;  /* Outliers are kept, and equal ratings pass, as a checkpoint of format version 1 began. */
    uint64_t *held;     /* A bit for each entry that is held out or is an outlier, or NULL. */
    size_t count;       /* Of the others, on all processes. */
    double squares;     /* The squared error of a model that is all zeros, in units of its scale. */
    rf_fences fences;   /* A rating beyond them is an outlier. */
    uint64_t outliers;  /* Outside the holdout, on all processes. */
} rf_training_set;

/* Draws the holdout, then sets everything in `mf` but the factors. Free `held` whether or not this succeeds. */
rowfit_status rf_training_set_survey(rf_training_set *set, const rowfit_context *context, rf_mf *mf,
                                     rowfit_error *error);

#endif
