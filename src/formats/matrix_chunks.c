#include "formats/matrix_chunks.h"

#include <malloc.h>

#include "base/exact.h"
#include "base/memory.h"

/* Rows with so many columns are longer than a chunk. A thread then holds a row's text, its fields and several parsed
 * rows, and all threads together may take one part in BUFFER_PARTS of the memory. */
enum { WIDE = 1 << 16, THREAD_BYTES_PER_COLUMN = 64, BUFFER_PARTS = 4 };

typedef struct {
    const rowfit_context *context;
    const rf_row_reader *rows;
    rowfit_matrix *whole, *parts;
    rf_range *gaps; /* That each part has yet to fill. */
} reader;

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return state->rows->cut(state->rows->reader, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    const reader *state = argument;
    rowfit_matrix part = state->parts[slot]; /* On this thread's stack, it shares no cache line with another. */
    rf_word_queue queue = {.known = &state->whole->documents.strings, .kernels = rf_kernels_for(state->context->isa)};
    rf_matrix_clear(&part, &queue);
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status = state->rows->parse(state->rows->reader, chunk, &part, error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK)
        status = rf_words_flush(&part.documents, error);
    part.documents.queue = NULL;
    state->parts[slot] = part;
    return status;
}

static rowfit_status merge(void *argument, size_t slot, rowfit_error *error)
{
    const reader *state = argument;
    return state->whole->sink
               ? rf_matrix_append(state->whole, state->context, state->parts + slot, error)
               : rf_matrix_extend(state->whole, state->context, state->parts + slot, state->gaps + slot, error);
}

static void store(void *argument, size_t slot)
{
    const reader *state = argument;
    rf_array_fill_gap(&state->whole->numbers, &state->parts[slot].numbers, state->gaps[slot]);
}

static rowfit_status deliver(void *argument, rowfit_error *error)
{
    rowfit_matrix *whole = ((const reader *)argument)->whole;
    return whole->sink ? whole->sink->take(whole->sink, whole, error) : ROWFIT_OK;
}

static int64_t threads_for_width(const rowfit_context *context, size_t columns)
{
    if (columns < WIDE)
        return context->options.threads;
    int64_t most = (int64_t)((size_t)context->options.max_memory / BUFFER_PARTS / (columns * THREAD_BYTES_PER_COLUMN));
    return RF_MIN(RF_MAX(most, 1), context->options.threads);
}

/* glibc keeps freed buffers of several megabytes on its heap, where they would count against --max-memory. */
static void return_buffers(size_t columns)
{
#ifdef __GLIBC__
    if (columns >= WIDE)
        malloc_trim(0);
#else
    (void)columns;
#endif
}

rowfit_status rf_matrix_chunks_read(const rowfit_context *context, rf_source *source, const rf_row_reader *rows,
                                    rowfit_matrix *matrix, rowfit_error *error)
{
    const size_t columns = matrix->numbers.columns;
    rowfit_context parsing = {.options = context->options,
                              .isa = context->isa,
                              .chunk_bytes = context->chunk_bytes,
                              .original = rf_alone(context)};
    parsing.options.threads = threads_for_width(context, columns);
    size_t slots = rf_chunk_slots(&parsing);
    reader state = {context, rows, matrix, rf_alloc(slots, sizeof *state.parts), rf_alloc(slots, sizeof *state.gaps)};
    if (!state.parts || !state.gaps) {
        free(state.parts);
        free(state.gaps);
        return rf_out_of_memory(error);
    }
    for (size_t i = 0; i < slots; i++) {
        state.parts[i].is_text = matrix->is_text;
        state.parts[i].numbers = (rf_array){.columns = matrix->numbers.columns, .sparse = matrix->numbers.sparse};
    }
    const rf_chunk_reader steps = {.reader = &state,
                                   .cut = cut,
                                   .parse = parse,
                                   .merge = merge,
                                   .store = store,
                                   .deliver = deliver,
                                   .is_divisible = true};
    rowfit_status status = rf_chunks_read(&parsing, source, &steps, error);
    for (size_t i = 0; i < slots; i++)
        rf_matrix_release(state.parts + i);
    free(state.parts);
    free(state.gaps);
    return_buffers(columns);
    return status;
}
