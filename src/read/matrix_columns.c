#include "read/matrix_columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "table/cell.h"

typedef struct {
    rf_matrix_layout *layout;
    const rowfit_context *context;
    const rowfit_input_options *options;
    rf_source *source;
    rf_head head;
    size_t first; /* The index of the table's first row in the head. */
    rf_row whole; /* That row with all its fields, of which the head keeps only so many. */
    char *whole_text;
    bool is_header;
} detective;

static rf_cell_kind kind_at(const rf_row *row, size_t column)
{
    float value = 0;
    return rf_cell_read_matrix(rf_row_field(row, column), true, &value);
}

static size_t count_kind(const rf_row *row, rf_cell_kind kind)
{
    size_t count = 0;
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
        count += kind_at(row, column) == kind;
    return count;
}

/* Whether, from row `index` on, a column has numbers more often than text. */
static bool holds_numbers(const rf_head *head, size_t index, size_t column)
{
    size_t numbers = 0, texts = 0;
    for (const rf_row *row = head->rows + index; row < head->rows + head->count; row++) {
        rf_cell_kind kind = rf_row_is_comment(head, row) ? RF_CELL_MISSING : kind_at(row, column);
        numbers += kind == RF_CELL_NUMBER || kind == RF_CELL_NOT_FINITE;
        texts += kind == RF_CELL_TEXT;
    }
    return numbers > texts || texts == 0;
}

/* Not for the head's first field, which has no byte before it. */
static bool is_quoted(rowfit_text field)
{
    return field.size > 0 && field.data[-1] == '"';
}

/* Whether the rows from `index` on, which is not 0, start as R and pandas name them: with text, in quotes, or with
 * their own numbers. */
static bool start_with_names(const rf_head *head, size_t index)
{
    uint64_t first = 0, number = 0;
    bool counts = index + 1 < head->count && rf_parse_unsigned(head->rows[index].fields[0], &first) && first <= 1;
    for (size_t i = index; counts && i < head->count; i++)
        counts = rf_parse_unsigned(head->rows[i].fields[0], &number) && number == first + i - index;
    return counts || is_quoted(head->rows[index].fields[0]) || !holds_numbers(head, index, 0);
}

/* Whether the later rows, such as `1,5`, may as well be one number each. */
static bool may_be_one_column(const rf_head *head)
{
    uint64_t fraction = 0;
    bool may_be = head->separator.byte == ',' && head->width == 2;
    for (const rf_row *row = head->rows + head->count / 2; may_be && row < head->rows + head->count; row++) {
        rowfit_text whole = row->fields[0];
        may_be = row->count == 1 ||
                 (row->count == 2 && kind_at(row, 0) == RF_CELL_NUMBER && !memchr(whole.data, '.', whole.size) &&
                  row->fields[1].data == whole.data + whole.size + 1 && rf_parse_unsigned(row->fields[1], &fraction));
    }
    return may_be;
}

bool rf_row_names_documents(const rf_row *row)
{
    static const char *const names[] = {"text",     "body",        "title",   "subject",  "content", "document",
                                        "sentence", "description", "comment", "message",  "review",  "abstract",
                                        "summary",  "tweet",       "label",   "category", "class",   NULL};
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++) {
        rf_column_name name = rf_column_name_of(row->fields[column]);
        if (rf_text_among(rf_text(name.text), names) || (name.had_id && !name.text[0]))
            return true;
    }
    return false;
}

static bool names_a_flags_column(const rowfit_input_options *options, const rf_row *row)
{
    const char *given[] = {options->text_column, options->label_column, options->id_column};
    for (size_t i = 0; i < RF_COUNT(given); i++)
        if (rf_column_is_named(given[i]) && rf_column_named(row, given[i]) != RF_NO_COLUMN)
            return true;
    return false;
}

/* numpy.savetxt writes its header as a comment. It is taken for one if the flags ask for a header, and none follows. */
static bool is_commented_header(const detective *state, const rf_row *row)
{
    const rf_head *head = &state->head;
    const rf_row *next = row + 1;
    if (row->count != head->width + (head->separator.byte == ' ' && row->fields[0].size == 1) ||
        rf_row_is_comment(head, next) || names_a_flags_column(state->options, next))
        return false;
    return names_a_flags_column(state->options, row) ||
           (state->options->header == 1 && count_kind(next, RF_CELL_TEXT) == 0);
}

static bool is_title(const detective *state, size_t index)
{
    const rf_head *head = &state->head;
    const rf_row *row = head->rows + index, *next = row + 1;
    bool of_numbers = !state->options->text_column;
    if (index + 1 == head->count)
        return false;
    if (rf_row_is_comment(head, row) && (of_numbers || row->count != head->width))
        return !is_commented_header(state, row);
    if (row->fields[0].size <= 5 && rf_text_starts(row->fields[0], rf_text("sep=")))
        return true;
    if (names_a_flags_column(state->options, row) && row->count + 1 >= head->width)
        return false;
    if (of_numbers && row->filled == 1 && count_kind(row, RF_CELL_TEXT) == 1 && head->width > 2 + !row->fields[0].size)
        return true;
    if (kind_at(row, 0) != RF_CELL_TEXT)
        return false;
    bool next_is_header = names_a_flags_column(state->options, next) ||
                          (of_numbers ? count_kind(next, RF_CELL_TEXT) == next->filled : rf_row_names_documents(next));
    if (next_is_header && (row->count != head->width || row->filled == 1))
        return true;
    /* A short row of data is a fault, not a title; it has numbers in it. */
    if (!of_numbers || row->filled != count_kind(row, RF_CELL_TEXT))
        return false;
    return row->count + 1 < head->width || (next_is_header && rf_head_number_share(head) > 0.5) ||
           (row->count == 1 && head->width == 2 && !start_with_names(head, index + 1));
}

static rowfit_status split_whole_row(detective *state, rowfit_error *error)
{
    const rf_head *head = &state->head;
    size_t begin = head->before[state->first].bytes, size = head->before[state->first + 1].bytes - begin;
    size_t count = head->rows[state->first].count;
    rowfit_text start = {0};
    rowfit_status status =
        rf_memory_check(state->context, (double)count * sizeof(rowfit_text), "splitting a row", error);
    if (status == ROWFIT_OK)
        status = rf_source_peek(state->source, begin + size, &start, error);
    if (status != ROWFIT_OK)
        return status;
    state->whole_text = rf_alloc(size + 2, 1);
    state->whole = (rf_row){.fields = rf_alloc(count, sizeof *state->whole.fields), .capacity = count};
    if (!state->whole_text || !state->whole.fields)
        return rf_out_of_memory(error);
    memcpy(state->whole_text, start.data + begin, size);
    state->whole_text[size] = '\n';
    rf_cursor table = {.text = state->whole_text,
                       .size = size,
                       .lines = head->before[state->first].lines,
                       .separator = head->separator};
    if (state->first + 1 < head->count && rf_row_is_comment(head, head->rows + state->first))
        table.at = strspn(state->whole_text, "#% ");
    return rf_split_row(&table, &state->whole, error);
}

/* The fields of a row up to its last filled one. Of a row too wide to hold, the empty fields not held count as last. */
static size_t filled_width(const rf_row *row)
{
    size_t width = 0, filled = 0;
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
        if (row->fields[column].size > 0)
            width = column + 1, filled++;
    return filled < row->filled ? row->capacity + row->filled - filled : width;
}

/* The width that most of the rows from `index` on have; of equals, the first. */
static size_t usual_width(const rf_head *head, size_t index)
{
    size_t widths[RF_HEAD_ROWS], best = 0, most = 0;
    for (size_t i = index; i < head->count; i++)
        widths[i] = rf_row_is_comment(head, head->rows + i) ? 0 : filled_width(head->rows + i);
    for (size_t i = index; i < head->count; i++) {
        size_t votes = 0;
        for (size_t other = index; other < head->count; other++)
            votes += widths[other] == widths[i];
        if (widths[i] > 0 && votes > most)
            most = votes, best = widths[i];
    }
    return best;
}

static bool looks_like_header(const detective *state)
{
    const rowfit_input_options *options = state->options;
    const rf_head *head = &state->head;
    const rf_row *row = &state->whole;
    if (rf_column_is_named(options->text_column) || rf_column_is_named(options->label_column) ||
        rf_column_is_named(options->id_column) || (options->text_column && rf_row_names_documents(row)))
        return true;
    if (state->first + 1 == head->count)
        return !options->text_column && count_kind(row, RF_CELL_TEXT) == row->filled;
    const rf_row *below = head->rows + state->first + 1;
    if (!options->text_column && filled_width(row) + 1 == usual_width(head, state->first + 1) &&
        kind_at(row, 0) != RF_CELL_TEXT && start_with_names(head, state->first + 1))
        return true;
    for (size_t column = 0; column < RF_MIN(filled_width(row), RF_HEAD_FIELDS); column++)
        if ((row->fields[column].size == 0 || kind_at(row, column) == RF_CELL_TEXT) &&
            kind_at(below, column) != RF_CELL_MISSING && holds_numbers(head, state->first + 1, column))
            return true;
    return false;
}

static void measure_width(const detective *state)
{
    rf_matrix_layout *layout = state->layout;
    const rf_head *head = &state->head;
    size_t own = filled_width(&state->whole), usual = usual_width(head, state->first + state->is_header);
    if (state->options->text_column && !state->is_header) {
        layout->width = state->whole.count;
        return;
    }
    /* In a table of documents a row that is one too wide has, far more often, a comma that is not quoted. */
    bool may_be_short = !state->options->text_column || head->separator.byte != ',' ||
                        (head->count > 1 && is_quoted(head->rows[head->count - 1].fields[0]));
    layout->header_is_short = state->is_header && own + 1 == usual && state->whole.count == own && may_be_short;
    if (layout->header_is_short || !state->is_header)
        layout->width = usual > 0 ? RF_MAX(usual, RF_MIN(own, head->width)) : own;
    else
        layout->width = RF_MAX(own, RF_MIN(usual, state->whole.count));
}

static rowfit_status place_by_flag(const detective *state, const char *flag, const char *given, size_t *column,
                                   rowfit_error *error)
{
    rf_matrix_layout *layout = state->layout;
    rf_row row = state->whole;
    size_t found = RF_NO_COLUMN;
    if (!given)
        return ROWFIT_OK;
    bool is_named = rf_column_is_named(given);
    row.count = is_named ? RF_MIN(row.count, layout->width) : layout->width;
    rowfit_status status = rf_column_find(&row, state->is_header, flag, given, &found, error);
    if (status != ROWFIT_OK)
        return status;
    found += is_named && layout->header_is_short;
    if (found == layout->text)
        return rf_fail(error, ROWFIT_E_OPTION, "--%s names the column that --text-column names", flag);
    *column = found;
    return ROWFIT_OK;
}

static bool is_empty_column(const detective *state, size_t column)
{
    for (size_t i = state->first; i < state->head.count; i++)
        if (rf_row_field(state->head.rows + i, column).size > 0)
            return false;
    return column < RF_HEAD_FIELDS;
}

/* What pandas calls an index that it saved and read again. */
static bool is_old_index(const detective *state, size_t column)
{
    return state->is_header && rf_text_starts(rf_row_field(&state->whole, column), rf_text("Unnamed: 0"));
}

static rowfit_status place_columns(const detective *state, rowfit_error *error)
{
    rf_matrix_layout *layout = state->layout;
    const rowfit_input_options *options = state->options;
    rowfit_status status = place_by_flag(state, "text-column", options->text_column, &layout->text, error);
    if (status == ROWFIT_OK)
        status = place_by_flag(state, "label-column", options->label_column, &layout->label, error);
    if (status == ROWFIT_OK)
        status = place_by_flag(state, "id-column", options->id_column, &layout->id, error);
    while (layout->margin + 1 < layout->width && is_empty_column(state, layout->margin))
        layout->margin++;
    layout->dropped = layout->margin;
    size_t lead = layout->margin + (layout->label == layout->margin);
    if (status != ROWFIT_OK || !rf_holds_number(layout, lead) || lead + 1 >= layout->width)
        return status;
    bool is_unnamed = state->is_header && (layout->header_is_short || rf_row_field(&state->whole, lead).size == 0 ||
                                           is_old_index(state, lead));
    if (layout->id == RF_NO_COLUMN &&
        (is_unnamed || !holds_numbers(&state->head, state->first + state->is_header, lead)))
        layout->id = lead;
    if (is_unnamed)
        layout->dropped = lead + 1;
    while (layout->dropped + 1 < layout->width && is_old_index(state, layout->dropped))
        layout->dropped++;
    return ROWFIT_OK;
}

/* A value such as 2,5 shows what the comma in 1,234 is. */
static bool shows_decimal_comma(const detective *state)
{
    const rf_head *head = &state->head;
    float value = 0;
    for (const rf_row *row = head->rows + state->first + state->is_header; row < head->rows + head->count; row++)
        for (size_t i = 0; i < RF_MIN(row->count, row->capacity) && !rf_row_is_comment(head, row); i++)
            if (rf_holds_number(state->layout, i) && memchr(row->fields[i].data, ',', row->fields[i].size) &&
                rf_cell_read(row->fields[i], false, &value) == RF_CELL_NUMBER)
                return true;
    return false;
}

/* Whether the row's numbers are whole and go up, as the names of years or doses do: from 0 by ones, if it is all
 * numbers. */
static bool may_name_columns(const detective *state)
{
    const rf_row *row = &state->whole;
    size_t begin = state->layout->id == 0;
    float previous = -1;
    for (size_t column = begin; column < row->count; column++) {
        float value = 0;
        rowfit_text field = row->fields[column];
        if (rf_cell_read(field, false, &value) != RF_CELL_NUMBER || memchr(field.data, '.', field.size) ||
            (begin ? value <= previous : value != (float)column))
            return false;
        previous = value;
    }
    return row->count >= begin + 2;
}

static void warn_of_doubts(const detective *state)
{
    const rf_matrix_layout *layout = state->layout;
    const rf_row *row = &state->whole;
    const char *name = state->source->name.text;
    if (state->first > 0)
        rf_say(state->context, ROWFIT_WARNING, "%s: skipped %s above the table, as a title", name,
               rf_show_count(row->line - 1, "line").text);
    if (layout->text != RF_NO_COLUMN)
        return;
    if (state->is_header && rf_holds_number(layout, 0) && rf_column_name_of(row->fields[0]).had_id &&
        !rf_column_name_of(row->fields[0]).text[0])
        rf_say(state->context, ROWFIT_WARNING, "%s: column 1 is read as data; if it names the rows, give --id-column 1",
               name);
    if (!state->options->id_column && layout->id != RF_NO_COLUMN && layout->id >= layout->dropped &&
        rf_cell_is_formatted(rf_row_field(state->head.rows + state->head.count - 1, layout->id)))
        rf_say(state->context, ROWFIT_WARNING,
               "%s: column %zu is read as the rows' names; if it is data, save it without thousands separators, "
               "currency or percent signs",
               name, layout->id + 1);
    if (layout->header_is_short && layout->id == 0 && !start_with_names(&state->head, state->first + 1))
        rf_say(state->context, ROWFIT_WARNING,
               "%s:%" PRIu64 ": the header is one field short, so column 1 names the rows", name, row->line);
    if (state->options->header != ROWFIT_AUTO)
        return;
    if (!state->is_header && may_name_columns(state))
        rf_say(state->context, ROWFIT_WARNING, "%s:%" PRIu64 ": read as data; if it names the columns, give --header",
               name, row->line);
    if (state->is_header && count_kind(row, RF_CELL_NUMBER) > 0 && !layout->header_is_short && !may_name_columns(state))
        rf_say(state->context, ROWFIT_WARNING, "%s:%" PRIu64 ": read as a header; if it is data, give --no-header",
               name, row->line);
}

static void report(const detective *state)
{
    const rf_matrix_layout *layout = state->layout;
    const char *const roles[] = {"text", "label", "row name"};
    const size_t columns[] = {layout->text, layout->label, layout->id};
    char chosen[128] = "";
    for (size_t i = 0, used = 0; i < RF_COUNT(roles); i++, used = strlen(chosen))
        if (columns[i] != RF_NO_COLUMN)
            snprintf(chosen + used, sizeof chosen - used, ", %s = column %zu", roles[i], columns[i] + 1);
    warn_of_doubts(state);
    rf_say(state->context, ROWFIT_NOTE, "%s: a table with %s header%s", state->source->name.text,
           state->is_header ? "a" : "no", chosen);
}

static rowfit_status examine(detective *state, rowfit_error *error)
{
    rf_matrix_layout *layout = state->layout;
    const rowfit_input_options *options = state->options;
    while (is_title(state, state->first))
        state->first++;
    rowfit_status status = split_whole_row(state, error);
    if (status != ROWFIT_OK)
        return status;
    layout->separator = state->head.separator;
    state->is_header = options->header == ROWFIT_AUTO ? looks_like_header(state) : options->header;
    measure_width(state);
    status = place_columns(state, error);
    if (status != ROWFIT_OK) {
        rf_error_locate(error, state->source->name.text, state->whole.line);
        return status;
    }
    layout->decimal_comma = options->decimal_comma || layout->separator.byte == ';' || shows_decimal_comma(state);
    layout->header_is_text = count_kind(&state->whole, RF_CELL_NUMBER) < state->whole.count;
    report(state);
    for (size_t i = 0; state->is_header && i + layout->header_is_short < layout->width && status == ROWFIT_OK; i++)
        status = rf_list_add(&layout->header, state->whole.fields[i], error);
    rf_head_skip(&state->head, state->source, state->first + state->is_header);
    return status;
}

/* One column with decimal commas has no separator to tell it from two columns of whole numbers. */
static rowfit_status settle_commas(detective *state, rowfit_error *error)
{
    const rowfit_input_options *options = state->options;
    rf_head *head = &state->head;
    if (options->separator || options->text_column || !may_be_one_column(head))
        return ROWFIT_OK;
    bool has_two_names = head->rows->count == 2 && count_kind(head->rows, RF_CELL_TEXT) > 0;
    if (options->decimal_comma && !has_two_names) {
        rf_head_release(head);
        rowfit_input_options one_column = *options;
        one_column.separator = ";";
        return rf_head_read(head, state->source, &one_column, RF_NUMBER_COLUMNS, error);
    }
    const rf_row *row = head->rows;
    while (row + 1 < head->rows + head->count && row[1].count == 1)
        row++;
    if (row->count > 1 || row + 1 == head->rows + head->count || rf_row_is_comment(head, row) ||
        kind_at(row + 1, 0) == RF_CELL_TEXT || rf_text_starts(row->fields[0], rf_text("sep=")))
        return ROWFIT_OK;
    return rf_fail_at(error, ROWFIT_E_INPUT, state->source->name.text, row->line,
                      "one field stands above rows with a comma; give --decimal-comma if they are one column, or "
                      "--separator comma if they are two");
}

rowfit_status rf_matrix_layout_read(rf_matrix_layout *layout, const rowfit_context *context, rf_source *source,
                                    const rowfit_input_options *options, rowfit_error *error)
{
    *layout = (rf_matrix_layout){.text = RF_NO_COLUMN, .label = RF_NO_COLUMN, .id = RF_NO_COLUMN};
    detective state = {.layout = layout, .context = context, .options = options, .source = source};
    rowfit_status status =
        rf_head_read(&state.head, source, options, options->text_column ? RF_TEXT_COLUMNS : RF_NUMBER_COLUMNS, error);
    if (status == ROWFIT_OK)
        status = settle_commas(&state, error);
    if (status == ROWFIT_OK)
        status = examine(&state, error);
    rf_head_release(&state.head);
    free(state.whole.fields);
    free(state.whole_text);
    return status;
}
