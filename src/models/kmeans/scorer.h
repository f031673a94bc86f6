/* Scoring blocks of dense rows against tiles. Scores only rule centroids out: each is at most the row's `error` below
 * the true one. Under the filter it may be far above, until it is refined. */
#ifndef RF_KMEANS_SCORER_H
#define RF_KMEANS_SCORER_H

#include "base/memory.h"
#include "models/kmeans/tiles.h"

enum { RF_MOST_BLOCK_ROWS = 240 };

/* What lasts from one pass over the rows to the next. A zeroed one may be released. */
typedef struct {
    const rf_space *space;
    const rf_tiles *tiles;
    size_t threads, block_rows;
    bool is_warm;    /* The caller sets it after a pass that took in every row, which fills in the next two. */
    double *offsets; /* Each row's squared distance from the tiles' origin. */
    char *byte_rows; /* The first rows as the filter rounds them. Each pass rounds the others again. */
    size_t copied_rows;
    rf_workspace workspace;
    rf_row_buffer expanded;
} rf_scorer;

/* One worker's rows. Each has a place, `at`. */
typedef struct {
    const rf_scorer *scorer;
    size_t worker, count;
    size_t read;     /* So many have come from disk. */
    float *scores;   /* For each row and lane. */
    float *floats;   /* Room for a row. */
    uint32_t *lanes; /* Room to list them all. */
    char *bytes;
    uint32_t rows[RF_MOST_BLOCK_ROWS];
    const float *cells[RF_MOST_BLOCK_ROWS]; /* NULL until they are read. */
    const rf_byte_row *byte_rows[RF_MOST_BLOCK_ROWS];
    float scales[RF_MOST_BLOCK_ROWS];
    double errors[RF_MOST_BLOCK_ROWS]; /* The most that a squared distance made from a precise score may be off. */
} rf_block;

/* The tiles may be filled again between passes. Release it whether or not this succeeds. */
rowfit_status rf_scorer_create(rf_scorer *scorer, const rf_space *space, const rf_tiles *tiles, size_t copied_rows,
                               rowfit_error *error);
void rf_scorer_release(rf_scorer *scorer);

/* The most bytes that one takes, without a copy of the rows; and how many rows of a copy fit some bytes. */
double rf_scorer_memory(const rf_space *space, size_t clusters);
size_t rf_byte_rows_fitting(const rf_space *space, double bytes);

/* Says that some rows, which ascend, will soon be added to blocks. */
void rf_scorer_prefetch(const rf_scorer *scorer, const uint32_t *rows, size_t count);

/* Makes a block of up to `block_rows` rows, which ascend. */
void rf_block_fill(rf_block *block, const rf_scorer *scorer, size_t worker, const uint32_t *rows, size_t count);

/* Says that the cells at some places will be wanted. Those on disk are then read together. */
void rf_block_expect(rf_block *block, const uint32_t *places, size_t count);

/* Scores some places, or the first `count` for NULL, against the lanes of a range, and finds each one's greatest. */
void rf_block_score(const rf_block *block, const uint32_t *picks, size_t count, rf_range lanes, float *maxima);

/* Makes some of a row's scores precise. Meanwhile the row at `later` is fetched. */
void rf_block_refine(rf_block *block, size_t at, const uint32_t *lanes, size_t count, size_t later);

/* Tries to tell some lanes apart by the row's bytes alone, to spare reading it from disk. If that proves a winner, it
 * lowers their scores as far as it can, and `*least` receives at most the winner's. Otherwise it returns SIZE_MAX. */
size_t rf_block_refine_by_bytes(rf_block *block, size_t at, const uint32_t *lanes, size_t count, double *least);

rowfit_vector rf_block_cells(rf_block *block, size_t at);

typedef struct {
    size_t index, column;
} rf_fetch_cursor;

/* Fetches a little more of the rows at some places. Between other work, that hides their latency. */
static inline __attribute__((always_inline)) void rf_block_fetch(const rf_block *block, const uint32_t *places,
                                                                 size_t count, rf_fetch_cursor *next)
{
    enum { LINES = 16, LINE_FLOATS = RF_CACHE_LINE / sizeof(float) };
    const rf_array *array = &block->scorer->space->rows.array;
    if (next->index == count || !array->values || block->cells[places[next->index]])
        return;
    const float *row = array->values + (size_t)block->rows[places[next->index]] * array->columns;
    for (size_t line = 0; line < LINES && next->column < array->columns; line++, next->column += LINE_FLOATS)
        __builtin_prefetch(row + next->column, 0, 2);
    if (next->column >= array->columns)
        *next = (rf_fetch_cursor){next->index + 1, 0};
}

static inline float *rf_block_scores(const rf_block *block, size_t at)
{
    return block->scores + at * block->scorer->tiles->lanes;
}

/* At most the precise score of a lane that has not been refined. */
static inline double rf_block_least(const rf_block *block, size_t at, size_t lane)
{
    const rf_tiles *tiles = block->scorer->tiles;
    return rf_block_scores(block, at)[lane] -
           (tiles->filter ? rf_tiles_slack(tiles, block->byte_rows[at]->rounding, lane) : 0);
}

/* A float that is at most `score`, and above that of a lane with no centroid. */
static inline float rf_score_floor(double score)
{
    return (float)RF_MAX(score - 0x1p-22 * fabs(score) - 0x1p-120, -0x1p127);
}

#endif
