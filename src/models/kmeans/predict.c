/* Each row's cluster, or its distances from all centroids. */
#include "base/exact.h"
#include "models/kmeans/nearest.h"

enum { CLUSTER, SCORE };

static rowfit_status prepare_clusters(rowfit_predictor *predictor, rowfit_error *error)
{
    (void)error;
    const bool by_cosine = ((const rf_kmeans *)predictor->model)->options.metric == ROWFIT_KMEANS_COSINE;
    rf_results_add(&predictor->results, "cluster", NULL, ROWFIT_RESULT_INT32);
    if (predictor->options.scores)
        rf_results_add(&predictor->results, by_cosine ? "similarity" : "distance", NULL, ROWFIT_RESULT_FLOAT32);
    return ROWFIT_OK;
}

static rowfit_status prepare_distances(rowfit_predictor *predictor, rowfit_error *error)
{
    (void)error;
    rf_results_add(&predictor->results, "cluster", "values", ROWFIT_RESULT_FLOAT32);
    predictor->vectors.numbers.columns = rowfit_kmeans_clusters(predictor->model);
    return ROWFIT_OK;
}

static rowfit_status answer(rowfit_predictor *predictor, const rowfit_context *context, const rf_feature_rows *rows,
                            double held, rowfit_error *error)
{
    const rf_kmeans_answers answers = {rf_results_values(&predictor->results, CLUSTER),
                                       rf_results_values(&predictor->results, SCORE),
                                       .distances = predictor->vectors.numbers.values};
    return rf_kmeans_answer((const rf_kmeans *)predictor->model, context, rows, held, &predictor->workspace, answers,
                            error);
}

const rf_task_class rf_kmeans_predict_task = {(const char *const[]){"scores", NULL}, .prepare = prepare_clusters,
                                              .rows = answer};
const rf_task_class rf_kmeans_transform_task = {.prepare = prepare_distances, .rows = answer};

rowfit_status rf_kmeans_answer_matrix(const rowfit_context *context, const rowfit_model *model,
                                      const rowfit_matrix *matrix, rf_kmeans_answers answers, rowfit_error *error)
{
    rf_feature_rows rows = {0};
    rf_workspace workspace = {0};
    const rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_model_expect(model, RF_KMEANS_KIND, error);
    if (status == ROWFIT_OK)
        status = rf_features_apply_anywhere(model->features, context, matrix, &rows, error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_answer((const rf_kmeans *)model, context, &rows,
                                  (double)(rf_matrix_memory(matrix) + rows.array.rows * sizeof(double)), &workspace,
                                  answers, error);
    rf_fp_restore(mode);
    rf_feature_rows_release(&rows);
    free(workspace.bytes);
    return status;
}

rowfit_status rowfit_kmeans_predict(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                    uint32_t *clusters, float *scores, rowfit_error *error)
{
    rf_kmeans_answers answers = {0};
    answers.labels = clusters;
    answers.scores = scores;
    return rf_kmeans_answer_matrix(rf_context(context), model, matrix, answers, error);
}

rowfit_status rowfit_kmeans_transform(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                      rowfit_matrix **distances, rowfit_error *error)
{
    *distances = NULL;
    const rowfit_status status = rf_model_expect(model, RF_KMEANS_KIND, error);
    return status == ROWFIT_OK ? rf_transform_matrix(context, model, NULL, matrix, distances, error) : status;
}
