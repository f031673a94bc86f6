/* The operations on batches. */
#include "ops/batch.h"

static bool is_loaded(const rowfit_device *device, const rowfit_batch *batch)
{
    return batch && batch->device == device && batch->rows > 0;
}

/* Takes off c what the centre adds to a product with b: 1 (centre b), or when it is transposed, centre' (1' b). */
static void subtract_centre(const rowfit_batch *batch, bool transposes, float alpha, rowfit_buffer b, rowfit_buffer c)
{
    rowfit_device *device = batch->device;
    const rowfit_buffer sums = rf_device_scratch(device, b.columns);
    if (transposes) {
        rf_ops_sum(device, RF_RULE_COPY, b, RF_NO_OPERAND, (rf_reduction){false, 1, 0, sums.values});
        rowfit_ops_multiply(device, -alpha, batch->centre_buffer, ROWFIT_TRANSPOSED, sums, ROWFIT_AS_IS, 1, c);
    } else {
        rf_ops_sum(device, RF_RULE_PRODUCT, b, rf_by_row(batch->centre_buffer),
                   (rf_reduction){false, 1, 0, sums.values});
        rowfit_ops_axpy(device, -alpha, sums, 1, c);
    }
}

rowfit_status rowfit_ops_multiply_batch(rowfit_device *device, float alpha, const rowfit_batch *a, rowfit_turn a_turn,
                                        rowfit_buffer b, float beta, rowfit_buffer c)
{
    if (!RF_ACCEPTS(device, is_loaded(device, a), b, c))
        return rf_device_status(device);
    if (!a->is_sparse)
        return rowfit_ops_multiply(device, alpha, a->loaded, a_turn, b, ROWFIT_AS_IS, beta, c);
    bool transposes = a_turn == ROWFIT_TRANSPOSED;
    const rf_sparse_buffer *left = transposes ? &a->by_column.buffer : &a->by_row.buffer;
    if (!RF_ACCEPTS(device, left->columns == b.rows && left->rows == c.rows && b.columns == c.columns, b, c))
        return rf_device_status(device);
    if (left->cells > 0)
        device->engine->backend->multiply_sparse(device->engine, left,
                                                 &(const rf_product){alpha, beta, .b = b, .c = c});
    else if (beta != 0)
        rowfit_ops_axpy(device, beta, c, 0, c);
    else
        rowfit_ops_fill(device, 0, c);
    if (a->centre)
        subtract_centre(a, transposes, alpha, b, c);
    return rf_device_status(device);
}

rowfit_status rowfit_ops_batch_variances(rowfit_device *device, const rowfit_batch *from, rowfit_buffer means,
                                         rowfit_buffer variances)
{
    bool fits = is_loaded(device, from) && means.rows == 1 && variances.rows == 1 &&
                means.columns == from->array->columns && variances.columns == means.columns;
    if (!RF_ACCEPTS(device, fits, means, variances))
        return rf_device_status(device);
    if (!from->is_sparse)
        return rowfit_ops_variances(device, from->loaded, means, variances);
    device->engine->backend->sparse_moments(device->engine, &from->by_column.buffer, means.values, variances.values);
    return from->centre ? rowfit_ops_axpy(device, -1, from->centre_buffer, 1, means) : rf_device_status(device);
}

static void find_squares(const rowfit_batch *batch, rowfit_buffer squares)
{
    rowfit_device *device = batch->device;
    if (!batch->is_sparse) {
        rf_ops_sum(device, RF_RULE_SQUARED_DIFFERENCE, batch->loaded, RF_NO_OPERAND,
                   (rf_reduction){false, 1 / (float)batch->rows, 0, squares.values});
        return;
    }
    const rowfit_buffer means = rf_device_scratch(device, squares.columns);
    rowfit_ops_batch_variances(device, batch, means, squares);
    rowfit_ops_scale_columns(device, means, means, means);
    rowfit_ops_axpy(device, 1, means, 1, squares);
}

rowfit_buffer rf_batch_squares(rowfit_batch *batch)
{
    if (!batch->squares.values)
        batch->squares = rowfit_buffer_create(batch->device, 1, batch->array->columns);
    if (!batch->has_squares)
        find_squares(batch, batch->squares);
    batch->has_squares = rf_device_status(batch->device) == ROWFIT_OK;
    return batch->squares;
}
