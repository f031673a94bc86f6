/* The rows and the centroids that k-means compares. */
#ifndef RF_KMEANS_SPACE_H
#define RF_KMEANS_SPACE_H

#include <math.h>

#include <rowfit/ops.h>

#include "data/blocks.h"
#include "features/features.h"
#include "kernels/kernels.h"

/* Squared lengths. Scores are floats: past the longest they overflow, and below the shortest they vanish. */
#define RF_LONGEST_SQUARE 1e36
#define RF_SHORTEST_SQUARE 1e-60

#define RF_WEIGHT_STEP 0x1p-31

/* Large arrays take whole huge pages, and so somewhat more memory than their bytes. */
#define RF_PAGE_ROUNDING 1.0625

typedef struct {
    const rowfit_context *context;
    const rf_kernels *kernels;
    rowfit_device *device; /* A GPU that searches for the nearest centroids, or NULL. */
    rf_feature_rows rows;
    rf_row_buffer expanded; /* Packed rows are expanded here: one for each thread. */
    rf_row_cursor *cursors; /* For rows on disk, one for each thread; otherwise NULL. */
    size_t cursor_count, widest_row;
    rf_shard shard;     /* Where the rows lie among those of all processes. */
    uint64_t all_cells; /* Stored cells on all processes. Set only for training rows. */
    bool cosine;
    bool skips_empty; /* Rows of zeros are left out under any metric, as documents with no known term are. */
    bool may_abandon; /* Whether a pass may skip its remaining rows once the context is cancelled. */
    bool shows_progress;
    /* These only save time, and so follow the memory that is left. */
    bool is_short_of_memory; /* Then dense rows have no bounds, and sparse ones no index of their columns. */
    size_t copied_rows;      /* So many dense rows may be kept in 8 bits too. */
    double *squares;         /* Each row's squared length. */
    float *weights;          /* NULL, or each row's: up to 1, in whole multiples of RF_WEIGHT_STEP. */
    double weight_unit;      /* What a weight of 1 stands for. */
    float *peaks;            /* If they were asked for: each feature's greatest absolute value. */
} rf_space;

/* The error for a row, numbered from 1, whose square is past RF_LONGEST_SQUARE. */
rowfit_status rf_row_is_too_long(size_t number, rowfit_error *error);

/* Measures `space->rows`, given `context` and `cosine`. */
rowfit_status rf_space_measure(rf_space *space, bool with_peaks, rowfit_error *error);
void rf_space_release(rf_space *space);

/* Gives a measured space the weights of its rows, from an array of one column. Collective. */
rowfit_status rf_space_weigh(rf_space *space, const rf_array *weights, rowfit_error *error);

/* The bytes that a measured space owns. */
double rf_space_memory(const rf_space *space);

/* Fills `picked` on every process with some rows and their lengths. `rows` has the number of each that this process
 * holds, and RF_ABSENT for the others. Release `picked` whether or not this succeeds. */
rowfit_status rf_space_collect(const rf_space *space, const uint32_t *rows, size_t count, rf_space *picked,
                               rowfit_error *error);

/* The same rows as centroids, in zeroed `centroids`. Release those whether or not this succeeds. */
rowfit_status rf_space_centroids_at(const rf_space *space, const uint32_t *rows, size_t count,
                                    rf_feature_rows *centroids, rowfit_error *error);

/* Fills `part` with a copy of some of this process's rows, as a space of `context`. Release it whether or not this
 * succeeds. Collective. */
rowfit_status rf_space_select(const rf_space *space, const rowfit_context *context, const uint64_t *rows, size_t count,
                              rf_space *part, rowfit_error *error);

/* Under cosine, brings rows that it owns to unit length. Each must have a direction. */
void rf_space_normalize(rf_space *space);

/* A row's cells, which last until the same worker reads another. The calling thread is worker 0. */
static inline rowfit_vector rf_space_row(const rf_space *space, size_t row, size_t worker)
{
    return space->cursors ? rf_row_cursor_read(space->cursors + worker, row)
                          : rf_array_read(&space->rows.array, row, rf_row_buffer_at(&space->expanded, worker, 0));
}

/* A block in memory that has a row, and perhaps those after it. It lasts as long. `*first` receives its first row's
 * number. */
static inline const rf_array *rf_space_block(const rf_space *space, size_t row, size_t worker, size_t *first)
{
    *first = 0;
    if (!space->cursors)
        return &space->rows.array;
    rf_row_cursor_seek(space->cursors + worker, row);
    *first = space->cursors[worker].first;
    return &space->cursors[worker].block;
}

static inline float rf_space_weight(const rf_space *space, size_t row)
{
    return space->weights ? space->weights[row] : 1;
}

static inline double rf_space_weight_unit(const rf_space *space)
{
    return space->weights ? space->weight_unit : 1;
}

/* Whether a row takes part in training. One of weight 0 does not, nor does a row of zeros under cosine or
 * `skips_empty`. */
static inline bool rf_space_includes(const rf_space *space, size_t row)
{
    return (!(space->cosine || space->skips_empty) || space->squares[row] >= RF_SHORTEST_SQUARE) &&
           rf_space_weight(space, row) > 0;
}

/* What a row is multiplied by before it is compared. */
static inline double rf_space_scale(const rf_space *space, size_t row)
{
    return !space->cosine ? 1 : rf_space_includes(space, row) ? 1 / sqrt(space->squares[row]) : 0;
}

static inline bool rf_space_abandons(const rf_space *space)
{
    return rf_abandons(space->context, space->may_abandon) ||
           (space->cursors && rf_array_status(&space->rows.array, NULL) != ROWFIT_OK);
}

/* After a pass: why it skipped rows, if it did. */
static inline rowfit_status rf_space_status(const rf_space *space, rowfit_error *error)
{
    return rf_abandons(space->context, space->may_abandon) ? rf_cancelled(error)
                                                           : rf_array_status(&space->rows.array, error);
}

/* For long work within one step: about once a second after `*reported_at`, says how many centroids are done. */
void rf_space_report(const rf_space *space, double *reported_at, const char *work, size_t done, size_t count);

/* The threads for one pass over the rows with about `lanes` multiplications a cell. */
size_t rf_space_threads(const rf_space *space, size_t lanes);

/* Views of centroids, in the storage of the rows. Under cosine each has unit length, or is zero. */
typedef struct {
    size_t count;
    rowfit_vector *vectors;
    double *squares;
    bool *moved; /* Whether it may differ from what the last search saw. */
} rf_centroids;

rowfit_status rf_centroids_create(rf_centroids *centroids, size_t count, rowfit_error *error);

/* Points at the rows of an array, and marks all as moved. `outside` is as in rf_feature_rows. */
void rf_centroids_view(const rf_centroids *centroids, const rf_kernels *kernels, const rf_array *array,
                       const double *outside);
void rf_centroids_release(rf_centroids *centroids);

/* What a centroid is multiplied by before it is compared: rounded to floats, its length is not quite 1. */
static inline double rf_centroid_scale(const rf_space *space, const rf_centroids *centroids, size_t cluster)
{
    return !space->cosine ? 1 : centroids->squares[cluster] > 0 ? 1 / sqrt(centroids->squares[cluster]) : 0;
}

/* Fills a row with the mean of dense centroids, as they are compared. */
void rf_centroids_mean(const rf_space *space, const rf_centroids *centroids, float *mean);

/* The squared distance between two sparse vectors, given the squared length of `other`. */
double rf_sparse_distance(rowfit_vector own, rowfit_vector other, double other_square);

/* The fit of a row, which has these `cells`, with a centroid, in double precision: their cosine, or their squared
 * distance. */
double rf_space_fit(const rf_space *space, const rf_centroids *centroids, rowfit_vector cells, size_t row,
                    size_t cluster);

#endif
