/* Judging a classifier's answers. */
#ifndef RF_CLASSIFIER_EVALUATE_H
#define RF_CLASSIFIER_EVALUATE_H

#include "models/perceptron/classifier/scores.h"

/* `rows` are the features of `matrix`. Collective. */
rowfit_status rf_classifier_judge(const rf_label_scorer *scorer, const rowfit_matrix *matrix, const rf_array *rows,
                                  rowfit_evaluation **evaluation, rowfit_error *error);

enum { RF_CLASSIFIER_FIGURES = 5 };

/* Those that a report starts with. */
void rf_classifier_figures(const rowfit_evaluation *evaluation, rowfit_figure figures[RF_CLASSIFIER_FIGURES]);

#endif
