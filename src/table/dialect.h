/* The first rows of a table: they decide its separator, its header and the meaning of its columns. */
#ifndef RF_TABLE_DIALECT_H
#define RF_TABLE_DIALECT_H

#include <rowfit/input.h>

#include "data/array.h"
#include "table/split.h"

enum { RF_HEAD_ROWS = 48, RF_HEAD_FIELDS = 1024 };

/* What a table must have, which guides the choice of its separator. */
typedef enum {
    RF_THREE_COLUMNS,
    RF_TWO_OR_THREE_COLUMNS,
    RF_KEY_AND_TEXT,   /* A short id, then text that may hold any punctuation. */
    RF_NUMBER_COLUMNS, /* Any number of them; the first may hold names. */
    RF_TEXT_COLUMNS,   /* Any number of them, which may hold any punctuation. */
} rf_table_shape;

typedef struct {
    rf_dialect separator;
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
rowfit_status rf_separator_parse(const char *given, rf_dialect *separator, rowfit_error *error);

/* Looks at the start of a source without consuming it. On success there is at least one row.
 * Of the options it uses the separator, the format and the quoting. */
rowfit_status rf_head_read(rf_head *head, rf_source *source, const rowfit_input_options *options, rf_table_shape shape,
                           rowfit_error *error);

/* The share of the later rows' fields that are numbers. A row's first field counts only if it is alone. */
double rf_head_number_share(const rf_head *head);

/* The share of the rows that have the table's width; 0 if that is one field. */
double rf_head_even_share(const rf_head *head);

/* Consumes what comes before row `index`. */
void rf_head_skip(const rf_head *head, rf_source *source, size_t index);

void rf_head_release(rf_head *head);

/* Empty if the row has no such column. */
rowfit_text rf_row_field(const rf_row *row, size_t column);

/* Whether a row starts with '#' or '%' and a space, or with either and is not as wide as the table. `#1` may be an id.
 */
bool rf_row_is_comment(const rf_head *head, const rf_row *row);

/* A column's name as it is compared: in lower case, without ASCII punctuation or spaces, and without a final "id". */
typedef struct {
    char text[64];
    bool had_id;
} rf_column_name;

rf_column_name rf_column_name_of(rowfit_text field);

/* Whether a flag's value is a column's name, not its number. False for NULL. */
bool rf_column_is_named(const char *given);

/* The column whose name is `name`: exactly, or else as rf_column_name_of() compares. RF_NO_COLUMN if there is none. */
size_t rf_column_named(const rf_row *header, const char *name);

/* The same for the first of `names`, which end with NULL, that a column other than `except` has. */
size_t rf_column_first_named(const rf_row *header, const char *const *names, size_t except);

/* The column that is called item, movie, product or id. */
size_t rf_column_of_items(const rf_row *header);

/* The column that --`flag` `given` means, in a table whose first row is `first`. */
rowfit_status rf_column_find(const rf_row *first, bool is_header, const char *flag, const char *given, size_t *column,
                             rowfit_error *error);

#endif
