/* Cutting a line of text into tokens, as a tagger's training data was cut. docs/tagger.md has the rules. */
#ifndef RF_TAGGER_TOKENIZE_H
#define RF_TAGGER_TOKENIZE_H

#include "models/perceptron/tagger/known_words.h"

/* Views of some text. A zeroed one is empty; release it with free(items). */
typedef struct {
    rowfit_text *items;
    size_t count, capacity;
} rf_tokens;

/* Adds the line's tokens. `tokenize` is the option: 0 only splits at white space, and so does ROWFIT_AUTO in a line
 * that is plainly tokenized already. */
rowfit_status rf_tokenize_line(const rf_known_words *known, int64_t tokenize, rowfit_text line, rf_tokens *tokens,
                               rowfit_error *error);

#endif
