/* A tagger's features. Each is a template with a value for each of its parts, and they are numbered template by
 * template. */
#ifndef RF_TAGGER_LEXICON_H
#define RF_TAGGER_LEXICON_H

#include "models/perceptron/tagger/templates.h"
#include "store/model_file.h"

/* The first values: what a part reads outside its sentence. */
enum { RF_BEFORE_SENTENCE, RF_AFTER_SENTENCE, RF_OUTSIDE_VALUES };

/* A zeroed one is empty. */
typedef struct {
    rf_templates templates;
    rf_strings values;
    rf_strings *tuples; /* For each template, its features, as the bytes of their values' numbers. */
    uint64_t *starts;   /* The number of each template's first feature, and then the count of all. */
    uint32_t *packed;   /* All tuples end to end, as the file has them. */
    size_t packed_count;
    /* Once they are packed, a template of one part has no tuples, but its own number for the feature of each value. */
    uint32_t **by_value;
} rf_lexicon;

static inline size_t rf_lexicon_features(const rf_lexicon *lexicon)
{
    return lexicon->starts[lexicon->templates.texts.count];
}

/* Once the templates are chosen. `old` is NULL, or one whose templates come first, and whose features are copied. */
rowfit_status rf_lexicon_start(rf_lexicon *lexicon, const rf_lexicon *old, rowfit_error *error);

/* Brings `starts` up to date. */
rowfit_status rf_lexicon_count(rf_lexicon *lexicon, rowfit_error *error);

/* Drops the features whose number is RF_ABSENT, and the values that only they had. */
rowfit_status rf_lexicon_compact(rf_lexicon *lexicon, const rowfit_context *context, const uint32_t *numbers,
                                 rowfit_error *error);

/* False if a template has the whole of a column, and no feature for this field there. Once they are packed. */
bool rf_lexicon_knows(const rf_lexicon *lexicon, size_t column, rowfit_text field);

/* As rowfit_tagger_feature_name(). */
size_t rf_lexicon_name(const rf_lexicon *lexicon, size_t feature, char *buffer, size_t capacity);

void rf_lexicon_add_tensors(const rf_lexicon *lexicon, rowfit_model *model);
rowfit_status rf_lexicon_load(rf_lexicon *lexicon, const rf_model_file *file, const rf_sentence_shape *shape,
                              rowfit_error *error);

size_t rf_lexicon_memory(const rf_lexicon *lexicon);
void rf_lexicon_release(rf_lexicon *lexicon);

#endif
