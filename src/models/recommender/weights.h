/* Blending, transposing and pruning the links into the model's weights, which have a row for each source item. */
#ifndef RF_RECOMMENDER_WEIGHTS_H
#define RF_RECOMMENDER_WEIGHTS_H

#include "models/recommender/regress.h"

/* Replaces the model's weights with those of its blends. */
rowfit_status rf_recommender_set_weights(rf_recommender *model, const rowfit_context *context, const rf_links *links,
                                         rowfit_error *error);

#endif
