#include "models/kmeans/tiles.h"

#include <float.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"

enum { FEWEST_FILTERED_COLUMNS = 32, TRIAL_CENTROIDS = 16, CELLS_PER_THREAD = 1 << 16 };

bool rf_tiles_may_filter(size_t columns)
{
    return columns >= FEWEST_FILTERED_COLUMNS && columns <= RF_FILTER_MOST_COLUMNS;
}

/* The weights fill whole vectors, so even one centroid takes sixteen lanes. */
double rf_tiles_memory(size_t clusters, size_t columns)
{
    return (double)(rf_dense_stride(clusters) + clusters + 2) * (double)rf_dense_stride(columns) * sizeof(float);
}

static void set_weights(const rf_tiles *tiles, size_t lane, double centred_bias, float *workspace)
{
    const float *offset = rf_dense_row(&tiles->offsets, lane);
    if (tiles->filter) {
        rf_byte_tile *tile = rf_tiles_bytes(tiles, lane);
        tiles->filter->round_weights(offset, tiles->columns, workspace, tile, lane % RF_LANES);
        tile->biases[lane % RF_LANES] = (float)(centred_bias + 0x1p-21 * fabs(centred_bias));
        return;
    }
    float *weights = (float *)tiles->weights + lane / RF_LANES * RF_LANES * tiles->columns + lane % RF_LANES;
    for (size_t column = 0; column < tiles->columns; column++)
        weights[column * RF_LANES] = offset[column];
}

typedef struct {
    const rf_tiles *tiles;
    const rf_space *space;
    const rf_centroids *centroids;
    bool of_all;
    float *workspace; /* A row for each worker. */
} filling;

static void fill_lane(const filling *job, size_t lane, float *workspace)
{
    const rf_tiles *tiles = job->tiles;
    const rf_space *space = job->space;
    const size_t columns = tiles->columns, cluster = tiles->clusters[lane];
    const float *values = job->centroids->vectors[cluster].values;
    const double scale = rf_centroid_scale(space, job->centroids, cluster);
    float *offset = rf_dense_row(&tiles->offsets, lane);
    for (size_t column = 0; column < columns; column++)
        workspace[column] = (float)(values[column] * scale - tiles->origin[column]);
    double drift = sqrt(space->kernels->wide_distance(workspace, offset, columns));
    memcpy(offset, workspace, columns * sizeof *offset);

    const double square = space->kernels->wide_dot(offset, offset, columns), reach = sqrt(square);
    const double shift = space->kernels->wide_dot(offset, tiles->origin, columns);
    if (space->cosine) { /* What a centroid lacks of unit length is where no row lies. Its drift there is not known. */
        const bool is_unit = fabs(space->kernels->wide_dot(values, values, columns) * scale * scale - 1) < 0x1p-48;
        drift = is_unit && tiles->has_unit_length[lane] ? drift + 0x1p-21 : 2;
        tiles->has_unit_length[lane] = is_unit;
    }
    tiles->drifts[lane] = (float)((drift + 0x1p-23 * (reach + tiles->reaches[lane])) * (1 + 0x1p-20)) + FLT_MIN;
    tiles->reaches[lane] = reach;
    tiles->bias[lane] = space->cosine ? 0 : (float)(-shift - square / 2);
    /* The filter measures the rows from the origin too. */
    set_weights(tiles, lane, space->cosine ? shift : -square / 2, workspace);
}

static void fill_tile(void *argument, size_t tile, size_t worker)
{
    const filling *job = argument;
    const rf_tiles *tiles = job->tiles;
    for (size_t lane = tile * RF_LANES; lane < (tile + 1) * RF_LANES; lane++) {
        tiles->drifts[lane] = 0;
        if (lane >= tiles->count && tiles->filter)
            rf_tiles_bytes(tiles, lane)->biases[lane % RF_LANES] = -INFINITY;
        if (lane >= tiles->count)
            tiles->bias[lane] = -INFINITY;
        else if (job->of_all || job->centroids->moved[tiles->clusters[lane]])
            fill_lane(job, lane, job->workspace + worker * tiles->offsets.stride);
    }
}

rowfit_status rf_tiles_fill(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, bool of_all,
                            rowfit_error *error)
{
    tiles->count = centroids->count;
    tiles->lanes = rf_dense_stride(tiles->count);
    const size_t threads =
        rf_threads_for(space->context, tiles->count, RF_MAX(CELLS_PER_THREAD / tiles->columns, RF_LANES));
    filling job = {tiles, space, centroids, of_all, rf_alloc_aligned(threads, tiles->offsets.stride * sizeof(float))};
    if (!job.workspace)
        return rf_out_of_memory(error);
    rf_parallel(threads, tiles->lanes / RF_LANES, fill_tile, &job);
    free(job.workspace);

    tiles->reach = tiles->greatest_bias = 0;
    for (size_t lane = 0; lane < tiles->count; lane++) {
        tiles->reach = RF_MAX(tiles->reach, tiles->reaches[lane]);
        tiles->greatest_bias = RF_MAX(tiles->greatest_bias, fabsf(tiles->bias[lane]));
    }
    return ROWFIT_OK;
}

/* How many other centroids the filter cannot tell from the nearest, if one of them is taken for a row. */
static size_t count_rivals(const rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, size_t cluster,
                           float *workspace)
{
    float *scores = workspace + tiles->offsets.stride, greatest = 0;
    rf_byte_row *row = (rf_byte_row *)(scores + tiles->lanes);
    tiles->filter->round_row(centroids->vectors[cluster].values, (float)rf_centroid_scale(space, centroids, cluster),
                             tiles->origin, tiles->columns, workspace, row);
    tiles->filter->bound_products((const rf_byte_row *[]){row}, 1, tiles->columns, tiles->weights,
                                  tiles->lanes / RF_LANES, &scores, &greatest);
    scores[cluster] = -INFINITY;
    size_t leader = 0, count = 0;
    for (size_t lane = 1; lane < tiles->count; lane++)
        leader = scores[lane] > scores[leader] ? lane : leader;
    const double floor = scores[leader] - rf_tiles_slack(tiles, row->rounding, leader);
    for (size_t lane = 0; lane < tiles->count; lane++)
        count += lane != leader && scores[lane] >= floor;
    return count;
}

/* One huge column, or tight groups of centroids that lie far apart, leave the filter too many to score again. */
static rowfit_status try_filter(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids, bool *pays,
                                rowfit_error *error)
{
    tiles->filter = rf_filter_for(space->context->isa, space->context->has_dot_products);
    tiles->weights = rf_alloc_aligned(tiles->lanes / RF_LANES, rf_byte_tile_size(tiles->columns));
    float *workspace =
        rf_alloc_aligned(1, (tiles->offsets.stride + tiles->lanes) * sizeof(float) + rf_byte_row_size(tiles->columns));
    rowfit_status status = tiles->weights && workspace ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        memset(tiles->weights, 0, tiles->lanes / RF_LANES * rf_byte_tile_size(tiles->columns));
        status = rf_tiles_fill(tiles, space, centroids, true, error);
    }
    size_t rivals = 0;
    for (size_t i = 0; i < TRIAL_CENTROIDS && status == ROWFIT_OK; i++)
        rivals += count_rivals(tiles, space, centroids, i * tiles->count / TRIAL_CENTROIDS, workspace);
    *pays = rivals < TRIAL_CENTROIDS * (1 + tiles->count / 16) || space->context->filter_use == RF_ALWAYS_FILTER;
    free(workspace);
    return status;
}

rowfit_status rf_tiles_create(rf_tiles *tiles, const rf_space *space, const rf_centroids *centroids,
                              rowfit_error *error)
{
    const size_t count = centroids->count, columns = space->rows.array.columns, lanes = rf_dense_stride(count);
    *tiles = (rf_tiles){
        .count = count,
        .lanes = lanes,
        .columns = columns,
        .clusters = rf_alloc(lanes, sizeof *tiles->clusters),
        .origin = rf_alloc(columns, sizeof *tiles->origin),
        .bias = rf_alloc_aligned(lanes, sizeof *tiles->bias),
        .drifts = rf_alloc(lanes, sizeof *tiles->drifts),
        .reaches = rf_alloc(count, sizeof *tiles->reaches),
        .has_unit_length = rf_alloc(count, sizeof *tiles->has_unit_length),
    };
    if (!tiles->clusters || !tiles->origin || !tiles->bias || !tiles->drifts || !tiles->reaches ||
        !tiles->has_unit_length)
        return rf_out_of_memory(error);
    for (uint32_t cluster = 0; cluster < count; cluster++)
        tiles->clusters[cluster] = cluster;
    rf_centroids_mean(space, centroids, tiles->origin);

    /* One tile of floats is as fast as one of bytes, unless those spare reading the rows from disk. */
    const bool is_worth_it = count > RF_LANES || (count > 1 && space->cursors && space->copied_rows > 0);
    bool filters = is_worth_it && rf_tiles_may_filter(columns) && space->context->filter_use != RF_NEVER_FILTER;
    rowfit_status status = rf_dense_create(&tiles->offsets, 0, count, columns, error);
    if (status == ROWFIT_OK && filters)
        status = try_filter(tiles, space, centroids, &filters, error);
    if (status != ROWFIT_OK || filters)
        return status;
    free(tiles->weights);
    tiles->filter = NULL;
    if (!(tiles->weights = rf_alloc_aligned(lanes, columns * sizeof(float))))
        return rf_out_of_memory(error);
    memset(tiles->weights, 0, lanes * columns * sizeof(float));
    return ROWFIT_OK;
}

void rf_tiles_release(rf_tiles *tiles)
{
    rf_dense_release(&tiles->offsets);
    free(tiles->clusters);
    free(tiles->origin);
    free(tiles->weights);
    free(tiles->bias);
    free(tiles->drifts);
    free(tiles->reaches);
    free(tiles->has_unit_length);
}
