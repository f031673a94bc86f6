/* What the kernels share. Unless one says otherwise, a block of threads is a warp along a row, by some rows. */
#ifndef RF_CUDA_GRID_H
#define RF_CUDA_GRID_H

/* These come first, since kernels.h would include them as C. */
#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#include "kernels.h"

enum { WARP = 32, WARPS = 8, MOST_BLOCKS = 65535 };

static const unsigned all_lanes = 0xffffffff;

static inline unsigned blocks_for(size_t count, size_t each, size_t most)
{
    size_t blocks = (count + each - 1) / each;
    return (unsigned)(blocks < most ? blocks : most);
}

static inline __device__ size_t first_column()
{
    return (size_t)blockIdx.x * WARP + threadIdx.x;
}

static inline __device__ size_t first_row()
{
    return (size_t)blockIdx.y * WARPS + threadIdx.y;
}

static inline __device__ size_t row_step()
{
    return (size_t)gridDim.y * WARPS;
}

/* Over each run of so many lanes, folded in halves. All of them receive it. */
static inline __device__ double warp_sum(double sum, int lanes)
{
    for (int apart = lanes / 2; apart > 0; apart /= 2)
        sum += __shfl_xor_sync(all_lanes, sum, apart);
    return sum;
}

#endif
