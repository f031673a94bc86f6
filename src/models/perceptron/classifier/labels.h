/* What training and evaluating both ask of a matrix's labels. */
#ifndef RF_CLASSIFIER_LABELS_H
#define RF_CLASSIFIER_LABELS_H

#include "data/matrix.h"

/* Counts the rows of this process that have no label, and those that have several different ones. */
void rf_count_unlabelled_and_ambiguous(const rf_words *labels, size_t rows, uint64_t *unlabelled, uint64_t *ambiguous);

/* The error for data in which no row has a label. `what` is such as "the data". */
rowfit_status rf_no_labels(bool is_text, const char *what, rowfit_error *error);

/* The label among `labels` that is the same number as `label` in another spelling, as 1.0 is +1; or RF_ABSENT. */
uint32_t rf_same_number(const rf_strings *labels, size_t count, rowfit_text label);

#endif
