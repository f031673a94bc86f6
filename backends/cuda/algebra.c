/* Products and Cholesky factors. cuBLAS reads by columns, so to it each of our buffers is its own transpose, and a
 * lower half is an upper one. */
#include "gpu.h"

static cublasOperation_t operation(bool transposes)
{
    return transposes ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* c' = b' a' */
static void multiply(rf_gpu *own, const rf_product *job)
{
    const rowfit_buffer a = job->a, b = job->b, c = job->c;
    rf_blas_succeeded(own,
                      cublasSgemm(own->blas, operation(job->transpose_b), operation(job->transpose_a), (int)c.columns,
                                  (int)c.rows, (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, b.values,
                                  (int)b.stride, a.values, (int)a.stride, &job->beta, c.values, (int)c.stride));
}

/* Returns whether our own kernel suits the product. */
static bool try_half_work(rf_gpu *own, const rf_product *job, rf_half_work kind)
{
    const rf_half_work_plan plan = rf_cuda_plan_half_work(job, kind, own->multiprocessors);
    if (plan.scratch > 0 && rf_gpu_reserve(own, plan.scratch))
        rf_runtime_succeeded(own, rf_cuda_half_work(own->stream, &plan, own->workspace));
    return plan.scratch > 0;
}

void rf_gpu_multiply(rf_engine *engine, const rf_product *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    if (!job->is_symmetric || !try_half_work(own, job, RF_SYMMETRIC))
        multiply(own, job);
}

/* syrk does not split its sums, so it leaves most of a GPU idle unless the result is large. */
void rf_gpu_gram(rf_engine *engine, const rf_product *job)
{
    enum { FEWEST_SYRK_ROWS = 2048 };
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->a, c = job->c;
    if (try_half_work(own, job, RF_SYMMETRIC))
        return;
    if (c.rows < FEWEST_SYRK_ROWS)
        multiply(own, job);
    else
        rf_blas_succeeded(own, cublasSsyrk(own->blas, CUBLAS_FILL_MODE_UPPER, operation(!job->transpose_a), (int)c.rows,
                                           (int)(job->transpose_a ? a.rows : a.columns), &job->alpha, a.values,
                                           (int)a.stride, &job->beta, c.values, (int)c.stride));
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

/* With the factor or its known inverse, so many rows at a time as fit a modest workspace. */
static void multiply_in_place(rf_gpu *own, const rf_triangular *job)
{
    enum { MOST_CELLS = 1 << 24 };
    const rowfit_buffer rows = job->rows;
    const size_t most = MOST_CELLS / rows.stride + 1;
    for (size_t first = 0; first < rows.rows; first += most) {
        const rowfit_buffer part = part_of(rows, first, rf_least(most, rows.rows - first), 0, rows.columns);
        const rowfit_buffer square = job->inverts ? job->inverse : job->factor;
        rf_product product = {1, 0, part, square, part, .transpose_b = job->transposes != job->inverts};
        if (try_half_work(own, &product, job->transposes ? RF_RIGHT_IS_UPPER : RF_RIGHT_IS_LOWER) ||
            !rf_gpu_reserve(own, part.rows * part.stride * sizeof(float)))
            continue;
        product.c.values = own->workspace;
        multiply(own, &product);
        copy(own, product.c, part);
    }
}

/* Our factors have zeros in their other half, so a full product with one is right too. */
void rf_gpu_triangular(rf_engine *engine, const rf_triangular *job)
{
    rf_gpu *own = rf_gpu_enter(engine);
    const rowfit_buffer a = job->factor, b = job->rows;
    const float one = 1;
    if (job->inverse.values || !job->inverts)
        multiply_in_place(own, job);
    else
        rf_blas_succeeded(own, cublasStrsm(own->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                                           operation(job->transposes), CUBLAS_DIAG_NON_UNIT, (int)b.columns,
                                           (int)b.rows, &one, a.values, (int)a.stride, b.values, (int)b.stride));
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
            multiply(own, &(const rf_product){1, 0, corner.inverse, part_of(factor.lower, first, side, 0, first), spare,
                                              .transpose_a = true});
            multiply(own, &(const rf_product){-1, 0, corner_of(factor, 0, first).inverse, spare,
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
