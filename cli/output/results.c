#include "output/results.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/matrices.h"

enum { HEADING_SIZE = 48, JOINED_DIGITS = 4 };

typedef struct {
    session *run;
    const char *path;
    bool has_ids;
    uint64_t count; /* Of the rows so far. */
    const char **headings;
    char (*numbered)[HEADING_SIZE];
    row_writer rows;
    matrix_writer vectors;
} results_writer;

static size_t count_columns(const rowfit_results *results)
{
    size_t count = 0;
    while (rowfit_results_column(results, count))
        count++;
    return count;
}

typedef struct {
    uint64_t begin, end;
} span;

/* Where a row's values lie in a column. */
static span span_of(const rowfit_results *results, const rowfit_result_column *column, uint64_t row)
{
    if (!column->list_name)
        return (span){row, row + 1};
    return results->starts ? (span){results->starts[row], results->starts[row + 1]}
                           : (span){row * results->width, (row + 1) * results->width};
}

/* Whether each value of a list gets a line. Outside JSON it does, unless the list is joined in one cell, or all lists
 * have one length and so fit under numbered headings. */
static bool has_line_for_each(const results_writer *own, const rowfit_results *results)
{
    return results->starts && !results->separator && !writes_objects(own->run, own->path);
}

/* Parquet has a list for each field of a nested record. A line for each value has no room for records. */
static void name_nested(results_writer *own, const rowfit_results *results, const char **heading, size_t numbered)
{
    const rowfit_results *nested = NULL;
    const rowfit_result_column *column = NULL;
    const bool is_parquet = has_extension(own->path, ".parquet");
    for (size_t i = 0; !has_line_for_each(own, results) && (nested = rowfit_results_nested(results, i)); i++) {
        if (!is_parquet)
            *heading++ = nested->name;
        for (size_t field = 0; is_parquet && (column = rowfit_results_column(nested, field)); field++) {
            snprintf(own->numbered[numbered], HEADING_SIZE, "%s_%s", nested->name, column->name);
            *heading++ = own->numbered[numbered++];
        }
    }
}

static bool open_output(results_writer *own, const rowfit_results *results)
{
    const bool is_ragged = has_line_for_each(own, results);
    const bool has_lists = writes_objects(own->run, own->path) || results->separator;
    const size_t columns = count_columns(results),
                 places = has_lists || is_ragged || results->width == 0 ? 1 : results->width;
    size_t most = places * columns;
    for (size_t i = 0; rowfit_results_nested(results, i); i++)
        most += count_columns(rowfit_results_nested(results, i));
    own->has_ids = results->input && rowfit_matrix_row_names(results->input);
    own->headings = calloc(most + 3, sizeof *own->headings);
    own->numbered = calloc(most + 1, sizeof *own->numbered);
    if (!own->headings || !own->numbered)
        return out_of_memory(own->run);

    const char **heading = own->headings;
    if (own->has_ids)
        *heading++ = "id";
    if (is_ragged)
        *heading++ = results->row_name;
    for (size_t i = 0; i < places * columns; i++) {
        const rowfit_result_column *column = rowfit_results_column(results, i % columns);
        snprintf(own->numbered[i], HEADING_SIZE, "%s%zu", column->name, i / columns + 1);
        if (column->list_name && !is_ragged)
            *heading++ = has_lists ? column->list_name : own->numbered[i];
        else if (i < columns)
            *heading++ = column->name;
    }
    name_nested(own, results, heading, places * columns);
    return rows_open(&own->rows, own->run, own->path, own->headings);
}

static bool is_real(const rowfit_result_column *column)
{
    return column->type == ROWFIT_RESULT_FLOAT32 || column->type == ROWFIT_RESULT_FLOAT64;
}

static bool is_no_answer(const rowfit_result_column *column, uint64_t index)
{
    return column->texts && ((const uint32_t *)column->values)[index] == UINT32_MAX;
}

static json_t *number_as_json(const rowfit_result_column *column, uint64_t index)
{
    const double value = rowfit_result_number(column, index);
    return isnan(value) ? json_null() : is_real(column) ? json_real(value) : json_integer((json_int_t)value);
}

static void write_value(row_writer *rows, const rowfit_result_column *column, uint64_t index)
{
    if (is_no_answer(column, index))
        rows_null(rows);
    else if (column->texts)
        rows_text(rows, rowfit_result_text(column, index));
    else if (is_real(column))
        rows_real(rows, rowfit_result_number(column, index));
    else
        rows_signed(rows, (int64_t)rowfit_result_number(column, index));
}

/* Lists leave out the places that have no answer. */
static void write_object(row_writer *rows, const rowfit_results *results, uint64_t row)
{
    const rowfit_result_column *column = NULL, *first = rowfit_results_column(results, 0);
    for (size_t i = 0; (column = rowfit_results_column(results, i)); i++) {
        const span values = span_of(results, column, row);
        if (column->list_name)
            rows_begin_list(rows);
        for (uint64_t at = values.begin; at < values.end; at++)
            if (!column->list_name || !first->list_name || !is_no_answer(first, at))
                write_value(rows, column, at);
    }
}

static json_t *records_as_json(const rowfit_results *nested, uint64_t row)
{
    json_t *records = json_array();
    for (uint64_t at = nested->starts[row]; records && at < nested->starts[row + 1]; at++) {
        json_t *record = nested->row_name ? json_object() : json_array();
        const rowfit_result_column *column = NULL;
        for (size_t i = 0; (column = rowfit_results_column(nested, i)); i++) {
            json_t *value = column->texts ? exact_text(rowfit_result_text(column, at)) : number_as_json(column, at);
            if (nested->row_name)
                report_add(&record, column->name, value);
            else
                report_append(&record, value);
        }
        report_append(&records, record);
    }
    return records;
}

/* Some columns of a row's list in one cell: spaces separate the columns, and `separator` the places. */
static void write_joined(row_writer *rows, const rowfit_results *results, uint64_t row, span columns,
                         const char *separator)
{
    char *cell = NULL;
    size_t size = 0;
    FILE *joined = open_memstream(&cell, &size);
    for (uint64_t at = results->starts[row]; joined && at < results->starts[row + 1]; at++) {
        for (uint64_t i = columns.begin; i < columns.end; i++) {
            const rowfit_result_column *column = rowfit_results_column(results, i);
            const rowfit_text text = rowfit_result_text(column, at);
            fputs(i > columns.begin ? " " : at > results->starts[row] ? separator : "", joined);
            if (column->texts)
                fwrite(text.data, 1, text.size, joined);
            else
                fprintf(joined, "%.*g", JOINED_DIGITS, rowfit_result_number(column, at));
        }
    }
    const bool has_failed = !joined || ferror(joined);
    if ((joined && fclose(joined) != 0) || has_failed || !cell)
        rows_out_of_memory(rows);
    else if (size == 0)
        rows_null(rows);
    else
        rows_text(rows, (rowfit_text){cell, size});
    free(cell);
}

static void write_nested(row_writer *rows, const rowfit_results *results, uint64_t row)
{
    const rowfit_results *nested = NULL;
    for (size_t i = 0; (nested = rowfit_results_nested(results, i)); i++) {
        if (rows->parquet)
            write_object(rows, nested, row);
        else if (rows->style == AS_JSON)
            rows_json(rows, records_as_json(nested, row));
        else
            write_joined(rows, nested, row, (span){0, count_columns(nested)}, "; ");
    }
}

/* The value at one place in each of a row's lists, and with `is_first` its other values. */
static void write_place(row_writer *rows, const rowfit_results *results, uint64_t row, uint64_t place, bool is_first)
{
    const rowfit_result_column *column = NULL;
    for (size_t i = 0; (column = rowfit_results_column(results, i)); i++)
        if (column->list_name || is_first)
            write_value(rows, column, span_of(results, column, row).begin + (column->list_name ? place : 0));
}

static bool write_row(results_writer *own, const rowfit_results *results, uint64_t row)
{
    row_writer *rows = &own->rows;
    const bool is_ragged = results->starts && !results->separator && rows->style != AS_JSON;
    own->count++;
    for (uint64_t place = 0; is_ragged && place < results->starts[row + 1] - results->starts[row]; place++) {
        rows_unsigned(rows, own->count);
        write_place(rows, results, row, place, true);
        rows_end(rows);
    }
    if (is_ragged)
        return true;

    if (own->has_ids)
        rows_text(rows, rowfit_list_at(rowfit_matrix_row_names(results->input), row));
    if (rows->style == AS_JSON)
        write_object(rows, results, row);
    else if (results->separator)
        for (uint64_t i = 0; i < count_columns(results); i++)
            write_joined(rows, results, row, (span){i, i + 1}, (const char[]){results->separator, 0});
    else
        for (uint64_t place = 0; place == 0 || place < results->width; place++)
            write_place(rows, results, row, place, place == 0);
    write_nested(rows, results, row);
    return rows_end(rows);
}

static int write_block(void *data, const rowfit_results *results)
{
    results_writer *own = data;
    if (results->vectors) {
        own->vectors.prefix = rowfit_results_column(results, 0)->name;
        return !matrix_writer_add(&own->vectors, results->vectors);
    }
    bool writing = own->headings || open_output(own, results);
    const bool echoes = writing && results->lines.data && own->rows.style == AS_TSV;
    if (echoes)
        rows_lines(&own->rows, results->lines);
    for (uint64_t row = 0; writing && !echoes && row <= results->rows; row++) {
        if (results->input)
            echo_blank_lines(&own->rows, results->input, row);
        writing = row == results->rows || write_row(own, results, row);
    }
    return !(writing && rows_flush(&own->rows));
}

/* For a model of text, an argument that names no file may be the text itself. */
static void advise_on_text(const session *run, const rowfit_model *model, rowfit_error *error)
{
    const int cause = rowfit_error_errno(error);
    const bool reads_text =
        rowfit_model_content(model) == ROWFIT_DOCUMENTS || strcmp(rowfit_model_kind(model), "tagger") == 0;
    const size_t used = strlen(error->message);
    if (reads_text && error->status == ROWFIT_E_INPUT && (cause == ENOENT || cause == ENAMETOOLONG))
        snprintf(error->message + used, sizeof error->message - used,
                 "; an argument is a path, so pipe a text in: echo TEXT | rowfit %s MODEL -", run->command);
}

void write_answers(session *run, const rowfit_model *model, rowfit_task task, const rowfit_predictor_options *options,
                   const rowfit_input_options *input, const char *path)
{
    results_writer own = {run, path, .vectors = {run, .path = path}};
    rowfit_predictor *predictor = NULL;
    rowfit_error error = {0};
    if (rowfit_predictor_create(run->context, model, task, options, &predictor, &error) == ROWFIT_OK)
        rowfit_predict_files(predictor, run->arguments + 1, run->argument_count - 1, input, write_block, &own, &error);
    advise_on_text(run, model, &error);
    if (run->error.status == ROWFIT_OK)
        run->error = error;
    matrix_writer_close(&own.vectors);
    rows_close(&own.rows);
    rowfit_predictor_free(predictor);
    free(own.headings);
    free(own.numbered);
}

static json_t *value_as_json(const session *run, const rowfit_result_column *column, uint64_t index)
{
    return column->texts ? report_text(run, rowfit_result_text(column, index)) : number_as_json(column, index);
}

json_t *table_as_json(const session *run, const rowfit_results *table)
{
    json_t *rows = json_array();
    for (uint64_t row = 0; rows && row < table->rows; row++) {
        json_t *object = json_object();
        const rowfit_result_column *column = NULL;
        for (size_t i = 0; (column = rowfit_results_column(table, i)); i++) {
            const span values = span_of(table, column, row);
            json_t *value = column->list_name ? json_array() : value_as_json(run, column, row);
            for (uint64_t at = values.begin; column->list_name && at < values.end; at++)
                report_append(&value, value_as_json(run, column, at));
            report_add(&object, column->list_name ? column->list_name : column->name, value);
        }
        report_append(&rows, object);
    }
    return rows;
}

json_t *figures_as_json(const rowfit_report *report)
{
    const rowfit_figure *figure = NULL;
    json_t *object = json_object();
    for (size_t i = 0; (figure = rowfit_report_figure(report, i)); i++)
        report_add(&object, figure->name,
                   isnan(figure->value) ? json_null()
                   : figure->is_count   ? json_integer((json_int_t)figure->value)
                                        : json_real(figure->value));
    return object;
}
