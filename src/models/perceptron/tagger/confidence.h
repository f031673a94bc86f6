/* How probable a span is. A sequence of tags is taken to be as probable as e to its score over a temperature, and the
 * forward-backward algorithm sums over all that have the span. */
#ifndef RF_TAGGER_CONFIDENCE_H
#define RF_TAGGER_CONFIDENCE_H

#include "models/perceptron/tagger/model.h"

/* A zeroed one is empty. It serves one tagger. */
typedef struct {
    const rf_tagger *tagger;
    size_t length;
    double *steps; /* The odds of each tag after each; then at the start, and at the end. */
    double *cells; /* For each token: the odds of each tag, the forward and the backward sums, and their divisor. */
    size_t capacity;
} rf_marginals;

size_t rf_marginals_memory(const rf_tagger *tagger, size_t length);

/* `scores` are those of rf_tagger_score(). False if memory runs out. */
bool rf_marginals_find(rf_marginals *marginals, const rf_tagger *tagger, const float *scores, size_t length);

/* The probability that the sentence has these of `tags`, and that they are a whole span. */
double rf_span_confidence(const rf_marginals *marginals, const uint32_t *tags, rf_range span);

void rf_marginals_release(rf_marginals *marginals);

#endif
