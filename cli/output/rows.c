#include "output/rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/matrices.h"

enum { ROW_DIGITS = 7, ESCAPED_BYTES = 256 };

static void put(row_writer *rows, const char *bytes, size_t size)
{
    if (rows->failure.status == ROWFIT_OK)
        rowfit_output_write(rows->output, bytes, size, &rows->failure);
}

void rows_out_of_memory(row_writer *rows)
{
    rows->failure = (rowfit_error){.status = ROWFIT_E_MEMORY, .message = "out of memory"};
}

static void put_json(row_writer *rows, json_t *value)
{
    if (rows->parquet && value) { /* Only text comes this way, since it must be UTF-8 there too. */
        const rowfit_text text = {json_string_value(value), json_string_length(value)};
        rowfit_parquet_writer_add(rows->parquet, ROWFIT_COLUMN_TEXT, &text);
        json_decref(value);
        return;
    }
    if (rows->list) {
        if (json_array_append_new(rows->list, value) != 0)
            rows_out_of_memory(rows);
        return;
    }
    if (!rows->object)
        rows->object = json_object();
    if (json_object_set_new(rows->object, rows->columns[rows->column++], value) != 0)
        rows_out_of_memory(rows);
}

static void start_cell(row_writer *rows)
{
    if (rows->column++ > 0)
        put(rows, rows->style == AS_CSV ? "," : "\t", 1);
}

bool writes_objects(const session *run, const char *path)
{
    return run->json || has_extension(path, ".json") || has_extension(path, ".jsonl") ||
           has_extension(path, ".ndjson") || has_extension(path, ".parquet");
}

bool rows_open(row_writer *rows, session *run, const char *path, const char *const *columns)
{
    *rows = (row_writer){.run = run, .columns = columns, .digits = ROW_DIGITS};
    rows->style = writes_objects(run, path) ? AS_JSON : has_extension(path, ".csv") ? AS_CSV : AS_TSV;
    if (matrix_extension(path))
        return fail(run, ROWFIT_E_OPTION, "these results are written as text, .csv, .jsonl or .parquet, not as %s",
                    matrix_extension(path));
    if (has_extension(path, ".parquet"))
        return rowfit_parquet_writer_open(run->context, path, columns, &rows->parquet, &run->error) == ROWFIT_OK;
    if (rowfit_output_open(path ? path : "-", &rows->output, &run->error) != ROWFIT_OK)
        return false;
    if (rows->style == AS_CSV && columns) {
        for (const char *const *name = columns; *name; name++)
            rows_text(rows, (rowfit_text){*name, strlen(*name)});
        rows_end(rows);
    }
    return true;
}

/* A spreadsheet runs text that starts with one of these, even in quotes. A signed number is harmless. */
static bool looks_like_formula(const char *text)
{
    text += strspn(text, " ");
    if (*text == '-' || *text == '+')
        return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    return *text == '=' || *text == '@';
}

static void put_csv(row_writer *rows, const char *text)
{
    bool quoted = strpbrk(text, ",\";") || *text == ' ' || (*text && text[strlen(text) - 1] == ' ');
    put(rows, "\"", quoted);
    if (looks_like_formula(text)) {
        char first[sizeof "\\xff"];
        snprintf(first, sizeof first, "\\x%02x", (unsigned char)*text++);
        put(rows, first, strlen(first));
    }
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        put(rows, text, (size_t)(quote - text));
        put(rows, "\"\"", 2);
    }
    put(rows, text, strlen(text));
    put(rows, "\"", quoted);
}

void rows_text(row_writer *rows, rowfit_text text)
{
    if (rows->style == AS_JSON) {
        put_json(rows, exact_text(text));
        return;
    }
    if (4 * text.size >= rows->capacity) {
        free(rows->escaped);
        rows->escaped = malloc(8 * text.size + 1);
        rows->capacity = rows->escaped ? 8 * text.size + 1 : 0;
    }
    if (!rows->escaped) {
        rows_out_of_memory(rows);
        return;
    }
    rowfit_text_escape(text, rows->escaped, rows->capacity);
    start_cell(rows);
    if (text.size == 0 && rows->columns && !rows->columns[1]) /* A blank line would be no row. */
        put(rows, "\"\"", 2);
    else if (rows->style == AS_CSV)
        put_csv(rows, rows->escaped);
    else
        put(rows, rows->escaped, strlen(rows->escaped));
}

void rows_null(row_writer *rows)
{
    if (rows->parquet || rows->style == AS_CSV)
        rows_text(rows, (rowfit_text){"", 0});
    else if (rows->style == AS_JSON)
        put_json(rows, json_null());
    else
        start_cell(rows);
}

void rows_json(row_writer *rows, json_t *value)
{
    json_decref(rows->list);
    rows->list = NULL;
    put_json(rows, value);
}

void rows_begin_list(row_writer *rows)
{
    if (rows->parquet)
        rowfit_parquet_writer_begin_list(rows->parquet);
    if (rows->style != AS_JSON || rows->parquet)
        return;
    json_t *list = json_array();
    rows_json(rows, json_incref(list));
    rows->list = list;
}

void rows_real(row_writer *rows, double value)
{
    char text[32];
    if (rows->parquet) {
        rowfit_parquet_writer_add(rows->parquet, ROWFIT_COLUMN_FLOAT32, &(float){(float)value});
        return;
    }
    if (rows->style == AS_JSON) {
        put_json(rows, json_real(value));
        return;
    }
    start_cell(rows);
    if (value == 0 && !signbit(value)) /* Most of a sparse matrix. */
        put(rows, "0", 1);
    else
        put(rows, text, (size_t)snprintf(text, sizeof text, "%.*g", rows->digits, value));
}

void rows_unsigned(row_writer *rows, uint64_t value)
{
    char text[32];
    if (value <= INT64_MAX) {
        rows_signed(rows, (int64_t)value);
        return;
    }
    if (rows->style == AS_JSON) { /* Jansson's integers have a sign, so the greatest are strings. */
        put_json(rows, json_sprintf("%" PRIu64, value));
        return;
    }
    start_cell(rows);
    put(rows, text, (size_t)snprintf(text, sizeof text, "%" PRIu64, value));
}

void rows_signed(row_writer *rows, int64_t value)
{
    char text[32];
    if (rows->parquet) {
        rowfit_parquet_writer_add(rows->parquet, ROWFIT_COLUMN_INT64, &value);
        return;
    }
    if (rows->style == AS_JSON) {
        put_json(rows, json_integer(value));
        return;
    }
    start_cell(rows);
    put(rows, text, (size_t)snprintf(text, sizeof text, "%" PRId64, value));
}

static int put_dumped(const char *bytes, size_t size, void *data)
{
    put(data, bytes, size);
    return 0;
}

bool rows_end(row_writer *rows)
{
    if (rows->parquet)
        return rows->failure.status == ROWFIT_OK &&
               rowfit_parquet_writer_end_row(rows->parquet, &rows->failure) == ROWFIT_OK;
    if (rows->object && !dump_json(rows->object, rows->digits, put_dumped, rows))
        rows_out_of_memory(rows);
    put(rows, "{}", rows->style == AS_JSON && !rows->object ? 2 : 0);
    json_decref(rows->object);
    json_decref(rows->list);
    rows->object = rows->list = NULL;
    if (rows->width == 0)
        rows->width = rows->column;
    while (rows->style == AS_CSV && rows->column < rows->width) /* RFC 4180 wants a blank row as wide as the rest. */
        start_cell(rows);
    rows->column = 0;
    put(rows, "\r", rows->style == AS_CSV);
    put(rows, "\n", 1);
    return rows->failure.status == ROWFIT_OK;
}

static bool stays_as_it_is(const char *at, const char *end)
{
    if (*at == '\\')
        return end - at < 4 || at[1] != 'x' || !isxdigit((unsigned char)at[2]) || !isxdigit((unsigned char)at[3]);
    return (*at >= ' ' && *at <= '~') || *at == '\t' || *at == '\n';
}

void rows_lines(row_writer *rows, rowfit_text lines)
{
    for (const char *at = lines.data, *end = at + lines.size; at < end;) {
        const char *plain = at;
        while (at < end && stays_as_it_is(at, end))
            at++;
        put(rows, plain, (size_t)(at - plain));
        char escaped[ESCAPED_BYTES]; /* It fills up before a character that `odd` cuts in two is reached. */
        rowfit_text odd = {at, 0};
        while (at + odd.size < end && odd.size < 2 * sizeof escaped && !stays_as_it_is(at + odd.size, end))
            odd.size++;
        at += rowfit_text_escape(odd, escaped, sizeof escaped);
        put(rows, escaped, strlen(escaped));
    }
}

bool rows_flush(row_writer *rows)
{
    return rows->failure.status == ROWFIT_OK &&
           (rows->parquet || rowfit_output_flush(rows->output, &rows->failure) == ROWFIT_OK);
}

int rows_of_ratings(void *data, const rowfit_rating *ratings, size_t count)
{
    row_writer *rows = data;
    for (size_t i = 0; i < count; i++) {
        rows_text(rows, ratings[i].user);
        rows_text(rows, ratings[i].item);
        rows_real(rows, ratings[i].value);
        if (!rows_end(rows))
            return 1;
    }
    return 0;
}

void rows_close(row_writer *rows)
{
    if (rows->failure.status != ROWFIT_OK)
        rows->run->error = rows->failure;
    else if (rows->output && rows->run->error.status == ROWFIT_OK)
        rowfit_output_commit(rows->output, &rows->run->error);
    else if (rows->parquet && rows->run->error.status == ROWFIT_OK)
        rowfit_parquet_writer_commit(rows->parquet, &rows->run->error);
    rowfit_parquet_writer_free(rows->parquet);
    rowfit_output_free(rows->output);
    free(rows->escaped);
}
