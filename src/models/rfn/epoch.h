/* An epoch's batches: their order, their slices and their updates. */
#ifndef RF_RFN_EPOCH_H
#define RF_RFN_EPOCH_H

#include "models/rfn/network.h"

/* A zeroed one may be released, before its device is closed. */
typedef struct {
    const rf_network *network;
    rf_feed feed;
    size_t updates, slice_count; /* In an epoch, and in each of its batches. */
    size_t run_rows;             /* So many rows stay together in a shuffle. */
    uint32_t *order;             /* Of all rows in this epoch, or NULL. */
    rowfit_batch *batch, *noisy;
    rf_slices slices;
} rf_epochs;

/* Starts the network too. With `may_shuffle_runs`, many rows are shuffled in runs. Collective. A failure is the
 * device's. */
void rf_epochs_start(rf_epochs *epochs, rf_network *network, const rf_array *rows, const float *means,
                     bool may_shuffle_runs);

/* Moves each unit's first weights towards a row of the data, as far as a batch has rows. Collective. A failure is the
 * device's. */
void rf_epochs_add_rows_to_weights(rf_epochs *epochs);

/* Collective. A failure is the device's. */
void rf_epochs_run(rf_epochs *epochs, uint32_t epoch, bool may_abandon);

/* Frees what only updates need. The feed stays. */
void rf_epochs_end(rf_epochs *epochs);

void rf_epochs_release(rf_epochs *epochs);

#endif
