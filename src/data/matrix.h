/* The fields of a matrix. A zeroed one is dense and empty. */
#ifndef RF_DATA_MATRIX_H
#define RF_DATA_MATRIX_H

#include "cluster/cluster.h"
#include "data/array.h"
#include "data/embed_settings.h"
#include "data/list.h"
#include "data/words.h"

/* How a file numbered its columns. Model files hold these values. */
typedef enum {
    RF_FROM_0,        /* Arrays and tables. */
    RF_FROM_1,        /* Matrix Market. */
    RF_LIBSVM_FROM_0, /* A model of such a file reads later LIBSVM files the same way. */
    RF_LIBSVM_FROM_1,
} rf_numbering;

/* Takes a matrix's rows while it is being read, and clears it. */
typedef struct rf_row_sink {
    rowfit_status (*take)(struct rf_row_sink *sink, rowfit_matrix *matrix, rowfit_error *error);
} rf_row_sink;

struct rowfit_matrix {
    bool is_text;    /* It has documents, and nothing else. */
    bool keeps_half; /* While it is read. */
    bool may_spill;  /* Past `room` bytes of memory, its rows go to disk. See matrix_blocks.h. */
    bool is_on_disk; /* For a shard: true if any process's rows are. */
    double room;
    rf_array numbers;
    rf_words documents;

    /* These are for a table. With any but the first two, only an encoder can make finite numbers of it. */
    rowfit_list input; /* See input.h. */
    bool is_table;
    bool has_missing;        /* Some numbers are NaN. */
    bool has_text;           /* It has documents beside its numbers or categories. */
    bool has_descriptions;   /* It has documents beside its vectors, which are not features. */
    size_t category_columns; /* They are named in `input`. */
    rf_words categories;     /* For each row, the value of each of those. */
    rf_array remainders;     /* No columns or, for each number, what rounding took from it. */

    rf_words labels;  /* No rows, or as many as the matrix. */
    rf_array weights; /* No columns, or one: what each row counts for in training. */
    rowfit_list row_names, column_names;
    rf_numbering numbering;
    bool base_is_guessed; /* A LIBSVM file, read without --index-base. */
    uint64_t *blanks;     /* For each blank line among documents, the rows above it. */
    size_t blank_count, blank_capacity;
    rf_embed_settings embed_settings;
    rf_shard shard;    /* A shard has the columns, their names and the table of words of the whole. */
    rf_row_sink *sink; /* Takes rows as they are read, if they come in order; or NULL. */
};

static inline size_t rf_first_number(rf_numbering numbering)
{
    return numbering == RF_FROM_1 || numbering == RF_LIBSVM_FROM_1;
}

static inline bool rf_matrix_is_mixed(const rowfit_matrix *matrix)
{
    return matrix->has_text || matrix->category_columns > 0;
}

static inline bool rf_matrix_has_words(const rowfit_matrix *matrix)
{
    return matrix->is_text || matrix->has_text;
}

static inline bool rf_matrix_needs_encoding(const rowfit_matrix *matrix)
{
    return rf_matrix_is_mixed(matrix) || matrix->has_missing || matrix->remainders.columns > 0;
}

/* A matrix with the same kinds and counts of columns, no names and no rows. */
rowfit_matrix rf_matrix_like(const rowfit_matrix *matrix);

/* The storage as a model sees it: shared embeddings count as dense. */
static inline rowfit_storage rf_matrix_form(const rowfit_matrix *matrix)
{
    return matrix->is_text ? ROWFIT_TEXT : matrix->numbers.sparse ? ROWFIT_SPARSE : ROWFIT_DENSE;
}

static inline size_t rf_matrix_rows(const rowfit_matrix *matrix)
{
    return matrix->is_text ? matrix->documents.rows : matrix->numbers.rows;
}

static inline size_t rf_matrix_all_rows(const rowfit_matrix *matrix)
{
    return matrix->shard.cluster ? matrix->shard.all : rf_matrix_rows(matrix);
}

/* Notes a blank line below the first `rows` rows. */
rowfit_status rf_matrix_add_blank(rowfit_matrix *matrix, size_t rows, rowfit_error *error);

/* Adds the rows of `more`, with their names, labels and blank lines, and checks the limits.
 * Both hold numbers or both hold documents, and both have row names or neither has. */
rowfit_status rf_matrix_append(rowfit_matrix *matrix, const rowfit_context *context, const rowfit_matrix *more,
                               rowfit_error *error);

/* The same, leaving a gap in the numbers, as rf_array_extend() does. */
rowfit_status rf_matrix_extend(rowfit_matrix *matrix, const rowfit_context *context, const rowfit_matrix *more,
                               rf_range *gap, rowfit_error *error);

/* Fills a zeroed matrix with the rows where `marks` equals `wanted`, with their labels and weights but no names. */
rowfit_status rf_matrix_select(const rowfit_matrix *matrix, const rowfit_context *context, const bool *marks,
                               bool wanted, rowfit_matrix *part, rowfit_error *error);

/* The end of that, once `part` has the numbers, documents and categories. */
rowfit_status rf_matrix_finish_selection(const rowfit_matrix *matrix, const rowfit_context *context, const bool *marks,
                                         bool wanted, rowfit_matrix *part, rowfit_error *error);

/* Gives `to`, which has the same rows and nothing else about them yet, their names, labels and blank lines. */
rowfit_status rf_matrix_copy_row_details(rowfit_matrix *to, const rowfit_matrix *from, rowfit_error *error);

/* The same for a matrix on the heap, which is freed if that fails. */
rowfit_status rf_matrix_take_row_details(rowfit_matrix **to, const rowfit_matrix *from, rowfit_error *error);

/* The same for a range of the rows of `from`, without blank lines. */
rowfit_status rf_matrix_copy_range_details(rowfit_matrix *to, const rowfit_matrix *from, rf_range rows,
                                           rowfit_error *error);

/* Refuses NULL, documents, and a block that does not lie within the matrix. */
rowfit_status rf_matrix_check_block(const rowfit_matrix *matrix, const rowfit_block *block, rowfit_error *error);

/* These refuse NULL, and any other storage. */
rowfit_status rf_matrix_expect_embedded(const rowfit_matrix *matrix, rowfit_error *error);
rowfit_status rf_matrix_check_embedded_block(const rowfit_matrix *matrix, const rowfit_block *block,
                                             rowfit_error *error);

/* Refuses `count` things from `first` on, unless they lie among `size`. */
rowfit_status rf_check_span(uint64_t first, uint64_t count, size_t size, const char *noun, rowfit_error *error);

/* For a training that has no use for weights of rows. `who` is such as "an RFN". */
rowfit_status rf_matrix_expect_unweighted(const rowfit_matrix *matrix, const char *who, rowfit_error *error);

/* Refuses one on disk. `matrix` may be NULL. `who` is such as "a classifier". */
rowfit_status rf_matrix_expect_in_memory(const rowfit_matrix *matrix, const char *who, rowfit_error *error);

/* Refuses NULL, and all but finite numbers in memory. `who` is such as "--init". */
rowfit_status rf_matrix_expect_numbers(const rowfit_matrix *matrix, const char *who, rowfit_error *error);

rowfit_status rf_matrix_drop_last_row(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error);

/* Drops all but a range of the rows of a matrix of numbers. */
rowfit_status rf_matrix_keep(rowfit_matrix *matrix, rf_range rows, rowfit_error *error);

/* Makes the rows that each process holds into shards of one matrix. Collective. */
rowfit_status rf_matrix_make_shard(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error);

/* Swaps rows and columns, and their names. Labels are dropped, and shared embeddings become dense. */
rowfit_status rf_matrix_transpose(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error);

/* This process's term of a digest of the rows' weights, under a `kind` of the caller's. */
uint64_t rf_matrix_weights_digest(const rowfit_matrix *matrix, uint64_t kind);

size_t rf_matrix_memory(const rowfit_matrix *matrix);

/* Removes the rows and keeps the memory. The queue is for the words of documents. */
void rf_matrix_clear(rowfit_matrix *matrix, rf_word_queue *queue);
void rf_matrix_release(rowfit_matrix *matrix);

/* Ends a function that has filled `made`: moves it to the heap, or releases it if `status` is a failure. */
rowfit_status rf_matrix_deliver(rowfit_status status, rowfit_matrix *made, rowfit_matrix **matrix, rowfit_error *error);

#endif
