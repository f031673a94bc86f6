#include "features/encoders.h"

#include <stdio.h>

#include "base/text.h"

enum { MOST_DENSE_TERMS = 128 };

/* The first has the numbers, and the others share the terms. */
static const rf_encoder *const encoders[] = {&rf_numeric_encoder, &rf_categorical_encoder, &rf_words_encoder};

rowfit_status rf_encoders_list_columns(rf_features *features, rowfit_error *error)
{
    const rowfit_list terms = rf_list_view(&features->table.terms.terms);
    features->width = features->count = features->numbers + terms.count;
    if (features->storage == ROWFIT_SPARSE &&
        !(features->columns = rf_alloc(features->count, sizeof *features->columns)))
        return rf_out_of_memory(error);
    for (size_t i = 0; features->columns && i < features->count; i++)
        features->columns[i] = (uint32_t)i;
    return rf_list_append(&features->names, &terms, error);
}

rowfit_status rf_encoders_learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    features->is_encoded = true;
    features->table.has_names = features->names.count > 0;
    features->table.has_text = matrix->has_text;
    while (features->names.count < matrix->numbers.columns && status == ROWFIT_OK) {
        char name[32];
        snprintf(name, sizeof name, "number %zu", features->names.count + 1);
        status = rf_list_add(&features->names, rf_text(name), error);
    }
    for (size_t i = 0; i < RF_COUNT(encoders) && status == ROWFIT_OK; i++)
        status = encoders[i]->learn(features, context, matrix, error);
    const bool is_sparse =
        matrix->has_text || features->table.terms.terms.count > RF_MAX(MOST_DENSE_TERMS, features->numbers);
    features->storage = is_sparse ? ROWFIT_SPARSE : ROWFIT_DENSE;
    return status == ROWFIT_OK ? rf_encoders_list_columns(features, error) : status;
}

static void add_parts(const rf_features *features, const rf_array *parts, rf_array *rows)
{
    for (size_t row = 0, end = 0; row < rows->rows; row++) {
        for (const rf_array *part = parts; part < parts + RF_COUNT(encoders); part++) {
            const rowfit_vector cells = part->rows > 0 ? rf_array_row(part, row) : (rowfit_vector){0};
            for (size_t i = 0; i < cells.count; i++) {
                const size_t feature = rf_vector_index(cells, i) + (part > parts ? features->numbers : 0);
                if (rows->sparse)
                    rows->indices[end] = (uint32_t)feature;
                rows->values[rows->sparse ? end++ : row * rows->columns + feature] = cells.values[i];
            }
        }
        if (rows->sparse)
            rows->starts[row + 1] = end;
    }
}

rowfit_status rf_encoders_apply(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rf_array *rows, rowfit_error *error)
{
    rf_array parts[RF_COUNT(encoders)] = {{0}};
    const size_t count = matrix->numbers.rows;
    const bool is_sparse = features->storage == ROWFIT_SPARSE;
    size_t cells = 0, bytes = rf_matrix_memory(matrix);
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < RF_COUNT(encoders) && status == ROWFIT_OK; i++) {
        status = encoders[i]->encode(features, context, matrix, parts + i, error);
        cells += status == ROWFIT_OK ? rf_array_cells(parts + i) : 0;
        bytes += status == ROWFIT_OK ? rf_array_memory(parts + i) : 0;
    }
    const double floats = is_sparse ? 2 * (double)cells : (double)count * (double)features->count;
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, (double)bytes + floats * sizeof(float), "encoding the columns", error);
    if (status == ROWFIT_OK)
        status = is_sparse ? rf_array_create_sparse(rows, context, count, features->count, cells, error)
                           : rf_array_create_dense(rows, context, count, features->count, error);
    if (status == ROWFIT_OK)
        add_parts(features, parts, rows);
    for (size_t i = 0; i < RF_COUNT(encoders); i++)
        rf_array_release(parts + i);
    return status == ROWFIT_OK && is_sparse ? rf_array_tidy(rows, 0, error) : status;
}
