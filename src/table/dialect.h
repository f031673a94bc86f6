/* The first step of sniffing delimited text: finding its separator, and splitting its first rows with it. */
#ifndef RF_TABLE_DIALECT_H
#define RF_TABLE_DIALECT_H

#include "table/table.h"

enum {
    RF_VOTING_ROWS = 48, /* So many choose the separator, and must hold the titles and the header. */
    RF_HEAD_ROWS = RF_VOTING_ROWS + RF_SAMPLE_ROWS,
};

/* A file's first rows, titles and header included. */
typedef struct {
    rf_dialect dialect;
    size_t width; /* Of most rows. */
    size_t count;
    rf_row rows[RF_HEAD_ROWS]; /* None is blank. */
    struct {
        size_t bytes;
        uint64_t lines;
    } before[RF_HEAD_ROWS + 1]; /* What to skip to get to each row, and past the last. */
    char *text;
    rowfit_text *fields;
} rf_head;

/* Reads the value of --separator. */
rowfit_status rf_separator_parse(const char *given, rf_dialect *dialect, rowfit_error *error);

/* Fills a zeroed head, and consumes nothing. On success it has a row. Release it whether or not this succeeds. */
rowfit_status rf_head_read(rf_head *head, rf_source *source, const rowfit_input_options *options, rf_table_shape shape,
                           rowfit_error *error);
void rf_head_release(rf_head *head);

/* The fraction of numbers among the values of the later of some rows. A row's first field counts only if it is alone.
 */
double rf_number_fraction(const rf_row *rows, size_t count);

/* Whether a row starts with '#' or '%' and a space, or with either and is not as wide as the table. `#1` may be an id.
 */
bool rf_row_is_comment(const rf_head *head, const rf_row *row);

#endif
