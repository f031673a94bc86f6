/** @file
 * Options for reading data files. By default the content decides; docs/inputs.md has the rules.
 */
#ifndef ROWFIT_INPUT_H
#define ROWFIT_INPUT_H

#include <rowfit/options.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ROWFIT_FORMAT_AUTO,
    ROWFIT_FORMAT_CSV,
    ROWFIT_FORMAT_TSV,
    ROWFIT_FORMAT_TABLE, /**< With any separator. */
    ROWFIT_FORMAT_LIBSVM,
    ROWFIT_FORMAT_MTX,
    ROWFIT_FORMAT_NPY,
    ROWFIT_FORMAT_NPZ,
    ROWFIT_FORMAT_TEXT,  /**< One document or sentence a line. */
    ROWFIT_FORMAT_CONLL, /**< One token a line, in columns or as CoNLL-U. */
    ROWFIT_FORMAT_CONLLU
};

/** How a table holds ratings. */
enum {
    ROWFIT_LAYOUT_ROWS,  /**< A rating a row. */
    ROWFIT_LAYOUT_LISTS, /**< A user and their items a row. */
    ROWFIT_LAYOUT_WIDE   /**< Users by items. */
};

/** Which number of a date such as 01/02/2024 is the day. */
enum { ROWFIT_DATE_DAY_FIRST, ROWFIT_DATE_MONTH_FIRST };

/** What the values of a log of events are. */
enum { ROWFIT_EVENTS_RATINGS, ROWFIT_EVENTS_COUNTS };

struct rowfit_matrix;
struct rowfit_model;

/** A column is given by its name in the header, or by its number from 1. NULL lets the file decide. */
typedef struct {
    size_t size;
    int64_t format;        /**< A ROWFIT_FORMAT_ value. */
    const char *separator; /**< A character, one twice ("::"), or "tab", "comma", "semicolon" or "space". */
    int64_t header;        /**< Whether the first row names the columns: 1, 0 or ROWFIT_AUTO. */
    int64_t decimal_comma; /**< 1 to read "1,250" as 1.25 whatever the separator. */
    const char *user_column;
    const char *item_column;
    const char *rating_column;
    int64_t quoting;         /**< 0 to take quotes in a table or in documents as plain text. */
    const char *text_column; /**< The documents. Commas separate columns. This and the next four are for matrices. */
    const char *label_column;
    const char *id_column;
    int64_t index_base;          /**< What a LIBSVM file calls its first column: 0, 1 or ROWFIT_AUTO. */
    int64_t transpose;           /**< 1 to read the columns as rows. By default, as `model` did. */
    const char *tag_column;      /**< For sentences, whose words `text_column` chooses. */
    const char *columns;         /**< A matrix's features. Commas separate columns. */
    const char *drop_columns;    /**< Columns to leave out of the features. */
    const char *sentence_column; /**< Of a table of tokens: a sentence ends where its value changes. */
    int64_t skip_lines;          /**< The number of lines to skip at the start of each file. */
    const char *comment;         /**< Lines that start with this are skipped. */
    int64_t layout;              /**< A ROWFIT_LAYOUT_ value, or ROWFIT_AUTO. */

    /** The data is for this model: what the options above leave open is read as its training data was. */
    const struct rowfit_model *model;
    /** The same for a matrix to validate on, before there is a model. */
    const struct rowfit_matrix *training;
    int64_t goes_on; /**< 1 if `model` is to be trained further, so that the data may have new columns. */
    /** 0, or rowfit_path_format_version() of the checkpoint that the data is to resume. */
    int64_t format_version;

    const char *time_column;   /**< This and the rest are for ratings, counts and events. */
    int64_t date_order;        /**< A ROWFIT_DATE_ value, or ROWFIT_AUTO. */
    const char *weight_column; /**< What each row counts for. It is for a matrix too. */
    const char *event_column;  /**< The names of events, such as "view". */
    const char *event_weights; /**< Such as "view=1,purchase=5,return=-5". The name * stands for any other. */
    int64_t values;            /**< A ROWFIT_EVENTS_ value, or ROWFIT_AUTO. */

    /** 1 to leave a matrix of 16-bit floats in that size. rowfit_matrix_row() then shows none of its rows. */
    int64_t keeps_half;
    /** 1 to keep a column of text beside vectors, not as features, but for k-means to describe its clusters by. */
    int64_t keeps_descriptions;
    /**
     * 1 to keep a matrix's rows on disk if they need over half of the context's `max_memory`: in their own file, which
     * must then not change, or else in a temporary one. k-means takes such a matrix, and so does the training of an
     * RFN. Other models, and the functions that copy or save a matrix, refuse it with ROWFIT_E_LIMIT.
     */
    int64_t may_spill;
} rowfit_input_options;

ROWFIT_API void rowfit_input_options_init(rowfit_input_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_input_option_table(void);

/** 1 if reading `data`, which may be "-", a folder or a part-%d, would read the regular file at `path`; else 0. */
ROWFIT_API int rowfit_path_includes(const char *data, const char *path);

#ifdef __cplusplus
}
#endif

#endif
