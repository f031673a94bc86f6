/* Numbers into an output, whatever the locale. */
#ifndef RF_FORMATS_PRINT_H
#define RF_FORMATS_PRINT_H

#include <rowfit/output.h>

#include "base/error.h"

#define RF_EXACT_FLOAT "%.9g" /* It reads back as the same float. */

/* For a few numbers and words of our own; never for users' text. */
rowfit_status rf_print(rowfit_output *output, rowfit_error *error, const char *format, ...) RF_PRINTF(3);

#endif
