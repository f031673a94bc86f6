/* Ranking metrics: NDCG and recall on held-out items. */
#ifndef RF_RANKING_METRICS_H
#define RF_RANKING_METRICS_H

#include "ranking/search.h"

typedef struct {
    double ndcg, recall;
    uint64_t users;
} rf_ranking_scores;

/* The cases are grouped by user, and like the ratings seen have the model's numbers. */
typedef struct {
    rf_seen seen;
    const rf_triple *cases;
    size_t count;
    int64_t top;
    bool by_popularity, may_abandon;
} rf_validation;

/* Measures a model in training. Collective. */
rowfit_status rf_ranking_validate(const rowfit_context *context, const rowfit_model *model,
                                  const rf_validation *validation, rf_ranking_scores *scores, rowfit_error *error);

/* Test ratings, and what their users had seen, as an evaluation reads them. A zeroed one is empty. */
typedef struct {
    rowfit_ratings *test, *seen;
    bool ranks; /* Lists are to be measured. */
} rf_ranking_data;

/* Refuses options that make no sense together. Release the data whether or not this succeeds. */
rowfit_status rf_ranking_data_read(rf_ranking_data *data, const rf_model_files *files,
                                   const rowfit_evaluate_options *options, rowfit_error *error);
void rf_ranking_data_release(rf_ranking_data *data);

/* Adds the figures of the lists, if they are to be measured. */
rowfit_status rf_ranking_report(const rf_ranking_data *data, const rf_model_files *files,
                                const rowfit_evaluate_options *options, rowfit_report *report, rowfit_error *error);

#endif
