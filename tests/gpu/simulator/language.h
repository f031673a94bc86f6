/* What CUDA adds to C++, so that the back end's own kernels compile for the CPU. Blocks run one after another. */
#ifndef SIMULATOR_LANGUAGE_H
#define SIMULATOR_LANGUAGE_H

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "simulator.h"

#undef __shared__
#undef __launch_bounds__
#define __shared__ static
#define __launch_bounds__(...)

using std::max;
using std::min;

enum { LANES = 32, MOST_THREADS = 1024, MOST_BLOCKS_DOWN = 65535 };
enum barrier { WARP_BARRIER, BLOCK_BARRIER, KERNEL_END };

extern dim3 gridDim, blockIdx, threadIdx;

void run_block(unsigned warps, const std::function<void()> &thread);
void stop_at(barrier kind);

/* Returns what each lane of the warp offers. */
const uint64_t *offer_to_warp(uint64_t value);

template <typename... Arguments>
auto launch(void (*kernel)(Arguments...), dim3 grid, dim3 block, size_t, cudaStream_t stream)
{
    return [=](Arguments... arguments) {
        if (grid.x == 0 || grid.y == 0 || grid.y > MOST_BLOCKS_DOWN || block.x != LANES ||
            block.x * block.y > MOST_THREADS) {
            last_error = cudaErrorInvalidConfiguration;
            return;
        }
        enqueue(stream, [=] {
            gridDim = grid;
            for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++)
                for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
                    for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
                        run_block(block.y, [&] { kernel(arguments...); });
        });
    };
}

inline void __syncthreads()
{
    stop_at(BLOCK_BARRIER);
}

inline void __syncwarp()
{
    stop_at(WARP_BARRIER);
}

template <typename T> T __shfl_sync(unsigned, T value, unsigned lane)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, offer_to_warp(bits) + lane, sizeof value);
    return value;
}

template <typename T> T __shfl_xor_sync(unsigned lanes, T value, unsigned apart)
{
    return __shfl_sync(lanes, value, threadIdx.x ^ apart);
}

inline unsigned __ballot_sync(unsigned, bool vote)
{
    const uint64_t *votes = offer_to_warp(vote);
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        lanes |= (unsigned)votes[lane] << lane;
    return lanes;
}

inline int __ffs(unsigned bits)
{
    return __builtin_ffs((int)bits);
}

/* No other block runs, so one that waits for another would wait for ever. */
inline void __nanosleep(unsigned)
{
    abort();
}

inline unsigned atomicAdd(unsigned *to, unsigned value)
{
    return (*to += value) - value;
}

template <typename T> T __ldcg(const T *from)
{
    return *from;
}

template <typename T> T __ldcv(const T *from)
{
    return *from;
}

inline float rsqrtf(float x)
{
    return 1 / sqrtf(x);
}

#endif
