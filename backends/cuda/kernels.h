/* Our own CUDA kernels. Each call only starts one, on the given stream. */
#ifndef RF_CUDA_KERNELS_H
#define RF_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "ops/backend.h"

cudaError_t rf_cuda_map(cudaStream_t stream, const rf_map *map, rowfit_buffer out);

/* The doubles of `partial` that a sum needs. */
size_t rf_cuda_sum_scratch(const rf_map *map, const rf_reduction *sums);
cudaError_t rf_cuda_sum(cudaStream_t stream, const rf_map *map, const rf_reduction *sums, double *partial);

/* Copies the lower half of a square buffer to the upper. */
cudaError_t rf_cuda_mirror(cudaStream_t stream, rowfit_buffer square);

typedef struct {
    int info;       /* cuSOLVER's, of the latest factorization. */
    int has_failed; /* Any since it was cleared. */
} rf_factor_status;

/* Sets `has_failed` unless `info` is 0 and the factor's diagonal is finite. */
cudaError_t rf_cuda_check_factor(cudaStream_t stream, rowfit_buffer factor, rf_factor_status *status);

cudaError_t rf_cuda_multiply_sparse(cudaStream_t stream, const rf_sparse_buffer *a, const rf_product *product);
cudaError_t rf_cuda_sparse_moments(cudaStream_t stream, const rf_sparse_buffer *from, float *means, float *variances);

#ifdef __cplusplus
}
#endif

#endif
