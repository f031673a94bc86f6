/* Loading batches. */
#include "ops/batch.h"

#include <limits.h>

#include "data/blocks.h"
#include "data/matrix.h"
#include "kernels/kernels.h"

enum { PIECE_CELLS = 1 << 15 };

static void *allocate_here(rowfit_device *device, size_t count, size_t size)
{
    void *buffer = rf_alloc(count, size);
    if (!buffer)
        (void)rf_device_fail(device, ROWFIT_E_MEMORY, "out of memory");
    return buffer;
}

static size_t row_at(const uint32_t *order, size_t place)
{
    return order ? order[place] : place;
}

typedef struct {
    const rowfit_batch *batch;
    const rf_array *array;
    const uint32_t *order;
    size_t first, piece_rows;
    rowfit_buffer to; /* In this process's memory. */
} gathering;

static void read_from_disk(const gathering *job, rf_range places)
{
    uint32_t rows[RF_DISK_PARTS];
    for (size_t first = places.begin; first < places.end; first += RF_COUNT(rows)) {
        const size_t count = RF_MIN(places.end - first, RF_COUNT(rows));
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)row_at(job->order, job->first + first + i);
        rf_array_gather(job->array, rows, count, job->to.values + first * job->to.stride, job->to.stride);
    }
}

static void gather_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const gathering *job = argument;
    const rowfit_batch *batch = job->batch;
    const rf_array *array = job->array;
    const rf_kernels *kernels = rf_kernels_for(batch->device->context->isa);
    const rf_formula centring = {batch->centre ? RF_RULE_AFFINE : RF_RULE_COPY, 1, .b = -1};
    const rf_range places = {piece * job->piece_rows, RF_MIN((piece + 1) * job->piece_rows, job->to.rows)};
    const bool is_read = array->disk_values && !array->sparse;
    if (is_read)
        read_from_disk(job, places);
    for (size_t i = places.begin; i < places.end; i++) {
        size_t row = row_at(job->order, job->first + i);
        float *to = job->to.values + i * job->to.stride;
        if (array->sparse)
            rf_array_copy(array, row, (rf_range){0, array->columns}, to);
        const float *from = array->sparse || is_read ? to : rf_array_read(array, row, to).values;
        kernels->map_cells(&centring, from, batch->centre ? batch->centre : from, 0, (uint32_t)array->columns, to);
    }
}

static void gather(const rowfit_batch *batch, const rf_array *array, const uint32_t *order, size_t first,
                   rowfit_buffer to)
{
    gathering job = {batch, array, order, first, rf_divide_up(PIECE_CELLS, to.columns), to};
    if (batch->staged)
        job.to = (rowfit_buffer){batch->staged, to.rows, to.columns, to.columns};
    if (rf_device_status(batch->device) == ROWFIT_OK)
        rf_device_run(batch->device, rf_divide_up(to.rows, job.piece_rows), gather_piece, &job);
    if (batch->staged)
        rowfit_ops_upload(batch->device, batch->staged, to);
}

static void start_dense(rowfit_batch *batch, rf_batch_mode mode)
{
    rowfit_device *device = batch->device;
    const size_t rows = batch->array->rows, columns = batch->array->columns;
    batch->workspace = rowfit_buffer_create(device, batch->most_rows, columns);
    if (rf_device_is_remote(device) && rf_device_status(device) == ROWFIT_OK &&
        rf_memory_check(device->context, device->outside + 4.0 * (double)batch->most_rows * (double)columns, "a batch",
                        &device->engine->failure) == ROWFIT_OK)
        batch->staged = allocate_here(device, batch->most_rows, columns * sizeof(float));
    double bytes = (double)rows * (double)(batch->workspace.stride * sizeof(float));
    if (rows == 0 || rows == batch->most_rows || rows > INT_MAX || mode & RF_BATCH_ONCE ||
        rf_device_status(device) != ROWFIT_OK ||
        !(mode & RF_BATCH_KEPT ||
          (rf_device_is_remote(device) && 2 * bytes <= (double)device->engine->backend->free_bytes(device->engine))))
        return;
    batch->whole = rowfit_buffer_create(device, rows, columns);
    batch->picks = rf_device_allocate(device, batch->most_rows, sizeof *batch->picks);
    for (size_t first = 0; first < rows; first += batch->most_rows)
        gather(batch, batch->array, NULL, first,
               rowfit_buffer_part(batch->whole, first, RF_MIN(rows - first, batch->most_rows), 0, columns));
}

static rowfit_status count_cells(void *counts, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    for (size_t at = 0, cells = rf_array_cells(block); at < cells; at++)
        ((uint32_t *)counts)[block->indices[at]]++;
    return ROWFIT_OK;
}

static void find_shifts(rowfit_batch *batch, bool is_of_shard)
{
    rowfit_device *device = batch->device;
    rowfit_error *failure = &device->engine->failure;
    const size_t columns = batch->array->columns;
    uint32_t *counts = allocate_here(device, columns + 1, sizeof *counts); /* The last is of the rows. */
    if (!counts)
        return;
    counts[columns] = (uint32_t)batch->array->rows;
    if (rf_array_visit(batch->array, device->context, count_cells, counts, failure) == ROWFIT_OK && is_of_shard)
        (void)rf_allreduce(device->context, counts, columns + 1, ROWFIT_UINT32, ROWFIT_SUM, failure);
    for (size_t column = 0; column < columns && rf_device_status(device) == ROWFIT_OK; column++) {
        if (counts[column] < counts[columns] ||
            (!batch->shifts && !(batch->shifts = allocate_here(device, columns, sizeof *batch->shifts))))
            continue;
        batch->shifts[column] = batch->centre[column];
        batch->centre[column] = 0;
    }
    free(counts);
}

rowfit_batch *rf_batch_create(rowfit_device *device, const rf_array *array, size_t most_rows, const float *centre,
                              rf_batch_mode mode)
{
    const bool is_of_shard = mode & RF_BATCH_OF_SHARD;
    if ((array->rows == 0 && !is_of_shard) || array->columns == 0 || most_rows == 0)
        (void)rf_device_fail(device, ROWFIT_E_OPTION, "a batch needs a row and a column of numbers");
    rowfit_batch *batch = rf_device_status(device) == ROWFIT_OK ? allocate_here(device, 1, sizeof *batch) : NULL;
    if (!batch)
        return NULL;
    *batch = (rowfit_batch){device, array, .is_sparse = array->sparse && !(mode & RF_BATCH_FILLED),
                            .most_rows = is_of_shard ? most_rows : RF_MIN(most_rows, array->rows)};
    if (centre && (batch->centre = allocate_here(device, array->columns, sizeof *centre))) {
        memcpy(batch->centre, centre, array->columns * sizeof *centre);
        if (batch->is_sparse)
            find_shifts(batch, is_of_shard);
        batch->centre_buffer = rowfit_buffer_create(device, 1, array->columns);
        rowfit_ops_upload(device, batch->centre, batch->centre_buffer);
    }
    if (!batch->is_sparse)
        start_dense(batch, mode);
    if (rf_device_status(device) == ROWFIT_OK)
        return batch;
    rowfit_batch_free(batch);
    return NULL;
}

rowfit_batch *rowfit_batch_create(rowfit_device *device, const rowfit_matrix *matrix, size_t most_rows,
                                  const float *centre)
{
    static const rf_array none;
    return rf_batch_create(device, rf_matrix_expect_numbers(matrix, "", NULL) == ROWFIT_OK ? &matrix->numbers : &none,
                           most_rows, centre, RF_BATCH_AS_FITS);
}

/* One allocation on each side holds the starts, the indices and the values. */
static void release_sparse(rowfit_device *device, rf_sparse_scratch *workspace)
{
    if (rf_device_is_remote(device))
        free(workspace->staged.starts);
    rf_device_release(device, workspace->buffer.starts);
    *workspace = (rf_sparse_scratch){0};
}

void rowfit_batch_free(rowfit_batch *batch)
{
    if (!batch)
        return;
    release_sparse(batch->device, &batch->by_row);
    release_sparse(batch->device, &batch->by_column);
    rowfit_buffer_free(batch->device, batch->centre_buffer);
    rowfit_buffer_free(batch->device, batch->workspace);
    rowfit_buffer_free(batch->device, batch->whole);
    rowfit_buffer_free(batch->device, batch->squares);
    rf_device_release(batch->device, batch->picks);
    rf_array_release(&batch->picked);
    free(batch->centre);
    free(batch->shifts);
    free(batch->staged);
    free(batch);
}

static size_t words_of(size_t rows, size_t cells)
{
    return rows + 1 + 2 * cells;
}

static rf_sparse_buffer lay_out(uint32_t *words, size_t rows, size_t columns, size_t cells)
{
    uint32_t *indices = words + rows + 1;
    return (rf_sparse_buffer){rows, columns, cells, words, indices, (float *)(indices + cells)};
}

static bool shape_sparse(rowfit_device *device, rf_sparse_scratch *workspace, size_t rows, size_t columns, size_t cells)
{
    size_t words = words_of(rows, cells);
    if (words > workspace->capacity) {
        size_t capacity = words + words / 8;
        release_sparse(device, workspace);
        workspace->buffer.starts = rf_device_allocate(device, capacity, sizeof(uint32_t));
        workspace->staged.starts =
            rf_device_is_remote(device) ? allocate_here(device, capacity, sizeof(uint32_t)) : workspace->buffer.starts;
        workspace->capacity = workspace->buffer.starts && workspace->staged.starts ? capacity : 0;
    }
    if (workspace->capacity == 0)
        return false;
    workspace->buffer = lay_out(workspace->buffer.starts, rows, columns, cells);
    workspace->staged = lay_out(workspace->staged.starts, rows, columns, cells);
    return true;
}

static void send_sparse(rowfit_device *device, const rf_sparse_scratch *workspace)
{
    if (rf_device_is_remote(device))
        rf_device_send(device, workspace->staged.starts,
                       words_of(workspace->staged.rows, workspace->staged.cells) * sizeof(uint32_t),
                       workspace->buffer.starts);
}

static void transpose(const rf_sparse_buffer *from, const rf_sparse_buffer *to)
{
    uint32_t *ends = to->starts + 1;
    memset(to->starts, 0, (to->rows + 1) * sizeof *to->starts);
    for (size_t at = 0; at < from->cells; at++)
        ends[from->indices[at]]++;
    for (uint32_t row = 0, above = 0; row < to->rows; row++) {
        above += ends[row];
        ends[row] = above - ends[row];
    }
    for (uint32_t row = 0; row < from->rows; row++) {
        for (size_t at = from->starts[row]; at < from->starts[row + 1]; at++) {
            uint32_t place = ends[from->indices[at]]++;
            to->indices[place] = row;
            to->values[place] = from->values[at];
        }
    }
}

static void load_sparse(rowfit_batch *batch, const rf_map *noise)
{
    const uint32_t *order = batch->order;
    rowfit_device *device = batch->device;
    size_t cells = 0, columns = batch->array->columns;
    for (size_t i = 0; i < batch->rows; i++)
        cells += rf_array_row(batch->source, row_at(order, batch->first + i)).count;
    if (cells > INT32_MAX || batch->rows > INT32_MAX)
        (void)rf_device_fail(device, ROWFIT_E_LIMIT,
                             "a sparse batch may have at most %d rows and cells; take fewer rows", INT32_MAX);
    if (rf_device_status(device) != ROWFIT_OK || !shape_sparse(device, &batch->by_row, batch->rows, columns, cells) ||
        !shape_sparse(device, &batch->by_column, columns, batch->rows, cells))
        return;
    const rf_sparse_buffer *to = &batch->by_row.staged;
    to->starts[0] = 0;
    for (size_t i = 0, at = 0; i < batch->rows; to->starts[++i] = (uint32_t)at) {
        const rowfit_vector own = rf_array_row(batch->source, row_at(order, batch->first + i));
        const rf_formula formula = noise ? rf_formula_of_row(noise, i) : (rf_formula){0};
        for (size_t cell = 0; cell < own.count; cell++, at++) {
            to->indices[at] = own.indices[cell];
            to->values[at] = noise ? rf_cell_value(formula, own.values[cell], 0, own.indices[cell]) : own.values[cell];
        }
    }
    for (size_t at = 0; batch->shifts && at < cells; at++)
        to->values[at] -= batch->shifts[to->indices[at]];
    transpose(to, &batch->by_column.staged);
    send_sparse(device, &batch->by_row);
    send_sparse(device, &batch->by_column);
}

void rf_batch_load_dropped(rowfit_batch *batch, const rowfit_batch *clean, const rf_map *noise)
{
    batch->source = clean->source;
    batch->order = clean->order;
    batch->first = clean->first;
    batch->rows = clean->rows;
    load_sparse(batch, noise);
}

static void load_dense(rowfit_batch *batch)
{
    batch->loaded = rf_top_rows(batch->workspace, batch->rows);
    if (!batch->whole.values || batch->source != batch->array) {
        gather(batch, batch->source, batch->order, batch->first, batch->loaded);
    } else if (!batch->order) {
        batch->loaded = rowfit_buffer_part(batch->whole, batch->first, batch->rows, 0, batch->whole.columns);
    } else {
        rf_device_send(batch->device, batch->order + batch->first, batch->rows * sizeof *batch->order, batch->picks);
        rf_ops_map(batch->device,
                   (rf_map){{.rule = RF_RULE_COPY}, .x = rf_cells_of(batch->whole), .x_rows = batch->picks},
                   batch->loaded);
    }
}

/* Makes the source a copy in memory of the sparse rows that are wanted. */
static void pick_from_disk(rowfit_batch *batch)
{
    rowfit_device *device = batch->device;
    if (batch->order)
        (void)rf_array_pick(batch->source, device->threads, batch->order + batch->first, batch->rows, &batch->picked,
                            &device->engine->failure);
    else
        (void)rf_array_load(batch->source, device->context, (rf_range){batch->first, batch->first + batch->rows},
                            &batch->picked, &device->engine->failure);
    batch->source = &batch->picked;
    batch->order = NULL;
    batch->first = 0;
    batch->is_run = false;
}

void rf_batch_load_from(rowfit_batch *batch, const rf_array *source, const uint32_t *order, size_t first, size_t count)
{
    rowfit_device *device = batch->device;
    const bool is_run = !order && source == batch->array;
    if (rf_device_status(device) != ROWFIT_OK ||
        (is_run && batch->is_run && batch->first == first && batch->rows == count))
        return;
    batch->source = source;
    batch->order = order;
    batch->first = first;
    batch->rows = count;
    batch->is_run = is_run;
    batch->has_squares = false;
    if (source->disk_values && source->sparse)
        pick_from_disk(batch);
    if (rf_device_status(device) == ROWFIT_OK && batch->is_sparse)
        load_sparse(batch, NULL);
    else if (rf_device_status(device) == ROWFIT_OK)
        load_dense(batch);
    if (rf_device_status(device) == ROWFIT_OK)
        (void)rf_array_status(source, &device->engine->failure);
    batch->rows = rf_device_status(device) == ROWFIT_OK ? count : 0;
}

rowfit_status rowfit_batch_load(rowfit_device *device, rowfit_batch *batch, const uint32_t *order, size_t first,
                                size_t count)
{
    bool fits = batch && batch->device == device && count > 0 && count <= batch->most_rows &&
                (order || first <= batch->array->rows - count);
    for (size_t i = 0; fits && order && i < count; i++)
        fits = order[first + i] < batch->array->rows;
    if (rf_device_accepts(device, __func__, fits, NULL, 0) && fits)
        rf_batch_load_from(batch, batch->array, order, first, count);
    return rf_device_status(device);
}

rowfit_buffer rowfit_batch_buffer(const rowfit_batch *batch)
{
    return batch ? (rowfit_buffer){batch->loaded.values, batch->rows, batch->array->columns, batch->loaded.stride}
                 : (rowfit_buffer){0};
}
