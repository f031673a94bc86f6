/* Epochs of alternating least squares on counts. Rows are independent, so in a cluster each process solves its own
 * users and then its own items, and all get the new rows after each half. The model is always up to date. */
#ifndef RF_MF_ALS_H
#define RF_MF_ALS_H

#include "models/mf/by_item.h"
#include "models/mf/implicit.h"

typedef struct {
    const rowfit_context *context;
    rf_mf *mf;
    const rf_training_set *set;
    rf_by_item by_item;
    rf_gram gram;
    size_t threads, most_terms; /* Of the users that are solved together. */
    rf_term *terms;             /* So many for each thread. */
    rf_dense workspace;         /* The solver's, for each thread. */
    double *losses;             /* Of each item. */
} rf_als;

/* The penalty that suits a surveyed set. Collective. */
rowfit_status rf_als_usual_l2(const rowfit_context *context, const rf_training_set *set, const rf_mf *mf, double *l2,
                              rowfit_error *error);

/* Draws the first factors and groups the pairs by item. Release `als` whether or not this succeeds. */
rowfit_status rf_als_start(rf_als *als, rowfit_error *error);
void rf_als_release(rf_als *als);

/* Goes back to the first factors. */
void rf_als_restart(const rf_als *als);

/* Says so if the penalty has left nothing of the factors. */
void rf_als_warn_if_empty(const rf_als *als);

/* `*loss` receives what training minimizes, after this epoch. */
rowfit_status rf_als_epoch(const rf_als *als, bool may_abandon, double *loss, rowfit_error *error);

#endif
