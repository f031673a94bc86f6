/* The inside of a table of word vectors. */
#ifndef RF_DATA_VECTORS_H
#define RF_DATA_VECTORS_H

#include <rowfit/vectors.h>

#include "data/matrix.h"

struct rowfit_vectors {
    rf_strings words;
    rf_array values; /* Dense, with a row for each word. */
    /* The sum of a hash of each word of the file with its values, whether or not the word was kept. */
    uint64_t file_digest;
};

/* Refuses NULL, and numbers. */
rowfit_status rf_expect_documents(const rowfit_matrix *documents, rowfit_error *error);

#endif
