#include "models/mf/user_fit.h"

#include "models/mf/outliers.h"

enum {
    MOST_STEPS = 200, /* The solver stops sooner, once it has settled. */
    BUFFER_ROWS = 6,  /* The solver's three, two for the bias, and the prior's pull. */
};

/* Of --l2. Training also moves the items towards each user. A new user gets no such help, and with the whole penalty
 * would stay too close to what everyone likes. */
static const float l2_fraction = 0.5F;
static const float wildest = 1e6F; /* In units of the scale. A rating beyond it would overflow the solver. */

/* What every fit needs to know of the items. */
typedef struct rf_item_moments {
    rf_gram gram;      /* Only of an implicit model. */
    float mean_square; /* Of a factor, over the items of all training rows. */
} moments;

static float mean_square_of(const rf_kernels *kernels, const rf_mf_side *items)
{
    double squares = 0, rows = 0;
    for (size_t item = 0; item < items->ids.count; item++) {
        const float *row = rf_dense_row(&items->factors, item);
        squares += items->counts[item] * kernels->wide_dot(row, row, items->factors.stride);
        rows += items->counts[item];
    }
    return (float)(squares / RF_MAX(rows, 1) / (double)items->factors.columns);
}

static rowfit_status make_moments(void *value, const void *source, const rowfit_context *context, rowfit_error *error)
{
    moments *own = value;
    const rf_mf *mf = source;
    own->mean_square = mean_square_of(rf_kernels_for(context->isa), &mf->items);
    if (!mf->options.implicit)
        return ROWFIT_OK;
    const rowfit_status status = rf_gram_create(&own->gram, mf->items.factors.columns, error);
    if (status == ROWFIT_OK)
        rf_gram_compute(&own->gram, context, &mf->items.factors);
    free(own->gram.sums);
    own->gram.sums = NULL;
    return status;
}

static void release_moments(void *value)
{
    rf_gram_release(&((moments *)value)->gram);
}

static rowfit_status prepare(rf_user_fit *fit, const rf_search *search, size_t terms, rowfit_error *error)
{
    static const rf_shared_type type = {sizeof(moments), make_moments, release_moments};
    const rf_mf *mf = (const rf_mf *)search->model;
    if (!rf_reserve(&fit->terms, &fit->capacity, terms, sizeof *fit->terms))
        return rf_out_of_memory(error);
    rowfit_status status = fit->vectors.values
                               ? ROWFIT_OK
                               : rf_dense_create(&fit->vectors, 0, BUFFER_ROWS, mf->items.factors.columns, error);
    if (status != ROWFIT_OK || fit->moments)
        return status;
    if (search->turns)
        pthread_mutex_lock(search->turns);
    status = rf_shared_get(&mf->base.prepared, &type, mf, search->context, &fit->moments, error);
    if (search->turns)
        pthread_mutex_unlock(search->turns);
    return status;
}

void rf_user_fit_release(rf_user_fit *fit)
{
    free(fit->terms);
    rf_dense_release(&fit->vectors);
}

bool rf_user_fit_takes(const rf_mf *mf, rf_entry entry)
{
    const bool is_plausible = mf->options.implicit
                                  ? entry.value > 0
                                  : rf_fences_hold(rf_fences_around(mf->range[0], mf->range[1]), entry.value);
    return is_plausible && rf_mf_knows(&mf->items, entry.item);
}

/* A user's usable rows, and how many of those they were trained on. */
typedef struct {
    size_t rows, trained;
} overlap;

/* Without filters, rows are taken to be trained ones as far as the count of those reaches. */
static overlap overlap_of(const rf_mf *mf, const rf_query *query)
{
    const uint32_t user = query->subject;
    const bool known = rf_mf_knows(&mf->users, user);
    overlap found = {0};
    for (size_t i = 0; query->may_fit && i < query->history.count; i++) {
        const rf_entry entry = query->history.entries[i];
        if (!rf_user_fit_takes(mf, entry))
            continue;
        found.rows++;
        found.trained += known && (!mf->filters.starts || rf_item_filter_has(&mf->filters, user, entry.item));
    }
    found.trained = known ? RF_MIN(found.trained, mf->users.counts[user]) : 0;
    return found;
}

/* One user's least-squares problem. The trained rows that are not among the terms are stood in for by a prior, which
 * pulls towards the trained factors as hard as so many average rows would. */
typedef struct {
    const rf_mf *mf;
    const rf_kernels *kernels;
    const moments *items;
    const rf_term *terms;
    size_t count;
    bool has_bias;
    double missing, missing_fraction; /* Those rows, and their fraction of all the trained ones. */
    const float *trained_factors;     /* NULL if none is missing. */
    float trained_bias;
    float *workspace;
} problem;

static size_t gather(const rf_mf *mf, const rf_history *history, rf_term *terms)
{
    size_t count = 0;
    for (const rf_entry *entry = history->entries; entry < history->entries + history->count; entry++) {
        if (!rf_user_fit_takes(mf, *entry))
            continue;
        double left = ((double)entry->value - mf->offset) / mf->scale - mf->items.biases[entry->item];
        terms[count++] = (rf_term){entry->item, mf->options.implicit ? rf_mf_log_count(entry->value)
                                                                     : (float)RF_MAX(RF_MIN(left, wildest), -wildest)};
    }
    return count;
}

static void solve_for(const problem *own, const rf_system *system, float *x, float *workspace)
{
    own->kernels->solve_systems(system, &(rf_unknown){own->terms, own->count, .x = x}, 1, MOST_STEPS, workspace);
}

/* Ridge regression. For a bias b the best factors are x - b * y, where x fits the ratings and y fits ratings of 1,
 * and that leaves one equation for b. */
static void fit_ratings(const problem *own, float *factors, float *bias)
{
    const rf_mf *mf = own->mf;
    const rf_dense *items = &mf->items.factors;
    const rf_kernels *kernels = own->kernels;
    const double l2 = l2_fraction * mf->options.l2, stiffness = own->missing * (l2 + own->items->mean_square);
    const double missing_prior = own->missing_fraction * RF_MF_PRIOR_RATINGS;
    float *y = memset(own->workspace, 0, 2 * items->stride * sizeof *y), *sum = y + items->stride;
    float *pull = sum + items->stride, *workspace = pull + items->stride;
    for (size_t column = 0; own->trained_factors && column < items->stride; column++)
        pull[column] = (float)((stiffness + missing_prior) * own->trained_factors[column]);
    rf_system system = {.rows = items->values,
                        .pull = own->trained_factors ? pull : NULL,
                        .columns = items->columns,
                        .stride = items->stride,
                        .ridge = (float)(l2 * (double)own->count + RF_MF_PRIOR_RATINGS + stiffness),
                        .weight = {1, 0},
                        .target = {0, 1}};
    solve_for(own, &system, factors, workspace);
    if (!own->has_bias)
        return;
    system.target[0] = 1, system.target[1] = 0, system.pull = NULL;
    solve_for(own, &system, y, workspace);
    double values = (own->missing + missing_prior) * own->trained_bias;
    for (const rf_term *term = own->terms; term < own->terms + own->count; term++) {
        values += term->value;
        for (size_t column = 0; column < items->columns; column++)
            sum[column] += rf_dense_row(items, term->row)[column];
    }
    double weight = (double)own->count - kernels->wide_dot(sum, y, items->stride);
    *bias = (float)((values - kernels->wide_dot(sum, factors, items->stride)) /
                    (RF_MAX(weight, 0) + RF_MF_PRIOR_RATINGS + own->missing));
    for (size_t column = 0; column < items->columns; column++)
        factors[column] -= *bias * y[column];
}

/* The missing rows are taken to weigh what the given ones do on average. */
static void fit_counts(const problem *own, float *factors)
{
    const rf_mf *mf = own->mf;
    rf_system system = rf_mf_implicit_system(mf, &mf->items.factors, &own->items->gram);
    float *pull = own->workspace;
    system.ridge *= l2_fraction;
    if (own->trained_factors) {
        double logs = 0;
        for (size_t i = 0; i < own->count; i++)
            logs += own->terms[i].value;
        const double stiffness = own->missing * mf->options.alpha * logs / (double)own->count * own->items->mean_square;
        memset(pull, 0, system.stride * sizeof *pull);
        own->kernels->dot_rows(own->trained_factors, system.gram, system.stride, system.columns, pull);
        for (size_t column = 0; column < system.columns; column++)
            pull[column] =
                (float)(own->missing_fraction * (pull[column] + system.ridge * own->trained_factors[column]) +
                        stiffness * own->trained_factors[column]);
        system.pull = pull;
        system.ridge += (float)stiffness;
    }
    solve_for(own, &system, factors, pull + system.stride);
}

/* False if the result is of no use. */
static bool solve(const rf_user_fit *fit, const rf_search *search, const rf_query *query, size_t missing,
                  rf_user_factors *found)
{
    const rf_mf *mf = (const rf_mf *)search->model;
    problem own = {mf,
                   rf_kernels_for(search->context->isa),
                   fit->moments,
                   fit->terms,
                   .count = gather(mf, &query->history, fit->terms),
                   .has_bias = rf_mf_has_biases(mf) && !query->has_no_values,
                   .missing = (double)missing,
                   .workspace = fit->vectors.values};
    if (missing > 0) {
        own.missing_fraction = own.missing / mf->users.counts[query->subject];
        own.trained_factors = rf_dense_row(&mf->users.factors, query->subject);
        own.trained_bias = mf->users.biases[query->subject];
    }
    if (mf->options.implicit)
        fit_counts(&own, found->factors);
    else
        fit_ratings(&own, found->factors, &found->bias);
    return rf_mf_are_bounded(found->factors, mf->items.factors.columns) && rf_mf_are_bounded(&found->bias, 1);
}

rowfit_status rf_user_fit_find(rf_user_fit *fit, const rf_search *search, const rf_query *query, rf_user_factors *found,
                               rowfit_error *error)
{
    const rf_mf *mf = (const rf_mf *)search->model;
    const rf_mf_side *users = &mf->users;
    const size_t trained = rf_mf_knows(users, query->subject) ? users->counts[query->subject] : 0;
    const size_t bytes = users->factors.stride * sizeof(float);
    const overlap rows = overlap_of(mf, query);
    if (rows.rows > rows.trained) {
        *found = (rf_user_factors){memset(found->factors, 0, bytes), 0, trained - rows.trained + rows.rows};
        const rowfit_status status = prepare(fit, search, rows.rows, error);
        if (status != ROWFIT_OK || solve(fit, search, query, trained - rows.trained, found))
            return status;
    }
    *found = (rf_user_factors){memset(found->factors, 0, bytes), 0, trained};
    if (trained > 0) {
        memcpy(found->factors, rf_dense_row(&users->factors, query->subject), bytes);
        found->bias = users->biases[query->subject];
    }
    return ROWFIT_OK;
}
