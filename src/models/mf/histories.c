#include "models/mf/histories.h"

#include "base/exact.h"
#include "models/mf/outliers.h"

enum {
    MOST_STEPS = 200, /* The solver stops sooner, once it has settled. */
    BUFFER_ROWS = 6,  /* The solver's three, two for the bias, and the prior's pull. */
};

/* Of --l2. Training also moves the items towards each user. A new user gets no such help, and with the whole penalty
 * would stay too close to what everyone likes. */
static const float l2_fraction = 0.5F;
static const float wildest = 1e6F; /* In units of the scale. A rating beyond it would overflow the solver. */

rf_person rf_histories_find(const rf_histories *histories, rowfit_text id)
{
    return (rf_person){rf_mf_find(histories->mf, &histories->mf->users.ids, id),
                       histories->seen ? rf_mf_find(histories->mf, &histories->seen->users, id) : RF_ABSENT};
}

rowfit_status rf_histories_start(rf_histories *histories, const rowfit_context *context, rowfit_error *error)
{
    histories->kernels = rf_kernels_for(context->isa);
    if (!histories->seen)
        return ROWFIT_OK;
    histories->filter_only |= histories->seen->are_counts && !histories->mf->options.implicit;
    histories->items = rf_strings_map(&histories->mf->items.ids, &histories->seen->items);
    return histories->items ? ROWFIT_OK : rf_out_of_memory(error);
}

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

rowfit_status rf_histories_prepare_fits(rf_histories *histories, const rowfit_context *context, size_t threads,
                                        rowfit_error *error)
{
    const rf_mf_side *items = &histories->mf->items;
    histories->longest = rf_ratings_longest(histories->seen);
    if (!(histories->terms = rf_alloc(threads * histories->longest, sizeof *histories->terms)))
        return rf_out_of_memory(error);
    rowfit_status status =
        rf_dense_create(&histories->workspace, 0, threads * BUFFER_ROWS, items->factors.columns, error);
    if (status == ROWFIT_OK && histories->mf->options.implicit)
        status = rf_gram_create(&histories->gram, items->factors.columns, error);
    rf_fp_mode mode = rf_fp_enter();
    histories->mean_square = mean_square_of(histories->kernels, items);
    if (status == ROWFIT_OK && histories->mf->options.implicit)
        rf_gram_compute(&histories->gram, context, &items->factors);
    rf_fp_restore(mode);
    return status;
}

void rf_histories_release(rf_histories *histories)
{
    free(histories->items);
    free(histories->terms);
    rf_dense_release(&histories->workspace);
    rf_gram_release(&histories->gram);
}

/* The model's number for an entry's item, or RF_ABSENT if a user cannot be fitted to the entry. */
static uint32_t usable_item(const rf_histories *histories, size_t place)
{
    const rf_mf *mf = histories->mf;
    const rf_entry entry = histories->seen->entries[place];
    const uint32_t item = histories->items[entry.item];
    const bool is_plausible = mf->options.implicit
                                  ? entry.value > 0
                                  : rf_fences_hold(rf_fences_around(mf->range[0], mf->range[1]), entry.value);
    return is_plausible && rf_mf_knows(&mf->items, item) && !rf_is_held(histories->held, place) ? item : RF_ABSENT;
}

/* A user's usable rows, and how many of those they were trained on. */
typedef struct {
    size_t rows, trained;
} overlap;

/* Without filters, rows are taken to be trained ones as far as the count of those reaches. */
static overlap overlap_of(const rf_histories *histories, rf_person person)
{
    const rf_mf *mf = histories->mf;
    const bool known = rf_mf_knows(&mf->users, person.user);
    overlap found = {0};
    if (person.rater == RF_ABSENT || histories->filter_only)
        return found;
    const uint32_t *starts = histories->seen->starts + person.rater;
    for (size_t place = starts[0]; place < starts[1]; place++) {
        const uint32_t item = usable_item(histories, place);
        found.rows += item != RF_ABSENT;
        found.trained +=
            item != RF_ABSENT && known && (!mf->filters.starts || rf_item_filter_has(&mf->filters, person.user, item));
    }
    found.trained = known ? RF_MIN(found.trained, mf->users.counts[person.user]) : 0;
    return found;
}

bool rf_histories_needs_fit(const rf_histories *histories, rf_person person)
{
    const overlap found = overlap_of(histories, person);
    return found.rows > found.trained;
}

void rf_histories_remember(const rf_histories *histories, uint32_t rater, const rf_item_filters *filters, uint32_t user)
{
    const uint32_t *starts = histories->seen->starts + rater;
    for (size_t place = starts[0]; place < starts[1] && !histories->filter_only; place++) {
        const uint32_t item = usable_item(histories, place);
        if (item != RF_ABSENT)
            rf_item_filter_add(filters, user, item);
    }
}

/* One user's least-squares problem. The trained rows that are not among the terms are stood in for by a prior, which
 * pulls towards the trained factors as hard as so many average rows would. */
typedef struct {
    const rf_term *terms;
    size_t count;
    double missing, missing_fraction; /* Those rows, and their fraction of all the trained ones. */
    const float *trained_factors;     /* NULL if none is missing. */
    float trained_bias;
    float *workspace;
} problem;

static size_t gather(const rf_histories *histories, uint32_t rater, rf_term *terms)
{
    const rf_mf *mf = histories->mf;
    const rowfit_ratings *seen = histories->seen;
    size_t count = 0;
    for (size_t place = seen->starts[rater]; place < seen->starts[rater + 1]; place++) {
        uint32_t item = usable_item(histories, place);
        float value = seen->entries[place].value;
        if (item == RF_ABSENT)
            continue;
        double left = ((double)value - mf->offset) / mf->scale - mf->items.biases[item];
        terms[count++] = (rf_term){item, mf->options.implicit ? rf_mf_log_count(value)
                                                              : (float)RF_MAX(RF_MIN(left, wildest), -wildest)};
    }
    return count;
}

/* Ridge regression. For a bias b the best factors are x - b * y, where x fits the ratings and y fits ratings of 1,
 * and that leaves one equation for b. */
static void fit_ratings(const rf_histories *histories, const problem *own, float *factors, float *bias)
{
    const rf_mf *mf = histories->mf;
    const rf_dense *items = &mf->items.factors;
    const rf_kernels *kernels = histories->kernels;
    const double l2 = l2_fraction * mf->options.l2, stiffness = own->missing * (l2 + histories->mean_square);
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
    kernels->solve_system(&system, own->terms, own->count, MOST_STEPS, factors, workspace);
    if (!rf_mf_has_biases(mf))
        return;
    system.target[0] = 1, system.target[1] = 0, system.pull = NULL;
    kernels->solve_system(&system, own->terms, own->count, MOST_STEPS, y, workspace);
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
static void fit_counts(const rf_histories *histories, const problem *own, float *factors)
{
    const rf_mf *mf = histories->mf;
    rf_system system = rf_mf_implicit_system(mf, &mf->items.factors, &histories->gram);
    float *pull = own->workspace;
    system.ridge *= l2_fraction;
    if (own->trained_factors) {
        double logs = 0;
        for (size_t i = 0; i < own->count; i++)
            logs += own->terms[i].value;
        const double stiffness = own->missing * mf->options.alpha * logs / (double)own->count * histories->mean_square;
        memset(pull, 0, system.stride * sizeof *pull);
        histories->kernels->dot_rows(own->trained_factors, system.gram, system.stride, system.columns, pull);
        for (size_t column = 0; column < system.columns; column++)
            pull[column] =
                (float)(own->missing_fraction * (pull[column] + system.ridge * own->trained_factors[column]) +
                        stiffness * own->trained_factors[column]);
        system.pull = pull;
        system.ridge += (float)stiffness;
    }
    histories->kernels->solve_system(&system, own->terms, own->count, MOST_STEPS, factors, pull + system.stride);
}

/* False if the result is of no use. */
static bool fit(const rf_histories *histories, rf_person person, size_t missing, size_t worker, float *factors,
                float *bias)
{
    const rf_mf *mf = histories->mf;
    rf_term *terms = histories->terms + worker * histories->longest;
    problem own = {.terms = terms,
                   .count = gather(histories, person.rater, terms),
                   .missing = (double)missing,
                   .workspace = rf_dense_row(&histories->workspace, worker * BUFFER_ROWS)};
    if (missing > 0) {
        own.missing_fraction = own.missing / mf->users.counts[person.user];
        own.trained_factors = rf_dense_row(&mf->users.factors, person.user);
        own.trained_bias = mf->users.biases[person.user];
    }
    if (mf->options.implicit)
        fit_counts(histories, &own, factors);
    else
        fit_ratings(histories, &own, factors, bias);
    if (rf_mf_are_bounded(factors, mf->items.factors.columns) && rf_mf_are_bounded(bias, 1))
        return true;
    memset(factors, 0, mf->items.factors.stride * sizeof *factors);
    *bias = 0;
    return false;
}

size_t rf_histories_factors(const rf_histories *histories, rf_person person, size_t worker, float *factors, float *bias)
{
    const rf_mf_side *users = &histories->mf->users;
    const size_t trained = rf_mf_knows(users, person.user) ? users->counts[person.user] : 0;
    const overlap found = histories->terms ? overlap_of(histories, person) : (overlap){0};
    if (found.rows > found.trained && fit(histories, person, trained - found.trained, worker, factors, bias))
        return trained - found.trained + found.rows;
    if (trained > 0) {
        memcpy(factors, rf_dense_row(&users->factors, person.user), users->factors.columns * sizeof *factors);
        *bias = users->biases[person.user];
    }
    return trained;
}

size_t rf_histories_most_left_out(const rf_histories *histories)
{
    return histories->seen && !histories->include_seen ? rf_ratings_longest(histories->seen) : 0;
}

void rf_histories_leave_out(const rf_histories *histories, uint32_t rater, const rf_query *query)
{
    const rowfit_ratings *seen = histories->seen;
    if (rater == RF_ABSENT || histories->include_seen)
        return;
    for (size_t place = seen->starts[rater]; place < seen->starts[rater + 1]; place++) {
        uint32_t item = histories->items[seen->entries[place].item];
        if (item != RF_ABSENT && !rf_is_held(histories->held, place))
            rf_query_leave_out(query, item);
    }
}

void rf_histories_ask(const rf_histories *histories, rf_person person, size_t worker, rf_query *query)
{
    rf_histories_leave_out(histories, person.rater, query);
    query->by_popularity = rf_histories_factors(histories, person, worker, query->factors, &query->bias) == 0;
}
