/* The events that a recommender's options are chosen on. */
#ifndef RF_RECOMMENDER_SPLIT_H
#define RF_RECOMMENDER_SPLIT_H

#include "models/recommender/model.h"

enum { RF_FEWEST_VALIDATION_USERS = 30 };

typedef struct {
    rf_triple *pairs; /* Grouped by user. */
    size_t count, capacity;
} rf_cases;

/* A zeroed one is empty. */
typedef struct {
    const char *description; /* Such as "the latest events". */
    uint64_t *held;          /* A bit for each entry. */
    size_t users;            /* How many are validated on: a sample of those with held entries. */
    rf_cases liked, rated;   /* Those entries of theirs. Only ratings have the second, which holds low ones too. */
} rf_split;

/* Release it whether or not this succeeds. */
rowfit_status rf_split_draw(rf_split *split, const rowfit_context *context, const rowfit_ratings *events,
                            const rowfit_recommender_options *options, rowfit_error *error);
void rf_split_release(rf_split *split);

#endif
