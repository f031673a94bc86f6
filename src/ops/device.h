/* The inside of a device, and the fused operations that the library has beside the public ones. */
#ifndef RF_OPS_DEVICE_H
#define RF_OPS_DEVICE_H

#include "base/context.h"
#include "base/team.h"
#include "ops/backend.h"

enum { RF_MOST_PIECES = 1024 }; /* That the team runs at once. */

typedef struct {
    void *buffer;
    size_t bytes;
} rf_allocation;

struct rowfit_device {
    const rowfit_context *context;
    rf_engine *engine;
    rf_team *team;
    size_t threads;
    rf_allocation *allocations;
    size_t allocation_count, allocation_capacity, bytes;
    double outside; /* The bytes that the caller holds, which count against the CPU's limit too. */
    rowfit_buffer scratch;
};

static inline rowfit_status rf_device_status(const rowfit_device *device)
{
    return device->engine->failure.status;
}

/* Whether its memory is apart from the caller's. */
static inline bool rf_device_is_remote(const rowfit_device *device)
{
    return device->engine->backend->free_bytes != NULL;
}

/* Records a failure unless there is one, and yields the status. */
#define rf_device_fail(device, status, ...)                                                           \
    (rf_device_status(device) == ROWFIT_OK ? rf_fail(&(device)->engine->failure, status, __VA_ARGS__) \
                                           : rf_device_status(device))

/* Whether an operation can go on. It refuses shapes that do not fit, and buffers that are NULL or empty. */
bool rf_device_accepts(rowfit_device *device, const char *operation, bool fits, const rowfit_buffer *buffers,
                       size_t count);
#define RF_ACCEPTS(device, fits, ...)                                               \
    rf_device_accepts(device, __func__, fits, (const rowfit_buffer[]){__VA_ARGS__}, \
                      sizeof((const rowfit_buffer[]){__VA_ARGS__}) / sizeof(rowfit_buffer))

/* Runs any number of pieces on the device's threads. */
void rf_device_run(const rowfit_device *device, size_t pieces, rf_task *task, void *job);

/* Not zeroed; NULL after a failure. */
void *rf_device_allocate(rowfit_device *device, size_t count, size_t size);
void rf_device_release(rowfit_device *device, void *buffer);

/* Of a remote device: room to put together the next RF_STAGE_BYTES that are sent. NULL after a failure. */
static inline void *rf_device_next_stage(rowfit_device *device)
{
    return rf_device_status(device) == ROWFIT_OK ? device->engine->backend->next_stage(device->engine) : NULL;
}

void rf_device_send(rowfit_device *device, const void *from, size_t bytes, void *to);
void rf_device_receive(rowfit_device *device, const void *from, size_t bytes, void *to);

/* A vector that lasts until the next call, for use within one operation. */
rowfit_buffer rf_device_scratch(rowfit_device *device, size_t count);

static inline rf_operand rf_cells_of(rowfit_buffer buffer)
{
    return (rf_operand){buffer.values, buffer.stride, 1};
}

/* A vector's value for each column, or for each row. */
static inline rf_operand rf_by_column(rowfit_buffer vector)
{
    return (rf_operand){vector.values, 0, 1};
}

static inline rf_operand rf_by_row(rowfit_buffer vector)
{
    return (rf_operand){vector.values, 1, 0};
}

static inline rowfit_buffer rf_top_rows(rowfit_buffer buffer, size_t rows)
{
    return rowfit_buffer_part(buffer, 0, rows, 0, buffer.columns);
}

#define RF_NO_OPERAND ((rf_operand){NULL, 0, 0})

/* These trust their operands' shapes. The first takes its shape from `out`, and the next from `x`. */
rowfit_status rf_ops_map(rowfit_device *device, rf_map map, rowfit_buffer out);
rowfit_status rf_ops_combine(rowfit_device *device, rf_formula formula, rowfit_buffer x, rf_operand y,
                             rowfit_buffer out);
rowfit_status rf_ops_sum(rowfit_device *device, rf_rule rule, rowfit_buffer x, rf_operand y, rf_reduction sums);
rowfit_status rf_ops_activate(rowfit_device *device, const rf_activation *job);

/* c = alpha a' b, where that is known to be symmetric. */
rowfit_status rf_ops_multiply_symmetric(rowfit_device *device, float alpha, rowfit_buffer a, rowfit_buffer b,
                                        rowfit_buffer c);

/* The sum over all cells. It waits for the device. */
double rf_ops_total(rowfit_device *device, rf_rule rule, rowfit_buffer x, rf_operand y);

/* As rowfit_ops_factor(), but a GPU reports a failure only when it is next waited for. It may fill in the inverse too,
 * which may be empty unless rf_device_inverts(). */
rowfit_status rf_ops_factor(rowfit_device *device, rf_cholesky factor);

static inline bool rf_device_inverts(const rowfit_device *device)
{
    return device->engine->backend->factor_and_invert != NULL;
}

/* These take a factor as rf_ops_factor() left it. They replace `rows` by rows L; `rows` by rows (L L')^-1; the
 * factor's `inverse` by L'^-1; and L by (L L')^-1. */
rowfit_status rf_ops_multiply_factor(rowfit_device *device, rf_cholesky factor, rowfit_buffer rows);
rowfit_status rf_ops_solve(rowfit_device *device, rf_cholesky factor, rowfit_buffer rows);
rowfit_status rf_ops_invert_factor(rowfit_device *device, rf_cholesky factor);
rowfit_status rf_ops_invert(rowfit_device *device, rf_cholesky factor);

#endif
