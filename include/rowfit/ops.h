/** @file
 * Dense and sparse linear algebra on a CPU or a GPU, so that an algorithm is written once. See docs/ops.md.
 *
 * A device remembers its first failure, and skips every operation until rowfit_device_wait() has reported it. So a run
 * of operations needs one check, at its end; each also returns that status. One thread at a time may use a device.
 * An output may be the very buffer that an element-wise operation reads, but may not otherwise overlap an input.
 */
#ifndef ROWFIT_OPS_H
#define ROWFIT_OPS_H

#include <rowfit/matrix.h>
#include <rowfit/output.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_device rowfit_device;

/**
 * @param context  Gives the threads, which last until the device is closed, and the CPU's memory limit.
 * @param name     "cpu", "cuda" or "cuda:N"; NULL is "cpu".
 * @retval ROWFIT_E_DEVICE  There is no such GPU, or a library is missing.
 */
ROWFIT_API rowfit_status rowfit_device_open(rowfit_context *context, const char *name, rowfit_device **device,
                                            rowfit_error *error);

/** Also releases its buffers. Release its batches first. */
ROWFIT_API void rowfit_device_close(rowfit_device *device);

/** Waits for all operations, and reports and forgets the first failure. */
ROWFIT_API rowfit_status rowfit_device_wait(rowfit_device *device, rowfit_error *error);

/** Such as "cpu" or "NVIDIA H100". */
ROWFIT_API const char *rowfit_device_name(const rowfit_device *device);

/** The memory that its buffers and batches take. */
ROWFIT_API uint64_t rowfit_device_bytes(const rowfit_device *device);

/** A matrix in a device's memory, or part of one, row after row. A vector is one row. Its layout never changes. */
typedef struct {
    float *values; /**< NULL after a failure. */
    size_t rows, columns;
    size_t stride; /**< Floats from one row to the next. */
} rowfit_buffer;

/** Zeros, with from 1 to 2^31 - 1 rows and columns. Operations take only such buffers, and views of them. */
ROWFIT_API rowfit_buffer rowfit_buffer_create(rowfit_device *device, size_t rows, size_t columns);
ROWFIT_API void rowfit_buffer_free(rowfit_device *device, rowfit_buffer buffer);

/** A view. Its `values` is NULL if it would reach outside the buffer. */
ROWFIT_API rowfit_buffer rowfit_buffer_part(rowfit_buffer buffer, size_t first_row, size_t rows, size_t first_column,
                                            size_t columns);

/** A view of the diagonal, as one column. */
ROWFIT_API rowfit_buffer rowfit_buffer_diagonal(rowfit_buffer buffer);

/** `values` are the caller's: a buffer's rows, with no gaps. */
ROWFIT_API rowfit_status rowfit_ops_upload(rowfit_device *device, const float *values, rowfit_buffer to);
ROWFIT_API rowfit_status rowfit_ops_download(rowfit_device *device, rowfit_buffer from, float *values);

/** Writes a line of tab-separated numbers for each row. */
ROWFIT_API rowfit_status rowfit_ops_print(rowfit_device *device, rowfit_buffer buffer, rowfit_output *output);

/** Some rows of a matrix of numbers, on a device. A sparse matrix stays sparse. */
typedef struct rowfit_batch rowfit_batch;

/**
 * A GPU keeps a dense matrix whole if it fits in half of what is free; otherwise rows are sent as they are loaded.
 *
 * @param matrix  Must outlast the batch.
 * @param centre  A value for each column, to subtract from every row; or NULL. It is copied.
 * @return NULL after a failure.
 */
ROWFIT_API rowfit_batch *rowfit_batch_create(rowfit_device *device, const rowfit_matrix *matrix, size_t most_rows,
                                             const float *centre);
ROWFIT_API void rowfit_batch_free(rowfit_batch *batch);

/** Makes it the rows from order[first] to order[first + count - 1]; with NULL for `order`, those from `first` on. */
ROWFIT_API rowfit_status rowfit_batch_load(rowfit_device *device, rowfit_batch *batch, const uint32_t *order,
                                           size_t first, size_t count);

/** The rows that are loaded, to read. Its `values` is NULL if they are sparse. */
ROWFIT_API rowfit_buffer rowfit_batch_buffer(const rowfit_batch *batch);

typedef enum { ROWFIT_AS_IS, ROWFIT_TRANSPOSED } rowfit_turn;

/** c = alpha a b + beta c. Here and below, a beta of 0 ignores what c holds. */
ROWFIT_API rowfit_status rowfit_ops_multiply(rowfit_device *device, float alpha, rowfit_buffer a, rowfit_turn a_turn,
                                             rowfit_buffer b, rowfit_turn b_turn, float beta, rowfit_buffer c);

/** The same where a is a batch, dense or sparse. */
ROWFIT_API rowfit_status rowfit_ops_multiply_batch(rowfit_device *device, float alpha, const rowfit_batch *a,
                                                   rowfit_turn a_turn, rowfit_buffer b, float beta, rowfit_buffer c);

/** c = alpha a a' + beta c, or with a' a if it is transposed. It reads c's lower half, and writes both. */
ROWFIT_API rowfit_status rowfit_ops_gram(rowfit_device *device, float alpha, rowfit_buffer a, rowfit_turn turn,
                                         float beta, rowfit_buffer c);

/** Multiplies each row, or each column, by its value in a vector. */
ROWFIT_API rowfit_status rowfit_ops_scale_rows(rowfit_device *device, rowfit_buffer from, rowfit_buffer factors,
                                               rowfit_buffer to);
ROWFIT_API rowfit_status rowfit_ops_scale_columns(rowfit_device *device, rowfit_buffer from, rowfit_buffer factors,
                                                  rowfit_buffer to);

/** y = alpha x + beta y. An x of one row is added to every row. */
ROWFIT_API rowfit_status rowfit_ops_axpy(rowfit_device *device, float alpha, rowfit_buffer x, float beta,
                                         rowfit_buffer y);

/** The sum of the products of all cells. It waits for the device. */
ROWFIT_API rowfit_status rowfit_ops_dot(rowfit_device *device, rowfit_buffer x, rowfit_buffer y, double *sum);

/**
 * Replaces the lower half of a symmetric matrix by L, where it was L L'. The upper half is then undefined.
 * It waits for the device.
 *
 * @retval ROWFIT_E_DIVERGED  It is not positive definite, or not finite.
 */
ROWFIT_API rowfit_status rowfit_ops_factor(rowfit_device *device, rowfit_buffer a);

/** Replaces each row b by the x for which L L' x = b. */
ROWFIT_API rowfit_status rowfit_ops_solve(rowfit_device *device, rowfit_buffer factor, rowfit_buffer rows);

/** Replaces a factor by the inverse of L L'. `spare` has its shape, and is overwritten. */
ROWFIT_API rowfit_status rowfit_ops_invert(rowfit_device *device, rowfit_buffer factor, rowfit_buffer spare);

/** Fills two vectors. A variance is divided by the number of rows. */
ROWFIT_API rowfit_status rowfit_ops_variances(rowfit_device *device, rowfit_buffer from, rowfit_buffer means,
                                              rowfit_buffer variances);
ROWFIT_API rowfit_status rowfit_ops_batch_variances(rowfit_device *device, const rowfit_batch *from,
                                                    rowfit_buffer means, rowfit_buffer variances);

ROWFIT_API rowfit_status rowfit_ops_fill(rowfit_device *device, float value, rowfit_buffer to);
ROWFIT_API rowfit_status rowfit_ops_identity(rowfit_device *device, rowfit_buffer to);

/** Of a cell x and a parameter p. Values are only ever appended. */
typedef enum {
    ROWFIT_RELU,       /**< max(x, p) */
    ROWFIT_LEAKY_RELU, /**< x, or p x where it is negative */
    ROWFIT_SIGMOID,
    ROWFIT_TANH,
    ROWFIT_LINEAR,        /**< x, which copies */
    ROWFIT_RECIPROCAL,    /**< 1 / (x + p) */
    ROWFIT_INVERSE_ROOT,  /**< 1 / sqrt(x + p) */
    ROWFIT_SOFT_THRESHOLD /**< x, moved up to p towards 0 */
} rowfit_function;

ROWFIT_API rowfit_status rowfit_ops_apply(rowfit_device *device, rowfit_function function, float parameter,
                                          rowfit_buffer from, rowfit_buffer to);

/** A cell's random number follows from these, its column and the kind of draw. It is the same on every device. */
typedef struct {
    uint64_t seed;
    uint32_t round;     /**< Such as the epoch. */
    uint64_t first_row; /**< The global index of the buffer's first row. */
} rowfit_draw;

typedef enum {
    ROWFIT_UNIFORM, /**< Between 0 and 1. */
    ROWFIT_NORMAL,
    ROWFIT_EXPONENTIAL
} rowfit_distribution;

/** Fills a buffer with standard draws, times `scale`. */
ROWFIT_API rowfit_status rowfit_ops_draw(rowfit_device *device, rowfit_distribution distribution, float scale,
                                         rowfit_draw draw, rowfit_buffer to);

/** None of them rescales. */
typedef enum {
    ROWFIT_DROPOUT,         /**< A fraction of the cells becomes 0. */
    ROWFIT_SALT_AND_PEPPER, /**< A fraction becomes 0 or 1, at even odds. */
    ROWFIT_GAUSSIAN         /**< The rate is the deviation of what is added. */
} rowfit_noise;

ROWFIT_API rowfit_status rowfit_ops_add_noise(rowfit_device *device, rowfit_noise noise, float rate, rowfit_draw draw,
                                              rowfit_buffer from, rowfit_buffer to);

#ifdef __cplusplus
}
#endif

#endif
