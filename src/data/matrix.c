#include "data/matrix.h"

#include "base/hash.h"
#include "base/memory.h"
#include "data/blocks.h"
#include "data/unite.h"

rowfit_matrix rf_matrix_like(const rowfit_matrix *matrix)
{
    return (rowfit_matrix){.is_text = matrix->is_text,
                           .numbers = {.columns = matrix->numbers.columns, .sparse = matrix->numbers.sparse},
                           .is_table = matrix->is_table,
                           .has_missing = matrix->has_missing,
                           .has_text = matrix->has_text,
                           .category_columns = matrix->category_columns,
                           .remainders = {.columns = matrix->remainders.columns},
                           .weights = {.columns = matrix->weights.columns},
                           .numbering = matrix->numbering,
                           .base_is_guessed = matrix->base_is_guessed,
                           .embed_settings = matrix->embed_settings};
}

rowfit_status rf_matrix_expect_in_memory(const rowfit_matrix *matrix, const char *who, rowfit_error *error)
{
    return matrix && matrix->is_on_disk
               ? rf_fail(error, ROWFIT_E_LIMIT, "%s needs the rows in memory, but they were left on disk", who)
               : ROWFIT_OK;
}

rowfit_status rf_matrix_expect_numbers(const rowfit_matrix *matrix, const char *who, rowfit_error *error)
{
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    if (matrix->is_text || rf_matrix_is_mixed(matrix) || matrix->has_missing)
        return rf_fail(error, ROWFIT_E_INPUT, "%s needs numbers alone, but the data has %s", who,
                       rf_matrix_has_words(matrix) ? "documents"
                       : matrix->has_missing       ? "missing values"
                                                   : "categories");
    return rf_matrix_expect_in_memory(matrix, who, error);
}

rowfit_status rf_matrix_expect_unweighted(const rowfit_matrix *matrix, const char *who, rowfit_error *error)
{
    return matrix->weights.columns > 0
               ? rf_fail(error, ROWFIT_E_OPTION, "%s takes no weights for rows; leave out --weight-column", who)
               : ROWFIT_OK;
}

rowfit_status rf_matrix_add_blank(rowfit_matrix *matrix, size_t rows, rowfit_error *error)
{
    if (!rf_reserve(&matrix->blanks, &matrix->blank_capacity, matrix->blank_count + 1, sizeof *matrix->blanks))
        return rf_out_of_memory(error);
    matrix->blanks[matrix->blank_count++] = rows;
    return ROWFIT_OK;
}

static rowfit_status pad_labels(rf_words *labels, size_t rows, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    while (labels->rows < rows && status == ROWFIT_OK)
        status = rf_words_end_row(labels, error);
    return status;
}

/* For the rows of `more`, which stand below `above` others. */
static rowfit_status append_row_details(rowfit_matrix *matrix, size_t above, const rowfit_matrix *more,
                                        rowfit_error *error)
{
    rowfit_status status = more->labels.rows > 0 ? pad_labels(&matrix->labels, above, error) : ROWFIT_OK;
    if (status == ROWFIT_OK && matrix->labels.rows + more->labels.rows > 0)
        status = more->labels.rows > 0 ? rf_words_append(&matrix->labels, &more->labels, error)
                                       : pad_labels(&matrix->labels, above + rf_matrix_rows(more), error);
    if (status == ROWFIT_OK && (matrix->weights.columns = more->weights.columns) > 0)
        status = rf_array_append(&matrix->weights, &more->weights, error);
    for (size_t i = 0; i < more->blank_count && status == ROWFIT_OK; i++)
        status = rf_matrix_add_blank(matrix, above + more->blanks[i], error);
    return status == ROWFIT_OK ? rf_list_append(&matrix->row_names, &more->row_names, error) : status;
}

rowfit_status rf_matrix_copy_row_details(rowfit_matrix *to, const rowfit_matrix *from, rowfit_error *error)
{
    return append_row_details(to, 0, from, error);
}

rowfit_status rf_matrix_take_row_details(rowfit_matrix **to, const rowfit_matrix *from, rowfit_error *error)
{
    rowfit_status status = rf_matrix_copy_row_details(*to, from, error);
    if (status != ROWFIT_OK) {
        rowfit_matrix_free(*to);
        *to = NULL;
    }
    return status;
}

rowfit_status rf_matrix_copy_range_details(rowfit_matrix *to, const rowfit_matrix *from, rf_range rows,
                                           rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t row = rows.begin; row < rows.end && status == ROWFIT_OK; row++) {
        if (from->labels.rows > 0)
            status = rf_words_copy_row(&to->labels, &from->labels, row, error);
        if (status == ROWFIT_OK && (to->weights.columns = from->weights.columns) > 0)
            status = rf_array_add_row(&to->weights, rf_array_row(&from->weights, row), error);
        if (status == ROWFIT_OK && from->row_names.count > 0)
            status = rf_list_add(&to->row_names, rf_list_at(&from->row_names, row), error);
    }
    return status;
}

rowfit_status rf_matrix_extend(rowfit_matrix *matrix, const rowfit_context *context, const rowfit_matrix *more,
                               rf_range *gap, rowfit_error *error)
{
    size_t above = rf_matrix_rows(matrix);
    *gap = (rf_range){0};
    rowfit_status status = rf_array_check(context, false, above + rf_matrix_rows(more), 0, 0, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, (double)(rf_matrix_memory(matrix) + rf_matrix_memory(more)),
                                 "holding the matrix", error);
    if (status == ROWFIT_OK && !matrix->is_text)
        status = rf_array_extend(&matrix->numbers, &more->numbers, gap, error);
    if (status == ROWFIT_OK && rf_matrix_has_words(matrix))
        status = rf_words_append(&matrix->documents, &more->documents, error);
    if (status == ROWFIT_OK && matrix->category_columns > 0)
        status = rf_words_append(&matrix->categories, &more->categories, error);
    if (status == ROWFIT_OK && matrix->remainders.columns > 0)
        status = rf_array_append(&matrix->remainders, &more->remainders, error);
    matrix->has_missing |= more->has_missing;
    return status == ROWFIT_OK ? append_row_details(matrix, above, more, error) : status;
}

rowfit_status rf_matrix_append(rowfit_matrix *matrix, const rowfit_context *context, const rowfit_matrix *more,
                               rowfit_error *error)
{
    rf_range gap;
    rowfit_status status = rf_matrix_extend(matrix, context, more, &gap, error);
    rf_array_fill_gap(&matrix->numbers, &more->numbers, gap);
    return status;
}

rowfit_status rf_matrix_select(const rowfit_matrix *matrix, const rowfit_context *context, const bool *marks,
                               bool wanted, rowfit_matrix *part, rowfit_error *error)
{
    const rf_row_choice rows = {{0, matrix->numbers.rows}, marks, wanted, NULL};
    *part = rf_matrix_like(matrix);
    rowfit_status status = rf_array_choose(&matrix->numbers, rows, &part->numbers, error);
    if (status == ROWFIT_OK && matrix->remainders.columns > 0)
        status = rf_array_choose(&matrix->remainders, rows, &part->remainders, error);
    if (status == ROWFIT_OK)
        status = rf_words_select(&matrix->categories, marks, wanted, &part->categories, error);
    if (status == ROWFIT_OK)
        status = rf_words_select(&matrix->documents, marks, wanted, &part->documents, error);
    return status == ROWFIT_OK ? rf_matrix_finish_selection(matrix, context, marks, wanted, part, error) : status;
}

rowfit_status rf_matrix_finish_selection(const rowfit_matrix *matrix, const rowfit_context *context, const bool *marks,
                                         bool wanted, rowfit_matrix *part, rowfit_error *error)
{
    rowfit_status status = rf_list_append(&part->column_names, &matrix->column_names, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&part->input, &matrix->input, error);
    if (status == ROWFIT_OK && matrix->weights.columns > 0)
        status = rf_array_choose(&matrix->weights, (rf_row_choice){{0, matrix->weights.rows}, marks, wanted, NULL},
                                 &part->weights, error);
    if (status == ROWFIT_OK)
        status = rf_words_select(&matrix->labels, marks, wanted, &part->labels, error);
    return status == ROWFIT_OK ? rf_matrix_make_shard(part, context, error) : status;
}

static void count_used(void *used, const rf_words *block, size_t first)
{
    (void)first;
    for (size_t i = 0; i < block->count; i++)
        *(uint32_t *)used = RF_MAX(*(uint32_t *)used, block->numbers[i] + 1);
}

static rowfit_status drop_last_words(rf_words *words, rowfit_error *error)
{
    if (words->rows == 0)
        return ROWFIT_OK;
    words->count = words->starts[--words->rows];
    uint32_t used = 0; /* Strings are numbered as they first appear. */
    const rowfit_status status = rf_words_visit(words, count_used, &used, error);
    rf_strings_truncate(&words->strings, used);
    return status;
}

static rowfit_status find_missing(void *has_missing, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    *(bool *)has_missing |= !rf_all_finite(block->values, rf_array_cells(block));
    return ROWFIT_OK;
}

rowfit_status rf_matrix_drop_last_row(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error)
{
    rf_words *words[] = {&matrix->documents, &matrix->categories, &matrix->labels};
    const bool had_missing = matrix->has_missing;
    matrix->numbers.rows--;
    matrix->remainders.rows -= matrix->remainders.rows > 0;
    matrix->weights.rows -= matrix->weights.rows > 0;
    matrix->row_names.count -= matrix->row_names.count > 0;
    matrix->has_missing = false;
    rowfit_status status =
        had_missing ? rf_array_visit(&matrix->numbers, context, find_missing, &matrix->has_missing, error) : ROWFIT_OK;
    for (size_t i = 0; i < RF_COUNT(words) && status == ROWFIT_OK; i++)
        status = drop_last_words(words[i], error);
    return status;
}

rowfit_status rf_matrix_keep(rowfit_matrix *matrix, rf_range rows, rowfit_error *error)
{
    if (rows.end - rows.begin == matrix->numbers.rows)
        return ROWFIT_OK;
    rowfit_matrix all = {.numbers = matrix->numbers,
                         .labels = matrix->labels,
                         .weights = matrix->weights,
                         .row_names = matrix->row_names};
    matrix->weights = (rf_array){0};
    matrix->labels = (rf_words){0};
    matrix->row_names = (rowfit_list){0};
    matrix->blank_count = 0;
    rowfit_status status = rf_array_choose(&all.numbers, (rf_row_choice){.range = rows}, &matrix->numbers, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_copy_range_details(matrix, &all, rows, error);
    rf_matrix_release(&all);
    return status;
}

rowfit_status rf_matrix_make_shard(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error)
{
    rowfit_status status = rf_shard_locate(context, rf_matrix_rows(matrix), &matrix->shard, error);
    if (status == ROWFIT_OK)
        status = rf_array_check(context, false, matrix->shard.all, matrix->numbers.columns, 0, error);
    uint64_t shards[] = {matrix->has_missing, matrix->is_on_disk};
    if (status == ROWFIT_OK)
        status = rf_add_up(context, shards, RF_COUNT(shards), error);
    matrix->has_missing = shards[0] > 0;
    matrix->is_on_disk = shards[1] > 0;
    if (status == ROWFIT_OK && matrix->category_columns > 0)
        status = rf_words_unite(context, &matrix->categories, error);
    return status == ROWFIT_OK && rf_matrix_has_words(matrix) ? rf_words_unite(context, &matrix->documents, error)
                                                              : status;
}

rowfit_status rf_matrix_transpose(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error)
{
    rf_array before = matrix->numbers;
    rowfit_status status = rf_array_check(context, before.sparse, before.columns, before.rows,
                                          2.0 * (double)rf_array_cells(&before), error);
    if (status == ROWFIT_OK && rf_array_is_packed(&before)) {
        status = rf_array_unpack(&matrix->numbers, error);
        before = matrix->numbers;
        matrix->blank_count = 0;
    }
    if (status != ROWFIT_OK)
        return status;
    status = rf_array_transpose(&before, context, &matrix->numbers, error);
    rf_array_release(&before);
    rowfit_list names = matrix->row_names;
    matrix->row_names = matrix->column_names;
    matrix->column_names = names;
    rf_words_release(&matrix->labels);
    rf_array_release(&matrix->weights);
    matrix->numbering = rf_first_number(matrix->numbering) ? RF_FROM_1 : RF_FROM_0;
    matrix->base_is_guessed = false;
    matrix->embed_settings = (rf_embed_settings){0};
    return status;
}

uint64_t rf_matrix_weights_digest(const rowfit_matrix *matrix, uint64_t kind)
{
    uint64_t digest = 0;
    for (size_t row = 0; row < matrix->weights.rows; row++)
        digest +=
            rf_digest_term(kind, matrix->shard.first + row, rf_hash(matrix->weights.values + row, sizeof(float), 0));
    return digest;
}

size_t rf_matrix_memory(const rowfit_matrix *matrix)
{
    return rf_array_memory(&matrix->numbers) + rf_words_memory(&matrix->documents) + rf_words_memory(&matrix->labels) +
           rf_words_memory(&matrix->categories) + rf_array_memory(&matrix->remainders) +
           rf_array_memory(&matrix->weights) + rf_list_memory(&matrix->row_names) +
           rf_list_memory(&matrix->column_names) + matrix->blank_count * sizeof *matrix->blanks;
}

void rf_matrix_clear(rowfit_matrix *matrix, rf_word_queue *queue)
{
    rf_words_clear(&matrix->documents, queue);
    rf_words_clear(&matrix->labels, NULL);
    rf_words_clear(&matrix->categories, NULL);
    matrix->has_missing = false;
    matrix->weights.rows = matrix->remainders.rows = matrix->numbers.rows = matrix->row_names.count =
        matrix->blank_count = 0;
}

void rf_matrix_release(rowfit_matrix *matrix)
{
    rf_array_release(&matrix->numbers);
    rf_words_release(&matrix->documents);
    rf_words_release(&matrix->categories);
    rf_array_release(&matrix->remainders);
    rf_array_release(&matrix->weights);
    rf_list_release(&matrix->input);
    rf_words_release(&matrix->labels);
    rf_list_release(&matrix->row_names);
    rf_list_release(&matrix->column_names);
    free(matrix->blanks);
    *matrix = (rowfit_matrix){0};
}

rowfit_status rf_matrix_deliver(rowfit_status status, rowfit_matrix *made, rowfit_matrix **matrix, rowfit_error *error)
{
    *matrix = status == ROWFIT_OK ? rf_alloc(1, sizeof **matrix) : NULL;
    if (*matrix) {
        **matrix = *made;
        return ROWFIT_OK;
    }
    rf_matrix_release(made);
    return status == ROWFIT_OK ? rf_out_of_memory(error) : status;
}

void rowfit_matrix_free(rowfit_matrix *matrix)
{
    if (matrix)
        rf_matrix_release(matrix);
    free(matrix);
}
