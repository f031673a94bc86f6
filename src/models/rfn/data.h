/* From the caller's matrices to the rows that a network trains on. */
#ifndef RF_RFN_DATA_H
#define RF_RFN_DATA_H

#include "models/rfn/model.h"

typedef struct {
    const rowfit_context *context;
    const rowfit_matrix *given, *valid;
    rowfit_matrix kept, held;
    rf_feature_rows rows, valid_rows, held_rows;
    size_t all_rows; /* To train on, of all processes. */
    float *variances;
    double variance; /* The mean of those that are not 0. */
} rf_rfn_data;

/* Given the first three members, learns the features and their means, and resolves the options that follow.
 * Collective. */
rowfit_status rf_rfn_data_prepare(rf_rfn_data *data, rf_rfn *rfn, rowfit_error *error);

/* The first failure to read any of the rows from disk. */
rowfit_status rf_rfn_data_status(const rf_rfn_data *data, rowfit_error *error);

double rf_rfn_data_memory(const rf_rfn_data *data);
void rf_rfn_data_release(rf_rfn_data *data);

#endif
