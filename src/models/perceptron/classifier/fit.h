/* One run of the perceptron over a classifier's rows: the training itself, or the extra one that calibrates it. */
#ifndef RF_CLASSIFIER_FIT_H
#define RF_CLASSIFIER_FIT_H

#include "models/perceptron/classifier/inherit.h"

typedef struct {
    rf_learning learning; /* First, for rf_learning_expose(). */

    /* The trainer sets these. */
    const rf_classifier *classifier;
    const rf_classifier_data *data;
    const rowfit_perceptron_options *options;
    const rf_inheritance *inheritance;
    float bias_scale;     /* The value of the bias feature: a row's usual length. */
    const float *weights; /* Of the rows, or NULL if all are 1. A row of weight 0 is passed over. */

    float *biases;
    rf_row_buffer expanded; /* A block for each thread. */
    uint16_t *golds;        /* Each row's label in this epoch. */
    uint16_t *low_labels;   /* For each thread, room for those of a row that score too low. */
} rf_classifier_fit;

/* Release it whether or not this succeeds. */
rowfit_status rf_classifier_fit_start(rf_classifier_fit *fit, rowfit_error *error);
rowfit_status rf_classifier_fit_epoch(rf_classifier_fit *fit, rf_step *step, rowfit_error *error);

/* Keeps what the trainer set, so that it may be started again. */
void rf_classifier_fit_release(rf_classifier_fit *fit);

#endif
