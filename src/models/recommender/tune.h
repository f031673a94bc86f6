/* Choosing the options that need no new fit, by the ndcg of lists on held-out events. */
#ifndef RF_RECOMMENDER_TUNE_H
#define RF_RECOMMENDER_TUNE_H

#include "models/recommender/regress.h"
#include "models/recommender/split.h"

enum { RF_TUNED_OPTIONS = 8, RF_VALIDATION_TOP = 20 };

enum { RF_NDCG_CHOSEN, RF_NDCG_POPULAR, RF_NDCG_COUNT };

/* The chosen setting, as a checkpoint holds it. */
typedef struct {
    uint32_t levels[RF_TUNED_OPTIONS]; /* Each option's place among the values that are tried. */
    float ndcg[RF_NDCG_COUNT];         /* Of the choice, and of the most popular items. */
} rf_tuned;

/* Sets the automatic options that these events give no meaning to, and refuses those that are given. `*has_automatic`
 * tells whether any is left to choose, and `tuned` receives the usual choice. */
rowfit_status rf_tuning_start(rowfit_recommender_options *asked, const rowfit_ratings *events, rf_tuned *tuned,
                              bool *has_automatic, rowfit_error *error);

/* Replaces what is automatic in `options`. False if `tuned` makes no sense. */
bool rf_tuned_apply(const rf_tuned *tuned, rowfit_recommender_options *options);

/* A fit to all but the split's held entries. */
typedef struct {
    const rowfit_context *context;
    const rowfit_ratings *events;
    const rf_split *split;
    const rf_pairs_matrix *pairs;
    const rf_links *links;
    const rowfit_recommender_options *asked;
    rf_recommender *model; /* Each trial changes it. */
    bool may_abandon;
} rf_trial_fit;

/* Collective. */
rowfit_status rf_tune(const rf_trial_fit *fit, rf_tuned *tuned, rowfit_error *error);

#endif
