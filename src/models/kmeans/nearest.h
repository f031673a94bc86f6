/* Finding each row's nearest centroid in a trained model. The answers are those of a search (search.h), but the
 * centroids are laid out once and kept with the model. */
#ifndef RF_KMEANS_NEAREST_H
#define RF_KMEANS_NEAREST_H

#include "models/kmeans/assign.h"
#include "models/kmeans/model.h"

/* With `distances`, it writes rf_distance_of() each row from every centroid in place of the answers. `held` is the
 * bytes in use beside the rows and the model. */
rowfit_status rf_kmeans_answer(const rf_kmeans *kmeans, const rowfit_context *context, const rf_feature_rows *rows,
                               double held, rf_workspace *workspace, rf_kmeans_answers answers, rowfit_error *error);

/* The same for a caller's matrix, and a model that may be of another kind. */
rowfit_status rf_kmeans_answer_matrix(const rowfit_context *context, const rowfit_model *model,
                                      const rowfit_matrix *matrix, rf_kmeans_answers answers, rowfit_error *error);

#endif
