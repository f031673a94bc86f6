/* Sentences, or one process's shard of them, from files. */
#include "read/sentences.h"

#include "data/unite.h"
#include "formats/conll.h"
#include "io/files.h"
#include "read/detect.h"
#include "read/sentences_table.h"

enum { MOST_KEPT_BYTES = 4 << 20 }; /* By a slot, for its next chunk. Only a very long sentence takes more. */
enum { BLOCK_TOKENS = 1 << 18 };
enum { COPIES_IN_READING = 6 }; /* Of its text: in the source, in a buffer that doubles, and as numbered fields. */

typedef struct {
    const rowfit_context *context;
    rowfit_input_options options;
    rowfit_sentences *whole;
    rf_conll_layout layout; /* Of the file that is being read. */
    rowfit_sentences *parts;
    rf_sentences_fn *receive; /* Empties `whole` from time to time, or is NULL. */
    void *data;
    rf_table *frame; /* In place of files, or NULL. */
    size_t count;    /* Of the sentences so far. */
} reader;

static size_t cut(void *argument, const char *text, size_t size)
{
    return rf_conll_cut(&((const reader *)argument)->layout, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    const reader *state = argument;
    rowfit_sentences *part = state->parts + slot;
    const rf_conll_use use = {rf_kernels_for(state->context->isa), state->receive ? NULL : state->whole, NULL};
    rowfit_status status = ROWFIT_OK;
    if (chunk->size > MOST_KEPT_BYTES)
        status = rf_memory_check(state->context,
                                 (double)(rf_sentences_memory(state->whole) + COPIES_IN_READING * chunk->size),
                                 "reading so long a sentence (a blank line ends one)", error);
    if (status == ROWFIT_OK && !part->columns)
        status = rf_sentences_start(part, state->layout.shape, error);
    return status == ROWFIT_OK ? rf_conll_parse(&state->layout, &use, chunk, part, error) : status;
}

static rowfit_status deliver(const reader *state, rowfit_error *error)
{
    const rowfit_status status = state->receive(state->data, state->whole, error);
    for (size_t column = 0; column < state->whole->shape.width; column++)
        rf_words_clear(state->whole->columns + column, NULL);
    return status;
}

static rowfit_status merge(void *argument, size_t slot, rowfit_error *error)
{
    reader *state = argument;
    state->count += rowfit_sentences_count(state->parts + slot);
    rowfit_status status = rf_sentences_append(state->whole, state->context, state->parts + slot, error);
    if (rf_sentences_memory(state->parts + slot) > MOST_KEPT_BYTES)
        rf_sentences_release(state->parts + slot);
    return status == ROWFIT_OK && state->receive && rowfit_sentences_tokens(state->whole) >= BLOCK_TOKENS
               ? deliver(state, error)
               : status;
}

static rowfit_status check_follows(rf_sentence_shape before, rf_sentence_shape own, rowfit_error *error)
{
    if (before.is_conllu != own.is_conllu)
        return rf_fail(error, ROWFIT_E_INPUT, "either all of the files must be CoNLL-U, or none");
    if (before.width != own.width)
        return rf_fail(error, ROWFIT_E_INPUT, "has %s, but the files before it have %zu",
                       rf_show_count(own.width, "column").text, (size_t)before.width);
    if (before.tag != own.tag || before.word != own.word)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "has its words or tags in another column than the files before it; give --text-column and "
                       "--tag-column by number");
    return ROWFIT_OK;
}

static rowfit_status adopt_layout(const reader *state, const char *name, rowfit_error *error)
{
    const rf_conll_layout *layout = &state->layout;
    const rf_sentence_shape shape = layout->shape;
    rowfit_status status = state->whole->columns ? check_follows(state->whole->shape, shape, error)
                                                 : rf_sentences_start(state->whole, shape, error);
    if (status == ROWFIT_OK && state->whole->names.count == 0)
        status = rf_list_append(&state->whole->names, &layout->names, error);
    if (status == ROWFIT_OK && state->whole->input.count == 0)
        status = rf_list_append(&state->whole->input, &layout->input, error);
    if (status != ROWFIT_OK)
        rf_error_locate(error, name, 0);
    else if (shape.width > 1)
        rf_say(state->context, ROWFIT_NOTE, "%s: %s%s, word = column %zu, tag = column %zu%s", name,
               shape.is_conllu ? "CoNLL-U" : rf_show_count(shape.width, "column").text,
               layout->has_header ? " with a header" : "", (size_t)shape.word + 1, (size_t)shape.tag + 1,
               layout->dropped ? ", without the numbers of rows" : "");
    if (status == ROWFIT_OK && layout->title_count > 0)
        rf_say(state->context, ROWFIT_WARNING, "%s: skipped %s", name,
               rf_show_count(layout->title_count, "title line").text);
    return status;
}

/* A title or a header that is as wide as the rows reads as a token, with a tag that no other has. Only the sample is
 * looked at, which is the same for any number of processes. */
static rowfit_status warn_of_first_token(const reader *state, rowfit_text sample, const char *name, rowfit_error *error)
{
    const rf_sentence_shape *shape = &state->layout.shape;
    if (state->layout.has_header || state->options.header != ROWFIT_AUTO || shape->is_conllu || shape->width < 2 ||
        !rf_conll_is_regular(&state->layout, sample))
        return ROWFIT_OK;
    rowfit_sentences start = {0};
    rowfit_status status = rf_conll_parse_sample(&state->layout, sample, &start, error);
    const rf_words *tags = status == ROWFIT_OK ? start.columns + shape->tag : &(const rf_words){0};
    size_t next = 1;
    while (next < tags->count && tags->numbers[next] != 0)
        next++;
    if (next == tags->count && tags->count > tags->strings.count) {
        rf_shown word = rf_show(rf_strings_at(&start.columns[shape->word].strings, 0));
        rf_say(state->context, ROWFIT_WARNING,
               "%s: of the first %zu tokens only the first, \"%s\", has the tag \"%s\"; give --header if that row is "
               "a title or a header, and --no-header if it is a token",
               name, tags->count, word.text, rf_show(rf_strings_at(&tags->strings, 0)).text);
    }
    rf_sentences_release(&start);
    return status;
}

static rowfit_status add_text(void *argument, rf_source *source, const rowfit_input_options *options, bool is_first,
                              rowfit_error *error)
{
    reader *state = argument;
    const rf_chunk_reader steps = {state, cut, parse, merge, .is_divisible = true, .is_of_sentences = true};
    rowfit_text sample = {0};
    rowfit_status status =
        is_first ? rf_conll_layout_read(&state->layout, source, options, false, &sample, error) : ROWFIT_OK;
    if (status == ROWFIT_OK && is_first)
        status = adopt_layout(state, source->name.text, error);
    if (status == ROWFIT_OK && is_first)
        status = warn_of_first_token(state, sample, source->name.text, error);
    return status == ROWFIT_OK ? rf_chunks_read(state->context, source, &steps, error) : status;
}

static void end_file(reader *state)
{
    for (size_t slot = 0; slot < rf_chunk_slots(state->context); slot++)
        rf_sentences_release(state->parts + slot);
    rf_conll_layout_release(&state->layout);
}

static rowfit_status add_file(void *argument, rf_source *source, bool is_first, size_t *rows, rowfit_error *error)
{
    (void)is_first;
    reader *state = argument;
    const rf_sentence_texts texts = {state, add_text, .takes_blocks = state->receive != NULL};
    const size_t above = state->count;
    rf_file_prefix prefix;
    rowfit_status status = rf_file_prefix_take(&prefix, source, &state->options, error);
    if (status == ROWFIT_OK && !state->options.tag_column)
        status = rf_detect_wrong_kind(&prefix, RF_WANTS_SENTENCES, source, &state->options, error);
    if (status != ROWFIT_OK)
        return status;
    status = rf_sentence_texts_of_source(state->context, source, &state->options, &texts, error);
    *rows = state->count - above;
    end_file(state);
    return rf_detect_explain(&prefix, RF_WANTS_SENTENCES, status, error);
}

static void reset(void *argument)
{
    rf_sentences_release(((reader *)argument)->whole);
}

/* Gives every process the shape of the first that has read a file, and the first names. */
static rowfit_status follow_first(const rowfit_context *context, rowfit_sentences *own, rowfit_error *error)
{
    rf_sentence_shape first = own->shape;
    rowfit_list names = {0};
    uint64_t root = 0;
    rowfit_status status = rf_list_of_first(context, own->names.count > 0, &own->names, &names, &root, error);
    rf_list_release(&own->names);
    own->names = names;
    names = (rowfit_list){0};
    if (status == ROWFIT_OK)
        status = rf_list_of_first(context, own->input.count > 0, &own->input, &names, &root, error);
    rf_list_release(&own->input);
    own->input = names;
    root = own->columns ? rf_rank(context) : rf_processes(context) - 1;
    if (status == ROWFIT_OK)
        status = rf_allreduce(context, &root, 1, ROWFIT_UINT64, ROWFIT_MIN, error);
    if (status == ROWFIT_OK)
        status = rf_broadcast(context, &first, sizeof first, root, error);
    if (status == ROWFIT_OK)
        status = own->columns ? check_follows(first, own->shape, error) : rf_sentences_start(own, first, error);
    if (status == ROWFIT_OK)
        own->shape = first;
    return status;
}

static rowfit_status read_files(reader *state, const char *const *paths, size_t path_count, rowfit_error *error)
{
    const rowfit_context *context = state->context;
    rf_paths found = {0};
    rowfit_status status = rf_same_options(context, rowfit_input_option_table(), &state->options, error);
    if (status == ROWFIT_OK && state->options.format == ROWFIT_FORMAT_TEXT)
        status = rf_fail(error, ROWFIT_E_OPTION, "lines of text have no tags; this needs CoNLL columns or CoNLL-U");
    if (status == ROWFIT_OK)
        status = rf_paths_find(context, paths, path_count, &found, error);
    if (status == ROWFIT_OK)
        status = rf_files_read(context, &found, &(const rf_file_reader){state, add_file, reset, false}, error);
    rf_paths_release(&found);
    if (status == ROWFIT_OK && rf_processes(context) > 1)
        status = follow_first(context, state->whole, error);
    return status == ROWFIT_OK ? rf_sentences_make_shard(state->whole, context, error) : status;
}

static rowfit_status read_frame(reader *state, rowfit_error *error)
{
    const rowfit_status status =
        rf_sentence_texts_of_table(state->context, state->frame, NULL, &state->options,
                                   &(const rf_sentence_texts){.data = state, .read = add_text}, error);
    end_file(state);
    if (status == ROWFIT_OK && state->count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the frame has no tokens");
    return status == ROWFIT_OK ? rf_sentences_make_shard(state->whole, state->context, error) : status;
}

/* Given the context, and perhaps a receiver or a frame. */
static rowfit_status read_sentences(reader state, const char *const *paths, size_t path_count,
                                    const rowfit_input_options *given, rowfit_sentences **sentences,
                                    rowfit_error *error)
{
    state.whole = rf_alloc(1, sizeof *state.whole);
    state.parts = rf_alloc(rf_chunk_slots(state.context), sizeof *state.parts);
    rowfit_status status =
        state.whole && state.parts ? rf_conll_options_adopt(given, &state.options, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = state.frame ? read_frame(&state, error) : read_files(&state, paths, path_count, error);
    if (status == ROWFIT_OK && state.receive && rowfit_sentences_count(state.whole) > 0)
        status = deliver(&state, error);
    free(state.parts);
    return rf_sentences_deliver(rf_cluster_leave(state.context, status, error), state.whole, sentences);
}

rowfit_status rf_sentences_stream(const rowfit_context *context, const char *const *paths, size_t path_count,
                                  const rowfit_input_options *options, rf_sentences_fn *receive, void *data,
                                  rowfit_error *error)
{
    rowfit_sentences *emptied = NULL;
    const rowfit_status status = read_sentences((reader){context, .receive = receive, .data = data}, paths, path_count,
                                                options, &emptied, error);
    rowfit_sentences_free(emptied);
    return status;
}

rowfit_status rowfit_sentences_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                    const rowfit_input_options *options, rowfit_sentences **sentences,
                                    rowfit_error *error)
{
    return read_sentences((reader){.context = rf_context(context)}, paths, path_count, options, sentences, error);
}

rowfit_status rowfit_sentences_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                          const rowfit_input_options *options, rowfit_sentences **sentences,
                                          rowfit_error *error)
{
    return read_sentences((reader){.context = rf_cluster_enter(cluster, NULL)}, paths, path_count, options, sentences,
                          error);
}

rowfit_status rowfit_sentences_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                          const rowfit_input_options *options, rowfit_sentences **sentences,
                                          rowfit_error *error)
{
    rf_table table;
    *sentences = NULL;
    rowfit_status status = rf_table_open_frame(&table, frame, error);
    if (status == ROWFIT_OK)
        status = read_sentences((reader){rf_context(context), .frame = &table}, NULL, 0, options, sentences, error);
    rf_table_close(&table);
    return status;
}
