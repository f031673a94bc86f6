/* The tokenizer. A token is a run of letters, digits and marks in any script, normalized (NFKC) and case-folded; or one
 * Han or Hiragana character, since those scripts have no spaces; or one pictorial symbol; or, if asked for, one
 * punctuation mark. Anything else separates tokens and is dropped.
 * These rules decide what a model's vocabulary means: a change to them needs an option that models record. */
#ifndef RF_DATA_TOKENS_H
#define RF_DATA_TOKENS_H

#include "base/context.h"
#include "data/ngrams.h"
#include "data/normal_form.h"

/* A zeroed one is ready. In text that is not UTF-8, bytes above 127 count as letters. */
typedef struct {
    rf_normal_form form; /* Its text is what is left to split. */
    bool keeps_punctuation;
} rf_tokenizer;

rowfit_status rf_tokenizer_start(rf_tokenizer *tokenizer, rowfit_text text, rowfit_error *error);
/* False after the last. A token lasts until the next start. */
bool rf_tokenizer_next(rf_tokenizer *tokenizer, rowfit_text *token);
void rf_tokenizer_release(rf_tokenizer *tokenizer);

/* Adds the tokens of `text` to the row that `tokens` has open. */
rowfit_status rf_tokenize(rf_tokenizer *tokenizer, rowfit_text text, rf_words *tokens, rowfit_error *error);

/* Fills empty `tokens` with a row for each word, so that Unicode costs nothing where a word comes again. */
rowfit_status rf_tokens_of_words(const rf_strings *words, const rowfit_context *context, rf_words *tokens,
                                 rowfit_error *error);

/* Whether it is Han or Hiragana. */
bool rf_is_written_without_spaces(int32_t point);

/* The version of Unicode that says what a letter is. */
const char *rf_unicode_version(void);

/* Fills an empty `terms` with each document's tokens, and its runs of them joined by spaces. It warns of words that are
 * not UTF-8. */
rowfit_status rf_terms_of(const rf_words *documents, const rowfit_context *context, rf_term_rules rules,
                          rf_words *terms, rowfit_error *error);

#endif
