/* The numbers of a matrix, dense, in compressed sparse rows, or as shared embeddings. A zeroed array is dense and
 * empty. Whatever a function here leaves in an array, on success or failure, rf_array_release() releases. */
#ifndef RF_DATA_ARRAY_H
#define RF_DATA_ARRAY_H

#include <assert.h>

#include <rowfit/matrix.h>

#include "base/context.h"
#include "data/disk.h"
#include "data/embedded.h"
#include "kernels/kernels.h"

#define RF_MAX_ROWS ((size_t)UINT32_MAX)
#define RF_MAX_COLUMNS ((size_t)INT32_MAX)
#define RF_NO_COLUMN SIZE_MAX

enum { RF_BORROWS_STARTS = 1, RF_BORROWS_INDICES = 2, RF_BORROWS_VALUES = 4 /* Or the packed ones. */ };

/* Values are finite, but for a table's missing ones. A sparse row is tidy: its indices ascend, and it stores no zero.
 */
typedef struct {
    size_t rows, columns;
    bool sparse;
    uint64_t *starts; /* Sparse: rows + 1. */
    uint32_t *indices;
    float *values;    /* Dense: row after row, with no gaps. */
    unsigned borrows; /* What it may neither change nor free. */
    size_t start_capacity, index_capacity, value_capacity;
    /* A packed array has embeddings, halves or cells on disk in place of `values`. Read it through rows.h, or on disk
     * through blocks.h. A dense one may borrow means and deviations, by which each row is standardized as it is read.
     */
    rf_embedded *embedded;               /* Shared embeddings. A view may have more or fewer columns than they do. */
    uint16_t *halves;                    /* Floats of 16 bits, with the capacity of `values`. */
    rf_widening *widen;                  /* For those. */
    rf_disk *disk_values, *disk_indices; /* The starts of sparse rows stay in memory. */
    const float *means, *deviations;
} rf_array;

static inline bool rf_array_is_packed(const rf_array *array)
{
    return array->embedded || array->halves || array->disk_values;
}

/* The first failure to read its cells from disk, if there was one. They were then read as zeros. */
static inline rowfit_status rf_array_status(const rf_array *array, rowfit_error *error)
{
    const rowfit_status status = rf_disk_status(array->disk_values, error);
    return status == ROWFIT_OK ? rf_disk_status(array->disk_indices, error) : status;
}

typedef struct {
    uint32_t row, column;
    float value;
} rf_coordinate;

/* The cells that are stored above `row`, which may be the count of rows. Shared embeddings count as if expanded. */
static inline size_t rf_array_start(const rf_array *array, size_t row)
{
    return !array->sparse ? row * array->columns : row > 0 ? array->starts[row] : 0;
}

static inline size_t rf_array_cells(const rf_array *array)
{
    return rf_array_start(array, array->rows);
}

/* For an array that may be packed, as any caller's matrix may, use rf_array_read(). */
static inline rowfit_vector rf_array_row(const rf_array *array, size_t row)
{
    assert(!rf_array_is_packed(array));
    if (!array->sparse)
        return (rowfit_vector){NULL, array->values + row * array->columns, array->columns};
    size_t start = array->starts[row];
    return (rowfit_vector){array->indices + start, array->values + start, array->starts[row + 1] - start};
}

static inline size_t rf_vector_index(rowfit_vector vector, size_t at)
{
    return vector.indices ? vector.indices[at] : at;
}

/* How many of a sparse vector's indices are below `index`. */
size_t rf_vector_find(rowfit_vector vector, size_t index);

/* Lists up to `count` of the greatest cells that are not zero, greatest first. Returns how many there are. */
size_t rf_vector_top(rowfit_vector vector, size_t count, uint32_t *indices, float *values);

/* Refuses a shape past the limits, and one whose `cells` stored cells need more memory than the context allows. */
rowfit_status rf_array_check(const rowfit_context *context, bool sparse, uint64_t rows, uint64_t columns, double cells,
                             rowfit_error *error);

/* These check the shape, then allocate zeros. */
rowfit_status rf_array_create_dense(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                    rowfit_error *error);
rowfit_status rf_array_create_sparse(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                     size_t cells, rowfit_error *error);

/* The same for empty slots, if there is memory for so many `vectors` too. `columns` must be whole slots of `dim`. */
rowfit_status rf_array_create_embedded(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                       size_t dim, size_t vectors, rowfit_error *error);

/* Makes room for more rows and cells in a dense or sparse array that borrows nothing. */
rowfit_status rf_array_reserve(rf_array *array, size_t rows, size_t cells, rowfit_error *error);

/* Adds a row of either storage, which lies within the array's columns. */
rowfit_status rf_array_add_row(rf_array *array, rowfit_vector row, rowfit_error *error);

/* Adds all rows of `more`. Only a sparse array may be the narrower, and widens. Shared embeddings take only others of
 * the same slots and vector length. */
rowfit_status rf_array_append(rf_array *array, const rf_array *more, rowfit_error *error);

/* The same in two halves. The first leaves a gap in the cells; different gaps may be filled on different threads. */
rowfit_status rf_array_extend(rf_array *array, const rf_array *more, rf_range *gap, rowfit_error *error);
void rf_array_fill_gap(const rf_array *array, const rf_array *more, rf_range gap);

/* Some rows: of a range, all of them if `marks` is NULL, or else those where it equals `wanted`. */
typedef struct {
    rf_range range;
    const bool *marks;
    bool wanted;
    const uint64_t *picks; /* Row numbers that the range indexes, or NULL. */
} rf_row_choice;

/* Adds them to a dense or sparse array, as rf_array_read() gives them. */
rowfit_status rf_array_add_rows(rf_array *array, const rf_array *from, rf_row_choice rows, rowfit_error *error);

/* A copy of some rows in the same storage. Embeddings stay shared. */
rowfit_status rf_array_choose(const rf_array *from, rf_row_choice rows, rf_array *to, rowfit_error *error);

/* A copy of some rows as dense or sparse numbers, as rf_array_read() gives them. */
rowfit_status rf_array_copy_rows(const rf_array *from, const uint64_t *rows, size_t count, rf_array *to,
                                 rowfit_error *error);

/* As rf_array_choose(), for some slots of shared embeddings. */
rowfit_status rf_array_choose_slots(const rf_array *from, rf_row_choice rows, rf_range slots, rf_array *to,
                                    rowfit_error *error);

/* Makes the rows of a sparse array tidy, in place, from row `first` on. Repeats add up, in their order. */
rowfit_status rf_array_tidy(rf_array *array, size_t first, rowfit_error *error);

/* A tidy sparse array of entries, which lie within the shape. */
rowfit_status rf_array_from_entries(rf_array *array, const rowfit_context *context, size_t rows, size_t columns,
                                    const rf_coordinate *entries, size_t count, rowfit_error *error);

/* Keeps the storage, which is dense or sparse. The result may have more than RF_MAX_COLUMNS columns. Sparse rows need
 * not be tidy: if they only lack order, the result is. */
rowfit_status rf_array_transpose(const rf_array *from, const rowfit_context *context, rf_array *to,
                                 rowfit_error *error);

/* Refuses NaN and infinity, naming the first one's row and column. Rows count from `first_row`. */
rowfit_status rf_array_check_finite(const rf_array *array, size_t first_row, rowfit_error *error);

/* The same for an array that may lie on disk. */
rowfit_status rf_array_check_blocks(const rf_array *array, const rowfit_context *context, size_t first_row,
                                    rowfit_error *error);

rowfit_status rf_vector_check_finite(rowfit_vector cells, size_t row, rowfit_error *error);
bool rf_all_finite(const float *values, size_t count);

/* False if a value is NaN, or farther from 0 than `bound`. */
bool rf_all_within(const float *values, size_t count, float bound);

/* Counts the values that are not zero, subnormal ones included in any floating-point mode. */
size_t rf_count_nonzeros(const float *values, size_t count);

/* The two terms of a digest: the cells of the rows from `first_row` on, and the shape of the whole. A failure on disk
 * is left for rf_array_status(). */
uint64_t rf_array_digest(const rf_array *array, const rowfit_context *context, size_t first_row);
uint64_t rf_shape_digest(size_t rows, size_t columns);

/* The bytes of memory that it owns; and those of its values, whoever owns them. */
size_t rf_array_memory(const rf_array *array);
size_t rf_array_value_bytes(const rf_array *array);

/* The same numbers, all borrowed. */
rf_array rf_array_view(const rf_array *array);

/* Makes a view of dense or sparse numbers into a copy of them. */
rowfit_status rf_array_own(rf_array *array, const rowfit_context *context, rowfit_error *error);

/* Makes a packed array, or a view of one, into dense numbers of its own. It leaves any other as it is. */
rowfit_status rf_array_unpack(rf_array *array, rowfit_error *error);

/* Copies those of the `parts`, some of RF_BORROWS_*, that it borrows. A packed view becomes dense. */
rowfit_status rf_array_own_parts(rf_array *array, unsigned parts, const rowfit_context *context, rowfit_error *error);

void rf_array_release(rf_array *array);

#endif
