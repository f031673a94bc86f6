#include "models/rfn/apply.h"

#include "base/exact.h"

enum { WIDEST_COVARIANCE = 1 << 16 };

rowfit_status rf_application_begin(rf_application *own, rowfit_context *context, const char *name,
                                   const rowfit_model *model, const rowfit_matrix *matrix, rowfit_error *error)
{
    const rf_rfn *rfn = (const rf_rfn *)model;
    rowfit_device *device = NULL;
    *own = (rf_application){.context = rf_context(context), .rfn = rfn};
    rowfit_status status = rf_model_expect(model, RF_RFN_KIND, error);
    if (status == ROWFIT_OK)
        status = rowfit_device_open(context, name, &device, error);
    if (status != ROWFIT_OK)
        return status;
    const size_t units = rfn->weights.rows, features = rfn->weights.columns;
    rf_coder *coder = &own->coder;
    *coder = (rf_coder){.device = device, .options = &rfn->options, .means = rfn->means, .may_abandon = true};
    rf_fp_mode mode = rf_fp_enter();
    status = rf_features_apply(&rfn->features, own->context, matrix, &own->rows, error);
    rf_fp_restore(mode);
    if (status != ROWFIT_OK)
        return status;
    /* The model has weights, an encoder, means and psi. Uploading takes a third copy of the weights. */
    device->outside =
        (double)(rf_matrix_memory(matrix) + rf_array_memory(&own->rows.array) + rf_features_memory(&rfn->features) +
                 3 * rf_array_memory(&rfn->weights) + 2 * features * sizeof(float));
    rowfit_ops_upload(device, rfn->psi, coder->psi = rowfit_buffer_create(device, 1, features));
    rowfit_ops_upload(device, rfn->scales, coder->scales = rowfit_buffer_create(device, 1, units));
    status =
        rf_units_upload(device, &rfn->weights, coder->weights = rowfit_buffer_create(device, features, units), error);
    return status == ROWFIT_OK ? rf_units_upload(device, &rfn->encoder,
                                                 coder->encoder = rowfit_buffer_create(device, features, units), error)
                               : status;
}

void rf_application_end(rf_application *own)
{
    rowfit_device_close(own->coder.device);
    rf_feature_rows_release(&own->rows);
}

rowfit_status rf_application_visit(const rf_application *own, bool reconstructs, rf_block_visitor *visit, void *data,
                                   rowfit_error *error)
{
    const rf_coder *coder = &own->coder;
    rowfit_device *device = coder->device;
    if (own->rows.array.rows == 0)
        return ROWFIT_OK;
    rf_coding pass = rf_coding_start(coder, &own->rows.array, reconstructs);
    const rowfit_buffer workspace =
        reconstructs ? rowfit_buffer_create(device, pass.workspace.rows, coder->weights.rows) : pass.workspace;
    float *values = rf_alloc(workspace.rows, workspace.columns * sizeof *values);
    rowfit_status status = values ? ROWFIT_OK : rf_out_of_memory(error);
    while (status == ROWFIT_OK && rf_coding_next(&pass)) {
        const rowfit_buffer result = rf_top_rows(workspace, pass.codes.rows);
        if (reconstructs)
            rowfit_ops_multiply(device, 1, pass.codes, ROWFIT_AS_IS, coder->weights, ROWFIT_TRANSPOSED, 0, result);
        if (rowfit_ops_download(device, result, values) == ROWFIT_OK)
            status = rf_all_finite(values, result.rows * result.columns)
                         ? visit(data, own, values, pass.first, result.rows, error)
                         : rf_fail(error, ROWFIT_E_LIMIT,
                                   "a code is too great for a float; the data is far off the scale of the model");
    }
    rf_coding_end(&pass);
    free(values);
    return status == ROWFIT_OK ? rowfit_device_wait(device, error) : status;
}

static rowfit_status keep_codes(void *data, const rf_application *own, float *values, size_t first, size_t count,
                                rowfit_error *error)
{
    (void)own, (void)error;
    const rf_array *codes = data;
    memcpy(codes->values + first * codes->columns, values, count * codes->columns * sizeof *values);
    return ROWFIT_OK;
}

static rowfit_status keep_rows(void *data, const rf_application *own, float *values, size_t first, size_t count,
                               rowfit_error *error)
{
    (void)error;
    const rf_array *rows = data;
    const rf_features *features = &own->rfn->features;
    for (size_t row = first; row < first + count; row++) {
        for (size_t i = 0; i < features->count; i++) {
            float value = *values++ + own->rfn->means[i];
            rows->values[row * rows->columns + rf_features_column(features, i)] =
                rf_features_unscale(features, i, value);
        }
    }
    return ROWFIT_OK;
}

/* An empty array of features takes the names and the numbering of the training data's columns. */
static rowfit_status name_columns(const rf_features *features, rowfit_matrix *made, rowfit_error *error)
{
    rf_array none = {.columns = features->count};
    return rf_features_restore(features, &none, made, error);
}

static rowfit_status convert(rowfit_context *context, const char *device, const rowfit_model *model,
                             const rowfit_matrix *matrix, bool reconstructs, rowfit_matrix **result,
                             rowfit_error *error)
{
    rf_application own;
    rowfit_matrix made = {0};
    rowfit_status status = rf_application_begin(&own, context, device, model, matrix, error);
    if (status == ROWFIT_OK && reconstructs)
        status = name_columns(model->features, &made, error);
    if (status == ROWFIT_OK)
        status = rf_array_create_dense(&made.numbers, own.context, rf_matrix_rows(matrix),
                                       reconstructs ? model->features->width : own.rfn->weights.rows, error);
    if (status == ROWFIT_OK) {
        own.coder.device->outside += (double)rf_array_memory(&made.numbers);
        status = rf_application_visit(&own, reconstructs, reconstructs ? keep_rows : keep_codes, &made.numbers, error);
    }
    if (status == ROWFIT_OK)
        status = rf_matrix_copy_row_details(&made, matrix, error);
    rf_application_end(&own);
    return rf_matrix_deliver(status, &made, result, error);
}

rowfit_status rowfit_rfn_transform(rowfit_context *context, const char *device, const rowfit_model *model,
                                   const rowfit_matrix *matrix, rowfit_matrix **codes, rowfit_error *error)
{
    return convert(context, device, model, matrix, false, codes, error);
}

rowfit_status rowfit_rfn_reconstruct(rowfit_context *context, const char *device, const rowfit_model *model,
                                     const rowfit_matrix *matrix, rowfit_matrix **rows, rowfit_error *error)
{
    return convert(context, device, model, matrix, true, rows, error);
}

rowfit_status rowfit_rfn_evaluate(rowfit_context *context, const char *device, const rowfit_model *model,
                                  const rowfit_matrix *matrix, rowfit_rfn_metrics *metrics, rowfit_error *error)
{
    if (!metrics || metrics->size < sizeof metrics->size || metrics->size > sizeof *metrics)
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the metrics is not set, or needs a newer librowfit");
    rf_application own;
    rowfit_rfn_metrics found = {.size = metrics->size};
    rowfit_status status = rf_application_begin(&own, context, device, model, matrix, error);
    if (status == ROWFIT_OK && rf_matrix_rows(matrix) == 0)
        status = rf_fail(error, ROWFIT_E_INPUT, "the matrix has no rows");
    if (status == ROWFIT_OK) {
        const rf_features *features = model->features;
        if (features->count > WIDEST_COVARIANCE)
            rf_say(own.context, ROWFIT_WARNING, "the covariance error is not computed for more than %d features",
                   WIDEST_COVARIANCE);
        rf_coder_measure(&own.coder, &own.rows, features->width, features->count <= WIDEST_COVARIANCE, &found);
        status = rowfit_device_wait(own.coder.device, error);
    }
    if (status == ROWFIT_OK)
        memcpy(metrics, &found, found.size);
    rf_application_end(&own);
    return status;
}
