/* Each row's code, or the row that its code stands for. */
#include "models/rfn/apply.h"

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
        if (features->columns)
            memset(rows->values + row * rows->columns, 0, rows->columns * sizeof(float));
        for (size_t i = 0; i < features->count; i++) {
            float value = *values++ + own->rfn->means[i];
            rows->values[row * rows->columns + rf_features_column(features, i)] =
                rf_features_unscale(features, i, value);
        }
    }
    return ROWFIT_OK;
}

static rowfit_status prepare(rowfit_predictor *predictor, rowfit_error *error)
{
    const rowfit_model *model = predictor->model;
    const bool reconstructs = predictor->options.reconstruct;
    rf_results_add(&predictor->results, reconstructs ? "f" : "unit", "values", ROWFIT_RESULT_FLOAT32);
    predictor->vectors.numbers.columns = rowfit_rfn_units(model);
    rowfit_status status =
        rf_application_open(predictor->state, predictor->context, predictor->options.device, model, false, error);
    if (status == ROWFIT_OK && reconstructs) /* No rows take the names and the numbering of training's columns. */
        status = rf_features_restore(model->features, &(rf_array){.columns = model->features->count},
                                     &predictor->vectors, error);
    return status;
}

static void release(void *state)
{
    rf_application_close(state);
}

static rowfit_status answer(rowfit_predictor *predictor, const rowfit_context *context, const rf_feature_rows *rows,
                            double held, rowfit_error *error)
{
    (void)context;
    const bool reconstructs = predictor->options.reconstruct;
    rf_application_hold(predictor->state, held + (double)rf_array_memory(&rows->array));
    return rf_application_visit(predictor->state, &rows->array, reconstructs, reconstructs ? keep_rows : keep_codes,
                                &predictor->vectors.numbers, error);
}

const rf_task_class rf_rfn_transform_task = {
    (const char *const[]){"reconstruct", "device", NULL}, sizeof(rf_application), prepare, release, .rows = answer,
};

static rowfit_status convert(rowfit_context *context, const char *device, const rowfit_model *model,
                             const rowfit_matrix *matrix, bool reconstructs, rowfit_matrix **result,
                             rowfit_error *error)
{
    rowfit_predictor_options options;
    rowfit_predictor_options_init(&options, sizeof options);
    options.reconstruct = reconstructs;
    options.device = device;
    *result = NULL;
    const rowfit_status status = rf_model_expect(model, RF_RFN_KIND, error);
    return status == ROWFIT_OK ? rf_transform_matrix(context, model, &options, matrix, result, error) : status;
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
