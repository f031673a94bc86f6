/* N-grams of the characters within words. A word is normalized as for tokens, and gets _ at both ends. As a term an
 * n-gram stands in brackets, such as [_ca], which no run of tokens does. */
#ifndef RF_DATA_CHARACTERS_H
#define RF_DATA_CHARACTERS_H

#include "data/tokens.h"

enum { RF_MAX_CHAR_NGRAM = 8, RF_CHAR_NGRAM_BYTES = 4 * RF_MAX_CHAR_NGRAM + 2 };

/* A zeroed one is no n-grams. */
typedef struct {
    size_t shortest, longest;
} rf_char_lengths;

static inline size_t rf_char_length_count(rf_char_lengths lengths)
{
    return lengths.longest > 0 ? lengths.longest - lengths.shortest + 1 : 0;
}

/* Words end to end, with a 0 after each. A character is its bytes of UTF-8, the first in the lowest place. A zeroed one
 * is empty. */
typedef struct {
    uint32_t *items;
    size_t count, capacity;
} rf_characters;

/* Adds the text that a tokenizer has just started on. It may be several words, where a space was not ASCII. */
rowfit_status rf_characters_add(rf_characters *characters, const rf_tokenizer *tokenizer, rowfit_error *error);

/* The term of the first `length` characters. */
rowfit_text rf_char_ngram_spell(const uint32_t *characters, size_t length, char buffer[RF_CHAR_NGRAM_BYTES]);

/* Writes the numbers of the n-grams that `terms` has, among `count` characters that end with a 0. Returns how many
 * there are; `numbers` has room for one of each length at each character. */
size_t rf_char_ngrams_find(const rf_strings *terms, rf_char_lengths lengths, const uint32_t *characters, size_t count,
                           uint32_t *numbers);

/* The characters of a table of words. A zeroed one is empty. */
typedef struct {
    rf_characters characters;
    uint64_t *starts; /* Of each word, and then the end. */
    size_t words;
} rf_word_characters;

/* Release it whether or not this succeeds. */
rowfit_status rf_word_characters_create(const rf_strings *words, const rowfit_context *context,
                                        rf_word_characters *split, rowfit_error *error);
void rf_word_characters_release(rf_word_characters *split);

/* Fills an empty `ngrams` with a row for each word: the numbers of its n-grams that `terms` has. It gets no strings. */
rowfit_status rf_char_ngrams_of_words(const rf_strings *words, const rowfit_context *context, const rf_strings *terms,
                                      rf_char_lengths lengths, rf_words *ngrams, rowfit_error *error);

#endif
