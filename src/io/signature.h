/* Telling from its first bytes that a file is not text, so that the refusal can say what it is. */
#ifndef RF_IO_SIGNATURE_H
#define RF_IO_SIGNATURE_H

#include "io/source.h"

bool rf_starts_as_model(rowfit_text start);

/* Refuses a source that is empty or not text. */
rowfit_status rf_source_expect_text(rf_source *source, rowfit_error *error);

/* The same for one that cannot be a table. */
rowfit_status rf_source_expect_table(rf_source *source, rowfit_error *error);

/* Whether a file can be looked into and then read again, as a pipe cannot. */
bool rf_path_is_regular(const char *path);

#endif
