/* A model's parts: as a table of their top features, and as a matrix. */
#include "base/number.h"
#include "predictor/model_class.h"

typedef struct {
    const rowfit_model *model;
    const rf_parts *parts;
    const rowfit_list *names;
    rowfit_report *report;
    char *name;
    size_t capacity;
} description_job;

/* A column goes by its name, or by the number that the training file gave it. */
static rowfit_status add_name(description_job *job, uint32_t feature, rowfit_error *error)
{
    const rowfit_model *model = job->model;
    char number[RF_NUMBER_SIZE];
    rowfit_text name = {0};
    if (job->parts->feature_name) {
        if (!rf_reserve(&job->name, &job->capacity, job->parts->feature_name(model, feature, NULL, 0), 1))
            return rf_out_of_memory(error);
        name = (rowfit_text){job->name, job->parts->feature_name(model, feature, job->name, job->capacity)};
    } else {
        name = job->names ? rowfit_list_at(job->names, feature) : rowfit_model_column_name(model, feature);
    }
    if (!name.data)
        name = rf_format_integer((int64_t)(feature + rowfit_model_index_base(model)), number);
    return rf_list_add(&job->report->texts, name, error);
}

static rowfit_status add_part(description_job *job, size_t part, size_t top, rowfit_error *error)
{
    const rf_parts *parts = job->parts;
    rowfit_report *report = job->report;
    const rf_results *table = &report->table;
    uint32_t *keys = rf_results_values(table, 0), *features = rf_results_values(table, table->count - 2);
    float *weights = rf_results_values(table, table->count - 1);

    keys[part] = (uint32_t)(parts->label ? report->texts.count : part);
    rowfit_status status =
        parts->label ? rf_list_add(&report->texts, parts->label(job->model, part), error) : ROWFIT_OK;
    if (parts->size)
        ((int64_t *)rf_results_values(table, 1))[part] = (int64_t)parts->size(job->model, part);

    const size_t begin = report->starts[part];
    report->starts[part + 1] = begin + parts->top(job->model, part, top, features + begin, weights + begin);
    for (size_t at = begin; at < report->starts[part + 1] && status == ROWFIT_OK; at++) {
        status = add_name(job, features[at], error);
        features[at] = (uint32_t)report->texts.count - 1;
    }
    return status;
}

static rowfit_status list_parts(description_job *job, size_t top, rowfit_error *error)
{
    const rf_parts *parts = job->parts;
    rowfit_report *report = job->report;
    rf_results *table = &report->table;
    const size_t count = parts->count(job->model);
    if (top > UINT32_MAX / (count + 1))
        return rf_fail(error, ROWFIT_E_LIMIT, "--top is too many features to list for %s",
                       rf_show_count(count, parts->row_name).text);
    if (!(report->starts = rf_alloc(count + 1, sizeof *report->starts)))
        return rf_out_of_memory(error);

    table->shown = (rowfit_results){.starts = report->starts, .name = parts->name, .row_name = parts->row_name};
    rf_results_add(table, parts->row_name, NULL, parts->label ? ROWFIT_RESULT_TEXT : ROWFIT_RESULT_INT32);
    if (parts->size)
        rf_results_add(table, "size", NULL, ROWFIT_RESULT_INT64);
    rf_results_add(table, "feature", "top", ROWFIT_RESULT_TEXT);
    rf_results_add(table, "weight", "weights", ROWFIT_RESULT_FLOAT32)->is_detail = true;
    rowfit_status status = rf_results_reserve(table, count, count * top, error);
    for (size_t part = 0; part < count && status == ROWFIT_OK; part++)
        status = add_part(job, part, top, error);
    rf_results_point(table, 0, report->texts, NULL);
    rf_results_point(table, table->count - 2, report->texts, NULL);
    return status;
}

rowfit_status rowfit_model_describe(const rowfit_model *model, size_t top, const rowfit_list *names,
                                    rowfit_report **report, rowfit_error *error)
{
    *report = NULL;
    if (!model)
        return rf_fail(error, ROWFIT_E_OPTION, "the model is NULL");
    description_job job = {model, model->model_class->parts, names, .report = rf_alloc(1, sizeof *job.report)};
    if (job.parts && job.parts->feature_list && job.parts->feature_list(model))
        job.names = job.parts->feature_list(model);
    const rowfit_status status = !job.report ? rf_out_of_memory(error)
                                 : job.parts ? list_parts(&job, top, error)
                                             : ROWFIT_OK;
    free(job.name);
    return rf_report_deliver(status, job.report, report);
}

const char *rowfit_model_matrix_name(const rowfit_model *model)
{
    return model && model->model_class->parts ? model->model_class->parts->matrix_name : NULL;
}

rowfit_status rowfit_model_matrix(rowfit_context *context, const rowfit_model *model, rowfit_matrix **matrix,
                                  rowfit_error *error)
{
    *matrix = NULL;
    return rowfit_model_matrix_name(model) ? model->model_class->parts->matrix(context, model, matrix, error)
                                           : rf_fail(error, ROWFIT_E_INPUT, "this model stands for no one matrix");
}
