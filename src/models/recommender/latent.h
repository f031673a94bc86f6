/* Each link's weight under implicit ALS: how much having the neighbour raises a user's prediction for the target. */
#ifndef RF_RECOMMENDER_LATENT_H
#define RF_RECOMMENDER_LATENT_H

#include "models/recommender/regress.h"

/* Whether ALS takes so little time that validation may try it. */
bool rf_latent_is_cheap(const rowfit_ratings *events);

/* Factorizes the wanted entries that are not held, and sets `links->latent`. Each process does all of it. */
rowfit_status rf_latent_weigh(rf_links *links, const rowfit_context *context, const rowfit_ratings *events,
                              const uint64_t *held, uint64_t seed, bool may_abandon, rowfit_error *error);

#endif
