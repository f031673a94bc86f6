#include "models/perceptron/classifier/model.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define BIASES "biases"
#define MARGIN_EPOCHS "margin_epochs"
#define STOP_WORDS "stop_words"
#define TEMPERATURE "temperature"
#define LEAD_FACTOR "lead_factor"
#define THRESHOLD "threshold"
#define CURVE "probability_curve"

static void destroy(rowfit_model *model)
{
    rf_classifier *classifier = (rf_classifier *)model;
    rf_perceptron_release(&classifier->perceptron);
    rf_features_release(&classifier->features);
    rf_array_release(&classifier->curve);
    free(classifier);
}

static rowfit_status export_weights(const rf_perceptron *model, const rowfit_context *context, rowfit_matrix **weights,
                                    rowfit_error *error)
{
    return rf_features_export(model->base.features, context, &model->weights, "copying the weights", weights, error);
}

rf_classifier *rf_classifier_create(void)
{
    rf_classifier *classifier = rf_alloc(1, sizeof *classifier);
    if (!classifier)
        return NULL;
    rf_perceptron_init(&classifier->perceptron, &rf_classifier_class, destroy);
    classifier->perceptron.export_weights = export_weights;
    rf_features_attach(&classifier->features, &classifier->perceptron.base);
    return classifier;
}

bool rf_classifier_has_own_stop_words(const rf_classifier *classifier)
{
    const rf_features *features = &classifier->features;
    return features->options.stop_words && strcmp(features->options.stop_words, "english") != 0;
}

double rf_classifier_memory(const rf_classifier *classifier)
{
    const rf_features *features = &classifier->features;
    return rf_perceptron_memory(&classifier->perceptron) +
           (double)(rf_strings_memory(&features->vocabulary.terms) + features->count * sizeof(float));
}

static void add_tensors(rf_classifier *classifier)
{
    rowfit_model *model = &classifier->perceptron.base;
    rf_perceptron_add_tensors(&classifier->perceptron, BIASES);
    if (classifier->perceptron.statistics.label_counts)
        rf_model_add_vector(model, MARGIN_EPOCHS, ROWFIT_U64, &classifier->margin_epochs, 1);
    if (classifier->keeps_stop_words)
        rf_model_add_strings(model, STOP_WORDS, &classifier->features.stop_tokens);
    if (classifier->temperature > 0) {
        rf_model_add_vector(model, TEMPERATURE, ROWFIT_F32, &classifier->temperature, 1);
        rf_model_add_vector(model, LEAD_FACTOR, ROWFIT_F32, &classifier->lead_factor, 1);
    }
    if (rf_is_multi_label(classifier))
        rf_model_add_vector(model, THRESHOLD, ROWFIT_F32, &classifier->threshold, 1);
    if (classifier->curve.rows > 0)
        rf_model_add_dense(model, CURVE, &classifier->curve);
}

static int compare_texts(const void *first, const void *second)
{
    const rowfit_text *a = first, *b = second;
    const int order = memcmp(a->data, b->data, RF_MIN(a->size, b->size));
    return order != 0 ? order : (a->size > b->size) - (a->size < b->size);
}

/* So that a model depends on the set of its stop words, and not on their order. */
static rowfit_status sort_strings(rf_strings *strings, rowfit_error *error)
{
    rowfit_text *texts = rf_alloc(strings->count, sizeof *texts);
    if (!texts)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < strings->count; i++)
        texts[i] = rf_strings_at(strings, i);
    qsort(texts, strings->count, sizeof *texts, compare_texts);
    rf_strings sorted = {0};
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < strings->count && status == ROWFIT_OK; i++)
        status = rf_strings_add(&sorted, texts[i], &(uint32_t){0}, error);
    free(texts);
    rf_strings_release(strings);
    *strings = sorted;
    return status;
}

rowfit_status rf_classifier_complete(rf_classifier *classifier, rowfit_error *error)
{
    classifier->keeps_stop_words = rf_classifier_has_own_stop_words(classifier);
    rowfit_status status =
        classifier->keeps_stop_words ? sort_strings(&classifier->features.stop_tokens, error) : ROWFIT_OK;
    if (status == ROWFIT_OK) {
        rf_features_add_tensors(&classifier->features, &classifier->perceptron.base);
        add_tensors(classifier);
    }
    return status;
}

static rowfit_status load_margin_epochs(rf_classifier *classifier, const rf_model_file *file, rowfit_error *error)
{
    classifier->margin_epochs = (uint64_t)classifier->perceptron.options.epochs;
    if (!classifier->perceptron.statistics.label_counts)
        return ROWFIT_OK;
    rowfit_model wanted = {0};
    rf_model_add_vector(&wanted, MARGIN_EPOCHS, ROWFIT_U64, &classifier->margin_epochs, 1);
    rowfit_status status = rf_model_file_copy_all(file, &wanted, error);
    return status == ROWFIT_OK && (classifier->margin_epochs == 0 || classifier->margin_epochs > RF_MAX_EPOCHS)
               ? rf_model_file_inconsistent(file, MARGIN_EPOCHS, error)
               : status;
}

static rowfit_status load_above(const rf_model_file *file, const char *name, float floor, float *value,
                                rowfit_error *error)
{
    rowfit_model wanted = {0};
    rf_model_add_vector(&wanted, name, ROWFIT_F32, value, 1);
    const rowfit_status status = rf_model_file_copy_all(file, &wanted, error);
    return status == ROWFIT_OK && !(isfinite(*value) && *value > floor) ? rf_model_file_inconsistent(file, name, error)
                                                                        : status;
}

static rowfit_status load_curve(rf_array *curve, const rf_model_file *file, rowfit_error *error)
{
    rowfit_tensor tensor = {.name = CURVE, .dtype = ROWFIT_F32, .dimensions = 2};
    rowfit_status status = rf_model_file_find(file, &tensor, error);
    *curve = (rf_array){.rows = tensor.shape[0], .columns = 2};
    if (status == ROWFIT_OK)
        status = rf_model_file_dense(file, CURVE, curve, error);
    bool is_sound = curve->rows > 0;
    for (size_t knot = 0; knot < curve->rows && status == ROWFIT_OK; knot++) {
        const float *own = curve->values + 2 * knot;
        is_sound &= isfinite(own[0]) && own[1] >= 0 && own[1] <= 1 && (knot == 0 || own[0] >= own[-2]);
    }
    return status == ROWFIT_OK && !is_sound ? rf_model_file_inconsistent(file, CURVE, error) : status;
}

static rowfit_status load_softmax(rf_classifier *classifier, const rf_model_file *file, rowfit_error *error)
{
    const rowfit_status status = load_above(file, TEMPERATURE, FLT_MIN, &classifier->temperature, error);
    return status == ROWFIT_OK ? load_above(file, LEAD_FACTOR, 0, &classifier->lead_factor, error) : status;
}

static rowfit_status load_calibration(rf_classifier *classifier, const rf_model_file *file, rowfit_error *error)
{
    const bool is_calibrated = classifier->perceptron.options.calibrate == 1;
    if (!rf_is_multi_label(classifier))
        return is_calibrated ? load_softmax(classifier, file, error) : ROWFIT_OK;
    const rowfit_status status = load_above(file, THRESHOLD, -INFINITY, &classifier->threshold, error);
    return status == ROWFIT_OK && is_calibrated ? load_curve(&classifier->curve, file, error) : status;
}

static rowfit_status load(const rf_model_file *file, rowfit_model **model, rowfit_error *error)
{
    rf_classifier *classifier = rf_classifier_create();
    if (!classifier)
        return rf_out_of_memory(error);
    rf_perceptron *perceptron = &classifier->perceptron;
    *model = &perceptron->base;
    rowfit_status status = rf_perceptron_load_labels(perceptron, file, RF_MAX_LABELS, error);
    rf_digest_text_keep(&classifier->separator, &perceptron->options.label_separator);
    if (status == ROWFIT_OK)
        status = load_calibration(classifier, file, error);
    if (status == ROWFIT_OK)
        status = rf_features_load(&classifier->features, file, *model, error);
    if (status == ROWFIT_OK)
        status = rf_perceptron_load_weights(perceptron, file, classifier->features.count, BIASES, 1, true, error);
    if (status == ROWFIT_OK)
        status = load_margin_epochs(classifier, file, error);
    classifier->keeps_stop_words = rf_model_file_has(file, STOP_WORDS ".bytes");
    if (status == ROWFIT_OK && classifier->keeps_stop_words)
        status = rf_model_file_strings(file, STOP_WORDS, &classifier->features.stop_tokens, error);
    if (status == ROWFIT_OK)
        add_tensors(classifier);
    return status;
}

static const rf_parts labels = {
    "labels",
    "label",
    rowfit_perceptron_labels,
    rowfit_perceptron_top_features,
    "weights",
    rowfit_perceptron_weights,
    .label = rowfit_perceptron_label,
};

const rf_model_class rf_classifier_class = {
    RF_CLASSIFIER_KIND,
    load,
    &rf_classifier_predict_task,
    .parts = &labels,
    .evaluate_options = (const char *const[]){"labels", "label-separator", NULL},
    .evaluate = rf_classifier_evaluate_files,
};
