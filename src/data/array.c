#include "data/array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/threads.h"
#include "data/blocks.h"

enum { DIGEST_SHAPE = 0x10, DIGEST_CELL, CELLS_PER_THREAD = 1 << 16 };

rowfit_status rf_array_check(const rowfit_context *context, bool sparse, uint64_t rows, uint64_t columns, double cells,
                             rowfit_error *error)
{
    if (rows > RF_MAX_ROWS)
        return rf_fail(error, ROWFIT_E_LIMIT, "a matrix may have at most %zu rows, not %" PRIu64, RF_MAX_ROWS, rows);
    if (columns > RF_MAX_COLUMNS)
        return rf_fail(error, ROWFIT_E_LIMIT, "a matrix may have at most %zu columns, not %" PRIu64, RF_MAX_COLUMNS,
                       columns);
    double bytes = cells * sizeof(float) + (sparse ? cells * sizeof(uint32_t) + (double)rows * sizeof(uint64_t) : 0);
    return rf_memory_check(context, bytes, "holding the matrix", error);
}

rowfit_status rf_array_create_dense(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                    rowfit_error *error)
{
    *array = (rf_array){0};
    rowfit_status status = rf_array_check(context, false, rows, columns, (double)rows * (double)columns, error);
    if (status != ROWFIT_OK)
        return status;
    *array = (rf_array){.rows = rows, .columns = columns, .value_capacity = rows * columns};
    array->values = rf_alloc(rows * columns, sizeof *array->values);
    return array->values ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_array_create_sparse(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                     size_t cells, rowfit_error *error)
{
    *array = (rf_array){0};
    rowfit_status status = rf_array_check(context, true, rows, columns, (double)cells, error);
    if (status != ROWFIT_OK)
        return status;
    *array = (rf_array){
        .rows = rows,
        .columns = columns,
        .sparse = true,
        .starts = rf_alloc(rows + 1, sizeof *array->starts),
        .indices = rf_alloc(cells, sizeof *array->indices),
        .values = rf_alloc(cells, sizeof *array->values),
        .start_capacity = rows + 1,
        .index_capacity = cells,
        .value_capacity = cells,
    };
    return array->starts && array->indices && array->values ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_array_create_embedded(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                       size_t dim, size_t vectors, rowfit_error *error)
{
    *array = (rf_array){0};
    if (dim == 0 || columns == 0)
        return rf_fail(error, ROWFIT_E_OPTION, "shared embeddings need at least one slot of at least one value");
    if (columns % dim != 0)
        return rf_fail(error, ROWFIT_E_OPTION, "a width of %zu is not a multiple of the vector length, %zu", columns,
                       dim);
    size_t slots = columns / dim;
    rowfit_status status = rf_array_check(context, false, rows, columns, 0, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, rf_embedded_estimate((double)(rows * slots), (double)vectors, (double)dim),
                                 "holding the matrix", error);
    if (status != ROWFIT_OK)
        return status;
    *array = (rf_array){.rows = rows, .columns = columns, .embedded = rf_embedded_create(rows, slots, dim)};
    return array->embedded ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_array_reserve(rf_array *array, size_t rows, size_t cells, rowfit_error *error)
{
    cells += rf_array_cells(array);
    if (!rf_reserve(&array->values, &array->value_capacity, cells, sizeof *array->values))
        return rf_out_of_memory(error);
    if (!array->sparse)
        return ROWFIT_OK;
    if (!rf_reserve(&array->indices, &array->index_capacity, cells, sizeof *array->indices) ||
        !rf_reserve(&array->starts, &array->start_capacity, array->rows + rows + 1, sizeof *array->starts))
        return rf_out_of_memory(error);
    array->starts[0] = 0;
    return ROWFIT_OK;
}

rowfit_status rf_array_add_row(rf_array *array, rowfit_vector row, rowfit_error *error)
{
    size_t end = rf_array_cells(array);
    rowfit_status status = rf_array_reserve(array, 1, array->sparse ? row.count : array->columns, error);
    if (status != ROWFIT_OK)
        return status;
    array->rows++;
    if (!array->sparse) {
        memset(array->values + end, 0, array->columns * sizeof *array->values);
        for (size_t i = 0; i < row.count; i++)
            array->values[end + rf_vector_index(row, i)] = row.values[i];
        return ROWFIT_OK;
    }
    for (size_t i = 0; i < row.count; i++) {
        array->indices[end] = (uint32_t)rf_vector_index(row, i);
        array->values[end] = row.values[i];
        end += row.values[i] != 0;
    }
    array->starts[array->rows] = end;
    return ROWFIT_OK;
}

static bool is_chosen(rf_row_choice rows, size_t row)
{
    return !rows.marks || rows.marks[row] == rows.wanted;
}

static size_t picked(rf_row_choice rows, size_t row)
{
    return rows.picks ? rows.picks[row] : row;
}

rowfit_status rf_array_add_rows(rf_array *array, const rf_array *from, rf_row_choice rows, rowfit_error *error)
{
    rf_row_buffer buffer;
    rowfit_status status = rf_row_buffer_create(&buffer, from, 1, 1, error);
    for (size_t row = rows.range.begin; row < rows.range.end && status == ROWFIT_OK; row++)
        if (is_chosen(rows, row))
            status = rf_array_add_row(array, rf_array_read(from, picked(rows, row), buffer.values), error);
    rf_row_buffer_release(&buffer);
    return status == ROWFIT_OK ? rf_array_status(from, error) : status;
}

static rowfit_status share_rows(rf_array *array, const rf_embedded *from, rf_row_choice rows, size_t first_slot,
                                rowfit_error *error)
{
    uint32_t *map = rf_alloc(from->pool_count, sizeof *map);
    rowfit_status status = map ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t row = rows.range.begin; row < rows.range.end && status == ROWFIT_OK; row++) {
        size_t at = picked(rows, row) * from->slots + first_slot;
        if (is_chosen(rows, row))
            status = rf_embedded_share(array->embedded, from, (rf_range){at, at + array->embedded->slots}, map, error);
    }
    array->rows = array->embedded->id_count / array->embedded->slots;
    rf_embedded_shrink(array->embedded);
    free(map);
    return status;
}

rowfit_status rf_array_choose_slots(const rf_array *from, rf_row_choice rows, rf_range slots, rf_array *to,
                                    rowfit_error *error)
{
    size_t count = slots.end - slots.begin, dim = from->embedded->dim;
    *to = (rf_array){.columns = count * dim, .embedded = rf_embedded_create(0, count, dim)};
    return to->embedded ? share_rows(to, from->embedded, rows, slots.begin, error) : rf_out_of_memory(error);
}

static rowfit_status add_halves(rf_array *array, const rf_array *from, rf_row_choice rows, rowfit_error *error)
{
    size_t count = 0;
    for (size_t row = rows.range.begin; row < rows.range.end; row++)
        count += is_chosen(rows, row);
    if (!rf_reserve(&array->halves, &array->value_capacity, (array->rows + count) * array->columns,
                    sizeof *array->halves))
        return rf_out_of_memory(error);
    for (size_t row = rows.range.begin; row < rows.range.end; row++)
        if (is_chosen(rows, row))
            memcpy(array->halves + array->rows++ * array->columns, from->halves + picked(rows, row) * array->columns,
                   array->columns * sizeof *array->halves);
    return ROWFIT_OK;
}

rowfit_status rf_array_unpack(rf_array *array, rowfit_error *error)
{
    rf_array packed = *array;
    if (!rf_array_is_packed(array))
        return ROWFIT_OK;
    *array = (rf_array){.columns = packed.columns};
    const rowfit_status status = rf_array_add_rows(array, &packed, (rf_row_choice){.range = {0, packed.rows}}, error);
    rf_array_release(&packed);
    return status;
}

rowfit_status rf_array_choose(const rf_array *from, rf_row_choice rows, rf_array *to, rowfit_error *error)
{
    if (from->embedded)
        return rf_array_choose_slots(from, rows, (rf_range){0, from->embedded->slots}, to, error);
    *to = (rf_array){.columns = from->columns, .sparse = from->sparse, .widen = from->widen};
    return (from->halves ? add_halves : rf_array_add_rows)(to, from, rows, error);
}

static rowfit_status pick_from_disk(const rf_array *from, const uint64_t *rows, size_t count, rf_array *to,
                                    rowfit_error *error)
{
    uint32_t *picks = rf_alloc(count, sizeof *picks);
    *to = (rf_array){0};
    for (size_t i = 0; picks && i < count; i++)
        picks[i] = (uint32_t)rows[i];
    const rowfit_status status = picks ? rf_array_pick(from, 1, picks, count, to, error) : rf_out_of_memory(error);
    free(picks);
    return status;
}

rowfit_status rf_array_copy_rows(const rf_array *from, const uint64_t *rows, size_t count, rf_array *to,
                                 rowfit_error *error)
{
    if (from->disk_values)
        return pick_from_disk(from, rows, count, to, error);
    size_t cells = 0;
    for (size_t i = 0; i < count; i++)
        cells += rf_array_start(from, rows[i] + 1) - rf_array_start(from, rows[i]);
    *to = (rf_array){.columns = from->columns, .sparse = from->sparse};
    const rowfit_status status = rf_array_reserve(to, count, cells, error);
    if (status != ROWFIT_OK || from->sparse)
        return status == ROWFIT_OK ? rf_array_add_rows(to, from, (rf_row_choice){{0, count}, .picks = rows}, error)
                                   : status;
    for (; to->rows < count; to->rows++)
        rf_array_copy(from, rows[to->rows], (rf_range){0, from->columns}, to->values + to->rows * from->columns);
    return ROWFIT_OK;
}

rowfit_status rf_array_extend(rf_array *array, const rf_array *more, rf_range *gap, rowfit_error *error)
{
    const rf_row_choice all = {.range = {0, more->rows}};
    *gap = (rf_range){0};
    if (array->disk_values)
        return rf_array_append_on_disk(array, more, error);
    if (array->embedded)
        return share_rows(array, more->embedded, all, 0, error);
    if (array->halves && array->widen == more->widen && array->columns == more->columns)
        return add_halves(array, more, all, error);
    rowfit_status status = rf_array_unpack(array, error);
    if (status != ROWFIT_OK)
        return status;
    array->columns = RF_MAX(array->columns, more->columns);
    if (rf_array_is_packed(more) || array->sparse != more->sparse ||
        (!array->sparse && array->columns != more->columns))
        return rf_array_add_rows(array, more, all, error);
    size_t end = rf_array_cells(array), cells = rf_array_cells(more);
    if ((status = rf_array_reserve(array, more->rows, cells, error)) != ROWFIT_OK)
        return status;
    for (size_t row = 1; array->sparse && row <= more->rows; row++)
        array->starts[array->rows + row] = end + more->starts[row];
    array->rows += more->rows;
    *gap = (rf_range){end, end + cells};
    return ROWFIT_OK;
}

void rf_array_fill_gap(const rf_array *array, const rf_array *more, rf_range gap)
{
    if (gap.end > gap.begin)
        memcpy(array->values + gap.begin, more->values, (gap.end - gap.begin) * sizeof *more->values);
    if (gap.end > gap.begin && array->sparse)
        memcpy(array->indices + gap.begin, more->indices, (gap.end - gap.begin) * sizeof *more->indices);
}

rowfit_status rf_array_append(rf_array *array, const rf_array *more, rowfit_error *error)
{
    rf_range gap;
    rowfit_status status = rf_array_extend(array, more, &gap, error);
    rf_array_fill_gap(array, more, gap);
    return status;
}

bool rf_all_within(const float *values, size_t count, float bound)
{
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !(fabsf(values[i]) <= bound);
    return !outside;
}

bool rf_all_finite(const float *values, size_t count)
{
    return rf_all_within(values, count, FLT_MAX);
}

size_t rf_count_nonzeros(const float *values, size_t count)
{
    size_t nonzeros = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, values + i, sizeof bits);
        nonzeros += bits << 1 != 0;
    }
    return nonzeros;
}

rowfit_status rf_vector_check_finite(rowfit_vector cells, size_t row, rowfit_error *error)
{
    if (rf_all_finite(cells.values, cells.count))
        return ROWFIT_OK;
    size_t at = 0;
    while (isfinite(cells.values[at]))
        at++;
    return rf_fail(error, ROWFIT_E_INPUT, "the value at [%zu, %zu] is NaN, infinite or too large for a float", row,
                   rf_vector_index(cells, at));
}

rowfit_status rf_array_check_finite(const rf_array *array, size_t first_row, rowfit_error *error)
{
    if (!rf_array_is_packed(array) && rf_all_finite(array->values, rf_array_cells(array)))
        return ROWFIT_OK;
    rf_row_buffer buffer;
    rowfit_status status = rf_row_buffer_create(&buffer, array, 1, 1, error);
    for (size_t row = 0; row < array->rows && status == ROWFIT_OK; row++)
        status = rf_vector_check_finite(rf_array_read(array, row, buffer.values), first_row + row, error);
    rf_row_buffer_release(&buffer);
    return status;
}

static rowfit_status check_block(void *first_row, const rf_array *block, size_t first, rowfit_error *error)
{
    return rf_array_check_finite(block, *(const size_t *)first_row + first, error);
}

rowfit_status rf_array_check_blocks(const rf_array *array, const rowfit_context *context, size_t first_row,
                                    rowfit_error *error)
{
    return rf_array_visit(array, context, check_block, &first_row, error);
}

typedef struct {
    const rowfit_context *context;
    size_t shard_first;
    const rf_array *array; /* This and the next two are of the block under way. */
    size_t first_row, piece_rows;
    _Atomic uint64_t digest;
} digest_job;

/* `first` is the position of the vector's index 0. */
static uint64_t digest_cells(rowfit_vector cells, uint64_t first)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < cells.count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, cells.values + i, sizeof bits);
        uint64_t term = rf_digest_term(DIGEST_CELL, first + rf_vector_index(cells, i), bits);
        digest += bits << 1 ? term : 0;
    }
    return digest;
}

static uint64_t digest_slots(const rf_embedded *embedded, size_t row, uint64_t first)
{
    const uint32_t *ids = embedded->ids + row * embedded->slots;
    uint64_t digest = 0;
    for (size_t slot = 0; slot < embedded->slots; slot++)
        if (ids[slot] != RF_EMPTY)
            digest += digest_cells((rowfit_vector){NULL, rf_embedded_vector(embedded, ids[slot]), embedded->dim},
                                   first + slot * embedded->dim);
    return digest;
}

static uint64_t digest_halves(const rf_array *array, size_t row, uint64_t first)
{
    float run[256];
    uint64_t digest = 0;
    for (size_t column = 0; column < array->columns; column += RF_COUNT(run)) {
        const size_t count = RF_MIN(array->columns - column, RF_COUNT(run));
        rf_array_copy(array, row, (rf_range){column, column + count}, run);
        digest += digest_cells((rowfit_vector){NULL, run, count}, first + column);
    }
    return digest;
}

static void digest_rows(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    digest_job *job = argument;
    uint64_t digest = 0;
    for (size_t row = piece * job->piece_rows; row < RF_MIN((piece + 1) * job->piece_rows, job->array->rows); row++) {
        uint64_t first = (job->first_row + row) << 32;
        digest += job->array->embedded ? digest_slots(job->array->embedded, row, first)
                  : job->array->halves ? digest_halves(job->array, row, first)
                                       : digest_cells(rf_array_row(job->array, row), first);
    }
    job->digest += digest;
}

uint64_t rf_shape_digest(size_t rows, size_t columns)
{
    return rf_digest_term(DIGEST_SHAPE, rows, columns);
}

static rowfit_status digest_block(void *argument, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)error;
    digest_job *job = argument;
    job->array = block;
    job->first_row = job->shard_first + first;
    job->piece_rows = rf_portion(block->rows, CELLS_PER_THREAD, rf_array_cells(block) + 1) + 1;
    rf_parallel(rf_threads_for(job->context, rf_array_cells(block), CELLS_PER_THREAD),
                rf_divide_up(block->rows, job->piece_rows), digest_rows, job);
    return ROWFIT_OK;
}

uint64_t rf_array_digest(const rf_array *array, const rowfit_context *context, size_t first_row)
{
    const rowfit_context never_cancelled = {.options = context->options};
    digest_job job = {context, .shard_first = first_row};
    rowfit_error failure = {0};
    if (rf_array_visit(array, &never_cancelled, digest_block, &job, &failure) != ROWFIT_OK)
        rf_disk_fail(array->disk_values, &failure);
    return job.digest;
}

size_t rf_array_value_bytes(const rf_array *array)
{
    if (array->disk_values)
        return 0;
    return array->embedded ? rf_embedded_memory(array->embedded)
                           : rf_array_cells(array) * (array->halves ? sizeof *array->halves : sizeof *array->values);
}

size_t rf_array_memory(const rf_array *array)
{
    size_t cells = rf_array_cells(array), bytes = array->borrows & RF_BORROWS_VALUES ? 0 : rf_array_value_bytes(array);
    if (array->sparse && !array->disk_indices && !(array->borrows & RF_BORROWS_INDICES))
        bytes += cells * sizeof *array->indices;
    if (array->sparse && !(array->borrows & RF_BORROWS_STARTS))
        bytes += array->rows * sizeof *array->starts;
    return bytes;
}

rf_array rf_array_view(const rf_array *array)
{
    rf_array view = *array;
    view.borrows = RF_BORROWS_STARTS | RF_BORROWS_INDICES | RF_BORROWS_VALUES;
    return view;
}

rowfit_status rf_array_own(rf_array *array, const rowfit_context *context, rowfit_error *error)
{
    if (!array->borrows || rf_array_is_packed(array))
        return ROWFIT_OK;
    const rf_array borrowed = *array;
    *array = (rf_array){.columns = borrowed.columns, .sparse = borrowed.sparse};
    rowfit_status status = rf_array_check(context, false, 0, 0, 2.0 * (double)rf_array_cells(&borrowed), error);
    return status == ROWFIT_OK ? rf_array_append(array, &borrowed, error) : status;
}

static void *copy_of(const void *items, size_t count, size_t size)
{
    void *copy = rf_alloc(count, size);
    return copy && items ? memcpy(copy, items, count * size) : copy;
}

rowfit_status rf_array_own_parts(rf_array *array, unsigned parts, const rowfit_context *context, rowfit_error *error)
{
    const rf_array borrowed = *array;
    const size_t cells = rf_array_cells(array);
    if (!(parts &= array->borrows))
        return ROWFIT_OK;
    rowfit_status status = rf_array_check(context, array->sparse, array->rows, 0, 2.0 * (double)cells, error);
    if (status != ROWFIT_OK)
        return status;
    if (!array->sparse) {
        *array = (rf_array){.columns = borrowed.columns};
        return rf_array_append(array, &borrowed, error);
    }
    array->borrows &= ~parts;
    array->start_capacity = array->rows + 1;
    array->index_capacity = array->value_capacity = cells;
    if (parts & RF_BORROWS_STARTS)
        array->starts = copy_of(borrowed.starts, array->rows + 1, sizeof *array->starts);
    if (parts & RF_BORROWS_INDICES)
        array->indices = copy_of(borrowed.indices, cells, sizeof *array->indices);
    if (parts & RF_BORROWS_VALUES)
        array->values = copy_of(borrowed.values, cells, sizeof *array->values);
    const bool failed = (parts & RF_BORROWS_STARTS && !array->starts) ||
                        (parts & RF_BORROWS_INDICES && !array->indices) ||
                        (parts & RF_BORROWS_VALUES && !array->values);
    if (failed)
        rf_array_release(array);
    return failed ? rf_out_of_memory(error) : ROWFIT_OK;
}

void rf_array_release(rf_array *array)
{
    if (!(array->borrows & RF_BORROWS_STARTS))
        free(array->starts);
    if (!(array->borrows & RF_BORROWS_INDICES))
        free(array->indices);
    if (!(array->borrows & RF_BORROWS_VALUES)) {
        free(array->values);
        free(array->halves);
        rf_embedded_free(array->embedded);
        rf_disk_free(array->disk_values);
        rf_disk_free(array->disk_indices);
    }
    *array = (rf_array){0};
}
