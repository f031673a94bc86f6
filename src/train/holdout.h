/* Setting data aside for validation, by the seed and its position alone. */
#ifndef RF_TRAIN_HOLDOUT_H
#define RF_TRAIN_HOLDOUT_H

#include "data/matrix.h"

/* Whether a holdout of `fraction` takes the cell at (row, column). For whole rows, `column` is 0. */
bool rf_holdout_takes(uint64_t seed, double fraction, uint64_t row, uint32_t column);

/* Marks which of `count` rows, from row `first` on, it takes. It refuses to take all or none of all processes' rows,
 * each of which is a `noun`. Free `*marks` whether or not this succeeds. */
rowfit_status rf_holdout_mark(const rowfit_context *context, uint64_t seed, double fraction, size_t first, size_t count,
                              const char *noun, bool **marks, rowfit_error *error);

/* Fills two zeroed matrices. */
rowfit_status rf_holdout_split(const rowfit_matrix *matrix, const rowfit_context *context, uint64_t seed,
                               double fraction, bool may_spill, rowfit_matrix *kept, rowfit_matrix *held,
                               rowfit_error *error);

/* The first failure to read a training's rows from disk: of its given, validation, kept and held matrices, any of which
 * may be NULL, or of the features of the last three. */
rowfit_status rf_rows_status(const rowfit_matrix *const matrices[4], const rf_array *const features[3],
                             rowfit_error *error);

#endif
