/* Matrices whose rows may lie on disk. Their numbers, documents and categories go there; names, labels and weights, and
 * the different words, stay in memory. */
#ifndef RF_DATA_MATRIX_BLOCKS_H
#define RF_DATA_MATRIX_BLOCKS_H

#include "data/blocks.h"
#include "data/matrix.h"

/* Whether the matrix may spill, and would pass its room with so many `more` bytes. */
bool rf_matrix_should_spill(const rowfit_matrix *matrix, double more);

/* If so, moves it to disk. Rows that are appended then go there too. */
rowfit_status rf_matrix_spill_if_needed(rowfit_matrix *matrix, const rowfit_context *context, double more,
                                        rowfit_error *error);

/* The first failure to read it from disk. `matrix` may be NULL. */
rowfit_status rf_matrix_status(const rowfit_matrix *matrix, rowfit_error *error);

/* A block is a matrix in memory, with a table of only its own words. `shard.first` has the number of its first row in
 * the whole input. */
typedef rowfit_status rf_matrix_visitor(void *job, const rowfit_matrix *block, rowfit_error *error);

/* Visits copies of the rows, wherever they lie, in order and on the calling thread. */
rowfit_status rf_matrix_visit(const rowfit_matrix *matrix, const rowfit_context *context, rf_matrix_visitor *visit,
                              void *job, rowfit_error *error);

/* As rf_matrix_select(), with the part on disk. */
rowfit_status rf_matrix_select_to_disk(const rowfit_matrix *matrix, const rowfit_context *context, const bool *marks,
                                       bool wanted, rowfit_matrix *part, rowfit_error *error);

#endif
