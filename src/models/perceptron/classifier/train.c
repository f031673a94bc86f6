/* The classifier as a trainer for the shared loop. A step is an epoch. */
#include <math.h>

#include "base/exact.h"
#include "base/hash.h"
#include "base/options.h"
#include "features/counts.h"
#include "models/perceptron/classifier/calibrate.h"
#include "models/perceptron/classifier/evaluate.h"
#include "models/perceptron/classifier/label_lists.h"

enum { LARGEST_BATCH = 1024 };
enum { DIGEST_STORAGE = 0x40, DIGEST_LABEL, DIGEST_WEIGHT, DIGEST_RULES };

typedef struct {
    rf_classifier_fit fit; /* First, for rf_learning_expose(). */
    rf_classifier *classifier;
    rf_classifier_data data;
    rf_inheritance inheritance;
    rf_calibration calibration;
} trainer;

/* What a checkpoint of version 1 did not have stays unset, which is off. */
static rowfit_status resolve_rules(rowfit_perceptron_options *options, const rf_classifier_data *data,
                                   rowfit_error *error)
{
    const rowfit_perceptron_options *old = data->from ? &data->from->perceptron.options : NULL;
    if (data->is_version_1)
        return ROWFIT_OK;
    if (options->multi_label == ROWFIT_AUTO)
        options->multi_label = old && old->multi_label == 1;
    if (options->balance == ROWFIT_AUTO)
        options->balance = old && old->balance == 1;
    if (options->calibrate == ROWFIT_AUTO)
        options->calibrate = !old || old->calibrate != 0;
    if (old && !options->label_separator)
        options->label_separator = old->label_separator;
    return old && options->multi_label != (old->multi_label == 1)
               ? rf_fail(error, ROWFIT_E_OPTION, "the model of --from was trained %s --multi-label",
                         options->multi_label ? "without" : "with")
               : ROWFIT_OK;
}

static rowfit_status prepare(void *argument, int64_t format_version, rowfit_error *error)
{
    trainer *state = argument;
    rf_classifier *classifier = state->classifier;
    rf_classifier_data *data = &state->data;
    rowfit_perceptron_options *options = &classifier->perceptron.options;
    data->is_version_1 = format_version == 1;
    rowfit_status status = resolve_rules(options, data, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_data_prepare(data, classifier, error);
    if (status == ROWFIT_OK && data->from)
        status = rf_classifier_inherit_statistics(data, classifier, &state->inheritance, error);
    if (status != ROWFIT_OK)
        return status;

    const bool goes_on = data->from && !data->is_version_1;
    const double overall = goes_on ? rf_statistics_mean_square(&classifier->perceptron.statistics) : 0;
    const double square = overall > 0 ? overall : data->mean_square;
    classifier->margin_epochs = goes_on ? data->from->margin_epochs : (uint64_t)options->epochs;
    const bool is_multi_label = rf_is_multi_label(classifier);
    const float margin = (float)(square * (double)classifier->margin_epochs / (is_multi_label ? 3 : 2));
    /* Many n-grams of characters are in most rows, and the clip would stunt their weights in a larger batch. */
    const size_t largest_batch = classifier->features.char_lengths.longest > 0 ? LARGEST_BATCH / 2 : LARGEST_BATCH;
    const size_t batch = RF_MIN(rf_matrix_all_rows(data->matrix) / RF_CLASSIFIER_FEWEST_BATCHES, largest_batch);
    state->fit = (rf_classifier_fit){.classifier = classifier,
                                     .data = data,
                                     .options = options,
                                     .inheritance = &state->inheritance,
                                     .bias_scale = (float)sqrt(square),
                                     .weights = data->weights};
    rf_perceptron_resolve(options, margin, state->fit.bias_scale / (is_multi_label ? 8.0F : 2.0F), batch);
    classifier->threshold = -(float)options->margin / 2; /* Until calibration finds a better one. */
    /* The weights keep the scale of the first training, so fewer epochs than it had take longer steps. */
    if (!goes_on)
        rf_inheritance_release(&state->inheritance);
    else if (options->margin == margin)
        state->inheritance.damping.rate = (float)classifier->margin_epochs / (float)options->epochs;
    return ROWFIT_OK;
}

static uint64_t digest(void *argument)
{
    const trainer *state = argument;
    const rowfit_matrix *matrix = state->data.given;
    uint64_t sum = rowfit_matrix_digest((rowfit_context *)rf_alone(state->data.context), matrix);
    if (matrix->shard.rank == 0)
        sum += rf_digest_term(DIGEST_STORAGE, rf_matrix_form(matrix), rf_list_hash(&matrix->column_names)) +
               state->classifier->perceptron.declared;
    for (size_t row = 0; row < matrix->labels.rows; row++) {
        rowfit_text label;
        for (size_t i = 0; (label = rowfit_matrix_label(matrix, row, i)).data; i++)
            sum += rf_digest_term(DIGEST_LABEL, matrix->shard.first + row, rf_hash(label.data, label.size, i));
    }
    sum += rf_matrix_weights_digest(matrix, DIGEST_WEIGHT);
    /* A checkpoint of version 1 has no such options to compare. */
    const rowfit_perceptron_options *options = &state->classifier->perceptron.options;
    return sum + (matrix->shard.rank == 0 && (options->multi_label == 1 || options->balance == 1) ? DIGEST_RULES : 0);
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_calibration_plan(&state->calibration, &state->fit, &state->data);
    return rf_classifier_fit_start(&state->fit, error);
}

/* `names` are those of the accuracy and of the micro F1. */
static rowfit_status validate(const trainer *state, const rf_test_rows *test, const char *const names[2], rf_step *step,
                              rowfit_error *error)
{
    if (!test->matrix)
        return ROWFIT_OK;
    const rf_learning *learning = &state->fit.learning;
    const rf_label_scorer scorer = {state->data.context, &learning->means, state->fit.bias_scale, state->classifier,
                                    (double)learning->budget.used - (double)rf_array_memory(&test->rows.array)};
    rowfit_evaluation *evaluation = NULL;
    rowfit_status status = rf_classifier_evaluate_rows(&scorer, test->matrix, &test->rows.array, &evaluation, error);
    if (status == ROWFIT_OK)
        rf_step_report(step, names[0], evaluation->accuracy);
    if (status == ROWFIT_OK && rf_is_multi_label(state->classifier))
        rf_step_report(step, names[1], evaluation->f1);
    rowfit_evaluation_free(evaluation);
    return status;
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    static const char *const valid[] = {"valid_accuracy", "valid_micro_f1"};
    static const char *const holdout[] = {"holdout_accuracy", "holdout_micro_f1"};
    trainer *state = argument;
    const rf_classifier_data *data = &state->data;
    rf_calibration_begin(&state->calibration, step->may_abandon);
    rowfit_status status = rf_classifier_fit_epoch(&state->fit, step, error);
    if (status == ROWFIT_OK && (data->valid.matrix || data->holdout.matrix))
        status = rf_learning_average(&state->fit.learning, error);
    if (status == ROWFIT_OK)
        status = validate(state, &data->valid, valid, step, error);
    return status == ROWFIT_OK ? validate(state, &data->holdout, data->valid.matrix ? holdout : valid, step, error)
                               : status;
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_classifier *classifier = state->classifier;
    rf_calibration_wait(&state->calibration);
    const rf_weight_table means = rf_learning_finish(&state->fit.learning);
    for (size_t label = 0; label < means.full.columns; label++)
        rf_weight_table_row(&means, means.full.rows - 1).weights[label] *= state->fit.bias_scale;
    rowfit_status status = rf_perceptron_keep(&classifier->perceptron, state->data.context, &means,
                                              classifier->features.count, NULL, error);
    rf_classifier_fit_release(&state->fit);
    if (status == ROWFIT_OK && classifier->perceptron.options.calibrate == 1)
        status = rf_calibration_finish(&state->calibration, classifier, error);
    return status == ROWFIT_OK ? rf_classifier_complete(classifier, error) : status;
}

static rowfit_status configure(trainer *state, rowfit_context *context, const rowfit_perceptron_options *options,
                               const rowfit_feature_options *features, rowfit_model **read, rowfit_error *error)
{
    rf_classifier_data *data = &state->data;
    const rf_perceptron *from = NULL;
    rowfit_status status = rf_shards_check(&data->given->shard, data->valid.matrix ? &data->valid.matrix->shard : NULL,
                                           data->context, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_expect_in_memory(data->given, "a classifier", error);
    if (status == ROWFIT_OK)
        status = rf_matrix_expect_in_memory(data->valid.matrix, "a classifier", error);
    if (status == ROWFIT_OK)
        status = rf_perceptron_configure(&state->classifier->perceptron, data->context, options, &from, read, error);
    data->from = (const rf_classifier *)from;
    rowfit_feature_options given = {0};
    if (status == ROWFIT_OK)
        status = rf_separator_check(state->classifier->perceptron.options.label_separator, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_feature_option_table(), features, &given, error);
    if (status == ROWFIT_OK && data->from)
        status = rf_counts_inherit(&given, &data->from->features, error);
    data->min_count_is_automatic = given.min_count == ROWFIT_AUTO;
    data->max_share_is_automatic = given.max_share == ROWFIT_AUTO;
    return status == ROWFIT_OK
               ? rf_features_configure(&state->classifier->features, context, &given, data->given, 0, error)
               : status;
}

rowfit_status rowfit_classifier_train(rowfit_context *context, const rowfit_matrix *matrix, const rowfit_matrix *valid,
                                      const rowfit_perceptron_options *options, const rowfit_feature_options *features,
                                      const rowfit_train_options *run, rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    trainer state = {.classifier = rf_classifier_create(),
                     .data = {.context = together, .given = matrix, .valid.matrix = valid}};
    rowfit_model *read = NULL, *made = (rowfit_model *)state.classifier;
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = made ? configure(&state, context, options, features, &read, error) : rf_out_of_memory(error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK) {
        const rf_trainer steps = {.state = &state,
                                  .model = made,
                                  .steps = state.classifier->perceptron.options.epochs,
                                  .prepare = prepare,
                                  .digest = digest,
                                  .start = start,
                                  .step = take_step,
                                  .expose = rf_learning_expose,
                                  .resize = rf_learning_resize,
                                  .resume = rf_learning_resume,
                                  .finish = finish};
        status = rf_train(together, &steps, run, error);
    }
    status = rf_cluster_leave(together, status, error);
    rf_calibration_release(&state.calibration);
    rf_classifier_fit_release(&state.fit);
    rf_classifier_data_release(&state.data);
    rowfit_model_free(read);
    rf_inheritance_release(&state.inheritance);
    return rf_model_deliver(status, made, model);
}
