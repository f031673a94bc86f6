/* Plain text with one document a line, and labels as fastText marks them. */
#ifndef RF_FORMATS_DOCUMENTS_H
#define RF_FORMATS_DOCUMENTS_H

#include "data/matrix.h"
#include "io/source.h"

#define RF_LABEL_PREFIX "__label__"

/* Whether text is one word that starts with the prefix. */
bool rf_is_label(rowfit_text text);

/* Whether text has the prefix anywhere but in the middle of a word. */
bool rf_has_label(rowfit_text text);

/* Fills a zeroed matrix. Unless the format is given, a comma or a semicolon may end the labels that start each line. */
rowfit_status rf_documents_read(const rowfit_context *context, rf_source *source, const rowfit_input_options *options,
                                rowfit_matrix *matrix, rowfit_error *error);

#endif
