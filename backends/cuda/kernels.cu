/* A block of threads is a warp along a row, by some rows. No kernel uses atomics, so every sum has one order. */
#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#include "kernels.h"

enum { WARP = 32, WARPS = 8, MOST_BLOCKS = 65535, MOST_BANDS = 256, BAND_ROWS = 64, COLUMNS_PER_THREAD = 8 };

static unsigned blocks_for(size_t count, size_t each, size_t most)
{
    size_t blocks = (count + each - 1) / each;
    return (unsigned)(blocks < most ? blocks : most);
}

static __device__ float cell_of(rf_operand operand, size_t row, size_t column)
{
    return operand.values ? operand.values[row * operand.row_step + column * operand.column_step] : 0;
}

static __device__ float value_at(const rf_map &map, rf_formula formula, size_t row, size_t column)
{
    float x = cell_of(map.x, map.x_rows ? map.x_rows[row] : row, column);
    return rf_cell_value(formula, x, cell_of(map.y, row, column), (uint32_t)column);
}

static __device__ size_t first_column()
{
    return (size_t)blockIdx.x * WARP + threadIdx.x;
}

static __device__ size_t first_row()
{
    return (size_t)blockIdx.y * WARPS + threadIdx.y;
}

static __global__ void map_cells(rf_map map, rowfit_buffer out)
{
    for (size_t row = first_row(); row < map.rows; row += (size_t)gridDim.y * WARPS) {
        const rf_formula formula = rf_formula_of_row(&map, row);
        for (size_t column = first_column(); column < map.columns; column += (size_t)gridDim.x * WARP)
            out.values[row * out.stride + column] = value_at(map, formula, row, column);
    }
}

cudaError_t rf_cuda_map(cudaStream_t stream, const rf_map *map, rowfit_buffer out)
{
    const dim3 grid(blocks_for(map->columns, WARP * COLUMNS_PER_THREAD, MOST_BLOCKS),
                    blocks_for(map->rows, WARPS, MOST_BLOCKS));
    map_cells<<<grid, dim3(WARP, WARPS), 0, stream>>>(*map, out);
    return cudaGetLastError();
}

static __global__ void sum_rows(rf_map map, rf_reduction sums)
{
    for (size_t row = first_row(); row < map.rows; row += (size_t)gridDim.y * WARPS) {
        const rf_formula formula = rf_formula_of_row(&map, row);
        double sum = 0;
        for (size_t column = threadIdx.x; column < map.columns; column += WARP)
            sum += value_at(map, formula, row, column);
        for (int apart = WARP / 2; apart > 0; apart /= 2)
            sum += __shfl_down_sync(0xffffffff, sum, apart);
        if (threadIdx.x == 0)
            rf_reduction_put(&sums, row, sum);
    }
}

static __global__ void sum_bands(rf_map map, double *partial)
{
    __shared__ double shares[WARPS][WARP];
    const size_t column = first_column();
    double sum = 0;
    for (size_t row = first_row(); column < map.columns && row < map.rows; row += (size_t)gridDim.y * WARPS)
        sum += value_at(map, rf_formula_of_row(&map, row), row, column);
    shares[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0 || column >= map.columns)
        return;
    for (int warp = 1; warp < WARPS; warp++)
        sum += shares[warp][threadIdx.x];
    partial[blockIdx.y * map.columns + column] = sum;
}

static __global__ void add_bands(const double *partial, size_t bands, size_t columns, rf_reduction sums)
{
    const size_t column = first_column();
    if (column >= columns)
        return;
    double sum = 0;
    for (size_t band = 0; band < bands; band++)
        sum += partial[band * columns + column];
    rf_reduction_put(&sums, column, sum);
}

size_t rf_cuda_sum_scratch(const rf_map *map, const rf_reduction *sums)
{
    return sums->of_rows ? 0 : blocks_for(map->rows, BAND_ROWS, MOST_BANDS) * map->columns;
}

cudaError_t rf_cuda_sum(cudaStream_t stream, const rf_map *map, const rf_reduction *sums, double *partial)
{
    const dim3 grid(blocks_for(map->columns, WARP, INT32_MAX), blocks_for(map->rows, BAND_ROWS, MOST_BANDS));
    if (sums->of_rows) {
        sum_rows<<<dim3(1, blocks_for(map->rows, WARPS, MOST_BLOCKS)), dim3(WARP, WARPS), 0, stream>>>(*map, *sums);
    } else {
        sum_bands<<<grid, dim3(WARP, WARPS), 0, stream>>>(*map, partial);
        add_bands<<<grid.x, WARP, 0, stream>>>(partial, grid.y, map->columns, *sums);
    }
    return cudaGetLastError();
}

static __global__ void mirror(rowfit_buffer square)
{
    const size_t column = first_column();
    for (size_t row = first_row(); column < square.columns && row < column; row += (size_t)gridDim.y * WARPS)
        square.values[row * square.stride + column] = square.values[column * square.stride + row];
}

cudaError_t rf_cuda_mirror(cudaStream_t stream, rowfit_buffer square)
{
    const dim3 grid(blocks_for(square.columns, WARP, INT32_MAX), blocks_for(square.rows, WARPS, MOST_BLOCKS));
    mirror<<<grid, dim3(WARP, WARPS), 0, stream>>>(square);
    return cudaGetLastError();
}

static __global__ void check_factor(rowfit_buffer factor, rf_factor_status *status)
{
    const size_t row = first_column();
    if (row < factor.rows && (status->info != 0 || !isfinite(factor.values[row * (factor.stride + 1)])))
        status->has_failed = 1;
}

cudaError_t rf_cuda_check_factor(cudaStream_t stream, rowfit_buffer factor, rf_factor_status *status)
{
    check_factor<<<blocks_for(factor.rows, WARP, INT32_MAX), WARP, 0, stream>>>(factor, status);
    return cudaGetLastError();
}

/* cuSPARSE's product of compressed rows may differ from run to run: by its documentation, and before CUDA 13.1 even
 * with the algorithm that should not. */
static __global__ void multiply_sparse(rf_sparse_buffer a, rf_product product)
{
    const size_t column = first_column();
    const rowfit_buffer b = product.b, c = product.c;
    for (size_t row = first_row(); column < c.columns && row < a.rows; row += (size_t)gridDim.y * WARPS) {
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
