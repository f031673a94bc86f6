#include "io/chunks.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "io/lines.h"

enum { SLOTS_PER_THREAD = 8, MOST_THREADS = 64 };
enum { MEMORY_PER_BYTE = 64, KEPT_CHUNKS = 4 }; /* See wave_limit() and release_long_record(). */

typedef struct {
    char *text;
    uint64_t *marks;
    size_t text_capacity, mark_capacity;
} buffer;

typedef enum { IDLE, PARSED, MERGED, READ_FAILED, PARSE_FAILED, TOO_LONG } slot_state;

typedef struct {
    slot_state state;
    uint64_t lines;
    rowfit_error error;
} slot;

typedef struct {
    const rowfit_context *context;
    rf_source *source;
    const rf_chunk_reader *reader;
    buffer *buffers; /* One a thread. */
    slot *slots;
    rf_turns turns;
    uint64_t stop;  /* Records that start here or later are another process's. */
    size_t reading; /* The slot whose turn it is to read. */
    size_t bytes;   /* That this wave has read. */
    bool ended;
    bool paused; /* A live source has no more for this wave. */
} wave;

static size_t threads_of(const rowfit_context *context)
{
    return (size_t)RF_MIN(context->options.threads, MOST_THREADS);
}

size_t rf_chunk_slots(const rowfit_context *context)
{
    return SLOTS_PER_THREAD * threads_of(context);
}

/* A wave ends once it has read so much, so that the threads and long records together stay within --max-memory. */
static size_t wave_limit(const rowfit_context *context)
{
    return (size_t)context->options.max_memory / MEMORY_PER_BYTE;
}

static void release_long_record(const rowfit_context *context, buffer *workspace)
{
    if (workspace->text_capacity <=
        RF_MAX(KEPT_CHUNKS * context->chunk_bytes, wave_limit(context) / threads_of(context)))
        return;
    free(workspace->text);
    free(workspace->marks);
    *workspace = (buffer){0};
}

static bool make_room(buffer *workspace, size_t size)
{
    size += RF_CHUNK_PADDING;
    return rf_reserve(&workspace->text, &workspace->text_capacity, size, 1) &&
           rf_reserve(&workspace->marks, &workspace->mark_capacity, size / 64, sizeof *workspace->marks);
}

/* Shortens `whole`, the length of some records, to those that start in the first `workspace` bytes. */
static size_t cut_at_stop(const wave *state, const char *text, size_t size, size_t whole, size_t workspace)
{
    for (size_t low = workspace; low <= size;) {
        size_t middle = low + (size - low) / 2, length = state->reader->cut(state->reader->reader, text, middle);
        if (length >= workspace)
            whole = length, size = middle - 1;
        else
            low = middle + 1;
    }
    return whole;
}

/* Takes whole records from the source: about a chunk's worth, or one that is longer. Only the first slot of a wave
 * waits for a live source, or the records of those before it would wait too. */
static slot_state read_chunk(wave *state, buffer *workspace, size_t *size, rowfit_error *error)
{
    const size_t most = RF_MAX_RECORD_BYTES + 2; /* With its CR and LF. */
    const uint64_t offset = rf_source_offset(state->source);
    if (offset >= state->stop)
        return IDLE;
    for (size_t wanted = state->context->chunk_bytes;; wanted = *size < wanted ? wanted : RF_MIN(2 * wanted, most)) {
        size_t got = 0;
        rowfit_status status = make_room(workspace, wanted) ? ROWFIT_OK : rf_out_of_memory(error);
        if (status == ROWFIT_OK)
            status = rf_source_read(state->source, workspace->text + *size, wanted - *size, &got, error);
        if (status != ROWFIT_OK)
            return READ_FAILED;
        size_t filled = *size += got;
        state->ended = filled < wanted && state->source->ended;
        state->paused = filled < wanted && !state->ended;
        size_t whole = state->ended ? filled : state->reader->cut(state->reader->reader, workspace->text, filled);
        if (whole > state->stop - offset)
            whole = cut_at_stop(state, workspace->text, filled, whole, state->stop - offset);
        if (whole > 0 || (state->paused && state->reading > 0)) {
            *size = whole;
            status = rf_source_unread(state->source, workspace->text + whole, filled - whole, error);
            return status != ROWFIT_OK ? READ_FAILED : whole > 0 ? PARSED : IDLE;
        }
        if (state->ended || filled == most)
            return state->ended ? IDLE : TOO_LONG;
        if (state->paused && rf_source_wait(state->source, error) != ROWFIT_OK)
            return READ_FAILED;
    }
}

static rowfit_status find_place(rf_source *source, uint64_t *place, rowfit_error *error)
{
    rowfit_text next = {0};
    rowfit_status status = rf_source_peek(source, 1, &next, error);
    *place = next.size > 0 ? rf_source_offset(source) : RF_SOURCE_END;
    return status;
}

/* Passes the rest of the line that the byte before `offset` is in. */
static rowfit_status guess_record(rf_source *source, uint64_t offset, rowfit_error *error)
{
    char ending = 0;
    rowfit_text line = {0};
    uint64_t lines = source->lines;
    rowfit_status status = rf_source_seek(source, offset - 1, error);
    if (status == ROWFIT_OK)
        status = rf_lines_ending(source, &ending, error);
    if (status == ROWFIT_OK)
        status = rf_lines_read(source, ending, &line, error);
    source->lines = lines;
    return status;
}

/* Goes to the window's first record. In compressed data its edges are estimates, which serve as well as any others. */
static rowfit_status enter_window(wave *state, rowfit_error *error)
{
    rf_source *source = state->source;
    rf_window *window = &source->window;
    double expansion = 1;
    rowfit_status status = rf_source_expansion(source, &expansion, error);
    uint64_t begin = window->knows_begin ? window->begin : (uint64_t)((double)window->from * expansion);
    if (window->to < window->of)
        state->stop = (uint64_t)((double)window->to * expansion);
    if (status == ROWFIT_OK && begin > rf_source_offset(source))
        status = window->knows_begin ? rf_source_seek(source, begin, error) : guess_record(source, begin, error);
    source->lines += window->lines_before;
    return status == ROWFIT_OK && !window->knows_begin ? find_place(source, &window->begin, error) : status;
}

static void store_slot(void *argument, size_t index, size_t worker)
{
    (void)worker;
    wave *state = argument;
    if (state->slots[index].state == MERGED && state->reader->store)
        state->reader->store(state->reader->reader, index);
    state->slots[index].state = IDLE;
}

static void fill_slot(void *argument, size_t index, size_t worker)
{
    wave *state = argument;
    slot *own = state->slots + index;
    buffer *workspace = state->buffers + worker;
    store_slot(state, index, worker);

    size_t size = 0;
    rf_turn_wait(&state->turns, &state->reading, index);
    if (!state->ended && !state->paused && state->bytes <= wave_limit(state->context)) {
        own->state = read_chunk(state, workspace, &size, &own->error);
        state->bytes += size;
        state->ended |= own->state != PARSED && !(own->state == IDLE && state->paused);
    }
    rf_turn_pass(&state->turns, &state->reading);
    if (own->state != PARSED)
        return;

    rf_chunk chunk = {.text = workspace->text, .size = size, .marks = workspace->marks};
    memset(chunk.text + size, '\n', RF_CHUNK_PADDING);
    if (state->reader->parse(state->reader->reader, index, &chunk, &own->error) != ROWFIT_OK)
        own->state = PARSE_FAILED;
    own->lines = chunk.lines;
    release_long_record(state->context, workspace);
}

static rowfit_status merge_slot(wave *state, size_t index, rowfit_error *error)
{
    slot *own = state->slots + index;
    rf_source *source = state->source;
    switch (own->state) {
    case PARSED:
        own->state = MERGED;
        source->lines += own->lines;
        return state->reader->merge(state->reader->reader, index, error);
    case PARSE_FAILED:
        rf_error_locate(&own->error, source->name.text, source->lines + own->lines);
        return rf_error_copy(error, &own->error);
    case READ_FAILED:
        return rf_error_copy(error, &own->error);
    case TOO_LONG:
        if (state->reader->is_of_sentences)
            return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, source->lines + 1,
                              "the sentence is longer than %d MiB; end each with a blank line",
                              RF_MAX_RECORD_BYTES >> 20);
        return rf_record_too_long(source, source->lines + 1, error);
    default:
        return ROWFIT_OK;
    }
}

rowfit_status rf_chunks_read(const rowfit_context *context, rf_source *source, const rf_chunk_reader *reader,
                             rowfit_error *error)
{
    size_t threads = threads_of(context), most_slots = reader->serial ? 1 : rf_chunk_slots(context), slots = 0;
    wave state = {
        .context = context,
        .source = source,
        .reader = reader,
        .buffers = rf_alloc(threads, sizeof *state.buffers),
        .slots = rf_alloc(most_slots, sizeof *state.slots),
        .turns = RF_TURNS_INIT,
        .stop = RF_SOURCE_END,
    };
    rowfit_status status = state.buffers && state.slots ? ROWFIT_OK : rf_out_of_memory(error);
    bool is_divided = reader->is_divisible && source->window.to - source->window.from < source->window.of;
    if (status == ROWFIT_OK && is_divided)
        status = enter_window(&state, error);
    uint64_t lines_above = source->lines;
    while (status == ROWFIT_OK && !state.ended) {
        /* Waves start small: a small file needs no thread, and early chunks have the most to merge. */
        slots = RF_MIN(RF_MAX(2 * slots, reader->starts_all_threads ? most_slots : 1), most_slots);
        state.reading = state.bytes = 0;
        rf_parallel(threads, slots, fill_slot, &state);
        if (rf_is_cancelled(context))
            status = rf_cancelled(error);
        for (size_t index = 0; index < slots && status == ROWFIT_OK; index++)
            status = merge_slot(&state, index, error);
        if (status == ROWFIT_OK && reader->deliver)
            status = reader->deliver(reader->reader, error);
        if (status == ROWFIT_OK && state.paused) { /* Here, a signal ends the wait. */
            status = rf_is_cancelled(context) ? rf_cancelled(error) : rf_source_wait(source, error);
            state.paused = false;
            slots = 0;
        }
    }
    if (status == ROWFIT_OK)
        rf_parallel(threads, slots, store_slot, &state);
    if (status == ROWFIT_OK && is_divided)
        status = find_place(source, &source->window.end, error);
    source->window.lines = source->lines - lines_above;
    for (size_t i = 0; state.buffers && i < threads; i++) {
        free(state.buffers[i].text);
        free(state.buffers[i].marks);
    }
    free(state.buffers);
    free(state.slots);
    return status;
}
