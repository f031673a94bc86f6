#include "io/cell.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "data/strings.h"

/* One to three digits that do not start with 0, a comma, and three digits. */
static bool may_be_thousands(rowfit_text number)
{
    if (!rf_is_digit(number.data[0]) && number.data[0] != ',')
        number.data++, number.size--;
    uint64_t last_three = 0;
    return number.size >= 5 && number.size <= 7 && number.data[0] != '0' && number.data[number.size - 4] == ',' &&
           rf_parse_unsigned((rowfit_text){number.data + number.size - 3, 3}, &last_three);
}

rf_cell_kind rf_cell_read(rowfit_text cell, bool decimal_comma, float *value)
{
    static const char *const missing[] = {"", "na", "null", "n/a", "#n/a", "\\n", NULL};
    cell = rf_text_trim(cell);
    rf_number_kind kind = rf_parse_float(cell, '.', value);
    if (kind == RF_NOT_A_NUMBER) {
        kind = rf_parse_float(cell, ',', value);
        if (kind == RF_NUMBER && !decimal_comma && may_be_thousands(cell))
            return RF_CELL_AMBIGUOUS;
    }
    if (kind == RF_NOT_A_NUMBER)
        return rf_text_among(cell, missing) ? RF_CELL_MISSING : RF_CELL_TEXT;
    return kind == RF_NUMBER ? RF_CELL_NUMBER : RF_CELL_NOT_FINITE;
}

rowfit_status rf_cell_refuse(rf_cell_kind kind, rowfit_text cell, size_t column, rowfit_error *error)
{
    const char *cause = "is not a number";
    if (kind == RF_CELL_NOT_FINITE)
        cause = "is NaN, infinite or too large for a float";
    else if (kind == RF_CELL_AMBIGUOUS)
        cause = "is ambiguous; give --decimal-comma, or remove the thousands separators";
    return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" in column %zu %s", rf_show(cell).text, column + 1, cause);
}

rf_cell_kind rf_cell_read_matrix(rowfit_text cell, bool decimal_comma, float *value)
{
    static const char *const truths[] = {"false", "true", NULL};
    rf_cell_kind kind = rf_cell_read(cell, decimal_comma, value);
    if (kind != RF_CELL_TEXT || !rf_text_among(cell, truths))
        return kind;
    *value = (float)rf_text_among(cell, truths + 1);
    return RF_CELL_NUMBER;
}

rowfit_status rf_check_id(rowfit_text id, const char *what, rowfit_error *error)
{
    if (id.size > RF_MAX_ID_BYTES)
        return rf_fail(error, ROWFIT_E_LIMIT, "a %s is longer than %d bytes", what, RF_MAX_ID_BYTES);
    return ROWFIT_OK;
}
