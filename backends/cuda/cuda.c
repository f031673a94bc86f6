/* The CUDA back end. cuBLAS and cuSOLVER read by columns, so to them each of our buffers is its own transpose, and a
 * lower half is an upper one. */
#include <stdio.h>
#include <stdlib.h>

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include "kernels.h"

typedef struct {
    rf_engine engine;
    int ordinal;
    cudaStream_t stream;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    cusparseHandle_t sparse;
    int *info;
    void *workspace;
    size_t workspace_bytes, longest_pitch;
} gpu;

static bool note(gpu *own, bool is_fine, rowfit_status status, const char *library, const char *cause)
{
    rowfit_error *failure = &own->engine.failure;
    if (!is_fine && failure->status == ROWFIT_OK) {
        failure->status = status;
        snprintf(failure->message, sizeof failure->message, "cannot use GPU %d: %s: %s", own->ordinal, library, cause);
    }
    return is_fine;
}

static rowfit_status status_of(bool lacks_memory)
{
    return lacks_memory ? ROWFIT_E_MEMORY : ROWFIT_E_DEVICE;
}

static bool runtime_did(gpu *own, cudaError_t code)
{
    if (code != cudaSuccess)
        cudaGetLastError(); /* Or the next kernel would be blamed. */
    if (code == cudaErrorUnsupportedPtxVersion || code == cudaErrorNoKernelImageForDevice)
        return note(own, false, ROWFIT_E_DEVICE, "CUDA",
                    "no kernel fits this GPU and driver; build rowfit with -DROWFIT_NVCC_FLAGS=-arch=native");
    return note(own, code == cudaSuccess, status_of(code == cudaErrorMemoryAllocation), "CUDA",
                cudaGetErrorString(code));
}

static bool blas_did(gpu *own, cublasStatus_t code)
{
    return note(own, code == CUBLAS_STATUS_SUCCESS, status_of(code == CUBLAS_STATUS_ALLOC_FAILED), "cuBLAS",
                cublasGetStatusString(code));
}

static bool sparse_did(gpu *own, cusparseStatus_t code)
{
    return note(own, code == CUSPARSE_STATUS_SUCCESS, status_of(code == CUSPARSE_STATUS_ALLOC_FAILED), "cuSPARSE",
                cusparseGetErrorString(code));
}

static bool solver_did(gpu *own, cusolverStatus_t code)
{
    char cause[32];
    snprintf(cause, sizeof cause, "status %d", (int)code);
    return note(own, code == CUSOLVER_STATUS_SUCCESS, status_of(code == CUSOLVER_STATUS_ALLOC_FAILED), "cuSOLVER",
                cause);
}

/* Each thread has its own current GPU, and the program may have changed it. */
static gpu *enter(rf_engine *engine)
{
    gpu *own = (gpu *)engine;
    runtime_did(own, cudaSetDevice(own->ordinal));
    return own;
}

static void close_gpu(rf_engine *engine)
{
    gpu *own = enter(engine);
    cudaFree(own->workspace);
    cudaFree(own->info);
    if (own->sparse)
        cusparseDestroy(own->sparse);
    if (own->solver)
        cusolverDnDestroy(own->solver);
    if (own->blas)
        cublasDestroy(own->blas);
    if (own->stream)
        cudaStreamDestroy(own->stream);
    free(own);
}

static void wait_for_gpu(rf_engine *engine)
{
    gpu *own = enter(engine);
    runtime_did(own, cudaStreamSynchronize(own->stream));
}

static size_t free_bytes(rf_engine *engine)
{
    size_t unused = 0, all = 0;
    runtime_did(enter(engine), cudaMemGetInfo(&unused, &all));
    return unused;
}

static void *allocate(rf_engine *engine, size_t bytes)
{
    void *buffer = NULL;
    gpu *own = enter(engine);
    const cudaError_t code = cudaMalloc(&buffer, bytes);
    char cause[96];
    snprintf(cause, sizeof cause, "the GPU has no room for %zu MiB more; take a smaller batch, or the CPU",
             (bytes >> 20) + 1);
    note(own, code != cudaErrorMemoryAllocation, ROWFIT_E_MEMORY, "CUDA", cause);
    return runtime_did(own, code) ? buffer : NULL;
}

static void release(rf_engine *engine, void *buffer)
{
    wait_for_gpu(engine);
    runtime_did((gpu *)engine, cudaFree(buffer));
}

static bool reserve(gpu *own, size_t bytes)
{
    if (own->workspace && bytes <= own->workspace_bytes)
        return true;
    release(&own->engine, own->workspace);
    own->workspace_bytes = bytes + bytes / 2 + 1;
    own->workspace = allocate(&own->engine, own->workspace_bytes);
    return own->workspace != NULL;
}

/* It waits, so that the caller may read or reuse its own memory. */
static void copy(rf_engine *engine, const rf_copy *job)
{
    gpu *own = enter(engine);
    cudaError_t code = cudaSuccess;
    if (job->rows > 1 && job->to_step <= own->longest_pitch && job->from_step <= own->longest_pitch)
        code = cudaMemcpy2DAsync(job->to, job->to_step, job->from, job->from_step, job->size, job->rows,
                                 cudaMemcpyDefault, own->stream);
    else
        for (size_t row = 0; row < job->rows && code == cudaSuccess; row++)
            code = cudaMemcpyAsync((char *)job->to + row * job->to_step, (const char *)job->from + row * job->from_step,
                                   job->size, cudaMemcpyDefault, own->stream);
    runtime_did(own, code);
    wait_for_gpu(engine);
}

static void map(rf_engine *engine, const rf_map *job, rowfit_buffer out)
{
    gpu *own = enter(engine);
    runtime_did(own, rf_cuda_map(own->stream, job, out));
}

static void sum(rf_engine *engine, const rf_map *job, const rf_sums *sums)
{
    gpu *own = enter(engine);
    if (reserve(own, rf_cuda_sum_scratch(job, sums) * sizeof(double)))
        runtime_did(own, rf_cuda_sum(own->stream, job, sums, own->workspace));
}

static cublasOperation_t operation(bool transposes)
{
    return transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* c' = b' a' */
static void multiply(rf_engine *engine, const rf_product *job)
{
    gpu *own = enter(engine);
    const rowfit_buffer a = job->a, b = job->b, c = job->c;
    blas_did(own, cublasSgemm(own->blas, operation(job->transpose_b), operation(job->transpose_a), (int)c.columns,
                              (int)c.rows, (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, b.values,
                              (int)b.stride, a.values, (int)a.stride, &job->beta, c.values, (int)c.stride));
}

static void gram(rf_engine *engine, const rf_product *job)
{
    gpu *own = enter(engine);
    const rowfit_buffer a = job->a, c = job->c;
    if (blas_did(own, cublasSsyrk(own->blas, CUBLAS_FILL_MODE_UPPER, operation(!job->transpose_a), (int)c.rows,
                                  (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, a.values, (int)a.stride,
                                  &job->beta, c.values, (int)c.stride)))
        runtime_did(own, rf_cuda_mirror(own->stream, c));
}

/* (b L)' = L' b'. cublasStrmm() works in place when its output is b. */
static void triangular(rf_engine *engine, const rf_triangular *job)
{
    gpu *own = enter(engine);
    const rowfit_buffer a = job->factor, b = job->rows;
    const float one = 1;
    if (job->inverts)
        blas_did(own, cublasStrsm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation(job->transposes),
                                  CUBLAS_DIAG_NON_UNIT, (int)b.columns, (int)b.rows, &one, a.values, (int)a.stride,
                                  b.values, (int)b.stride));
    else
        blas_did(own, cublasStrmm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation(job->transposes),
                                  CUBLAS_DIAG_NON_UNIT, (int)b.columns, (int)b.rows, &one, a.values, (int)a.stride,
                                  b.values, (int)b.stride, b.values, (int)b.stride));
}

static bool factor(rf_engine *engine, rowfit_buffer a)
{
    gpu *own = enter(engine);
    int floats = 0, info = -1;
    if (solver_did(own, cusolverDnSpotrf_bufferSize(own->solver, CUBLAS_FILL_MODE_UPPER, (int)a.rows, a.values,
                                                    (int)a.stride, &floats)) &&
        reserve(own, (size_t)floats * sizeof(float)) &&
        solver_did(own, cusolverDnSpotrf(own->solver, CUBLAS_FILL_MODE_UPPER, (int)a.rows, a.values, (int)a.stride,
                                         own->workspace, floats, own->info)))
        copy(engine, &(const rf_copy){.to = &info, .from = own->info, .size = sizeof info, .rows = 1});
    note(own, info >= 0, ROWFIT_E_DEVICE, "cuSOLVER", "it refused an argument of the factorization");
    return info == 0;
}

static bool describe(gpu *own, rowfit_buffer buffer, cusparseDnMatDescr_t *dense)
{
    return sparse_did(own, cusparseCreateDnMat(dense, (int64_t)buffer.rows, (int64_t)buffer.columns,
                                               (int64_t)buffer.stride, buffer.values, CUDA_R_32F, CUSPARSE_ORDER_ROW));
}

/* cuSPARSE does not promise to ignore c when beta is 0, so c is cleared. */
static void multiply_sparse(rf_engine *engine, const rf_sparse_buffer *a, const rf_product *job)
{
    gpu *own = enter(engine);
    const cusparseOperation_t as_is = CUSPARSE_OPERATION_NON_TRANSPOSE;
    cusparseSpMatDescr_t left = NULL;
    cusparseDnMatDescr_t right = NULL, result = NULL;
    size_t bytes = 0;
    if (job->beta == 0)
        map(engine, &(const rf_map){.formula.rule = RF_RULE_COPY, .rows = job->c.rows, .columns = job->c.columns},
            job->c);
    if (sparse_did(own, cusparseCreateCsr(&left, (int64_t)a->rows, (int64_t)a->columns, (int64_t)a->cells, a->starts,
                                          a->indices, a->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F)) &&
        describe(own, job->b, &right) && describe(own, job->c, &result) &&
        sparse_did(own, cusparseSpMM_bufferSize(own->sparse, as_is, as_is, &job->alpha, left, right, &job->beta, result,
                                                CUDA_R_32F, CUSPARSE_SPMM_CSR_ALG2, &bytes)) &&
        reserve(own, bytes))
        sparse_did(own, cusparseSpMM(own->sparse, as_is, as_is, &job->alpha, left, right, &job->beta, result,
                                     CUDA_R_32F, CUSPARSE_SPMM_CSR_ALG2, own->workspace));
    if (left)
        cusparseDestroySpMat(left);
    if (right)
        cusparseDestroyDnMat(right);
    if (result)
        cusparseDestroyDnMat(result);
}

static void sparse_moments(rf_engine *engine, const rf_sparse_buffer *from, float *means, float *variances)
{
    gpu *own = enter(engine);
    runtime_did(own, rf_cuda_sparse_moments(own->stream, from, means, variances));
}

static const rf_backend backend = {.close = close_gpu,
                                   .wait = wait_for_gpu,
                                   .free_bytes = free_bytes,
                                   .allocate = allocate,
                                   .release = release,
                                   .copy = copy,
                                   .map = map,
                                   .sum = sum,
                                   .multiply = multiply,
                                   .gram = gram,
                                   .triangular = triangular,
                                   .factor = factor,
                                   .multiply_sparse = multiply_sparse,
                                   .sparse_moments = sparse_moments};

static bool start(gpu *own)
{
    struct cudaDeviceProp about;
    if (!runtime_did(own, cudaSetDevice(own->ordinal)) ||
        !runtime_did(own, cudaGetDeviceProperties(&about, own->ordinal)))
        return false;
    snprintf(own->engine.name, sizeof own->engine.name, "%s", about.name);
    own->longest_pitch = about.memPitch;
    return runtime_did(own, cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking)) &&
           blas_did(own, cublasCreate(&own->blas)) && blas_did(own, cublasSetStream(own->blas, own->stream)) &&
           solver_did(own, cusolverDnCreate(&own->solver)) &&
           solver_did(own, cusolverDnSetStream(own->solver, own->stream)) &&
           sparse_did(own, cusparseCreate(&own->sparse)) &&
           sparse_did(own, cusparseSetStream(own->sparse, own->stream)) &&
           (own->info = allocate(&own->engine, sizeof *own->info));
}

ROWFIT_API rf_cuda_opener RF_CUDA_SYMBOL;

rowfit_status RF_CUDA_SYMBOL(int ordinal, rf_engine **engine, rowfit_error *error)
{
    gpu made = {.engine.backend = &backend, .ordinal = ordinal}, *own = NULL;
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (note(&made, driver > 0, ROWFIT_E_DEVICE, "CUDA", "no NVIDIA driver is installed") &&
        note(&made, (own = malloc(sizeof *own)) != NULL, ROWFIT_E_MEMORY, "rowfit", "out of memory")) {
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
