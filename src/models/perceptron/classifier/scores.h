/* Each label's score for a row, and its probability. */
#ifndef RF_CLASSIFIER_SCORES_H
#define RF_CLASSIFIER_SCORES_H

#include "models/perceptron/classifier/model.h"

/* Fills a row of scores, padded to whole vectors, with `scale` times the table's last row and minus infinity. */
void rf_classifier_biases(const rf_weight_table *table, float scale, float *biases);

/* A table, or means in training, whose bias feature has the value `bias_scale`. */
typedef struct {
    const rowfit_context *context;
    const rf_weight_table *table;
    float bias_scale;
    const rf_classifier *classifier;
    double held; /* The bytes in use beside the rows of features. */
} rf_label_scorer;

/* Makes the scorer of a trained classifier, beside `held` bytes. */
rowfit_status rf_classifier_scorer(const rowfit_context *context, const rowfit_model *model, double held,
                                   rf_label_scorer *scorer, rowfit_error *error);

/* A row's scores, which are finite and may be changed. */
typedef struct {
    float *values; /* Padded to whole vectors with minus infinity. */
    size_t count;
    const float *zeros; /* As many. */
    const rf_kernels *kernels;
} rf_label_scores;

/* The best label; of equals, the first. */
static inline rf_top rf_best_label(rf_label_scores scores)
{
    rf_top top;
    scores.kernels->best_of_rows(scores.values, 1, rf_dense_stride(scores.count), scores.zeros, &top);
    return top;
}

/* Some rows: those of the range or, with `picks`, those that it lists there. `visit` gets each one's place in the
 * range, on any thread. */
typedef struct {
    const rf_array *rows;
    rf_range range;
    const uint32_t *picks;
    void (*visit)(void *data, size_t place, rf_label_scores scores);
    void *data;
} rf_scoring;

rowfit_status rf_classifier_score(const rf_label_scorer *scorer, const rf_scoring *job, rf_workspace *workspace,
                                  rowfit_error *error);

/* A `visit` whose `data` is room for a score for each label and place. */
void rf_copy_scores(void *data, size_t place, rf_label_scores scores);

/* Buffers for scoring. A zeroed one is empty. */
typedef struct {
    rf_workspace workspace;
    float *scores;
    size_t capacity;
} rf_score_buffers;

void rf_score_buffers_release(const rf_score_buffers *buffers);

typedef rowfit_status rf_scores_fn(void *data, size_t row, const float *scores, rowfit_error *error);

/* Scores some of the rows at a time, on threads, and passes on each row in order. */
rowfit_status rf_classifier_score_in_order(const rf_label_scorer *scorer, const rf_array *rows,
                                           rf_score_buffers *buffers, rf_scores_fn *receive, void *data,
                                           rowfit_error *error);

/* e^x for x up to 0, but 0 where that would add nothing to 1. */
double rf_exp_below_1(double x);

/* What one row's probabilities share. Those of a multi-label model need only the classifier. */
typedef struct {
    const rf_classifier *classifier;
    double best, total; /* The first is with its lead shortened. */
} rf_softmax;

/* Only for a classifier that has probabilities. */
rf_softmax rf_softmax_of(const rf_classifier *classifier, const float *scores);
double rf_probability(const rf_softmax *row, float score);

#endif
