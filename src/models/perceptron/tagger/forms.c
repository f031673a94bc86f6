#include "models/perceptron/tagger/forms.h"

#include <utf8proc.h>

#include "base/memory.h"
#include "base/text.h"
#include "data/tokens.h"

/* Text that is not UTF-8 keeps its bytes, and only its ASCII letters are folded. */
static rowfit_status add_normal(rowfit_list *list, rowfit_text text, bool folds, rowfit_error *error)
{
    uint8_t *normal = NULL;
    ssize_t size = rf_is_worth_normalizing(text)
                       ? utf8proc_map((const uint8_t *)text.data, (ssize_t)text.size, &normal,
                                      UTF8PROC_STABLE | UTF8PROC_COMPOSE | (folds ? UTF8PROC_CASEFOLD : 0))
                       : UTF8PROC_ERROR_INVALIDUTF8;
    if (size < 0 && size != UTF8PROC_ERROR_INVALIDUTF8)
        return rf_out_of_memory(error);
    rowfit_status status = rf_list_add(list, size < 0 ? text : (rowfit_text){(char *)normal, (size_t)size}, error);
    for (size_t i = 0; status == ROWFIT_OK && folds && size < 0 && i < text.size; i++)
        list->bytes[list->offsets[list->count - 1] + i] = rf_lower(text.data[i]);
    free(normal);
    return status;
}

rowfit_status rf_spellings_make(rf_spellings *spellings, const rf_strings *fields, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    size_t longest = 0;
    for (size_t i = 0; i < fields->count; i++) {
        status = add_normal(&spellings->plain, rf_strings_at(fields, i), false, error);
        if (status == ROWFIT_OK)
            status = add_normal(&spellings->folded, rf_strings_at(fields, i), true, error);
        if (status != ROWFIT_OK)
            return status;
        longest = RF_MAX(longest, rf_list_at(&spellings->plain, i).size);
    }
    return (spellings->shape = rf_alloc(longest, 1)) ? ROWFIT_OK : rf_out_of_memory(error);
}

/* Takes a character off `*rest`, and gives X for a capital, x for any other letter, d for a digit, nothing for a mark,
 * and otherwise the character. */
static rowfit_text take_class(rowfit_text *rest)
{
    int32_t point = (uint8_t)rest->data[0];
    ssize_t size = point < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)rest->data, (ssize_t)rest->size, &point);
    rowfit_text own = {rest->data, size > 0 ? (size_t)size : 1};
    utf8proc_category_t category = size > 0 ? utf8proc_category(point) : UTF8PROC_CATEGORY_LO;
    *rest = rf_text_from(*rest, own.size);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
        return rf_text(category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT ? "X" : "x");
    if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ND)
        return rf_text(category == UTF8PROC_CATEGORY_ND ? "d" : "");
    return own;
}

static rowfit_text shape_of(rowfit_text word, char *workspace)
{
    size_t size = 0;
    for (rowfit_text last = {0}; word.size > 0;) {
        rowfit_text own = take_class(&word);
        if (own.size == 0 || (own.size == 1 ? last.size == 1 && *own.data == *last.data : rf_text_equals(own, last)))
            continue;
        memcpy(workspace + size, own.data, own.size);
        size += own.size;
        last = own;
    }
    return (rowfit_text){workspace, size};
}

static bool starts_character(char byte)
{
    return ((uint8_t)byte & 0xc0) != 0x80;
}

rowfit_text rf_spellings_form(const rf_spellings *spellings, size_t field, rf_form form, size_t length)
{
    rowfit_text word = rf_list_at(form == RF_WHOLE || form == RF_SHAPE ? &spellings->plain : &spellings->folded, field);
    size_t size = 0;
    switch (form) {
    case RF_SHAPE:
        return shape_of(word, spellings->shape);
    case RF_PREFIX:
        while (size < word.size && (!starts_character(word.data[size]) || length-- > 0))
            size++;
        return (rowfit_text){word.data, size};
    case RF_SUFFIX:
        while (size < word.size && length > 0)
            length -= starts_character(word.data[word.size - ++size]);
        return rf_text_from(word, word.size - size);
    default:
        return word;
    }
}

void rf_spellings_release(rf_spellings *spellings)
{
    rf_list_release(&spellings->plain);
    rf_list_release(&spellings->folded);
    free(spellings->shape);
}
