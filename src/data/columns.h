/* Work on an array's columns. In a cluster, they are the columns of all processes' rows. */
#ifndef RF_DATA_COLUMNS_H
#define RF_DATA_COLUMNS_H

#include "data/array.h"

/* Makes `to` a sparse array without the columns of `from` that are empty, borrowing what it can. `*kept` receives the
 * numbers of the others, ascending; free it whether or not this succeeds. Memory follows the cells, not the width. */
rowfit_status rf_columns_compact(const rf_array *from, const rowfit_context *context, rf_array *to, uint32_t **kept,
                                 rowfit_error *error);

/* Only the numbers of those columns, for an array that may lie on disk. Memory follows their count. */
rowfit_status rf_columns_find(const rf_array *array, const rowfit_context *context, uint32_t **kept, size_t *count,
                              rowfit_error *error);

/* The mean and the standard deviation of each column of a dense array. The deviation of a constant one is 1.
 * NaN counts as its column's mean. `deviations` may be NULL. */
rowfit_status rf_columns_measure(const rf_array *array, const rowfit_context *context, float *means, float *deviations,
                                 rowfit_error *error);

/* The same for a sparse array, whose zeros count. */
rowfit_status rf_columns_measure_sparse(const rf_array *array, const rowfit_context *context, float *means,
                                        float *deviations, rowfit_error *error);

#endif
