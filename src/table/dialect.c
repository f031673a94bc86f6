#include "table/dialect.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "io/lines.h"
#include "table/cell.h"
#include "table/profile.h"
#include "table/spelt_vector.h"

/* Of very long rows, or of rows among very many blank lines, a few are enough. */
enum { FIRST_PEEK = 16 << 10, LONG_PEEK = 1 << 20, FEW_ROWS = 6 };

static const rf_dialect colons = {.byte = ':', .twice = true}, tab = {.byte = '\t'}, semicolon = {.byte = ';'},
                        comma = {.byte = ','}, spaces = {.byte = ' '}, bar = {.byte = '|'};

rowfit_status rf_separator_parse(const char *given, rf_dialect *dialect, rowfit_error *error)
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
            *dialect = (rf_dialect){.byte = names[i].byte};
            return ROWFIT_OK;
        }
    }
    size_t size = strlen(given);
    if (size == 0 || size > 2 || given[0] != given[size - 1] || strchr("\"\r\n", given[0]) || given[0] & 0x80)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "a separator is one ASCII character, one twice, or tab, comma, semicolon or space; not \"%s\"",
                       rf_show_string(given).text);
    *dialect = (rf_dialect){.byte = given[0], .twice = size == 2 && given[0] != ' '};
    return ROWFIT_OK;
}

/* The start of a file, and what splitting it with one separator gave. */
typedef struct {
    rf_head *head;
    rowfit_text text;
    bool complete; /* It is all of the file. */
    bool ignores_comments;
    rf_quoting quoting;
    rowfit_text comment;
    size_t most_rows;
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
           (first.size == 1 ? head->dialect.byte == ' ' : first.data[1] == ' ' || first.data[1] == first.data[0]);
}

static void split_sample(sample *start, rf_dialect dialect)
{
    rf_head *head = start->head;
    dialect.quoting = start->quoting;
    dialect.comment = start->comment;
    size_t size = start->complete ? start->text.size : rf_cut_rows(dialect, start->text.data, start->text.size);
    memcpy(head->text, start->text.data, size);
    head->text[size] = head->text[size + 1] = '\n';
    head->dialect = dialect;
    head->count = 0;
    start->fault.status = ROWFIT_OK;
    for (rf_cursor cursor = {.text = head->text, .size = size, .dialect = dialect};;) {
        head->before[head->count].bytes = RF_MIN(cursor.at, size);
        head->before[head->count].lines = cursor.lines;
        if (head->count == start->most_rows || cursor.at >= size)
            return;
        rf_row *row = head->rows + head->count;
        *row = (rf_row){.fields =
                            head->count > 0 ? row[-1].fields + RF_MIN(row[-1].count, RF_SAMPLE_COLUMNS) : head->fields,
                        .capacity = RF_SAMPLE_COLUMNS};
        if (rf_split_row(&cursor, row, &start->fault) != ROWFIT_OK) {
            start->fault.line = row->line;
            return;
        }
        head->count += row->filled > 0;
        /* A preamble may be longer than the head, so each of its lines takes the place of the one before. */
        if (start->ignores_comments && head->count == 2 && starts_with_sign(row) && starts_with_sign(head->rows) &&
            (head->rows->count == 1 || is_plain_comment(head, head->rows))) {
            memmove(head->fields, row->fields, RF_MIN(row->count, row->capacity) * sizeof *row->fields);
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
static uint64_t table_starts(sample *start, rf_dialect dialect, size_t width)
{
    split_sample(start, dialect);
    const rf_head *head = start->head;
    if (head->count == 0) { /* An open quote in the first row must not make the right separator lose. */
        sample unquoted = *start;
        unquoted.quoting = RF_NO_QUOTES;
        split_sample(&unquoted, dialect);
    }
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

double rf_number_fraction(const rf_row *rows, size_t count)
{
    size_t numbers = 0, fields = 0;
    for (const rf_row *row = rows + count / 2; row < rows + RF_MIN(count, count / 2 + RF_VOTING_ROWS); row++) {
        for (size_t column = row->count > 1; column < RF_MIN(row->count, row->capacity); column++) {
            const rf_cell_kind kind = rf_cell_read(row->fields[column], (rf_cell_rules){true, true}, &(float){0});
            numbers += kind == RF_CELL_NUMBER || kind == RF_CELL_NOT_FINITE;
            fields += kind != RF_CELL_MISSING && (kind != RF_CELL_TEXT || !starts_with_sign(row));
        }
    }
    return fields > 0 ? (double)numbers / (double)fields : 0;
}

static bool has_whole_vector(const rf_head *head)
{
    for (const rf_row *row = head->rows + head->count / 2; row < head->rows + head->count; row++)
        for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
            if (rf_spelt_vector_length(row->fields[column]) > 0)
                return true;
    return false;
}

/* A split that gives mostly numbers beats any other, and of the rest the most even one wins. Spaces set words apart
 * too, so they need the numbers, or quotes as R writes them. */
static double score_split(const sample *start, rf_table_shape shape)
{
    const rf_head *head = start->head;
    const rf_row *last = head->rows + head->count - 1;
    const rowfit_text lead = last->fields[0];
    const size_t width = usual_width(head);
    const bool cuts_decimal =
        head->dialect.byte == ',' && (memchr(lead.data, ';', lead.size) || memchr(lead.data, '\t', lead.size));
    const double numbers = shape != RF_ANY_COLUMNS || cuts_decimal ? 0 : rf_number_fraction(head->rows, head->count);
    if (numbers > 0.5 ||
        (numbers == 0.5 && head->dialect.byte != ' ')) /* Row names are no numbers, so they only break ties. */
        return 1 + numbers + 1e-6 * (double)rf_profile_rows(last, 1, 0).numbers;
    size_t even = 0;
    for (const rf_row *row = head->rows; row <= last; row++)
        even += row->count == width || shape == RF_RAGGED_ROWS;
    const bool may_be =
        head->dialect.byte != ' ' || shape == RF_RAGGED_ROWS || rf_text_starts(start->text, rf_text("\""));
    return may_be ? (double)even / (double)head->count : 0;
}

/* For a table of any width. Of equal candidates, the first wins; so does the first that leaves a vector whole. */
static rf_dialect best_split(sample *start, const rf_dialect *candidates, size_t count, rf_table_shape shape)
{
    rf_dialect chosen = shape == RF_RAGGED_ROWS ? spaces : comma;
    double best = 0;
    for (size_t i = 0; i < count; i++) {
        const double score = table_starts(start, candidates[i], 2) ? score_split(start, shape) : 0;
        if (shape != RF_RAGGED_ROWS && has_whole_vector(start->head))
            return candidates[i];
        if (score > best)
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
    if (shape == RF_ANY_COLUMNS || shape == RF_TEXT_COLUMNS || shape == RF_RAGGED_ROWS) {
        const rf_dialect any[] = {colons, tab, semicolon, comma, bar, spaces};
        return format == ROWFIT_FORMAT_CSV ? best_split(start, csv, RF_COUNT(csv), shape)
                                           : best_split(start, any, RF_COUNT(any), shape);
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

/* Splits ever more of the file until the head has `most_rows`. With no `dialect` it chooses one each time. */
static rowfit_status fill_head(sample *start, rf_source *source, const rf_dialect *dialect, int64_t format,
                               rf_table_shape shape, rowfit_error *error)
{
    rf_head *head = start->head;
    const size_t most = RF_MAX_RECORD_BYTES + 2;
    for (size_t size = RF_MAX(FIRST_PEEK, start->text.size);; size = RF_MIN(4 * size, most)) {
        rowfit_status status = rf_source_peek(source, size, &start->text, error);
        if (status != ROWFIT_OK)
            return status;
        free(head->text);
        if (!(head->text = rf_alloc_aligned(start->text.size + 2, 1)))
            return rf_out_of_memory(error);
        start->complete = start->text.size < size;
        split_sample(start, dialect ? *dialect : choose_separator(start, format, shape));
        if (head->count >= (size < LONG_PEEK ? start->most_rows : FEW_ROWS) || start->complete || size == most ||
            start->fault.status != ROWFIT_OK || head->before[head->count].lines >= RF_MAX_LEADING_LINES)
            return ROWFIT_OK;
    }
}

rowfit_status rf_head_read(rf_head *head, rf_source *source, const rowfit_input_options *options, rf_table_shape shape,
                           rowfit_error *error)
{
    rf_dialect dialect = {0};
    rowfit_status status = options->separator ? rf_separator_parse(options->separator, &dialect, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    if (!(head->fields = rf_alloc_aligned((size_t)RF_HEAD_ROWS * RF_SAMPLE_COLUMNS, sizeof *head->fields)))
        return rf_out_of_memory(error);
    const bool may_have_text = shape == RF_ANY_COLUMNS || shape == RF_TEXT_COLUMNS;
    sample start = {.head = head,
                    .ignores_comments = shape == RF_ANY_COLUMNS,
                    .quoting = options->quoting == 0 ? RF_NO_QUOTES
                               : may_have_text       ? RF_QUOTES_BY_DEFAULT
                                                     : RF_QUOTES,
                    .comment = rf_text(options->comment ? options->comment : ""),
                    .most_rows = RF_VOTING_ROWS};
    status = fill_head(&start, source, options->separator ? &dialect : NULL, options->format, shape, error);
    if (status == ROWFIT_OK && start.fault.status != ROWFIT_OK) {
        rf_error_locate(&start.fault, source->name.text, source->lines + start.fault.line);
        return rf_error_copy(error, &start.fault);
    }
    /* A fault further down ends the sample, and is reported when its row is read. */
    dialect = head->dialect;
    start.most_rows = RF_HEAD_ROWS;
    if (status == ROWFIT_OK && head->count == RF_VOTING_ROWS)
        status = fill_head(&start, source, &dialect, options->format, shape, error);
    if (status != ROWFIT_OK)
        return status;
    head->width = usual_width(head);
    /* A header alone, above a row that never ends, would not show that this is a table. */
    const uint64_t lines = head->before[head->count].lines;
    if (head->count == 1 && !start.complete && lines < RF_MAX_LEADING_LINES)
        return rf_record_too_long(source, source->lines + lines + 1, error);
    if (head->count > 0)
        return ROWFIT_OK;
    if (!start.complete && head->before[0].lines >= RF_MAX_LEADING_LINES)
        return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, 0, "the first %d lines are blank",
                          RF_MAX_LEADING_LINES);
    return start.complete ? rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "the file has no data rows")
                          : rf_record_too_long(source, head->before[0].lines + 1, error);
}

void rf_head_release(rf_head *head)
{
    free(head->text);
    free(head->fields);
    memset(head, 0, sizeof *head);
}

bool rf_row_is_comment(const rf_head *head, const rf_row *row)
{
    return is_plain_comment(head, row) || (starts_with_sign(row) && row->count != head->width);
}
