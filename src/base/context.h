/* The inside of a context. */
#ifndef RF_BASE_CONTEXT_H
#define RF_BASE_CONTEXT_H

#include <stdatomic.h>

#include <rowfit/context.h>

#include "base/error.h"
#include "base/machine.h"

struct rowfit_context {
    rowfit_context_options options; /* With nothing left automatic. */
    rf_isa isa;
    size_t chunk_bytes; /* Of text for one thread to parse at a time. It changes no result. */
    atomic_bool cancelled;
};

/* `given`, or the shared default for NULL. Every public function starts with it. */
const rowfit_context *rf_context(const rowfit_context *given);

static inline bool rf_is_cancelled(const rowfit_context *context)
{
    return atomic_load_explicit(&context->cancelled, memory_order_relaxed);
}

/* The threads worth starting for `work` units, when one thread is not worth starting for fewer than `grain`. */
size_t rf_threads_for(const rowfit_context *context, size_t work, size_t grain);

/* Refuses, with the figure, work that needs more than the context allows. `what` is the subject of "needs". */
rowfit_status rf_memory_check(const rowfit_context *context, double bytes, const char *what, rowfit_error *error);

void rf_say(const rowfit_context *context, rowfit_level level, const char *format, ...) RF_PRINTF(3);

#endif
