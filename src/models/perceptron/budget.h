/* What is left of --max-memory for the buffers whose size depends on the longest sentence, or on the mistakes of a
 * batch. Threads charge it before they use more. */
#ifndef RF_PERCEPTRON_BUDGET_H
#define RF_PERCEPTRON_BUDGET_H

#include <stdatomic.h>

#include "base/context.h"

typedef struct {
    const rowfit_context *context;
    const char *what; /* As for rf_memory_check(). */
    _Atomic uint64_t used;
    _Atomic uint64_t refused; /* The total that was past the limit, or 0. */
} rf_budget;

/* Given the bytes that are held already. Fails if those are past the limit. */
rowfit_status rf_budget_start(rf_budget *budget, const rowfit_context *context, double held, const char *what,
                              rowfit_error *error);

/* Raises one buffer's charge, `*charged`, to `bytes` if it is less. False if the limit does not allow that. A budget of
 * NULL allows anything. */
bool rf_budget_charge(rf_budget *budget, size_t *charged, size_t bytes);
void rf_budget_refund(rf_budget *budget, size_t *charged);

/* Says why a buffer could not grow: the limit, or else the system. */
rowfit_status rf_budget_failure(const rf_budget *budget, rowfit_error *error);

/* Lowers `*threads` to as many as can have `each` bytes beside `held`. Fails if not even one can. */
rowfit_status rf_threads_within(const rowfit_context *context, double held, double each, const char *what,
                                size_t *threads, rowfit_error *error);

#endif
