/* What a template sees of a field: itself, its lower case, its shape, one of its ends, or the name of its value.
 * These rules decide what a model's features mean: a change to them needs a new form. */
#ifndef RF_TAGGER_FORMS_H
#define RF_TAGGER_FORMS_H

#include "data/list.h"
#include "data/normal_form.h"

typedef enum { RF_WHOLE, RF_LOWER, RF_SHAPE, RF_PREFIX, RF_SUFFIX, RF_VALUE } rf_form;

/* The different fields of one column, in normal form C. A zeroed one is empty. */
typedef struct {
    rowfit_list plain, folded;
    char *shape; /* Room for the longest. */
    size_t shape_capacity;
    rf_normal_form form;
} rf_spellings;

rowfit_status rf_spellings_add(rf_spellings *spellings, rowfit_text field, rowfit_error *error);
rowfit_status rf_spellings_make(rf_spellings *spellings, const rf_strings *fields, rowfit_error *error);

/* `length` is that of a prefix or a suffix, in characters. A shape lasts until the next call. */
rowfit_text rf_spellings_form(const rf_spellings *spellings, size_t field, rf_form form, size_t length);

/* The number in a field such as "0.5" or "length:12"; `*name` receives what stands before the colon. Any other field is
 * a name with the value 1. */
float rf_field_value(rowfit_text field, rowfit_text *name);

void rf_spellings_release(rf_spellings *spellings);

#endif
