/* Each thread parses, tags and rewrites its own chunk. */
#include "models/perceptron/tagger/stream.h"

#include <pthread.h>

#include "io/files.h"
#include "io/signature.h"
#include "models/perceptron/tagger/lines.h"
#include "models/perceptron/tagger/predict.h"
#include "read/sentences_table.h"

enum { LINES_ENOUGH = 8, FEW_COLUMNS = 3, LARGE_CHUNK_BYTES = 16 << 20, MOST_KEPT_BYTES = 4 << 20 };

typedef struct {
    rowfit_sentences sentences;
    uint32_t *tags;
    size_t tag_capacity;
    rf_conll_text lines;
    rf_text_lines text;
    rf_annotations annotations;
    size_t charged; /* For all of these, which are kept for the slot's next chunk. */
} answer;

typedef struct {
    const rowfit_context *context;
    const rf_tagger *tagger;
    rowfit_input_options options;
    rf_tagging_request request;
    const rf_known_words *known; /* Once there are plain lines. */
    const rf_weight_table *table;
    answer *answers;
    rf_budget budget;
    pthread_mutex_t large_chunk; /* Those that take much memory to tag take turns. */
    size_t longest_tag, sentences;
    bool ends_in_sentence; /* The output so far lacks its last blank line. */
    /* Of the file that is being read. */
    rf_conll_layout layout;
    rf_column_map map;
    bool wanted[RF_MAX_WIDTH];
} stream;

static bool has_letter(rowfit_text field)
{
    size_t at = 0;
    while (at < field.size && (uint8_t)field.data[at] < 0x80 &&
           (rf_lower(field.data[at]) < 'a' || rf_lower(field.data[at]) > 'z'))
        at++;
    return at < field.size;
}

/* Whether a row ends in a tag or a blank for one, or has the first other column that the model reads. A full stop
 * may be a tag, but also ends a plain sentence. */
static bool is_familiar(const stream *state, const rf_conll_cursor *row)
{
    const rf_tagger *tagger = state->tagger;
    const rowfit_text last = row->fields[row->count - 1];
    size_t column = rf_templates_other_column(&tagger->lexicon.templates);
    size_t source = column - (row->count < tagger->shape.width && column > tagger->shape.tag) +
                    (row->layout->shape.id == 0) - (tagger->shape.id == 0);
    return (has_letter(last) && rf_strings_find(&tagger->perceptron.labels, last) != RF_ABSENT) ||
           rf_text_equals(last, rf_text("_")) ||
           (column != RF_WORD_COLUMN && source < row->count && has_letter(row->fields[source]) &&
            rf_lexicon_knows(&tagger->lexicon, column, row->fields[source]));
}

/* Of the lines that have tokens: all, those as wide as the first, and those of them that are familiar. */
typedef struct {
    size_t all, alike, familiar;
    bool has_break; /* After one of them. */
} census;

static census count_lines(const stream *state, rowfit_text sample)
{
    census lines = {0};
    for (rf_conll_cursor cursor = {.layout = &state->layout, .rest = sample}; cursor.rest.size > 0;) {
        rf_line_kind kind = rf_conll_next(&cursor);
        lines.has_break |= kind == RF_BREAK_LINE && lines.all > 0;
        if (kind != RF_TOKEN_LINE)
            continue;
        bool is_alike = cursor.count == state->layout.shape.width;
        lines.all++;
        lines.alike += is_alike;
        lines.familiar += is_alike && is_familiar(state, &cursor);
    }
    return lines;
}

/* A few rows of another width are mistakes, which the parser reports. */
static bool looks_like_columns(const stream *state, rowfit_text sample, census lines)
{
    size_t width = state->layout.shape.width;
    if (4 * lines.alike < 3 * lines.all)
        return false;
    if (width == 1)
        return lines.alike == lines.all || lines.has_break;
    return (state->layout.shape.id != RF_NO_COLUMN && lines.alike == lines.all) ||
           (2 * lines.familiar > lines.alike && (lines.all > 1 || width <= FEW_COLUMNS)) ||
           (rf_conll_is_regular(&state->layout, sample) &&
            (lines.all >= LINES_ENOUGH || width <= state->tagger->shape.width));
}

static void make_plain(rf_conll_layout *layout)
{
    rf_conll_layout_release(layout);
    *layout = (rf_conll_layout){layout->ending, ' ', .is_plain = true, .shape = {.width = 1, .id = RF_NO_COLUMN}};
}

static rowfit_status read_layout(stream *state, rf_source *source, const rowfit_input_options *options,
                                 rowfit_text *sample, rowfit_error *error)
{
    rf_conll_layout *layout = &state->layout;
    rowfit_status status = ROWFIT_OK;
    if (options->format == ROWFIT_FORMAT_TEXT) {
        if ((status = rf_source_expect_text(source, error)) == ROWFIT_OK)
            status = rf_lines_ending(source, &layout->ending, error);
        make_plain(layout);
        return status;
    }
    bool is_stated = options->format != ROWFIT_FORMAT_AUTO || options->separator || options->header != ROWFIT_AUTO ||
                     options->tag_column || options->text_column || options->id_column || options->sentence_column;
    while ((status = rf_conll_layout_read(layout, source, options, true, sample, error)) == ROWFIT_OK && !is_stated &&
           layout->separator == ' ') {
        census lines = count_lines(state, *sample);
        if (!looks_like_columns(state, *sample, lines))
            make_plain(layout);
        /* One word alone may be a sentence, or the start of one. */
        if (layout->is_plain || layout->shape.width > 1 || lines.all > 1 || !source->paused ||
            rf_conll_cut(layout, sample->data, sample->size) > 0)
            break;
        rf_conll_layout_release(layout);
        if ((status = rf_source_wait(source, error)) != ROWFIT_OK)
            break;
    }
    return status;
}

static rowfit_status match_columns(stream *state, rowfit_text sample, const char *name, rowfit_error *error)
{
    rowfit_sentences start = {0};
    rowfit_status status = rf_conll_parse_sample(&state->layout, sample, &start, error);
    if (status == ROWFIT_OK)
        status = rf_columns_match(rf_tagger_columns(state->tagger), state->context, &start, &state->map, error);
    if (status != ROWFIT_OK)
        rf_error_locate(error, name, 0);
    rf_sentences_release(&start);
    memset(state->wanted, 0, sizeof state->wanted);
    for (size_t column = 0; column <= RF_WORD_COLUMN && status == ROWFIT_OK; column++)
        if (column == RF_WORD_COLUMN || state->tagger->lexicon.templates.reads[column])
            state->wanted[state->map.sources[column]] = true;
    state->layout.shape.word = state->map.sources[RF_WORD_COLUMN];
    state->layout.shape.tag = state->map.tag;
    return status;
}

static size_t cut(void *argument, const char *text, size_t size)
{
    return rf_conll_cut(&((const stream *)argument)->layout, text, size);
}

static rowfit_status annotate(const stream *state, const rf_lookup *lookup, answer *own, rowfit_error *error)
{
    const rf_tagger *tagger = state->tagger;
    const rf_words *words = rf_sentence_words(&own->sentences);
    rf_scratch *scratch = rf_scratch_create(1, NULL);
    rowfit_status status =
        scratch ? rf_annotations_begin(&own->annotations, tagger, words->rows, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK && !state->layout.is_plain)
        status = rf_text_lines_join(&own->text, words, error);
    for (size_t sentence = 0; sentence < words->rows && status == ROWFIT_OK; sentence++) {
        const size_t first = words->starts[sentence];
        const rf_tagged_line line = {own->text.lines.items[sentence], own->text.tokens.items + first, own->tags + first,
                                     words->starts[sentence + 1] - first};
        const bool fits =
            !tagger->scheme.is_of_spans ||
            (rf_tagger_score_sentence(rf_kernels_for(state->context->isa), state->table, lookup, sentence, scratch) &&
             rf_marginals_find(&own->annotations.marginals, tagger, scratch->scores, line.length));
        status = fits ? rf_annotations_add(&own->annotations, tagger, sentence, &line, error) : rf_out_of_memory(error);
    }
    rf_scratch_free(scratch, 1);
    return status;
}

static rowfit_status tag_sentences(const stream *state, rf_lookup *lookup, answer *own, rowfit_error *error)
{
    const rf_tagger *tagger = state->tagger;
    rowfit_status status =
        rf_reserve(&own->tags, &own->tag_capacity, rowfit_sentences_tokens(&own->sentences), sizeof *own->tags)
            ? rf_lookup_find(lookup, 1, error)
            : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_tagger_tag(tagger, state->context, 1, lookup, state->table, true, own->tags, error);
    if (status == ROWFIT_OK && state->request.annotates)
        status = annotate(state, lookup, own, error);
    rf_lookup_release(lookup);
    return status;
}

static rowfit_status tag_chunk(stream *state, answer *own, size_t text_size, rowfit_error *error)
{
    rf_lookup lookup = {.lexicon = &state->tagger->lexicon, .sentences = &own->sentences, .map = state->map};
    const size_t longest = rf_sentences_longest(&own->sentences);
    const size_t passing = (size_t)rf_lookup_memory(&lookup) + rf_tagging_memory(state->tagger, longest);
    const bool annotates = state->request.annotates;
    const size_t places = (annotates ? 2 : state->layout.is_plain) * sizeof(rowfit_text);
    const size_t kept =
        2 * text_size + rf_sentences_memory(&own->sentences) +
        rowfit_sentences_tokens(&own->sentences) * (sizeof *own->tags + state->longest_tag + places) +
        (annotates && state->tagger->scheme.is_of_spans ? rf_marginals_memory(state->tagger, longest) : 0);
    size_t charged = 0;
    if (passing >= LARGE_CHUNK_BYTES)
        pthread_mutex_lock(&state->large_chunk);
    rowfit_status status =
        rf_budget_charge(&state->budget, &own->charged, kept) && rf_budget_charge(&state->budget, &charged, passing)
            ? tag_sentences(state, &lookup, own, error)
            : rf_memory_check(state->context, (double)state->budget.refused, rf_task_name_of("tagging", longest).text,
                              error);
    rf_budget_refund(&state->budget, &charged);
    if (passing >= LARGE_CHUNK_BYTES)
        pthread_mutex_unlock(&state->large_chunk);
    return status;
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    stream *state = argument;
    answer *own = state->answers + slot;
    if (!rf_budget_charge(&state->budget, &own->charged, 2 * chunk->size))
        return rf_budget_failure(&state->budget, error);
    const rf_conll_use use = {rf_kernels_for(state->context->isa), NULL, state->wanted};
    rowfit_status status =
        own->sentences.columns ? ROWFIT_OK : rf_sentences_start(&own->sentences, state->layout.shape, error);
    bool is_respelt = false;
    if (status == ROWFIT_OK)
        status = state->layout.is_plain
                     ? rf_text_lines_cut(&own->text, state->known, state->request.tokenize, state->layout.ending, chunk,
                                         own->sentences.columns, &is_respelt, error)
                     : rf_conll_parse(&state->layout, &use, chunk, &own->sentences, error);
    if (status == ROWFIT_OK)
        status = tag_chunk(state, own, chunk->size, error);
    if (status == ROWFIT_OK && is_respelt)
        status = rf_text_lines_restore(&own->text, own->sentences.columns, error);
    const rf_conll_tags tags = {&state->tagger->perceptron.labels, own->tags, state->map.is_untagged,
                                own->text.tokens.items, own->text.tokens.count};
    return status == ROWFIT_OK
               ? rf_conll_rewrite(&state->layout, (rowfit_text){chunk->text, chunk->size}, &tags, &own->lines, error)
               : status;
}

static void release_answer(stream *state, answer *own)
{
    rf_sentences_release(&own->sentences);
    free(own->tags);
    free(own->lines.bytes);
    rf_text_lines_release(&own->text);
    rf_annotations_release(&own->annotations);
    rf_budget_refund(&state->budget, &own->charged);
    *own = (answer){0};
}

static rowfit_status hand_on(void *argument, size_t slot, rowfit_error *error)
{
    stream *state = argument;
    answer *own = state->answers + slot;
    state->sentences += rowfit_sentences_count(&own->sentences);
    state->ends_in_sentence = own->lines.ends_in_sentence;
    const rf_tagged_block block = {&own->sentences,
                                   own->tags,
                                   {own->lines.bytes, own->lines.size},
                                   state->request.annotates ? &own->annotations : NULL};
    const bool stops = state->request.receive(state->request.data, &block) != 0;
    if (own->charged > MOST_KEPT_BYTES)
        release_answer(state, own);
    return stops ? rf_cancelled(error) : ROWFIT_OK;
}

static rowfit_status tag_text(void *argument, rf_source *source, const rowfit_input_options *options, bool is_first,
                              rowfit_error *error)
{
    stream *state = argument;
    const rf_chunk_reader steps = {state, cut, parse, hand_on, .is_of_sentences = true, .starts_all_threads = true};
    const rowfit_sentences none = {.shape.width = 1, .columns = &(rf_words){0}};
    rowfit_text sample = {0};
    rowfit_status status = is_first ? read_layout(state, source, options, &sample, error) : ROWFIT_OK;
    if (status == ROWFIT_OK && is_first)
        status = match_columns(state, sample, source->name.text, error);
    if (status == ROWFIT_OK && state->layout.is_plain)
        status = rf_tagger_known_words(state->tagger, state->context, &state->known, error);
    if (status == ROWFIT_OK && state->ends_in_sentence &&
        state->request.receive(state->request.data, &(const rf_tagged_block){&none, .lines = rf_text("\n")}) != 0)
        status = rf_cancelled(error);
    return status == ROWFIT_OK ? rf_chunks_read(state->context, source, &steps, error) : status;
}

static rowfit_status tag_file(void *argument, rf_source *source, bool is_first, size_t *rows, rowfit_error *error)
{
    (void)is_first;
    stream *state = argument;
    const rowfit_input_options *options = &state->options;
    state->sentences = 0;
    rowfit_status status = rf_lines_skip(source, (uint64_t)options->skip_lines, options->comment, error);
    if (status == ROWFIT_OK)
        status = rf_sentence_texts_of_source(state->context, source, options,
                                             &(const rf_sentence_texts){state, tag_text, true, true}, error);
    for (size_t slot = 0; slot < rf_chunk_slots(state->context); slot++)
        release_answer(state, state->answers + slot);
    rf_conll_layout_release(&state->layout);
    *rows = state->sentences;
    return status;
}

rowfit_status rf_tag_files(const rf_model_files *files, const rf_tagging_request *request, rowfit_error *error)
{
    const rowfit_model *model = files->model;
    stream state = {files->context, (const rf_tagger *)model, .request = *request,
                    .large_chunk = PTHREAD_MUTEX_INITIALIZER};
    size_t slots = rf_chunk_slots(state.context);
    rf_paths found = {0};
    rowfit_status status = rf_conll_options_adopt(&files->input, &state.options, error);
    state.options.model = model;
    if (status == ROWFIT_OK)
        status = rf_budget_start(&state.budget, state.context, rf_tagger_memory(state.tagger), "tagging", error);
    if (status == ROWFIT_OK)
        status = rf_perceptron_table(&state.tagger->perceptron, state.context, &state.table, error);
    for (size_t tag = 0; status == ROWFIT_OK && tag < rowfit_perceptron_labels(model); tag++)
        state.longest_tag = RF_MAX(state.longest_tag, rowfit_perceptron_label(model, tag).size);
    if (status == ROWFIT_OK && !(state.answers = rf_alloc(slots, sizeof *state.answers)))
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_paths_find(state.context, files->paths, files->count, &found, error);
    if (status == ROWFIT_OK)
        status =
            rf_files_read(state.context, &found, &(const rf_file_reader){&state, tag_file, .is_live = true}, error);
    free(state.answers);
    pthread_mutex_destroy(&state.large_chunk);
    rf_paths_release(&found);
    return status;
}

typedef struct {
    rowfit_tagged_fn *receive;
    void *data;
} listener;

static int pass_on(void *argument, const rf_tagged_block *block)
{
    const listener *own = argument;
    return own->receive(own->data, block->sentences, block->tags, block->lines);
}

rowfit_status rowfit_tagger_predict_files(rowfit_context *context, const rowfit_model *model, const char *const *paths,
                                          size_t path_count, const rowfit_input_options *options,
                                          rowfit_tagged_fn *receive, void *data, rowfit_error *error)
{
    rf_model_files files = {rf_context(context), model, paths, .count = path_count};
    rowfit_status status = receive ? rf_model_expect(model, RF_TAGGER_KIND, error)
                                   : rf_fail(error, ROWFIT_E_OPTION, "the callback is NULL");
    if (status == ROWFIT_OK)
        status = rf_input_options_for(model, options, &files.input, error);
    const rf_tagging_request request = {ROWFIT_AUTO, false, pass_on, &(listener){receive, data}};
    return status == ROWFIT_OK ? rf_tag_files(&files, &request, error) : status;
}
