/* A device's threads and memory. */
#include "ops/device.h"

#include <limits.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/print.h"

rowfit_status rowfit_device_wait(rowfit_device *device, rowfit_error *error)
{
    rf_engine *engine = device->engine;
    engine->backend->wait(engine);
    rowfit_status status = rf_error_copy(error, &engine->failure);
    engine->failure = (rowfit_error){0};
    return status;
}

const char *rowfit_device_name(const rowfit_device *device)
{
    return device->engine->name;
}

uint64_t rowfit_device_bytes(const rowfit_device *device)
{
    return device->bytes;
}

bool rf_device_accepts(rowfit_device *device, const char *operation, bool fits, const rowfit_buffer *buffers,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!buffers[i].values || buffers[i].rows == 0 || buffers[i].columns == 0)
            (void)rf_device_fail(device, ROWFIT_E_OPTION, "%s: a buffer is NULL or empty", operation);
    if (!fits)
        (void)rf_device_fail(device, ROWFIT_E_OPTION, "%s: the arguments or their shapes do not fit", operation);
    return rf_device_status(device) == ROWFIT_OK;
}

typedef struct {
    rf_task *task;
    void *job;
    size_t pieces, groups;
} grouping;

static void run_group(void *argument, size_t group, size_t worker)
{
    const grouping *all = argument;
    for (size_t piece = group; piece < all->pieces; piece += all->groups)
        all->task(all->job, piece, worker);
}

void rf_device_run(const rowfit_device *device, size_t pieces, rf_task *task, void *job)
{
    grouping all = {task, job, pieces, RF_MIN(pieces, RF_MOST_PIECES)};
    rf_fp_mode mode = rf_fp_enter();
    rf_team_run(device->team, all.groups, run_group, &all);
    rf_fp_restore(mode);
}

void *rf_device_allocate(rowfit_device *device, size_t count, size_t size)
{
    rf_engine *engine = device->engine;
    double wanted = (double)count * (double)size;
    if (rf_device_status(device) != ROWFIT_OK)
        return NULL;
    if (!engine->backend->free_bytes &&
        rf_memory_check(device->context, device->outside + (double)device->bytes + wanted, "this work",
                        &engine->failure) != ROWFIT_OK)
        return NULL;
    if (wanted > 0x1p62 || !rf_reserve(&device->allocations, &device->allocation_capacity, device->allocation_count + 1,
                                       sizeof *device->allocations)) {
        (void)rf_out_of_memory(&engine->failure);
        return NULL;
    }
    const rf_allocation made = {engine->backend->allocate(engine, RF_MAX(count * size, 1)), count * size};
    if (made.buffer) {
        device->allocations[device->allocation_count++] = made;
        device->bytes += made.bytes;
    }
    return made.buffer;
}

void rf_device_release(rowfit_device *device, void *buffer)
{
    for (size_t i = 0; i < device->allocation_count; i++) {
        if (device->allocations[i].buffer == buffer) {
            device->engine->backend->release(device->engine, buffer);
            device->bytes -= device->allocations[i].bytes;
            device->allocations[i] = device->allocations[--device->allocation_count];
            return;
        }
    }
}

void rowfit_buffer_free(rowfit_device *device, rowfit_buffer buffer)
{
    rf_device_release(device, buffer.values);
}

rowfit_buffer rowfit_buffer_part(rowfit_buffer buffer, size_t first_row, size_t rows, size_t first_column,
                                 size_t columns)
{
    bool fits = buffer.values && first_row < buffer.rows && rows <= buffer.rows - first_row &&
                first_column < buffer.columns && columns <= buffer.columns - first_column;
    return (rowfit_buffer){fits ? buffer.values + first_row * buffer.stride + first_column : NULL, rows, columns,
                           buffer.stride};
}

rowfit_buffer rowfit_buffer_diagonal(rowfit_buffer buffer)
{
    return (rowfit_buffer){buffer.values, RF_MIN(buffer.rows, buffer.columns), 1, buffer.stride + 1};
}

void rf_device_send(rowfit_device *device, const void *from, size_t bytes, void *to)
{
    if (rf_device_status(device) == ROWFIT_OK && bytes > 0)
        device->engine->backend->upload(device->engine, &(const rf_copy){to, from, bytes, bytes, bytes, 1});
}

void rf_device_receive(rowfit_device *device, const void *from, size_t bytes, void *to)
{
    if (rf_device_status(device) == ROWFIT_OK && bytes > 0)
        device->engine->backend->download(device->engine, &(const rf_copy){to, from, bytes, bytes, bytes, 1});
}

rowfit_status rowfit_ops_upload(rowfit_device *device, const float *values, rowfit_buffer to)
{
    size_t size = to.columns * sizeof *values;
    if (RF_ACCEPTS(device, values != NULL, to))
        device->engine->backend->upload(
            device->engine, &(const rf_copy){to.values, values, to.stride * sizeof *values, size, size, to.rows});
    return rf_device_status(device);
}

rowfit_status rowfit_ops_download(rowfit_device *device, rowfit_buffer from, float *values)
{
    size_t size = from.columns * sizeof *values;
    if (RF_ACCEPTS(device, values != NULL, from))
        device->engine->backend->download(
            device->engine, &(const rf_copy){values, from.values, size, from.stride * sizeof *values, size, from.rows});
    return rf_device_status(device);
}

rowfit_status rowfit_ops_print(rowfit_device *device, rowfit_buffer buffer, rowfit_output *output)
{
    if (!RF_ACCEPTS(device, output != NULL, buffer))
        return rf_device_status(device);
    float *values = rf_alloc(buffer.columns, sizeof *values);
    if (!values)
        return rf_out_of_memory(&device->engine->failure);
    for (size_t row = 0; row < buffer.rows; row++) {
        rowfit_ops_download(device, rowfit_buffer_part(buffer, row, 1, 0, buffer.columns), values);
        for (size_t i = 0; i < buffer.columns && rf_device_status(device) == ROWFIT_OK; i++)
            rf_print(output, &device->engine->failure, RF_EXACT_FLOAT "%c", values[i],
                     i + 1 < buffer.columns ? '\t' : '\n');
    }
    free(values);
    return rf_device_status(device);
}
