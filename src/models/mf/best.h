/* The best items for each of many queries, in memory that does not grow with their number.
 *
 * A thread takes a block of queries, one in each lane, and passes the catalog by them a panel at a time. Each lane has
 * a floor, the worst score on its list so far, and leaves once no later item can reach that. Every score is one chain
 * of multiply-adds and a tie goes to the lower item, so neither the blocks nor the order of the items change a list. */
#ifndef RF_MF_BEST_H
#define RF_MF_BEST_H

#include "models/mf/catalog.h"

typedef struct {
    uint32_t item;
    float score;
} rf_choice;

typedef struct {
    float *factors;     /* Zeros, to be filled in. */
    uint64_t *left_out; /* Zeros: a bit for each of the model's items. */
    bool by_popularity; /* Set it to get the most rated items instead, with scores of 0. */
    float bias;         /* Only handed on to `rescore`. */
} rf_query;

static inline void rf_query_leave_out(const rf_query *query, uint32_t item)
{
    query->left_out[item / 64] |= (uint64_t)1 << item % 64;
}

typedef struct {
    const rf_choice *choices; /* Best first. */
    size_t count;
    bool by_popularity;
} rf_answer;

typedef struct {
    const rf_catalog *catalog;
    size_t queries;
    void *job;
    /* On any thread; `worker` is below rf_best_threads(). */
    void (*ask)(void *job, size_t index, size_t worker, rf_query *query);
    /* In order, on the calling thread and in its floating-point mode. False cancels. */
    bool (*receive)(void *job, size_t index, const rf_answer *answer);
    /* Turns a chosen item's score into the one that is reported. On any thread; may be NULL. */
    float (*rescore)(const rf_catalog *catalog, rf_choice choice, bool by_popularity, float bias);
} rf_search;

size_t rf_best_threads(const rowfit_context *context, const rf_mf *mf, size_t queries);

/* Without `may_abandon`, only `receive` can cancel it. */
rowfit_status rf_best_items(const rowfit_context *context, const rf_search *search, bool may_abandon,
                            rowfit_error *error);

#endif
