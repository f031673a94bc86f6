/* Stochastic gradient descent on pairs of rows. */
#ifndef RF_KERNELS_SGD_H
#define RF_KERNELS_SGD_H

#include <math.h>

#include "kernels/dot.h"

RF_INLINE float sgd_error(const rf_sgd_block *block, size_t user, size_t item, float value, float product)
{
    float biases = block->user_rows[user].bias + block->item_rows[item].bias;
    return fmaf(value - block->offset, block->scale, -biases) - product;
}

/* Both rows move from their old values. */
RF_INLINE void sgd_update(const rf_sgd_block *block, size_t stride, size_t user, size_t item, float error)
{
    rf_sgd_row *u = block->user_rows + user, *i = block->item_rows + item;
    float *p = block->user_factors + user * stride, *q = block->item_factors + item * stride;
    float user_move = u->step * error, item_move = i->step * error;
    rf_vec user_decay = rf_splat(u->decay), item_decay = rf_splat(i->decay);
    u->bias = fmaf(user_move, block->bias_share, u->bias_decay * u->bias);
    i->bias = fmaf(item_move, block->bias_share, i->bias_decay * i->bias);
    for (size_t at = 0; at < stride; at += RF_LANES) {
        rf_vec old_p = rf_load(p + at), old_q = rf_load(q + at);
        rf_store(p + at, rf_fma(rf_splat(user_move), old_q, rf_mul(user_decay, old_p)));
        rf_store(q + at, rf_fma(rf_splat(item_move), old_p, rf_mul(item_decay, old_q)));
    }
}

RF_INLINE float sgd_one(const rf_sgd_block *block, size_t stride, size_t user, size_t item, float value)
{
    float product = dot(block->user_factors + user * stride, block->item_factors + item * stride, stride);
    float error = sgd_error(block, user, item, value, product);
    sgd_update(block, stride, user, item, error);
    return error;
}

RF_INLINE double sgd_cells_of(const rf_sgd_block *shared, size_t stride, const rf_sgd_cell *cells, size_t count)
{
    const rf_sgd_block block = *shared;
    size_t part = count / 4;
    float squares[4] = {0};
    for (size_t at = 0; at < part; at++) {
        const float *p[4], *q[4];
        rf_sgd_cell cell[4];
        float errors[4];
        for (int j = 0; j < 4; j++) {
            cell[j] = cells[j * part + at];
            p[j] = block.user_factors + cell[j].user * stride;
            q[j] = block.item_factors + cell[j].item * stride;
        }
        dot4(p, q, stride, errors);
        for (int j = 0; j < 4; j++)
            errors[j] = sgd_error(&block, cell[j].user, cell[j].item, cell[j].value, errors[j]);
        for (int j = 0; j < 4; j++)
            squares[j] = fmaf(errors[j], errors[j], squares[j]);
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            sgd_update(&block, stride, cell[j].user, cell[j].item, errors[j]);
    }
    double total = (double)squares[0] + squares[1] + squares[2] + squares[3];
    for (size_t at = 4 * part; at < count; at++) {
        double error = sgd_one(&block, stride, cells[at].user, cells[at].item, cells[at].value);
        total += error * error;
    }
    return total;
}

static double sgd_cells(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count)
{
    switch (block->stride) {
    case 16:
        return sgd_cells_of(block, 16, cells, count);
    case 32:
        return sgd_cells_of(block, 32, cells, count);
    case 64:
        return sgd_cells_of(block, 64, cells, count);
    default:
        return sgd_cells_of(block, block->stride, cells, count);
    }
}

static double sgd_triples(const rf_sgd_block *block, const rf_triple *triples, size_t count)
{
    double total = 0;
    for (size_t at = 0; at < count; at++) {
        double error = sgd_one(block, block->stride, triples[at].user, triples[at].item, triples[at].value);
        total += error * error;
    }
    return total;
}

#endif
