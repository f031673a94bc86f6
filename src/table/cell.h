/* What a table's cell holds, when a number is expected. */
#ifndef RF_TABLE_CELL_H
#define RF_TABLE_CELL_H

#include <stdbool.h>

#include <rowfit/base.h>

typedef enum {
    RF_CELL_NUMBER,
    RF_CELL_MISSING,    /* Empty, NA, NULL and the like. */
    RF_CELL_NOT_FINITE, /* NaN, infinity, or too great for a float. */
    RF_CELL_AMBIGUOUS,  /* 1,250: the comma may set off thousands or decimals. */
    RF_CELL_TEXT,
} rf_cell_kind;

/* A comma is a decimal point where it can be nothing else, and always if `decimal_comma` is set. */
rf_cell_kind rf_cell_read(rowfit_text cell, bool decimal_comma, float *value);

/* Whether a cell of text is a number as a spreadsheet shows it: 1,234.5, $3 or 12%. */
bool rf_cell_is_formatted(rowfit_text cell);

/* The error for a cell that is neither a number nor missing. `column` counts from 0. */
rowfit_status rf_cell_refuse(rf_cell_kind kind, rowfit_text cell, size_t column, rowfit_error *error);

/* In a matrix, true and false are 1 and 0 too. */
rf_cell_kind rf_cell_read_matrix(rowfit_text cell, bool decimal_comma, float *value);

/* Refuses an id that is past the limit. `what` is such as "label". */
rowfit_status rf_check_id(rowfit_text id, const char *what, rowfit_error *error);

#endif
