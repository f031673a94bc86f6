/* cuBLAS by the Fortran BLAS, whose conventions it follows. */
#include <vector>

#include <cublas_v2.h>

#include "simulator.h"

using Letter = const char *;
using Count = const int *;
using Floats = const float *;

extern "C" {
void sgemm_(Letter, Letter, Count, Count, Count, Floats, Floats, Count, Floats, Count, Floats, float *, Count);
void ssyrk_(Letter, Letter, Count, Count, Floats, Floats, Count, Floats, float *, Count);
void strsm_(Letter, Letter, Letter, Letter, Count, Count, Floats, Floats, Count, float *, Count);
void openblas_set_num_threads(int);
}

static const bool has_one_thread = (openblas_set_num_threads(1), true);

struct cublasContext {
    cudaStream_t stream;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = new cublasContext{};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t)
{
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t)
{
    return "the simulator refused a call";
}

static Letter letter(cublasOperation_t operation)
{
    return operation == CUBLAS_OP_N ? "N" : "T";
}

static Letter letter(cublasFillMode_t half)
{
    return half == CUBLAS_FILL_MODE_UPPER ? "U" : "L";
}

static cublasStatus_t run(cublasHandle_t handle, std::initializer_list<const void *> arrays, std::function<void()> task)
{
    if (!are_on_gpu(arrays))
        return CUBLAS_STATUS_INVALID_VALUE;
    enqueue(handle->stream, task);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                           Floats alpha, Floats a, int lda, Floats b, int ldb, Floats beta, float *c, int ldc)
{
    return run(handle, {a, b, c}, [=, alpha = *alpha, beta = *beta] {
        sgemm_(letter(op_a), letter(op_b), &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc);
    });
}

/* Only a' b of halves, as k-means asks for it. */
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void *alpha, const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c, cudaDataType c_type, int ldc,
                            cublasComputeType_t, cublasGemmAlgo_t)
{
    if (op_a != CUBLAS_OP_T || op_b != CUBLAS_OP_N || a_type != CUDA_R_16F || b_type != a_type || c_type != a_type ||
        *(Floats)beta != 0)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return run(handle, {a, b, c}, [=, alpha = *(Floats)alpha, beta = 0.0F] {
        const std::vector<float> left((const __half *)a, (const __half *)a + (size_t)m * lda),
            right((const __half *)b, (const __half *)b + (size_t)n * ldb);
        std::vector<float> sums((size_t)m * n);
        sgemm_("T", "N", &m, &n, &k, &alpha, left.data(), &lda, right.data(), &ldb, &beta, sums.data(), &m);
        for (size_t cell = 0; cell < sums.size(); cell++)
            ((__half *)c)[cell / m * ldc + cell % m] = sums[cell];
    });
}

cublasStatus_t cublasSsyrk(cublasHandle_t handle, cublasFillMode_t half, cublasOperation_t op, int n, int k,
                           Floats alpha, Floats a, int lda, Floats beta, float *c, int ldc)
{
    return run(handle, {a, c}, [=, alpha = *alpha, beta = *beta] {
        ssyrk_(letter(half), letter(op), &n, &k, &alpha, a, &lda, &beta, c, &ldc);
    });
}

cublasStatus_t cublasStrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t half, cublasOperation_t op,
                           cublasDiagType_t diagonal, int m, int n, Floats alpha, Floats a, int lda, float *b, int ldb)
{
    return run(handle, {a, b}, [=, alpha = *alpha] {
        strsm_(side == CUBLAS_SIDE_LEFT ? "L" : "R", letter(half), letter(op), diagonal == CUBLAS_DIAG_UNIT ? "U" : "N",
               &m, &n, &alpha, a, &lda, b, &ldb);
    });
}
