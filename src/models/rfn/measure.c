/* The paper's three measures of a network. */
#include "models/rfn/coder.h"

#define T ROWFIT_TRANSPOSED
#define N ROWFIT_AS_IS

enum { WIDEST_FILLED = 4096, BAND_CELLS = 1 << 24 };

typedef struct {
    const rf_coder *coder;
    const rf_array *array;
    bool fills;
    rowfit_buffer moments; /* H' H / n */
    rowfit_buffer loaded;  /* W times them. */
    double zeros, squares;
} measuring;

/* Dense rows are subtracted from their reconstructions. For wide sparse ones, which would be slow to fill in, the
 * square is multiplied out; its last term follows from the moments. */
static void sum_errors(measuring *job)
{
    const rf_coder *coder = job->coder;
    rowfit_device *device = coder->device;
    const size_t features = coder->weights.rows, units = coder->weights.columns;
    rf_coding pass = rf_coding_start(coder, job->array, job->fills);
    const rowfit_buffer workspace = rowfit_buffer_create(device, pass.workspace.rows, job->fills ? features : units);
    const rowfit_buffer squares = rowfit_buffer_create(device, 1, features);
    while (rf_coding_next(&pass)) {
        const rowfit_buffer spare = rf_top_rows(workspace, pass.codes.rows);
        job->zeros += rf_ops_total(device, RF_RULE_IS_ZERO, pass.codes, RF_NO_OPERAND);
        rowfit_ops_gram(device, 1 / (float)job->array->rows, pass.codes, T, 1, job->moments);
        if (job->fills) {
            rowfit_ops_multiply(device, 1, pass.codes, N, coder->weights, T, 0, spare);
            job->squares += rf_ops_total(device, RF_RULE_SQUARED_DIFFERENCE, spare, rf_cells_of(pass.batch->loaded));
            continue;
        }
        rf_batch_squares(pass.batch, squares);
        rowfit_ops_multiply_batch(device, 1, pass.batch, N, coder->weights, 0, spare);
        job->squares += (double)spare.rows * rf_ops_total(device, RF_RULE_COPY, squares, RF_NO_OPERAND) -
                        2 * rf_ops_total(device, RF_RULE_PRODUCT, spare, rf_cells_of(pass.codes));
    }
    if (!job->fills) {
        rowfit_ops_multiply(device, 1, coder->weights, N, job->moments, N, 0, job->loaded);
        job->squares +=
            (double)job->array->rows * rf_ops_total(device, RF_RULE_PRODUCT, job->loaded, rf_cells_of(coder->weights));
    }
    rf_coding_end(&pass);
    rowfit_buffer_free(device, workspace);
    rowfit_buffer_free(device, squares);
}

/* Adds to `band` the columns of X' X / n from `first` on. Sparse rows give theirs by a product with `picker`. */
static void add_covariance(const measuring *job, rowfit_batch *batch, size_t first, rowfit_buffer picker,
                           rowfit_buffer workspace, rowfit_buffer band)
{
    rowfit_device *device = job->coder->device;
    const size_t all = job->array->rows;
    if (!job->fills) {
        rowfit_ops_fill(device, 0, picker);
        rowfit_ops_identity(device, rowfit_buffer_part(picker, first, band.columns, 0, band.columns));
    }
    for (size_t row = 0; row < all && rf_device_status(device) == ROWFIT_OK; row += batch->most_rows) {
        size_t rows = RF_MIN(all - row, batch->most_rows);
        rowfit_batch_load(device, batch, NULL, row, rows);
        const rowfit_buffer picked =
            rowfit_buffer_part(job->fills ? batch->loaded : workspace, 0, rows, job->fills ? first : 0, band.columns);
        if (!job->fills)
            rowfit_ops_multiply_batch(device, 1, batch, N, picker, 0, picked);
        rowfit_ops_multiply_batch(device, 1 / (float)all, batch, T, picked, 1, band);
        if (rf_is_cancelled(device->context))
            (void)rf_device_fail(device, ROWFIT_E_CANCELLED, "interrupted");
    }
}

/* X' X / n - W S W' - Psi, a band of columns at a time. S is the moments plus Sigma, which is I - W' A. */
static double sum_covariance_errors(const measuring *job)
{
    const rf_coder *coder = job->coder;
    rowfit_device *device = coder->device;
    const size_t features = coder->weights.rows, width = RF_MIN(features, BAND_CELLS / features);
    const size_t rows = RF_MIN(job->array->rows, BAND_CELLS / (job->fills ? 8 * features : width));
    rowfit_ops_multiply(device, -1, coder->weights, T, coder->encoder, N, 1, job->moments);
    rowfit_ops_multiply(device, 1, coder->weights, N, job->moments, N, 0, job->loaded);
    rowfit_ops_axpy(device, 1, coder->weights, 1, job->loaded);
    rowfit_batch *batch =
        rf_batch_create(device, job->array, rows, coder->means, job->fills ? RF_BATCH_FILLED : RF_BATCH_AS_FITS);
    const rowfit_buffer all = rowfit_buffer_create(device, features, width);
    const rowfit_buffer picker = rowfit_buffer_create(device, job->fills ? 1 : features, width);
    const rowfit_buffer workspace = rowfit_buffer_create(device, job->fills ? 1 : rows, width);
    double squares = 0;
    for (size_t first = 0; first < features && rf_device_status(device) == ROWFIT_OK; first += width) {
        const size_t count = RF_MIN(features - first, width);
        const rowfit_buffer band = rowfit_buffer_part(all, 0, features, 0, count);
        const rowfit_buffer diagonal = rowfit_buffer_diagonal(rowfit_buffer_part(band, first, count, 0, count));
        rowfit_ops_multiply(device, -1, job->loaded, N,
                            rowfit_buffer_part(coder->weights, first, count, 0, coder->weights.columns), T, 0, band);
        rf_ops_combine(device, (rf_formula){RF_RULE_AFFINE, 1, .b = -1}, diagonal,
                       rf_by_row(rowfit_buffer_part(coder->psi, 0, 1, first, count)), diagonal);
        add_covariance(job, batch, first, rowfit_buffer_part(picker, 0, picker.rows, 0, count), workspace, band);
        squares += rf_ops_total(device, RF_RULE_SQUARED_DIFFERENCE, band, RF_NO_OPERAND);
    }
    rowfit_batch_free(batch);
    rowfit_buffer_free(device, all);
    rowfit_buffer_free(device, picker);
    rowfit_buffer_free(device, workspace);
    return squares;
}

void rf_coder_measure(const rf_coder *coder, const rf_feature_rows *rows, size_t width, bool with_covariance,
                      rowfit_rfn_metrics *metrics)
{
    rowfit_device *device = coder->device;
    const rf_array *array = &rows->array;
    const size_t units = coder->weights.columns;
    measuring job = {coder, array, !array->sparse || array->columns <= WIDEST_FILLED,
                     rowfit_buffer_create(device, units, units),
                     .loaded = rowfit_buffer_create(device, array->columns, units)};
    sum_errors(&job);
    for (size_t row = 0; rows->outside && row < array->rows; row++)
        job.squares += rows->outside[row];
    metrics->rows = array->rows;
    metrics->sparseness = job.zeros / (double)(array->rows * units);
    metrics->reconstruction_error = sqrt(job.squares < 0 ? 0 : job.squares);
    metrics->rmse = metrics->reconstruction_error / sqrt((double)array->rows * (double)width);
    metrics->covariance_error = with_covariance ? sqrt(sum_covariance_errors(&job)) : -1;
    if (!isfinite(metrics->rmse + metrics->covariance_error))
        (void)rf_device_fail(device, ROWFIT_E_LIMIT,
                             "the errors are too great for a float; the data is far off the scale of the model");
    rowfit_buffer_free(device, job.moments);
    rowfit_buffer_free(device, job.loaded);
}
