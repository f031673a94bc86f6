#include "models/perceptron/tagger/values.h"

#include <math.h>

static const double least_scale = 1e-12;

typedef struct {
    const rf_tagger_data *data;
    size_t templates;
    struct {
        double squares, count; /* Of the values that are not 0. */
    } * sums;
} measuring;

static void measure(void *argument)
{
    const measuring *job = argument;
    const float *value = job->data->values;
    for (size_t token = 0; token < rowfit_sentences_tokens(job->data->training.sentences); token++) {
        for (size_t index = 0; index < job->templates; index++, value++) {
            job->sums[index].squares += (double)*value * *value;
            job->sums[index].count += *value != 0;
        }
    }
}

rowfit_status rf_tagger_scale_values(const rf_tagger_data *data, const rf_tagger *tagger, size_t rows,
                                     rf_damping *damping, rowfit_error *error)
{
    const rf_lexicon *lexicon = &tagger->lexicon;
    if (!damping->rows)
        *damping = (rf_damping){rf_alloc(rows, sizeof(float)), rf_alloc(tagger->perceptron.labels.count, sizeof(float)),
                                .rate = 1, .averaging = 1};
    damping->rates = rf_alloc(rows, sizeof *damping->rates);
    measuring job = {data, lexicon->templates.texts.count, rf_alloc(lexicon->templates.texts.count, sizeof *job.sums)};
    const rowfit_status status =
        damping->rows && damping->labels && damping->rates && job.sums
            ? rf_relay(data->context, job.sums, job.templates * sizeof *job.sums, measure, &job, error)
            : rf_out_of_memory(error);
    for (size_t row = 0; row < rows && status == ROWFIT_OK; row++)
        damping->rates[row] = 1;
    for (size_t index = 0; index < job.templates && status == ROWFIT_OK; index++) {
        const double scale = job.sums[index].count > 0 ? sqrt(job.sums[index].squares / job.sums[index].count) : 1;
        for (size_t row = lexicon->starts[index]; row < lexicon->starts[index + 1]; row++)
            damping->rates[row] = (float)(1 / RF_MAX(scale, least_scale));
    }
    free(job.sums);
    return status;
}
