/** @file
 * Matrix factorization of ratings. docs/mf.md has the formulas.
 *
 * A user or item that training never saw has no bias and no factors. Each call counts those in a warning.
 */
#ifndef ROWFIT_MF_H
#define ROWFIT_MF_H

#include <rowfit/model.h>
#include <rowfit/ratings.h>
#include <rowfit/train.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    ROWFIT_MF_RULE_DEFAULT, /**< Biases, penalties and a decaying step. */
    ROWFIT_MF_RULE_PLAIN    /**< None of those: both rows move by 2 x step x error. */
};

enum {
    ROWFIT_MF_ORDER_GRID, /**< Block by block, on many threads. */
    ROWFIT_MF_ORDER_FILE  /**< One rating at a time, as they were given, on one thread. */
};

typedef struct {
    size_t size;
    int64_t factors;      /**< Per user and per item. Default 32; 100 under the plain rule. */
    int64_t epochs;       /**< Default 20. */
    double learning_rate; /**< Initial step size. Default 0.1; 0.01 under the plain rule. */
    double l2;            /**< Penalty on the factors. Default 0.06; the plain rule has none. */
    int64_t rule;         /**< A ROWFIT_MF_RULE_ value. */
    int64_t order;        /**< A ROWFIT_MF_ORDER_ value. */
    double holdout;       /**< The share of the ratings to validate on and not train on. Default 0. */
    uint64_t seed;        /**< Default 0. */
} rowfit_mf_options;

ROWFIT_API void rowfit_mf_options_init(rowfit_mf_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_mf_option_table(void);

/**
 * Factorizes a rating matrix by stochastic gradient descent.
 * The model depends on the ratings and `options` alone, never on the threads, the CPU or a resume.
 * Each epoch reports `train_sse` and `train_rmse`, and with `valid` or a holdout, `valid_rmse`.
 * Time: O(ratings * factors) an epoch. Memory: 2 bytes a rating, and O((users + items) * factors).
 *
 * @param ratings  Regrouped in place during the call, so nothing else may use them then; put back before it returns.
 * @param valid    Ratings to report the error on after each epoch, or NULL.
 * @param model    Receives the model, or NULL on failure. Release it with rowfit_model_free().
 * @retval ROWFIT_E_DIVERGED  The error blew up; lower `learning_rate`.
 */
ROWFIT_API rowfit_status rowfit_mf_train(rowfit_context *context, rowfit_ratings *ratings, const rowfit_ratings *valid,
                                         const rowfit_mf_options *options, const rowfit_train_options *run,
                                         rowfit_model **model, rowfit_error *error);

/** Predicts `count` ratings into `values`. */
ROWFIT_API rowfit_status rowfit_mf_predict(rowfit_context *context, const rowfit_model *model, const rowfit_ids *users,
                                           const rowfit_ids *items, size_t count, float *values, rowfit_error *error);

/** Predicts a rating for every row of some files, as it reads them. They need no rating column. */
ROWFIT_API rowfit_status rowfit_mf_predict_files(rowfit_context *context, const rowfit_model *model,
                                                 const char *const *paths, size_t path_count,
                                                 const rowfit_input_options *options, rowfit_rating_fn *receive,
                                                 void *data, rowfit_error *error);

/** Set `size` to sizeof this struct before the call. Fields are only ever appended. */
typedef struct {
    size_t size;
    double rmse, mae;
    uint64_t ratings;
    uint64_t unknown_users, unknown_items; /**< Ratings whose user, or item, training never saw. */
} rowfit_mf_metrics;

/** Measures the model's error on `ratings`. */
ROWFIT_API rowfit_status rowfit_mf_evaluate(rowfit_context *context, const rowfit_model *model,
                                            const rowfit_ratings *ratings, rowfit_mf_metrics *metrics,
                                            rowfit_error *error);

typedef struct {
    size_t size;
    int64_t top; /**< Items for each user. Default 10. */
} rowfit_mf_recommend_options;

ROWFIT_API void rowfit_mf_recommend_options_init(rowfit_mf_recommend_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_mf_recommend_option_table(void);

/**
 * Finds each user's best items among those that they have not rated in `seen`, and calls `receive` once a user, best
 * item first, even if none is left. Items are ranked before their scores are clipped to the rating scale; a tie goes to
 * the item that training met first. Time: O(items * factors) a user.
 *
 * @param seen   NULL to leave no item out.
 * @param users  `user_count` ids, or NULL for every user in `seen`.
 */
ROWFIT_API rowfit_status rowfit_mf_recommend(rowfit_context *context, const rowfit_model *model,
                                             const rowfit_ratings *seen, const rowfit_ids *users, size_t user_count,
                                             const rowfit_mf_recommend_options *options, rowfit_rating_fn *receive,
                                             void *data, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
