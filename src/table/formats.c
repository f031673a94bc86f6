/* The formats of tables in files. */
#include "table/table.h"

enum { SIGNATURE_BYTES = 1024 };

static const rf_table_format *const typed_formats[] = {&rf_parquet_format, &rf_json_lines_format};

/* Anything else is delimited text. */
static const rf_table_format *format_of(rowfit_text start, const rowfit_input_options *options)
{
    const bool is_stated = options->format != ROWFIT_FORMAT_AUTO || options->separator;
    for (size_t i = 0; i < RF_COUNT(typed_formats) && !is_stated; i++)
        if (typed_formats[i]->recognizes(start))
            return typed_formats[i];
    return &rf_delimited_format;
}

bool rf_starts_as_typed(rowfit_text start, const rowfit_input_options *options)
{
    return format_of((rowfit_text){start.data, RF_MIN(start.size, SIGNATURE_BYTES)}, options) != &rf_delimited_format;
}

rowfit_status rf_source_is_typed(rf_source *source, const rowfit_input_options *options, bool *is_typed,
                                 rowfit_error *error)
{
    rowfit_text start = {0};
    const rowfit_status status = rf_source_peek(source, SIGNATURE_BYTES, &start, error);
    *is_typed = status == ROWFIT_OK && rf_starts_as_typed(start, options);
    return status;
}

rowfit_status rf_table_open(rf_table *table, rf_source *source, const rowfit_input_options *options,
                            const rf_table_hints *hints, rowfit_error *error)
{
    rowfit_text start = {0};
    *table = (rf_table){.name = source->name.text};
    const rowfit_status status = rf_source_peek(source, SIGNATURE_BYTES, &start, error);
    return status == ROWFIT_OK ? (table->format = format_of(start, options))->open(table, source, options, hints, error)
                               : status;
}

static bool may_be_lines(const rf_table *table, rowfit_status status)
{
    return (status == ROWFIT_E_INPUT || status == ROWFIT_E_LIMIT) && table->format == &rf_delimited_format &&
           !table->is_ambiguous;
}

rowfit_status rf_table_try_open(rf_table *table, rf_source *source, const rowfit_input_options *options,
                                const rf_table_hints *hints, rowfit_error *fault, rowfit_error *error)
{
    *fault = (rowfit_error){0};
    rowfit_status status = rf_table_open(table, source, options, hints, fault);
    if (!may_be_lines(table, status))
        return rf_error_copy(error, fault);
    rowfit_input_options unquoted = *options;
    rowfit_error cause = {0};
    unquoted.quoting = 0;
    rf_table_close(table);
    status = rf_table_open(table, source, &unquoted, hints, &cause);
    if (!may_be_lines(table, status))
        return rf_error_copy(error, &cause);
    rf_table_close(table);
    return ROWFIT_OK;
}
