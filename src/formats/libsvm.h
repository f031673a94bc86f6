/* LIBSVM text: on each line, labels and then index:value pairs. */
#ifndef RF_FORMATS_LIBSVM_H
#define RF_FORMATS_LIBSVM_H

#include <rowfit/output.h>

#include "data/matrix.h"
#include "io/source.h"

/* Other programs read only numbers as labels, so text goes into the row's comment: 0,2 7:1 # labels 0=ham 2=spam */
#define RF_LIBSVM_LABELS "labels"

/* Whether most words of the source's first lines are pairs. It consumes nothing. Where `expects_text`, labels that
 * are no numbers count against it. */
rowfit_status rf_libsvm_detect(rf_source *source, bool expects_text, bool *is_libsvm, rowfit_error *error);

/* Fills a zeroed matrix. `index_base` is the user's option. */
rowfit_status rf_libsvm_read(const rowfit_context *context, rf_source *source, int64_t index_base,
                             rowfit_matrix *matrix, rowfit_error *error);

/* For a matrix whose columns are the indices as written, none of which is 0. */
void rf_libsvm_count_from_1(rowfit_matrix *matrix);

/* Takes back the guess that a file counts from 1, because another that it is read with has index 0. */
void rf_libsvm_count_from_0(rowfit_matrix *matrix);

rowfit_status rf_libsvm_write(const rowfit_context *context, const rowfit_matrix *matrix, rowfit_output *output,
                              rowfit_error *error);

#endif
