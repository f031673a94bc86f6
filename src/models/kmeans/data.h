/* What one training works on: its rows as features, the rows to validate on, and the centroids to start a run from. */
#ifndef RF_KMEANS_DATA_H
#define RF_KMEANS_DATA_H

#include "models/kmeans/model.h"
#include "models/kmeans/space.h"

typedef struct {
    const rowfit_context *context;
    rowfit_device *device;                                     /* A GPU, or NULL. It is closed with the rest. */
    const rowfit_matrix *matrix, *valid_matrix, *start_matrix; /* The last two may be NULL. */
    rowfit_matrix kept, held;                                  /* The two parts of `matrix`, under a holdout. */
    /* A checkpoint of that format seeds one row at a time, and keeps empty documents under the Euclidean metric. */
    bool is_version_1;
    bool has_warned;                /* An earlier training on the same data has given the warnings about it. */
    rf_space train, valid, holdout; /* One that is not used has no rows. */
    rf_feature_rows start;
} rf_kmeans_data;

/* Given the context and the matrices, learns the model's features and prepares the spaces. */
rowfit_status rf_kmeans_data_prepare(rf_kmeans_data *data, rf_kmeans *kmeans, rowfit_error *error);

/* Fills `data->start` for a run. */
rowfit_status rf_kmeans_data_seed(rf_kmeans_data *data, const rf_kmeans *kmeans, uint32_t restart, rowfit_error *error);

/* The first failure to read any of the rows from disk. */
rowfit_status rf_kmeans_data_status(const rf_kmeans_data *data, rowfit_error *error);

void rf_kmeans_data_release(rf_kmeans_data *data);

#endif
