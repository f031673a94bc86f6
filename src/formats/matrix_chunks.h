/* Reading a matrix's rows from text in parallel: each chunk becomes a small matrix, and these are joined in order. */
#ifndef RF_FORMATS_MATRIX_CHUNKS_H
#define RF_FORMATS_MATRIX_CHUNKS_H

#include "data/matrix.h"
#include "io/chunks.h"

typedef struct rf_matrix_slot rf_matrix_slot;

typedef struct {
    const rowfit_context *context;
    rowfit_context parsing; /* To read with. Very wide rows get fewer threads. */
    rowfit_matrix *whole;
    rf_matrix_slot *slots;
} rf_matrix_parts;

/* The columns of `whole` are set. Release the parts whether or not this succeeds. */
rowfit_status rf_matrix_parts_create(rf_matrix_parts *parts, const rowfit_context *context, rowfit_matrix *whole,
                                     rowfit_error *error);
void rf_matrix_parts_release(rf_matrix_parts *parts);

/* Between `begin` and `end`, a slot's rows are added to this. */
rowfit_matrix *rf_matrix_part(const rf_matrix_parts *parts, size_t slot);

/* The steps of an rf_record_sink, for a struct that starts with the parts. */
void rf_matrix_parts_begin(void *parts, size_t slot);
rowfit_status rf_matrix_parts_end(void *parts, size_t slot, rowfit_status status, rowfit_error *error);
rowfit_status rf_matrix_parts_merge(void *parts, size_t slot, rowfit_error *error);
void rf_matrix_parts_store(void *parts, size_t slot);
rowfit_status rf_matrix_parts_deliver(void *parts, rowfit_error *error);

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
