#include "data/vectors.h"

enum { DIGEST_WORDS = 0x70 };

rowfit_status rf_expect_documents(const rowfit_matrix *documents, rowfit_error *error)
{
    return documents && documents->is_text ? rf_matrix_expect_in_memory(documents, "embedding", error)
                                           : rf_fail(error, ROWFIT_E_OPTION, "word vectors are for documents");
}

void rowfit_vectors_free(rowfit_vectors *vectors)
{
    if (vectors) {
        rf_strings_release(&vectors->words);
        rf_array_release(&vectors->values);
    }
    free(vectors);
}

uint64_t rowfit_vectors_count(const rowfit_vectors *vectors)
{
    return vectors->words.count;
}

uint64_t rowfit_vectors_dim(const rowfit_vectors *vectors)
{
    return vectors->values.columns;
}

rowfit_text rowfit_vectors_word(const rowfit_vectors *vectors, uint64_t index)
{
    return index < vectors->words.count ? rf_strings_at(&vectors->words, index) : (rowfit_text){0};
}

uint32_t rowfit_vectors_find(const rowfit_vectors *vectors, rowfit_text word)
{
    return rf_strings_find(&vectors->words, word);
}

const float *rowfit_vectors_table(const rowfit_vectors *vectors)
{
    return vectors->values.values;
}

double rowfit_vectors_sum(const rowfit_vectors *vectors)
{
    double sum = 0;
    rowfit_matrix_summarize(&(const rowfit_matrix){.numbers = vectors->values}, NULL, &sum);
    return sum;
}

uint64_t rowfit_vectors_digest(rowfit_context *context, const rowfit_vectors *vectors)
{
    return rf_strings_digest(&vectors->words, DIGEST_WORDS) +
           rowfit_matrix_digest(context, &(const rowfit_matrix){.numbers = vectors->values});
}
