/* Our own CUDA kernels. A call only starts its work, on the given stream. Every sum has one order, which follows
 * from the shapes and the GPU. */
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

/* The lower half of a Gram matrix. The first gives the bytes of `partial`, or 0 if it does not suit the kernel, which
 * is for many rows. */
size_t rf_cuda_gram_scratch(const rf_product *product, unsigned multiprocessors);
cudaError_t rf_cuda_gram(cudaStream_t stream, const rf_product *product, unsigned multiprocessors, float *partial);

enum { RF_MOST_FACTOR_SIDE = 1280 };

/* As `factor_and_invert`, though the inverse may be empty. It sets `*has_failed` if there is no finite factor. */
size_t rf_cuda_factor_scratch(void);
cudaError_t rf_cuda_factor(cudaStream_t stream, rf_cholesky factor, unsigned multiprocessors, void *scratch,
                           int *has_failed);

cudaError_t rf_cuda_multiply_sparse(cudaStream_t stream, const rf_sparse_buffer *a, const rf_product *product);
cudaError_t rf_cuda_sparse_moments(cudaStream_t stream, const rf_sparse_buffer *from, float *means, float *variances);

#ifdef __cplusplus
}
#endif

#endif
