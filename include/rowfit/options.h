/** @file
 * Option tables. Each option is stated once, in a row that drives parsing, range checks, help and model metadata.
 *
 * Every options struct starts with its own size and is filled by its `_init` function. Fields are only ever appended,
 * so a program keeps working with later libraries. NULL in place of a struct means the defaults.
 */
#ifndef ROWFIT_OPTIONS_H
#define ROWFIT_OPTIONS_H

#include <rowfit/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** In an option that has an `automatic` text: let rowfit choose. */
#define ROWFIT_AUTO (-1)

typedef enum {
    ROWFIT_OPTION_INT,    /**< int64_t. */
    ROWFIT_OPTION_SEED,   /**< uint64_t, any value. */
    ROWFIT_OPTION_REAL,   /**< double. */
    ROWFIT_OPTION_BYTES,  /**< int64_t; its text may end in K, M, G or T, for powers of 1024. */
    ROWFIT_OPTION_FLAG,   /**< int64_t, 0 or 1; as text, "false" or "true". */
    ROWFIT_OPTION_CHOICE, /**< int64_t, an index into `choices`. */
    ROWFIT_OPTION_TEXT    /**< const char *, borrowed; NULL when unset. */
} rowfit_option_type;

/** One row of a table. Its layout never changes. */
typedef struct {
    const char *name; /**< As on the command line, without the dashes. NULL ends the table. */
    char letter;      /**< The short flag, or 0. */
    rowfit_option_type type;
    size_t offset;              /**< Of the field in its struct. */
    double min, max;            /**< For INT, REAL and BYTES. */
    const char *const *choices; /**< Ends with NULL. */
    const char *value_name;     /**< For help, such as "FILE". */
    const char *automatic;      /**< What ROWFIT_AUTO means here; NULL if it is not allowed. */
    const char *help;
} rowfit_option;

typedef struct {
    const rowfit_option *options;
    const void *defaults; /**< The struct with every default. */
    size_t size;          /**< Of that struct. */
} rowfit_option_table;

/** Parses `text` in any locale, checks its range and stores it in `values`, the struct of `size` bytes that `option`
 * describes. */
ROWFIT_API rowfit_status rowfit_option_set(const rowfit_option *option, void *values, size_t size, const char *text,
                                           rowfit_error *error);

/** Room for any value that rowfit_option_get() formats. */
#define ROWFIT_OPTION_TEXT_SIZE 32

/** The value as text that rowfit_option_set() reads back exactly; NULL if automatic, unset or beyond `size`. */
ROWFIT_API const char *rowfit_option_get(const rowfit_option *option, const void *values, size_t size,
                                         char buffer[ROWFIT_OPTION_TEXT_SIZE]);

#ifdef __cplusplus
}
#endif

#endif
