/* What each row counts for in training: its own weight and, under --balance, that of its label. */
#ifndef RF_CLASSIFIER_ROW_WEIGHTS_H
#define RF_CLASSIFIER_ROW_WEIGHTS_H

#include "models/perceptron/classifier/data.h"

/* Sets `weights`, once the labels are numbered. Collective. */
rowfit_status rf_classifier_weigh_rows(rf_classifier_data *data, size_t labels, bool balances, rowfit_error *error);

#endif
