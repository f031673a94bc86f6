#include "models/kmeans/nearer.h"

double rf_nearer_memory(const rf_space *space, size_t candidates)
{
    const rf_array *array = &space->rows.array;
    if (!array->sparse)
        return rf_tiles_memory(candidates, array->columns) + rf_scorer_memory(space, candidates) +
               (double)candidates * (double)array->columns * 2 * sizeof(float);
    const double cells = (double)candidates * (double)rf_array_cells(array) / (double)RF_MAX(array->rows, 1);
    return rf_panel_memory(space, candidates, cells) + cells * 2 * (sizeof(float) + sizeof(uint32_t));
}

rowfit_status rf_nearer_create(rf_nearer *nearer, const rf_space *space, const rf_array *typical, rowfit_error *error)
{
    const size_t lanes = rf_dense_stride(typical->rows);
    *nearer = (rf_nearer){space, .threads = rf_space_threads(space, lanes)};
    rowfit_status status = rf_centroids_create(&nearer->candidates, typical->rows, error);
    if (status != ROWFIT_OK)
        return status;
    rf_centroids_view(&nearer->candidates, space->kernels, typical, NULL);
    if (typical->sparse)
        return rf_workspace_reserve(&nearer->workspace, nearer->threads, lanes * (sizeof(float) + sizeof(uint32_t)))
                   ? rf_panel_fill(&nearer->panel, space, &nearer->candidates, RF_ALL_CENTROIDS, RF_LAYOUT_LISTS, error)
                   : rf_out_of_memory(error);
    status = rf_tiles_create(&nearer->tiles, space, &nearer->candidates, error);
    return status == ROWFIT_OK ? rf_scorer_create(&nearer->scorer, space, &nearer->tiles, space->copied_rows, error)
                               : status;
}

void rf_nearer_release(rf_nearer *nearer)
{
    rf_centroids_release(&nearer->candidates);
    rf_tiles_release(&nearer->tiles);
    rf_scorer_release(&nearer->scorer);
    rf_panel_release(&nearer->panel);
    free(nearer->workspace.bytes);
}

rowfit_status rf_nearer_set(rf_nearer *nearer, const rf_array *candidates, bool are_first, rowfit_error *error)
{
    const rf_space *space = nearer->space;
    nearer->candidates.count = candidates->rows;
    nearer->scorer.is_warm = !are_first;
    rf_centroids_view(&nearer->candidates, space->kernels, candidates, NULL);
    return candidates->sparse
               ? rf_panel_fill(&nearer->panel, space, &nearer->candidates, RF_ALL_CENTROIDS, RF_LAYOUT_LISTS, error)
               : rf_tiles_fill(&nearer->tiles, space, &nearer->candidates, true, error);
}

typedef struct {
    const rf_nearer *nearer;
    const float *limits;
    size_t worker;
    rf_nearer_visitor *visit;
    void *job;
} visiting;

static void offer(const visiting *own, size_t row, size_t candidate, float distance)
{
    distance *= rf_space_weight(own->nearer->space, row);
    if (distance < own->limits[row])
        own->visit(own->job, row, candidate, distance, own->worker);
}

/* No squared distance from this on can come out below the row's limit in single precision. */
static double reach_of(const visiting *own, size_t row)
{
    const rf_space *space = own->nearer->space;
    const double steps = space->rows.array.sparse ? 8 : (double)space->rows.array.columns + 8;
    return (own->limits[row] * (1 + steps * 0x1p-23) + steps * 0x1p-120) / rf_space_weight(space, row) +
           space->cosine * 0x1p-19;
}

static void visit_block(const visiting *own, rf_block *block)
{
    const rf_nearer *nearer = own->nearer;
    const rf_kernels *kernels = nearer->space->kernels;
    float maxima[RF_MOST_BLOCK_ROWS], floors[RF_MOST_BLOCK_ROWS] = {0};
    uint32_t places[RF_MOST_BLOCK_ROWS] = {0};
    size_t count = 0;
    rf_block_score(block, NULL, block->count, (rf_range){0, nearer->tiles.lanes}, maxima);
    for (uint32_t at = 0; at < block->count; at++) {
        const size_t row = block->rows[at];
        floors[count] = rf_score_floor((nearer->scorer.offsets[row] - block->errors[at] - reach_of(own, row)) / 2);
        places[count] = at;
        count += maxima[at] >= floors[count];
    }

    rf_block_expect(block, places, count);
    for (size_t i = 0; i < count; i++) {
        const size_t at = places[i];
        const size_t lanes =
            kernels->list_reaching(rf_block_scores(block, at), 0, nearer->tiles.lanes, floors[i], block->lanes);
        const rowfit_vector cells = rf_block_cells(block, at),
                            later = rf_block_cells(block, places[RF_MIN(i + 2, count - 1)]);
        for (const uint32_t *lane = block->lanes; lane < block->lanes + lanes; lane++)
            offer(own, block->rows[at], *lane,
                  kernels->distance(cells.values, block->scales[at], nearer->candidates.vectors[*lane].values,
                                    cells.count, later.values));
    }
}

static void visit_sparse(const visiting *own, uint32_t row)
{
    const rf_space *space = own->nearer->space;
    const rf_panel *panel = &own->nearer->panel;
    size_t first = 0;
    const rf_array *array = rf_space_block(space, row, own->worker, &first);
    const uint32_t place = row - (uint32_t)first;
    const size_t stride = panel->weights.stride;
    float *scores = rf_workspace_of(&own->nearer->workspace, own->worker), greatest = 0;
    uint32_t *lanes = (uint32_t *)(scores + stride);
    space->kernels->sparse_products(
        &(rf_sparse_rows){array->starts, array->indices, array->values, rf_array_cells(array), &place, 1},
        &panel->weights, scores);
    space->kernels->add_bias(&scores, &(const float){(float)rf_space_scale(space, row)}, 1, stride, panel->bias,
                             &greatest);

    const double square = space->cosine ? 2 : space->squares[row];
    const float floor = rf_score_floor((square - reach_of(own, row)) / 2);
    const size_t count = greatest >= floor ? space->kernels->list_reaching(scores, 0, stride, floor, lanes) : 0;
    for (size_t i = 0; i < count; i++)
        offer(own, row, lanes[i], (float)RF_MAX(square - 2.0 * scores[lanes[i]], 0));
}

void rf_nearer_visit(const rf_nearer *nearer, const uint32_t *rows, size_t count, const float *limits, size_t worker,
                     rf_nearer_visitor *visit, void *job)
{
    const visiting own = {nearer, limits, worker, visit, job};
    rf_block block;
    if (!nearer->space->rows.array.sparse)
        rf_scorer_prefetch(&nearer->scorer, rows, count);
    for (size_t at = 0; at < count && !rf_space_abandons(nearer->space);) {
        if (nearer->space->rows.array.sparse) {
            visit_sparse(&own, rows[at++]);
            continue;
        }
        rf_block_fill(&block, &nearer->scorer, worker, rows + at, RF_MIN(count - at, nearer->scorer.block_rows));
        at += block.count;
        visit_block(&own, &block);
    }
}

float rf_nearer_distance(const rf_nearer *nearer, size_t one, size_t other)
{
    const rowfit_vector own = nearer->candidates.vectors[one], theirs = nearer->candidates.vectors[other];
    if (!nearer->space->rows.array.sparse)
        return nearer->space->kernels->distance(own.values, 1, theirs.values, own.count, own.values);
    return (float)rf_sparse_distance(own, theirs, nearer->candidates.squares[other]);
}
