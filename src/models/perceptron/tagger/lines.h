/* Sentences as lines of text, with each token's place in its line. */
#ifndef RF_TAGGER_LINES_H
#define RF_TAGGER_LINES_H

#include "formats/conll.h"
#include "models/perceptron/tagger/tokenize.h"

/* A zeroed one is empty. */
typedef struct {
    rf_tokens lines, tokens; /* The lines that have tokens, and those of all. */
    char *joined;
    size_t capacity;
} rf_text_lines;

/* Cuts a chunk's lines into tokens, which replace the content of `words`. Each is there as the model is to see it, and
 * `*is_respelt` says whether that has changed any. */
rowfit_status rf_text_lines_cut(rf_text_lines *lines, const rf_known_words *known, int64_t tokenize, char ending,
                                rf_chunk *chunk, rf_words *words, bool *is_respelt, rowfit_error *error);

/* Gives the words their spelling in the text again. */
rowfit_status rf_text_lines_restore(const rf_text_lines *lines, rf_words *words, rowfit_error *error);

/* For sentences that came as tokens: makes each a line with single spaces. */
rowfit_status rf_text_lines_join(rf_text_lines *lines, const rf_words *words, rowfit_error *error);

void rf_text_lines_release(rf_text_lines *lines);

#endif
