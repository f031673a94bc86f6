/** @file
 * The matrix that models train on: dense numbers, sparse numbers, shared embeddings or documents, with their names and
 * labels.
 *
 * Rows and columns count from 0, whatever the file counted from. Any number of threads may read one matrix.
 */
#ifndef ROWFIT_MATRIX_H
#define ROWFIT_MATRIX_H

#include <rowfit/cluster.h>
#include <rowfit/input.h>
#include <rowfit/list.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_matrix rowfit_matrix;

/** Values are only ever appended. */
typedef enum {
    ROWFIT_DENSE,
    ROWFIT_SPARSE,
    ROWFIT_TEXT,     /**< Rows of words. It has no columns until a model, or rowfit_features_make(), weighs them. */
    ROWFIT_EMBEDDED, /**< Dense numbers, held as vectors that rows share. See embedded.h. */
    /** A table with categories, or with text beside other columns. Its columns and cells are those of its numbers; a
     * model, or rowfit_features_make(), encodes the rest. */
    ROWFIT_MIXED
} rowfit_storage;

/** What a reader should expect. */
typedef enum { ROWFIT_ANY_CONTENT, ROWFIT_NUMBERS, ROWFIT_DOCUMENTS } rowfit_content;

/**
 * Reads one or more files, compressed or not, as one matrix: LIBSVM, Matrix Market, .npy, SciPy .npz, a table of
 * numbers, shared embeddings, or documents. The path "-" is standard input, and a folder stands for its files.
 * Memory: 4 bytes a dense cell or a word, and 8 a sparse cell.
 *
 * @param matrix  Receives the result, or NULL on failure. Release it with rowfit_matrix_free().
 */
ROWFIT_API rowfit_status rowfit_matrix_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                            const rowfit_input_options *options, rowfit_content content,
                                            rowfit_matrix **matrix, rowfit_error *error);

/**
 * The same for a cluster, collectively: each process keeps a shard, a range of the rows that may be empty, with all the
 * columns. Training on a shard, evaluating on it and reading its labels are collective too. Other functions
 * see only this process's rows, numbered from 0. Release it before the cluster.
 */
ROWFIT_API rowfit_status rowfit_matrix_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                                  const rowfit_input_options *options, rowfit_content content,
                                                  rowfit_matrix **matrix, rowfit_error *error);

/** Counts a table's missing numbers. They read as NaN, and a model replaces them by its training mean. */
ROWFIT_API uint64_t rowfit_matrix_missing(const rowfit_matrix *matrix);

typedef enum {
    ROWFIT_NO_MEASUREMENTS, /**< Documents, images, embeddings, and whatever is no table. */
    ROWFIT_ONE_SCALE,       /**< A few columns of like ranges, such as coordinates. */
    ROWFIT_MANY_SCALES      /**< Columns of unlike ranges or kinds, which a model should standardize. */
} rowfit_measurements;

/** Whether a matrix is a table of measurements, by the rule in docs/matrices.md. Collective for a shard. */
ROWFIT_API rowfit_status rowfit_matrix_measurements(rowfit_context *context, const rowfit_matrix *matrix,
                                                    rowfit_measurements *kind, rowfit_error *error);

/** The global index of this shard's first row; 0 for a whole matrix. */
ROWFIT_API uint64_t rowfit_matrix_first_row(const rowfit_matrix *matrix);

/**
 * Detects what a regular file holds. ROWFIT_ANY_CONTENT if it is a table, which may be ratings as well, or if it cannot
 * be looked into without using it up.
 */
ROWFIT_API rowfit_content rowfit_path_content(const char *path, const rowfit_input_options *options);

/** Borrows finite values, row after row. They must outlast the matrix, and not change. */
ROWFIT_API rowfit_status rowfit_matrix_from_dense(rowfit_context *context, const float *values, size_t rows,
                                                  size_t columns, rowfit_matrix **matrix, rowfit_error *error);

/** The same for the bits of IEEE floats of 16 bits, which stay that size. */
ROWFIT_API rowfit_status rowfit_matrix_from_float16(rowfit_context *context, const uint16_t *values, size_t rows,
                                                    size_t columns, rowfit_matrix **matrix, rowfit_error *error);

/** Compressed sparse rows, as SciPy holds them. Set `size` to sizeof this struct. */
typedef struct {
    size_t size;
    size_t rows, columns;
    size_t cells;       /**< The length of `indices` and of `values`. */
    size_t index_bytes; /**< 4 if `starts` and `indices` are int32_t; 8 if they are int64_t. */
    const void *starts; /**< rows + 1 of them: row i has the cells from starts[i] up to starts[i + 1]. */
    const void *indices;
    const float *values;
} rowfit_csr;

/**
 * Checks the arrays, which must outlast the matrix and not change. Values and 32-bit indices are borrowed, unless a
 * row is out of order, repeats an index or stores a zero. Repeats add up.
 */
ROWFIT_API rowfit_status rowfit_matrix_from_csr(rowfit_context *context, const rowfit_csr *csr, rowfit_matrix **matrix,
                                                rowfit_error *error);

/** Copies documents of UTF-8 text. Each is a row, even if it is empty, and none has labels. Binary bytes, such as a
 * NUL, are refused. */
ROWFIT_API rowfit_status rowfit_matrix_from_documents(rowfit_context *context, const rowfit_text *documents,
                                                      size_t count, rowfit_matrix **matrix, rowfit_error *error);

/**
 * Copies some rows, in any order and perhaps repeated, with their names and labels. The storage stays, and shared
 * embeddings stay shared.
 *
 * @retval ROWFIT_E_OPTION  There are no rows, or one does not lie within the matrix.
 */
ROWFIT_API rowfit_status rowfit_matrix_take_rows(rowfit_context *context, const rowfit_matrix *from,
                                                 const uint64_t *rows, size_t count, rowfit_matrix **matrix,
                                                 rowfit_error *error);

ROWFIT_API void rowfit_matrix_free(rowfit_matrix *matrix);

ROWFIT_API rowfit_storage rowfit_matrix_storage(const rowfit_matrix *matrix);
ROWFIT_API uint64_t rowfit_matrix_rows(const rowfit_matrix *matrix);
ROWFIT_API uint64_t rowfit_matrix_columns(const rowfit_matrix *matrix);

/** The number that the file gave to column 0: 0 or 1. */
ROWFIT_API uint64_t rowfit_matrix_index_base(const rowfit_matrix *matrix);

/** The number of words in all documents, split at white space. */
ROWFIT_API uint64_t rowfit_matrix_words(const rowfit_matrix *matrix);

/** Counts the cells that are not zero, and adds them up. Either pointer may be NULL. */
ROWFIT_API void rowfit_matrix_summarize(const rowfit_matrix *matrix, uint64_t *nonzeros, double *sum);

/** A hash of the shape and the cells, or of the words: equal in any format. Names and labels have no part in it. */
ROWFIT_API uint64_t rowfit_matrix_digest(rowfit_context *context, const rowfit_matrix *matrix);

/** A view of one row of numbers. */
typedef struct {
    const uint32_t *indices; /**< Ascending. NULL in a dense row, where values[i] is column i. */
    const float *values;
    size_t count;
} rowfit_vector;

/** Empty for documents, past the last row, and for shared embeddings or floats that are kept in 16 bits, whose rows
 * rowfit_matrix_get_row() expands. */
ROWFIT_API rowfit_vector rowfit_matrix_row(const rowfit_matrix *matrix, uint64_t row);

/** The cells of `rows` rows and `columns` columns, from `row` and `column` on. Its layout never changes. */
typedef struct {
    uint64_t row, column, rows, columns;
} rowfit_block;

/**
 * These copy cells of numbers in any storage, zeros included, row after row.
 *
 * @retval ROWFIT_E_OPTION  The cells do not lie within the matrix.
 */
ROWFIT_API rowfit_status rowfit_matrix_get_cell(const rowfit_matrix *matrix, uint64_t row, uint64_t column,
                                                float *value, rowfit_error *error);
ROWFIT_API rowfit_status rowfit_matrix_get_row(const rowfit_matrix *matrix, uint64_t row, float *values,
                                               rowfit_error *error);
ROWFIT_API rowfit_status rowfit_matrix_get_block(const rowfit_matrix *matrix, const rowfit_block *block, float *values,
                                                 rowfit_error *error);

/** Copies a sparse matrix as compressed rows: rows + 1 starts, and an index and a value for each cell that is not zero.
 */
ROWFIT_API rowfit_status rowfit_matrix_get_sparse(const rowfit_matrix *matrix, uint64_t *starts, uint32_t *indices,
                                                  float *values, rowfit_error *error);

/** The number of blank lines just above a document; for `row` equal to the count of rows, below the last. */
ROWFIT_API uint64_t rowfit_matrix_blank_lines(const rowfit_matrix *matrix, uint64_t row);

/** NULL if there are none. The list belongs to the matrix. */
ROWFIT_API const rowfit_list *rowfit_matrix_row_names(const rowfit_matrix *matrix);
ROWFIT_API const rowfit_list *rowfit_matrix_column_names(const rowfit_matrix *matrix);

/** Copies one name for each row. */
ROWFIT_API rowfit_status rowfit_matrix_set_row_names(rowfit_matrix *matrix, const rowfit_list *names,
                                                     rowfit_error *error);

/** Copies one name for each column. A sparse matrix widens if there are more. */
ROWFIT_API rowfit_status rowfit_matrix_set_column_names(rowfit_matrix *matrix, const rowfit_list *names,
                                                        rowfit_error *error);

/** The number of different labels. */
ROWFIT_API uint64_t rowfit_matrix_labels(const rowfit_matrix *matrix);

/** One of a row's labels, from 0. Its `data` is NULL past the row's last. */
ROWFIT_API rowfit_text rowfit_matrix_label(const rowfit_matrix *matrix, uint64_t row, size_t index);

/** Replaces the labels with one for each row. An empty one is no label. */
ROWFIT_API rowfit_status rowfit_matrix_set_labels(rowfit_matrix *matrix, const rowfit_list *labels,
                                                  rowfit_error *error);

/** The same with any number for each row: row i has those from starts[i] up to starts[i + 1]. */
ROWFIT_API rowfit_status rowfit_matrix_set_label_lists(rowfit_matrix *matrix, const rowfit_list *labels,
                                                       const uint64_t *starts, rowfit_error *error);

/**
 * Moves to a temporary file the rows of a matrix that was read with `may_spill` and stayed in memory. A training that
 * was refused for memory may then fit. Collective for a shard.
 *
 * @retval ROWFIT_E_OPTION  They may not be moved, or are on disk already. After any other failure, only free the
 * matrix.
 */
ROWFIT_API rowfit_status rowfit_matrix_spill(rowfit_context *context, rowfit_matrix *matrix, rowfit_error *error);

/** Replaces what each row counts for in training: a finite number of 0 or more. NULL removes the weights. */
ROWFIT_API rowfit_status rowfit_matrix_set_weights(rowfit_matrix *matrix, const float *weights, rowfit_error *error);

/** Replaces the labels from a file, by the rules in docs/matrices.md. */
ROWFIT_API rowfit_status rowfit_matrix_read_labels(rowfit_context *context, rowfit_matrix *matrix, const char *path,
                                                   rowfit_error *error);

/**
 * Writes a matrix of numbers. LIBSVM keeps the labels and the index base (1, unless the matrix came from a LIBSVM file
 * that counts from 0). Its labels are numbers; their text, if they have any, and the rows' names go into comments. The
 * other formats hold only the cells.
 *
 * @param format  ROWFIT_FORMAT_NPY, ROWFIT_FORMAT_NPZ, ROWFIT_FORMAT_MTX or ROWFIT_FORMAT_LIBSVM.
 * @retval ROWFIT_E_LIMIT  As .npy, a sparse matrix would be larger than `max_memory`.
 */
ROWFIT_API rowfit_status rowfit_matrix_save(rowfit_context *context, const rowfit_matrix *matrix, const char *path,
                                            int64_t format, rowfit_error *error);

/** Saves a matrix that comes a block of rows at a time. */
typedef struct rowfit_matrix_writer rowfit_matrix_writer;

/**
 * As rowfit_matrix_save(). Only .npy into a regular file is written as it comes; otherwise the rows are held.
 *
 * @param writer  Receives the result, or NULL on failure. Release it with rowfit_matrix_writer_free().
 */
ROWFIT_API rowfit_status rowfit_matrix_writer_open(rowfit_context *context, const char *path, int64_t format,
                                                   rowfit_matrix_writer **writer, rowfit_error *error);
/** Each block has the columns of the first. */
ROWFIT_API rowfit_status rowfit_matrix_writer_add(rowfit_matrix_writer *writer, const rowfit_matrix *block,
                                                  rowfit_error *error);
/** Call it once, after the last block. Without it an earlier file at `path` stays as it was. */
ROWFIT_API rowfit_status rowfit_matrix_writer_commit(rowfit_matrix_writer *writer, rowfit_error *error);
ROWFIT_API void rowfit_matrix_writer_free(rowfit_matrix_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
