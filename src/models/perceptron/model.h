/* What a classifier and a tagger both hold: options, labels and weights. */
#ifndef RF_PERCEPTRON_MODEL_H
#define RF_PERCEPTRON_MODEL_H

#include <rowfit/perceptron.h>

#include "models/perceptron/statistics.h"
#include "models/perceptron/weight_table.h"
#include "predictor/model_class.h"

#define RF_CLASSIFIER_KIND "classifier"
#define RF_TAGGER_KIND "tagger"

enum { RF_MAX_EPOCHS = 1000000 };

/* The first member of each kind's own struct. */
typedef struct rf_perceptron {
    rowfit_model base;
    rowfit_perceptron_options options;
    rf_digest_text from;
    rf_strings labels;
    uint64_t declared;        /* In training, a hash of the labels that the options gave; or 0. */
    rf_array weights;         /* A sparse row for each label, as the file has them. */
    rf_array extras;          /* Dense rows that belong to no feature: the biases, or the transitions. */
    rf_statistics statistics; /* Of all the data that it has been trained on. */
    /* Names the rows and columns of a copy of `weights`. */
    rowfit_status (*export_weights)(const struct rf_perceptron *model, const rowfit_context *context,
                                    rowfit_matrix **weights, rowfit_error *error);
} rf_perceptron;

void rf_perceptron_init(rf_perceptron *model, const rf_model_class *model_class, void (*destroy)(rowfit_model *model));
void rf_perceptron_release(rf_perceptron *model);

/* Adopts the caller's options. If they give a model, `*from` points to it; if it had to be read, `*read` does too, and
 * the caller frees it. */
rowfit_status rf_perceptron_configure(rf_perceptron *model, const rowfit_context *context,
                                      const rowfit_perceptron_options *given, const rf_perceptron **from,
                                      rowfit_model **read, rowfit_error *error);

/* Gives the options that were left automatic these values. */
void rf_perceptron_resolve(rowfit_perceptron_options *options, double margin, double clip, size_t batch);

/* Takes the weights of `features` features, and the extras, from trained means. With `numbers`, features that have only
 * zeros are dropped, and it receives the new number of each, or RF_ABSENT. Only a tagger drops features. */
rowfit_status rf_perceptron_keep(rf_perceptron *model, const rowfit_context *context, const rf_weight_table *means,
                                 size_t features, uint32_t *numbers, rowfit_error *error);

/* The weights and the extras as the kernels read them. It is made on first use, and lasts as long as the model. */
rowfit_status rf_perceptron_table(const rf_perceptron *model, const rowfit_context *context,
                                  const rf_weight_table **table, rowfit_error *error);
/* With that table. */
double rf_perceptron_memory(const rf_perceptron *model);

/* How many examples a model with no statistics was trained on, if an automatic batch is one in `per_batch`. */
double rf_perceptron_guess_examples(const rf_perceptron *model, double mean_square, double per_batch);

void rf_perceptron_add_tensors(rf_perceptron *model, const char *extras);

/* The two halves of loading, between which a kind finds how many features it has. */
rowfit_status rf_perceptron_load_labels(rf_perceptron *model, const rf_model_file *file, size_t most,
                                        rowfit_error *error);
rowfit_status rf_perceptron_load_weights(rf_perceptron *model, const rf_model_file *file, size_t features,
                                         const char *extras, size_t extra_rows, bool has_values, rowfit_error *error);

#endif
