/* The preprocessing of counts: rows scaled to equal totals, and then log(1 + x). Both leave zeros as they are. */
#ifndef RF_FEATURES_COUNTS_H
#define RF_FEATURES_COUNTS_H

#include "features/features.h"

static inline bool rf_takes_counts(const rowfit_feature_options *options)
{
    return options->normalize_total || options->log1p;
}

/* The flag that a message names. */
static inline const char *rf_counts_flag(const rowfit_feature_options *options)
{
    return options->normalize_total ? "--normalize-total" : "--log1p";
}

/* Reads the option `normalize_total` into `row_total`, which stays 0 for the median, and spells it in one way. */
rowfit_status rf_counts_parse_total(rf_features *features, rowfit_error *error);

/* Gives a run's options those of the model that it starts from, or refuses ones that differ. */
rowfit_status rf_counts_inherit(rowfit_feature_options *options, const rf_features *old, rowfit_error *error);

/* Refuses negative and missing values. Rows count from `first_row`. */
rowfit_status rf_counts_check(const rf_features *features, const rowfit_context *context, const rf_array *counts,
                              size_t first_row, rowfit_error *error);

/* Finds the median of all processes' totals, if the features still need it. */
rowfit_status rf_counts_learn(rf_features *features, const rowfit_context *context, const rf_array *counts,
                              rowfit_error *error);

/* Checks and transforms an array. Its values are copied first if it borrows them. */
rowfit_status rf_counts_apply(const rf_features *features, const rowfit_context *context, rf_array *counts,
                              size_t first_row, rowfit_error *error);

/* The same for the values of one row, in place. */
rowfit_status rf_counts_apply_to_row(const rf_features *features, float *values, size_t count, rowfit_error *error);

#endif
