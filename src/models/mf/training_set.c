#include "models/mf/training_set.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/threads.h"
#include "train/train.h"

/* Standardized ratings are added in fixed point, so that no order changes a sum. Their sizes add up to at most their
 * count, 2^32. */
static const double fixed_one = 0x1p24;

static const double widest_range = 1e37; /* Beyond it, the inverse of the scale is no normal float. */
static const double wild_deviations = 20;

typedef struct {
    double count, mean, squares; /* Squares are about the mean. */
    float least, greatest;
} moments;

typedef struct {
    const rowfit_context *context;
    rf_training_set *set;
    rf_mf *mf;
    moments *pieces;
    int64_t *item_sums; /* For each worker and item. */
} survey;

static void draw_holdout(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const survey *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    size_t begin = piece * RF_RATINGS_PIECE, end = RF_MIN(begin + RF_RATINGS_PIECE, ratings->count);
    for (size_t place = begin, user = rf_ratings_user_at(ratings, begin); place < end; place++) {
        user += place == ratings->starts[user + 1];
        bool taken =
            rf_holdout_takes(job->mf->options.seed, job->mf->options.holdout, user, ratings->entries[place].item);
        job->set->held[place / 64] |= (uint64_t)taken << place % 64;
    }
}

static void count_piece(void *argument, size_t piece, size_t worker)
{
    const survey *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    const uint64_t *held = job->set->held;
    const rf_entry *entries = ratings->entries;
    int64_t *item_counts = job->item_sums + worker * ratings->items.count;
    rf_range users = rf_ratings_users_of(ratings, piece);
    size_t first = ratings->starts[users.begin], total = 0;
    while (first < ratings->starts[users.end] && rf_is_held(held, first))
        first++;
    if (first == ratings->starts[users.end])
        return;

    /* Sums about one of the values keep their precision when the mean is far from 0. */
    float origin = entries[first].value, least = origin, greatest = origin;
    double sum = 0, squares = 0;
    for (size_t user = users.begin; user < users.end; user++) {
        uint32_t count = 0;
        for (size_t place = ratings->starts[user], end = ratings->starts[user + 1]; place < end; place++) {
            if (rf_is_held(held, place))
                continue;
            double apart = (double)entries[place].value - origin;
            sum += apart;
            squares += apart * apart;
            least = RF_MIN(least, entries[place].value);
            greatest = RF_MAX(greatest, entries[place].value);
            item_counts[entries[place].item]++;
            count++;
        }
        job->mf->users.counts[user] = count;
        total += count;
    }
    double count = (double)total;
    job->pieces[piece] = (moments){count, origin + sum / count, squares - sum * sum / count, least, greatest};
}

static moments combine(moments a, moments b)
{
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    double count = a.count + b.count, apart = b.mean - a.mean;
    return (moments){count, a.mean + apart * b.count / count,
                     a.squares + b.squares + apart * apart * a.count * b.count / count, RF_MIN(a.least, b.least),
                     RF_MAX(a.greatest, b.greatest)};
}

static void set_scale(rf_training_set *set, rf_mf *mf, moments all)
{
    bool plain = mf->options.rule == ROWFIT_MF_RULE_PLAIN;
    double deviation = all.squares > 0 ? sqrt(all.squares / all.count) : 0;
    mf->mean = (float)all.mean;
    mf->offset = plain ? 0 : mf->mean;

    mf->scale = plain || deviation < 1e-30 ? 1 : (float)deviation;
    mf->range[0] = plain ? -FLT_MAX : all.least;
    mf->range[1] = plain ? FLT_MAX : all.greatest;
    set->count = (size_t)all.count;
    double centre = all.mean - mf->offset;
    set->squares = (all.squares + all.count * centre * centre) / ((double)mf->scale * mf->scale);
}

static rowfit_status check_spread(const rowfit_context *context, moments all, rowfit_error *error)
{
    if ((double)all.greatest - all.least > widest_range)
        return rf_fail(error, ROWFIT_E_LIMIT, "the ratings span more than %g; scale them down", widest_range);
    double farthest = all.greatest - all.mean > all.mean - all.least ? all.greatest : all.least;
    if (all.squares > 0 && fabs(farthest - all.mean) > wild_deviations * sqrt(all.squares / all.count))
        rf_say(context, ROWFIT_WARNING, "a rating of %g is far from the others, whose mean is %.3g", farthest,
               all.mean);
    return ROWFIT_OK;
}

static void sum_items(void *argument, size_t piece, size_t worker)
{
    const survey *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    const uint64_t *held = job->set->held;
    const rf_entry *entries = ratings->entries;
    int64_t *sums = job->item_sums + worker * ratings->items.count;
    double offset = job->mf->offset, scale = fixed_one / job->mf->scale;
    size_t begin = piece * RF_RATINGS_PIECE, end = RF_MIN(begin + RF_RATINGS_PIECE, ratings->count);
    for (size_t place = begin; place < end; place++)
        if (!rf_is_held(held, place))
            sums[entries[place].item] += (int64_t)((entries[place].value - offset) * scale);
}

static void set_user_biases(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const survey *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    const uint64_t *held = job->set->held;
    const rf_entry *entries = ratings->entries;
    const rf_mf *mf = job->mf;
    rf_range users = rf_ratings_users_of(ratings, piece);
    for (size_t user = users.begin; user < users.end; user++) {
        double values = 0, biases = 0, count = mf->users.counts[user];
        for (size_t place = ratings->starts[user], end = ratings->starts[user + 1]; place < end; place++) {
            if (rf_is_held(held, place))
                continue;
            values += entries[place].value;
            biases += mf->items.biases[entries[place].item];
        }
        mf->users.biases[user] =
            (float)(((values - count * mf->offset) / mf->scale - biases) / (count + RF_MF_PRIOR_RATINGS));
    }
}

/* The workers' sums for an item, which are left at 0. */
static int64_t collect(const survey *job, size_t threads, size_t item)
{
    int64_t total = 0;
    for (size_t worker = 0; worker < threads; worker++) {
        int64_t *sum = job->item_sums + worker * job->set->ratings->items.count + item;
        total += *sum;
        *sum = 0;
    }
    return total;
}

static rowfit_status run(survey *job, size_t threads, size_t pieces, rowfit_error *error)
{
    rf_training_set *set = job->set;
    rf_mf *mf = job->mf;
    if (set->held)
        rf_parallel(threads, pieces, draw_holdout, job);
    rf_parallel(threads, pieces, count_piece, job);
    moments all = {0};
    for (size_t piece = 0; piece < pieces; piece++)
        all = combine(all, job->pieces[piece]);
    rowfit_status status = check_spread(job->context, all, error);
    if (status != ROWFIT_OK)
        return status;
    set_scale(set, mf, all);
    if (set->held && (set->count == 0 || set->count == set->ratings->count))
        return rf_fail(error, ROWFIT_E_OPTION, "--holdout takes %s of the %s; give another share, or none",
                       set->count == 0 ? "all" : "none", rf_show_count(set->ratings->count, "rating").text);
    for (size_t item = 0; item < mf->items.ids.count; item++)
        mf->items.counts[item] = (uint32_t)collect(job, threads, item);
    if (mf->options.rule == ROWFIT_MF_RULE_PLAIN)
        return ROWFIT_OK;

    rf_parallel(threads, pieces, sum_items, job);
    for (size_t item = 0; item < mf->items.ids.count; item++) {
        double sum = (double)collect(job, threads, item) / fixed_one;
        mf->items.biases[item] = (float)(sum / ((double)mf->items.counts[item] + RF_MF_PRIOR_RATINGS));
    }
    rf_parallel(threads, pieces, set_user_biases, job);
    return ROWFIT_OK;
}

rowfit_status rf_training_set_survey(rf_training_set *set, const rowfit_context *context, rf_mf *mf,
                                     rowfit_error *error)
{
    const rowfit_ratings *ratings = set->ratings;
    size_t threads = rf_ratings_threads(ratings, context), pieces = rf_ratings_pieces(ratings);
    survey job = {context, set, mf, rf_alloc(pieces, sizeof *job.pieces),
                  rf_alloc(threads * ratings->items.count, sizeof *job.item_sums)};
    bool holds_out = mf->options.holdout > 0;
    set->held = holds_out ? rf_alloc(rf_divide_up(ratings->count, 64), sizeof *set->held) : NULL;
    bool allocated = job.pieces && job.item_sums && (set->held || !holds_out);
    rowfit_status status = allocated ? run(&job, threads, pieces, error) : rf_out_of_memory(error);
    free(job.pieces);
    free(job.item_sums);
    return status;
}
