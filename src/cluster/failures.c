/* How one process's failure becomes everyone's, and how the survivors of a loss go on. */
#include "cluster/cluster.h"

enum { LEAVING }; /* The purpose of the last meeting in a frame. */

void rf_cluster_wait(rowfit_cluster *cluster)
{
    cluster->activity++;
}

rowfit_status rf_cluster_waited(rowfit_cluster *cluster, int code, rowfit_error *error)
{
    cluster->activity++;
    if (code != 0)
        rf_error_set(&cluster->failure, ROWFIT_E_LOST, "a process was lost (%s); run the job again to resume it",
                     rf_show_string(cluster->mpi->describe(code)).text);
    return rf_error_copy(error, &cluster->failure);
}

/* A cause with no line may lie with one host: its files, its memory or its disk. */
static rowfit_error with_origin(const rowfit_cluster *cluster, const rowfit_error *failed)
{
    rowfit_error told = *failed;
    if (cluster->group.rank > 0 && failed->line == 0 && failed->status != ROWFIT_E_CANCELLED)
        rf_error_set(&told, failed->status, "%s (rank %d on %s)", failed->message, cluster->group.rank,
                     cluster->host.text);
    return told;
}

rowfit_status rf_cluster_meet(rowfit_cluster *cluster, uint64_t purpose, const rowfit_error *failed,
                              rowfit_error *error)
{
    if (cluster->failure.status != ROWFIT_OK)
        return rf_error_copy(error, &cluster->failure);
    int size = cluster->group.size;
    int64_t votes[] = {failed ? size - cluster->group.rank : 0, (int64_t)purpose, ~(int64_t)purpose};
    rowfit_error told = failed ? with_origin(cluster, failed) : (rowfit_error){0};
    rf_cluster_wait(cluster);
    int code = size > 1 ? cluster->mpi->allreduce(votes, RF_COUNT(votes), ROWFIT_INT64, ROWFIT_MAX) : 0;
    if (code == 0 && votes[0] > 0 && size > 1)
        code = cluster->mpi->broadcast(&told, sizeof told, size - (int)votes[0]);
    else if (code == 0 && votes[1] != ~votes[2])
        rf_error_set(&told, ROWFIT_E_CLUSTER,
                     "the processes are not doing the same work; give them all the same program, command and files");
    cluster->failure = told;
    return rf_cluster_waited(cluster, code, error);
}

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
    status = rf_cluster_meet(cluster, LEAVING, status == ROWFIT_OK ? NULL : &own, error);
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
    rf_cluster_wait(cluster);
    bool is_well = cluster->mpi->agree(*status != ROWFIT_E_LOST);
    int code = is_well ? 0 : cluster->mpi->regroup(&cluster->group);
    /* With all still alive the fault is of another kind, and would only come again. */
    bool goes_on = code == 0 && cluster->group.size < before;
    if (goes_on)
        cluster->failure = (rowfit_error){0};
    else if (!is_well && cluster->failure.status != ROWFIT_E_LOST)
        rf_error_set(&cluster->failure, ROWFIT_E_LOST, "the processes lost touch; run the job again to resume it");
    *status = rf_cluster_waited(cluster, code, error);
    if (!goes_on)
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
        free(cluster->memento.bytes);
        cluster->memento = (rf_memento){0};
    }
    own.status = status;
    rf_error_copy(error, &own);
    return rf_cluster_leave_agreed(context, status);
}
