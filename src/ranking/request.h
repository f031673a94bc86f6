/* One list at a time, through a predictor. */
#ifndef RF_RANKING_REQUEST_H
#define RF_RANKING_REQUEST_H

#include "ranking/search.h"

/* The state of the predictor of a model that lists items. */
typedef struct {
    const rf_ranker *ranker;
    void *workspace;
    rf_query query;
    rf_scored_item *choices;
    size_t capacity;
    rf_results results;
} rf_list_state;

/* The `release` of that model's task. */
void rf_list_state_release(void *state);

#endif
