#include "models/mf/tune.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"

/* A setting is some rungs up or down from the first, on three ladders. Under --implicit the step is alpha. */
typedef struct {
    int l2, step, epochs;
} rungs;

typedef struct {
    double l2_ratio, step_ratio;
    double margin; /* A smaller gain on the first setting, as a fraction of its score, is taken for noise. */
    rungs leap;    /* The second trial. */
    rungs moves[10];
} search_plan;

/* Stopping early works as a penalty does, so the good settings of gradient descent lie along a valley, and large sets
 * lie far down it. In the same way a greater alpha calls for a greater penalty. */
static const search_plan search_plans[] = {
    {2,
     M_SQRT2,
     0.002,
     {-2, 0, -2},
     {{-1, 0, 0},
      {1, 0, 0},
      {0, -1, 0},
      {0, 1, 0},
      {0, 0, -1},
      {0, 0, 1},
      {-1, 0, -1},
      {1, 0, 1},
      {0, 1, -1},
      {1, 1, 0}}},
    {M_SQRT2,
     2,
     0.01,
     {0, 0, -1},
     {{1, 0, 0},
      {-1, 0, 0},
      {1, 1, 0},
      {-1, -1, 0},
      {0, 1, 0},
      {0, -1, 0},
      {0, 0, -1},
      {0, 0, 1},
      {2, 1, 0},
      {-2, -1, 0}}},
};

enum {
    MOST_RUNGS = 8,
    FEWEST_RUNS = 4,          /* The search may take as many epochs as this many of the longest runs. */
    AMPLE_RATINGS = 40000000, /* It may take as many runs as pass over this many ratings, if that is more. */
};

static double climb(double value, double ratio, int count, double most)
{
    for (int rung = 0; rung < abs(count); rung++)
        value = count > 0 ? value * ratio : value / ratio;
    return count == 0 ? value : rf_mf_round(RF_MIN(value, most));
}

static rowfit_mf_options options_at(const rf_tuning *tuning, rungs at)
{
    rowfit_mf_options options = tuning->first;
    const search_plan *plan = search_plans + options.implicit;
    double *step = options.implicit ? &options.alpha : &options.learning_rate;
    options.l2 = climb(options.l2, plan->l2_ratio, at.l2, RF_MF_MAX_L2);
    *step = climb(*step, plan->step_ratio, at.step, INFINITY);
    options.epochs = at.epochs > 0 ? RF_MIN(options.epochs << at.epochs, tuning->most_epochs)
                                   : (int64_t)rf_divide_up((size_t)options.epochs, (size_t)1 << -at.epochs);
    return options;
}

typedef struct {
    const rf_tuning *tuning;
    rungs tried[RF_MOST_TRIALS];
    size_t count;
    int64_t epochs_left;
} search;

/* Adds the trial that lies a move away, unless it is off the ladders, tried before or too long. */
static bool add_trial(search *state, rungs from, rungs move)
{
    const rf_tuning *tuning = state->tuning;
    rungs to = {tuning->keeps_l2 ? 0 : from.l2 + move.l2, tuning->keeps_step ? 0 : from.step + move.step,
                from.epochs + move.epochs};
    const bool is_past_most = to.epochs > 0 && tuning->first.epochs << (to.epochs - 1) >= tuning->most_epochs;
    if (state->count == RF_MOST_TRIALS || is_past_most || abs(to.l2) > MOST_RUNGS || abs(to.step) > MOST_RUNGS)
        return false;
    int64_t epochs = options_at(tuning, to).epochs;
    for (const rungs *each = state->tried; each < state->tried + state->count; each++)
        if (each->l2 == to.l2 && each->step == to.step && options_at(tuning, *each).epochs == epochs)
            return false;
    if (epochs > state->epochs_left)
        return false;
    state->epochs_left -= epochs;
    state->tried[state->count++] = to;
    return true;
}

/* A step that is one rung from diverging on the trials' ratings may diverge on all of them, so any other comes first.
 */
static size_t choose(const search *state, double margin)
{
    const float *scores = state->tuning->scores;
    int risky = MOST_RUNGS + 1;
    for (size_t trial = 0; trial < state->count; trial++)
        if (scores[trial] == FLT_MAX)
            risky = RF_MIN(risky, state->tried[trial].step - 1);
    size_t best = 0;
    for (size_t trial = 1; trial < state->count; trial++) {
        bool is_safe = state->tried[trial].step < risky, was_safe = state->tried[best].step < risky;
        best = (is_safe == was_safe ? scores[trial] < scores[best] : is_safe) ? trial : best;
    }
    return risky > 0 && (double)scores[0] - scores[best] <= margin * fabsf(scores[0]) ? 0 : best;
}

/* Each trial after the second is the first untried neighbour of the best so far. */
size_t rf_tuning_replay(const rf_tuning *tuning, size_t known, rowfit_mf_options *options)
{
    const search_plan *plan = search_plans + tuning->first.implicit;
    const float *scores = tuning->scores;
    search state = {tuning,
                    .epochs_left = tuning->most_epochs * (int64_t)RF_MAX(AMPLE_RATINGS / tuning->ratings, FEWEST_RUNS)};
    size_t best = 0;
    for (bool goes_on = add_trial(&state, (rungs){0}, (rungs){0}); goes_on;) {
        size_t last = state.count - 1;
        if (last == known) {
            *options = options_at(tuning, state.tried[last]);
            return state.count;
        }
        bool is_gentler = scores[best] == FLT_MAX && state.tried[last].step < state.tried[best].step;
        best = scores[last] < scores[best] || is_gentler ? last : best;
        goes_on = last == 0 && add_trial(&state, (rungs){0}, plan->leap);
        for (size_t move = 0; move < RF_COUNT(plan->moves) && !goes_on; move++)
            goes_on = add_trial(&state, state.tried[best], plan->moves[move]);
    }
    *options = options_at(tuning, state.tried[choose(&state, plan->margin)]);
    return state.count;
}
