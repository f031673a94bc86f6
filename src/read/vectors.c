/* Reading a file of word vectors, in parallel chunks. */
#include <inttypes.h>

#include "base/exact.h"
#include "base/hash.h"
#include "data/tokens.h"
#include "data/vectors.h"
#include "formats/word_vectors.h"
#include "io/lines.h"
#include "read/detect.h"
#include "table/cell.h"

/* What one chunk holds. */
typedef struct {
    _Alignas(RF_CACHE_LINE) rowfit_list words; /* Those that are wanted, with their values. */
    rf_array values;
    uint64_t records, digest; /* Of all, wanted or not. */
} part;

typedef struct {
    const rowfit_context *context;
    rf_vectors_format format;
    const rf_strings *words; /* Of the documents, or NULL if all are wanted. */
    rf_words tokens;         /* Of those words. */
    part *parts;
    rowfit_vectors *vectors;
    uint64_t records, repeats;
} reader;

static size_t cut(void *argument, const char *text, size_t size)
{
    const rf_vectors_format *format = &((const reader *)argument)->format;
    if (!format->is_binary)
        return rf_lines_cut(format->ending, text, size);
    rowfit_text rest = {text, size}, word;
    while (rf_vectors_take_record(&rest, format->dim, &word))
        continue;
    return size - rest.size;
}

/* Ends a record whose values stand after the part's last row. */
static rowfit_status keep(const reader *state, part *own, rowfit_text word, rowfit_error *error)
{
    const float *values = own->values.values + rf_array_cells(&own->values);
    own->digest += rf_hash(values, state->format.dim * sizeof *values, rf_hash(word.data, word.size, 0));
    own->records++;
    rowfit_status status = rf_check_id(word, "word", error);
    if (status != ROWFIT_OK || (state->words && rf_strings_find(state->words, word) == RF_ABSENT &&
                                rf_strings_find(&state->tokens.strings, word) == RF_ABSENT))
        return status;
    own->values.rows++;
    return rf_list_add(&own->words, word, error);
}

static rowfit_status make_room(part *own, float **values, rowfit_error *error)
{
    rowfit_status status = rf_array_reserve(&own->values, 1, own->values.columns, error);
    *values = status == ROWFIT_OK ? own->values.values + rf_array_cells(&own->values) : NULL;
    return status;
}

static rowfit_status parse_text(const reader *state, rf_chunk *chunk, part *own, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (rowfit_text rest = {chunk->text, chunk->size}; rest.size > 0 && status == ROWFIT_OK; chunk->lines++) {
        const char *start = rest.data;
        rowfit_text line = rf_lines_take(&rest, state->format.ending), word;
        float *values = NULL;
        if (line.size == 0 || (status = make_room(own, &values, error)) != ROWFIT_OK)
            continue;
        /* A corpus leaves byte-order marks in some words. Only files with no header can have been joined. */
        if (state->format.has_header &&
            rf_text_starts((rowfit_text){start, (size_t)(line.data - start)}, RF_BYTE_ORDER_MARK))
            line = (rowfit_text){start, line.size + (size_t)(line.data - start)};
        else if (line.data > start && rf_is_space(line.data[-1]))
            line = (rowfit_text){line.data - 1, line.size + 1};
        status = rf_vectors_parse_line(line, state->format.dim, &word, values, error);
        if (status == ROWFIT_OK)
            status = keep(state, own, word, error);
    }
    return status;
}

static rowfit_status parse_binary(const reader *state, const rf_chunk *chunk, part *own, rowfit_error *error)
{
    const size_t dim = state->format.dim;
    rowfit_text rest = {chunk->text, chunk->size}, word;
    for (const char *bytes; (bytes = rf_vectors_take_record(&rest, dim, &word));) {
        float *values = NULL;
        rowfit_status status = rf_vectors_check_word(word, chunk->text + chunk->size, dim, error);
        if (status == ROWFIT_OK)
            status = make_room(own, &values, error);
        if (status != ROWFIT_OK)
            return status;
        memcpy(values, bytes, dim * sizeof *values);
        status = rf_all_finite(values, dim)
                     ? keep(state, own, word, error)
                     : rf_fail(error, ROWFIT_E_INPUT, "the binary vector of \"%s\" has a NaN or infinite value",
                               rf_show(word).text);
        if (status != ROWFIT_OK)
            return status;
    }
    return rest.size == 0
               ? ROWFIT_OK
               : rf_fail(error, ROWFIT_E_INPUT,
                         "the binary file is truncated at \"%s\", or its vectors are not %zu floats of 32 bits",
                         rf_show(word).text, dim);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    const reader *state = argument;
    part *own = state->parts + slot;
    own->values.columns = state->format.dim;
    own->values.rows = own->words.count = own->records = own->digest = 0;
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status =
        state->format.is_binary ? parse_binary(state, chunk, own, error) : parse_text(state, chunk, own, error);
    rf_fp_restore(mode);
    return status;
}

static rowfit_status merge(void *argument, size_t slot, rowfit_error *error)
{
    reader *state = argument;
    const part *own = state->parts + slot;
    rf_array *all = &state->vectors->values;
    size_t held = rf_strings_memory(&state->vectors->words) + rf_array_memory(all) + rf_array_memory(&own->values);
    rowfit_status status = rf_memory_check(state->context, (double)held, "holding the word vectors", error);
    if (status == ROWFIT_OK)
        status = rf_array_reserve(all, own->values.rows, rf_array_cells(&own->values), error);
    for (size_t i = 0; i < own->words.count && status == ROWFIT_OK; i++) {
        uint32_t number = 0;
        if ((status = rf_strings_add(&state->vectors->words, rf_list_at(&own->words, i), &number, error)) != ROWFIT_OK)
            break;
        if (number < all->rows)
            state->repeats++;
        else
            memcpy(all->values + all->rows++ * all->columns, rf_array_row(&own->values, i).values,
                   all->columns * sizeof *all->values);
    }
    state->records += own->records;
    state->vectors->file_digest += own->digest;
    return status;
}

static rowfit_status check_count(const reader *state, const char *name, rowfit_error *error)
{
    const rf_vectors_format *format = &state->format;
    if (format->has_header && state->records != format->declared)
        return rf_fail_at(error, ROWFIT_E_INPUT, name, 0, "the first line declares %s, but the file has %" PRIu64 "%s",
                          rf_show_count(format->declared, "word").text, state->records,
                          state->records < format->declared ? "; if it was truncated on purpose, correct that line"
                                                            : "");
    if (state->records == 0)
        return rf_fail_at(error, ROWFIT_E_INPUT, name, 0, "the file has no data rows");
    rf_warn_count(state->context, name, "skipped ", state->repeats, "repeated word", "; the first vector counts");
    return ROWFIT_OK;
}

static rowfit_status read_records(reader *state, rf_source *source, rowfit_error *error)
{
    size_t slots = rf_chunk_slots(state->context);
    rf_array *values = &state->vectors->values;
    if (!(state->parts = rf_alloc_aligned(slots, sizeof *state->parts)))
        return rf_out_of_memory(error);
    memset(state->parts, 0, slots * sizeof *state->parts);
    values->columns = state->format.dim;
    if (state->format.is_binary)
        source->lines = 0; /* So that no fault is given a line. */
    const rf_chunk_reader steps = {.reader = state, .cut = cut, .parse = parse, .merge = merge};
    rowfit_status status = rf_chunks_read(state->context, source, &steps, error);
    rf_shrink(&values->values, &values->value_capacity, rf_array_cells(values), sizeof *values->values);
    for (size_t slot = 0; slot < slots; slot++) {
        rf_list_release(&state->parts[slot].words);
        rf_array_release(&state->parts[slot].values);
    }
    free(state->parts);
    return status == ROWFIT_OK ? check_count(state, source->name.text, error) : status;
}

static rowfit_status read_source(reader *state, rf_source *source, rowfit_error *error)
{
    rf_file_prefix prefix;
    rowfit_status status = rf_file_prefix_take(&prefix, source, NULL, error);
    if (status == ROWFIT_OK)
        status = rf_vectors_format_read(&state->format, source, error);
    if (status == ROWFIT_OK)
        status = read_records(state, source, error);
    return rf_detect_explain(&prefix, RF_WANTS_VECTORS, status, error);
}

rowfit_status rowfit_vectors_read(rowfit_context *context, const char *path, const rowfit_matrix *documents,
                                  rowfit_vectors **vectors, rowfit_error *error)
{
    reader state = {.context = rf_context(context), .vectors = rf_alloc(1, sizeof *state.vectors)};
    rf_source source = {0};
    rowfit_status status = state.vectors ? rf_source_open(&source, path, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK && documents && (status = rf_expect_documents(documents, error)) == ROWFIT_OK) {
        state.words = &documents->documents.strings;
        status = rf_tokens_of_words(state.words, state.context, &state.tokens, error);
    }
    if (status == ROWFIT_OK)
        status = read_source(&state, &source, error);
    rf_source_close(&source);
    rf_words_release(&state.tokens);
    *vectors = status == ROWFIT_OK ? state.vectors : NULL;
    if (status != ROWFIT_OK)
        rowfit_vectors_free(state.vectors);
    return status;
}
