/* Telling binary bytes from text, in UTF-8 or in an encoding of one byte a character. */
#ifndef RF_DATA_BINARY_H
#define RF_DATA_BINARY_H

#include <stdbool.h>

#include <rowfit/base.h>

/* If not, no part of the text is binary. */
bool rf_has_control_bytes(rowfit_text text);

/* Refuses a line or a document that has a NUL, or control bytes as densely as arrays of numbers or compressed data do.
 */
rowfit_status rf_check_is_text(rowfit_text text, rowfit_error *error);

#endif
