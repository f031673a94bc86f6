/* The back end's own kernels, compiled for the CPU. A block's threads run one after another, from the last to the
 * first. That stands in for barriers and shuffles as long as a thread reads only what later ones wrote, as all of ours
 * do. */
#include <vector>

#include "simulator.h"

#undef __shared__
#define __shared__ static
#define __syncthreads()

static dim3 gridDim, blockIdx, threadIdx;

enum { LANES = 32, MOST_THREADS = 1024, MOST_BLOCKS_DOWN = 65535 };
static std::vector<double> shuffled[LANES]; /* What each lane has offered so far. */

static double __shfl_down_sync(unsigned, double value, int apart)
{
    std::vector<double> &own = shuffled[threadIdx.x];
    own.push_back(value);
    return threadIdx.x + apart < LANES ? shuffled[threadIdx.x + apart].at(own.size() - 1) : value;
}

static void run_block(dim3 block, const std::function<void()> &thread)
{
    for (threadIdx.y = block.y; threadIdx.y-- > 0;) {
        for (threadIdx.x = block.x; threadIdx.x-- > 0;) {
            shuffled[threadIdx.x].clear();
            thread();
        }
    }
}

template <typename... Arguments>
static auto launch(void (*kernel)(Arguments...), dim3 grid, dim3 block, size_t, cudaStream_t stream)
{
    return [=](Arguments... arguments) {
        if (grid.x == 0 || grid.y == 0 || grid.y > MOST_BLOCKS_DOWN || block.x != LANES ||
            block.x * block.y > MOST_THREADS) {
            last_error = cudaErrorInvalidConfiguration;
            return;
        }
        enqueue(stream, [=] {
            gridDim = grid;
            for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
                for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
                    run_block(block, [&] { kernel(arguments...); });
        });
    };
}

#include "kernels.inc" /* kernels.cu, with launch() in place of the angle brackets. */
