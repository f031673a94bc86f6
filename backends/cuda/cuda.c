/* The CUDA back end. cuBLAS and cuSOLVER read by columns, so to them each of our buffers is its own transpose, and a
 * lower half is an upper one. */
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

static cublasOperation_t operation(bool transposes)
{
    return transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* c' = b' a' */
static void multiply(rf_engine *engine, const rf_product *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->a, b = job->b, c = job->c;
    rf_blas_succeeded(own,
                      cublasSgemm(own->blas, operation(job->transpose_b), operation(job->transpose_a), (int)c.columns,
                                  (int)c.rows, (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, b.values,
                                  (int)b.stride, a.values, (int)a.stride, &job->beta, c.values, (int)c.stride));
}

static void gram(rf_engine *engine, const rf_product *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->a, c = job->c;
    if (rf_blas_succeeded(own, cublasSsyrk(own->blas, CUBLAS_FILL_MODE_UPPER, operation(!job->transpose_a), (int)c.rows,
                                           (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, a.values,
                                           (int)a.stride, &job->beta, c.values, (int)c.stride)))
        rf_runtime_succeeded(own, rf_cuda_mirror(own->stream, c));
}

/* (b L)' = L' b'. cublasStrmm() works in place when its output is b. */
static void triangular(rf_engine *engine, const rf_triangular *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->factor, b = job->rows;
    const float one = 1;
    if (job->inverts)
        rf_blas_succeeded(own, cublasStrsm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                                           operation(job->transposes), CUBLAS_DIAG_NON_UNIT, (int)b.columns,
                                           (int)b.rows, &one, a.values, (int)a.stride, b.values, (int)b.stride));
    else
        rf_blas_succeeded(own,
                          cublasStrmm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation(job->transposes),
                                      CUBLAS_DIAG_NON_UNIT, (int)b.columns, (int)b.rows, &one, a.values, (int)a.stride,
                                      b.values, (int)b.stride, b.values, (int)b.stride));
}

/* The GPU keeps the outcome until the next wait. */
static void factor(rf_engine *engine, rowfit_buffer a)
{
    rf_gpu *own = rf_gpu_enter(engine);
    int floats = 0;
    own->has_unchecked_factors = true;
    if (rf_solver_succeeded(own, cusolverDnSpotrf_bufferSize(own->solver, CUBLAS_FILL_MODE_UPPER, (int)a.rows, a.values,
                                                             (int)a.stride, &floats)) &&
        rf_gpu_reserve(own, (size_t)floats * sizeof(float)) &&
        rf_solver_succeeded(own, cusolverDnSpotrf(own->solver, CUBLAS_FILL_MODE_UPPER, (int)a.rows, a.values,
                                                  (int)a.stride, own->workspace, floats, &own->factor_status->info)))
        rf_runtime_succeeded(own, rf_cuda_check_factor(own->stream, a, own->factor_status));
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

static void close_gpu(rf_engine *engine)
{
    rf_gpu *own = rf_gpu_enter(engine);
    if (own->stream)
        cudaStreamSynchronize(own->stream);
    rf_gpu_end_memory(own);
    if (own->solver)
        cusolverDnDestroy(own->solver);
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
                                   .download = rf_gpu_download,
                                   .map = map,
                                   .sum = sum,
                                   .multiply = multiply,
                                   .gram = gram,
                                   .triangular = triangular,
                                   .factor = factor,
                                   .multiply_sparse = multiply_sparse,
                                   .sparse_moments = sparse_moments};

static bool start(rf_gpu *own)
{
    struct cudaDeviceProp about;
    if (!rf_runtime_succeeded(own, cudaSetDevice(own->ordinal)) ||
        !rf_runtime_succeeded(own, cudaGetDeviceProperties(&about, own->ordinal)))
        return false;
    snprintf(own->engine.name, sizeof own->engine.name, "%s", about.name);
    own->longest_pitch = about.memPitch;
    return rf_runtime_succeeded(own, cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking)) &&
           rf_runtime_succeeded(own, cudaStreamCreateWithFlags(&own->upload_stream, cudaStreamNonBlocking)) &&
           rf_blas_succeeded(own, cublasCreate(&own->blas)) &&
           rf_blas_succeeded(own, cublasSetStream(own->blas, own->stream)) &&
           rf_solver_succeeded(own, cusolverDnCreate(&own->solver)) &&
           rf_solver_succeeded(own, cusolverDnSetStream(own->solver, own->stream)) && rf_gpu_start_memory(own);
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
