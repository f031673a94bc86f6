/* A table's columns as features. Each kind of column has an encoder, and a row is the sum of theirs: first the numbers,
 * and then a term for each category, marker of a missing value, and word. docs/matrices.md has the formulas. */
#ifndef RF_FEATURES_ENCODERS_H
#define RF_FEATURES_ENCODERS_H

#include <math.h>

#include "features/features.h"

typedef struct {
    /* Adds to the features' terms, or measures their numbers. */
    rowfit_status (*learn)(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                           rowfit_error *error);
    /* Fills a zeroed array with a column for each number or each term, or leaves it empty. */
    rowfit_status (*encode)(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                            rf_array *cells, rowfit_error *error);
} rf_encoder;

extern const rf_encoder rf_numeric_encoder, rf_categorical_encoder, rf_words_encoder;

/* What each of `count` columns of one kind is multiplied by, so that beside text, whose length is 1, they have a length
 * together. Documents on one topic have a cosine of only about 0.1, so clustering needs a shorter one. */
static inline double rf_encoder_weight(const rf_features *features, size_t count)
{
    const double length = features->finds_topics ? 0.15 : 0.5;
    return features->table.has_text ? length / sqrt((double)RF_MAX(count, 1)) : 1;
}

rowfit_status rf_encoders_learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rowfit_error *error);

/* Completes features whose numbers are named and whose terms are learnt. */
rowfit_status rf_encoders_list_columns(rf_features *features, rowfit_error *error);

rowfit_status rf_encoders_apply(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rf_array *rows, rowfit_error *error);

/* Fills the gaps in an array of the features' numbers, and scales it. It is copied first if it borrows.
 * `remainders` may be NULL. */
rowfit_status rf_numbers_scale(const rf_features *features, const rowfit_context *context, rf_array *numbers,
                               const float *remainders, size_t first_row, rowfit_error *error);

/* These are also for documents alone. `*terms` is zeroed, and receives those of each document. */
rowfit_status rf_words_learn(rf_features *features, const rowfit_context *context, const rf_words *documents,
                             rf_document_terms *terms, rf_vocabulary *vocabulary, rowfit_error *error);
rowfit_status rf_words_encode(const rf_features *features, const rowfit_context *context, const rf_words *documents,
                              const rf_vocabulary *vocabulary, rf_array *rows, rowfit_error *error);

#endif
