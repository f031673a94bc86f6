/* Cross-validation: for each fold, a whole training on the other rows. */
#include <math.h>

#include "base/options.h"
#include "base/random.h"
#include "models/perceptron/classifier/evaluate.h"

enum { MOST_FOLDS = 1000 };

typedef struct {
    rowfit_context *context; /* The caller's, but silent. */
    const rowfit_matrix *matrix;
    rowfit_perceptron_options options;
    const rowfit_feature_options *features;
    size_t folds;
} validation;

/* The folds' sizes differ by one row at most. Collective. */
static rowfit_status split(const validation *job, size_t fold, rowfit_matrix *kept, rowfit_matrix *held,
                           rowfit_error *error)
{
    const rowfit_matrix *matrix = job->matrix;
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, job->context);
    const rf_shuffle shuffle =
        rf_shuffle_of((rf_stream){job->options.seed, RF_DRAW_FOLDS, 0}, rf_matrix_all_rows(matrix));
    bool *marks = rf_alloc(rf_matrix_rows(matrix), sizeof *marks);
    for (size_t row = 0; marks && row < rf_matrix_rows(matrix); row++)
        marks[row] = rf_shuffle_place(&shuffle, (uint32_t)(matrix->shard.first + row)) % job->folds == fold;
    rowfit_status status = marks ? rf_memory_check(together, 2.0 * (double)rf_matrix_memory(matrix), "a fold", error)
                                 : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_matrix_select(matrix, together, marks, false, kept, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_select(matrix, together, marks, true, held, error);
    free(marks);
    return rf_cluster_leave(together, status, error);
}

static rowfit_status evaluate_fold(const validation *job, size_t fold, rowfit_figure *figures, rowfit_error *error)
{
    rowfit_matrix kept = {0}, held = {0};
    rowfit_model *model = NULL;
    rowfit_evaluation *evaluation = NULL;
    rowfit_status status = split(job, fold, &kept, &held, error);
    if (status == ROWFIT_OK)
        status = rowfit_classifier_train(job->context, &kept, NULL, &job->options, job->features, NULL, &model, error);
    if (status == ROWFIT_OK)
        status = rowfit_classifier_evaluate(job->context, model, &held, &evaluation, error);
    if (status == ROWFIT_OK)
        rf_classifier_figures(evaluation, figures);
    rowfit_evaluation_free(evaluation);
    rowfit_model_free(model);
    rf_matrix_release(&kept);
    rf_matrix_release(&held);
    return status;
}

static rowfit_status fill_table(const validation *job, rf_results *table, rowfit_error *error)
{
    rowfit_figure figures[RF_CLASSIFIER_FIGURES];
    rf_classifier_figures(&(const rowfit_evaluation){0}, figures);
    table->shown = (rowfit_results){.name = "folds", .row_name = "fold"};
    for (size_t i = 0; i < RF_CLASSIFIER_FIGURES; i++)
        rf_results_add(table, figures[i].name, NULL, ROWFIT_RESULT_FLOAT64);
    rowfit_status status = rf_results_reserve(table, job->folds, 0, error);
    for (size_t fold = 0; fold < job->folds && status == ROWFIT_OK; fold++) {
        status = evaluate_fold(job, fold, figures, error);
        for (size_t i = 0; i < RF_CLASSIFIER_FIGURES; i++)
            ((double *)rf_results_values(table, i))[fold] = figures[i].value;
    }
    return status;
}

static void add_means(rowfit_report *report)
{
    const rf_results *table = &report->table;
    const size_t folds = table->shown.rows;
    for (size_t i = 0; i < RF_CLASSIFIER_FIGURES; i++) {
        double sum = 0;
        for (size_t fold = 0; fold < folds; fold++)
            sum += ((const double *)rf_results_values(table, i))[fold];
        rf_report_real(report, table->columns[i].shown.name, sum / (double)folds);
    }
    double squares = 0;
    for (size_t fold = 0; fold < folds; fold++) {
        const double gap = ((const double *)rf_results_values(table, 0))[fold] - report->figures->value;
        squares += gap * gap;
    }
    rf_report_real(report, "accuracy_deviation", sqrt(squares / (double)(folds - 1)));
}

rowfit_status rowfit_classifier_cross_validate(rowfit_context *context, const rowfit_matrix *matrix,
                                               const rowfit_perceptron_options *options,
                                               const rowfit_feature_options *features, uint64_t folds,
                                               rowfit_report **report, rowfit_error *error)
{
    *report = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    if (matrix->is_on_disk)
        return rf_matrix_expect_in_memory(matrix, "a classifier", error);
    const size_t most = RF_MIN(rf_matrix_all_rows(matrix), MOST_FOLDS);
    if (folds < 2 || folds > most)
        return rf_fail(error, ROWFIT_E_OPTION, "--folds must be between 2 and %zu, not %zu", most, (size_t)folds);
    rowfit_context silent = rf_silent(rf_context(context)); /* Training on all of the rows says the same, once. */
    validation job = {&silent, matrix, .features = features, .folds = folds};
    rowfit_report *made = rf_alloc(1, sizeof *made);
    rowfit_status status = made ? rf_options_adopt(rowfit_perceptron_option_table(), options, &job.options, error)
                                : rf_out_of_memory(error);
    job.options.holdout = 0;
    if (status == ROWFIT_OK && (status = fill_table(&job, &made->table, error)) == ROWFIT_OK)
        add_means(made);
    return rf_report_deliver(status, made, report);
}
