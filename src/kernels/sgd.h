/* Stochastic gradient descent on pairs of rows. */
#ifndef RF_KERNELS_SGD_H
#define RF_KERNELS_SGD_H

#include <math.h>

#include "kernels/dot.h"

RF_INLINE float sgd_error(const rf_sgd_block *block, size_t user, size_t item, float value, float product)
{
    return (value - block->offset) * block->scale - block->user_rows[user].bias - block->item_rows[item].bias - product;
}

RF_INLINE double sgd_total(rf_four squares)
{
    return (double)squares[0] + squares[1] + squares[2] + squares[3];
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

/* The user's row is loaded and stored once for four ratings. Their items differ, so all move from their old values. */
RF_INLINE rf_four sgd_quad(const rf_sgd_block *block, size_t stride, const rf_sgd_cell *c)
{
    rf_sgd_row *u = block->user_rows + c->user, *i[4];
    float *p = block->user_factors + c->user * stride, *q[4];
    for (int j = 0; j < 4; j++) {
        i[j] = block->item_rows + c[j].item;
        q[j] = block->item_factors + c[j].item * stride;
    }
    rf_four values = {c[0].value, c[1].value, c[2].value, c[3].value};
    rf_four item_biases = {i[0]->bias, i[1]->bias, i[2]->bias, i[3]->bias};
    rf_four errors = (values - block->offset) * block->scale - u->bias - item_biases -
                     dot4((const float *[]){p, p, p, p}, (const float *[]){q[0], q[1], q[2], q[3]}, stride);

    rf_four moves = errors * u->step;
    float decay = u->decay * u->decay, bias_decay = u->bias_decay * u->bias_decay;
    rf_vec user_decay = rf_splat(decay * decay), user_moves[4], item_moves[4], item_decays[4];
    u->bias = fmaf((moves[0] + moves[2]) + (moves[1] + moves[3]), block->bias_share, bias_decay * bias_decay * u->bias);
    for (int j = 0; j < 4; j++) {
        float move = i[j]->step * errors[j];
        user_moves[j] = rf_splat(moves[j]);
        item_moves[j] = rf_splat(move);
        item_decays[j] = rf_splat(i[j]->decay);
        i[j]->bias = fmaf(move, block->bias_share, i[j]->bias_decay * i[j]->bias);
    }
    for (size_t at = 0; at < stride; at += RF_LANES) {
        rf_vec old_p = rf_load(p + at), new_p = rf_mul(user_decay, old_p);
        for (int j = 0; j < 4; j++) {
            rf_vec old_q = rf_load(q[j] + at);
            new_p = rf_fma(user_moves[j], old_q, new_p);
            rf_store(q[j] + at, rf_fma(item_moves[j], old_p, rf_mul(item_decays[j], old_q)));
        }
        rf_store(p + at, new_p);
    }
    return errors;
}

RF_INLINE double sgd_quads_of(const rf_sgd_block *shared, size_t stride, const rf_sgd_cell *cells, size_t count)
{
    const rf_sgd_block block = *shared;
    rf_four squares = {0};
    for (const rf_sgd_cell *c = cells; c < cells + count; c += 4) {
        rf_four errors = sgd_quad(&block, stride, c);
        squares += errors * errors;
    }
    return sgd_total(squares);
}

RF_INLINE double sgd_cells_of(const rf_sgd_block *shared, size_t stride, const rf_sgd_cell *cells, size_t count)
{
    const rf_sgd_block block = *shared;
    const rf_sgd_row *u = block.user_rows, *i = block.item_rows;
    const rf_sgd_cell *c = cells;
    rf_four squares = {0};
    for (; c < cells + count / 4 * 4; c += 4) {
        const float *p[4], *q[4];
        for (int j = 0; j < 4; j++) {
            p[j] = block.user_factors + c[j].user * stride;
            q[j] = block.item_factors + c[j].item * stride;
        }
        rf_four values = {c[0].value, c[1].value, c[2].value, c[3].value};
        rf_four user_biases = {u[c[0].user].bias, u[c[1].user].bias, u[c[2].user].bias, u[c[3].user].bias};
        rf_four item_biases = {i[c[0].item].bias, i[c[1].item].bias, i[c[2].item].bias, i[c[3].item].bias};
        rf_four errors = (values - block.offset) * block.scale - user_biases - item_biases - dot4(p, q, stride);
        squares += errors * errors;
        __asm__ volatile("" ::: "memory"); /* Computing the addresses again is cheaper than spilling sixteen of them. */
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            sgd_update(&block, stride, c[j].user, c[j].item, errors[j]);
    }
    double total = sgd_total(squares);
    for (; c < cells + count; c++) {
        double error = sgd_one(&block, stride, c->user, c->item, c->value);
        total += error * error;
    }
    return total;
}

/* Short rows get their own unrolled copy of a loop. */
#define SGD_BY_STRIDE(loop, block, cells, count)             \
    ((block)->stride == 16   ? loop(block, 16, cells, count) \
     : (block)->stride == 32 ? loop(block, 32, cells, count) \
     : (block)->stride == 64 ? loop(block, 64, cells, count) \
                             : loop(block, (block)->stride, cells, count))

static double sgd_quads(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count)
{
    return SGD_BY_STRIDE(sgd_quads_of, block, cells, count);
}

static double sgd_cells(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count)
{
    return SGD_BY_STRIDE(sgd_cells_of, block, cells, count);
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
