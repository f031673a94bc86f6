/* One training, with more results than its model. */
#ifndef RF_KMEANS_TRAIN_H
#define RF_KMEANS_TRAIN_H

#include <stdbool.h>

#include <rowfit/kmeans.h>

/* rowfit_kmeans_train(), which also fills in `trial` unless that is NULL. With `has_warned`, it does not
 * repeat the warnings about the data. */
rowfit_status rf_kmeans_train(rowfit_context *context, const rowfit_matrix *matrix, const rowfit_matrix *valid,
                              const rowfit_kmeans_options *options, const rowfit_feature_options *features,
                              const rowfit_train_options *run, rowfit_kmeans_trial *trial, bool has_warned,
                              rowfit_model **model, rowfit_error *error);

#endif
