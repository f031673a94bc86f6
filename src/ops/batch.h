/* Rows of an array on a device. Dense rows are centred as they are loaded, and sparse ones within each product. */
#ifndef RF_OPS_BATCH_H
#define RF_OPS_BATCH_H

#include "data/array.h"
#include "ops/device.h"

enum { RF_SPARSE_BATCH_WORDS = 4 }; /* For each cell: its index and its value, by rows and by columns. */

typedef unsigned rf_batch_mode;
enum {
    RF_BATCH_AS_FITS = 0,
    RF_BATCH_FILLED = 1,   /* Sparse rows become dense. */
    RF_BATCH_KEPT = 2,     /* The device keeps the whole of a dense array, even if it is the CPU. */
    RF_BATCH_ONCE = 4,     /* It keeps none of it, since each row is loaded only once. */
    RF_BATCH_OF_SHARD = 8, /* The rows of other processes may be loaded too. Creating such a batch is collective. */
};

/* A sparse buffer with its capacity, and where it is put together. On the CPU they are the same memory. */
typedef struct {
    rf_sparse_buffer buffer, staged;
    size_t capacity;
} rf_sparse_scratch;

struct rowfit_batch {
    rowfit_device *device;
    const rf_array *array;
    const rf_array *source; /* Of the rows that are loaded, in `order`, from `first` on. */
    const uint32_t *order;
    rf_array picked;        /* Sparse rows from disk. */
    bool is_sparse, is_run; /* The rows that are loaded follow one another, from `first` on. */
    size_t most_rows, first, rows;
    float *centre; /* Subtracted from each row, or NULL. */
    rowfit_buffer centre_buffer;
    /* NULL, or the centre of each sparse column that every row stores, which is taken off its cells as they are loaded
     * and is 0 in `centre_buffer`. Only such a column's mean can be so far above its deviation that products lose it.
     */
    float *shifts;
    rowfit_buffer workspace, whole, loaded; /* Dense. */
    float *staged;
    uint32_t *picks;
    rf_sparse_scratch by_row, by_column;
    rowfit_buffer squares; /* The mean square of each column, */
    bool has_squares;      /* once they have been asked for since the rows were loaded. */
};

rowfit_batch *rf_batch_create(rowfit_device *device, const rf_array *array, size_t most_rows, const float *centre,
                              rf_batch_mode mode);

/* As rowfit_batch_load(), with no checks, from any array with the columns and storage of the batch's own. */
void rf_batch_load_from(rowfit_batch *batch, const rf_array *source, const uint32_t *order, size_t first, size_t count);

/* Loads the sparse rows that `clean` has just been given, with a map of dropout applied to their stored cells. */
void rf_batch_load_dropped(rowfit_batch *batch, const rowfit_batch *clean, const rf_map *noise);

/* A vector with the mean square of each column, which lasts until other rows are loaded. */
rowfit_buffer rf_batch_squares(rowfit_batch *batch);

#endif
