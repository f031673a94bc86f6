/* What a model remembers of the data that it was trained on, so that a later training does not forget that data.
 *
 * The old data's loss is taken to be a bowl around the old weights, as in elastic weight consolidation. Its steepness
 * at a weight is a factor for the feature times a factor for the label, and a step there is divided by one plus that.
 * docs/methods/classifier.md has the formulas. An example is a row or a token. */
#ifndef RF_PERCEPTRON_STATISTICS_H
#define RF_PERCEPTRON_STATISTICS_H

#include "models/perceptron/parameters.h"
#include "store/model_file.h"

/* A zeroed one is empty, as in a model of format version 1. */
typedef struct {
    size_t features, labels;
    uint64_t *label_counts;      /* The examples of each label. */
    float *sums;                 /* Of each feature's values. */
    float *magnitudes, *squares; /* Sums of their absolute values, and of their squares; NULL if all values are 1. */
} rf_statistics;

/* All zeros. Release it whether or not this succeeds. */
rowfit_status rf_statistics_create(rf_statistics *statistics, size_t features, size_t labels, bool has_values,
                                   rowfit_error *error);
void rf_statistics_release(rf_statistics *statistics);
size_t rf_statistics_memory(const rf_statistics *statistics);

double rf_statistics_examples(const rf_statistics *statistics);

/* The mean squared length of an example. */
double rf_statistics_mean_square(const rf_statistics *statistics);

/* Adds `more`, whose features have the numbers `places` here, or their own if that is NULL. */
void rf_statistics_add(rf_statistics *statistics, const rf_statistics *more, const uint32_t *places);

/* Keeps the features whose number is not RF_ABSENT. Only for statistics without values, as a tagger's are. */
void rf_statistics_compact(rf_statistics *statistics, const uint32_t *numbers);

/* For features that the old training did not look for: takes them to be as common in `old` as in `fresh`. */
void rf_statistics_extrapolate(rf_statistics *old, const rf_statistics *fresh, rf_range features);

/* A model that has no statistics, and what is known of its training. */
typedef struct {
    const rf_array *weights; /* A sparse row for each label. */
    const uint32_t *places;  /* The number now of each of its features. */
    double examples;
} rf_trained_weights;

/* Fill statistics of zeros with estimates: first the labels, and then the features. */
void rf_statistics_estimate_labels(rf_statistics *old, rf_trained_weights model);
void rf_statistics_estimate_features(rf_statistics *old, const rf_statistics *fresh, rf_trained_weights model);

/* The fewest examples from which so many epochs can make these weights, given an example's mean squared length. */
double rf_fewest_examples(const rf_array *weights, double mean_square, double margin, double epochs);

/* Fills a zeroed damping for a table of `rows` rows. Those after the features get the factor of a feature that every
 * example has. Release it whether or not this succeeds. */
rowfit_status rf_damping_create(rf_damping *damping, const rf_statistics *old, const rf_statistics *fresh, size_t rows,
                                rowfit_error *error);
void rf_damping_release(rf_damping *damping);

void rf_statistics_add_tensors(const rf_statistics *statistics, rowfit_model *model);

/* Leaves it empty if the file has none. */
rowfit_status rf_statistics_load(rf_statistics *statistics, const rf_model_file *file, size_t features, size_t labels,
                                 bool has_values, rowfit_error *error);

#endif
