/* Sums over more rows than one product should take. The rows are cut into slices by the shapes alone, each slice is
 * summed by one process, and the sums are added up in pairs, as a binary tree. So no bit depends on the processes, and
 * the memory does not depend on the rows. */
#ifndef RF_RFN_SLICES_H
#define RF_RFN_SLICES_H

#include "models/rfn/feed.h"

enum { RF_MOST_SUMS = 66 }; /* Two for each level of a tree over 2^32 rows, and two more. */

/* Of some rows X and their codes H, before those are normalized. */
typedef struct {
    rf_range slices;
    rowfit_buffer means, variances; /* Of each unit. */
    /* The rest is only for an update. All but the zeros are divided by the rows of the whole batch. */
    rowfit_buffer zeros;    /* Of each unit. */
    rowfit_buffer squares;  /* Of each feature. */
    rowfit_buffer products; /* X' H */
    rowfit_buffer moments;  /* H' H */
} rf_code_sums;

/* Set the first five members, and leave the rest zeroed. */
typedef struct {
    rf_feed *feed;
    rowfit_batch *batch; /* It has room for a slice. */
    size_t units;
    bool is_for_update;
    bool may_abandon; /* A sum, when the context is cancelled. */

    rf_range places;
    size_t count;
    rf_code_sums held[RF_MOST_SUMS]; /* Those from `bottom` up to `top` are of runs of slices, in order. */
    size_t bottom, top;
    float *message;
} rf_slices;

/* How many slices so many rows make, with at most `most_rows` in each: a power of two. */
size_t rf_slice_count(size_t rows, size_t most_rows);

/* Fills `sums` from the batch, whose first row is at that place. */
typedef void rf_slice_summer(const void *job, size_t place, const rf_code_sums *sums);

/* Sums the rows at some places in `count` slices, for every process. The result lasts until the next call. Collective.
 * A failure is the device's. */
const rf_code_sums *rf_slices_sum(rf_slices *slices, rf_range places, size_t count, rf_slice_summer *sum,
                                  const void *job);

void rf_slices_release(rf_slices *slices);

#endif
