#include "features/blocks.h"

#include "data/columns.h"
#include "features/counts.h"

typedef struct {
    rf_block_encoder *encode;
    const rf_features *features;
    const rowfit_context *context;
    size_t all;
    rf_feature_rows *rows;
} encoding;

static rowfit_status keep_outside(const encoding *job, const rf_feature_rows *part, rowfit_error *error)
{
    rf_feature_rows *rows = job->rows;
    for (size_t row = 0; part->outside && row < part->array.rows; row++) {
        if (part->outside[row] == 0)
            continue;
        if (!rows->outside && !(rows->outside = rf_alloc(job->all, sizeof *rows->outside)))
            return rf_out_of_memory(error);
        rows->outside[rows->array.rows + row] = part->outside[row];
    }
    return ROWFIT_OK;
}

static rowfit_status encode_block(void *argument, const rowfit_matrix *block, rowfit_error *error)
{
    const encoding *job = argument;
    rf_array *array = &job->rows->array;
    rf_feature_rows part = {0};
    rowfit_status status = job->encode(job->features, job->context, block, &part, error);
    if (status == ROWFIT_OK && !array->disk_values) {
        *array = (rf_array){.columns = part.array.columns, .sparse = part.array.sparse};
        status = rf_array_spill(array, job->context, error);
    }
    if (status == ROWFIT_OK)
        status = keep_outside(job, &part, error);
    if (status == ROWFIT_OK)
        status = rf_array_append(array, &part.array, error);
    rf_feature_rows_release(&part);
    return status;
}

rowfit_status rf_encode_blocks(rf_block_encoder *encode, const rf_features *features, const rowfit_context *context,
                               const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error)
{
    /* A block's cells may become a row of features each, so blocks shrink by that much. */
    rowfit_context silent = rf_silent(context), smaller = rf_silent(context);
    const size_t count = rf_matrix_rows(matrix), cells = rf_array_cells(&matrix->numbers) + matrix->categories.count;
    if (features->storage == ROWFIT_DENSE)
        smaller.options.max_memory /= (int64_t)RF_MAX(rf_portion(features->count, count, cells + 2 * count + 1), 1);
    rowfit_matrix empty = rf_matrix_like(matrix); /* It gives the shape to the rows of a process that has none. */
    empty.input = matrix->input;
    empty.column_names = matrix->column_names;
    encoding job = {encode, features, &silent, count, rows};
    return count > 0 ? rf_matrix_visit(matrix, &smaller, encode_block, &job, error) : encode_block(&job, &empty, error);
}

/* Blocks are silent, so a row with a cell in each of the matrix's columns draws the warning of unseen ones. */
static rowfit_status warn_of_columns(const rf_features *features, const rowfit_context *context,
                                     const rowfit_matrix *matrix, rowfit_error *error)
{
    rowfit_matrix one = rf_matrix_like(matrix);
    rf_feature_rows matched = {0};
    uint32_t *columns = NULL;
    size_t count = matrix->numbers.columns;
    rowfit_status status =
        one.numbers.sparse ? rf_columns_find(&matrix->numbers, context, &columns, &count, error) : ROWFIT_OK;
    float *ones = rf_alloc(count, sizeof *ones);
    for (size_t i = 0; ones && i < count; i++)
        ones[i] = 1;
    if (status == ROWFIT_OK)
        status = ones ? rf_array_add_row(&one.numbers, (rowfit_vector){columns, ones, count}, error)
                      : rf_out_of_memory(error);
    one.column_names = matrix->column_names;
    if (status == ROWFIT_OK)
        status = rf_features_match(features, context, &one, &matched, error);
    rf_feature_rows_release(&matched);
    rf_array_release(&one.numbers);
    free(columns);
    free(ones);
    return status;
}

/* Whether its rows are the features as they lie, or once they are standardized. */
static bool fits_as_it_is(const rf_features *features, const rowfit_matrix *matrix)
{
    const rowfit_list *names = &matrix->column_names;
    return features->storage == ROWFIT_DENSE && rf_matrix_form(matrix) == ROWFIT_DENSE && !features->is_encoded &&
           !matrix->has_missing && !rf_takes_counts(&features->options) && matrix->numbers.columns == features->width &&
           (names->count == 0 || features->names.count == 0 || rf_list_equals(names, &features->names));
}

rowfit_status rf_features_apply_anywhere(const rf_features *features, const rowfit_context *context,
                                         const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error)
{
    if (!matrix || !matrix->is_on_disk)
        return rf_features_apply(features, context, matrix, rows, error);
    if (fits_as_it_is(features, matrix)) {
        rowfit_matrix packed = *matrix;
        packed.is_on_disk = false;
        return rf_features_apply(features, context, &packed, rows, error);
    }
    rows->first = matrix->shard.first;
    const rowfit_status status = rf_encode_blocks(rf_features_apply, features, context, matrix, rows, error);
    return status == ROWFIT_OK && !matrix->is_text && !features->is_encoded
               ? warn_of_columns(features, context, matrix, error)
               : status;
}
