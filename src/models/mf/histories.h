/* What users have rated, in a model's terms: which items to leave out for them, and factors that fit their new rows. */
#ifndef RF_MF_HISTORIES_H
#define RF_MF_HISTORIES_H

#include "data/ratings.h"
#include "models/mf/best.h"
#include "models/mf/implicit.h"

/* Set the first five fields, and leave the rest zeroed. */
typedef struct {
    const rf_mf *mf;
    const rowfit_ratings *seen; /* May be NULL. */
    const uint64_t *held;       /* Marks entries that do not count, or is NULL. */
    bool include_seen, filter_only;

    const rf_kernels *kernels;
    uint32_t *items; /* The model's number for each item of `seen`, or RF_ABSENT. */
    size_t longest;
    rf_term *terms; /* `longest` for each thread; NULL if nobody is fitted. */
    rf_dense workspace;
    rf_gram gram;
    float mean_square; /* Of a factor, over the items of all training rows. */
} rf_histories;

/* A user's numbers in the model and in `seen`. Either may be RF_ABSENT. */
typedef struct {
    uint32_t user, rater;
} rf_person;

rf_person rf_histories_find(const rf_histories *histories, rowfit_text id);

/* Release it whether or not this succeeds. */
rowfit_status rf_histories_start(rf_histories *histories, const rowfit_context *context, rowfit_error *error);
void rf_histories_release(rf_histories *histories);

/* Whether a user's rows have an item that the model knows, and has not fitted them to. */
bool rf_histories_needs_fit(const rf_histories *histories, rf_person person);

/* Makes room for `threads` threads to fit users. */
rowfit_status rf_histories_prepare_fits(rf_histories *histories, const rowfit_context *context, size_t threads,
                                        rowfit_error *error);

/* Fills zeroed `factors` and `bias`: the trained ones, unless the user needs a fit. Returns how many rows they stand
 * for, which is 0 if nothing is known of the user. */
size_t rf_histories_factors(const rf_histories *histories, rf_person person, size_t worker, float *factors,
                            float *bias);

/* Adds to a user's filter the items that they can be fitted to. */
void rf_histories_remember(const rf_histories *histories, uint32_t rater, const rf_item_filters *filters,
                           uint32_t user);

/* A user asks with those factors, or without any for what is popular. */
void rf_histories_ask(const rf_histories *histories, rf_person person, size_t worker, rf_query *query);

/* No user leaves out more items. */
size_t rf_histories_most_left_out(const rf_histories *histories);

/* Only marks what to leave out. */
void rf_histories_leave_out(const rf_histories *histories, uint32_t rater, const rf_query *query);

#endif
