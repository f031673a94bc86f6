/* A block's threads are coroutines. Each runs until it reaches a barrier, so none sees what it has not waited for. */
#include <csetjmp>
#include <ucontext.h>

#include "language.h"

dim3 gridDim, blockIdx, threadIdx;

enum { STACK_BYTES = 64 << 10 };

struct coroutine {
    jmp_buf place;
    bool has_started;
    barrier stopped_at;
    unsigned exchanges;
    alignas(64) char stack[STACK_BYTES];
};

static coroutine threads[MOST_THREADS], *current;
static jmp_buf scheduler;
static const std::function<void()> *body;

/* swapcontext() would make a system call each time. */
void stop_at(barrier kind)
{
    current->stopped_at = kind;
    if (!_setjmp(current->place))
        _longjmp(scheduler, 1);
}

static void serve()
{
    for (;;) {
        (*body)();
        stop_at(KERNEL_END);
    }
}

static void resume(coroutine *thread)
{
    static ucontext_t start;
    current = thread;
    if (_setjmp(scheduler))
        return;
    if (current->has_started)
        _longjmp(current->place, 1);
    current->has_started = true;
    getcontext(&start);
    start.uc_stack = {current->stack, 0, STACK_BYTES};
    makecontext(&start, serve, 0);
    setcontext(&start);
}

/* A lane may offer its next value before the others have read this one, so there are two sets. */
const uint64_t *offer_to_warp(uint64_t value)
{
    static uint64_t offers[2][LANES];
    uint64_t *set = offers[current->exchanges++ % 2];
    set[threadIdx.x] = value;
    stop_at(WARP_BARRIER);
    return set;
}

/* Returns whether any lane has stopped at the block's barrier. */
static bool run_warp(coroutine *lanes)
{
    bool is_waiting = false;
    for (bool goes_on = true, is_first = true; goes_on; is_first = false) {
        goes_on = false;
        for (threadIdx.x = 0; threadIdx.x < LANES; threadIdx.x++) {
            coroutine *lane = lanes + threadIdx.x;
            if (lane->stopped_at != (is_first ? BLOCK_BARRIER : WARP_BARRIER))
                continue;
            resume(lane);
            goes_on |= lane->stopped_at == WARP_BARRIER;
            is_waiting |= lane->stopped_at == BLOCK_BARRIER;
        }
    }
    return is_waiting;
}

void run_block(unsigned warps, const std::function<void()> &thread)
{
    body = &thread;
    for (coroutine *own = threads; own < threads + warps * LANES; own++) {
        own->stopped_at = BLOCK_BARRIER;
        own->exchanges = 0;
    }
    for (bool is_waiting = true; is_waiting;) {
        is_waiting = false;
        for (threadIdx.y = 0; threadIdx.y < warps; threadIdx.y++)
            is_waiting |= run_warp(threads + threadIdx.y * LANES);
    }
}
