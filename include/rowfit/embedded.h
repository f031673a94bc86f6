/** @file
 * Shared embeddings: a matrix whose rows are slots, each empty or pointing to one of a pool of vectors.
 *
 * It reads, bit for bit, as the dense matrix would, and every function that takes a rowfit_matrix takes it. Those here
 * refuse any other storage, and cells outside the matrix, with ROWFIT_E_OPTION. Values must be finite, and are always
 * copied. Release each new matrix with rowfit_matrix_free(), in any order. docs/embeddings.md has the costs.
 */
#ifndef ROWFIT_EMBEDDED_H
#define ROWFIT_EMBEDDED_H

#include <rowfit/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A token for an empty slot. It is -1 as an int32_t. */
#define ROWFIT_NO_TOKEN UINT32_MAX

/** All zeros, in slots of `dim` values. `columns` must be a multiple of that. */
ROWFIT_API rowfit_status rowfit_embedded_create(rowfit_context *context, size_t rows, size_t columns, size_t dim,
                                                rowfit_matrix **matrix, rowfit_error *error);

/**
 * Stores each vector that a token names once.
 *
 * @param tokens  `slots` for each row: a row of the table, or ROWFIT_NO_TOKEN.
 * @param table   `words` vectors of `dim` values.
 */
ROWFIT_API rowfit_status rowfit_embedded_from_tokens(rowfit_context *context, const uint32_t *tokens, size_t rows,
                                                     size_t slots, const float *table, size_t words, size_t dim,
                                                     rowfit_matrix **matrix, rowfit_error *error);

/** Cuts numbers of any storage into slots of `dim` values, and merges those with equal bits. Names and labels stay.
 * A table with missing values, categories or text is refused with ROWFIT_E_INPUT. */
ROWFIT_API rowfit_status rowfit_embedded_from_matrix(rowfit_context *context, const rowfit_matrix *from, size_t dim,
                                                     rowfit_matrix **matrix, rowfit_error *error);

/**
 * The same cells in rows of another width, which is a multiple of the vector length: that length gives one token a row.
 * The vectors are shared, not copied. Names and labels stay only if the width does.
 */
ROWFIT_API rowfit_status rowfit_embedded_reshape(rowfit_context *context, const rowfit_matrix *from, size_t columns,
                                                 rowfit_matrix **matrix, rowfit_error *error);

/** A block of whole slots, with its names and labels. The vectors are shared, not copied. */
ROWFIT_API rowfit_status rowfit_embedded_slice(rowfit_context *context, const rowfit_matrix *from,
                                               const rowfit_block *block, rowfit_matrix **matrix, rowfit_error *error);

/** The length of a vector, the slots in a row, and the vectors that are stored. Each is 0 for another storage. */
ROWFIT_API uint64_t rowfit_embedded_dim(const rowfit_matrix *matrix);
ROWFIT_API uint64_t rowfit_embedded_slots(const rowfit_matrix *matrix);
ROWFIT_API uint64_t rowfit_embedded_vectors(const rowfit_matrix *matrix);

/** A slot's vector, until the matrix is next changed. NULL if the slot is empty, or there is no such slot. */
ROWFIT_API const float *rowfit_embedded_slot(const rowfit_matrix *matrix, uint64_t row, uint64_t slot);

/**
 * @name Writing
 * A shared vector is copied first, and a sole owner is changed in place, so no write shows through another slot or
 * another matrix. Nothing else may use this matrix meanwhile; other threads may use those that share its vectors.
 * A write that is refused changes nothing, but one that runs out of memory may be partly done.
 * @{
 */
ROWFIT_API rowfit_status rowfit_embedded_set_cell(rowfit_matrix *matrix, uint64_t row, uint64_t column, float value,
                                                  rowfit_error *error);
ROWFIT_API rowfit_status rowfit_embedded_add_to_cell(rowfit_matrix *matrix, uint64_t row, uint64_t column, float value,
                                                     rowfit_error *error);

/** NULL values empty the slot. */
ROWFIT_API rowfit_status rowfit_embedded_set_slot(rowfit_matrix *matrix, uint64_t row, uint64_t slot,
                                                  const float *values, rowfit_error *error);

/** Each of the rest stores the equal vectors that it writes once. */
ROWFIT_API rowfit_status rowfit_embedded_set_row(rowfit_matrix *matrix, uint64_t row, const float *values,
                                                 rowfit_error *error);
ROWFIT_API rowfit_status rowfit_embedded_fill_row(rowfit_matrix *matrix, uint64_t row, float value,
                                                  rowfit_error *error);
ROWFIT_API rowfit_status rowfit_embedded_fill(rowfit_matrix *matrix, const rowfit_block *block, float value,
                                              rowfit_error *error);
ROWFIT_API rowfit_status rowfit_embedded_reset(rowfit_matrix *matrix, float value, rowfit_error *error);

/** Copies a block of `from` to the cells from `row` and `column` on. It has any storage, and may be `matrix` itself. */
ROWFIT_API rowfit_status rowfit_embedded_copy(rowfit_matrix *matrix, uint64_t row, uint64_t column,
                                              const rowfit_matrix *from, const rowfit_block *block,
                                              rowfit_error *error);

/** Merges equal vectors, empties the slots of zeros, and gives back spare memory. No cell changes. */
ROWFIT_API rowfit_status rowfit_embedded_compact(rowfit_matrix *matrix, rowfit_error *error);
/** @} */

/** Counts the cells that are not zero, in a block or, for NULL, in all. */
ROWFIT_API rowfit_status rowfit_embedded_nonzeros(const rowfit_matrix *matrix, const rowfit_block *block,
                                                  uint64_t *count, rowfit_error *error);

/** Counts the vectors whose bits differ, leaving out that of an empty slot: those that compacting would keep. */
ROWFIT_API rowfit_status rowfit_embedded_distinct(const rowfit_matrix *matrix, uint64_t *count, rowfit_error *error);

/** These write a number for each row, or for each column. Sums are in double precision. */
ROWFIT_API rowfit_status rowfit_embedded_row_nonzeros(rowfit_context *context, const rowfit_matrix *matrix,
                                                      uint64_t *counts, rowfit_error *error);
ROWFIT_API rowfit_status rowfit_embedded_row_sums(rowfit_context *context, const rowfit_matrix *matrix, double *sums,
                                                  rowfit_error *error);
ROWFIT_API rowfit_status rowfit_embedded_column_sums(rowfit_context *context, const rowfit_matrix *matrix, double *sums,
                                                     rowfit_error *error);

/**
 * X W, multiplying once for each different pair of a slot and a vector. The bits depend on neither threads nor CPU.
 *
 * @param weights  `width` values for each column of the matrix.
 * @param product  Receives `width` values for each row.
 */
ROWFIT_API rowfit_status rowfit_embedded_multiply(rowfit_context *context, const rowfit_matrix *matrix,
                                                  const float *weights, size_t width, float *product,
                                                  rowfit_error *error);

/**
 * X' G, in the same way.
 *
 * @param gradients  `width` values for each row of the matrix.
 * @param product    Receives `width` values for each column.
 */
ROWFIT_API rowfit_status rowfit_embedded_multiply_transposed(rowfit_context *context, const rowfit_matrix *matrix,
                                                             const float *gradients, size_t width, float *product,
                                                             rowfit_error *error);

/** Multiplies every slot by the same `dim` x `width` weights, and keeps the sharing: with one slot a row, it is X W. */
ROWFIT_API rowfit_status rowfit_embedded_project(rowfit_context *context, const rowfit_matrix *from,
                                                 const float *weights, size_t width, rowfit_matrix **matrix,
                                                 rowfit_error *error);

/**
 * The bytes that the slots and vectors have asked the allocator for; 0 for another storage. Names and labels are not
 * counted, and a vector counts in each matrix that shares it.
 */
ROWFIT_API uint64_t rowfit_embedded_bytes(const rowfit_matrix *matrix);

/** The same for a new or compacted matrix that stores `vectors` vectors. UINT64_MAX if it would be more. */
ROWFIT_API uint64_t rowfit_embedded_estimate(uint64_t rows, uint64_t slots, uint64_t dim, uint64_t vectors);

/** Writes each distinct vector once, with the names and labels. Equal cells give equal bytes, however they came about.
 */
ROWFIT_API rowfit_status rowfit_embedded_save(rowfit_context *context, const rowfit_matrix *matrix, const char *path,
                                              rowfit_error *error);

/** Reads such a file, and refuses any other. rowfit_matrix_read() reads it too. */
ROWFIT_API rowfit_status rowfit_embedded_load(rowfit_context *context, const char *path, rowfit_matrix **matrix,
                                              rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
