/* Gram matrices a' a of many rows. cuBLAS's syrk takes longer for them than its full product, whose work this halves.
 * A block sums one tile of the lower half over one slice of the rows, and a second kernel adds up the slices. */
#include "grid.h"

#ifndef DEP
#define DEP 8
#endif
enum { TILE = 128, DEPTH = DEP, BLOCKS_PER_MULTIPROCESSOR = 2 };
enum { FEWEST_ROWS = 2048, FEWEST_COLUMNS = 3 * TILE, MOST_COLUMNS = 64 * TILE };
enum { MOST_SLICES = 64, SLICE_COST = 128 }; /* Storing and adding a slice takes about as long as so many rows. */

struct slicing {
    unsigned tiles, slices;
    size_t slice_rows;
};

/* The number of slices that leaves the least of the GPU idle. */
static slicing slicing_of(rowfit_buffer a, unsigned multiprocessors)
{
    const unsigned side = blocks_for(a.columns, TILE, INT32_MAX), tiles = side * (side + 1) / 2;
    slicing best = {};
    size_t least = SIZE_MAX;
    for (unsigned slices = 1; slices <= MOST_SLICES; slices++) {
        const size_t rows = (size_t)blocks_for(a.rows, slices * DEPTH, INT32_MAX) * DEPTH;
        const size_t cost =
            blocks_for(tiles * slices, BLOCKS_PER_MULTIPROCESSOR * multiprocessors, INT32_MAX) * (rows + SLICE_COST);
        if (cost < least) {
            least = cost;
            best = {tiles, blocks_for(a.rows, rows, slices), rows};
        }
    }
    return best;
}

/* Tiles are numbered row by row. */
static __device__ uint2 place_of(unsigned tile)
{
    unsigned row = 0;
    while (tile > row)
        tile -= ++row;
    return {row * TILE, tile * TILE};
}

/* Cells past the last column only reach sums that are not used. */
static __device__ float4 cells_at(const float *cells, bool is_inside)
{
    return is_inside ? *(const float4 *)cells : float4{};
}

/* A thread has two runs of four rows, half a tile apart, by the same of columns. */
static __global__ void __launch_bounds__(WARP *WARPS, BLOCKS_PER_MULTIPROCESSOR)
    sum_slices(rowfit_buffer a, unsigned slice_rows, float4 *partial)
{
    enum { LOADS = DEPTH / WARPS, FOURS = TILE / 4 };
    __shared__ float4 stages[2][2][DEPTH][FOURS]; /* Two in turn, each with the tile's rows and its columns. */
    const uint2 place = place_of(blockIdx.x);
    const size_t first = (size_t)blockIdx.y * slice_rows;
    const int rows = (int)min(a.rows - first, (size_t)slice_rows);
    const float *cells = a.values + (first + threadIdx.y) * a.stride + 4 * threadIdx.x;
    const bool has_cells[2] = {place.x + 4 * threadIdx.x < a.columns, place.y + 4 * threadIdx.x < a.columns};
    const unsigned down = threadIdx.y / 2 * 4 + threadIdx.x / 8, across = threadIdx.y % 2 * 8 + threadIdx.x % 8;
    float sums[8][8] = {};
    float4 next[LOADS][2];
    const auto load = [&](int row) {
#pragma unroll
        for (int i = 0; i < LOADS; i++, cells += WARPS * a.stride) {
            const bool has_row = row + i * WARPS + (int)threadIdx.y < rows;
            next[i][0] = cells_at(cells + place.x, has_row && has_cells[0]);
            next[i][1] = cells_at(cells + place.y, has_row && has_cells[1]);
        }
    };

    load(0);
    for (int row = 0, turn = 0; row < rows; row += DEPTH, turn ^= 1) {
#pragma unroll
        for (int i = 0; i < 2 * LOADS; i++)
            stages[turn][i % 2][i / 2 * WARPS + threadIdx.y][threadIdx.x] = next[i / 2][i % 2];
        __syncthreads();
        load(row + DEPTH);
#pragma unroll
        for (int at = 0; at < DEPTH; at++) {
            const float4 *x = stages[turn][0][at] + down, *y = stages[turn][1][at] + across;
            const float4 left[2] = {x[0], x[FOURS / 2]}, right[2] = {y[0], y[FOURS / 2]};
#pragma unroll
            for (int i = 0; i < 64; i++)
                sums[i / 8][i % 8] =
                    fmaf(((const float *)left)[i / 8], ((const float *)right)[i % 8], sums[i / 8][i % 8]);
        }
    }

    partial += ((size_t)blockIdx.x * gridDim.y + blockIdx.y) * TILE * FOURS;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const float *four = sums[i / 2] + i % 2 * 4;
        const unsigned row = i / 8 * (TILE / 2) + 4 * down + i / 2 % 4;
        partial[row * FOURS + i % 2 * (FOURS / 2) + across] = {four[0], four[1], four[2], four[3]};
    }
}

/* A block takes WARPS rows of a tile. */
static __global__ void add_slices(const float *partial, unsigned slices, rf_product product)
{
    const uint2 place = place_of(blockIdx.x);
    const size_t row = place.x + first_row();
    const float4 *fours = (const float4 *)(partial + ((size_t)blockIdx.x * slices * TILE + first_row()) * TILE);
    float sums[4] = {};
#pragma unroll 8
    for (unsigned slice = 0; slice < slices; slice++) {
        const float4 four = fours[slice * (TILE * TILE / 4) + threadIdx.x];
        sums[0] += four.x, sums[1] += four.y, sums[2] += four.z, sums[3] += four.w;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const size_t column = place.y + 4 * threadIdx.x + i;
        if (row < product.c.rows && column <= row) {
            float *out = product.c.values + row * product.c.stride + column;
            *out = product.alpha * sums[i] + (product.beta != 0 ? product.beta * *out : 0);
        }
    }
}

size_t rf_cuda_gram_scratch(const rf_product *product, unsigned multiprocessors)
{
    const rowfit_buffer a = product->a;
    if (!product->transpose_a || a.rows < FEWEST_ROWS || a.columns < FEWEST_COLUMNS || a.columns > MOST_COLUMNS ||
        (uintptr_t)a.values % sizeof(float4) != 0 || a.stride % 4 != 0)
        return 0;
    const slicing cut = slicing_of(a, multiprocessors);
    return (size_t)cut.tiles * cut.slices * TILE * TILE * sizeof(float);
}

cudaError_t rf_cuda_gram(cudaStream_t stream, const rf_product *product, unsigned multiprocessors, float *partial)
{
    const slicing cut = slicing_of(product->a, multiprocessors);
    const dim3 block(WARP, WARPS);
    sum_slices<<<dim3(cut.tiles, cut.slices), block, 0, stream>>>(product->a, (unsigned)cut.slice_rows,
                                                                  (float4 *)partial);
    add_slices<<<dim3(cut.tiles, TILE / WARPS), block, 0, stream>>>(partial, cut.slices, *product);
    return cudaGetLastError();
}

static __global__ void mirror(rowfit_buffer square)
{
    const size_t column = first_column();
    for (size_t row = first_row(); column < square.columns && row < column; row += row_step())
        square.values[row * square.stride + column] = square.values[column * square.stride + row];
}

cudaError_t rf_cuda_mirror(cudaStream_t stream, rowfit_buffer square)
{
    const dim3 grid(blocks_for(square.columns, WARP, INT32_MAX), blocks_for(square.rows, WARPS, MOST_BLOCKS));
    mirror<<<grid, dim3(WARP, WARPS), 0, stream>>>(square);
    return cudaGetLastError();
}
