/* The items that may be listed. */
#ifndef RF_RANKING_CANDIDATES_H
#define RF_RANKING_CANDIDATES_H

#include "ranking/ids.h"

/* The first two are the values of `rank_by`. */
typedef enum { RF_BY_BLEND, RF_BY_RATING, RF_BY_SIMILARITY, RF_ORDERS } rf_order;

/* A zeroed one is empty. */
struct rowfit_candidates {
    const rowfit_model *model;
    uint32_t *items; /* Most popular first, and of equals the lowest. */
    size_t count;
    size_t preferred; /* The others are rare, and are only for a list that would else be short. */
    rf_shared indexes[RF_ORDERS];
};

/* From adopted options. Release them whether or not this succeeds. */
rowfit_status rf_candidates_choose(rowfit_candidates *candidates, const rowfit_context *context,
                                   const rowfit_model *model, const rowfit_mf_recommend_options *options,
                                   rowfit_error *error);
void rf_candidates_release(rowfit_candidates *candidates);

/* Those of the default options, which the model keeps. */
rowfit_status rf_candidates_default(const rowfit_context *context, const rowfit_model *model,
                                    const rowfit_candidates **candidates, rowfit_error *error);

#endif
