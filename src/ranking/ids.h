/* The users and items that a model knows. */
#ifndef RF_RANKING_IDS_H
#define RF_RANKING_IDS_H

#include "predictor/model_class.h"

typedef struct {
    const rf_strings *users, *items;
    const uint32_t *user_counts, *item_counts; /* Of training rows. An id with none is unknown. */
    bool is_of_ratings;                        /* Otherwise of counts, whose repeats add up. */
    bool is_item_based;    /* It knows no user: a list comes from the history alone, which is read as events. */
    bool drops_point_zero; /* "501.0" finds the id "501", as in its training data. */
    float liked;           /* What an item counts for if a history gives it no value. */
} rf_known_ids;

/* Refuses NULL, and a model that lists no items. */
rowfit_status rf_known_ids_of(const rowfit_model *model, rf_known_ids *ids, rowfit_error *error);

/* The number in `table` of an id that a caller gave, or RF_ABSENT. */
uint32_t rf_known_ids_find(const rf_known_ids *ids, const rf_strings *table, rowfit_text id);

/* These take RF_ABSENT too. */
static inline bool rf_knows_user(const rf_known_ids *ids, uint32_t user)
{
    return user < ids->users->count && ids->user_counts[user] > 0;
}

static inline bool rf_knows_item(const rf_known_ids *ids, uint32_t item)
{
    return item < ids->items->count && ids->item_counts[item] > 0;
}

/* Refuses an item that it does not know. */
rowfit_status rf_known_item(const rf_known_ids *ids, rowfit_text id, uint32_t *item, rowfit_error *error);

#endif
