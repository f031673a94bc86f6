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

/* Fills `codes` with those of a batch. */
void rf_coder_encode(const rf_coder *coder, const rowfit_batch *batch, rowfit_buffer codes);

/* With `fills`, sparse rows become dense. */
rf_coding rf_coding_start(const rf_coder *coder, const rf_array *array, bool fills);

/* Loads and encodes the next block. False after the last, or after a failure of the device. */
bool rf_coding_next(rf_coding *coding);
void rf_coding_end(const rf_coding *coding);

/* The measures of rows that come in parts. Set the first three members, and leave the rest zeroed. */
typedef struct {
    const rf_coder *coder;
    size_t width; /* The cells of a row. */
    bool with_covariance;

    const rf_array *array; /* The part under way. */
    bool fills;
    size_t rows;            /* Of all parts so far, over which the next two are means. */
    rowfit_buffer moments;  /* H' H / n */
    rowfit_buffer products; /* X' X / n, without the last part. */
    rowfit_buffer loaded;   /* W times the moments. */
    double zeros, squares;
} rf_measurement;

/* For each part but the last. With the covariance it takes memory for the square of the features. */
void rf_measurement_add(rf_measurement *sums, const rf_array *array);

/* Fills all of the metrics but the covariance error, unless that is wanted too. */
void rf_measurement_finish(rf_measurement *sums, const rf_feature_rows *rows, rowfit_rfn_metrics *metrics);

/* These move an array with a row for each unit to a buffer with a column for each, and back to a zeroed array. */
rowfit_status rf_units_upload(rowfit_device *device, const rf_array *from, rowfit_buffer to, rowfit_error *error);
rowfit_status rf_units_download(rowfit_device *device, rowfit_buffer from, rf_array *to, rowfit_error *error);

#endif
