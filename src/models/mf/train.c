/* Matrix factorization as a trainer for the shared loop. */
#include "train/train.h"

#include "base/memory.h"
#include "base/number.h"
#include "models/mf/predict.h"
#include "models/mf/sgd.h"

/* An epoch has diverged if its squared error is this many times that of a model of zeros. */
static const double divergence = 100;

typedef struct {
    rowfit_context *given_context;
    const rowfit_context *context;
    rf_mf *mf;
    const rowfit_ratings *valid_ratings;
    rf_training_set set;
    rf_mf_cases valid, holdout;
    rf_sgd sgd;
} trainer;

static uint64_t digest(void *argument)
{
    const trainer *state = argument;
    return rowfit_ratings_digest(state->given_context, state->set.ratings);
}

static double memory_needed(const trainer *state)
{
    const rowfit_ratings *ratings = state->set.ratings;
    double users = (double)ratings->users.count, items = (double)ratings->items.count, count = (double)ratings->count;
    size_t row = rf_dense_stride((size_t)state->mf->options.factors) * sizeof(float) + 2 * sizeof(rf_sgd_row);
    size_t bytes = rf_ratings_memory(ratings) + rf_strings_memory(&ratings->users) + rf_strings_memory(&ratings->items);
    if (state->valid_ratings)
        bytes += rf_ratings_memory(state->valid_ratings) + state->valid_ratings->count * sizeof(rf_triple);
    return (double)bytes + (users + 2 * items) * (double)row +
           count * (sizeof(uint16_t) + state->mf->options.holdout * sizeof(rf_triple));
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_mf *mf = state->mf;
    const rowfit_ratings *ratings = state->set.ratings;
    rowfit_status status = rf_memory_check(state->context, memory_needed(state), "training", error);
    if (status == ROWFIT_OK)
        status = rf_strings_add_all(&mf->users.ids, &ratings->users, NULL, error);
    if (status == ROWFIT_OK)
        status = rf_strings_add_all(&mf->items.ids, &ratings->items, NULL, error);
    if (status == ROWFIT_OK)
        status = rf_mf_allocate(mf, error);
    if (status == ROWFIT_OK)
        status = rf_training_set_survey(&state->set, state->context, mf, error);
    if (status == ROWFIT_OK && state->set.held)
        status = rf_mf_cases_create(&state->holdout, state->context, mf, ratings, state->set.held, error);
    if (status == ROWFIT_OK && state->valid_ratings)
        status = rf_mf_cases_create(&state->valid, state->context, mf, state->valid_ratings, NULL, error);
    if (status != ROWFIT_OK)
        return status;
    rf_mf_warn_unknown(state->context, "validation rating", state->valid.unknown_users, state->valid.unknown_items);
    state->sgd = (rf_sgd){.context = state->context, .mf = mf, .set = &state->set};
    return rf_sgd_start(&state->sgd, error);
}

static rowfit_status diverged(const trainer *state, rowfit_error *error)
{
    char rate[RF_NUMBER_SIZE];
    return rf_fail(error, ROWFIT_E_DIVERGED, "training diverged; lower --learning-rate (it is %s)",
                   rf_format_double(state->mf->options.learning_rate, rate));
}

static rowfit_status update_model(const trainer *state, rowfit_error *error)
{
    rf_sgd_to_model(&state->sgd);
    return rf_mf_is_bounded(state->mf) ? ROWFIT_OK : diverged(state, error);
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    trainer *state = argument;
    double squares = rf_sgd_epoch(&state->sgd, step->index, step->may_abandon), count = (double)state->set.count;
    if (step->may_abandon && rf_is_cancelled(state->context))
        return rf_cancelled(error);
    if (!(squares <= divergence * (state->set.squares + count)))
        return diverged(state, error);
    squares *= (double)state->mf->scale * state->mf->scale;
    rf_step_report(step, "train_sse", squares);
    rf_step_report(step, "train_rmse", sqrt(squares / count));

    rowfit_status status = state->valid.rows || state->holdout.rows ? update_model(state, error) : ROWFIT_OK;
    if (status == ROWFIT_OK && state->valid.rows)
        rf_step_report(step, "valid_rmse", rf_mf_measure(state->context, state->mf, &state->valid).rmse);
    if (status == ROWFIT_OK && state->holdout.rows)
        rf_step_report(step, state->valid.rows ? "holdout_rmse" : "valid_rmse",
                       rf_mf_measure(state->context, state->mf, &state->holdout).rmse);
    return status;
}

static rowfit_status expose(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    const trainer *state = argument;
    rf_mf_add_parameters(state->mf, snapshot);
    return update_model(state, error);
}

static void resume(void *argument)
{
    const trainer *state = argument;
    rf_sgd_from_model(&state->sgd);
}

/* A factor that the penalty kills decays to the least normal float, where x86 and Arm flush to zero by slightly
 * different rules. Values that small mean nothing, so they are all saved as 0. */
static void clear_dust(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i]) < 0x1p-60F ? 0 : values[i];
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    const trainer *state = argument;
    rowfit_status status = update_model(state, error);
    const rf_mf_side *users = &state->mf->users, *items = &state->mf->items;
    clear_dust(users->factors.values, users->factors.rows * users->factors.stride);
    clear_dust(items->factors.values, items->factors.rows * items->factors.stride);
    clear_dust(users->biases, users->ids.count);
    clear_dust(items->biases, items->ids.count);
    return status;
}

rowfit_status rowfit_mf_train(rowfit_context *context, rowfit_ratings *ratings, const rowfit_ratings *valid,
                              const rowfit_mf_options *options, const rowfit_train_options *run, rowfit_model **model,
                              rowfit_error *error)
{
    *model = NULL;
    if (!ratings)
        return rf_fail(error, ROWFIT_E_OPTION, "the ratings are NULL");
    trainer state = {.given_context = context,
                     .context = rf_context(context),
                     .mf = rf_mf_create(),
                     .valid_ratings = valid,
                     .set.ratings = ratings};
    if (!state.mf)
        return rf_out_of_memory(error);
    rowfit_status status = rf_mf_options_resolve(options, &state.mf->options, error);
    rf_trainer steps = {.state = &state,
                        .model = &state.mf->base,
                        .steps = state.mf->options.epochs,
                        .digest = digest,
                        .start = start,
                        .step = take_step,
                        .expose = expose,
                        .resume = resume,
                        .finish = finish};
    if (status == ROWFIT_OK)
        status = rf_train(state.context, &steps, run, error);
    rf_sgd_release(&state.sgd);
    free(state.set.held);
    free(state.valid.rows);
    free(state.holdout.rows);
    if (status == ROWFIT_OK)
        *model = &state.mf->base;
    else
        rowfit_model_free(&state.mf->base);
    return status;
}
