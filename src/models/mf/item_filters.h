/* A small Bloom filter for each user, of the items that they were fitted to. It tells a user's new rows from those
 * that training saw, though the model holds no pairs. docs/model-file.md gives the layout. */
#ifndef RF_MF_ITEM_FILTERS_H
#define RF_MF_ITEM_FILTERS_H

#include "base/hash.h"
#include "data/ratings.h"
#include "store/model_file.h"

typedef struct {
    uint64_t *starts; /* User u has the words from starts[u] up to starts[u + 1]. NULL in format version 1. */
    uint64_t *words;
} rf_item_filters;

/* The word of a user's filter that an item falls in, and its bits there. The filter must have a word. */
static inline uint64_t *rf_item_filter_word(const rf_item_filters *filters, uint32_t user, uint32_t item,
                                            uint64_t *bits)
{
    const uint64_t pair = (uint64_t)user << 32 | item, hash = rf_hash(&pair, sizeof pair, 0);
    *bits = 1ULL << (hash & 63) | 1ULL << (hash >> 6 & 63) | 1ULL << (hash >> 12 & 63) | 1ULL << (hash >> 18 & 63);
    return filters->words + filters->starts[user] +
           ((hash >> 32) * (filters->starts[user + 1] - filters->starts[user]) >> 32);
}

static inline void rf_item_filter_add(const rf_item_filters *filters, uint32_t user, uint32_t item)
{
    uint64_t bits = 0, *word = rf_item_filter_word(filters, user, item, &bits);
    *word |= bits;
}

/* True for every item that was added, and for a few others. */
static inline bool rf_item_filter_has(const rf_item_filters *filters, uint32_t user, uint32_t item)
{
    uint64_t bits = 0;
    const uint64_t *word = rf_item_filter_word(filters, user, item, &bits);
    return (*word & bits) == bits;
}

/* Makes a filter for each of `users` users, and lists the tensors in `model`. The first `kept_users` are copied from
 * `kept`, and the others are empty, with room for `counts` items. Release it whether or not this succeeds. */
rowfit_status rf_item_filters_create(rf_item_filters *filters, rowfit_model *model, const uint32_t *counts,
                                     size_t users, const rf_item_filters *kept, size_t kept_users, rowfit_error *error);
void rf_item_filters_release(rf_item_filters *filters);

/* Adds each entry that `held`, which may be NULL, does not mark. The numbers are those of `ratings`. Collective. */
rowfit_status rf_item_filters_fill(const rf_item_filters *filters, const rowfit_context *context,
                                   const rowfit_ratings *ratings, const uint64_t *held, rowfit_error *error);

/* Reads them if the file has any, and lists the tensors in `model`. */
rowfit_status rf_item_filters_load(rf_item_filters *filters, rowfit_model *model, const rf_model_file *file,
                                   size_t users, rowfit_error *error);

#endif
