/* Tagging sentences, and evaluating the tags. */
#ifndef RF_TAGGER_PREDICT_H
#define RF_TAGGER_PREDICT_H

#include "models/perceptron/scratch.h"
#include "models/perceptron/tagger/lookup.h"
#include "models/perceptron/tagger/model.h"

/* What a message about memory calls some work. A very long sentence is named, since it is the likely cause. */
typedef struct {
    char text[128];
} rf_task_name;

rf_task_name rf_task_name_of(const char *work, size_t longest);

/* What one thread takes to tag a sentence of so many tokens. */
size_t rf_tagging_memory(const rf_tagger *tagger, size_t length);

/* Finds how many threads can tag these sentences within the limit, beside `held` bytes and the tags. */
rowfit_status rf_tagging_threads(const rf_tagger *tagger, const rowfit_context *context,
                                 const rowfit_sentences *sentences, double held, size_t *threads, rowfit_error *error);

/* Sums into the scratch the rows of the features of `length` tokens, given those of the first, which the others'
 * follow. Here and below, false means that memory has run out. */
bool rf_tagger_score(const rf_kernels *kernels, const rf_weight_table *table, rowfit_vector first, size_t length,
                     rf_scratch *scratch);

/* Makes room in the scratch for the features of so many tokens, and gives those of the first. */
bool rf_tagger_reserve(const rf_templates *templates, size_t length, rf_scratch *scratch, rowfit_vector *first);

/* Both, for one of the lookup's sentences. */
bool rf_tagger_score_sentence(const rf_kernels *kernels, const rf_weight_table *table, const rf_lookup *lookup,
                              size_t sentence, rf_scratch *scratch);

/* `table` is the model's, or means in training, and the tagger is linked to it. It runs on `threads`, alone. */
rowfit_status rf_tagger_tag(const rf_tagger *tagger, const rowfit_context *context, size_t threads,
                            const rf_lookup *lookup, const rf_weight_table *table, bool may_abandon, uint32_t *tags,
                            rowfit_error *error);

/* Fills a zeroed lookup. With `needs_tags`, it refuses sentences that have none. `held` is the bytes in use
 * beside it, here and below. Collective. */
rowfit_status rf_tagger_look_up(const rf_tagger *tagger, const rowfit_context *context,
                                const rowfit_sentences *sentences, bool needs_tags, double held, rf_lookup *lookup,
                                rowfit_error *error);

/* Tags the lookup's sentences, and compares with their own tags. Collective. */
rowfit_status rf_tagger_evaluate_lookup(const rf_tagger *tagger, const rowfit_context *context, const rf_lookup *lookup,
                                        const rf_weight_table *table, double held, bool may_abandon,
                                        rowfit_evaluation **evaluation, rowfit_error *error);

#endif
