/* Learning what a classifier's scores mean, from those of rows that an extra fit has not seen. */
#ifndef RF_CLASSIFIER_CALIBRATE_H
#define RF_CLASSIFIER_CALIBRATE_H

#include "models/perceptron/classifier/fit.h"

/* Sets the temperature, or a multi-label model's threshold and curve. `trained` is the model's own fit, released.
 * The extra fit has as many epochs: half of them cost up to 3% in log loss. Collective. */
rowfit_status rf_classifier_calibrate(rf_classifier *classifier, const rf_classifier_fit *trained, bool may_abandon,
                                      rowfit_error *error);

#endif
