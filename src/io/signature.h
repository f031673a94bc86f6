/* Telling from its first bytes that a file is not text, so that the refusal can say what it is. */
#ifndef RF_IO_SIGNATURE_H
#define RF_IO_SIGNATURE_H

#include "io/source.h"

#define RF_EMBEDDED_KIND "embeddings"

enum { RF_KIND_BYTES = 128 }; /* Enough of a file to tell that kind. */

/* Shared embeddings are in the container of models, and start as both. */
bool rf_starts_as_model(rowfit_text start);
bool rf_starts_as_embedded(rowfit_text start);

/* Refuses a source that is empty or not text. */
rowfit_status rf_source_expect_text(rf_source *source, rowfit_error *error);

/* Whether a file can be looked into and then read again, as a pipe cannot. */
bool rf_path_is_regular(const char *path);

#endif
