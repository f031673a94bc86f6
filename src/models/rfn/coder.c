#include "models/rfn/coder.h"

enum { BLOCK_CELLS = 1 << 20, BLOCKS_IN_MEMORY = 16, FEWEST_ROWS = 64 };

static size_t block_rows(const rf_coder *coder, const rf_array *array, bool fills)
{
    const size_t fitting = (size_t)coder->device->context->options.max_memory / BLOCKS_IN_MEMORY / sizeof(float);
    const size_t cells =
        coder->encoder.columns + (array->sparse && !fills
                                      ? RF_SPARSE_BATCH_WORDS * rf_array_cells(array) / RF_MAX(array->rows, 1)
                                      : array->columns);
    return RF_MAX(RF_MIN(fitting, BLOCK_CELLS) / RF_MAX(cells, 1), FEWEST_ROWS);
}

void rf_coder_encode(const rf_coder *coder, const rowfit_batch *batch, rowfit_buffer codes)
{
    rowfit_device *device = coder->device;
    rowfit_ops_multiply_batch(device, 1, batch, ROWFIT_AS_IS, coder->encoder, 0, codes);
    rowfit_ops_apply(device, (rowfit_function)coder->options->activation, (float)coder->options->threshold, codes,
                     codes);
    if (coder->scales.values)
        rowfit_ops_scale_columns(device, codes, coder->scales, codes);
}

rf_coding rf_coding_start(const rf_coder *coder, const rf_array *array, bool fills)
{
    const size_t units = coder->encoder.columns, rows = RF_MIN(array->rows, block_rows(coder, array, fills));
    return (rf_coding){
        coder, rf_batch_create(coder->device, array, rows, coder->means, RF_BATCH_ONCE | (fills ? RF_BATCH_FILLED : 0)),
        .workspace = rowfit_buffer_create(coder->device, rows, units)};
}

bool rf_coding_next(rf_coding *coding)
{
    const rf_coder *coder = coding->coder;
    rowfit_device *device = coder->device;
    coding->first += coding->codes.rows;
    if (rf_abandons(device->context, coder->may_abandon))
        (void)rf_device_fail(device, ROWFIT_E_CANCELLED, "interrupted");
    if (rf_device_status(device) != ROWFIT_OK || coding->first == coding->batch->array->rows)
        return false;
    const rowfit_buffer codes = coding->codes =
        rf_top_rows(coding->workspace, RF_MIN(coding->batch->array->rows - coding->first, coding->workspace.rows));
    rowfit_batch_load(device, coding->batch, NULL, coding->first, codes.rows);
    rf_coder_encode(coder, coding->batch, codes);
    return rf_device_status(device) == ROWFIT_OK;
}

void rf_coding_end(const rf_coding *coding)
{
    rowfit_batch_free(coding->batch);
    rowfit_buffer_free(coding->coder->device, coding->workspace);
}

rowfit_status rf_units_upload(rowfit_device *device, const rf_array *from, rowfit_buffer to, rowfit_error *error)
{
    rf_array transposed = {0};
    rowfit_status status = rf_array_transpose(from, device->context, &transposed, error);
    if (status == ROWFIT_OK)
        rowfit_ops_upload(device, transposed.values, to);
    rf_array_release(&transposed);
    return status == ROWFIT_OK ? rowfit_device_wait(device, error) : status;
}

rowfit_status rf_units_download(rowfit_device *device, rowfit_buffer from, rf_array *to, rowfit_error *error)
{
    rf_array transposed = {0};
    rowfit_status status = rf_array_create_dense(&transposed, device->context, from.rows, from.columns, error);
    if (status == ROWFIT_OK) {
        rowfit_ops_download(device, from, transposed.values);
        status = rowfit_device_wait(device, error);
    }
    if (status == ROWFIT_OK)
        status = rf_array_transpose(&transposed, device->context, to, error);
    rf_array_release(&transposed);
    return status;
}
