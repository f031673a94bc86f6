/* Documents as sparse rows of TF-IDF: (1 + ln count) * IDF, scaled to unit length. N-grams of characters are a second
 * block of the row, which is as long as the first. */
#ifndef RF_DATA_TFIDF_H
#define RF_DATA_TFIDF_H

#include "data/array.h"
#include "data/vocabulary.h"

/* A zeroed one is empty. */
typedef struct {
    rf_words terms;       /* From rf_terms_of(). Those that the vocabulary lacks are left out. */
    rf_words char_ngrams; /* For each different word of the documents, their columns; or no rows. */
} rf_document_terms;

void rf_document_terms_release(rf_document_terms *terms);

rowfit_status rf_tfidf(const rf_vocabulary *vocabulary, const rowfit_context *context, const rf_words *documents,
                       const rf_document_terms *terms, rf_array *rows, rowfit_error *error);

/* A term of one document: its column, and whether it is an n-gram of characters. */
static inline uint64_t rf_term_key(uint32_t column, bool is_char_ngram)
{
    return (uint64_t)column << 1 | is_char_ngram;
}

/* The row of a document of `count` such keys, given room for as many more. Returns how many cells it wrote. */
size_t rf_tfidf_row(const rf_vocabulary *vocabulary, uint64_t *keys, size_t count, uint32_t *indices, float *values);

#endif
