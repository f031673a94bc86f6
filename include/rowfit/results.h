/** @file
 * What a model of any kind gives back: results are named columns, and a report is named numbers.
 * docs/serving.md lists the names. Only the library makes these structs, and their fields are only ever appended.
 */
#ifndef ROWFIT_RESULTS_H
#define ROWFIT_RESULTS_H

#include <rowfit/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ROWFIT_RESULT_TEXT, /**< uint32_t: an index into `texts`, or UINT32_MAX for no answer. */
    ROWFIT_RESULT_INT32,
    ROWFIT_RESULT_INT64,
    ROWFIT_RESULT_FLOAT32,
    ROWFIT_RESULT_FLOAT64
} rowfit_result_type;

typedef struct {
    const char *name;      /**< Of one value, such as "label". */
    const char *list_name; /**< If each row has a list of them, such as "labels"; else NULL. */
    rowfit_result_type type;
    int32_t is_detail; /**< 1 if a table for people may leave it out. */
    const void *values;
    const rowfit_list *texts;
} rowfit_result_column;

/** Only the library makes them. Fields are only ever appended. */
typedef struct {
    uint64_t rows;
    uint64_t width;               /**< The length of each list, unless there are `starts`. */
    const uint64_t *starts;       /**< Row i's lists have the values from starts[i] up to starts[i + 1]. May be NULL. */
    const char *name, *row_name;  /**< What the rows stand for, such as "sentences" and "sentence"; or NULL. */
    const rowfit_matrix *input;   /**< The rows that were answered, for their names and blank lines; or NULL. */
    const rowfit_matrix *vectors; /**< Of a transform: the same values, with the names of rows and columns. */
    rowfit_text lines;            /**< Of a file of sentences: the input with the answers in place, unescaped. */
    char separator;               /**< If a row's lists have no greatest length: what joins them in one cell. Else 0. */
} rowfit_results;

/** NULL past the last. */
ROWFIT_API const rowfit_result_column *rowfit_results_column(const rowfit_results *results, size_t index);

/**
 * A list of records for each of the same rows, such as a sentence's spans; NULL past the last. It has a `name` and
 * `starts`, and its columns are the records' fields. Without a `row_name`, a record is a tuple, such as an offset pair.
 */
ROWFIT_API const rowfit_results *rowfit_results_nested(const rowfit_results *results, size_t index);

/** The column called `name`, or NULL. */
ROWFIT_API const rowfit_result_column *rowfit_results_find(const rowfit_results *results, const char *name);

/** A value of a column of text. In a column of numbers, and for no answer, its `data` is NULL. */
ROWFIT_API rowfit_text rowfit_result_text(const rowfit_result_column *column, uint64_t index);

/** A value of a column of numbers, or the index of a text. */
ROWFIT_API double rowfit_result_number(const rowfit_result_column *column, uint64_t index);

typedef struct rowfit_report rowfit_report;

typedef struct {
    const char *name;
    double value; /**< NaN if it was not computed. */
    int64_t is_count;
} rowfit_figure;

/** NULL past the last. */
ROWFIT_API const rowfit_figure *rowfit_report_figure(const rowfit_report *report, size_t index);

/** A row for each label, cluster or the like; or NULL. It lasts as long as the report. */
ROWFIT_API const rowfit_results *rowfit_report_table(const rowfit_report *report);

/** Of a classifier: a row for each label and a wrong answer to it, the most frequent first; or NULL. */
ROWFIT_API const rowfit_results *rowfit_report_confusions(const rowfit_report *report);

ROWFIT_API void rowfit_report_free(rowfit_report *report);

#ifdef __cplusplus
}
#endif

#endif
