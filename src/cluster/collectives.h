/* Work that all processes do together. Each function takes a context, and is trivial unless that is a cluster's.
 *
 * No failure can leave a process waiting. Every collective starts with a small exchange, and a process that has failed
 * just returns to rf_cluster_leave(), where it joins that exchange with its error. From then on every collective
 * returns that error at once, on all processes. */
#ifndef RF_CLUSTER_COLLECTIVES_H
#define RF_CLUSTER_COLLECTIVES_H

#include "base/context.h"
#include "base/memory.h"
#include "cluster/module.h"

size_t rf_rank(const rowfit_context *context);
size_t rf_processes(const rowfit_context *context);

rowfit_status rf_allreduce(const rowfit_context *context, void *values, size_t count, rowfit_scalar type,
                           rowfit_reduction reduction, rowfit_error *error);

static inline rowfit_status rf_add_up(const rowfit_context *context, uint64_t *values, size_t count,
                                      rowfit_error *error)
{
    return rf_allreduce(context, values, count, ROWFIT_UINT64, ROWFIT_SUM, error);
}

rowfit_status rf_broadcast(const rowfit_context *context, void *bytes, size_t size, size_t root, rowfit_error *error);

/* The same for a block whose size only `root` knows. The others free `*block`, given the address of its pointer, and
 * replace it with a new one. */
rowfit_status rf_broadcast_block(const rowfit_context *context, void *block, size_t *size, size_t root,
                                 rowfit_error *error);

/* Sends and receives. Transfers between two processes are matched in the order of their lists. */
rowfit_status rf_exchange(const rowfit_context *context, const rf_transfer *transfers, size_t count,
                          rowfit_error *error);

/* Completes an array of which process r has the items from starts[r] up to starts[r + 1]. */
rowfit_status rf_spread(const rowfit_context *context, void *items, size_t item_size, const uint64_t *starts,
                        rowfit_error *error);

/* With each process's `count` items laid end to end, `*starts` receives where each one's begin, and then the end.
 * Free it whether or not this succeeds. */
rowfit_status rf_starts(const rowfit_context *context, size_t count, uint64_t **starts, rowfit_error *error);

/* The same as rf_spread(), given only the count of this process's items. */
rowfit_status rf_spread_own(const rowfit_context *context, void *items, size_t item_size, size_t count,
                            rowfit_error *error);

/* Every process's items, in order of rank. Release it whether or not rf_gather() succeeds. */
typedef struct {
    void *items;
    size_t count;
    uint64_t *starts;
} rf_gathered;

rowfit_status rf_gather(const rowfit_context *context, const void *items, size_t count, size_t item_size,
                        rf_gathered *all, rowfit_error *error);
void rf_gathered_release(rf_gathered *all);

/* Lets each process in turn carry on with `state`, so that a sum of floats runs over the rows in their order. All end
 * with the last one's state. */
rowfit_status rf_relay(const rowfit_context *context, void *state, size_t size, void (*carry_on)(void *job), void *job,
                       rowfit_error *error);

/* `*first` receives the index of the first value that is not the same on all processes, or `count`. */
rowfit_status rf_first_difference(const rowfit_context *context, const uint64_t *values, size_t count, size_t *first,
                                  rowfit_error *error);

/* Refuses a hash that is not the same on all processes, as "the processes WHAT". */
rowfit_status rf_same(const rowfit_context *context, uint64_t hash, const char *what, rowfit_error *error);

/* Refuses options that differ between processes. */
rowfit_status rf_same_options(const rowfit_context *context, const rowfit_option_table *table, const void *values,
                              rowfit_error *error);

#endif
