/* The matrix of users by items that a fit sees, by rows and by columns, and what it knows of each item. */
#ifndef RF_RECOMMENDER_PAIRS_H
#define RF_RECOMMENDER_PAIRS_H

#include "models/recommender/model.h"

enum { RF_LONGEST_HISTORY = 2048 }; /* The most items of one user that a fit takes. */

/* The logarithms of an item's users and of the recent fraction of them, and its standardized mean rating. */
typedef struct {
    float popularity, trend, rating;
} rf_item_statistics;

/* A zeroed one is empty. Users are numbered afresh, in random order, so the start of a column is a sample of it. */
typedef struct {
    size_t users, items, count; /* Users with no pair are left out. */
    uint64_t *row_starts, *column_starts;
    rf_term *rows, *columns; /* A value includes the root of its user's weight in the regression. */
    float *walk_factors;     /* For each user: their weight in RP3beta, over that in the regression. */
    float *squares;          /* For each column. */
    rf_item_statistics *statistics;
    size_t sharing_users; /* Users with at least two items that others have too. */
} rf_pairs_matrix;

/* From the wanted entries that are not held. It also sets the model's counts and its scale of ratings. Release the
 * matrix whether or not this succeeds. */
rowfit_status rf_pairs_matrix_build(rf_pairs_matrix *pairs, const rowfit_context *context, const rowfit_ratings *events,
                                    const uint64_t *held, rf_recommender *model, rowfit_error *error);
void rf_pairs_matrix_release(rf_pairs_matrix *pairs);

/* Sets the model's scales and priors by its options. */
void rf_recommender_scale_items(rf_recommender *model, const rf_pairs_matrix *pairs);

#endif
