#include "data/blocks.h"

#include <string.h>

#include "base/threads.h"
#include "cluster/collectives.h"

enum {
    BLOCKS_IN_MEMORY = 64, /* Of cells of four bytes: what a block becomes may be many times its size. */
    THREAD_CELLS = 1 << 20,
    PIECE_CELLS = 1 << 16, /* Enough to hide a system call, and little of a core's cache. */
    PREFETCH_GAP = 1 << 12,
    CURSOR_LEAD = 4, /* Blocks. */
};

size_t rf_block_cells_for(const rowfit_context *context)
{
    if (rf_alone(context)->forced_block_cells)
        return rf_alone(context)->forced_block_cells;
    const size_t fitting = (size_t)context->options.max_memory / BLOCKS_IN_MEMORY / sizeof(float);
    return RF_MIN(fitting, THREAD_CELLS * (size_t)context->options.threads);
}

/* A row's start takes the room of two cells. */
size_t rf_array_block_end(const rf_array *array, size_t first, size_t cells)
{
    const size_t limit = rf_array_start(array, first) + 2 * first + cells;
    size_t end = first + 1;
    for (size_t rest = array->rows - end; rest > 0; rest /= 2) {
        const size_t middle = end + rest / 2 + 1;
        end += rf_array_start(array, middle) + 2 * middle <= limit ? rest - rest / 2 : 0;
    }
    return end;
}

size_t rf_array_widest_row(const rf_array *array)
{
    size_t widest = array->sparse ? 0 : array->columns;
    for (size_t row = 0; array->sparse && row < array->rows; row++)
        widest = RF_MAX(widest, array->starts[row + 1] - array->starts[row]);
    return widest;
}

static void prefetch_cells(const rf_array *array, size_t begin, size_t end)
{
    rf_disk_prefetch(array->disk_values, begin, end - begin);
    if (array->sparse)
        rf_disk_prefetch(array->disk_indices, begin, end - begin);
}

/* Those that lie `lead` cells after a block's. */
static void prefetch_ahead(const rf_array *array, rf_range rows, size_t lead)
{
    const size_t begin = rf_array_start(array, rows.begin) + lead, end = rf_array_start(array, rows.end) + lead;
    if (rf_disk_is_cold(array->disk_values) && begin < rf_array_cells(array))
        prefetch_cells(array, begin, RF_MIN(end, rf_array_cells(array)));
}

void rf_array_prefetch(const rf_array *array, const uint32_t *rows, size_t count)
{
    if (!array->disk_values || !rf_disk_is_cold(array->disk_values))
        return;
    for (size_t i = 0; i < count;) {
        const size_t begin = rf_array_start(array, rows[i]);
        size_t end = begin;
        for (; i < count && rf_array_start(array, rows[i]) - end <= PREFETCH_GAP; i++)
            end = rf_array_start(array, rows[i] + (size_t)1);
        prefetch_cells(array, begin, end);
    }
}

static void standardize(const rf_array *array, size_t count, float *rows, size_t stride)
{
    for (size_t i = 0; array->means && i < count; i++)
        rf_standardize(rows + i * stride, array->columns, array->means, array->deviations);
}

/* Some rows of a block whose starts are set. The block's first is `first`. */
static void read_range(const rf_array *array, size_t first, rf_range rows, const rf_array *block)
{
    const size_t from = rf_array_start(array, first + rows.begin), to = rf_array_start(block, rows.begin);
    const size_t count = rf_array_start(block, rows.end) - to;
    rf_disk_read(array->disk_values, from, count, block->values + to);
    if (array->sparse)
        rf_disk_read(array->disk_indices, from, count, block->indices + to);
    standardize(array, rows.end - rows.begin, block->values + to, array->columns);
}

void rf_array_read_run(const rf_array *array, rf_range rows, float *out)
{
    rf_array block = {.columns = array->columns};
    block.values = out;
    read_range(array, rows.begin, (rf_range){0, rows.end - rows.begin}, &block);
}

static void shape_as_range(const rf_array *array, rf_range rows, rf_array *block)
{
    block->rows = rows.end - rows.begin;
    for (size_t i = 0; array->sparse && i <= block->rows; i++)
        block->starts[i] = array->starts[rows.begin + i] - array->starts[rows.begin];
}

static rowfit_status make_room(const rf_array *array, size_t rows, size_t cells, rf_array *block, rowfit_error *error)
{
    block->rows = 0;
    block->columns = array->columns;
    block->sparse = array->sparse;
    return rf_array_reserve(block, rows, cells, error);
}

typedef struct {
    const rf_array *array, *block;
    size_t first;
    const uint32_t *picks; /* Or NULL for the rows from `first` on. */
    size_t pieces;
} load_job;

static void read_picks(const rf_array *array, rf_disk *disk, const uint32_t *rows, size_t count, char *out,
                       size_t stride)
{
    rf_disk_reads reads;
    size_t size = 0;
    rf_disk_reads_begin(&reads, disk);
    for (size_t i = 0; i < count; i++) {
        const size_t start = rf_array_start(array, rows[i]), cells = rf_array_start(array, rows[i] + (size_t)1) - start;
        rf_disk_reads_add(&reads, start, cells, out + size);
        size += (array->sparse || i + 1 == count ? cells : stride) * sizeof(float);
    }
    if (!rf_disk_reads_end(&reads) && size > 0)
        memset(out, 0, size);
}

void rf_array_gather(const rf_array *array, const uint32_t *rows, size_t count, float *out, size_t stride)
{
    read_picks(array, array->disk_values, rows, count, (char *)out, stride);
    standardize(array, count, out, stride);
}

static void copy_picks(const rf_array *array, const uint32_t *picks, rf_range places, const rf_array *block)
{
    for (size_t place = places.begin; place < places.end; place++) {
        const size_t to = rf_array_start(block, place);
        const rowfit_vector own = rf_array_read(array, picks[place], block->values + to);
        if (own.count > 0 && !rf_array_is_packed(array))
            memcpy(block->values + to, own.values, own.count * sizeof *own.values);
        if (own.count > 0 && own.indices)
            memcpy(block->indices + to, own.indices, own.count * sizeof *own.indices);
    }
}

static void load_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const load_job *job = argument;
    const rf_array *array = job->array, *block = job->block;
    const rf_range rows = {rf_portion(block->rows, piece, job->pieces),
                           rf_portion(block->rows, piece + 1, job->pieces)};
    const size_t start = rf_array_start(block, rows.begin), count = rows.end - rows.begin;
    if (!job->picks) {
        read_range(array, job->first, rows, block);
        return;
    }
    if (!array->disk_values) {
        copy_picks(array, job->picks, rows, block);
        return;
    }
    rf_array_gather(array, job->picks + rows.begin, count, block->values + start, array->columns);
    if (array->sparse)
        read_picks(array, array->disk_indices, job->picks + rows.begin, count, (char *)(block->indices + start), 0);
}

static rowfit_status load(load_job job, size_t threads, rowfit_error *error)
{
    job.pieces = rf_divide_up(rf_array_cells(job.block), PIECE_CELLS);
    rf_parallel(RF_MIN(threads, job.pieces / 2), job.pieces, load_piece, &job);
    return rf_array_status(job.array, error);
}

rowfit_status rf_array_load(const rf_array *array, const rowfit_context *context, rf_range rows, rf_array *block,
                            rowfit_error *error)
{
    const size_t cells = rf_array_start(array, rows.end) - rf_array_start(array, rows.begin);
    rowfit_status status = make_room(array, rows.end - rows.begin, cells, block, error);
    if (status != ROWFIT_OK)
        return status;
    if (!array->disk_values)
        return rf_array_add_rows(block, array, (rf_row_choice){.range = rows}, error);
    shape_as_range(array, rows, block);
    prefetch_ahead(array, rows, cells);
    return load((load_job){array, block, .first = rows.begin}, (size_t)context->options.threads, error);
}

rowfit_status rf_array_pick(const rf_array *array, size_t threads, const uint32_t *rows, size_t count, rf_array *block,
                            rowfit_error *error)
{
    size_t cells = 0;
    for (size_t i = 0; i < count; i++)
        cells += rf_array_start(array, rows[i] + (size_t)1) - rf_array_start(array, rows[i]);
    const rowfit_status status = make_room(array, count, cells, block, error);
    if (status != ROWFIT_OK)
        return status;
    block->rows = count;
    for (size_t i = 0; array->sparse && i < count; i++)
        block->starts[i + 1] = block->starts[i] + array->starts[rows[i] + (size_t)1] - array->starts[rows[i]];
    rf_array_prefetch(array, rows, count);
    return load((load_job){array, block, .picks = rows}, threads, error);
}

rowfit_status rf_array_visit(const rf_array *array, const rowfit_context *context, rf_block_visitor *visit, void *job,
                             rowfit_error *error)
{
    if (!array->disk_values)
        return visit(job, array, 0, error);
    rf_array block = {0};
    rowfit_status status = ROWFIT_OK;
    for (size_t first = 0; first < array->rows && status == ROWFIT_OK; first += block.rows) {
        const rf_range rows = {first, rf_array_block_end(array, first, rf_block_cells_for(context))};
        status = rf_is_cancelled(context) ? rf_cancelled(error) : rf_array_load(array, context, rows, &block, error);
        if (status == ROWFIT_OK)
            status = visit(job, &block, first, error);
    }
    rf_array_release(&block);
    return status;
}

typedef struct {
    const rf_array *array;
    const rowfit_context *context;
    rf_block_visitor *visit;
    void *job;
    rowfit_error failure;
} relay_job;

static void carry_on(void *argument)
{
    relay_job *own = argument;
    (void)rf_array_visit(own->array, own->context, own->visit, own->job, &own->failure);
}

rowfit_status rf_array_relay(const rf_array *array, const rowfit_context *context, void *state, size_t size,
                             rf_block_visitor *visit, void *job, rowfit_error *error)
{
    relay_job own = {array, context, visit, .job = job};
    const rowfit_status status = rf_relay(context, state, size, carry_on, &own, error);
    return status == ROWFIT_OK ? rf_error_copy(error, &own.failure) : status;
}

double rf_row_cursor_memory(const rf_array *array, size_t widest)
{
    return (double)(RF_MIN(RF_MAX(widest, PIECE_CELLS), rf_array_cells(array)) * sizeof(float) * (1 + array->sparse));
}

rowfit_status rf_row_cursor_create(rf_row_cursor *cursor, const rf_array *array, size_t widest, rowfit_error *error)
{
    *cursor = (rf_row_cursor){.array = array};
    return make_room(array, RF_CURSOR_ROWS, RF_MAX(widest, PIECE_CELLS), &cursor->block, error);
}

void rf_row_cursor_release(rf_row_cursor *cursor)
{
    rf_array_release(&cursor->block);
}

static void move_to(rf_row_cursor *cursor, rf_range rows)
{
    cursor->first = rows.begin;
    shape_as_range(cursor->array, rows, &cursor->block);
    read_range(cursor->array, rows.begin, (rf_range){0, cursor->block.rows}, &cursor->block);
}

void rf_row_cursor_seek(rf_row_cursor *cursor, size_t row)
{
    if (row - cursor->first < cursor->block.rows)
        return;
    const size_t end = rf_array_block_end(cursor->array, row, PIECE_CELLS);
    const rf_range rows = {row, RF_MIN(end, (row / RF_CURSOR_ROWS + 1) * RF_CURSOR_ROWS)};
    prefetch_ahead(cursor->array, rows, (size_t)CURSOR_LEAD * PIECE_CELLS);
    move_to(cursor, rows);
}

rowfit_vector rf_row_cursor_read(rf_row_cursor *cursor, size_t row)
{
    if (row - cursor->first > cursor->block.rows)
        move_to(cursor, (rf_range){row, row + 1});
    rf_row_cursor_seek(cursor, row);
    return rf_array_row(&cursor->block, row - cursor->first);
}

/* Their starts are the caller's to add. */
static rowfit_status write_cells(const rf_array *array, const rf_array *more, rowfit_error *error)
{
    enum { WIDENED = 1 << 14 };
    const size_t cells = rf_array_cells(more);
    rowfit_status status = ROWFIT_OK;
    for (size_t first = 0; more->halves && first < cells && status == ROWFIT_OK; first += WIDENED) {
        float values[WIDENED];
        more->widen(more->halves + first, RF_MIN(cells - first, WIDENED), values);
        status = rf_disk_write(array->disk_values, values, RF_MIN(cells - first, WIDENED), error);
    }
    if (!more->halves)
        status = more->disk_values ? rf_disk_append(array->disk_values, more->disk_values, error)
                                   : rf_disk_write(array->disk_values, more->values, cells, error);
    if (status != ROWFIT_OK || !array->sparse)
        return status;
    return more->disk_indices ? rf_disk_append(array->disk_indices, more->disk_indices, error)
                              : rf_disk_write(array->disk_indices, more->indices, cells, error);
}

rowfit_status rf_array_append_on_disk(rf_array *array, const rf_array *more, rowfit_error *error)
{
    assert(array->sparse == more->sparse && (array->sparse || array->columns == more->columns));
    const size_t end = rf_array_cells(array);
    if (array->sparse &&
        !rf_reserve(&array->starts, &array->start_capacity, array->rows + more->rows + 1, sizeof *array->starts))
        return rf_out_of_memory(error);
    const rowfit_status status = write_cells(array, more, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t row = 0; array->sparse && row <= more->rows; row++)
        array->starts[array->rows + row] = end + rf_array_start(more, row);
    array->rows += more->rows;
    array->columns = RF_MAX(array->columns, more->columns);
    return ROWFIT_OK;
}

rowfit_status rf_array_spill(rf_array *array, const rowfit_context *context, rowfit_error *error)
{
    if (array->disk_values)
        return ROWFIT_OK;
    rf_array held = *array;
    *array = (rf_array){.columns = held.columns,
                        .sparse = held.sparse,
                        .disk_values = rf_disk_create(context),
                        .disk_indices = held.sparse ? rf_disk_create(context) : NULL};
    const rowfit_status status = array->disk_values && (!held.sparse || array->disk_indices)
                                     ? rf_array_append_on_disk(array, &held, error)
                                     : rf_out_of_memory(error);
    rf_array_release(&held);
    return status;
}
