/* What a back end does. The front has checked every shape, and none is empty. The CUDA module compiles this too. */
#ifndef RF_OPS_BACKEND_H
#define RF_OPS_BACKEND_H

#include <stdbool.h>
#include <stdio.h>

#include <Random123/philox.h>
#include <rowfit/ops.h>

#include "kernels/formulas.h"

/* A cell is at values[row * row_step + column * column_step], where the second step is 0 or 1. NULL reads as zeros. */
typedef struct {
    const float *values;
    size_t row_step, column_step;
} rf_operand;

/* A formula at every place of a shape. */
typedef struct {
    rf_formula formula;
    size_t rows, columns;
    rf_operand x, y;
    const uint32_t *x_rows; /* On the device: the row of x for each row. Or NULL, as it is in a sum. */
    rowfit_draw draw;
    uint32_t stream; /* It keeps two uses of one rule apart. */
} rf_map;

RF_HOST_DEVICE rf_formula rf_formula_of_row(const rf_map *map, size_t row)
{
    enum { OPS_PURPOSES = 1 << 16 }; /* Above every rf_purpose. */
    rf_formula formula = map->formula;
    if (formula.rule >= RF_RULE_UNIFORM) {
        const uint64_t number = map->draw.first_row + row, seed = map->draw.seed;
        const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
        const philox4x32_ctr_t counter = {{map->draw.round, (uint32_t)number, (uint32_t)(number >> 32),
                                           (map->stream + 1) * OPS_PURPOSES + (uint32_t)formula.rule}};
        const philox4x32_ctr_t drawn = philox4x32(counter, key);
        formula.keys[0] = drawn.v[0];
        formula.keys[1] = drawn.v[1];
    }
    return formula;
}

/* out[i] = alpha * (the sum of row or column i, in double precision) + beta * out[i] */
typedef struct {
    bool of_rows;
    float alpha, beta;
    float *out;
} rf_reduction;

RF_HOST_DEVICE void rf_reduction_put(const rf_reduction *sums, size_t index, double sum)
{
    sums->out[index] = (float)(sums->alpha * sum + (sums->beta != 0 ? (double)sums->beta * sums->out[index] : 0));
}

/* Applies a formula that draws nothing to some cells, in place, and measures each column of the result. */
typedef struct {
    rf_formula formula;
    rowfit_buffer cells;
    rf_reduction zeros;             /* It counts them. */
    rowfit_buffer means, variances; /* Both may be empty. */
} rf_activation;

/* c = alpha a b + beta c */
typedef struct {
    float alpha, beta;
    rowfit_buffer a, b, c;
    bool transpose_a, transpose_b;
    bool is_upper;     /* A hint for gram: a is square, with zeros below its diagonal. */
    bool is_symmetric; /* A hint for multiply, with a beta of 0: so is c. */
} rf_product;

/* L, where a symmetric matrix was L L', and room of the same shape for the transpose of its inverse. */
typedef struct {
    rowfit_buffer lower, inverse;
} rf_cholesky;

/* Replaces `rows` by their product with the lower half of `factor`, or with its transpose, or with the inverse of
 * either. Unless it inverts, the factor is as the back end made it. */
typedef struct {
    rowfit_buffer factor, rows;
    bool transposes, inverts;
    bool is_identity;      /* A hint, with both of those: `rows` is the identity. */
    rowfit_buffer inverse; /* A hint, or empty: this and the factor are as `factor_and_invert` left them. */
} rf_triangular;

/* Compressed sparse rows on the device, with fewer than 2^31 cells. */
typedef struct {
    size_t rows, columns, cells;
    uint32_t *starts, *indices;
    float *values;
} rf_sparse_buffer;

/* The mean and the variance of a sparse row, zeros included. */
RF_HOST_DEVICE void rf_sparse_moments(const rf_sparse_buffer *from, size_t row, float *mean, float *variance)
{
    const uint32_t begin = from->starts[row], end = from->starts[row + 1];
    double sum = 0;
    for (uint32_t at = begin; at < end; at++)
        sum += from->values[at];
    const double count = (double)from->columns, centre = sum / count;
    double squares = (count - (end - begin)) * centre * centre;
    for (uint32_t at = begin; at < end; at++)
        squares += (from->values[at] - centre) * (from->values[at] - centre);
    *mean = (float)centre;
    *variance = (float)(squares / count);
}

/* How k-means compares dense rows. */
typedef struct {
    size_t columns;
    const float *origin; /* Any point among them. */
    bool cosine;
} rf_metric;

/* Rows or centroids of k-means, with no gaps between them. */
typedef struct {
    size_t count;
    float *values;
    double *terms; /* Under cosine, what each is multiplied by; otherwise what a row adds to its squared distances. */
    /* `round_rows` fills in the rest. */
    uint16_t *halves; /* With rf_half_stride() for each. */
    float *lengths, *biases;
} rf_half_rows;

RF_HOST_DEVICE size_t rf_half_stride(size_t columns)
{
    return (columns + 15) / 16 * 16;
}

typedef struct {
    rf_metric metric;
    rf_half_rows rows, centroids;
    uint16_t *products; /* Room for a row of rf_half_stride() of the centroids, for each row. */
    uint32_t *labels;   /* Receives what the CPU's search would give. */
} rf_nearest;

/* `rows` runs of `size` bytes, between the caller's memory and the device's. */
typedef struct {
    void *to;
    const void *from;
    size_t to_step, from_step, size, rows;
} rf_copy;

enum { RF_STAGE_BYTES = 4 << 20 };

/* The first member of each back end's own struct. A function that fails fills in `failure`. */
typedef struct rf_engine {
    const struct rf_backend *backend;
    rowfit_error failure;
    char name[256];
} rf_engine;

static inline void rf_fail_to_factor(rf_engine *engine)
{
    if (engine->failure.status == ROWFIT_OK) {
        engine->failure.status = ROWFIT_E_DIVERGED;
        snprintf(engine->failure.message, sizeof engine->failure.message, "a matrix is not positive definite");
    }
}

typedef struct rf_backend {
    void (*close)(rf_engine *engine);
    void (*wait)(rf_engine *engine);
    /* NULL if its memory is the caller's own. */
    size_t (*free_bytes)(rf_engine *engine);
    void *(*allocate)(rf_engine *engine, size_t bytes);
    void (*release)(rf_engine *engine, void *buffer);
    /* It has read the caller's memory when it returns, though the device may not have the copy yet. */
    void (*upload)(rf_engine *engine, const rf_copy *copy);
    /* Gives RF_STAGE_BYTES of memory, or NULL after a failure. The next upload, if it is from there, needs no copy by
     * this thread. The CPU has no such function. */
    void *(*next_stage)(rf_engine *engine);
    /* It waits. */
    void (*download)(rf_engine *engine, const rf_copy *copy);
    void (*map)(rf_engine *engine, const rf_map *map, rowfit_buffer out);
    void (*sum)(rf_engine *engine, const rf_map *map, const rf_reduction *sums);
    /* All in one pass. NULL if that is no faster than a map and three sums. */
    void (*activate)(rf_engine *engine, const rf_activation *job);
    void (*multiply)(rf_engine *engine, const rf_product *product);
    /* b is a, with the opposite transposition. */
    void (*gram)(rf_engine *engine, const rf_product *product);
    void (*triangular)(rf_engine *engine, const rf_triangular *job);
    /* Unless the factor exists and is finite, it calls rf_fail_to_factor(), at the latest when it next waits. A NaN or
     * an infinity anywhere in the lower half ends up on the diagonal. */
    void (*factor)(rf_engine *engine, rowfit_buffer a);
    /* The same, with the inverse, and with zeros in the other half of each. NULL unless products with the inverse are
     * faster than solving. */
    void (*factor_and_invert)(rf_engine *engine, rf_cholesky factor);
    /* `a` takes the place of the product's own, and has a cell. Nothing is transposed. */
    void (*multiply_sparse)(rf_engine *engine, const rf_sparse_buffer *a, const rf_product *product);
    void (*sparse_moments)(rf_engine *engine, const rf_sparse_buffer *from, float *means, float *variances);
    /* For k-means. The CPU has a search of its own, and neither of these. */
    void (*round_rows)(rf_engine *engine, const rf_half_rows *rows, const rf_metric *metric);
    void (*find_nearest)(rf_engine *engine, const rf_nearest *job);
} rf_backend;

/* What the CUDA module exports. The number in its name changes with this header. */
#define RF_CUDA_SYMBOL rowfit_cuda_open_3
typedef rowfit_status rf_cuda_opener(int ordinal, rf_engine **engine, rowfit_error *error);

#endif
