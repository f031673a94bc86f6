#include "data/normal_form.h"

#include "base/memory.h"
#include "base/text.h"

enum { MOST_MARKS = 128 };

/* No script has so many marks on one letter, and putting them in order takes quadratic time. */
static bool has_endless_marks(rowfit_text text)
{
    size_t run = 0;
    int32_t point = 0;
    for (ssize_t size = 0; text.size + 4 * run > 4 * MOST_MARKS && run <= MOST_MARKS;
         text = rf_text_from(text, (size_t)size)) {
        if ((size = utf8proc_iterate((const uint8_t *)text.data, (ssize_t)text.size, &point)) <= 0)
            return false;
        const utf8proc_property_t *about = utf8proc_get_property(point);
        run =
            about->boundclass == UTF8PROC_BOUNDCLASS_EXTEND || about->combining_class || about->ignorable ? run + 1 : 0;
    }
    return run > MOST_MARKS;
}

static bool is_worth_normalizing(rowfit_text text)
{
    size_t ascii = 0;
    while (ascii < text.size && (uint8_t)text.data[ascii] < 0x80)
        ascii++;
    return ascii < text.size && !has_endless_marks(text);
}

rowfit_status rf_normalize(rf_normal_form *form, rowfit_text text, utf8proc_option_t options,
                           utf8proc_custom_func correct, rowfit_error *error)
{
    form->is_unicode = form->is_invalid = false;
    form->text = text;
    /* The result takes the place of the code points, and ends in a NUL. */
    for (size_t needed = text.size + 1; is_worth_normalizing(text);) {
        if (!rf_reserve(&form->points, &form->capacity, needed, sizeof *form->points))
            return rf_out_of_memory(error);
        const ssize_t count = utf8proc_decompose_custom((const uint8_t *)text.data, (ssize_t)text.size, form->points,
                                                        (ssize_t)form->capacity, options, correct, NULL);
        if ((form->is_invalid = count < 0))
            break;
        if ((needed = (size_t)count + 1) <= form->capacity) {
            form->text = (rowfit_text){(char *)form->points, (size_t)utf8proc_reencode(form->points, count, options)};
            form->is_unicode = true;
            return ROWFIT_OK;
        }
    }

    if (!(options & UTF8PROC_CASEFOLD))
        return ROWFIT_OK;
    if (!rf_reserve(&form->points, &form->capacity, text.size / sizeof *form->points + 1, sizeof *form->points))
        return rf_out_of_memory(error);
    char *folded = (char *)form->points;
    for (size_t i = 0; i < text.size; i++)
        folded[i] = rf_lower(text.data[i]);
    form->text.data = folded;
    return ROWFIT_OK;
}

int32_t rf_plain_punctuation(int32_t point)
{
    if ((point >= 0x2018 && point <= 0x201b) || point == 0x2039 || point == 0x203a)
        return '\'';
    if ((point >= 0x201c && point <= 0x201f) || point == 0xab || point == 0xbb)
        return '"';
    return point >= 0x2010 && point <= 0x2015 ? '-' : point;
}
