#include "train/rollback.h"

#include <string.h>

static size_t bytes_of(const rowfit_tensor *tensor)
{
    return tensor->shape[0] * tensor->row_bytes;
}

rf_rollback_state *rf_rollback_place(const rowfit_context *context)
{
    return context->cluster && context->cluster->may_retry ? &context->cluster->rollback : NULL;
}

rowfit_status rf_rollback_save(rf_rollback_state *rollback, const rowfit_model *state, rowfit_error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < state->tensor_count; i++)
        size += bytes_of(state->tensors + i);
    if (!rf_reserve(&rollback->bytes, &rollback->capacity, size, 1))
        return rf_out_of_memory(error);
    char *at = rollback->bytes;
    for (size_t i = 0; i < state->tensor_count; i++)
        at = mempcpy(at, state->tensors[i].data, bytes_of(state->tensors + i));
    return ROWFIT_OK;
}

void rf_rollback_restore(const rf_rollback_state *rollback, const rowfit_model *state)
{
    const char *at = rollback->bytes;
    for (size_t i = 0; i < state->tensor_count; at += bytes_of(state->tensors + i++))
        memcpy((void *)state->tensors[i].data, at, bytes_of(state->tensors + i));
}

rowfit_status rf_state_broadcast(const rowfit_context *context, const rowfit_model *state, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < state->tensor_count && status == ROWFIT_OK; i++)
        status = rf_broadcast(context, (void *)state->tensors[i].data, bytes_of(state->tensors + i), 0, error);
    return status;
}
