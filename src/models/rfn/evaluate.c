/* A trained network's measures on later rows. */
#include <math.h>

#include "models/rfn/apply.h"

enum { WIDEST_COVARIANCE = 1 << 16, FEWEST_HELD_BYTES = 16 << 20 };

typedef struct {
    rf_application application;
    rf_measurement sums;
    rf_array held; /* Rows that are not in the sums yet. */
} evaluation_job;

static rowfit_status start(evaluation_job *job, const rowfit_context *context, const char *device,
                           const rowfit_model *model, rowfit_error *error)
{
    const rowfit_status status = rf_application_open(&job->application, context, device, model, true, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_features *features = model->features;
    if (features->count > WIDEST_COVARIANCE)
        rf_say(context, ROWFIT_WARNING, "the covariance error is not computed for more than %d features",
               WIDEST_COVARIANCE);
    job->sums = (rf_measurement){&job->application.coder, features->width,
                                 .with_covariance = features->count <= WIDEST_COVARIANCE};
    job->held = (rf_array){.columns = features->count, .sparse = features->storage != ROWFIT_DENSE};
    return ROWFIT_OK;
}

/* Takes the last rows unless `status` is a failure, and releases the job. */
static rowfit_status finish(evaluation_job *job, rowfit_status status, const rf_feature_rows *rows,
                            rowfit_rfn_metrics *metrics, rowfit_error *error)
{
    if (status == ROWFIT_OK && rows->array.rows == 0)
        status = rf_fail(error, ROWFIT_E_INPUT, "the matrix has no rows");
    if (status == ROWFIT_OK) {
        rf_measurement_finish(&job->sums, rows, metrics);
        status = rowfit_device_wait(job->application.coder.device, error);
    }
    rf_application_close(&job->application);
    rf_array_release(&job->held);
    return status;
}

rowfit_status rowfit_rfn_evaluate(rowfit_context *context, const char *device, const rowfit_model *model,
                                  const rowfit_matrix *matrix, rowfit_rfn_metrics *metrics, rowfit_error *error)
{
    if (!metrics || metrics->size < sizeof metrics->size || metrics->size > sizeof *metrics)
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the metrics is not set, or needs a newer librowfit");
    evaluation_job job = {0};
    rf_feature_rows rows = {0};
    rowfit_rfn_metrics found = {.size = metrics->size};
    rowfit_status status = start(&job, rf_context(context), device, model, error);
    if (status == ROWFIT_OK)
        status = rf_application_take(&job.application, matrix, &rows, error);
    if ((status = finish(&job, status, &rows, &found, error)) == ROWFIT_OK)
        memcpy(metrics, &found, found.size);
    rf_feature_rows_release(&rows);
    return status;
}

/* Rows are held until they outgrow the matrix of their products, which then takes their place. That depends on the
 * rows alone, and not on the blocks that they come in. */
static rowfit_status hold_rows(void *state, const rf_evaluated_block *block, rowfit_error *error)
{
    const rf_feature_rows *rows = block->rows;
    evaluation_job *job = state;
    const size_t columns = job->held.columns,
                 products = job->sums.with_covariance ? columns * columns * sizeof(float) : 0;
    rf_row_buffer buffer;
    rowfit_status status = rf_row_buffer_create(&buffer, &rows->array, 1, 1, error);
    for (size_t row = 0; row < rows->array.rows && status == ROWFIT_OK; row++) {
        if (rf_array_memory(&job->held) >= RF_MAX(products, FEWEST_HELD_BYTES)) {
            rf_measurement_add(&job->sums, &job->held);
            job->held.rows = 0;
            status = rowfit_device_wait(job->application.coder.device, error);
        }
        job->sums.squares += rows->outside ? rows->outside[row] : 0;
        if (status == ROWFIT_OK)
            status = rf_array_add_row(&job->held, rf_array_read(&rows->array, row, buffer.values), error);
    }
    rf_row_buffer_release(&buffer);
    rf_application_hold(&job->application,
                        block->held + (double)(rf_array_memory(&rows->array) + rf_array_memory(&job->held)));
    return status == ROWFIT_OK ? rf_memory_check(block->context, job->application.held, "measuring the network", error)
                               : status;
}

rowfit_status rf_rfn_evaluate_files(const rf_model_files *files, const rowfit_evaluate_options *options,
                                    rowfit_report *report, rowfit_error *error)
{
    evaluation_job job = {0};
    rowfit_rfn_metrics metrics = {0};
    rowfit_status status = start(&job, files->context, options->device, files->model, error);
    if (status == ROWFIT_OK)
        status = rf_evaluate_files(files, NULL, &(const rf_row_evaluator){&job, hold_rows, NULL}, error);
    status = finish(&job, status, &(const rf_feature_rows){.array = job.held}, &metrics, error);
    rf_report_real(report, "sparseness", metrics.sparseness);
    rf_report_real(report, "reconstruction_error", metrics.reconstruction_error);
    rf_report_real(report, "covariance_error", metrics.covariance_error < 0 ? NAN : metrics.covariance_error);
    rf_report_real(report, "rmse", metrics.rmse);
    rf_report_count(report, "rows", metrics.rows);
    return status;
}
