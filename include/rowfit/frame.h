/** @file
 * Data frames: tables in the caller's memory. One is read by the rules of a file, and gives the same data and model.
 */
#ifndef ROWFIT_FRAME_H
#define ROWFIT_FRAME_H

#include <rowfit/matrix.h>
#include <rowfit/ratings.h>

#ifdef __cplusplus
extern "C" {
#endif

/** So many of a table's first rows decide what its columns are taken for. */
#define ROWFIT_SAMPLE_ROWS 200

typedef enum {
    ROWFIT_COLUMN_TEXT,    /**< rowfit_text; an empty one is missing. */
    ROWFIT_COLUMN_INT64,   /**< int64_t. */
    ROWFIT_COLUMN_FLOAT64, /**< double; NaN is missing. */
    ROWFIT_COLUMN_FLOAT32  /**< float; NaN is missing. */
} rowfit_column_type;

/** Its layout never changes. */
typedef struct {
    rowfit_text name;
    rowfit_column_type type;
    const void *values;
    uint64_t count; /**< Of values. A column that is not read needs only those of the sample. */
    int64_t step;   /**< Bytes from one value to the next. */
} rowfit_column;

/** Set `size` to sizeof this struct. */
typedef struct {
    size_t size;
    uint64_t rows, width;
    const rowfit_column *columns;
    int64_t has_names; /**< 0 to read it as a file without a header. */
} rowfit_frame;

/** What to read beside each user and item. */
typedef enum {
    ROWFIT_READ_RATINGS,
    ROWFIT_READ_COUNTS,
    ROWFIT_READ_HISTORY, /**< As rowfit_ratings_read_history() does. */
    ROWFIT_READ_PAIRS    /**< Nothing; the result holds counts. */
} rowfit_ratings_content;

/**
 * Finds the columns that rowfit_ratings_from_frame() would read, from the sample alone.
 *
 * @param columns  Receives those of the user, the item and the value, or UINT64_MAX. A table of users by items has only
 *                 the first, and all of its columns are read.
 */
ROWFIT_API rowfit_status rowfit_ratings_find_columns(const rowfit_frame *frame, const rowfit_input_options *options,
                                                     rowfit_ratings_content content, uint64_t columns[3],
                                                     rowfit_error *error);

ROWFIT_API rowfit_status rowfit_ratings_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                                   const rowfit_input_options *options, rowfit_ratings_content content,
                                                   rowfit_ratings **ratings, rowfit_error *error);

ROWFIT_API rowfit_status rowfit_matrix_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                                  const rowfit_input_options *options, rowfit_matrix **matrix,
                                                  rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
