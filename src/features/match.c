/* Matching the columns of a later matrix with those that a model was trained on. */
#include "base/memory.h"
#include "data/columns.h"
#include "features/counts.h"

/* In place of a feature: a column that training had only as zeros, and one that it did not have at all. */
#define OUTSIDE (UINT32_MAX - 1)
#define BEYOND RF_ABSENT

typedef struct {
    const rf_features *features;
    const rowfit_context *context;
    const rowfit_matrix *matrix;
    uint32_t *places; /* If names decide: the training column of each of the matrix's, or BEYOND. */
    int shift;        /* Otherwise: what to add to get it. */
    bool transforms_counts;
} matcher;

uint32_t rf_features_find(const rf_features *features, size_t column)
{
    if (column >= features->width || !features->columns)
        return column < features->width ? (uint32_t)column : RF_ABSENT;
    size_t feature = rf_vector_find((rowfit_vector){.indices = features->columns, .count = features->count}, column);
    return feature < features->count && features->columns[feature] == column ? (uint32_t)feature : RF_ABSENT;
}

static uint32_t feature_of(const matcher *state, uint32_t column)
{
    const uint32_t place = state->places ? state->places[column] : column + (uint32_t)state->shift;
    return place < state->features->width ? RF_MIN(rf_features_find(state->features, place), OUTSIDE) : BEYOND;
}

void rf_warn_of_unseen_columns(const rowfit_context *context, size_t count)
{
    if (count > 0)
        rf_say(context, ROWFIT_WARNING, "the data has %s that training never saw", rf_show_count(count, "column").text);
}

/* `targets` has the feature of each of the columns of `from`. */
static rowfit_status move_cells(const matcher *state, const rf_array *from, const uint32_t *targets,
                                rf_feature_rows *rows, rowfit_error *error)
{
    const rf_features *features = state->features;
    rf_array *to = &rows->array;
    bool is_sparse = state->matrix->numbers.sparse;
    bool stays_dense = features->storage == ROWFIT_DENSE;
    uint64_t nonzeros = 0;
    rowfit_matrix_summarize(state->matrix, &nonzeros, NULL);
    nonzeros += rowfit_matrix_missing(state->matrix);
    double floats = stays_dense ? (double)from->rows * (double)features->count : 2 * (double)nonzeros;
    rowfit_status status = rf_memory_check(
        state->context,
        (double)(rf_matrix_memory(state->matrix) + rf_array_memory(from) + rf_features_memory(features)) +
            floats * sizeof(float),
        "matching the columns", error);
    if (status == ROWFIT_OK)
        status = stays_dense ? rf_array_create_dense(to, state->context, from->rows, features->count, error)
                             : rf_array_create_sparse(to, state->context, from->rows, features->count, nonzeros, error);
    if (status == ROWFIT_OK && (features->columns || is_sparse) &&
        !(rows->outside = rf_alloc(from->rows, sizeof *rows->outside)))
        status = rf_out_of_memory(error);
    rf_row_buffer buffer = {0};
    if (status == ROWFIT_OK)
        status = rf_row_buffer_create(&buffer, from, 1, 1, error);
    for (size_t row = 0, end = 0; row < from->rows && status == ROWFIT_OK; row++) {
        rowfit_vector cells = rf_array_read(from, row, buffer.values);
        for (size_t i = 0; i < cells.count; i++) {
            uint32_t feature = targets[rf_vector_index(cells, i)];
            if ((feature == OUTSIDE || (feature == BEYOND && is_sparse)) && rows->outside && !isnan(cells.values[i]))
                rows->outside[row] += (double)cells.values[i] * cells.values[i];
            if (feature >= OUTSIDE || cells.values[i] == 0)
                continue;
            to->values[to->sparse ? end : row * to->columns + feature] = cells.values[i];
            if (to->sparse)
                to->indices[end++] = feature;
        }
        if (to->sparse)
            to->starts[row + 1] = end;
    }
    rf_row_buffer_release(&buffer);
    return status == ROWFIT_OK && to->sparse && state->places ? rf_array_tidy(to, 0, error) : status;
}

/* A dense array keeps its columns. `*columns` receives the number in the matrix of each of those of `view`. */
static rowfit_status list_columns(const matcher *state, rf_array *view, uint32_t **columns, rowfit_error *error)
{
    const rf_array *numbers = &state->matrix->numbers;
    if (numbers->sparse)
        return rf_columns_compact(numbers, state->context, view, columns, error);
    *view = rf_array_view(numbers);
    *columns = rf_alloc(numbers->columns, sizeof **columns);
    for (uint32_t column = 0; *columns && column < numbers->columns; column++)
        (*columns)[column] = column;
    return *columns ? ROWFIT_OK : rf_out_of_memory(error);
}

static bool is_blank(const rf_array *array, size_t column)
{
    float value = 0;
    for (size_t row = 0; row < array->rows && !array->sparse && value == 0; row++)
        rf_array_copy(array, row, (rf_range){column, column + 1}, &value);
    return !array->sparse && value == 0;
}

/* A dense matrix's extra columns may be labels, or anything else, so they are no part of a row's total. */
static rowfit_status transform_counts(const matcher *state, rf_array *view, const uint32_t *targets,
                                      rowfit_error *error)
{
    const rowfit_status status = rf_array_own_parts(view, RF_BORROWS_VALUES, state->context, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t row = 0; row < view->rows && !view->sparse; row++)
        for (size_t column = 0; column < view->columns; column++)
            if (targets[column] == BEYOND)
                view->values[row * view->columns + column] = 0;
    return rf_counts_apply(state->features, state->context, view, state->matrix->shard.first, error);
}

static rowfit_status rearrange(const matcher *state, rf_feature_rows *rows, rowfit_error *error)
{
    rf_array view = {0};
    uint32_t *targets = NULL;
    size_t unseen = 0;
    rowfit_status status = list_columns(state, &view, &targets, error);
    for (size_t i = 0; status == ROWFIT_OK && i < view.columns; i++) {
        targets[i] = feature_of(state, targets[i]);
        unseen += targets[i] == BEYOND || (targets[i] == OUTSIDE && !is_blank(&view, i));
    }
    if (status == ROWFIT_OK && state->transforms_counts)
        status = transform_counts(state, &view, targets, error);
    if (status == ROWFIT_OK)
        status = move_cells(state, &view, targets, rows, error);
    if (status == ROWFIT_OK)
        rf_warn_of_unseen_columns(state->context, unseen);
    rf_array_release(&view);
    free(targets);
    return status;
}

static rowfit_status match(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                           bool transforms_counts, rf_feature_rows *rows, rowfit_error *error)
{
    const rf_array *numbers = &matrix->numbers;
    matcher state = {features, context, matrix, .shift = rf_features_shift(features, matrix), transforms_counts};
    rowfit_status status = rf_features_place(features, matrix, &state.places, error);
    if (features->storage == ROWFIT_DENSE && !numbers->sparse && !state.places && numbers->columns == features->width) {
        rows->array = rf_array_view(numbers);
        if (status == ROWFIT_OK && transforms_counts)
            status = rf_counts_apply(features, context, &rows->array, matrix->shard.first, error);
    } else if (status == ROWFIT_OK) {
        status = rearrange(&state, rows, error);
    }
    free(state.places);
    return status;
}

rowfit_status rf_features_match(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rf_feature_rows *rows, rowfit_error *error)
{
    return match(features, context, matrix, false, rows, error);
}

rowfit_status rf_features_match_data(const rf_features *features, const rowfit_context *context,
                                     const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error)
{
    return match(features, context, matrix, rf_takes_counts(&features->options), rows, error);
}
