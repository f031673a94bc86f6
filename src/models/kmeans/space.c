#include "models/kmeans/space.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"

enum { PIECE_ROWS = RF_CURSOR_ROWS, WORK_PER_THREAD = 1 << 21 };

enum { ROW_BYTES = 24 }; /* The least that any search keeps for a row: its length, label and score or bounds. */

static const double seconds_between_reports = 1;

size_t rf_space_threads(const rf_space *space, size_t lanes)
{
    const rf_array *array = &space->rows.array;
    size_t cells = (rf_array_cells(array) + 8 * array->rows) * (array->sparse ? 4 : 1);
    return rf_threads_for(space->context, cells, rf_divide_up(WORK_PER_THREAD, RF_MAX(lanes, 1)));
}

typedef struct {
    const rf_space *space;
    float *peaks; /* A row for each worker, or NULL. */
} measuring;

static void measure_piece(void *argument, size_t piece, size_t worker)
{
    const measuring *job = argument;
    const rf_space *space = job->space;
    const rf_array *array = &space->rows.array;
    float *peaks = job->peaks ? job->peaks + worker * rf_dense_stride(array->columns) : NULL;
    if (space->cursors && rf_space_abandons(space))
        return;
    for (size_t row = piece * PIECE_ROWS; row < RF_MIN((piece + 1) * PIECE_ROWS, array->rows); row++) {
        rowfit_vector cells = rf_space_row(space, row, worker);
        space->squares[row] = space->kernels->wide_dot(cells.values, cells.values, cells.count) +
                              (space->rows.outside ? space->rows.outside[row] : 0);
        if (peaks && !array->sparse)
            space->kernels->raise_peaks(cells.values, cells.count, peaks);
        for (size_t i = 0; peaks && array->sparse && i < cells.count; i++)
            peaks[cells.indices[i]] = RF_MAX(peaks[cells.indices[i]], fabsf(cells.values[i]));
    }
}

rowfit_status rf_row_is_too_long(size_t number, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_LIMIT, "row %zu is longer than 1e18, too long for k-means; scale the data down",
                   number);
}

static rowfit_status create_buffers(rf_space *space, rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    const size_t threads = (size_t)space->context->options.threads;
    if (!array->disk_values)
        return rf_row_buffer_create(&space->expanded, array, threads, 1, error);
    space->widest_row = rf_array_widest_row(array);
    rowfit_status status =
        (space->cursors = rf_alloc_aligned(threads, sizeof *space->cursors)) ? ROWFIT_OK : rf_out_of_memory(error);
    while (space->cursor_count < threads && status == ROWFIT_OK)
        status = rf_row_cursor_create(space->cursors + space->cursor_count++, array, space->widest_row, error);
    return status;
}

rowfit_status rf_space_measure(rf_space *space, bool with_peaks, rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    size_t threads = rf_space_threads(space, 4), stride = rf_dense_stride(array->columns);
    if (with_peaks) /* More workers' peaks would cost more to merge than to find. */
        threads = RF_MIN(threads, 1 + rf_array_cells(array) / (stride + 1) / 4);
    space->kernels = rf_kernels_for(space->context->isa);
    double bytes = (double)rf_array_value_bytes(array) + (double)array->rows * ROW_BYTES +
                   (with_peaks ? (double)(threads * stride * sizeof(float)) : 0);
    rowfit_status status = rf_memory_check(space->context, bytes, "comparing the rows", error);
    if (status == ROWFIT_OK)
        status = rf_shard_locate(space->context, array->rows, &space->shard, error);
    if (status == ROWFIT_OK)
        status = create_buffers(space, error);
    if (status != ROWFIT_OK)
        return status;
    space->squares = rf_alloc(array->rows, sizeof *space->squares);
    space->peaks = with_peaks ? rf_alloc(threads, stride * sizeof *space->peaks) : NULL;
    if (!space->squares || (with_peaks && !space->peaks))
        return rf_out_of_memory(error);
    rf_parallel(threads, rf_divide_up(array->rows, PIECE_ROWS), measure_piece, &(measuring){space, space->peaks});
    if (space->cursors && (status = rf_space_status(space, error)) != ROWFIT_OK)
        return status;
    for (size_t worker = 1; with_peaks && worker < threads; worker++)
        space->kernels->raise_peaks(space->peaks + worker * stride, stride, space->peaks);
    if (with_peaks)
        rf_shrink(&space->peaks, &(size_t){threads * stride}, stride, sizeof *space->peaks);
    for (size_t row = 0; row < array->rows; row++)
        if (space->squares[row] > RF_LONGEST_SQUARE)
            return rf_row_is_too_long((space->shard.cluster ? space->shard.first : space->rows.first) + row + 1, error);
    return with_peaks ? rf_allreduce(space->context, space->peaks, array->columns, ROWFIT_FLOAT, ROWFIT_MAX, error)
                      : ROWFIT_OK;
}

/* As multiples of one step, weights add up exactly. One that is not 0 is at least a step. */
rowfit_status rf_space_weigh(rf_space *space, const rf_array *weights, rowfit_error *error)
{
    const size_t rows = space->rows.array.rows;
    float greatest = 0;
    int exponent = 0;
    if (!(space->weights = rf_alloc(rows, sizeof *space->weights)))
        return rf_out_of_memory(error);
    for (size_t row = 0; row < rows; row++)
        greatest = RF_MAX(greatest, weights->values[row]);
    const rowfit_status status = rf_allreduce(space->context, &greatest, 1, ROWFIT_FLOAT, ROWFIT_MAX, error);
    const bool is_power_of_two = frexpf(greatest, &exponent) == 0.5F;
    space->weight_unit = ldexp(1, exponent - is_power_of_two);
    for (size_t row = 0; row < rows; row++)
        space->weights[row] =
            (float)(ceil(weights->values[row] / space->weight_unit / RF_WEIGHT_STEP) * RF_WEIGHT_STEP);
    return status;
}

void rf_space_report(const rf_space *space, double *reported_at, const char *work, size_t done, size_t count)
{
    const double now = rf_machine_seconds();
    if (!space->shows_progress || now - *reported_at < seconds_between_reports || rf_rank(space->context) > 0)
        return;
    rf_say(rf_alone(space->context), ROWFIT_NOTE, "%s: %zu of %zu centroids", work, done, count);
    *reported_at = now;
}

double rf_space_memory(const rf_space *space)
{
    const rf_array *array = &space->rows.array;
    if (!space->squares)
        return 0;
    return (double)rf_array_memory(array) + (double)array->rows * sizeof(double) * (space->rows.outside ? 2 : 1) +
           (space->weights ? (double)array->rows * sizeof *space->weights : 0) +
           (space->peaks ? (double)array->columns * sizeof *space->peaks : 0) +
           rf_row_buffer_memory(array, (size_t)space->context->options.threads, !space->cursors) +
           (double)space->cursor_count * rf_row_cursor_memory(array, space->widest_row);
}

/* Only one process has anything but zeros at any place, so adding up copies it. */
rowfit_status rf_space_collect(const rf_space *space, const uint32_t *rows, size_t count, rf_space *picked,
                               rowfit_error *error)
{
    const rowfit_context *context = space->context;
    const rf_array *from = &space->rows.array;
    rf_array *to = &picked->rows.array;
    *picked = (rf_space){.context = rf_alone(context), .kernels = space->kernels, .cosine = space->cosine};
    picked->squares = rf_alloc(count, 2 * sizeof *picked->squares);
    if (!picked->squares)
        return rf_out_of_memory(error);
    double *sizes = picked->squares + count;
    for (size_t i = 0; i < count; i++) {
        picked->squares[i] = rows[i] != RF_ABSENT ? space->squares[rows[i]] : 0;
        sizes[i] = rows[i] != RF_ABSENT
                       ? (double)(rf_array_start(from, rows[i] + (size_t)1) - rf_array_start(from, rows[i]))
                       : 0;
    }
    rowfit_status status = rf_allreduce(context, picked->squares, 2 * count, ROWFIT_DOUBLE, ROWFIT_SUM, error);
    size_t cells = 0;
    for (size_t i = 0; i < count; i++)
        cells += (size_t)sizes[i];
    if (status == ROWFIT_OK)
        status = from->sparse ? rf_array_create_sparse(to, context, count, from->columns, cells, error)
                              : rf_array_create_dense(to, context, count, from->columns, error);
    for (size_t i = 0, at = 0; i < count && status == ROWFIT_OK; at += (size_t)sizes[i++]) {
        if (to->sparse)
            to->starts[i + 1] = at + (size_t)sizes[i];
        if (rows[i] == RF_ABSENT || sizes[i] == 0)
            continue;
        rowfit_vector own = rf_space_row(space, rows[i], 0);
        memcpy(to->values + at, own.values, own.count * sizeof *own.values);
        if (own.indices)
            memcpy(to->indices + at, own.indices, own.count * sizeof *own.indices);
    }
    if (status == ROWFIT_OK && to->sparse)
        status = rf_allreduce(context, to->indices, cells, ROWFIT_UINT32, ROWFIT_SUM, error);
    return status == ROWFIT_OK ? rf_allreduce(context, to->values, cells, ROWFIT_UINT32, ROWFIT_SUM, error) : status;
}

void rf_space_normalize(rf_space *space)
{
    const rf_array *array = &space->rows.array;
    for (size_t row = 0; space->cosine && row < array->rows; row++) {
        const double scale = rf_space_scale(space, row);
        for (size_t at = rf_array_start(array, row), end = rf_array_start(array, row + 1); at < end; at++)
            array->values[at] = (float)(array->values[at] * scale);
        if (space->rows.outside)
            space->rows.outside[row] = space->rows.outside[row] * scale * scale;
    }
}

rowfit_status rf_space_centroids_at(const rf_space *space, const uint32_t *rows, size_t count,
                                    rf_feature_rows *centroids, rowfit_error *error)
{
    rf_space picked;
    const rowfit_status status = rf_space_collect(space, rows, count, &picked, error);
    if (status == ROWFIT_OK)
        rf_space_normalize(&picked);
    *centroids = picked.rows;
    free(picked.squares);
    return status;
}

rowfit_status rf_space_select(const rf_space *space, const rowfit_context *context, const uint64_t *rows, size_t count,
                              rf_space *part, rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    *part = (rf_space){context,
                       space->kernels,
                       .cosine = space->cosine,
                       .may_abandon = space->may_abandon,
                       .copied_rows = space->copied_rows,
                       .squares = rf_alloc(count, sizeof *part->squares),
                       .weights = space->weights ? rf_alloc(count, sizeof *part->weights) : NULL,
                       .weight_unit = space->weight_unit,
                       .peaks = space->peaks ? rf_alloc(array->columns, sizeof *part->peaks) : NULL};
    if (!part->squares || (space->weights && !part->weights) || (space->peaks && !part->peaks))
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        part->squares[i] = space->squares[rows[i]];
        if (space->weights)
            part->weights[i] = space->weights[rows[i]];
    }
    if (space->peaks)
        memcpy(part->peaks, space->peaks, array->columns * sizeof *part->peaks);

    const rowfit_status status = rf_array_copy_rows(array, rows, count, &part->rows.array, error);
    return status == ROWFIT_OK ? rf_shard_locate(context, count, &part->shard, error) : status;
}

void rf_space_release(rf_space *space)
{
    rf_feature_rows_release(&space->rows);
    rf_row_buffer_release(&space->expanded);
    for (size_t i = 0; i < space->cursor_count; i++)
        rf_row_cursor_release(space->cursors + i);
    free(space->cursors);
    free(space->squares);
    free(space->weights);
    free(space->peaks);
}

rowfit_status rf_centroids_create(rf_centroids *centroids, size_t count, rowfit_error *error)
{
    *centroids = (rf_centroids){count, rf_alloc(count, sizeof *centroids->vectors),
                                rf_alloc(count, sizeof *centroids->squares), rf_alloc(count, sizeof *centroids->moved)};
    return centroids->vectors && centroids->squares && centroids->moved ? ROWFIT_OK : rf_out_of_memory(error);
}

void rf_centroids_view(const rf_centroids *centroids, const rf_kernels *kernels, const rf_array *array,
                       const double *outside)
{
    for (size_t cluster = 0; cluster < centroids->count; cluster++) {
        rowfit_vector own = centroids->vectors[cluster] = rf_array_row(array, cluster);
        centroids->squares[cluster] =
            kernels->wide_dot(own.values, own.values, own.count) + (outside ? outside[cluster] : 0);
        centroids->moved[cluster] = true;
    }
}

void rf_centroids_release(rf_centroids *centroids)
{
    free(centroids->vectors);
    free(centroids->squares);
    free(centroids->moved);
}

void rf_centroids_mean(const rf_space *space, const rf_centroids *centroids, float *mean)
{
    const size_t columns = space->rows.array.columns;
    memset(mean, 0, columns * sizeof *mean);
    for (size_t cluster = 0; cluster < centroids->count; cluster++) {
        const float factor = (float)(rf_centroid_scale(space, centroids, cluster) / (double)centroids->count);
        for (size_t column = 0; column < columns; column++)
            mean[column] += centroids->vectors[cluster].values[column] * factor;
    }
}

/* The dot product, or the squared distance. */
static double compare_sparse(rowfit_vector row, rowfit_vector centroid, double centroid_square, bool by_product)
{
    double sum = 0, rest = centroid_square;
    size_t shared = 0;
    for (size_t i = 0; i < row.count; i++) {
        size_t at = rf_vector_find(centroid, row.indices[i]);
        bool is_shared = at < centroid.count && centroid.indices[at] == row.indices[i];
        double own = row.values[i], other = is_shared ? centroid.values[at] : 0;
        sum += by_product ? own * other : (own - other) * (own - other);
        rest -= other * other;
        shared += is_shared;
    }
    return by_product || shared == centroid.count ? sum : sum + RF_MAX(rest, 0);
}

double rf_sparse_distance(rowfit_vector own, rowfit_vector other, double other_square)
{
    return compare_sparse(own, other, other_square, false);
}

double rf_space_fit(const rf_space *space, const rf_centroids *centroids, rowfit_vector cells, size_t row,
                    size_t cluster)
{
    rowfit_vector centroid = centroids->vectors[cluster];
    double sum = space->rows.array.sparse ? compare_sparse(cells, centroid, centroids->squares[cluster], space->cosine)
                 : space->cosine          ? space->kernels->wide_dot(cells.values, centroid.values, cells.count)
                                          : space->kernels->wide_distance(cells.values, centroid.values, cells.count);
    if (!space->cosine)
        return sum + (space->rows.outside ? space->rows.outside[row] : 0);
    sum *= rf_space_scale(space, row) * rf_centroid_scale(space, centroids, cluster);
    return RF_MAX(RF_MIN(sum, 1), -1);
}
