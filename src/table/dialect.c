#include "table/dialect.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "io/lines.h"
#include "table/cell.h"

/* Of very long rows, or of rows among very many blank lines, a few are enough. */
enum { FIRST_PEEK = 16 << 10, LONG_PEEK = 1 << 20, FEW_ROWS = 6 };

static const rf_dialect colons = {.byte = ':', .twice = true}, tab = {.byte = '\t'}, semicolon = {.byte = ';'},
                        comma = {.byte = ','}, spaces = {.byte = ' '}, bar = {.byte = '|'};

rowfit_status rf_separator_parse(const char *given, rf_dialect *separator, rowfit_error *error)
{
    static const struct {
        const char *words[4];
        char byte;
    } names[] = {
        {{"tab", "\\t"}, '\t'}, {{"comma"}, ','}, {{"semicolon"}, ';'}, {{"space", "spaces", "whitespace"}, ' '},
        {{"pipe", "bar"}, '|'},
    };
    for (size_t i = 0; i < RF_COUNT(names); i++) {
        if (rf_text_among(rf_text(given), names[i].words)) {
            *separator = (rf_dialect){.byte = names[i].byte};
            return ROWFIT_OK;
        }
    }
    size_t size = strlen(given);
    if (size == 0 || size > 2 || given[0] != given[size - 1] || strchr("\"\r\n", given[0]) || given[0] & 0x80)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "a separator is one ASCII character, one twice, or tab, comma, semicolon or space; not \"%s\"",
                       rf_show_string(given).text);
    *separator = (rf_dialect){.byte = given[0], .twice = size == 2 && given[0] != ' '};
    return ROWFIT_OK;
}

/* The start of a file, and what splitting it with one separator gave. */
typedef struct {
    rf_head *head;
    rowfit_text text;
    bool complete; /* It is all of the file. */
    bool ignores_comments;
    rf_quoting quoting;
    rowfit_error fault;
} sample;

static bool starts_with_sign(const rf_row *row)
{
    return row->fields[0].size > 0 && (row->fields[0].data[0] == '#' || row->fields[0].data[0] == '%');
}

static bool is_plain_comment(const rf_head *head, const rf_row *row)
{
    rowfit_text first = row->fields[0];
    return starts_with_sign(row) &&
           (first.size == 1 ? head->separator.byte == ' ' : first.data[1] == ' ' || first.data[1] == first.data[0]);
}

static void split_sample(sample *start, rf_dialect separator)
{
    rf_head *head = start->head;
    separator.quoting = start->quoting;
    size_t size = start->complete ? start->text.size : rf_cut_rows(separator, start->text.data, start->text.size);
    memcpy(head->text, start->text.data, size);
    head->text[size] = head->text[size + 1] = '\n';
    head->separator = separator;
    head->count = 0;
    start->fault.status = ROWFIT_OK;
    for (rf_cursor table = {.text = head->text, .size = size, .separator = separator};;) {
        head->before[head->count].bytes = RF_MIN(table.at, size);
        head->before[head->count].lines = table.lines;
        if (head->count == RF_HEAD_ROWS || table.at >= size)
            return;
        rf_row *row = head->rows + head->count;
        *row = (rf_row){.fields = head->fields + head->count * RF_HEAD_FIELDS, .capacity = RF_HEAD_FIELDS};
        if (rf_split_row(&table, row, &start->fault) != ROWFIT_OK) {
            start->fault.line = row->line;
            return;
        }
        head->count += row->filled > 0;
        /* A preamble may be longer than the head, so each of its lines takes the place of the one before. */
        if (start->ignores_comments && head->count == 2 && starts_with_sign(row) && starts_with_sign(head->rows) &&
            (head->rows->count == 1 || is_plain_comment(head, head->rows))) {
            memcpy(head->fields, row->fields, RF_MIN(row->count, row->capacity) * sizeof *row->fields);
            head->rows[0] = *row;
            head->rows[0].fields = head->fields;
            head->before[0] = head->before[--head->count];
        }
    }
}

/* Whether a row was split within a field that another separator's table quotes, as `1,2,"a;b;c"` is by semicolons. */
static bool splits_a_quote(const rf_row *row)
{
    rowfit_text first = row->fields[0];
    bool open = false, opened_a_field = false;
    for (size_t i = 0; i < first.size; i++) {
        if (first.data[i] != '"')
            continue;
        open = !open;
        opened_a_field |= open && i > 0 && first.data[i - 1] && strchr(",;\t", first.data[i - 1]);
    }
    return open && opened_a_field;
}

/* If most of the later rows have `width` fields, the line of the first row that does; else 0.
 * The earlier rows have no vote, because they may be titles. */
static uint64_t table_starts(sample *start, rf_dialect separator, size_t width)
{
    split_sample(start, separator);
    const rf_head *head = start->head;
    uint64_t line = 0;
    size_t votes = 0, voters = 0;
    for (size_t i = 0; i < head->count; i++) {
        if (start->ignores_comments && is_plain_comment(head, head->rows + i))
            continue;
        voters += i >= head->count / 2;
        if (head->rows[i].count < width || splits_a_quote(head->rows + i))
            continue;
        line = line ? line : head->rows[i].line;
        votes += i >= head->count / 2;
    }
    return 2 * votes > voters ? line : 0;
}

/* Of the candidates that make a table, the one whose table starts first; of equals, the first in the list. Two fields
 * are weak evidence, since any comma in a title makes them: there, the separator that comes first in a row wins. */
static bool pick(sample *start, const rf_dialect *candidates, size_t count, size_t width, rf_dialect *chosen)
{
    const rf_head *head = start->head;
    uint64_t best_line = 0;
    size_t best_lead = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t line = table_starts(start, candidates[i], width);
        size_t lead = line && width == 2 ? head->rows[head->count - 1].fields[0].size : 0;
        if (line && (!best_line || line < best_line || (line == best_line && lead < best_lead))) {
            best_line = line;
            best_lead = lead;
            *chosen = candidates[i];
        }
    }
    return best_line != 0;
}

/* Spaces split ordinary words too. They are believed at once only if they set a number apart, and if the rows are not
 * all two fields with a comma between them, as in `1,Toy Story 2`. */
static bool spaces_make_table(sample *start)
{
    if (!table_starts(start, spaces, 3))
        return false;
    size_t numbers = 0, with_commas = 0;
    for (const rf_row *row = start->head->rows; row < start->head->rows + start->head->count; row++) {
        rowfit_text first = rf_row_field(row, 0), second = rf_row_field(row, 1), third = rf_row_field(row, 2);
        float value = 0;
        numbers += rf_parse_float(third, '.', &value) == RF_NUMBER || rf_parse_float(third, ',', &value) == RF_NUMBER;
        with_commas += memchr(first.data, ',', first.size) || memchr(second.data, ',', second.size);
    }
    return 2 * numbers >= start->head->count && with_commas < start->head->count;
}

/* Titles and comments have little say. Of widths that are equally common, the last wins. */
static size_t usual_width(const rf_head *head)
{
    size_t width = 0, most = 0;
    for (const rf_row *row = head->rows; row < head->rows + head->count; row++) {
        size_t votes = 0;
        for (const rf_row *other = head->rows; other < head->rows + head->count; other++)
            votes += other->count == row->count && other->filled > 1 && !starts_with_sign(other);
        if (votes >= most)
            most = votes, width = row->count;
    }
    return width;
}

/* Counts the numbers among some columns of the later rows. */
static double share_of_numbers(const rf_head *head, bool of_first_column)
{
    size_t numbers = 0, fields = 0;
    for (const rf_row *row = head->rows + head->count / 2; row < head->rows + head->count; row++) {
        size_t begin = !of_first_column && row->count > 1,
               end = of_first_column ? 1 : RF_MIN(row->count, row->capacity);
        for (size_t column = begin; column < end && !rf_row_is_comment(head, row); column++) {
            float value = 0;
            rf_cell_kind kind = rf_cell_read_matrix(row->fields[column], true, &value);
            numbers += kind == RF_CELL_NUMBER || kind == RF_CELL_NOT_FINITE;
            fields += kind != RF_CELL_MISSING;
        }
    }
    return fields > 0 ? (double)numbers / (double)fields : 0;
}

double rf_head_number_share(const rf_head *head)
{
    return share_of_numbers(head, false);
}

double rf_head_even_share(const rf_head *head)
{
    size_t even = 0;
    for (size_t i = 0; head->width > 1 && i < head->count; i++)
        even += head->rows[i].count == head->width;
    return even > 0 ? (double)even / (double)head->count : 0;
}

/* For a table of any width: the candidate that gives the most numbers, or the most even rows; of equals, the first. */
static rf_dialect best_split(sample *start, const rf_dialect *candidates, size_t count, rf_table_shape shape)
{
    rf_head *head = start->head;
    rf_dialect chosen = comma;
    double best = 0;
    for (size_t i = 0; i < count; i++) {
        bool splits = table_starts(start, candidates[i], 2) != 0;
        head->width = usual_width(head);
        /* Row names are no numbers, so the first column only breaks ties. */
        double score = shape == RF_NUMBER_COLUMNS
                           ? rf_head_number_share(head) + 1e-6 * share_of_numbers(head, true) + 1e-9
                           : rf_head_even_share(head);
        if (splits && score > best)
            best = score, chosen = candidates[i];
    }
    return chosen;
}

static rf_dialect choose_separator(sample *start, int64_t format, rf_table_shape shape)
{
    const rf_dialect all[] = {colons, tab, semicolon, comma, bar}, csv[] = {semicolon, comma};
    enum { NEVER_IN_TEXT = 2, USUAL = 4 }; /* Counts from the start of `all`. */
    size_t width = shape == RF_KEY_AND_TEXT ? 2 : 3;
    rf_dialect chosen = comma;
    if (format == ROWFIT_FORMAT_TSV)
        return tab;
    if (shape == RF_NUMBER_COLUMNS || shape == RF_TEXT_COLUMNS) {
        const rf_dialect any[] = {colons, tab, semicolon, comma, bar, spaces};
        /* Spaces set documents apart only where these are quoted, as R writes them. */
        bool may_be_spaces = shape == RF_NUMBER_COLUMNS || rf_text_starts(start->text, rf_text("\""));
        return format == ROWFIT_FORMAT_CSV ? best_split(start, csv, RF_COUNT(csv), shape)
                                           : best_split(start, any, RF_COUNT(any) - !may_be_spaces, shape);
    }
    if (format == ROWFIT_FORMAT_CSV)
        return pick(start, csv, 2, width, &chosen) || pick(start, csv, 2, 2, &chosen) ? chosen : comma;
    if (shape == RF_TWO_OR_THREE_COLUMNS && pick(start, all, NEVER_IN_TEXT, 2, &chosen))
        return chosen;
    if (pick(start, all, shape == RF_KEY_AND_TEXT ? RF_COUNT(all) : USUAL, width, &chosen))
        return chosen;
    if (spaces_make_table(start))
        return spaces;
    if (pick(start, &bar, 1, width, &chosen) || pick(start, all, RF_COUNT(all), 2, &chosen))
        return chosen;
    /* The file may be ragged. Go by its first row, so that the faulty one can be named. */
    for (size_t i = 0; i < RF_COUNT(all); i++) {
        split_sample(start, all[i]);
        if (start->head->count == 0 || start->head->rows[0].count >= width)
            return all[i];
    }
    return spaces;
}

rowfit_status rf_head_read(rf_head *head, rf_source *source, const rowfit_input_options *options, rf_table_shape shape,
                           rowfit_error *error)
{
    const char *separator = options->separator;
    rf_dialect given = {0};
    rowfit_status status = separator ? rf_separator_parse(separator, &given, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    head->fields = rf_alloc_aligned((size_t)RF_HEAD_ROWS * RF_HEAD_FIELDS, sizeof *head->fields);
    sample start = {.head = head, .ignores_comments = shape == RF_NUMBER_COLUMNS};
    start.quoting = options->quoting == 0 ? RF_NO_QUOTES : shape == RF_TEXT_COLUMNS ? RF_QUOTES_BY_DEFAULT : RF_QUOTES;
    size_t capacity = 0;
    const size_t most = RF_MAX_RECORD_BYTES + 2;
    for (size_t size = FIRST_PEEK;; size = RF_MIN(4 * size, most)) {
        status = rf_source_peek(source, size, &start.text, error);
        if (status != ROWFIT_OK)
            return status;
        if (!head->fields || !rf_reserve(&head->text, &capacity, start.text.size + 2, 1))
            return rf_out_of_memory(error);
        start.complete = start.text.size < size;
        split_sample(&start, separator ? given : choose_separator(&start, options->format, shape));
        if (head->count >= (size < LONG_PEEK ? RF_HEAD_ROWS : FEW_ROWS) || start.complete || size == most ||
            start.fault.status != ROWFIT_OK || head->before[head->count].lines >= RF_MAX_LEADING_LINES)
            break;
    }
    if (start.fault.status != ROWFIT_OK) {
        rf_error_locate(&start.fault, source->name.text, start.fault.line);
        return rf_error_copy(error, &start.fault);
    }
    head->width = usual_width(head);
    if (head->count > 0)
        return ROWFIT_OK;
    if (!start.complete && head->before[0].lines >= RF_MAX_LEADING_LINES)
        return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, 0, "the first %d lines are blank",
                          RF_MAX_LEADING_LINES);
    return start.complete ? rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "the file has no data rows")
                          : rf_record_too_long(source, head->before[0].lines + 1, error);
}

void rf_head_skip(const rf_head *head, rf_source *source, size_t index)
{
    rf_source_skip(source, head->before[index].bytes, head->before[index].lines);
}

void rf_head_release(rf_head *head)
{
    free(head->text);
    free(head->fields);
    head->text = NULL;
    head->fields = NULL;
}

rowfit_text rf_row_field(const rf_row *row, size_t column)
{
    return column < RF_MIN(row->count, row->capacity) ? row->fields[column] : rf_text("");
}

bool rf_row_is_comment(const rf_head *head, const rf_row *row)
{
    return is_plain_comment(head, row) || (starts_with_sign(row) && row->count != head->width);
}

rf_column_name rf_column_name_of(rowfit_text field)
{
    rf_column_name name = {0};
    size_t size = 0;
    for (size_t i = 0; i < field.size && size + 1 < sizeof name.text; i++) {
        char c = rf_lower(field.data[i]);
        if (c & 0x80 || rf_is_digit(c) || (c >= 'a' && c <= 'z'))
            name.text[size++] = c;
    }
    name.had_id = size >= 2 && strcmp(name.text + size - 2, "id") == 0;
    if (name.had_id)
        name.text[size - 2] = '\0';
    return name;
}

bool rf_column_is_named(const char *given)
{
    uint64_t number = 0;
    return given && !rf_parse_unsigned(rf_text(given), &number);
}

size_t rf_column_named(const rf_row *header, const char *name)
{
    rf_column_name wanted = rf_column_name_of(rf_text(name));
    size_t best = RF_NO_COLUMN;
    for (size_t column = RF_MIN(header->count, header->capacity), best_likeness = 1; column-- > 0;) {
        rf_column_name found = rf_column_name_of(header->fields[column]);
        bool alike = strcmp(found.text, wanted.text) == 0 && (found.text[0] || (found.had_id && wanted.had_id));
        size_t likeness = alike ? 1 + (found.had_id == wanted.had_id) : 0;
        if (*name && rf_text_equals(header->fields[column], rf_text(name)))
            likeness = 3;
        if (likeness >= best_likeness) {
            best_likeness = likeness;
            best = column;
        }
    }
    return best;
}

size_t rf_column_first_named(const rf_row *header, const char *const *names, size_t except)
{
    for (; *names; names++) {
        size_t column = rf_column_named(header, *names);
        if (column != RF_NO_COLUMN && column != except)
            return column;
    }
    return RF_NO_COLUMN;
}

size_t rf_column_of_items(const rf_row *header)
{
    const char *const names[] = {"item_id", "movie_id", "product_id", NULL};
    size_t column = rf_column_first_named(header, names, RF_NO_COLUMN), plain = rf_column_named(header, "id");
    bool is_id = column != RF_NO_COLUMN && rf_column_name_of(header->fields[column]).had_id;
    return is_id || plain == RF_NO_COLUMN ? column : plain;
}

rowfit_status rf_column_find(const rf_row *first, bool is_header, const char *flag, const char *given, size_t *column,
                             rowfit_error *error)
{
    uint64_t number = 0;
    if (rf_parse_unsigned(rf_text(given), &number)) {
        size_t most = RF_MAX(first->capacity, RF_HEAD_FIELDS);
        if (number == 0 || number > most)
            return rf_fail(error, ROWFIT_E_OPTION, "--%s must be a name, or a number between 1 and %zu", flag, most);
        *column = number - 1;
        return number <= first->count ? ROWFIT_OK
                                      : rf_fail(error, ROWFIT_E_INPUT, "--%s is %s, but this row has %s", flag, given,
                                                rf_show_count(first->count, "field").text);
    }
    if (!is_header)
        return rf_fail(error, ROWFIT_E_OPTION, "--%s gives a name, but there is no header; give the column's number",
                       flag);
    *column = rf_column_named(first, given);
    if (*column == RF_NO_COLUMN)
        return rf_fail(error, ROWFIT_E_INPUT, "no column is called \"%s\" (--%s)", rf_show_string(given).text, flag);
    return ROWFIT_OK;
}
