/* A table whose rows are numbers, categories and documents. */
#ifndef RF_READ_MATRIX_TABLE_H
#define RF_READ_MATRIX_TABLE_H

#include "data/matrix.h"
#include "read/matrix_columns.h"

/* Gives a zeroed matrix the table's columns, and no rows. `by_number`, which may be NULL, receives what a later file
 * needs to be read alike. Release `columns` whether or not this succeeds. */
rowfit_status rf_matrix_table_start(const rf_table *table, const rowfit_input_options *options,
                                    const rf_earlier_columns *earlier, rf_matrix_columns *columns,
                                    rowfit_matrix *matrix, rowfit_list *by_number, rowfit_error *error);

/* The same, and then its rows. */
rowfit_status rf_matrix_table_read(const rowfit_context *context, rf_table *table, const rowfit_input_options *options,
                                   const rf_earlier_columns *earlier, rowfit_matrix *matrix, rowfit_list *by_number,
                                   rowfit_error *error);

/* Drops a last row that is the sum of the others. Collective; the rows need not be shards of one matrix yet. */
rowfit_status rf_matrix_drop_totals(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error);

#endif
