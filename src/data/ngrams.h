/* Word n-grams: runs of tokens as terms. */
#ifndef RF_DATA_NGRAMS_H
#define RF_DATA_NGRAMS_H

#include "base/context.h"
#include "data/words.h"

/* The markers of a document's start and end in an n-gram. No token can equal them. */
#define RF_DOCUMENT_START "<s>"
#define RF_DOCUMENT_END "</s>"

typedef struct {
    size_t ngrams;        /* The most tokens in a term. */
    bool has_punctuation; /* Its marks are tokens, and a run may take in the document's start or end. */
    size_t min_count;     /* Runs that come less often are left out. */
} rf_term_rules;

/* Follows each row's tokens with its runs of 2 or more of them, joined by spaces. The caller holds `held` bytes
 * besides. */
rowfit_status rf_ngrams_add(rf_words *terms, const rowfit_context *context, rf_term_rules rules, size_t held,
                            rowfit_error *error);

#endif
