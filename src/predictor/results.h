/* The insides of results and reports. */
#ifndef RF_PREDICTOR_RESULTS_H
#define RF_PREDICTOR_RESULTS_H

#include <rowfit/results.h>

#include "base/error.h"
#include "data/list.h"

enum { RF_MOST_COLUMNS = 8, RF_MOST_NESTED = 2, RF_MOST_FIGURES = 24 };

/* A zeroed one is empty. It must not move once it has a column. */
typedef struct rf_results {
    rowfit_results shown;
    size_t count;
    struct rf_result_column {
        rowfit_result_column shown;
        rowfit_list texts; /* A view. */
        void *buffer;      /* For its values, unless they are borrowed. */
        size_t capacity;
    } columns[RF_MOST_COLUMNS];
    uint64_t *starts; /* For lists that rf_results_extend() makes. */
    size_t start_capacity;
    const struct rf_results *nested[RF_MOST_NESTED]; /* They belong to whoever fills them. */
} rf_results;

/* `list_name` is NULL unless each row has a list. */
rowfit_result_column *rf_results_add(rf_results *results, const char *name, const char *list_name,
                                     rowfit_result_type type);

/* Makes a column of text borrow its texts, and its values too unless those are NULL. */
void rf_results_point(rf_results *results, size_t column, rowfit_list texts, const uint32_t *values);

/* Sets the rows, and gives every column room of its own: for `listed` values if it has lists. */
rowfit_status rf_results_reserve(rf_results *results, size_t rows, size_t listed, rowfit_error *error);

/* For lists whose lengths come one by one. The first begins so many rows, and keeps the room that the columns have.
 * The second adds `count` places to the list of `row`, after which no earlier row's may grow; `*first` receives where
 * they begin. Every row is extended, if only by 0. */
rowfit_status rf_results_begin_lists(rf_results *results, size_t rows, rowfit_error *error);
rowfit_status rf_results_extend(rf_results *results, size_t row, size_t count, size_t *first, rowfit_error *error);

/* A column's buffer. NULL past the last column. */
static inline void *rf_results_values(const rf_results *results, size_t column)
{
    return results->columns[column].buffer;
}

void rf_results_release(rf_results *results);

/* A zeroed one is empty. */
struct rowfit_report {
    rowfit_figure figures[RF_MOST_FIGURES];
    size_t figure_count;
    rf_results table, confusions;
    rowfit_list texts; /* These two are for the tables to borrow. */
    uint64_t *starts;
};

void rf_report_real(rowfit_report *report, const char *name, double value);
void rf_report_count(rowfit_report *report, const char *name, uint64_t count);

/* Ends a function that has made `made`: hands it over, or frees it if `status` is a failure. */
rowfit_status rf_report_deliver(rowfit_status status, rowfit_report *made, rowfit_report **report);

#endif
