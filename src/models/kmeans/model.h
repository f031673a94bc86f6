/* A k-means model: what it holds, and its tensors. */
#ifndef RF_KMEANS_MODEL_H
#define RF_KMEANS_MODEL_H

#include <rowfit/kmeans.h>

#include "models/kmeans/descriptions.h"
#include "predictor/model_class.h"

#define RF_KMEANS_KIND "kmeans"
#define RF_INIT_GREEDY "kmeans++"
#define RF_INIT_RANDOM "random"

enum { RF_KMEANS_MAX_CLUSTERS = 1 << 24 };

typedef struct {
    rowfit_model base;
    rowfit_kmeans_options options;
    rf_digest_text init;
    rf_features features;
    rf_array centroids; /* Over the features. */
    uint32_t *sizes;
    rf_descriptions descriptions;
    double *centre; /* Of dense centroids, weighed by their sizes. */
} rf_kmeans;

/* An empty model, or NULL. Release it with rowfit_model_free(&kmeans->base). */
rf_kmeans *rf_kmeans_create(void);

/* Lists the tensors of the centroids and the descriptions, and finds the centre. */
rowfit_status rf_kmeans_complete(rf_kmeans *kmeans, rowfit_error *error);

extern const rf_model_class rf_kmeans_class;
extern const rf_task_class rf_kmeans_predict_task, rf_kmeans_transform_task;
rf_model_evaluator rf_kmeans_evaluate_files;

/* Adopts the caller's options and resolves them. If they give centroids, `*start` points to those; if they had to be
 * read, `*read` does too, and the caller frees it. */
rowfit_status rf_kmeans_configure(rf_kmeans *kmeans, rowfit_context *context, const rowfit_kmeans_options *given,
                                  const rowfit_matrix **start, rowfit_matrix **read, rowfit_error *error);

#endif
