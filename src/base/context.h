/* The inside of a context. */
#ifndef RF_BASE_CONTEXT_H
#define RF_BASE_CONTEXT_H

#include <stdatomic.h>

#include <rowfit/context.h>

#include "base/error.h"
#include "base/machine.h"

/* A message in parts, so that the counts of several processes can be added up. */
typedef struct {
    rowfit_level level;
    uint64_t count; /* Printed with `noun` between `before` and `after`. If it is 0, only `before` is. */
    char before[512], noun[32], after[128];
} rf_message;

struct rowfit_context {
    rowfit_context_options options; /* With nothing left automatic. */
    char *temp_dir;                 /* The copy that `options` has. */
    bool chose_threads, chose_memory;
    rf_isa isa;
    bool has_dot_products;
    /* None of the next four changes a result. */
    size_t chunk_bytes;         /* Of text for one thread to parse at a time. */
    bool forces_sparse_weights; /* For tests: a classifier of any size learns in sparse rows. */
    enum { RF_FILTER_IF_IT_PAYS, RF_NEVER_FILTER, RF_ALWAYS_FILTER } filter_use; /* For tests of k-means. */
    size_t forced_block_cells; /* For tests: unless it is 0, all rows that may spill do, in blocks of this size. */
    atomic_bool cancelled;

    /* A cluster sets these in its own copy of the caller's context. A function that is given that copy runs on every
     * process at once, each with its shard of the data. */
    const rowfit_context *original;
    struct rowfit_cluster *cluster;
    /* Takes the messages in place of `on_message`, or is NULL. */
    void (*record)(const rowfit_context *context, const rf_message *message);
};

/* `given`, or the shared default for NULL. Every public function starts with it. */
const rowfit_context *rf_context(const rowfit_context *given);

/* The context for work that every process does by itself, on data that it holds whole. */
static inline const rowfit_context *rf_alone(const rowfit_context *context)
{
    return context->original ? context->original : context;
}

static inline bool rf_is_cancelled(const rowfit_context *context)
{
    return atomic_load_explicit(&rf_alone(context)->cancelled, memory_order_relaxed);
}

/* Whether cancelled work should stop now. `may_abandon` is false in a step that a checkpoint must follow. */
static inline bool rf_abandons(const rowfit_context *context, bool may_abandon)
{
    return may_abandon && rf_is_cancelled(context);
}

/* The threads worth starting for `work` units, when one thread is not worth starting for fewer than `grain`. */
size_t rf_threads_for(const rowfit_context *context, size_t work, size_t grain);

/* Refuses, with the figure, work that needs more than the context allows. `what` is the subject of "needs". */
rowfit_status rf_memory_check(const rowfit_context *context, double bytes, const char *what, rowfit_error *error);

/* The memory budget for caches, which only save time. Under a limit that the system enforces, it leaves some for the
 * program itself and for the page cache. */
static inline double rf_memory_to_fill(const rowfit_context *context)
{
    return (double)context->options.max_memory * (context->chose_memory ? 0.75 : 1);
}

/* Refuses a file that declares far more rows or columns than the `values` it holds, unless the caller has set the
 * limit on memory. Empty ones take memory, but no space in the file. */
rowfit_status rf_declared_size_check(const rowfit_context *context, uint64_t count, const char *noun, double values,
                                     rowfit_error *error);

void rf_say(const rowfit_context *context, rowfit_level level, const char *format, ...) RF_PRINTF(3);

/* Warns "NAME: BEFORE3 rowsAFTER", unless `count` is 0. `name` may be NULL. Processes add up their counts. */
void rf_warn_count(const rowfit_context *context, const char *name, const char *before, uint64_t count,
                   const char *noun, const char *after);

void rf_message_deliver(const rowfit_context *context, const rf_message *message);

/* For work in one process whose notes and warnings would mislead. */
static inline rowfit_context rf_silent(const rowfit_context *context)
{
    const rowfit_context *alone = rf_alone(context);
    rowfit_context silent = {
        .options = alone->options, .isa = alone->isa, .has_dot_products = alone->has_dot_products, .original = alone};
    silent.options.on_message = NULL;
    return silent;
}

#endif
