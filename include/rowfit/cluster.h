/** @file
 * The processes of one MPI job. A program that no launcher started is a cluster of one, and MPI is never loaded.
 *
 * A collective call is made by every process, in the same order, from the thread that opened the cluster. If it fails
 * on one it fails on all, with that one's error. docs/c-api.md has the rules.
 */
#ifndef ROWFIT_CLUSTER_H
#define ROWFIT_CLUSTER_H

#include <rowfit/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_cluster rowfit_cluster;

/**
 * Joins the job, once in the life of a process that a launcher started. Collective.
 *
 * @param context  Must outlast the cluster; may be NULL. Where its threads and memory were left automatic, they are
 *                 divided among the processes that share this host.
 * @retval ROWFIT_E_CLUSTER  The module for this MPI is missing, or the launcher belongs to another MPI.
 */
ROWFIT_API rowfit_status rowfit_cluster_open(rowfit_context *context, rowfit_cluster **cluster, rowfit_error *error);

/** Leaves the job. Collective. After a loss it does not wait for the others. */
ROWFIT_API void rowfit_cluster_close(rowfit_cluster *cluster);

/** From 0. The rank and the size change when the survivors of a loss regroup. */
ROWFIT_API int rowfit_cluster_rank(const rowfit_cluster *cluster);
ROWFIT_API int rowfit_cluster_size(const rowfit_cluster *cluster);

/** The name of this process's host, safe to print. */
ROWFIT_API const char *rowfit_cluster_host(const rowfit_cluster *cluster);

/** How often the survivors have regrouped. */
ROWFIT_API int64_t rowfit_cluster_recoveries(const rowfit_cluster *cluster);

/** The payload that this process has sent. A reduction counts as in a ring: 2 (size - 1) / size times its buffer. */
ROWFIT_API uint64_t rowfit_cluster_bytes_sent(const rowfit_cluster *cluster);

/** For a watchdog on another thread: a count that is odd while this process waits in MPI, and grows as waits end. */
ROWFIT_API uint64_t rowfit_cluster_activity(const rowfit_cluster *cluster);

/** Hands "[rank R on HOST] TEXT" to this process's `on_message`, as a note that is safe to print. Not collective. */
ROWFIT_API void rowfit_cluster_log(const rowfit_cluster *cluster, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Values are only ever appended. */
typedef enum { ROWFIT_INT32, ROWFIT_UINT32, ROWFIT_INT64, ROWFIT_UINT64, ROWFIT_FLOAT, ROWFIT_DOUBLE } rowfit_scalar;
typedef enum { ROWFIT_SUM, ROWFIT_MAX, ROWFIT_MIN } rowfit_reduction;

/** Fills the buffer with this process's terms. It makes no collective call. */
typedef void rowfit_prepare_fn(void *data, void *values);

/**
 * Replaces each value by its sum, greatest or least over all processes. Collective.
 * The last bits of a sum of floats depend on the number of processes. Add integers to get the same bytes with any.
 *
 * @param prepare  May be NULL. It is called first, unless the task is already known to have failed.
 */
ROWFIT_API rowfit_status rowfit_cluster_allreduce(rowfit_cluster *cluster, void *values, size_t count,
                                                  rowfit_scalar type, rowfit_reduction reduction,
                                                  rowfit_prepare_fn *prepare, void *data, rowfit_error *error);

/** Copies the bytes of the process `root` to all others. Collective. */
ROWFIT_API rowfit_status rowfit_cluster_broadcast(rowfit_cluster *cluster, void *bytes, size_t size, int root,
                                                  rowfit_error *error);

/** Work for every process. It may return a failure at any point, and should fill in `error`, which is never NULL. */
typedef rowfit_status rowfit_task_fn(void *data, rowfit_cluster *cluster, rowfit_error *error);

/**
 * Runs a task on every process, and gives all the same result. Collective.
 *
 * If processes are lost and the MPI can go on without them, the survivors regroup and run the task again. It should
 * then read its shard again. Training inside it resumes from a recent step, which the cluster keeps in memory.
 *
 * @retval ROWFIT_E_LOST  Processes were lost, and the job must be started again.
 */
ROWFIT_API rowfit_status rowfit_cluster_run(rowfit_cluster *cluster, rowfit_task_fn *task, void *data,
                                            rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
