/* How well clusters agree with labels. */
#ifndef RF_KMEANS_NMI_H
#define RF_KMEANS_NMI_H

#include "data/matrix.h"

/* The mutual information of each row's cluster and first label, over the mean of their entropies; 1 if both are the
 * same for all rows. Rows with no label are left out, and `*labelled` counts the others. */
rowfit_status rf_nmi(const rowfit_context *context, const rowfit_matrix *matrix, const uint32_t *clusters, double *nmi,
                     uint64_t *labelled, rowfit_error *error);

#endif
