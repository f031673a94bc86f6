/* The words that a tagger has features for, which show how its training data was cut into tokens. */
#ifndef RF_TAGGER_KNOWN_WORDS_H
#define RF_TAGGER_KNOWN_WORDS_H

#include "models/perceptron/tagger/model.h"

enum { RF_LONGEST_KNOWN = 64 }; /* In bytes. */

typedef struct {
    const rf_strings *values; /* The lexicon's. */
    bool *is_word;            /* For each. */
    bool parts_at[128];       /* ASCII marks that were tokens of their own between letters, such as the hyphen. */
    bool leads[128];          /* Those that words began with, as in @name. */
} rf_known_words;

/* They are found on first use, and last as long as the model. */
rowfit_status rf_tagger_known_words(const rf_tagger *tagger, const rowfit_context *context,
                                    const rf_known_words **known, rowfit_error *error);

/* As it is, or with plain quotes and dashes and in ASCII's lower case. */
bool rf_is_known_word(const rf_known_words *known, rowfit_text word);

/* A token as the model is to see it: with plain quotes and dashes, unless it knows the typographic ones. */
rowfit_text rf_word_to_tag(const rf_known_words *known, rowfit_text token, char buffer[RF_LONGEST_KNOWN]);

#endif
