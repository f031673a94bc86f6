#include "models/mf/als.h"

#include <math.h>

#include "base/random.h"
#include "base/threads.h"
#include "data/ratings_shard.h"

enum {
    SOLVER_STEPS = 3,
    WORKSPACE_ROWS = RF_SOLVED_TOGETHER * RF_SOLVER_ROWS + 1, /* With a gap between threads. */
    PIECE_ROWS = 4 * RF_SOLVED_TOGETHER,
    /* Rows that are solved together share their passes over the Gram matrix, but push each other's terms out of the
     * cache. So a group ends at this many. */
    GROUP_TERMS = 256,
    THREAD_PRODUCTS = 1 << 20,
};

static const double first_length = 0.5; /* Of an item's factors. */
static const float least_factor = 1e-4F;
static const double l2_fraction = 0.55;

static const float fixed_one = 0x1p16F;

typedef struct {
    const rf_training_set *set;
    _Atomic uint64_t sum; /* In units of 1 / fixed_one. */
} log_sum;

static void sum_logs(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    log_sum *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    uint64_t sum = 0;
    for (size_t place = piece * RF_RATINGS_PIECE; place < RF_MIN((piece + 1) * RF_RATINGS_PIECE, ratings->count);
         place++)
        if (!rf_is_held_out(job->set->held, place))
            sum += (uint32_t)(rf_mf_log_count(ratings->entries[place].value) * fixed_one);
    job->sum += sum;
}

/* A factor survives only if its singular value passes the penalty, so no one penalty suits all data. Random pairs
 * would give singular values up to weight * (sqrt(pairs / users) + sqrt(pairs / items)); this is a fraction of that. */
rowfit_status rf_als_usual_l2(const rowfit_context *context, const rf_training_set *set, const rf_mf *mf, double *l2,
                              rowfit_error *error)
{
    const size_t pieces = rf_divide_up(set->ratings->count, RF_RATINGS_PIECE);
    log_sum job = {.set = set};
    rf_parallel(rf_threads_for(context, pieces, 1), pieces, sum_logs, &job);
    uint64_t logs = job.sum, users = 0, items = 0;
    for (size_t user = 0; user < mf->users.ids.count; user++)
        users += mf->users.counts[user] > 0;
    for (size_t item = 0; item < mf->items.ids.count; item++)
        items += mf->items.counts[item] > 0;
    rowfit_status status = rf_add_up(context, &logs, 1, error);
    double pairs = (double)set->count, weight = 1 + mf->options.alpha * (double)logs / fixed_one / pairs;
    *l2 = rf_mf_round(
        RF_MIN(l2_fraction * weight * (sqrt(pairs / (double)users) + sqrt(pairs / (double)items)), RF_MF_MAX_L2));
    return status;
}

void rf_als_restart(const rf_als *als)
{
    const rf_dense *users = &als->mf->users.factors, *items = &als->mf->items.factors;
    float bound = (float)(first_length * sqrt(3.0 / (double)items->columns));
    memset(users->values, 0, users->rows * users->stride * sizeof(float));
    for (size_t item = 0; item < items->rows; item++)
        if (als->mf->items.counts[item] > 0)
            rf_random_uniform((rf_stream){als->mf->options.seed, RF_DRAW_IMPLICIT_FACTORS, item}, bound,
                              rf_dense_row(items, item), items->columns);
}

rowfit_status rf_als_start(rf_als *als, rowfit_error *error)
{
    const rf_mf *mf = als->mf;
    size_t factors = mf->items.factors.columns, rows = mf->users.ids.count + mf->items.ids.count;
    als->threads = rf_threads_for(als->context, (als->set->ratings->count + rows * factors) * factors, THREAD_PRODUCTS);
    als->most_terms = GROUP_TERMS + rf_ratings_longest(als->set->ratings);
    als->terms = rf_alloc(als->threads * als->most_terms, sizeof *als->terms);
    als->losses = rf_alloc(mf->items.ids.count, sizeof *als->losses);
    if (!als->terms || !als->losses)
        return rf_out_of_memory(error);
    rf_als_restart(als);
    rowfit_status status = rf_dense_create(&als->workspace, 0, als->threads * WORKSPACE_ROWS, factors, error);
    if (status == ROWFIT_OK)
        status = rf_gram_create(&als->gram, factors, error);
    return status == ROWFIT_OK ? rf_by_item_build(&als->by_item, als->context, als->set, mf, error) : status;
}

void rf_als_release(rf_als *als)
{
    rf_by_item_release(&als->by_item);
    rf_gram_release(&als->gram);
    rf_dense_release(&als->workspace);
    free(als->terms);
    free(als->losses);
}

typedef struct {
    const rf_als *als;
    const rf_kernels *kernels;
    bool may_abandon, of_users;
    rf_range rows;
    rf_system system;
} half_epoch;

static size_t gather_user(const rf_training_set *set, size_t user, rf_term *terms)
{
    const rowfit_ratings *ratings = set->ratings;
    size_t count = 0;
    for (size_t place = ratings->starts[user]; place < ratings->starts[user + 1]; place++) {
        terms[count] = (rf_term){ratings->entries[place].item, ratings->entries[place].value};
        count += !rf_is_held_out(set->held, place);
    }
    for (size_t i = 0; i < count; i++)
        terms[i].value = rf_mf_log_count(terms[i].value);
    return count;
}

static void solve_rows(void *argument, size_t piece, size_t worker)
{
    const half_epoch *job = argument;
    const rf_als *als = job->als;
    const rf_dense *factors = job->of_users ? &als->mf->users.factors : &als->mf->items.factors;
    const uint64_t *starts = als->by_item.starts;
    const size_t first = job->rows.begin + piece * PIECE_ROWS, end = RF_MIN(first + PIECE_ROWS, job->rows.end);
    if (rf_abandons(als->context, job->may_abandon))
        return;
    for (size_t row = first; row < end;) {
        rf_unknown group[RF_SOLVED_TOGETHER];
        size_t rows[RF_SOLVED_TOGETHER], size = 0;
        for (size_t used = 0; row < end && size < RF_SOLVED_TOGETHER && used < GROUP_TERMS; row++) {
            rf_term *terms =
                job->of_users ? als->terms + worker * als->most_terms + used : als->by_item.terms + starts[row];
            const size_t count = job->of_users ? gather_user(als->set, row, terms) : starts[row + 1] - starts[row];
            group[size] = (rf_unknown){terms, count, .x = rf_dense_row(factors, row)};
            rows[size] = row;
            size += count > 0;
            used += count;
        }
        if (size > 0)
            job->kernels->solve_systems(&job->system, group, size, SOLVER_STEPS,
                                        rf_dense_row(&als->workspace, worker * WORKSPACE_ROWS));
        for (size_t i = 0; i < size && !job->of_users; i++)
            als->losses[rows[i]] = group[i].objective;
    }
}

/* Returns the sum of the squares of the other side's factors. */
static double solve_side(half_epoch *job, rf_range rows)
{
    const rf_als *als = job->als;
    const rf_dense *others = job->of_users ? &als->mf->items.factors : &als->mf->users.factors;
    double squares = rf_gram_compute(&als->gram, als->context, others);
    job->system = rf_mf_implicit_system(als->mf, others, &als->gram);
    job->rows = rows;
    rf_parallel(als->threads, rf_divide_up(rows.end - rows.begin, PIECE_ROWS), solve_rows, job);
    return squares;
}

rowfit_status rf_als_epoch(const rf_als *als, bool may_abandon, double *loss, rowfit_error *error)
{
    const rf_dense *users = &als->mf->users.factors, *items = &als->mf->items.factors;
    const uint64_t *owners = als->by_item.owners;
    size_t row_bytes = users->stride * sizeof(float), rank = rf_rank(als->context);
    half_epoch job = {als, rf_kernels_for(als->context->isa), may_abandon, .of_users = true};
    solve_side(&job, rf_ratings_own_users(als->set->ratings));
    rowfit_status status = rf_ratings_spread(als->set->ratings, als->context, users->values, row_bytes, error);
    if (status != ROWFIT_OK)
        return status;
    job.of_users = false;
    *loss = als->mf->options.l2 * solve_side(&job, (rf_range){owners[rank], owners[rank + 1]});
    status = rf_spread(als->context, items->values, row_bytes, owners, error);
    if (status == ROWFIT_OK)
        status = rf_spread(als->context, als->losses, sizeof *als->losses, owners, error);
    for (size_t item = 0; item < items->rows; item++)
        *loss += als->losses[item];
    return status;
}

void rf_als_warn_if_empty(const rf_als *als)
{
    const rf_dense *items = &als->mf->items.factors;
    for (size_t cell = 0; cell < items->rows * items->stride; cell++)
        if (fabsf(items->values[cell]) > least_factor)
            return;
    rf_say(als->context, ROWFIT_WARNING, "the penalty has shrunk every factor to almost 0; lower --l2 (it is %g)",
           als->mf->options.l2);
}
