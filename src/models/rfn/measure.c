/* The paper's three measures of a network. */
#include "models/rfn/coder.h"

#define T ROWFIT_TRANSPOSED
#define N ROWFIT_AS_IS

enum { WIDEST_FILLED = 4096, BAND_CELLS = 1 << 24 };

/* Dense rows are subtracted from their reconstructions. For wide sparse ones, which would be slow to fill in, the
 * square is multiplied out; its last term follows from the moments. */
static void sum_errors(rf_measurement *job)
{
    const rf_coder *coder = job->coder;
    rowfit_device *device = coder->device;
    const size_t features = coder->weights.rows, units = coder->weights.columns;
    rf_coding pass = rf_coding_start(coder, job->array, job->fills);
    const rowfit_buffer workspace = rowfit_buffer_create(device, pass.workspace.rows, job->fills ? features : units);
    while (rf_coding_next(&pass)) {
        const rowfit_buffer spare = rf_top_rows(workspace, pass.codes.rows);
        job->zeros += rf_ops_total(device, RF_RULE_IS_ZERO, pass.codes, RF_NO_OPERAND);
        rowfit_ops_gram(device, 1 / (float)job->rows, pass.codes, T, 1, job->moments);
        if (job->fills) {
            rowfit_ops_multiply(device, 1, pass.codes, N, coder->weights, T, 0, spare);
            job->squares += rf_ops_total(device, RF_RULE_SQUARED_DIFFERENCE, spare, rf_cells_of(pass.batch->loaded));
            continue;
        }
        const rowfit_buffer squares = rf_batch_squares(pass.batch);
        rowfit_ops_multiply_batch(device, 1, pass.batch, N, coder->weights, 0, spare);
        job->squares += (double)spare.rows * rf_ops_total(device, RF_RULE_COPY, squares, RF_NO_OPERAND) -
                        2 * rf_ops_total(device, RF_RULE_PRODUCT, spare, rf_cells_of(pass.codes));
    }
    rf_coding_end(&pass);
    rowfit_buffer_free(device, workspace);
}

/* Adds to `band` the columns of X' X / n from `first` on. Sparse rows give theirs by a product with `picker`. */
static void add_covariance(const rf_measurement *job, rowfit_batch *batch, size_t first, rowfit_buffer picker,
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
        rowfit_ops_multiply_batch(device, 1 / (float)job->rows, batch, T, picked, 1, band);
        if (rf_is_cancelled(device->context))
            (void)rf_device_fail(device, ROWFIT_E_CANCELLED, "interrupted");
    }
}

/* Leaves in `band` its columns of X' X / n - W S W' - Psi, but for those of the last part. */
static void start_errors(const rf_measurement *job, size_t first, rowfit_buffer band)
{
    const rf_coder *coder = job->coder;
    rowfit_device *device = coder->device;
    const size_t count = band.columns;
    const rowfit_buffer diagonal = rowfit_buffer_diagonal(rowfit_buffer_part(band, first, count, 0, count));
    rowfit_ops_multiply(device, -1, job->loaded, N,
                        rowfit_buffer_part(coder->weights, first, count, 0, coder->weights.columns), T, 0, band);
    rf_ops_combine(device, (rf_formula){RF_RULE_AFFINE, 1, .b = -1}, diagonal,
                   rf_by_row(rowfit_buffer_part(coder->psi, 0, 1, first, count)), diagonal);
    if (job->products.values)
        rowfit_ops_axpy(device, 1, rowfit_buffer_part(job->products, 0, band.rows, first, count), 1, band);
}

/* Adds a part's products to the others, a band of columns at a time; or for the last, returns the squared error. */
static double sum_covariance(const rf_measurement *job, bool is_last)
{
    const rf_coder *coder = job->coder;
    rowfit_device *device = coder->device;
    const size_t features = coder->weights.rows, width = RF_MIN(features, BAND_CELLS / features);
    const size_t rows = RF_MIN(job->array->rows, BAND_CELLS / (job->fills ? 8 * features : width));
    rowfit_batch *batch =
        rf_batch_create(device, job->array, rows, coder->means, job->fills ? RF_BATCH_FILLED : RF_BATCH_AS_FITS);
    const rowfit_buffer errors = rowfit_buffer_create(device, is_last ? features : 1, width);
    const rowfit_buffer picker = rowfit_buffer_create(device, job->fills ? 1 : features, width);
    const rowfit_buffer workspace = rowfit_buffer_create(device, job->fills ? 1 : rows, width);
    double squares = 0;
    for (size_t first = 0; first < features && rf_device_status(device) == ROWFIT_OK; first += width) {
        const size_t count = RF_MIN(features - first, width);
        const rowfit_buffer band =
            rowfit_buffer_part(is_last ? errors : job->products, 0, features, is_last ? 0 : first, count);
        if (is_last)
            start_errors(job, first, band);
        add_covariance(job, batch, first, rowfit_buffer_part(picker, 0, picker.rows, 0, count), workspace, band);
        squares += is_last ? rf_ops_total(device, RF_RULE_SQUARED_DIFFERENCE, band, RF_NO_OPERAND) : 0;
    }
    rowfit_batch_free(batch);
    rowfit_buffer_free(device, errors);
    rowfit_buffer_free(device, picker);
    rowfit_buffer_free(device, workspace);
    return squares;
}

static void start_part(rf_measurement *job, const rf_array *array)
{
    rowfit_device *device = job->coder->device;
    const size_t units = job->coder->weights.columns;
    const float kept = (float)job->rows / (float)(job->rows + array->rows);
    if (job->rows == 0)
        job->moments = rowfit_buffer_create(device, units, units);
    else
        rowfit_ops_axpy(device, kept, job->moments, 0, job->moments);
    if (job->products.values)
        rowfit_ops_axpy(device, kept, job->products, 0, job->products);
    job->array = array;
    job->fills = !array->sparse || array->columns <= WIDEST_FILLED;
    job->rows += array->rows;
    sum_errors(job);
}

void rf_measurement_add(rf_measurement *sums, const rf_array *array)
{
    start_part(sums, array);
    if (sums->with_covariance && !sums->products.values)
        sums->products = rowfit_buffer_create(sums->coder->device, array->columns, array->columns);
    if (sums->with_covariance)
        sum_covariance(sums, false);
}

/* The model's covariance is W S W' + Psi. S is the moments plus Sigma, which is I - W' A. */
static double covariance_error(const rf_measurement *job)
{
    const rf_coder *coder = job->coder;
    rowfit_ops_multiply(coder->device, -1, coder->weights, T, coder->encoder, N, 1, job->moments);
    rowfit_ops_multiply(coder->device, 1, coder->weights, N, job->moments, N, 0, job->loaded);
    rowfit_ops_axpy(coder->device, 1, coder->weights, 1, job->loaded);
    return sqrt(sum_covariance(job, true));
}

void rf_measurement_finish(rf_measurement *sums, const rf_feature_rows *rows, rowfit_rfn_metrics *metrics)
{
    const rf_coder *coder = sums->coder;
    rowfit_device *device = coder->device;
    const size_t units = coder->weights.columns;
    start_part(sums, &rows->array);
    sums->loaded = rowfit_buffer_create(device, rows->array.columns, units);
    if (!sums->fills) {
        rowfit_ops_multiply(device, 1, coder->weights, N, sums->moments, N, 0, sums->loaded);
        sums->squares +=
            (double)sums->rows * rf_ops_total(device, RF_RULE_PRODUCT, sums->loaded, rf_cells_of(coder->weights));
    }
    for (size_t row = 0; rows->outside && row < rows->array.rows; row++)
        sums->squares += rows->outside[row];

    metrics->rows = sums->rows;
    metrics->sparseness = sums->zeros / (double)(sums->rows * units);
    metrics->reconstruction_error = sqrt(sums->squares < 0 ? 0 : sums->squares);
    metrics->rmse = metrics->reconstruction_error / sqrt((double)sums->rows * (double)sums->width);
    metrics->covariance_error = sums->with_covariance ? covariance_error(sums) : -1;
    if (!isfinite(metrics->rmse + metrics->covariance_error))
        (void)rf_device_fail(device, ROWFIT_E_LIMIT,
                             "the errors are too great for a float; the data is far off the scale of the model");
    rowfit_buffer_free(device, sums->moments);
    rowfit_buffer_free(device, sums->products);
    rowfit_buffer_free(device, sums->loaded);
}
