/* Reading a table of ids and their names. */
#include <rowfit/input.h>
#include <rowfit/names.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "data/strings.h"
#include "io/signature.h"
#include "table/cell.h"
#include "table/dialect.h"

struct rowfit_names {
    rf_strings ids, names;
    uint32_t *name_of; /* For each id. */
    size_t capacity;
};

static const rowfit_names_options defaults = {.size = sizeof defaults};

static const rowfit_option rows[] = {
    {.name = "names-separator",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_names_options, separator),
     .value_name = "TEXT",
     .automatic = "from the content",
     .help = "the separator of the names file"},
    {.name = "names-id-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_names_options, id_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 1",
     .help = "its column of ids"},
    {.name = "names-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_names_options, name_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 2",
     .help = "its column of names"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_names_option_table(void)
{
    return &table;
}

void rowfit_names_options_init(rowfit_names_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

typedef struct {
    const rowfit_context *context;
    rowfit_names *names;
    rf_dialect separator;
    size_t width, id_column, name_column;
    bool name_is_rest; /* In "7 The Long Walk", the name is all that follows the id. */
    size_t repeats;
} reader;

static size_t name_column_of(const rf_row *header, size_t id_column)
{
    static const char *const names[] = {"title",       "name",       "item_name",     "item_title",
                                        "movie_title", "movie_name", "product_title", "product_name",
                                        "item",        "movie",      "product",       NULL};
    return rf_column_first_named(header, names, id_column);
}

/* The index of the table's first row. A header that is not recognised does no harm: it names an id that nobody has. */
static size_t find_first_row(const rf_head *head, const rowfit_names_options *options, bool *is_header)
{
    size_t first = head->count;
    *is_header = true;
    for (size_t i = 0; i < head->count; i++) {
        const rf_row *row = head->rows + i;
        size_t id_column = rf_column_of_items(row);
        bool has_id = id_column != RF_NO_COLUMN, has_name = name_column_of(row, id_column) != RF_NO_COLUMN;
        if (has_id && has_name && row->count == head->width && !rf_is_digit(*row->fields[0].data))
            return i;
        if (first == head->count && row->filled >= 2 && !rf_row_is_comment(head, row))
            first = i;
    }
    first = first < head->count ? first : 0;
    const rf_row *row = head->rows + first;
    *is_header = rf_column_is_named(options->id_column) || rf_column_is_named(options->name_column) ||
                 (row->count == head->width && !rf_is_digit(*row->fields[0].data) &&
                  (rf_column_of_items(row) != RF_NO_COLUMN || name_column_of(row, RF_NO_COLUMN) != RF_NO_COLUMN));
    return first;
}

static rowfit_status choose_columns(reader *state, const rf_row *first, bool is_header,
                                    const rowfit_names_options *options, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    state->id_column = is_header ? rf_column_of_items(first) : RF_NO_COLUMN;
    if (options->id_column)
        status = rf_column_find(first, is_header, rows[1].name, options->id_column, &state->id_column, error);
    state->name_column = is_header ? name_column_of(first, state->id_column) : RF_NO_COLUMN;
    if (status == ROWFIT_OK && options->name_column)
        status = rf_column_find(first, is_header, rows[2].name, options->name_column, &state->name_column, error);
    if (status != ROWFIT_OK)
        return status;
    size_t origin = first->count > 2 && first->fields[0].size == 0; /* It holds row numbers, or the ids. */
    if (state->id_column == RF_NO_COLUMN)
        state->id_column = state->name_column == origin ? !origin : origin;
    if (state->name_column == RF_NO_COLUMN)
        state->name_column = state->id_column + 1 < first->count ? state->id_column + 1 : origin;
    if (first->count < 2 || RF_MAX(state->id_column, state->name_column) >= RF_HEAD_FIELDS)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "an id and a name are needed; if the separator is wrong, give --names-separator");
    state->width = first->count;
    state->name_is_rest = state->separator.byte == ' ' && state->name_column == 1 && !options->name_column &&
                          (!is_header || first->count == 2);
    return ROWFIT_OK;
}

static rowfit_status read_layout(reader *state, rf_source *source, const rowfit_names_options *options,
                                 rowfit_error *error)
{
    rf_head head = {0};
    const rowfit_input_options input = {.separator = options->separator, .quoting = ROWFIT_AUTO};
    rowfit_status status = rf_head_read(&head, source, &input, RF_KEY_AND_TEXT, error);
    if (status == ROWFIT_OK) {
        bool is_header = false;
        size_t first = find_first_row(&head, options, &is_header);
        state->separator = head.separator;
        status = choose_columns(state, head.rows + first, is_header, options, error);
        if (status != ROWFIT_OK)
            rf_error_locate(error, source->name.text, head.rows[first].line);
        rf_head_skip(&head, source, first + is_header);
    }
    rf_head_release(&head);
    return status;
}

static rowfit_status add_row(reader *state, const rf_row *row, rowfit_error *error)
{
    rowfit_names *names = state->names;
    if (row->count != state->width && !state->name_is_rest)
        return rf_table_wrong_width(row, state->width, state->separator, rows[0].name, error);
    rowfit_text id = rf_row_field(row, state->id_column), name = rf_row_field(row, state->name_column);
    if (state->name_is_rest && row->count > 2) {
        rowfit_text last = row->fields[RF_MIN(row->count, row->capacity) - 1];
        name.data -= name.data[-1] == '"'; /* Among several words, quotes are part of the name. */
        name.size = (size_t)(last.data - name.data) + last.size + (last.data[last.size] == '"');
    }
    size_t before = names->ids.count;
    uint32_t number = 0;
    if (!rf_reserve(&names->name_of, &names->capacity, before + 1, sizeof *names->name_of))
        return rf_out_of_memory(error);
    rowfit_status status = rf_check_id(id, "name's id", error);
    if (status == ROWFIT_OK)
        status = rf_strings_add(&names->ids, id, &number, error);
    state->repeats += number < before;
    if (status != ROWFIT_OK || number < before)
        return status;
    return rf_strings_add(&names->names, name, names->name_of + number, error);
}

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return rf_cut_rows(state->separator, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    (void)slot;
    reader *state = argument;
    rowfit_text fields[RF_HEAD_FIELDS];
    rf_row row = {.fields = fields, .capacity = RF_HEAD_FIELDS};
    rf_cursor text = {.text = chunk->text, .size = chunk->size, .separator = state->separator};
    rowfit_status status = ROWFIT_OK;
    while (status == ROWFIT_OK && text.at < text.size) {
        status = rf_split_row(&text, &row, error);
        if (status == ROWFIT_OK && row.filled > 0)
            status = add_row(state, &row, error);
    }
    chunk->lines = status == ROWFIT_OK ? text.lines : row.line;
    return status;
}

static rowfit_status check_memory(void *argument, size_t slot, rowfit_error *error)
{
    (void)slot;
    const reader *state = argument;
    size_t bytes = rf_strings_memory(&state->names->ids) + rf_strings_memory(&state->names->names);
    return rf_memory_check(state->context, (double)bytes, "holding the names", error);
}

rowfit_status rowfit_names_read(rowfit_context *context, const char *path, const rowfit_names_options *options,
                                rowfit_names **names, rowfit_error *error)
{
    *names = NULL;
    rowfit_names_options adopted;
    rf_source source = {0};
    reader state = {.context = rf_context(context), .names = rf_alloc(1, sizeof *state.names)};
    rf_chunk_reader steps = {.reader = &state, .cut = cut, .parse = parse, .merge = check_memory, .serial = true};
    rowfit_status status = state.names ? rf_options_adopt(&table, options, &adopted, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = rf_source_expect_table(&source, error);
    if (status == ROWFIT_OK)
        status = read_layout(&state, &source, &adopted, error);
    if (status == ROWFIT_OK)
        status = rf_chunks_read(state.context, &source, &steps, error);
    if (status == ROWFIT_OK && state.names->ids.count == 0)
        status = rf_fail_at(error, ROWFIT_E_INPUT, source.name.text, 0, "the file has no data rows");
    if (status == ROWFIT_OK && state.repeats > 0)
        rf_say(state.context, ROWFIT_WARNING, "%s: skipped %s; the first name counts", source.name.text,
               rf_show_count(state.repeats, "repeated id").text);
    rf_source_close(&source);
    if (status == ROWFIT_OK)
        *names = state.names;
    else
        rowfit_names_free(state.names);
    return status;
}

rowfit_text rowfit_names_find(const rowfit_names *names, rowfit_text id)
{
    uint32_t number = rf_strings_find(&names->ids, id);
    return number == RF_ABSENT ? (rowfit_text){0} : rf_strings_at(&names->names, names->name_of[number]);
}

void rowfit_names_free(rowfit_names *names)
{
    if (!names)
        return;
    rf_strings_release(&names->ids);
    rf_strings_release(&names->names);
    free(names->name_of);
    free(names);
}
