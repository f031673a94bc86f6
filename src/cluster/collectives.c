#include "cluster/collectives.h"

#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/sort.h"
#include "cluster/cluster.h"

enum { REDUCING = 1, BROADCASTING, EXCHANGING };

size_t rf_rank(const rowfit_context *context)
{
    return context->cluster ? (size_t)context->cluster->group.rank : 0;
}

size_t rf_processes(const rowfit_context *context)
{
    return context->cluster ? (size_t)context->cluster->group.size : 1;
}

static rowfit_status handshake(const rowfit_context *context, uint64_t kind, uint64_t count, uint64_t detail,
                               rowfit_error *error)
{
    return context->cluster ? rf_cluster_handshake(context->cluster, rf_digest_term(kind, count, detail), NULL, error)
                            : ROWFIT_OK;
}

rowfit_status rf_allreduce(const rowfit_context *context, void *values, size_t count, rowfit_scalar type,
                           rowfit_reduction reduction, rowfit_error *error)
{
    rowfit_cluster *cluster = context->cluster;
    size_t size = type == ROWFIT_INT32 || type == ROWFIT_UINT32 || type == ROWFIT_FLOAT ? 4 : 8;
    size_t processes = rf_processes(context);
    rowfit_status status = handshake(context, REDUCING, count, (uint64_t)type << 8 | reduction, error);
    for (size_t done = 0, part = 0; done < count && processes > 1 && status == ROWFIT_OK; done += part) {
        part = RF_MIN(count - done, RF_MPI_PIECE / size);
        cluster->bytes_sent += 2 * (processes - 1) * part * size / processes;
        rf_cluster_begin_wait(cluster);
        status = rf_cluster_end_wait(
            cluster, cluster->mpi->allreduce((char *)values + done * size, part, type, reduction), error);
    }
    return status;
}

rowfit_status rf_broadcast(const rowfit_context *context, void *bytes, size_t size, size_t root, rowfit_error *error)
{
    rowfit_cluster *cluster = context->cluster;
    rowfit_status status = handshake(context, BROADCASTING, size, root, error);
    for (size_t done = 0, part = 0; done < size && rf_processes(context) > 1 && status == ROWFIT_OK; done += part) {
        part = RF_MIN(size - done, RF_MPI_PIECE);
        cluster->bytes_sent += rf_rank(context) == root ? part : 0;
        rf_cluster_begin_wait(cluster);
        status = rf_cluster_end_wait(cluster, cluster->mpi->broadcast((char *)bytes + done, part, (int)root), error);
    }
    return status;
}

rowfit_status rf_broadcast_block(const rowfit_context *context, void *block, size_t *size, size_t root,
                                 rowfit_error *error)
{
    void *bytes = NULL;
    memcpy(&bytes, block, sizeof bytes);
    rowfit_status status = rf_broadcast(context, size, sizeof *size, root, error);
    if (status != ROWFIT_OK)
        return status;
    if (rf_rank(context) != root) {
        free(bytes);
        bytes = rf_alloc(*size, 1);
        memcpy(block, &bytes, sizeof bytes);
        if (!bytes)
            return rf_out_of_memory(error);
    }
    return rf_broadcast(context, bytes, *size, root, error);
}

/* A wave holds one piece of each transfer, so both ends cut and order them alike. */
rowfit_status rf_exchange(const rowfit_context *context, const rf_transfer *transfers, size_t count,
                          rowfit_error *error)
{
    rowfit_cluster *cluster = context->cluster;
    rf_transfer *wave = rf_alloc(count, sizeof *wave);
    rowfit_status status = wave ? handshake(context, EXCHANGING, 0, 0, error) : rf_out_of_memory(error);
    for (size_t done = 0; status == ROWFIT_OK; done += RF_MPI_PIECE) {
        size_t pieces = 0;
        for (const rf_transfer *each = transfers; each < transfers + count; each++) {
            if (each->size <= done)
                continue;
            size_t size = RF_MIN(each->size - done, RF_MPI_PIECE);
            wave[pieces++] = (rf_transfer){each->peer, each->is_outgoing, (char *)each->bytes + done, size};
            cluster->bytes_sent += each->is_outgoing ? size : 0;
        }
        if (pieces == 0)
            break;
        rf_cluster_begin_wait(cluster);
        status = rf_cluster_end_wait(cluster, cluster->mpi->transfer(wave, pieces), error);
    }
    free(wave);
    return status;
}

rowfit_status rf_spread(const rowfit_context *context, void *items, size_t item_size, const uint64_t *starts,
                        rowfit_error *error)
{
    size_t rank = rf_rank(context), processes = rf_processes(context), count = 0;
    rf_transfer *transfers = rf_alloc(processes, 2 * sizeof *transfers);
    if (!transfers)
        return rf_out_of_memory(error);
    for (size_t step = 1; step < processes; step++) {
        size_t from = (rank + processes - step) % processes;
        transfers[count++] = (rf_transfer){(int)from, false, (char *)items + starts[from] * item_size,
                                           (starts[from + 1] - starts[from]) * item_size};
        transfers[count++] =
            (rf_transfer){(int)((rank + step) % processes), true, (char *)items + starts[rank] * item_size,
                          (starts[rank + 1] - starts[rank]) * item_size};
    }
    rowfit_status status = rf_exchange(context, transfers, count, error);
    free(transfers);
    return status;
}

rowfit_status rf_starts(const rowfit_context *context, size_t count, uint64_t **starts, rowfit_error *error)
{
    size_t processes = rf_processes(context);
    if (!(*starts = rf_alloc(processes + 1, sizeof **starts)))
        return rf_out_of_memory(error);
    (*starts)[rf_rank(context)] = count;
    rowfit_status status = rf_add_up(context, *starts, processes, error);
    rf_counts_to_starts(*starts, processes);
    return status;
}

rowfit_status rf_spread_own(const rowfit_context *context, void *items, size_t item_size, size_t count,
                            rowfit_error *error)
{
    uint64_t *starts = NULL;
    rowfit_status status = rf_starts(context, count, &starts, error);
    if (status == ROWFIT_OK)
        status = rf_spread(context, items, item_size, starts, error);
    free(starts);
    return status;
}

rowfit_status rf_gather(const rowfit_context *context, const void *items, size_t count, size_t item_size,
                        rf_gathered *all, rowfit_error *error)
{
    *all = (rf_gathered){0};
    rowfit_status status = rf_starts(context, count, &all->starts, error);
    if (status != ROWFIT_OK)
        return status;
    all->count = all->starts[rf_processes(context)];
    if (!(all->items = rf_alloc_aligned(all->count, item_size)))
        return rf_out_of_memory(error);
    if (count > 0)
        memcpy((char *)all->items + all->starts[rf_rank(context)] * item_size, items, count * item_size);
    return all->count > 0 ? rf_spread(context, all->items, item_size, all->starts, error) : ROWFIT_OK;
}

void rf_gathered_release(rf_gathered *all)
{
    free(all->items);
    free(all->starts);
    *all = (rf_gathered){0};
}

rowfit_status rf_relay(const rowfit_context *context, void *state, size_t size, void (*carry_on)(void *job), void *job,
                       rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t turn = 0; turn < rf_processes(context) && status == ROWFIT_OK; turn++) {
        if (turn == rf_rank(context))
            carry_on(job);
        status = rf_broadcast(context, state, size, turn, error);
    }
    return status;
}

rowfit_status rf_first_difference(const rowfit_context *context, const uint64_t *values, size_t count, size_t *first,
                                  rowfit_error *error)
{
    int64_t *bounds = rf_alloc(count, 2 * sizeof *bounds);
    if (!bounds)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        bounds[2 * i] = (int64_t)values[i];
        bounds[2 * i + 1] = ~(int64_t)values[i];
    }
    rowfit_status status = rf_allreduce(context, bounds, 2 * count, ROWFIT_INT64, ROWFIT_MAX, error);
    for (*first = 0; *first < count && bounds[2 * *first] == ~bounds[2 * *first + 1];)
        ++*first;
    free(bounds);
    return status;
}

rowfit_status rf_same(const rowfit_context *context, uint64_t hash, const char *what, rowfit_error *error)
{
    size_t first = 0;
    rowfit_status status = rf_first_difference(context, &hash, 1, &first, error);
    return status == ROWFIT_OK && first == 0 ? rf_fail(error, ROWFIT_E_CLUSTER, "the processes %s", what) : status;
}

rowfit_status rf_same_options(const rowfit_context *context, const rowfit_option_table *table, const void *values,
                              rowfit_error *error)
{
    size_t count = 0, first = 0;
    while (table->options[count].name)
        count++;
    uint64_t *hashes = rf_alloc(count, sizeof *hashes);
    if (!hashes)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        hashes[i] = rf_option_hash(table->options + i, table, values);
    rowfit_status status = rf_first_difference(context, hashes, count, &first, error);
    free(hashes);
    if (status == ROWFIT_OK && first < count)
        return rf_fail(error, ROWFIT_E_CLUSTER, "--%s differs between the processes", table->options[first].name);
    return status;
}
