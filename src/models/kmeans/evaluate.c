/* The objective on later rows, and how well their clusters agree with their labels. */
#include "models/kmeans/nearest.h"
#include "models/kmeans/nmi.h"

typedef struct {
    const rf_kmeans *kmeans;
    rowfit_kmeans_metrics metrics;
    rf_contingency pairs;
    rf_workspace workspace;
    double *fits;
    size_t capacity;
} evaluating;

/* In the order of the rows, so that blocks change nothing. */
static void add_fits(evaluating *job, size_t rows)
{
    job->metrics.rows += rows;
    for (size_t row = 0; row < rows; row++)
        job->metrics.objective += job->fits[row];
}

static rowfit_status finish(evaluating *job, const rowfit_context *context, rowfit_status status, rowfit_error *error)
{
    rowfit_kmeans_metrics *metrics = &job->metrics;
    if (status == ROWFIT_OK)
        status = rf_allreduce(context, &metrics->objective, 1, ROWFIT_DOUBLE, ROWFIT_SUM, error);
    if (status == ROWFIT_OK)
        status = rf_add_up(context, &metrics->rows, 1, error);
    if (status == ROWFIT_OK)
        status = rf_nmi(context, &job->pairs, &metrics->nmi, &metrics->labelled_rows, error);
    if (status == ROWFIT_OK && metrics->labelled_rows > 0 && metrics->labelled_rows < metrics->rows)
        rf_say(context, ROWFIT_WARNING, "%s with no label: left out of the NMI",
               rf_show_count(metrics->rows - metrics->labelled_rows, "row").text);
    rf_contingency_release(&job->pairs);
    free(job->workspace.bytes);
    free(job->fits);
    return status;
}

rowfit_status rowfit_kmeans_evaluate(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                     rowfit_kmeans_metrics *metrics, rowfit_error *error)
{
    if (!metrics || metrics->size < sizeof metrics->size || metrics->size > sizeof *metrics)
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the metrics is not set, or needs a newer librowfit");
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");

    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    const size_t rows = rf_matrix_rows(matrix);
    evaluating job = {.metrics.size = metrics->size, .fits = rf_alloc(rows, sizeof *job.fits)};
    uint32_t *labels = rf_alloc(rows, sizeof *labels);
    rowfit_status status =
        job.fits && labels ? rf_shard_check(&matrix->shard, together, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_kmeans_answer_matrix(together, model, matrix, (rf_kmeans_answers){labels, .fits = job.fits}, error);
    if (status == ROWFIT_OK) {
        add_fits(&job, rows);
        status = rf_contingency_add(&job.pairs, &matrix->labels, labels, error);
    }
    free(labels);
    status = rf_cluster_leave(together, finish(&job, together, status, error), error);
    if (status == ROWFIT_OK)
        memcpy(metrics, &job.metrics, job.metrics.size);
    return status;
}

static rowfit_status answer(void *state, const rf_evaluated_block *block, rowfit_error *error)
{
    evaluating *job = state;
    const size_t rows = block->rows->array.rows;
    if (!rf_reserve(&job->fits, &job->capacity, rows, sizeof *job->fits))
        return rf_out_of_memory(error);
    const rf_kmeans_answers answers = {.labels = block->answers, .fits = job->fits};
    const rowfit_status status =
        rf_kmeans_answer(job->kmeans, block->context, block->rows, block->held, &job->workspace, answers, error);
    if (status == ROWFIT_OK)
        add_fits(job, rows);
    return status;
}

static rowfit_status compare(void *state, const rowfit_matrix *labelled, const uint32_t *clusters, rowfit_error *error)
{
    return rf_contingency_add(&((evaluating *)state)->pairs, &labelled->labels, clusters, error);
}

rowfit_status rf_kmeans_evaluate_files(const rf_model_files *files, const rowfit_evaluate_options *options,
                                       rowfit_report *report, rowfit_error *error)
{
    evaluating job = {.kmeans = (const rf_kmeans *)files->model};
    rowfit_status status =
        rf_evaluate_files(files, options->labels, &(const rf_row_evaluator){&job, answer, compare}, error);
    status = finish(&job, files->context, status, error);
    rf_report_real(report, "objective", job.metrics.objective);
    rf_report_count(report, "rows", job.metrics.rows);
    if (job.metrics.labelled_rows > 0)
        rf_report_real(report, "nmi", job.metrics.nmi);
    return status;
}
