/* From the caller's sentences to the tags and features that a tagger trains on. */
#ifndef RF_TAGGER_DATA_H
#define RF_TAGGER_DATA_H

#include "models/perceptron/tagger/predict.h"

typedef struct {
    const rowfit_context *context;
    const rf_tagger *from; /* The model to go on from, or NULL. */
    const rowfit_sentences *given, *valid;
    rowfit_sentences kept, held;
    rf_lookup training, validation, holdout; /* The last two may have no sentences. */
    uint32_t *golds;
    uint32_t *features;     /* Of each token, one for each template. */
    float *values;          /* Of those, or NULL if all are 1. */
    uint64_t tokens;        /* Of all processes, to train on. */
    uint32_t *old_features; /* The number now of each feature of `from`. */
} rf_tagger_data;

/* Gives the tagger its shape and its templates, given the first four members. */
rowfit_status rf_tagger_data_configure(const rf_tagger_data *data, rf_tagger *tagger,
                                       const rowfit_template_options *options, rowfit_error *error);

/* Learns its tags and its features, and the statistics of these sentences. */
rowfit_status rf_tagger_data_prepare(rf_tagger_data *data, rf_tagger *tagger, rowfit_error *error);

/* Then adds the statistics of `from`, and fills `damping` for a table of `rows` rows. */
rowfit_status rf_tagger_inherit_statistics(const rf_tagger_data *data, rf_tagger *tagger, size_t rows,
                                           rf_damping *damping, rowfit_error *error);

double rf_tagger_data_memory(const rf_tagger_data *data);
void rf_tagger_data_release(rf_tagger_data *data);

#endif
