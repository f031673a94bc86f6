/* A Cholesky factor L and its transposed inverse U, in one kernel. The time goes into a chain of short steps, one for
 * each column of tiles, so blocks hand tiles to each other directly and nothing is launched between the steps.
 *
 * Put the identity below A. Since L L' = A and U L' = I, one rule gives a tile in column j of either:
 *   tile = (what was there - its row's earlier tiles times those of L's row j, transposed) L[j][j]'^-1
 * Each task finds L[j][j] for itself, which is sooner than waiting for it. Blocks take the tasks in an order in which
 * each waits only for earlier ones, so they end however few of them run at once. */
#include "grid.h"

enum { TILE = WARP, MOST_TILES = RF_MOST_FACTOR_SIDE / TILE };

#ifndef BPS
#define BPS 3
#endif
enum { TILE_WARPS = 4, LOADS = TILE / TILE_WARPS, BLOCKS_PER_MULTIPROCESSOR = BPS };

/* Each in a cache line of its own, since many blocks poll it. */
struct alignas(128) counter {
    unsigned value;
};

struct progress {
    counter tasks;                /* That blocks have taken. */
    counter rows[2 * MOST_TILES]; /* For each row of L and then of U, the column after its last finished tile. */
};

/* The diagonal tile above the task's own. Their rows are padded to lie in different banks. */
typedef float4 panel[2 * TILE][TILE / 4 + 1];

struct task {
    rowfit_buffer to;
    unsigned row, column; /* In tiles. */
    unsigned first;       /* The column where its row's zeros end. */
    bool is_inverse;
    unsigned counter;
};

/* A column's tasks are the tiles of L below the diagonal, those of U, and last the diagonal, which they all read. */
static __device__ task task_at(const rf_cholesky &factor, unsigned tiles, unsigned column, unsigned place)
{
    const unsigned below = tiles - 1 - column;
    if (place < below || place == tiles) {
        const unsigned row = place < below ? column + 1 + place : column;
        return {factor.lower, row, column, 0, false, row};
    }
    return {factor.inverse, place - below, column, place - below, true, MOST_TILES + place - below};
}

static __device__ unsigned await(const counter *row, unsigned columns)
{
    unsigned done = 0;
    while ((done = *(const volatile unsigned *)&row->value) < columns)
        __nanosleep(20);
    __threadfence();
    return done;
}

/* Past the cache of the multiprocessor, which does not see what other blocks write. */
static __device__ float cell_at(rowfit_buffer from, unsigned row, unsigned column)
{
    return row < from.rows && column < from.rows ? __ldcg(from.values + row * from.stride + column) : 0;
}

/* A thread's cells of a task's panel in some column of tiles. */
static __device__ void load(rowfit_buffer lower, const task &own, unsigned column, float (&cells)[2 * LOADS])
{
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        const unsigned row = threadIdx.y + i * TILE_WARPS;
        cells[i] = cell_at(lower, own.column * TILE + row, column * TILE + threadIdx.x);
        cells[LOADS + i] = column < own.first ? 0 : cell_at(own.to, own.row * TILE + row, column * TILE + threadIdx.x);
    }
}

/* In a product a thread has four rows of the panel, 16 apart, by four columns, 8 apart. */
static __device__ unsigned product_row(int i)
{
    return threadIdx.y * 4 + threadIdx.x / 8 + 16 * i;
}

static __device__ unsigned product_column(int j)
{
    return threadIdx.x % 8 + 8 * j;
}

/* Past the end of the matrix, the diagonal tile goes on as the identity. */
static __device__ void start_sums(rowfit_buffer lower, const task &own, float (&sums)[4][4])
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const bool is_own = i >= 2;
        const unsigned row = (is_own ? own.row : own.column) * TILE + product_row(i) % TILE;
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const unsigned column = own.column * TILE + product_column(j);
            const bool is_given = !(is_own && own.is_inverse) && row < lower.rows && column <= row;
            sums[i][j] = is_given ? cell_at(lower, row, column) : row == column;
        }
    }
}

static __device__ void subtract_product(const panel &tiles, float (&sums)[4][4])
{
#pragma unroll 2
    for (int at = 0; at < TILE / 4; at++) {
        float4 rows[4], columns[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            rows[i] = tiles[product_row(i)][at];
            columns[i] = tiles[product_column(i)][at];
        }
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const float4 a = rows[i / 4], b = columns[i % 4];
            float &sum = sums[i / 4][i % 4];
            sum = fmaf(-a.w, b.w, fmaf(-a.z, b.z, fmaf(-a.y, b.y, fmaf(-a.x, b.x, sum))));
        }
    }
}

static __device__ void subtract_earlier_columns(rowfit_buffer lower, const task &own, const progress *done,
                                                panel &tiles, float (&sums)[4][4])
{
    __shared__ unsigned ready[2];
    for (unsigned column = 0; column < own.column;) {
        if (threadIdx.x == 0 && threadIdx.y == 0)
            ready[0] = await(done->rows + own.column, column + 1);
        if (threadIdx.x == 0 && threadIdx.y == 1)
            ready[1] = column < own.first ? own.first : await(done->rows + own.counter, column + 1);
        __syncthreads();
        const unsigned end = min(min(ready[0], ready[1]), own.column);
        float cells[2 * LOADS];
        load(lower, own, column, cells);
        for (; column < end; column++) {
#pragma unroll
            for (int i = 0; i < 2 * LOADS; i++)
                ((float *)tiles[threadIdx.y + i * TILE_WARPS])[threadIdx.x] = cells[i];
            __syncthreads();
            if (column + 1 < end)
                load(lower, own, column + 1, cells);
            subtract_product(tiles, sums);
            __syncthreads();
        }
    }
}

/* One warp factors the diagonal tile, and divides the other by it. Each lane has a row of both. */
static __device__ void eliminate(panel &tiles, int *has_failed)
{
    float4 rows[2][TILE / 4];
    float *diagonal = (float *)rows[0], *own = (float *)rows[1];
    bool is_fine = true;
#pragma unroll
    for (int at = 0; at < TILE / 4; at++) {
        rows[0][at] = tiles[threadIdx.x][at];
        rows[1][at] = tiles[TILE + threadIdx.x][at];
    }
#pragma unroll
    for (int column = 0; column < TILE; column++) {
        const float pivot = __shfl_sync(all_lanes, diagonal[column], column), scale = rsqrtf(pivot);
        is_fine &= pivot > 0 && pivot < INFINITY;
        diagonal[column] *= scale;
        own[column] *= scale;
#pragma unroll
        for (int later = column + 1; later < TILE; later++) {
            const float multiple = -__shfl_sync(all_lanes, diagonal[column], later);
            diagonal[later] = fmaf(multiple, diagonal[column], diagonal[later]);
            own[later] = fmaf(multiple, own[column], own[later]);
        }
    }
#pragma unroll
    for (int at = 0; at < TILE / 4; at++)
        tiles[TILE + threadIdx.x][at] = rows[1][at];
    if (!is_fine)
        *has_failed = 1;
}

/* Writes the task's tile, or zeros in its mirror image. */
static __device__ void store(const task &own, const panel &tiles, bool clears)
{
#pragma unroll
    for (unsigned at = threadIdx.y; at < TILE; at += TILE_WARPS) {
        const unsigned row = (clears ? own.column : own.row) * TILE + at,
                       column = (clears ? own.row : own.column) * TILE + threadIdx.x;
        const bool is_zero = own.is_inverse ? column < row : column > row;
        if (row < own.to.rows && column < own.to.rows)
            own.to.values[row * own.to.stride + column] = is_zero ? 0 : ((const float *)tiles[TILE + at])[threadIdx.x];
    }
}

/* The diagonal tile may be overwritten when the rest of its column is done. */
static __device__ void await_column(const rf_cholesky &factor, unsigned tiles, unsigned column, const progress *done)
{
    for (unsigned place = threadIdx.x; place < tiles && threadIdx.y == 1; place += WARP) {
        const task other = task_at(factor, tiles, column, place);
        if (other.to.values)
            await(done->rows + other.counter, column + 1);
    }
}

static __global__ void __launch_bounds__(WARP *TILE_WARPS)
    factor_tiles(rf_cholesky factor, unsigned count, progress *done, int *has_failed)
{
    __shared__ panel tiles;
    __shared__ unsigned taken;
    const bool is_first = threadIdx.x == 0 && threadIdx.y == 0;
    for (;;) {
        __syncthreads();
        if (is_first)
            taken = atomicAdd(&done->tasks.value, 1);
        __syncthreads();
        if (taken >= count * (count + 1))
            return;
        const task own = task_at(factor, count, taken / (count + 1), taken % (count + 1));
        if (!own.to.values)
            continue;

        float sums[4][4];
        start_sums(factor.lower, own, sums);
        subtract_earlier_columns(factor.lower, own, done, tiles, sums);
#pragma unroll
        for (int i = 0; i < 16; i++)
            ((float *)tiles[product_row(i / 4)])[product_column(i % 4)] = sums[i / 4][i % 4];
        __syncthreads();
        if (threadIdx.y == 0)
            eliminate(tiles, has_failed);
        if (!own.is_inverse && own.row == own.column)
            await_column(factor, count, own.column, done);
        __syncthreads();
        store(own, tiles, false);
        __syncthreads();
        if (is_first) {
            __threadfence();
            *(volatile unsigned *)&done->rows[own.counter].value = own.column + 1;
        }
        if (own.row != own.column)
            store(own, tiles, true);
    }
}

size_t rf_cuda_factor_scratch(void)
{
    return sizeof(progress);
}

cudaError_t rf_cuda_factor(cudaStream_t stream, rf_cholesky factor, unsigned multiprocessors, void *scratch,
                           int *has_failed)
{
    const unsigned count = blocks_for(factor.lower.rows, TILE, MOST_TILES);
    const unsigned blocks = blocks_for(count * (count + 1), 1, BLOCKS_PER_MULTIPROCESSOR * multiprocessors);
    const cudaError_t code = cudaMemsetAsync(scratch, 0, sizeof(progress), stream);
    if (code != cudaSuccess)
        return code;
    factor_tiles<<<blocks, dim3(WARP, TILE_WARPS), 0, stream>>>(factor, count, (progress *)scratch, has_failed);
    return cudaGetLastError();
}
