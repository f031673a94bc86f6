/** @file
 * The averaged parameter table: a row of weights for each feature, a gradient, and the mean of the weights over all
 * steps. The classifier and the tagger train on it, and so can a structured model of your own: docs/c-api.md.
 *
 * Functions that take a const table never change it, so any number of threads may call them at once. The others need
 * the table to themselves.
 */
#ifndef ROWFIT_PARAMETERS_H
#define ROWFIT_PARAMETERS_H

#include <rowfit/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_parameters rowfit_parameters;

/** Which of a cell's numbers to read. */
typedef enum {
    ROWFIT_CURRENT,
    ROWFIT_AVERAGED, /**< The mean of the weights after each step. Before the first, the current weights. */
    ROWFIT_GRADIENT
} rowfit_parameter_view;

/**
 * Makes a table of zeros, with up to 2^32 - 1 rows and 65,535 columns. Memory: about 12 bytes a cell.
 *
 * @param table  Receives the result, or NULL on failure. Release it with rowfit_parameters_free().
 */
ROWFIT_API rowfit_status rowfit_parameters_create(rowfit_context *context, uint64_t rows, uint64_t columns,
                                                  rowfit_parameters **table, rowfit_error *error);
ROWFIT_API void rowfit_parameters_free(rowfit_parameters *table);

ROWFIT_API uint64_t rowfit_parameters_rows(const rowfit_parameters *table);
ROWFIT_API uint64_t rowfit_parameters_columns(const rowfit_parameters *table);
ROWFIT_API uint64_t rowfit_parameters_steps(const rowfit_parameters *table);

/** Gives the table at least `rows` rows. The new ones have been zeros at every step so far. */
ROWFIT_API rowfit_status rowfit_parameters_grow(rowfit_context *context, rowfit_parameters *table, uint64_t rows,
                                                rowfit_error *error);

/**
 * Adds up the rows of some features, each times its value.
 *
 * @param features  Its indices may come in any order, and repeat. With NULL for `values`, each is 1.
 * @param sums      Receives one for each column.
 * @retval ROWFIT_E_OPTION  A feature has no row, or its value is not finite.
 */
ROWFIT_API rowfit_status rowfit_parameters_sum(const rowfit_parameters *table, rowfit_parameter_view view,
                                               rowfit_vector features, float *sums, rowfit_error *error);

/** The same for one feature. */
ROWFIT_API rowfit_status rowfit_parameters_row(const rowfit_parameters *table, rowfit_parameter_view view, uint32_t row,
                                               float *values, rowfit_error *error);

/** Replaces a current weight, and leaves the mean of the steps so far as it is, but for rounding. */
ROWFIT_API rowfit_status rowfit_parameters_set(rowfit_parameters *table, uint32_t row, uint32_t column, float weight,
                                               rowfit_error *error);

/** Adds `gradient`, a number for each column, to each feature's row, times its value. A failure changes nothing. */
ROWFIT_API rowfit_status rowfit_parameters_add_gradient(rowfit_parameters *table, rowfit_vector features,
                                                        const float *gradient, rowfit_error *error);

/** The same for one feature. */
ROWFIT_API rowfit_status rowfit_parameters_add_row_gradient(rowfit_parameters *table, uint32_t row,
                                                            const float *gradient, rowfit_error *error);

/** The rows that have been given a gradient since the last step or clearing. The rest take time for these alone. */
ROWFIT_API uint64_t rowfit_parameters_touched_rows(const rowfit_parameters *table);

/** The sum of the gradient's squares. */
ROWFIT_API double rowfit_parameters_gradient_square(const rowfit_parameters *table);

ROWFIT_API void rowfit_parameters_scale_gradient(rowfit_parameters *table, float factor);
ROWFIT_API void rowfit_parameters_clear_gradient(rowfit_parameters *table);

/**
 * Picks a cell of a touched row, each as likely as any other, for a gradient check. Equal seeds give equal picks.
 *
 * @retval ROWFIT_E_OPTION  No row has been touched.
 */
ROWFIT_API rowfit_status rowfit_parameters_pick(const rowfit_parameters *table, uint64_t seed, uint32_t *row,
                                                uint32_t *column, rowfit_error *error);

/**
 * Adds `rate` times the gradient to the weights, and clears it. A perceptron's rate is 1; a negative one descends.
 * A step with no gradient still counts in the mean.
 *
 * @retval ROWFIT_E_DIVERGED  A weight or its mean would not be finite. Nothing has changed.
 */
ROWFIT_API rowfit_status rowfit_parameters_step(rowfit_parameters *table, float rate, rowfit_error *error);

/** The whole state, a waiting gradient included. Whatever goes wrong, an earlier file at `path` stays whole. */
ROWFIT_API rowfit_status rowfit_parameters_save(const rowfit_parameters *table, const char *path, rowfit_error *error);
ROWFIT_API rowfit_status rowfit_parameters_load(rowfit_context *context, const char *path, rowfit_parameters **table,
                                                rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
