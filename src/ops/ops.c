/* The operations on buffers: their checks, and how they are made from what a back end does. */
#include "base/memory.h"
#include <limits.h>

#include "data/dense.h"
#include "kernels/kernels.h"
#include "ops/device.h"

enum { CROWDED_STRIDE = 256 }; /* Rows that lie a multiple of this apart fall into few sets of the cache. */

static bool is_alike(rowfit_buffer a, rowfit_buffer b)
{
    return a.rows == b.rows && a.columns == b.columns;
}

static bool is_vector(rowfit_buffer buffer, size_t count)
{
    return buffer.rows == 1 && buffer.columns == count;
}

static rowfit_buffer transposed(rowfit_buffer buffer, bool transposes)
{
    return transposes ? (rowfit_buffer){buffer.values, buffer.columns, buffer.rows, 0} : buffer;
}

rowfit_status rf_ops_map(rowfit_device *device, rf_map map, rowfit_buffer out)
{
    map.rows = out.rows;
    map.columns = out.columns;
    if (RF_ACCEPTS(device, true, out))
        device->engine->backend->map(device->engine, &map, out);
    return rf_device_status(device);
}

rowfit_status rf_ops_combine(rowfit_device *device, rf_formula formula, rowfit_buffer x, rf_operand y,
                             rowfit_buffer out)
{
    return rf_ops_map(device, (rf_map){formula, .x = rf_cells_of(x), .y = y}, out);
}

rowfit_status rf_ops_sum(rowfit_device *device, rf_rule rule, rowfit_buffer x, rf_operand y, rf_reduction sums)
{
    const rf_map map = {{.rule = rule}, x.rows, x.columns, rf_cells_of(x), .y = y};
    if (RF_ACCEPTS(device, sums.out != NULL, x))
        device->engine->backend->sum(device->engine, &map, &sums);
    return rf_device_status(device);
}

rowfit_status rf_ops_activate(rowfit_device *device, const rf_activation *job)
{
    if (device->engine->backend->activate) {
        if (RF_ACCEPTS(device, job->zeros.out != NULL, job->cells))
            device->engine->backend->activate(device->engine, job);
        return rf_device_status(device);
    }
    rf_ops_combine(device, job->formula, job->cells, RF_NO_OPERAND, job->cells);
    rf_ops_sum(device, RF_RULE_IS_ZERO, job->cells, RF_NO_OPERAND, job->zeros);
    return job->means.values ? rowfit_ops_variances(device, job->cells, job->means, job->variances)
                             : rf_device_status(device);
}

double rf_ops_total(rowfit_device *device, rf_rule rule, rowfit_buffer x, rf_operand y)
{
    bool of_rows = x.rows < x.columns;
    const rowfit_buffer sums = rf_device_scratch(device, of_rows ? x.rows : x.columns);
    float *values = rf_alloc(sums.columns, sizeof *values);
    double total = 0;
    if (!values)
        (void)rf_device_fail(device, ROWFIT_E_MEMORY, "out of memory");
    rf_ops_sum(device, rule, x, y, (rf_reduction){of_rows, 1, 0, sums.values});
    rowfit_ops_download(device, sums, values);
    for (size_t i = 0; values && i < sums.columns; i++)
        total += values[i];
    free(values);
    return total;
}

rowfit_status rowfit_ops_multiply(rowfit_device *device, float alpha, rowfit_buffer a, rowfit_turn a_turn,
                                  rowfit_buffer b, rowfit_turn b_turn, float beta, rowfit_buffer c)
{
    const rf_product product = {
        alpha, beta, a, b, c, a_turn == ROWFIT_TRANSPOSED, .transpose_b = b_turn == ROWFIT_TRANSPOSED};
    const rowfit_buffer left = transposed(a, product.transpose_a), right = transposed(b, product.transpose_b);
    if (RF_ACCEPTS(device, left.columns == right.rows && c.rows == left.rows && c.columns == right.columns, a, b, c))
        device->engine->backend->multiply(device->engine, &product);
    return rf_device_status(device);
}

rowfit_status rf_ops_multiply_symmetric(rowfit_device *device, float alpha, rowfit_buffer a, rowfit_buffer b,
                                        rowfit_buffer c)
{
    if (RF_ACCEPTS(device, true, a, b, c))
        device->engine->backend->multiply(
            device->engine, &(const rf_product){alpha, 0, a, b, c, .transpose_a = true, .is_symmetric = true});
    return rf_device_status(device);
}

rowfit_status rowfit_ops_gram(rowfit_device *device, float alpha, rowfit_buffer a, rowfit_turn turn, float beta,
                              rowfit_buffer c)
{
    const rf_product product = {
        alpha, beta, a, a, c, turn == ROWFIT_TRANSPOSED, .transpose_b = turn != ROWFIT_TRANSPOSED};
    if (RF_ACCEPTS(device, c.rows == c.columns && c.rows == transposed(a, product.transpose_a).rows, a, c))
        device->engine->backend->gram(device->engine, &product);
    return rf_device_status(device);
}

rowfit_status rowfit_ops_scale_rows(rowfit_device *device, rowfit_buffer from, rowfit_buffer factors, rowfit_buffer to)
{
    RF_ACCEPTS(device, is_alike(from, to) && is_vector(factors, from.rows), from, factors, to);
    return rf_ops_combine(device, (rf_formula){.rule = RF_RULE_PRODUCT}, from, rf_by_row(factors), to);
}

rowfit_status rowfit_ops_scale_columns(rowfit_device *device, rowfit_buffer from, rowfit_buffer factors,
                                       rowfit_buffer to)
{
    RF_ACCEPTS(device, is_alike(from, to) && is_vector(factors, from.columns), from, factors, to);
    return rf_ops_combine(device, (rf_formula){.rule = RF_RULE_PRODUCT}, from, rf_by_column(factors), to);
}

rowfit_status rowfit_ops_axpy(rowfit_device *device, float alpha, rowfit_buffer x, float beta, rowfit_buffer y)
{
    RF_ACCEPTS(device, is_alike(x, y) || is_vector(x, y.columns), x, y);
    const rf_map map = {{RF_RULE_AFFINE, alpha, .b = beta},
                        .x = x.rows == 1 ? rf_by_column(x) : rf_cells_of(x),
                        .y = beta != 0 ? rf_cells_of(y) : RF_NO_OPERAND};
    return rf_ops_map(device, map, y);
}

rowfit_status rowfit_ops_dot(rowfit_device *device, rowfit_buffer x, rowfit_buffer y, double *sum)
{
    if (RF_ACCEPTS(device, is_alike(x, y) && sum, x, y))
        *sum = rf_ops_total(device, RF_RULE_PRODUCT, x, rf_cells_of(y));
    return rf_device_status(device);
}

rowfit_status rowfit_ops_variances(rowfit_device *device, rowfit_buffer from, rowfit_buffer means,
                                   rowfit_buffer variances)
{
    if (!RF_ACCEPTS(device, is_vector(means, from.columns) && is_alike(means, variances), from, means, variances))
        return rf_device_status(device);
    float fraction = 1 / (float)from.rows;
    rf_ops_sum(device, RF_RULE_COPY, from, RF_NO_OPERAND, (rf_reduction){false, fraction, 0, means.values});
    return rf_ops_sum(device, RF_RULE_SQUARED_DIFFERENCE, from, rf_by_column(means),
                      (rf_reduction){false, fraction, 0, variances.values});
}

rowfit_status rowfit_ops_fill(rowfit_device *device, float value, rowfit_buffer to)
{
    return rf_ops_map(device, (rf_map){.formula = {RF_RULE_AFFINE, .c = value}}, to);
}

rowfit_status rowfit_ops_identity(rowfit_device *device, rowfit_buffer to)
{
    rowfit_ops_fill(device, 0, to);
    return rowfit_ops_fill(device, 1, rowfit_buffer_diagonal(to));
}

rowfit_status rowfit_ops_apply(rowfit_device *device, rowfit_function function, float parameter, rowfit_buffer from,
                               rowfit_buffer to)
{
    RF_ACCEPTS(device, is_alike(from, to) && (unsigned)function <= ROWFIT_SOFT_THRESHOLD, from, to);
    return rf_ops_combine(device, (rf_formula){(rf_rule)function, .a = parameter}, from, RF_NO_OPERAND, to);
}

rowfit_status rowfit_ops_draw(rowfit_device *device, rowfit_distribution distribution, float scale, rowfit_draw draw,
                              rowfit_buffer to)
{
    RF_ACCEPTS(device, (unsigned)distribution <= ROWFIT_EXPONENTIAL, to);
    return rf_ops_map(device, (rf_map){{(rf_rule)(RF_RULE_UNIFORM + distribution), .a = scale}, .draw = draw}, to);
}

rowfit_status rowfit_ops_add_noise(rowfit_device *device, rowfit_noise noise, float rate, rowfit_draw draw,
                                   rowfit_buffer from, rowfit_buffer to)
{
    RF_ACCEPTS(device, is_alike(from, to) && (unsigned)noise <= ROWFIT_GAUSSIAN && rate >= 0, from, to);
    return rf_ops_map(
        device, (rf_map){{(rf_rule)(RF_RULE_DROPOUT + noise), .a = rate}, .x = rf_cells_of(from), .draw = draw}, to);
}

rowfit_buffer rowfit_buffer_create(rowfit_device *device, size_t rows, size_t columns)
{
    if (rows == 0 || columns == 0 || rows > INT_MAX || columns > INT_MAX) {
        (void)rf_device_fail(device, ROWFIT_E_LIMIT, "a buffer has from 1 to %d rows and columns, not %zu and %zu",
                             INT_MAX, rows, columns);
        return (rowfit_buffer){0};
    }
    size_t stride = rf_dense_stride(columns);
    stride = RF_MIN(stride + (stride % CROWDED_STRIDE == 0 ? RF_LANES : 0), INT_MAX);
    /* Kernels read whole vectors, even at the end of a view. */
    const rowfit_buffer padded = {rf_device_allocate(device, rows * stride + RF_LANES, sizeof(float)), rows, stride,
                                  stride};
    if (!padded.values)
        return (rowfit_buffer){0};
    rowfit_ops_fill(device, 0, padded);
    return (rowfit_buffer){padded.values, rows, columns, stride};
}

rowfit_buffer rf_device_scratch(rowfit_device *device, size_t count)
{
    if (count > device->scratch.columns) {
        rowfit_buffer_free(device, device->scratch);
        device->scratch = rowfit_buffer_create(device, 1, count);
    }
    return rowfit_buffer_part(device->scratch, 0, 1, 0, count);
}
