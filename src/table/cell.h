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

typedef struct {
    bool decimal_comma; /* Without it, a comma is a decimal point only where it can be nothing else. */
    bool is_matrix;     /* Then NaN, None, <NA> and ? are missing values too. */
} rf_cell_rules;

rf_cell_kind rf_cell_read(rowfit_text cell, rf_cell_rules rules, float *value);

/* Gives a number, or NaN for a missing one, and refuses anything else. `advice`, or NULL, ends the refusal of text. */
rowfit_status rf_cell_take(rowfit_text cell, size_t column, rf_cell_rules rules, const char *advice, float *value,
                           rowfit_error *error);

/* Takes the next item off a cell that holds a list, such as "10 11", "a|b" or Python's ['a b', 'c']. */
rowfit_text rf_cell_take_item(rowfit_text *list);

/* By the rules for a matrix. */
bool rf_cell_is_missing(rowfit_text cell);

/* Whether a cell of text is a number as a spreadsheet shows it: 1,234.5, $3 or 12%. */
bool rf_cell_is_formatted(rowfit_text cell);

/* The error for a cell that is neither a number nor missing. `column` counts from 0. */
rowfit_status rf_cell_refuse(rf_cell_kind kind, rowfit_text cell, size_t column, rowfit_error *error);

/* Refuses an id that is past the limit. `what` is such as "label". */
rowfit_status rf_check_id(rowfit_text id, const char *what, rowfit_error *error);

#endif
