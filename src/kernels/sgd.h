/* Stochastic gradient descent on pairs of rows. */
#ifndef RF_KERNELS_SGD_H
#define RF_KERNELS_SGD_H

#include <math.h>

#include "kernels/dot.h"

/* Both rows move from their old values. */
RF_INLINE void sgd_update(const rf_sgd_block *block, size_t stride, size_t user, size_t item, float error)
{
    rf_sgd_row *u = block->user_rows + user, *i = block->item_rows + item;
    float *p = block->user_factors + user * stride, *q = block->item_factors + item * stride;
    float user_move = u->step * error, item_move = i->step * error;
    rf_vec user_decay = rf_splat(u->decay), item_decay = rf_splat(i->decay);
    u->bias = fmaf(user_move, block->bias_fraction, u->bias_decay * u->bias);
    i->bias = fmaf(item_move, block->bias_fraction, i->bias_decay * i->bias);
    for (size_t at = 0; at < stride; at += RF_LANES) {
        rf_vec old_p = rf_load(p + at), old_q = rf_load(q + at);
        rf_store(p + at, rf_fma(rf_splat(user_move), old_q, rf_mul(user_decay, old_p)));
        rf_store(q + at, rf_fma(rf_splat(item_move), old_p, rf_mul(item_decay, old_q)));
    }
}

RF_INLINE float sgd_one(const rf_sgd_block *block, size_t stride, size_t user, size_t item, float value)
{
    float product = dot(block->user_factors + user * stride, block->item_factors + item * stride, stride);
    float error =
        (value - block->offset) * block->scale - block->user_rows[user].bias - block->item_rows[item].bias - product;
    sgd_update(block, stride, user, item, rf_clamp4((rf_four){error}, block->error_limit)[0]);
    return error;
}

/* In a quad, all four cells have one user. */
RF_INLINE rf_four sgd_errors(const rf_sgd_block *block, size_t stride, const rf_sgd_cell *c, bool quad)
{
    const rf_sgd_row *u[4], *i[4];
    const float *p[4], *q[4];
    for (int j = 0; j < 4; j++) {
        size_t user = c[quad ? 0 : j].user;
        u[j] = block->user_rows + user;
        i[j] = block->item_rows + c[j].item;
        p[j] = block->user_factors + user * stride;
        q[j] = block->item_factors + c[j].item * stride;
    }
    rf_four values = {c[0].value, c[1].value, c[2].value, c[3].value};
    rf_four user_biases = {u[0]->bias, u[1]->bias, u[2]->bias, u[3]->bias};
    rf_four item_biases = {i[0]->bias, i[1]->bias, i[2]->bias, i[3]->bias};
    return (values - block->offset) * block->scale - user_biases - item_biases - dot4(p, q, stride);
}

/* The user's row is loaded and stored once for four ratings. Their items differ, so all move from their old values. */
RF_INLINE void sgd_update_quad(const rf_sgd_block *block, size_t stride, const rf_sgd_cell *c, rf_four errors)
{
    rf_sgd_row *u = block->user_rows + c->user;
    float *p = block->user_factors + c->user * stride, *q[4];
    rf_four moves = errors * u->step;
    float decay = u->decay * u->decay, bias_decay = u->bias_decay * u->bias_decay;
    rf_vec user_decay = rf_splat(decay * decay), user_moves[4], item_moves[4], item_decays[4];
    u->bias =
        fmaf((moves[0] + moves[2]) + (moves[1] + moves[3]), block->bias_fraction, bias_decay * bias_decay * u->bias);
#pragma GCC unroll 4
    for (int j = 0; j < 4; j++) {
        rf_sgd_row *i = block->item_rows + c[j].item;
        float move = i->step * errors[j];
        q[j] = block->item_factors + c[j].item * stride;
        user_moves[j] = rf_splat(moves[j]);
        item_moves[j] = rf_splat(move);
        item_decays[j] = rf_splat(i->decay);
        i->bias = fmaf(move, block->bias_fraction, i->bias_decay * i->bias);
    }
    for (size_t at = 0; at < stride; at += RF_LANES) {
        rf_vec old_p = rf_load(p + at), new_p = rf_mul(user_decay, old_p);
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) {
            rf_vec old_q = rf_load(q[j] + at);
            new_p = rf_fma(user_moves[j], old_q, new_p);
            rf_store(q[j] + at, rf_fma(item_moves[j], old_p, rf_mul(item_decays[j], old_q)));
        }
        rf_store(p + at, new_p);
    }
}

/* Takes cells in fours. Each four's errors are computed before the four before it are applied, so that the wait for
 * one overlaps the work of the other. */
RF_INLINE double sgd_fours(const rf_sgd_block *shared, size_t stride, const rf_sgd_cell *c, size_t count, bool quads)
{
    enum { ROWS_EARLY = 12, USER_AHEAD = 32, CELLS_AHEAD = 64 };
    const rf_sgd_block block = *shared; /* A copy that stores to the rows cannot alias. */
    rf_four squares = {0}, errors = count >= 4 ? sgd_errors(&block, stride, c, quads) : squares;
    for (; count >= 4; count -= 4, c += 4) {
        if (quads && count > CELLS_AHEAD) {
            __builtin_prefetch(c + CELLS_AHEAD);
            __builtin_prefetch(block.user_rows + c[USER_AHEAD].user, 1);
            for (size_t at = 0; at < stride; at += RF_LANES)
                __builtin_prefetch(block.user_factors + c[USER_AHEAD].user * stride + at, 1);
        }
        for (int j = 0; j < 4 && count >= ROWS_EARLY + 4; j++) {
            for (size_t at = 0; at < stride; at += RF_LANES) {
                __builtin_prefetch(block.item_factors + c[ROWS_EARLY + j].item * stride + at, 1);
                if (!quads)
                    __builtin_prefetch(block.user_factors + c[ROWS_EARLY + j].user * stride + at, 1);
            }
        }
        rf_four next = count >= 8 ? sgd_errors(&block, stride, c + 4, quads) : errors;
        __asm__ volatile("" ::: "memory"); /* Computing the addresses again is cheaper than spilling them. */
        squares += errors * errors;
        errors = rf_clamp4(errors, block.error_limit);
        if (quads) {
            sgd_update_quad(&block, stride, c, errors);
        } else {
#pragma GCC unroll 4
            for (int j = 0; j < 4; j++)
                sgd_update(&block, stride, c[j].user, c[j].item, errors[j]);
        }
        errors = next;
    }
    double total = (double)squares[0] + squares[1] + squares[2] + squares[3];
    for (; !quads && count > 0; count--, c++) {
        double error = sgd_one(&block, stride, c->user, c->item, c->value);
        total += error * error;
    }
    return total;
}

/* Short rows get their own unrolled copy of the loop. */
RF_INLINE double sgd_by_stride(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count, bool quads)
{
    switch (block->stride) {
    case 16:
        return sgd_fours(block, 16, cells, count, quads);
    case 32:
        return sgd_fours(block, 32, cells, count, quads);
    case 64:
        return sgd_fours(block, 64, cells, count, quads);
    default:
        return sgd_fours(block, block->stride, cells, count, quads);
    }
}

static double sgd_quads(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count)
{
    return sgd_by_stride(block, cells, count, true);
}

static double sgd_cells(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count)
{
    return sgd_by_stride(block, cells, count, false);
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
