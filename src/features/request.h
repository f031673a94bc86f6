/* The features of one document or one row of numbers, in buffers that are used again. They are those that
 * rf_features_apply() gives for the same row of a matrix. */
#ifndef RF_FEATURES_REQUEST_H
#define RF_FEATURES_REQUEST_H

#include "data/tokens.h"
#include "features/features.h"

/* A zeroed one is empty. */
typedef struct {
    rf_feature_rows row; /* It owns only its array. */
    double outside;
    rf_tokenizer tokenizer;
    rowfit_list tokens; /* Each with a space after it, so that a run of them is a term. */
    rf_characters characters;
    rowfit_text text; /* The caller's. */
    uint64_t *keys;
    uint32_t *numbers;
    size_t key_capacity, number_capacity;
    float *counts; /* A copy of the caller's values, which is transformed. */
    size_t count_capacity;
} rf_request_row;

rowfit_status rf_request_row_of_text(rf_request_row *request, const rf_features *features,
                                     const rowfit_context *context, rowfit_text text, rowfit_error *error);
rowfit_status rf_request_row_of_vector(rf_request_row *request, const rf_features *features,
                                       const rowfit_context *context, rowfit_vector vector, rowfit_error *error);
void rf_request_row_release(rf_request_row *request);

#endif
