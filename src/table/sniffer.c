#include "table/sniffer.h"

#include "base/number.h"
#include "base/text.h"
#include "table/cell.h"
#include "table/column_names.h"
#include "table/profile.h"
#include "table/spelt_vector.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200, NAMES_TRIED = 16 };

typedef struct {
    const rf_head *head;
    const rf_table_hints *hints;
    size_t count, width;                /* The rows and columns that are looked at. */
    bool is_numeric[RF_SAMPLE_COLUMNS]; /* By the later rows, since the earlier ones may be titles. */
    size_t numeric_columns;
    size_t fewest_numbers; /* That can show a header by themselves. */
    size_t first_named;    /* With columns of numbers: no row from this one on starts with a number. */
} sniffer;

/* What a row has in the columns of numbers. */
typedef struct {
    size_t numbers, words, typos; /* A typo is text that starts as a number does. */
} row_types;

static rf_profile profile_of_cell(const sniffer *state, const rf_row *row, size_t column)
{
    return state->hints->takes_vectors && rf_spelt_vector_length(rf_row_field(row, column)) > 0
               ? (rf_profile){.numbers = 1}
               : rf_profile_rows(row, 1, column);
}

static row_types types_of(const sniffer *state, const rf_row *row)
{
    row_types types = {0};
    for (size_t column = 0; column < RF_MIN(state->width, row->count); column++) {
        const rf_profile cell = state->is_numeric[column] ? profile_of_cell(state, row, column) : (rf_profile){0};
        types.numbers += cell.numbers;
        if (cell.texts > 0)
            ++*(rf_is_digit(row->fields[column].data[0]) ? &types.typos : &types.words);
    }
    return types;
}

static bool is_data(const sniffer *state, const rf_row *row)
{
    const row_types types = types_of(state, row);
    if (rf_row_is_comment(state->head, row) || row->filled < RF_MIN(state->width, 2))
        return false;
    return state->numeric_columns > 0 ? types.numbers > 0 && types.words == 0 : row->count >= state->head->width;
}

static bool has_name(const rf_row *row, rowfit_text name)
{
    for (size_t column = 0; rf_is_column_name(name) && column < RF_MIN(row->count, row->capacity); column++)
        if (rf_name_likeness(row->fields[column], name) > 0)
            return true;
    return false;
}

/* With no row: whether a flag gives any name. */
static bool has_name_of_flag(const rf_table_hints *hints, const rf_row *row)
{
    for (size_t i = 0; i < RF_COUNT(hints->flags); i++) {
        rowfit_text rest = rf_text(hints->flags[i] ? hints->flags[i] : "");
        if (row && has_name(row, rest))
            return true;
        while (rest.size > 0) {
            const rowfit_text name = rf_names_take(&rest);
            if (row ? has_name(row, name) : rf_is_column_name(name))
                return true;
        }
    }
    return false;
}

/* Trained names may be numbers, which show a header only if they all stand in order. */
static bool has_stored_name(const rf_table_hints *hints, const rf_row *row)
{
    const rowfit_list *expected = hints->expected;
    for (rf_role role = RF_ROLE_NONE; role < RF_ROLE_LIMIT; role++)
        if (has_name(row, rf_input_next(hints->input, rf_role_name(role), &(size_t){0})))
            return true;
    size_t same = 0;
    for (size_t i = 0; expected && i < RF_MIN(expected->count, NAMES_TRIED); i++) {
        const rowfit_text name = rf_list_at(expected, i);
        if (rf_cell_read(name, (rf_cell_rules){true, true}, &(float){0}) == RF_CELL_TEXT && has_name(row, name))
            return true;
        same +=
            row->count >= expected->count && rf_text_equals(name, rf_row_field(row, row->count - expected->count + i));
    }
    return same > 1 && same == RF_MIN(expected->count, NAMES_TRIED);
}

static size_t count_known_names(const rf_row *row, int least_claim)
{
    size_t known = 0;
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
        known += rf_name_best_claim(row->fields[column]) >= least_claim;
    return known;
}

/* Whether half of a row's texts are also values of their columns, in rows that are no copies of it. */
static bool recurs(const sniffer *state, const rf_row *row)
{
    const size_t width = RF_MIN(state->width, row->count);
    size_t recurring = 0, texts = 0;
    for (size_t column = 0; column < width; column++) {
        bool is_value = false;
        if (row->fields[column].size == 0 || state->is_numeric[column])
            continue;
        for (const rf_row *below = row + 1; below < state->head->rows + state->head->count && !is_value; below++)
            is_value = rf_text_equals(row->fields[column], rf_row_field(below, column)) &&
                       (!rf_text_equals(row->fields[0], below->fields[0]) ||
                        !rf_text_equals(row->fields[width - 1], rf_row_field(below, width - 1)));
        recurring += is_value;
        texts++;
    }
    return recurring > 0 && 2 * recurring >= texts;
}

/* A title or a comment may mention users and items too, but is not as wide as the table. */
static bool names_columns(const sniffer *state, const rf_row *row)
{
    const rf_head *head = state->head;
    const size_t count =
        row->count - (head->dialect.byte == ' ' && rf_comment_sign_size(row->fields[0]) == row->fields[0].size);
    if (rf_row_is_comment(head, row)
            ? count != head->width
            : row->filled < RF_MIN(head->width, 2) && row->count + 1 != head->width && head->width != 2)
        return false;
    if (has_name_of_flag(state->hints, row) || has_stored_name(state->hints, row))
        return row->count + 1 >= head->width || row->filled > 1;
    return types_of(state, row).numbers == 0 && count_known_names(row, 1) >= 2 &&
           (types_of(state, row).words > 0 || !recurs(state, row));
}

bool rf_row_may_be_header(const rf_head *head, const rowfit_input_options *options, const rf_table_hints *hints)
{
    const rf_row *row = head->rows;
    if (options->header != ROWFIT_AUTO)
        return options->header == 1;
    bool is_prose = head->dialect.byte == ' ' && row->count > 1;
    for (size_t column = 1; column < RF_MIN(row->count, row->capacity); column++)
        is_prose |= row->fields[column].size > 0 && row->fields[column].data[-1] == ' ';
    if (row->count == 1 && !is_prose && rf_name_claim(row->fields[0], RF_ROLE_TEXT) > RF_STRONG_CLAIM)
        return true;
    return !is_prose && (has_name_of_flag(hints, row) || has_stored_name(hints, row) ||
                         (row->count > 1 && count_known_names(row, RF_STRONG_CLAIM) > 0));
}

size_t rf_comment_sign_size(rowfit_text field)
{
    size_t size = 0;
    while (size < field.size && strchr(size > 0 ? "#% " : "#%", field.data[size]) && field.data[size])
        size++;
    return size;
}

/* Whether the rows below `above` start with names or with their own numbers, as R and pandas write them. */
static bool has_row_names(const sniffer *state, const rf_row *above)
{
    const rf_row *rows = above + 1;
    const size_t index = (size_t)(rows - state->head->rows), count = state->head->count - index;
    uint64_t first = 0, number = 0;
    bool counts = count > 1 && rf_parse_unsigned(rows->fields[0], &first) && first <= 1;
    for (size_t i = 0; counts && i < count; i++)
        counts = rf_parse_unsigned(rows[i].fields[0], &number) && number == first + i;
    const bool is_quoted = rows->fields[0].size > 0 && rows->fields[0].data[-1] == '"';
    return counts || is_quoted || index >= state->first_named;
}

static bool is_short_header(const sniffer *state, const rf_row *row)
{
    const rf_head *head = state->head;
    return row->count + 1 == head->width && row->filled == row->count && state->numeric_columns > 0 &&
           row + 1 < head->rows + head->count && has_row_names(state, row);
}

static bool is_remark(const rf_head *head, const rf_row *row)
{
    return rf_row_is_comment(head, row) ||
           (row->fields[0].size <= 5 && rf_text_starts(row->fields[0], rf_text("sep=")));
}

/* Whether a row can stand above a header. Of several rows of names, the last is the header. */
static bool is_title(const sniffer *state, const rf_row *row)
{
    const row_types own = types_of(state, row), next = types_of(state, row + 1);
    const bool next_has_names = next.words > 0 && next.numbers == 0;
    if (is_remark(state->head, row))
        return state->numeric_columns > 0 || row->count != state->head->width;
    if (is_data(state, row))
        return false;
    if (next_has_names && (own.numbers == 0 || row->count != state->head->width))
        return true;
    const bool is_narrow = row->count < state->head->width || (row->filled == 1 && state->width > 2);
    return is_narrow && own.numbers == 0 &&
           !(is_short_header(state, row) && row->fields[0].size > 0 &&
             (row->count > 1 || !memchr(row->fields[0].data, ' ', row->fields[0].size)));
}

/* Where no header follows, a short line may be a broken row. Only what cannot be one is passed over. */
static bool is_plain_title(const sniffer *state, const rf_row *row)
{
    const rowfit_text text = row->fields[0];
    return is_remark(state->head, row) ||
           (state->is_numeric[0] && types_of(state, row).numbers == 0 &&
            (state->hints->shape != RF_KEY_AND_TEXT || row->filled < state->width)) ||
           (row->filled == 1 && (state->numeric_columns > 0 || row->count == 1) && text.size > 0 &&
            memchr(text.data, ' ', text.size) && !rf_is_digit(text.data[text.size - 1]));
}

/* Whether a row names its columns by rising whole numbers: pandas' 0, 1, 2, years, or ids after the name of a column.
 */
static bool is_numbering(const sniffer *state, const rf_row *row)
{
    const size_t width = RF_MIN(RF_MIN(row->count, row->capacity), state->width);
    const size_t below = (size_t)(state->head->rows + state->head->count - row) - 1;
    size_t corner = 0, over_fractions = 0;
    uint64_t number = 0, previous = 0;
    while (corner < width && !rf_parse_unsigned(row->fields[corner], &number))
        corner++;
    bool is_serial = true, are_years = true, over_years = false, rises = true;
    for (size_t column = corner; column < width; column++, previous = number) {
        uint64_t next = 0;
        if (!rf_parse_unsigned(row->fields[column], &number))
            return false;
        const rf_profile profile = rf_profile_rows(row + 1, below, column);
        rises &= column == corner || number > previous;
        is_serial &= number == column - corner;
        are_years &= number >= FIRST_YEAR && number <= LAST_YEAR;
        over_fractions += profile.fractions + profile.whole_floats > 0;
        over_years |= below == 0 || (rf_parse_unsigned(rf_row_field(row + 1, column), &next) && next >= FIRST_YEAR &&
                                     next <= LAST_YEAR);
    }
    if (width < (corner > 0 ? corner + 2 : state->fewest_numbers) || types_of(state, row).numbers > width - corner ||
        (below > 0 && rf_text_equals(row->fields[width - 1], rf_row_field(row + 1, width - 1)) &&
         rf_text_equals(row->fields[0], row[1].fields[0])))
        return false;
    const bool may_be_rating = state->hints->shape != RF_ANY_COLUMNS &&
                               (width < 4 || (width == 4 && rf_profile_rows(row, 1, 3).times)); /* Such as ann,1,5. */
    if (corner > 0 && (rf_name_best_claim(row->fields[0]) > 0 || (types_of(state, row).words > 0 && !may_be_rating)))
        return !recurs(state, row) &&
               (rises || (width > corner + 2 && rf_name_best_claim(row->fields[0]) >= RF_STRONG_CLAIM));
    if (corner > 0 && ((is_serial && row->fields[0].size == 0) || (are_years && rises && !over_years)))
        return true;
    return rises && (is_serial || are_years || (corner > 0 && row->fields[0].size == 0)) &&
           over_fractions == width - corner;
}

/* In a row of data, the values of columns that have few would come again. */
static bool is_above_categories(const sniffer *state, const rf_row *row)
{
    const rf_table below = {.sample = row + 1,
                            .sample_rows = (size_t)(state->head->rows + state->head->count - row) - 1};
    const rf_table all = {.sample = row, .sample_rows = below.sample_rows + 1};
    size_t categories = 0, unseen = 0;
    for (size_t column = 0; column < state->width && state->numeric_columns == 0; column++) {
        const bool is_category = rf_holds_categories(&below, column);
        categories += is_category;
        unseen += is_category && rf_count_different(&all, column, false) > rf_count_different(&below, column, false);
    }
    return unseen > 1 && 4 * unseen >= 3 * categories;
}

/* Text above numbers is a header, unless the row shows itself to be data with a typo in it. */
static bool is_header(const sniffer *state, const rf_row *row)
{
    const row_types types = types_of(state, row);
    if (has_name_of_flag(state->hints, NULL) || is_short_header(state, row) || is_numbering(state, row))
        return true;
    if (row->fields[0].size == 0 && row->filled + 1 == row->count && row + 2 < state->head->rows + state->head->count &&
        state->is_numeric[0] && has_row_names(state, row))
        return true; /* Above numbered rows, as pandas writes them. */
    if (types.numbers > 0)
        return types.words > types.numbers || (types.words > 0 && count_known_names(row, RF_STRONG_CLAIM) > 0);
    if (types.words + types.typos > 1 || is_above_categories(state, row))
        return true;
    return (types.words > 0 || count_known_names(row, RF_STRONG_CLAIM) > 0 ||
            (row->fields[0].size == 0 && state->is_numeric[0] && row->filled > 0)) &&
           !recurs(state, row);
}

static void detect_types(sniffer *state)
{
    const rf_head *head = state->head;
    const size_t first = state->count / 2;
    for (size_t column = 0; column < state->width; column++) {
        size_t numbers = 0, texts = 0;
        for (const rf_row *row = head->rows + first; row < head->rows + state->count; row++) {
            const rf_profile cell =
                rf_row_is_comment(head, row) ? (rf_profile){0} : profile_of_cell(state, row, column);
            numbers += cell.numbers, texts += cell.texts;
        }
        state->numeric_columns += state->is_numeric[column] = numbers > 0 && numbers >= texts;
    }
    state->first_named = head->count;
    while (state->numeric_columns > 0 && state->first_named > 0 &&
           rf_profile_rows(head->rows + state->first_named - 1, 1, 0).numbers == 0)
        state->first_named--;
}

rf_table_start rf_detect_start(const rf_head *head, const rowfit_input_options *options, const rf_table_hints *hints)
{
    const int64_t header_option = options->header;
    sniffer state = {head, hints, RF_MIN(head->count, RF_VOTING_ROWS), RF_MIN(head->width, RF_SAMPLE_COLUMNS),
                     .fewest_numbers = 2};
    const rf_row *rows = head->rows;
    /* A model with names knows them, and one without must answer every row. */
    if (hints->input || rf_input_version(options) == 1)
        state.fewest_numbers = rf_input_version(options) == 1 ? SIZE_MAX : 4;
    detect_types(&state);
    for (size_t i = 0; i < state.count && header_option != 0; i++) {
        const bool next_is_better =
            i + 1 < state.count && types_of(&state, rows + i + 1).words > 0 && names_columns(&state, rows + i + 1);
        if (names_columns(&state, rows + i) && !next_is_better)
            return (rf_table_start){i, true};
        if (is_data(&state, rows + i) && !(next_is_better && (header_option == 1 || hints->shape == RF_KEY_AND_TEXT)))
            break;
    }
    size_t first = 0, titles = 0;
    while (first + 1 < state.count && is_title(&state, rows + first))
        first++;
    /* numpy.savetxt writes its header as a comment. */
    if (header_option == 1 && first > 0 && rf_row_is_comment(head, rows + first - 1) && is_data(&state, rows + first) &&
        state.numeric_columns > 0 && rows[first - 1].count >= head->width && rows[first - 1].count <= head->width + 1)
        first--;
    if (header_option == ROWFIT_AUTO ? hints->shape != RF_RAGGED_ROWS && is_header(&state, rows + first)
                                     : header_option)
        return (rf_table_start){first, true};
    while (titles < first && is_plain_title(&state, rows + titles))
        titles++;
    return (rf_table_start){titles, false};
}
