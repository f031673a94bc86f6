/* A predictor: from requests, matrices and files to what a model's class answers. */
#include "base/exact.h"
#include "base/options.h"
#include "predictor/model_class.h"
#include "read/matrix_stream.h"
#include "table/table.h"

static rowfit_status start(rowfit_predictor *made, rowfit_task task, const rowfit_predictor_options *options,
                           rowfit_error *error)
{
    const rowfit_model *model = made->model;
    if (!model || (unsigned)task > ROWFIT_TRANSFORM)
        return rf_fail(error, ROWFIT_E_OPTION, "the model is NULL, or the task is unknown");
    made->transforms = task == ROWFIT_TRANSFORM;
    made->task = made->transforms ? model->model_class->transform : model->model_class->predict;
    if (!made->task && made->transforms)
        return rf_fail(error, ROWFIT_E_INPUT, "a model of kind %s transforms no rows; use predict", model->kind);
    if (!made->task)
        return rf_fail(error, ROWFIT_E_OPTION, "a model of kind %s makes no predictions; use transform", model->kind);

    const rowfit_option_table *table = rowfit_predictor_option_table();
    rowfit_status status = rf_options_adopt(table, options, &made->options, error);
    if (status == ROWFIT_OK)
        status = rf_options_check_apply(model, table, &made->options, made->task->options, error);
    if (status == ROWFIT_OK && !(made->state = rf_alloc(1, made->task->state_size)))
        status = rf_out_of_memory(error);
    made->results.shown.width = 1;
    if (status == ROWFIT_OK && made->task->prepare)
        status = made->task->prepare(made, error);
    if (made->transforms) {
        made->results.shown.vectors = &made->vectors;
        made->results.shown.width = made->vectors.numbers.columns;
    }
    return status;
}

rowfit_status rowfit_predictor_create(rowfit_context *context, const rowfit_model *model, rowfit_task task,
                                      const rowfit_predictor_options *options, rowfit_predictor **predictor,
                                      rowfit_error *error)
{
    rowfit_predictor *made = *predictor = rf_alloc(1, sizeof *made);
    if (!made)
        return rf_out_of_memory(error);
    made->context = rf_context(context);
    made->model = model;
    const rowfit_status status = start(made, task, options, error);
    if (status != ROWFIT_OK) {
        rowfit_predictor_free(made);
        *predictor = NULL;
    }
    return status;
}

void rowfit_predictor_free(rowfit_predictor *predictor)
{
    if (!predictor)
        return;
    if (predictor->state && predictor->task->release)
        predictor->task->release(predictor->state);
    rf_results_release(&predictor->results);
    rf_matrix_release(&predictor->vectors);
    rf_request_row_release(&predictor->request);
    free(predictor->workspace.bytes);
    free(predictor->state);
    free(predictor);
}

static rowfit_status make_vectors(rowfit_predictor *predictor, const rowfit_matrix *matrix, size_t count,
                                  rowfit_error *error)
{
    rf_array *numbers = &predictor->vectors.numbers;
    rf_matrix_clear(&predictor->vectors, NULL);
    const rowfit_status status = rf_array_reserve(numbers, count, count * numbers->columns, error);
    if (status != ROWFIT_OK)
        return status;
    predictor->results.shown.rows = numbers->rows = count;
    predictor->results.columns->shown.values = numbers->values;
    return matrix ? rf_matrix_copy_row_details(&predictor->vectors, matrix, error) : ROWFIT_OK;
}

/* `matrix` is what the rows were made from, or NULL. */
static rowfit_status answer_rows(rowfit_predictor *predictor, const rowfit_context *context,
                                 const rowfit_matrix *matrix, const rf_feature_rows *rows, rowfit_error *error)
{
    rf_results *results = &predictor->results;
    const size_t count = rows->array.rows, width = results->shown.width;
    const double held = matrix ? (double)rf_matrix_memory(matrix) : 0;
    const double bytes = (double)count * (double)(width * results->count * sizeof(float));
    rowfit_status status = rf_memory_check(context, held + bytes, "holding the answers", error);
    if (status == ROWFIT_OK)
        status = predictor->transforms ? make_vectors(predictor, matrix, count, error)
                                       : rf_results_reserve(results, count, count * width, error);
    results->shown.input = matrix;
    if (status == ROWFIT_OK && count > 0)
        status = predictor->task->rows(predictor, context, rows, held + bytes, error);
    return status == ROWFIT_OK && rf_is_cancelled(context) ? rf_cancelled(error) : status;
}

static rowfit_status refuse(const rowfit_predictor *predictor, const char *what, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "a model of kind %s does not take %s", predictor->model->kind, what);
}

/* Ends a call that began with rf_fp_enter(). */
static rowfit_status deliver(const rowfit_predictor *predictor, rowfit_status status, rf_fp_mode mode,
                             const rowfit_results **results)
{
    rf_fp_restore(mode);
    *results = status == ROWFIT_OK ? &predictor->results.shown : NULL;
    return status;
}

rowfit_status rowfit_predict_text(rowfit_predictor *predictor, rowfit_text text, const rowfit_results **results,
                                  rowfit_error *error)
{
    const rf_fp_mode mode = rf_fp_enter();
    if (predictor->task->text) {
        const rf_results *own = NULL;
        const rowfit_status status = predictor->task->text(predictor, text, &own, error);
        rf_fp_restore(mode);
        *results = status == ROWFIT_OK ? &own->shown : NULL;
        return status;
    }
    rowfit_status status =
        predictor->task->rows
            ? rf_request_row_of_text(&predictor->request, predictor->model->features, predictor->context, text, error)
            : refuse(predictor, "documents", error);
    if (status == ROWFIT_OK)
        status = answer_rows(predictor, predictor->context, NULL, &predictor->request.row, error);
    return deliver(predictor, status, mode, results);
}

rowfit_status rowfit_predict_vector(rowfit_predictor *predictor, const rowfit_vector *vector,
                                    const rowfit_results **results, rowfit_error *error)
{
    const rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = !vector ? rf_fail(error, ROWFIT_E_OPTION, "the vector is NULL")
                           : !predictor->task->rows
                               ? refuse(predictor, "rows of numbers", error)
                               : rf_request_row_of_vector(&predictor->request, predictor->model->features,
                                                          predictor->context, *vector, error);
    if (status == ROWFIT_OK)
        status = answer_rows(predictor, predictor->context, NULL, &predictor->request.row, error);
    return deliver(predictor, status, mode, results);
}

rowfit_status rowfit_predict_tokens(rowfit_predictor *predictor, const rowfit_text *fields, size_t width, size_t count,
                                    const rowfit_results **results, rowfit_error *error)
{
    const rf_fp_mode mode = rf_fp_enter();
    return deliver(predictor,
                   predictor->task->tokens ? predictor->task->tokens(predictor, fields, width, count, error)
                                           : refuse(predictor, "sentences", error),
                   mode, results);
}

rowfit_status rowfit_predict_pair(rowfit_predictor *predictor, rowfit_text user, rowfit_text item,
                                  const rowfit_results **results, rowfit_error *error)
{
    const rf_fp_mode mode = rf_fp_enter();
    return deliver(predictor,
                   predictor->task->pair ? predictor->task->pair(predictor, user, item, error)
                                         : refuse(predictor, "pairs of a user and an item", error),
                   mode, results);
}

static rowfit_status answer_matrix(rowfit_predictor *predictor, const rowfit_context *context,
                                   const rowfit_matrix *matrix, const rowfit_results **results, rowfit_error *error)
{
    const rf_fp_mode mode = rf_fp_enter();
    rf_feature_rows rows = {0};
    rowfit_status status = predictor->task->rows
                               ? rf_features_apply(predictor->model->features, context, matrix, &rows, error)
                               : refuse(predictor, "a matrix", error);
    if (status == ROWFIT_OK)
        status = answer_rows(predictor, context, matrix, &rows, error);
    rf_feature_rows_release(&rows);
    return deliver(predictor, status, mode, results);
}

rowfit_status rowfit_predict_matrix(rowfit_predictor *predictor, const rowfit_matrix *matrix,
                                    const rowfit_results **results, rowfit_error *error)
{
    return answer_matrix(predictor, predictor->context, matrix, results, error);
}

rowfit_status rf_transform_matrix(rowfit_context *context, const rowfit_model *model,
                                  const rowfit_predictor_options *options, const rowfit_matrix *matrix,
                                  rowfit_matrix **vectors, rowfit_error *error)
{
    rowfit_predictor *predictor = NULL;
    const rowfit_results *results = NULL;
    rowfit_matrix made = {0};
    rowfit_status status = rowfit_predictor_create(context, model, ROWFIT_TRANSFORM, options, &predictor, error);
    if (status == ROWFIT_OK && (status = rowfit_predict_matrix(predictor, matrix, &results, error)) == ROWFIT_OK) {
        made = predictor->vectors;
        predictor->vectors = (rowfit_matrix){0};
    }
    rowfit_predictor_free(predictor);
    return rf_matrix_deliver(status, &made, vectors, error);
}

rowfit_status rf_results_emit(const rf_results *results, rf_results_sink sink, rowfit_error *error)
{
    return sink.receive(sink.data, &results->shown) == 0 ? ROWFIT_OK : rf_cancelled(error);
}

typedef struct {
    rowfit_predictor *predictor;
    rf_results_sink sink;
} stream;

static rowfit_status answer_block(void *data, const rowfit_context *context, const rowfit_matrix *block,
                                  rowfit_error *error)
{
    const stream *own = data;
    const rowfit_results *results = NULL;
    const rowfit_status status = answer_matrix(own->predictor, context, block, &results, error);
    return status == ROWFIT_OK ? rf_results_emit(&own->predictor->results, own->sink, error) : status;
}

rowfit_status rowfit_predict_files(rowfit_predictor *predictor, const char *const *paths, size_t path_count,
                                   const rowfit_input_options *input, rowfit_results_fn *receive, void *data,
                                   rowfit_error *error)
{
    const rowfit_model *model = predictor->model;
    rf_model_files files = {predictor->context, model, paths, .count = path_count};
    stream own = {predictor, {receive, data}};
    const rowfit_status status = receive ? rf_input_options_for(model, input, &files.input, error)
                                         : rf_fail(error, ROWFIT_E_OPTION, "the callback is NULL");
    if (status != ROWFIT_OK)
        return status;
    if (predictor->task->files)
        return predictor->task->files(predictor, &files, own.sink, error);
    if (!predictor->task->rows)
        return refuse(predictor, "files of rows", error);
    const rf_block_reader reader = {&own, answer_block, model, rowfit_model_content(model), model->features->numbering};
    return rf_matrix_stream(files.context, paths, path_count, &files.input, &reader, error);
}
