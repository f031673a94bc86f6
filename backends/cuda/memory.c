/* The GPU's memory, copies to and from it, and waiting for it. */
#include <stdio.h>

#include "gpu.h"

void rf_gpu_wait(rf_engine *engine)
{
    rf_gpu *own = rf_gpu_enter(engine);
    if (rf_runtime_succeeded(own, cudaStreamSynchronize(own->stream)) && *own->has_failed_factor) {
        *own->has_failed_factor = 0;
        rf_fail_to_factor(engine);
    }
}

size_t rf_gpu_free_bytes(rf_engine *engine)
{
    size_t unused = 0, all = 0;
    rf_runtime_succeeded(rf_gpu_enter(engine), cudaMemGetInfo(&unused, &all));
    return unused;
}

void *rf_gpu_allocate(rf_engine *engine, size_t bytes)
{
    void *buffer = NULL;
    rf_gpu *own = rf_gpu_enter(engine);
    const cudaError_t code = cudaMalloc(&buffer, bytes);
    char cause[160];
    snprintf(cause, sizeof cause,
             "the GPU has no room for %zu MiB more; free some of its memory, or take a smaller batch, a smaller model "
             "or the CPU",
             (bytes >> 20) + 1);
    rf_gpu_require(own, code != cudaErrorMemoryAllocation, ROWFIT_E_MEMORY, "CUDA", cause);
    return rf_runtime_succeeded(own, code) ? buffer : NULL;
}

void rf_gpu_release(rf_engine *engine, void *buffer)
{
    rf_gpu_wait(engine);
    rf_runtime_succeeded((rf_gpu *)engine, cudaFree(buffer));
}

bool rf_gpu_reserve(rf_gpu *own, size_t bytes)
{
    if (own->workspace && bytes <= own->workspace_bytes)
        return true;
    rf_gpu_release(&own->engine, own->workspace);
    own->workspace_bytes = bytes + bytes / 2 + 1;
    own->workspace = rf_gpu_allocate(&own->engine, own->workspace_bytes);
    return own->workspace != NULL;
}

bool rf_gpu_start_memory(rf_gpu *own)
{
    const size_t bytes = (size_t)RF_STAGES * RF_STAGE_BYTES;
    rf_stage *stages = own->stages;
    if (!rf_runtime_succeeded(own, cudaMallocHost((void **)&stages->pinned, bytes)) ||
        !(stages->on_gpu = rf_gpu_allocate(&own->engine, bytes)) ||
        !(own->factor_scratch = rf_gpu_allocate(&own->engine, rf_cuda_factor_scratch())) ||
        !rf_runtime_succeeded(own, cudaMallocHost((void **)&own->has_failed_factor, sizeof *own->has_failed_factor)))
        return false;
    *own->has_failed_factor = 0;
    for (size_t i = 0; i < RF_STAGES; i++) {
        stages[i].pinned = stages->pinned + i * RF_STAGE_BYTES;
        stages[i].on_gpu = stages->on_gpu + i * RF_STAGE_BYTES;
        if (!rf_runtime_succeeded(own, cudaEventCreateWithFlags(&stages[i].arrived, cudaEventDisableTiming)) ||
            !rf_runtime_succeeded(own, cudaEventCreateWithFlags(&stages[i].placed, cudaEventDisableTiming)))
            return false;
    }
    return true;
}

void rf_gpu_end_memory(rf_gpu *own)
{
    for (const rf_stage *stage = own->stages; stage < own->stages + RF_STAGES; stage++) {
        if (stage->arrived)
            cudaEventDestroy(stage->arrived);
        if (stage->placed)
            cudaEventDestroy(stage->placed);
    }
    if (own->stages->pinned)
        cudaFreeHost(own->stages->pinned);
    if (own->has_failed_factor)
        cudaFreeHost(own->has_failed_factor);
    cudaFree(own->stages->on_gpu);
    cudaFree(own->factor_scratch);
    cudaFree(own->workspace);
}

static cudaError_t queue_copy(const rf_gpu *own, const rf_copy *job, enum cudaMemcpyKind kind)
{
    if (job->rows > 1 && job->to_step <= own->longest_pitch && job->from_step <= own->longest_pitch)
        return cudaMemcpy2DAsync(job->to, job->to_step, job->from, job->from_step, job->size, job->rows, kind,
                                 own->stream);
    cudaError_t code = cudaSuccess;
    for (size_t row = 0; row < job->rows && code == cudaSuccess; row++)
        code = cudaMemcpyAsync((char *)job->to + row * job->to_step, (const char *)job->from + row * job->from_step,
                               job->size, kind, own->stream);
    return code;
}

/* It waits only if the GPU is a whole ring behind. */
void *rf_gpu_next_stage(rf_engine *engine)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rf_stage *stage = own->stages + own->next_stage % RF_STAGES;
    return rf_runtime_succeeded(own, cudaEventSynchronize(stage->placed)) ? stage->pinned : NULL;
}

/* For a copy that fits one stage. */
static bool upload_part(rf_gpu *own, rf_copy part)
{
    if (!rf_gpu_next_stage(&own->engine))
        return false;
    const rf_stage *stage = own->stages + own->next_stage++ % RF_STAGES;
    for (size_t row = 0; row < part.rows && part.from != stage->pinned; row++)
        memcpy(stage->pinned + row * part.size, (const char *)part.from + row * part.from_step, part.size);
    part.from = stage->on_gpu;
    part.from_step = part.size;
    return rf_runtime_succeeded(own, cudaMemcpyAsync(stage->on_gpu, stage->pinned, part.rows * part.size,
                                                     cudaMemcpyHostToDevice, own->upload_stream)) &&
           rf_runtime_succeeded(own, cudaEventRecord(stage->arrived, own->upload_stream)) &&
           rf_runtime_succeeded(own, cudaStreamWaitEvent(own->stream, stage->arrived, 0)) &&
           rf_runtime_succeeded(own, queue_copy(own, &part, cudaMemcpyDeviceToDevice)) &&
           rf_runtime_succeeded(own, cudaEventRecord(stage->placed, own->stream));
}

void rf_gpu_upload(rf_engine *engine, const rf_copy *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const size_t size = rf_least(job->size, RF_STAGE_BYTES), rows = RF_STAGE_BYTES / size;
    for (size_t row = 0; row < job->rows; row += rows)
        for (size_t at = 0; at < job->size; at += size)
            if (!upload_part(own, (rf_copy){(char *)job->to + row * job->to_step + at,
                                            (const char *)job->from + row * job->from_step + at, job->to_step,
                                            job->from_step, rf_least(job->size - at, size),
                                            rf_least(job->rows - row, rows)}))
                return;
}

void rf_gpu_download(rf_engine *engine, const rf_copy *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    rf_runtime_succeeded(own, queue_copy(own, job, cudaMemcpyDeviceToHost));
    rf_gpu_wait(engine);
}
