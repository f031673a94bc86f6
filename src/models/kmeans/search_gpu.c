/* The search among dense rows on a GPU, a block at a time. It keeps as many blocks there as it has room for, and sends
 * the others again for each pass. */
#include <string.h>

#include "base/memory.h"
#include "models/kmeans/search.h"
#include "ops/device.h"

enum { MOST_BLOCK_BYTES = 1 << 30, PIECE_CELLS = 1 << 15, MOST_ALLOCATIONS = 20 };

typedef struct {
    rf_kmeans_search base;
    rf_passes passes;
    size_t sent_rows; /* Of those that are kept. */
    rf_metric metric;
    size_t block_rows; /* 0 until the first pass. */
    rf_half_rows kept, passing, centroids;
    uint16_t *products;
    uint32_t *labels;
    void *allocations[MOST_ALLOCATIONS];
    size_t allocation_count;
} gpu_search;

static void *allocate(gpu_search *search, size_t count, size_t size)
{
    return search->allocations[search->allocation_count++] =
               rf_device_allocate(search->base.space->device, count, size);
}

static size_t row_bytes(size_t columns)
{
    return (columns + 2) * sizeof(float) + sizeof(double) + rf_half_stride(columns) * sizeof(uint16_t);
}

static rf_half_rows allocate_rows(gpu_search *search, size_t count)
{
    const size_t columns = search->metric.columns;
    return (rf_half_rows){count,
                          allocate(search, count, columns * sizeof(float)),
                          allocate(search, count, sizeof(double)),
                          allocate(search, count, rf_half_stride(columns) * sizeof(uint16_t)),
                          allocate(search, count, sizeof(float)),
                          allocate(search, count, sizeof(float))};
}

static rf_half_rows part_of(const gpu_search *search, rf_half_rows rows, size_t first, size_t count)
{
    const size_t columns = search->metric.columns;
    return (rf_half_rows){count,
                          rows.values + first * columns,
                          rows.terms + first,
                          rows.halves + first * rf_half_stride(columns),
                          rows.lengths + first,
                          rows.biases + first};
}

/* The mean of the centroids. Measured from it, data far from zero loses less to rounding. */
static void send_origin(gpu_search *search, const rf_centroids *centroids)
{
    const rf_space *space = search->base.space;
    const size_t columns = search->metric.columns;
    float *origin = allocate(search, columns, sizeof *origin), *mean = rf_alloc(columns, sizeof *mean);
    if (mean)
        rf_centroids_mean(space, centroids, mean);
    else
        (void)rf_device_fail(space->device, ROWFIT_E_MEMORY, "out of memory");
    rf_device_send(space->device, mean, columns * sizeof *mean, origin);
    free(mean);
    search->metric.origin = origin;
}

static void start(gpu_search *search, const rf_centroids *centroids)
{
    const rf_space *space = search->base.space;
    rowfit_device *device = space->device;
    const size_t rows = space->rows.array.rows, columns = space->rows.array.columns;
    search->metric = (rf_metric){columns, .cosine = space->cosine};
    send_origin(search, centroids);
    search->centroids = allocate_rows(search, centroids->count);
    search->labels = allocate(search, rows, sizeof *search->labels);

    /* An eighth of the room is for a block, and as much is left for the rows that are validated on. */
    const size_t eighth = device->engine->backend->free_bytes(device->engine) / 8;
    const size_t product_bytes = rf_half_stride(centroids->count) * sizeof *search->products;
    const size_t most = RF_MIN(eighth, MOST_BLOCK_BYTES) / (product_bytes + row_bytes(columns));
    search->block_rows = RF_MAX(RF_MIN(most, rows), 1);
    const size_t fitting = search->passes == RF_MANY_PASSES ? 5 * eighth / row_bytes(columns) : 0;
    search->products = allocate(search, search->block_rows, product_bytes);
    search->kept = allocate_rows(search, fitting >= rows ? rows : fitting - fitting % search->block_rows);
    search->passing = allocate_rows(search, search->kept.count < rows ? search->block_rows : 0);
}

/* The rows from `first` on, or else the centroids, on their way to the GPU. */
typedef struct {
    const rf_space *space;
    const rf_centroids *centroids;
    size_t first;
    rf_range cells; /* Of the stage that is being filled, counted from row `first`. */
    float *stage;
} sending;

static void stage_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const sending *job = argument;
    const rf_array *array = &job->space->rows.array;
    const size_t begin = job->cells.begin + piece * PIECE_CELLS, end = RF_MIN(begin + PIECE_CELLS, job->cells.end);
    for (size_t cell = begin, count = 0; cell < end; cell += count) {
        const size_t row = job->first + cell / array->columns, column = cell % array->columns;
        float *to = job->stage + (cell - job->cells.begin);
        count = RF_MIN(array->columns - column, end - cell);
        if (job->centroids) {
            memcpy(to, job->centroids->vectors[row].values + column, count * sizeof *to);
        } else if (array->disk_values && count == array->columns) {
            const size_t rows = (end - cell) / array->columns;
            rf_array_read_run(array, (rf_range){row, row + rows}, to);
            count = rows * array->columns;
        } else {
            rf_array_copy(array, row, (rf_range){column, column + count}, to);
        }
    }
}

static double term_of(const sending *job, size_t row)
{
    const rf_space *space = job->space;
    if (job->centroids)
        return rf_centroid_scale(space, job->centroids, row);
    return space->cosine ? rf_space_scale(space, row) : space->rows.outside ? space->rows.outside[row] : 0;
}

static void send_rows(const gpu_search *search, sending job, rf_half_rows to)
{
    enum { STAGE_CELLS = RF_STAGE_BYTES / sizeof(float), STAGE_TERMS = RF_STAGE_BYTES / sizeof(double) };
    rowfit_device *device = job.space->device;
    const size_t cells = to.count * search->metric.columns;
    for (size_t done = 0; done < cells && (job.stage = rf_device_next_stage(device)); done += STAGE_CELLS) {
        const size_t count = RF_MIN(STAGE_CELLS, cells - done);
        job.cells = (rf_range){done, done + count};
        rf_device_run(device, rf_divide_up(count, PIECE_CELLS), stage_piece, &job);
        rf_device_send(device, job.stage, count * sizeof *job.stage, to.values + done);
    }
    double *terms = NULL;
    for (size_t done = 0; done < to.count && (terms = rf_device_next_stage(device)); done += STAGE_TERMS) {
        const size_t count = RF_MIN(STAGE_TERMS, to.count - done);
        for (size_t i = 0; i < count; i++)
            terms[i] = term_of(&job, job.first + done + i);
        rf_device_send(device, terms, count * sizeof *terms, to.terms + done);
    }
    if (rf_device_status(device) == ROWFIT_OK)
        device->engine->backend->round_rows(device->engine, &to, &search->metric);
}

static void search_block(gpu_search *search, size_t first, size_t count)
{
    rowfit_device *device = search->base.space->device;
    const bool is_kept = first < search->kept.count;
    const rf_nearest job = {search->metric,
                            part_of(search, is_kept ? search->kept : search->passing, is_kept ? first : 0, count),
                            search->centroids, search->products, search->labels + first};
    if (first >= search->sent_rows)
        send_rows(search, (sending){search->base.space, .first = first}, job.rows);
    search->sent_rows = RF_MAX(search->sent_rows, is_kept ? first + count : 0);
    if (rf_device_status(device) == ROWFIT_OK)
        device->engine->backend->find_nearest(device->engine, &job);
}

static rowfit_status assign(rf_kmeans_search *base, const rf_centroids *centroids, uint32_t *labels,
                            rowfit_error *error)
{
    gpu_search *search = (gpu_search *)base;
    const rf_space *space = base->space;
    rowfit_device *device = space->device;
    const size_t rows = space->rows.array.rows;
    if (search->block_rows == 0)
        start(search, centroids);
    send_rows(search, (sending){space, .centroids = centroids}, search->centroids);
    for (size_t first = 0; first < rows && rf_device_status(device) == ROWFIT_OK && !rf_space_abandons(space);
         first += search->block_rows)
        search_block(search, first, RF_MIN(search->block_rows, rows - first));
    if (rf_space_status(space, NULL) == ROWFIT_OK)
        rf_device_receive(device, search->labels, rows * sizeof *labels, labels);
    const rowfit_status status = rowfit_device_wait(device, error);
    return status == ROWFIT_OK ? rf_space_status(space, error) : status;
}

static void forget(rf_kmeans_search *base, size_t row)
{
    (void)base, (void)row;
}

static void destroy(rf_kmeans_search *base)
{
    gpu_search *search = (gpu_search *)base;
    while (search->allocation_count > 0)
        rf_device_release(base->space->device, search->allocations[--search->allocation_count]);
    free(search);
}

rf_kmeans_search *rf_gpu_search_create(const rf_space *space, rf_passes passes)
{
    gpu_search *search = rf_alloc(1, sizeof *search);
    if (search)
        *search = (gpu_search){{space, assign, rf_dense_search_fit, forget, destroy}, .passes = passes};
    return (rf_kmeans_search *)search;
}
