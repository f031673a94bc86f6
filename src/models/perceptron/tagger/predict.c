#include "models/perceptron/tagger/predict.h"

#include <stdio.h>

#include "base/threads.h"

enum { BLOCK_TOKENS = 64, PIECE_SENTENCES = 64, LONG_SENTENCE = 10000 };

static const float greatest_score = 1e30F;

rf_task_name rf_task_name_of(const char *work, size_t longest)
{
    rf_task_name name;
    if (longest < LONG_SENTENCE)
        snprintf(name.text, sizeof name.text, "%s", work);
    else
        snprintf(name.text, sizeof name.text, "a sentence has %zu tokens (a blank line ends one), and %s", longest,
                 work);
    return name;
}

size_t rf_tagging_memory(const rf_tagger *tagger, size_t length)
{
    return rf_scratch_memory(length, tagger->chain.width) +
           length * tagger->lexicon.templates.texts.count * sizeof(uint32_t);
}

rowfit_status rf_tagging_threads(const rf_tagger *tagger, const rowfit_context *context,
                                 const rowfit_sentences *sentences, double held, size_t *threads, rowfit_error *error)
{
    const size_t longest = rf_sentences_longest(sentences);
    *threads = rf_tagger_threads(context, sentences);
    return rf_threads_within(context, held + (double)(rowfit_sentences_tokens(sentences) * sizeof(uint32_t)),
                             (double)rf_tagging_memory(tagger, longest), rf_task_name_of("tagging", longest).text,
                             threads, error);
}

bool rf_tagger_score(const rf_kernels *kernels, const rf_weight_table *table, rowfit_vector first, size_t length,
                     rf_scratch *scratch)
{
    const size_t width = rf_dense_stride(table->full.columns);
    if (!rf_scratch_reserve(scratch, length, width))
        return false;
    for (size_t begin = 0; begin < length; begin += BLOCK_TOKENS) {
        rowfit_vector lists[BLOCK_TOKENS];
        size_t count = RF_MIN(length - begin, BLOCK_TOKENS);
        for (size_t i = 0, at = begin * first.count; i < count; i++, at += first.count)
            lists[i] = (rowfit_vector){first.indices + at, first.values ? first.values + at : NULL, first.count};
        rf_weight_table_sum(table, kernels, lists, count, scratch->scores + begin * width);
    }
    for (size_t at = 0; first.values && at < length * width; at++) /* A value may be of any size, but no score. */
        scratch->scores[at] = RF_MAX(RF_MIN(scratch->scores[at], greatest_score), -greatest_score);
    return true;
}

bool rf_tagger_reserve(const rf_templates *templates, size_t length, rf_scratch *scratch, rowfit_vector *first)
{
    const size_t count = length * templates->texts.count;
    const bool fits = rf_reserve(&scratch->features, &scratch->feature_capacity, count, sizeof *scratch->features) &&
                      (!templates->has_values ||
                       rf_reserve(&scratch->values, &scratch->value_capacity, count, sizeof *scratch->values));
    *first = (rowfit_vector){scratch->features, scratch->values, templates->texts.count};
    return fits;
}

bool rf_tagger_score_sentence(const rf_kernels *kernels, const rf_weight_table *table, const rf_lookup *lookup,
                              size_t sentence, rf_scratch *scratch)
{
    const rf_range tokens = rf_sentence_tokens(lookup->sentences, sentence);
    rowfit_vector first;
    if (!rf_tagger_reserve(&lookup->lexicon->templates, tokens.end - tokens.begin, scratch, &first))
        return false;
    rf_lookup_sentence(lookup, sentence, scratch->features);
    if (first.values)
        rf_lookup_values(lookup, sentence, scratch->values);
    return rf_tagger_score(kernels, table, first, tokens.end - tokens.begin, scratch);
}

typedef struct {
    const rowfit_context *context;
    const rf_chain *chain;
    const rf_lookup *lookup;
    const rf_weight_table *table;
    bool may_abandon;
    uint32_t *tags;
    rf_scratch *scratch;
    atomic_bool lacks_memory;
} tagging;

static void tag_piece(void *argument, size_t piece, size_t worker)
{
    tagging *job = argument;
    const rf_kernels *kernels = rf_kernels_for(job->context->isa);
    size_t end = RF_MIN((piece + 1) * PIECE_SENTENCES, rowfit_sentences_count(job->lookup->sentences));
    rf_scratch *scratch = job->scratch + worker;
    for (size_t sentence = piece * PIECE_SENTENCES; sentence < end; sentence++) {
        if (rf_abandons(job->context, job->may_abandon))
            return;
        const rf_range tokens = rf_sentence_tokens(job->lookup->sentences, sentence);
        const size_t length = tokens.end - tokens.begin;
        if (rf_tagger_score_sentence(kernels, job->table, job->lookup, sentence, scratch))
            kernels->best_path(job->chain, scratch->scores, length, NULL, job->tags + tokens.begin);
        else
            job->lacks_memory = true;
    }
}

rowfit_status rf_tagger_tag(const rf_tagger *tagger, const rowfit_context *context, size_t threads,
                            const rf_lookup *lookup, const rf_weight_table *table, bool may_abandon, uint32_t *tags,
                            rowfit_error *error)
{
    tagging job = {context, &tagger->chain, lookup, table, may_abandon, .scratch = rf_scratch_create(threads, NULL)};
    if (!job.scratch)
        return rf_out_of_memory(error);
    job.tags = tags;
    rf_parallel(threads, rf_divide_up(rowfit_sentences_count(lookup->sentences), PIECE_SENTENCES), tag_piece, &job);
    rf_scratch_free(job.scratch, threads);
    if (job.lacks_memory)
        return rf_out_of_memory(error);
    return rf_abandons(context, may_abandon) ? rf_cancelled(error) : ROWFIT_OK;
}

rowfit_status rf_tagger_look_up(const rf_tagger *tagger, const rowfit_context *context,
                                const rowfit_sentences *sentences, bool needs_tags, double held, rf_lookup *lookup,
                                rowfit_error *error)
{
    *lookup = (rf_lookup){.lexicon = &tagger->lexicon, .sentences = sentences};
    rowfit_status status = rf_columns_match(rf_tagger_columns(tagger), context, sentences, &lookup->map, error);
    if (status == ROWFIT_OK && needs_tags && lookup->map.is_untagged)
        return rf_fail(
            error, ROWFIT_E_INPUT,
            "the sentences have %s where training had %zu, and none seems to have the model's tags; give --tag-column",
            rf_show_count(sentences->shape.width, "column").text, (size_t)tagger->shape.width);
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, held + rf_lookup_memory(lookup), "the features", error);
    return status == ROWFIT_OK ? rf_lookup_find(lookup, rf_tagger_threads(context, sentences), error) : status;
}

rowfit_status rowfit_tagger_predict(rowfit_context *given, const rowfit_model *model, const rowfit_sentences *sentences,
                                    uint32_t *tags, rowfit_error *error)
{
    const rowfit_context *context = rf_context(given);
    const rf_tagger *tagger = (const rf_tagger *)model;
    rowfit_status status = sentences && tags ? rf_model_expect(model, RF_TAGGER_KIND, error)
                                             : rf_fail(error, ROWFIT_E_OPTION, "the sentences or the tags are NULL");
    if (status != ROWFIT_OK)
        return status;
    rf_lookup lookup;
    const rf_weight_table *table = NULL;
    size_t threads = 0;
    const double held = rf_tagger_memory(tagger) + (double)rf_sentences_memory(sentences);
    status = rf_tagger_look_up(tagger, context, sentences, false, held, &lookup, error);
    if (status == ROWFIT_OK)
        status = rf_tagging_threads(tagger, context, sentences, held + rf_lookup_memory(&lookup), &threads, error);
    if (status == ROWFIT_OK)
        status = rf_perceptron_table(&tagger->perceptron, context, &table, error);
    if (status == ROWFIT_OK)
        status = rf_tagger_tag(tagger, context, threads, &lookup, table, true, tags, error);
    rf_lookup_release(&lookup);
    return status;
}
