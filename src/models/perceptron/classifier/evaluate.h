/* Evaluating a classifier on labelled rows. */
#ifndef RF_CLASSIFIER_EVALUATE_H
#define RF_CLASSIFIER_EVALUATE_H

#include "models/perceptron/classifier/scores.h"

/* `rows` are the features of `matrix`. Collective. */
rowfit_status rf_classifier_evaluate_rows(const rf_label_scorer *scorer, const rowfit_matrix *matrix,
                                          const rf_array *rows, rowfit_evaluation **evaluation, rowfit_error *error);

enum { RF_CLASSIFIER_FIGURES = 5 };

/* The figures that a report starts with. */
void rf_classifier_figures(const rowfit_evaluation *evaluation, rowfit_figure figures[RF_CLASSIFIER_FIGURES]);

#endif
