#include "models/perceptron/tagger/model.h"

#include <math.h>

#include "data/matrix.h"

#define TRANSITIONS "transitions"
#define SUFFIXES "span_suffixes" /* Without it, tags such as PER-B were learnt as plain ones. */

enum { LAYOUT_NUMBERS = 5 };

static void destroy(rowfit_model *model)
{
    rf_tagger *tagger = (rf_tagger *)model;
    rf_perceptron_release(&tagger->perceptron);
    rf_shared_release(&tagger->known_words);
    rf_lexicon_release(&tagger->lexicon);
    rf_scheme_release(&tagger->scheme);
    rf_list_release(&tagger->unicode_version);
    rf_list_release(&tagger->input);
    free(tagger->chain.forward);
    free(tagger);
}

static rowfit_status name_features(const rf_lexicon *lexicon, rowfit_list *names, rowfit_error *error)
{
    char *name = NULL;
    size_t capacity = 0;
    rowfit_status status = ROWFIT_OK;
    for (size_t feature = 0; feature < rf_lexicon_features(lexicon) && status == ROWFIT_OK; feature++)
        status = rf_reserve(&name, &capacity, rf_lexicon_name(lexicon, feature, NULL, 0), 1)
                     ? rf_list_add(names, (rowfit_text){name, rf_lexicon_name(lexicon, feature, name, capacity)}, error)
                     : rf_out_of_memory(error);
    free(name);
    return status;
}

static rowfit_status export_weights(const rf_perceptron *model, const rowfit_context *context, rowfit_matrix **weights,
                                    rowfit_error *error)
{
    rowfit_matrix made = {.numbers = {.sparse = true, .columns = model->weights.columns}};
    rowfit_status status =
        rf_memory_check(context, 2.0 * (double)rf_array_memory(&model->weights), "copying the weights", error);
    if (status == ROWFIT_OK)
        status = rf_array_append(&made.numbers, &model->weights, error);
    if (status == ROWFIT_OK)
        status = name_features(&((const rf_tagger *)model)->lexicon, &made.column_names, error);
    return rf_matrix_deliver(status, &made, weights, error);
}

rf_tagger *rf_tagger_create(void)
{
    rf_tagger *tagger = rf_alloc(1, sizeof *tagger);
    if (!tagger)
        return NULL;
    rf_perceptron_init(&tagger->perceptron, &rf_tagger_class, destroy);
    tagger->perceptron.export_weights = export_weights;
    return tagger;
}

/* Sets the steps that the scheme allows to 0. The others stay at minus infinity. */
static void allow_steps(const rf_chain *chain, const rf_scheme *scheme)
{
    const rf_span_tag edge = {RF_OUTSIDE, 0};
    for (size_t tag = 0; tag < chain->tags; tag++) {
        for (size_t next = 0; next < chain->tags; next++)
            if (rf_scheme_allows(scheme, scheme->tags[tag], scheme->tags[next]))
                chain->forward[tag * chain->width + next] = 0;
        if (rf_scheme_allows(scheme, edge, scheme->tags[tag]))
            chain->forward[chain->tags * chain->width + tag] = 0;
        if (rf_scheme_allows(scheme, scheme->tags[tag], edge))
            chain->backward[chain->tags * chain->width + tag] = 0;
    }
}

rowfit_status rf_tagger_read_tags(rf_tagger *tagger, rowfit_error *error)
{
    rf_chain *chain = &tagger->chain;
    chain->tags = tagger->perceptron.labels.count;
    chain->width = rf_dense_stride(chain->tags);
    size_t cells = (chain->tags + 1) * chain->width;
    if (!(chain->forward = rf_alloc_aligned(2 * cells, sizeof(float))))
        return rf_out_of_memory(error);
    chain->backward = chain->forward + cells;
    for (size_t cell = 0; cell < 2 * cells; cell++)
        chain->forward[cell] = -INFINITY;
    const rowfit_status status = rf_scheme_read(&tagger->scheme, &tagger->perceptron.labels, error);
    if (status == ROWFIT_OK)
        allow_steps(chain, &tagger->scheme);
    return status;
}

static inline void set_if_allowed(float *step, float weight)
{
    *step = *step != -INFINITY ? weight : -INFINITY;
}

void rf_tagger_link(const rf_tagger *tagger, const rf_weight_table *table)
{
    const rf_chain chain = tagger->chain;
    const size_t edges = table->full.rows - RF_EDGE_ROWS;
    const float *starts = rf_weight_table_row(table, edges + RF_START_ROW).weights;
    const float *ends = rf_weight_table_row(table, edges + RF_END_ROW).weights;
    for (size_t tag = 0; tag < chain.tags; tag++) {
        const float *steps = rf_weight_table_row(table, edges - chain.tags + tag).weights;
        float *forward = chain.forward + tag * chain.width;
        for (size_t next = 0; next < chain.tags; next++)
            set_if_allowed(forward + next, steps[next]);
        for (size_t next = 0; next < chain.tags; next++)
            chain.backward[next * chain.width + tag] = forward[next];
        set_if_allowed(chain.forward + chain.tags * chain.width + tag, starts[tag]);
        set_if_allowed(chain.backward + chain.tags * chain.width + tag, ends[tag]);
    }
}

void rf_tagger_complete(rf_tagger *tagger)
{
    rowfit_model *model = &tagger->perceptron.base;
    const rf_array *steps = &tagger->perceptron.extras;
    rf_tagger_link(tagger,
                   &(const rf_weight_table){.full = {steps->values, 0, steps->rows, steps->columns, steps->columns}});
    rf_model_add_vector(model, "layout", ROWFIT_U64, &tagger->shape, LAYOUT_NUMBERS);
    rf_model_add_input(model, &tagger->input);
    rf_lexicon_add_tensors(&tagger->lexicon, model);
    rf_perceptron_add_tensors(&tagger->perceptron, TRANSITIONS);
    if (tagger->scheme.has_suffixes)
        rf_model_add_vector(model, SUFFIXES, ROWFIT_U8, &tagger->scheme.has_suffixes, 1);
    if (tagger->unicode_version.count > 0)
        rf_model_add_list(model, "unicode_version", &tagger->unicode_version);
}

double rf_tagger_memory(const rf_tagger *tagger)
{
    const size_t chain = 2 * (tagger->chain.tags + 1) * tagger->chain.width * sizeof(float);
    return rf_perceptron_memory(&tagger->perceptron) + (double)(rf_lexicon_memory(&tagger->lexicon) + chain);
}

static rowfit_status load_shape(rf_sentence_shape *shape, const rf_model_file *file, rowfit_error *error)
{
    rowfit_model wanted = {0};
    rf_model_add_vector(&wanted, "layout", ROWFIT_U64, shape, LAYOUT_NUMBERS);
    rowfit_status status = rf_model_file_copy_all(file, &wanted, error);
    bool fits = shape->is_conllu <= 1 && shape->width <= RF_MAX_WIDTH && shape->word < shape->width &&
                shape->tag < shape->width && shape->word != shape->tag &&
                (shape->id == RF_NO_COLUMN || shape->id < shape->width);
    return status == ROWFIT_OK && !fits ? rf_model_file_inconsistent(file, "layout", error) : status;
}

static rowfit_status load(const rf_model_file *file, rowfit_model **model, rowfit_error *error)
{
    rf_tagger *tagger = rf_tagger_create();
    if (!tagger)
        return rf_out_of_memory(error);
    rf_perceptron *perceptron = &tagger->perceptron;
    *model = &perceptron->base;
    rowfit_status status = rf_perceptron_load_labels(perceptron, file, RF_MAX_TAGS, error);
    if (status == ROWFIT_OK)
        status = load_shape(&tagger->shape, file, error);
    if (status == ROWFIT_OK)
        status = rf_lexicon_load(&tagger->lexicon, file, &tagger->shape, error);
    if (status == ROWFIT_OK)
        status = rf_perceptron_load_weights(perceptron, file, rf_lexicon_features(&tagger->lexicon), TRANSITIONS,
                                            perceptron->labels.count + RF_EDGE_ROWS, false, error);
    if (status == ROWFIT_OK && rf_model_file_has(file, "unicode_version.bytes"))
        status = rf_model_file_list(file, "unicode_version", &tagger->unicode_version, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_input(file, &tagger->input, error);
    tagger->scheme.reads_suffixes = rf_model_file_has(file, SUFFIXES);
    if (status == ROWFIT_OK && (status = rf_tagger_read_tags(tagger, error)) == ROWFIT_OK)
        rf_tagger_complete(tagger);
    return status;
}

size_t rowfit_tagger_feature_name(const rowfit_model *model, uint64_t feature, char *buffer, size_t capacity)
{
    if (rf_model_expect(model, RF_TAGGER_KIND, NULL) != ROWFIT_OK)
        return 0;
    const rf_lexicon *lexicon = &((const rf_tagger *)model)->lexicon;
    return feature < rf_lexicon_features(lexicon) ? rf_lexicon_name(lexicon, feature, buffer, buffer ? capacity : 0)
                                                  : 0;
}

static const rf_parts tags = {
    "labels",
    "label",
    rowfit_perceptron_labels,
    rowfit_perceptron_top_features,
    "weights",
    rowfit_perceptron_weights,
    rowfit_perceptron_label,
    .feature_name = rowfit_tagger_feature_name,
};

const rf_model_class rf_tagger_class = {
    RF_TAGGER_KIND, load, &rf_tagger_predict_task, .parts = &tags, .evaluate = rf_tagger_evaluate_files,
};
