/* The hot loops. Each is written once over vec.h and compiled for every kernel set; all sets give the same bits.
 * Rows are `stride` floats, a multiple of RF_LANES, padded with zeros. */
#ifndef RF_KERNELS_KERNELS_H
#define RF_KERNELS_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include <rowfit/matrix.h>

#include "base/machine.h"
#include "kernels/formulas.h"

enum { RF_LANES = 16, RF_FEW_KEYS = 32, RF_LISTS_AHEAD = 16, RF_INT8_LANES = 32 };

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
    float bias_fraction; /* bias_step / step. */
    float error_limit;   /* An update takes a greater error as this. */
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

/* Some rows of a sparse array. */
typedef struct {
    const uint64_t *starts;
    const uint32_t *indices;
    const float *values;
    size_t cells; /* Of the whole array. */
    const uint32_t *picks;
    size_t count;
} rf_sparse_rows;

typedef struct {
    uint32_t lane;
    float weight;
} rf_listed;

#define RF_LISTED UINT32_MAX

/* `stride` weights for each feature. Without `places`, feature j has row j of `full`. With them it has row places[j],
 * or if that is RF_LISTED, zeros but for the items of `listed` from starts[j] up to starts[j + 1]. */
typedef struct {
    size_t stride;
    float *full;
    uint32_t *places;
    uint64_t *starts;
    rf_listed *listed;
} rf_weights;

/* A feature's weights: one for every label, padded to whole vectors, or `count` for the labels that follow the room for
 * `capacity` of them. A zeroed row is sparse and empty. */
typedef struct {
    float *weights;
    uint32_t count, capacity;
} rf_weight_row;

#define RF_FULL_ROW UINT32_MAX /* As the capacity. */

/* They ascend. NULL in a full row. */
static inline uint16_t *rf_weight_row_labels(rf_weight_row row)
{
    return row.capacity == RF_FULL_ROW || row.capacity == 0 ? NULL : (uint16_t *)(row.weights + row.capacity);
}

/* A vector is `scale` times its integers, plus a residual. */
typedef struct {
    float scale;
    float length, residual; /* At least the lengths of the rounded vector and of the residual. */
} rf_rounding;

/* The greatest of some scores, and the first place where it stands. */
typedef struct {
    float best;
    uint32_t place;
} rf_top;

/* What one tag scores after another. Rows are `width` floats, with minus infinity for padding and forbidden steps. */
typedef struct {
    size_t tags, width;
    float *forward;  /* Row i: each tag after tag i. Row `tags`: each tag at the start. */
    float *backward; /* Row i: each tag before tag i. Row `tags`: each tag at the end. */
} rf_chain;

/* A row of factors, and the value that goes with it in a least-squares problem. */
typedef struct {
    uint32_t row;
    float value;
} rf_term;

/* (gram + ridge * I + sum of weight * q q') x = pull + sum of target * q, over some terms, where q is a term's row.
 * Its weight is weight[0] + weight[1] * value, and its target likewise. */
typedef struct {
    const float *rows, *gram; /* `gram` has `columns` rows, or is NULL. */
    const float *pull;        /* May be NULL. The objective that the solver returns holds only without it. */
    size_t columns, stride;
    float ridge, weight[2], target[2];
} rf_system;

enum { RF_SOLVED_TOGETHER = 6, RF_SOLVER_ROWS = 3 };

/* One x of a system, and its terms. */
typedef struct {
    const rf_term *terms;
    size_t count;
    float *x;
    double objective; /* Set by the solver. With the system as A x = b: x'Ax - 2 b'x plus the sum of the targets. */
} rf_unknown;

/* Makes floats of 16 bits into the same values in 32. */
typedef void rf_widening(const uint16_t *halves, size_t count, float *out);

typedef struct {
    /* out[i] = x . row i */
    void (*dot_rows)(const float *x, const float *rows, size_t stride, size_t count, float *out);
    /* out[i] = x[i] . y[i] */
    void (*dot_pairs)(const float *const *x, const float *const *y, size_t stride, size_t count, float *out);
    /* out[p] = x . row p, for each of the picks. `x` is not padded. Meanwhile as many floats are fetched from
     * `later`. */
    void (*dot_picked)(const float *x, size_t columns, const float *rows, const uint32_t *picks, size_t count,
                       float *out, const float *later);
    /* out[i] = x . row i as one chain of fused multiply-adds, as a lane of tile_products() has it. */
    void (*dot_chains)(const float *x, const float *const *rows, size_t columns, size_t count, float *out);

    /* out[i] = x . row i, which fits. `stride` is a multiple of RF_INT8_LANES. */
    void (*dot_int8)(const int16_t *x, const int8_t *rows, size_t stride, size_t count, int32_t *out);

    /* The three sgd kernels return the sum of their squared errors. docs/methods/mf.md has their formulas.
     * Quads: every four cells have one user and four items, and make one update. */
    double (*sgd_quads)(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count);
    /* Any cells, in fours: four errors, and later their four updates. */
    double (*sgd_cells)(const rf_sgd_block *block, const rf_sgd_cell *cells, size_t count);
    /* One rating after another. */
    double (*sgd_triples)(const rf_sgd_block *block, const rf_triple *triples, size_t count);

    /* Row i of `out`, `stride` wide, is picked row i times the weights: in each lane, one chain of fused
     * multiply-adds in the order of the cells. A zero weight leaves a chain as it is, so the layout changes no bit. */
    void (*sparse_products)(const rf_sparse_rows *rows, const rf_weights *weights, float *out);
    /* The same for dense rows, given as pointers, and `tiles` tiles, each of RF_LANES weights for every column. */
    void (*tile_products)(const float *const *rows, size_t count, size_t columns, const float *weights, size_t tiles,
                          float *const *out);
    /* Lane by lane, the squared distance of scales[i] * rows[i] from one tile. */
    void (*tile_distances)(const float *const *rows, const float *scales, size_t count, size_t columns,
                           const float *tile, float *const *out);
    /* For each of `count` rows, `width` wide, the top of row + bias. */
    void (*best_of_rows)(const float *rows, size_t count, size_t width, const float *bias, rf_top *tops);
    /* Makes each row scales[i] * row + bias, and finds its greatest. */
    void (*add_bias)(float *const *rows, const float *scales, size_t count, size_t width, const float *bias,
                     float *maxima);
    /* Of the scores from `begin` up to `end`, in whole vectors: the greatest; and a list of the places of those that
     * are at least `floor`, whose length it returns. */
    float (*greatest_of)(const float *scores, size_t begin, size_t end);
    size_t (*list_reaching)(const float *scores, size_t begin, size_t end, float floor, uint32_t *places);
    /* The same list of `width` scores, given the greatest of each of RF_LANES groups of them. */
    size_t (*list_in_groups)(const float *scores, size_t width, const float *maxima, size_t group_width, float floor,
                             uint32_t *places);
    /* Row i of `out`, `width` wide, is the sum of the rows of `weights` that list i picks, each times its value. There
     * is a list, and all are alike: dense, sparse, or with no `values`, which are then 1. `stride` may also be 4 or 8.
     */
    void (*sum_lists)(const float *weights, size_t stride, size_t width, const rowfit_vector *lists, size_t count,
                      float *out);
    /* The same sums, bit for bit, of rows that may be sparse. */
    void (*sum_sparse_lists)(const rf_weight_row *rows, size_t width, const rowfit_vector *lists, size_t count,
                             float *out);

    /* As sum_lists(), for `count` lists of `terms` rows each, and weights whose sums fit in 16 bits. RF_LISTS_AHEAD
     * more lists follow, which are fetched meanwhile. */
    void (*sum_int16)(const int16_t *weights, size_t stride, const uint32_t *const *lists, size_t terms, size_t count,
                      float *out);
    /* The tags with the greatest sum of steps and `scores`, which have a row a token and are overwritten. Of equals,
     * the one with the lowest last tag wins, and so on backwards. `guesses`, unless NULL, only save time where they are
     * right. */
    void (*best_path)(const rf_chain *chain, float *scores, size_t length, const uint32_t *guesses, uint32_t *path);
    /* out[i] = the formula of x[i] and y[i], in column first + i. `out` may be either. */
    void (*map_cells)(const rf_formula *formula, const float *x, const float *y, uint32_t first, uint32_t count,
                      float *out);
    /* Improves each of up to RF_SOLVED_TOGETHER unknowns by up to `steps` steps of conjugate gradients, given room
     * for RF_SOLVER_ROWS more rows for each. No result depends on which are solved together. */
    void (*solve_systems)(const rf_system *system, rf_unknown *unknowns, size_t count, size_t steps, float *workspace);
    /* The sum of value * dense[row] over some terms; and dense[row] += factor * value. */
    float (*dot_terms)(const rf_term *terms, size_t count, const float *dense);
    void (*scatter_terms)(const rf_term *terms, size_t count, float factor, float *dense);
    /* Rows `top` up to top + RF_LANES of the Gram matrix of `count` rows. They are `stride` apart in `out`, and only
     * the columns up to top + RF_LANES are written. */
    void (*gram_band)(const float *rows, size_t stride, size_t count, size_t top, float *out);
    /* Makes each of `count` rows, `width` wide and at most 32, row * scales[i] + biases[i]. Then lanes[i] has a bit
     * for each lane that is at least its floor. */
    void (*lanes_reaching)(float *const *rows, const float *scales, const float *biases, size_t count, size_t width,
                           const float *floors, uint32_t *lanes);

    /* The rest take runs of any length. These two sum in double precision. */
    double (*wide_dot)(const float *x, const float *y, size_t count);
    double (*wide_distance)(const float *x, const float *y, size_t count); /* Squared. */
    /* The squared distance of x * scale from y, in single precision. Meanwhile as many floats are fetched from `later`.
     */
    float (*distance)(const float *x, float scale, const float *y, size_t count, const float *later);
    /* The greatest |x[i]|, and out[i] = x[i] * factor, rounded to the nearest integer, which fits. */
    float (*peak_of)(const float *x, size_t count);
    void (*round_to_int16)(const float *x, size_t count, float factor, int16_t *out);

    rf_widening *widen_float16, *widen_bfloat16;

    /* peaks[i] = max(peaks[i], |x[i]|) */
    void (*raise_peaks)(const float *x, size_t count, float *peaks);
    /* sums[i] += x[i] * weight * scales[i], rounded to the nearest integer, which is below 2^62. Meanwhile as many
     * floats are fetched from `later`. */
    void (*add_fixed)(const float *x, double weight, const double *scales, size_t count, int64_t *sums,
                      const float *later);
    /* The sum of the squares of such integers, and out[i] = sums[i] * factor. */
    double (*fixed_square)(const int64_t *sums, size_t count);
    void (*from_fixed)(const int64_t *sums, size_t count, double factor, float *out);
    /* products[i] = max(squares[i] + square - 2 * products[i], 0) */
    void (*products_to_distances)(float *products, const float *squares, float square, size_t count);
    /* Makes each x[i], which is not negative, at most limits[i]. Returns the sum of x[i] * scale, each below 2^31 and
     * truncated, and leaves the greatest x[i] in `*peak`. `limits` may be `x`. */
    uint64_t (*limit_and_weigh)(float *x, const float *limits, size_t count, float scale, float *peak);

    /* Row i of `out` gains vectors[p][i] times row p of `factors`, for each p in order. Both are `width` wide.
     * Meanwhile `count` more vectors, which follow in the list, are fetched. */
    void (*add_outer_products)(const float *const *vectors, size_t count, size_t dim, const float *factors,
                               size_t width, float *out);
    /* In double precision: the sum of a run, and sums[i] += weight * x[i]. */
    double (*wide_total)(const float *x, size_t count);
    void (*add_wide)(const float *x, double weight, size_t count, double *sums);

    /* Counts, for each of up to RF_FEW_KEYS keys, those below it and those equal to it. All arrays are that long. */
    void (*rank_keys)(const int32_t *keys, size_t count, int32_t *below, int32_t *equal);
    /* Sets a bit for each of 64 * `words` bytes that is `separator`, a double quote or below a space. */
    void (*mark_text)(const char *text, size_t words, char separator, uint64_t *marks);
} rf_kernels;

/* `isa` is one that the machine has. */
const rf_kernels *rf_kernels_for(rf_isa isa);

#endif
