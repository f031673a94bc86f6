#include "data/dense.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "kernels/kernels.h"

size_t rf_dense_stride(size_t columns)
{
    return rf_divide_up(columns, RF_LANES) * RF_LANES;
}

rowfit_status rf_dense_create(rf_dense *matrix, size_t first_row, size_t rows, size_t columns, rowfit_error *error)
{
    *matrix = (rf_dense){.first_row = first_row, .rows = rows, .columns = columns};
    if (columns > INT32_MAX)
        return rf_fail(error, ROWFIT_E_LIMIT, "a matrix may have at most %d columns", INT32_MAX);
    matrix->stride = rf_dense_stride(columns);
    matrix->values = rf_alloc_aligned(rows, matrix->stride * sizeof(float));
    if (!matrix->values)
        return rf_out_of_memory(error);
    memset(matrix->values, 0, rows * matrix->stride * sizeof(float));
    return ROWFIT_OK;
}

void rf_dense_release(rf_dense *matrix)
{
    free(matrix->values);
    *matrix = (rf_dense){0};
}

rf_dense rf_dense_view(const rf_dense *matrix, size_t begin, size_t end)
{
    assert(matrix->first_row <= begin && begin <= end && end <= matrix->first_row + matrix->rows);
    rf_dense view = *matrix;
    view.values += (begin - matrix->first_row) * matrix->stride;
    view.first_row = begin;
    view.rows = end - begin;
    return view;
}
