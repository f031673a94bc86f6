/* The file of shared embeddings, in the container of models. docs/model-file.md lists its tensors. */
#ifndef RF_FORMATS_EMBEDDED_FILE_H
#define RF_FORMATS_EMBEDDED_FILE_H

#include "data/matrix.h"
#include "store/model_file.h"

/* Fills a matrix that has no rows, and uses up the source. */
rowfit_status rf_embedded_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix,
                               rowfit_error *error);

/* The settings as a tensor, of such a file or of a model. Unknown ones have none, and stay zeroed. */
void rf_embed_settings_add(const rf_embed_settings *settings, rowfit_model *contents);
rowfit_status rf_embed_settings_load(rf_embed_settings *settings, const rf_model_file *file, rowfit_error *error);

#endif
