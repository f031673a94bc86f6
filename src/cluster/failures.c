/* How one process's failure becomes everyone's. */
#include "cluster/cluster.h"

void rf_cluster_begin_wait(rowfit_cluster *cluster)
{
    cluster->activity++;
}

rowfit_status rf_cluster_end_wait(rowfit_cluster *cluster, int code, rowfit_error *error)
{
    cluster->activity++;
    if (code != 0)
        rf_error_set(&cluster->failure, ROWFIT_E_LOST, "a process was lost (%s); run the job again to resume it",
                     rf_show_string(cluster->mpi->describe(code)).text);
    return rf_error_copy(error, &cluster->failure);
}

/* Adds the rank and the host to an error with no line, whose cause may be that host's files, memory or disk. */
static rowfit_error with_origin(const rowfit_cluster *cluster, const rowfit_error *failed)
{
    rowfit_error reported = *failed;
    if (cluster->group.rank > 0 && failed->line == 0 && failed->status != ROWFIT_E_CANCELLED)
        rf_error_set(&reported, failed->status, "%s (rank %d on %s)", failed->message, cluster->group.rank,
                     cluster->host.text);
    return reported;
}

rowfit_status rf_cluster_handshake(rowfit_cluster *cluster, uint64_t purpose, const rowfit_error *failed,
                                   rowfit_error *error)
{
    if (cluster->failure.status != ROWFIT_OK)
        return rf_error_copy(error, &cluster->failure);
    int size = cluster->group.size;
    int64_t votes[] = {failed ? size - cluster->group.rank : 0, (int64_t)purpose, ~(int64_t)purpose};
    rowfit_error reported = failed ? with_origin(cluster, failed) : (rowfit_error){0};
    rf_cluster_begin_wait(cluster);
    int code = size > 1 ? cluster->mpi->allreduce(votes, RF_COUNT(votes), ROWFIT_INT64, ROWFIT_MAX) : 0;
    if (code == 0 && votes[0] > 0 && size > 1)
        code = cluster->mpi->broadcast(&reported, sizeof reported, size - (int)votes[0]);
    else if (code == 0 && votes[1] != ~votes[2])
        rf_error_set(&reported, ROWFIT_E_CLUSTER,
                     "the processes are not doing the same work; give them all the same program, command and files");
    cluster->failure = reported;
    return rf_cluster_end_wait(cluster, code, error);
}
