#include "read/matrix_table.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "data/column_names.h"
#include "formats/matrix_chunks.h"
#include "read/matrix_columns.h"
#include "table/cell.h"

typedef struct {
    const rf_kernels *kernels;
    rf_matrix_layout layout;
    bool *is_data;                   /* For each column, whether it goes into the numbers. */
    atomic_size_t headers, comments; /* Those that were skipped. */
    atomic_size_t swallowers;        /* See may_have_swallowed_rows(). */
} reader;

static bool repeats_header(const rf_matrix_layout *layout, const rf_row *row)
{
    size_t same = 0, count = layout->header.count;
    while (same < RF_MIN(count, row->count) && rf_text_equals(row->fields[same], rf_list_at(&layout->header, same)))
        same++;
    return count > 0 && same == count;
}

/* Whether a row has the table's width, but for empty fields at its end. */
static bool fits(const rf_row *row, size_t width)
{
    size_t filled = 0;
    for (size_t column = 0; row->count > width && column < width; column++)
        filled += row->fields[column].size > 0;
    return row->count == width || (row->count > width && filled == row->filled);
}

static rowfit_status refuse_cell(rf_cell_kind kind, rowfit_text cell, size_t column, rowfit_error *error)
{
    if (kind == RF_CELL_MISSING)
        return rf_fail(error, ROWFIT_E_INPUT, "the value in column %zu is missing; fill it in, or remove the row",
                       column + 1);
    if (kind != RF_CELL_TEXT || rf_cell_is_formatted(cell))
        return rf_cell_refuse(kind, cell, column, error);
    return rf_fail(error, ROWFIT_E_INPUT,
                   "\"%s\" in column %zu is not a number; a column of text needs --label-column, --id-column or "
                   "--text-column, and lines of text need --format text",
                   rf_show(cell).text, column + 1);
}

static rowfit_status add_numbers(const reader *state, const rowfit_text *fields, rf_array *numbers, rowfit_error *error)
{
    const rf_matrix_layout *layout = &state->layout;
    rowfit_status status = rf_array_reserve(numbers, 1, numbers->columns, error);
    if (status != ROWFIT_OK)
        return status;
    float *value = numbers->values + rf_array_cells(numbers);
    for (size_t column = 0; column < layout->width; column++) {
        if (column < layout->margin && fields[column].size > 0 && column != layout->label && column != layout->id)
            return rf_fail(error, ROWFIT_E_INPUT, "column %zu has a value here, but is missing in the rows above",
                           column + 1);
        if (!state->is_data[column])
            continue;
        if (rf_parse_float(fields[column], '.', value) != RF_NUMBER) {
            rf_cell_kind kind = rf_cell_read_matrix(fields[column], layout->decimal_comma, value);
            if (kind != RF_CELL_NUMBER)
                return refuse_cell(kind, fields[column], column, error);
        }
        value++;
    }
    numbers->rows++;
    return ROWFIT_OK;
}

static rowfit_status add_row(const reader *state, const rowfit_text *fields, rowfit_matrix *part, rowfit_error *error)
{
    const rf_matrix_layout *layout = &state->layout;
    rowfit_status status = part->is_text ? rf_words_add_document(&part->documents, fields[layout->text], error)
                                         : add_numbers(state, fields, &part->numbers, error);
    if (status == ROWFIT_OK && layout->label != RF_NO_COLUMN) {
        rowfit_text label = fields[layout->label];
        status = rf_check_id(label, "label", error);
        if (status == ROWFIT_OK && label.size > 0)
            status = rf_words_add(&part->labels, label, error);
        if (status == ROWFIT_OK)
            status = rf_words_end_row(&part->labels, error);
    }
    if (status == ROWFIT_OK && layout->id != RF_NO_COLUMN) {
        status = rf_check_id(fields[layout->id], "row name", error);
        if (status == ROWFIT_OK)
            status = rf_list_add(&part->row_names, fields[layout->id], error);
    }
    return status;
}

/* The fast path: splits a row that has no quotes. */
static bool split_plain(rf_cursor *table, rf_row *row)
{
    size_t next = rf_split_plain_row(table, row->fields, row->capacity);
    if (!next)
        return false;
    row->count = row->capacity;
    row->filled = 0;
    for (size_t column = 0; column < row->count; column++) {
        row->fields[column] = rf_text_trim(row->fields[column]);
        row->filled += row->fields[column].size > 0;
    }
    table->at = next;
    row->line = ++table->lines;
    return true;
}

/* A row's name or label, or a spreadsheet's error, may start with the same sign. Its row fits, and has a number. */
static bool is_comment(const rf_matrix_layout *layout, const rf_row *row)
{
    rowfit_text first = row->fields[0];
    if (layout->text != RF_NO_COLUMN || first.size == 0 || (first.data[0] != '#' && first.data[0] != '%'))
        return false;
    float value = 0;
    size_t numbers = 0;
    for (size_t column = 0; column < RF_MIN(row->count, layout->width); column++)
        numbers += rf_cell_read_matrix(row->fields[column], true, &value) != RF_CELL_TEXT;
    bool may_be_error = first.size > 1 && first.data[1] >= 'A' && first.data[1] <= 'Z'; /* #N/A or #DIV/0! */
    return !fits(row, layout->width) || numbers == 0 || (rf_holds_number(layout, 0) && !may_be_error);
}

/* A stray quote in a file that was written without quoting takes in the rows up to the next one. */
static bool may_have_swallowed_rows(const rf_matrix_layout *layout, const rf_row *row)
{
    rowfit_text text = rf_row_field(row, layout->text);
    return layout->separator.byte == '\t' && memchr(text.data, '\t', text.size) && memchr(text.data, '\n', text.size);
}

/* pandas writes one as "" where it is the only column. */
static bool is_empty_document(const rf_matrix_layout *layout, const rf_row *row)
{
    return layout->text == 0 && layout->width == 1 && row->count == 1 && row->fields[0].data[0] == '"';
}

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return rf_cut_rows(state->layout.separator, text, size);
}

static rowfit_status parse(void *argument, rf_chunk *chunk, rowfit_matrix *part, rowfit_error *error)
{
    reader *state = argument;
    const rf_matrix_layout *layout = &state->layout;
    rf_cursor table = rf_cursor_start(chunk, layout->separator, state->kernels);
    rf_row row = {.fields = rf_alloc(layout->width, sizeof *row.fields), .capacity = layout->width};
    rowfit_status status = row.fields ? ROWFIT_OK : rf_out_of_memory(error);
    while (status == ROWFIT_OK && table.at < table.size) {
        if (!split_plain(&table, &row))
            status = rf_split_row(&table, &row, error);
        if (status != ROWFIT_OK || (row.filled == 0 && !is_empty_document(layout, &row)))
            continue;
        if (table.lines > row.line && may_have_swallowed_rows(layout, &row))
            state->swallowers++;
        if (layout->header_is_text && repeats_header(layout, &row))
            state->headers++;
        else if (is_comment(layout, &row))
            state->comments++;
        else if (!fits(&row, layout->width))
            status = rf_table_wrong_width(&row, layout->width, layout->separator, "separator", error);
        else
            status = add_row(state, row.fields, part, error);
    }
    chunk->lines = status == ROWFIT_OK ? table.lines : row.line;
    free(row.fields);
    return status;
}

/* If none of the names is known, all columns stay, for the model to say what it lacks. */
static rowfit_status choose_data(reader *state, const rowfit_list *trained, rowfit_error *error)
{
    const rf_matrix_layout *layout = &state->layout;
    bool *is_data = state->is_data = rf_alloc(layout->width, sizeof *is_data), has_known = false;
    rowfit_status status = is_data ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK && trained && trained->count > 0)
        status = rf_column_names_known(trained, &layout->header, is_data + layout->header_is_short, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t column = 0; column < layout->width; column++)
        has_known |= is_data[column] && rf_holds_number(layout, column);
    for (size_t column = 0; column < layout->width; column++)
        is_data[column] = (is_data[column] || !has_known) && rf_holds_number(layout, column);
    return ROWFIT_OK;
}

static rowfit_status name_columns(const reader *state, rowfit_matrix *matrix, rowfit_error *error)
{
    const rf_matrix_layout *layout = &state->layout;
    rowfit_status status = ROWFIT_OK;
    for (size_t column = 0; column < layout->width && status == ROWFIT_OK; column++) {
        if (!state->is_data[column])
            continue;
        matrix->numbers.columns++;
        if (layout->header.count > 0) /* Below a short header, column 0 holds no numbers. */
            status = rf_list_add(&matrix->column_names, rf_list_at(&layout->header, column - layout->header_is_short),
                                 error);
    }
    return status;
}

static bool ends_with_totals(const rowfit_matrix *matrix, const rf_window *window)
{
    static const char *const names[] = {"total", "totals", "total:", "grand total", "sum", "mean", "average", NULL};
    const rowfit_list *rows = &matrix->row_names;
    bool has_end = window->to == window->of || window->end == RF_SOURCE_END;
    return !matrix->is_text && has_end && rows->count > (window->from == 0) &&
           rf_text_among(rf_list_at(rows, rows->count - 1), names);
}

rowfit_status rf_matrix_table_read(const rowfit_context *context, rf_source *source,
                                   const rowfit_input_options *options, const rowfit_list *trained,
                                   rowfit_matrix *matrix, rowfit_error *error)
{
    reader state = {.kernels = rf_kernels_for(context->isa)};
    matrix->is_text = options->text_column != NULL;
    rowfit_status status = rf_matrix_layout_read(&state.layout, context, source, options, error);
    if (status == ROWFIT_OK)
        status = choose_data(&state, trained, error);
    if (status == ROWFIT_OK)
        status = name_columns(&state, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_chunks_read(context, source, &(const rf_row_reader){&state, cut, parse}, matrix, error);
    if (status == ROWFIT_OK) {
        const char *name = source->name.text;
        rf_warn_count(context, name, "skipped ", state.headers, "repeated header", "");
        rf_warn_count(context, name, "skipped ", state.comments, "comment", "");
        rf_warn_count(context, name, "", state.swallowers, "quoted document",
                      " with line ends and tabs inside; if quotes are plain text, give --no-quoting");
    }
    if (status == ROWFIT_OK && ends_with_totals(matrix, &source->window))
        rf_say(context, ROWFIT_WARNING, "%s: the last row is read as data; if it holds totals, remove it",
               source->name.text);
    rf_list_release(&state.layout.header);
    free(state.is_data);
    return status;
}
