/** @file
 * A recommender for logs of events: sparse EASE, whose options are chosen by validation. docs/methods/recommender.md
 * has the formulas. The model holds nothing of any user, so a list depends on the history alone.
 *
 * rowfit_mf_recommend(), rowfit_mf_similar(), rowfit_mf_evaluate_ranking() and the predictor take such a model too.
 */
#ifndef ROWFIT_RECOMMENDER_H
#define ROWFIT_RECOMMENDER_H

#include <rowfit/model.h>
#include <rowfit/ratings.h>
#include <rowfit/train.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Validation chooses those from `popularity` to `recency` that are ROWFIT_AUTO, as all are by default. */
typedef struct {
    size_t size;
    int64_t neighbors;    /**< The items that each is predicted from. Default: 200 to 400, from the data. */
    double l2;            /**< The strength of the ridge penalty. Default 8. */
    double popularity;    /**< A score is multiplied by the item's users to this power. */
    double trend;         /**< And by the recent fraction of them to this power. It needs times. */
    double item_rating;   /**< And by e to this times the item's standardized mean rating. It needs ratings. */
    double popular_blend; /**< The weight of an item's fraction of all users, which every score includes. */
    double rp3_blend;     /**< From 0 for EASE's weights to 1 for RP3beta's. */
    double als_blend;     /**< From 0 for that blend to 1 for the weights that implicit ALS implies. */
    double value_power;   /**< How much more an item of a history counts for a greater count or rating. */
    double recency;       /**< The n-th latest item of a history counts 1 / n to this power. It needs times. */
    double holdout;       /**< The fraction to validate on. The model is fitted to it too. 0 lets the data decide. */
    uint64_t seed;        /**< Default 0. */
} rowfit_recommender_options;

ROWFIT_API void rowfit_recommender_options_init(rowfit_recommender_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_recommender_option_table(void);

/**
 * Fits a part of the events, chooses the automatic options on the rest, and then fits all of them.
 * The model depends on the events and `options` alone, never on the threads, the processes, the CPU or a resume.
 * Each step of a fit reports `items` and `weights`. The step that chooses, and the last, report `valid_ndcg` and
 * `popular_ndcg`, at 20.
 * Time: O(pairs + items * neighbors). Memory: 16 bytes a pair, and 20 a weight. Each process gathers all the events.
 *
 * @param events  From rowfit_ratings_read_events(), or any other ratings or counts.
 * @param model   Receives the model, or NULL on failure. Release it with rowfit_model_free().
 */
ROWFIT_API rowfit_status rowfit_recommender_train(rowfit_context *context, const rowfit_ratings *events,
                                                  const rowfit_recommender_options *options,
                                                  const rowfit_train_options *run, rowfit_model **model,
                                                  rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
