/* The statuses of NVIDIA's libraries, as the engine's failure. */
#include <stdio.h>

#include "gpu.h"

bool rf_gpu_require(rf_gpu *own, bool is_fine, rowfit_status status, const char *library, const char *cause)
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

bool rf_runtime_succeeded(rf_gpu *own, cudaError_t code)
{
    if (code != cudaSuccess)
        cudaGetLastError(); /* Or the next kernel would be blamed. */
    if (code == cudaErrorUnsupportedPtxVersion || code == cudaErrorNoKernelImageForDevice)
        return rf_gpu_require(own, false, ROWFIT_E_DEVICE, "CUDA",
                              "no kernel fits this GPU and driver; update the driver, or build rowfit with "
                              "-DROWFIT_NVCC_FLAGS=-arch=native");
    return rf_gpu_require(own, code == cudaSuccess, status_of(code == cudaErrorMemoryAllocation), "CUDA",
                          cudaGetErrorString(code));
}

bool rf_blas_succeeded(rf_gpu *own, cublasStatus_t code)
{
    return rf_gpu_require(own, code == CUBLAS_STATUS_SUCCESS, status_of(code == CUBLAS_STATUS_ALLOC_FAILED), "cuBLAS",
                          cublasGetStatusString(code));
}
