/* A rectified factor network as a trainer for the shared loop. A step is an epoch. */
#include "train/train.h"
#include "base/exact.h"
#include "base/hash.h"
#include "base/options.h"
#include "base/random.h"
#include "models/rfn/coder.h"
#include "models/rfn/network.h"
#include "models/rfn/start.h"

enum { DIGEST_STORAGE = 0x50, COPIES_OF_WEIGHTS = 4, FLOATS_PER_FEATURE = 5 };
enum { WORST_ERROR = 25 }; /* Of a model that is kept, in squares, against that of the means alone. */

typedef struct {
    rf_rfn *rfn;
    rf_rfn_data data;
    rf_rfn_start start;
    rowfit_device *device;
    rf_network network;
    size_t updates; /* In an epoch. */
    rowfit_batch *batch, *noisy;
    uint32_t *order;            /* Of the rows in this epoch, or NULL. */
    rf_array weights, velocity; /* Copies for a checkpoint. That of psi is the model's. */
} trainer;

static rowfit_status wait_for_device(const trainer *state, rowfit_error *error)
{
    rowfit_error failure = {0};
    if (rowfit_device_wait(state->device, &failure) != ROWFIT_E_DIVERGED)
        return rf_error_copy(error, &failure);
    return rf_fail(error, ROWFIT_E_DIVERGED,
                   "training diverged: %s; lower --learning-rate, raise --batch or --psi-min%s%s", failure.message,
                   state->data.rows.array.sparse || state->rfn->features.means ? "" : ", or give --standardize",
                   state->rfn->options.max_norm > 0 ? "" : ", or set --max-norm");
}

static uint64_t digest(void *argument)
{
    const rf_rfn_data *data = &((const trainer *)argument)->data;
    return rowfit_matrix_digest((rowfit_context *)data->context, data->given) +
           rf_digest_term(DIGEST_STORAGE, data->rows.array.sparse, rf_list_hash(&data->given->column_names));
}

static rowfit_status resume(void *argument, rowfit_error *error)
{
    (void)error;
    const trainer *state = argument;
    rowfit_ops_upload(state->device, state->weights.values, state->network.weights);
    rowfit_ops_upload(state->device, state->rfn->psi, state->network.psi);
    if (state->velocity.values)
        rowfit_ops_upload(state->device, state->velocity.values, state->network.velocity);
    return ROWFIT_OK;
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_rfn *rfn = state->rfn;
    const rowfit_rfn_options *options = &rfn->options;
    const rf_array *rows = &state->data.rows.array;
    const size_t units = (size_t)options->units;
    state->updates = options->batch > 0 ? rf_divide_up(rows->rows, (size_t)options->batch) : 1;
    if (options->normalize == ROWFIT_RFN_STD)
        state->updates = RF_MIN(state->updates, rows->rows / 2);
    size_t most_rows = rf_divide_up(rows->rows, state->updates);
    state->device->outside =
        rf_rfn_data_memory(&state->data) + (double)rf_features_memory(&rfn->features) +
        (double)rows->columns * (double)((COPIES_OF_WEIGHTS * units + FLOATS_PER_FEATURE) * sizeof(float));
    state->network = (rf_network){state->device, options, units, .features = rows->columns};
    rf_batch_mode mode = rf_network_start(&state->network, most_rows, rows->sparse);
    state->batch = rf_batch_create(state->device, rows, most_rows, rfn->means, mode);
    if (state->batch && state->batch->is_sparse && options->noise_rate > 0)
        state->noisy = rf_batch_create(state->device, rows, most_rows, rfn->means, mode);
    rowfit_status status = wait_for_device(state, error);
    if (status == ROWFIT_OK)
        status = rf_array_create_dense(&state->weights, state->data.context, rows->columns, units, error);
    if (status == ROWFIT_OK && options->momentum > 0)
        status = rf_array_create_dense(&state->velocity, state->data.context, rows->columns, units, error);
    if (status != ROWFIT_OK)
        return status;
    bool shuffles = options->shuffle && state->updates > 1;
    rfn->psi = rf_alloc(rows->columns, sizeof *rfn->psi);
    rfn->scales = rf_alloc(units, sizeof *rfn->scales);
    state->order = shuffles ? rf_alloc(rows->rows, sizeof *state->order) : NULL;
    if (!rfn->psi || !rfn->scales || (shuffles && !state->order))
        return rf_out_of_memory(error);
    if ((status = rf_rfn_start_fill(&state->start, &state->data, rfn, state->weights.values, rfn->psi, error)) ==
        ROWFIT_OK)
        resume(state, NULL);
    return status;
}

static void update(const trainer *state, size_t index, size_t count, rowfit_draw draw)
{
    const rowfit_rfn_options *options = &state->rfn->options;
    const double left = 1 - (draw.round + (double)index / (double)state->updates) / (double)options->epochs;
    rowfit_batch_load(state->device, state->batch, state->order, draw.first_row, count);
    if (state->noisy)
        rf_batch_load_dropped(state->noisy, state->batch, state->order,
                              &(const rf_map){{RF_RULE_DROPOUT, .a = (float)options->noise_rate},
                                              .draw = draw,
                                              .stream = RF_INPUT_STREAM});
    if (rf_device_status(state->device) == ROWFIT_OK)
        rf_network_update(&state->network, state->batch, state->noisy, draw,
                          left < options->cooling ? left / options->cooling : 1);
}

/* The encoder of the weights as they are, with the scales that all of the clean training rows give. A block's mean and
 * variance are merged with those of the rows above it. */
static rf_coder make_coder(const trainer *state, bool may_abandon)
{
    rowfit_device *device = state->device;
    const rf_network *network = &state->network;
    const rowfit_buffer means = rowfit_buffer_create(device, 1, network->units),
                        variances = rowfit_buffer_create(device, 1, network->units);
    rf_coder coder = {device,          network->options,    state->rfn->means,         network->weights,
                      network->target, .psi = network->psi, .may_abandon = may_abandon};
    rf_network_find_encoder(network);
    rowfit_ops_fill(device, 0, network->means);
    rowfit_ops_fill(device, 0, network->scales);
    rf_coding pass = rf_coding_start(&coder, &state->data.rows.array, false);
    while (network->options->normalize != ROWFIT_RFN_UNNORMALIZED && rf_coding_next(&pass)) {
        float fraction = (float)pass.codes.rows / (float)(pass.first + pass.codes.rows);
        rowfit_ops_variances(device, pass.codes, means, variances);
        rowfit_ops_axpy(device, fraction, variances, 1 - fraction, network->scales);
        rf_ops_combine(device, (rf_formula){.rule = RF_RULE_SQUARED_DIFFERENCE}, means, rf_cells_of(network->means),
                       variances);
        rowfit_ops_axpy(device, fraction * (1 - fraction), variances, 1, network->scales);
        rowfit_ops_axpy(device, fraction, means, 1 - fraction, network->means);
    }
    rf_coding_end(&pass);
    rowfit_buffer_free(device, means);
    rowfit_buffer_free(device, variances);
    rf_network_find_scales(network);
    coder.scales = network->scales;
    return coder;
}

static void validate(const trainer *state, rf_step *step)
{
    const rf_feature_rows *tests[] = {&state->data.valid_rows, &state->data.held_rows};
    if (tests[0]->array.rows + tests[1]->array.rows == 0)
        return;
    const rf_coder coder = make_coder(state, step->may_abandon);
    for (size_t i = 0; i < RF_COUNT(tests); i++) {
        rowfit_rfn_metrics metrics;
        if (tests[i]->array.rows == 0)
            continue;
        rf_measurement_finish(&(rf_measurement){&coder, .width = state->rfn->features.width}, tests[i], &metrics);
        rf_step_report(step, i > 0 && state->data.valid ? "holdout_rmse" : "valid_rmse", metrics.rmse);
    }
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    const trainer *state = argument;
    rowfit_device *device = state->device;
    const rf_network *network = &state->network;
    const size_t rows = state->data.rows.array.rows, least = rows / state->updates, longer = rows % state->updates;
    rowfit_draw draw = {network->options->seed, (uint32_t)step->index, 0};
    if (state->order)
        rf_random_permutation((rf_stream){draw.seed, RF_DRAW_EXAMPLE_ORDER, draw.round}, state->order, (uint32_t)rows);
    rowfit_ops_fill(device, 0, network->error_sums);
    rowfit_ops_fill(device, 0, network->zero_counts);
    for (size_t i = 0; i < state->updates && rf_device_status(device) == ROWFIT_OK;
         draw.first_row += least + (i++ < longer)) {
        if (rf_abandons(state->data.context, step->may_abandon))
            return rf_cancelled(error);
        update(state, i, least + (i < longer), draw);
    }
    double squares = rf_ops_total(device, RF_RULE_COPY, network->error_sums, RF_NO_OPERAND);
    if (!isfinite(squares))
        (void)rf_device_fail(device, ROWFIT_E_DIVERGED, "the error is no longer finite");
    else if (step->index + 1 == network->options->epochs &&
             squares > WORST_ERROR * state->data.variance * (double)rows * (double)network->features)
        (void)rf_device_fail(device, ROWFIT_E_DIVERGED, "the error ends far above the data's own deviation");
    rf_step_report(step, "residual", sqrt(fmax(squares, 0) / (double)rows / (double)state->rfn->features.width));
    rf_step_report(step, "sparseness",
                   rf_ops_total(device, RF_RULE_COPY, network->zero_counts, RF_NO_OPERAND) /
                       (double)(rows * network->units));
    validate(state, step);
    return wait_for_device(state, error);
}

static rowfit_status expose(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    const trainer *state = argument;
    rowfit_ops_download(state->device, state->network.weights, state->weights.values);
    rowfit_ops_download(state->device, state->network.psi, state->rfn->psi);
    rf_model_add_dense(snapshot, "weights", &state->weights);
    rf_model_add_vector(snapshot, "psi", ROWFIT_F32, state->rfn->psi, state->weights.rows);
    if (state->velocity.values) {
        rowfit_ops_download(state->device, state->network.velocity, state->velocity.values);
        rf_model_add_dense(snapshot, "velocity", &state->velocity);
    }
    if (!rf_all_finite(state->weights.values, rf_array_cells(&state->weights)))
        (void)rf_device_fail(state->device, ROWFIT_E_DIVERGED, "a weight is no longer finite");
    return wait_for_device(state, error);
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    const trainer *state = argument;
    rf_rfn *rfn = state->rfn;
    const rf_coder coder = make_coder(state, false);
    rowfit_ops_download(state->device, coder.psi, rfn->psi);
    rowfit_ops_download(state->device, coder.scales, rfn->scales);
    rowfit_status status = wait_for_device(state, error);
    if (status == ROWFIT_OK)
        status = rf_units_download(state->device, coder.weights, &rfn->weights, error);
    if (status == ROWFIT_OK)
        status = rf_units_download(state->device, coder.encoder, &rfn->encoder, error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_rfn_is_finite(rfn))
        (void)rf_device_fail(state->device, ROWFIT_E_DIVERGED, "a weight is no longer finite");
    rf_features_add_tensors(&rfn->features, &rfn->base);
    rf_rfn_add_tensors(rfn);
    return wait_for_device(state, error);
}

static rowfit_status configure(trainer *state, rowfit_context *context, const char *device,
                               const rowfit_rfn_options *options, const rowfit_feature_options *features,
                               rowfit_error *error)
{
    const rowfit_matrix *matrices[] = {state->data.given, state->data.valid};
    for (size_t i = 0; i < RF_COUNT(matrices); i++)
        if (matrices[i] && matrices[i]->shard.cluster && rowfit_cluster_size(matrices[i]->shard.cluster) > 1)
            return rf_fail(error, ROWFIT_E_OPTION, "an RFN trains in one process, not on a share of a cluster");
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_options_adopt(rowfit_rfn_option_table(), options, &state->rfn->options, error);
    if (status == ROWFIT_OK)
        status = rf_rfn_start_adopt(&state->start, context, state->rfn, error);
    if (status == ROWFIT_OK)
        status = rf_rfn_options_resolve(&state->rfn->options, state->start.weights.matrix, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_expect_unweighted(state->data.given, "an RFN", error);
    if (status == ROWFIT_OK)
        status = rf_features_configure(&state->rfn->features, context, features, state->data.given, 0, error);
    rf_fp_restore(mode);
    return status == ROWFIT_OK ? rowfit_device_open(context, device, &state->device, error) : status;
}

rowfit_status rowfit_rfn_train(rowfit_context *context, const char *device, const rowfit_matrix *matrix,
                               const rowfit_matrix *valid, const rowfit_rfn_options *options,
                               const rowfit_feature_options *features, const rowfit_train_options *run,
                               rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    trainer state = {.rfn = rf_rfn_create(), .data = {.context = rf_context(context), .given = matrix, .valid = valid}};
    rowfit_status status =
        state.rfn ? configure(&state, context, device, options, features, error) : rf_out_of_memory(error);
    rf_fp_mode mode = rf_fp_enter();
    if (status == ROWFIT_OK)
        status = rf_rfn_data_prepare(&state.data, state.rfn, error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK) {
        const rf_trainer steps = {.state = &state,
                                  .model = &state.rfn->base,
                                  .steps = state.rfn->options.epochs,
                                  .digest = digest,
                                  .start = start,
                                  .step = take_step,
                                  .expose = expose,
                                  .resume = resume,
                                  .finish = finish};
        status = rf_train(state.data.context, &steps, run, error);
    }
    rowfit_batch_free(state.batch);
    rowfit_batch_free(state.noisy);
    rowfit_device_close(state.device);
    rf_rfn_data_release(&state.data);
    rf_rfn_start_release(&state.start);
    rf_array_release(&state.weights);
    rf_array_release(&state.velocity);
    free(state.order);
    return rf_model_deliver(status, (rowfit_model *)state.rfn, model);
}
