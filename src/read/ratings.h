/* Reading tables of ratings. */
#ifndef RF_READ_RATINGS_H
#define RF_READ_RATINGS_H

#include "data/ratings.h"

/* Receives rows in order, on the calling thread, and may change them. Their values are 1. */
typedef rowfit_status rf_pairs_fn(void *data, rf_triple *rows, size_t count, rowfit_error *error);

/* Streams the user and item of every row, repeats and unrated rows included. New ids are added to the two tables. */
rowfit_status rf_pairs_read(const rowfit_context *context, const char *const *paths, size_t path_count,
                            const rowfit_input_options *options, rf_strings *users, rf_strings *items,
                            rf_pairs_fn *receive, void *data, rowfit_error *error);

#endif
