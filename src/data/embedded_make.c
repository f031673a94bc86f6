/* Making matrices of shared embeddings, from other data and from each other, and what they take in memory. */
#include <inttypes.h>

#include <rowfit/embedded.h>

#include "data/matrix.h"
#include "data/rows.h"

static rowfit_status create(rowfit_matrix *made, const rowfit_context *context, size_t rows, size_t columns, size_t dim,
                            size_t vectors, rowfit_error *error)
{
    return rows > 0 ? rf_array_create_embedded(&made->numbers, context, rows, columns, dim, vectors, error)
                    : rf_fail(error, ROWFIT_E_INPUT, "the matrix has no rows");
}

static rowfit_status deliver(rowfit_status status, rowfit_matrix *made, rowfit_matrix **matrix, rowfit_error *error)
{
    if (status == ROWFIT_OK)
        rf_embedded_shrink(made->numbers.embedded);
    return rf_matrix_deliver(status, made, matrix, error);
}

rowfit_status rowfit_embedded_create(rowfit_context *context, size_t rows, size_t columns, size_t dim,
                                     rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_matrix made = {0};
    return deliver(create(&made, rf_context(context), rows, columns, dim, 0, error), &made, matrix, error);
}

/* `ids` has the id of each word that has been used, and RF_EMPTY for the others. */
static rowfit_status put_token(rf_embedded *embedded, const rowfit_context *context, size_t at, uint32_t token,
                               const float *table, uint32_t *ids, rowfit_error *error)
{
    if (ids[token] != RF_EMPTY) {
        rf_embedded_point(embedded, at, ids[token]);
        return ROWFIT_OK;
    }
    const float *values = table + token * embedded->dim;
    if (!rf_all_finite(values, embedded->dim))
        return rf_fail(error, ROWFIT_E_INPUT, "vector %" PRIu32 " of the table has a NaN or infinite value", token);
    rowfit_status status = rf_embedded_put(embedded, at, values, error);
    ids[token] = embedded->ids[at];
    return status == ROWFIT_OK ? rf_embedded_check(embedded, context, error) : status;
}

rowfit_status rowfit_embedded_from_tokens(rowfit_context *context, const uint32_t *tokens, size_t rows, size_t slots,
                                          const float *table, size_t words, size_t dim, rowfit_matrix **matrix,
                                          rowfit_error *error)
{
    *matrix = NULL;
    size_t columns = 0;
    if (!tokens || (!table && words > 0))
        return rf_fail(error, ROWFIT_E_OPTION, "the tokens or the table are NULL");
    if (__builtin_mul_overflow(slots, dim, &columns))
        return rf_fail(error, ROWFIT_E_LIMIT, "a matrix may have at most %zu columns", RF_MAX_COLUMNS);
    rowfit_matrix made = {0};
    uint32_t *ids = rf_alloc(words, sizeof *ids);
    rowfit_status status =
        ids ? create(&made, rf_context(context), rows, columns, dim, 0, error) : rf_out_of_memory(error);
    for (size_t at = 0; status == ROWFIT_OK && at < rows * slots; at++) {
        if (tokens[at] == ROWFIT_NO_TOKEN)
            continue;
        status = tokens[at] < words
                     ? put_token(made.numbers.embedded, rf_context(context), at, tokens[at], table, ids, error)
                     : rf_fail(error, ROWFIT_E_INPUT, "row %zu has token %" PRIu32 ", but the table has %s", at / slots,
                               tokens[at], rf_show_count(words, "vector").text);
    }
    free(ids);
    return deliver(status, &made, matrix, error);
}

static rowfit_status copy_details(rowfit_matrix *made, const rowfit_matrix *from, rowfit_error *error)
{
    made->embed_settings = from->embed_settings;
    rowfit_status status = rf_list_append(&made->column_names, &from->column_names, error);
    return status == ROWFIT_OK ? rf_matrix_copy_row_details(made, from, error) : status;
}

static rowfit_status merge_rows(rf_embedded *embedded, const rowfit_context *context, const rf_array *from,
                                rowfit_error *error)
{
    rf_merger merger = {0};
    float *values = rf_alloc(from->columns, sizeof *values);
    rowfit_status status = values ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t row = 0; row < from->rows && status == ROWFIT_OK; row++) {
        rf_array_copy(from, row, (rf_range){0, from->columns}, values);
        for (size_t slot = 0; slot < embedded->slots && status == ROWFIT_OK; slot++)
            status =
                rf_merger_put(&merger, embedded, row * embedded->slots + slot, values + slot * embedded->dim, error);
        if (status == ROWFIT_OK)
            status = rf_embedded_check(embedded, context, error);
    }
    free(merger.ids);
    free(values);
    return status;
}

rowfit_status rowfit_embedded_from_matrix(rowfit_context *context, const rowfit_matrix *from, size_t dim,
                                          rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_matrix made = {0};
    rowfit_status status = from && !from->is_text ? create(&made, rf_context(context), from->numbers.rows,
                                                           from->numbers.columns, dim, 0, error)
                                                  : rf_fail(error, ROWFIT_E_OPTION, "this needs a matrix of numbers");
    if (status == ROWFIT_OK)
        status = rf_matrix_expect_numbers(from, "sharing embeddings", error);
    if (status == ROWFIT_OK)
        status = merge_rows(made.numbers.embedded, rf_context(context), &from->numbers, error);
    if (status == ROWFIT_OK)
        status = copy_details(&made, from, error);
    return deliver(status, &made, matrix, error);
}

rowfit_status rowfit_embedded_reshape(rowfit_context *context, const rowfit_matrix *from, size_t columns,
                                      rowfit_matrix **matrix, rowfit_error *error)
{
    *matrix = NULL;
    rowfit_status status = rf_matrix_expect_embedded(from, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_embedded *old = from->numbers.embedded;
    size_t cells = rf_array_cells(&from->numbers);
    if (columns == 0 || cells % columns != 0)
        return rf_fail(error, ROWFIT_E_OPTION, "%s cannot be cut into rows of %zu", rf_show_count(cells, "cell").text,
                       columns);
    rowfit_matrix made = {.embed_settings = from->embed_settings};
    uint32_t *map = rf_alloc(old->pool_count, sizeof *map);
    status = map ? create(&made, rf_context(context), cells / columns, columns, old->dim, 0, error)
                 : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        made.numbers.embedded->id_count = 0;
        status = rf_embedded_share(made.numbers.embedded, old, (rf_range){0, old->id_count}, map, error);
    }
    if (status == ROWFIT_OK && columns == from->numbers.columns)
        status = copy_details(&made, from, error);
    free(map);
    return deliver(status, &made, matrix, error);
}

rowfit_status rowfit_embedded_slice(rowfit_context *context, const rowfit_matrix *from, const rowfit_block *block,
                                    rowfit_matrix **matrix, rowfit_error *error)
{
    *matrix = NULL;
    rowfit_status status = rf_matrix_check_embedded_block(from, block, error);
    if (status != ROWFIT_OK)
        return status;
    size_t dim = from->numbers.embedded->dim, end = block->column + block->columns;
    if (block->rows == 0 || block->columns == 0 || block->column % dim != 0 || end % dim != 0)
        return rf_fail(error, ROWFIT_E_OPTION, "a slice needs at least one row, of whole slots of %s",
                       rf_show_count(dim, "value").text);
    rowfit_matrix made = {.embed_settings = from->embed_settings};
    const rf_range rows = {block->row, block->row + block->rows}, slots = {block->column / dim, end / dim};
    status = rf_memory_check(rf_context(context),
                             rf_embedded_estimate((double)(block->rows * (slots.end - slots.begin)), 0, (double)dim),
                             "holding the matrix", error);
    if (status == ROWFIT_OK)
        status = rf_array_choose_slots(&from->numbers, (rf_row_choice){.range = rows}, slots, &made.numbers, error);
    for (size_t column = block->column; from->column_names.count > 0 && column < end && status == ROWFIT_OK; column++)
        status = rf_list_add(&made.column_names, rf_list_at(&from->column_names, column), error);
    if (status == ROWFIT_OK)
        status = rf_matrix_copy_range_details(&made, from, rows, error);
    return deliver(status, &made, matrix, error);
}

/* The pool, as a matrix with one vector a row, times the weights is the table of the result. */
rowfit_status rowfit_embedded_project(rowfit_context *context, const rowfit_matrix *from, const float *weights,
                                      size_t width, rowfit_matrix **matrix, rowfit_error *error)
{
    *matrix = NULL;
    rowfit_status status = rf_matrix_expect_embedded(from, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_embedded *old = from->numbers.embedded;
    size_t count = old->pool_count;
    status = rf_array_check(rf_context(context), false, count, width, 2 * (double)count * (double)width, error);
    if (status != ROWFIT_OK)
        return status;
    rf_embedded each = {old->dim,
                        1,
                        rf_alloc(count, sizeof *each.ids),
                        count,
                        .pool = old->pool,
                        .pool_count = count,
                        .stored = old->stored};
    const rowfit_matrix pool = {.numbers = {.rows = count, .columns = old->dim, .embedded = &each}};
    float *table = rf_alloc(count, width * sizeof *table);
    for (size_t id = 0; each.ids && id < count; id++)
        each.ids[id] = rf_embedded_has(old, id) ? (uint32_t)id : RF_EMPTY;
    status = each.ids && table ? rowfit_embedded_multiply(context, &pool, weights, width, table, error)
                               : rf_out_of_memory(error);
    if (status == ROWFIT_OK && !rf_all_finite(table, count * width))
        status = rf_fail(error, ROWFIT_E_INPUT, "the product has a value that is NaN, or too large for a float");
    if (status == ROWFIT_OK)
        status = rowfit_embedded_from_tokens(context, old->ids, from->numbers.rows, old->slots, table, count, width,
                                             matrix, error);
    free(each.ids);
    free(table);
    return status == ROWFIT_OK ? rf_matrix_take_row_details(matrix, from, error) : status;
}

uint64_t rowfit_embedded_dim(const rowfit_matrix *matrix)
{
    return matrix->numbers.embedded ? matrix->numbers.embedded->dim : 0;
}

uint64_t rowfit_embedded_slots(const rowfit_matrix *matrix)
{
    return matrix->numbers.embedded ? matrix->numbers.embedded->slots : 0;
}

uint64_t rowfit_embedded_vectors(const rowfit_matrix *matrix)
{
    return matrix->numbers.embedded ? matrix->numbers.embedded->stored : 0;
}

const float *rowfit_embedded_slot(const rowfit_matrix *matrix, uint64_t row, uint64_t slot)
{
    const rf_embedded *embedded = matrix->numbers.embedded;
    if (!embedded || row >= matrix->numbers.rows || slot >= embedded->slots)
        return NULL;
    uint32_t id = embedded->ids[row * embedded->slots + slot];
    return id == RF_EMPTY ? NULL : rf_embedded_vector(embedded, id);
}

uint64_t rowfit_embedded_bytes(const rowfit_matrix *matrix)
{
    return matrix->numbers.embedded ? rf_embedded_memory(matrix->numbers.embedded) : 0;
}

uint64_t rowfit_embedded_estimate(uint64_t rows, uint64_t slots, uint64_t dim, uint64_t vectors)
{
    double bytes = rf_embedded_estimate((double)rows * (double)slots, (double)vectors, (double)dim);
    return bytes < 0x1p64 ? (uint64_t)bytes : UINT64_MAX;
}
