/* The records of files of word vectors, as text or binary, and telling which a file has. */
#ifndef RF_FORMATS_WORD_VECTORS_H
#define RF_FORMATS_WORD_VECTORS_H

#include "io/source.h"

enum { RF_MAX_VECTOR_DIM = 1 << 20 };

typedef struct {
    size_t dim;
    bool has_header, is_binary;
    uint64_t declared; /* The records, if there is a header. */
    char ending;       /* Of a line of text. */
} rf_vectors_format;

/* Reads up to the first record. */
rowfit_status rf_vectors_format_read(rf_vectors_format *format, rf_source *source, rowfit_error *error);

/* Whether a source plainly holds word vectors. It may consume a header. */
bool rf_source_is_vectors(rf_source *source);

/* Whether a file's first bytes are plainly word2vec's binary format. */
bool rf_starts_as_binary_vectors(rowfit_text start);

/* Splits a line of text that is not blank. White space at its start has been left on. */
rowfit_status rf_vectors_parse_line(rowfit_text line, size_t dim, rowfit_text *word, float *values,
                                    rowfit_error *error);

/* Takes a binary record off `*rest`, whose line feeds at the start are dropped in any case. Returns the bytes of its
 * values, or NULL if it is not whole. */
const char *rf_vectors_take_record(rowfit_text *rest, size_t dim, rowfit_text *word);

/* Refuses a binary record that was taken if its word plainly goes on after the space, and so its values are out of
 * step. Bytes may be read up to `end`. */
rowfit_status rf_vectors_check_word(rowfit_text word, const char *end, size_t dim, rowfit_error *error);

#endif
