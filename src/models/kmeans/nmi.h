/* How well clusters agree with labels. */
#ifndef RF_KMEANS_NMI_H
#define RF_KMEANS_NMI_H

#include "data/matrix.h"

/* How many rows have each pair of a first label and a cluster. A zeroed one is empty. */
typedef struct {
    rf_strings labels;
    rf_strings pairs; /* As the bytes of label << 32 | cluster. */
    uint64_t *counts;
    size_t capacity;
    uint64_t several; /* Rows with more labels than one. */
} rf_contingency;

/* Rows with no label are left out. */
rowfit_status rf_contingency_add(rf_contingency *table, const rf_words *labels, const uint32_t *clusters,
                                 rowfit_error *error);
void rf_contingency_release(rf_contingency *table);

/* The mutual information of cluster and label, over the mean of their entropies; 1 if both are the same for all rows.
 * `*labelled` receives the count of rows with a label. Collective. */
rowfit_status rf_nmi(const rowfit_context *context, const rf_contingency *table, double *nmi, uint64_t *labelled,
                     rowfit_error *error);

#endif
