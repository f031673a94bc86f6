#include "models/perceptron/classifier/inherit.h"

#include <math.h>

#include "base/exact.h"

enum { AUTOMATIC_MIN_COUNT = 2, SERIES_TERMS = 8, SQUARINGS = 10, GREATEST_IDF = 32 };

/* A new label starts with this fraction of the best old score of its mean row. */
static const double seed_fraction = 0.75;

rowfit_status rf_classifier_inherit_filter(const rf_classifier_data *data, rf_features *features, rowfit_error *error)
{
    const rf_features *old = &data->from->features;
    rowfit_feature_options *options = &features->options;
    if (!rf_features_have_words(old) || !rf_matrix_has_words(data->matrix))
        return ROWFIT_OK;
    /* A term that these documents have once may have been in the old ones too, or may come in the next. */
    if (data->min_count_is_automatic)
        options->min_count = old->options.min_count > AUTOMATIC_MIN_COUNT ? old->options.min_count : 1;
    if (data->max_share_is_automatic)
        options->max_share = old->options.max_share;
    if (options->stop_words || !rf_classifier_has_own_stop_words(data->from))
        return ROWFIT_OK;
    if (!data->from->keeps_stop_words)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "the model of --from is of format version 1, which does not keep its list of stop words; give "
                       "--stop-words again");
    features->stop_digest = old->stop_digest;
    options->stop_words = features->stop_digest.text;
    return rf_strings_add_all(&features->stop_tokens, &old->stop_tokens, NULL, error);
}

/* (1 + documents) / (1 + documents with the term), which is exp(idf - 1). It is a series, since libm's exp
 * differs between CPUs. */
static double rarity(float idf)
{
    const double small = (RF_MIN(idf, GREATEST_IDF) - 1.0) / (1 << SQUARINGS);
    double power = 1;
    for (int term = SERIES_TERMS; term > 0; term--)
        power = 1 + power * small / term;
    for (int i = 0; i < SQUARINGS; i++)
        power *= power;
    return power;
}

static double documents_with(float idf, double documents)
{
    const double count = round((1 + documents) / rarity(idf) - 1);
    return RF_MAX(RF_MIN(count, documents), 1);
}

/* Without statistics, the rarest term is taken to be in --min-count documents. */
static double old_documents(const rf_classifier *from)
{
    if (from->perceptron.statistics.label_counts)
        return rf_statistics_examples(&from->perceptron.statistics);
    float greatest = 1;
    for (size_t term = 0; term < from->features.count; term++)
        greatest = RF_MAX(greatest, from->features.vocabulary.idf[term]);
    return round((1 + (double)RF_MAX(from->features.options.min_count, 1)) * rarity(greatest) - 1);
}

static bool has_longer_terms(const rf_features *features, const rf_features *old)
{
    return features->options.ngrams > old->options.ngrams;
}

rowfit_status rf_classifier_update_idf(rf_classifier_data *data, rf_features *features, rowfit_error *error)
{
    const rf_features *old = &data->from->features;
    const rf_array *rows = &data->rows.array;
    if (features->storage != ROWFIT_TEXT)
        return ROWFIT_OK;
    uint64_t *counts = rf_alloc(features->count, sizeof *counts);
    float *idf = features->vocabulary.idf;
    rowfit_status status = counts ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t cell = 0; cell < rf_array_cells(rows) && status == ROWFIT_OK; cell++)
        counts[rows->indices[cell]]++;
    if (status == ROWFIT_OK)
        status = rf_add_up(data->context, counts, features->count, error);
    const double before = old_documents(data->from), all = before + (double)rf_matrix_all_rows(data->matrix);
    /* The old documents were not searched for longer terms, so only the new ones tell how rare those are. */
    const size_t known = has_longer_terms(features, old) ? old->count : features->count;
    for (size_t term = 0; term < known && status == ROWFIT_OK; term++) {
        const double count = (double)counts[term] + (term < old->count ? documents_with(idf[term], before) : 0);
        idf[term] = (float)(1 + rf_log((1 + all) / (1 + count)));
    }
    free(counts);
    rf_feature_rows_release(&data->rows);
    const rowfit_context silent = rf_silent(data->context);
    return status == ROWFIT_OK ? rf_features_apply(features, &silent, data->matrix, &data->rows, error) : status;
}

/* A term's value is about its IDF over the usual length of a document. */
static void estimate_terms(rf_statistics *old, const rf_features *features, double documents)
{
    const float *idf = features->vocabulary.idf;
    double square = 0;
    for (size_t term = 0; term < features->count; term++)
        square += documents_with(idf[term], documents) * idf[term] * idf[term] / documents;
    for (size_t term = 0; term < features->count; term++) {
        const double count = documents_with(idf[term], documents), value = idf[term] / sqrt(square);
        old->sums[term] = old->magnitudes[term] = (float)(count * value);
        old->squares[term] = (float)(count * value * value);
    }
}

static void estimate(const rf_classifier_data *data, const rf_statistics *fresh, rf_statistics *old)
{
    const rf_perceptron *from = &data->from->perceptron;
    const bool is_text = data->from->features.storage == ROWFIT_TEXT;
    const double rows = is_text ? old_documents(data->from)
                                : rf_perceptron_guess_examples(from, data->mean_square, RF_CLASSIFIER_FEWEST_BATCHES);
    const rf_trained_weights model = {&from->weights, data->old_features, rows};
    rf_statistics_estimate_labels(old, model);
    if (is_text)
        estimate_terms(old, &data->from->features, rows);
    else
        rf_statistics_estimate_features(old, fresh, model);
}

rowfit_status rf_classifier_inherit_statistics(const rf_classifier_data *data, rf_classifier *classifier,
                                               rf_inheritance *inheritance, rowfit_error *error)
{
    const rf_classifier *from = data->from;
    rf_statistics *fresh = &classifier->perceptron.statistics, *old = &inheritance->statistics;
    rowfit_status status = rf_statistics_create(old, fresh->features, fresh->labels, true, error);
    if (status == ROWFIT_OK && from->perceptron.statistics.label_counts)
        rf_statistics_add(old, &from->perceptron.statistics, data->old_features);
    else if (status == ROWFIT_OK)
        estimate(data, fresh, old);
    if (status == ROWFIT_OK && has_longer_terms(&classifier->features, &from->features))
        rf_statistics_extrapolate(old, fresh, (rf_range){from->features.count, fresh->features});
    if (status == ROWFIT_OK)
        status = rf_damping_create(&inheritance->damping, old, fresh, fresh->features + 2, error);
    if (status == ROWFIT_OK)
        rf_statistics_add(fresh, old, NULL);
    return status;
}

void rf_inheritance_release(rf_inheritance *inheritance)
{
    rf_statistics_release(&inheritance->statistics);
    rf_damping_release(&inheritance->damping);
}

typedef struct {
    const rf_classifier_data *data;
    const rf_inheritance *inheritance;
    const rf_learning *learning;
    float bias_scale;
    size_t features;
    uint32_t *places; /* Of each label among the new ones, or RF_ABSENT. */
    float *sums;      /* For each new label, the sum of its rows, and then their number. */
    double *scores;
    rf_row_buffer expanded;
} seeding;

static void sum_rows(void *argument)
{
    const seeding *job = argument;
    const rf_array *rows = &job->data->rows.array;
    for (size_t row = 0; row < rows->rows; row++) {
        const uint32_t place = job->places[rf_classifier_gold(job->data, row, 0)];
        if (place == RF_ABSENT)
            continue;
        float *sums = job->sums + place * (job->features + 1);
        const rowfit_vector own = rf_array_read_unpadded(rows, row, job->expanded.values);
        for (size_t i = 0; i < own.count; i++)
            sums[rf_vector_index(own, i)] += own.values[i];
        sums[job->features]++;
    }
}

static float *biases_of(const seeding *job)
{
    return rf_weight_table_row(&job->learning->weights, job->learning->weights.full.rows - 1).weights;
}

static double best_old_score(const seeding *job, const float *sums)
{
    const rf_weight_table *weights = &job->learning->weights;
    for (size_t label = 0; label < weights->full.columns; label++)
        job->scores[label] = (double)biases_of(job)[label] * job->bias_scale;
    for (size_t feature = 0; feature < job->features; feature++) {
        const double mean = sums[feature] / sums[job->features];
        const rf_weight_cells cells = rf_weight_table_row(weights, feature);
        for (size_t cell = 0; mean != 0 && cell < cells.count; cell++)
            job->scores[rf_weight_label(cells, cell)] += mean * cells.weights[cell];
    }
    double best = 0;
    for (size_t label = 0; label < weights->full.columns; label++)
        best = job->places[label] == RF_ABSENT ? RF_MAX(best, job->scores[label]) : best;
    return best;
}

/* Only the features that its rows have get a weight, so that a sparse model stays sparse. */
static rowfit_status seed_label(const seeding *job, size_t label, float *sums, rowfit_error *error)
{
    const rf_statistics *old = &job->inheritance->statistics;
    const rf_damping *damping = &job->inheritance->damping;
    const double rows = rf_statistics_examples(old), score = seed_fraction * best_old_score(job, sums);
    double gain = 0, offset = 0;
    for (size_t feature = 0; feature < job->features; feature++) {
        if (sums[feature] == 0)
            continue;
        const double mean = old->sums[feature] / rows, difference = sums[feature] / sums[job->features] - mean;
        sums[feature] = (float)(difference / (1 + (double)damping->rows[feature] * damping->labels[label]));
        gain += difference * sums[feature];
        offset += mean * sums[feature];
    }
    const double scale = gain > 0 ? score / gain : 0;
    for (size_t feature = 0; feature < job->features && scale > 0; feature++) {
        if (sums[feature] == 0)
            continue;
        float *weight = rf_learning_weight(job->learning, feature, label);
        if (!weight)
            return rf_budget_failure(&job->learning->budget, error);
        *weight += (float)(scale * sums[feature]);
    }
    biases_of(job)[label] -= (float)(scale * offset / job->bias_scale);
    return ROWFIT_OK;
}

rowfit_status rf_classifier_seed_labels(const rf_classifier_data *data, const rf_inheritance *inheritance,
                                        const rf_learning *learning, float bias_scale, rowfit_error *error)
{
    const size_t labels = learning->weights.full.columns, width = inheritance->statistics.features + 1;
    seeding job = {data, inheritance, learning, bias_scale, width - 1, .places = rf_alloc(labels, sizeof(uint32_t))};
    if (!job.places)
        return rf_out_of_memory(error);
    uint32_t count = 0;
    for (size_t label = 0; label < labels; label++)
        job.places[label] = inheritance->statistics.label_counts[label] == 0 ? count++ : RF_ABSENT;
    job.sums = rf_alloc(count, width * sizeof *job.sums);
    job.scores = rf_alloc(labels, sizeof *job.scores);
    rowfit_status status = job.sums && job.scores ? rf_row_buffer_create(&job.expanded, &data->rows.array, 1, 1, error)
                                                  : rf_out_of_memory(error);
    if (status == ROWFIT_OK && count > 0)
        status = rf_relay(data->context, job.sums, count * width * sizeof *job.sums, sum_rows, &job, error);
    for (size_t label = 0; label < labels && status == ROWFIT_OK; label++)
        if (job.places[label] != RF_ABSENT && job.sums[job.places[label] * width + job.features] > 0)
            status = seed_label(&job, label, job.sums + job.places[label] * width, error);
    rf_row_buffer_release(&job.expanded);
    free(job.places);
    free(job.sums);
    free(job.scores);
    return status;
}
