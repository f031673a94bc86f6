#include "read/matrix_columns.h"

#include <stdio.h>

#include "base/text.h"
#include "data/column_names.h"
#include "data/matrix.h"
#include "store/model.h"
#include "table/profile.h"

enum {
    PROSE_WORDS = 4,          /* In the average value of a column of text. */
    MIN_SAMPLE_ROWS = 8,      /* So many values that all differ are no categories. */
    FEWEST_CODES = 3,         /* Fewer different words among numbers are typos. */
    WIDEST_MEASUREMENTS = 256 /* In a wider table, large numbers are counts, and need no more digits. */
};

rf_earlier_columns rf_earlier_columns_of(const rowfit_input_options *options, rowfit_content content)
{
    const rowfit_model *model = options->model;
    const rowfit_matrix *training = options->training;
    rf_earlier_columns earlier = {.is_text = content == ROWFIT_DOCUMENTS};
    if (training)
        earlier = (rf_earlier_columns){&training->input, &training->column_names, training->is_text, false};
    else if (model)
        earlier = (rf_earlier_columns){&model->input, &model->number_names, model->is_of_documents, options->goes_on};
    if (options->transpose == 1)
        earlier.numbers = NULL;
    if ((rf_input_count(earlier.input, RF_INPUT_TRANSPOSE) > 0) != (options->transpose == 1))
        earlier.input = NULL;
    return earlier;
}

rf_table_hints rf_matrix_hints(const rowfit_input_options *options, const rf_earlier_columns *earlier)
{
    return (rf_table_hints){options->text_column || earlier->is_text ? RF_TEXT_COLUMNS : RF_ANY_COLUMNS,
                            {options->text_column, options->label_column, options->id_column, options->columns,
                             options->drop_columns, options->weight_column},
                            earlier->input,
                            .expected = earlier->numbers,
                            .takes_vectors = rf_input_version(options) > 1};
}

typedef struct {
    rf_matrix_columns *columns;
    const rf_table *table;
    const rowfit_input_options *options;
    const rf_earlier_columns *earlier;
    bool *is_feature; /* By a flag, or by earlier data. */
} binder;

static void assign(const binder *state, size_t column, rf_role role)
{
    rf_matrix_columns *columns = state->columns;
    if (role >= RF_ROLE_LARGE_NUMBER && role <= RF_ROLE_TEXT && columns->roles[column] == RF_ROLE_NONE)
        columns->texts[columns->text_count++] = column;
    if (columns->roles[column] == RF_ROLE_NONE)
        columns->roles[column] = (uint8_t)role;
}

/* A name may have a comma in it. RF_ROLE_NONE only marks the columns as features. */
static rowfit_status assign_by_flag(const binder *state, const char *flag, const char *given, rf_role role,
                                    rowfit_error *error)
{
    const rf_table *table = state->table;
    rowfit_text rest = rf_text(given ? given : "");
    const size_t whole = rf_column_named(&table->names, rest);
    const bool is_one = whole != RF_NO_COLUMN && rf_text_equals(rf_list_at(&table->names, whole), rest);
    for (bool is_first = true; given && (is_first || (rest.size > 0 && !is_one)); is_first = false) {
        size_t column = 0;
        rowfit_status status =
            rf_column_find(&table->names, table->width, flag, is_one ? rest : rf_names_take(&rest), &column, error);
        if (status != ROWFIT_OK)
            return status;
        state->is_feature[column] = role != RF_ROLE_IGNORED;
        assign(state, column, role);
    }
    return ROWFIT_OK;
}

static rowfit_status assign_weights(const binder *state, rowfit_error *error)
{
    const rowfit_input_options *options = state->options;
    const bool is_read = rf_input_reads_weights(options);
    size_t column = state->columns->weight = RF_NO_COLUMN;
    if (!options->weight_column)
        return ROWFIT_OK;
    const rowfit_status status = rf_column_find(&state->table->names, state->table->width, "weight-column",
                                                rf_text(options->weight_column), &column, is_read ? error : NULL);
    if (status != ROWFIT_OK)
        return is_read ? status : ROWFIT_OK;
    assign(state, column, is_read ? RF_ROLE_WEIGHT : RF_ROLE_IGNORED);
    state->columns->weight = is_read ? column : RF_NO_COLUMN;
    return ROWFIT_OK;
}

static rowfit_status assign_as_before(const binder *state, rf_role role, rowfit_error *error)
{
    const rowfit_list *input = state->earlier->input;
    size_t at = 0;
    for (rowfit_text entry; (entry = rf_input_next(input, rf_role_name(role), &at)).data;) {
        const size_t column = rf_column_recall(state->table, input, role, entry);
        if (column != RF_NO_COLUMN && (role != RF_ROLE_VECTOR || rf_is_vector(rf_table_form(state->table, column)))) {
            state->is_feature[column] = role != RF_ROLE_IGNORED;
            assign(state, column, role);
        } else if (role == RF_ROLE_CATEGORY ||
                   (role == RF_ROLE_TEXT &&
                    (!state->earlier->is_text || rf_input_count(input, rf_role_name(role)) > 1))) {
            return rf_input_count(input, RF_INPUT_WIDTH) > 0
                       ? rf_fail(error, ROWFIT_E_INPUT, "the data has %s, but training had %s",
                                 rf_show_count(state->table->width, "column").text,
                                 rf_show(rf_input_next(input, RF_INPUT_WIDTH, &(size_t){0})).text)
                       : rf_fail(error, ROWFIT_E_INPUT, "the data lacks the column \"%s\", which training had",
                                 rf_show(entry).text);
        }
    }
    return ROWFIT_OK;
}

/* Yields whether the earlier data settles every feature, by the names of its columns. */
static rowfit_status follow_earlier(const binder *state, bool *is_settled, rowfit_error *error)
{
    static const rf_role stored[] = {RF_ROLE_TEXT, RF_ROLE_CATEGORY, RF_ROLE_LARGE_NUMBER, RF_ROLE_VECTOR,
                                     RF_ROLE_IGNORED};
    const rf_earlier_columns *earlier = state->earlier;
    const rf_table *table = state->table;
    bool *is_known = rf_alloc(table->width, sizeof *is_known);
    rowfit_status status = is_known ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = state->options->text_column != NULL; i < RF_COUNT(stored) && status == ROWFIT_OK; i++)
        status = assign_as_before(state, stored[i], error);
    *is_settled = (state->columns->text_count > 0 || memchr(state->columns->roles, RF_ROLE_VECTOR, table->width)) &&
                  (earlier->is_text || (table->names.count > 0 && !rf_input_count(earlier->input, RF_INPUT_WIDTH)));
    if (status == ROWFIT_OK && earlier->numbers && earlier->numbers->count > 0)
        status = rf_column_names_known(earlier->numbers, &table->names, is_known, error);
    for (size_t column = 0; column < table->names.count && status == ROWFIT_OK; column++) {
        *is_settled |= is_known[column];
        state->is_feature[column] |= is_known[column];
        if (is_known[column])
            assign(state, column, RF_ROLE_NUMBER);
    }
    free(is_known);
    return status;
}

static bool all_differ(const rf_table *table, size_t column)
{
    const rf_profile profile = rf_profile_of(table, column);
    return profile.fractions == 0 && rf_count_different(table, column, false) == table->sample_rows;
}

static rf_role role_of_list(const binder *state, size_t column)
{
    const rf_column_form form = rf_table_form(state->table, column);
    const rowfit_text name = rf_table_column_name(state->table, column);
    const bool has_words = form.has_text && (rf_name_claim(name, RF_ROLE_TEXT) || rf_name_claim(name, RF_ROLE_WORD));
    return rf_is_vector(form)                                            ? RF_ROLE_VECTOR
           : state->is_feature[column] || (has_words && !form.is_nested) ? RF_ROLE_TEXT
                                                                         : RF_ROLE_IGNORED;
}

static bool is_single(const rf_table *table, size_t column)
{
    return !rf_table_form(table, column).is_list && !rf_table_form(table, column).is_nested;
}

static rf_role role_by_content(const binder *state, size_t column)
{
    const rf_table *table = state->table;
    if (!is_single(table, column))
        return role_of_list(state, column);
    const rf_profile profile = column < RF_SAMPLE_COLUMNS ? rf_profile_of(table, column) : (rf_profile){0};
    const size_t filled = profile.numbers + profile.texts;
    const bool is_plain = state->options->transpose == 1 || rf_input_version(state->options) == 1 ||
                          (state->earlier->input && !state->earlier->is_text);
    if (filled == 0 && column < RF_SAMPLE_COLUMNS && rf_table_column_name(table, column).size == 0)
        return RF_ROLE_IGNORED; /* A spreadsheet's margin. */
    if (is_plain || profile.texts == 0 ||
        (rf_holds_numbers(profile) &&
         (10 * profile.texts < filled || rf_count_different(table, column, true) < FEWEST_CODES)))
        return !is_plain && filled > 0 && profile.large == filled && table->width <= WIDEST_MEASUREMENTS
                   ? RF_ROLE_LARGE_NUMBER
                   : RF_ROLE_NUMBER;
    if (profile.quantities == profile.texts && table->sample_rows >= MIN_SAMPLE_ROWS &&
        !rf_holds_categories(table, column))
        return RF_ROLE_NUMBER; /* So that its units are refused. */
    const size_t different = rf_count_different(table, column, false);
    const bool is_named = rf_name_claim(rf_table_column_name(table, column), RF_ROLE_TEXT) > 0;
    if (profile.words >= PROSE_WORDS * profile.texts ||
        (is_named && (profile.words > profile.texts || 2 * different > filled)))
        return RF_ROLE_TEXT;
    return different == filled && filled >= MIN_SAMPLE_ROWS && !state->is_feature[column] ? RF_ROLE_IGNORED
                                                                                          : RF_ROLE_CATEGORY;
}

static bool has_vector(const rf_table *table)
{
    for (size_t column = 0; table->forms && column < table->width; column++)
        if (rf_is_vector(table->forms[column]))
            return true;
    return false;
}

/* The first column names the rows if it has no name itself, or holds words that mostly differ and are no prose. */
static void find_row_names(const binder *state)
{
    rf_matrix_columns *columns = state->columns;
    const rf_table *table = state->table;
    size_t lead = 0;
    while (lead + 1 < table->width &&
           (lead == columns->label.column ||
            (columns->roles[lead] == RF_ROLE_NONE && is_single(table, lead) &&
             rf_profile_of(table, lead).missing == table->sample_rows && rf_table_column_name(table, lead).size == 0)))
        lead++;
    if (lead + 1 >= table->width || columns->roles[lead] != RF_ROLE_NONE || state->is_feature[lead] ||
        !is_single(table, lead))
        return;
    const bool is_index = table->names.count > 0 && rf_name_is_of_index(rf_list_at(&table->names, lead));
    const rf_profile profile = rf_profile_of(table, lead);
    const rf_role role = role_by_content(state, lead);
    const bool is_prose = role == RF_ROLE_TEXT || (has_vector(table) && profile.words >= PROSE_WORDS * profile.texts);
    const bool has_names =
        profile.texts >= profile.numbers && profile.texts > 0 && !is_prose &&
        (role == RF_ROLE_NUMBER || 4 * rf_count_different(table, lead, false) > 3 * table->sample_rows);
    if (!columns->id.evidence && !state->options->text_column && !state->earlier->is_text && (is_index || has_names))
        columns->id.column = lead, columns->id.evidence = RF_BY_POSITION;
    for (size_t column = lead; is_index && column + 1 < table->width && column != columns->label.column &&
                               rf_name_is_of_index(rf_list_at(&table->names, column));
         column++)
        assign(state, column, column == columns->id.column ? RF_ROLE_ID : RF_ROLE_IGNORED);
}

static rowfit_status bind_labels_and_ids(const binder *state, rowfit_error *error)
{
    rf_matrix_columns *columns = state->columns;
    const rowfit_input_options *options = state->options;
    const rf_table *table = state->table;
    rf_binding roles[] = {{RF_ROLE_LABEL, .flag = "label-column", .given = options->label_column, .is_optional = true,
                           .usual = RF_NO_COLUMN},
                          {RF_ROLE_ID, .flag = "id-column", .given = options->id_column, .is_optional = true,
                           .usual = RF_NO_COLUMN, .suits = all_differ}};
    bool *is_taken = rf_alloc(table->width, sizeof *is_taken);
    for (size_t column = 0; is_taken && column < table->width; column++)
        is_taken[column] =
            state->is_feature[column] || columns->roles[column] || (rf_input_version(options) == 1 && !options->model);
    if (options->transpose == 1 && !options->label_column)
        roles[0].given = "none";
    rowfit_status status = is_taken
                               ? rf_roles_bind(table, state->earlier->input, is_taken, roles, RF_COUNT(roles), error)
                               : rf_out_of_memory(error);
    free(is_taken);
    if (status != ROWFIT_OK)
        return status;
    for (const rf_binding *own = roles; own < roles + RF_COUNT(roles); own++)
        if (own->column != RF_NO_COLUMN &&
            (columns->roles[own->column] == RF_ROLE_TEXT || own->column == columns->weight))
            return rf_fail(error, ROWFIT_E_OPTION, "--%s names the column that --%s-column names", own->flag,
                           rf_role_name(columns->roles[own->column]));
    columns->label = roles[0];
    columns->id = roles[1];
    find_row_names(state);
    if (columns->label.column != RF_NO_COLUMN)
        columns->roles[columns->label.column] = RF_ROLE_LABEL;
    if (columns->id.column != RF_NO_COLUMN && columns->id.column != columns->label.column)
        columns->roles[columns->id.column] = RF_ROLE_ID;
    return ROWFIT_OK;
}

/* A column of embeddings stands for its row, so the text and the numbers beside it are no features. */
static rowfit_status find_embedding(const binder *state, bool *is_settled, rowfit_error *error)
{
    const rf_table *table = state->table;
    rf_matrix_columns *columns = state->columns;
    size_t found = RF_NO_COLUMN;
    if (*is_settled || state->options->columns || state->options->text_column || state->earlier->is_text ||
        memchr(columns->roles, RF_ROLE_VECTOR, table->width))
        return ROWFIT_OK;
    for (size_t column = 0; column < table->width; column++) {
        const rf_column_form form = rf_table_form(table, column);
        if (columns->roles[column] != RF_ROLE_NONE || !rf_is_vector(form) ||
            (form.length < RF_EMBEDDING_LENGTH && table->width > 1 &&
             !rf_name_claim(rf_table_column_name(table, column), RF_ROLE_VECTOR)))
            continue;
        if (found != RF_NO_COLUMN)
            return rf_fail(error, ROWFIT_E_INPUT,
                           "both \"%s\" and \"%s\" hold vectors; choose the features with --columns",
                           rf_column_show(table, found).text, rf_column_show(table, column).text);
        found = column;
    }
    if ((columns->has_embedding = *is_settled = found != RF_NO_COLUMN))
        assign(state, found, RF_ROLE_VECTOR);
    return ROWFIT_OK;
}

/* The text beside an embedding that has the most usual name, or else the first. */
static void find_description(const binder *state)
{
    size_t found = RF_NO_COLUMN;
    int strongest = -1;
    for (size_t column = 0; column < state->table->names.count && state->columns->text_count == 0; column++) {
        const int claim = rf_name_claim(rf_table_column_name(state->table, column), RF_ROLE_TEXT);
        if (claim > strongest && state->columns->roles[column] == RF_ROLE_NONE &&
            role_by_content(state, column) == RF_ROLE_TEXT)
            found = column, strongest = claim;
    }
    if (found != RF_NO_COLUMN)
        assign(state, found, RF_ROLE_TEXT);
}

static rowfit_status assign_the_rest(const binder *state, bool is_settled, rowfit_error *error)
{
    const rf_table *table = state->table;
    const rowfit_input_options *options = state->options;
    const bool only_chosen = options->columns || options->text_column;
    for (size_t column = 0; column < table->width; column++) {
        if (state->columns->roles[column] != RF_ROLE_NONE)
            continue;
        rf_role role = role_by_content(state, column);
        const bool is_added = state->earlier->adds_numbers && !state->earlier->is_text &&
                              !state->columns->has_embedding && rf_holds_numbers(rf_profile_of(table, column));
        const bool is_id = (!state->earlier->input || is_added) && rf_input_version(options) > 1 &&
                           column < RF_SAMPLE_COLUMNS &&
                           rf_name_claim(rf_table_column_name(table, column), RF_ROLE_ID) && all_differ(table, column);
        if ((!state->is_feature[column] && (only_chosen || is_id || (is_settled && !is_added))) ||
            (state->earlier->is_text && role != RF_ROLE_TEXT))
            role = RF_ROLE_IGNORED;
        if (role == RF_ROLE_TEXT && table->names.count == 0 && table->width > 1 && !state->is_feature[column])
            return rf_fail(
                error, ROWFIT_E_INPUT,
                "column %zu looks like documents; give --text-column %zu, or --id-column %zu if it names the rows",
                column + 1, column + 1, column + 1);
        assign(state, column, role);
    }
    return ROWFIT_OK;
}

/* Groups the texts by role, each group in the order of its assigning. Documents take in what has spilt after them. */
static void list_columns(rf_matrix_columns *columns, const rf_table *table)
{
    static const rf_role groups[] = {RF_ROLE_TEXT, RF_ROLE_CATEGORY, RF_ROLE_LARGE_NUMBER};
    size_t *counts[] = {&columns->documents, &columns->categories, &columns->large}, *assigned = columns->numbers;
    const size_t count = columns->text_count;
    memcpy(assigned, columns->texts, count * sizeof *assigned);
    columns->text_count = 0;
    for (size_t group = 0; group < RF_COUNT(groups); group++) {
        const size_t before = columns->text_count;
        for (size_t i = 0; i < count; i++)
            if (columns->roles[assigned[i]] == groups[group])
                columns->texts[columns->text_count++] = assigned[i];
        for (size_t i = 0; group == 0 && columns->roles[table->width - 1] == RF_ROLE_TEXT && i < table->spare_columns;
             i++)
            columns->texts[columns->text_count++] = table->width + i;
        *counts[group] = columns->text_count - before;
    }
    if (columns->label.column != RF_NO_COLUMN)
        columns->texts[columns->text_count++] = columns->label.column;
    if (columns->id.column != RF_NO_COLUMN)
        columns->texts[columns->text_count++] = columns->id.column;
    if (columns->weight != RF_NO_COLUMN)
        columns->texts[columns->text_count++] = columns->weight;
    for (size_t column = 0; column < table->width; column++)
        for (size_t i = 0; columns->roles[column] >= RF_ROLE_NUMBER && columns->roles[column] <= RF_ROLE_LARGE_NUMBER &&
                           i < rf_table_numbers_in(table, column);
             i++)
            columns->numbers[columns->number_count++] = column;
}

static rowfit_status check_lists(const rf_matrix_columns *columns, const rf_table *table, rowfit_error *error)
{
    for (size_t column = 0; column < table->width; column++) {
        const rf_role role = column == columns->id.column ? RF_ROLE_ID : columns->roles[column];
        if (rf_table_form(table, column).is_list && role != RF_ROLE_VECTOR && role != RF_ROLE_TEXT &&
            role != RF_ROLE_LABEL && role != RF_ROLE_IGNORED)
            return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" holds lists, but one %s a row is needed",
                           rf_column_show(table, column).text, rf_role_name(role));
    }
    return ROWFIT_OK;
}

static rowfit_status check_decimal_points(const rf_matrix_columns *columns, const rf_table *table, rowfit_error *error)
{
    for (size_t i = 0; i < columns->number_count && table->shows_decimal_comma; i++) {
        const rf_profile profile = rf_profile_of(table, columns->numbers[i]);
        if (profile.grouped > 0 && profile.grouped == profile.pointed)
            return rf_fail(
                error, ROWFIT_E_INPUT,
                "the table has decimal commas, so the points in \"%s\" may set off thousands; save it without them",
                rf_column_show(table, columns->numbers[i]).text);
    }
    return ROWFIT_OK;
}

rowfit_status rf_matrix_columns_bind(rf_matrix_columns *columns, const rf_table *table,
                                     const rowfit_input_options *options, const rf_earlier_columns *earlier,
                                     rowfit_error *error)
{
    const size_t all = table->width + table->spare_columns;
    const binder state = {columns, table, options, earlier, rf_alloc(all, sizeof(bool))};
    bool is_settled = false;
    columns->roles = rf_alloc(all, sizeof *columns->roles);
    size_t most = all;
    for (size_t column = 0; column < table->width; column++)
        most += rf_is_vector(rf_table_form(table, column)) ? table->forms[column].length : 0;
    columns->numbers = rf_alloc(most, sizeof *columns->numbers);
    columns->texts = rf_alloc(all + 3, sizeof *columns->texts);
    rowfit_status status = state.is_feature && columns->roles && columns->numbers && columns->texts
                               ? assign_weights(&state, error)
                               : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = assign_by_flag(&state, "drop-columns", options->drop_columns, RF_ROLE_IGNORED, error);
    if (status == ROWFIT_OK)
        status = assign_by_flag(&state, "text-column", options->text_column, RF_ROLE_TEXT, error);
    if (status == ROWFIT_OK)
        status = assign_by_flag(&state, "columns", options->columns, RF_ROLE_NONE, error);
    if (status == ROWFIT_OK && earlier->input)
        status = follow_earlier(&state, &is_settled, error);
    if (status == ROWFIT_OK)
        status = bind_labels_and_ids(&state, error);
    if (status == ROWFIT_OK)
        status = find_embedding(&state, &is_settled, error);
    if (status == ROWFIT_OK && columns->has_embedding && options->keeps_descriptions == 1)
        find_description(&state);
    if (status == ROWFIT_OK)
        status = assign_the_rest(&state, is_settled, error);
    if (status == ROWFIT_OK)
        status = check_lists(columns, table, error);
    free(state.is_feature);
    if (status == ROWFIT_OK)
        list_columns(columns, table);
    if (status == ROWFIT_OK && rf_input_version(options) > 1)
        status = check_decimal_points(columns, table, error);
    if (status == ROWFIT_OK && columns->documents + columns->categories + columns->number_count == 0)
        status = rf_fail(error, ROWFIT_E_INPUT,
                         earlier->is_text
                             ? "cannot tell which column has the documents; give --text-column"
                             : "no column is left for the features; choose them with --columns or --text-column");
    return rf_table_locate(table, status, error);
}

void rf_matrix_columns_release(rf_matrix_columns *columns)
{
    free(columns->roles);
    free(columns->numbers);
    free(columns->texts);
}

/* Whether --from would add an ignored column as a feature, as it does any new column of numbers that is no id. */
static bool may_come_back(const rf_matrix_columns *columns, const rf_table *table, size_t column)
{
    const rowfit_text name = rf_table_column_name(table, column);
    return columns->number_count > 0 && !rf_name_is_of_index(name) && rf_holds_numbers(rf_profile_of(table, column)) &&
           !(rf_name_claim(name, RF_ROLE_ID) && all_differ(table, column));
}

rowfit_status rf_matrix_columns_record(const rf_matrix_columns *columns, const rf_table *table, bool by_number,
                                       bool is_transposed, rowfit_list *input, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    by_number |= table->names.count == 0;
    for (size_t i = 0; i < columns->documents + columns->categories + columns->large && status == ROWFIT_OK; i++)
        if (columns->texts[i] < table->width)
            status =
                rf_column_record(table, columns->texts[i], columns->roles[columns->texts[i]], by_number, input, error);
    for (size_t column = 0; column < table->width && status == ROWFIT_OK && !columns->has_embedding; column++)
        if (columns->roles[column] == RF_ROLE_VECTOR ||
            (columns->roles[column] == RF_ROLE_IGNORED &&
             (by_number || is_transposed || may_come_back(columns, table, column))))
            status = rf_column_record(table, column, columns->roles[column], by_number, input, error);
    if (status == ROWFIT_OK && columns->weight != RF_NO_COLUMN)
        status = rf_column_record(table, columns->weight, RF_ROLE_IGNORED, by_number, input, error);
    const rf_binding roles[] = {columns->id, columns->label};
    for (const rf_binding *own = roles; own < roles + RF_COUNT(roles) && status == ROWFIT_OK; own++) {
        if (own->column != RF_NO_COLUMN && by_number &&
            (own->evidence == RF_BY_FLAG || table->names.count > 0 || input->count > 0))
            status = rf_column_record(table, own->column, own->role, true, input, error);
        else if (own->evidence == RF_BY_FLAG && !by_number)
            status = rf_roles_record(table, own, 1, input, error);
    }
    return status;
}

void rf_matrix_columns_report(const rf_matrix_columns *columns, const rowfit_context *context, const rf_table *table)
{
    enum { MOST_SHOWN = 8 };
    char said[480] = "";
    for (rf_role role = RF_ROLE_NUMBER; role <= RF_ROLE_IGNORED; role++) {
        size_t count = 0, used = 0;
        for (size_t column = 0; column < table->width; column++) {
            if (columns->roles[column] != role || count++ >= MOST_SHOWN)
                continue;
            used = strlen(said);
            snprintf(said + used, sizeof said - used, "%s%s%s%.40s", count > 1 ? ", " : "; ",
                     count > 1 ? "" : rf_role_name(role), count > 1 ? "" : " = ", rf_column_show(table, column).text);
        }
        used = strlen(said);
        if (count > MOST_SHOWN)
            snprintf(said + used, sizeof said - used, " and %zu more", count - MOST_SHOWN);
    }
    rf_say(context, ROWFIT_NOTE, "%s: a table with %s header%s", table->name, table->names.count > 0 ? "a" : "no",
           said);
}
