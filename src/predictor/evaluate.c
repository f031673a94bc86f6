/* Measuring a model of any kind on files. */
#include "base/exact.h"
#include "base/options.h"
#include "predictor/model_class.h"
#include "read/matrix_stream.h"
#include "table/table.h"

typedef struct {
    const rf_features *features;
    const rf_row_evaluator *evaluator;
    bool holds;
    rowfit_matrix held; /* The count and the names of the rows whose answers are held. */
    uint32_t *answers;
    size_t capacity;
} evaluation_job;

static rowfit_status evaluate_block(void *data, const rowfit_context *context, const rowfit_matrix *block,
                                    rowfit_error *error)
{
    evaluation_job *job = data;
    const rf_row_evaluator *evaluator = job->evaluator;
    const size_t above = job->held.numbers.rows, count = rf_matrix_rows(block);
    if (count == 0)
        return ROWFIT_OK;
    if (!rf_reserve(&job->answers, &job->capacity, above + count, sizeof *job->answers))
        return rf_out_of_memory(error);

    rf_feature_rows rows = {0};
    const rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_features_apply(job->features, context, block, &rows, error);
    const rf_evaluated_block evaluated = {context, &rows, job->holds ? NULL : block,
                                          (double)(rf_matrix_memory(block) + above * sizeof *job->answers),
                                          job->answers + above};
    if (status == ROWFIT_OK)
        status = evaluator->answer(evaluator->state, &evaluated, error);
    rf_fp_restore(mode);
    rf_feature_rows_release(&rows);
    if (status != ROWFIT_OK || !evaluator->compare)
        return status;

    if (!job->holds)
        return evaluator->compare(evaluator->state, block, job->answers, error);
    job->held.numbers.rows += count;
    return rf_list_append(&job->held.row_names, &block->row_names, error);
}

rowfit_status rf_evaluate_files(const rf_model_files *files, const char *labels, const rf_row_evaluator *evaluator,
                                rowfit_error *error)
{
    const rowfit_model *model = files->model;
    evaluation_job job = {model->features, evaluator, .holds = labels != NULL};
    const rf_block_reader reader = {&job, evaluate_block, model, rowfit_model_content(model),
                                    model->features->numbering};
    rowfit_status status = rf_matrix_stream(files->context, files->paths, files->count, &files->input, &reader, error);
    if (job.held.row_names.count != job.held.numbers.rows)
        rf_list_release(&job.held.row_names);
    if (status == ROWFIT_OK && labels)
        status = rowfit_matrix_read_labels((rowfit_context *)files->context, &job.held, labels, error);
    if (status == ROWFIT_OK && labels)
        status = evaluator->compare(evaluator->state, &job.held, job.answers, error);
    rf_matrix_release(&job.held);
    free(job.answers);
    return status == ROWFIT_OK && rf_is_cancelled(files->context) ? rf_cancelled(error) : status;
}

static rowfit_status check_options(const rowfit_model *model, const rowfit_evaluate_options *options,
                                   const rowfit_mf_recommend_options *lists, rowfit_error *error)
{
    const rf_model_class *own = model->model_class;
    const rowfit_status status =
        rf_options_check_apply(model, rowfit_evaluate_option_table(), options, own->evaluate_options, error);
    if (status != ROWFIT_OK || own->ranker)
        return status;
    if (options->seen_count > 0 || lists->items)
        return rf_fail(error, ROWFIT_E_OPTION, "--%s does not apply here to a model of kind %s",
                       lists->items ? "items" : "seen", model->kind);
    return rf_options_check_apply(model, rowfit_mf_recommend_option_table(), lists, NULL, error);
}

rowfit_status rowfit_evaluate_files(rowfit_context *context, const rowfit_model *model, const char *const *paths,
                                    size_t path_count, const rowfit_input_options *input,
                                    const rowfit_evaluate_options *given, rowfit_report **report, rowfit_error *error)
{
    rf_model_files files = {rf_context(context), model, paths, .count = path_count};
    rowfit_evaluate_options options;
    rowfit_mf_recommend_options lists;
    rowfit_status status = model ? rf_options_adopt(rowfit_evaluate_option_table(), given, &options, error)
                                 : rf_fail(error, ROWFIT_E_OPTION, "the model is NULL");
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_mf_recommend_option_table(), options.lists, &lists, error);
    options.lists = &lists;
    if (status == ROWFIT_OK)
        status = check_options(model, &options, &lists, error);
    if (status == ROWFIT_OK)
        status = rf_input_options_for(model, input, &files.input, error);

    rowfit_report *made = rf_alloc(1, sizeof *made);
    if (status == ROWFIT_OK)
        status = made ? model->model_class->evaluate(&files, &options, made, error) : rf_out_of_memory(error);
    return rf_report_deliver(status, made, report);
}
