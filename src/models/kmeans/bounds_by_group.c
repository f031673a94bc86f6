/* A row's lower bound for a group covers all of its centroids but the row's own. */
#include "models/kmeans/doubts.h"

static bool holds(const rf_bounds *bounds, size_t row, float upper)
{
    float *lower = bounds->lower + row * bounds->per_row;
    int doubts = 0;
    for (size_t group = 0; group < bounds->per_row; group++) {
        lower[group] = lower[group] * RF_NARROWER - bounds->tiles.group_drifts[group];
        doubts |= lower[group] <= upper;
    }
    return !doubts;
}

static size_t group_end(const rf_tiles *tiles, size_t group)
{
    return RF_MIN((group + 1) * tiles->group_lanes, tiles->lanes);
}

/* Turns some rows' products with a group into scores, and finds their tops. */
static void rank(const rf_doubts *doubts, const uint32_t *picks, size_t count, size_t group)
{
    const rf_tiles *tiles = &doubts->bounds->tiles;
    size_t begin = group * tiles->group_lanes;
    float *scores[RF_MOST_DOUBTS], scales[RF_MOST_DOUBTS];
    rf_top tops[RF_MOST_DOUBTS];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        scores[i] = rf_doubts_scores(doubts, picks[i]) + begin;
        scales[i] = doubts->scales[picks[i]];
    }
    doubts->bounds->space->kernels->top_of_rows(scores, scales, count, group_end(tiles, group) - begin,
                                                tiles->bias + begin, tops);
    for (size_t i = 0; i < count; i++)
        doubts->tops[picks[i] * tiles->groups + group] = tops[i];
}

static void score(const rf_doubts *doubts, const uint32_t *picks, size_t count, size_t group)
{
    const rf_tiles *tiles = &doubts->bounds->tiles;
    rf_doubts_multiply(doubts, picks, count, group * tiles->group_lanes, group_end(tiles, group));
    rank(doubts, picks, count, group);
}

static void score_all(const rf_doubts *doubts)
{
    uint32_t picks[RF_MOST_DOUBTS] = {0};
    for (uint32_t at = 0; at < doubts->count; at++)
        picks[at] = at;
    rf_doubts_multiply(doubts, NULL, doubts->count, 0, doubts->bounds->tiles.lanes);
    for (size_t group = 0; group < doubts->bounds->tiles.groups; group++)
        rank(doubts, picks, doubts->count, group);
}

/* Scores each row's own group, which tightens its upper bound, and then the groups that it still cannot rule out.
 * The top of any other group is minus infinity. */
static void score_doubtful(const rf_doubts *doubts)
{
    const rf_bounds *bounds = doubts->bounds;
    size_t groups = bounds->tiles.groups;
    uint32_t picks[RF_MOST_DOUBTS + 1] = {0}, homes[RF_MOST_DOUBTS];
    float uppers[RF_MOST_DOUBTS];
    for (size_t at = 0; at < doubts->count; at++)
        homes[at] = bounds->tiles.lane_of[bounds->labels[doubts->rows[at]]] / (uint32_t)bounds->tiles.group_lanes;
    for (size_t i = 0; i < doubts->count * groups; i++)
        doubts->tops[i].best = -INFINITY;
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < doubts->count; at++) {
            picks[count] = at;
            count += homes[at] == group;
        }
        score(doubts, picks, count, group);
    }
    for (size_t at = 0; at < doubts->count; at++)
        uppers[at] = rf_doubts_upper(doubts, at, doubts->tops[at * groups + homes[at]].best);
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < doubts->count; at++) {
            picks[count] = at;
            count += (homes[at] != group) & (bounds->lower[doubts->rows[at] * groups + group] <= uppers[at]);
        }
        score(doubts, picks, count, group);
    }
}

static void settle(const rf_doubts *doubts, size_t at)
{
    const rf_tiles *tiles = &doubts->bounds->tiles;
    const rf_top *tops = doubts->tops + at * tiles->groups;
    size_t leader = 0;
    float best = tops[0].best, rival = -INFINITY;
    for (size_t group = 1; group < tiles->groups; group++) {
        leader = tops[group].best > best ? group : leader;
        rival = RF_MAX(rival, RF_MIN(best, tops[group].best));
        best = RF_MAX(best, tops[group].best);
    }
    rf_top top = {best, RF_MAX(rival, tops[leader].second),
                  (uint32_t)(leader * tiles->group_lanes) + tops[leader].place};
    for (size_t group = 0; rf_doubts_is_close(doubts, at, top) && group < tiles->groups; group++)
        for (size_t lane = group * tiles->group_lanes; tops[group].best == -INFINITY && lane < group_end(tiles, group);
             lane++)
            rf_doubts_scores(doubts, at)[lane] = -INFINITY;
    size_t winner = rf_doubts_settle(doubts, at, top);
    float *lower = doubts->bounds->lower + doubts->rows[at] * tiles->groups;
    for (size_t group = 0; group < tiles->groups; group++) {
        if (tops[group].best == -INFINITY)
            continue;
        bool has_winner = group * tiles->group_lanes + tops[group].place == winner;
        lower[group] = rf_doubts_lower(doubts, at, has_winner ? tops[group].second : tops[group].best);
    }
}

static void resolve(const rf_doubts *doubts, bool against_all)
{
    if (against_all)
        score_all(doubts);
    else
        score_doubtful(doubts);
    for (size_t at = 0; at < doubts->count; at++)
        settle(doubts, at);
}

const rf_bounding rf_bounds_by_group = {holds, resolve};
