/* The search among sparse rows. A centroid that has not moved gives every row the score that it gave before, which was
 * no better than the row's own. So once few move, rows are scored against those alone, and against the rest only if
 * their own centroid moved and nothing that moved beats its old score.
 *
 * Scores are floats. For a row that is far nearer to a centroid than to zero, as when a column holds years, their
 * differences are lost to rounding; such a row is scored again in double precision. */
#include "base/memory.h"
#include "base/threads.h"
#include "models/kmeans/local_columns.h"
#include "models/kmeans/panel.h"

enum { PIECE_ROWS = RF_CURSOR_ROWS, MOST_BLOCK_ROWS = 64, BLOCK_BYTES = 16 << 10 };

static const double worth_splitting = 0.6; /* The greatest fraction of the lanes that may have moved. */

typedef struct {
    rf_kmeans_search base;
    rf_layout layout;
    rf_local_columns local; /* What the panels are made of, and multiplied by. */
    rf_panel first, still;  /* `first` has all centroids, or those that moved. */
    bool is_warm, is_split;
    float *scores; /* Of each row with its centroid. Infinity if the float scores did not choose that centroid. */

    /* These are of the pass under way. */
    const rf_centroids *centroids;
    uint32_t *labels;
    size_t block_rows, block_floats;
    float *products;       /* A block for each worker. */
    double *wide_products; /* A row for each. */
} sparse_search;

/* Some rows in memory, and the number of the first. */
typedef struct {
    const rf_array *array;
    size_t first;
} held_rows;

/* Each top's place becomes its cluster. */
static void find_best(const sparse_search *search, const rf_panel *panel, held_rows held, const uint32_t *picks,
                      size_t count, float *products, rf_top *tops)
{
    const rf_kernels *kernels = search->base.space->kernels;
    const rf_array *array = held.array;
    const rf_sparse_rows rows = {array->starts, array->indices, array->values, rf_array_cells(array), picks, count};
    kernels->sparse_products(&rows, &panel->weights, products);
    kernels->best_of_rows(products, count, panel->weights.stride, panel->bias, tops);
    for (size_t i = 0; i < count; i++)
        tops[i].place = panel->clusters[tops[i].place];
}

static void take(const sparse_search *search, size_t row, rf_top top)
{
    search->scores[row] = top.best;
    search->labels[row] = top.place;
}

static void take_if_better(const sparse_search *search, size_t row, rf_top top)
{
    if (top.best > search->scores[row] || (top.best == search->scores[row] && top.place < search->labels[row]))
        take(search, row, top);
}

static void rescore_near_rows(const sparse_search *search, held_rows held, size_t begin, size_t end, double *products)
{
    const rf_space *space = search->base.space;
    for (size_t row = begin; row < end; row++) {
        if (!rf_score_is_near(space, row, search->scores[row]))
            continue;
        const rowfit_vector cells = rf_array_row(held.array, row - held.first);
        rf_wide_top top = {-INFINITY, search->labels[row]};
        rf_panel_rescore(&search->first, space, search->centroids, cells, products, &top);
        if (search->is_split)
            rf_panel_rescore(&search->still, space, search->centroids, cells, products, &top);
        take(search, row, (rf_top){.best = INFINITY, .place = top.cluster});
    }
}

/* `picks` count from the first of the rows that are held. */
static void assign_block(const sparse_search *search, held_rows held, uint32_t *picks, size_t count, float *products)
{
    rf_top tops[MOST_BLOCK_ROWS];
    size_t unsure = 0;
    find_best(search, &search->first, held, picks, count, products, tops);
    if (!search->is_split) {
        for (size_t i = 0; i < count; i++)
            take(search, held.first + picks[i], tops[i]);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t row = held.first + picks[i];
        if (!search->centroids->moved[search->labels[row]] && search->scores[row] < INFINITY) {
            take_if_better(search, row, tops[i]);
            continue;
        }
        picks[unsure] = picks[i];
        unsure += tops[i].best <= search->scores[row];
        take(search, row, tops[i]);
    }
    if (unsure > 0)
        find_best(search, &search->still, held, picks, unsure, products, tops);
    for (size_t i = 0; i < unsure; i++)
        take_if_better(search, held.first + picks[i], tops[i]);
}

static void search_piece(void *argument, size_t piece, size_t worker)
{
    const sparse_search *search = argument;
    const rf_space *space = search->base.space;
    float *products = search->products + worker * search->block_floats;
    size_t end = RF_MIN((piece + 1) * PIECE_ROWS, space->rows.array.rows);
    for (size_t row = piece * PIECE_ROWS; row < end && !rf_space_abandons(space);) {
        uint32_t picks[MOST_BLOCK_ROWS] = {0};
        size_t count = 0;
        held_rows held = {0};
        held.array = rf_space_block(&search->local.space, row, worker, &held.first);
        while (count < search->block_rows && row < RF_MIN(end, held.first + held.array->rows))
            picks[count++] = (uint32_t)(row++ - held.first);
        assign_block(search, held, picks, count, products);
        rescore_near_rows(search, held, row - count, row,
                          search->wide_products + worker * rf_dense_stride(search->centroids->count));
    }
}

static rowfit_status fill_panels(sparse_search *search, const rf_centroids *centroids, rowfit_error *error)
{
    rf_local_columns *local = &search->local;
    rowfit_status status = local->whole ? ROWFIT_OK : rf_local_columns_create(local, search->base.space, error);
    if (status == ROWFIT_OK)
        status = rf_local_columns_update(local, centroids, !search->is_split, error);
    if (status == ROWFIT_OK)
        status = rf_panel_fill(&search->first, &local->space, &local->centroids,
                               search->is_split ? RF_MOVED_CENTROIDS : RF_ALL_CENTROIDS, search->layout, error);
    if (status == ROWFIT_OK && search->is_split)
        status =
            rf_panel_fill(&search->still, &local->space, &local->centroids, RF_STILL_CENTROIDS, search->layout, error);
    return status;
}

static rowfit_status run_pass(sparse_search *search, const rf_centroids *centroids, rowfit_error *error)
{
    const rf_space *space = search->base.space;
    rowfit_status status = fill_panels(search, centroids, error);
    if (status != ROWFIT_OK)
        return status;
    size_t stride = search->first.weights.stride, threads = rf_space_threads(space, stride);
    search->centroids = centroids;
    search->block_rows = RF_MIN(rf_divide_up(BLOCK_BYTES, stride * sizeof(float)), MOST_BLOCK_ROWS);
    search->block_floats = search->block_rows * rf_dense_stride(centroids->count);
    search->products = rf_alloc_aligned(threads, search->block_floats * sizeof(float));
    search->wide_products = rf_alloc_aligned(threads, rf_dense_stride(centroids->count) * sizeof(double));
    status = search->products && search->wide_products ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        rf_parallel(threads, rf_divide_up(space->rows.array.rows, PIECE_ROWS), search_piece, search);
    free(search->products);
    free(search->wide_products);
    return status == ROWFIT_OK ? rf_space_status(space, error) : status;
}

static rowfit_status assign(rf_kmeans_search *base, const rf_centroids *centroids, uint32_t *labels,
                            rowfit_error *error)
{
    sparse_search *search = (sparse_search *)base;
    size_t moved = 0;
    for (size_t cluster = 0; cluster < centroids->count; cluster++)
        moved += centroids->moved[cluster];
    search->is_split =
        search->is_warm && (double)rf_dense_stride(RF_MAX(moved, 1)) <= worth_splitting * (double)centroids->count;
    search->is_warm = true;
    search->labels = labels;
    return run_pass(search, centroids, error);
}

static double fit(const rf_kmeans_search *base, const rf_centroids *centroids, size_t row, uint32_t label,
                  size_t worker)
{
    float score = ((const sparse_search *)base)->scores[row];
    return score < INFINITY ? rf_fit_of_score(base->space, row, score)
                            : rf_space_fit(base->space, centroids, rf_space_row(base->space, row, worker), row, label);
}

static void forget(rf_kmeans_search *base, size_t row)
{
    ((sparse_search *)base)->scores[row] = INFINITY;
}

static void destroy(rf_kmeans_search *base)
{
    sparse_search *search = (sparse_search *)base;
    rf_local_columns_release(&search->local);
    rf_panel_release(&search->first);
    rf_panel_release(&search->still);
    free(search->scores);
    free(search);
}

double rf_sparse_search_memory(const rf_space *space, size_t clusters, double cells)
{
    const rf_array *array = &space->rows.array;
    const size_t lanes = rf_dense_stride(clusters);
    double panels = rf_panel_memory(space, clusters, cells) * (RF_LANES <= worth_splitting * (double)clusters ? 2 : 1);
    double local = (double)((rf_array_cells(array) + array->columns) * sizeof(uint32_t)) +
                   cells * (sizeof(uint32_t) + sizeof(float));
    size_t products = rf_space_threads(space, lanes) * (BLOCK_BYTES + lanes * (sizeof(float) + sizeof(double)));
    return panels + (rf_processes(space->context) > 1 && !space->cursors ? local : 0) +
           (double)(array->rows * sizeof(float) + products);
}

rf_kmeans_search *rf_sparse_search_create(const rf_space *space, rf_layout layout)
{
    sparse_search *search = rf_alloc(1, sizeof *search);
    if (!search)
        return NULL;
    search->base = (rf_kmeans_search){space, assign, fit, forget, destroy};
    search->layout = layout;
    search->scores = rf_alloc(space->rows.array.rows, sizeof *search->scores);
    if (search->scores)
        return &search->base;
    free(search);
    return NULL;
}
