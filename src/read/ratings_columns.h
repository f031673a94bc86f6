/* Deciding from its first rows how a table of ratings is laid out. docs/inputs.md gives the rules. */
#ifndef RF_READ_RATINGS_COLUMNS_H
#define RF_READ_RATINGS_COLUMNS_H

#include <rowfit/input.h>

#include "table/cell.h"
#include "table/dialect.h"

enum { RF_USER, RF_ITEM, RF_RATING, RF_ROLES };

/* What a reader wants from a row besides its user and its item: a rating, a count if there is one, or nothing. */
typedef enum { RF_RATINGS, RF_COUNTS, RF_PAIRS } rf_row_content;

typedef struct {
    rf_head head;
    const rf_row *header; /* NULL if there is none. */
    size_t width;
    size_t columns[RF_ROLES]; /* The rating's is RF_NO_COLUMN if none is read. */
    size_t passed_over;       /* The counts' usual column, if only its content speaks against it; or RF_NO_COLUMN. */
    bool decimal_comma, needs_ratings;
} rf_ratings_layout;

/* Leaves the source at the first row of data. Release `layout->head` whether or not this succeeds. */
rowfit_status rf_ratings_layout_read(rf_ratings_layout *layout, const rowfit_context *context, rf_source *source,
                                     const rowfit_input_options *options, rf_row_content content, rowfit_error *error);

/* The error for a rating that is neither a number nor missing. */
rowfit_status rf_ratings_layout_refuse(const rf_ratings_layout *layout, rf_cell_kind kind, rowfit_text cell,
                                       rowfit_error *error);

/* Whether a row says the same as the header, as where files were joined. */
bool rf_ratings_layout_is_header(const rf_ratings_layout *layout, rowfit_text user, rowfit_text item);

#endif
