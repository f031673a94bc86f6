#include "models/rfn/data.h"

#include <float.h>
#include <math.h>

#include "base/threads.h"
#include "data/matrix_blocks.h"
#include "train/holdout.h"

enum {
    USUAL_BATCH = 1000,
    ROWS_PER_UNIT = 8,
    FEATURES_PER_ROW = 8,
    FEWEST_UPDATES = 30,
    FEWEST_SPARSE_UPDATES = 100,
    FEWEST_ROWS = 30000,
    MOST_EPOCHS = 200
};
enum { BAND = 128, CELLS_PER_THREAD = 1 << 18 };

/* Within these, no product of the method leaves the range of a float. */
static const double least_variance = 1e-20, greatest_variance = 1e16;

/* Of one column. A dense one's cells are taken less that of the first row, so that a constant one has exactly no
 * variance. */
typedef struct {
    double origin, sum, squares, count;
} column_sums;

typedef struct {
    const rowfit_context *context;
    const rf_array *block;
    column_sums *columns; /* They are relayed. */
} measuring;

static void measure_band(void *argument, size_t band, size_t worker)
{
    (void)worker;
    const measuring *job = argument;
    const rf_range columns = {band * BAND, RF_MIN((band + 1) * BAND, job->block->columns)};
    const size_t count = columns.end - columns.begin;
    column_sums *all = job->columns + columns.begin;
    float own[BAND];
    double origins[BAND], sums[BAND], squares[BAND];
    rf_array_copy(job->block, 0, columns, own);
    for (size_t i = 0; i < count; i++) {
        origins[i] = all[i].count > 0 ? all[i].origin : own[i];
        sums[i] = all[i].sum;
        squares[i] = all[i].squares;
    }
    for (size_t row = 0; row < job->block->rows; row++) {
        rf_array_copy(job->block, row, columns, own);
        for (size_t i = 0; i < count; i++) {
            double cell = own[i] - origins[i];
            sums[i] += cell;
            squares[i] += cell * cell;
        }
    }
    for (size_t i = 0; i < count; i++)
        all[i] = (column_sums){origins[i], sums[i], squares[i], all[i].count + (double)job->block->rows};
}

static rowfit_status add_dense(void *argument, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    measuring *job = argument;
    job->block = block;
    rf_parallel(rf_threads_for(job->context, rf_array_cells(block), CELLS_PER_THREAD),
                block->rows > 0 ? rf_divide_up(block->columns, BAND) : 0, measure_band, job);
    return ROWFIT_OK;
}

/* Sparse cells are added up twice: as they are, and then less their means. */
static rowfit_status add_sparse(void *argument, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    for (size_t at = 0, cells = rf_array_cells(block); at < cells; at++) {
        column_sums *own = ((const measuring *)argument)->columns + block->indices[at];
        const double cell = block->values[at] - own->origin;
        own->sum += cell;
        own->squares += cell * cell;
        own->count++;
    }
    return ROWFIT_OK;
}

static rowfit_status measure_columns(const rf_rfn_data *data, float *means, rowfit_error *error)
{
    const rf_array *array = &data->rows.array;
    const double rows = (double)data->all_rows;
    measuring job = {data->context, .columns = rf_alloc(array->columns, sizeof *job.columns)};
    if (!job.columns)
        return rf_out_of_memory(error);
    const size_t bytes = array->columns * sizeof *job.columns;
    rowfit_status status =
        rf_array_relay(array, data->context, job.columns, bytes, array->sparse ? add_sparse : add_dense, &job, error);
    for (size_t i = 0; array->sparse && i < array->columns; i++)
        job.columns[i] = (column_sums){.origin = job.columns[i].sum / rows};
    if (status == ROWFIT_OK && array->sparse)
        status = rf_array_relay(array, data->context, job.columns, bytes, add_sparse, &job, error);
    for (size_t i = 0; i < array->columns; i++) {
        const column_sums own = job.columns[i];
        const double squares = array->sparse ? own.squares + (rows - own.count) * own.origin * own.origin
                                             : own.squares - own.sum * own.sum / rows;
        means[i] = (float)(array->sparse ? own.origin : own.origin + own.sum / rows);
        data->variances[i] = (float)fmin(squares / rows, FLT_MAX);
    }
    free(job.columns);
    return status;
}

static rowfit_status measure(rf_rfn_data *data, rf_rfn *rfn, rowfit_error *error)
{
    const rf_array *array = &data->rows.array;
    rfn->means = rf_alloc(array->columns, sizeof *rfn->means);
    data->variances = rf_alloc(array->columns, sizeof *data->variances);
    if (data->all_rows < 2)
        return rf_fail(error, ROWFIT_E_INPUT, "there is %s to train on, and so no variance to learn from",
                       data->all_rows ? "one row" : "no row");
    const rowfit_status status =
        rfn->means && data->variances ? measure_columns(data, rfn->means, error) : rf_out_of_memory(error);
    if (status != ROWFIT_OK)
        return status;
    size_t varied = 0;
    double sum = 0, greatest = 0;
    for (size_t i = 0; i < array->columns; i++) {
        varied += data->variances[i] > 0;
        sum += data->variances[i];
        greatest = fmax(greatest, data->variances[i]);
    }
    if (varied == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "%s, so there is nothing to learn",
                       data->given->is_text && array->columns == 0
                           ? "no word passes --min-count, --max-share and --stop-words"
                           : "all of the rows are the same");
    data->variance = sum / (double)varied;
    /* A longer unit would hold more variance than all of the data, so others must cancel it. With small batches such
     * pairs grow without end. */
    if (rfn->options.max_norm == ROWFIT_AUTO) {
        int exponent = 0;
        const bool is_power_of_two = frexp(sum, &exponent) == 0.5;
        rfn->options.max_norm = ldexp(1, (int)ceil((exponent - is_power_of_two) / 2.0));
    }
    if (data->variance < least_variance || greatest > greatest_variance)
        return rf_fail(
            error, ROWFIT_E_LIMIT,
            "an RFN needs columns with deviations between 1e-10 and 1e8; scale the data, or give --standardize");
    return ROWFIT_OK;
}

static rowfit_status resolve(const rf_rfn_data *data, rowfit_rfn_options *options, rowfit_error *error)
{
    const size_t rows = data->all_rows, features = data->rows.array.columns;
    if (options->batch == ROWFIT_AUTO)
        options->batch = (int64_t)RF_MAX(RF_MAX(USUAL_BATCH, ROWS_PER_UNIT * (size_t)options->units),
                                         data->rows.array.sparse ? features / FEATURES_PER_ROW : 0);
    size_t updates = options->batch > 0 ? rf_divide_up(rows, (size_t)options->batch) : 1;
    if (options->epochs == ROWFIT_AUTO)
        options->epochs = (int64_t)RF_MIN(
            RF_MAX(rf_divide_up(data->rows.array.sparse ? FEWEST_SPARSE_UPDATES : FEWEST_UPDATES, updates),
                   rf_divide_up(FEWEST_ROWS, rows)),
            MOST_EPOCHS);
    if (options->psi_min == ROWFIT_AUTO)
        options->psi_min = (float)fmin(fmax(0.01, 1e-4 * data->variance), 0.1 * data->variance);
    return options->psi_max > 0 && options->psi_max < options->psi_min
               ? rf_fail(error, ROWFIT_E_OPTION, "--psi-max is below --psi-min")
               : ROWFIT_OK;
}

rowfit_status rf_rfn_data_prepare(rf_rfn_data *data, rf_rfn *rfn, rowfit_error *error)
{
    const rowfit_rfn_options *options = &rfn->options;
    const rowfit_context *context = data->context;
    bool holds_out = options->holdout > 0;
    rowfit_status status = holds_out ? rf_holdout_split(data->given, context, options->seed, options->holdout, true,
                                                        &data->kept, &data->held, error)
                                     : ROWFIT_OK;
    const rowfit_matrix *matrix = holds_out ? &data->kept : data->given;
    data->all_rows = rf_matrix_all_rows(matrix);
    rfn->features.may_spill = true;
    /* Centring makes up for the offsets of standardized sparse rows, but not under noise that replaces cells. */
    const bool densify =
        rfn->features.options.standardize && options->noise_rate > 0 && options->noise != ROWFIT_GAUSSIAN;
    if (status == ROWFIT_OK)
        status = rf_memory_check(
            context, rf_rfn_data_memory(data) + rf_features_learning_memory(&rfn->features, matrix, densify),
            "training", error);
    if (status == ROWFIT_OK)
        status = rf_features_learn(&rfn->features, context, matrix, densify, &data->rows, error);
    if (status == ROWFIT_OK)
        status = measure(data, rfn, error);
    if (status == ROWFIT_OK && data->valid)
        status = rf_features_apply_anywhere(&rfn->features, context, data->valid, &data->valid_rows, error);
    if (status == ROWFIT_OK && holds_out)
        status = rf_features_apply_anywhere(&rfn->features, context, &data->held, &data->held_rows, error);
    return status == ROWFIT_OK ? resolve(data, &rfn->options, error) : status;
}

rowfit_status rf_rfn_data_status(const rf_rfn_data *data, rowfit_error *error)
{
    return rf_rows_status((const rowfit_matrix *[]){data->given, data->valid, &data->kept, &data->held},
                          (const rf_array *[]){&data->rows.array, &data->valid_rows.array, &data->held_rows.array},
                          error);
}

double rf_rfn_data_memory(const rf_rfn_data *data)
{
    return (double)(rf_matrix_memory(data->given) + (data->valid ? rf_matrix_memory(data->valid) : 0) +
                    rf_matrix_memory(&data->kept) + rf_matrix_memory(&data->held) + rf_array_memory(&data->rows.array) +
                    rf_array_memory(&data->valid_rows.array) + rf_array_memory(&data->held_rows.array));
}

void rf_rfn_data_release(rf_rfn_data *data)
{
    rf_feature_rows_release(&data->rows);
    rf_feature_rows_release(&data->valid_rows);
    rf_feature_rows_release(&data->held_rows);
    rf_matrix_release(&data->kept);
    rf_matrix_release(&data->held);
    free(data->variances);
}
