/* Templates: what a tagger looks at around each token, such as "suffix3(word[-1]) column2[0]". */
#ifndef RF_TAGGER_TEMPLATES_H
#define RF_TAGGER_TEMPLATES_H

#include <rowfit/tagger.h>

#include "data/sentences.h"
#include "models/perceptron/tagger/forms.h"

enum { RF_MAX_TEMPLATES = 1024, RF_MAX_PARTS = 8, RF_WORD_COLUMN = RF_MAX_WIDTH };

/* A form of one column. */
typedef struct {
    uint32_t column; /* From 0, as the training data had it; or RF_WORD_COLUMN. */
    rf_form form;
    uint32_t length;
} rf_view;

/* With no parts, it is the bias. */
typedef struct {
    size_t count;
    struct {
        uint32_t view;
        int32_t offset;
    } parts[RF_MAX_PARTS];
} rf_template;

/* A zeroed one is empty. */
typedef struct {
    rf_strings texts; /* In one spelling, with single spaces between the parts. */
    rf_template *items;
    rf_view *views; /* Each once. */
    size_t view_count, item_capacity, view_capacity;
    bool reads[RF_WORD_COLUMN + 1];
    bool has_values; /* Some feature's value is not 1. */
} rf_templates;

static inline bool rf_template_has_value(const rf_templates *templates, size_t index)
{
    return templates->items[index].count == 1 && templates->views[templates->items[index].parts->view].form == RF_VALUE;
}

/* Adds the template on a line, unless it has it or the line has none. `names` are those of the columns. */
rowfit_status rf_templates_add(rf_templates *templates, rowfit_text line, const rf_sentence_shape *shape,
                               const rowfit_list *names, rowfit_error *error);

/* Adds those that the options choose. If they choose none and there are none yet, it adds the built-in ones. */
rowfit_status rf_templates_choose(rf_templates *templates, const rowfit_template_options *given,
                                  const rowfit_sentences *sentences, rowfit_error *error);

/* The first column besides the word that they read, or RF_WORD_COLUMN. */
size_t rf_templates_other_column(const rf_templates *templates);

void rf_templates_release(rf_templates *templates);

#endif
