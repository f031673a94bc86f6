/* The safetensors container: the length of a header, the header in JSON, and the bytes of the tensors. Models are kept
 * in it, and so are other programs' matrices. */
#ifndef RF_STORE_SAFETENSORS_H
#define RF_STORE_SAFETENSORS_H

#include <jansson.h>

#include "io/source.h"

#define RF_METADATA_KEY "__metadata__"
#define RF_CHECKSUM_TENSOR "_xxh128"

enum { RF_LENGTH_BYTES = 8 };       /* Of the header's length. */
enum { RF_SNIFF_BYTES = 16 << 10 }; /* Enough of a file to tell who wrote it. */

/* Whether a file starts as a model, a checkpoint or shared embeddings do, even with a damaged byte. */
bool rf_starts_as_rowfit_file(rowfit_text start);

/* Whether it starts as a safetensors file that is none of those. */
bool rf_starts_as_plain_tensors(rowfit_text start);

/* Leaves `*header` NULL if the text is not valid JSON. */
rowfit_status rf_safetensors_parse(rowfit_text text, json_t **header, rowfit_error *error);

/* Where the bytes of a header's entry lie, counted from the end of the header. False if it does not say. */
bool rf_safetensors_range(json_t *tensor, size_t *begin, size_t *end);

/* Finds the name of a tensor that shares bytes with another, or NULL. */
rowfit_status rf_safetensors_overlap(json_t *header, const char **name, rowfit_error *error);

#endif
