#include "formats/fvecs.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "data/matrix_blocks.h"
#include "formats/npy.h"
#include "io/decoder.h"
#include "store/safetensors.h"

enum { WORD = sizeof(int32_t), SAMPLE_BYTES = 64 << 10, BLOCK_BYTES = 1 << 20 };
enum { LONGEST_ROW = (1 << 24) - 1 }; /* So the fourth byte of a file is NUL, which no text has. */

static int32_t word_at(const char *bytes)
{
    int32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool is_length(int32_t word)
{
    return word > 0 && word <= LONGEST_ROW;
}

/* Whether the first length comes again after a row of such values, or the file ends there. */
static bool has_second_row(rowfit_text start, size_t value_bytes)
{
    const size_t next = WORD + value_bytes * (size_t)word_at(start.data);
    return next == start.size || (next + WORD <= start.size && word_at(start.data + next) == word_at(start.data));
}

/* A third row is looked at too: the last byte of 1.0 and the first three of 0.0 spell a length of 63. */
static bool has_rows_of_bytes(rowfit_text start)
{
    const size_t row_bytes = WORD + (size_t)word_at(start.data);
    return row_bytes < start.size && has_second_row(start, 1) &&
           (2 * row_bytes + WORD > start.size || has_second_row(rf_text_from(start, row_bytes), 1));
}

/* The words of a sample's values, by what they would be as floats. */
typedef struct {
    size_t nonzero;
    size_t extreme; /* Beyond 1e29 or within 1e-29, or NaN: so are all integers of up to 28 bits. */
    size_t usual;   /* From 1/128 on, and not below -128: no integer of up to a billion is. */
} value_counts;

static value_counts count_values(rowfit_text start)
{
    enum { SMALL_INTEGER = 1 << 28, LARGE_INTEGER = 0x3c000000 };
    const size_t row_words = 1 + (size_t)word_at(start.data);
    value_counts found = {0};
    for (size_t i = 0; i < start.size / WORD; i++) {
        const int64_t size = i % row_words == 0 ? 0 : llabs(word_at(start.data + i * WORD));
        found.nonzero += size > 0;
        found.extreme += size > 0 && size < SMALL_INTEGER;
        found.usual += size >= LARGE_INTEGER;
    }
    return found;
}

static bool has_many_extremes(value_counts found)
{
    return 8 * found.extreme > found.nonzero;
}

/* A first row that is cut, longer than the sample, or followed by one of another length is judged by its values. */
bool rf_starts_as_vecs(rowfit_text start)
{
    if (start.size <= WORD || !is_length(word_at(start.data)) || rf_starts_as_rowfit_file(start) ||
        rf_starts_as_plain_tensors(start))
        return false;
    if (has_second_row(start, WORD) || has_rows_of_bytes(start))
        return true;
    if (rf_decoder_find(start, &(const rf_decoder *){NULL}) == RF_MAGIC_PRESENT) /* Gzip's also spells a length. */
        return false;
    const size_t next = WORD * (1 + (size_t)word_at(start.data));
    const value_counts found = count_values((rowfit_text){start.data, RF_MIN(start.size, next)});
    if (next + WORD <= start.size && !is_length(word_at(start.data + next)))
        return false;
    return found.nonzero == 0 ? start.size >= SAMPLE_BYTES && next > start.size : !has_many_extremes(found);
}

static bool has_extension(const rf_source *source, const char *extension)
{
    const char *slash = strrchr(source->name.text, '/');
    return strstr(slash ? slash : source->name.text, extension) != NULL;
}

/* Integers of over 30 bits are good floats too, so the name may also speak against floats. */
static rowfit_status expect_floats(const rf_source *source, rowfit_text start, rowfit_error *error)
{
    const value_counts found = count_values(start);
    const bool has_bytes = has_extension(source, ".bvecs") || has_rows_of_bytes(start);
    if (has_bytes || has_extension(source, ".ivecs") || (has_many_extremes(found) && found.usual == 0))
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                          "holds vectors of %s, not of floats (.fvecs); save them as .npy",
                          has_bytes ? "bytes (.bvecs)" : "integers (.ivecs)");
    return ROWFIT_OK;
}

typedef struct {
    const rowfit_context *context;
    rf_source *source;
    rowfit_matrix *matrix;
    size_t row_bytes;
    double expansion;
    uint64_t row; /* The next one, in the file. */
} reader;

/* Where the first row starts from a stored byte on. In a compressed file that is a guess, which every process makes
 * alike; files.h says what happens if one does not. */
static uint64_t row_start_from(const reader *state, uint64_t stored)
{
    const double rows = ceil((double)stored * state->expansion / (double)state->row_bytes);
    return (uint64_t)RF_MIN(rows, (double)RF_MAX_ROWS) * state->row_bytes;
}

static rowfit_status add_rows(reader *state, const float *block, size_t size, rf_array *numbers, rowfit_error *error)
{
    const size_t columns = numbers->columns, rows = size / state->row_bytes;
    rowfit_status status = rf_array_check(state->context, false, state->row + rows, columns,
                                          (double)(numbers->rows + rows) * (double)columns, error);
    if (status == ROWFIT_OK)
        status = rf_array_reserve(numbers, rows, rows * columns, error);
    for (size_t at = 0; at < size && status == ROWFIT_OK; at += state->row_bytes, state->row++) {
        const int32_t length = size - at >= WORD ? word_at((const char *)block + at) : (int32_t)columns;
        if (length != (int32_t)columns)
            return rf_fail(error, ROWFIT_E_INPUT, "row %" PRIu64 " has length %" PRId32 ", but the first has %zu",
                           state->row + 1, length, columns);
        if (size - at < state->row_bytes)
            return rf_fail(error, ROWFIT_E_INPUT, "the file is truncated in row %" PRIu64, state->row + 1);
        const rowfit_vector cells = {NULL, block + at / WORD + 1, columns};
        memcpy(numbers->values + numbers->rows++ * columns, cells.values, columns * sizeof(float));
        status = rf_vector_check_finite(cells, state->row, error);
    }
    return status;
}

/* Makes the rows that come next in a plain file the matrix's, where they lie. They are still to be checked. */
static rowfit_status attach_rows(const reader *state, uint64_t bytes, rowfit_error *error)
{
    const rf_source *source = state->source;
    rf_array *numbers = &state->matrix->numbers;
    const rowfit_status status = rf_matrix_spill_if_needed(state->matrix, state->context, (double)bytes, error);
    if (status != ROWFIT_OK)
        return status;
    numbers->rows = bytes / state->row_bytes;
    return rf_disk_attach(numbers->disk_values, source->file, &source->name, rf_source_offset(source) + WORD,
                          rf_array_cells(numbers),
                          &(const rf_disk_layout){WORD, .row_cells = numbers->columns, .row_gap = WORD}, error);
}

static rowfit_status read_rows(reader *state, uint64_t bytes, rowfit_error *error)
{
    rowfit_matrix *matrix = state->matrix;
    const size_t streamed = rf_npy_streamed_cells(state->context);
    const size_t most = RF_MAX(RF_MIN(BLOCK_BYTES, streamed * WORD) / state->row_bytes, 1) * state->row_bytes;
    float *block = rf_alloc(most, 1);
    rowfit_status status = block ? ROWFIT_OK : rf_out_of_memory(error);
    const uint64_t stored =
        RF_MIN(bytes, state->source->size - RF_MIN(rf_source_offset(state->source), state->source->size));
    const bool stays =
        stored > 0 && rf_source_holds(state->source, stored) && rf_matrix_should_spill(matrix, (double)stored);
    rf_array part = {.columns = matrix->numbers.columns}; /* For rows on their way to disk. */
    if (status == ROWFIT_OK && stays)
        status = attach_rows(state, stored, error);
    for (size_t got = most; status == ROWFIT_OK && got == most; bytes -= got) {
        status = rf_is_cancelled(state->context)
                     ? rf_cancelled(error)
                     : rf_source_read(state->source, (char *)block, RF_MIN(most, bytes), &got, error);
        part.rows = 0;
        if (status == ROWFIT_OK &&
            (status = add_rows(state, block, got, matrix->is_on_disk ? &part : &matrix->numbers, error)) != ROWFIT_OK)
            rf_error_locate(error, state->source->name.text, 0);
        if (status == ROWFIT_OK && !stays)
            status = matrix->is_on_disk ? rf_array_append(&matrix->numbers, &part, error)
                                        : rf_matrix_spill_if_needed(matrix, state->context, (double)most, error);
        if (status == ROWFIT_OK && matrix->sink && rf_array_cells(&matrix->numbers) + most / WORD > streamed)
            status = matrix->sink->take(matrix->sink, matrix, error);
    }
    free(block);
    rf_array_release(&part);
    return status;
}

/* Sees that the first row is all there, before a block is allocated for rows of its length. */
static rowfit_status read_start(reader *state, rowfit_error *error)
{
    rf_source *source = state->source;
    rowfit_text start = {0};
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES, &start, error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_starts_as_vecs(start))
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "is not an .fvecs file");
    if ((status = expect_floats(source, start, error)) != ROWFIT_OK)
        return status;
    state->matrix->numbers.columns = (size_t)word_at(start.data);
    state->row_bytes = WORD * (1 + state->matrix->numbers.columns);
    if ((status = rf_memory_check(state->context, 3.0 * (double)state->row_bytes, "reading a row", error)) == ROWFIT_OK)
        status = rf_source_peek(source, state->row_bytes, &start, error);
    else
        rf_error_locate(error, source->name.text, 0);
    if (status == ROWFIT_OK && start.size < state->row_bytes)
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "the file is truncated in row 1");
    return status;
}

rowfit_status rf_fvecs_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix,
                            rowfit_error *error)
{
    reader state = {.context = context, .source = source, .matrix = matrix};
    rf_window *window = &source->window;
    rowfit_status status = read_start(&state, error);
    if (status == ROWFIT_OK && window->to - window->from < window->of)
        status = rf_source_expansion(source, &state.expansion, error);
    if (status != ROWFIT_OK)
        return status;
    if (!window->knows_begin)
        window->begin = row_start_from(&state, window->from);
    window->end = window->to == window->of ? RF_SOURCE_END : RF_MAX(row_start_from(&state, window->to), window->begin);
    state.row = window->begin / state.row_bytes;
    status = rf_source_seek(source, rf_source_offset(source) + window->begin, error);
    return status == ROWFIT_OK ? read_rows(&state, window->end - window->begin, error) : status;
}
