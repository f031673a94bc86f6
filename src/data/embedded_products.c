/* Products with shared embeddings, which multiply once for each pair: a slot, and a vector that some row has there.
 *
 * Rows are taken a block at a time, and the other factor a band of columns at a time, so that scratch space is bounded.
 * Blocks and waves decide the order of sums, and are fixed; bands and threads decide nothing. */
#include <string.h>

#include <rowfit/embedded.h>

#include "base/exact.h"
#include "base/team.h"
#include "data/dense.h"
#include "data/matrix.h"

enum {
    BLOCK_ROWS = 1 << 15,
    WAVE_SLOTS = 8, /* X W keeps the terms of so many slots before it adds them to the rows. */
    BAND = 4 * RF_LANES,
    RUN = 48, /* The pairs or rows in one call of a kernel. */
    PIECE_ROWS = 16 * RUN,
    WORK_PER_THREAD = 1 << 22,
    MOST_THREADS = 64,
    LOOK_AHEAD = 24,
};

/* The different vectors of one slot in a block of rows. The first is always that of RF_EMPTY. */
typedef struct {
    size_t count;
    uint32_t *ids;    /* In order of first use. */
    uint32_t *places; /* Of each row's among them. */
} pairs;

/* What both products know. */
typedef struct {
    const rowfit_context *context;
    const rf_kernels *kernels;
    const rf_embedded *embedded;
    const float *factor;
    float *product;
    size_t rows, width, threads;
    size_t block_rows, most_pairs;
    rf_range block;
    uint32_t *of_ids; /* For each worker and id: its first row, and later its place. */
    uint32_t *lists;  /* The arrays of some pairs. */
} plan;

static size_t list_size(const plan *job)
{
    return job->most_pairs + 1 + job->block_rows;
}

/* For `lists` sets of pairs at once, or for one a thread if that is 0. Release the plan whether or not this succeeds.
 */
static rowfit_status prepare(plan *job, const rowfit_matrix *matrix, size_t lists, rowfit_error *error)
{
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    if (status != ROWFIT_OK)
        return status;
    if (!job->factor || !job->product || job->width == 0 || job->width > RF_MAX_COLUMNS)
        return rf_fail(error, ROWFIT_E_OPTION, "a product needs two arrays, and a width from 1 to %zu", RF_MAX_COLUMNS);
    size_t grain = rf_divide_up(WORK_PER_THREAD, rf_dense_stride(job->width));
    size_t threads = rf_threads_for(job->context, rf_array_cells(&matrix->numbers), grain);
    job->kernels = rf_kernels_for(job->context->isa);
    job->embedded = matrix->numbers.embedded;
    job->rows = matrix->numbers.rows;
    job->threads = RF_MIN(threads, MOST_THREADS);
    job->block_rows = RF_MIN(job->rows, BLOCK_ROWS);
    job->most_pairs = RF_MIN(job->block_rows, job->embedded->stored) + 1;
    job->of_ids = rf_alloc_aligned(job->threads, job->embedded->pool_count * sizeof *job->of_ids);
    job->lists = rf_alloc_aligned(lists ? lists : job->threads, list_size(job) * sizeof *job->lists);
    return job->of_ids && job->lists ? ROWFIT_OK : rf_out_of_memory(error);
}

static void release(const plan *job)
{
    free(job->of_ids);
    free(job->lists);
}

static bool next_block(plan *job)
{
    job->block = (rf_range){job->block.end, RF_MIN(job->block.end + BLOCK_ROWS, job->rows)};
    return job->block.begin < job->rows;
}

/* In passes that never read what they have just written, which would stall at every repeat of a common word. */
static pairs find_pairs(const plan *job, size_t slot, size_t list, size_t worker)
{
    const size_t slots = job->embedded->slots;
    const uint32_t *from = job->embedded->ids + job->block.begin * slots + slot;
    uint32_t *of_id = job->of_ids + worker * job->embedded->pool_count, *ids = job->lists + list * list_size(job);
    uint32_t *places = ids + job->most_pairs + 1, rows = (uint32_t)(job->block.end - job->block.begin), count = 1;
    for (uint32_t row = 0; row < rows; row++) {
        __builtin_prefetch(from + RF_MIN(row + LOOK_AHEAD, rows - 1) * slots);
        places[row] = from[row * slots];
    }
    for (uint32_t row = rows; row-- > 0;)
        of_id[places[row]] = row;
    of_id[ids[0] = RF_EMPTY] = rows;
    for (uint32_t row = 0; row < rows; row++) {
        ids[count] = places[row];
        count += of_id[places[row]] == row;
    }
    for (uint32_t place = 0; place < count; place++)
        of_id[ids[place]] = place;
    for (uint32_t row = 0; row < rows; row++)
        places[row] = of_id[places[row]];
    return (pairs){count, ids, places};
}

static void add_to(float *restrict sums, const float *restrict terms, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

/* Lays out a band of `dim` rows of weights as tile_products() takes them. */
static void make_tiles(const float *weights, size_t width, size_t dim, rf_range band, float *tiles)
{
    for (size_t first = band.begin; first < band.end; first += RF_LANES) {
        for (size_t row = 0; row < dim; row++, tiles += RF_LANES) {
            memset(tiles, 0, RF_LANES * sizeof *tiles);
            memcpy(tiles, weights + row * width + first, RF_MIN(band.end - first, RF_LANES) * sizeof *tiles);
        }
    }
}

/* Row i of `out`, `stride` wide, is vector ids[i] times the tiles. */
static void multiply_vectors(const rf_kernels *kernels, const rf_embedded *embedded, const uint32_t *ids, size_t count,
                             const float *tiles, size_t stride, float *out)
{
    for (size_t first = 0; first < count; first += RUN) {
        const float *vectors[RUN];
        float *rows[RUN];
        size_t run = RF_MIN(count - first, RUN);
        for (size_t i = 0; i < run; i++) {
            vectors[i] = rf_embedded_vector(embedded, ids[first + i]);
            rows[i] = out + (first + i) * stride;
        }
        kernels->tile_products(vectors, run, embedded->dim, tiles, stride / RF_LANES, rows);
    }
}

typedef struct {
    plan base;
    rf_range wave, band;
    pairs found[WAVE_SLOTS];
    size_t starts[WAVE_SLOTS + 1]; /* Of each slot's terms. */
    size_t parts;                  /* The pieces of a slot's pairs. */
    float *terms;                  /* A band for each pair of the wave. */
    float *tiles;                  /* For each worker. */
} forward;

static void index_slot(void *argument, size_t piece, size_t worker)
{
    forward *job = argument;
    job->found[piece] = find_pairs(&job->base, job->wave.begin + piece, piece, worker);
}

static void make_terms(void *argument, size_t piece, size_t worker)
{
    const forward *job = argument;
    size_t dim = job->base.embedded->dim, stride = rf_dense_stride(job->band.end - job->band.begin);
    size_t slot = piece / job->parts, part = piece % job->parts, count = job->found[slot].count - 1;
    size_t begin = 1 + count * part / job->parts, end = 1 + count * (part + 1) / job->parts;
    float *tiles = job->tiles + worker * dim * BAND;
    if (begin == end)
        return;
    make_tiles(job->base.factor + (job->wave.begin + slot) * dim * job->base.width, job->base.width, dim, job->band,
               tiles);
    multiply_vectors(job->base.kernels, job->base.embedded, job->found[slot].ids + begin, end - begin, tiles, stride,
                     job->terms + (job->starts[slot] + begin) * stride);
}

/* Adds the wave's terms to some rows, which count from the block's first. */
static void add_run(const forward *job, size_t first, size_t end)
{
    uint32_t picks[RUN][WAVE_SLOTS + 1];
    rowfit_vector lists[RUN];
    float sums[RUN * BAND], *rows[RUN];
    size_t count = 0, width = job->band.end - job->band.begin, stride = rf_dense_stride(width);
    for (size_t row = first; row < end; row++) {
        size_t filled = 0;
        for (size_t slot = 0; slot < job->wave.end - job->wave.begin; slot++) {
            uint32_t place = job->found[slot].places[row];
            picks[count][filled] = (uint32_t)job->starts[slot] + place;
            filled += place != 0;
        }
        lists[count] = (rowfit_vector){picks[count], NULL, filled};
        rows[count] = job->base.product + (job->base.block.begin + row) * job->base.width + job->band.begin;
        if (job->wave.begin == 0)
            memset(rows[count], 0, width * sizeof **rows);
        count += filled > 0;
    }
    if (count > 0)
        job->base.kernels->sum_lists(job->terms, stride, stride, lists, count, sums);
    for (size_t i = 0; i < count; i++)
        add_to(rows[i], sums + i * stride, width);
}

static void add_terms(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const forward *job = argument;
    size_t end = RF_MIN((piece + 1) * PIECE_ROWS, job->base.block.end - job->base.block.begin);
    for (size_t first = piece * PIECE_ROWS; first < end; first += RUN)
        add_run(job, first, RF_MIN(first + RUN, end));
}

static void run_wave(forward *job, rf_team *team)
{
    size_t slots = job->wave.end - job->wave.begin;
    rf_team_run(team, slots, index_slot, job);
    for (size_t slot = 0; slot < slots; slot++)
        job->starts[slot + 1] = job->starts[slot] + job->found[slot].count;
    for (size_t first = 0; first < job->base.width; first += BAND) {
        job->band = (rf_range){first, RF_MIN(first + BAND, job->base.width)};
        rf_team_run(team, slots * job->parts, make_terms, job);
        rf_team_run(team, rf_divide_up(job->base.block.end - job->base.block.begin, PIECE_ROWS), add_terms, job);
    }
}

static rowfit_status run_forward(forward *job, rowfit_error *error)
{
    plan *base = &job->base;
    size_t slots = base->embedded->slots, wave = RF_MIN(slots, WAVE_SLOTS);
    job->parts = base->threads > 1 ? rf_divide_up(8 * base->threads, wave) : 1;
    job->terms = rf_alloc_aligned(wave * base->most_pairs, rf_dense_stride(RF_MIN(base->width, BAND)) * sizeof(float));
    job->tiles = rf_alloc_aligned(base->threads * base->embedded->dim, BAND * sizeof(float));
    rf_team *team = rf_team_start(base->threads, RF_MAX(wave * job->parts, rf_divide_up(BLOCK_ROWS, PIECE_ROWS)));
    rowfit_status status = job->terms && job->tiles && team ? ROWFIT_OK : rf_out_of_memory(error);
    while (status == ROWFIT_OK && next_block(base)) {
        for (size_t first = 0; first < slots && status == ROWFIT_OK; first += WAVE_SLOTS) {
            job->wave = (rf_range){first, RF_MIN(first + WAVE_SLOTS, slots)};
            run_wave(job, team);
            status = rf_is_cancelled(base->context) ? rf_cancelled(error) : ROWFIT_OK;
        }
    }
    rf_team_end(team);
    free(job->terms);
    free(job->tiles);
    return status;
}

rowfit_status rowfit_embedded_multiply(rowfit_context *context, const rowfit_matrix *matrix, const float *weights,
                                       size_t width, float *product, rowfit_error *error)
{
    forward job = {.base = {.context = rf_context(context), .factor = weights, .width = width}};
    job.base.product = product;
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = prepare(&job.base, matrix, WAVE_SLOTS, error);
    if (status == ROWFIT_OK)
        status = run_forward(&job, error);
    rf_fp_restore(mode);
    release(&job.base);
    return status;
}

typedef struct {
    plan base;
    size_t band, bands;
    float *gradients; /* Of the block, padded. */
    /* For each worker: */
    uint32_t *sorted; /* The rows pair by pair, then where each pair's end. */
    float *sums;      /* A band for each value of a vector. */
} backward;

static void pad_gradients(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const backward *job = argument;
    const plan *base = &job->base;
    size_t stride = rf_dense_stride(base->width);
    for (size_t row = piece * PIECE_ROWS; row < RF_MIN((piece + 1) * PIECE_ROWS, base->block.end - base->block.begin);
         row++) {
        float *to = job->gradients + row * stride;
        memset(to + stride - RF_LANES, 0, RF_LANES * sizeof *to);
        memcpy(to, base->factor + (base->block.begin + row) * base->width, base->width * sizeof *to);
    }
}

static void sort_rows(pairs found, size_t rows, uint32_t *sorted, uint32_t *ends)
{
    memset(ends, 0, found.count * sizeof *ends);
    for (size_t row = 0; row < rows; row++)
        ends[found.places[row]]++;
    for (uint32_t pair = 0, start = 0; pair < found.count; pair++) {
        uint32_t count = ends[pair];
        ends[pair] = start;
        start += count;
    }
    for (uint32_t row = 0; row < rows; row++)
        sorted[ends[found.places[row]]++] = row;
}

/* Adds up the gradients of each pair's rows, and multiplies the sums by the pairs' vectors. */
static void multiply_slot(void *argument, size_t piece, size_t worker)
{
    const backward *job = argument;
    const plan *base = &job->base;
    if (rf_is_cancelled(base->context))
        return;
    size_t slot = piece / job->bands, column = piece % job->bands * job->band, dim = base->embedded->dim;
    size_t width = RF_MIN(base->width - column, job->band), stride = rf_dense_stride(width);
    uint32_t *sorted = job->sorted + worker * list_size(base), *ends = sorted + base->block_rows;
    float *sums = job->sums + worker * dim * BAND;
    pairs found = find_pairs(base, slot, worker, worker);
    sort_rows(found, base->block.end - base->block.begin, sorted, ends);
    memset(sums, 0, dim * stride * sizeof *sums);
    for (size_t first = 1; first < found.count; first += RUN) {
        rowfit_vector lists[RUN];
        const float *vectors[2 * RUN];
        _Alignas(RF_CACHE_LINE) float factors[RUN * BAND];
        size_t count = RF_MIN(found.count - first, RUN);
        for (size_t i = 0, pair = first; i < count; i++, pair++) {
            lists[i] = (rowfit_vector){sorted + ends[pair - 1], NULL, ends[pair] - ends[pair - 1]};
        }
        for (size_t i = 0; i < count + RUN; i++)
            vectors[i] = rf_embedded_vector(base->embedded, found.ids[RF_MIN(first + i, found.count - 1)]);
        base->kernels->sum_lists(job->gradients + column, rf_dense_stride(base->width), stride, lists, count, factors);
        base->kernels->add_outer_products(vectors, count, dim, factors, stride, sums);
    }
    for (size_t i = 0; i < dim; i++)
        add_to(base->product + (slot * dim + i) * base->width + column, sums + i * stride, width);
}

static rowfit_status run_backward(backward *job, rowfit_error *error)
{
    plan *base = &job->base;
    size_t slots = base->embedded->slots;
    job->band = slots * rf_divide_up(base->width, BAND) >= base->threads ? BAND : RF_LANES;
    job->bands = rf_divide_up(base->width, job->band);
    job->gradients = rf_alloc_aligned(base->block_rows, rf_dense_stride(base->width) * sizeof(float));
    job->sorted = rf_alloc_aligned(base->threads, list_size(base) * sizeof *job->sorted);
    job->sums = rf_alloc_aligned(base->threads * base->embedded->dim, BAND * sizeof(float));
    rowfit_status status = job->gradients && job->sorted && job->sums ? ROWFIT_OK : rf_out_of_memory(error);
    memset(base->product, 0, slots * base->embedded->dim * base->width * sizeof(float));
    while (status == ROWFIT_OK && next_block(base)) {
        rf_parallel(base->threads, rf_divide_up(base->block.end - base->block.begin, PIECE_ROWS), pad_gradients, job);
        rf_parallel(base->threads, slots * job->bands, multiply_slot, job);
        status = rf_is_cancelled(base->context) ? rf_cancelled(error) : ROWFIT_OK;
    }
    free(job->gradients);
    free(job->sorted);
    free(job->sums);
    return status;
}

rowfit_status rowfit_embedded_multiply_transposed(rowfit_context *context, const rowfit_matrix *matrix,
                                                  const float *gradients, size_t width, float *product,
                                                  rowfit_error *error)
{
    backward job = {.base = {.context = rf_context(context), .factor = gradients, .width = width}};
    job.base.product = product;
    rowfit_status status = prepare(&job.base, matrix, 0, error);
    if (status == ROWFIT_OK)
        status = run_backward(&job, error);
    release(&job.base);
    return status;
}
