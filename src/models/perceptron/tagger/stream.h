/* Tagging files as they are read. */
#ifndef RF_TAGGER_STREAM_H
#define RF_TAGGER_STREAM_H

#include "models/perceptron/tagger/annotations.h"

typedef struct {
    const rowfit_sentences *sentences;
    const uint32_t *tags;
    rowfit_text lines;                 /* As for a rowfit_tagged_fn. */
    const rf_annotations *annotations; /* If they were asked for. */
} rf_tagged_block;

typedef struct {
    int64_t tokenize; /* The predictor's option. */
    bool annotates;
    int (*receive)(void *data, const rf_tagged_block *block); /* Anything but 0 cancels. */
    void *data;
} rf_tagging_request;

/* As rowfit_tagger_predict_files(), for adopted options. */
rowfit_status rf_tag_files(const rf_model_files *files, const rf_tagging_request *request, rowfit_error *error);

#endif
