/* SciPy's sparse matrices: a zip archive of NumPy arrays. */
#ifndef RF_FORMATS_NPZ_H
#define RF_FORMATS_NPZ_H

#include "formats/npy.h"

#define RF_ZIP_MAGIC "PK\3\4"

/* Fills a zeroed matrix. */
rowfit_status rf_npz_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix, rowfit_error *error);

rowfit_status rf_npz_write(const rowfit_context *context, const rowfit_matrix *matrix, rowfit_output *output,
                           rowfit_error *error);

#endif
