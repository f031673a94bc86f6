/* The interface of a model that lists items. It only scores: histories, candidates, the fallback to popular items,
 * threads and metrics are the same for all such models. */
#ifndef RF_RANKING_RANKER_H
#define RF_RANKING_RANKER_H

#include <pthread.h>

#include "ranking/candidates.h"
#include "ranking/query.h"

enum { RF_MOST_QUERIES = 256 }; /* In one call of `score`. */
#define RF_REQUESTS SIZE_MAX

/* What some queries have in common. */
typedef struct {
    const rowfit_context *context;
    const rowfit_model *model;
    rf_known_ids ids;
    const rowfit_candidates *candidates;
    rf_order order;
    size_t top;        /* At most the count of candidates. */
    size_t queries;    /* In the whole batch, or RF_REQUESTS for one at a time without end. */
    const void *index; /* The ranker's own. */
    /* In a batch, lets one thread make something that the others would make too. Otherwise NULL. */
    pthread_mutex_t *turns;
} rf_search;

typedef struct rf_ranker {
    rf_known_ids (*ids)(const rowfit_model *model);

    /* The preferred candidates, laid out for an order and a number of queries. Its source is the rf_search. */
    const rf_shared_type *index;

    size_t workspace_size; /* Of a thread's buffers, which start zeroed. */
    void (*release_workspace)(void *workspace);

    /* About how many multiplications one query may take. */
    size_t (*work)(const rf_search *search);

    /* Offers each query its best candidates, or sets its `by_popularity`. On any thread. */
    rowfit_status (*score)(const rf_search *search, void *workspace, rf_query *queries, size_t count, bool may_abandon,
                           rowfit_error *error);

    /* The score that is shown for a listed item. By popularity the choice has none. */
    float (*shown_score)(const rf_search *search, const rf_query *query, rf_scored_item choice);

    /* Offers the query, which lists seen items, those of its history by what each adds to `item`'s score. May be NULL.
     */
    rowfit_status (*explain)(const rf_search *search, void *workspace, const rf_query *query, uint32_t item,
                             rowfit_error *error);
} rf_ranker;

#endif
