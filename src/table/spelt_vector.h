/* A vector in one cell of delimited text, as Python, NumPy and databases print it: [0.1, 0.2], [0.1 0.2] or {0.1,0.2}.
 */
#ifndef RF_TABLE_SPELT_VECTOR_H
#define RF_TABLE_SPELT_VECTOR_H

#include "table/table.h"

/* The length of the vector in a cell, or 0. A few whole numbers are no vector, since they may be labels or ids. */
size_t rf_spelt_vector_length(rowfit_text cell);

/* A column's form: a vector if most of its sample is vectors, and otherwise a single value. */
rf_column_form rf_spelt_vector_form(const rf_table *table, size_t column);

/* Gives as many values as the column's form has, with NaN for a missing one. */
rowfit_status rf_spelt_vector_take(const rf_table *table, size_t column, rowfit_text cell, float *values,
                                   rowfit_error *error);

#endif
