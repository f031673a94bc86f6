/* Why a row got a label: the features whose values times their weights add most to its score. */
#ifndef RF_CLASSIFIER_EXPLAIN_H
#define RF_CLASSIFIER_EXPLAIN_H

#include "models/perceptron/classifier/scores.h"

/* A zeroed one may be released. */
typedef struct {
    rf_results results;
    bool names_labels;
    rowfit_list texts; /* Of the features in the results. */

    /* These are of one row and one label. */
    rf_strings names;
    float *parts;   /* Of the score, for each name. */
    uint32_t *uses; /* For each cell, how often the row's short words have it as an n-gram. */
    uint64_t *keys;
    size_t part_capacity, use_capacity, key_capacity;
    float *expanded;

    rf_tokenizer tokenizer;
    rf_characters characters;
} rf_explainer;

/* Nests its results in `answers`. Where a row has a list of labels, each reason names its own. */
void rf_explainer_start(rf_explainer *explainer, rf_results *answers, bool names_labels);

/* For the labels in the first column of the predictor's results. */
rowfit_status rf_explain(rf_explainer *explainer, const rowfit_predictor *predictor, const rf_label_scorer *scorer,
                         const rf_array *rows, rowfit_error *error);
void rf_explainer_release(rf_explainer *explainer);

#endif
