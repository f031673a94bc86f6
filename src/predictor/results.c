#include "predictor/results.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"

rowfit_result_column *rf_results_add(rf_results *results, const char *name, const char *list_name,
                                     rowfit_result_type type)
{
    assert(results->count < RF_MOST_COLUMNS);
    struct rf_result_column *own = results->columns + results->count++;
    own->shown =
        (rowfit_result_column){name, list_name, type, .texts = type == ROWFIT_RESULT_TEXT ? &own->texts : NULL};
    return &own->shown;
}

void rf_results_point(rf_results *results, size_t column, rowfit_list texts, const uint32_t *values)
{
    results->columns[column].texts = texts;
    if (values)
        results->columns[column].shown.values = values;
}

rowfit_status rf_results_reserve(rf_results *results, size_t rows, size_t listed, rowfit_error *error)
{
    results->shown.rows = 0;
    for (struct rf_result_column *own = results->columns; own < results->columns + results->count; own++) {
        const bool is_wide = own->shown.type == ROWFIT_RESULT_INT64 || own->shown.type == ROWFIT_RESULT_FLOAT64;
        if (!rf_reserve(&own->buffer, &own->capacity, own->shown.list_name ? listed : rows, is_wide ? 8 : 4))
            return rf_out_of_memory(error);
        own->shown.values = own->buffer;
    }
    results->shown.rows = rows;
    return ROWFIT_OK;
}

rowfit_status rf_results_begin_lists(rf_results *results, size_t rows, rowfit_error *error)
{
    if (!rf_reserve(&results->starts, &results->start_capacity, rows + 1, sizeof *results->starts))
        return rf_out_of_memory(error);
    results->shown.starts = memset(results->starts, 0, (rows + 1) * sizeof *results->starts);
    return rf_results_reserve(results, rows, 0, error);
}

rowfit_status rf_results_extend(rf_results *results, size_t row, size_t count, size_t *first, rowfit_error *error)
{
    *first = RF_MAX(results->starts[row], results->starts[row + 1]);
    results->starts[row + 1] = *first + count;
    return rf_results_reserve(results, results->shown.rows, *first + count, error);
}

void rf_results_release(rf_results *results)
{
    free(results->starts);
    for (size_t i = 0; i < results->count; i++)
        free(results->columns[i].buffer);
}

const rowfit_result_column *rowfit_results_column(const rowfit_results *results, size_t index)
{
    const rf_results *own = (const rf_results *)results;
    return own && index < own->count ? &own->columns[index].shown : NULL;
}

const rowfit_results *rowfit_results_nested(const rowfit_results *results, size_t index)
{
    return results && index < RF_MOST_NESTED ? (const rowfit_results *)((const rf_results *)results)->nested[index]
                                             : NULL;
}

const rowfit_result_column *rowfit_results_find(const rowfit_results *results, const char *name)
{
    const rowfit_result_column *column = NULL;
    for (size_t i = 0; (column = rowfit_results_column(results, i)) && strcmp(column->name, name) != 0;)
        i++;
    return column;
}

rowfit_text rowfit_result_text(const rowfit_result_column *column, uint64_t index)
{
    return column->texts ? rowfit_list_at(column->texts, ((const uint32_t *)column->values)[index]) : (rowfit_text){0};
}

double rowfit_result_number(const rowfit_result_column *column, uint64_t index)
{
    switch (column->type) {
    case ROWFIT_RESULT_TEXT:
        return ((const uint32_t *)column->values)[index];
    case ROWFIT_RESULT_INT32:
        return ((const int32_t *)column->values)[index];
    case ROWFIT_RESULT_INT64:
        return (double)((const int64_t *)column->values)[index];
    case ROWFIT_RESULT_FLOAT32:
        return ((const float *)column->values)[index];
    default:
        return ((const double *)column->values)[index];
    }
}

void rf_report_real(rowfit_report *report, const char *name, double value)
{
    assert(report->figure_count < RF_MOST_FIGURES);
    report->figures[report->figure_count++] = (rowfit_figure){name, value, false};
}

void rf_report_count(rowfit_report *report, const char *name, uint64_t count)
{
    rf_report_real(report, name, (double)count);
    report->figures[report->figure_count - 1].is_count = true;
}

rowfit_status rf_report_deliver(rowfit_status status, rowfit_report *made, rowfit_report **report)
{
    *report = status == ROWFIT_OK ? made : NULL;
    if (status != ROWFIT_OK)
        rowfit_report_free(made);
    return status;
}

const rowfit_figure *rowfit_report_figure(const rowfit_report *report, size_t index)
{
    return index < report->figure_count ? report->figures + index : NULL;
}

const rowfit_results *rowfit_report_table(const rowfit_report *report)
{
    return report->table.count > 0 ? &report->table.shown : NULL;
}

const rowfit_results *rowfit_report_confusions(const rowfit_report *report)
{
    return report->confusions.count > 0 ? &report->confusions.shown : NULL;
}

void rowfit_report_free(rowfit_report *report)
{
    if (report) {
        rf_results_release(&report->table);
        rf_results_release(&report->confusions);
        rf_list_release(&report->texts);
        free(report->starts);
    }
    free(report);
}
