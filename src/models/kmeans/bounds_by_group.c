/* A row's lower bound for a group covers all of its centroids but the row's own. */
#include "models/kmeans/recheck.h"

static bool holds(const rf_bounds *bounds, size_t row, float upper)
{
    float *lower = bounds->lower + row * bounds->per_row;
    int recheck = 0;
    for (size_t group = 0; group < bounds->per_row; group++) {
        lower[group] = lower[group] * RF_NARROWER - bounds->tiles.group_drifts[group];
        recheck |= lower[group] <= upper;
    }
    return !recheck;
}

static size_t group_end(const rf_tiles *tiles, size_t group)
{
    return RF_MIN((group + 1) * tiles->group_lanes, tiles->lanes);
}

/* Turns some rows' products with a group into scores, and finds their tops. */
static void rank(const rf_recheck *recheck, const uint32_t *picks, size_t count, size_t group)
{
    const rf_tiles *tiles = &recheck->bounds->tiles;
    size_t begin = group * tiles->group_lanes;
    float *scores[RF_MOST_RECHECKS], scales[RF_MOST_RECHECKS];
    rf_top tops[RF_MOST_RECHECKS];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        scores[i] = rf_recheck_scores(recheck, picks[i]) + begin;
        scales[i] = recheck->scales[picks[i]];
    }
    recheck->bounds->space->kernels->top_of_rows(scores, scales, count, group_end(tiles, group) - begin,
                                                 tiles->bias + begin, tops);
    for (size_t i = 0; i < count; i++)
        recheck->tops[picks[i] * tiles->groups + group] = tops[i];
}

static void score(const rf_recheck *recheck, const uint32_t *picks, size_t count, size_t group)
{
    const rf_tiles *tiles = &recheck->bounds->tiles;
    rf_recheck_multiply(recheck, picks, count, group * tiles->group_lanes, group_end(tiles, group));
    rank(recheck, picks, count, group);
}

static void score_all(const rf_recheck *recheck)
{
    uint32_t picks[RF_MOST_RECHECKS] = {0};
    for (uint32_t at = 0; at < recheck->count; at++)
        picks[at] = at;
    rf_recheck_multiply(recheck, NULL, recheck->count, 0, recheck->bounds->tiles.lanes);
    for (size_t group = 0; group < recheck->bounds->tiles.groups; group++)
        rank(recheck, picks, recheck->count, group);
}

/* Scores each row's own group, which tightens its upper bound, and then the groups that it still cannot rule out.
 * The top of any other group is minus infinity. */
static void score_rechecked(const rf_recheck *recheck)
{
    const rf_bounds *bounds = recheck->bounds;
    size_t groups = bounds->tiles.groups;
    uint32_t picks[RF_MOST_RECHECKS + 1] = {0}, homes[RF_MOST_RECHECKS];
    float uppers[RF_MOST_RECHECKS];
    for (size_t at = 0; at < recheck->count; at++)
        homes[at] = bounds->tiles.lane_of[bounds->labels[recheck->rows[at]]] / (uint32_t)bounds->tiles.group_lanes;
    for (size_t i = 0; i < recheck->count * groups; i++)
        recheck->tops[i].best = -INFINITY;
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < recheck->count; at++) {
            picks[count] = at;
            count += homes[at] == group;
        }
        score(recheck, picks, count, group);
    }
    for (size_t at = 0; at < recheck->count; at++)
        uppers[at] = rf_recheck_upper(recheck, at, recheck->tops[at * groups + homes[at]].best);
    for (size_t group = 0; group < groups; group++) {
        size_t count = 0;
        for (uint32_t at = 0; at < recheck->count; at++) {
            picks[count] = at;
            count += (homes[at] != group) & (bounds->lower[recheck->rows[at] * groups + group] <= uppers[at]);
        }
        score(recheck, picks, count, group);
    }
}

static void settle(const rf_recheck *recheck, size_t at)
{
    const rf_tiles *tiles = &recheck->bounds->tiles;
    const rf_top *tops = recheck->tops + at * tiles->groups;
    size_t leader = 0;
    float best = tops[0].best, rival = -INFINITY;
    for (size_t group = 1; group < tiles->groups; group++) {
        leader = tops[group].best > best ? group : leader;
        rival = RF_MAX(rival, RF_MIN(best, tops[group].best));
        best = RF_MAX(best, tops[group].best);
    }
    rf_top top = {best, RF_MAX(rival, tops[leader].second),
                  (uint32_t)(leader * tiles->group_lanes) + tops[leader].place};
    for (size_t group = 0; rf_recheck_is_close(recheck, at, top) && group < tiles->groups; group++)
        for (size_t lane = group * tiles->group_lanes; tops[group].best == -INFINITY && lane < group_end(tiles, group);
             lane++)
            rf_recheck_scores(recheck, at)[lane] = -INFINITY;
    size_t winner = rf_recheck_settle(recheck, at, top);
    float *lower = recheck->bounds->lower + recheck->rows[at] * tiles->groups;
    for (size_t group = 0; group < tiles->groups; group++) {
        if (tops[group].best == -INFINITY)
            continue;
        bool has_winner = group * tiles->group_lanes + tops[group].place == winner;
        lower[group] = rf_recheck_lower(recheck, at, has_winner ? tops[group].second : tops[group].best);
    }
}

static void resolve(const rf_recheck *recheck, bool against_all)
{
    if (against_all)
        score_all(recheck);
    else
        score_rechecked(recheck);
    for (size_t at = 0; at < recheck->count; at++)
        settle(recheck, at);
}

const rf_bounding rf_bounds_by_group = {holds, resolve};
