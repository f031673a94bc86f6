#include "table/spelt_vector.h"

#include <math.h>

#include "base/number.h"
#include "table/batch.h"
#include "table/cell.h"
#include "table/roles.h"

static const rf_cell_rules rules = {.is_matrix = true};

/* Strips the brackets or braces around a cell. False if it has none. */
static bool take_brackets(rowfit_text *cell)
{
    const rowfit_text whole = rf_text_trim(*cell);
    if (whole.size < 2 || !((whole.data[0] == '[' && whole.data[whole.size - 1] == ']') ||
                            (whole.data[0] == '{' && whole.data[whole.size - 1] == '}')))
        return false;
    *cell = (rowfit_text){whole.data + 1, whole.size - 2};
    return true;
}

static bool is_separator(char c)
{
    return c == ',' || (unsigned char)c <= ' ';
}

/* Takes the next value, or an empty text after the last. In a list, NumPy prints a value with its type, as in
 * np.float32(0.1). */
static rowfit_text take_value(rowfit_text *rest)
{
    size_t start = 0;
    while (start < rest->size && is_separator(rest->data[start]))
        start++;
    size_t end = start;
    while (end < rest->size && !is_separator(rest->data[end]))
        end++;
    const rowfit_text value = {rest->data + start, end - start};
    *rest = rf_text_from(*rest, end);
    const char *open = value.size > 0 && value.data[value.size - 1] == ')' && rf_text_starts(value, rf_text("np."))
                           ? memchr(value.data, '(', value.size)
                           : NULL;
    return open ? (rowfit_text){open + 1, (size_t)(value.data + value.size - open) - 2} : value;
}

/* NumPy prints only the ends of more than 1,000 values. */
static bool is_ellipsis(rowfit_text value)
{
    return rf_text_equals(value, rf_text("..."));
}

size_t rf_spelt_vector_length(rowfit_text cell)
{
    size_t length = 0;
    bool has_point = false;
    if (!take_brackets(&cell))
        return 0;
    for (rowfit_text value; (value = take_value(&cell)).size > 0; length++) {
        if (rf_cell_read(value, rules, &(float){0}) == RF_CELL_TEXT && !is_ellipsis(value))
            return 0;
        has_point |= memchr(value.data, '.', value.size) != NULL;
    }
    return length >= (has_point ? 2 : RF_EMBEDDING_LENGTH) ? length : 0;
}

static bool is_missing(rowfit_text cell)
{
    return rf_cell_is_missing(cell) || (take_brackets(&cell) && take_value(&cell).size == 0);
}

/* A faulty cell among vectors must be refused with its line, and not turn them all into words. */
rf_column_form rf_spelt_vector_form(const rf_table *table, size_t column)
{
    rf_column_form form = {0};
    size_t vectors = 0, others = 0;
    for (const rf_row *row = table->sample; row < table->sample + table->sample_rows; row++) {
        const rowfit_text cell = rf_row_field(row, column);
        const size_t length = rf_spelt_vector_length(cell);
        rf_form_add_list(&form, length);
        form.has_fractions |= length > 0 && memchr(cell.data, '.', cell.size);
        vectors += length > 0;
        others += length == 0 && !is_missing(cell);
    }
    return vectors > others && rf_is_vector(form) ? form : (rf_column_form){0};
}

rowfit_status rf_spelt_vector_take(const rf_table *table, size_t column, rowfit_text cell, float *values,
                                   rowfit_error *error)
{
    const size_t length = table->forms[column].length;
    size_t count = 0;
    if (is_missing(cell)) {
        while (count < length)
            values[count++] = NAN;
        return ROWFIT_OK;
    }
    if (!take_brackets(&cell))
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" in column %zu is not a vector in brackets", rf_show(cell).text,
                       column + 1);
    for (rowfit_text value; (value = take_value(&cell)).size > 0; count++) {
        if (count >= length || rf_parse_float(value, '.', values + count) == RF_NUMBER)
            continue;
        if (is_ellipsis(value))
            return rf_fail(error, ROWFIT_E_INPUT,
                           "the vector in \"%s\" was saved with \"...\" in place of most values; save it again as a "
                           "list, or in Parquet or .npy",
                           rf_column_show(table, column).text);
        const rowfit_status status = rf_cell_take(value, column, rules, NULL, values + count, error);
        if (status != ROWFIT_OK)
            return status;
    }
    return count == length ? ROWFIT_OK : rf_refuse_length(table, column, count, length, error);
}
