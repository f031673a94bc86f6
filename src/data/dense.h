/* A dense matrix, or a view of some of its rows. Either is addressed by global row number. */
#ifndef RF_DATA_DENSE_H
#define RF_DATA_DENSE_H

#include <assert.h>

#include <rowfit/base.h>

typedef struct {
    float *values;
    size_t first_row, rows;
    size_t columns;
    size_t stride; /* `columns` rounded up to whole vectors; the rest of a row is zeros. */
} rf_dense;

size_t rf_dense_stride(size_t columns);

/* Allocates zeros for the rows from `first_row` on. Release it with rf_dense_release(). */
rowfit_status rf_dense_create(rf_dense *matrix, size_t first_row, size_t rows, size_t columns, rowfit_error *error);
void rf_dense_release(rf_dense *matrix);

static inline float *rf_dense_row(const rf_dense *matrix, size_t row)
{
    assert(row - matrix->first_row < matrix->rows);
    return matrix->values + (row - matrix->first_row) * matrix->stride;
}

/* The rows from `begin` up to `end`, under the same numbers. It borrows them: do not release it. */
rf_dense rf_dense_view(const rf_dense *matrix, size_t begin, size_t end);

#endif
