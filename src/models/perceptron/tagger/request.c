/* A tagger's predictor. One sentence is looked up token by token, since few of its fields come twice. */
#include "data/binary.h"
#include "models/perceptron/tagger/predict.h"
#include "models/perceptron/tagger/stream.h"
#include "models/perceptron/tagger/tokenize.h"

typedef struct {
    rf_spellings spellings;
    uint32_t *values; /* For each view, that of each token. */
    size_t capacity;
    rf_scratch *scratch;

    /* These are for a line of text. */
    rf_results results;
    rf_annotations annotations;
    rf_tokens tokens, fields;
    rowfit_list words, seen; /* As the line has them, and as the model sees them. */
} buffers;

enum { WORD, TAG };

typedef struct {
    const rf_lexicon *lexicon;
    const rowfit_text *fields;
    size_t width, count;
    rf_column_map map;
} sentence;

static void add_words_and_tags(const rowfit_predictor *predictor, rf_results *results)
{
    rf_results_add(results, "word", "words", ROWFIT_RESULT_TEXT);
    rf_results_add(results, "tag", "tags", ROWFIT_RESULT_TEXT);
    rf_results_point(results, TAG, rf_list_view(&((const rf_perceptron *)predictor->model)->labels), NULL);
}

static rowfit_status prepare(rowfit_predictor *predictor, rowfit_error *error)
{
    buffers *own = predictor->state;
    add_words_and_tags(predictor, &own->results);
    rf_annotations_nest(&own->annotations, &own->results);
    rf_results_add(&predictor->results, "tag", "tags", ROWFIT_RESULT_TEXT);
    rf_results_point(&predictor->results, 0, rf_list_view(&((const rf_perceptron *)predictor->model)->labels), NULL);
    return (own->scratch = rf_scratch_create(1, NULL)) ? ROWFIT_OK : rf_out_of_memory(error);
}

static void release(void *state)
{
    buffers *own = state;
    rf_spellings_release(&own->spellings);
    free(own->values);
    rf_scratch_free(own->scratch, 1);
    rf_results_release(&own->results);
    rf_annotations_release(&own->annotations);
    free(own->tokens.items);
    free(own->fields.items);
    rf_list_release(&own->words);
    rf_list_release(&own->seen);
}

static rowfit_status match_columns(const rf_tagger *tagger, sentence *given, rowfit_error *error)
{
    const size_t width = given->width;
    bool is_whole =
        width > 0 && width <= RF_MAX_WIDTH && given->count <= RF_MAX_ROWS && (given->fields || given->count == 0);
    for (size_t i = 0; is_whole && i < given->count * width; i++)
        is_whole = given->fields[i].data || given->fields[i].size == 0;
    if (!is_whole)
        return rf_fail(error, ROWFIT_E_OPTION, "a sentence needs its fields, and from 1 to %d columns", RF_MAX_WIDTH);

    rf_column_votes last = {0};
    for (size_t token = 0; width > 1 && token < given->count; token++)
        rf_column_votes_add(&last, rf_tagger_columns(tagger), given->fields[token * width + width - 1], 1);
    const rf_sentence_shape shape = {.width = width, .tag = width - 1, .id = RF_NO_COLUMN};
    return given->count > 0 ? rf_columns_match_shape(rf_tagger_columns(tagger), &shape, last, &given->map, error)
                            : ROWFIT_OK;
}

static rowfit_status find_values(const sentence *given, size_t column, buffers *own, rowfit_error *error)
{
    const rf_templates *templates = &given->lexicon->templates;
    rowfit_status status = ROWFIT_OK;
    own->spellings.plain.count = own->spellings.folded.count = 0;
    for (size_t token = 0; token < given->count && status == ROWFIT_OK; token++)
        status =
            rf_spellings_add(&own->spellings, given->fields[token * given->width + given->map.sources[column]], error);
    for (size_t index = 0; index < templates->view_count && status == ROWFIT_OK; index++) {
        const rf_view view = templates->views[index];
        for (size_t token = 0; view.column == column && token < given->count; token++)
            own->values[index * given->count + token] = rf_strings_find(
                &given->lexicon->values, rf_spellings_form(&own->spellings, token, view.form, view.length));
    }
    return status;
}

/* A template's own number for a token's feature, or RF_ABSENT. */
static uint32_t feature_of(const sentence *given, const uint32_t *values, size_t index, size_t token)
{
    const rf_template *own = given->lexicon->templates.items + index;
    uint32_t tuple[RF_MAX_PARTS] = {0};
    for (size_t part = 0; part < own->count; part++) {
        const ptrdiff_t at = (ptrdiff_t)token + own->parts[part].offset;
        tuple[part] = at < 0                       ? RF_BEFORE_SENTENCE
                      : (size_t)at >= given->count ? RF_AFTER_SENTENCE
                                                   : values[own->parts[part].view * given->count + (size_t)at];
        if (tuple[part] == RF_ABSENT)
            return RF_ABSENT;
    }
    return own->count == 1 ? given->lexicon->by_value[index][*tuple]
                           : rf_strings_find(given->lexicon->tuples + index,
                                             (rowfit_text){(const char *)tuple, own->count * sizeof *tuple});
}

static float value_of(const sentence *given, size_t index, size_t token)
{
    const rf_templates *templates = &given->lexicon->templates;
    const rf_template *own = templates->items + index;
    const size_t at = token + (size_t)own->parts->offset;
    if (!rf_template_has_value(templates, index) || at >= given->count)
        return 1;
    const size_t source = given->map.sources[templates->views[own->parts->view].column];
    return rf_field_value(given->fields[at * given->width + source], &(rowfit_text){0});
}

static rowfit_status find_features(const sentence *given, buffers *own, rowfit_vector *first, rowfit_error *error)
{
    const rf_lexicon *lexicon = given->lexicon;
    const size_t templates = lexicon->templates.texts.count;
    rf_scratch *scratch = own->scratch;
    if (!rf_reserve(&own->values, &own->capacity, given->count * lexicon->templates.view_count, sizeof *own->values) ||
        !rf_tagger_reserve(&lexicon->templates, given->count, scratch, first))
        return rf_out_of_memory(error);
    rowfit_status status = ROWFIT_OK;
    for (size_t column = 0; column <= RF_WORD_COLUMN && status == ROWFIT_OK; column++)
        if (lexicon->templates.reads[column])
            status = find_values(given, column, own, error);

    for (size_t index = 0; index < templates && status == ROWFIT_OK; index++) {
        for (size_t token = 0; token < given->count; token++) {
            const uint32_t number = feature_of(given, own->values, index, token);
            scratch->features[token * templates + index] =
                (uint32_t)(number == RF_ABSENT ? rf_lexicon_features(lexicon) : lexicon->starts[index] + number);
            if (first->values)
                scratch->values[token * templates + index] = value_of(given, index, token);
        }
    }
    return status;
}

/* Makes `results` one row of the sentence's length, and leaves its scores in the scratch. */
static rowfit_status score_sentence(rowfit_predictor *predictor, sentence *given, size_t more_bytes,
                                    rf_results *results, rowfit_error *error)
{
    const rf_tagger *tagger = (const rf_tagger *)predictor->model;
    const rf_weight_table *table = NULL;
    buffers *own = predictor->state;
    results->shown.width = given->count;
    rowfit_status status = match_columns(tagger, given, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(predictor->context, (double)(rf_tagging_memory(tagger, given->count) + more_bytes),
                                 "tagging the sentence", error);
    if (status == ROWFIT_OK)
        status = rf_results_reserve(results, 1, given->count, error);
    if (status != ROWFIT_OK || given->count == 0)
        return status;

    rowfit_vector first;
    if ((status = rf_perceptron_table(&tagger->perceptron, predictor->context, &table, error)) != ROWFIT_OK ||
        (status = find_features(given, own, &first, error)) != ROWFIT_OK)
        return status;
    return rf_tagger_score(rf_kernels_for(predictor->context->isa), table, first, given->count, own->scratch)
               ? ROWFIT_OK
               : rf_out_of_memory(error);
}

static void choose_tags(const rowfit_predictor *predictor, size_t count, uint32_t *tags)
{
    if (count > 0)
        rf_kernels_for(predictor->context->isa)
            ->best_path(&((const rf_tagger *)predictor->model)->chain, ((buffers *)predictor->state)->scratch->scores,
                        count, NULL, tags);
}

static rowfit_status answer_tokens(rowfit_predictor *predictor, const rowfit_text *fields, size_t width, size_t count,
                                   rowfit_error *error)
{
    sentence given = {&((const rf_tagger *)predictor->model)->lexicon, fields, width, .count = count};
    const rowfit_status status = score_sentence(predictor, &given, 0, &predictor->results, error);
    if (status == ROWFIT_OK)
        choose_tags(predictor, count, rf_results_values(&predictor->results, 0));
    return status;
}

static rowfit_status cut_text(const rowfit_predictor *predictor, rowfit_text text, buffers *own, rowfit_error *error)
{
    const rf_known_words *known = NULL;
    own->tokens.count = own->words.count = own->seen.count = 0;
    rowfit_status status =
        rf_tagger_known_words((const rf_tagger *)predictor->model, predictor->context, &known, error);
    if (status == ROWFIT_OK && text.size > 0)
        status = text.data ? rf_check_is_text(text, error) : rf_fail(error, ROWFIT_E_OPTION, "the text is NULL");
    if (status == ROWFIT_OK)
        status = rf_tokenize_line(known, predictor->options.tokenize, text, &own->tokens, error);
    for (size_t token = 0; token < own->tokens.count && status == ROWFIT_OK; token++) {
        char buffer[RF_LONGEST_KNOWN];
        if ((status = rf_list_add(&own->words, own->tokens.items[token], error)) == ROWFIT_OK)
            status = rf_list_add(&own->seen, rf_word_to_tag(known, own->tokens.items[token], buffer), error);
    }
    if (status == ROWFIT_OK &&
        !rf_reserve(&own->fields.items, &own->fields.capacity, own->seen.count, sizeof(rowfit_text)))
        return rf_out_of_memory(error);
    for (size_t token = 0; token < own->seen.count && status == ROWFIT_OK; token++)
        own->fields.items[token] = rf_list_at(&own->seen, token);
    return status;
}

static rowfit_status answer_text(rowfit_predictor *predictor, rowfit_text text, const rf_results **results,
                                 rowfit_error *error)
{
    const rf_tagger *tagger = (const rf_tagger *)predictor->model;
    buffers *own = predictor->state;
    rowfit_status status = cut_text(predictor, text, own, error);
    const size_t count = own->tokens.count;
    const bool has_spans = tagger->scheme.is_of_spans && count > 0;
    sentence given = {&tagger->lexicon, own->fields.items, 1, .count = count};
    if (status == ROWFIT_OK)
        status =
            score_sentence(predictor, &given, has_spans ? rf_marginals_memory(tagger, count) : 0, &own->results, error);
    if (status == ROWFIT_OK)
        status = rf_annotations_begin(&own->annotations, tagger, 1, error);
    if (status != ROWFIT_OK)
        return status;
    if (has_spans && !rf_marginals_find(&own->annotations.marginals, tagger, own->scratch->scores, count))
        return rf_out_of_memory(error);

    uint32_t *tags = rf_results_values(&own->results, TAG), *words = rf_results_values(&own->results, WORD);
    choose_tags(predictor, count, tags);
    for (size_t token = 0; token < count; token++)
        words[token] = (uint32_t)token;
    rf_results_point(&own->results, WORD, own->words, NULL);
    *results = &own->results;
    return rf_annotations_add(&own->annotations, tagger, 0,
                              &(const rf_tagged_line){text, own->tokens.items, tags, count}, error);
}

typedef struct {
    rf_results results;
    rf_results_sink sink;
} stream;

static int pass_on(void *data, const rf_tagged_block *block)
{
    stream *own = data;
    const rf_words *words = rf_sentence_words(block->sentences);
    own->results.shown =
        (rowfit_results){words->rows, 0,          words->rows > 0 ? words->starts : &(const uint64_t){0},
                         "sentences", "sentence", .lines = block->lines.data ? block->lines : (rowfit_text){"", 0}};
    rf_results_point(&own->results, WORD, rf_list_view(&words->strings), words->numbers);
    own->results.columns[TAG].shown.values = block->tags;
    if (block->annotations)
        rf_annotations_nest(block->annotations, &own->results);
    else
        memset(own->results.nested, 0, sizeof own->results.nested);
    return rf_results_emit(&own->results, own->sink, NULL) != ROWFIT_OK;
}

static rowfit_status answer_files(rowfit_predictor *predictor, const rf_model_files *files, rf_results_sink sink,
                                  rowfit_error *error)
{
    stream own = {.sink = sink};
    add_words_and_tags(predictor, &own.results);
    const rf_tagging_request request = {predictor->options.tokenize, predictor->options.annotate, pass_on, &own};
    return rf_tag_files(files, &request, error);
}

const rf_task_class rf_tagger_predict_task = {
    .options = (const char *const[]){"tokenize", NULL},
    .state_size = sizeof(buffers),
    .prepare = prepare,
    .release = release,
    .text = answer_text,
    .tokens = answer_tokens,
    .files = answer_files,
};
