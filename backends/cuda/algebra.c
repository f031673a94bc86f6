/* Products and Cholesky factors. cuBLAS reads by columns, so to it each of our buffers is its own transpose, and a
 * lower half is an upper one. */
#include "gpu.h"

static cublasOperation_t operation(bool transposes)
{
    return transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* c' = b' a' */
void rf_gpu_multiply(rf_engine *engine, const rf_product *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->a, b = job->b, c = job->c;
    rf_blas_succeeded(own,
                      cublasSgemm(own->blas, operation(job->transpose_b), operation(job->transpose_a), (int)c.columns,
                                  (int)c.rows, (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, b.values,
                                  (int)b.stride, a.values, (int)a.stride, &job->beta, c.values, (int)c.stride));
}

/* syrk does not split its sums, so it leaves most of a GPU idle unless the result is large. */
void rf_gpu_gram(rf_engine *engine, const rf_product *job)
{
    enum { FEWEST_SYRK_ROWS = 2048 };
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->a, c = job->c;
    const size_t scratch = rf_cuda_gram_scratch(job, own->multiprocessors);
    if (scratch == 0 && c.rows < FEWEST_SYRK_ROWS)
        rf_gpu_multiply(engine, job);
    else if (scratch == 0)
        rf_blas_succeeded(own, cublasSsyrk(own->blas, CUBLAS_FILL_MODE_UPPER, operation(!job->transpose_a), (int)c.rows,
                                           (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, a.values,
                                           (int)a.stride, &job->beta, c.values, (int)c.stride));
    else if (rf_gpu_reserve(own, scratch))
        rf_runtime_succeeded(own, rf_cuda_gram(own->stream, job, own->multiprocessors, own->workspace));
    rf_runtime_succeeded(own, rf_cuda_mirror(own->stream, c));
}

/* An empty `from` gives zeros. */
static void copy(rf_gpu *own, rowfit_buffer from, rowfit_buffer to)
{
    const rf_map map = {{.rule = RF_RULE_COPY}, to.rows, to.columns, .x = {from.values, from.stride, 1}};
    rf_runtime_succeeded(own, rf_cuda_map(own->stream, &map, to));
}

static rowfit_buffer part_of(rowfit_buffer buffer, size_t first_row, size_t rows, size_t first_column, size_t columns)
{
    return (rowfit_buffer){buffer.values ? buffer.values + first_row * buffer.stride + first_column : NULL, rows,
                           columns, buffer.stride};
}

/* Replaces `rows` by their product with a square matrix, so many at a time as fit a modest workspace. */
static void multiply_in_place(rf_gpu *own, rowfit_buffer rows, rowfit_buffer square, bool transposes)
{
    enum { MOST_CELLS = 1 << 24 };
    const size_t most = rf_least(rows.rows, MOST_CELLS / rows.stride + 1);
    if (!rf_gpu_reserve(own, most * rows.stride * sizeof(float)))
        return;
    for (size_t first = 0; first < rows.rows; first += most) {
        const rowfit_buffer part = part_of(rows, first, rf_least(most, rows.rows - first), 0, rows.columns);
        const rowfit_buffer product = {own->workspace, part.rows, part.columns, part.stride};
        rf_gpu_multiply(&own->engine, &(const rf_product){1, 0, part, square, product, .transpose_b = transposes});
        copy(own, product, part);
    }
}

/* (b L)' = L' b'. cublasStrmm() works in place when its output is b. */
void rf_gpu_triangular(rf_engine *engine, const rf_triangular *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->factor, b = job->rows;
    const float one = 1;
    if (job->inverse.values)
        multiply_in_place(own, b, job->inverts ? job->inverse : a, job->transposes != job->inverts);
    else if (job->inverts)
        rf_blas_succeeded(own, cublasStrsm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                                           operation(job->transposes), CUBLAS_DIAG_NON_UNIT, (int)b.columns,
                                           (int)b.rows, &one, a.values, (int)a.stride, b.values, (int)b.stride));
    else
        rf_blas_succeeded(own,
                          cublasStrmm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation(job->transposes),
                                      CUBLAS_DIAG_NON_UNIT, (int)b.columns, (int)b.rows, &one, a.values, (int)a.stride,
                                      b.values, (int)b.stride, b.values, (int)b.stride));
}

static rf_cholesky corner_of(rf_cholesky factor, size_t first, size_t side)
{
    return (rf_cholesky){part_of(factor.lower, first, side, first, side),
                         part_of(factor.inverse, first, side, first, side)};
}

/* A large matrix is taken in corners that the kernel can factor. With those before a corner as 1 and itself as 2,
 * U12 = -U11 L21' U22. The zeros of U21 lend their room to the first product. */
void rf_gpu_factor_and_invert(rf_engine *engine, rf_cholesky factor)
{
    enum { ALIGNED = 32 };
    rf_gpu *own = rf_gpu_enter(engine);
    const size_t all = factor.lower.rows, corners = (all - 1) / RF_MOST_FACTOR_SIDE + 1;
    const size_t most = ((all - 1) / corners / ALIGNED + 1) * ALIGNED;
    for (size_t first = 0; first < all; first += most) {
        const size_t side = rf_least(most, all - first), end = first + side;
        const rf_cholesky corner = corner_of(factor, first, side);
        rf_runtime_succeeded(own, rf_cuda_factor(own->stream, corner, own->multiprocessors, own->factor_scratch,
                                                 own->has_failed_factor));
        if (first > 0 && factor.inverse.values) {
            const rowfit_buffer spare = part_of(factor.inverse, first, side, 0, first);
            rf_gpu_multiply(engine,
                            &(const rf_product){1, 0, corner.inverse, part_of(factor.lower, first, side, 0, first),
                                                spare, .transpose_a = true});
            rf_gpu_multiply(engine,
                            &(const rf_product){-1, 0, corner_of(factor, 0, first).inverse, spare,
                                                part_of(factor.inverse, 0, first, first, side), .transpose_b = true});
            copy(own, (rowfit_buffer){0}, spare);
        }
        if (end == all)
            return;
        const rowfit_buffer panel = part_of(factor.lower, end, all - end, first, side);
        rf_gpu_triangular(engine, &(const rf_triangular){corner.lower, panel, true, true, .inverse = corner.inverse});
        rf_gpu_gram(engine, &(const rf_product){-1, 1, panel, panel, corner_of(factor, end, all - end).lower,
                                                .transpose_b = true});
        copy(own, (rowfit_buffer){0}, part_of(factor.lower, first, side, end, all - end));
    }
}

void rf_gpu_factor(rf_engine *engine, rowfit_buffer a)
{
    rf_gpu_factor_and_invert(engine, (rf_cholesky){.lower = a});
}
