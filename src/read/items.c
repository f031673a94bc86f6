/* The ids of items, from one column of a table or from a list. */
#include <rowfit/names.h>

#include "base/options.h"
#include "base/text.h"
#include "formats/npy.h"
#include "io/signature.h"
#include "read/list.h"
#include "table/dialect.h"

#define COLUMN_FLAG "items-column"

enum { SAMPLE_BYTES = 4 << 10, MOST_TITLES = 3 };

typedef struct {
    const rowfit_context *context;
    rowfit_list *items;
    rf_dialect separator;
    size_t width, column;
} reader;

/* The first row that is no comment and no title. */
static size_t find_first_row(const rf_head *head)
{
    for (size_t i = 0; i < RF_MIN(head->count, MOST_TITLES + 1); i++) {
        const rf_row *row = head->rows + i;
        if ((row->count == head->width || head->separator.byte == ' ') && !rf_row_is_comment(head, row) &&
            row->filled > 1)
            return i;
    }
    return 0;
}

/* An id may hold any separator, so only a header or a flag makes a file a table. Otherwise no column is chosen. */
static rowfit_status choose_column(reader *state, rf_source *source, const rf_head *head, const char *column,
                                   const char *usual_name, rowfit_error *error)
{
    size_t first = find_first_row(head);
    const rf_row *row = head->rows + first;
    size_t named = rf_column_is_named(usual_name) ? rf_column_named(row, usual_name) : RF_NO_COLUMN;
    named = named != RF_NO_COLUMN ? named : rf_column_of_items(row);
    bool is_header = named != RF_NO_COLUMN || rf_column_is_named(column);
    rowfit_status status =
        column ? rf_column_find(row, is_header, COLUMN_FLAG, column, &state->column, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        rf_error_locate(error, source->name.text, row->line);
    if (!column && head->separator.byte != ' ' && rf_head_even_share(head) > 0.5)
        state->column = named;
    state->separator = head->separator;
    state->width = row->count;
    if (state->column != RF_NO_COLUMN)
        rf_head_skip(head, source, first + is_header);
    return status;
}

static rowfit_status read_layout(reader *state, rf_source *source, const char *column,
                                 const rowfit_input_options *ratings, rowfit_error *error)
{
    rowfit_text start = {0};
    rf_dialect usual = {0};
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES, &start, error);
    if (status != ROWFIT_OK || start.size == 0 || rf_text_starts(start, rf_text(RF_NPY_MAGIC)))
        return status;
    bool has_usual = ratings->separator && rf_separator_parse(ratings->separator, &usual, NULL) == ROWFIT_OK &&
                     usual.byte != ' ' && memchr(start.data, usual.byte, start.size);
    const rowfit_input_options input = {.separator = has_usual ? ratings->separator : NULL,
                                        .quoting = ratings->quoting};
    rf_head head = {0};
    rowfit_error cause = {0};
    if ((status = rf_source_expect_text(source, error)) != ROWFIT_OK)
        return status;
    if (rf_head_read(&head, source, &input, RF_KEY_AND_TEXT, &cause) == ROWFIT_OK)
        status = choose_column(state, source, &head, column, ratings->item_column, error);
    else if (column || cause.status != ROWFIT_E_INPUT) /* A list need not split into rows. */
        status = rf_error_copy(error, &cause);
    rf_head_release(&head);
    return status;
}

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return rf_cut_rows(state->separator, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    (void)slot;
    const reader *state = argument;
    rowfit_text fields[RF_HEAD_FIELDS];
    rf_row row = {.fields = fields, .capacity = RF_HEAD_FIELDS};
    rf_cursor text = {.text = chunk->text, .size = chunk->size, .separator = state->separator};
    /* In "7 The Long Walk", the words after the id are no columns. */
    const bool may_be_ragged = state->separator.byte == ' ' && state->column == 0;
    rowfit_status status = ROWFIT_OK;
    while (status == ROWFIT_OK && text.at < text.size) {
        if ((status = rf_split_row(&text, &row, error)) != ROWFIT_OK || row.filled == 0)
            continue;
        if (row.count != state->width && !may_be_ragged)
            status = rf_table_wrong_width(&row, state->width, state->separator, "separator", error);
        else if (rf_row_field(&row, state->column).size > 0)
            status = rf_list_add(state->items, fields[state->column], error);
    }
    chunk->lines = status == ROWFIT_OK ? text.lines : row.line;
    return status;
}

static rowfit_status check_memory(void *argument, size_t slot, rowfit_error *error)
{
    (void)slot;
    const reader *state = argument;
    return rf_memory_check(state->context, (double)rf_list_memory(state->items), "holding the list", error);
}

rowfit_status rowfit_items_read(rowfit_context *context, const char *path, const char *column,
                                const rowfit_input_options *ratings, rowfit_list **items, rowfit_error *error)
{
    rowfit_input_options adopted;
    rf_source source = {0};
    reader state = {.context = rf_context(context), .items = rf_alloc(1, sizeof *state.items), .column = RF_NO_COLUMN};
    const rf_chunk_reader steps = {.reader = &state, .cut = cut, .parse = parse, .merge = check_memory, .serial = true};
    rowfit_status status =
        state.items ? rf_options_adopt(rowfit_input_option_table(), ratings, &adopted, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = read_layout(&state, &source, column, &adopted, error);
    if (status == ROWFIT_OK)
        status = state.column == RF_NO_COLUMN ? rf_list_read(state.context, &source, state.items, error)
                                              : rf_chunks_read(state.context, &source, &steps, error);
    rf_source_close(&source);
    return rf_list_deliver(status, state.items, items);
}
