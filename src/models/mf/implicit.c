#include "models/mf/implicit.h"

#include "base/memory.h"
#include "base/threads.h"

enum {
    MOST_SLICES = 32,
    MOST_THREADS = 32,
    MOST_SUMS = 1 << 19,
    RUN = 96, /* Rows that are added up as floats, from the nearest cache. */
    THREAD_PRODUCTS = 1 << 23,
};

static size_t slices_for(size_t factors)
{
    return RF_MIN(rf_divide_up(MOST_SUMS, factors * factors), MOST_SLICES);
}

double rf_gram_memory(size_t factors)
{
    return (double)(slices_for(factors) * factors * factors * sizeof(double) +
                    (factors + (size_t)MOST_THREADS * RF_LANES) * rf_dense_stride(factors) * sizeof(float));
}

rowfit_status rf_gram_create(rf_gram *gram, size_t factors, rowfit_error *error)
{
    gram->slices = slices_for(factors);
    gram->sums = rf_alloc(gram->slices * factors * factors, sizeof *gram->sums);
    const rowfit_status status =
        gram->sums ? rf_dense_create(&gram->matrix, 0, factors, factors, error) : rf_out_of_memory(error);
    return status == ROWFIT_OK ? rf_dense_create(&gram->bands, 0, (size_t)MOST_THREADS * RF_LANES, factors, error)
                               : status;
}

void rf_gram_release(rf_gram *gram)
{
    rf_dense_release(&gram->matrix);
    rf_dense_release(&gram->bands);
    free(gram->sums);
}

typedef struct {
    const rf_kernels *kernels;
    const rf_gram *gram;
    const rf_dense *factors;
} gram_job;

/* A piece is RF_LANES rows of one slice's matrix, up to the diagonal. */
static void add_slice(void *argument, size_t piece, size_t worker)
{
    const gram_job *job = argument;
    const rf_dense *factors = job->factors;
    size_t size = factors->columns, bands = factors->stride / RF_LANES, slice = piece / bands;
    size_t top = piece % bands * RF_LANES, height = RF_MIN(size - top, RF_LANES);
    size_t end = rf_portion(factors->rows, slice + 1, job->gram->slices);
    double *sums = job->gram->sums + (slice * size + top) * size;
    float *band = rf_dense_row(&job->gram->bands, worker * RF_LANES);
    for (size_t row = 0; row < height; row++)
        memset(sums + row * size, 0, (top + height) * sizeof *sums);
    for (size_t first = rf_portion(factors->rows, slice, job->gram->slices); first < end; first += RUN) {
        job->kernels->gram_band(rf_dense_row(factors, first), factors->stride, RF_MIN(end - first, RUN), top, band);
        for (size_t row = 0; row < height; row++)
            job->kernels->add_wide(band + row * factors->stride, 1, top + height, sums + row * size);
    }
}

double rf_gram_compute(const rf_gram *gram, const rowfit_context *context, const rf_dense *factors)
{
    size_t size = factors->columns;
    const size_t threads = rf_threads_for(context, factors->rows * size * size, THREAD_PRODUCTS);
    rf_parallel(RF_MIN(threads, MOST_THREADS), gram->slices * factors->stride / RF_LANES, add_slice,
                &(gram_job){rf_kernels_for(context->isa), gram, factors});
    double trace = 0;
    for (size_t row = 0; row < size; row++) {
        double *sums = gram->sums + row * size;
        for (size_t slice = 1; slice < gram->slices; slice++)
            for (size_t column = 0; column <= row; column++)
                sums[column] += sums[slice * size * size + column];
        for (size_t column = 0; column <= row; column++)
            rf_dense_row(&gram->matrix, row)[column] = rf_dense_row(&gram->matrix, column)[row] = (float)sums[column];
        trace += sums[row];
    }
    return trace;
}

rf_system rf_mf_implicit_system(const rf_mf *mf, const rf_dense *others, const rf_gram *gram)
{
    float alpha = (float)mf->options.alpha;
    return (rf_system){.rows = others->values,
                       .gram = gram->matrix.values,
                       .columns = others->columns,
                       .stride = others->stride,
                       .ridge = (float)mf->options.l2,
                       .weight = {0, alpha},
                       .target = {1, alpha}};
}
