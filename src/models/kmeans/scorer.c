#include "models/kmeans/scorer.h"

/* Blocks are a multiple of every kernel's rows. */
enum { BLOCK_STEP = 24, BLOCK_BYTES = 512 << 10, MOST_EXPANDED_BYTES = 1 << 20 };

static size_t block_rows_for(size_t columns, size_t lanes)
{
    const size_t rows = BLOCK_BYTES / ((columns + lanes) * sizeof(float)) / BLOCK_STEP * BLOCK_STEP;
    return RF_MIN(RF_MAX(rows, BLOCK_STEP), RF_MOST_BLOCK_ROWS);
}

/* Packed rows are expanded, so very long ones make shorter blocks. */
static size_t block_rows_of(const rf_array *array, size_t lanes)
{
    const size_t rows = block_rows_for(array->columns, lanes);
    const size_t expanded = MOST_EXPANDED_BYTES / (array->columns * sizeof(float) + 1) + 1;
    return rf_array_is_packed(array) ? RF_MIN(rows, expanded) : rows;
}

static size_t block_bytes(size_t columns, size_t lanes)
{
    const size_t rows = block_rows_for(columns, lanes);
    return ((rows + 1) * lanes + rf_dense_stride(columns)) * sizeof(float) +
           (rf_tiles_may_filter(columns) ? rows * rf_byte_row_size(columns) : 0);
}

double rf_scorer_memory(const rf_space *space, size_t clusters)
{
    const rf_array *array = &space->rows.array;
    const size_t lanes = rf_dense_stride(clusters), threads = rf_space_threads(space, lanes);
    return (double)array->rows * sizeof(double) + (double)threads * (double)block_bytes(array->columns, lanes) +
           rf_row_buffer_memory(array, threads, block_rows_of(array, lanes));
}

size_t rf_byte_rows_fitting(const rf_space *space, double bytes)
{
    const rf_array *array = &space->rows.array;
    return (size_t)RF_MIN(RF_MAX(bytes, 0) / (double)rf_byte_row_size(array->columns), (double)array->rows);
}

static bool has_copy(const rf_scorer *scorer, size_t row)
{
    return scorer->is_warm && row < scorer->copied_rows;
}

void rf_scorer_prefetch(const rf_scorer *scorer, const uint32_t *rows, size_t count)
{
    size_t copied = 0;
    while (scorer->space->cursors && copied < count && has_copy(scorer, rows[copied]))
        copied++;
    rf_array_prefetch(&scorer->space->rows.array, rows + copied, count - copied);
}

rowfit_status rf_scorer_create(rf_scorer *scorer, const rf_space *space, const rf_tiles *tiles, size_t copied_rows,
                               rowfit_error *error)
{
    const rf_array *array = &space->rows.array;
    *scorer = (rf_scorer){space,
                          tiles,
                          rf_space_threads(space, tiles->lanes),
                          block_rows_of(array, tiles->lanes),
                          .offsets = rf_alloc_aligned(array->rows, sizeof *scorer->offsets),
                          .copied_rows = tiles->filter ? RF_MIN(copied_rows, array->rows) : 0};
    if (!scorer->offsets ||
        !rf_workspace_reserve(&scorer->workspace, scorer->threads, block_bytes(array->columns, tiles->lanes)) ||
        (scorer->copied_rows > 0 &&
         !(scorer->byte_rows = rf_alloc_aligned(scorer->copied_rows, rf_byte_row_size(array->columns)))))
        return rf_out_of_memory(error);
    return rf_row_buffer_create(&scorer->expanded, array, scorer->threads, scorer->block_rows, error);
}

void rf_scorer_release(rf_scorer *scorer)
{
    free(scorer->offsets);
    free(scorer->byte_rows);
    free(scorer->workspace.bytes);
    rf_row_buffer_release(&scorer->expanded);
}

/* Rows from disk lie in the order in which they were read, so that one call reads many. */
static const float *read_rows(rf_block *block, const uint32_t *rows, size_t count)
{
    const rf_row_buffer *buffer = &block->scorer->expanded;
    const rf_array *array = &block->scorer->space->rows.array;
    float *out = rf_row_buffer_at(buffer, block->worker, 0) + block->read * array->columns;
    rf_array_gather(array, rows, count, out, array->columns);
    block->read += count;
    return out;
}

void rf_block_expect(rf_block *block, const uint32_t *places, size_t count)
{
    const rf_array *array = &block->scorer->space->rows.array;
    uint32_t rows[RF_MOST_BLOCK_ROWS];
    size_t wanted = 0;
    for (size_t i = 0; array->disk_values && i < count; i++)
        if (!block->cells[places[i]])
            rows[wanted++] = block->rows[places[i]];
    if (wanted == 0)
        return;
    rf_array_prefetch(array, rows, wanted);
    const float *cells = read_rows(block, rows, wanted);
    for (size_t i = 0, next = 0; i < count; i++)
        if (!block->cells[places[i]])
            block->cells[places[i]] = cells + next++ * array->columns;
}

rowfit_vector rf_block_cells(rf_block *block, size_t at)
{
    const rf_array *array = &block->scorer->space->rows.array;
    if (!block->cells[at])
        block->cells[at] =
            array->disk_values
                ? read_rows(block, block->rows + at, 1)
                : rf_array_read(array, block->rows[at], rf_row_buffer_at(&block->scorer->expanded, block->worker, at))
                      .values;
    return (rowfit_vector){NULL, block->cells[at], array->columns};
}

static double offset_of(const rf_scorer *scorer, size_t row, rowfit_vector cells)
{
    const rf_space *space = scorer->space;
    const float *origin = scorer->tiles->origin;
    return space->cosine
               ? 2 - 2 * rf_space_scale(space, row) * space->kernels->wide_dot(cells.values, origin, cells.count)
               : space->kernels->wide_distance(cells.values, origin, cells.count);
}

static void add_row(rf_block *block, size_t at)
{
    const rf_scorer *scorer = block->scorer;
    const rf_space *space = scorer->space;
    const rf_tiles *tiles = scorer->tiles;
    const size_t row = block->rows[at], size = rf_byte_row_size(tiles->columns);
    const double scale = rf_space_scale(space, row), length = space->cosine ? 1 : sqrt(space->squares[row]);
    block->scales[at] = (float)scale;
    rf_byte_row *bytes =
        (rf_byte_row *)(row < scorer->copied_rows ? scorer->byte_rows + row * size : block->bytes + at * size);
    block->byte_rows[at] = tiles->filter ? bytes : NULL;
    if (has_copy(scorer, row)) {
        for (size_t line = 0; line < size; line += RF_CACHE_LINE)
            __builtin_prefetch((const char *)bytes + line, 0, 2);
    } else {
        const rowfit_vector cells = rf_block_cells(block, at);
        if (!scorer->is_warm)
            scorer->offsets[row] = offset_of(scorer, row, cells);
        if (tiles->filter)
            tiles->filter->round_row(cells.values, block->scales[at], tiles->origin, cells.count, block->floats, bytes);
    }

    /* The chain of products; the bias and the rounding of the offsets; what double precision itself loses; and what
     * is flushed to zero. */
    const double steps = (double)tiles->columns + 8;
    block->errors[at] =
        steps * 0x1p-23 * length * tiles->reach +
        0x1p-21 * (tiles->greatest_bias + tiles->reach * tiles->reach + scorer->offsets[row] * !space->cosine) +
        steps * 0x1p-48 * (fabs(scorer->offsets[row]) + space->cosine) + steps * 0x1p-120 * (1 + scale + length);
}

void rf_block_fill(rf_block *block, const rf_scorer *scorer, size_t worker, const uint32_t *rows, size_t count)
{
    block->scorer = scorer;
    block->worker = worker;
    block->count = count;
    block->read = 0;
    block->scores = rf_workspace_of(&scorer->workspace, worker);
    block->floats = block->scores + scorer->block_rows * scorer->tiles->lanes;
    block->lanes = (uint32_t *)(block->floats + scorer->tiles->offsets.stride);
    block->bytes = (char *)(block->lanes + scorer->tiles->lanes);
    size_t copied = 0;
    for (size_t at = 0; at < count; at++) {
        block->rows[at] = rows[at];
        block->cells[at] = NULL;
        copied += has_copy(scorer, rows[at]);
    }
    const rf_array *array = &scorer->space->rows.array;
    const float *cells = array->disk_values ? read_rows(block, rows + copied, count - copied) : NULL;
    for (size_t at = 0; at < count; at++) {
        if (cells && at >= copied)
            block->cells[at] = cells + (at - copied) * array->columns;
        add_row(block, at);
    }
}

void rf_block_score(const rf_block *block, const uint32_t *picks, size_t count, rf_range lanes, float *maxima)
{
    const rf_tiles *tiles = block->scorer->tiles;
    const rf_kernels *kernels = block->scorer->space->kernels;
    const size_t width = lanes.end - lanes.begin;
    const float *rows[RF_MOST_BLOCK_ROWS];
    const rf_byte_row *byte_rows[RF_MOST_BLOCK_ROWS];
    float *scores[RF_MOST_BLOCK_ROWS], scales[RF_MOST_BLOCK_ROWS];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const size_t at = picks ? picks[i] : i;
        rows[i] = block->cells[at];
        byte_rows[i] = block->byte_rows[at];
        scores[i] = rf_block_scores(block, at) + lanes.begin;
        scales[i] = block->scales[at];
    }

    if (tiles->filter) {
        tiles->filter->bound_products(byte_rows, count, tiles->columns, rf_tiles_bytes(tiles, lanes.begin),
                                      width / RF_LANES, scores, maxima);
        return;
    }
    kernels->tile_products(rows, count, tiles->columns, (const float *)tiles->weights + lanes.begin * tiles->columns,
                           width / RF_LANES, scores);
    kernels->add_bias(scores, scales, count, width, tiles->bias + lanes.begin, maxima);
}

void rf_block_refine(rf_block *block, size_t at, const uint32_t *lanes, size_t count, size_t later)
{
    const rf_tiles *tiles = block->scorer->tiles;
    if (!tiles->filter)
        return;
    float *scores = rf_block_scores(block, at);
    block->scorer->space->kernels->dot_picked(rf_block_cells(block, at).values, tiles->columns, tiles->offsets.values,
                                              lanes, count, scores, rf_block_cells(block, later).values);
    for (size_t i = 0; i < count; i++)
        scores[lanes[i]] = (float)((double)scores[lanes[i]] * block->scales[at] + tiles->bias[lanes[i]]);
}

/* What rounding took from the row adds to two lanes' scores nearly alike if their centroids are close: the difference
 * is at most its length times their distance. */
size_t rf_block_refine_by_bytes(rf_block *block, size_t at, const uint32_t *lanes, size_t count, double *least)
{
    enum { MOST_LANES = 16 };
    const rf_tiles *tiles = block->scorer->tiles;
    const rf_kernels *kernels = block->scorer->space->kernels;
    const rf_byte_row *row = block->byte_rows[at];
    if (!row || count > MOST_LANES)
        return SIZE_MAX;
    float *scores = rf_block_scores(block, at), bounds[MOST_LANES];
    double estimates[MOST_LANES] = {0};
    for (size_t i = 0; i < count; i++)
        bounds[i] = scores[lanes[i]];
    tiles->filter->widen_row(row, tiles->columns, block->floats);
    kernels->dot_picked(block->floats, tiles->columns, tiles->offsets.values, lanes, count, scores, block->floats);
    size_t best = 0;
    for (size_t i = 0; i < count; i++) {
        estimates[i] = (double)scores[lanes[i]] * row->rounding.scale +
                       rf_tiles_bytes(tiles, lanes[i])->biases[lanes[i] % RF_LANES];
        best = estimates[i] > estimates[best] ? i : best;
        scores[lanes[i]] = bounds[i];
    }

    const double steps = (double)tiles->columns + 8, residual = row->rounding.residual * (1 + steps * 0x1p-23);
    const double noise =
        steps * 0x1p-23 * row->rounding.length * tiles->reach + steps * 0x1p-120 +
        0x1p-19 * (fabs(estimates[best]) +
                   (row->rounding.length + tiles->reach + block->scorer->space->cosine) * tiles->reach);
    const float *winner = rf_dense_row(&tiles->offsets, lanes[best]);
    for (size_t i = 0; i < count; i++) {
        const float *other = rf_dense_row(&tiles->offsets, lanes[i]);
        const double lead = estimates[best] - estimates[i] - 2 * (noise + block->errors[at]);
        if (i != best && lead <= residual * (tiles->reaches[lanes[best]] + tiles->reaches[lanes[i]]) &&
            lead <= residual * sqrt(kernels->distance(winner, 1, other, tiles->columns, other) + steps * 0x1p-120))
            return SIZE_MAX;
    }
    for (size_t i = 0; i < count; i++)
        scores[lanes[i]] = RF_MIN(bounds[i], (float)(estimates[i] + residual * tiles->reaches[lanes[i]] + noise));
    *least = estimates[best] - residual * tiles->reaches[lanes[best]] - noise;
    return lanes[best];
}
