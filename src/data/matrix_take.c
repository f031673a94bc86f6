/* A matrix of some rows of another, such as a fold of a cross-validation. */
#include "data/matrix.h"

/* The bytes that a row's cells take, without the strings or the vectors that they point to. */
static size_t row_memory(const rowfit_matrix *matrix, size_t row)
{
    const rf_array *numbers = &matrix->numbers;
    if (matrix->is_text)
        return (matrix->documents.starts[row + 1] - matrix->documents.starts[row]) * sizeof(uint32_t);
    if (numbers->embedded)
        return numbers->embedded->slots * sizeof(uint32_t);
    if (numbers->halves)
        return numbers->columns * sizeof *numbers->halves;
    return rowfit_matrix_row(matrix, row).count * (sizeof(float) + (numbers->sparse ? sizeof(uint32_t) : 0));
}

static rowfit_status check_rows(const rowfit_context *context, const rowfit_matrix *from, const uint64_t *rows,
                                size_t count, rowfit_error *error)
{
    rowfit_status status = rf_matrix_expect_in_memory(from, "taking rows", error);
    if (status == ROWFIT_OK)
        status = rf_array_check(context, false, count, 0, 0, error);
    double bytes = (double)rf_matrix_memory(from);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        if ((status = rf_check_span(rows[i], 1, rf_matrix_rows(from), "row", error)) == ROWFIT_OK)
            bytes += (double)row_memory(from, rows[i]);
    return status == ROWFIT_OK ? rf_memory_check(context, bytes, "holding the matrix", error) : status;
}

rowfit_status rowfit_matrix_take_rows(rowfit_context *context, const rowfit_matrix *from, const uint64_t *rows,
                                      size_t count, rowfit_matrix **matrix, rowfit_error *error)
{
    *matrix = NULL;
    if (!from)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    if (!rows || count == 0)
        return rf_fail(error, ROWFIT_E_OPTION, "take at least one row");
    const rf_row_choice choice = {.range = {0, count}, .picks = rows};
    rowfit_matrix made = rf_matrix_like(from);
    rowfit_status status = check_rows(rf_context(context), from, rows, count, error);
    if (status == ROWFIT_OK && !from->is_text)
        status = rf_array_choose(&from->numbers, choice, &made.numbers, error);
    if (status == ROWFIT_OK && from->remainders.columns > 0)
        status = rf_array_choose(&from->remainders, choice, &made.remainders, error);
    made.has_missing =
        made.has_missing && status == ROWFIT_OK && !rf_all_finite(made.numbers.values, rf_array_cells(&made.numbers));
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        status = rf_matrix_copy_range_details(&made, from, (rf_range){rows[i], rows[i] + 1}, error);
        if (status == ROWFIT_OK && rf_matrix_has_words(from))
            status = rf_words_copy_row(&made.documents, &from->documents, rows[i], error);
        if (status == ROWFIT_OK && from->category_columns > 0)
            status = rf_words_copy_row(&made.categories, &from->categories, rows[i], error);
    }
    if (status == ROWFIT_OK)
        status = rf_list_append(&made.input, &from->input, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&made.column_names, &from->column_names, error);
    return rf_matrix_deliver(status, &made, matrix, error);
}
