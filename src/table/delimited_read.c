/* Parsing the rows of delimited text into records, a chunk on each thread. */
#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "table/cell.h"
#include "table/delimited.h"
#include "table/spelt_vector.h"

enum { SPELLING_BITS = 8, PAIR = 2 };

typedef struct {
    const rf_table *table;
    const rf_delimited *file;
    const rf_column_choice *choice;
    const rf_record_sink *sink;
    const rf_kernels *kernels;
    rf_cell_rules rules;
    size_t width;                    /* Of the rows that take the fast paths. */
    atomic_size_t headers, comments; /* Those that were skipped. */
    atomic_size_t multiline_fields;  /* See may_have_swallowed_rows(). */
} reader;

/* One thread's work on one chunk. */
typedef struct {
    reader *shared;
    size_t slot, capacity;
    rf_row row;
    rf_records records;
    uint64_t lines[RF_BATCH_ROWS];
    struct {
        uint64_t text;
        float value;
    } spellings[1 << SPELLING_BITS]; /* Most files spell their ratings in a dozen ways. */
} parser;

static rowfit_status flush(parser *state, rowfit_error *error)
{
    const rf_record_sink *sink = state->shared->sink;
    rf_records *records = &state->records;
    rowfit_status status = records->rows > 0 ? sink->add(sink->data, state->slot, records, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        state->row.line = state->lines[records->faulty_row];
    records->rows = records->missing = records->faulty_row = 0;
    return status;
}

static inline bool read_spelled_number(parser *state, rowfit_text cell, float *value)
{
    uint64_t text = 0;
    if (__builtin_expect(cell.size - 1 >= sizeof text - 1, 0))
        return rf_cell_read(cell, state->shared->rules, value) == RF_CELL_NUMBER;
    /* The bytes above the length, so that no key is 0 and no two spellings share one. */
    memcpy(&text, cell.data, sizeof text);
    text = text << (64 - 8 * cell.size) | cell.size;
    size_t at = text * 0x9e3779b97f4a7c15U >> (64 - SPELLING_BITS);
    if (__builtin_expect(state->spellings[at].text != text, 0)) {
        if (rf_cell_read(cell, state->shared->rules, value) != RF_CELL_NUMBER)
            return false;
        state->spellings[at].text = text;
        state->spellings[at].value = *value;
    }
    *value = state->spellings[at].value;
    return true;
}

static inline bool is_trimmed(rowfit_text text)
{
    return text.size > 0 && text.data[0] != ' ' && text.data[text.size - 1] != ' ';
}

/* The fused loop for two texts and at most one number, as ratings have. It takes rows until the batch is full, the
 * chunk ends or one needs a closer look. With `usual` they are the first three columns, the separator is one byte and
 * `width` is a constant: the fields then stay in registers. */
static inline __attribute__((always_inline)) void parse_pairs_of(parser *state, rf_cursor *shared_cursor, size_t width,
                                                                 bool usual)
{
    const rf_column_choice *choice = state->shared->choice;
    const size_t first_at = usual ? 0 : choice->texts[0], second_at = usual ? 1 : choice->texts[1];
    const size_t number_at = usual ? PAIR : choice->number_count > 0 ? choice->numbers[0] : RF_SAMPLE_COLUMNS;
    const bool has_number = usual || choice->number_count > 0;
    const rowfit_text first_name = rf_table_column_name(state->shared->table, first_at);
    rowfit_text few[PAIR + 2], *fields = usual ? few : state->row.fields, *texts = state->records.texts;
    float *numbers = state->records.numbers;
    rf_cursor cursor = *shared_cursor;
    cursor.dialect.twice &= !usual;
    cursor.dialect.comment.size *= !usual;
    size_t rows = state->records.rows;
    while (rows < RF_BATCH_ROWS && cursor.at < cursor.size) {
        size_t next = rf_split_plain_row(&cursor, fields, width);
        if (!next)
            break;
        rowfit_text first = fields[first_at], second = fields[second_at];
        if (__builtin_expect(!is_trimmed(first) || !is_trimmed(second), 0)) {
            first = rf_text_trim(first), second = rf_text_trim(second);
            if (first.size == 0 || second.size == 0)
                break;
        }
        if (has_number ? !read_spelled_number(state, fields[number_at], numbers + rows)
                       : rf_text_equals(first, first_name))
            break;
        texts[rows] = first;
        texts[RF_BATCH_ROWS + rows] = second;
        state->lines[rows++] = ++cursor.lines;
        cursor.at = next;
    }
    shared_cursor->at = cursor.at;
    shared_cursor->lines = cursor.lines;
    state->records.rows = rows;
}

static __attribute__((noinline)) void parse_pairs(parser *state, rf_cursor *cursor)
{
    const rf_column_choice *choice = state->shared->choice;
    const size_t width = state->shared->width;
    const bool usual = choice->texts[0] == 0 && choice->texts[1] == 1 && choice->number_count == 1 &&
                       choice->numbers[0] == PAIR && !cursor->dialect.twice && cursor->dialect.comment.size == 0;
    if (usual && width == PAIR + 1)
        parse_pairs_of(state, cursor, PAIR + 1, true);
    else if (usual && width == PAIR + 2)
        parse_pairs_of(state, cursor, PAIR + 2, true);
    else
        parse_pairs_of(state, cursor, width, false);
}

/* The fast path for any other row that has no quotes. */
static bool split_plain(rf_cursor *cursor, rf_row *row, size_t width)
{
    size_t next = rf_split_plain_row(cursor, row->fields, width);
    if (!next)
        return false;
    row->count = width;
    row->filled = 0;
    for (size_t column = 0; column < width; column++) {
        row->fields[column] = rf_text_trim(row->fields[column]);
        row->filled += row->fields[column].size > 0;
    }
    cursor->at = next;
    row->line = ++cursor->lines;
    return true;
}

/* The fused loop for rows with numbers, none of which needs a closer look. */
static __attribute__((noinline)) void parse_numbers(parser *state, rf_cursor *cursor)
{
    const rf_column_choice choice = *state->shared->choice;
    const size_t width = state->shared->width;
    rowfit_text *fields = state->row.fields;
    rf_records *records = &state->records;
    for (size_t next = 0; records->rows < state->capacity && cursor->at < cursor->size &&
                          (next = rf_split_plain_row(cursor, fields, width));) {
        float *values = records->numbers + records->rows * choice.number_count;
        for (size_t i = 0; i < choice.number_count; i++) {
            const rowfit_text cell = fields[choice.numbers[i]];
            if (__builtin_expect(rf_parse_float(cell, '.', values + i) != RF_NUMBER, 0) &&
                rf_parse_float(rf_text_trim(cell), '.', values + i) != RF_NUMBER)
                return;
        }
        for (size_t i = 0; i < choice.text_count; i++)
            records->texts[i * RF_BATCH_ROWS + records->rows] = rf_text_trim(fields[choice.texts[i]]);
        state->lines[records->rows++] = ++cursor->lines;
        cursor->at = next;
    }
}

static bool repeats_header(const reader *shared, const rf_row *row)
{
    const rowfit_list *names = &shared->table->names;
    const size_t skipped = shared->file->unnamed, count = names->count - skipped;
    size_t same = 0;
    while (same < RF_MIN(count, row->count) && rf_text_equals(row->fields[same], rf_list_at(names, skipped + same)))
        same++;
    return count > 0 && same == count;
}

/* Whether a row has the table's columns, and nothing in any after them that would be lost. */
static bool fits(const reader *shared, const rf_row *row)
{
    const rf_table *table = shared->table;
    const rf_column_choice *choice = shared->choice;
    if (row->count <= table->width || choice->last_takes_rest)
        return row->count == table->width || choice->last_takes_rest;
    if (!choice->is_matrix && row->count <= RF_MAX(shared->file->row_width, table->width + table->spare_columns))
        return true;
    size_t filled = 0;
    for (size_t column = 0; column < table->width; column++)
        filled += row->fields[column].size > 0;
    for (size_t i = 0; i < choice->text_count; i++)
        filled += choice->texts[i] >= table->width && rf_row_field(row, choice->texts[i]).size > 0;
    return filled == row->filled;
}

/* A row's name or label, or a spreadsheet's error, may start with the same sign. Its row fits, and has a number. */
static bool is_comment(const reader *shared, const rf_row *row)
{
    const rowfit_text first = row->fields[0];
    const rf_column_choice *choice = shared->choice;
    if (!choice->is_matrix || choice->number_count == 0 || first.size == 0 ||
        (first.data[0] != '#' && first.data[0] != '%'))
        return false;
    size_t numbers = 0;
    for (size_t i = 0; i < choice->number_count; i += rf_table_numbers_in(shared->table, choice->numbers[i])) {
        const rowfit_text cell = rf_row_field(row, choice->numbers[i]);
        numbers += rf_cell_read(cell, shared->rules, &(float){0}) != RF_CELL_TEXT || rf_spelt_vector_length(cell) > 0;
    }
    const bool may_be_error = first.size > 1 && first.data[1] >= 'A' && first.data[1] <= 'Z'; /* #N/A or #DIV/0! */
    return !fits(shared, row) || numbers == 0 || (choice->numbers[0] == 0 && !may_be_error);
}

/* A stray quote in a file that was written without quoting takes in the rows up to the next one. */
static bool may_have_swallowed_rows(const reader *shared, const rf_row *row)
{
    for (size_t i = 0; shared->table->separator == '\t' && i < shared->choice->text_count; i++) {
        const rowfit_text text = rf_row_field(row, shared->choice->texts[i]);
        if (memchr(text.data, '\t', text.size) && memchr(text.data, '\n', text.size))
            return true;
    }
    return false;
}

/* pandas writes an empty value as "" where it is the only column. */
static bool is_blank(const reader *shared, const rf_row *row)
{
    return row->filled == 0 && !(shared->choice->is_matrix && shared->table->width == 1 && row->count == 1 &&
                                 row->fields[0].data[0] == '"');
}

static rowfit_text field_of(const rf_row *row, size_t column)
{
    return column < RF_MIN(row->count, row->capacity) ? row->fields[column] : (rowfit_text){row->fields[0].data, 0};
}

/* Among several words, quotes are part of the text. */
static rowfit_text rest_of_row(const rf_row *row, size_t column)
{
    const rowfit_text last = row->fields[RF_MIN(row->count, row->capacity) - 1];
    const char *start = row->fields[column].data - (row->fields[column].data[-1] == '"');
    return (rowfit_text){start, (size_t)(last.data - start) + last.size + (last.data[last.size] == '"')};
}

static rowfit_status add_row(parser *state, const rf_row *row, rowfit_error *error)
{
    const rf_column_choice *choice = state->shared->choice;
    const rf_table *table = state->shared->table;
    rf_records *records = &state->records;
    float *values = records->numbers + records->rows * choice->number_count;
    for (size_t i = 0; i < choice->number_count; i++) {
        const size_t column = choice->numbers[i];
        const rowfit_text cell = row->fields[column];
        const bool is_vector = rf_table_form(table, column).is_list;
        if (__builtin_expect(!is_vector && rf_parse_float(cell, '.', values + i) == RF_NUMBER, 1))
            continue;
        const rowfit_status status =
            is_vector ? rf_spelt_vector_take(table, column, cell, values + i, error)
                      : rf_cell_take(cell, column, state->shared->rules, choice->advice, values + i, error);
        if (status != ROWFIT_OK)
            return status;
        const size_t count = rf_table_numbers_in(table, column);
        for (size_t place = i; place < i + count; place++)
            records->missing += isnan(values[place]) != 0;
        i += count - 1;
    }
    for (size_t i = 0; i < choice->text_count; i++) {
        const size_t column = choice->texts[i];
        const bool is_rest =
            choice->last_takes_rest && i + 1 == choice->text_count && column > 0 && row->count > column + 1;
        records->texts[i * RF_BATCH_ROWS + records->rows] = is_rest ? rest_of_row(row, column) : field_of(row, column);
    }
    state->lines[records->rows++] = row->line;
    return ROWFIT_OK;
}

static rowfit_status add_list(parser *state, const rf_row *row, rowfit_error *error)
{
    rf_records *records = &state->records;
    rowfit_status status = ROWFIT_OK;
    /* If no row has more than two fields, the second is the list. */
    const bool is_in_cell = row->count == PAIR && state->shared->file->has_only_pairs;
    rowfit_text list = is_in_cell ? row->fields[1] : (rowfit_text){0};
    for (size_t column = 1; (is_in_cell ? list.size > 0 : column < row->count) && status == ROWFIT_OK; column++) {
        const rowfit_text item = is_in_cell ? rf_cell_take_item(&list) : row->fields[column];
        if (item.size == 0)
            continue;
        records->texts[records->rows] = row->fields[0];
        records->texts[RF_BATCH_ROWS + records->rows] = item;
        state->lines[records->rows++] = row->line;
        if (records->rows == state->capacity)
            status = flush(state, error);
    }
    return status;
}

static rowfit_status refuse_width(const reader *shared, const rf_row *row, rowfit_error *error)
{
    const char *hint = "";
    if (row->count == 1 || shared->file->start.titles + 1 >= row->line)
        hint = "; if it is a note, give --skip-lines or --comment, and if the separator is wrong, give that";
    else if (row->count > shared->table->width && shared->table->separator == ',')
        hint = "; a value with a comma in it needs quotes";
    else if (shared->table->evenness < 0.5 && !shared->choice->is_matrix)
        hint = "; for a user and their items in each row, give --layout lists";
    return rf_fail(error, ROWFIT_E_INPUT, "this row has %s, but the table has %zu%s",
                   rf_show_count(row->count, "field").text, shared->table->width, hint);
}

static rowfit_status parse_row(parser *state, rf_cursor *cursor, rowfit_error *error)
{
    reader *shared = state->shared;
    rf_row *row = &state->row;
    rowfit_status status = split_plain(cursor, row, shared->width) ? ROWFIT_OK : rf_split_row(cursor, row, error);
    if (status != ROWFIT_OK || is_blank(shared, row))
        return status;
    if (cursor->lines > row->line && may_have_swallowed_rows(shared, row))
        shared->multiline_fields++;
    if (shared->file->header_is_text && repeats_header(shared, row))
        shared->headers++;
    else if (is_comment(shared, row))
        shared->comments++;
    else if (shared->choice->unnests)
        return add_list(state, row, error);
    else
        return fits(shared, row) ? add_row(state, row, error) : refuse_width(shared, row, error);
    return ROWFIT_OK;
}

static rowfit_status parse_rows(parser *state, rf_cursor *cursor, rowfit_error *error)
{
    const rf_column_choice *choice = state->shared->choice;
    const rf_table *table = state->shared->table;
    const bool is_of_pairs = choice->text_count == PAIR && choice->number_count <= 1 && !choice->is_matrix &&
                             !choice->unnests && !choice->last_takes_rest;
    /* A copy of the header must fail to parse. */
    const bool is_of_numbers =
        choice->number_count > 0 && state->shared->width == table->width && !table->forms &&
        rf_parse_float(rf_table_column_name(table, choice->numbers[0]), '.', &(float){0}) != RF_NUMBER;
    rowfit_status status = ROWFIT_OK;
    while (status == ROWFIT_OK && cursor->at < cursor->size) {
        if (is_of_pairs)
            parse_pairs(state, cursor);
        else if (is_of_numbers)
            parse_numbers(state, cursor);
        if (state->records.rows < state->capacity && cursor->at < cursor->size)
            status = parse_row(state, cursor, error);
        if (status == ROWFIT_OK && state->records.rows == state->capacity)
            status = flush(state, error);
    }
    /* The rows above a faulty one may have an earlier fault. */
    rowfit_error earlier = {0};
    return flush(state, &earlier) == ROWFIT_OK ? status : rf_error_copy(error, &earlier);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    reader *shared = argument;
    const rf_record_sink *sink = shared->sink;
    const size_t fields = shared->choice->unnests           ? chunk->size + 1
                          : shared->choice->last_takes_rest ? RF_MAX(shared->width, RF_SAMPLE_COLUMNS)
                                                            : shared->width + shared->table->spare_columns;
    parser state = {
        shared, slot,
        .row = {.fields = rf_alloc_aligned(RF_MAX(fields, shared->width), sizeof(rowfit_text)), .capacity = fields}};
    rf_cursor cursor = rf_cursor_start(chunk, shared->file->head.dialect, shared->kernels);
    if (sink->begin)
        sink->begin(sink->data, slot);
    rowfit_status status = rf_records_create(&state.records, shared->choice, &state.capacity, error);
    if (status == ROWFIT_OK)
        status = state.row.fields ? parse_rows(&state, &cursor, error) : rf_out_of_memory(error);
    if (sink->end)
        status = sink->end(sink->data, slot, status, error);
    chunk->lines = status == ROWFIT_OK ? cursor.lines : state.row.line;
    rf_records_release(&state.records);
    free(state.row.fields);
    return status;
}

static size_t cut(void *argument, const char *text, size_t size)
{
    return rf_cut_rows(((const reader *)argument)->file->head.dialect, text, size);
}

rowfit_status rf_delimited_read(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                                const rf_record_sink *sink, rowfit_error *error)
{
    const rf_delimited *file = table->state;
    reader shared = {.table = table,
                     .file = file,
                     .choice = choice,
                     .sink = sink,
                     .kernels = rf_kernels_for(context->isa),
                     .rules = {table->decimal_comma, choice->is_matrix},
                     .width = table->width + table->spare_columns};
    const size_t first = file->start.titles + file->start.has_header;
    if (table->names.count == 0)
        shared.width = RF_MAX(shared.width, file->row_width);
    if (file->start.titles > 0 && !sink->is_serial)
        rf_say(context, ROWFIT_WARNING, "%s: skipped %s above the table", table->name,
               rf_show_count(file->start.titles, "title line").text);
    rf_source_skip(file->source, file->head.before[first].bytes, file->head.before[first].lines);
    rowfit_status status =
        rf_table_read_chunks(context, file->source, sink, (rf_chunk_reader){&shared, cut, .parse = parse}, error);
    if (status == ROWFIT_OK) {
        rf_warn_count(context, table->name, "skipped ", shared.headers, "repeated header", "");
        rf_warn_count(context, table->name, "skipped ", shared.comments, "comment", "");
        rf_warn_count(context, table->name, "", shared.multiline_fields, "quoted document",
                      " with line ends and tabs inside; if quotes are plain text, give --no-quoting");
    }
    return status;
}
