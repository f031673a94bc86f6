/* The encoder of numbers: the training mean for a gap, and then centring and scaling. */
#include <math.h>

#include "data/columns.h"
#include "features/blocks.h"
#include "features/encoders.h"
#include "features/sparse_scaling.h"

rowfit_status rf_numbers_scale(const rf_features *features, const rowfit_context *context, rf_array *numbers,
                               const float *remainders, size_t first_row, rowfit_error *error)
{
    if (numbers->sparse)
        return rf_sparse_scaling_apply(features, context, numbers, first_row, error);
    const float *fills = features->fills ? features->fills : features->means, *means = features->means;
    rowfit_status status = rf_array_own(numbers, context, error);
    if (status != ROWFIT_OK)
        return status;
    if (rf_array_is_packed(numbers)) { /* Its rows are scaled as they are read. */
        numbers->means = means;
        numbers->deviations = features->deviations;
    }
    for (size_t row = 0, cell = 0; row < numbers->rows && !rf_array_is_packed(numbers); row++) {
        for (size_t column = 0; column < numbers->columns; column++, cell++) {
            double value = fills && isnan(numbers->values[cell]) ? fills[column] : numbers->values[cell];
            if (means)
                value = (remainders ? value - means[column] + remainders[cell] : value - means[column]) /
                        features->deviations[column];
            numbers->values[cell] = (float)value;
        }
    }
    return rf_array_check_blocks(numbers, context, first_row, error);
}

void rf_features_shift_origin(const rf_features *features, rf_array *rows, float sign)
{
    for (size_t row = 0; features->means && !features->options.standardize && row < rows->rows; row++) {
        const rowfit_vector cells = rf_array_row(rows, row);
        for (size_t i = 0; i < cells.count && rf_vector_index(cells, i) < features->numbers; i++)
            rows->values[rf_array_start(rows, row) + i] += sign * features->means[rf_vector_index(cells, i)];
    }
}

static rowfit_status centre(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                            rf_feature_rows *rows, rowfit_error *error)
{
    rows->array = rf_array_view(&matrix->numbers);
    return rf_numbers_scale(features, context, &rows->array, matrix->remainders.values, matrix->shard.first, error);
}

/* Deviations are measured after centring, since large numbers have their last digits only then. */
static rowfit_status learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                           rowfit_error *error)
{
    const size_t count = features->numbers = matrix->numbers.columns;
    const bool standardizes = features->options.standardize;
    features->fills = rf_alloc(count, sizeof *features->fills);
    features->means = rf_alloc(count, sizeof *features->means);
    features->deviations = rf_alloc(count, sizeof *features->deviations);
    float *rest = rf_alloc(count, sizeof *rest);
    rowfit_status status = features->fills && features->means && features->deviations && rest
                               ? rf_columns_measure(&matrix->numbers, context, features->fills, NULL, error)
                               : rf_out_of_memory(error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        const bool is_large = matrix->remainders.columns > 0 && fabsf(features->fills[i]) > 0x1p24F;
        features->means[i] = standardizes || is_large ? features->fills[i] : 0;
        features->deviations[i] = 1;
    }
    rf_feature_rows centred = {0};
    if (status == ROWFIT_OK && standardizes)
        status = features->learns_by_blocks ? rf_encode_blocks(centre, features, context, matrix, &centred, error)
                                            : centre(features, context, matrix, &centred, error);
    if (status == ROWFIT_OK && standardizes)
        status = rf_columns_measure(&centred.array, context, rest, features->deviations, error);
    for (size_t i = 0; i < count && standardizes && status == ROWFIT_OK; i++)
        features->deviations[i] = (float)(features->deviations[i] / rf_encoder_weight(features, count));
    rf_feature_rows_release(&centred);
    free(rest);
    return status;
}

/* Matching sees the numbers as if they were all that the model and the data have. */
static rowfit_status encode(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                            rf_array *cells, rowfit_error *error)
{
    rf_features plain = {.width = features->numbers, .count = features->numbers, .names = features->names};
    plain.names.count = features->table.has_names ? features->numbers : 0;
    rowfit_matrix view = {.numbers = matrix->numbers, .column_names = matrix->column_names};
    const rowfit_context silent = rf_silent(context);
    rf_feature_rows numbers = {0}, remainders = {0};
    if (features->numbers == 0)
        return ROWFIT_OK;
    rowfit_status status = rf_features_check_fit(&plain, &view, error);
    if (status == ROWFIT_OK)
        status = rf_features_match(&plain, context, &view, &numbers, error);
    view.numbers = matrix->remainders;
    if (status == ROWFIT_OK && view.numbers.columns > 0)
        status = rf_features_match(&plain, &silent, &view, &remainders, error);
    if (status == ROWFIT_OK && numbers.array.embedded)
        status = rf_fail(error, ROWFIT_E_INPUT, "the model was trained on a table, but this data is shared embeddings");
    if (status == ROWFIT_OK)
        status = rf_array_unpack(&numbers.array, error);
    if (status == ROWFIT_OK)
        status =
            rf_numbers_scale(features, context, &numbers.array, remainders.array.values, matrix->shard.first, error);
    *cells = numbers.array;
    free(numbers.outside);
    rf_feature_rows_release(&remainders);
    return status;
}

const rf_encoder rf_numeric_encoder = {learn, encode};
