/* The search among dense rows, a block at a time.
 *
 * The answer is that of a loop in double precision; everything else only rules centroids out. A row keeps an upper
 * bound on its distance from its own centroid and, for each group of the others, a lower bound, as in Yinyang k-means
 * (Ding and others, 2015). The groups that these leave are scored, and the few centroids that the scores leave are
 * compared more precisely. */
#include "base/threads.h"
#include "models/kmeans/groups.h"
#include "models/kmeans/scorer.h"
#include "models/kmeans/search.h"

enum { PIECE_BLOCKS = 8, MOST_GROUPS = RF_LANES, NARROW_COLUMNS = 32 };

/* Past so many lanes, rounding a row in memory again for each pass is little beside scoring it. */
enum { MOST_LANES_FOR_COPY = 512 };

static const float wider = 1 + 0x1p-21F, narrower = 1 - 0x1p-21F; /* By more than the rounding of a bound. */

typedef struct {
    rf_kmeans_search base;
    rf_passes passes;
    rf_tiles own_tiles;
    const rf_tiles *tiles;
    rf_scorer scorer;
    size_t groups, group_lanes;
    uint32_t *lane_of;    /* Of each cluster. */
    float *upper, *lower; /* One for each row, and one for each row and group. NULL if none are kept. */

    /* These are of the pass under way. */
    float group_drifts[MOST_GROUPS];
    const rf_centroids *centroids;
    uint32_t *labels;
    size_t piece_rows;
} dense_search;

/* Rows whose bounds no longer prove their cluster. */
typedef struct {
    const dense_search *search;
    rf_block block;
    float maxima[RF_MOST_BLOCK_ROWS][MOST_GROUPS]; /* Minus infinity for a group that is not scored. */
} recheck;

static size_t lanes_per_group(size_t clusters, size_t columns)
{
    const size_t most = columns <= NARROW_COLUMNS ? MOST_GROUPS / 2 : MOST_GROUPS;
    return rf_dense_stride(rf_divide_up(clusters, most));
}

/* A row's lower bounds fill whole fours, so that their loops are of vectors. */
static size_t bounds_for(size_t groups)
{
    return (groups + 3) / 4 * 4;
}

static rf_range lanes_of(const dense_search *search, size_t group)
{
    return (rf_range){group * search->group_lanes, RF_MIN((group + 1) * search->group_lanes, search->tiles->lanes)};
}

static float *lower_bounds(const dense_search *search, size_t row)
{
    return search->lower + row * bounds_for(search->groups);
}

/* Whether the last pass left bounds. */
static bool has_bounds(const dense_search *search)
{
    return search->scorer.is_warm && search->upper;
}

/* Bounds on the distance that a score stands for. */
static float upper_of(const rf_block *block, size_t at, double score)
{
    const double square = block->scorer->offsets[block->rows[at]] - 2 * score + block->errors[at];
    return sqrtf((float)RF_MAX(square, 0x1p-120)) * wider;
}

static float lower_of(const rf_block *block, size_t at, double score)
{
    const double square = block->scorer->offsets[block->rows[at]] - 2 * score - block->errors[at];
    return sqrtf((float)RF_MAX(square, 0)) * narrower;
}

/* Widens a row's bounds by what the centroids have moved. Returns how many groups they no longer rule out. */
static size_t widen(const dense_search *search, size_t row)
{
    const float upper = (search->upper[row] + search->tiles->drifts[search->lane_of[search->labels[row]]]) * wider;
    float *restrict lower = lower_bounds(search, row);
    uint32_t counts[4] = {0};
    search->upper[row] = upper;
    for (size_t first = 0; first < search->groups; first += 4) {
#pragma GCC unroll 1
        for (size_t i = 0; i < 4; i++) {
            lower[first + i] = lower[first + i] * narrower - search->group_drifts[first + i];
            counts[i] += lower[first + i] <= upper;
        }
    }
    return counts[0] + counts[1] + counts[2] + counts[3];
}

static void score(recheck *rows, const uint32_t *picks, size_t count, size_t group)
{
    float maxima[RF_MOST_BLOCK_ROWS];
    rf_block_score(&rows->block, picks, count, lanes_of(rows->search, group), maxima);
    for (size_t i = 0; i < count; i++)
        rows->maxima[picks ? picks[i] : i][group] = maxima[i];
}

/* Scores each row's own group, which tightens its upper bound, and then the groups that it still cannot rule out. */
static void score_some_groups(recheck *rows)
{
    const dense_search *search = rows->search;
    const rf_block *block = &rows->block;
    uint32_t picks[RF_MOST_BLOCK_ROWS + 1] = {0}, lanes[RF_MOST_BLOCK_ROWS], homes[RF_MOST_BLOCK_ROWS];
    float uppers[RF_MOST_BLOCK_ROWS];
    const size_t places = block->count, groups = search->groups;
    for (size_t at = 0; at < places; at++) {
        lanes[at] = search->lane_of[search->labels[block->rows[at]]];
        homes[at] = lanes[at] / (uint32_t)search->group_lanes;
    }
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < places; at++) {
            picks[count] = at;
            count += homes[at] == group;
        }
        score(rows, picks, count, group);
    }

    for (size_t at = 0; at < places; at++) {
        const float scored = upper_of(block, at, rf_block_least(block, at, lanes[at]));
        uppers[at] = RF_MIN(scored, search->upper[block->rows[at]]);
    }
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < places; at++) {
            picks[count] = at;
            count += (homes[at] != group) & (lower_bounds(search, block->rows[at])[group] <= uppers[at]);
        }
        score(rows, picks, count, group);
    }
}

/* Lists the lanes that reach `floor` in the block's room for them. */
static size_t list_lanes(const recheck *rows, size_t at, float floor)
{
    const dense_search *search = rows->search;
    return search->base.space->kernels->list_in_groups(rf_block_scores(&rows->block, at), search->tiles->lanes,
                                                       rows->maxima[at], search->group_lanes, floor, rows->block.lanes);
}

/* Gives a row the lane that won, with at least that score. The `count` listed lanes may have new scores. */
static void settle(recheck *rows, size_t at, size_t winner, double least, size_t count)
{
    const dense_search *search = rows->search;
    const rf_block *block = &rows->block;
    const size_t row = block->rows[at];
    float *scores = rf_block_scores(block, at), *maxima = rows->maxima[at];
    search->labels[row] = search->tiles->clusters[winner];
    if (!search->upper)
        return;
    search->upper[row] = upper_of(block, at, least);
    float *restrict lower = lower_bounds(search, row);
    const double square = block->scorer->offsets[row] - block->errors[at];
    const float floor = (float)(square - fabs(square) * 0x1p-22);
    for (size_t first = 0; first < search->groups; first += 4) {
#pragma GCC unroll 1
        for (size_t group = first; group < first + 4; group++) {
            const float bound = sqrtf(RF_MAX(floor - 2 * maxima[group], 0)) * narrower, before = lower[group];
            lower[group] = maxima[group] > -INFINITY ? bound : before;
        }
    }
    scores[winner] = -INFINITY;
    for (size_t i = 0, end = 0; i < count; i++) {
        if (block->lanes[i] < end)
            continue;
        const uint32_t group = block->lanes[i] / (uint32_t)search->group_lanes;
        const rf_range lanes = lanes_of(search, group);
        lower[group] =
            lower_of(block, at, search->base.space->kernels->greatest_of(scores, lanes.begin, end = lanes.end));
    }
}

/* The listed lane that wins in double precision, of those that scored at least `least`. */
static size_t decide(recheck *rows, size_t at, size_t count, double least)
{
    const dense_search *search = rows->search;
    const rf_space *space = search->base.space;
    const uint32_t *clusters = search->tiles->clusters, *lanes = rows->block.lanes;
    size_t winner = lanes[0];
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (rf_block_scores(&rows->block, at)[lanes[i]] < least)
            continue;
        const double fit = rf_space_fit(space, search->centroids, rf_block_cells(&rows->block, at),
                                        rows->block.rows[at], clusters[lanes[i]]);
        const double loss = space->cosine ? -fit : fit;
        if (loss < best || (loss == best && clusters[lanes[i]] < clusters[winner]))
            best = loss, winner = lanes[i];
    }
    return winner;
}

/* Settles a row in which several lanes reach `floor`. */
static void settle_close(recheck *rows, size_t at, float floor, size_t later)
{
    const size_t count = list_lanes(rows, at, floor);
    const uint32_t *lanes = rows->block.lanes;
    const float *scores = rf_block_scores(&rows->block, at);
    rf_block_refine(&rows->block, at, lanes, count, later);
    size_t winner = lanes[0];
    float best = scores[winner], second = -INFINITY;
    for (size_t i = 1; i < count; i++) {
        winner = scores[lanes[i]] > best ? lanes[i] : winner;
        second = RF_MAX(second, RF_MIN(best, scores[lanes[i]]));
        best = RF_MAX(best, scores[lanes[i]]);
    }
    if (second >= best - rows->block.errors[at])
        winner = decide(rows, at, count, best - rows->block.errors[at]);
    settle(rows, at, winner, scores[winner], count);
}

static void settle_all(recheck *rows)
{
    const rf_block *block = &rows->block;
    uint32_t close[RF_MOST_BLOCK_ROWS];
    float floors[RF_MOST_BLOCK_ROWS];
    size_t count = 0;
    rf_fetch_cursor fetched = {0};
    for (uint32_t at = 0; at < block->count; at++) {
        rf_block_fetch(block, close, count, &fetched);
        list_lanes(rows, at, rows->search->base.space->kernels->greatest_of(rows->maxima[at], 0, MOST_GROUPS));
        const size_t leader = block->lanes[0];
        double least = rf_block_least(block, at, leader);
        floors[count] = rf_score_floor(least - block->errors[at]);
        const size_t lanes = list_lanes(rows, at, floors[count]);
        const bool is_unread = rows->search->base.space->cursors && !block->cells[at];
        const size_t winner = lanes == 1  ? leader
                              : is_unread ? rf_block_refine_by_bytes(&rows->block, at, block->lanes, lanes, &least)
                                          : SIZE_MAX;
        if (winner != SIZE_MAX)
            settle(rows, at, winner, least, lanes);
        else
            close[count++] = at;
    }
    rf_block_expect(&rows->block, close, count);
    for (size_t i = 0; i < count; i++)
        settle_close(rows, close[i], floors[i], close[RF_MIN(i + 1, count - 1)]);
}

/* `pairs` counts the groups that the rows' bounds leave. */
static void search_block(recheck *rows, size_t pairs)
{
    const dense_search *search = rows->search;
    const size_t count = rows->block.count;
    for (size_t at = 0; at < count; at++)
        for (size_t group = 0; group < MOST_GROUPS; group++)
            rows->maxima[at][group] = -INFINITY;
    /* Where the bounds rule out little, and few rows share each group, it is faster to score everything together. */
    if (has_bounds(search) && (8 * pairs < 7 * count * search->groups || count >= 16 * search->groups))
        score_some_groups(rows);
    else
        for (size_t group = 0; group < search->groups; group++)
            score(rows, NULL, count, group);
    settle_all(rows);
}

static void search_piece(void *argument, size_t piece, size_t worker)
{
    const dense_search *search = argument;
    const rf_scorer *scorer = &search->scorer;
    const size_t end = RF_MIN((piece + 1) * search->piece_rows, scorer->space->rows.array.rows);
    uint32_t unsure[PIECE_BLOCKS * RF_MOST_BLOCK_ROWS];
    uint8_t groups[PIECE_BLOCKS * RF_MOST_BLOCK_ROWS] = {0};
    size_t count = 0;
    if (rf_space_abandons(scorer->space))
        return;
    for (size_t row = piece * search->piece_rows; row < end; row++) {
        unsure[count] = (uint32_t)row;
        groups[count] = (uint8_t)(has_bounds(search) ? widen(search, row) : search->groups);
        count += groups[count] > 0;
    }
    rf_scorer_prefetch(scorer, unsure, count);

    recheck rows; /* Too large to clear for every few rows. */
    rows.search = search;
    for (size_t first = 0; first < count && !rf_space_abandons(scorer->space); first += scorer->block_rows) {
        size_t pairs = 0;
        rf_block_fill(&rows.block, scorer, worker, unsure + first, RF_MIN(count - first, scorer->block_rows));
        for (size_t at = 0; at < rows.block.count; at++)
            pairs += groups[first + at];
        search_block(&rows, pairs);
    }
}

double rf_dense_search_memory(const rf_space *space, size_t clusters)
{
    const rf_array *array = &space->rows.array;
    const size_t groups = rf_divide_up(clusters, lanes_per_group(clusters, array->columns));
    return rf_tiles_memory(clusters, array->columns) + rf_scorer_memory(space, clusters) +
           (space->is_short_of_memory ? 0 : (double)array->rows * (double)((1 + bounds_for(groups)) * sizeof(float)));
}

/* Groups the centroids and allocates the bounds, for a search of many passes. */
static rowfit_status create_bounds(dense_search *search, const rf_centroids *centroids, rowfit_error *error)
{
    const rf_space *space = search->base.space;
    rf_tiles *tiles = &search->own_tiles;
    search->lane_of = rf_alloc(centroids->count, sizeof *search->lane_of);
    search->upper = rf_alloc_aligned(space->rows.array.rows, sizeof *search->upper);
    search->lower = rf_alloc(space->rows.array.rows, bounds_for(search->groups) * sizeof *search->lower);
    const rowfit_status status =
        search->lane_of && search->upper && search->lower
            ? rf_group_centroids(space->kernels, centroids, search->group_lanes, tiles->clusters, error)
            : rf_out_of_memory(error);
    for (uint32_t lane = 0; lane < centroids->count && status == ROWFIT_OK; lane++)
        search->lane_of[tiles->clusters[lane]] = lane;
    return status;
}

static rowfit_status prepare(dense_search *search, const rf_centroids *centroids, rowfit_error *error)
{
    const rf_space *space = search->base.space;
    const bool repeats = search->passes == RF_MANY_PASSES;
    rowfit_status status =
        search->tiles == &search->own_tiles ? rf_tiles_create(&search->own_tiles, space, centroids, error) : ROWFIT_OK;
    const size_t least = search->tiles->filter ? search->tiles->filter->least_tiles * RF_LANES : RF_LANES;
    search->group_lanes = RF_MAX(lanes_per_group(centroids->count, space->rows.array.columns), least);
    search->groups = rf_divide_up(centroids->count, search->group_lanes);
    if (status == ROWFIT_OK && repeats && !space->is_short_of_memory)
        status = create_bounds(search, centroids, error);
    const bool keeps_copy = repeats && (centroids->count <= MOST_LANES_FOR_COPY || space->cursors);
    return status == ROWFIT_OK
               ? rf_scorer_create(&search->scorer, space, search->tiles, keeps_copy ? space->copied_rows : 0, error)
               : status;
}

static rowfit_status assign(rf_kmeans_search *base, const rf_centroids *centroids, uint32_t *labels,
                            rowfit_error *error)
{
    dense_search *search = (dense_search *)base;
    rf_scorer *scorer = &search->scorer;
    const size_t rows = base->space->rows.array.rows;
    rowfit_status status = scorer->is_warm ? ROWFIT_OK : prepare(search, centroids, error);
    if (status == ROWFIT_OK && search->tiles == &search->own_tiles)
        status = rf_tiles_fill(&search->own_tiles, base->space, centroids, !scorer->is_warm, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t group = 0; group < MOST_GROUPS; group++) { /* The bounds past the last group become infinite. */
        const rf_range lanes = lanes_of(search, group);
        search->group_drifts[group] =
            group < search->groups ? base->space->kernels->greatest_of(search->tiles->drifts, lanes.begin, lanes.end)
                                   : -INFINITY;
    }

    search->centroids = centroids;
    search->labels = labels;
    search->piece_rows = RF_MIN(PIECE_BLOCKS * scorer->block_rows, rows / scorer->threads + 1);
    rf_parallel(scorer->threads, rf_divide_up(rows, search->piece_rows), search_piece, search);
    scorer->is_warm = true;
    return rf_space_status(base->space, error);
}

double rf_dense_search_fit(const rf_kmeans_search *base, const rf_centroids *centroids, size_t row, uint32_t label,
                           size_t worker)
{
    return rf_space_fit(base->space, centroids, rf_space_row(base->space, row, worker), row, label);
}

static void forget(rf_kmeans_search *base, size_t row)
{
    const dense_search *search = (dense_search *)base;
    if (!search->upper)
        return;
    search->upper[row] = INFINITY;
    for (size_t group = 0; group < search->groups; group++)
        lower_bounds(search, row)[group] = 0;
}

static void destroy(rf_kmeans_search *base)
{
    dense_search *search = (dense_search *)base;
    rf_tiles_release(&search->own_tiles);
    rf_scorer_release(&search->scorer);
    free(search->lane_of);
    free(search->upper);
    free(search->lower);
    free(search);
}

rf_kmeans_search *rf_dense_search_create(const rf_space *space, rf_passes passes, const rf_tiles *tiles)
{
    dense_search *search = rf_alloc(1, sizeof *search);
    if (search)
        *search = (dense_search){
            {space, assign, rf_dense_search_fit, forget, destroy}, passes, .tiles = tiles ? tiles : &search->own_tiles};
    return (rf_kmeans_search *)search;
}
