/* A classifier: a perceptron over the features of a matrix, with a bias for each label. */
#ifndef RF_CLASSIFIER_MODEL_H
#define RF_CLASSIFIER_MODEL_H

#include <rowfit/classifier.h>

#include "features/features.h"
#include "models/perceptron/model.h"

enum { RF_CLASSIFIER_FEWEST_BATCHES = 100 };

typedef struct {
    rf_perceptron perceptron;
    rf_features features;
    uint64_t margin_epochs;   /* The automatic margin is that of so many epochs: those of the first training. */
    bool keeps_stop_words;    /* Its own list is in the features' `stop_tokens`, and in its file. */
    rf_digest_text separator; /* The text of `options.label_separator`. */
    float temperature;        /* Probabilities are the softmax of the scores over this. 0 if they are not. */
    float lead_factor;        /* Before that, the best score's lead over the second is multiplied by this. */
    /* These are of a multi-label model. A row has the labels that score above the threshold. A probability lies on the
     * line between two knots of the curve, which has a row for each: its score, and its probability. */
    float threshold;
    rf_array curve;
} rf_classifier;

static inline bool rf_is_multi_label(const rf_classifier *classifier)
{
    return classifier->perceptron.options.multi_label == 1;
}

static inline bool rf_has_probabilities(const rf_classifier *classifier)
{
    return classifier->temperature > 0 || classifier->curve.rows > 0;
}

/* Whether it was trained with a list of stop words other than the built-in one. */
bool rf_classifier_has_own_stop_words(const rf_classifier *classifier);

/* Adds the tensors of a classifier that has been trained. */
rowfit_status rf_classifier_complete(rf_classifier *classifier, rowfit_error *error);

double rf_classifier_memory(const rf_classifier *classifier);

/* An empty model, or NULL. Release it with rowfit_model_free(). */
rf_classifier *rf_classifier_create(void);

extern const rf_model_class rf_classifier_class;
extern const rf_task_class rf_classifier_predict_task;
rf_model_evaluator rf_classifier_evaluate_files;

#endif
