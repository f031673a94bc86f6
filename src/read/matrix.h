/* One matrix, or one process's share of it, from files of any format. */
#ifndef RF_READ_MATRIX_H
#define RF_READ_MATRIX_H

#include "data/matrix.h"
#include "io/source.h"

/* Refuses the options that are for other data. */
rowfit_status rf_matrix_options_adopt(const rowfit_input_options *given, rowfit_input_options *options,
                                      rowfit_error *error);

/* Fills a zeroed matrix, which may have a sink. `trained` is NULL, or the names of a model's columns: a table's other
 * named columns are then passed over. */
rowfit_status rf_matrix_read_source(const rowfit_context *context, rf_source *source,
                                    const rowfit_input_options *options, rowfit_content content,
                                    const rowfit_list *trained, rowfit_matrix *matrix, rowfit_error *error);

/* rowfit_matrix_read(), with `trained` as above. */
rowfit_status rf_matrix_read(const rowfit_context *context, const char *const *paths, size_t path_count,
                             const rowfit_input_options *given, rowfit_content content, const rowfit_list *trained,
                             rowfit_matrix **matrix, rowfit_error *error);

#endif
