/* Learning what a classifier's scores mean, from those of rows that an extra fit has not seen. */
#ifndef RF_CLASSIFIER_CALIBRATE_H
#define RF_CLASSIFIER_CALIBRATE_H

#include "base/threads.h"
#include "models/perceptron/classifier/fit.h"
#include "models/perceptron/classifier/held_out.h"

/* The extra fit has as many epochs as the model's own: half of them cost up to 3% in log loss. A zeroed one may be
 * released, and none may move. */
typedef struct {
    rf_classifier_fit fit;
    bool may_abandon;
    rf_held_out held;

    /* These are for one that runs beside the model's own fit. */
    bool is_beside, is_running, is_done;
    rowfit_context context;
    pthread_t thread;
    rowfit_error error;
} rf_calibration;

/* Takes a fit that has not started. If it is so small, and has so few labels, that its steps gain little from threads,
 * the two fits get half of those each, and `data` gets a context for that. */
void rf_calibration_plan(rf_calibration *own, const rf_classifier_fit *fit, rf_classifier_data *data);

/* Call it before each step. The first call starts the extra fit, if that is to run on a thread of its own. */
void rf_calibration_begin(rf_calibration *own, bool may_abandon);

/* Waits for that thread. Call it before the classifier changes. */
void rf_calibration_wait(rf_calibration *own);

/* Sets the temperature, or a multi-label model's threshold and curve. Collective. */
rowfit_status rf_calibration_finish(rf_calibration *own, rf_classifier *classifier, rowfit_error *error);
void rf_calibration_release(rf_calibration *own);

#endif
