#include "formats/mtx.h"

#include <inttypes.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/number.h"
#include "data/rows.h"
#include "formats/print.h"
#include "formats/stored_cells.h"
#include "io/lines.h"
#include "table/cell.h"

typedef struct {
    rf_coordinate *cells; /* In the array format, only their values. */
    size_t count, capacity;
} cell_list;

typedef struct {
    const rowfit_context *context;
    rf_source *source;
    char ending;
    bool as_stored;
    bool is_array, is_pattern;
    float mirror; /* What an entry is multiplied by across the diagonal; 0 in a general matrix. */
    uint64_t rows, columns, declared, found;
    cell_list all, *slots;
} reader;

static bool is_word(rowfit_text word, const char *wanted)
{
    return rf_text_among(word, (const char *[]){wanted, NULL});
}

/* Takes the banner's first word off a line. */
static bool take_banner(rowfit_text *line)
{
    static const char banner[] = "matrixmarket";
    size_t signs = 0;
    while (signs < line->size && line->data[signs] == '%')
        signs++;
    *line = rf_text_from(*line, signs);
    rowfit_text word = rf_text_take_word(line);
    word.size =
        RF_MIN(word.size, sizeof banner - 1); /* A banner that is broken after this must not pass for a comment. */
    return signs > 0 && is_word(word, banner);
}

bool rf_starts_as_mtx(rowfit_text start)
{
    start = rf_text_trim(rf_skip_byte_order_mark(start));
    return take_banner(&start);
}

static rowfit_status parse_banner(reader *state, rowfit_text line, rowfit_error *error)
{
    static const char *const reals[] = {"real", "double", "integer", "unsigned-integer", NULL};
    static const char *const symmetric[] = {"symmetric", "hermitian", NULL}; /* SciPy writes both for reals. */
    bool has_banner = take_banner(&line);
    rowfit_text object = rf_text_take_word(&line), layout = rf_text_take_word(&line);
    rowfit_text field = rf_text_take_word(&line), symmetry = rf_text_take_word(&line);
    state->is_array = is_word(layout, "array");
    state->is_pattern = is_word(field, "pattern") && !state->is_array;
    state->mirror = is_word(symmetry, "skew-symmetric") ? -1.0F : rf_text_among(symmetry, symmetric) ? 1.0F : 0;
    if (is_word(field, "complex"))
        return rf_fail(error, ROWFIT_E_INPUT, "complex values are not supported");
    if (!has_banner || !is_word(object, "matrix") || (!state->is_array && !is_word(layout, "coordinate")) ||
        (!state->is_pattern && !rf_text_among(field, reals)) || (state->mirror == 0 && !is_word(symmetry, "general")))
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the banner should be \"%%%%MatrixMarket matrix\", then coordinate or array, then real, integer "
                       "or pattern, then general, symmetric or skew-symmetric");
    return state->is_array && state->as_stored ? rf_stored_cells_refuse_dense(error) : ROWFIT_OK;
}

static rowfit_status parse_sizes(reader *state, rowfit_text line, rowfit_error *error)
{
    if (!rf_parse_unsigned(rf_text_take_word(&line), &state->rows) ||
        !rf_parse_unsigned(rf_text_take_word(&line), &state->columns) ||
        (!state->is_array && !rf_parse_unsigned(rf_text_take_word(&line), &state->declared)) || line.size > 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the line of sizes should give the rows%s",
                       state->is_array ? " and the columns" : ", the columns and the entries");
    if (state->mirror != 0 && state->rows != state->columns)
        return rf_fail(error, ROWFIT_E_INPUT, "a symmetric matrix must be square");
    if (state->is_array && state->mirror == 0)
        state->declared = state->rows * state->columns;
    else if (state->is_array)
        state->declared = state->rows * (state->rows + 1) / 2 - (state->mirror < 0 ? state->rows : 0);
    rowfit_status status = rf_array_check(state->context, !state->is_array, state->rows, state->columns, 0, error);
    return status == ROWFIT_OK
               ? rf_declared_size_check(state->context, state->rows, "row", (double)state->declared, error)
               : status;
}

static rowfit_status read_head(reader *state, rowfit_error *error)
{
    rf_source *source = state->source;
    for (bool has_banner = false;;) {
        rowfit_text line = {0};
        rowfit_status status = rf_lines_read(source, state->ending, &line, error);
        if (status != ROWFIT_OK)
            return status;
        if (!line.data)
            return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "the file is truncated: it has no sizes");
        if (line.size == 0 || (has_banner && line.data[0] == '%'))
            continue;
        status = has_banner ? parse_sizes(state, line, error) : parse_banner(state, line, error);
        if (status != ROWFIT_OK)
            rf_error_locate(error, source->name.text, source->lines);
        if (status != ROWFIT_OK || has_banner)
            return status;
        has_banner = true;
    }
}

static rowfit_status take_index(rowfit_text *line, const char *name, uint64_t limit, uint32_t *index,
                                rowfit_error *error)
{
    rowfit_text word = rf_text_take_word(line);
    uint64_t number = 0;
    if (!rf_parse_unsigned(word, &number) || number == 0 || number > limit)
        return rf_fail(error, ROWFIT_E_INPUT, "the %s index \"%s\" is not between 1 and %" PRIu64, name,
                       rf_show(word).text, limit);
    *index = (uint32_t)(number - 1);
    return ROWFIT_OK;
}

static rowfit_status take_entry(const reader *state, rowfit_text *line, rf_coordinate *cell, rowfit_error *error)
{
    *cell = (rf_coordinate){.value = 1};
    rowfit_status status = state->is_array ? ROWFIT_OK : take_index(line, "row", state->rows, &cell->row, error);
    if (status == ROWFIT_OK && !state->is_array)
        status = take_index(line, "column", state->columns, &cell->column, error);
    if (status == ROWFIT_OK && !state->is_pattern) {
        rowfit_text word = rf_text_take_word(line);
        rf_cell_kind kind = rf_cell_read(word, (rf_cell_rules){0}, &cell->value);
        if (kind != RF_CELL_NUMBER)
            return rf_cell_refuse(kind, word, state->is_array ? 0 : 2, error);
    }
    if (status == ROWFIT_OK && !state->is_array && line->size > 0)
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" follows a whole entry", rf_show(rf_text_trim(*line)).text);
    return status;
}

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return rf_lines_cut(state->ending, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    const reader *state = argument;
    cell_list own = state->slots[slot];
    own.count = 0;
    rowfit_status status = ROWFIT_OK;
    rf_fp_mode mode = rf_fp_enter_gradual();
    for (rowfit_text rest = {chunk->text, chunk->size}; rest.size > 0 && status == ROWFIT_OK; chunk->lines++) {
        rowfit_text line = rf_lines_take(&rest, state->ending);
        while (line.size > 0 && line.data[0] != '%' && status == ROWFIT_OK)
            status = rf_reserve(&own.cells, &own.capacity, own.count + 1, sizeof *own.cells)
                         ? take_entry(state, &line, own.cells + own.count++, error)
                         : rf_out_of_memory(error);
    }
    rf_fp_restore(mode);
    state->slots[slot] = own;
    return status;
}

static rowfit_status wrong_count(const reader *state, rowfit_error *error)
{
    bool has_more = state->found > state->declared;
    return rf_fail_at(error, ROWFIT_E_INPUT, state->source->name.text, 0,
                      "the file declares %" PRIu64 " %s, but has %s", state->declared,
                      state->declared == 1 ? "entry" : "entries",
                      has_more ? "more" : rf_format_double((double)state->found, (char[RF_NUMBER_SIZE]){0}));
}

static rowfit_status merge(void *argument, size_t slot, rowfit_error *error)
{
    reader *state = argument;
    const cell_list *own = state->slots + slot;
    cell_list *all = &state->all;
    bool mirrors = state->mirror != 0 && !state->is_array;
    size_t most = all->count + own->count * (1 + mirrors);
    if ((state->found += own->count) > state->declared)
        return wrong_count(state, error);
    if (!rf_reserve(&all->cells, &all->capacity, most, sizeof *all->cells))
        return rf_out_of_memory(error);
    for (size_t i = 0; i < own->count; i++) {
        const rf_coordinate *cell = own->cells + i;
        all->cells[all->count++] = *cell;
        if (mirrors && cell->row != cell->column)
            all->cells[all->count++] = (rf_coordinate){cell->column, cell->row, state->mirror * cell->value};
    }
    double bytes = (double)all->count * (sizeof *all->cells + sizeof(uint32_t) + sizeof(float));
    return rf_memory_check(state->context, bytes, "reading the matrix", error);
}

/* The values run down the columns; in a symmetric matrix, from the diagonal or from just below it. */
static rowfit_status fill_dense(const reader *state, rf_array *array, rowfit_error *error)
{
    rowfit_status status = rf_array_create_dense(array, state->context, state->rows, state->columns, error);
    for (size_t column = 0, at = 0; at < state->all.count && status == ROWFIT_OK; column++) {
        for (size_t row = state->mirror == 0 ? 0 : column + (state->mirror < 0); row < array->rows; row++, at++) {
            if (state->mirror != 0)
                array->values[column * array->columns + row] = state->mirror * state->all.cells[at].value;
            array->values[row * array->columns + column] = state->all.cells[at].value;
        }
    }
    return status;
}

static rowfit_status fill(const reader *state, rf_array *array, rowfit_error *error)
{
    const cell_list *all = &state->all;
    if (state->is_array)
        return fill_dense(state, array, error);
    if (state->as_stored)
        return rf_stored_cells_from_entries(array, state->context, state->rows, state->columns, all->cells, all->count,
                                            error);
    return rf_array_from_entries(array, state->context, state->rows, state->columns, all->cells, all->count, error);
}

static rowfit_status read_matrix(const rowfit_context *context, rf_source *source, bool as_stored,
                                 rowfit_matrix *matrix, rowfit_error *error)
{
    size_t slots = rf_chunk_slots(context);
    reader state = {
        .context = context, .source = source, .as_stored = as_stored, .slots = rf_alloc(slots, sizeof *state.slots)};
    const rf_chunk_reader steps = {.reader = &state, .cut = cut, .parse = parse, .merge = merge};
    rowfit_status status = state.slots ? rf_lines_ending(source, &state.ending, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = read_head(&state, error);
    if (status == ROWFIT_OK)
        status = rf_chunks_read(context, source, &steps, error);
    if (status == ROWFIT_OK && state.found < state.declared)
        status = wrong_count(&state, error);
    if (status == ROWFIT_OK && (status = fill(&state, &matrix->numbers, error)) != ROWFIT_OK)
        rf_error_locate(error, source->name.text, 0);
    matrix->numbering = RF_FROM_1;
    for (size_t i = 0; state.slots && i < slots; i++)
        free(state.slots[i].cells);
    free(state.slots);
    free(state.all.cells);
    return status;
}

rowfit_status rf_mtx_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix, rowfit_error *error)
{
    return read_matrix(context, source, false, matrix, error);
}

rowfit_status rf_mtx_read_stored(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix,
                                 rowfit_error *error)
{
    return read_matrix(context, source, true, matrix, error);
}

rowfit_status rf_mtx_write(const rowfit_context *context, const rowfit_matrix *matrix, rowfit_output *output,
                           rowfit_error *error)
{
    const rf_array *numbers = &matrix->numbers;
    rowfit_status status = rf_print(output, error, "%%%%MatrixMarket matrix %s real general\n%zu %zu",
                                    numbers->sparse ? "coordinate" : "array", numbers->rows, numbers->columns);
    if (status == ROWFIT_OK)
        status = numbers->sparse ? rf_print(output, error, " %zu\n", rf_array_cells(numbers))
                                 : rf_print(output, error, "\n");
    for (size_t column = 0; !numbers->sparse && column < numbers->columns; column++)
        for (size_t row = 0; row < numbers->rows && status == ROWFIT_OK; row++) {
            float value = 0;
            rf_array_copy(numbers, row, (rf_range){column, column + 1}, &value);
            status =
                rf_is_cancelled(context) ? rf_cancelled(error) : rf_print(output, error, RF_EXACT_FLOAT "\n", value);
        }
    for (size_t row = 0; numbers->sparse && row < numbers->rows && status == ROWFIT_OK; row++) {
        rowfit_vector cells = rf_array_row(numbers, row);
        status = rf_is_cancelled(context) ? rf_cancelled(error) : ROWFIT_OK;
        for (size_t i = 0; i < cells.count && status == ROWFIT_OK; i++)
            status = rf_print(output, error, "%zu %zu " RF_EXACT_FLOAT "\n", row + 1, rf_vector_index(cells, i) + 1,
                              cells.values[i]);
    }
    return status;
}
