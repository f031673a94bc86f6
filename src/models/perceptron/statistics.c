#include "models/perceptron/statistics.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* In a feature's factor: the weight of its own squares, and the range of the weight of its overlap with others. */
static const double own_weight = 0.5, least_overlap_weight = 0.08, most_overlap_weight = 0.4;
/* In a label's factor: the weight of its excess in the new data, and the discount for a label that is new. */
static const double excess_weight = 3, new_label_discount = 0.4;

#define LABEL_COUNTS "label_counts"
#define FEATURE_SUMS "feature_sums"
#define FEATURE_MAGNITUDES "feature_magnitudes"
#define FEATURE_SQUARES "feature_squares"

static const double most_examples = 1e15;

rowfit_status rf_statistics_create(rf_statistics *statistics, size_t features, size_t labels, bool has_values,
                                   rowfit_error *error)
{
    *statistics = (rf_statistics){features,
                                  labels,
                                  rf_alloc(labels, sizeof(uint64_t)),
                                  rf_alloc(features, sizeof(float)),
                                  has_values ? rf_alloc(features, sizeof(float)) : NULL,
                                  has_values ? rf_alloc(features, sizeof(float)) : NULL};
    return statistics->label_counts && statistics->sums &&
                   ((statistics->magnitudes && statistics->squares) || !has_values)
               ? ROWFIT_OK
               : rf_out_of_memory(error);
}

void rf_statistics_release(rf_statistics *statistics)
{
    free(statistics->label_counts);
    free(statistics->sums);
    free(statistics->magnitudes);
    free(statistics->squares);
    *statistics = (rf_statistics){0};
}

size_t rf_statistics_memory(const rf_statistics *statistics)
{
    return statistics->labels * sizeof(uint64_t) + statistics->features * (statistics->squares ? 3 : 1) * sizeof(float);
}

static float bounded(double value)
{
    return (float)RF_MAX(RF_MIN(value, FLT_MAX), -FLT_MAX);
}

typedef struct {
    double sum, magnitude, square;
} moments;

static moments moments_of(const rf_statistics *statistics, size_t feature)
{
    const double sum = statistics->sums[feature];
    return statistics->squares ? (moments){sum, statistics->magnitudes[feature], statistics->squares[feature]}
                               : (moments){sum, sum, sum};
}

static void add_to(rf_statistics *statistics, size_t feature, double times, moments more)
{
    statistics->sums[feature] = bounded(statistics->sums[feature] + times * more.sum);
    if (statistics->squares) {
        statistics->magnitudes[feature] = bounded(statistics->magnitudes[feature] + times * more.magnitude);
        statistics->squares[feature] = bounded(statistics->squares[feature] + times * more.square);
    }
}

double rf_statistics_examples(const rf_statistics *statistics)
{
    double examples = 0;
    for (size_t label = 0; label < statistics->labels; label++)
        examples += (double)statistics->label_counts[label];
    return RF_MAX(examples, 1);
}

double rf_statistics_mean_square(const rf_statistics *statistics)
{
    double squares = 0;
    for (size_t feature = 0; feature < statistics->features; feature++)
        squares += moments_of(statistics, feature).square;
    return squares / rf_statistics_examples(statistics);
}

/* The mean 1-norm of an example. */
static double mean_size(const rf_statistics *statistics)
{
    double size = 0;
    for (size_t feature = 0; feature < statistics->features; feature++)
        size += moments_of(statistics, feature).magnitude;
    return size / rf_statistics_examples(statistics);
}

void rf_statistics_add(rf_statistics *statistics, const rf_statistics *more, const uint32_t *places)
{
    for (size_t label = 0; label < more->labels; label++)
        statistics->label_counts[label] += more->label_counts[label];
    for (size_t feature = 0; feature < more->features; feature++)
        add_to(statistics, places ? places[feature] : feature, 1, moments_of(more, feature));
}

void rf_statistics_compact(rf_statistics *statistics, const uint32_t *numbers)
{
    size_t kept = 0;
    for (size_t feature = 0; feature < statistics->features; feature++) {
        statistics->sums[kept] = statistics->sums[feature];
        kept += numbers[feature] != RF_ABSENT;
    }
    statistics->features = kept;
}

void rf_statistics_extrapolate(rf_statistics *old, const rf_statistics *fresh, rf_range features)
{
    const double ratio = rf_statistics_examples(old) / rf_statistics_examples(fresh);
    for (size_t feature = features.begin; feature < features.end; feature++)
        add_to(old, feature, ratio, moments_of(fresh, feature));
}

static double squared_norm(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

/* An update adds at most 2 (q + margin) to the squared norm, and an example has at most one in an epoch. */
double rf_fewest_examples(const rf_array *weights, double mean_square, double margin, double epochs)
{
    return squared_norm(weights->values, rf_array_cells(weights)) / (2 * (mean_square + margin) * epochs);
}

/* Squared weights grow with the updates that made them, so they share the examples out among the labels. */
void rf_statistics_estimate_labels(rf_statistics *old, rf_trained_weights model)
{
    const double all = squared_norm(model.weights->values, rf_array_cells(model.weights));
    for (size_t label = 0; label < model.weights->rows; label++) {
        const rowfit_vector own = rf_array_row(model.weights, label);
        const double fraction = all > 0 ? squared_norm(own.values, own.count) / all : 0;
        old->label_counts[label] = (uint64_t)ceil(fraction * RF_MIN(model.examples, most_examples));
    }
}

/* The mean of two estimates. The new data tells best of common features, and the weights of those that it lacks. */
void rf_statistics_estimate_features(rf_statistics *old, const rf_statistics *fresh, rf_trained_weights model)
{
    const rf_array *weights = model.weights;
    const double half = rf_statistics_examples(old) / 2, ratio = half / rf_statistics_examples(fresh);
    const double all = squared_norm(weights->values, rf_array_cells(weights));
    const double size = mean_size(fresh), square = rf_statistics_mean_square(fresh);
    for (size_t i = 0; i < weights->columns; i++)
        add_to(old, model.places[i], ratio, moments_of(fresh, model.places[i]));
    for (size_t cell = 0; cell < rf_array_cells(weights) && all > 0; cell++) {
        const uint32_t feature = model.places[weights->indices[cell]];
        const double examples = half * squared_norm(weights->values + cell, 1) / all;
        const moments own = moments_of(fresh, feature);
        add_to(old, feature, examples,
               (moments){own.magnitude > 0 ? size * own.sum / own.magnitude : size, size, square});
    }
}

/* The fraction of the new examples that have a label beyond what chance explains. */
static double excess_of(double old, double fresh, double all_old, double all_fresh)
{
    const double expected = all_fresh * (old + fresh) / (all_old + all_fresh);
    return (old == 0 ? fresh : RF_MAX(fresh - expected - 2 * sqrt(expected) - 1, 0)) / all_fresh;
}

/* A label is in contention on about as many old examples as it has in all. Its excess would make its weights grow with
 * no examples of other labels to push back, and so they are held harder. Returns the excess of all labels. */
static double weigh_labels(float *factors, const rf_statistics *old, const rf_statistics *fresh)
{
    const double all_old = rf_statistics_examples(old), all_fresh = rf_statistics_examples(fresh);
    double skew = 0;
    for (size_t label = 0; label < old->labels; label++) {
        const double before = (double)old->label_counts[label], now = (double)fresh->label_counts[label];
        const double fraction = (before + now) / (all_old + all_fresh);
        const double excess = excess_of(before, now, all_old, all_fresh);
        factors[label] = (float)(before == 0 ? new_label_discount * fraction
                                             : fraction + excess_weight * excess * before / (before + now));
        skew += excess;
    }
    return skew;
}

rowfit_status rf_damping_create(rf_damping *damping, const rf_statistics *old, const rf_statistics *fresh, size_t rows,
                                rowfit_error *error)
{
    const double all_old = rf_statistics_examples(old), all_fresh = rf_statistics_examples(fresh);
    const double size = mean_size(old), square = rf_statistics_mean_square(old);
    *damping = (rf_damping){.rows = rf_alloc(rows, sizeof(float)),
                            .labels = rf_alloc(old->labels, sizeof(float)),
                            .rate = 1,
                            .averaging = (float)RF_MIN(all_fresh / all_old, 1)};
    if (!damping->rows || !damping->labels)
        return rf_out_of_memory(error);
    /* Skewed data moves many weights the same way, and then features that come together add up. */
    const double skew = weigh_labels(damping->labels, old, fresh);
    const double overlap_weight = RF_MAX(most_overlap_weight * RF_MIN(2 * skew, 1), least_overlap_weight);
    for (size_t row = 0; row < old->features && square > 0; row++) {
        const moments own = moments_of(old, row);
        damping->rows[row] = bounded((own_weight * own.square + overlap_weight * own.magnitude * size) / square);
    }
    for (size_t row = old->features; row < rows; row++)
        damping->rows[row] = (float)((own_weight + overlap_weight) * all_old);
    return ROWFIT_OK;
}

void rf_damping_release(rf_damping *damping)
{
    free(damping->rows);
    free(damping->rates);
    free(damping->labels);
    *damping = (rf_damping){0};
}

void rf_statistics_add_tensors(const rf_statistics *statistics, rowfit_model *model)
{
    if (!statistics->label_counts)
        return;
    rf_model_add_vector(model, LABEL_COUNTS, ROWFIT_U64, statistics->label_counts, statistics->labels)->row_names =
        "labels";
    rf_model_add_vector(model, FEATURE_SUMS, ROWFIT_F32, statistics->sums, statistics->features);
    if (statistics->squares &&
        memcmp(statistics->magnitudes, statistics->sums, statistics->features * sizeof(float)) != 0)
        rf_model_add_vector(model, FEATURE_MAGNITUDES, ROWFIT_F32, statistics->magnitudes, statistics->features);
    if (statistics->squares)
        rf_model_add_vector(model, FEATURE_SQUARES, ROWFIT_F32, statistics->squares, statistics->features);
}

static rowfit_status load_sums(const rf_model_file *file, const char *name, size_t count, float least, float **sums,
                               rowfit_error *error)
{
    rowfit_status status = rf_model_file_vector(file, name, ROWFIT_F32, sums, &count, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        if (!isfinite((*sums)[i]) || (*sums)[i] < least)
            status = rf_model_file_inconsistent(file, name, error);
    return status;
}

rowfit_status rf_statistics_load(rf_statistics *statistics, const rf_model_file *file, size_t features, size_t labels,
                                 bool has_values, rowfit_error *error)
{
    if (!rf_model_file_has(file, LABEL_COUNTS))
        return ROWFIT_OK;
    *statistics = (rf_statistics){.features = features, .labels = labels};
    rowfit_status status =
        rf_model_file_vector(file, LABEL_COUNTS, ROWFIT_U64, &statistics->label_counts, &labels, error);
    if (status == ROWFIT_OK)
        status = load_sums(file, FEATURE_SUMS, features, has_values ? -FLT_MAX : 0, &statistics->sums, error);
    if (status != ROWFIT_OK || !has_values)
        return status;
    const char *magnitudes = rf_model_file_has(file, FEATURE_MAGNITUDES) ? FEATURE_MAGNITUDES : FEATURE_SUMS;
    status = load_sums(file, magnitudes, features, 0, &statistics->magnitudes, error);
    return status == ROWFIT_OK ? load_sums(file, FEATURE_SQUARES, features, 0, &statistics->squares, error) : status;
}
