/* The search among dense rows. Its answer is that of a loop in double precision; everything else only rules centroids
 * out. Scores in single precision rule out those that lose by more than their rounding error. Bounds rule out whole
 * groups, as in Yinyang k-means (Ding and others, 2015): a row keeps an upper bound on its distance from its own
 * centroid, and a lower bound on that from the others of each group, and both give way as the centroids move. */
#include "base/memory.h"
#include "base/threads.h"
#include "models/kmeans/search.h"
#include "models/kmeans/tiles.h"

enum { MOST_BLOCK_ROWS = 256, FEWEST_BLOCK_ROWS = 24, BLOCK_BYTES = 512 << 10 };

static const float wider = 1 + 0x1p-21F, narrower = 1 - 0x1p-21F; /* More than the rounding of a bound. */

typedef struct {
    rf_search base;
    rf_tiles tiles;
    bool is_warm;
    double *offsets; /* Each row's squared distance from the origin. */
    float *upper, *lower;

    /* These are of the pass under way. */
    const rf_centroids *centroids;
    uint32_t *labels;
    float *distances;
    size_t block_rows;
    float *scores; /* For each worker, row of a block and lane. */
    rf_top *tops;  /* For each worker, row of a block and group. `best` is minus infinity if it was not scored. */
} dense_search;

/* The rows of a block that may have another centroid. */
typedef struct {
    const dense_search *search;
    float *scores;
    rf_top *tops;
    size_t count;
    size_t rows[MOST_BLOCK_ROWS];
    uint32_t own_groups[MOST_BLOCK_ROWS];
    float scales[MOST_BLOCK_ROWS];
    double errors[MOST_BLOCK_ROWS]; /* The most that a squared distance made from a score may be off. */
} block;

static double fit(const rf_search *base, const rf_centroids *centroids, size_t row, uint32_t label)
{
    return rf_space_fit(base->space, centroids, row, label);
}

static void add_row(block *own, size_t row)
{
    const dense_search *search = own->search;
    const rf_space *space = search->base.space;
    const rf_tiles *tiles = &search->tiles;
    size_t at = own->count++;
    double scale = rf_space_scale(space, row), length = space->cosine ? 1 : sqrt(space->squares[row]);
    double steps = (double)space->rows.array.columns + 8;
    own->rows[at] = row;
    own->scales[at] = (float)scale;
    own->own_groups[at] = search->is_warm ? tiles->lane_of[search->labels[row]] / (uint32_t)tiles->group_lanes : 0;
    /* The chain of products; the bias; what double precision itself loses; and what is flushed to zero. */
    own->errors[at] = steps * 0x1p-23 * length * tiles->reach + 0x1p-21 * tiles->greatest_bias +
                      steps * 0x1p-48 * (search->offsets[row] + space->cosine) +
                      steps * 0x1p-120 * (1 + scale + length);
    for (size_t group = 0; group < tiles->groups; group++)
        own->tops[at * tiles->groups + group].best = -INFINITY;
}

/* Widens a row's bounds, and says whether they still rule out every other centroid. */
static bool stays(const dense_search *search, size_t row)
{
    const rf_tiles *tiles = &search->tiles;
    float *lower = search->lower + row * tiles->groups;
    float upper = search->upper[row] = (search->upper[row] + tiles->drifts[search->labels[row]]) * wider;
    int doubts = 0;
    for (size_t group = 0; group < tiles->groups; group++) {
        lower[group] = lower[group] * narrower - tiles->group_drifts[group];
        doubts |= lower[group] <= upper;
    }
    return !doubts;
}

static float upper_bound(const block *own, size_t at, float score)
{
    double square = own->search->offsets[own->rows[at]] - 2.0 * score + own->errors[at];
    return (float)sqrt(RF_MAX(square, 0)) * wider;
}

static float lower_bound(const block *own, size_t at, float score)
{
    double square = own->search->offsets[own->rows[at]] - 2.0 * score - own->errors[at];
    return (float)sqrt(RF_MAX(square, 0)) * narrower;
}

/* Scores some of the block's rows against the groups from `first` up to `end`. */
static void score(const block *own, const uint32_t *picks, size_t count, size_t first, size_t end)
{
    const rf_space *space = own->search->base.space;
    const rf_tiles *tiles = &own->search->tiles;
    size_t columns = space->rows.array.columns, lane = first * tiles->group_lanes;
    const float *rows[MOST_BLOCK_ROWS];
    float *scores[MOST_BLOCK_ROWS], scales[MOST_BLOCK_ROWS];
    rf_top tops[MOST_BLOCK_ROWS];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        rows[i] = space->rows.array.values + own->rows[picks[i]] * columns;
        scores[i] = own->scores + picks[i] * tiles->lanes + lane;
        scales[i] = own->scales[picks[i]];
    }
    space->kernels->tile_products(rows, count, columns, tiles->weights + lane * columns,
                                  (RF_MIN(end * tiles->group_lanes, tiles->lanes) - lane) / RF_LANES, scores);
    for (size_t group = first; group < end; group++, lane += tiles->group_lanes) {
        size_t width = RF_MIN(tiles->group_lanes, tiles->lanes - lane);
        space->kernels->top_of_rows(scores, scales, count, width, tiles->bias + lane, tops);
        for (size_t i = 0; i < count; i++) {
            own->tops[picks[i] * tiles->groups + group] = tops[i];
            scores[i] += width;
        }
    }
}

/* Scores each row's own group, which tightens its upper bound, and then the groups that it still cannot rule out. */
static void score_doubtful(const block *own)
{
    const dense_search *search = own->search;
    size_t groups = search->tiles.groups;
    uint32_t picks[MOST_BLOCK_ROWS + 1];
    float uppers[MOST_BLOCK_ROWS];
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < own->count; at++) {
            picks[count] = at;
            count += own->own_groups[at] == group;
        }
        score(own, picks, count, group, group + 1);
    }
    for (size_t at = 0; at < own->count; at++)
        uppers[at] = upper_bound(own, at, own->tops[at * groups + own->own_groups[at]].best);
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < own->count; at++) {
            picks[count] = at;
            count += (own->own_groups[at] != group) & (search->lower[own->rows[at] * groups + group] <= uppers[at]);
        }
        score(own, picks, count, group, group + 1);
    }
}

/* The lane that wins in double precision, among those that scored at least `least`. */
static size_t decide(const block *own, size_t at, double least)
{
    const dense_search *search = own->search;
    const rf_space *space = search->base.space;
    const rf_tiles *tiles = &search->tiles;
    size_t winner = 0;
    double best = INFINITY;
    for (size_t group = 0; group < tiles->groups; group++) {
        size_t end = RF_MIN((group + 1) * tiles->group_lanes, search->centroids->count);
        for (size_t lane = group * tiles->group_lanes;
             lane < end && own->tops[at * tiles->groups + group].best >= least; lane++) {
            if (own->scores[at * tiles->lanes + lane] < least)
                continue;
            double loss =
                rf_space_fit(space, search->centroids, own->rows[at], tiles->clusters[lane]) * (space->cosine ? -1 : 1);
            if (loss < best || (loss == best && tiles->clusters[lane] < tiles->clusters[winner]))
                best = loss, winner = lane;
        }
    }
    return winner;
}

static void settle(const block *own, size_t at)
{
    const dense_search *search = own->search;
    const rf_tiles *tiles = &search->tiles;
    const rf_top *tops = own->tops + at * tiles->groups;
    size_t row = own->rows[at], leader = 0;
    float best = tops[0].best, rival = -INFINITY;
    for (size_t group = 1; group < tiles->groups; group++) {
        leader = tops[group].best > best ? group : leader;
        rival = RF_MAX(rival, RF_MIN(best, tops[group].best));
        best = RF_MAX(best, tops[group].best);
    }
    size_t lane = leader * tiles->group_lanes + tops[leader].place;
    if (RF_MAX(rival, tops[leader].second) >= best - own->errors[at])
        lane = decide(own, at, best - own->errors[at]);
    search->labels[row] = tiles->clusters[lane];
    search->upper[row] = upper_bound(own, at, own->scores[at * tiles->lanes + lane]);
    for (size_t group = 0; group < tiles->groups; group++) {
        if (tops[group].best == -INFINITY)
            continue;
        bool has_winner = group * tiles->group_lanes + tops[group].place == lane;
        search->lower[row * tiles->groups + group] =
            lower_bound(own, at, has_winner ? tops[group].second : tops[group].best);
    }
}

static double offset_of(const dense_search *search, size_t row)
{
    const rf_space *space = search->base.space;
    rowfit_vector cells = rf_array_row(&space->rows.array, row);
    if (!space->cosine)
        return space->kernels->wide_distance(cells.values, search->tiles.origin, cells.count);
    return 2 -
           2 * rf_space_scale(space, row) * space->kernels->wide_dot(cells.values, search->tiles.origin, cells.count);
}

static void assign_rows(const dense_search *search, size_t begin, size_t end, size_t worker)
{
    block own; /* Too large to clear for every few rows. */
    own.search = search;
    own.scores = search->scores + worker * search->block_rows * search->tiles.lanes;
    own.tops = search->tops + worker * search->block_rows * search->tiles.groups;
    for (size_t row = begin; row < end && !rf_space_abandons(search->base.space);) {
        uint32_t picks[MOST_BLOCK_ROWS];
        for (own.count = 0; row < end && own.count < search->block_rows; row++) {
            if (!search->is_warm)
                search->offsets[row] = offset_of(search, row);
            picks[own.count] = (uint32_t)own.count;
            if (!search->is_warm || !stays(search, row))
                add_row(&own, row);
        }
        if (search->is_warm)
            score_doubtful(&own);
        else
            score(&own, picks, own.count, 0, search->tiles.groups);
        for (size_t at = 0; at < own.count; at++)
            settle(&own, at);
    }
}

static size_t piece_rows(const dense_search *search)
{
    return 8 * search->block_rows;
}

static void search_piece(void *argument, size_t piece, size_t worker)
{
    const dense_search *search = argument;
    const rf_space *space = search->base.space;
    size_t begin = piece * piece_rows(search), end = RF_MIN(begin + piece_rows(search), space->rows.array.rows);
    if (!search->distances) {
        assign_rows(search, begin, end, worker);
        return;
    }
    for (size_t row = begin, count = search->centroids->count; row < end && !rf_space_abandons(space); row++)
        for (uint32_t cluster = 0; cluster < count; cluster++)
            search->distances[row * count + cluster] =
                rf_distance_of(space, rf_space_fit(space, search->centroids, row, cluster));
}

static size_t begin_pass(dense_search *search, const rf_centroids *centroids)
{
    const rf_space *space = search->base.space;
    size_t rows = BLOCK_BYTES / ((space->rows.array.columns + centroids->count) * sizeof(float));
    search->centroids = centroids;
    search->block_rows = RF_MIN(RF_MAX(rows, FEWEST_BLOCK_ROWS), MOST_BLOCK_ROWS);
    return rf_space_threads(space, rf_dense_stride(centroids->count));
}

static rowfit_status run_pass(dense_search *search, size_t threads, rowfit_error *error)
{
    const rf_space *space = search->base.space;
    rf_parallel(threads, rf_divide_up(space->rows.array.rows, piece_rows(search)), search_piece, search);
    return rf_space_abandons(space) ? rf_cancelled(error) : ROWFIT_OK;
}

static rowfit_status prepare(dense_search *search, const rf_centroids *centroids, rowfit_error *error)
{
    const rf_space *space = search->base.space;
    size_t rows = space->rows.array.rows;
    rowfit_status status = rf_tiles_create(&search->tiles, space, centroids, error);
    search->offsets = rf_alloc(rows, sizeof *search->offsets);
    search->upper = rf_alloc(rows, sizeof *search->upper);
    search->lower = rf_alloc(rows, search->tiles.groups * sizeof *search->lower);
    return search->offsets && search->upper && search->lower ? status : rf_out_of_memory(error);
}

static rowfit_status assign(rf_search *base, const rf_centroids *centroids, uint32_t *labels, rowfit_error *error)
{
    dense_search *search = (dense_search *)base;
    rowfit_status status = search->is_warm ? ROWFIT_OK : prepare(search, centroids, error);
    if (status != ROWFIT_OK)
        return status;
    rf_tiles_update(&search->tiles, base->space, centroids, !search->is_warm);
    size_t threads = begin_pass(search, centroids);
    search->labels = labels;
    search->distances = NULL;
    search->scores = rf_alloc_aligned(threads * search->block_rows, search->tiles.lanes * sizeof *search->scores);
    search->tops = rf_alloc_aligned(threads * search->block_rows, search->tiles.groups * sizeof *search->tops);
    status = search->scores && search->tops ? run_pass(search, threads, error) : rf_out_of_memory(error);
    free(search->scores);
    free(search->tops);
    search->is_warm = true;
    return status;
}

static rowfit_status compare(rf_search *base, const rf_centroids *centroids, float *distances, rowfit_error *error)
{
    dense_search *search = (dense_search *)base;
    search->distances = distances;
    return run_pass(search, begin_pass(search, centroids), error);
}

static void forget(rf_search *base, size_t row)
{
    dense_search *search = (dense_search *)base;
    for (size_t group = 0; group < search->tiles.groups; group++)
        search->lower[row * search->tiles.groups + group] = 0;
}

static void destroy(rf_search *base)
{
    dense_search *search = (dense_search *)base;
    rf_tiles_release(&search->tiles);
    free(search->offsets);
    free(search->upper);
    free(search->lower);
    free(search);
}

rf_search *rf_dense_search_create(const rf_space *space)
{
    dense_search *search = rf_alloc(1, sizeof *search);
    if (search)
        search->base = (rf_search){space, assign, fit, forget, compare, destroy};
    return (rf_search *)search;
}
