#include "models/recommender/tune.h"

#include "models/recommender/latent.h"
#include "models/recommender/weights.h"
#include "ranking/metrics.h"

enum { MOST_LEVELS = 8, MOST_TRIALS = 96, MOST_ROUNDS = 4 };

/* A step must gain this fraction, and more where few users are validated on. */
static const double least_gain = 0.002, gain_of_one_user = 0.1;

/* Lists of liked items must also beat popularity on what was rated at all, and by more than chance. */
static const double noise_of_one_user = 0.5;

typedef enum { ANY_DATA, TIMES, RATINGS, VALUES, SMALL_LOG } need;

enum { POPULAR_BLEND, TREND, POPULARITY, ITEM_RATING, RECENCY, VALUE_POWER, RP3_BLEND, ALS_BLEND };

#define FIELD(name) offsetof(rowfit_recommender_options, name)

static const struct {
    const char *name;
    size_t offset;
    need needs;
    uint32_t count;
    uint32_t usual, popular; /* The levels of the first trial, and of lists by popularity alone. */
    double values[MOST_LEVELS];
} axes[RF_TUNED_OPTIONS] = {
    [POPULAR_BLEND] = {"popular-blend", FIELD(popular_blend), ANY_DATA, 7, 0, 6, {0, 0.3, 1, 3, 10, 100, 1e6}},
    [TREND] = {"trend", FIELD(trend), TIMES, 6, 2, 0, {0, 0.25, 0.5, 0.75, 1, 1.25}},
    [POPULARITY] = {"popularity", FIELD(popularity), ANY_DATA, 8, 3, 5, {-0.6, -0.45, -0.3, -0.2, -0.1, 0, 0.2, 0.4}},
    [ITEM_RATING] = {"item-rating", FIELD(item_rating), RATINGS, 6, 2, 0, {0, 0.25, 0.5, 0.75, 1, 1.5}},
    [RECENCY] = {"recency", FIELD(recency), TIMES, 6, 0, 0, {0, 0.25, 0.5, 1, 1.5, 2}},
    [VALUE_POWER] = {"value-power", FIELD(value_power), VALUES, 3, 0, 0, {0.25, 0.5, 1}},
    [RP3_BLEND] = {"rp3-blend", FIELD(rp3_blend), ANY_DATA, 4, 0, 0, {0, 0.3, 0.6, 1}},
    [ALS_BLEND] = {"als-blend", FIELD(als_blend), SMALL_LOG, 3, 0, 0, {0, 0.3, 0.6}},
};

static double *field_of(const rowfit_recommender_options *options, size_t axis)
{
    return (double *)((char *)options + axes[axis].offset);
}

/* A count includes its pair's repeats from the held-out time, which would give away what else the user had then. */
static bool values_leak(const rowfit_ratings *events)
{
    return events->are_counts && events->times;
}

static bool has_values(const rowfit_ratings *events)
{
    float first = NAN;
    for (size_t place = 0; place < events->count; place++) {
        if (!rf_is_wanted(events, place))
            continue;
        if (!isnan(first) && first != events->entries[place].value)
            return true;
        first = events->entries[place].value;
    }
    return false;
}

rowfit_status rf_tuning_start(rowfit_recommender_options *asked, const rowfit_ratings *events, rf_tuned *tuned,
                              bool *has_automatic, rowfit_error *error)
{
    const bool has[] = {true, events->times != NULL, !events->are_counts, !values_leak(events) && has_values(events),
                        rf_latent_is_cheap(events)};
    *has_automatic = false;
    for (size_t axis = 0; axis < RF_TUNED_OPTIONS; axis++) {
        double *value = field_of(asked, axis);
        const need needs = axes[axis].needs;
        tuned->levels[axis] = axes[axis].usual;
        if (!has[needs] && (needs == TIMES || needs == RATINGS) && *value > 0)
            return rf_fail(error, ROWFIT_E_OPTION, "--%s needs %s", axes[axis].name,
                           needs == TIMES ? "times; name their column with --time-column"
                                          : "ratings; if the values are, give --values ratings");
        if (!has[needs] && *value == ROWFIT_AUTO) /* A later history may still have values. */
            *value = needs == VALUES ? axes[axis].values[0] : 0;
        *has_automatic |= *value == ROWFIT_AUTO;
    }
    return ROWFIT_OK;
}

bool rf_tuned_apply(const rf_tuned *tuned, rowfit_recommender_options *options)
{
    for (size_t axis = 0; axis < RF_TUNED_OPTIONS; axis++) {
        if (tuned->levels[axis] >= axes[axis].count)
            return false;
        if (*field_of(options, axis) == ROWFIT_AUTO)
            *field_of(options, axis) = axes[axis].values[tuned->levels[axis]];
    }
    return true;
}

typedef struct {
    const rf_trial_fit *fit;
    rf_tuned best, tried[MOST_TRIALS];
    size_t trials;
    float last;                  /* The ndcg of the last setting that was tried. */
    double least_rated;          /* The ndcg on all held ratings that a setting must reach. */
    double built_rp3, built_als; /* The blends that the model's weights were made with. */
    rowfit_status status;
    rowfit_error *error;
} search;

/* Each process measures some of the users. */
static float measure(search *job, const rf_tuned *setting, const rf_cases *cases, bool by_popularity)
{
    const rf_trial_fit *fit = job->fit;
    rf_recommender *model = fit->model;
    model->options = *fit->asked;
    rf_tuned_apply(setting, &model->options);
    if (values_leak(fit->events))
        model->options.value_power = 0;
    rf_recommender_scale_items(model, fit->pairs);
    if (job->status == ROWFIT_OK &&
        (model->options.rp3_blend != job->built_rp3 || model->options.als_blend != job->built_als))
        job->status = rf_recommender_set_weights(model, fit->context, fit->links, job->error);
    job->built_rp3 = model->options.rp3_blend;
    job->built_als = model->options.als_blend;

    size_t ends[2];
    for (size_t i = 0; i < RF_COUNT(ends); i++) {
        ends[i] = rf_portion(cases->count, rf_rank(fit->context) + i, rf_processes(fit->context));
        while (ends[i] > 0 && ends[i] < cases->count && cases->pairs[ends[i]].user == cases->pairs[ends[i] - 1].user)
            ends[i]++;
    }
    const rf_validation validation = {{fit->events, fit->split->held, NULL},
                                      cases->pairs + ends[0],
                                      ends[1] - ends[0],
                                      RF_VALIDATION_TOP,
                                      by_popularity,
                                      fit->may_abandon};
    rf_ranking_scores scores = {0};
    if (job->status == ROWFIT_OK)
        job->status = rf_ranking_validate(fit->context, &model->base, &validation, &scores, job->error);
    return (float)scores.ndcg;
}

/* Returns whether the setting has become the best. */
static bool try_setting(search *job, rf_tuned setting, double gain)
{
    for (size_t axis = 0; axis < RF_TUNED_OPTIONS; axis++)
        setting.levels[axis] = *field_of(job->fit->asked, axis) == ROWFIT_AUTO ? setting.levels[axis] : 0;
    size_t at = 0;
    while (at < job->trials && memcmp(job->tried[at].levels, setting.levels, sizeof setting.levels) != 0)
        at++;
    job->last = 0;
    if (at == MOST_TRIALS)
        return false;
    if (at == job->trials) {
        const rf_split *split = job->fit->split;
        setting.ndcg[RF_NDCG_CHOSEN] = measure(job, &setting, &split->liked, false);
        if (job->least_rated > 0 && setting.ndcg[RF_NDCG_CHOSEN] >= job->best.ndcg[RF_NDCG_CHOSEN] &&
            measure(job, &setting, &split->rated, false) < job->least_rated)
            setting.ndcg[RF_NDCG_CHOSEN] = 0;
        job->tried[job->trials++] = setting;
    }
    job->last = job->tried[at].ndcg[RF_NDCG_CHOSEN];
    if (job->trials > 1 && !(job->last > job->best.ndcg[RF_NDCG_CHOSEN] * (1 + gain)))
        return false;
    job->best = job->tried[at];
    return true;
}

/* Moves along an axis for as long as that pays. A step that neither gains nor loses may lead to one that gains. */
static bool climb(search *job, size_t axis, int direction, double gain)
{
    bool has_moved = false;
    rf_tuned setting = job->best;
    while ((setting.levels[axis] += (uint32_t)direction) < axes[axis].count && job->status == ROWFIT_OK) {
        if (try_setting(job, setting, gain))
            has_moved = true;
        else if (job->last < job->best.ndcg[RF_NDCG_CHOSEN])
            break;
    }
    return has_moved;
}

rowfit_status rf_tune(const rf_trial_fit *fit, rf_tuned *tuned, rowfit_error *error)
{
    const double gain = RF_MAX(least_gain, gain_of_one_user / sqrt((double)fit->split->users));
    search job = {fit, .built_rp3 = ROWFIT_AUTO, .error = error};
    rf_tuned popular = {0};
    for (size_t axis = 0; axis < RF_TUNED_OPTIONS; axis++)
        popular.levels[axis] = axes[axis].popular;
    /* What is not plainly better than popularity gives way to it. */
    try_setting(&job, popular, gain);
    if (fit->split->rated.count > 0) {
        const double ndcg = measure(&job, &popular, &fit->split->rated, false);
        job.least_rated = ndcg * (1 + (1 - ndcg) * noise_of_one_user / sqrt((double)fit->split->users));
    }
    try_setting(&job, *tuned, gain);

    bool has_moved = true;
    for (size_t round = 0; round < MOST_ROUNDS && has_moved; round++) {
        has_moved = false;
        for (size_t axis = 0; axis < RF_TUNED_OPTIONS; axis++)
            /* Another blend takes new weights, so it is tried only once. */
            if (*field_of(fit->asked, axis) == ROWFIT_AUTO && (axis < RP3_BLEND || round == 0))
                has_moved |= climb(&job, axis, 1, gain) || climb(&job, axis, -1, gain);
    }
    *tuned = job.best;
    tuned->ndcg[RF_NDCG_POPULAR] = measure(&job, tuned, &fit->split->liked, true);
    return job.status;
}
