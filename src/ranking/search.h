/* Making lists: for one request, or for many queries in memory that does not grow with their number. */
#ifndef RF_RANKING_SEARCH_H
#define RF_RANKING_SEARCH_H

#include "ranking/ranker.h"

/* Takes the model's ids and the order, and refuses options that do not fit them. `options` are adopted. */
rowfit_status rf_search_start(rf_search *search, const rowfit_context *context, const rowfit_model *model,
                              const rowfit_mf_recommend_options *options, bool by_similarity, rowfit_error *error);

/* Then takes candidates, and their index. With RF_REQUESTS, those may be shared. */
rowfit_status rf_search_among(rf_search *search, const rowfit_candidates *candidates, size_t top, size_t queries,
                              rowfit_error *error);

/* The same for candidates of its own, which it fills in. Release those whether or not this succeeds. */
rowfit_status rf_search_choose(rf_search *search, rowfit_candidates *candidates,
                               const rowfit_mf_recommend_options *options, size_t queries, rowfit_error *error);

/* These start a query: for a user, with room in their history for `more` items; or for an item. */
rowfit_status rf_query_of_user(rf_query *query, const rf_search *search, const rf_seen *seen, rf_person person,
                               const rowfit_mf_recommend_options *options, size_t more, rowfit_error *error);
rowfit_status rf_query_of_item(rf_query *query, const rf_search *search, uint32_t item, rowfit_error *error);

/* Makes the lists of up to RF_MOST_QUERIES queries, whose choices have room for the search's `top`. */
rowfit_status rf_search_run(const rf_search *search, void *workspace, rf_query *queries, size_t count, bool may_abandon,
                            rowfit_error *error);

/* Makes a query's list that of the `top` items of its history which count most for `item`. */
rowfit_status rf_search_explain(const rf_search *search, void *workspace, rf_query *query, uint32_t item,
                                rowfit_error *error);

typedef struct {
    const rf_scored_item *choices; /* Best first. */
    size_t count;
    bool by_popularity;
} rf_answer;

typedef struct {
    void *job;
    /* On any thread. */
    rowfit_status (*ask)(void *job, size_t index, rf_query *query, rowfit_error *error);
    /* In order, on the calling thread and in its floating-point mode. False cancels. */
    bool (*receive)(void *job, size_t index, const rf_answer *answer);
    bool may_abandon; /* Without it, only `receive` can cancel. */
} rf_batch_callbacks;

/* For all of the search's queries, on threads. */
rowfit_status rf_search_batch(const rf_search *search, const rf_batch_callbacks *callbacks, rowfit_error *error);

/* Warns of the users who got the popular items, and of the known users who had no history to leave out. */
void rf_warn_of_lists(const rowfit_context *context, size_t popular, size_t unseen);

#endif
