/* Telling which reader a file needs. */
#ifndef RF_READ_MATRIX_FORMAT_H
#define RF_READ_MATRIX_FORMAT_H

#include <rowfit/matrix.h>

#include "base/context.h"
#include "io/source.h"

enum { RF_FORMAT_EMBEDDED = 32 }; /* No flag asks for it. */

/* Chooses ROWFIT_FORMAT_TABLE or one of the formats after it, and consumes nothing. It refuses a file that is plainly
 * something other than `content`. */
rowfit_status rf_matrix_format(const rowfit_context *context, rf_source *source, const rowfit_input_options *options,
                               rowfit_content content, int64_t *format, rowfit_error *error);

#endif
