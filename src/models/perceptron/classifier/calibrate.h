/* Learning what a classifier's scores mean, from those of rows that an extra fit has not seen. */
#ifndef RF_CLASSIFIER_CALIBRATE_H
#define RF_CLASSIFIER_CALIBRATE_H

#include "models/perceptron/classifier/fit.h"

/* Sets the temperature, or a multi-label model's threshold and curve. `trained` is the model's own fit, released.
 * With an automatic margin, fewer epochs give the same scores on a smaller scale. Collective. */
rowfit_status rf_classifier_calibrate(rf_classifier *classifier, const rf_classifier_fit *trained,
                                      bool margin_is_automatic, bool may_abandon, rowfit_error *error);

#endif
