#include "table/cell.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "data/strings.h"

enum { LONGEST_NORMALIZED = 64 };

/* One to three digits that do not start with 0, a comma, and three digits. */
static bool may_be_thousands(rowfit_text number)
{
    if (!rf_is_digit(number.data[0]) && number.data[0] != ',')
        number.data++, number.size--;
    uint64_t last_three = 0;
    return number.size >= 5 && number.size <= 7 && number.data[0] != '0' && number.data[number.size - 4] == ',' &&
           rf_parse_unsigned((rowfit_text){number.data + number.size - 3, 3}, &last_three);
}

/* The length of the one of `signs` that starts `text`, or 0. */
static size_t sign_at(rowfit_text text, const char *const *signs)
{
    for (; *signs; signs++)
        if (rf_text_starts(text, rf_text(*signs)))
            return strlen(*signs);
    return 0;
}

static size_t digits_at(rowfit_text text)
{
    size_t count = 0;
    while (count < text.size && rf_is_digit(text.data[count]))
        count++;
    return count;
}

/* Puts into ASCII what can mean only one thing: a minus sign, no-break spaces around a number, those or apostrophes
 * between its thousands, and Fortran's 1.5D+02. `plain` has room for the cell. */
static rowfit_text normalize_number(rowfit_text cell, char *plain)
{
    static const char *const minus[] = {"\u2212", NULL}, *const spaces[] = {"\u00a0", "\u202f", "\u2009", NULL};
    static const char *const apostrophes[] = {"'", "\u2019", NULL};
    size_t size = 0;
    bool has_point = false;
    for (size_t step = 0; cell.size > 0; cell = rf_text_from(cell, RF_MAX(step, 1))) {
        size_t space = sign_at(cell, spaces), mark = space ? space : sign_at(cell, apostrophes);
        bool separates_thousands =
            mark && size > 0 && rf_is_digit(plain[size - 1]) && digits_at(rf_text_from(cell, mark)) == 3;
        has_point |= cell.data[0] == '.';
        if ((step = separates_thousands ? mark : 0))
            continue;
        if ((step = space))
            plain[size++] = ' ';
        else if ((step = sign_at(cell, minus)))
            plain[size++] = '-';
        else if (has_point && rf_lower(cell.data[0]) == 'd' && cell.size > 1 && !rf_is_digit(cell.data[1]))
            plain[size++] = 'e';
        else
            plain[size++] = cell.data[0];
    }
    return rf_text_trim((rowfit_text){plain, size});
}

static const char *const missing[] = {"nan", "-nan", "?", "none", "<na>", "", "na", "null", "n/a", "#n/a", "\\n", NULL};
enum { MISSING_IN_MATRICES = 5 }; /* The first five spellings count only in a matrix. */

bool rf_cell_is_missing(rowfit_text cell)
{
    return rf_text_among(cell, missing);
}

static rf_cell_kind read_plain(rowfit_text cell, rf_cell_rules rules, float *value)
{
    static const char *const truths[] = {"false", "true", NULL};
    rf_number_kind kind = rf_parse_float(cell, '.', value);
    if (kind == RF_NOT_A_NUMBER) {
        kind = rf_parse_float(cell, ',', value);
        if (kind == RF_NUMBER && !rules.decimal_comma && may_be_thousands(cell))
            return RF_CELL_AMBIGUOUS;
    }
    if (kind == RF_NUMBER)
        return RF_CELL_NUMBER;
    if (rf_text_among(cell, missing + (rules.is_matrix ? 0 : MISSING_IN_MATRICES)))
        return RF_CELL_MISSING;
    if (!rf_text_among(cell, truths))
        return kind == RF_NOT_A_NUMBER ? RF_CELL_TEXT : RF_CELL_NOT_FINITE;
    *value = (float)rf_text_among(cell, truths + 1);
    return RF_CELL_NUMBER;
}

/* Words are common, and are passed over at once. */
static bool may_need_normalizing(rowfit_text cell)
{
    return cell.size > 0 &&
           (!rf_text_is_ascii(cell) || rf_is_digit(cell.data[cell.size - 1]) || cell.data[cell.size - 1] == '.');
}

rf_cell_kind rf_cell_read(rowfit_text cell, rf_cell_rules rules, float *value)
{
    char plain[LONGEST_NORMALIZED];
    cell = rf_text_trim(cell);
    rf_cell_kind kind = read_plain(cell, rules, value);
    return kind == RF_CELL_TEXT && cell.size <= sizeof plain && may_need_normalizing(cell)
               ? read_plain(normalize_number(cell, plain), rules, value)
               : kind;
}

bool rf_cell_is_formatted(rowfit_text cell)
{
    static const char *const units[] = {"%", "$", "\u00a3", "\u00a5", "\u20ac", "\u20b9", NULL};
    static const char *const others[] = {".", "+", "-", " ", "\u00a0", "\u202f", NULL};
    size_t digits = 0, marks = 0;
    for (size_t step = 0; cell.size > 0; cell = rf_text_from(cell, step)) {
        if ((step = digits_at(cell)))
            digits++;
        else if ((step = sign_at(cell, units)) ||
                 (step = digits > 0 && cell.data[0] == ',' && digits_at(rf_text_from(cell, 1)) == 3))
            marks++;
        else if ((step = cell.data[0] == ','))
            marks += digits > 1; /* As in 1.234,5. */
        else if (!(step = sign_at(cell, others)))
            return false;
    }
    return digits > 0 && marks > 0;
}

rowfit_status rf_cell_refuse(rf_cell_kind kind, rowfit_text cell, size_t column, rowfit_error *error)
{
    const char *cause = "is not a number";
    if (kind == RF_CELL_NOT_FINITE)
        cause = "is NaN, infinite or too large for a float";
    else if (kind == RF_CELL_AMBIGUOUS)
        cause = "is ambiguous; give --decimal-comma, or remove the thousands separators";
    else if (rf_cell_is_formatted(cell))
        cause = "is not a number; save it without thousands separators, currency or percent signs";
    return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" in column %zu %s", rf_show(cell).text, column + 1, cause);
}

rowfit_status rf_cell_take(rowfit_text cell, size_t column, rf_cell_rules rules, const char *advice, float *value,
                           rowfit_error *error)
{
    const rf_cell_kind kind = rf_cell_read(cell, rules, value);
    if (kind == RF_CELL_MISSING)
        *value = NAN;
    if (kind == RF_CELL_MISSING || kind == RF_CELL_NUMBER)
        return ROWFIT_OK;
    if (kind == RF_CELL_TEXT && advice && !rf_cell_is_formatted(cell))
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" in column %zu is not a number%s", rf_show(cell).text, column + 1,
                       advice);
    return rf_cell_refuse(kind, cell, column, error);
}

static bool is_among(char c, const char *signs)
{
    return c && strchr(signs, c);
}

rowfit_text rf_cell_take_item(rowfit_text *list)
{
    while (list->size > 0 && is_among(list->data[0], "[]{},;| "))
        *list = rf_text_from(*list, 1);
    const bool is_quoted = list->size > 0 && is_among(list->data[0], "'\"");
    size_t end = is_quoted;
    while (end < list->size && (is_quoted ? list->data[end] != list->data[0] : !is_among(list->data[end], "]},;| ")))
        end++;
    const rowfit_text item = {list->data + is_quoted, end - is_quoted};
    *list = rf_text_from(*list, end + (end < list->size));
    return item;
}

rowfit_status rf_check_id(rowfit_text id, const char *what, rowfit_error *error)
{
    if (id.size > RF_MAX_ID_BYTES)
        return rf_fail(error, ROWFIT_E_LIMIT, "a %s is longer than %d bytes", what, RF_MAX_ID_BYTES);
    return ROWFIT_OK;
}
