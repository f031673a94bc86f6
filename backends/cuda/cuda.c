/* The CUDA back end: opening a GPU, and its table of operations. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"

static void map(rf_engine *engine, const rf_map *job, rowfit_buffer out)
{
    rf_gpu *own = rf_gpu_enter(engine);
    rf_runtime_succeeded(own, rf_cuda_map(own->stream, job, out));
}

static void sum(rf_engine *engine, const rf_map *job, const rf_reduction *sums)
{
    rf_gpu *own = rf_gpu_enter(engine);
    if (rf_gpu_reserve(own, rf_cuda_sum_scratch(job, sums) * sizeof(double)))
        rf_runtime_succeeded(own, rf_cuda_sum(own->stream, job, sums, own->workspace));
}

static void activate(rf_engine *engine, const rf_activation *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    if (rf_gpu_reserve(own, rf_cuda_activate_scratch(job) * sizeof(double)))
        rf_runtime_succeeded(own, rf_cuda_activate(own->stream, job, own->workspace));
}

static void multiply_sparse(rf_engine *engine, const rf_sparse_buffer *a, const rf_product *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    rf_runtime_succeeded(own, rf_cuda_multiply_sparse(own->stream, a, job));
}

static void sparse_moments(rf_engine *engine, const rf_sparse_buffer *from, float *means, float *variances)
{
    rf_gpu *own = rf_gpu_enter(engine);
    rf_runtime_succeeded(own, rf_cuda_sparse_moments(own->stream, from, means, variances));
}

static void round_rows(rf_engine *engine, const rf_half_rows *rows, const rf_metric *metric)
{
    rf_gpu *own = rf_gpu_enter(engine);
    rf_runtime_succeeded(own, rf_cuda_round_rows(own->stream, rows, metric));
}

static void find_nearest(rf_engine *engine, const rf_nearest *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const int depth = (int)rf_half_stride(job->metric.columns);
    const float one = 1, zero = 0;
    if (rf_blas_succeeded(own, cublasGemmEx(own->blas, CUBLAS_OP_T, CUBLAS_OP_N, (int)job->centroids.count,
                                            (int)job->rows.count, depth, &one, job->centroids.halves, CUDA_R_16F, depth,
                                            job->rows.halves, CUDA_R_16F, depth, &zero, job->products, CUDA_R_16F,
                                            (int)rf_half_stride(job->centroids.count), CUBLAS_COMPUTE_32F,
                                            CUBLAS_GEMM_DEFAULT)))
        rf_runtime_succeeded(own, rf_cuda_pick_nearest(own->stream, job));
}

static void close_gpu(rf_engine *engine)
{
    rf_gpu *own = rf_gpu_enter(engine);
    if (own->stream)
        cudaStreamSynchronize(own->stream);
    rf_gpu_end_memory(own);
    if (own->blas)
        cublasDestroy(own->blas);
    if (own->stream)
        cudaStreamDestroy(own->stream);
    if (own->upload_stream)
        cudaStreamDestroy(own->upload_stream);
    free(own);
}

static const rf_backend backend = {.close = close_gpu,
                                   .wait = rf_gpu_wait,
                                   .free_bytes = rf_gpu_free_bytes,
                                   .allocate = rf_gpu_allocate,
                                   .release = rf_gpu_release,
                                   .upload = rf_gpu_upload,
                                   .next_stage = rf_gpu_next_stage,
                                   .download = rf_gpu_download,
                                   .map = map,
                                   .sum = sum,
                                   .activate = activate,
                                   .multiply = rf_gpu_multiply,
                                   .gram = rf_gpu_gram,
                                   .triangular = rf_gpu_triangular,
                                   .factor = rf_gpu_factor,
                                   .factor_and_invert = rf_gpu_factor_and_invert,
                                   .multiply_sparse = multiply_sparse,
                                   .sparse_moments = sparse_moments,
                                   .round_rows = round_rows,
                                   .find_nearest = find_nearest};

/* Without that mode, cuBLAS may add up parts of a product in half precision, beyond the error that k-means allows for.
 */
static bool start(rf_gpu *own)
{
    struct cudaDeviceProp about;
    if (!rf_runtime_succeeded(own, cudaSetDevice(own->ordinal)) ||
        !rf_runtime_succeeded(own, cudaGetDeviceProperties(&about, own->ordinal)))
        return false;
    snprintf(own->engine.name, sizeof own->engine.name, "%s", about.name);
    own->longest_pitch = about.memPitch;
    own->multiprocessors = (unsigned)about.multiProcessorCount;
    return rf_runtime_succeeded(own, cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking)) &&
           rf_runtime_succeeded(own, cudaStreamCreateWithFlags(&own->upload_stream, cudaStreamNonBlocking)) &&
           rf_blas_succeeded(own, cublasCreate(&own->blas)) &&
           rf_blas_succeeded(own, cublasSetStream(own->blas, own->stream)) &&
           rf_blas_succeeded(own, cublasSetMathMode(own->blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)) &&
           rf_gpu_start_memory(own);
}

ROWFIT_API rf_cuda_opener RF_CUDA_SYMBOL;

rowfit_status RF_CUDA_SYMBOL(int ordinal, rf_engine **engine, rowfit_error *error)
{
    rf_gpu made = {.engine.backend = &backend, .ordinal = ordinal}, *own = NULL;
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (rf_gpu_require(&made, driver > 0, ROWFIT_E_DEVICE, "CUDA", "no NVIDIA driver is installed")) {
        own = malloc(sizeof *own);
        rf_gpu_require(&made, own != NULL, ROWFIT_E_MEMORY, "rowfit", "out of memory");
    }
    if (own) {
        *own = made;
        if (start(own)) {
            *engine = &own->engine;
            return ROWFIT_OK;
        }
        made.engine.failure = own->engine.failure;
        close_gpu(&own->engine);
    }
    if (error)
        *error = made.engine.failure;
    return made.engine.failure.status;
}
