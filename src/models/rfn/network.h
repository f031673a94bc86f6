/* A network in training, on a device. In the formulas, W has a row for each feature and a column for each unit. */
#ifndef RF_RFN_NETWORK_H
#define RF_RFN_NETWORK_H

#include <rowfit/rfn.h>

#include "models/rfn/slices.h"

enum { RF_INPUT_STREAM = 1 }; /* Of the random numbers of input noise. */

typedef struct {
    rowfit_device *device;
    const rowfit_rfn_options *options;
    size_t units, features;
    bool is_low_rank; /* There are more units than features or rows in a batch, so no matrix of units by units is made.
                       */

    rowfit_buffer weights, psi;
    rowfit_buffer velocity; /* With momentum. */

    /* The rest lasts for one update. */
    rowfit_buffer whitened;                   /* W, with each row divided by the root of its psi. */
    rowfit_buffer target;                     /* The encoder, and then where the step leads. */
    rowfit_buffer roots, errors, per_feature; /* Vectors over the features. */
    rowfit_buffer means, scales;              /* Vectors over the units. */
    rowfit_buffer codes, spare_codes;
    rowfit_buffer spare_rows;
    rowfit_buffer moments, spare_moments;       /* Units by units. */
    rowfit_buffer covariance, spare_covariance; /* Features by features, if there are fewer of them. */
    rowfit_buffer kernel, spare_kernel;         /* Rows by rows. */

    rowfit_buffer error_sums, zero_counts; /* Of an epoch: over the features, and over the units. */
    rowfit_buffer tallies;                 /* Those two as its rows, padded with zeros. */
} rf_network;

/* Makes the buffers, given the first four members, for batches or their slices of up to so many rows. Returns how
 * they must be loaded. */
rf_batch_mode rf_network_start(rf_network *network, size_t rows, bool is_sliced, bool is_sparse);

typedef struct {
    rowfit_batch *batch;
    const rowfit_batch *noisy; /* The same with dropout, if they are sparse and the options ask for it; or NULL. */
    rowfit_draw draw;
} rf_loaded_rows;

/* By a whole batch. `pace` scales the step. */
void rf_network_update(const rf_network *network, rf_loaded_rows rows, double pace);

/* The same in parts, for a batch of so many rows: find the encoder, sum each slice, and update by all of the sums. */
void rf_network_sum(const rf_network *network, rf_loaded_rows slice, size_t batch_rows, const rf_code_sums *sums);
void rf_network_update_by_sums(const rf_network *network, const rf_code_sums *sums, size_t batch_rows, double pace);

/* Leaves the encoder in `target`. */
void rf_network_find_encoder(const rf_network *network);

/* Leaves in `scales` what normalizes codes with those means and variances. */
void rf_network_take_scales(const rf_network *network, const rf_code_sums *sums);

#endif
