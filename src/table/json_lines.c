/* JSON Lines as a table. Its columns are the keys of the sample, in the order that they first occur. */
#include <math.h>

#include "base/text.h"
#include "io/lines.h"
#include "table/cell.h"
#include "table/json.h"
#include "table/roles.h"

enum { FIRST_PEEK = 64 << 10, SAMPLE_BYTES = 4 << 20 };

typedef struct {
    rf_source *source;
    rf_strings keys;
    rf_sample sample;
} reader;

static bool recognizes(rowfit_text start)
{
    start = rf_skip_byte_order_mark(start);
    while (start.size > 0 && rf_is_space(*start.data))
        start = rf_text_from(start, 1);
    if (start.size == 0)
        return false;
    const bool is_whole = memchr(start.data, '\n', start.size) != NULL;
    rowfit_text line = rf_lines_take(&start, '\n');
    if (is_whole && line.data[line.size - 1] != '}')
        return false;
    for (const char *sign = "{\""; *sign; sign++) {
        line = rf_text_trim(line);
        if (line.size == 0 || line.data[0] != *sign)
            return false;
        line = rf_text_from(line, 1);
    }
    rf_lines_take(&line, '"');
    return rf_text_starts(rf_text_trim(line), rf_text(":"));
}

/* The sample is parsed twice: for its keys and its count of rows, and then for its values. */
typedef struct {
    reader *file;
    size_t rows, most_rows;
    uint32_t column;
} sampler;

static rowfit_status sample_key(void *data, rowfit_text key, bool *is_wanted, rowfit_error *error)
{
    sampler *own = data;
    *is_wanted = own->file->sample.forms != NULL;
    const rowfit_status status = rf_check_id(key, "key", error);
    return status == ROWFIT_OK ? rf_strings_add(&own->file->keys, key, &own->column, error) : status;
}

static rowfit_status sample_value(void *data, const rf_json_value *value, rowfit_error *error)
{
    const sampler *own = data;
    rf_sample *sample = &own->file->sample;
    rf_column_form *form = sample->forms + own->column;
    form->is_nested |= value->is_nested;
    form->has_text |= value->has_text;
    form->has_fractions |= value->has_fractions;
    if (value->is_list)
        rf_form_add_list(form, value->items);
    if (own->column >= RF_SAMPLE_COLUMNS)
        return ROWFIT_OK;
    const rowfit_text copy = sample->rows[own->rows].fields[own->column] = rf_arena_copy(&sample->arena, value->text);
    return copy.data ? ROWFIT_OK : rf_out_of_memory(error);
}

static rowfit_status sample_row(void *data, rowfit_error *error)
{
    sampler *own = data;
    return ++own->rows < own->most_rows ? ROWFIT_OK : rf_cancelled(error);
}

/* Copies the first whole lines, or all that is left, and puts a line feed behind them. */
static rowfit_status peek_lines(reader *own, rowfit_text *lines, rowfit_error *error)
{
    for (size_t size = FIRST_PEEK;; size = RF_MIN(2 * size, RF_MAX_RECORD_BYTES)) {
        const rowfit_status status = rf_source_peek(own->source, size, lines, error);
        if (status != ROWFIT_OK)
            return status;
        size_t count = 0;
        for (rowfit_text rest = *lines; rest.size > 0 && count <= RF_SAMPLE_ROWS; count++)
            rf_lines_take(&rest, '\n');
        const size_t whole = lines->size < size ? lines->size : rf_lines_cut('\n', lines->data, lines->size);
        if (lines->size < size || count > RF_SAMPLE_ROWS || (size >= SAMPLE_BYTES && whole > 0)) {
            *lines = rf_arena_copy(&own->sample.arena, (rowfit_text){lines->data, whole});
            if (lines->data)
                *own->sample.arena.next++ = '\n';
            return lines->data ? ROWFIT_OK : rf_out_of_memory(error);
        }
        if (size == RF_MAX_RECORD_BYTES)
            return rf_record_too_long(own->source, own->source->lines + 1, error);
    }
}

static rowfit_status take_sample(rf_table *table, rowfit_text lines, rowfit_error *error)
{
    reader *own = table->state;
    sampler job = {own, .most_rows = RF_SAMPLE_ROWS};
    const rf_json_visitor visitor = {&job, sample_key, sample_value, sample_row};
    uint64_t line = own->source->lines;
    rowfit_error cause = {0};
    rowfit_status status = rf_json_lines_parse(lines, &visitor, &line, &cause);
    if (status == ROWFIT_E_INPUT || status == ROWFIT_E_LIMIT)
        rf_error_locate(&cause, table->name, line);
    if (status != ROWFIT_OK && status != ROWFIT_E_CANCELLED)
        return rf_error_copy(error, &cause);

    table->width = own->keys.count;
    job = (sampler){own, .most_rows = job.rows};
    status = rf_sample_start(&own->sample, table, job.most_rows, error);
    if (status == ROWFIT_OK && rf_json_lines_parse(lines, &visitor, &line, NULL) == ROWFIT_E_MEMORY)
        status = rf_out_of_memory(error);
    for (size_t column = 0; column < table->width && status == ROWFIT_OK; column++)
        status = rf_list_add(&table->names, rf_text_trim(rf_strings_at(&own->keys, column)), error);
    return status;
}

static rowfit_status open_lines(rf_table *table, rf_source *source, const rowfit_input_options *options,
                                const rf_table_hints *hints, rowfit_error *error)
{
    (void)options, (void)hints;
    reader *own = table->state = rf_alloc(1, sizeof *own);
    if (!own)
        return rf_out_of_memory(error);
    own->source = source;
    table->line = source->lines + 1;
    rowfit_text lines = {0};
    rowfit_status status = peek_lines(own, &lines, error);
    if (status == ROWFIT_OK)
        status = take_sample(table, lines, error);
    size_t nested = 0;
    while (status == ROWFIT_OK && nested < table->width && table->forms[nested].is_nested)
        nested++;
    if (status == ROWFIT_OK && nested == table->width)
        return rf_fail_at(error, ROWFIT_E_INPUT, table->name, table->line,
                          "this JSON has only nested values; write a row's object on each line, as pandas' "
                          "to_json(orient=\"records\", lines=True) does");
    return status;
}

typedef struct {
    _Alignas(RF_CACHE_LINE) rf_batch batch;
    const struct job *shared;
    size_t slot;
    const rf_chunk *chunk;
    rowfit_text *cells; /* For each column. */
    uint32_t column;
    uint64_t lines[RF_BATCH_ROWS], faulty_line;
    size_t late_keys;
} run;

typedef struct job {
    const rf_table *table;
    const rf_column_choice *choice;
    const rf_record_sink *sink;
    bool *is_wanted; /* For each column. */
    run *runs;
    atomic_size_t late_keys; /* Those that the sample did not have. */
} job;

/* Most lines have their keys in one order. */
static rowfit_status on_key(void *data, rowfit_text key, bool *is_wanted, rowfit_error *error)
{
    (void)error;
    run *own = data;
    const rf_strings *keys = &((const reader *)own->shared->table->state)->keys;
    if (++own->column >= keys->count || !rf_text_equals(rf_strings_at(keys, own->column), key))
        own->column = rf_strings_find(keys, key);
    own->late_keys += own->column == RF_ABSENT;
    *is_wanted = own->column != RF_ABSENT && own->shared->is_wanted[own->column];
    return ROWFIT_OK;
}

static rowfit_status on_value(void *data, const rf_json_value *value, rowfit_error *error)
{
    run *own = data;
    const rf_table *table = own->shared->table;
    if (value->is_nested || (value->is_list && !table->forms[own->column].is_list))
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" is %s here, but not in the first lines",
                       rf_column_show(table, own->column).text, value->is_nested ? "nested" : "a list");
    const bool is_in_chunk = (uintptr_t)value->text.data - (uintptr_t)own->chunk->text < own->chunk->size;
    own->cells[own->column] = is_in_chunk ? value->text : rf_arena_copy(&own->batch.arena, value->text);
    return own->cells[own->column].data ? ROWFIT_OK : rf_out_of_memory(error);
}

/* Fills as many numbers as the column has in a row. */
static rowfit_status take_numbers(run *own, size_t column, size_t count, float *values, rowfit_error *error)
{
    const job *shared = own->shared;
    const rf_cell_rules rules = {.is_matrix = shared->choice->is_matrix};
    const bool is_list = shared->table->forms[column].is_list;
    rowfit_text rest = own->cells[column];
    rowfit_status status = ROWFIT_OK;
    if (is_list && rest.size > 0 && rf_list_cell_count(rest) != count)
        return rf_refuse_length(shared->table, column, rf_list_cell_count(rest), count, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        status = rf_cell_take(is_list ? rf_list_cell_take(&rest) : rest, column, rules, shared->choice->advice,
                              values + i, error);
        own->batch.records.missing += isnan(values[i]) != 0;
    }
    return status;
}

static rowfit_status flush(run *own, rowfit_error *error)
{
    const rowfit_status status = rf_batch_flush(&own->batch, own->shared->choice, own->shared->sink, own->slot, error);
    own->faulty_line = status != ROWFIT_OK ? own->lines[own->batch.records.faulty_row] : 0;
    return status;
}

static void clear_cells(const run *own)
{
    static const char nothing[RF_TEXT_PADDING];
    for (size_t column = 0; column < own->shared->table->width; column++)
        own->cells[column] = (rowfit_text){nothing, 0};
}

static rowfit_status on_row(void *data, rowfit_error *error)
{
    run *own = data;
    const rf_table *table = own->shared->table;
    const rf_column_choice *choice = own->shared->choice;
    rf_records *records = &own->batch.records;
    for (size_t i = 0; i < choice->text_count; i++) {
        const rowfit_text cell = own->cells[choice->texts[i]];
        records->texts[i * RF_BATCH_ROWS + records->rows] = choice->is_matrix ? rf_text_trim(cell) : cell;
    }
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0, count = 0; i < choice->number_count && status == ROWFIT_OK; i += count) {
        count = rf_table_numbers_in(table, choice->numbers[i]);
        status = take_numbers(own, choice->numbers[i], count,
                              records->numbers + records->rows * choice->number_count + i, error);
    }
    if (status != ROWFIT_OK)
        return status;
    clear_cells(own);
    own->column = RF_ABSENT;
    own->lines[records->rows++] = own->chunk->lines;
    return records->rows == own->batch.capacity ? flush(own, error) : ROWFIT_OK;
}

static size_t cut(void *data, const char *text, size_t size)
{
    (void)data;
    return rf_lines_cut('\n', text, size);
}

static rowfit_status parse(void *data, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    job *shared = data;
    const rf_record_sink *sink = shared->sink;
    run *own = shared->runs + slot;
    *own = (run){own->batch, shared, slot, chunk, own->cells, .column = RF_ABSENT};
    if (!own->cells && !(own->cells = rf_alloc(shared->table->width, sizeof *own->cells)))
        return rf_out_of_memory(error);
    rowfit_status status = rf_batch_start(&own->batch, shared->choice, error);
    if (status != ROWFIT_OK)
        return status;
    clear_cells(own);
    if (sink->begin)
        sink->begin(sink->data, slot);
    status = rf_json_lines_parse((rowfit_text){chunk->text, chunk->size},
                                 &(const rf_json_visitor){own, on_key, on_value, on_row}, &chunk->lines, error);
    if (status == ROWFIT_OK)
        status = flush(own, error);
    shared->late_keys += own->late_keys;
    chunk->lines = own->faulty_line ? own->faulty_line : chunk->lines;
    return sink->end ? sink->end(sink->data, slot, status, error) : status;
}

static rowfit_status read_lines(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                                const rf_record_sink *sink, rowfit_error *error)
{
    const size_t slots = rf_chunk_slots(context);
    job shared = {table, choice, sink, rf_alloc(table->width, sizeof(bool)),
                  .runs = rf_alloc_aligned(slots, sizeof(run))};
    if (shared.runs)
        memset(shared.runs, 0, slots * sizeof(run));
    rowfit_status status = shared.is_wanted && shared.runs ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0; i < choice->text_count + choice->number_count && status == ROWFIT_OK; i++)
        shared.is_wanted[rf_chosen_column(choice, i)] = true;
    if (status == ROWFIT_OK)
        status = rf_table_read_chunks(context, ((const reader *)table->state)->source, sink,
                                      (rf_chunk_reader){&shared, cut, .parse = parse}, error);
    if (status == ROWFIT_OK && choice->is_matrix)
        rf_warn_count(context, table->name, "passed over ", shared.late_keys, "value",
                      " under keys that the first lines do not have");
    for (size_t slot = 0; shared.runs && slot < slots; slot++) {
        rf_batch_release(&shared.runs[slot].batch);
        free(shared.runs[slot].cells);
    }
    free(shared.runs);
    free(shared.is_wanted);
    return status;
}

static void close_lines(rf_table *table)
{
    reader *own = table->state;
    rf_strings_release(&own->keys);
    rf_sample_release(&own->sample);
    free(own);
}

const rf_table_format rf_json_lines_format = {recognizes, open_lines, read_lines, close_lines};
