/* What a caller may ask of a matrix, and the names and labels that it may give one. */
#include "data/matrix.h"

rowfit_storage rowfit_matrix_storage(const rowfit_matrix *matrix)
{
    return matrix->is_text ? ROWFIT_TEXT : matrix->numbers.sparse ? ROWFIT_SPARSE : ROWFIT_DENSE;
}

uint64_t rowfit_matrix_rows(const rowfit_matrix *matrix)
{
    return rf_matrix_rows(matrix);
}

uint64_t rowfit_matrix_first_row(const rowfit_matrix *matrix)
{
    return matrix->share.first;
}

uint64_t rowfit_matrix_columns(const rowfit_matrix *matrix)
{
    return matrix->numbers.columns;
}

uint64_t rowfit_matrix_index_base(const rowfit_matrix *matrix)
{
    return rf_first_number(matrix->numbering);
}

uint64_t rowfit_matrix_words(const rowfit_matrix *matrix)
{
    return matrix->documents.count;
}

void rowfit_matrix_summarize(const rowfit_matrix *matrix, uint64_t *nonzeros, double *sum)
{
    const float *values = matrix->numbers.values;
    uint64_t count = 0;
    double total = 0;
    for (size_t i = 0, cells = rf_array_cells(&matrix->numbers); i < cells; i++) {
        count += values[i] != 0;
        total += values[i];
    }
    if (nonzeros)
        *nonzeros = count;
    if (sum)
        *sum = total;
}

uint64_t rowfit_matrix_digest(rowfit_context *context, const rowfit_matrix *matrix)
{
    size_t first = matrix->share.first;
    uint64_t rows = matrix->is_text ? rf_words_digest(&matrix->documents, first)
                                    : rf_array_digest(&matrix->numbers, rf_context(context), first);
    if (matrix->share.rank > 0)
        return rows;
    return rows + (matrix->is_text ? rf_words_table_digest(&matrix->documents)
                                   : rf_shape_digest(rf_matrix_all_rows(matrix), matrix->numbers.columns));
}

rowfit_vector rowfit_matrix_row(const rowfit_matrix *matrix, uint64_t row)
{
    return row < matrix->numbers.rows ? rf_array_row(&matrix->numbers, row) : (rowfit_vector){0};
}

/* The blank lines that have fewer than `rows` rows above them. */
static size_t blanks_before(const rowfit_matrix *matrix, uint64_t rows)
{
    size_t low = 0;
    for (size_t rest = matrix->blank_count; rest > 0; rest /= 2)
        low += matrix->blanks[low + rest / 2] < rows ? rest - rest / 2 : 0;
    return low;
}

uint64_t rowfit_matrix_blank_lines(const rowfit_matrix *matrix, uint64_t row)
{
    return row <= rf_matrix_rows(matrix) ? blanks_before(matrix, row + 1) - blanks_before(matrix, row) : 0;
}

const rowfit_list *rowfit_matrix_row_names(const rowfit_matrix *matrix)
{
    return matrix->row_names.count > 0 ? &matrix->row_names : NULL;
}

const rowfit_list *rowfit_matrix_column_names(const rowfit_matrix *matrix)
{
    return matrix->column_names.count > 0 ? &matrix->column_names : NULL;
}

static rowfit_status check_count(const rowfit_list *list, const char *item, size_t wanted, const char *place,
                                 rowfit_error *error)
{
    if (list && list->count == wanted)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_INPUT, "%s for a matrix of %s", rf_show_count(rowfit_list_count(list), item).text,
                   rf_show_count(wanted, place).text);
}

static rowfit_status replace_names(rowfit_list *names, const rowfit_list *given, rowfit_error *error)
{
    rowfit_list copy = {0};
    rowfit_status status = rf_list_append(&copy, given, error);
    rf_list_release(status == ROWFIT_OK ? names : &copy);
    if (status == ROWFIT_OK)
        *names = copy;
    return status;
}

rowfit_status rowfit_matrix_set_row_names(rowfit_matrix *matrix, const rowfit_list *names, rowfit_error *error)
{
    rowfit_status status = check_count(names, "name", rf_matrix_rows(matrix), "row", error);
    return status == ROWFIT_OK ? replace_names(&matrix->row_names, names, error) : status;
}

rowfit_status rowfit_matrix_set_column_names(rowfit_matrix *matrix, const rowfit_list *names, rowfit_error *error)
{
    if (matrix->is_text)
        return rf_fail(error, ROWFIT_E_OPTION, "documents take no names for their columns: their words name them");
    size_t columns = matrix->numbers.columns, count = rowfit_list_count(names);
    if (matrix->numbers.sparse && count > columns && count <= RF_MAX_COLUMNS)
        columns = count;
    rowfit_status status = check_count(names, "name", columns, "column", error);
    if (status == ROWFIT_OK)
        status = replace_names(&matrix->column_names, names, error);
    if (status == ROWFIT_OK)
        matrix->numbers.columns = columns;
    return status;
}

uint64_t rowfit_matrix_labels(const rowfit_matrix *matrix)
{
    return matrix->labels.strings.count;
}

rowfit_text rowfit_matrix_label(const rowfit_matrix *matrix, uint64_t row, size_t index)
{
    const rf_words *labels = &matrix->labels;
    if (row >= labels->rows || index >= labels->starts[row + 1] - labels->starts[row])
        return (rowfit_text){0};
    return rf_strings_at(&labels->strings, labels->numbers[labels->starts[row] + index]);
}

rowfit_status rowfit_matrix_set_labels(rowfit_matrix *matrix, const rowfit_list *labels, rowfit_error *error)
{
    rf_words made = {0};
    rowfit_status status = check_count(labels, "label", rf_matrix_rows(matrix), "row", error);
    for (size_t row = 0; status == ROWFIT_OK && row < labels->count; row++) {
        if (rf_list_at(labels, row).size > 0)
            status = rf_words_add(&made, rf_list_at(labels, row), error);
        if (status == ROWFIT_OK)
            status = rf_words_end_row(&made, error);
    }
    rf_words_release(status == ROWFIT_OK ? &matrix->labels : &made);
    if (status == ROWFIT_OK)
        matrix->labels = made;
    return status;
}
