/* A recommender. Item i scores scales[i] * (the sum of the weights to it from the user's items) + priors[i]. */
#ifndef RF_RECOMMENDER_MODEL_H
#define RF_RECOMMENDER_MODEL_H

#include <rowfit/recommender.h>

#include "base/exact.h"
#include "ranking/ranker.h"

#define RF_RECOMMENDER_KIND "recommender"
#define RF_GREATEST_FACTOR 1e12F /* Of a weight, a scale or a prior, so that no score overflows. */

/* Of the training ratings. For counts both are 0. */
typedef struct {
    float mean, deviation;
} rf_rating_scale;

typedef struct {
    rowfit_model base;
    rowfit_recommender_options options;
    rf_strings items;
    uint32_t *counts; /* Of each item's users. */
    float *scales, *priors;
    /* Sparse rows: row j has the positive weights from item j, by ascending target. */
    uint64_t *starts;
    uint32_t *targets;
    float *weights;
    rf_rating_scale ratings;
    rowfit_list input; /* See data/input.h. */
} rf_recommender;

/* How strongly a value speaks for its item, on a logarithmic scale: a standardized rating, or the logarithm of a
 * positive count. */
static inline double rf_log_strength(rf_rating_scale ratings, float value)
{
    if (ratings.deviation > 0)
        return ((double)value - ratings.mean) / ratings.deviation;
    return value == 1 ? 0 : rf_log(value);
}

/* e^x, with x brought within -limit and limit. */
static inline float rf_limited_exp(double x, double limit)
{
    return x == 0 ? 1 : (float)rf_exp(RF_MAX(RF_MIN(x, limit), -limit));
}

/* An empty model, or NULL. Release it with rowfit_model_free(&model->base). */
rf_recommender *rf_recommender_create(void);

/* Allocates zeros for each item. */
rowfit_status rf_recommender_allocate(rf_recommender *model, rowfit_error *error);

/* Lists the tensors, once the weights are final. */
void rf_recommender_list_tensors(rf_recommender *model);

extern const rf_model_class rf_recommender_class;
extern const rf_ranker rf_recommender_ranker;

#endif
