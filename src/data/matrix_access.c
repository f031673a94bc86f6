/* What a caller may ask of a matrix, and the names and labels that it may give one. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "data/matrix_blocks.h"

rowfit_storage rowfit_matrix_storage(const rowfit_matrix *matrix)
{
    return matrix->numbers.embedded     ? ROWFIT_EMBEDDED
           : rf_matrix_is_mixed(matrix) ? ROWFIT_MIXED
                                        : rf_matrix_form(matrix);
}

uint64_t rowfit_matrix_rows(const rowfit_matrix *matrix)
{
    return rf_matrix_rows(matrix);
}

uint64_t rowfit_matrix_first_row(const rowfit_matrix *matrix)
{
    return matrix->shard.first;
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

static double sum_of(double sum, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (__builtin_expect(!isnan(values[i]), 1))
            sum += values[i];
    return sum;
}

enum { RUN = 1 << 12 };

/* Up to RUN stored cells of an array that has no embeddings, from `first` on. */
static rowfit_vector run_of(const rf_array *array, size_t first, float place[RUN])
{
    const size_t count = RF_MIN(rf_array_cells(array) - first, RUN);
    if (array->halves)
        array->widen(array->halves + first, count, place);
    if (array->disk_values)
        rf_disk_read(array->disk_values, first, count, place);
    return (rowfit_vector){NULL, rf_array_is_packed(array) ? place : array->values + first, count};
}

uint64_t rowfit_matrix_missing(const rowfit_matrix *matrix)
{
    uint64_t missing = 0;
    float place[RUN] = {0};
    for (size_t first = 0; matrix->has_missing && first < rf_array_cells(&matrix->numbers); first += RUN) {
        const rowfit_vector run = run_of(&matrix->numbers, first, place);
        for (size_t i = 0; i < run.count; i++)
            missing += isnan(run.values[i]) != 0;
    }
    return missing;
}

void rowfit_matrix_summarize(const rowfit_matrix *matrix, uint64_t *nonzeros, double *sum)
{
    const rf_embedded *embedded = matrix->numbers.embedded;
    uint64_t count = 0;
    double total = 0;
    float place[RUN];
    for (size_t first = 0; !embedded && first < rf_array_cells(&matrix->numbers); first += RUN) {
        const rowfit_vector run = run_of(&matrix->numbers, first, place);
        count += nonzeros ? rf_count_nonzeros(run.values, run.count) : 0;
        total = sum ? sum_of(total, run.values, run.count) : 0;
    }
    for (size_t id = 0; embedded && id < embedded->pool_count; id++) {
        if (!rf_embedded_has(embedded, id))
            continue;
        count += embedded->pool[id].uses * rf_count_nonzeros(rf_embedded_vector(embedded, id), embedded->dim);
        total += (double)embedded->pool[id].uses * sum_of(0, rf_embedded_vector(embedded, id), embedded->dim);
    }
    if (nonzeros)
        *nonzeros = count - rowfit_matrix_missing(matrix);
    if (sum)
        *sum = total;
}

uint64_t rowfit_matrix_digest(rowfit_context *context, const rowfit_matrix *matrix)
{
    size_t first = matrix->shard.first;
    uint64_t rows = matrix->is_text ? rf_words_digest(&matrix->documents, first)
                                    : rf_array_digest(&matrix->numbers, rf_context(context), first);
    /* The odd factors keep equal words in the two parts from standing for each other. */
    if (rf_matrix_is_mixed(matrix))
        rows += 3 * rf_words_digest(&matrix->documents, first) + 5 * rf_words_digest(&matrix->categories, first);
    if (matrix->remainders.columns > 0)
        rows += 7 * rf_array_digest(&matrix->remainders, rf_context(context), first);
    if (matrix->shard.rank > 0)
        return rows;
    if (rf_matrix_is_mixed(matrix))
        rows += 3 * rf_words_table_digest(&matrix->documents) + 5 * rf_words_table_digest(&matrix->categories);
    return rows + (matrix->is_text ? rf_words_table_digest(&matrix->documents)
                                   : rf_shape_digest(rf_matrix_all_rows(matrix), matrix->numbers.columns));
}

rowfit_vector rowfit_matrix_row(const rowfit_matrix *matrix, uint64_t row)
{
    const rf_array *numbers = &matrix->numbers;
    return row < numbers->rows && !rf_array_is_packed(numbers) ? rf_array_row(numbers, row) : (rowfit_vector){0};
}

rowfit_status rf_matrix_expect_embedded(const rowfit_matrix *matrix, rowfit_error *error)
{
    if (matrix && matrix->numbers.embedded)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_OPTION, "this needs a matrix of shared embeddings");
}

rowfit_status rf_check_span(uint64_t first, uint64_t count, size_t size, const char *noun, rowfit_error *error)
{
    if (first <= size && count <= size - first)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_OPTION, "there is no %s %" PRIu64 " in a matrix of %s", noun, RF_MAX(first, size),
                   rf_show_count(size, noun).text);
}

rowfit_status rf_matrix_check_block(const rowfit_matrix *matrix, const rowfit_block *block, rowfit_error *error)
{
    if (!matrix || !block || matrix->is_text)
        return rf_fail(error, ROWFIT_E_OPTION, "this needs a matrix of numbers, and a block of it");
    rowfit_status status = rf_check_span(block->row, block->rows, matrix->numbers.rows, "row", error);
    return status == ROWFIT_OK ? rf_check_span(block->column, block->columns, matrix->numbers.columns, "column", error)
                               : status;
}

rowfit_status rf_matrix_check_embedded_block(const rowfit_matrix *matrix, const rowfit_block *block,
                                             rowfit_error *error)
{
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    return status == ROWFIT_OK ? rf_matrix_check_block(matrix, block, error) : status;
}

rowfit_status rowfit_matrix_get_block(const rowfit_matrix *matrix, const rowfit_block *block, float *values,
                                      rowfit_error *error)
{
    rowfit_status status = rf_matrix_check_block(matrix, block, error);
    if (status == ROWFIT_OK && !values)
        return rf_fail(error, ROWFIT_E_OPTION, "the place for the values is NULL");
    for (size_t row = 0; status == ROWFIT_OK && row < block->rows; row++)
        rf_array_copy(&matrix->numbers, block->row + row, (rf_range){block->column, block->column + block->columns},
                      values + row * block->columns);
    return status == ROWFIT_OK ? rf_matrix_status(matrix, error) : status;
}

rowfit_status rowfit_matrix_get_sparse(const rowfit_matrix *matrix, uint64_t *starts, uint32_t *indices, float *values,
                                       rowfit_error *error)
{
    if (!matrix || rowfit_matrix_storage(matrix) != ROWFIT_SPARSE || !starts || !indices || !values)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is not sparse, or a place for it is NULL");
    const rf_array *array = &matrix->numbers;
    if (matrix->is_on_disk)
        return rf_matrix_expect_in_memory(matrix, "copying a matrix", error);
    for (size_t row = 0; row <= array->rows; row++)
        starts[row] = rf_array_start(array, row);
    if (rf_array_cells(array) > 0) {
        memcpy(indices, array->indices, rf_array_cells(array) * sizeof *indices);
        memcpy(values, array->values, rf_array_cells(array) * sizeof *values);
    }
    return ROWFIT_OK;
}

rowfit_status rowfit_matrix_get_row(const rowfit_matrix *matrix, uint64_t row, float *values, rowfit_error *error)
{
    const rowfit_block block = {row, 0, 1, matrix ? matrix->numbers.columns : 0};
    return rowfit_matrix_get_block(matrix, &block, values, error);
}

rowfit_status rowfit_matrix_get_cell(const rowfit_matrix *matrix, uint64_t row, uint64_t column, float *value,
                                     rowfit_error *error)
{
    return rowfit_matrix_get_block(matrix, &(const rowfit_block){row, column, 1, 1}, value, error);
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

static rowfit_status replace_labels(rowfit_matrix *matrix, const rowfit_list *labels, const uint64_t *starts,
                                    rowfit_error *error)
{
    rf_words made = {0};
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; status == ROWFIT_OK && row < rf_matrix_rows(matrix); row++) {
        for (size_t at = starts ? starts[row] : row; at < (starts ? starts[row + 1] : row + 1); at++)
            if (status == ROWFIT_OK && rf_list_at(labels, at).size > 0)
                status = rf_words_add(&made, rf_list_at(labels, at), error);
        if (status == ROWFIT_OK)
            status = rf_words_end_row(&made, error);
    }
    rf_words_release(status == ROWFIT_OK ? &matrix->labels : &made);
    if (status == ROWFIT_OK)
        matrix->labels = made;
    return status;
}

rowfit_status rowfit_matrix_set_labels(rowfit_matrix *matrix, const rowfit_list *labels, rowfit_error *error)
{
    const rowfit_status status = check_count(labels, "label", rf_matrix_rows(matrix), "row", error);
    return status == ROWFIT_OK ? replace_labels(matrix, labels, NULL, error) : status;
}

rowfit_status rowfit_matrix_set_label_lists(rowfit_matrix *matrix, const rowfit_list *labels, const uint64_t *starts,
                                            rowfit_error *error)
{
    if (!matrix || !labels || !starts)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix, the labels or their starts are NULL");
    for (size_t row = 0; row < rf_matrix_rows(matrix); row++)
        if (starts[row] > starts[row + 1] || starts[row + 1] > labels->count)
            return rf_fail(error, ROWFIT_E_OPTION, "the starts must ascend, up to the number of labels");
    return replace_labels(matrix, labels, starts, error);
}

rowfit_status rowfit_matrix_set_weights(rowfit_matrix *matrix, const float *weights, rowfit_error *error)
{
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    rf_array made = {.columns = weights != NULL};
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; weights && row < rf_matrix_rows(matrix) && status == ROWFIT_OK; row++)
        status = isfinite(weights[row]) && weights[row] >= 0
                     ? rf_array_add_row(&made, (rowfit_vector){NULL, weights + row, 1}, error)
                     : rf_fail(error, ROWFIT_E_INPUT, "the weight of row %zu is negative, NaN or infinite", row + 1);
    rf_array_release(status == ROWFIT_OK ? &matrix->weights : &made);
    if (status == ROWFIT_OK)
        matrix->weights = made;
    return status;
}
