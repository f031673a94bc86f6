/* Matrix factorization as a trainer for the shared loop. A step is an epoch; under --tune, the trials come first and
 * are a step each. */
#include "train/train.h"

#include <float.h>

#include "base/options.h"
#include "models/mf/fit.h"
#include "models/mf/tune.h"
#include "train/rollback.h"

static const double tuning_holdout = 0.1;

typedef struct {
    const rowfit_context *context;
    rf_mf *mf; /* Its options are those of the fit under way. */
    rowfit_ratings *ratings;
    const rowfit_ratings *valid;
    rowfit_mf_options asked; /* They identify a checkpoint. */
    rf_tuning tuning;
    rf_fit fit;
    int64_t format_version; /* Whose defaults apply. */
    rf_trainer loop;
} trainer;

enum { KEEPS_L2 = 1, KEEPS_STEP = 2, MAY_LENGTHEN = 4 };

/* A flag that is given at its default changes what --tune tries, but not the options that a checkpoint records. */
static uint64_t kept_flags(const trainer *state)
{
    const rf_tuning *tuning = &state->tuning;
    if (!state->asked.tune)
        return 0;
    return tuning->keeps_l2 * KEEPS_L2 + tuning->keeps_step * KEEPS_STEP +
           (tuning->most_epochs > state->asked.epochs) * MAY_LENGTHEN;
}

static const char *other_option(void *argument, uint64_t difference)
{
    const trainer *state = argument;
    uint64_t then = kept_flags(state) + difference;
    if (!state->asked.tune || difference == 0 || then > KEEPS_L2 + KEEPS_STEP + MAY_LENGTHEN)
        return NULL;
    if ((then ^ kept_flags(state)) & MAY_LENGTHEN)
        return then & MAY_LENGTHEN ? "--epochs was left to --tune, not given"
                                   : "--epochs was given, not left to --tune";
    if ((then ^ kept_flags(state)) & KEEPS_L2)
        return then & KEEPS_L2 ? "--l2 was given, not left to --tune" : "--l2 was left to --tune, not given";
    if (state->asked.implicit)
        return then & KEEPS_STEP ? "--alpha was given, not left to --tune" : "--alpha was left to --tune, not given";
    return then & KEEPS_STEP ? "--learning-rate was given, not left to --tune"
                             : "--learning-rate was left to --tune, not given";
}

static uint64_t digest(void *argument)
{
    const trainer *state = argument;
    uint64_t kept = rf_rank(state->context) == 0 ? kept_flags(state) : 0;
    return kept + rf_ratings_digest(state->ratings, state->context, state->asked.order != ROWFIT_MF_ORDER_GRID);
}

static double memory_needed(const trainer *state)
{
    const rowfit_ratings *ratings = state->ratings;
    const rowfit_mf_options *options = &state->mf->options;
    double users = (double)ratings->users.count, items = (double)ratings->items.count, count = (double)ratings->count;
    size_t row = rf_dense_stride((size_t)options->factors) * sizeof(float) + 2 * sizeof(rf_sgd_row);
    size_t bytes = rf_ratings_memory(ratings) + rf_strings_memory(&ratings->users) + rf_strings_memory(&ratings->items);
    if (state->valid)
        bytes += rf_ratings_memory(state->valid) + state->valid->count * sizeof(rf_triple);
    double copies = rf_rollback_place(state->context) ? 2 : 1;
    double own = options->implicit ? count * sizeof(rf_term) * (rf_processes(state->context) > 1 ? 2 : 1) +
                                         rf_gram_memory((size_t)options->factors)
                                   : count * sizeof(uint16_t) + items * (double)row;
    return (double)bytes + copies * (users + items) * (double)row + own + count * options->holdout * sizeof(rf_triple);
}

static rowfit_status survey(trainer *state, bool is_for_trials, rowfit_error *error)
{
    state->fit = (rf_fit){
        state->context, state->mf,
        .set = {.ratings = state->ratings, .is_for_trials = is_for_trials, .is_version_1 = state->format_version == 1}};
    return rf_fit_survey(&state->fit, is_for_trials ? NULL : state->valid, error);
}

static rowfit_status prepare(void *argument, int64_t format_version, rowfit_error *error)
{
    trainer *state = argument;
    rf_mf *mf = state->mf;
    rowfit_ratings *ratings = state->ratings;
    state->format_version = format_version;
    state->tuning.most_epochs = state->asked.epochs == ROWFIT_AUTO ? RF_MF_MOST_EPOCHS : state->asked.epochs;
    rf_mf_options_fit_to(&state->asked, ratings, format_version);
    state->loop.steps = state->asked.tune ? state->tuning.most_epochs + RF_MOST_TRIALS : state->asked.epochs;
    mf->options = state->asked;
    mf->options.tune = 0;
    rowfit_status status =
        mf->options.implicit ? ROWFIT_OK : rf_grid_claim(ratings, state->context, (size_t)mf->options.factors, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(state->context, memory_needed(state), "training", error);
    if (status == ROWFIT_OK)
        status = rf_strings_copy(&mf->users.ids, &ratings->users, error);
    if (status == ROWFIT_OK)
        status = rf_strings_copy(&mf->items.ids, &ratings->items, error);
    if (status == ROWFIT_OK)
        status = rf_mf_allocate(mf, error);
    if (status == ROWFIT_OK)
        status = survey(state, state->asked.tune, error);
    state->asked.l2 = mf->options.l2;
    state->tuning.first = mf->options;
    state->tuning.ratings = rf_ratings_whole(ratings).count;
    return status;
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    return rf_fit_start(&state->fit, error);
}

/* A trial that diverges has the worst score, and is no failure. Each leaves the fit at its start. */
static rowfit_status take_trial(trainer *state, rf_step *step, rowfit_error *error)
{
    const rowfit_mf_options *options = &state->mf->options;
    rowfit_status status = ROWFIT_OK;
    rf_step_report(step, "trial", (double)step->index + 1);
    rf_step_report(step, "l2", options->l2);
    rf_step_report(step, options->implicit ? "alpha" : "learning_rate",
                   options->implicit ? options->alpha : options->learning_rate);
    rf_step_report(step, "epochs", (double)options->epochs);
    rowfit_error own;
    for (int64_t epoch = 0; epoch < options->epochs && status == ROWFIT_OK; epoch++)
        status = rf_fit_epoch(&state->fit, &(rf_step){.index = epoch, .may_abandon = step->may_abandon}, &own);
    if (status == ROWFIT_OK)
        status = rf_fit_validate(&state->fit, step, &own);
    if (status != ROWFIT_OK && status != ROWFIT_E_DIVERGED)
        return rf_error_copy(error, &own);
    float score = (float)step->metrics[step->metric_count - 1].value;
    state->tuning.scores[step->index] = status != ROWFIT_OK ? FLT_MAX : options->implicit ? -score : score;
    rf_fit_restart(&state->fit);
    return ROWFIT_OK;
}

/* Turns from the trials to all of the ratings. After a resume, the model has values that must outlast that. */
static rowfit_status end_trials(trainer *state, bool is_resumed, rowfit_error *error)
{
    rowfit_model parameters = {0};
    rf_rollback_state kept = {0};
    rf_mf_add_parameters(state->mf, &parameters);
    rowfit_status status = is_resumed ? rf_rollback_save(&kept, &parameters, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    rf_fit_release(&state->fit);
    status = survey(state, false, error);
    if (status == ROWFIT_OK)
        status = rf_fit_start(&state->fit, error);
    if (status == ROWFIT_OK && is_resumed) {
        rf_rollback_restore(&kept, &parameters);
        rf_fit_from_model(&state->fit);
    }
    free(kept.bytes);
    return status;
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    trainer *state = argument;
    rowfit_mf_options *options = &state->mf->options;
    rowfit_status status = ROWFIT_OK;
    if (state->asked.tune) {
        int64_t trials = (int64_t)rf_tuning_replay(&state->tuning, (size_t)step->index, options);
        if (step->index < trials)
            return take_trial(state, step, error);
        step->index -= trials;
        options->holdout = 0;
        if (state->fit.set.is_for_trials)
            status = end_trials(state, step->index > 0, error);
    }
    step->done = step->index + 1 >= options->epochs;
    if (status == ROWFIT_OK)
        status = rf_fit_epoch(&state->fit, step, error);
    return status == ROWFIT_OK ? rf_fit_validate(&state->fit, step, error) : status;
}

static rowfit_status expose(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    trainer *state = argument;
    rf_mf_add_parameters(state->mf, snapshot);
    if (state->asked.tune)
        rf_model_add_vector(snapshot, "trial_scores", ROWFIT_F32, state->tuning.scores, RF_MOST_TRIALS);
    return rf_fit_to_model(&state->fit, error);
}

static rowfit_status resume(void *argument, rowfit_error *error)
{
    (void)error;
    trainer *state = argument;
    rf_fit_from_model(&state->fit);
    return ROWFIT_OK;
}

/* A factor that the penalty kills decays to the least normal float, where x86 and Arm flush to zero by slightly
 * different rules. Values that small mean nothing, so they are all saved as 0. */
static void zero_tiny_values(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i]) < 0x1p-60F ? 0 : values[i];
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rowfit_status status = rf_fit_to_model(&state->fit, error);
    const rf_mf_side *users = &state->mf->users, *items = &state->mf->items;
    zero_tiny_values(users->factors.values, users->factors.rows * users->factors.stride);
    zero_tiny_values(items->factors.values, items->factors.rows * items->factors.stride);
    zero_tiny_values(users->biases, users->ids.count);
    zero_tiny_values(items->biases, items->ids.count);
    rf_mf_store_options(state->mf);
    if (status == ROWFIT_OK && state->asked.implicit)
        rf_als_warn_if_empty(&state->fit.als);
    if (status == ROWFIT_OK && (status = rf_list_append(&state->mf->input, &state->ratings->input, error)) == ROWFIT_OK)
        rf_model_add_input(&state->mf->base, &state->mf->input);
    return status == ROWFIT_OK ? rf_fit_finish(&state->fit, error) : status;
}

static rowfit_status check_values(const rowfit_ratings *ratings, bool is_implicit, rowfit_error *error)
{
    if (ratings->are_events)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "these were read as events, for a recommender; read them as ratings or counts");
    if (!is_implicit && ratings->are_counts)
        return rf_fail(error, ROWFIT_E_OPTION, "these are counts, not ratings; train on them with --implicit");
    for (size_t place = 0; is_implicit && !ratings->are_counts && place < ratings->count; place++)
        if (ratings->entries[place].value <= 0)
            return rf_fail(error, ROWFIT_E_INPUT,
                           "--implicit needs positive counts; read the data as counts, not as ratings");
    return ROWFIT_OK;
}

static rowfit_status configure(trainer *state, const rowfit_mf_options *given, rowfit_error *error)
{
    rowfit_mf_options *asked = &state->asked;
    rowfit_status status =
        rf_shards_check(&state->ratings->shard, state->valid ? &state->valid->shard : NULL, state->context, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_mf_option_table(), given, asked, error);
    if (status != ROWFIT_OK)
        return status;
    state->tuning.keeps_l2 = asked->l2 != ROWFIT_AUTO || asked->rule == ROWFIT_MF_RULE_PLAIN;
    state->tuning.keeps_step = (asked->implicit ? asked->alpha : asked->learning_rate) != ROWFIT_AUTO;
    if (asked->tune && asked->holdout == 0)
        asked->holdout = tuning_holdout;
    status = rf_mf_options_resolve(asked, error);
    state->mf->base.options[0] = (rf_options){rowfit_mf_option_table(), asked};
    if (status == ROWFIT_OK && state->context->cluster && asked->order != ROWFIT_MF_ORDER_GRID)
        return rf_fail(error, ROWFIT_E_OPTION, "--order file takes one rating after another; run it as one process");
    return status == ROWFIT_OK ? check_values(state->ratings, asked->implicit, error) : status;
}

rowfit_status rowfit_mf_train(rowfit_context *context, rowfit_ratings *ratings, const rowfit_ratings *valid,
                              const rowfit_mf_options *options, const rowfit_train_options *run, rowfit_model **model,
                              rowfit_error *error)
{
    *model = NULL;
    if (!ratings)
        return rf_fail(error, ROWFIT_E_OPTION, "the ratings are NULL");
    trainer state = {.context = rf_cluster_enter(ratings->shard.cluster, context),
                     .mf = rf_mf_create(),
                     .ratings = ratings,
                     .valid = valid};
    if (!state.mf)
        return rf_cluster_leave(state.context, rf_out_of_memory(error), error);
    rowfit_status status = configure(&state, options, error);
    state.loop = (rf_trainer){.state = &state,
                              .model = &state.mf->base,
                              .prepare = prepare,
                              .digest = digest,
                              .other_option = other_option,
                              .start = start,
                              .step = take_step,
                              .expose = expose,
                              .resume = resume,
                              .finish = finish};
    if (status == ROWFIT_OK)
        status = rf_train(state.context, &state.loop, run, error);
    status = rf_cluster_leave(state.context, status, error);
    rf_fit_release(&state.fit);
    return rf_model_deliver(status, &state.mf->base, model);
}
