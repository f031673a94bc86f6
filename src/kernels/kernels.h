/* The hot loops. Each is written once over vec.h and compiled for every kernel set; all sets give the same bits.
 * Rows are `stride` floats, a multiple of RF_LANES, padded with zeros. */
#ifndef RF_KERNELS_KERNELS_H
#define RF_KERNELS_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "base/machine.h"

enum { RF_LANES = 16 };

/* What gradient descent keeps for a row beside its factors. One update, with error e, is
 *   factors = decay * factors + step * e * (the other row's factors)
 *   bias = bias_decay * bias + bias_step * e */
typedef struct {
    float bias, bias_decay;
    float step, decay;
} rf_sgd_row;

/* Some users and some items, each numbered from 0. The error is (value - offset) * scale - biases - dot product. */
typedef struct {
    float *user_factors, *item_factors;
    rf_sgd_row *user_rows, *item_rows;
    size_t stride;
    float offset, scale;
    float bias_share;  /* bias_step / step. */
    float error_limit; /* An update takes a greater error as this. */
} rf_sgd_block;

/* A rating within a block. */
typedef struct {
    uint16_t user, item;
    float value;
} rf_sgd_cell;

/* A rating anywhere. */
typedef struct {
    uint32_t user, item;
    float value;
} rf_triple;

typedef struct {
    /* out[i] = x . row i */
    void (*dot_rows)(const float *x, const float *rows, size_t stride, size_t count, float *out);
    /* out[i] = x[i] . y[i] */
    void (*dot_pairs)(const float *const *x, const float *const *y, size_t stride, size_t count, float *out);
    /* The three sgd kernels return the sum of their squared errors. docs/mf.md has their formulas.
     * Quads: every four cells have one user and four items, and make one update. */
    double (*sgd_quads)(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count);
    /* Any cells, in fours: four errors, and later their four updates. */
    double (*sgd_cells)(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count);
    /* One rating after another. */
    double (*sgd_triples)(const rf_sgd_block *block, const rf_triple *triples, size_t count);
    /* Sets a bit for each of 64 * `words` bytes that is `separator`, a double quote or below a space. */
    void (*mark_text)(const char *text, size_t words, char separator, uint64_t *marks);
} rf_kernels;

/* `isa` is one that the machine has. */
const rf_kernels *rf_kernels_for(rf_isa isa);

#endif
