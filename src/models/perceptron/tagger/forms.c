#include "models/perceptron/tagger/forms.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

static rowfit_status add_normal(rf_spellings *spellings, rowfit_text text, bool folds, rowfit_error *error)
{
    const rowfit_status status = rf_normalize(
        &spellings->form, text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | (folds ? UTF8PROC_CASEFOLD : 0), NULL, error);
    return status == ROWFIT_OK
               ? rf_list_add(folds ? &spellings->folded : &spellings->plain, spellings->form.text, error)
               : status;
}

rowfit_status rf_spellings_add(rf_spellings *spellings, rowfit_text field, rowfit_error *error)
{
    rowfit_status status = add_normal(spellings, field, false, error);
    if (status == ROWFIT_OK && !rf_reserve(&spellings->shape, &spellings->shape_capacity, spellings->form.text.size, 1))
        status = rf_out_of_memory(error);
    return status == ROWFIT_OK ? add_normal(spellings, field, true, error) : status;
}

rowfit_status rf_spellings_make(rf_spellings *spellings, const rf_strings *fields, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < fields->count && status == ROWFIT_OK; i++)
        status = rf_spellings_add(spellings, rf_strings_at(fields, i), error);
    return status;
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

float rf_field_value(rowfit_text field, rowfit_text *name)
{
    size_t start = field.size;
    while (start > 0 && field.data[start - 1] != ':')
        start--;
    float value = 0;
    const bool is_number = rf_parse_float(rf_text_from(field, start), '.', &value) == RF_NUMBER;
    *name = is_number ? (rowfit_text){field.data, start - (start > 0)} : field;
    return is_number ? value : 1;
}

rowfit_text rf_spellings_form(const rf_spellings *spellings, size_t field, rf_form form, size_t length)
{
    rowfit_text word = rf_list_at(
        form == RF_WHOLE || form == RF_SHAPE || form == RF_VALUE ? &spellings->plain : &spellings->folded, field);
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
    case RF_VALUE:
        rf_field_value(word, &word);
        return word.size > 0 ? word : rf_text("number"); /* The empty value stands for the outside of a sentence. */
    default:
        return word;
    }
}

void rf_spellings_release(rf_spellings *spellings)
{
    rf_list_release(&spellings->plain);
    rf_list_release(&spellings->folded);
    free(spellings->shape);
    free(spellings->form.points);
}
