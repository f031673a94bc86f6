#include "formats/matrix_chunks.h"

#include <malloc.h>

#include "base/exact.h"
#include "base/memory.h"
#include "data/matrix_blocks.h"

/* Rows with so many columns are longer than a chunk. A thread then holds a row's text, its fields and several parsed
 * rows, and all threads together may take one part in BUFFER_PARTS of the memory. */
enum { WIDE = 1 << 16, THREAD_BYTES_PER_COLUMN = 64, BUFFER_PARTS = 4 };

struct rf_matrix_slot {
    _Alignas(RF_CACHE_LINE) rowfit_matrix part;
    rf_range gap; /* That the part has yet to fill. */
    rf_word_queue queue;
    rf_fp_mode mode;
};

rowfit_matrix *rf_matrix_part(const rf_matrix_parts *parts, size_t slot)
{
    return &parts->slots[slot].part;
}

void rf_matrix_parts_begin(void *parts, size_t slot)
{
    const rf_matrix_parts *state = parts;
    rf_matrix_slot *own = state->slots + slot;
    own->queue.known = &state->whole->documents.strings;
    own->queue.kernels = rf_kernels_for(state->context->isa);
    own->queue.count = 0;
    rf_matrix_clear(&own->part, &own->queue);
    own->mode = rf_fp_enter_gradual();
}

rowfit_status rf_matrix_parts_end(void *parts, size_t slot, rowfit_status status, rowfit_error *error)
{
    rf_matrix_slot *own = ((const rf_matrix_parts *)parts)->slots + slot;
    rf_fp_restore(own->mode);
    if (status == ROWFIT_OK)
        status = rf_words_flush(&own->part.documents, error);
    own->part.documents.queue = NULL;
    return status;
}

rowfit_status rf_matrix_parts_merge(void *parts, size_t slot, rowfit_error *error)
{
    const rf_matrix_parts *state = parts;
    rf_matrix_slot *own = state->slots + slot;
    return state->whole->sink ? rf_matrix_append(state->whole, state->context, &own->part, error)
                              : rf_matrix_extend(state->whole, state->context, &own->part, &own->gap, error);
}

void rf_matrix_parts_store(void *parts, size_t slot)
{
    const rf_matrix_parts *state = parts;
    rf_array_fill_gap(&state->whole->numbers, &state->slots[slot].part.numbers, state->slots[slot].gap);
    state->slots[slot].gap = (rf_range){0};
}

rowfit_status rf_matrix_parts_deliver(void *parts, rowfit_error *error)
{
    const rf_matrix_parts *state = parts;
    rowfit_matrix *whole = state->whole;
    if (whole->sink)
        return whole->sink->take(whole->sink, whole, error);
    if (!rf_matrix_should_spill(whole, 0))
        return ROWFIT_OK;
    for (size_t slot = 0; slot < rf_chunk_slots(&state->parsing); slot++)
        rf_matrix_parts_store(parts, slot);
    return rf_matrix_spill_if_needed(whole, state->context, 0, error);
}

static int64_t threads_for_width(const rowfit_context *context, size_t columns)
{
    if (columns < WIDE)
        return context->options.threads;
    int64_t most = (int64_t)((size_t)context->options.max_memory / BUFFER_PARTS / (columns * THREAD_BYTES_PER_COLUMN));
    return RF_MIN(RF_MAX(most, 1), context->options.threads);
}

rowfit_status rf_matrix_parts_create(rf_matrix_parts *parts, const rowfit_context *context, rowfit_matrix *whole,
                                     rowfit_error *error)
{
    *parts = (rf_matrix_parts){.context = context,
                               .parsing = {.options = context->options,
                                           .isa = context->isa,
                                           .chunk_bytes = context->chunk_bytes,
                                           .original = rf_alone(context)},
                               .whole = whole};
    parts->parsing.options.threads = threads_for_width(context, whole->numbers.columns);
    const size_t count = rf_chunk_slots(&parts->parsing);
    parts->slots = rf_alloc_aligned(count, sizeof *parts->slots);
    for (size_t i = 0; parts->slots && i < count; i++)
        parts->slots[i] = (rf_matrix_slot){.part = rf_matrix_like(whole)};
    return parts->slots ? ROWFIT_OK : rf_out_of_memory(error);
}

void rf_matrix_parts_release(rf_matrix_parts *parts)
{
    if (!parts->slots)
        return;
    for (size_t i = 0; i < rf_chunk_slots(&parts->parsing); i++)
        rf_matrix_release(&parts->slots[i].part);
    free(parts->slots);
#ifdef __GLIBC__
    /* glibc keeps freed buffers of several megabytes on its heap, where they would count against the limit. */
    if (parts->whole->numbers.columns >= WIDE)
        malloc_trim(0);
#endif
}

typedef struct {
    rf_matrix_parts parts;
    const rf_row_reader *rows;
} reader;

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return state->rows->cut(state->rows->reader, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    const reader *state = argument;
    rf_matrix_parts_begin(argument, slot);
    rowfit_status status = state->rows->parse(state->rows->reader, chunk, rf_matrix_part(&state->parts, slot), error);
    return rf_matrix_parts_end(argument, slot, status, error);
}

rowfit_status rf_matrix_chunks_read(const rowfit_context *context, rf_source *source, const rf_row_reader *rows,
                                    rowfit_matrix *matrix, rowfit_error *error)
{
    reader state = {.rows = rows};
    const rf_chunk_reader steps = {.reader = &state,
                                   .cut = cut,
                                   .parse = parse,
                                   .merge = rf_matrix_parts_merge,
                                   .store = rf_matrix_parts_store,
                                   .deliver = rf_matrix_parts_deliver,
                                   .is_divisible = true};
    rowfit_status status = rf_matrix_parts_create(&state.parts, context, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_chunks_read(&state.parts.parsing, source, &steps, error);
    rf_matrix_parts_release(&state.parts);
    return status;
}
