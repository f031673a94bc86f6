#include "data/matrix_blocks.h"

#include <math.h>

bool rf_matrix_should_spill(const rowfit_matrix *matrix, double more)
{
    return matrix->may_spill && !matrix->numbers.embedded && (double)rf_matrix_memory(matrix) + more > matrix->room;
}

rowfit_status rf_matrix_spill_if_needed(rowfit_matrix *matrix, const rowfit_context *context, double more,
                                        rowfit_error *error)
{
    if (!rf_matrix_should_spill(matrix, more))
        return ROWFIT_OK;
    matrix->is_on_disk = true;
    rowfit_status status = matrix->is_text ? ROWFIT_OK : rf_array_spill(&matrix->numbers, context, error);
    if (status == ROWFIT_OK && matrix->remainders.columns > 0)
        status = rf_array_spill(&matrix->remainders, context, error);
    if (status == ROWFIT_OK && rf_matrix_has_words(matrix))
        status = rf_words_spill(&matrix->documents, context, error);
    return status == ROWFIT_OK && matrix->category_columns > 0 ? rf_words_spill(&matrix->categories, context, error)
                                                               : status;
}

rowfit_status rowfit_matrix_spill(rowfit_context *context, rowfit_matrix *matrix, rowfit_error *error)
{
    if (!matrix || matrix->is_on_disk || !rf_matrix_should_spill(matrix, INFINITY))
        return rf_fail(error, ROWFIT_E_OPTION, "this needs a matrix in memory that was read with may_spill");
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    return rf_cluster_leave(together, rf_matrix_spill_if_needed(matrix, together, INFINITY, error), error);
}

rowfit_status rf_matrix_status(const rowfit_matrix *matrix, rowfit_error *error)
{
    if (!matrix)
        return ROWFIT_OK;
    rowfit_status status = rf_array_status(&matrix->numbers, error);
    if (status == ROWFIT_OK)
        status = rf_array_status(&matrix->remainders, error);
    if (status == ROWFIT_OK)
        status = rf_disk_status(matrix->documents.disk, error);
    return status == ROWFIT_OK ? rf_disk_status(matrix->categories.disk, error) : status;
}

static size_t block_end(const rowfit_matrix *matrix, size_t first, size_t cells)
{
    const size_t of_numbers = matrix->is_text ? SIZE_MAX : rf_array_block_end(&matrix->numbers, first, cells);
    const size_t of_words =
        rf_matrix_has_words(matrix) ? rf_words_block_end(&matrix->documents, first, cells) : SIZE_MAX;
    const size_t of_categories = first + 1 + cells / (matrix->category_columns + 1);
    return RF_MIN(RF_MIN(of_numbers, of_words), of_categories);
}

static rowfit_status load(const rowfit_matrix *matrix, const rowfit_context *context, rf_range rows,
                          rowfit_matrix *block, rowfit_error *error)
{
    rf_matrix_clear(block, NULL);
    block->has_missing = matrix->has_missing;
    block->shard.first = matrix->shard.first + rows.begin;
    rowfit_status status =
        matrix->is_text ? ROWFIT_OK : rf_array_load(&matrix->numbers, context, rows, &block->numbers, error);
    if (status == ROWFIT_OK && matrix->remainders.columns > 0)
        status = rf_array_load(&matrix->remainders, context, rows, &block->remainders, error);
    if (status == ROWFIT_OK && rf_matrix_has_words(matrix))
        status = rf_words_copy_rows(&block->documents, &matrix->documents, rows, error);
    if (status == ROWFIT_OK && matrix->category_columns > 0)
        status = rf_words_copy_rows(&block->categories, &matrix->categories, rows, error);
    return status;
}

rowfit_status rf_matrix_visit(const rowfit_matrix *matrix, const rowfit_context *context, rf_matrix_visitor *visit,
                              void *job, rowfit_error *error)
{
    rowfit_matrix block = rf_matrix_like(matrix);
    block.input = matrix->input;
    block.column_names = matrix->column_names;
    rowfit_status status = ROWFIT_OK;
    for (rf_range rows = {0}; rows.end < rf_matrix_rows(matrix) && status == ROWFIT_OK;) {
        rows = (rf_range){rows.end, block_end(matrix, rows.end, rf_block_cells_for(context))};
        status = rf_is_cancelled(context) ? rf_cancelled(error) : load(matrix, context, rows, &block, error);
        if (status == ROWFIT_OK)
            status = visit(job, &block, error);
    }
    block.input = block.column_names = (rowfit_list){0};
    rf_matrix_release(&block);
    return status;
}

typedef struct {
    const rowfit_matrix *whole;
    const rowfit_context *context;
    const bool *marks;
    bool wanted;
    rowfit_matrix *part;
} selecting;

static rowfit_status select_block(void *argument, const rowfit_matrix *block, rowfit_error *error)
{
    const selecting *job = argument;
    const bool *marks = job->marks + (block->shard.first - job->whole->shard.first);
    rowfit_matrix chosen = {0};
    rowfit_status status = rf_matrix_select(block, job->context, marks, job->wanted, &chosen, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_append(job->part, job->context, &chosen, error);
    rf_matrix_release(&chosen);
    return status;
}

rowfit_status rf_matrix_select_to_disk(const rowfit_matrix *matrix, const rowfit_context *context, const bool *marks,
                                       bool wanted, rowfit_matrix *part, rowfit_error *error)
{
    *part = rf_matrix_like(matrix);
    part->may_spill = true;
    rowfit_status status = rf_matrix_spill_if_needed(part, context, 1, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_visit(matrix, context, select_block,
                                 &(selecting){matrix, rf_alone(context), marks, wanted, part}, error);
    return status == ROWFIT_OK ? rf_matrix_finish_selection(matrix, context, marks, wanted, part, error) : status;
}
