/* A Cholesky factor L and its transposed inverse U, in one kernel. The time goes into a chain of short steps, one for
 * each column of tiles, so blocks hand tiles to each other directly and nothing is launched between the steps.
 *
 * Put the identity below A. Since L L' = A and U L' = I, one rule gives a tile in column j of either:
 *   tile = (what was there - its row's earlier tiles times those of L's row j, transposed) L[j][j]'^-1
 * Each task finds L[j][j] for itself, which is sooner than waiting for it. Blocks take the tasks in an order in which
 * each waits only for earlier ones, so they end however few of them run at once. */
#include "grid.h"

enum { TILE = WARP, FOURS = TILE / 4, TILE_WARPS = 4, LOADS = FOURS / TILE_WARPS };

enum { BLOCKS_PER_MULTIPROCESSOR = 2 };
enum { NAP_NANOSECONDS = 100 }; /* Between two looks at a tile, for each column that lies between it and the task. */

/* A copy of each task's tile, for later tasks. It starts as all ones, a NaN that no arithmetic gives, so each cell
 * shows by itself that it has arrived. A flag beside the tile needs two fences, which make each step slower. */
struct exchange {
    unsigned last_taken;
    alignas(128) float4 tiles[(RF_MOST_FACTOR_SIDE / TILE + 1) * (RF_MOST_FACTOR_SIDE / TILE)][FOURS][TILE];
};

/* The diagonal tile above the task's own. Their rows are padded to lie in different banks. */
typedef float4 panel[2 * TILE][FOURS + 1];

struct task {
    unsigned count;       /* Of tiles on a side. */
    unsigned row, column; /* In tiles. */
    bool is_inverse;
};

/* A column's tasks are the tiles of L below the diagonal, those of U, and last the diagonal, which they all read. */
static __device__ task task_at(unsigned count, unsigned number)
{
    const unsigned column = number / (count + 1), place = number % (count + 1), below = count - 1 - column;
    if (place < below || place == count)
        return {count, place < below ? column + 1 + place : column, column, false};
    return {count, place - below, column, true};
}

/* Of a tile that is not L's diagonal. */
static __device__ unsigned number_of(unsigned count, unsigned row, unsigned column, bool is_inverse)
{
    return column * (count + 1) + row - column - 1 + (is_inverse ? count : 0);
}

static __device__ bool is_zero_at(const task &own, unsigned column)
{
    return own.is_inverse && column < own.row;
}

static __device__ bool is_missing(float4 cells)
{
    return max(max(rf_bits_of(cells.x), rf_bits_of(cells.y)), max(rf_bits_of(cells.z), rf_bits_of(cells.w))) ==
           UINT32_MAX;
}

/* A thread's cells of a task's panel in an earlier column of tiles, whether or not they have arrived. */
static __device__ void load(const exchange *done, const task &own, unsigned column, float4 (&cells)[2][LOADS])
{
    const bool is_zero = is_zero_at(own, column);
    const auto *upper = done->tiles[number_of(own.count, own.column, column, false)];
    const auto *lower = is_zero ? upper : done->tiles[number_of(own.count, own.row, column, own.is_inverse)];
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        cells[0][i] = __ldcv(&upper[threadIdx.y + i * TILE_WARPS][threadIdx.x]);
        cells[1][i] = is_zero ? float4{} : __ldcv(&lower[threadIdx.y + i * TILE_WARPS][threadIdx.x]);
    }
}

static __device__ void await(const exchange *done, const task &own, unsigned column, float4 (&cells)[2][LOADS])
{
    for (;;) {
        bool lacks_any = false;
#pragma unroll
        for (int i = 0; i < 2 * LOADS; i++)
            lacks_any |= is_missing(cells[i % 2][i / 2]);
        if (!lacks_any)
            return;
        __nanosleep((own.column - 1 - column) * NAP_NANOSECONDS);
        load(done, own, column, cells);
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

/* Past the end of the matrix, it goes on as the identity. */
static __device__ void start_sums(rowfit_buffer a, const task &own, float (&sums)[4][4])
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const bool is_own = i >= 2;
        const unsigned row = (is_own ? own.row : own.column) * TILE + product_row(i) % TILE;
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const unsigned column = own.column * TILE + product_column(j);
            const bool is_given = !(is_own && own.is_inverse) && row < a.rows && column <= row;
            sums[i][j] = is_given ? a.values[row * a.stride + column] : row == column;
        }
    }
}

/* Of the first ROWS of a thread's rows. Two lie in the diagonal tile. */
template <int ROWS> static __device__ void subtract_product(const panel &tiles, float (&sums)[4][4])
{
#pragma unroll 2
    for (int at = 0; at < FOURS; at++) {
        float4 rows[4], columns[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            rows[i] = tiles[product_row(i)][at];
            columns[i] = tiles[product_column(i)][at];
        }
#pragma unroll
        for (int i = 0; i < 4 * ROWS; i++) {
            const float4 a = rows[i / 4], b = columns[i % 4];
            float &sum = sums[i / 4][i % 4];
            sum = fmaf(-a.w, b.w, fmaf(-a.z, b.z, fmaf(-a.y, b.y, fmaf(-a.x, b.x, sum))));
        }
    }
}

/* Leaves in `tiles` the task's panel, less the products of the earlier columns. */
static __device__ void reduce(rowfit_buffer a, const exchange *done, const task &own, panel &tiles)
{
    float sums[4][4];
    float4 cells[2][LOADS];
    start_sums(a, own, sums);
    if (own.column > 0)
        load(done, own, 0, cells);
    for (unsigned column = 0; column < own.column; column++) {
        await(done, own, column, cells);
#pragma unroll
        for (int i = 0; i < 2 * LOADS; i++)
            tiles[i % 2 * TILE + threadIdx.x][threadIdx.y + i / 2 * TILE_WARPS] = cells[i % 2][i / 2];
        __syncthreads();
        if (column + 1 < own.column)
            load(done, own, column + 1, cells);
        if (is_zero_at(own, column))
            subtract_product<2>(tiles, sums);
        else
            subtract_product<4>(tiles, sums);
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; i++)
        ((float *)tiles[product_row(i / 4)])[product_column(i % 4)] = sums[i / 4][i % 4];
}

/* One warp factors the diagonal tile, and divides the other by it. Each lane has a row of both. */
static __device__ void eliminate(panel &tiles, float4 (&copy)[FOURS][TILE], int *has_failed)
{
    float4 rows[2][FOURS];
    float *diagonal = (float *)rows[0], *own = (float *)rows[1];
    bool is_fine = true;
#pragma unroll
    for (int at = 0; at < FOURS; at++) {
        rows[0][at] = tiles[threadIdx.x][at];
        rows[1][at] = tiles[TILE + threadIdx.x][at];
    }
    __syncwarp();
#pragma unroll
    for (int column = 0; column < TILE; column++) {
        ((float *)tiles[column])[threadIdx.x] = diagonal[column];
        __syncwarp();
        float4 fours[FOURS];
#pragma unroll
        for (int at = column / 4; at < FOURS; at++)
            fours[at] = tiles[column][at];
        const float *cells = (const float *)fours, pivot = cells[column], scale = rsqrtf(pivot);
        is_fine &= pivot > 0 && pivot < INFINITY;
        own[column] *= scale;
        const float multiple = -diagonal[column] * scale * scale, own_multiple = -own[column] * scale;
#pragma unroll
        for (int later = column + 1; later < TILE; later++) {
            diagonal[later] = fmaf(cells[later], multiple, diagonal[later]);
            own[later] = fmaf(cells[later], own_multiple, own[later]);
        }
        if (column % 4 == 3)
            copy[column / 4][threadIdx.x] = tiles[TILE + threadIdx.x][column / 4] = rows[1][column / 4];
    }
    if (!is_fine)
        *has_failed = 1;
}

/* The diagonal tile may be overwritten when the rest of its column is done. */
static __device__ void await_column(const exchange *done, const task &own, bool has_inverse)
{
    const unsigned others = has_inverse ? own.count : own.count - 1 - own.column;
    for (unsigned place = threadIdx.x; place < others; place += WARP)
        while (is_missing(__ldcv(done->tiles[own.column * (own.count + 1) + place][0])))
            __nanosleep(NAP_NANOSECONDS);
}

/* Writes the task's tile, and zeros in its mirror image. */
static __device__ void store(const task &own, const panel &tiles, rowfit_buffer to)
{
#pragma unroll
    for (unsigned i = 0; i < 2 * TILE / TILE_WARPS; i++) {
        const unsigned at = threadIdx.y + i / 2 * TILE_WARPS;
        const unsigned row = (i % 2 ? own.column : own.row) * TILE + at,
                       column = (i % 2 ? own.row : own.column) * TILE + threadIdx.x;
        const bool is_zero = own.is_inverse ? column < row : column > row;
        if (row < to.rows && column < to.rows)
            to.values[row * to.stride + column] = is_zero ? 0 : ((const float *)tiles[TILE + at])[threadIdx.x];
    }
}

static __global__ void factor_tiles(rf_cholesky factor, unsigned count, exchange *done, int *has_failed)
{
    __shared__ panel tiles;
    __shared__ unsigned taken;
    for (;;) {
        __syncthreads();
        if (threadIdx.x == 0 && threadIdx.y == 0)
            taken = atomicAdd(&done->last_taken, 1) + 1;
        __syncthreads();
        if (taken >= count * (count + 1))
            return;
        const task own = task_at(count, taken);
        if (own.is_inverse && !factor.inverse.values)
            continue;
        reduce(factor.lower, done, own, tiles);
        __syncthreads();
        if (threadIdx.y == 0)
            eliminate(tiles, done->tiles[taken], has_failed);
        if (threadIdx.y == 1 && !own.is_inverse && own.row == own.column)
            await_column(done, own, factor.inverse.values != NULL);
        __syncthreads();
        store(own, tiles, own.is_inverse ? factor.inverse : factor.lower);
    }
}

size_t rf_cuda_factor_scratch(void)
{
    return sizeof(exchange);
}

cudaError_t rf_cuda_factor(cudaStream_t stream, rf_cholesky factor, unsigned multiprocessors, void *scratch,
                           int *has_failed)
{
    const unsigned count = blocks_for(factor.lower.rows, TILE, INT32_MAX), tasks = count * (count + 1);
    exchange *done = (exchange *)scratch;
    const cudaError_t code = cudaMemsetAsync(done, 0xff, (char *)(done->tiles + tasks) - (char *)done, stream);
    if (code != cudaSuccess)
        return code;
    factor_tiles<<<blocks_for(tasks, 1, BLOCKS_PER_MULTIPROCESSOR * multiprocessors), dim3(WARP, TILE_WARPS), 0,
                   stream>>>(factor, count, done, has_failed);
    return cudaGetLastError();
}
