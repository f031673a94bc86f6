/* Turning rows into codes a block at a time, and measuring how well the codes stand for them. */
#ifndef RF_RFN_CODER_H
#define RF_RFN_CODER_H

#include "models/rfn/model.h"
#include "ops/batch.h"

typedef struct {
    rowfit_device *device;
    const rowfit_rfn_options *options;
    const float *means;
    rowfit_buffer weights, encoder; /* With a row for each feature. */
    rowfit_buffer psi, scales;      /* Without scales, codes are not normalized. */
    bool may_abandon;               /* A pass, when the context is cancelled. */
} rf_coder;

/* A pass over an array. */
typedef struct {
    const rf_coder *coder;
    rowfit_batch *batch;
    rowfit_buffer workspace, codes; /* The second is the codes of the rows that are loaded. */
    size_t first;                   /* Of those rows. */
} rf_coding;

/* With `fills`, sparse rows become dense. */
rf_coding rf_coding_start(const rf_coder *coder, const rf_array *array, bool fills);

/* Loads and encodes the next block. False after the last, or after a failure of the device. */
bool rf_coding_next(rf_coding *coding);
void rf_coding_end(const rf_coding *coding);

/* Fills all of the metrics but the covariance error, unless that is wanted too. `width` counts the cells of a row. */
void rf_coder_measure(const rf_coder *coder, const rf_feature_rows *rows, size_t width, bool with_covariance,
                      rowfit_rfn_metrics *metrics);

/* These move an array with a row for each unit to a buffer with a column for each, and back to a zeroed array. */
rowfit_status rf_units_upload(rowfit_device *device, const rf_array *from, rowfit_buffer to, rowfit_error *error);
rowfit_status rf_units_download(rowfit_device *device, rowfit_buffer from, rf_array *to, rowfit_error *error);

#endif
