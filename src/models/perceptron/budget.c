#include "models/perceptron/budget.h"

/* More threads only add speed, so they leave room for the program itself and for what the allocator keeps. */
static const double threads_fraction = 0.75;

rowfit_status rf_budget_start(rf_budget *budget, const rowfit_context *context, double held, const char *what,
                              rowfit_error *error)
{
    rowfit_status status = rf_memory_check(context, held, what, error);
    *budget = (rf_budget){context, what, status == ROWFIT_OK ? (uint64_t)held : 0, 0};
    return status;
}

bool rf_budget_charge(rf_budget *budget, size_t *charged, size_t bytes)
{
    if (!budget || bytes <= *charged)
        return true;
    const uint64_t more = bytes - *charged, total = atomic_fetch_add(&budget->used, more) + more;
    if (total > (uint64_t)budget->context->options.max_memory) {
        budget->used -= more;
        budget->refused = total;
        return false;
    }
    *charged = bytes;
    return true;
}

void rf_budget_refund(rf_budget *budget, size_t *charged)
{
    if (budget)
        budget->used -= *charged;
    *charged = 0;
}

rowfit_status rf_budget_failure(const rf_budget *budget, rowfit_error *error)
{
    rowfit_status status = rf_memory_check(budget->context, (double)budget->refused, budget->what, error);
    return status == ROWFIT_OK ? rf_out_of_memory(error) : status;
}

rowfit_status rf_threads_within(const rowfit_context *context, double held, double each, const char *what,
                                size_t *threads, rowfit_error *error)
{
    while (*threads > 1 && held + (double)*threads * each > threads_fraction * (double)context->options.max_memory)
        --*threads;
    return rf_memory_check(context, held + each, what, error);
}
