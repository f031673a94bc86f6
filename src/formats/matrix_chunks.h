/* Reading a matrix's rows from text in parallel: each chunk becomes a small matrix, and these are joined in order. */
#ifndef RF_FORMATS_MATRIX_CHUNKS_H
#define RF_FORMATS_MATRIX_CHUNKS_H

#include "data/matrix.h"
#include "io/chunks.h"

/* `cut` and `parse` are as in rf_chunk_reader. `part` has no rows, and the storage and width of the whole. */
typedef struct {
    void *reader;
    size_t (*cut)(void *reader, const char *text, size_t size);
    rowfit_status (*parse)(void *reader, rf_chunk *chunk, rowfit_matrix *part, rowfit_error *error);
} rf_row_reader;

/* Adds the rest of the source to `matrix`, whose storage is set. */
rowfit_status rf_matrix_chunks_read(const rowfit_context *context, rf_source *source, const rf_row_reader *rows,
                                    rowfit_matrix *matrix, rowfit_error *error);

#endif
