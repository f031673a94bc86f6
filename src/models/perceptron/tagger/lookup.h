/* The features of sentences. A template of one part is looked up once for each different field; any other, for each
 * token. */
#ifndef RF_TAGGER_LOOKUP_H
#define RF_TAGGER_LOOKUP_H

#include "models/perceptron/budget.h"
#include "models/perceptron/tagger/columns.h"

/* A zeroed one is empty. Fields are numbered after the values that lie outside a sentence. */
typedef struct {
    const rf_lexicon *lexicon;
    const rowfit_sentences *sentences;
    rf_column_map map;
    uint32_t **values;   /* For each view, the value of each field. */
    uint32_t **features; /* For each template, its own number for the feature of each field or token; or RF_ABSENT. */
} rf_lookup;

/* For any pass over the sentences. */
size_t rf_tagger_threads(const rowfit_context *context, const rowfit_sentences *sentences);

/* Given the first three members, finds the features that the lexicon has. It runs on `threads`, alone. */
rowfit_status rf_lookup_find(rf_lookup *lookup, size_t threads, rowfit_error *error);

/* The same, first adding to `lexicon` those that it lacks, which it charges to the budget. Collective. */
rowfit_status rf_lookup_learn(rf_lookup *lookup, rf_lexicon *lexicon, const rowfit_context *context, rf_budget *budget,
                              rowfit_error *error);

/* After that, adds to each feature's count the tokens that have it. */
rowfit_status rf_lookup_count(const rf_lookup *lookup, size_t threads, uint64_t *counts, rowfit_error *error);

/* Whether the fields that the templates read are all ASCII, so that no feature depends on Unicode's version. */
bool rf_lookup_is_ascii(const rf_lookup *lookup);

/* Writes a feature for each token of a sentence and each template. The number after the last stands for any unknown. */
void rf_lookup_sentence(const rf_lookup *lookup, size_t sentence, uint32_t *features);

/* Writes the values of the same features. */
void rf_lookup_values(const rf_lookup *lookup, size_t sentence, float *values);

/* About what its arrays take, given the first three members. */
double rf_lookup_memory(const rf_lookup *lookup);

void rf_lookup_release(rf_lookup *lookup);

#endif
