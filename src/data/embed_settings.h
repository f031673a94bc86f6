/* How text was embedded. Rows that were embedded in different ways are not comparable, even at the same width. */
#ifndef RF_DATA_EMBED_SETTINGS_H
#define RF_DATA_EMBED_SETTINGS_H

#include <stdbool.h>

#include <rowfit/base.h>

/* Files hold it as one tensor. A zeroed one is unknown, and agrees with any other. */
typedef struct {
    uint64_t fingerprint; /* Of the word vectors, from 1 to INT64_MAX. */
    uint64_t pool, tokenize;
    uint64_t pooled_words; /* With a pool, --slots; otherwise, or if all words count, 0. */
} rf_embed_settings;

enum { RF_EMBED_SETTINGS_COUNT = sizeof(rf_embed_settings) / sizeof(uint64_t) };

/* Refuses `own` if it differs from `expected`, which are those of `whose`, such as "the training data". */
rowfit_status rf_embed_settings_check(const rf_embed_settings *expected, const rf_embed_settings *own,
                                      const char *whose, rowfit_error *error);

#endif
