/* Several labels in one text, such as 4,27 or ['joy', 'love']. */
#ifndef RF_CLASSIFIER_LABEL_LISTS_H
#define RF_CLASSIFIER_LABEL_LISTS_H

#include "data/matrix.h"

#define RF_NO_SEPARATOR "none"

/* Refuses a value of --label-separator that is empty or too long for a model to keep. It may be NULL. */
rowfit_status rf_separator_check(const char *separator, rowfit_error *error);

/* For labels with no --label-separator. Under --multi-label `*separator` receives the one that they have, or NULL.
 * Otherwise it refuses labels that are plainly lists. Collective. */
rowfit_status rf_separator_find(const rowfit_context *context, const rf_words *labels, bool is_multi_label,
                                const char **separator, rowfit_error *error);

/* Fills empty `split` with a row for each of the matrix's: its different labels. `separator` is a value of the option,
 * or NULL for whichever usual one a text has. Texts that are among `whole`, which may be NULL, stay as they are. */
rowfit_status rf_labels_split(const rowfit_matrix *matrix, const char *separator, const rf_strings *whole,
                              rf_words *split, rowfit_error *error);

#endif
