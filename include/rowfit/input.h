/** @file
 * Options for reading data files. By default the content decides; docs/inputs.md has the rules.
 */
#ifndef ROWFIT_INPUT_H
#define ROWFIT_INPUT_H

#include <rowfit/options.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { ROWFIT_FORMAT_AUTO, ROWFIT_FORMAT_CSV, ROWFIT_FORMAT_TSV };

/** A column is given by its name in the header, or by its number from 1. NULL lets the file decide. */
typedef struct {
    size_t size;
    int64_t format;        /**< A ROWFIT_FORMAT_ value. */
    const char *separator; /**< A character, one twice ("::"), or "tab", "comma", "semicolon" or "space". */
    int64_t header;        /**< Whether the first row names the columns: 1, 0 or ROWFIT_AUTO. */
    int64_t decimal_comma; /**< 1 to read "1,250" as 1.25 whatever the separator. */
    const char *user_column;
    const char *item_column;
    const char *rating_column;
} rowfit_input_options;

ROWFIT_API void rowfit_input_options_init(rowfit_input_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_input_option_table(void);

#ifdef __cplusplus
}
#endif

#endif
