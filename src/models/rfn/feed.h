/* Loading any of a training's rows into a batch, whichever processes hold them. */
#ifndef RF_RFN_FEED_H
#define RF_RFN_FEED_H

#include "cluster/collectives.h"
#include "ops/batch.h"

/* A zeroed one may be released. */
typedef struct {
    const rowfit_context *context;
    const rf_array *array; /* This process's rows. */
    uint64_t *starts;      /* Of each process's among all, and then the end. */
    const uint32_t *order; /* The row at each place, or NULL if they are in order. */
    size_t order_size;     /* Its places, which may be fewer than the rows. */
    rf_range *wanted;      /* The places that each process is to load. The caller sets them before a load. */
    uint32_t *picks;
    size_t pick_capacity;
    rf_array leaving, arrived;
} rf_feed;

/* Collective. */
rowfit_status rf_feed_create(rf_feed *feed, const rowfit_context *context, const rf_array *array, rowfit_error *error);
void rf_feed_release(rf_feed *feed);

static inline size_t rf_feed_rows(const rf_feed *feed)
{
    return feed->starts[rf_processes(feed->context)];
}

/* Loads the rows that this process wants, if there are any. Collective. A failure is the device's. */
void rf_feed_load(rf_feed *feed, rowfit_batch *batch);

#endif
