/* Changing the cells of shared embeddings. */
#include <string.h>

#include <rowfit/embedded.h>

#include "base/exact.h"
#include "data/matrix.h"
#include "data/rows.h"

static rowfit_status check_finite(const float *values, size_t count, rowfit_error *error)
{
    return rf_all_finite(values, count) ? ROWFIT_OK
                                        : rf_fail(error, ROWFIT_E_INPUT, "a cell cannot become NaN or infinite");
}

static float add(float old, float value)
{
    rf_fp_mode mode = rf_fp_enter_gradual();
    volatile float sum = old; /* Or the compiler may add outside the mode. */
    sum += value;
    rf_fp_restore(mode);
    return sum;
}

static rowfit_status write_cell(rowfit_matrix *matrix, uint64_t row, uint64_t column, float value, bool adds,
                                rowfit_error *error)
{
    rowfit_status status = rf_matrix_check_embedded_block(matrix, &(const rowfit_block){row, column, 1, 1}, error);
    if (status != ROWFIT_OK)
        return status;
    rf_embedded *embedded = matrix->numbers.embedded;
    size_t at = row * embedded->slots + column / embedded->dim, place = column % embedded->dim;
    float old = rf_embedded_vector(embedded, embedded->ids[at])[place], *values = NULL;
    value = adds ? add(old, value) : value;
    status = check_finite(&value, 1, error);
    if (status != ROWFIT_OK || memcmp((const char *)&value, (const char *)&old, sizeof value) == 0)
        return status;
    status = rf_embedded_own(embedded, at, &values, error);
    if (status == ROWFIT_OK)
        values[place] = value;
    return status;
}

rowfit_status rowfit_embedded_set_cell(rowfit_matrix *matrix, uint64_t row, uint64_t column, float value,
                                       rowfit_error *error)
{
    return write_cell(matrix, row, column, value, false, error);
}

rowfit_status rowfit_embedded_add_to_cell(rowfit_matrix *matrix, uint64_t row, uint64_t column, float value,
                                          rowfit_error *error)
{
    return write_cell(matrix, row, column, value, true, error);
}

rowfit_status rowfit_embedded_set_slot(rowfit_matrix *matrix, uint64_t row, uint64_t slot, const float *values,
                                       rowfit_error *error)
{
    rowfit_status status = rf_matrix_check_embedded_block(matrix, &(const rowfit_block){row, 0, 1, 0}, error);
    if (status != ROWFIT_OK)
        return status;
    rf_embedded *embedded = matrix->numbers.embedded;
    values = values ? values : rf_embedded_vector(embedded, RF_EMPTY);
    status = rf_check_span(slot, 1, embedded->slots, "slot", error);
    if (status == ROWFIT_OK)
        status = check_finite(values, embedded->dim, error);
    return status == ROWFIT_OK ? rf_embedded_put(embedded, row * embedded->slots + slot, values, error) : status;
}

/* What is written: the cells of an array from a row and a column on or, without one, a constant. */
typedef struct {
    const rf_array *array;
    size_t row, column;
    float constant;
} origin;

typedef struct {
    rf_embedded *embedded;
    rowfit_block block;
    origin from;
    rf_merger merger;
    float *values;     /* Of the slot that is being written. */
    bool has_constant; /* Whether a whole slot has been filled, and with which vector. */
    uint32_t constant;
} writing;

/* `row` counts from the block's first. */
static rowfit_status write_slot(writing *job, size_t row, size_t slot, rowfit_error *error)
{
    rf_embedded *embedded = job->embedded;
    size_t dim = embedded->dim, at = (job->block.row + row) * embedded->slots + slot;
    size_t begin = RF_MAX(slot * dim, job->block.column),
           count = RF_MIN((slot + 1) * dim, job->block.column + job->block.columns) - begin;
    if (count == dim && job->has_constant) {
        rf_embedded_point(embedded, at, job->constant);
        return ROWFIT_OK;
    }
    float *part = job->values + (begin - slot * dim);
    size_t first = job->from.column + (begin - job->block.column);
    if (count < dim)
        memcpy(job->values, rf_embedded_vector(embedded, embedded->ids[at]), dim * sizeof *job->values);
    if (job->from.array)
        rf_array_copy(job->from.array, job->from.row + row, (rf_range){first, first + count}, part);
    for (size_t i = 0; !job->from.array && i < count; i++)
        part[i] = job->from.constant;
    rowfit_status status = rf_merger_put(&job->merger, embedded, at, job->values, error);
    if (count == dim && !job->from.array) {
        job->has_constant = true;
        job->constant = embedded->ids[at];
    }
    return status;
}

/* Each slot is written once, so a vector that the merger knows keeps its user, and is never another's to change. */
static rowfit_status write_block(rf_embedded *embedded, rowfit_block block, origin from, rowfit_error *error)
{
    writing job = {embedded, block, from, .values = rf_alloc(embedded->dim, sizeof *job.values)};
    rowfit_status status = job.values ? ROWFIT_OK : rf_out_of_memory(error);
    size_t end = block.columns > 0 ? rf_divide_up(block.column + block.columns, embedded->dim) : 0;
    for (size_t row = 0; row < block.rows && status == ROWFIT_OK; row++)
        for (size_t slot = block.column / embedded->dim; slot < end && status == ROWFIT_OK; slot++)
            status = write_slot(&job, row, slot, error);
    free(job.merger.ids);
    free(job.values);
    return status;
}

rowfit_status rowfit_embedded_set_row(rowfit_matrix *matrix, uint64_t row, const float *values, rowfit_error *error)
{
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    if (status != ROWFIT_OK)
        return status;
    const rowfit_block block = {row, 0, 1, matrix->numbers.columns};
    const rf_array given = {.rows = 1, .columns = block.columns, .values = (float *)values};
    status = rf_matrix_check_block(matrix, &block, error);
    if (status == ROWFIT_OK)
        status = values ? check_finite(values, block.columns, error)
                        : rf_fail(error, ROWFIT_E_OPTION, "the values are NULL");
    return status == ROWFIT_OK ? write_block(matrix->numbers.embedded, block, (origin){.array = &given}, error)
                               : status;
}

rowfit_status rowfit_embedded_fill(rowfit_matrix *matrix, const rowfit_block *block, float value, rowfit_error *error)
{
    rowfit_status status = rf_matrix_check_embedded_block(matrix, block, error);
    if (status == ROWFIT_OK)
        status = check_finite(&value, 1, error);
    return status == ROWFIT_OK ? write_block(matrix->numbers.embedded, *block, (origin){.constant = value}, error)
                               : status;
}

rowfit_status rowfit_embedded_fill_row(rowfit_matrix *matrix, uint64_t row, float value, rowfit_error *error)
{
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    return status == ROWFIT_OK
               ? rowfit_embedded_fill(matrix, &(const rowfit_block){row, 0, 1, matrix->numbers.columns}, value, error)
               : status;
}

rowfit_status rowfit_embedded_reset(rowfit_matrix *matrix, float value, rowfit_error *error)
{
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    if (status != ROWFIT_OK)
        return status;
    const rowfit_block all = {0, 0, matrix->numbers.rows, matrix->numbers.columns};
    return rowfit_embedded_fill(matrix, &all, value, error);
}

/* A table's missing values are NaN. */
static rowfit_status check_block_finite(const rowfit_matrix *from, const rowfit_block *block, rowfit_error *error)
{
    if (!from->has_missing)
        return ROWFIT_OK;
    float *values = rf_alloc(block->columns, sizeof *values);
    rowfit_status status = values ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t row = block->row; row < block->row + block->rows && status == ROWFIT_OK; row++) {
        rf_array_copy(&from->numbers, row, (rf_range){block->column, block->column + block->columns}, values);
        status = check_finite(values, block->columns, error);
    }
    free(values);
    return status;
}

rowfit_status rowfit_embedded_copy(rowfit_matrix *matrix, uint64_t row, uint64_t column, const rowfit_matrix *from,
                                   const rowfit_block *block, rowfit_error *error)
{
    rowfit_status status = rf_matrix_check_block(from, block, error);
    if (status != ROWFIT_OK)
        return status;
    const rowfit_block target = {row, column, block->rows, block->columns};
    origin source = {.array = &from->numbers, .row = block->row, .column = block->column};
    rf_array before = {0}; /* The two blocks may overlap. A second holder keeps the vectors as they were. */
    status = rf_matrix_check_embedded_block(matrix, &target, error);
    if (status == ROWFIT_OK)
        status = check_block_finite(from, block, error);
    if (status == ROWFIT_OK && from == matrix) {
        const rf_row_choice rows = {.range = {block->row, block->row + block->rows}};
        status = rf_array_choose(&from->numbers, rows, &before, error);
        source = (origin){.array = &before, .column = block->column};
    }
    if (status == ROWFIT_OK)
        status = write_block(matrix->numbers.embedded, target, source, error);
    rf_array_release(&before);
    return status == ROWFIT_OK ? rf_array_status(&from->numbers, error) : status;
}

rowfit_status rowfit_embedded_compact(rowfit_matrix *matrix, rowfit_error *error)
{
    rf_embedded *made = NULL;
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    if (status == ROWFIT_OK)
        status = rf_embedded_compacted(matrix->numbers.embedded, &made, error);
    rf_embedded_free(status == ROWFIT_OK ? matrix->numbers.embedded : made);
    if (status == ROWFIT_OK)
        matrix->numbers.embedded = made;
    return status;
}
