/* From the caller's matrices to the rows and labels that a classifier trains on. */
#ifndef RF_CLASSIFIER_DATA_H
#define RF_CLASSIFIER_DATA_H

#include "models/perceptron/classifier/model.h"

/* Labelled rows to measure the model on. */
typedef struct {
    const rowfit_matrix *matrix; /* NULL if there are none. */
    rf_feature_rows rows;
} rf_test_rows;

typedef struct {
    const rowfit_context *context;
    const rf_classifier *from; /* The model to go on from, or NULL. */
    bool min_count_is_automatic, max_share_is_automatic;
    bool is_version_1; /* It resumes a checkpoint of that format version, whose --from only starts the weights. */
    const rowfit_matrix *given, *matrix; /* The second is without unlabelled rows and the holdout. */
    rowfit_matrix split;                 /* A view of `given` that owns its labels, which are taken apart. */
    rowfit_matrix labelled, kept, held;
    rf_feature_rows rows;
    uint32_t *label_numbers; /* In the model, of each of the matrix's. */
    float *weights;          /* Of each row, with a mean of 1; or NULL if all are 1. */
    uint32_t *old_features;  /* The number now of each feature of `from`. */
    double mean_square;      /* Of a row's length. */
    rf_test_rows valid, holdout;
} rf_classifier_data;

/* Learns the model's labels and features, and the statistics of these rows, given the members up to `given`, and
 * `valid.matrix`. */
rowfit_status rf_classifier_data_prepare(rf_classifier_data *data, rf_classifier *classifier, rowfit_error *error);

/* The label that a row trains on in an epoch. A multi-label row may have none. */
static inline uint32_t rf_classifier_gold(const rf_classifier_data *data, size_t row, size_t epoch)
{
    const rf_words *labels = &data->matrix->labels;
    size_t at = labels->starts[row], count = labels->starts[row + 1] - at;
    if (count == 0)
        return RF_NO_LABEL;
    at += count > 1 ? (data->matrix->shard.first + row + epoch) % count : 0;
    return data->label_numbers[labels->numbers[at]];
}

double rf_classifier_data_memory(const rf_classifier_data *data);
void rf_classifier_data_release(rf_classifier_data *data);

#endif
