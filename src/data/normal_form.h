/* Unicode normalization into a buffer that is used again. */
#ifndef RF_DATA_NORMAL_FORM_H
#define RF_DATA_NORMAL_FORM_H

#include <stdbool.h>
#include <utf8proc.h>

#include "base/error.h"

/* A zeroed one is empty. Release it with free(points). */
typedef struct {
    int32_t *points;
    size_t capacity;
    /* These are of the last text. */
    rowfit_text text;
    bool is_unicode; /* Otherwise its bytes were kept, but for folding ASCII letters. */
    bool is_invalid; /* That is because it is not UTF-8. */
} rf_normal_form;

/* `options` and `correct`, which may be NULL, are as for utf8proc_map_custom(). ASCII is not normalized, nor is text
 * with more marks on a letter than any script has. */
rowfit_status rf_normalize(rf_normal_form *form, rowfit_text text, utf8proc_option_t options,
                           utf8proc_custom_func correct, rowfit_error *error);

/* The keyboard's ' " or - for a typographic quote or dash, and any other code point as it is. */
int32_t rf_plain_punctuation(int32_t point);

#endif
