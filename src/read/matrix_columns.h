/* What the columns of a table of numbers, or of documents, mean. */
#ifndef RF_READ_MATRIX_COLUMNS_H
#define RF_READ_MATRIX_COLUMNS_H

#include <rowfit/input.h>

#include "data/list.h"
#include "table/dialect.h"

typedef struct {
    rf_dialect separator;
    bool decimal_comma;
    size_t width;           /* Of a row, without the empty fields that may trail it. */
    size_t text, label, id; /* Columns, or RF_NO_COLUMN. Without `text`, all others hold numbers. */
    size_t margin;          /* The columns at the start that are empty in the first rows. */
    size_t dropped;         /* So many columns at the start hold no data: the margin, and row numbers. */
    rowfit_list header;     /* Its fields, if there is one. */
    bool header_is_text;    /* So that a row of data cannot be taken for a copy of it. */
    bool header_is_short;   /* As R writes it: nothing stands above the row names. */
} rf_matrix_layout;

/* Reads up to the first row of data. Release `layout->header` whether or not this succeeds. */
rowfit_status rf_matrix_layout_read(rf_matrix_layout *layout, const rowfit_context *context, rf_source *source,
                                    const rowfit_input_options *options, rowfit_error *error);

static inline bool rf_holds_number(const rf_matrix_layout *layout, size_t column)
{
    return layout->text == RF_NO_COLUMN && column != layout->label && column != layout->id && column >= layout->dropped;
}

/* Whether a row has a word that headers of documents use, such as "text" or "id". */
bool rf_row_names_documents(const rf_row *row);

#endif
