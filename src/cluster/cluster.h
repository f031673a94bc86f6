/* The inside of a cluster, and the frame (enter, then leave) around every public collective call. */
#ifndef RF_CLUSTER_CLUSTER_H
#define RF_CLUSTER_CLUSTER_H

#include "cluster/collectives.h"
#include "cluster/journal.h"

/* A snapshot of a recent training step, from which the survivors of a loss resume. train/rollback.c fills it. */
typedef struct {
    uint64_t identity; /* Of the data, the options and the training's place in its task. */
    uint64_t steps, resumed_from;
    double began;
    char *bytes;
    size_t capacity;
} rf_rollback_state;

struct rowfit_cluster {
    const rf_mpi *mpi; /* NULL without a launcher. */
    rf_mpi_group group;
    rf_shown host;
    rowfit_context together; /* The caller's context, for work that all processes share. */
    size_t depth;            /* Of nested frames. */
    bool may_retry;          /* Inside rowfit_cluster_run(), on an MPI that can regroup. */
    rowfit_error failure;    /* It lasts until the outermost frame ends; a loss, until the survivors regroup. */
    int64_t recoveries;
    uint64_t bytes_sent;
    _Atomic uint64_t activity;
    rf_journal journal;
    rf_rollback_state rollback;
    uint64_t trainings; /* Begun in this try of the task. Two may be alike but for their place in it. */
};

/* Opens a frame, and returns the context for its work. Without a cluster that is `context`. */
const rowfit_context *rf_cluster_enter(rowfit_cluster *cluster, const rowfit_context *context);

/* Closes it, given that context. Delivers the held messages, and returns to all the lowest rank's failure. */
rowfit_status rf_cluster_leave(const rowfit_context *context, rowfit_status status, rowfit_error *error);

/* Closes it with no exchange, where the processes are known to agree on the result. */
rowfit_status rf_cluster_leave_agreed(const rowfit_context *context, rowfit_status status);

/* The exchange that starts a collective. `purpose` must be the same on all processes, unless one has `failed`. */
rowfit_status rf_cluster_handshake(rowfit_cluster *cluster, uint64_t purpose, const rowfit_error *failed,
                                   rowfit_error *error);

/* Bracket a call into MPI. The second takes its code, and records a loss. */
void rf_cluster_begin_wait(rowfit_cluster *cluster);
rowfit_status rf_cluster_end_wait(rowfit_cluster *cluster, int code, rowfit_error *error);

/* The position of this process's rows among those of all processes. A zeroed one is for unsharded data. */
typedef struct {
    rowfit_cluster *cluster;
    int64_t recoveries; /* When it was read. */
    size_t rank;
    size_t first, all;
} rf_shard;

/* For `count` rows on this process. Collective. */
rowfit_status rf_shard_locate(const rowfit_context *context, size_t count, rf_shard *shard, rowfit_error *error);

/* Refuses a shard from before a loss, or one that is not of the context's cluster. */
rowfit_status rf_shard_check(const rf_shard *shard, const rowfit_context *context, rowfit_error *error);

/* The same for the data of a training. `valid` may be NULL. */
static inline rowfit_status rf_shards_check(const rf_shard *shard, const rf_shard *valid, const rowfit_context *context,
                                            rowfit_error *error)
{
    rowfit_status status = rf_shard_check(shard, context, error);
    return status == ROWFIT_OK && valid ? rf_shard_check(valid, context, error) : status;
}

#endif
