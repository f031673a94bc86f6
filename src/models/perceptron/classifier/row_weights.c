#include "models/perceptron/classifier/row_weights.h"

typedef struct {
    const rf_classifier_data *data;
    size_t labels;
    double *weights;
    double *totals; /* Of each label's rows, then of all, and then the count of the rows that have any weight. */
} weighing;

static void add_up(void *argument)
{
    const weighing *job = argument;
    const rf_words *labels = &job->data->matrix->labels;
    for (size_t row = 0; row < labels->rows; row++) {
        for (size_t at = labels->starts[row]; at < labels->starts[row + 1]; at++)
            job->totals[job->data->label_numbers[labels->numbers[at]]] += job->weights[row];
        job->totals[job->labels] += job->weights[row];
        job->totals[job->labels + 1] += job->weights[row] > 0;
    }
}

static rowfit_status find_totals(weighing *job, rowfit_error *error)
{
    const size_t bytes = (job->labels + 2) * sizeof *job->totals;
    const rowfit_status status = rf_relay(job->data->context, memset(job->totals, 0, bytes), bytes, add_up, job, error);
    return status == ROWFIT_OK && job->totals[job->labels] == 0
               ? rf_fail(error, ROWFIT_E_INPUT, "the weights of the rows are all zero")
               : status;
}

/* A row with several labels gets the mean of their factors. */
static void balance(const weighing *job)
{
    const rf_words *labels = &job->data->matrix->labels;
    const double even = job->totals[job->labels] / (double)job->labels;
    for (size_t row = 0; row < labels->rows; row++) {
        const size_t count = labels->starts[row + 1] - labels->starts[row];
        double sum = 0;
        for (size_t at = labels->starts[row]; job->weights[row] > 0 && at < labels->starts[row + 1]; at++)
            sum += even / job->totals[job->data->label_numbers[labels->numbers[at]]];
        job->weights[row] *= count > 0 ? sum / (double)count : 1;
    }
}

static rowfit_status weigh(weighing *job, bool balances, float *weights, rowfit_error *error)
{
    const rowfit_matrix *matrix = job->data->matrix;
    for (size_t row = 0; row < rf_matrix_rows(matrix); row++)
        job->weights[row] = matrix->weights.columns > 0 ? matrix->weights.values[row] : 1;
    rowfit_status status = find_totals(job, error);
    if (status == ROWFIT_OK && balances) {
        balance(job);
        status = find_totals(job, error);
    }
    for (size_t row = 0; row < rf_matrix_rows(matrix) && status == ROWFIT_OK; row++)
        weights[row] = (float)(job->weights[row] * job->totals[job->labels + 1] / job->totals[job->labels]);
    return status;
}

rowfit_status rf_classifier_weigh_rows(rf_classifier_data *data, size_t labels, bool balances, rowfit_error *error)
{
    if (!balances && data->matrix->weights.columns == 0)
        return ROWFIT_OK;
    const size_t rows = rf_matrix_rows(data->matrix);
    weighing job = {data, labels, rf_alloc(rows, sizeof(double)), rf_alloc(labels + 2, sizeof(double))};
    data->weights = rf_alloc(rows, sizeof *data->weights);
    const rowfit_status status = job.weights && job.totals && data->weights
                                     ? weigh(&job, balances, data->weights, error)
                                     : rf_out_of_memory(error);
    free(job.weights);
    free(job.totals);
    return status;
}
