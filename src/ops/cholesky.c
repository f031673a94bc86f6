/* The operations on Cholesky factors. A CPU solves with a factor. A GPU inverts it as it is made, since there a product
 * is several times as fast as solving. */
#include "ops/device.h"

static bool is_square(rowfit_buffer buffer, size_t side)
{
    return buffer.rows == side && buffer.columns == side;
}

static rowfit_status apply(rowfit_device *device, rf_triangular job)
{
    if (RF_ACCEPTS(device, true, job.factor, job.rows))
        device->engine->backend->triangular(device->engine, &job);
    return rf_device_status(device);
}

/* Or an empty buffer, if rf_ops_factor() has not made it. */
static rowfit_buffer known_inverse(const rowfit_device *device, rf_cholesky factor)
{
    return rf_device_inverts(device) ? factor.inverse : (rowfit_buffer){0};
}

rowfit_status rf_ops_factor(rowfit_device *device, rf_cholesky factor)
{
    if (!RF_ACCEPTS(device, true, factor.lower))
        return rf_device_status(device);
    if (known_inverse(device, factor).values)
        device->engine->backend->factor_and_invert(device->engine, factor);
    else
        device->engine->backend->factor(device->engine, factor.lower);
    return rf_device_status(device);
}

rowfit_status rowfit_ops_factor(rowfit_device *device, rowfit_buffer a)
{
    if (RF_ACCEPTS(device, a.rows == a.columns, a) && rf_ops_factor(device, (rf_cholesky){.lower = a}) == ROWFIT_OK)
        device->engine->backend->wait(device->engine);
    return rf_device_status(device);
}

rowfit_status rf_ops_multiply_factor(rowfit_device *device, rf_cholesky factor, rowfit_buffer rows)
{
    return apply(device, (rf_triangular){.factor = factor.lower, .rows = rows});
}

rowfit_status rf_ops_solve(rowfit_device *device, rf_cholesky factor, rowfit_buffer rows)
{
    const rowfit_buffer inverse = known_inverse(device, factor);
    apply(device, (rf_triangular){factor.lower, rows, .transposes = true, .inverts = true, .inverse = inverse});
    return apply(device, (rf_triangular){factor.lower, rows, .inverts = true, .inverse = inverse});
}

rowfit_status rowfit_ops_solve(rowfit_device *device, rowfit_buffer factor, rowfit_buffer rows)
{
    RF_ACCEPTS(device, is_square(factor, rows.columns), factor, rows);
    return rf_ops_solve(device, (rf_cholesky){.lower = factor}, rows);
}

static rowfit_status solve_identity(rowfit_device *device, rf_cholesky factor)
{
    rowfit_ops_identity(device, factor.inverse);
    return apply(device, (rf_triangular){factor.lower, factor.inverse, .transposes = true, .inverts = true,
                                         .is_identity = true});
}

rowfit_status rf_ops_invert_factor(rowfit_device *device, rf_cholesky factor)
{
    return rf_device_inverts(device) ? rf_device_status(device) : solve_identity(device, factor);
}

static rowfit_status square_inverse(rowfit_device *device, rf_cholesky factor)
{
    const rf_product product = {
        1, 0, factor.inverse, factor.inverse, factor.lower, .transpose_b = true, .is_upper = true};
    if (RF_ACCEPTS(device, true, factor.lower, factor.inverse))
        device->engine->backend->gram(device->engine, &product);
    return rf_device_status(device);
}

rowfit_status rf_ops_invert(rowfit_device *device, rf_cholesky factor)
{
    rf_ops_invert_factor(device, factor);
    return square_inverse(device, factor);
}

rowfit_status rowfit_ops_invert(rowfit_device *device, rowfit_buffer factor, rowfit_buffer spare)
{
    RF_ACCEPTS(device, is_square(factor, factor.rows) && is_square(spare, factor.rows), factor, spare);
    solve_identity(device, (rf_cholesky){factor, spare});
    return square_inverse(device, (rf_cholesky){factor, spare});
}
