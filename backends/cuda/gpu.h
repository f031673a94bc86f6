/* The CUDA back end's own state. Operations only join the queue of one stream; a download or a wait empties it. */
#ifndef RF_CUDA_GPU_H
#define RF_CUDA_GPU_H

#include <cublas_v2.h>

#include "kernels.h"

enum { RF_STAGES = 16 };

/* Part of an upload on its way. It crosses the bus on a stream of its own, while the GPU works on what came before. */
typedef struct {
    char *pinned, *on_gpu;
    cudaEvent_t arrived; /* In `on_gpu`. */
    cudaEvent_t placed;  /* From there to its destination, after which the stage is free. */
} rf_stage;

typedef struct {
    rf_engine engine;
    int ordinal;
    size_t longest_pitch;
    unsigned multiprocessors;
    cudaStream_t stream, upload_stream;
    cublasHandle_t blas;
    rf_stage stages[RF_STAGES]; /* A ring. The first owns the memory of all. */
    size_t next_stage;
    int *has_failed_factor; /* Pinned. A kernel sets it, and a wait clears it. */
    void *factor_scratch;
    void *workspace;
    size_t workspace_bytes;
} rf_gpu;

static inline size_t rf_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* errors.c. Each records the first failure in the engine, and returns whether all was well. */
bool rf_gpu_require(rf_gpu *own, bool is_fine, rowfit_status status, const char *library, const char *cause);
bool rf_runtime_succeeded(rf_gpu *own, cudaError_t code);
bool rf_blas_succeeded(rf_gpu *own, cublasStatus_t code);

/* Each thread has its own current GPU, and the program may have changed it. */
static inline rf_gpu *rf_gpu_enter(rf_engine *engine)
{
    rf_gpu *own = (rf_gpu *)engine;
    rf_runtime_succeeded(own, cudaSetDevice(own->ordinal));
    return own;
}

/* memory.c. Those that take an engine are entries of rf_backend. */
bool rf_gpu_start_memory(rf_gpu *own);
void rf_gpu_end_memory(rf_gpu *own);
bool rf_gpu_reserve(rf_gpu *own, size_t workspace_bytes);
void rf_gpu_wait(rf_engine *engine);
size_t rf_gpu_free_bytes(rf_engine *engine);
void *rf_gpu_allocate(rf_engine *engine, size_t bytes);
void rf_gpu_release(rf_engine *engine, void *buffer);
void *rf_gpu_next_stage(rf_engine *engine);
void rf_gpu_upload(rf_engine *engine, const rf_copy *job);
void rf_gpu_download(rf_engine *engine, const rf_copy *job);

/* algebra.c: entries of rf_backend. */
void rf_gpu_multiply(rf_engine *engine, const rf_product *job);
void rf_gpu_gram(rf_engine *engine, const rf_product *job);
void rf_gpu_triangular(rf_engine *engine, const rf_triangular *job);
void rf_gpu_factor(rf_engine *engine, rowfit_buffer a);
void rf_gpu_factor_and_invert(rf_engine *engine, rf_cholesky factor);

#endif
