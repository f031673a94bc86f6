#include "read/ratings_columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "table/cell.h"

#define NO_RATINGS "; if there are no ratings, train with --implicit"

static const struct {
    const char *name, *flag;
    const char *words[5];
} roles[RF_ROLES] = {
    {"user", "user-column", {"user", "customer"}},
    {"item", "item-column", {"item", "movie", "product"}},
    {"rating", "rating-column", {"rating", "score", "quantity", "count"}},
};

typedef struct {
    rf_ratings_layout *layout;
    const char *given[RF_ROLES]; /* The column flags. */
    rf_row_content content;
    size_t role_count;   /* Those that the reader needs. */
    size_t rating_guess; /* The column that tells a header from data. */
} detective;

/* Those that it needs, and a count. */
static size_t roles_read(const detective *state)
{
    return state->content == RF_PAIRS ? RF_RATING : RF_ROLES;
}

static rf_cell_kind kind_at(const rf_row *row, size_t column)
{
    float value = 0;
    return rf_cell_read(rf_row_field(row, column), true, &value);
}

/* 0 if the name is not one of the role's. Of two that are, `movieId` beats `movie`, and `rating` beats `count`. */
static int claim(size_t role, rowfit_text field)
{
    rf_column_name name = rf_column_name_of(field);
    if (!rf_text_among(rf_text(name.text), roles[role].words))
        return 0;
    if (role != RF_RATING)
        return 1 + name.had_id;
    return name.had_id ? 1 : 2 + (strcmp(name.text, roles[role].name) == 0);
}

/* Whether one of `words` is a whole word of a name such as `event_time_ms` or `reviewDate`. */
static bool has_word(rowfit_text field, const char *const *words)
{
    const char *text = field.data;
    for (size_t begin = 0, end = 0; begin < field.size; begin = RF_MAX(end, begin + 1)) {
        for (end = begin; end < field.size && rf_lower(text[end]) >= 'a' && rf_lower(text[end]) <= 'z'; end++)
            if (end > begin && text[end] <= 'Z' && text[end - 1] >= 'a')
                break;
        if (rf_text_among((rowfit_text){text + begin, end - begin}, words))
            return true;
    }
    return false;
}

/* By a word of the name, or by its ending, as in `unixtime` or `rated_at`. */
static bool names_a_time(rowfit_text field)
{
    static const char *const words[] = {"time", "date",  "timestamp", "datetime", "ts",      "epoch",   "utc",
                                        "day",  "month", "year",      "when",     "created", "updated", NULL};
    static const char *const endings[] = {"time", "date", "stamp", "edat", "edon", NULL};
    if (has_word(field, words))
        return true;
    rf_column_name name = rf_column_name_of(field);
    size_t size = strlen(name.text);
    for (const char *const *ending = endings; *ending; ending++)
        if (size >= strlen(*ending) && strcmp(name.text + size - strlen(*ending), *ending) == 0)
            return true;
    return false;
}

/* Whether a row names two of the roles, or a column that a flag names. */
static bool names_columns(const detective *state, const rf_row *row)
{
    size_t named = 0;
    for (size_t role = 0; role < RF_ROLES; role++) {
        if (rf_column_is_named(state->given[role]) && rf_column_named(row, state->given[role]) != RF_NO_COLUMN)
            return row->filled >= 2;
        bool found = false;
        for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
            found |= claim(role, row->fields[column]) > 0;
        named += found;
    }
    return named >= 2 && kind_at(row, state->rating_guess) != RF_CELL_NUMBER;
}

static bool is_data(const detective *state, const rf_row *row)
{
    const rf_head *head = &state->layout->head;
    if (row->filled < 2 || rf_row_is_comment(head, row))
        return false;
    return kind_at(row, state->rating_guess) == RF_CELL_NUMBER ||
           (state->role_count < RF_ROLES && row->count == head->width);
}

static bool is_title(const detective *state, const rf_row *row)
{
    const rf_head *head = &state->layout->head;
    return row->filled <= 1 || rf_row_is_comment(head, row) || (row->count < head->width && !is_data(state, row));
}

/* Where no header follows, a short line may be a broken rating: only a comment or plain words are passed over. */
static bool is_prose(const rf_head *head, const rf_row *row)
{
    rowfit_text text = row->fields[0];
    return rf_row_is_comment(head, row) || (text.size <= 5 && rf_text_starts(text, rf_text("sep="))) ||
           (row->filled == 1 && memchr(text.data, ' ', text.size) && !rf_is_digit(text.data[text.size - 1]));
}

static bool is_text_above_numbers(const rf_head *head, size_t index, size_t column)
{
    size_t numbers = 0;
    for (size_t below = index + 1; below < head->count; below++) {
        if (kind_at(head->rows + below, column) == RF_CELL_TEXT)
            return false;
        numbers += kind_at(head->rows + below, column) == RF_CELL_NUMBER;
    }
    return numbers > 0 && kind_at(head->rows + index, column) == RF_CELL_TEXT;
}

/* As the header of a log does. Either word alone could be an id. */
static bool names_a_pair(rowfit_text first, rowfit_text second)
{
    static const char *const users[] = {"username", "session", "visitor", "member", "listener",
                                        "client",   "account", "buyer",   "reader", NULL};
    static const char *const items[] = {"page", "url",     "artist", "song", "track", "title",
                                        "sku",  "article", "video",  "book", "game",  NULL};
    rf_column_name user = rf_column_name_of(first), item = rf_column_name_of(second);
    return rf_text_among(rf_text(user.text), users) && rf_text_among(rf_text(item.text), items);
}

/* For a first row that names fewer than two columns that we know. */
static bool looks_like_header(const detective *state, size_t index)
{
    const rf_head *head = &state->layout->head;
    const rf_row *row = head->rows + index;
    rowfit_text first = row->fields[0], second = rf_row_field(row, 1);
    for (size_t role = 0; role < state->role_count; role++)
        if (rf_column_is_named(state->given[role]))
            return true;
    if (first.size == 0 && rf_text_equals(second, rf_text("0")) && rf_text_equals(rf_row_field(row, 2), rf_text("1")))
        return true; /* As pandas writes a frame whose columns have no names. */
    if (state->role_count == RF_ROLES || kind_at(row, state->rating_guess) == RF_CELL_NUMBER)
        return kind_at(row, state->rating_guess) == RF_CELL_TEXT;
    /* Pairs need no rating, so a header must show in some other way. */
    return claim(RF_USER, first) || claim(RF_ITEM, second) || names_a_pair(first, second) ||
           (rf_column_name_of(first).had_id && rf_column_name_of(second).had_id) ||
           is_text_above_numbers(head, index, state->rating_guess) ||
           (is_text_above_numbers(head, index, RF_USER) && is_text_above_numbers(head, index, RF_ITEM));
}

/* The index of a row that names the columns and has no data above it, or the count of rows. */
static size_t find_named_header(const detective *state, bool is_promised)
{
    const rf_head *head = &state->layout->head;
    for (size_t i = 0; i < head->count; i++) {
        /* A title or a comment may mention users and items too. */
        const rf_row *row = head->rows + i;
        bool superseded = i + 1 < head->count && kind_at(row + 1, state->rating_guess) == RF_CELL_TEXT &&
                          names_columns(state, row + 1);
        bool is_remark = rf_row_is_comment(head, row) && row->count != head->width;
        if (names_columns(state, row) && !superseded && !is_remark)
            return i;
        if (is_data(state, row) && !(superseded && (is_promised || names_columns(state, row))))
            break;
    }
    return head->count;
}

/* The index of the table's first row, below any titles, or the count of rows if there is none. */
static size_t find_first_row(const detective *state, int64_t header_option, bool *is_header)
{
    const rf_head *head = &state->layout->head;
    size_t first = header_option == 0 ? head->count : find_named_header(state, header_option == 1);
    *is_header = first < head->count;
    if (*is_header)
        return first;
    for (first = 0; first < head->count && is_title(state, head->rows + first);)
        first++;
    *is_header =
        first < head->count && (header_option == ROWFIT_AUTO ? looks_like_header(state, first) : header_option);
    return first;
}

/* NumPy writes "# user item rating", where the sign is no column: it joins the word after it. */
static void join_comment_signs(rf_head *head)
{
    for (rf_row *row = head->rows; head->separator.byte == ' ' && row < head->rows + head->count; row++) {
        if (rf_row_is_comment(head, row) && row->fields[0].size == 1 && row->count == head->width + 1) {
            row->fields[1] = (rowfit_text){row->fields[0].data,
                                           (size_t)(row->fields[1].data - row->fields[0].data) + row->fields[1].size};
            *row = (rf_row){row->fields + 1, row->capacity - 1, row->count - 1, row->filled - 1, row->line};
        }
    }
}

static bool is_taken(const rf_ratings_layout *layout, size_t column)
{
    return layout->columns[RF_USER] == column || layout->columns[RF_ITEM] == column ||
           layout->columns[RF_RATING] == column;
}

static rowfit_status place_by_flags(const detective *state, const rf_row *first, rowfit_error *error)
{
    rf_ratings_layout *layout = state->layout;
    for (size_t role = 0; role < roles_read(state); role++) {
        size_t column = RF_NO_COLUMN;
        if (!state->given[role])
            continue;
        rowfit_status status =
            rf_column_find(first, layout->header != NULL, roles[role].flag, state->given[role], &column, error);
        if (status != ROWFIT_OK)
            return status;
        if (is_taken(layout, column))
            return rf_fail(error, ROWFIT_E_OPTION, "--%s names a column that another flag names", roles[role].flag);
        layout->columns[role] = column;
    }
    return ROWFIT_OK;
}

/* Clears `*in_order` if a name stands anywhere but in its usual place. */
static rowfit_status place_by_names(const detective *state, size_t origin, bool *in_order, rowfit_error *error)
{
    rf_ratings_layout *layout = state->layout;
    const rf_row *header = layout->header;
    for (size_t role = 0; header && role < RF_ROLES; role++) {
        size_t best = RF_NO_COLUMN, rival = RF_NO_COLUMN;
        int best_claim = 0;
        for (size_t column = 0; !state->given[role] && column < RF_MIN(header->count, header->capacity); column++) {
            int strength = is_taken(layout, column) ? 0 : claim(role, header->fields[column]);
            if (strength > best_claim)
                best_claim = strength, best = column, rival = RF_NO_COLUMN;
            else if (strength > 0 && strength == best_claim)
                rival = column;
        }
        if (rival != RF_NO_COLUMN && role < roles_read(state))
            return rf_fail(error, ROWFIT_E_INPUT, "both \"%s\" and \"%s\" could be the %s; choose with --%s",
                           rf_show(header->fields[best]).text, rf_show(header->fields[rival]).text, roles[role].name,
                           roles[role].flag);
        if (best != RF_NO_COLUMN) {
            layout->columns[role] = best;
            *in_order &= best == origin + role;
        }
    }
    return ROWFIT_OK;
}

/* 2 for a name that is a count's word, 1 for one that has such a word, as `play_count` does, and otherwise 0. */
static int count_claim(rowfit_text field)
{
    static const char *const words[] = {"count",   "counts", "cnt",    "n",         "quantity",    "qty",
                                        "units",   "weight", "freq",   "frequency", "times",       "plays",
                                        "views",   "visits", "clicks", "playcount", "listencount", "purchases",
                                        "listens", "stars",  NULL};
    rf_column_name name = rf_column_name_of(field);
    if (name.had_id || names_a_time(field))
        return 0;
    return rf_text_among(rf_text(name.text), words) ? 2 : has_word(field, words);
}

static const float earliest_time = 1e8F, latest_time = 1e13F; /* In seconds, 1973; in milliseconds, 2286. */

static bool holds_times(const rf_head *head, size_t column)
{
    float value = 0;
    for (const rf_row *row = head->rows; row < head->rows + head->count; row++)
        if (rf_cell_read(rf_row_field(row, column), true, &value) == RF_CELL_NUMBER &&
            (value < earliest_time || value > latest_time))
            return false;
    return value >= earliest_time;
}

/* Whether every number from `row` on could be a date such as 20240131. */
static bool holds_dates(const rf_head *head, const rf_row *row, size_t column)
{
    for (float value = 0; row < head->rows + head->count; row++)
        if (rf_cell_read(rf_row_field(row, column), true, &value) == RF_CELL_NUMBER &&
            (value < 1970e4F || value > 2100e4F))
            return false;
    return true;
}

/* Whether a column has a number from `row` on that is too small for a Unix time. */
static bool could_count(const rf_head *head, const rf_row *row, size_t column)
{
    for (float value = 0; row < head->rows + head->count; row++)
        if (rf_cell_read(rf_row_field(row, column), true, &value) == RF_CELL_NUMBER && value < earliest_time)
            return true;
    return false;
}

static rowfit_status place_named_count(rf_ratings_layout *layout, rowfit_error *error)
{
    const rf_row *header = layout->header;
    size_t best = RF_NO_COLUMN, rival = RF_NO_COLUMN;
    int best_claim = 0;
    for (size_t column = 0; column < RF_MIN(header->count, header->capacity); column++) {
        int strength = is_taken(layout, column) ? 0 : count_claim(header->fields[column]);
        if (strength > best_claim)
            best_claim = strength, best = column, rival = RF_NO_COLUMN;
        else if (strength > 0 && strength == best_claim)
            rival = column;
    }
    if (rival != RF_NO_COLUMN)
        return rf_fail(error, ROWFIT_E_INPUT, "both \"%s\" and \"%s\" could be the count; choose with --rating-column",
                       rf_show(header->fields[best]).text, rf_show(header->fields[rival]).text);
    layout->columns[RF_RATING] = best;
    return ROWFIT_OK;
}

/* Counts are optional. Where columns have names, only a count's name gives one. Where they have none, or only numbers,
 * it must stand in the usual place and not hold times. */
static rowfit_status place_count(const detective *state, const rf_row *first, size_t usual, rowfit_error *error)
{
    rf_ratings_layout *layout = state->layout;
    if (layout->header && kind_at(first, usual) != RF_CELL_NUMBER)
        return place_named_count(layout, error);
    if (usual >= first->count || layout->columns[RF_USER] >= usual || layout->columns[RF_ITEM] >= usual)
        return ROWFIT_OK;
    const rf_row *data = first + (layout->header != NULL);
    if (could_count(&layout->head, data, usual) && !holds_dates(&layout->head, data, usual))
        layout->columns[RF_RATING] = usual;
    else
        layout->passed_over = usual;
    return ROWFIT_OK;
}

static rowfit_status place_columns(const detective *state, const rf_row *first, rowfit_error *error)
{
    static const char *const unnamed[] = {"", "#", "unnamed: 0", NULL};
    rf_ratings_layout *layout = state->layout;
    size_t origin = layout->header && rf_text_among(first->fields[0], unnamed); /* It holds row numbers. */
    bool in_order = true;
    if (first->count < state->role_count)
        return rf_fail(error, ROWFIT_E_INPUT, "this row has %s, but %s; if the separator is wrong, give --separator%s",
                       rf_show_count(first->count, "field").text,
                       state->role_count == RF_ROLES ? "a user, an item and a rating are needed"
                                                     : "a user and an item are needed",
                       first->count == RF_RATING ? NO_RATINGS : "");
    rowfit_status status = place_by_flags(state, first, error);
    if (status == ROWFIT_OK)
        status = place_by_names(state, origin, &in_order, error);
    for (size_t role = 0; role < state->role_count && status == ROWFIT_OK; role++) {
        size_t usual = origin + role;
        if (layout->columns[role] != RF_NO_COLUMN)
            continue;
        if (role == RF_RATING && layout->header && names_a_time(rf_row_field(first, usual)))
            return rf_fail(error, ROWFIT_E_INPUT,
                           "\"%s\" is a time, not a rating; name the rating with --rating-column" NO_RATINGS,
                           rf_show(first->fields[usual]).text);
        if (!in_order || usual >= first->count || is_taken(layout, usual))
            return rf_fail(error, ROWFIT_E_INPUT,
                           "cannot tell which column is the %s; use --user-column, --item-column and --rating-column%s",
                           roles[role].name, role == RF_RATING ? NO_RATINGS : "");
        layout->columns[role] = usual;
    }
    if (status == ROWFIT_OK && layout->needs_ratings && !layout->header && !state->given[RF_RATING] &&
        holds_times(&layout->head, layout->columns[RF_RATING]))
        return rf_fail(error, ROWFIT_E_INPUT,
                       "column 3 holds Unix times; name the rating with --rating-column" NO_RATINGS);
    if (status != ROWFIT_OK || state->content == RF_PAIRS) {
        layout->columns[RF_RATING] = RF_NO_COLUMN;
        return status;
    }
    return layout->columns[RF_RATING] == RF_NO_COLUMN ? place_count(state, first, origin + RF_RATING, error)
                                                      : ROWFIT_OK;
}

static void report(const detective *state, const rowfit_context *context, const char *name, size_t titles,
                   bool header_guessed, bool is_counting)
{
    const rf_ratings_layout *layout = state->layout;
    if (titles > 0)
        rf_say(context, ROWFIT_WARNING, "%s: skipped %s above the table", name,
               rf_show_count(titles, "title line").text);
    if (header_guessed && layout->header && layout->header->fields[layout->columns[RF_USER]].size > 0 &&
        (kind_at(layout->header, layout->columns[RF_USER]) == RF_CELL_NUMBER ||
         kind_at(layout->header, layout->columns[RF_ITEM]) == RF_CELL_NUMBER ||
         rf_cell_is_formatted(rf_row_field(layout->header, layout->columns[RF_RATING]))))
        rf_say(context, ROWFIT_WARNING, "%s:%" PRIu64 ": skipped as a header; if it is data, give --no-header", name,
               layout->header->line);
    if (layout->passed_over != RF_NO_COLUMN)
        rf_say(context, ROWFIT_WARNING,
               "%s: column %zu does not look like counts, so each row counts 1; give --rating-column %zu, or none",
               name, layout->passed_over + 1, layout->passed_over + 1);
    char chosen[384] = "";
    for (size_t role = 0; role < RF_ROLES && layout->columns[role] != RF_NO_COLUMN; role++) {
        size_t column = layout->columns[role], used = strlen(chosen);
        snprintf(chosen + used, sizeof chosen - used, "%s%s = column %zu", role ? ", " : "",
                 role < state->role_count ? roles[role].name : "count", column + 1);
        used = strlen(chosen);
        if (layout->header)
            snprintf(chosen + used, sizeof chosen - used, " (%s)", rf_show(layout->header->fields[column]).text);
    }
    rf_say(context, ROWFIT_NOTE, "%s: %s%s", name, chosen,
           layout->columns[RF_RATING] == RF_NO_COLUMN && is_counting ? ", and each row counts 1" : "");
}

rowfit_status rf_ratings_layout_read(rf_ratings_layout *layout, const rowfit_context *context, rf_source *source,
                                     const rowfit_input_options *options, rf_row_content content, rowfit_error *error)
{
    bool pairs_only = content != RF_RATINGS;
    bool ignores_counts = content == RF_COUNTS && options->rating_column && strcmp(options->rating_column, "none") == 0;
    *layout = (rf_ratings_layout){.columns = {RF_NO_COLUMN, RF_NO_COLUMN, RF_NO_COLUMN}, .passed_over = RF_NO_COLUMN};
    detective state = {
        .layout = layout,
        .given = {options->user_column, options->item_column, ignores_counts ? NULL : options->rating_column},
        .content = ignores_counts ? RF_PAIRS : content,
        .role_count = pairs_only ? RF_RATING : RF_ROLES,
        .rating_guess = RF_RATING,
    };
    rf_head *head = &layout->head;
    rowfit_status status =
        rf_head_read(head, source, options, pairs_only ? RF_TWO_OR_THREE_COLUMNS : RF_THREE_COLUMNS, error);
    if (status != ROWFIT_OK)
        return status;
    join_comment_signs(head);
    size_t column = 0;
    if (options->rating_column &&
        rf_column_find(head->rows + head->count - 1, false, "", options->rating_column, &column, NULL) == ROWFIT_OK)
        state.rating_guess = column;

    bool is_header = false;
    size_t first = find_first_row(&state, options->header, &is_header), titles = 0;
    while (titles < first && (is_header || is_prose(head, head->rows + titles)))
        titles++;
    const rf_row *row = head->rows + (first < head->count ? first : 0);
    layout->header = is_header ? row : NULL;
    layout->width = row->count;
    layout->needs_ratings = !pairs_only;
    layout->decimal_comma = options->decimal_comma || head->separator.byte == ';';
    status = place_columns(&state, row, error);
    if (status != ROWFIT_OK) {
        rf_error_locate(error, source->name.text, row->line);
        return status;
    }
    report(&state, context, source->name.text, titles, options->header == ROWFIT_AUTO, content == RF_COUNTS);
    rf_head_skip(head, source, titles + is_header);
    return ROWFIT_OK;
}

rowfit_status rf_ratings_layout_refuse(const rf_ratings_layout *layout, rf_cell_kind kind, rowfit_text cell,
                                       rowfit_error *error)
{
    size_t column = layout->columns[RF_RATING];
    if (kind != RF_CELL_TEXT || rf_cell_is_formatted(cell) || could_count(&layout->head, layout->head.rows, column) ||
        !layout->needs_ratings)
        return rf_cell_refuse(kind, cell, column, error);
    return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" in column %zu is not a number" NO_RATINGS, rf_show(cell).text,
                   column + 1);
}

bool rf_ratings_layout_is_header(const rf_ratings_layout *layout, rowfit_text user, rowfit_text item)
{
    return layout->header && rf_text_equals(user, layout->header->fields[layout->columns[RF_USER]]) &&
           rf_text_equals(item, layout->header->fields[layout->columns[RF_ITEM]]);
}
