/* Telling a table of measurements from images and embeddings, whose columns share one scale. */
#include <math.h>

#include "cluster/collectives.h"
#include "data/blocks.h"
#include "data/matrix.h"

enum {
    FEW = 8,           /* Coordinates on one scale. */
    NARROW = 15,       /* An image or an embedding has more columns. */
    WIDEST = 256,      /* And measurements have no more than this. */
    UNLIKE_RANGES = 4, /* The ratio of ranges from which one column dominates another. */
    GREATEST = 0,
    NEGATED_LEAST = WIDEST,
    UNEVEN_LENGTH = 2 * WIDEST,
    EXTREMES
};

typedef struct {
    double extremes[EXTREMES];
    uint64_t zeros;
} column_ranges;

static rowfit_status find_extremes(void *argument, const rf_array *numbers, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    double *extremes = ((column_ranges *)argument)->extremes;
    uint64_t *zeros = &((column_ranges *)argument)->zeros;
    for (size_t row = 0; row < numbers->rows; row++) {
        const float *values = numbers->values + row * numbers->columns;
        double squares = 0;
        for (size_t column = 0; column < numbers->columns; column++) {
            double *greatest = extremes + GREATEST + column, *negated = extremes + NEGATED_LEAST + column;
            *greatest = values[column] > *greatest ? values[column] : *greatest; /* NaN changes neither. */
            *negated = -values[column] > *negated ? -values[column] : *negated;
            squares += (double)values[column] * values[column];
            *zeros += values[column] == 0;
        }
        extremes[UNEVEN_LENGTH] = RF_MAX(extremes[UNEVEN_LENGTH], fabs(squares - 1));
    }
    return ROWFIT_OK;
}

static rowfit_measurements classify(const double *extremes, size_t columns, bool is_mostly_zeros)
{
    double widest = 0;
    size_t varying = 0, small_ranges = 0;
    for (size_t column = 0; column < columns; column++)
        widest = RF_MAX(widest, extremes[GREATEST + column] + extremes[NEGATED_LEAST + column]);
    for (size_t column = 0; column < columns; column++) {
        const double range = extremes[GREATEST + column] + extremes[NEGATED_LEAST + column];
        varying += range > 0;
        small_ranges += range > 0 && UNLIKE_RANGES * range <= widest;
    }
    if (extremes[UNEVEN_LENGTH] < 1e-3)
        return ROWFIT_NO_MEASUREMENTS;
    if (columns <= NARROW)
        return small_ranges > 0 ? ROWFIT_MANY_SCALES : columns <= FEW ? ROWFIT_ONE_SCALE : ROWFIT_NO_MEASUREMENTS;
    /* The edges of images vary little, and so do the counts of rare words. */
    return 2 * small_ranges >= varying && !is_mostly_zeros ? ROWFIT_MANY_SCALES : ROWFIT_NO_MEASUREMENTS;
}

rowfit_status rowfit_matrix_measurements(rowfit_context *context, const rowfit_matrix *matrix,
                                         rowfit_measurements *kind, rowfit_error *error)
{
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    const size_t columns = matrix->numbers.columns;
    *kind = rf_matrix_is_mixed(matrix) || matrix->remainders.columns > 0 ? ROWFIT_MANY_SCALES : ROWFIT_NO_MEASUREMENTS;
    if (*kind || !matrix->is_table || matrix->is_text || columns > WIDEST)
        return ROWFIT_OK;
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    column_ranges found = {0};
    double *extremes = found.extremes;
    for (size_t i = 0; i < EXTREMES; i++)
        extremes[i] = -INFINITY;
    rowfit_status status = rf_array_visit(&matrix->numbers, together, find_extremes, &found, error);
    if (matrix->has_missing)
        extremes[UNEVEN_LENGTH] = 1;
    if (status == ROWFIT_OK)
        status = rf_allreduce(together, extremes, EXTREMES, ROWFIT_DOUBLE, ROWFIT_MAX, error);
    if (status == ROWFIT_OK && (status = rf_add_up(together, &found.zeros, 1, error)) == ROWFIT_OK)
        *kind = classify(extremes, columns, 2 * found.zeros > rf_matrix_all_rows(matrix) * columns);
    return rf_cluster_leave(together, status, error);
}
