#include "models/perceptron/tagger/data.h"

#include "base/text.h"
#include "base/threads.h"
#include "data/column_names.h"
#include "data/tokens.h"
#include "train/holdout.h"

enum { PIECES = 256, CONLLU_XPOS = 5 };

static rowfit_status adopt_templates(const rf_tagger *from, rf_tagger *tagger, rowfit_error *error)
{
    const rf_templates *old = &from->lexicon.templates;
    const rf_sentence_shape *own = &tagger->shape, *then = &from->shape;
    if (rf_templates_other_column(old) != RF_WORD_COLUMN &&
        (own->is_conllu != then->is_conllu || own->width != then->width || own->word != then->word))
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the model of --from reads column %zu, so the data needs the same %zu columns as its own",
                       rf_templates_other_column(old) + 1, (size_t)then->width);
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < old->texts.count && status == ROWFIT_OK; i++)
        status = rf_templates_add(&tagger->lexicon.templates, rf_strings_at(&old->texts, i), own,
                                  &(const rowfit_list){0}, error);
    return status;
}

rowfit_status rf_tagger_data_configure(const rf_tagger_data *data, rf_tagger *tagger,
                                       const rowfit_template_options *options, rowfit_error *error)
{
    rf_templates *templates = &tagger->lexicon.templates;
    tagger->shape = data->given->shape;
    if (rf_list_append(&tagger->input, &data->given->input, error) != ROWFIT_OK)
        return ROWFIT_E_MEMORY;
    if (tagger->shape.tag == tagger->shape.word)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the data has one column, and so no tags; each line needs a word and its tag, with a tab or a "
                       "space between");
    rowfit_status status = data->from ? adopt_templates(data->from, tagger, error) : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = rf_templates_choose(templates, options, data->given, error);
    if (status == ROWFIT_OK)
        status = rf_same(data->context, rf_strings_digest(&templates->texts, 0), "have different templates", error);
    return status == ROWFIT_OK ? rf_lexicon_start(&tagger->lexicon, data->from ? &data->from->lexicon : NULL, error)
                               : status;
}

static rowfit_status hold_out(rf_tagger_data *data, const rowfit_perceptron_options *options, rowfit_error *error)
{
    const rowfit_sentences *given = data->given;
    bool *marks = NULL;
    rowfit_status status = rf_holdout_mark(data->context, options->seed, options->holdout, given->shard.first,
                                           rowfit_sentences_count(given), "sentence", &marks, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(data->context, 2.0 * (double)rf_sentences_memory(given), "the holdout", error);
    if (status == ROWFIT_OK)
        status = rf_sentences_select(given, data->context, marks, false, &data->kept, error);
    if (status == ROWFIT_OK)
        status = rf_sentences_select(given, data->context, marks, true, &data->held, error);
    free(marks);
    return status;
}

static rowfit_status learn_tags(rf_tagger_data *data, rf_tagger *tagger, rowfit_error *error)
{
    const rf_words *column = data->training.sentences->columns + tagger->shape.tag;
    rf_strings *tags = &tagger->perceptron.labels;
    size_t known = tags->count, number = tagger->shape.tag + 1;
    data->tokens = column->count;
    data->golds = rf_alloc(column->count, sizeof *data->golds);
    rowfit_status status = data->golds ? rf_add_up(data->context, &data->tokens, 1, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_tags_learn(data->context, column, tagger->scheme.reads_suffixes, tags, data->golds, error);
    if (status != ROWFIT_OK)
        return status;
    if (data->tokens == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "there are no sentences");
    if (tags->count == 1)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "column %zu has only one tag, \"%s\"; a tagger needs at least two. See --tag-column", number,
                       rf_show(rf_strings_at(tags, 0)).text);
    if (tags->count > RF_MAX_TAGS)
        return rf_fail(error, ROWFIT_E_LIMIT,
                       "column %zu has %zu different tags, but the limit is %d. See --tag-column", number, tags->count,
                       RF_MAX_TAGS);
    if (tagger->shape.is_conllu && number <= CONLLU_XPOS &&
        rf_strings_find(&column->strings, rf_text("_")) != RF_ABSENT)
        rf_say(data->context, ROWFIT_WARNING, "some tokens have no tag in column %zu; their _ is learnt as a tag",
               number);
    if (data->from && tags->count >= known + column->strings.count)
        rf_say(data->context, ROWFIT_WARNING, "the model of --from has none of the tags in column %zu", number);
    status = rf_warn_of_case_variants(data->context, tags, "tags", error);
    return status == ROWFIT_OK ? rf_tagger_read_tags(tagger, error) : status;
}

static void list_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const rf_tagger_data *data = argument;
    const rf_lookup *lookup = &data->training;
    size_t count = rowfit_sentences_count(lookup->sentences), templates = lookup->lexicon->templates.texts.count;
    for (size_t sentence = rf_portion(count, piece, PIECES); sentence < rf_portion(count, piece + 1, PIECES);
         sentence++)
        rf_lookup_sentence(lookup, sentence,
                           data->features + rf_sentence_tokens(lookup->sentences, sentence).begin * templates);
    for (size_t sentence = rf_portion(count, piece, PIECES);
         data->values && sentence < rf_portion(count, piece + 1, PIECES); sentence++)
        rf_lookup_values(lookup, sentence,
                         data->values + rf_sentence_tokens(lookup->sentences, sentence).begin * templates);
}

static rowfit_status gather_statistics(const rf_tagger_data *data, rf_tagger *tagger, rowfit_error *error)
{
    const rowfit_sentences *sentences = data->training.sentences;
    const size_t features = rf_lexicon_features(&tagger->lexicon), tags = tagger->perceptron.labels.count;
    rf_statistics *statistics = &tagger->perceptron.statistics;
    uint64_t *counts = rf_alloc_resident(features, sizeof *counts);
    rowfit_status status =
        counts ? rf_statistics_create(statistics, features, tags, false, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_lookup_count(&data->training, rf_tagger_threads(data->context, sentences), counts, error);
    if (status == ROWFIT_OK)
        status = rf_add_up(data->context, counts, features, error);
    for (size_t feature = 0; feature < features && status == ROWFIT_OK; feature++)
        statistics->sums[feature] = (float)counts[feature];
    free(counts);
    for (size_t token = 0, all = rowfit_sentences_tokens(sentences); token < all && status == ROWFIT_OK; token++)
        statistics->label_counts[data->golds[token]]++;
    return status == ROWFIT_OK ? rf_add_up(data->context, statistics->label_counts, tags, error) : status;
}

/* All processes have the same table of fields. Under --from the old values count too: a model of format version 1 has
 * a version whatever they are. */
static rowfit_status note_unicode_version(const rf_tagger_data *data, rf_tagger *tagger, rowfit_error *error)
{
    const rf_strings *values = &tagger->lexicon.values;
    const bool inherits =
        data->from && data->from->perceptron.statistics.label_counts && data->from->unicode_version.count > 0;
    return !inherits && rf_lookup_is_ascii(&data->training) &&
                   rf_text_is_ascii((rowfit_text){values->bytes, values->offsets[values->count]})
               ? ROWFIT_OK
               : rf_list_add(&tagger->unicode_version, rf_text(rf_unicode_version()), error);
}

static rowfit_status place_old_features(rf_tagger_data *data, const rf_lexicon *lexicon, rowfit_error *error)
{
    const rf_lexicon *old = &data->from->lexicon;
    if (!(data->old_features = rf_alloc(rf_lexicon_features(old), sizeof *data->old_features)))
        return rf_out_of_memory(error);
    for (size_t i = 0; i < old->templates.texts.count; i++)
        for (size_t feature = old->starts[i]; feature < old->starts[i + 1]; feature++)
            data->old_features[feature] = (uint32_t)(lexicon->starts[i] + feature - old->starts[i]);
    return ROWFIT_OK;
}

static rowfit_status learn_features(rf_tagger_data *data, rf_tagger *tagger, rowfit_error *error)
{
    const rowfit_sentences *sentences = data->training.sentences;
    rf_lexicon *lexicon = &tagger->lexicon;
    const double held = rf_tagger_data_memory(data) + rf_lookup_memory(&data->training);
    rf_budget budget;
    rowfit_status status = rf_budget_start(&budget, data->context, held, "the features", error);
    if (status == ROWFIT_OK)
        status = rf_lookup_learn(&data->training, lexicon, data->context, &budget, error);
    const size_t counts = rf_lexicon_features(lexicon) * (sizeof(uint64_t) + sizeof(float));
    if (status == ROWFIT_OK && !rf_budget_charge(&budget, &(size_t){0}, counts))
        status = rf_budget_failure(&budget, error);
    if (status == ROWFIT_OK)
        status = gather_statistics(data, tagger, error);
    if (status == ROWFIT_OK)
        status = note_unicode_version(data, tagger, error);
    if (status == ROWFIT_OK && data->from)
        status = place_old_features(data, lexicon, error);
    if (status != ROWFIT_OK)
        return status;
    if (!(data->features = rf_alloc_aligned(rowfit_sentences_tokens(sentences),
                                            lexicon->templates.texts.count * sizeof *data->features)))
        return rf_out_of_memory(error);
    if (lexicon->templates.has_values &&
        !(data->values =
              rf_alloc(rowfit_sentences_tokens(sentences), lexicon->templates.texts.count * sizeof *data->values)))
        return rf_out_of_memory(error);
    rf_parallel(rf_tagger_threads(data->context, sentences), PIECES, list_piece, data);
    rf_lookup_release(&data->training);
    return ROWFIT_OK;
}

rowfit_status rf_tagger_data_prepare(rf_tagger_data *data, rf_tagger *tagger, rowfit_error *error)
{
    const rowfit_perceptron_options *options = &tagger->perceptron.options;
    bool holds_out = options->holdout > 0;
    data->training = (rf_lookup){&tagger->lexicon, holds_out ? &data->kept : data->given,
                                 .map = rf_columns_as_they_are(&tagger->shape)};
    rowfit_status status = holds_out ? hold_out(data, options, error) : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = learn_tags(data, tagger, error);
    if (status == ROWFIT_OK)
        status = learn_features(data, tagger, error);
    if (status == ROWFIT_OK && data->valid)
        status = rf_tagger_look_up(tagger, data->context, data->valid, true, rf_tagger_data_memory(data),
                                   &data->validation, error);
    return status == ROWFIT_OK && holds_out ? rf_tagger_look_up(tagger, data->context, &data->held, true,
                                                                rf_tagger_data_memory(data), &data->holdout, error)
                                            : status;
}

static void estimate(const rf_tagger_data *data, const rf_statistics *fresh, rf_statistics *old)
{
    const rf_perceptron *from = &data->from->perceptron;
    const double templates = (double)data->from->lexicon.templates.texts.count;
    const double length = (double)data->tokens / (double)data->training.sentences->shard.all;
    const rf_trained_weights model = {&from->weights, data->old_features,
                                      rf_perceptron_guess_examples(from, templates, RF_TAGGER_FEWEST_BATCHES * length)};
    rf_statistics_estimate_labels(old, model);
    rf_statistics_estimate_features(old, fresh, model);
}

rowfit_status rf_tagger_inherit_statistics(const rf_tagger_data *data, rf_tagger *tagger, size_t rows,
                                           rf_damping *damping, rowfit_error *error)
{
    const rf_tagger *from = data->from;
    rf_statistics *fresh = &tagger->perceptron.statistics, old;
    rowfit_status status = rf_statistics_create(&old, fresh->features, fresh->labels, false, error);
    if (status == ROWFIT_OK && from->perceptron.statistics.label_counts)
        rf_statistics_add(&old, &from->perceptron.statistics, data->old_features);
    else if (status == ROWFIT_OK)
        estimate(data, fresh, &old);
    if (status == ROWFIT_OK) {
        const rf_range of_new_templates = {tagger->lexicon.starts[from->lexicon.templates.texts.count],
                                           fresh->features};
        rf_statistics_extrapolate(&old, fresh, of_new_templates);
        status = rf_damping_create(damping, &old, fresh, rows, error);
    }
    if (status == ROWFIT_OK) {
        /* The step from a tag is a feature of the tokens that follow it. */
        float *steps = damping->rows + rows - RF_EDGE_ROWS - old.labels;
        const double tokens = rf_statistics_examples(&old);
        for (size_t tag = 0; tag < old.labels; tag++)
            steps[tag] *= (float)((double)old.label_counts[tag] / tokens);
        rf_statistics_add(fresh, &old, NULL);
    }
    rf_statistics_release(&old);
    return status;
}

double rf_tagger_data_memory(const rf_tagger_data *data)
{
    double others = data->from ? rf_tagger_memory(data->from) : 0;
    others += data->valid ? (double)rf_sentences_memory(data->valid) : 0;
    others += data->validation.features ? rf_lookup_memory(&data->validation) : 0;
    others += data->holdout.features ? rf_lookup_memory(&data->holdout) : 0;
    const rf_templates *templates = &data->training.lexicon->templates;
    return others +
           (double)(rf_sentences_memory(data->given) + rf_sentences_memory(&data->kept) +
                    rf_sentences_memory(&data->held) + rf_lexicon_memory(data->training.lexicon)) +
           (double)rowfit_sentences_tokens(data->training.sentences) *
               (double)(((1 + templates->has_values) * templates->texts.count + 1) * sizeof(uint32_t));
}

void rf_tagger_data_release(rf_tagger_data *data)
{
    rf_lookup_release(&data->training);
    rf_lookup_release(&data->validation);
    rf_lookup_release(&data->holdout);
    rf_sentences_release(&data->kept);
    rf_sentences_release(&data->held);
    free(data->golds);
    free(data->features);
    free(data->values);
    free(data->old_features);
}
