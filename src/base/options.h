/* The library's side of option tables. */
#ifndef RF_BASE_OPTIONS_H
#define RF_BASE_OPTIONS_H

#include <stddef.h>

#include <rowfit/options.h>

/* The rows that several tables have, for a struct with a field of that name. */
#define RF_SEED_OPTION(options)                                                        \
    {                                                                                  \
        .name = "seed", .type = ROWFIT_OPTION_SEED, .offset = offsetof(options, seed), \
        .help = "seed of the random numbers"                                           \
    }
#define RF_HOLDOUT_OPTION(options)                                                                                  \
    {                                                                                                               \
        .name = "holdout", .type = ROWFIT_OPTION_REAL, .offset = offsetof(options, holdout), .min = 0, .max = 0.99, \
        .value_name = "FRACTION", .help = "validate on this fraction of the data, and do not train on it"           \
    }

/* The body of every public `_init` function: the defaults, as far as the caller's struct reaches. */
void rf_options_init(const rowfit_option_table *table, void *options, size_t size);

/* Copies a caller's struct, or the defaults for NULL, into a full-size one and checks every range.
 * Fields that an older caller lacks keep their defaults. */
rowfit_status rf_options_adopt(const rowfit_option_table *table, const void *given, void *options, rowfit_error *error);

/* A hash of an option's value in a full-size struct. */
uint64_t rf_option_hash(const rowfit_option *option, const rowfit_option_table *table, const void *values);

#endif
