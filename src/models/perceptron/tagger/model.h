/* A tagger: a perceptron over the features of a lexicon, with weights for the steps from tag to tag. */
#ifndef RF_TAGGER_MODEL_H
#define RF_TAGGER_MODEL_H

#include "models/perceptron/model.h"
#include "models/perceptron/tagger/columns.h"
#include "models/perceptron/tagger/spans.h"

enum { RF_MAX_TAGS = 1024, RF_TAGGER_FEWEST_BATCHES = 16 };

/* The extra rows of the table: one for what follows each tag, and then these. */
enum { RF_START_ROW, RF_END_ROW, RF_EDGE_ROWS };

typedef struct {
    rf_perceptron perceptron;
    rf_sentence_shape shape; /* Of the training data. */
    rowfit_list input;       /* See data/input.h. */
    rf_lexicon lexicon;
    rf_scheme scheme;
    rf_chain chain;
    rf_shared known_words;
    rowfit_list unicode_version; /* Empty if all that it was trained on was ASCII. */
} rf_tagger;

/* An empty model, or NULL. Release it with rowfit_model_free(). */
rf_tagger *rf_tagger_create(void);

/* Makes the scheme and room for the chain, once the tags are known. */
rowfit_status rf_tagger_read_tags(rf_tagger *tagger, rowfit_error *error);

/* Fills the chain from the last rows of a table. */
void rf_tagger_link(const rf_tagger *tagger, const rf_weight_table *table);

/* Links its own transitions, and adds its tensors. */
void rf_tagger_complete(rf_tagger *tagger);

double rf_tagger_memory(const rf_tagger *tagger);

static inline rf_trained_columns rf_tagger_columns(const rf_tagger *tagger)
{
    return (rf_trained_columns){&tagger->shape, &tagger->lexicon, &tagger->perceptron.labels};
}

extern const rf_model_class rf_tagger_class;
extern const rf_task_class rf_tagger_predict_task;
rf_model_evaluator rf_tagger_evaluate_files;

#endif
