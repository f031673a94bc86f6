/* Fitting probabilities and a threshold to the scores of rows that were held out. */
#ifndef RF_CLASSIFIER_HELD_OUT_H
#define RF_CLASSIFIER_HELD_OUT_H

#include "models/perceptron/classifier/model.h"

/* Records of one size, so that processes can exchange them. */
typedef struct {
    float *records;
    size_t rows, labels;
} rf_held_out;

typedef struct {
    float *weight, *scores;
    bool *has_label;
} rf_held_row;

static inline size_t rf_held_row_bytes(size_t labels)
{
    return (1 + labels + rf_divide_up(labels, sizeof(float))) * sizeof(float);
}

static inline rf_held_row rf_held_row_at(const rf_held_out *held, size_t row)
{
    float *record = held->records + row * (rf_held_row_bytes(held->labels) / sizeof(float));
    return (rf_held_row){record, record + 1, (bool *)(record + 1 + held->labels)};
}

/* Sets the temperature and the lead factor whose softmax has the least log loss. Where the biases are plainly off, it
 * corrects them too. */
rowfit_status rf_fit_softmax(const rf_held_out *held, const rowfit_context *context, rf_classifier *classifier,
                             rowfit_error *error);

/* Sets a multi-label model's curve, by isotonic regression, and its threshold, for the best micro F1. */
rowfit_status rf_fit_curve(const rf_held_out *held, rf_classifier *classifier, rowfit_error *error);

#endif
