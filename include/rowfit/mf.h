/** @file
 * Matrix factorization of ratings, or of counts such as clicks and plays. docs/methods/mf.md has the formulas.
 *
 * A user or item that training never saw has no bias and no factors, unless the user is folded in. Each call counts
 * those in a warning. No call changes a model, so any number of threads may use one at once.
 */
#ifndef ROWFIT_MF_H
#define ROWFIT_MF_H

#include <rowfit/list.h>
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
    int64_t factors; /**< Per user and per item. Default 32; 100 under the plain rule; 128 if implicit. */
    int64_t epochs;  /**< Default: 6 to 20, from the data; 20 if plain, 8 if implicit. With `tune`, the most that it
                        tries. */
    double learning_rate; /**< Initial step size. Default 0.1; 0.01 under the plain rule. */
    double l2;            /**< Penalty on the factors. Default: from the data; none under the plain rule. */
    int64_t rule;         /**< A ROWFIT_MF_RULE_ value. */
    int64_t order;        /**< A ROWFIT_MF_ORDER_ value. */
    double holdout;       /**< The fraction of the ratings to validate on and not train on. Default 0. */
    uint64_t seed;        /**< Default 0. */
    int64_t implicit;     /**< 1 to train on counts, by alternating least squares. */
    double alpha;         /**< If implicit: a pair weighs 1 + alpha * log(1 + count). Default 3. */
    /**
     * 1 to choose `epochs`, and those of `l2`, `learning_rate` and `alpha` that are automatic, on a holdout (by default
     * 0.1), and then train on everything. rowfit_model_options() gives the choice.
     */
    int64_t tune;
} rowfit_mf_options;

ROWFIT_API void rowfit_mf_options_init(rowfit_mf_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_mf_option_table(void);

/**
 * Factorizes ratings by stochastic gradient descent or, with `implicit`, counts by alternating least squares.
 * The model depends on the ratings and `options` alone, never on the threads, the CPU or a resume.
 * The default rule skips outliers, with a warning. Ratings that are all equal are refused.
 * Each epoch reports `train_sse` and `train_rmse`, and with `valid` or a holdout, `valid_rmse`; if implicit,
 * `train_loss` and `valid_ndcg`. With `tune` each trial comes first as a step, and reports its setting and its score.
 * Time: O(ratings * factors) an epoch, and if implicit O((users + items) * factors^2) more.
 * Memory: 2 bytes a rating, or 8 if implicit, and O((users + items) * factors).
 *
 * @param ratings  Regrouped in place during the call, so nothing else may use them then; put back before it returns.
 * @param valid    Ratings to report the error on after each epoch, or NULL.
 * @param model    Receives the model, or NULL on failure. Release it with rowfit_model_free().
 * @retval ROWFIT_E_DIVERGED  The error blew up; lower `learning_rate`.
 */
ROWFIT_API rowfit_status rowfit_mf_train(rowfit_context *context, rowfit_ratings *ratings, const rowfit_ratings *valid,
                                         const rowfit_mf_options *options, const rowfit_train_options *run,
                                         rowfit_model **model, rowfit_error *error);

/** Predicts `count` ratings into `values`. An implicit model gives preferences, mostly from 0 to 1. */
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

/** Measures the error on `ratings` of a model that is not implicit. */
ROWFIT_API rowfit_status rowfit_mf_evaluate(rowfit_context *context, const rowfit_model *model,
                                            const rowfit_ratings *ratings, rowfit_mf_metrics *metrics,
                                            rowfit_error *error);

/**
 * Makes a copy of a model in which each user who has new items in `ratings` is fitted to them. The items' factors stay
 * as they are. Trained rows that `ratings` lack keep their weight. A new user with no known item stays unknown.
 *
 * @param extended  Receives the copy, or NULL on failure. Release it with rowfit_model_free().
 */
ROWFIT_API rowfit_status rowfit_mf_fold_in(rowfit_context *context, const rowfit_model *model,
                                           const rowfit_ratings *ratings, rowfit_model **extended, rowfit_error *error);

enum {
    ROWFIT_MF_RANK_BY_BLEND, /**< The standardized prediction plus the logarithm of the item's training ratings. */
    ROWFIT_MF_RANK_BY_RATING /**< The prediction, ranked before it is clipped to the rating scale. */
};

/** What goes into a list of items. */
typedef struct {
    size_t size;
    int64_t top;          /**< Items in each list. Default 10. */
    int64_t include_seen; /**< 1 to list also what the user has in `seen`. */
    /**
     * The fewest training ratings that a listed item has. Default: 3, if that leaves 100 candidates and a full list;
     * else there is no limit.
     */
    int64_t min_count;
    const rowfit_list *items; /**< The ids that may be listed, or NULL for all. */
    int64_t rank_by;          /**< For a model of ratings: a ROWFIT_MF_RANK_BY_ value. */
    int64_t filter_only;      /**< 1 to only leave out what is in `seen`, and fit no user to it. */
} rowfit_mf_recommend_options;

ROWFIT_API void rowfit_mf_recommend_options_init(rowfit_mf_recommend_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_mf_recommend_option_table(void);

/**
 * Finds each user's best items among those that they have not rated in `seen`, and calls `receive` once a user, best
 * item first, even if none is left. A tie goes to the item that training met first. A user who has new items in `seen`
 * is fitted to them, as by rowfit_mf_fold_in(); a new user with no known item gets the most popular items. For a model
 * of ratings, counts in `seen` only filter.
 * Time: at most O(items * factors) a user. Memory: O(items), and a few megabytes a thread, for any number of users.
 *
 * @param seen   NULL to leave no item out.
 * @param users  `user_count` ids, or NULL for every user in `seen`.
 */
ROWFIT_API rowfit_status rowfit_mf_recommend(rowfit_context *context, const rowfit_model *model,
                                             const rowfit_ratings *seen, const rowfit_ids *users, size_t user_count,
                                             const rowfit_mf_recommend_options *options, rowfit_rating_fn *receive,
                                             void *data, rowfit_error *error);

/**
 * Finds the items whose factors have the greatest cosine with each item's, and calls `receive` once an item, nearest
 * first. There `user` is the item asked about, and `value` the cosine. Time: O(items * factors) an item.
 *
 * @param items  `item_count` ids, or NULL for every item.
 * @retval ROWFIT_E_INPUT  The model does not know one of `items`; `receive` has not been called.
 */
ROWFIT_API rowfit_status rowfit_mf_similar(rowfit_context *context, const rowfit_model *model, const rowfit_ids *items,
                                           size_t item_count, const rowfit_mf_recommend_options *options,
                                           rowfit_rating_fn *receive, void *data, rowfit_error *error);

/** Set `size` to sizeof this struct before the call. Fields are only ever appended. */
typedef struct {
    size_t size;
    double ndcg, recall;                 /**< Means over the users. */
    double popular_ndcg, popular_recall; /**< The same for lists of the most popular items. */
    uint64_t users;                      /**< Those that were measured. */
    uint64_t new_users;                  /**< Those of them whom the model has not seen. */
    double recent_ndcg, recent_recall;   /**< For those of the latest twentieth of `seen`; NaN without times. */
    double coverage;                     /**< The fraction of the candidates that are in any list. */
    uint64_t repeats;                    /**< Test pairs that `seen` has too. They count only with `include_seen`. */
} rowfit_mf_ranking_metrics;

/**
 * Measures the lists of rowfit_mf_recommend() against `test`, in which every new pair is a hit whatever its rating.
 * It takes the users who are in both `test` and `seen`. Neither may be a shard.
 *
 * @param seen  NULL to leave no item out, and take the users of `test` whom the model knows.
 */
ROWFIT_API rowfit_status rowfit_mf_evaluate_ranking(rowfit_context *context, const rowfit_model *model,
                                                    const rowfit_ratings *test, const rowfit_ratings *seen,
                                                    const rowfit_mf_recommend_options *options,
                                                    rowfit_mf_ranking_metrics *metrics, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
