/* Memory, streams and events. SIMULATED_GPU_MIB sets the size of the memory. As a stream is destroyed, it prints how
 * often the host waited until it was idle, if SIMULATED_GPU_REPORT is set. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>

#include <sys/mman.h>

#include "simulator.h"

struct CUstream_st {
    std::deque<std::function<void()>> tasks;
    size_t done = 0, idle_waits = 0;

    size_t end() const
    {
        return done + tasks.size();
    }

    void run_to(size_t count)
    {
        for (; done < count; done++, tasks.pop_front())
            tasks.front()();
    }
};

struct CUevent_st {
    cudaStream_t stream = nullptr;
    size_t count = 0;
};

cudaError_t last_error = cudaSuccess;

static const size_t ARENA_BYTES = size_t(1) << 36, PAGE = 65536;
static char *const arena =
    (char *)mmap(nullptr, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
static size_t arena_used, bytes_in_use;
static std::map<const char *, size_t> on_gpu, pinned;

static bool holds(const std::map<const char *, size_t> &blocks, const void *start, size_t bytes)
{
    auto block = blocks.upper_bound((const char *)start);
    return block != blocks.begin() && (--block, (const char *)start + bytes <= block->first + block->second);
}

bool are_on_gpu(std::initializer_list<const void *> pointers)
{
    for (const void *pointer : pointers)
        if (!holds(on_gpu, pointer, 1))
            return false;
    return true;
}

static void as_gpu(char *start, size_t bytes, const std::function<void()> &work)
{
    mprotect(start, bytes, PROT_READ | PROT_WRITE);
    work();
    mprotect(start, bytes, PROT_NONE);
}

static cudaError_t wait_for(cudaStream_t stream, size_t count)
{
    if (stream && stream->done < count) {
        stream->idle_waits += count == stream->end();
        as_gpu(arena, arena_used, [=] { stream->run_to(count); });
    }
    return cudaSuccess;
}

void enqueue(cudaStream_t stream, std::function<void()> task)
{
    stream->tasks.push_back(std::move(task));
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal)
{
    return ordinal == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *about, int)
{
    *about = {};
    strcpy(about->name, "simulator");
    about->multiProcessorCount = 7;
    about->memPitch = 1 << 20; /* Far below a real one's, so that tests pass it. */
    return cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    const cudaError_t code = last_error;
    last_error = cudaSuccess;
    return code;
}

const char *cudaGetErrorString(cudaError_t)
{
    return "the simulator refused a call";
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *all)
{
    const char *mebibytes = getenv("SIMULATED_GPU_MIB");
    *all = (mebibytes ? strtoul(mebibytes, nullptr, 10) : 2048) << 20;
    *unused = *all - bytes_in_use;
    return cudaSuccess;
}

/* The arena is empty again when all has been freed. Until then no address is used twice. */
cudaError_t cudaMalloc(void **buffer, size_t bytes)
{
    if (on_gpu.empty())
        arena_used = 0;
    size_t unused = 0, all = 0;
    cudaMemGetInfo(&unused, &all);
    if (bytes > unused || arena_used + bytes > ARENA_BYTES)
        return cudaErrorMemoryAllocation;
    char *start = arena + arena_used;
    arena_used += (bytes / PAGE + 1) * PAGE;
    bytes_in_use += on_gpu[start] = bytes;
    as_gpu(start, bytes, [=] { memset(start, 0xff, std::min(bytes, 64 * PAGE)); });
    *buffer = start;
    return cudaSuccess;
}

cudaError_t cudaFree(void *buffer)
{
    const auto block = on_gpu.find((char *)buffer);
    if (block == on_gpu.end())
        return buffer ? cudaErrorInvalidValue : cudaSuccess;
    madvise(buffer, block->second, MADV_DONTNEED);
    bytes_in_use -= block->second;
    on_gpu.erase(block);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **buffer, size_t bytes)
{
    pinned[(char *)(*buffer = malloc(bytes))] = bytes;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *buffer)
{
    pinned.erase((char *)buffer);
    free(buffer);
    return cudaSuccess;
}

/* A copy with memory that is not pinned waits. */
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_step, const void *from, size_t from_step, size_t size, size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream)
{
    cudaDeviceProp about;
    cudaGetDeviceProperties(&about, 0);
    const size_t to_bytes = (rows - 1) * to_step + size, from_bytes = (rows - 1) * from_step + size;
    if (holds(on_gpu, to, to_bytes) != (kind != cudaMemcpyDeviceToHost) ||
        holds(on_gpu, from, from_bytes) != (kind != cudaMemcpyHostToDevice))
        return cudaErrorInvalidValue;
    if (rows > 1 && (size > std::min(to_step, from_step) || std::max(to_step, from_step) > about.memPitch))
        return cudaErrorInvalidPitchValue;
    enqueue(stream, [=] {
        for (size_t row = 0; row < rows; row++)
            memcpy((char *)to + row * to_step, (const char *)from + row * from_step, size);
    });
    const bool is_pinned = holds(pinned, to, to_bytes) || holds(pinned, from, from_bytes);
    return kind == cudaMemcpyDeviceToDevice || is_pinned ? cudaSuccess : cudaStreamSynchronize(stream);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream)
{
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream)
{
    enqueue(stream, [=] { memset(to, value, bytes); });
    return holds(on_gpu, to, bytes) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    *stream = new CUstream_st;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    if (getenv("SIMULATED_GPU_REPORT"))
        fprintf(stderr, "a stream ran %zu tasks and was idle %zu times\n", stream->done, stream->idle_waits);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return wait_for(stream, stream->end());
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
{
    if (event->stream)
        enqueue(stream, [captured = *event] { captured.stream->run_to(captured.count); });
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = new CUevent_st;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    *event = {stream, stream->end()};
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return wait_for(event->stream, event->count);
}
