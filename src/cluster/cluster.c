/* Joining and leaving a job. */
#include "cluster/cluster.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

typedef struct {
    uint64_t version, host, cores;
} process_info;

static rowfit_status divide_host(rowfit_cluster *cluster, rowfit_context *context, rowfit_error *error)
{
    const process_info own = {rf_hash(ROWFIT_VERSION, sizeof ROWFIT_VERSION, 0),
                              rf_hash(cluster->host.text, strlen(cluster->host.text), 0), rf_machine_affinity()};
    rf_gathered all = {0};
    int64_t on_host = 0, on_cores = 0;
    rowfit_status status = rf_gather(&cluster->together, &own, 1, sizeof own, &all, error);
    for (size_t i = 0; i < all.count && status == ROWFIT_OK; i++) {
        const process_info *other = (const process_info *)all.items + i;
        on_host += other->host == own.host;
        on_cores += other->host == own.host && other->cores == own.cores;
        if (other->version != own.version)
            status = rf_fail(error, ROWFIT_E_CLUSTER, "the processes run different versions of rowfit");
    }
    rf_gathered_release(&all);
    rowfit_context_options *options = &cluster->together.options;
    if (on_cores > 0 && cluster->together.chose_threads)
        options->threads = RF_MAX(options->threads / on_cores, 1);
    if (on_host > 0 && cluster->together.chose_memory)
        options->max_memory /= on_host;
    if (context)
        context->options = *options;
    return status;
}

static rowfit_status join(rowfit_cluster *cluster, rowfit_context *context, rowfit_error *error)
{
    static atomic_bool has_joined;
    const rf_mpi *mpi = NULL;
    int expected = 0;
    rowfit_status status = rf_mpi_load(&mpi, &expected, error);
    if (status != ROWFIT_OK || !mpi)
        return status;
    if (atomic_exchange(&has_joined, true))
        return rf_fail(error, ROWFIT_E_CLUSTER, "a process can join its job only once");
    int code = mpi->open(&cluster->group);
    if (code == RF_MPI_IS_TAKEN)
        return rf_fail(error, ROWFIT_E_CLUSTER, "cannot join the job: this program has started MPI itself");
    if (code != 0)
        return rf_fail(error, ROWFIT_E_LOST, "cannot join the job: %s", rf_show_string(mpi->describe(code)).text);
    cluster->mpi = mpi;
    if (expected > 0 && expected != cluster->group.size)
        return rf_fail(error, ROWFIT_E_CLUSTER,
                       "the launcher started %d processes, but MPI sees %d; use the mpiexec of the MPI that rowfit "
                       "was built with, or give srun its --mpi",
                       expected, cluster->group.size);
    const rowfit_context *together = rf_cluster_enter(cluster, NULL);
    return rf_cluster_leave(together, divide_host(cluster, context, error), error);
}

static void hold_message(const rowfit_context *context, const rf_message *message)
{
    rf_journal_hold(context->cluster, message);
}

rowfit_status rowfit_cluster_open(rowfit_context *context, rowfit_cluster **cluster, rowfit_error *error)
{
    rowfit_cluster *made = *cluster = rf_alloc(1, sizeof *made);
    if (!made)
        return rf_out_of_memory(error);
    const rowfit_context *original = rf_context(context);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    made->host = rf_show_path(host);
    made->group.size = 1;
    made->together = (rowfit_context){.options = original->options,
                                      .chose_threads = original->chose_threads,
                                      .chose_memory = original->chose_memory,
                                      .isa = original->isa,
                                      .has_dot_products = original->has_dot_products,
                                      .chunk_bytes = original->chunk_bytes,
                                      .original = original,
                                      .cluster = made,
                                      .record = hold_message};
    rowfit_status status = join(made, context, error);
    if (status != ROWFIT_OK) {
        rowfit_cluster_close(made);
        *cluster = NULL;
    }
    return status;
}

void rowfit_cluster_close(rowfit_cluster *cluster)
{
    /* MPI_Finalize() can wait for ever for a process that is gone. */
    if (cluster && cluster->mpi && cluster->recoveries == 0 && cluster->failure.status != ROWFIT_E_LOST)
        cluster->mpi->close();
    free(cluster);
}

int rowfit_cluster_rank(const rowfit_cluster *cluster)
{
    return cluster->group.rank;
}

int rowfit_cluster_size(const rowfit_cluster *cluster)
{
    return cluster->group.size;
}

const char *rowfit_cluster_host(const rowfit_cluster *cluster)
{
    return cluster->host.text;
}

int64_t rowfit_cluster_recoveries(const rowfit_cluster *cluster)
{
    return cluster->recoveries;
}

uint64_t rowfit_cluster_bytes_sent(const rowfit_cluster *cluster)
{
    return cluster->bytes_sent;
}

uint64_t rowfit_cluster_activity(const rowfit_cluster *cluster)
{
    return cluster->activity;
}

void rowfit_cluster_log(const rowfit_cluster *cluster, const char *format, ...)
{
    char text[512], safe[sizeof text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    rowfit_text_escape(rf_text(text), safe, sizeof safe);
    rf_say(cluster->together.original, ROWFIT_NOTE, "[rank %d on %s] %s", cluster->group.rank, cluster->host.text,
           safe);
}

rowfit_status rf_shard_locate(const rowfit_context *context, size_t count, rf_shard *shard, rowfit_error *error)
{
    uint64_t *starts = NULL;
    rowfit_status status = rf_starts(context, count, &starts, error);
    if (status == ROWFIT_OK)
        *shard = (rf_shard){context->cluster, context->cluster ? context->cluster->recoveries : 0, rf_rank(context),
                            starts[rf_rank(context)], starts[rf_processes(context)]};
    free(starts);
    return status;
}

rowfit_status rf_shard_check(const rf_shard *shard, const rowfit_context *context, rowfit_error *error)
{
    if (shard->cluster != context->cluster)
        return rf_fail(error, ROWFIT_E_OPTION, "read both the training and the validation data as shares, or neither");
    if (shard->cluster && shard->recoveries != shard->cluster->recoveries)
        return rf_fail(error, ROWFIT_E_OPTION, "this share is from before the loss of a process; read it again");
    return ROWFIT_OK;
}
