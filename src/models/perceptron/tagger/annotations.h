/* Where each token lies in its line, and the spans that the tags mark: the nested results of a tagger. */
#ifndef RF_TAGGER_ANNOTATIONS_H
#define RF_TAGGER_ANNOTATIONS_H

#include "models/perceptron/tagger/confidence.h"

/* A zeroed one is empty. It must not move once it has been begun. */
typedef struct {
    rf_results offsets, spans;
    rowfit_list texts;
    rf_marginals marginals;
} rf_annotations;

typedef struct {
    rowfit_text line;
    const rowfit_text *tokens; /* Views of the line, in order. */
    const uint32_t *tags;
    size_t length;
} rf_tagged_line;

/* Empties them for so many sentences, each of which is then added in turn. */
rowfit_status rf_annotations_begin(rf_annotations *annotations, const rf_tagger *tagger, size_t sentences,
                                   rowfit_error *error);

/* If the tags mark spans, the sentence's marginals have been found. */
rowfit_status rf_annotations_add(rf_annotations *annotations, const rf_tagger *tagger, size_t sentence,
                                 const rf_tagged_line *line, rowfit_error *error);

static inline void rf_annotations_nest(const rf_annotations *annotations, rf_results *results)
{
    results->nested[0] = &annotations->offsets;
    results->nested[1] = &annotations->spans;
}

void rf_annotations_release(rf_annotations *annotations);

#endif
