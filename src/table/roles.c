#include "table/roles.h"

#include <stdio.h>

#include "base/number.h"
#include "base/text.h"

size_t rf_column_named(const rowfit_list *names, rowfit_text name)
{
    size_t best = RF_NO_COLUMN;
    int best_likeness = 0;
    for (size_t column = 0; column < names->count && best_likeness < 3; column++) {
        const int likeness = rf_name_likeness(rf_list_at(names, column), name);
        if (likeness > best_likeness)
            best_likeness = likeness, best = column;
    }
    return best;
}

rowfit_status rf_column_find(const rowfit_list *names, size_t width, const char *flag, rowfit_text given,
                             size_t *column, rowfit_error *error)
{
    uint64_t number = 0;
    if (rf_parse_unsigned(given, &number) && (number <= width || rf_column_named(names, given) == RF_NO_COLUMN)) {
        if (number == 0)
            return rf_fail(error, ROWFIT_E_OPTION, "--%s must be a name, or a number from 1", flag);
        *column = number - 1;
        return number <= width ? ROWFIT_OK
                               : rf_fail(error, ROWFIT_E_INPUT, "--%s is %s, but this row has %s", flag,
                                         rf_show(given).text, rf_show_count(width, "field").text);
    }
    if (names->count == 0)
        return rf_fail(error, ROWFIT_E_OPTION, "--%s gives a name, but there is no header; give the column's number",
                       flag);
    *column = rf_column_named(names, given);
    if (*column == RF_NO_COLUMN)
        return rf_fail(error, ROWFIT_E_INPUT, "no column is called \"%s\" (--%s)", rf_show(given).text, flag);
    return ROWFIT_OK;
}

/* 0 if there is no such entry. */
static uint64_t stored_number(const rowfit_list *input, const char *key)
{
    uint64_t number = 0;
    return rf_parse_unsigned(rf_input_next(input, key, &(size_t){0}), &number) ? number : 0;
}

size_t rf_column_recall(const rf_table *table, const rowfit_list *input, rf_role role, rowfit_text entry)
{
    const uint64_t width = stored_number(input, RF_INPUT_WIDTH);
    const uint64_t label = stored_number(input, rf_role_name(RF_ROLE_LABEL));
    uint64_t number = 0;
    if (width == 0)
        return rf_column_named(&table->names, entry);
    const bool lacks_labels = label > 0 && table->width + 1 == width;
    if (!rf_parse_unsigned(entry, &number) || number - 1 >= width || (table->width != width && !lacks_labels) ||
        (lacks_labels && number == label && role != RF_ROLE_NONE))
        return RF_NO_COLUMN;
    const size_t column = number - 1 - (lacks_labels && number > label);
    return column < table->width ? column : RF_NO_COLUMN;
}

rf_shown rf_column_show(const rf_table *table, size_t column)
{
    rf_shown shown = rf_show(rf_table_column_name(table, column));
    if (!shown.text[0])
        snprintf(shown.text, sizeof shown.text, "column %zu", column + 1);
    return shown;
}

bool rf_roles_use_column(const rf_binding *roles, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++)
        if (roles[i].column == column)
            return true;
    return false;
}

/* The column with the strongest claim, and in `*rival` another with as strong a one. */
static size_t best_named(const rf_table *table, const rf_binding *own, const bool *is_taken, const rf_binding *roles,
                         size_t count, size_t *rival)
{
    size_t best = *rival = RF_NO_COLUMN;
    int best_claim = 0;
    for (size_t column = 0; column < RF_MIN(table->names.count, RF_SAMPLE_COLUMNS); column++) {
        int claim = rf_name_claim(rf_list_at(&table->names, column), own->role);
        if (claim == 0 || (is_taken && is_taken[column]) || rf_roles_use_column(roles, count, column) ||
            (own->suits && !own->suits(table, column)))
            continue;
        claim = 2 * claim + (claim < RF_STRONG_CLAIM && column == own->usual && own->role != RF_ROLE_COUNT);
        if (claim > best_claim)
            best_claim = claim, best = column, *rival = RF_NO_COLUMN;
        else if (claim == best_claim)
            *rival = column;
    }
    return best;
}

static rowfit_status bind_by_flag(const rf_table *table, rf_binding *own, const rf_binding *roles, size_t count,
                                  rowfit_error *error)
{
    size_t column = RF_NO_COLUMN;
    own->evidence = RF_BY_FLAG;
    if (own->is_optional && strcmp(own->given, "none") == 0)
        return ROWFIT_OK;
    rowfit_status status = rf_column_find(&table->names, table->width, own->flag, rf_text(own->given), &column, error);
    /* A label may also name its row. */
    if (status == ROWFIT_OK && own->role != RF_ROLE_ID && rf_roles_use_column(roles, count, column))
        return rf_fail(error, ROWFIT_E_OPTION, "--%s names a column that another flag names", own->flag);
    own->column = column;
    return status;
}

/* An empty entry stands for no column. */
static void bind_by_model(const rf_table *table, const rowfit_list *input, rf_binding *own, const rf_binding *roles,
                          size_t count)
{
    const rowfit_text entry = rf_input_next(input, rf_role_name(own->role), &(size_t){0});
    const size_t column = entry.size > 0 ? rf_column_recall(table, input, own->role, entry) : RF_NO_COLUMN;
    if (column == RF_NO_COLUMN ? entry.data && entry.size == 0 : !rf_roles_use_column(roles, count, column))
        own->column = column, own->evidence = RF_BY_MODEL;
}

rowfit_status rf_roles_bind(const rf_table *table, const rowfit_list *input, const bool *is_taken, rf_binding *roles,
                            size_t count, rowfit_error *error)
{
    rf_binding *const end = roles + count;
    rowfit_status status = ROWFIT_OK;
    for (rf_binding *own = roles; own < end; own++)
        own->column = RF_NO_COLUMN, own->evidence = RF_UNBOUND;
    for (rf_binding *own = roles; own < end && status == ROWFIT_OK; own++)
        if (own->given)
            status = bind_by_flag(table, own, roles, count, error);
    for (rf_binding *own = roles; own < end; own++)
        if (!own->evidence)
            bind_by_model(table, input, own, roles, count);
    for (rf_binding *own = roles; own < end && status == ROWFIT_OK; own++) {
        size_t rival = RF_NO_COLUMN;
        const size_t best = own->evidence ? RF_NO_COLUMN : best_named(table, own, is_taken, roles, count, &rival);
        if (rival != RF_NO_COLUMN && own->role != RF_ROLE_ID) /* Any of several ids names the rows. */
            return rf_fail(error, ROWFIT_E_INPUT, "both \"%s\" and \"%s\" could be the %s; choose with --%s",
                           rf_column_show(table, best).text, rf_column_show(table, rival).text, rf_role_name(own->role),
                           own->flag);
        if (best != RF_NO_COLUMN)
            own->column = best, own->evidence = RF_BY_NAME;
    }
    return status;
}

rowfit_status rf_column_record(const rf_table *table, size_t column, rf_role role, bool by_number, rowfit_list *input,
                               rowfit_error *error)
{
    char number[RF_NUMBER_SIZE];
    if (!by_number && table->names.count > 0)
        return rf_input_add(input, rf_role_name(role), rf_list_at(&table->names, column), error);
    rowfit_status status = ROWFIT_OK;
    if (!stored_number(input, RF_INPUT_WIDTH))
        status = rf_input_add(input, RF_INPUT_WIDTH, rf_format_integer((int64_t)table->width, number), error);
    return status == ROWFIT_OK
               ? rf_input_add(input, rf_role_name(role), rf_format_integer((int64_t)column + 1, number), error)
               : status;
}

rowfit_status rf_roles_record(const rf_table *table, const rf_binding *roles, size_t count, rowfit_list *input,
                              rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (const rf_binding *own = roles; own < roles + count && status == ROWFIT_OK; own++) {
        size_t rival = RF_NO_COLUMN;
        const size_t unaided = table->names.count > 0 ? best_named(table, own, NULL, NULL, 0, &rival) : own->usual;
        if (own->evidence == RF_UNBOUND || own->evidence == RF_BY_NAME ||
            (own->column == unaided && rival == RF_NO_COLUMN))
            continue;
        if (own->column != RF_NO_COLUMN &&
            (table->names.count == 0 || rf_table_column_name(table, own->column).size > 0))
            status = rf_column_record(table, own->column, own->role, false, input, error);
        else if (own->column == RF_NO_COLUMN &&
                 (own->role == RF_ROLE_COUNT ? unaided < table->width
                                             : own->role == RF_ROLE_TIME || own->role == RF_ROLE_EVENT))
            status = rf_input_add(input, rf_role_name(own->role), rf_text(""), error);
    }
    return status;
}
