/* Choosing the n-grams of characters that a vocabulary is to have. */
#ifndef RF_DATA_CHARACTERS_LEARN_H
#define RF_DATA_CHARACTERS_LEARN_H

#include "data/characters.h"
#include "data/vocabulary.h"

/* Adds those that pass the filter's counts, in the order of their first appearance. Fills an empty `ngrams` as
 * rf_char_ngrams_of_words() would then. Collective; all processes have one table of words. */
rowfit_status rf_char_ngrams_learn(rf_vocabulary *vocabulary, const rowfit_context *context, const rf_words *documents,
                                   rf_char_lengths lengths, const rf_term_filter *filter, rf_words *ngrams,
                                   rowfit_error *error);

#endif
