/* Plain text with one document a line, and labels as fastText marks them. */
#ifndef RF_IO_DOCUMENTS_H
#define RF_IO_DOCUMENTS_H

#include "data/matrix.h"
#include "io/source.h"

#define RF_LABEL_PREFIX "__label__"

/* Fills a zeroed matrix. */
rowfit_status rf_documents_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix,
                                rowfit_error *error);

#endif
