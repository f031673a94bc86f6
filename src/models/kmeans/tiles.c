#include "models/kmeans/tiles.h"

#include <float.h>
#include <string.h>

#include "base/memory.h"
#include "base/sort.h"

/* Bounds by group take a quarter of a row's own memory, within these limits. */
enum { FEWEST_GROUPS = 8, COLUMNS_PER_GROUP = 4 };

/* Bounds by lane take up to half of it. In short rows, finding what to score costs more than it saves. */
enum { COLUMNS_PER_LANE = 2, FEWEST_COLUMNS = 128 };

static bool bounds_each_lane(size_t clusters, size_t columns)
{
    size_t lanes = rf_dense_stride(clusters);
    return columns >= RF_MAX(COLUMNS_PER_LANE * lanes, FEWEST_COLUMNS) && lanes <= RF_MOST_GROUPS * RF_LANES;
}

static size_t lanes_per_group(size_t clusters, size_t columns)
{
    size_t most = RF_MIN(RF_MAX(columns / COLUMNS_PER_GROUP, FEWEST_GROUPS), RF_MOST_GROUPS);
    return rf_dense_stride(rf_divide_up(clusters, most));
}

size_t rf_tiles_bounds(size_t clusters, size_t columns)
{
    return bounds_each_lane(clusters, columns) ? rf_dense_stride(clusters)
                                               : rf_divide_up(clusters, lanes_per_group(clusters, columns));
}

/* The weights fill whole vectors, so even one centroid takes sixteen lanes. */
double rf_tiles_memory(size_t clusters, size_t columns)
{
    size_t rows = rf_dense_stride(clusters) + 1 + clusters * (bounds_each_lane(clusters, columns) ? 2 : 1);
    return (double)rows * (double)rf_dense_stride(columns) * sizeof(float);
}

typedef struct {
    const rf_kernels *kernels;
    const rowfit_vector *vectors;
    size_t group_lanes;
    uint64_t *keys;
} grouping;

static double gap(const grouping *job, uint32_t a, uint32_t b)
{
    return job->kernels->wide_distance(job->vectors[a].values, job->vectors[b].values, job->vectors[a].count);
}

static uint32_t farthest(const grouping *job, const uint32_t *clusters, size_t count, uint32_t from)
{
    uint32_t found = from;
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        double own = gap(job, clusters[i], from);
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
    double length = gap(job, one, other) + DBL_MIN;
    for (size_t i = 0; i < count; i++) {
        double place = (gap(job, clusters[i], one) - gap(job, clusters[i], other)) / length;
        job->keys[i] = (uint64_t)((RF_MAX(RF_MIN(place, 1), -1) + 1) * 0x1p30) << 32 | clusters[i];
    }
    rf_sort(job->keys, job->keys + count, count);
    for (size_t i = 0; i < count; i++)
        clusters[i] = (uint32_t)job->keys[i];
    size_t half = rf_divide_up(count, job->group_lanes) / 2 * job->group_lanes;
    bisect(job, clusters, half);
    bisect(job, clusters + half, count - half);
}

rowfit_status rf_tiles_create(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids,
                              rowfit_error *error)
{
    size_t count = centroids->count, columns = space->rows.array.columns, lanes = rf_dense_stride(count);
    *tiles = (rf_tiles){
        .lanes = lanes,
        .groups = rf_divide_up(count, lanes_per_group(count, columns)),
        .group_lanes = lanes_per_group(count, columns),
        .clusters = rf_alloc(lanes, sizeof *tiles->clusters),
        .lane_of = rf_alloc(count, sizeof *tiles->lane_of),
        .origin = rf_alloc(columns, sizeof *tiles->origin),
        .weights = rf_alloc_aligned(lanes, columns * sizeof *tiles->weights),
        .bias = rf_alloc_aligned(lanes, sizeof *tiles->bias),
        .last = rf_alloc(count, columns * sizeof *tiles->last),
        .lane_drifts = rf_alloc(lanes, sizeof *tiles->lane_drifts),
        .group_drifts = rf_alloc(RF_MOST_GROUPS, sizeof *tiles->group_drifts),
        .reaches = rf_alloc(count, sizeof *tiles->reaches),
    };
    grouping job = {space->kernels, centroids->vectors, tiles->group_lanes, rf_alloc(count, 2 * sizeof *job.keys)};
    if (!tiles->clusters || !tiles->lane_of || !tiles->origin || !tiles->weights || !tiles->bias || !tiles->last ||
        !tiles->lane_drifts || !tiles->group_drifts || !tiles->reaches || !job.keys) {
        free(job.keys);
        return rf_out_of_memory(error);
    }
    memset(tiles->weights, 0, lanes * columns * sizeof *tiles->weights);
    for (size_t lane = 0; lane < lanes; lane++)
        tiles->bias[lane] = -INFINITY;
    for (uint32_t cluster = 0; cluster < count; cluster++) {
        tiles->clusters[cluster] = cluster;
        for (size_t column = 0; column < columns; column++)
            tiles->origin[column] += centroids->vectors[cluster].values[column] / (float)count;
    }
    bisect(&job, tiles->clusters, count);
    for (uint32_t lane = 0; lane < count; lane++)
        tiles->lane_of[tiles->clusters[lane]] = lane;
    free(job.keys);
    return bounds_each_lane(count, columns) ? rf_dense_create(&tiles->by_lane, 0, count, columns, error) : ROWFIT_OK;
}

static bool has_unit_length(const rf_space *space, const float *centroid)
{
    return fabs(space->kernels->wide_dot(centroid, centroid, space->rows.array.columns) - 1) < 0x1p-22;
}

static void take_up(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, size_t cluster)
{
    size_t columns = space->rows.array.columns, lane = tiles->lane_of[cluster];
    const float *values = centroids->vectors[cluster].values;
    float *last = tiles->last + cluster * columns;
    float *weights = tiles->weights + lane / RF_LANES * RF_LANES * columns + lane % RF_LANES;
    double drift = space->kernels->wide_distance(values, last, columns), bias = 0;
    /* What a centroid lacks of unit length lies in dimensions that no row has. Its drift there is not known. */
    if (space->cosine && (!has_unit_length(space, values) || !has_unit_length(space, last)))
        drift = 4;
    double scale = rf_centroid_scale(space, centroids, cluster), reach = 0;
    tiles->lane_drifts[lane] = (float)(sqrt(drift) * (1 + 0x1p-20)) + (space->cosine ? 0x1p-21F : FLT_MIN);
    for (size_t column = 0; column < columns; column++) {
        double offset = values[column] * scale - tiles->origin[column];
        reach += offset * offset;
        weights[column * RF_LANES] = (float)offset;
        if (tiles->by_lane.values)
            rf_dense_row(&tiles->by_lane, lane)[column] = (float)offset;
        bias -= offset * (tiles->origin[column] + offset / 2);
        last[column] = values[column];
    }
    tiles->bias[lane] = space->cosine ? 0 : (float)bias;
    tiles->reaches[cluster] = sqrt(reach);
}

void rf_tiles_update(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, bool of_all)
{
    memset(tiles->group_drifts, 0, tiles->groups * sizeof *tiles->group_drifts);
    tiles->reach = tiles->greatest_bias = 0;
    for (size_t cluster = 0; cluster < centroids->count; cluster++) {
        size_t lane = tiles->lane_of[cluster];
        tiles->lane_drifts[lane] = 0;
        if (of_all || centroids->moved[cluster])
            take_up(tiles, space, centroids, cluster);
        float *group_drift = tiles->group_drifts + lane / tiles->group_lanes;
        *group_drift = RF_MAX(*group_drift, tiles->lane_drifts[lane]);
        tiles->reach = RF_MAX(tiles->reach, tiles->reaches[cluster]);
        tiles->greatest_bias = RF_MAX(tiles->greatest_bias, fabsf(tiles->bias[lane]));
    }
}

void rf_tiles_release(rf_tiles *tiles)
{
    rf_dense_release(&tiles->by_lane);
    free(tiles->clusters);
    free(tiles->lane_of);
    free(tiles->origin);
    free(tiles->weights);
    free(tiles->bias);
    free(tiles->last);
    free(tiles->lane_drifts);
    free(tiles->group_drifts);
    free(tiles->reaches);
}
