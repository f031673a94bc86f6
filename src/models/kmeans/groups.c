#include "models/kmeans/groups.h"

#include <float.h>

#include "base/memory.h"
#include "base/sort.h"

typedef struct {
    const rf_kernels *kernels;
    const rowfit_vector *vectors;
    size_t group_lanes;
    uint64_t *keys;
} grouping;

static double squared_distance(const grouping *job, uint32_t a, uint32_t b)
{
    return job->kernels->distance(job->vectors[a].values, 1, job->vectors[b].values, job->vectors[a].count,
                                  job->vectors[a].values);
}

static uint32_t farthest(const grouping *job, const uint32_t *clusters, size_t count, uint32_t from)
{
    uint32_t found = from;
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        double own = squared_distance(job, clusters[i], from);
        if (own > most)
            most = own, found = clusters[i];
    }
    return found;
}

/* Sorts clusters along the line between two that are far apart, and halves them until each part is a group. */
static void bisect(const grouping *job, uint32_t *clusters, size_t count) // NOLINT(misc-no-recursion): 7 deep at most.
{
    if (count <= job->group_lanes)
        return;
    uint32_t one = farthest(job, clusters, count, clusters[0]), other = farthest(job, clusters, count, one);
    double length = squared_distance(job, one, other) + DBL_MIN;
    for (size_t i = 0; i < count; i++) {
        double place = (squared_distance(job, clusters[i], one) - squared_distance(job, clusters[i], other)) / length;
        job->keys[i] = (uint64_t)((RF_MAX(RF_MIN(place, 1), -1) + 1) * 0x1p30) << 32 | clusters[i];
    }
    rf_sort(job->keys, job->keys + count, count);
    for (size_t i = 0; i < count; i++)
        clusters[i] = (uint32_t)job->keys[i];
    size_t half = rf_divide_up(count, job->group_lanes) / 2 * job->group_lanes;
    bisect(job, clusters, half);
    bisect(job, clusters + half, count - half);
}

rowfit_status rf_group_centroids(const rf_kernels *kernels, const rf_centroids *centroids, size_t group_lanes,
                                 uint32_t *clusters, rowfit_error *error)
{
    const grouping job = {kernels, centroids->vectors, group_lanes, rf_alloc(centroids->count, 2 * sizeof *job.keys)};
    if (!job.keys)
        return rf_out_of_memory(error);
    bisect(&job, clusters, centroids->count);
    free(job.keys);
    return ROWFIT_OK;
}
