/* A rectified factor network as a trainer for the shared loop. A step is an epoch. */
#include "train/train.h"
#include "base/exact.h"
#include "base/hash.h"
#include "base/options.h"
#include "models/rfn/coder.h"
#include "models/rfn/epoch.h"
#include "models/rfn/start.h"

enum { DIGEST_STORAGE = 0x50, COPIES_OF_WEIGHTS = 4, FLOATS_PER_FEATURE = 5 };
enum { FEWEST_SCALING_ROWS = 256 }; /* At once. Otherwise as many as an update takes, so that they surely fit. */
enum { WORST_ERROR = 25 };          /* Of a model that is kept, in squares, against that of the means alone. */

typedef struct {
    rf_rfn *rfn;
    rf_rfn_data data;
    rf_rfn_start start;
    rowfit_device *device;
    rf_network network;
    rf_epochs epochs;
    rf_trainer loop;
    bool is_version_1;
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
           (data->given->shard.rank == 0
                ? rf_digest_term(DIGEST_STORAGE, data->rows.array.sparse, rf_list_hash(&data->given->column_names))
                : 0);
}

static rowfit_status prepare(void *argument, int64_t format_version, rowfit_error *error)
{
    trainer *state = argument;
    const rowfit_status status = rf_rfn_data_prepare(&state->data, state->rfn, error);
    state->is_version_1 = format_version == 1;
    state->loop.steps = state->rfn->options.epochs;
    return status;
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
    state->device->outside =
        rf_rfn_data_memory(&state->data) + (double)rf_features_memory(&rfn->features) +
        (double)rows->columns * (double)((COPIES_OF_WEIGHTS * units + FLOATS_PER_FEATURE) * sizeof(float));
    state->network = (rf_network){state->device, options, units, .features = rows->columns};
    rf_epochs_start(&state->epochs, &state->network, rows, rfn->means, !state->is_version_1);
    rowfit_status status = wait_for_device(state, error);
    if (status == ROWFIT_OK)
        status = rf_array_create_dense(&state->weights, state->data.context, rows->columns, units, error);
    if (status == ROWFIT_OK && options->momentum > 0)
        status = rf_array_create_dense(&state->velocity, state->data.context, rows->columns, units, error);
    if (status != ROWFIT_OK)
        return status;
    rfn->psi = rf_alloc(rows->columns, sizeof *rfn->psi);
    rfn->scales = rf_alloc(units, sizeof *rfn->scales);
    if (!rfn->psi || !rfn->scales)
        return rf_out_of_memory(error);
    if ((status = rf_rfn_start_fill(&state->start, &state->data, rfn, state->weights.values, rfn->psi, error)) !=
        ROWFIT_OK)
        return status;
    resume(state, NULL);
    if (!state->start.weights.matrix && !state->is_version_1)
        rf_epochs_add_rows_to_weights(&state->epochs);
    return wait_for_device(state, error);
}

typedef struct {
    const rf_coder *coder;
    const rowfit_batch *batch;
    rowfit_buffer codes;
} scaling;

static void measure_codes(const void *argument, size_t place, const rf_code_sums *sums)
{
    (void)place;
    const scaling *job = argument;
    const rowfit_buffer codes = rf_top_rows(job->codes, job->batch->rows);
    rf_coder_encode(job->coder, job->batch, codes);
    rowfit_ops_variances(job->coder->device, codes, sums->means, sums->variances);
}

/* The encoder of the weights as they are, with the scales that all of the clean training rows give. */
static rf_coder make_coder(trainer *state, bool may_abandon)
{
    rowfit_device *device = state->device;
    const rf_network *network = &state->network;
    const rf_array *array = &state->data.rows.array;
    rf_coder coder = {device,          network->options,    state->rfn->means,         network->weights,
                      network->target, .psi = network->psi, .may_abandon = may_abandon};
    rf_network_find_encoder(network);
    rowfit_ops_fill(device, 1, network->scales);
    if (network->options->normalize != ROWFIT_RFN_UNNORMALIZED) {
        const size_t rows = state->data.all_rows,
                     count = rf_slice_count(rows, RF_MAX(network->codes.rows, FEWEST_SCALING_ROWS));
        rf_slices slices = {
            &state->epochs.feed,
            rf_batch_create(device, array, rf_divide_up(rows, count), coder.means, RF_BATCH_ONCE | RF_BATCH_OF_SHARD),
            network->units, .may_abandon = may_abandon};
        const scaling job = {&coder, slices.batch,
                             rowfit_buffer_create(device, rf_divide_up(rows, count), network->units)};
        if (slices.batch)
            rf_network_take_scales(network, rf_slices_sum(&slices, (rf_range){0, rows}, count, measure_codes, &job));
        rf_slices_release(&slices);
        rowfit_batch_free(slices.batch);
        rowfit_buffer_free(device, job.codes);
    }
    coder.scales = network->scales;
    return coder;
}

/* Each process measures its own rows. */
static double rmse_of(const trainer *state, const rf_coder *coder, const rf_feature_rows *rows, size_t all)
{
    rowfit_device *device = state->device;
    const size_t width = state->rfn->features.width;
    rowfit_rfn_metrics metrics = {0};
    if (rows->array.rows > 0)
        rf_measurement_finish(&(rf_measurement){coder, .width = width}, rows, &metrics);
    double squares = metrics.reconstruction_error * metrics.reconstruction_error;
    if (rf_device_status(device) == ROWFIT_OK)
        (void)rf_allreduce(device->context, &squares, 1, ROWFIT_DOUBLE, ROWFIT_SUM, &device->engine->failure);
    return sqrt(squares / ((double)all * (double)width));
}

static void validate(trainer *state, rf_step *step)
{
    const rf_rfn_data *data = &state->data;
    const size_t valid = data->valid ? rf_matrix_all_rows(data->valid) : 0, held = rf_matrix_all_rows(&data->held);
    if (valid + held == 0)
        return;
    const rf_coder coder = make_coder(state, step->may_abandon);
    if (valid > 0)
        rf_step_report(step, "valid_rmse", rmse_of(state, &coder, &data->valid_rows, valid));
    if (held > 0)
        rf_step_report(step, data->valid ? "holdout_rmse" : "valid_rmse",
                       rmse_of(state, &coder, &data->held_rows, held));
}

/* The squared errors and the zeros among the codes, in one wait for the device. */
static void add_up_epoch(const rf_network *network, float totals[2])
{
    const rowfit_buffer sums = rf_device_scratch(network->device, network->tallies.rows);
    rf_ops_sum(network->device, RF_RULE_COPY, network->tallies, RF_NO_OPERAND, (rf_reduction){true, 1, 0, sums.values});
    rowfit_ops_download(network->device, sums, totals);
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    trainer *state = argument;
    rowfit_device *device = state->device;
    const rf_network *network = &state->network;
    const size_t rows = state->data.all_rows;
    rowfit_ops_fill(device, 0, network->tallies);
    rf_epochs_run(&state->epochs, (uint32_t)step->index, step->may_abandon);
    float totals[2] = {0};
    add_up_epoch(network, totals);
    const double squares = totals[0], zeros = totals[1];
    if (!isfinite(squares))
        (void)rf_device_fail(device, ROWFIT_E_DIVERGED, "the error is no longer finite");
    else if (step->index + 1 == network->options->epochs &&
             squares > WORST_ERROR * state->data.variance * (double)rows * (double)network->features)
        (void)rf_device_fail(device, ROWFIT_E_DIVERGED, "the error ends far above the data's own deviation");
    rf_step_report(step, "residual", sqrt(fmax(squares, 0) / (double)rows / (double)state->rfn->features.width));
    rf_step_report(step, "sparseness", zeros / (double)(rows * network->units));
    validate(state, step);
    const rowfit_status status = wait_for_device(state, error);
    return status == ROWFIT_OK ? rf_rfn_data_status(&state->data, error) : status;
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
    trainer *state = argument;
    rf_rfn *rfn = state->rfn;
    rf_epochs_end(&state->epochs);
    /* What follows takes about the memory that updates did, and a refusal now would lose the training. */
    state->device->outside = -INFINITY;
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
    return (status = wait_for_device(state, error)) == ROWFIT_OK ? rf_rfn_data_status(&state->data, error) : status;
}

static rowfit_status configure(trainer *state, rowfit_context *context, const char *device,
                               const rowfit_rfn_options *options, const rowfit_feature_options *features,
                               rowfit_error *error)
{
    const rf_rfn_data *data = &state->data;
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status =
        rf_shards_check(&data->given->shard, data->valid ? &data->valid->shard : NULL, data->context, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_rfn_option_table(), options, &state->rfn->options, error);
    if (status == ROWFIT_OK)
        status = rf_rfn_start_adopt(&state->start, context, state->rfn, error);
    if (status == ROWFIT_OK)
        status = rf_rfn_options_resolve(&state->rfn->options, state->start.weights.matrix, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_expect_unweighted(state->data.given, "an RFN", error);
    if (status == ROWFIT_OK)
        status = rf_features_configure(&state->rfn->features, context, features, state->data.given, 0, error);
    rf_fp_restore(mode);
    return status == ROWFIT_OK ? rowfit_device_open((rowfit_context *)data->context, device, &state->device, error)
                               : status;
}

rowfit_status rowfit_rfn_train(rowfit_context *context, const char *device, const rowfit_matrix *matrix,
                               const rowfit_matrix *valid, const rowfit_rfn_options *options,
                               const rowfit_feature_options *features, const rowfit_train_options *run,
                               rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    trainer state = {.rfn = rf_rfn_create(), .data = {.context = together, .given = matrix, .valid = valid}};
    rowfit_status status =
        state.rfn ? configure(&state, context, device, options, features, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        state.loop = (rf_trainer){.state = &state,
                                  .model = &state.rfn->base,
                                  .prepare = prepare,
                                  .digest = digest,
                                  .start = start,
                                  .step = take_step,
                                  .expose = expose,
                                  .resume = resume,
                                  .finish = finish};
        status = rf_train(together, &state.loop, run, error);
    }
    /* Rows that could not be read were zeros, which may have caused another failure. */
    const rowfit_status reading = status == ROWFIT_OK ? status : rf_rfn_data_status(&state.data, error);
    status = rf_cluster_leave(together, reading == ROWFIT_OK ? status : reading, error);
    rf_epochs_release(&state.epochs);
    rowfit_device_close(state.device);
    rf_rfn_data_release(&state.data);
    rf_rfn_start_release(&state.start);
    rf_array_release(&state.weights);
    rf_array_release(&state.velocity);
    return rf_model_deliver(status, (rowfit_model *)state.rfn, model);
}
