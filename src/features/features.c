#include "features/features.h"

#include "base/exact.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/unite.h"
#include "features/blocks.h"
#include "features/counts.h"
#include "features/encoders.h"
#include "features/sparse_scaling.h"

enum { WIDEST_FILLED = 256 }; /* A model keeps the means of so many named columns, for later rows with gaps. */

/* The training rows as the features stand, on disk. Training has no columns outside them. */
static rowfit_status encode_blocks(const rf_features *features, const rowfit_context *context,
                                   const rowfit_matrix *matrix, rf_array *rows, rowfit_error *error)
{
    rf_feature_rows made = {0};
    rf_array_release(rows);
    const rowfit_status status = rf_encode_blocks(rf_features_apply, features, context, matrix, &made, error);
    *rows = made.array;
    free(made.outside);
    return status;
}

static rowfit_status learn_terms(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                 rf_array *rows, rowfit_error *error)
{
    rf_document_terms terms = {0};
    rowfit_status status = rf_words_learn(features, context, &matrix->documents, &terms, &features->vocabulary, error);
    if (status == ROWFIT_OK && !features->learns_by_blocks)
        status = rf_tfidf(&features->vocabulary, context, &matrix->documents, &terms, rows, error);
    features->width = features->vocabulary.terms.count;
    rf_document_terms_release(&terms);
    return status == ROWFIT_OK && features->learns_by_blocks ? encode_blocks(features, context, matrix, rows, error)
                                                             : status;
}

static rowfit_status learn_counts(rf_features *features, const rowfit_context *context, size_t first_row,
                                  rf_array *rows, rowfit_error *error)
{
    if (!rf_takes_counts(&features->options))
        return ROWFIT_OK;
    const rowfit_status status = rf_counts_learn(features, context, rows, error);
    return status == ROWFIT_OK ? rf_counts_apply(features, context, rows, first_row, error) : status;
}

static rowfit_status learn_sparse(rf_features *features, const rowfit_context *context, const rf_array *numbers,
                                  size_t first_row, rf_array *rows, rowfit_error *error)
{
    rowfit_status status = rf_columns_compact(numbers, context, rows, &features->columns, error);
    if (status == ROWFIT_OK)
        status = learn_counts(features, context, first_row, rows, error);
    if (status != ROWFIT_OK || !features->options.standardize)
        return status;
    status = rf_sparse_scaling_learn(features, context, rows, error);
    return status == ROWFIT_OK ? rf_sparse_scaling_apply(features, context, rows, first_row, error) : status;
}

static rowfit_status learn_sparse_by_blocks(rf_features *features, const rowfit_context *context,
                                            const rowfit_matrix *matrix, rf_array *rows, rowfit_error *error)
{
    rowfit_status status = rf_columns_find(&matrix->numbers, context, &features->columns, &features->count, error);
    *rows = rf_array_view(&matrix->numbers);
    if (status == ROWFIT_OK)
        status = rf_counts_learn(features, context, rows, error);
    if (status == ROWFIT_OK && (features->count < rows->columns || rf_takes_counts(&features->options)))
        status = encode_blocks(features, context, matrix, rows, error);
    if (status != ROWFIT_OK || !features->options.standardize)
        return status;
    status = rf_sparse_scaling_learn(features, context, rows, error);
    return status == ROWFIT_OK ? encode_blocks(features, context, matrix, rows, error) : status;
}

static rowfit_status fill_in(const rowfit_context *context, const rf_array *sparse, rf_array *dense,
                             rowfit_error *error)
{
    *dense = (rf_array){.columns = sparse->columns};
    const rowfit_status status = rf_memory_check(
        context, (double)rf_array_memory(sparse) + (double)sparse->rows * (double)sparse->columns * sizeof(float),
        "filling in the sparse rows", error);
    return status == ROWFIT_OK ? rf_array_append(dense, sparse, error) : status;
}

/* Makes dense rows, with the transforms for counts. */
static rowfit_status prepare_dense(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                   rf_array *rows, rowfit_error *error)
{
    const rf_array *numbers = &matrix->numbers;
    *rows = rf_array_view(numbers);
    if (features->learns_by_blocks && (numbers->sparse || rf_takes_counts(&features->options))) {
        const rowfit_status status = rf_counts_learn(features, context, numbers, error);
        return status == ROWFIT_OK ? encode_blocks(features, context, matrix, rows, error) : status;
    }
    const rowfit_status status = numbers->sparse ? fill_in(context, numbers, rows, error) : ROWFIT_OK;
    return status == ROWFIT_OK ? learn_counts(features, context, matrix->shard.first, rows, error) : status;
}

static rowfit_status learn_dense(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                 rf_array *rows, rowfit_error *error)
{
    const rf_array *numbers = &matrix->numbers;
    features->count = features->numbers = numbers->columns;
    rowfit_status status = prepare_dense(features, context, matrix, rows, error);
    const bool fills_gaps = !numbers->sparse && !rf_takes_counts(&features->options) && features->names.count > 0 &&
                            numbers->columns <= WIDEST_FILLED;
    if (status != ROWFIT_OK || (!features->options.standardize && !fills_gaps))
        return status;
    if (!features->options.standardize)
        return (features->fills = rf_alloc(numbers->columns, sizeof *features->fills))
                   ? rf_columns_measure(numbers, context, features->fills, NULL, error)
                   : rf_out_of_memory(error);
    features->means = rf_alloc(numbers->columns, sizeof *features->means);
    features->deviations = rf_alloc(numbers->columns, sizeof *features->deviations);
    if (!features->means || !features->deviations)
        return rf_out_of_memory(error);
    status = rf_columns_measure(rows, context, features->means, features->deviations, error);
    if (status != ROWFIT_OK)
        return status;
    return features->learns_by_blocks && !rf_array_is_packed(rows)
               ? encode_blocks(features, context, matrix, rows, error)
               : rf_numbers_scale(features, context, rows, NULL, matrix->shard.first, error);
}

/* The two ways take different collectives, so the processes agree on one. */
static rowfit_status choose_blocks(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                   bool densify, rowfit_error *error)
{
    uint64_t lacking = rf_features_should_spill(features, matrix, densify);
    const rowfit_status status = matrix->may_spill ? rf_add_up(context, &lacking, 1, error) : ROWFIT_OK;
    features->learns_by_blocks = lacking > 0;
    return status;
}

rowfit_status rf_features_learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                bool densify, rf_feature_rows *rows, rowfit_error *error)
{
    features->storage = densify && !matrix->is_text ? ROWFIT_DENSE : rf_matrix_form(matrix);
    features->numbering = matrix->numbering;
    features->width = matrix->numbers.columns;
    features->embed_settings = matrix->embed_settings;
    rowfit_status status =
        rf_same(context, rf_list_hash(&matrix->column_names), "have different names for the columns", error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&features->names, &matrix->column_names, error);
    if (status == ROWFIT_OK)
        status = choose_blocks(features, context, matrix, densify, error);
    if (status != ROWFIT_OK)
        return status;
    /* Of all that needs encoding, counts can have only large numbers, whose last digits do not matter. */
    if (rf_matrix_needs_encoding(matrix) && !rf_takes_counts(&features->options)) {
        status = rf_encoders_learn(features, context, matrix, error);
        return status == ROWFIT_OK ? (features->learns_by_blocks ? encode_blocks : rf_encoders_apply)(
                                         features, context, matrix, &rows->array, error)
                                   : status;
    }
    if (features->storage == ROWFIT_TEXT)
        status = learn_terms(features, context, matrix, &rows->array, error);
    else if (features->storage == ROWFIT_SPARSE && features->learns_by_blocks)
        status = learn_sparse_by_blocks(features, context, matrix, &rows->array, error);
    else if (features->storage == ROWFIT_SPARSE)
        status = learn_sparse(features, context, &matrix->numbers, matrix->shard.first, &rows->array, error);
    else
        status = learn_dense(features, context, matrix, &rows->array, error);
    features->count = rows->array.columns;
    return status;
}

rowfit_status rf_features_apply(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rf_feature_rows *rows, rowfit_error *error)
{
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    if (matrix->is_on_disk)
        return rf_matrix_expect_in_memory(matrix, "this model", error);
    rows->first = matrix->shard.first;
    rowfit_status status = rf_features_check_content(features, matrix->is_text, error);
    if (status != ROWFIT_OK)
        return status;
    if (matrix->is_text)
        return rf_words_encode(features, context, &matrix->documents, &features->vocabulary, &rows->array, error);
    if (features->is_encoded)
        return rf_encoders_apply(features, context, matrix, &rows->array, error);
    if (matrix->has_missing && !features->fills && !features->means && !rf_takes_counts(&features->options))
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the data has missing values, but the model has no means to put in their "
                       "place; fill them in, or train with --standardize");
    status = rf_features_check_fit(features, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_features_match_data(features, context, matrix, rows, error);
    return status == ROWFIT_OK && (features->means || (features->fills && matrix->has_missing))
               ? rf_numbers_scale(features, context, &rows->array, NULL, matrix->shard.first, error)
               : status;
}

rowfit_status rf_features_restore(const rf_features *features, rf_array *rows, rowfit_matrix *matrix,
                                  rowfit_error *error)
{
    rf_array *numbers = &matrix->numbers;
    const rf_strings *terms = &features->vocabulary.terms;
    *numbers = rows->borrows ? (rf_array){.columns = rows->columns, .sparse = rows->sparse} : *rows;
    rowfit_status status = rows->borrows ? rf_array_append(numbers, rows, error) : ROWFIT_OK;
    if (!rows->borrows)
        *rows = rf_array_view(rows);
    numbers->columns = features->width;
    matrix->numbering = features->numbering;
    for (size_t i = 0; status == ROWFIT_OK && features->columns && i < rf_array_cells(numbers); i++)
        numbers->indices[i] = features->columns[numbers->indices[i]];
    for (size_t i = 0; status == ROWFIT_OK && i < terms->count; i++)
        status = rf_list_add(&matrix->column_names, rf_strings_at(terms, i), error);
    return status == ROWFIT_OK ? rf_list_append(&matrix->column_names, &features->names, error) : status;
}

rowfit_status rf_features_export(const rf_features *features, const rowfit_context *context, const rf_array *rows,
                                 const char *what, rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_matrix made = {0};
    rf_array view = rf_array_view(rows);
    rowfit_status status = rf_memory_check(context, 2.0 * (double)rf_array_memory(rows), what, error);
    if (status == ROWFIT_OK)
        status = rf_features_restore(features, &view, &made, error);
    return rf_matrix_deliver(status, &made, matrix, error);
}

rowfit_status rowfit_features_make(rowfit_context *context, const rowfit_matrix *matrix,
                                   const rowfit_feature_options *options, rowfit_matrix **made, rowfit_error *error)
{
    rf_features features = {0};
    rf_feature_rows rows = {0};
    rowfit_matrix result = {0};
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = matrix ? rf_features_configure(&features, context, options, matrix, 0, error)
                                  : rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    if (status == ROWFIT_OK)
        status = rf_matrix_expect_in_memory(matrix, "making features", error);
    if (status == ROWFIT_OK)
        status = rf_features_learn(&features, rf_context(context), matrix, features.options.standardize, &rows, error);
    if (status == ROWFIT_OK && rf_array_is_packed(&rows.array))
        status = rf_array_check(rf_context(context), false, 0, 0, (double)rf_array_cells(&rows.array), error);
    if (status == ROWFIT_OK) {
        rf_features_shift_origin(&features, &rows.array, 1);
        status = rf_features_restore(&features, &rows.array, &result, error);
    }
    if (status == ROWFIT_OK)
        status = rf_matrix_copy_row_details(&result, matrix, error);
    rf_fp_restore(mode);
    rf_feature_rows_release(&rows);
    rf_features_release(&features);
    return rf_matrix_deliver(status, &result, made, error);
}
