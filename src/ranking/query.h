/* One top-n query, and the heap of its best items so far. A tie goes to the lower item, so the order in which items are
 * offered changes nothing. */
#ifndef RF_RANKING_QUERY_H
#define RF_RANKING_QUERY_H

#include "ranking/history.h"

typedef struct {
    uint32_t item;
    float score;
} rf_scored_item;

typedef struct {
    /* The caller sets these. */
    uint32_t subject;   /* A user, who may be unknown; or, by similarity, an item. */
    rf_history history; /* By similarity, that item. */
    bool lists_seen;    /* The history's items may be listed. */
    bool may_fit;       /* The history may say more of the user than the model knows. */
    bool has_no_values; /* The user is only known to have liked its items. */
    bool by_popularity; /* The ranker sets this too, if it knows nothing of the user. */

    bool is_cold;            /* The ranker knows nothing of the user, and has listed popular items by its own rule. */
    bool needs_rare;         /* The preferred candidates would not fill the list. */
    rf_scored_item *choices; /* A heap whose root is the worst; in the end the list, best first. */
    size_t count;            /* The heap's places, which start empty; in the end those that were filled. */
    float offset;            /* For the ranker to keep until it shows the scores. */
} rf_query;

static inline bool rf_query_leaves_out(const rf_query *query, uint32_t item)
{
    return !query->lists_seen && rf_history_has(&query->history, item);
}

/* No item with a lower score can enter the list. */
static inline float rf_query_floor(const rf_query *query)
{
    return query->choices->score;
}

static inline bool rf_scored_item_is_worse(rf_scored_item a, rf_scored_item b)
{
    return (a.score < b.score) | ((a.score == b.score) & (a.item > b.item));
}

static inline void rf_heap_replace_worst(rf_scored_item *heap, size_t count, rf_scored_item added)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && rf_scored_item_is_worse(heap[child + 1], heap[child]);
        if (!rf_scored_item_is_worse(heap[child], added))
            break;
        heap[at] = heap[child];
    }
    heap[at] = added;
}

/* Takes an item, which it has not been offered before, if that is good enough and not left out. */
static inline void rf_query_offer(const rf_query *query, rf_scored_item choice)
{
    if (rf_scored_item_is_worse(*query->choices, choice) && !rf_query_leaves_out(query, choice.item))
        rf_heap_replace_worst(query->choices, query->count, choice);
}

#endif
