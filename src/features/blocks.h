/* Encoding a matrix a block at a time, into rows on disk. */
#ifndef RF_FEATURES_BLOCKS_H
#define RF_FEATURES_BLOCKS_H

#include "data/matrix_blocks.h"
#include "features/features.h"

/* Fills zeroed `rows` from a matrix in memory. */
typedef rowfit_status rf_block_encoder(const rf_features *features, const rowfit_context *context,
                                       const rowfit_matrix *block, rf_feature_rows *rows, rowfit_error *error);

/* Fills zeroed `rows` with what `encode` makes of each block. It gets a silent context of this process alone. */
rowfit_status rf_encode_blocks(rf_block_encoder *encode, const rf_features *features, const rowfit_context *context,
                               const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error);

#endif
