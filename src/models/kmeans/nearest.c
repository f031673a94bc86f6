#include "models/kmeans/nearest.h"

#include "base/threads.h"
#include "data/int8_rows.h"
#include "models/kmeans/panel.h"

enum {
    PIECE_ROWS = 64,
    FEW_CLUSTERS = 8,  /* So many are not worth filtering. */
    SEARCH_ROWS = 128, /* From so many dense rows, products of tiles beat filtering each row. */
};

static const double double_rounding = 0x1p-28; /* More than a sum of 2^24 terms can lose. */

/* Dense centroids are measured from an origin among them, so that data far from zero loses less to rounding. */
typedef struct {
    rf_centroids centroids;
    rf_panel panel; /* Of sparse ones. */
    float *origin;
    rf_int8_rows offsets;
    double *squares; /* Of the offsets. */
    rf_shared tiles; /* For batches. */
} centroid_index;

/* The model's space, with no rows yet. */
static rf_space space_of(const rf_kmeans *kmeans, const rowfit_context *context)
{
    return (rf_space){context,
                      rf_kernels_for(context->isa),
                      .rows.array = {.columns = kmeans->centroids.columns, .sparse = kmeans->centroids.sparse},
                      .cosine = kmeans->options.metric == ROWFIT_KMEANS_COSINE,
                      .skips_empty = kmeans->features.storage == ROWFIT_TEXT,
                      .may_abandon = true};
}

static rowfit_status round_centroids(centroid_index *index, const rf_space *space, rowfit_error *error)
{
    const rf_centroids *centroids = &index->centroids;
    const size_t count = centroids->count, columns = space->rows.array.columns;
    const rowfit_status status = rf_int8_rows_create(&index->offsets, space->context, count, columns, error);
    if (status != ROWFIT_OK)
        return status;
    index->origin = rf_alloc(columns, 2 * sizeof *index->origin);
    index->squares = rf_alloc(count, sizeof *index->squares);
    if (!index->origin || !index->squares)
        return rf_out_of_memory(error);

    for (size_t cluster = 0; cluster < count; cluster++)
        for (size_t column = 0; column < columns; column++)
            index->origin[column] += centroids->vectors[cluster].values[column] / (float)count;
    float *offset = index->origin + columns;
    for (size_t cluster = 0; cluster < count; cluster++) {
        const double scale = rf_centroid_scale(space, centroids, cluster);
        for (size_t column = 0; column < columns; column++)
            offset[column] = (float)(centroids->vectors[cluster].values[column] * scale - index->origin[column]);
        rf_int8_rows_set(&index->offsets, space->kernels, cluster, offset);
        index->squares[cluster] = space->kernels->wide_dot(offset, offset, columns);
    }
    return ROWFIT_OK;
}

static rowfit_status make_index(void *value, const void *source, const rowfit_context *context, rowfit_error *error)
{
    centroid_index *index = value;
    const rf_kmeans *kmeans = source;
    const rf_space space = space_of(kmeans, context);
    const rowfit_status status = rf_centroids_create(&index->centroids, kmeans->centroids.rows, error);
    if (status != ROWFIT_OK)
        return status;
    rf_centroids_view(&index->centroids, space.kernels, &kmeans->centroids, NULL);
    if (kmeans->centroids.sparse)
        return rf_panel_fill(&index->panel, &space, &index->centroids, RF_ALL_CENTROIDS, RF_LAYOUT_BEST, error);
    return kmeans->centroids.rows > FEW_CLUSTERS ? round_centroids(index, &space, error) : ROWFIT_OK;
}

static void release_index(void *value)
{
    centroid_index *index = value;
    rf_centroids_release(&index->centroids);
    rf_panel_release(&index->panel);
    rf_int8_rows_release(&index->offsets);
    free(index->origin);
    free(index->squares);
    rf_shared_release(&index->tiles);
}

/* One row, in a space of its own, and a thread's buffers for it. */
typedef struct {
    rf_space space;
    const centroid_index *index;
    rowfit_vector cells;
    double *wide; /* For each lane. */
    float *scores;
    float *expanded, *moved; /* For each column, if they are dense. */
    int16_t *rounded;
} query_row;

typedef struct {
    uint32_t cluster;
    double fit;
} match;

static size_t query_row_bytes(const rf_array *centroids)
{
    const size_t columns = centroids->sparse ? 0 : rf_dense_stride(centroids->columns) + RF_INT8_LANES;
    return rf_dense_stride(centroids->rows) * (sizeof(double) + sizeof(float)) +
           columns * (2 * sizeof(float) + sizeof(int16_t));
}

static void place_buffers(query_row *own, void *bytes)
{
    const rf_array *array = &own->space.rows.array;
    const size_t lanes = rf_dense_stride(own->index->centroids.count);
    const size_t columns = array->sparse ? 0 : rf_dense_stride(array->columns);
    own->wide = bytes;
    own->scores = (float *)(own->wide + lanes);
    own->expanded = own->scores + lanes;
    own->moved = own->expanded + columns;
    own->rounded = (int16_t *)(own->moved + columns);
}

static double fit_of(const query_row *own, size_t cluster)
{
    return rf_space_fit(&own->space, &own->index->centroids, own->cells, 0, cluster);
}

/* A loss is a squared distance, or minus a cosine. This leaves a lower bound on each centroid's in `wide`. */
static void bound_losses(const query_row *own)
{
    const rf_space *space = &own->space;
    const centroid_index *index = own->index;
    const size_t count = index->centroids.count, columns = own->cells.count;
    const double scale = rf_space_scale(space, 0);
    for (size_t column = 0; space->cosine && column < columns; column++)
        own->moved[column] = (float)(own->cells.values[column] * scale);
    for (size_t column = 0; !space->cosine && column < columns; column++)
        own->moved[column] = own->cells.values[column] - index->origin[column];

    rf_int16_query query = {.values = own->rounded};
    rf_int16_query_set(&query, &index->offsets, space->kernels, own->moved);
    for (size_t first = 0; first < count; first += RF_INT8_BLOCK)
        rf_int8_rows_bound(&index->offsets, space->kernels, &query,
                           (rf_range){first, RF_MIN(first + RF_INT8_BLOCK, count)}, own->wide + first);

    if (space->cosine) {
        const double shared = scale * space->kernels->wide_dot(own->cells.values, index->origin, columns);
        for (size_t cluster = 0; cluster < count; cluster++)
            own->wide[cluster] = -(own->wide[cluster] + shared + double_rounding);
        return;
    }
    const double square = query.length * query.length, outside = *space->rows.outside * (1 - double_rounding);
    for (size_t cluster = 0; cluster < count; cluster++)
        own->wide[cluster] = (square + index->squares[cluster]) * (1 - 0x1p-21) - 2 * own->wide[cluster] + outside;
}

/* The nearest centroid in double precision. The bounds only rule centroids out. */
static match nearest_dense(const query_row *own)
{
    const size_t count = own->index->centroids.count;
    const double sign = own->space.cosine ? -1 : 1, *bounds = own->index->origin ? own->wide : NULL;
    uint32_t guess = 0;
    if (bounds) {
        bound_losses(own);
        double least = bounds[0];
        for (uint32_t cluster = 1; cluster < count; cluster++)
            if (bounds[cluster] < least)
                least = bounds[guess = cluster];
    }
    match best = {guess, fit_of(own, guess)};
    for (uint32_t cluster = 0; cluster < count; cluster++) {
        if ((bounds && bounds[cluster] > sign * best.fit) || cluster == guess)
            continue;
        const double fit = fit_of(own, cluster);
        if (sign * fit < sign * best.fit || (fit == best.fit && cluster < best.cluster))
            best = (match){cluster, fit};
    }
    return best;
}

static void multiply_sparse(const query_row *own)
{
    const rowfit_vector cells = own->cells;
    const rf_sparse_rows row = {
        (const uint64_t[]){0, cells.count}, cells.indices, cells.values, cells.count, &(const uint32_t){0}, 1};
    own->space.kernels->sparse_products(&row, &own->index->panel.weights, own->scores);
}

static match nearest_sparse(const query_row *own)
{
    const rf_panel *panel = &own->index->panel;
    rf_top top;
    multiply_sparse(own);
    own->space.kernels->best_of_rows(own->scores, 1, panel->weights.stride, panel->bias, &top);
    if (!rf_score_is_near(&own->space, 0, top.best))
        return (match){top.place, rf_fit_of_score(&own->space, 0, top.best)};
    rf_wide_top wide = {-INFINITY, top.place};
    rf_panel_rescore(panel, &own->space, &own->index->centroids, own->cells, own->wide, &wide);
    return (match){wide.cluster, fit_of(own, wide.cluster)};
}

static void measure_distances(const query_row *own, float *distances)
{
    const rf_space *space = &own->space;
    const bool is_sparse = space->rows.array.sparse;
    if (is_sparse)
        multiply_sparse(own);
    for (size_t cluster = 0; cluster < own->index->centroids.count; cluster++) {
        const float score = is_sparse ? own->scores[cluster] + own->index->panel.bias[cluster] : 0;
        const bool is_enough = is_sparse && !rf_score_is_near(space, 0, score);
        distances[cluster] = rf_distance_of(space, is_enough ? rf_fit_of_score(space, 0, score) : fit_of(own, cluster));
    }
}

typedef struct {
    rf_space space;
    const centroid_index *index;
    const rf_feature_rows *rows;
    const rf_workspace *workspace;
    rf_kmeans_answers answers;
    atomic_size_t blank, too_long; /* The second is a row, plus one. */
} answering;

static void answer_piece(void *argument, size_t piece, size_t worker)
{
    answering *job = argument;
    const rf_feature_rows *rows = job->rows;
    double square = 0, outside = 0;
    query_row own = {job->space, .index = job->index};
    own.space.squares = &square;
    own.space.rows.outside = &outside;
    place_buffers(&own, rf_workspace_of(job->workspace, worker));

    const size_t end = RF_MIN((piece + 1) * PIECE_ROWS, rows->array.rows);
    for (size_t row = piece * PIECE_ROWS; row < end && !rf_space_abandons(&own.space); row++) {
        own.cells = rf_array_read(&rows->array, row, own.expanded);
        outside = rows->outside ? rows->outside[row] : 0;
        square = own.space.kernels->wide_dot(own.cells.values, own.cells.values, own.cells.count) + outside;
        if (square > RF_LONGEST_SQUARE) {
            atomic_compare_exchange_strong(&job->too_long, &(size_t){0}, row + 1);
            return;
        }
        const bool is_included = rf_space_includes(&own.space, 0);
        if (!is_included)
            job->blank++;
        if (job->answers.distances) {
            measure_distances(&own, job->answers.distances + row * job->index->centroids.count);
            continue;
        }
        const match best = rows->array.sparse ? nearest_sparse(&own) : nearest_dense(&own);
        rf_kmeans_answers_set(&job->answers, &own.space, row, is_included ? best.cluster : ROWFIT_NO_CLUSTER, best.fit);
    }
}

static rowfit_status answer_each(answering *job, const rf_kmeans *kmeans, double held, rf_workspace *workspace,
                                 rowfit_error *error)
{
    const size_t threads = rf_space_threads(&job->space, rf_dense_stride(kmeans->centroids.rows));
    const size_t pieces = rf_divide_up(job->rows->array.rows, PIECE_ROWS), bytes = query_row_bytes(&kmeans->centroids);
    const rowfit_status status = rf_memory_check(job->space.context, held + (double)(RF_MIN(threads, pieces) * bytes),
                                                 "comparing the rows", error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_workspace_reserve(workspace, RF_MIN(threads, pieces), bytes))
        return rf_out_of_memory(error);
    job->workspace = workspace;
    rf_parallel(threads, pieces, answer_piece, job);
    if (job->too_long)
        return rf_row_is_too_long(job->rows->first + job->too_long, error);
    return rf_space_abandons(&job->space) ? rf_cancelled(error) : ROWFIT_OK;
}

typedef struct {
    answering *whole;
    const rf_kmeans *kmeans;
    double held;
    rf_workspace *workspace;
} answering_blocks;

static rowfit_status answer_block(void *argument, const rf_array *block, size_t first, rowfit_error *error)
{
    const answering_blocks *all = argument;
    const rf_feature_rows *whole = all->whole->rows;
    const rf_feature_rows rows = {rf_array_view(block), whole->outside ? whole->outside + first : NULL,
                                  whole->first + first};
    answering job = {all->whole->space, all->whole->index, &rows,
                     .answers = rf_kmeans_answers_from(all->whole->answers, first, all->kmeans->centroids.rows)};
    job.space.rows = rows;
    const rowfit_status status = answer_each(&job, all->kmeans, all->held, all->workspace, error);
    all->whole->blank += job.blank;
    return status;
}

static rowfit_status make_tiles(void *value, const void *source, const rowfit_context *context, rowfit_error *error)
{
    (void)context;
    const answering *job = source;
    const rowfit_status status = rf_tiles_create(value, &job->space, &job->index->centroids, error);
    return status == ROWFIT_OK ? rf_tiles_fill(value, &job->space, &job->index->centroids, true, error) : status;
}

static void release_tiles(void *value)
{
    rf_tiles_release(value);
}

static rowfit_status answer_by_search(answering *job, double held, rowfit_error *error)
{
    static const rf_shared_type type = {sizeof(rf_tiles), make_tiles, release_tiles};
    const rf_tiles *tiles = NULL;
    rf_space space = job->space;
    const rf_centroids *centroids = &job->index->centroids;
    space.context = rf_alone(space.context);
    space.is_short_of_memory = true; /* One pass has no use for bounds. */
    rowfit_status status = rf_space_measure(&space, false, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(space.context,
                                 (held + rf_space_memory(&space) + rf_dense_search_memory(&space, centroids->count)) *
                                     RF_PAGE_ROUNDING,
                                 "comparing the rows", error);
    if (status == ROWFIT_OK)
        status = rf_shared_get(&job->index->tiles, &type, job, space.context, &tiles, error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_assign(&space, centroids, tiles, job->answers, &(double){0}, error);
    for (size_t row = 0; row < space.rows.array.rows && status == ROWFIT_OK; row++)
        if (!rf_space_includes(&space, row))
            job->blank++;
    space.rows.outside = NULL;
    rf_space_release(&space);
    return status;
}

rowfit_status rf_kmeans_answer(const rf_kmeans *kmeans, const rowfit_context *context, const rf_feature_rows *rows,
                               double held, rf_workspace *workspace, rf_kmeans_answers answers, rowfit_error *error)
{
    static const rf_shared_type type = {sizeof(centroid_index), make_index, release_index};
    const rf_array *array = &rows->array, *centroids = &kmeans->centroids;
    answering job = {space_of(kmeans, context), .rows = rows, .answers = answers};
    const double index = centroids->sparse
                             ? rf_panel_memory(&job.space, centroids->rows, (double)rf_array_cells(centroids))
                             : (double)rf_array_cells(centroids);
    held +=
        index + (double)(rf_array_memory(array) + rf_array_memory(centroids) + rf_features_memory(&kmeans->features));
    job.space.rows = (rf_feature_rows){rf_array_view(array), rows->outside, rows->first};

    rowfit_status status = rf_memory_check(context, held, "comparing the rows", error);
    if (status == ROWFIT_OK)
        status = rf_shared_get(&kmeans->base.prepared, &type, kmeans, rf_alone(context), &job.index, error);
    const bool is_large = !array->sparse && array->rows >= SEARCH_ROWS;
    if (status == ROWFIT_OK && array->disk_values && (!is_large || answers.distances))
        status =
            rf_array_visit(array, context, answer_block, &(answering_blocks){&job, kmeans, held, workspace}, error);
    else if (status == ROWFIT_OK)
        status = is_large && !answers.distances ? answer_by_search(&job, held, error)
                                                : answer_each(&job, kmeans, held, workspace, error);
    if (status == ROWFIT_OK)
        rf_warn_count(context, NULL, "", job.blank, "row",
                      job.space.skips_empty ? " with no word that the model knows: cluster -1"
                                            : " with only zeros: cluster -1");
    return status;
}
