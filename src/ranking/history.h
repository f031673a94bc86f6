/* One user's items and values, in a model's numbers. Its cost depends on its length, not on the catalog's. */
#ifndef RF_RANKING_HISTORY_H
#define RF_RANKING_HISTORY_H

#include "data/ratings.h"
#include "ranking/ids.h"

/* A zeroed one is empty. */
typedef struct {
    rf_entry *entries; /* Each item once, where it first came. A value of NaN says only that the user has it. */
    size_t count;
    uint32_t *slots; /* Open addressing: an entry's place plus one, or 0. */
    unsigned shift;  /* There are 2^(64 - shift) of them. */
    size_t entry_capacity, slot_capacity;
} rf_history;

/* Empties it, and makes room for so many items. */
rowfit_status rf_history_start(rf_history *history, size_t most, rowfit_error *error);
void rf_history_release(rf_history *history);

/* The slot that has an item, or the free one where it belongs. */
static inline uint32_t *rf_history_slot(const rf_history *history, uint32_t item)
{
    const uint64_t mask = UINT64_MAX >> history->shift;
    uint64_t at = item * 0x9e3779b97f4a7c15U >> history->shift;
    while (history->slots[at] && history->entries[history->slots[at] - 1].item != item)
        at = (at + 1) & mask;
    return history->slots + at;
}

static inline bool rf_history_has(const rf_history *history, uint32_t item)
{
    return history->count > 0 && *rf_history_slot(history, item);
}

/* Of a repeated item the last rating counts, and counts add up. RF_ABSENT is passed over. */
void rf_history_add(rf_history *history, const rf_known_ids *ids, rf_entry entry);

/* Ratings that histories come from. */
typedef struct {
    const rowfit_ratings *ratings; /* May be NULL. */
    const uint64_t *held;          /* Marks entries that do not count, or is NULL. */
    uint32_t *items;               /* The model's number for each of their items. Without it, each is looked up. */
} rf_seen;

/* Fills `items`, which pays for many users. Free them whether or not this succeeds. */
rowfit_status rf_seen_map_items(rf_seen *seen, const rf_known_ids *ids, rowfit_error *error);

/* A user's numbers in the model and in the ratings. Either may be RF_ABSENT. */
typedef struct {
    uint32_t user, rater;
} rf_person;

rf_person rf_person_find(const rf_known_ids *ids, const rf_seen *seen, rowfit_text id);

/* Starts a history with a rater's rows, and room for `more`. */
rowfit_status rf_history_gather(rf_history *history, const rf_known_ids *ids, const rf_seen *seen, uint32_t rater,
                                size_t more, rowfit_error *error);

#endif
