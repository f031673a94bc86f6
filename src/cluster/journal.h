/* The messages of a collective call. They are held back and merged, so that rank 0 delivers each once. */
#ifndef RF_CLUSTER_JOURNAL_H
#define RF_CLUSTER_JOURNAL_H

#include <rowfit/cluster.h>

#include "base/context.h"

/* A zeroed one is empty. */
typedef struct {
    rf_message *held;
    size_t held_count, held_capacity;
    uint64_t *delivered; /* Hashes, so that work that is redone after a loss is silent. */
    size_t delivered_count, delivered_capacity;
    bool lacks_memory;
} rf_journal;

void rf_journal_hold(rowfit_cluster *cluster, const rf_message *message);

/* Drops what this process holds, when it takes back some work. */
void rf_journal_forget(const rowfit_context *context);

/* Rank 0 delivers the messages of all processes. Collective. */
rowfit_status rf_journal_flush(const rowfit_context *context, rowfit_error *error);

/* After a failure, rank 0 delivers its own messages, except those with counts, which would be partial. */
void rf_journal_salvage(const rowfit_context *context);

void rf_journal_release(rf_journal *journal);

#endif
