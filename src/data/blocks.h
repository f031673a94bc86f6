/* Going through an array that may lie on disk, a block of rows at a time. An array in memory is its own only block. */
#ifndef RF_DATA_BLOCKS_H
#define RF_DATA_BLOCKS_H

#include "data/rows.h"

/* The part of --max-memory that rows may take. The others go to disk. */
static inline double rf_row_memory_budget(const rowfit_context *context)
{
    return rf_alone(context)->forced_block_cells ? 0 : (double)context->options.max_memory / 2;
}

/* The cells of one block of a pass. */
size_t rf_block_cells_for(const rowfit_context *context);

/* Where a block that starts at `first` ends: after `cells` cells, or one row. */
size_t rf_array_block_end(const rf_array *array, size_t first, size_t cells);

/* Replaces the rows of `block`, which is zeroed or has been filled so, by dense or sparse copies of some rows. */
rowfit_status rf_array_load(const rf_array *array, const rowfit_context *context, rf_range rows, rf_array *block,
                            rowfit_error *error);

/* `first` is the number of the block's first row. */
typedef rowfit_status rf_block_visitor(void *job, const rf_array *block, size_t first, rowfit_error *error);

/* Visits the blocks in order, on the calling thread. */
rowfit_status rf_array_visit(const rf_array *array, const rowfit_context *context, rf_block_visitor *visit, void *job,
                             rowfit_error *error);

/* The same on each process in turn, which carries on with `state` as in rf_relay(). Collective. */
rowfit_status rf_array_relay(const rf_array *array, const rowfit_context *context, void *state, size_t size,
                             rf_block_visitor *visit, void *job, rowfit_error *error);

/* Reads dense rows from disk to `out`, `stride` apart. It is fastest if they ascend. */
void rf_array_gather(const rf_array *array, const uint32_t *rows, size_t count, float *out, size_t stride);

/* The same for rows that follow one another, with no gaps between them. */
void rf_array_read_run(const rf_array *array, rf_range rows, float *out);

/* As rf_array_load(), for any rows. */
rowfit_status rf_array_pick(const rf_array *array, size_t threads, const uint32_t *rows, size_t count, rf_array *block,
                            rowfit_error *error);

/* Starts reading some rows into the page cache. */
void rf_array_prefetch(const rf_array *array, const uint32_t *rows, size_t count);

/* One thread's place in an array on disk. A zeroed one may be released. */
typedef struct {
    _Alignas(RF_CACHE_LINE) const rf_array *array;
    rf_array block;
    size_t first;
} rf_row_cursor;

/* No block of a cursor crosses a multiple of so many rows, so a thread reads nothing of another's piece. */
enum { RF_CURSOR_ROWS = 1024 };

/* Its blocks have room for rows of up to `widest` cells. Release it whether or not this succeeds. */
rowfit_status rf_row_cursor_create(rf_row_cursor *cursor, const rf_array *array, size_t widest, rowfit_error *error);
double rf_row_cursor_memory(const rf_array *array, size_t widest);
void rf_row_cursor_release(rf_row_cursor *cursor);

/* Makes the block one that has `row`, and those after it. */
void rf_row_cursor_seek(rf_row_cursor *cursor, size_t row);

/* It reads ahead only while the rows follow one another. */
rowfit_vector rf_row_cursor_read(rf_row_cursor *cursor, size_t row);

/* The most cells that a row stores. */
size_t rf_array_widest_row(const rf_array *array);

/* Moves the cells of an array that borrows nothing to a temporary file. Rows that are appended then go there too. */
rowfit_status rf_array_spill(rf_array *array, const rowfit_context *context, rowfit_error *error);

/* What rf_array_append() does to an array on disk. `more` has the same storage, and is anywhere. */
rowfit_status rf_array_append_on_disk(rf_array *array, const rf_array *more, rowfit_error *error);

#endif
