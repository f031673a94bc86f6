/** @file
 * Data frames: tables in the caller's memory. One is read by the rules of a file, and gives the same data and model.
 */
#ifndef ROWFIT_FRAME_H
#define ROWFIT_FRAME_H

#include <rowfit/matrix.h>
#include <rowfit/ratings.h>
#include <rowfit/sentences.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The number of leading rows from which the types and roles of a table's columns are detected. */
#define ROWFIT_SAMPLE_ROWS 200

typedef enum {
    ROWFIT_COLUMN_TEXT,    /**< rowfit_text; an empty one is missing. */
    ROWFIT_COLUMN_INT64,   /**< int64_t. */
    ROWFIT_COLUMN_FLOAT64, /**< double; NaN is missing. */
    ROWFIT_COLUMN_FLOAT32, /**< float; NaN is missing. */
    ROWFIT_COLUMN_ARROW,   /**< From rowfit_frame_from_arrow(). It may be copied into another frame while that lasts. */
    ROWFIT_COLUMN_ARROW_NUMBERS /**< The same, whose values are numbers. */
} rowfit_column_type;

/** Its layout never changes. */
typedef struct {
    rowfit_text name;
    rowfit_column_type type;
    const void *values;
    uint64_t count;         /**< Of rows. A column that is not read needs only those of the sample. */
    int64_t step;           /**< Bytes from one value to the next. */
    const uint64_t *starts; /**< NULL, or row i is a list of the values from starts[i] up to starts[i + 1]. */
} rowfit_column;

/** Set `size` to sizeof this struct. */
typedef struct {
    size_t size;
    uint64_t rows, width;
    const rowfit_column *columns;
    int64_t has_names; /**< 0 to read it as a file without a header. */
} rowfit_frame;

struct ArrowArrayStream;

/**
 * Takes all record batches of a stream in Arrow's C interface, or all chunks of a bare column, and copies no value.
 * It releases the stream, even if it fails.
 *
 * @param frame  Receives the result, or NULL on failure. Release it with rowfit_frame_free().
 */
ROWFIT_API rowfit_status rowfit_frame_from_arrow(rowfit_context *context, struct ArrowArrayStream *stream,
                                                 rowfit_frame **frame, rowfit_error *error);
ROWFIT_API void rowfit_frame_free(rowfit_frame *frame);

/** Spells a column of single values as a file would. Release the result with rowfit_list_free(). */
ROWFIT_API rowfit_status rowfit_column_texts(const rowfit_column *column, rowfit_list **texts, rowfit_error *error);

/** What to read beside each user and item. */
typedef enum {
    ROWFIT_READ_RATINGS,
    ROWFIT_READ_COUNTS,
    ROWFIT_READ_HISTORY, /**< As rowfit_ratings_read_history() does. */
    ROWFIT_READ_PAIRS,   /**< Nothing; the result holds counts. */
    ROWFIT_READ_EVENTS   /**< As rowfit_ratings_read_events() does. */
} rowfit_ratings_content;

/**
 * Finds the columns that rowfit_ratings_from_frame() would read, from the sample alone.
 *
 * @param columns  Receives those of the user, the item, the value, the time and the name of the event, or UINT64_MAX.
 *                 A table of users by items has only the first, and all of its columns are read.
 */
ROWFIT_API rowfit_status rowfit_ratings_find_columns(const rowfit_frame *frame, const rowfit_input_options *options,
                                                     rowfit_ratings_content content, uint64_t columns[5],
                                                     rowfit_error *error);

ROWFIT_API rowfit_status rowfit_ratings_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                                   const rowfit_input_options *options, rowfit_ratings_content content,
                                                   rowfit_ratings **ratings, rowfit_error *error);

ROWFIT_API rowfit_status rowfit_matrix_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                                  const rowfit_input_options *options, rowfit_matrix **matrix,
                                                  rowfit_error *error);

/** A row is a sentence, with lists of its tokens and tags; or a token, with the number of its sentence. */
ROWFIT_API rowfit_status rowfit_sentences_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                                     const rowfit_input_options *options, rowfit_sentences **sentences,
                                                     rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
