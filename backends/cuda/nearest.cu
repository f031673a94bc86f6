/* Each row's nearest centroid. Products in half precision rule out nearly all of them, and those that remain are
 * compared in double precision, by the very operations of rf_space_fit(). A warp takes a row.
 *
 * With u and v as a row and a centroid, measured from the origin, the best centroid has the greatest score u . v +
 * bias. The bias is -|v|^2 / 2, or under cosine origin . v. */
#include <cuda_fp16.h>

#include "grid.h"

/* Of each copy in half precision. The products then stay in range, and hardly a cell is subnormal. */
enum { HALF_LENGTH = 128 };

enum { CPU_LANES = 16, RUN = 4, BATCH = 4 };

static __global__ void round_rows(rf_half_rows rows, rf_metric metric)
{
    for (size_t row = first_row(); row < rows.count; row += row_step()) {
        const float *cells = rows.values + row * metric.columns;
        const double scale = metric.cosine ? rows.terms[row] : 1;
        double square = 0, shift = 0;
        for (size_t column = threadIdx.x; column < metric.columns; column += WARP) {
            const double offset = cells[column] * scale - metric.origin[column];
            square += offset * offset;
            shift += offset * metric.origin[column];
        }
        square = warp_sum(square, WARP);
        const double bias = metric.cosine ? warp_sum(shift, WARP) : -square / 2;
        const double factor = square > 0 ? HALF_LENGTH / sqrt(square) : 0;
        const size_t stride = rf_half_stride(metric.columns);
        for (size_t column = threadIdx.x; column < stride; column += WARP) {
            const double offset = column < metric.columns ? cells[column] * scale - metric.origin[column] : 0;
            ((__half *)rows.halves)[row * stride + column] = __float2half_rn((float)(offset * factor));
        }
        if (threadIdx.x == 0) {
            rows.lengths[row] = (float)sqrt(square);
            rows.biases[row] = (float)(bias + 0x1p-20 * fabs(bias));
        }
    }
}

cudaError_t rf_cuda_round_rows(cudaStream_t stream, const rf_half_rows *rows, const rf_metric *metric)
{
    round_rows<<<dim3(1, blocks_for(rows->count, WARPS, MOST_BLOCKS)), dim3(WARP, WARPS), 0, stream>>>(*rows, *metric);
    return cudaGetLastError();
}

/* What turns one row's products into upper bounds on its scores. */
struct bounding {
    const __half *products;
    float scale;
    float error; /* Of a score, for each unit of the centroid's length. */
    float slack; /* What the comparison in double precision may lose, and what is flushed to zero. */
};

/* The row, the centroid and their product are each rounded to 11 bits, and each term of the sum may lose two bits of a
 * float, as tensor cores truncate. */
static __device__ bounding bounding_of(const rf_nearest &job, size_t row)
{
    const float length = job.rows.lengths[row], steps = (float)job.metric.columns + 8;
    const float size = job.metric.cosine ? 1 : length * length + (float)job.rows.terms[row];
    return {(const __half *)job.products + row * rf_half_stride(job.centroids.count),
            length / (HALF_LENGTH * HALF_LENGTH), length * (3.1F * 0x1p-11F + steps * 0x1p-21F),
            steps * 0x1p-48F * size + 0x1p-110F};
}

static __device__ float upper_bound(const bounding &own, __half product, float length, float bias)
{
    return fmaf(length, fmaf(__half2float(product), own.scale, own.error), bias);
}

struct leaders {
    float best, second;
    unsigned centroid;
};

static __device__ void enter(leaders &own, leaders other)
{
    own.second = fmaxf(fmaxf(own.second, other.second), fminf(own.best, other.best));
    own.centroid = other.best > own.best ? other.centroid : own.centroid;
    own.best = fmaxf(own.best, other.best);
}

template <typename T> struct alignas(RUN * sizeof(T)) run {
    T at[RUN];
};

/* Past the multiprocessor's cache, which is left to the centroids' lengths and biases. */
static __device__ run<__half> load_run(const __half *products, unsigned at)
{
    const uint2 bits = __ldcg((const uint2 *)products + at);
    run<__half> own;
    memcpy((void *)&own, &bits, sizeof own);
    return own;
}

/* A lane has every WARP-th run of the centroids. It asks for a batch of them before it uses any. */
static __device__ leaders leaders_of_lane(const rf_half_rows &centroids, const bounding &own)
{
    const unsigned count = (unsigned)centroids.count;
    leaders found = {-INFINITY, -INFINITY, 0};
    for (unsigned first = threadIdx.x; first < count / RUN; first += BATCH * WARP) {
        run<__half> products[BATCH];
#pragma unroll
        for (int batch = 0; batch < BATCH; batch++)
            products[batch] = load_run(own.products, min(first + batch * WARP, count / RUN - 1));
#pragma unroll
        for (int batch = 0; batch < BATCH; batch++) {
            const unsigned at = first + batch * WARP;
            if (at >= count / RUN)
                break;
            const run<float> lengths = ((const run<float> *)centroids.lengths)[at],
                             biases = ((const run<float> *)centroids.biases)[at];
#pragma unroll
            for (int i = 0; i < RUN; i++)
                enter(found,
                      {upper_bound(own, products[batch].at[i], lengths.at[i], biases.at[i]), -INFINITY, RUN * at + i});
        }
    }
    for (unsigned at = count / RUN * RUN; at < count && at / RUN % WARP == threadIdx.x; at++)
        enter(found, {upper_bound(own, own.products[at], centroids.lengths[at], centroids.biases[at]), -INFINITY, at});
    return found;
}

static __device__ double term_of(float x, float y, bool cosine)
{
    return cosine ? (double)x * y : ((double)x - y) * ((double)x - y);
}

/* The squared distance, or the negated cosine. Both halves of the warp find it. */
static __device__ double loss_of(const rf_nearest &job, size_t row, size_t centroid)
{
    const size_t columns = job.metric.columns, whole = columns / CPU_LANES * CPU_LANES;
    const float *x = job.rows.values + row * columns, *y = job.centroids.values + centroid * columns;
    double sum = 0;
#pragma unroll 8
    for (size_t at = threadIdx.x % CPU_LANES; at < whole; at += CPU_LANES)
        sum += term_of(x[at], y[at], job.metric.cosine);
    sum = warp_sum(sum, CPU_LANES);
    for (size_t at = whole; at < columns; at++)
        sum += term_of(x[at], y[at], job.metric.cosine);
    if (!job.metric.cosine)
        return sum + job.rows.terms[row];
    return -fmax(fmin(sum * (job.rows.terms[row] * job.centroids.terms[centroid]), 1.0), -1.0);
}

/* Among the centroids whose bounds reach `floor`, all of which belong to `lanes`. */
static __device__ unsigned decide(const rf_nearest &job, size_t row, const bounding &own, float floor, unsigned lanes)
{
    const rf_half_rows &centroids = job.centroids;
    double least = INFINITY;
    unsigned winner = 0;
    for (; lanes; lanes &= lanes - 1) {
        for (unsigned first = RUN * (__ffs(lanes) - 1); first < centroids.count; first += WARP * WARP) {
            const unsigned at = first + threadIdx.x / RUN * RUN * WARP + threadIdx.x % RUN;
            const bool is_close = at < centroids.count && upper_bound(own, own.products[at], centroids.lengths[at],
                                                                      centroids.biases[at]) >= floor;
            for (unsigned close = __ballot_sync(all_lanes, is_close); close; close &= close - 1) {
                const unsigned centroid = __shfl_sync(all_lanes, at, __ffs(close) - 1);
                const double loss = loss_of(job, row, centroid);
                if (loss < least || (loss == least && centroid < winner))
                    least = loss, winner = centroid;
            }
        }
    }
    return winner;
}

static __device__ unsigned nearest_of(const rf_nearest &job, size_t row)
{
    if (job.metric.cosine && job.rows.terms[row] == 0) /* With no direction, it ties with every centroid. */
        return 0;
    const bounding own = bounding_of(job, row);
    const leaders of_lane = leaders_of_lane(job.centroids, own);
    leaders all = of_lane;
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        enter(all, {__shfl_xor_sync(all_lanes, all.best, apart), __shfl_xor_sync(all_lanes, all.second, apart),
                    __shfl_xor_sync(all_lanes, all.centroid, apart)});
    const unsigned leader = __shfl_sync(all_lanes, all.centroid, 0);
    const float floor = all.best - 2 * (job.centroids.lengths[leader] * own.error +
                                        0x1p-19F * fabsf(job.centroids.biases[leader]) + own.slack);
    return all.second < floor ? leader : decide(job, row, own, floor, __ballot_sync(all_lanes, of_lane.best >= floor));
}

/* On an H100 it is a fifth faster with all the warps that fit, though some registers then spill. */
#if __CUDA_ARCH__ == 900
#define FULL_OCCUPANCY __launch_bounds__(WARPS *WARP, 8)
#else
#define FULL_OCCUPANCY
#endif

static __global__ void FULL_OCCUPANCY pick_nearest(rf_nearest job)
{
    for (size_t row = first_row(); row < job.rows.count; row += row_step()) {
        const unsigned label = nearest_of(job, row);
        if (threadIdx.x == 0)
            job.labels[row] = label;
    }
}

cudaError_t rf_cuda_pick_nearest(cudaStream_t stream, const rf_nearest *job)
{
    pick_nearest<<<dim3(1, blocks_for(job->rows.count, WARPS, MOST_BLOCKS)), dim3(WARP, WARPS), 0, stream>>>(*job);
    return cudaGetLastError();
}
