/* Entering and leaving collective calls, and running a task again on the survivors of a loss. */
#include "cluster/cluster.h"

enum { LEAVING }; /* The purpose of the last handshake in a frame. */

const rowfit_context *rf_cluster_enter(rowfit_cluster *cluster, const rowfit_context *context)
{
    if (!cluster)
        return rf_context(context);
    if (!cluster->mpi)
        return cluster->together.original;
    cluster->depth++;
    return &cluster->together;
}

rowfit_status rf_cluster_leave_agreed(const rowfit_context *context, rowfit_status status)
{
    rowfit_cluster *cluster = context->cluster;
    if (!cluster || --cluster->depth > 0)
        return status;
    if (cluster->failure.status != ROWFIT_E_LOST)
        cluster->failure = (rowfit_error){0};
    rf_journal_release(&cluster->journal);
    return status;
}

rowfit_status rf_cluster_leave(const rowfit_context *context, rowfit_status status, rowfit_error *error)
{
    rowfit_cluster *cluster = context->cluster;
    if (!cluster)
        return status;
    rowfit_error own = {0};
    if (status == ROWFIT_OK)
        status = rf_journal_flush(context, &own);
    else if (error && error->status == status)
        own = *error;
    else
        rf_error_set(&own, status, "a process failed, and gave no cause");
    status = rf_cluster_handshake(cluster, LEAVING, status == ROWFIT_OK ? NULL : &own, error);
    if (status != ROWFIT_OK && status != ROWFIT_E_LOST)
        rf_journal_salvage(context);
    rf_journal_forget(context);
    return rf_cluster_leave_agreed(context, status);
}

/* Whether all processes came through a task. If not, the survivors are ready to try again, or `*status` says why not.
 */
static bool is_over(rowfit_cluster *cluster, rowfit_status *status, rowfit_error *error)
{
    int before = cluster->group.size;
    rf_cluster_begin_wait(cluster);
    bool all_succeeded = cluster->mpi->agree(*status != ROWFIT_E_LOST);
    int code = all_succeeded ? 0 : cluster->mpi->regroup(&cluster->group);
    /* With all still alive the fault is of another kind, and would only come again. */
    bool retries_task = code == 0 && cluster->group.size < before;
    if (retries_task)
        cluster->failure = (rowfit_error){0};
    else if (!all_succeeded && cluster->failure.status != ROWFIT_E_LOST)
        rf_error_set(&cluster->failure, ROWFIT_E_LOST, "the processes lost touch; run the job again to resume it");
    *status = rf_cluster_end_wait(cluster, code, error);
    if (!retries_task)
        return true;
    cluster->recoveries++;
    if (cluster->group.rank == 0)
        rf_say(cluster->together.original, ROWFIT_WARNING, "lost %d of %d processes; going on with %d",
               before - cluster->group.size, before, cluster->group.size);
    return false;
}

rowfit_status rowfit_cluster_run(rowfit_cluster *cluster, rowfit_task_fn *task, void *data, rowfit_error *error)
{
    if (!cluster || !task)
        return rf_fail(error, ROWFIT_E_OPTION, "the cluster or the task is NULL");
    bool retries = cluster->group.can_regroup && cluster->depth == 0;
    const rowfit_context *context = rf_cluster_enter(cluster, NULL);
    cluster->may_retry |= retries;
    rowfit_error own;
    rowfit_status status = ROWFIT_OK;
    do {
        own = (rowfit_error){0};
        cluster->trainings = retries ? 0 : cluster->trainings;
        rf_cluster_enter(cluster, NULL);
        status = rf_cluster_leave(context, task(data, cluster, &own), &own);
    } while (retries && !is_over(cluster, &status, &own));
    if (retries) {
        cluster->may_retry = false;
        free(cluster->rollback.bytes);
        cluster->rollback = (rf_rollback_state){0};
    }
    own.status = status;
    rf_error_copy(error, &own);
    return rf_cluster_leave_agreed(context, status);
}

rowfit_status rowfit_cluster_allreduce(rowfit_cluster *cluster, void *values, size_t count, rowfit_scalar type,
                                       rowfit_reduction reduction, rowfit_prepare_fn *prepare, void *data,
                                       rowfit_error *error)
{
    if (!cluster)
        return rf_fail(error, ROWFIT_E_OPTION, "the cluster is NULL");
    const rowfit_context *context = rf_cluster_enter(cluster, NULL);
    if ((!values && count > 0) || (unsigned)type > ROWFIT_DOUBLE || (unsigned)reduction > ROWFIT_MIN)
        return rf_cluster_leave(
            context, rf_fail(error, ROWFIT_E_OPTION, "the values are NULL, or the type or the reduction is unknown"),
            error);
    if (prepare && cluster->failure.status == ROWFIT_OK)
        prepare(data, values);
    rowfit_status status = rf_allreduce(context, values, count, type, reduction, error);
    return rf_cluster_leave_agreed(context, status);
}

rowfit_status rowfit_cluster_broadcast(rowfit_cluster *cluster, void *bytes, size_t size, int root, rowfit_error *error)
{
    if (!cluster)
        return rf_fail(error, ROWFIT_E_OPTION, "the cluster is NULL");
    const rowfit_context *context = rf_cluster_enter(cluster, NULL);
    if ((!bytes && size > 0) || root < 0 || root >= cluster->group.size)
        return rf_cluster_leave(
            context, rf_fail(error, ROWFIT_E_OPTION, "the bytes are NULL, or no process has rank %d", root), error);
    return rf_cluster_leave_agreed(context, rf_broadcast(context, bytes, size, (size_t)root, error));
}
