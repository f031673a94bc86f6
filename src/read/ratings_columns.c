#include "read/ratings_columns.h"

#include <stdio.h>

#include "base/number.h"
#include "store/model.h"
#include "table/profile.h"
#include "table/time.h"

#define NO_RATINGS "; if there are no ratings, train with --implicit"

enum {
    WIDEST_PLAIN_TABLE = 4,   /* With a time, as in MovieLens. */
    WIDEST_UNKNOWN_TABLE = 6, /* With a header that names no user and no item. */
    RATING_LEVELS = 11,
};

static bool has_counts(rowfit_ratings_content content)
{
    return content == ROWFIT_READ_COUNTS || content == ROWFIT_READ_EVENTS;
}

rf_table_hints rf_ratings_hints(const rowfit_input_options *options, rowfit_ratings_content content)
{
    const rf_table_shape shape = options->layout == ROWFIT_LAYOUT_LISTS  ? RF_RAGGED_ROWS
                                 : options->layout == ROWFIT_LAYOUT_WIDE ? RF_ANY_COLUMNS
                                 : content == ROWFIT_READ_RATINGS        ? RF_THREE_COLUMNS
                                                                         : RF_TWO_OR_THREE_COLUMNS;
    return (rf_table_hints){shape,
                            {options->user_column, options->item_column, options->rating_column, options->time_column,
                             options->weight_column, options->event_column},
                            .input = options->model ? &options->model->input : NULL};
}

/* Whether the columns from `first` on are called by numbers, as items are, or as pandas calls those with no names. */
static bool has_numbers_for_names(const rf_table *table, size_t first)
{
    size_t column = first;
    while (column < table->names.count && rf_parse_unsigned(rf_list_at(&table->names, column), &(uint64_t){0}))
        column++;
    return column > first && column == table->names.count;
}

/* Whether the columns after the users' may as well be those of items, or a list of them. */
static bool may_be_wide(const rf_table *table, size_t origin)
{
    const size_t width = table->width - origin;
    if (width > 2 && rf_profile_of(table, origin + 1).fractions > 0 && rf_profile_of(table, origin + 1).texts == 0)
        return true;
    for (size_t column = origin + 1; column < RF_MIN(table->width, RF_SAMPLE_COLUMNS); column++) {
        const rf_profile profile = rf_profile_of(table, column);
        if (profile.texts > 0 || rf_holds_times(profile) || rf_name_best_claim(rf_table_column_name(table, column)) > 0)
            return false;
    }
    return width > WIDEST_PLAIN_TABLE ||
           (width == WIDEST_PLAIN_TABLE && table->sample_rows > 2 &&
            (table->names.count > 0 ||
             (table->sample_rows > RATING_LEVELS && rf_count_different(table, origin + 1, false) <= RATING_LEVELS)) &&
            rf_count_different(table, origin, false) == table->sample_rows);
}

/* A role with no name takes its usual place, if every name stands in its own. */
static rowfit_status place_in_order(rf_ratings_columns *columns, const rf_table *table, size_t needed,
                                    rowfit_error *error)
{
    rf_binding *roles = columns->roles;
    bool in_order = table->names.count <= WIDEST_UNKNOWN_TABLE || roles[RF_USER].evidence || roles[RF_ITEM].evidence ||
                    has_numbers_for_names(table, 1);
    for (size_t i = 0; i < RF_RATINGS_ROLES; i++)
        in_order &= roles[i].evidence != RF_BY_NAME || roles[i].column == roles[i].usual;
    for (rf_binding *own = roles; own < roles + needed; own++) {
        const rowfit_text name = rf_table_column_name(table, own->usual);
        const bool is_value = own == roles + RF_VALUE;
        if (own->evidence)
            continue;
        if (is_value &&
            (name.size > 0 ? rf_name_claim(name, RF_ROLE_TIME) > 0 : rf_holds_times(rf_profile_of(table, own->usual))))
            return rf_fail(error, ROWFIT_E_INPUT,
                           "\"%s\" is a time, not a rating; name the rating with --rating-column" NO_RATINGS,
                           rf_column_show(table, own->usual).text);
        if (!in_order || own->usual >= table->width || rf_roles_use_column(roles, RF_RATINGS_ROLES, own->usual))
            return rf_fail(error, ROWFIT_E_INPUT,
                           "cannot tell which column is the %s; use --user-column, --item-column and --rating-column%s",
                           rf_role_name(own->role), is_value ? NO_RATINGS : "");
        own->column = own->usual;
        own->evidence = RF_BY_POSITION;
    }
    return ROWFIT_OK;
}

/* Where columns have no names, the one after the ids is the count, unless it holds times or words. */
static void place_count(rf_binding *roles, const rf_table *table)
{
    rf_binding *own = roles + RF_VALUE;
    const rf_profile profile = rf_profile_of(table, own->usual);
    if (!own->evidence && (table->names.count == 0 || has_numbers_for_names(table, own->usual)) &&
        RF_MAX(roles[RF_USER].column, roles[RF_ITEM].column) < own->usual && profile.numbers > profile.times) {
        own->column = own->usual;
        own->evidence = RF_BY_POSITION;
    }
}

static rowfit_status bind_rows(rf_ratings_columns *columns, const rf_table *table, size_t origin, bool is_asked,
                               rowfit_error *error)
{
    rf_binding *roles = columns->roles;
    const bool has_lists =
        rf_table_form(table, roles[RF_ITEM].evidence ? roles[RF_ITEM].column : roles[RF_ITEM].usual).is_list;
    if (has_lists && columns->content == ROWFIT_READ_RATINGS)
        return rf_fail(error, ROWFIT_E_INPUT, "lists of items have no ratings; train with --implicit");
    if (columns->content == ROWFIT_READ_HISTORY)
        columns->content = !has_lists && (roles[RF_VALUE].evidence ? roles[RF_VALUE].column != RF_NO_COLUMN
                                                                   : table->width > origin + RF_VALUE)
                               ? ROWFIT_READ_RATINGS
                               : ROWFIT_READ_PAIRS;
    const size_t needed = columns->content == ROWFIT_READ_RATINGS ? RF_RATINGS_ROLES : RF_VALUE;
    if (table->width < needed)
        return rf_fail(error, ROWFIT_E_INPUT, "this row has %s, but %s; if the separator is wrong, give --separator%s",
                       rf_show_count(table->width, "field").text,
                       needed > RF_VALUE ? "a user, an item and a rating are needed" : "a user and an item are needed",
                       table->width == RF_VALUE ? NO_RATINGS : "");
    if (!is_asked && !roles[RF_ITEM].evidence && !roles[RF_VALUE].evidence && may_be_wide(table, origin))
        return rf_fail(
            error, ROWFIT_E_INPUT,
            "these %zu columns may not be a user, an item and a rating; give --layout wide for users by items, "
            "--layout lists for a user and their items, or else --layout rows",
            table->width);
    rowfit_status status = place_in_order(columns, table, needed, error);
    if (status == ROWFIT_OK && rf_table_form(table, roles[RF_ITEM].column).is_list) {
        roles[RF_VALUE].column = RF_NO_COLUMN;
        columns->layout = ROWFIT_LAYOUT_LISTS;
        return ROWFIT_OK;
    }
    if (status == ROWFIT_OK && !is_asked && 2 * rf_profile_of(table, roles[RF_ITEM].column).lists > table->sample_rows)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the items look like lists; give --layout lists, or --layout rows if each is one id");
    if (has_counts(columns->content))
        place_count(roles, table);
    if (columns->content == ROWFIT_READ_PAIRS)
        roles[RF_VALUE].column = RF_NO_COLUMN;
    return status;
}

/* A table whose gaps were filled in has no missing cells, and mostly zeros. */
static void bind_wide(rf_ratings_columns *columns, const rf_table *table)
{
    const size_t key = columns->roles[RF_USER].column;
    size_t zeros = 0, numbers = 0, missing = 0;
    for (size_t column = 0; column < RF_MIN(table->width, RF_SAMPLE_COLUMNS); column++) {
        const rf_profile profile = column != key ? rf_profile_of(table, column) : (rf_profile){0};
        zeros += profile.zeros, numbers += profile.numbers, missing += profile.missing;
    }
    columns->skips_zeros = columns->content == ROWFIT_READ_COUNTS || (missing == 0 && 2 * zeros >= numbers);
    columns->has_rows_of_items =
        !columns->roles[RF_USER].evidence && rf_name_claim(rf_table_column_name(table, key), RF_ROLE_ITEM) > 0;
    columns->has_float_keys = columns->are_floats[RF_USER];
    columns->are_floats[RF_USER] = false;
}

/* A column that is called a timestamp may also count days or steps. */
static bool suits_time(const rf_table *table, size_t column)
{
    enum { SUREST_CLAIM = 3 };
    const rowfit_text name = rf_table_column_name(table, column);
    return !rf_name_is_among(name, RF_NAMES_OF_OTHER_TIMES) &&
           rf_column_holds_times(table, column, rf_name_claim(name, RF_ROLE_TIME) >= SUREST_CLAIM);
}

/* Binds the time or the event among the columns that the ids and the value have left. A flag also takes a column that
 * was the count only by its place. */
static rowfit_status bind_extra(rf_ratings_columns *columns, const rf_table *table, const rowfit_list *input,
                                rf_binding *own, rowfit_error *error)
{
    bool is_taken[RF_SAMPLE_COLUMNS] = {0};
    rf_binding *roles = columns->roles, *value = roles + RF_VALUE;
    const size_t others = (size_t)(own - roles);
    for (size_t i = 0; i < others; i++)
        if (roles[i].column < RF_SAMPLE_COLUMNS)
            is_taken[roles[i].column] = true;
    const rowfit_status status = rf_roles_bind(table, input, is_taken, own, 1, error);
    if (status != ROWFIT_OK || own->column == RF_NO_COLUMN)
        return status;
    if (own->column == value->column && value->evidence != RF_BY_FLAG && columns->content != ROWFIT_READ_RATINGS)
        value->column = RF_NO_COLUMN, value->evidence = RF_UNBOUND;
    if (rf_roles_use_column(roles, others, own->column) && own->evidence == RF_BY_FLAG)
        return rf_fail(error, ROWFIT_E_OPTION, "--%s names a column that has another role", own->flag);
    if (rf_roles_use_column(roles, others, own->column))
        own->column = RF_NO_COLUMN, own->evidence = RF_UNBOUND;
    return ROWFIT_OK;
}

static bool is_unnamed(const rf_table *table, size_t column)
{
    return table->names.count == 0 || has_numbers_for_names(table, column);
}

static rowfit_status bind_time(rf_ratings_columns *columns, const rf_table *table, const rowfit_list *input,
                               bool needs_time, rowfit_error *error)
{
    rf_binding *own = columns->roles + RF_TIME;
    const size_t last = table->width - 1;
    const rowfit_status status = bind_extra(columns, table, input, own, own->given || needs_time ? error : NULL);
    columns->has_rival_times = status != ROWFIT_OK && !own->given;
    if (status == ROWFIT_OK && !own->evidence && is_unnamed(table, last) &&
        !rf_roles_use_column(columns->roles, RF_TIME, last) && rf_column_holds_times(table, last, false))
        own->column = last, own->evidence = RF_BY_POSITION;
    return columns->has_rival_times && !needs_time ? ROWFIT_OK : status;
}

/* Beside ratings, names of events count only if some events have no rating. The ratings are then passed over. */
static rowfit_status bind_event(rf_ratings_columns *columns, const rf_table *table, const rowfit_input_options *options,
                                const rowfit_list *input, rowfit_error *error)
{
    rf_binding *roles = columns->roles, *own = roles + RF_EVENT, *value = roles + RF_VALUE;
    const bool has_weights = options->event_weights || rf_input_count(input, RF_INPUT_EVENT_WEIGHTS) > 0;
    const bool is_asked = has_weights || own->given;
    const bool has_ratings = !options->weight_column && value->column != RF_NO_COLUMN &&
                             rf_name_is_among(rf_table_column_name(table, value->column), RF_NAMES_OF_RATINGS);
    if (!is_asked && (columns->content != ROWFIT_READ_EVENTS ||
                      (has_ratings && (value->given || rf_profile_of(table, value->column).missing == 0))))
        return ROWFIT_OK;
    const rowfit_status status = bind_extra(columns, table, input, own, error);
    if (status == ROWFIT_OK && !own->evidence && is_unnamed(table, own->usual) &&
        !rf_roles_use_column(roles, RF_EVENT, own->usual) && rf_profile_of(table, own->usual).texts > 0)
        own->column = own->usual, own->evidence = RF_BY_POSITION;
    if (status == ROWFIT_OK && own->column == RF_NO_COLUMN && options->event_weights)
        return rf_fail(error, ROWFIT_E_INPUT, "cannot tell which column names the events; use --event-column");
    if (own->column != RF_NO_COLUMN && has_ratings && !value->given)
        value->column = RF_NO_COLUMN, value->evidence = RF_UNBOUND;
    return status;
}

/* The value of an event may also be called as a rating is, or as an outcome. */
static void name_value(rf_binding *roles, const rf_table *table)
{
    for (size_t column = 0; column < RF_MIN(table->names.count, RF_SAMPLE_COLUMNS) && !roles[RF_VALUE].evidence;
         column++) {
        const rowfit_text name = rf_table_column_name(table, column);
        if ((rf_name_claim(name, RF_ROLE_RATING) > 0 || rf_name_is_among(name, RF_NAMES_OF_OUTCOMES)) &&
            !rf_roles_use_column(roles, RF_VALUE, column) && rf_holds_numbers(rf_profile_of(table, column)))
            roles[RF_VALUE].column = column, roles[RF_VALUE].evidence = RF_BY_NAME;
    }
}

/* Its name may be unknown, or its cells unreadable. */
static size_t find_unused_time(const rf_binding *roles, const rf_table *table)
{
    for (size_t column = 0; !roles[RF_TIME].evidence && column < RF_MIN(table->width, RF_SAMPLE_COLUMNS); column++) {
        const rowfit_text name = rf_table_column_name(table, column);
        const rf_profile profile = rf_profile_of(table, column);
        if (!rf_roles_use_column(roles, RF_LOG_ROLES, column) && !rf_name_is_among(name, RF_NAMES_OF_OTHER_TIMES) &&
            (rf_name_claim(name, RF_ROLE_TIME) > 1 ||
             (profile.texts > profile.numbers && rf_column_holds_times(table, column, false))))
            return column;
    }
    return RF_NO_COLUMN;
}

/* Logs have many orders of columns, so places alone tell the roles only in the usual one. */
static rowfit_status check_places(const rf_binding *roles, const rf_table *table, rowfit_error *error)
{
    const size_t item = roles[RF_ITEM].column;
    if (roles[RF_ITEM].evidence == RF_BY_POSITION && rf_profile_of(table, item).texts > 0 &&
        rf_column_holds_times(table, item, false))
        return rf_fail(error, ROWFIT_E_INPUT, "column %zu holds times, not items; give --item-column and --time-column",
                       item + 1);
    if (roles[RF_VALUE].evidence == RF_BY_POSITION && table->width > roles[RF_USER].usual + WIDEST_PLAIN_TABLE)
        return rf_fail(
            error, ROWFIT_E_INPUT,
            "cannot tell whether column %zu of %zu is a count or a rating; give --rating-column with a number or "
            "none, and --event-column if one names the events",
            roles[RF_VALUE].column + 1, table->width);
    return ROWFIT_OK;
}

static rowfit_status bind_log(rf_ratings_columns *columns, const rf_table *table, const rowfit_input_options *options,
                              const rowfit_list *input, bool needs_time, rowfit_error *error)
{
    if (columns->layout != ROWFIT_LAYOUT_ROWS)
        return (options->time_column && strcmp(options->time_column, "none") != 0) || options->weight_column ||
                       options->event_column || options->event_weights
                   ? rf_fail(error, ROWFIT_E_OPTION, "times, weights and names of events need a row for each event")
                   : ROWFIT_OK;
    if (columns->content == ROWFIT_READ_EVENTS)
        name_value(columns->roles, table);
    rowfit_status status = columns->keeps_every_id ? ROWFIT_OK : bind_time(columns, table, input, needs_time, error);
    if (status == ROWFIT_OK && has_counts(columns->content))
        status = bind_event(columns, table, options, input, error);
    if (status != ROWFIT_OK || columns->content != ROWFIT_READ_EVENTS || options->model)
        return status;
    columns->unused_time = find_unused_time(columns->roles, table);
    return check_places(columns->roles, table, error);
}

static rowfit_status check_flags(const rowfit_input_options *options, rowfit_ratings_content content,
                                 rowfit_error *error)
{
    const bool weighs = options->weight_column || options->event_weights;
    if (options->weight_column && options->rating_column)
        return rf_fail(error, ROWFIT_E_OPTION, "give either --weight-column or --rating-column");
    if ((weighs || options->event_column) && (content == ROWFIT_READ_RATINGS || content == ROWFIT_READ_HISTORY))
        return rf_fail(error, ROWFIT_E_OPTION, "weights and names of events are for a recommender, or for --implicit");
    if (options->values != ROWFIT_AUTO && content != ROWFIT_READ_EVENTS && content != ROWFIT_READ_PAIRS)
        return rf_fail(error, ROWFIT_E_OPTION, "--values is for a recommender");
    if (weighs && options->values == ROWFIT_EVENTS_RATINGS)
        return rf_fail(error, ROWFIT_E_OPTION, "weights add up as counts do; leave out --values ratings");
    return ROWFIT_OK;
}

rowfit_status rf_ratings_columns_bind(rf_ratings_columns *columns, const rf_table *table,
                                      const rowfit_input_options *options, rowfit_ratings_content content,
                                      bool needs_time, rowfit_error *error)
{
    const rowfit_list *input = rf_ratings_hints(options, content).input;
    const size_t origin = table->names.count > 0 && rf_name_is_of_index(rf_list_at(&table->names, 0));
    const bool is_pandas = origin == 1 && rf_text_equals(rf_table_column_name(table, 1), rf_text("0"));
    const bool names_items = table->width > 2 && has_numbers_for_names(table, 1) && !is_pandas &&
                             !options->item_column && !has_numbers_for_names(table, 0);
    *columns = (rf_ratings_columns){
        .content = content,
        .layout = options->layout != ROWFIT_AUTO ? options->layout
                  : names_items                  ? ROWFIT_LAYOUT_WIDE
                                                 : ROWFIT_LAYOUT_ROWS,
        .roles = {{RF_ROLE_USER, .flag = "user-column", .given = options->user_column, .usual = origin + RF_USER},
                  {RF_ROLE_ITEM, .flag = "item-column", .given = options->item_column, .usual = origin + RF_ITEM},
                  {has_counts(content) ? RF_ROLE_COUNT : RF_ROLE_RATING,
                   .flag = options->weight_column ? "weight-column" : "rating-column",
                   .given = content == ROWFIT_READ_PAIRS ? "none"
                            : options->weight_column     ? options->weight_column
                                                         : options->rating_column,
                   .is_optional = content != ROWFIT_READ_RATINGS, .usual = origin + RF_VALUE},
                  {RF_ROLE_TIME, true, "time-column", options->time_column, RF_NO_COLUMN, suits_time,
                   .column = RF_NO_COLUMN},
                  {RF_ROLE_EVENT, true, "event-column", options->event_column, origin + RF_VALUE,
                   .column = RF_NO_COLUMN}},
        .keeps_every_id = rf_input_version(options) == 1,
        .unused_time = RF_NO_COLUMN};
    rf_binding *roles = columns->roles;
    if (table->forms && columns->layout == ROWFIT_LAYOUT_LISTS) /* Its types tell which column has them. */
        columns->layout = ROWFIT_LAYOUT_ROWS;
    const bool is_rows = columns->layout == ROWFIT_LAYOUT_ROWS;
    if (!is_rows && (options->item_column || (options->rating_column && strcmp(options->rating_column, "none") != 0) ||
                     (options->user_column && columns->layout == ROWFIT_LAYOUT_LISTS)))
        return rf_fail(error, ROWFIT_E_OPTION, "that --layout has no such column to choose");
    if (columns->layout == ROWFIT_LAYOUT_LISTS && content == ROWFIT_READ_RATINGS)
        return rf_fail(error, ROWFIT_E_OPTION, "--layout lists has no ratings; give --implicit");
    rowfit_status status = check_flags(options, content, error);
    if (status != ROWFIT_OK)
        return status;
    status = rf_roles_bind(table, input, NULL, roles, is_rows ? RF_RATINGS_ROLES : 1, error);
    if (content == ROWFIT_READ_PAIRS)
        roles[RF_VALUE].evidence = RF_UNBOUND;
    if (is_rows && status == ROWFIT_OK) {
        status = bind_rows(columns, table, origin, options->layout != ROWFIT_AUTO, error);
    } else if (!is_rows) {
        roles[RF_ITEM].column = roles[RF_VALUE].column = RF_NO_COLUMN;
        if (!roles[RF_USER].evidence || columns->layout == ROWFIT_LAYOUT_LISTS)
            roles[RF_USER].column = 0;
        if (content == ROWFIT_READ_HISTORY)
            columns->content = columns->layout == ROWFIT_LAYOUT_WIDE ? ROWFIT_READ_RATINGS : ROWFIT_READ_PAIRS;
    }
    if (status == ROWFIT_OK)
        status = bind_log(columns, table, options, input, needs_time, error);
    for (size_t i = 0; i < RF_VALUE; i++)
        columns->are_floats[i] = !columns->keeps_every_id && rf_holds_float_ids(rf_profile_of(table, roles[i].column));
    if (columns->layout == ROWFIT_LAYOUT_WIDE && status == ROWFIT_OK)
        bind_wide(columns, table);
    const rf_profile values = rf_profile_of(table, roles[RF_VALUE].column);
    columns->advice = is_rows && values.numbers == 0 && columns->content == ROWFIT_READ_RATINGS ? NO_RATINGS : NULL;
    return rf_table_locate(table, status, error);
}

void rf_ratings_columns_report(const rf_ratings_columns *columns, const rowfit_context *context, const rf_table *table,
                               bool reads_time)
{
    const rf_binding *roles = columns->roles, *value = roles + RF_VALUE;
    const bool counts_rows = has_counts(columns->content) && columns->layout != ROWFIT_LAYOUT_WIDE &&
                             roles[RF_EVENT].column == RF_NO_COLUMN && value->column == RF_NO_COLUMN;
    if (counts_rows && !value->evidence && roles[RF_TIME].column != value->usual && table->names.count == 0 &&
        rf_profile_of(table, value->usual).texts > 0 &&
        RF_MAX(roles[RF_USER].column, roles[RF_ITEM].column) < value->usual)
        rf_say(context, ROWFIT_WARNING,
               "%s: column %zu does not look like counts, so each row counts 1; give --rating-column %zu, or none",
               table->name, value->usual + 1, value->usual + 1);
    if (columns->skips_zeros && !has_counts(columns->content))
        rf_say(context, ROWFIT_WARNING, "%s: skipped the zeros, which are most of its cells, as not rated",
               table->name);
    if (columns->unused_time != RF_NO_COLUMN)
        rf_say(context, ROWFIT_WARNING,
               "%s: column %zu may hold the times, but is not used; give --time-column %zu, or none", table->name,
               columns->unused_time + 1, columns->unused_time + 1);
    char chosen[384] = "";
    for (const rf_binding *own = roles; own < roles + RF_LOG_ROLES; own++) {
        if (own->column == RF_NO_COLUMN || (own == roles + RF_TIME && !reads_time))
            continue;
        size_t used = strlen(chosen);
        snprintf(chosen + used, sizeof chosen - used, "%s%s = column %zu", own > roles ? ", " : "",
                 own == value && columns->content == ROWFIT_READ_EVENTS
                     ? "value"
                     : rf_role_name(columns->has_rows_of_items ? RF_ROLE_ITEM : own->role),
                 own->column + 1);
        used = strlen(chosen);
        if (table->names.count > 0)
            snprintf(chosen + used, sizeof chosen - used, " (%s)",
                     rf_show(rf_list_at(&table->names, own->column)).text);
    }
    rf_say(context, ROWFIT_NOTE, "%s: %s%s", table->name, chosen,
           columns->layout == ROWFIT_LAYOUT_WIDE
               ? columns->has_rows_of_items ? ", and each other column is a user" : ", and each other column is an item"
           : columns->layout == ROWFIT_LAYOUT_LISTS ? ", followed by their items"
           : counts_rows                            ? ", and each row counts 1"
           : columns->content == ROWFIT_READ_EVENTS && value->evidence == RF_BY_NAME &&
                   rf_name_is_among(rf_table_column_name(table, value->column), RF_NAMES_OF_QUANTITIES)
               ? "; a quantity only tells what was kept from what was returned"
               : "");
}
