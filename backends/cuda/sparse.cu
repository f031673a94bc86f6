/* Kernels for sparse rows. */
#include "grid.h"

/* cuSPARSE's product of compressed rows may differ from run to run: by its documentation, and before CUDA 13.1 even
 * with the algorithm that should not. */
static __global__ void multiply_sparse(rf_sparse_buffer a, rf_product product)
{
    const size_t column = first_column();
    const rowfit_buffer b = product.b, c = product.c;
    for (size_t row = first_row(); column < c.columns && row < a.rows; row += row_step()) {
        float sum = 0, *out = c.values + row * c.stride + column;
        for (uint32_t at = a.starts[row], end = a.starts[row + 1]; at < end; at++)
            sum = fmaf(a.values[at], b.values[a.indices[at] * b.stride + column], sum);
        *out = product.alpha * sum + (product.beta != 0 ? product.beta * *out : 0);
    }
}

cudaError_t rf_cuda_multiply_sparse(cudaStream_t stream, const rf_sparse_buffer *a, const rf_product *product)
{
    const dim3 grid(blocks_for(product->c.columns, WARP, INT32_MAX), blocks_for(a->rows, WARPS, MOST_BLOCKS));
    multiply_sparse<<<grid, dim3(WARP, WARPS), 0, stream>>>(*a, *product);
    return cudaGetLastError();
}

static __global__ void sparse_moments(rf_sparse_buffer from, float *means, float *variances)
{
    const size_t row = first_column();
    if (row < from.rows)
        rf_sparse_moments(&from, row, means + row, variances + row);
}

cudaError_t rf_cuda_sparse_moments(cudaStream_t stream, const rf_sparse_buffer *from, float *means, float *variances)
{
    sparse_moments<<<blocks_for(from->rows, WARP, INT32_MAX), WARP, 0, stream>>>(*from, means, variances);
    return cudaGetLastError();
}
