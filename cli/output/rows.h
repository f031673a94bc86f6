/* Writing results: rows as tab-separated text, CSV, JSON Lines or Parquet, and reports as JSON or as lines of key and
 * value. All of the users' text is escaped here. */
#ifndef RF_CLI_OUTPUT_ROWS_H
#define RF_CLI_OUTPUT_ROWS_H

#include <jansson.h>

#include "cli.h"

enum { EXACT_DIGITS = 9 }; /* They read back as the same float. */

typedef struct {
    session *run;
    rowfit_output *output;
    rowfit_parquet_writer *parquet; /* Replaces `output`, or NULL. Its columns are the keys of JSON. */
    enum { AS_TSV, AS_CSV, AS_JSON } style;
    const char *const *columns;
    size_t column, width; /* The cells of this row so far, and of the first. */
    json_t *object;       /* The row so far, as JSON. */
    json_t *list;         /* Its last list, after rows_begin_list(). */
    int digits;           /* Significant ones, of a number. */
    rowfit_error failure; /* The first; later cells are then dropped. */
    char *escaped;
    size_t capacity;
} row_writer;

/* Whether rows have JSON's keys and lists: under --json, and in JSON Lines and Parquet. */
bool writes_objects(const session *run, const char *path);

/* `path` may be NULL for standard output. `columns` ends with NULL, and names the CSV header and the JSON keys;
 * without JSON it may itself be NULL, for no header. */
bool rows_open(row_writer *rows, session *run, const char *path, const char *const *columns);

void rows_text(row_writer *rows, rowfit_text text);
void rows_real(row_writer *rows, double value);
void rows_unsigned(row_writer *rows, uint64_t value);
void rows_signed(row_writer *rows, int64_t value);

/* An empty cell, which is null in JSON. */
void rows_null(row_writer *rows);
/* Only for JSON: the next key's value, which it releases. NULL means that memory ran out. */
void rows_json(row_writer *rows, json_t *value);
void rows_out_of_memory(row_writer *rows);

/* In JSON, the row's texts and real numbers from here on are one list under the next key. */
void rows_begin_list(row_writer *rows);

/* Writes whole lines back as they came. A backslash is escaped only where it would read as an escape. */
void rows_lines(row_writer *rows, rowfit_text lines);

/* These are false once a write has failed. The second sends what has been written to a reader who may be waiting. */
bool rows_end(row_writer *rows);
bool rows_flush(row_writer *rows);

/* A rowfit_rating_fn that writes user, item and value. `data` is the writer. */
int rows_of_ratings(void *data, const rowfit_rating *ratings, size_t count);

/* Commits the output unless the session or a write has failed. Safe on a zeroed writer. */
void rows_close(row_writer *rows);

/* These add `value` to an object or an array, or release both and leave NULL. */
void report_add(json_t **object, const char *key, json_t *value);
void report_append(json_t **array, json_t *value);

/* Users' text as a JSON string, or NULL. Valid UTF-8 stays as it is, and any other text is escaped. */
json_t *exact_text(rowfit_text text);
/* The same under --json. Otherwise it is always escaped. */
json_t *report_text(const session *run, rowfit_text text);

/* Passes on a value's text, in which every control character has one of JSON's escapes. False if that fails. */
bool dump_json(const json_t *value, int digits, json_dump_callback_t write, void *data);

void print_scalar(const json_t *value);
/* Prints a report and releases it. NULL means that memory ran out while it was made. */
void print_report(session *run, json_t *report);

#endif
