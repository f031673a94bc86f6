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

/* The doubles of `partial` that a sum or an activation needs. */
size_t rf_cuda_sum_scratch(const rf_map *map, const rf_reduction *sums);
cudaError_t rf_cuda_sum(cudaStream_t stream, const rf_map *map, const rf_reduction *sums, double *partial);

size_t rf_cuda_activate_scratch(const rf_activation *job);
cudaError_t rf_cuda_activate(cudaStream_t stream, const rf_activation *job, double *partial);

/* Copies the lower half of a square buffer to the upper. */
cudaError_t rf_cuda_mirror(cudaStream_t stream, rowfit_buffer square);

/* Why half of a product's work may be left out. The right operand is taken as transposed, if it is. */
typedef enum { RF_SYMMETRIC, RF_RIGHT_IS_LOWER, RF_RIGHT_IS_UPPER } rf_half_work;

typedef struct {
    rf_product product;
    rf_half_work kind;
    unsigned depth, slice_depth, slices, tiles_down, tiles_across;
    size_t scratch; /* The bytes of `partial`, or 0 if the kernel does not suit the product. */
} rf_half_work_plan;

/* At most one operand may be transposed, and the result may be the left one. Of a symmetric result, it reads the lower
 * half and writes both. */
rf_half_work_plan rf_cuda_plan_half_work(const rf_product *product, rf_half_work kind, unsigned multiprocessors);
cudaError_t rf_cuda_half_work(cudaStream_t stream, const rf_half_work_plan *plan, void *partial);

enum { RF_MOST_FACTOR_SIDE = 1024 };

/* As `factor_and_invert`, though the inverse may be empty. It sets `*has_failed` if there is no finite factor. */
size_t rf_cuda_factor_scratch(void);
cudaError_t rf_cuda_factor(cudaStream_t stream, rf_cholesky factor, unsigned multiprocessors, void *scratch,
                           int *has_failed);

cudaError_t rf_cuda_multiply_sparse(cudaStream_t stream, const rf_sparse_buffer *a, const rf_product *product);
cudaError_t rf_cuda_sparse_moments(cudaStream_t stream, const rf_sparse_buffer *from, float *means, float *variances);

cudaError_t rf_cuda_round_rows(cudaStream_t stream, const rf_half_rows *rows, const rf_metric *metric);

/* Given the products of the rows' and the centroids' halves. */
cudaError_t rf_cuda_pick_nearest(cudaStream_t stream, const rf_nearest *job);

#ifdef __cplusplus
}
#endif

#endif
