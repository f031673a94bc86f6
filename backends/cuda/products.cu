/* Products that need half of the work: symmetric ones, and those with a triangular matrix. At the sizes of training,
 * cuBLAS's routines for them take longer than its full product. A block sums one tile of the result over one slice of
 * the inner dimension, and a second kernel adds up the slices. */
#include "grid.h"

enum { TILE = 128, FOURS = TILE / 4, DEPTH = 16, BLOCKS_PER_MULTIPROCESSOR = 2 };
enum { FEWEST_SIDE = 3 * TILE, MOST_TILES = 2048 };
enum { MOST_SLICES = 32, SLICE_COST = 48 }; /* Storing and adding a slice takes about as long as so much depth. */

typedef rf_half_work_plan plan;

/* A tile's first row and column, and the slices in which it has any work. */
struct tile_work {
    unsigned row, column, first_slice, end_slice;
};

static __host__ __device__ tile_work work_of(const plan &own, unsigned down, unsigned across)
{
    const unsigned row = down * TILE, column = across * TILE;
    const unsigned begin = own.kind == RF_RIGHT_IS_LOWER ? column : own.product.is_upper ? row : 0;
    const unsigned end = own.kind == RF_RIGHT_IS_UPPER && column + TILE < own.depth ? column + TILE : own.depth;
    if (own.kind == RF_SYMMETRIC && column > row)
        return {};
    return {row, column, begin / own.slice_depth, (end - 1) / own.slice_depth + 1};
}

static bool is_aligned(rowfit_buffer buffer)
{
    return (uintptr_t)buffer.values % sizeof(float4) == 0 && buffer.stride % 4 == 0;
}

static size_t busy_blocks(const plan &own)
{
    size_t blocks = 0;
    for (unsigned down = 0; down < own.tiles_down; down++) {
        for (unsigned across = 0; across < own.tiles_across; across++) {
            const tile_work work = work_of(own, down, across);
            blocks += work.end_slice - work.first_slice;
        }
    }
    return blocks;
}

/* With the slices that leave the least of the GPU idle. */
plan rf_cuda_plan_half_work(const rf_product *product, rf_half_work kind, unsigned multiprocessors)
{
    const rowfit_buffer a = product->a, c = product->c;
    plan own = {*product,
                kind,
                (unsigned)(product->transpose_a ? a.rows : a.columns),
                0,
                0,
                blocks_for(c.rows, TILE, INT32_MAX),
                blocks_for(c.columns, TILE, INT32_MAX),
                0};
    plan best = own;
    if (a.rows < FEWEST_SIDE || a.columns < FEWEST_SIDE || !is_aligned(a) || !is_aligned(product->b))
        return best;
    const size_t tiles = (size_t)own.tiles_down * own.tiles_across;
    size_t least = SIZE_MAX;
    for (unsigned slices = 1; slices <= MOST_SLICES && slices * tiles <= MOST_TILES; slices++) {
        own.slice_depth = blocks_for(own.depth, slices * DEPTH, INT32_MAX) * DEPTH;
        own.slices = blocks_for(own.depth, own.slice_depth, slices);
        own.scratch = tiles * own.slices * TILE * TILE * sizeof(float);
        if (own.slices < slices)
            continue;
        const size_t waves = blocks_for(busy_blocks(own), BLOCKS_PER_MULTIPROCESSOR * multiprocessors, INT32_MAX);
        const size_t cost = waves * (own.slice_depth + SLICE_COST);
        if (cost < least) {
            least = cost;
            best = own;
        }
    }
    return best;
}

/* DEPTH steps of an operand, for each row or column of the tile. The padding spreads a step's cells over the banks. */
typedef float4 stage[DEPTH][FOURS + 1];

/* Brings an operand to the stages by way of a thread's registers. The inner dimension runs DOWN its rows, or along
 * them. Cells past the edge of the result only reach sums that are not used. */
template <bool DOWN> struct reader {
    const float *cells;
    size_t apart; /* Its two loads. */
    int places_left;
    float4 fours[2];

    static __device__ int place(int i)
    {
        return DOWN ? 4 * threadIdx.x : threadIdx.y * 8 + threadIdx.x / 4 + i * (TILE / 2);
    }

    static __device__ int step(int i)
    {
        return DOWN ? threadIdx.y + i * WARPS : threadIdx.x % 4 * 4;
    }

    __device__ reader(rowfit_buffer from, size_t first_place, size_t first_step)
    {
        const size_t own_place = first_place + place(0), own_step = first_step + step(0);
        cells = from.values + (DOWN ? own_step * from.stride + own_place : own_place * from.stride + own_step);
        apart = (DOWN ? WARPS : TILE / 2) * from.stride;
        places_left = (int)((DOWN ? from.columns : from.rows) - first_place);
    }

    __device__ void load(int steps_left)
    {
#pragma unroll
        for (int i = 0; i < 2; i++)
            fours[i] = place(i) < places_left && step(i) < steps_left ? *(const float4 *)(cells + i * apart) : float4{};
        cells += DOWN ? 2 * apart : DEPTH;
    }

    __device__ void store(stage &to, int steps_left) const
    {
#pragma unroll
        for (int i = 0; i < 2 && DOWN; i++)
            to[step(i)][threadIdx.x] = fours[i];
#pragma unroll
        for (int i = 0; i < 8 && !DOWN; i++)
            ((float *)to[step(0) + i % 4])[place(i / 4)] = step(0) + i % 4 < steps_left ? ((const float *)fours)[i] : 0;
    }
};

static __device__ size_t tile_of_block()
{
    return (size_t)blockIdx.y * gridDim.x + blockIdx.x;
}

/* A thread has two runs of four rows, half a tile apart, by the same of columns. */
template <bool LEFT_DOWN, bool RIGHT_DOWN>
static __global__ void __launch_bounds__(WARP *WARPS, BLOCKS_PER_MULTIPROCESSOR) sum_slices(plan own, float4 *partial)
{
    __shared__ stage stages[2][2]; /* Two in turn, of each operand. */
    const tile_work work = work_of(own, blockIdx.y, blockIdx.x);
    const unsigned slice = blockIdx.z, first = slice * own.slice_depth;
    if (slice < work.first_slice || slice >= work.end_slice)
        return;
    const unsigned down = threadIdx.y / 2 * 4 + threadIdx.x / 8, across = threadIdx.y % 2 * 8 + threadIdx.x % 8;
    reader<LEFT_DOWN> left(own.product.a, work.row, first);
    reader<RIGHT_DOWN> right(own.product.b, work.column, first);
    float sums[8][8] = {};
    int steps = (int)min(own.depth - first, own.slice_depth);
    left.load(steps);
    right.load(steps);
    for (int turn = 0; steps > 0; turn ^= 1) {
        left.store(stages[turn][0], steps);
        right.store(stages[turn][1], steps);
        __syncthreads();
        steps -= DEPTH;
        left.load(steps);
        right.load(steps);
#pragma unroll
        for (int at = 0; at < DEPTH; at++) {
            const float4 *x = stages[turn][0][at] + down, *y = stages[turn][1][at] + across;
            const float4 rows[2] = {x[0], x[FOURS / 2]}, columns[2] = {y[0], y[FOURS / 2]};
#pragma unroll
            for (int i = 0; i < 64; i++)
                sums[i / 8][i % 8] =
                    fmaf(((const float *)rows)[i / 8], ((const float *)columns)[i % 8], sums[i / 8][i % 8]);
        }
    }

    partial += (tile_of_block() * own.slices + slice) * TILE * FOURS;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const float *four = sums[i / 2] + i % 2 * 4;
        const unsigned row = i / 8 * (TILE / 2) + 4 * down + i / 2 % 4;
        partial[row * FOURS + i % 2 * (FOURS / 2) + across] = {four[0], four[1], four[2], four[3]};
    }
}

/* A block takes a square of WARP by WARP cells, four to a thread, so that it writes their mirror image in runs too. */
static __global__ void add_slices(plan own, const float4 *partial)
{
    enum { SQUARES = TILE / WARP };
    __shared__ float square[WARP][WARP + 1];
    const tile_work work = work_of(own, blockIdx.y, blockIdx.x);
    const unsigned top = blockIdx.z / SQUARES * WARP, left = blockIdx.z % SQUARES * WARP;
    const unsigned down = threadIdx.y * 4 + threadIdx.x / 8, across = threadIdx.x % 8 * 4;
    const bool is_symmetric = own.kind == RF_SYMMETRIC;
    const rowfit_buffer c = own.product.c;
    if (work.end_slice == 0 || (is_symmetric && work.column + left > work.row + top))
        return;
    partial += (tile_of_block() * own.slices * TILE + top + down) * FOURS + (left + across) / 4;
    float sums[4] = {};
#pragma unroll 8
    for (unsigned slice = work.first_slice; slice < work.end_slice; slice++) {
        const float4 four = partial[slice * TILE * FOURS];
        sums[0] += four.x, sums[1] += four.y, sums[2] += four.z, sums[3] += four.w;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const size_t row = work.row + top + down, column = work.column + left + across + i;
        float *out = c.values + row * c.stride + column;
        if (row < c.rows && column < c.columns && !(is_symmetric && column > row))
            square[down][across + i] = *out =
                own.product.alpha * sums[i] + (own.product.beta != 0 ? own.product.beta * *out : 0);
    }
    __syncthreads();
    for (unsigned at = threadIdx.y; is_symmetric && at < WARP; at += WARPS) {
        const size_t row = work.column + left + at, column = work.row + top + threadIdx.x;
        if (row < column && column < c.columns)
            c.values[row * c.stride + column] = square[threadIdx.x][at];
    }
}

cudaError_t rf_cuda_half_work(cudaStream_t stream, const plan *chosen, void *partial)
{
    const plan &own = *chosen;
    const rf_product *product = &own.product;
    const auto kernel = product->transpose_a   ? sum_slices<true, true>
                        : product->transpose_b ? sum_slices<false, false>
                                               : sum_slices<false, true>;
    const dim3 block(WARP, WARPS);
    kernel<<<dim3(own.tiles_across, own.tiles_down, own.slices), block, 0, stream>>>(own, (float4 *)partial);
    add_slices<<<dim3(own.tiles_across, own.tiles_down, TILE * TILE / (WARP * WARP)), block, 0, stream>>>(
        own, (const float4 *)partial);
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
