/** @file
 * What the classifier and the tagger share: the options of the averaged perceptron, its labels, and its evaluation.
 * docs/methods/classifier.md has the method, and docs/classifier.md the automatic values.
 */
#ifndef ROWFIT_PERCEPTRON_H
#define ROWFIT_PERCEPTRON_H

#include <rowfit/features.h>
#include <rowfit/train.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t size;
    int64_t epochs; /**< Default 10. */
    double margin;  /**< How far the right label must lead. Default: by the data. */
    int64_t batch;  /**< Rows or sentences in a step; 1 is the sequential perceptron. Default: by the data. */
    double clip;    /**< The most that a step changes a weight; 0 is no limit. Default: by the data. */
    double holdout; /**< The fraction of the data to validate on and not train on. Default 0. */
    uint64_t seed;  /**< Default 0. */
    const char
        *from; /**< A model file to train further, whose data keeps its weight; or NULL. A model keeps its digest. */
    const rowfit_model *from_model; /**< The same from memory. */
    const rowfit_list *labels;      /**< Labels for the model to have even if the data lacks them, or NULL. */

    int64_t calibrate;   /**< 0 for no probabilities, which saves an extra fit. Only a classifier takes the rest. */
    int64_t multi_label; /**< 1 if a row has any number of labels, each learnt against the rows that lack it. */
    int64_t balance;     /**< 1 to give each label's rows the same weight together. */
    /** What separates labels in one text: such as ",", or "space" or "none". By default `multi_label` finds it. */
    const char *label_separator;
} rowfit_perceptron_options;

ROWFIT_API void rowfit_perceptron_options_init(rowfit_perceptron_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_perceptron_option_table(void);

/** A classifier's labels or a tagger's tags, numbered from 0. 0 for a model of another kind. */
ROWFIT_API uint64_t rowfit_perceptron_labels(const rowfit_model *model);

/** Its `data` is NULL past the last. */
ROWFIT_API rowfit_text rowfit_perceptron_label(const rowfit_model *model, uint64_t label);

/**
 * Lists the features that most favour a label, strongest first: those with the greatest weights above zero.
 *
 * @param features  Receives up to `count`: a classifier's columns, or numbers for rowfit_tagger_feature_name().
 * @return How many there are.
 */
ROWFIT_API size_t rowfit_perceptron_top_features(const rowfit_model *model, uint64_t label, size_t count,
                                                 uint32_t *features, float *weights);

/** Makes a sparse matrix with a row of weights for each label, and with the names of the labels and the features. */
ROWFIT_API rowfit_status rowfit_perceptron_weights(rowfit_context *context, const rowfit_model *model,
                                                   rowfit_matrix **weights, rowfit_error *error);

/** The scores of one label, tag or type of span. A ratio of 0 to 0 is 0. Fields are only ever appended. */
typedef struct {
    rowfit_text name;
    uint64_t support, predicted, correct;
    double precision, recall, f1;
} rowfit_label_score;

/** Only the library makes them. Fields are only ever appended. */
typedef struct {
    uint64_t count;   /**< Of labelled rows, or of tokens. */
    uint64_t unknown; /**< Those of them whose label the model lacks. They are errors. */
    double accuracy;
    double macro_f1;                    /**< The mean over the labels below. */
    int64_t is_of_spans;                /**< 1 if those are types of span. */
    uint64_t labels;                    /**< Those that the data has, or that were predicted. */
    double precision, recall, f1;       /**< Over all of those labels together. `f1` is the micro F1. */
    double log_loss, calibration_error; /**< Of a classifier that has probabilities, or else NaN. */
    uint64_t confusions;                /**< The pairs of a label and a wrong answer to it. */
} rowfit_evaluation;

/** Fields are only ever appended. */
typedef struct {
    rowfit_text label, predicted;
    uint64_t count;
} rowfit_confusion;

/** The most frequent first, and NULL past the last. Only a classifier with one label a row has any. */
ROWFIT_API const rowfit_confusion *rowfit_evaluation_confusion(const rowfit_evaluation *evaluation, uint64_t index);

/** NULL past the last. It lasts as long as the evaluation. */
ROWFIT_API const rowfit_label_score *rowfit_evaluation_label(const rowfit_evaluation *evaluation, uint64_t index);

ROWFIT_API void rowfit_evaluation_free(rowfit_evaluation *evaluation);

#ifdef __cplusplus
}
#endif

#endif
