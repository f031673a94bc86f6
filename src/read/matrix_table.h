/* A table whose rows are numbers, or documents. */
#ifndef RF_READ_MATRIX_TABLE_H
#define RF_READ_MATRIX_TABLE_H

#include "data/matrix.h"
#include "io/source.h"

/* Fills a zeroed matrix. */
rowfit_status rf_matrix_table_read(const rowfit_context *context, rf_source *source,
                                   const rowfit_input_options *options, const rowfit_list *trained,
                                   rowfit_matrix *matrix, rowfit_error *error);

#endif
