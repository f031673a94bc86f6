/* A classifier's answers: the best labels or, from a multi-label model, those that pass its threshold. */
#include <inttypes.h>
#include <math.h>

#include "models/perceptron/classifier/explain.h"

enum { LABEL, SCORE };

typedef struct {
    const rf_classifier *classifier;
    rf_results *results;
    bool chooses_labels; /* A row has as many as pass the threshold. */
    bool has_scores, has_probabilities;
    double min_probability; /* Or ROWFIT_AUTO. */
    rf_score_buffers buffers;
    uint32_t *candidates;
    rf_explainer explainer;
} answering;

/* What is printed between a row's labels: the model's separator, or if possible a character that no label has. */
static char output_separator(const rf_classifier *classifier)
{
    const rf_strings *labels = &classifier->perceptron.labels;
    const char *own = classifier->perceptron.options.label_separator, *choice = ",|;";
    if (own && strlen(own) == 1)
        return own[0];
    while (choice[1] && memchr(labels->bytes, *choice, labels->offsets[labels->count]))
        choice++;
    return *choice;
}

static rowfit_status prepare(rowfit_predictor *predictor, rowfit_error *error)
{
    const rowfit_predictor_options *options = &predictor->options;
    const rf_classifier *classifier = (const rf_classifier *)predictor->model;
    const rf_strings *labels = &classifier->perceptron.labels;
    const bool has_top = options->top != ROWFIT_AUTO, is_list = has_top || rf_is_multi_label(classifier);
    rf_results *results = &predictor->results;
    answering *own = predictor->state;
    *own = (answering){classifier,
                       results,
                       is_list && !has_top,
                       has_top || options->scores,
                       options->probabilities,
                       .min_probability = options->min_probability};
    if (!rf_has_probabilities(classifier) && (own->has_probabilities || own->min_probability >= 0))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "the model has no probabilities: it was trained with --no-calibrate, or by rowfit 0.1");
    if (own->chooses_labels && !(own->candidates = rf_alloc(labels->count, sizeof *own->candidates)))
        return rf_out_of_memory(error);

    results->shown.width = has_top ? RF_MIN((size_t)options->top, labels->count) : 1;
    results->shown.separator = (char)(own->chooses_labels ? output_separator(classifier) : 0);
    rf_results_add(results, "label", is_list ? "labels" : NULL, ROWFIT_RESULT_TEXT);
    rf_results_point(results, LABEL, rf_list_view(labels), NULL);
    if (own->has_scores)
        rf_results_add(results, "score", is_list ? "scores" : NULL, ROWFIT_RESULT_FLOAT32);
    if (own->has_probabilities)
        rf_results_add(results, "probability", is_list ? "probabilities" : NULL, ROWFIT_RESULT_FLOAT32);
    if (options->explain)
        rf_explainer_start(&own->explainer, results, is_list);
    return ROWFIT_OK;
}

static void release(void *state)
{
    answering *own = state;
    rf_score_buffers_release(&own->buffers);
    free(own->candidates);
    rf_explainer_release(&own->explainer);
}

static void put(const answering *own, size_t at, uint32_t label, float score, double probability)
{
    ((uint32_t *)rf_results_values(own->results, LABEL))[at] = label;
    if (own->has_scores)
        ((float *)rf_results_values(own->results, SCORE))[at] = score + 0; /* Adding 0 leaves no -0. */
    if (own->has_probabilities)
        ((float *)rf_results_values(own->results, SCORE + own->has_scores))[at] = (float)probability;
}

/* It compares floats, as the probability is shown. */
static bool is_too_unlikely(const answering *own, double probability)
{
    return (float)probability < (float)own->min_probability;
}

static void rank_row(void *state, size_t row, rf_label_scores scores)
{
    const answering *own = state;
    const size_t width = own->results->shown.width;
    const bool needs_probabilities = own->has_probabilities || own->min_probability > 0;
    const rf_softmax softmax = needs_probabilities ? rf_softmax_of(own->classifier, scores.values) : (rf_softmax){0};
    for (size_t at = row * width; at < (row + 1) * width; at++) {
        const rf_top top = rf_best_label(scores);
        const double probability = needs_probabilities ? rf_probability(&softmax, top.best) : 1;
        put(own, at, is_too_unlikely(own, probability) ? RF_ABSENT : top.place, top.best, probability);
        scores.values[top.place] = -INFINITY;
    }
}

/* The candidates are kept in order as they come: a row has few. */
static rowfit_status choose_labels(void *state, size_t row, const float *scores, rowfit_error *error)
{
    const answering *own = state;
    const rf_classifier *classifier = own->classifier;
    const rf_softmax softmax = {classifier, 0, 0};
    size_t count = 0, first = 0;
    for (uint32_t label = 0; label < classifier->perceptron.labels.count; label++) {
        if (own->min_probability >= 0 ? is_too_unlikely(own, rf_probability(&softmax, scores[label]))
                                      : scores[label] <= classifier->threshold)
            continue;
        size_t at = count++;
        for (; at > 0 && scores[own->candidates[at - 1]] < scores[label]; at--)
            own->candidates[at] = own->candidates[at - 1];
        own->candidates[at] = label;
    }
    const rowfit_status status = rf_results_extend(own->results, row, count, &first, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        const uint32_t label = own->candidates[i];
        put(own, first + i, label, scores[label], own->has_probabilities ? rf_probability(&softmax, scores[label]) : 0);
    }
    return status;
}

static rowfit_status answer(rowfit_predictor *predictor, const rowfit_context *context, const rf_feature_rows *rows,
                            double held, rowfit_error *error)
{
    answering *own = predictor->state;
    const rf_array *array = &rows->array;
    rf_label_scorer scorer;
    rowfit_status status = rf_classifier_scorer(context, predictor->model, held, &scorer, error);
    if (status == ROWFIT_OK && !own->chooses_labels)
        status = rf_classifier_score(&scorer, &(const rf_scoring){array, {0, array->rows}, NULL, rank_row, own},
                                     &own->buffers.workspace, error);
    else if (status == ROWFIT_OK && (status = rf_results_begin_lists(own->results, array->rows, error)) == ROWFIT_OK)
        status = rf_classifier_score_in_order(&scorer, array, &own->buffers, choose_labels, own, error);
    return status == ROWFIT_OK && predictor->options.explain
               ? rf_explain(&own->explainer, predictor, &scorer, array, error)
               : status;
}

const rf_task_class rf_classifier_predict_task = {
    (const char *const[]){"scores", "top", "probabilities", "min-probability", "explain", "reasons", NULL},
    sizeof(answering), prepare, release, .rows = answer};

static rowfit_status create_predictor(rowfit_context *context, const rowfit_model *model, size_t top, bool has_output,
                                      rowfit_predictor **predictor, rowfit_error *error)
{
    rowfit_predictor_options options;
    rowfit_predictor_options_init(&options, sizeof options);
    options.top = (int64_t)top;
    const rowfit_status status = rf_model_expect(model, RF_CLASSIFIER_KIND, error);
    if (status != ROWFIT_OK)
        return status;
    if (top == 0 || top > rowfit_perceptron_labels(model))
        return rf_fail(error, ROWFIT_E_OPTION, "the best labels to find must be between 1 and %" PRIu64 ", not %zu",
                       rowfit_perceptron_labels(model), top);
    return has_output ? rowfit_predictor_create(context, model, ROWFIT_PREDICT, &options, predictor, error)
                      : rf_fail(error, ROWFIT_E_OPTION, "the place for the labels is NULL");
}

rowfit_status rowfit_classifier_predict(rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                                        size_t top, uint32_t *labels, float *scores, rowfit_error *error)
{
    rowfit_predictor *predictor = NULL;
    const rowfit_results *results = NULL;
    rowfit_status status = create_predictor(context, model, top, labels != NULL, &predictor, error);
    if (status == ROWFIT_OK && (status = rowfit_predict_matrix(predictor, matrix, &results, error)) == ROWFIT_OK)
        memcpy(labels, rowfit_results_column(results, LABEL)->values, results->rows * top * sizeof *labels);
    if (status == ROWFIT_OK && scores)
        memcpy(scores, rowfit_results_column(results, SCORE)->values, results->rows * top * sizeof *scores);
    rowfit_predictor_free(predictor);
    return status;
}

typedef struct {
    rowfit_classified_fn *receive;
    void *data;
} listener;

static int pass_on(void *argument, const rowfit_results *results)
{
    const listener *own = argument;
    return own->receive(own->data, results->input, rowfit_results_column(results, LABEL)->values,
                        rowfit_results_column(results, SCORE)->values);
}

rowfit_status rowfit_classifier_predict_files(rowfit_context *context, const rowfit_model *model,
                                              const char *const *paths, size_t path_count,
                                              const rowfit_input_options *options, size_t top,
                                              rowfit_classified_fn *receive, void *data, rowfit_error *error)
{
    rowfit_predictor *predictor = NULL;
    rowfit_status status = create_predictor(context, model, top, receive != NULL, &predictor, error);
    if (status == ROWFIT_OK)
        status =
            rowfit_predict_files(predictor, paths, path_count, options, pass_on, &(listener){receive, data}, error);
    rowfit_predictor_free(predictor);
    return status;
}
