/* Dense rows whose distance bounds no longer prove their cluster, and which must be scored again.
 *
 * The answer is that of a loop in double precision; everything else only rules centroids out. A score in single
 * precision rules out one that loses by more than the rounding error. A row also keeps an upper bound on its distance
 * from its own centroid and lower bounds on those from the others, which give way as the centroids move. */
#ifndef RF_KMEANS_RECHECK_H
#define RF_KMEANS_RECHECK_H

#include "base/memory.h"
#include "models/kmeans/tiles.h"

enum { RF_MOST_RECHECKS = 256 };

#define RF_WIDER (1 + 0x1p-21F) /* By more than the rounding of a bound. */
#define RF_NARROWER (1 - 0x1p-21F)

/* What lasts from one pass to the next. */
typedef struct {
    const rf_space *space;
    const rf_centroids *centroids;
    rf_tiles tiles;
    uint32_t *labels;
    double *offsets; /* Each row's squared distance from the tiles' origin. */
    float *upper;
    float *lower; /* `per_row` for each row. */
    size_t per_row;
} rf_bounds;

/* One worker's block of rows. */
typedef struct {
    const rf_bounds *bounds;
    float *scores; /* For each row and lane. */
    rf_top *tops;  /* For each row and group. */
    size_t count;
    size_t rows[RF_MOST_RECHECKS];
    const float *cells[RF_MOST_RECHECKS];
    float scales[RF_MOST_RECHECKS];
    double errors[RF_MOST_RECHECKS]; /* The most that a squared distance made from a score may be off. */
} rf_recheck;

/* A way of keeping the lower bounds. */
typedef struct {
    /* Widens a row's lower bounds, and says whether they all stay above `upper`. */
    bool (*holds)(const rf_bounds *bounds, size_t row, float upper);
    /* Scores the rows against every centroid, or those that the bounds leave, and renews their labels and bounds. */
    void (*resolve)(const rf_recheck *recheck, bool against_all);
} rf_bounding;

/* One bound for each group of tiles, as in Yinyang k-means (Ding and others, 2015). */
extern const rf_bounding rf_bounds_by_group;

/* One for each lane (Elkan, 2003). It rules out far more, and pays where rows are much wider than their bounds. */
extern const rf_bounding rf_bounds_by_lane;

void rf_recheck_add(rf_recheck *recheck, size_t row, const float *cells);

/* Leaves the products of some of the rows, or of all for NULL, with the lanes from `begin` up to `end` as their scores.
 */
void rf_recheck_multiply(const rf_recheck *recheck, const uint32_t *picks, size_t count, size_t begin, size_t end);

static inline float *rf_recheck_scores(const rf_recheck *recheck, size_t at)
{
    return recheck->scores + at * recheck->bounds->tiles.lanes;
}

/* Bounds on the distance that a score stands for. */
static inline float rf_recheck_upper(const rf_recheck *recheck, size_t at, float score)
{
    double square = recheck->bounds->offsets[recheck->rows[at]] - 2.0 * score + recheck->errors[at];
    return sqrtf((float)RF_MAX(square, 0)) * RF_WIDER;
}

static inline float rf_recheck_lower(const rf_recheck *recheck, size_t at, float score)
{
    double square = recheck->bounds->offsets[recheck->rows[at]] - 2.0 * score - recheck->errors[at];
    return sqrtf((float)RF_MAX(square, 0)) * RF_NARROWER;
}

static inline bool rf_recheck_is_close(const rf_recheck *recheck, size_t at, rf_top top)
{
    return top.second >= top.best - recheck->errors[at];
}

/* Gives a row its label and its upper bound, and returns that centroid's lane. `top` is of all the row's scores. If it
 * is close, every lane that was ruled out must have minus infinity for its score. */
size_t rf_recheck_settle(const rf_recheck *recheck, size_t at, rf_top top);

#endif
