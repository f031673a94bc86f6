/* Fitting a model to one training set, by gradient descent or by alternating least squares, as its options say. */
#ifndef RF_MF_FIT_H
#define RF_MF_FIT_H

#include "models/mf/als.h"
#include "models/mf/evaluate.h"
#include "models/mf/sgd.h"
#include "train/train.h"

/* Set the first three fields, and leave the rest zeroed. In a cluster every function is collective. */
typedef struct {
    const rowfit_context *context;
    rf_mf *mf;
    rf_training_set set;

    rf_mf_cases valid, holdout;
    rf_sgd sgd;
    rf_als als;
    float *first_biases; /* The users', then the items'. */
    bool is_current;     /* The model has the last epoch's values. */
} rf_fit;

/* Draws the holdout, and sets everything in the model but its factors. `valid` may be NULL. */
rowfit_status rf_fit_survey(rf_fit *fit, const rowfit_ratings *valid, rowfit_error *error);

/* Draws the factors, and regroups the ratings until the release. */
rowfit_status rf_fit_start(rf_fit *fit, rowfit_error *error);
void rf_fit_release(rf_fit *fit);

/* Adds what a finished model has besides its parameters. Only the release may follow. */
rowfit_status rf_fit_finish(rf_fit *fit, rowfit_error *error);

/* For trials: goes back to before the first epoch. The penalty, the step and the epochs may then be changed. */
void rf_fit_restart(rf_fit *fit);

/* Takes the epoch that `step` names, and reports its training metrics. */
rowfit_status rf_fit_epoch(rf_fit *fit, rf_step *step, rowfit_error *error);

/* Reports the error, or the ndcg, on the validation data and then on the holdout. */
rowfit_status rf_fit_validate(rf_fit *fit, rf_step *step, rowfit_error *error);

/* Brings the model up to date, or takes up the model's values. */
rowfit_status rf_fit_to_model(rf_fit *fit, rowfit_error *error);
void rf_fit_from_model(rf_fit *fit);

#endif
