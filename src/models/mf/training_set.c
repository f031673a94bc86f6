#include "models/mf/training_set.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "data/ratings_shard.h"
#include "models/mf/outliers.h"
#include "train/holdout.h"

/* Standardized ratings are added in fixed point, so that no order changes a sum. Their sizes add up to at most their
 * count, 2^32. */
static const double fixed_one = 0x1p24;

static const double widest_range = 1e37; /* Beyond it, the inverse of the scale is no normal float. */
static const double long_tail = 20;      /* In standard deviations. */

typedef struct {
    double count, mean, squares; /* Squares are about the mean. */
    float least, greatest;
} moments;

/* Of some ratings, about the first of them: such sums keep their precision when the mean is far from 0. */
typedef struct {
    double count, sum, squares;
    float origin, least, greatest;
} tally;

typedef struct {
    const rowfit_context *context;
    rf_training_set *set;
    rf_mf *mf;
    /* Moments are taken in the pieces of the whole, of which this process may have only a part. */
    size_t first_piece, piece_count;
    tally *pieces;
    struct {
        moments closed;
        tally open;
        size_t open_piece;
    } relayed;
    int64_t *item_sums; /* For each worker and item. */
} survey;

static void draw_holdout(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const survey *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    size_t begin = piece * RF_RATINGS_PIECE, end = RF_MIN(begin + RF_RATINGS_PIECE, ratings->count);
    for (size_t place = begin, user = rf_ratings_user_at(ratings, begin); place < end; place++) {
        while (place == ratings->starts[user + 1])
            user++;
        bool taken =
            rf_holdout_takes(job->mf->options.seed, job->mf->options.holdout, user, ratings->entries[place].item);
        job->set->held[place / 64] |= (uint64_t)taken << place % 64;
    }
}

static rf_range users_of(const survey *job, size_t piece)
{
    const rowfit_ratings *ratings = job->set->ratings;
    size_t begin = (job->first_piece + piece) * RF_RATINGS_PIECE, first = ratings->shard.first;
    return (rf_range){rf_ratings_user_from(ratings, begin - RF_MIN(begin, first)),
                      rf_ratings_user_from(ratings, begin + RF_RATINGS_PIECE - first)};
}

static tally add_piece(const survey *job, size_t piece, tally own)
{
    const rowfit_ratings *ratings = job->set->ratings;
    const uint64_t *held = job->set->held;
    rf_range users = users_of(job, piece);
    size_t place = ratings->starts[users.begin], end = ratings->starts[users.end], count = 0;
    while (place < end && rf_is_held_out(held, place))
        place++;
    if (own.count == 0 && place < end)
        own.origin = own.least = own.greatest = ratings->entries[place].value;
    for (; place < end; place++) {
        if (rf_is_held_out(held, place))
            continue;
        float value = ratings->entries[place].value;
        double apart = (double)value - own.origin;
        own.sum += apart;
        own.squares += apart * apart;
        own.least = RF_MIN(own.least, value);
        own.greatest = RF_MAX(own.greatest, value);
        count++;
    }
    own.count += (double)count;
    return own;
}

static void count_piece(void *argument, size_t piece, size_t worker)
{
    const survey *job = argument;
    const rowfit_ratings *ratings = job->set->ratings;
    const uint64_t *held = job->set->held;
    const rf_entry *entries = ratings->entries;
    int64_t *item_counts = job->item_sums + worker * ratings->items.count;
    rf_range users = users_of(job, piece);
    job->pieces[piece] = add_piece(job, piece, (tally){0});
    for (size_t user = users.begin; user < users.end; user++) {
        uint32_t count = 0;
        for (size_t place = ratings->starts[user], end = ratings->starts[user + 1]; place < end; place++) {
            if (rf_is_held_out(held, place))
                continue;
            item_counts[entries[place].item]++;
            count++;
        }
        job->mf->users.counts[user] = count;
    }
}

static moments combine(moments a, tally piece)
{
    if (piece.count == 0)
        return a;
    moments b = {piece.count, piece.origin + piece.sum / piece.count,
                 piece.squares - piece.sum * piece.sum / piece.count, piece.least, piece.greatest};
    if (a.count == 0)
        return b;
    double count = a.count + b.count, apart = b.mean - a.mean;
    return (moments){count, a.mean + apart * b.count / count,
                     a.squares + b.squares + apart * apart * a.count * b.count / count, RF_MIN(a.least, b.least),
                     RF_MAX(a.greatest, b.greatest)};
}

static void combine_pieces(void *argument)
{
    survey *job = argument;
    for (size_t piece = 0; piece < job->piece_count; piece++) {
        if (job->first_piece + piece == job->relayed.open_piece && job->relayed.open.count > 0) {
            job->relayed.open = add_piece(job, piece, job->relayed.open);
            continue;
        }
        job->relayed.closed = combine(job->relayed.closed, job->relayed.open);
        job->relayed.open = job->pieces[piece];
        job->relayed.open_piece = job->first_piece + piece;
    }
}

static void set_scale(rf_training_set *set, rf_mf *mf, moments all)
{
    bool plain = !rf_mf_has_biases(mf);
    double deviation = all.squares > 0 ? sqrt(all.squares / all.count) : 0;
    mf->mean = mf->options.implicit ? 0 : (float)all.mean;
    mf->offset = plain ? 0 : mf->mean;

    mf->scale = plain || deviation < 1e-30 ? 1 : (float)deviation;
    mf->deviation = plain && deviation >= RF_MF_LEAST_DEVIATION && !mf->options.implicit ? (float)deviation : 1;
    mf->range[0] = plain ? -FLT_MAX : all.least;
    mf->range[1] = plain ? FLT_MAX : all.greatest;
    set->count = (size_t)all.count;
    double centre = all.mean - mf->offset;
    set->squares = (all.squares + all.count * centre * centre) / ((double)mf->scale * mf->scale);
}

static rowfit_status check_spread(const survey *job, moments all, rowfit_error *error)
{
    if ((double)all.greatest - all.least > widest_range)
        return rf_fail(error, ROWFIT_E_LIMIT, "the ratings span more than %g; scale them down", widest_range);
    if (all.count > 1 && all.least == all.greatest && !job->set->is_version_1)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "every rating is %g, so there is nothing to predict; for clicks, plays or purchases, train "
                       "with --implicit",
                       all.least);
    double deviation = all.squares > 0 ? sqrt(all.squares / all.count) : 0;
    if (!job->set->is_for_trials && all.least >= 0 && deviation > all.mean &&
        all.greatest - all.mean > long_tail * deviation)
        rf_say(job->context, ROWFIT_WARNING,
               "the ratings reach %g, but their mean is %.3g; if these are counts, train with --implicit", all.greatest,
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
        if (!rf_is_held_out(held, place))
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
            if (rf_is_held_out(held, place))
                continue;
            values += entries[place].value;
            biases += mf->items.biases[entries[place].item];
        }
        mf->users.biases[user] =
            (float)(((values - count * mf->offset) / mf->scale - biases) / (count + RF_MF_PRIOR_RATINGS));
    }
}

/* Leaves all workers' and processes' sums with worker 0, and the others at 0. */
static rowfit_status collect(const survey *job, size_t threads, rowfit_error *error)
{
    size_t items = job->set->ratings->items.count;
    for (int64_t *own = job->item_sums + items; own < job->item_sums + threads * items; own += items) {
        for (size_t item = 0; item < items; item++) {
            job->item_sums[item] += own[item];
            own[item] = 0;
        }
    }
    return rf_allreduce(job->context, job->item_sums, items, ROWFIT_INT64, ROWFIT_SUM, error);
}

/* Counts each user's and each item's training ratings, from zero, and takes their moments. */
static rowfit_status take_moments(survey *job, size_t threads, moments *all, rowfit_error *error)
{
    memset(job->item_sums, 0, threads * job->set->ratings->items.count * sizeof *job->item_sums);
    memset(&job->relayed, 0, sizeof job->relayed);
    rf_parallel(threads, job->piece_count, count_piece, job);
    rowfit_status status = rf_relay(job->context, &job->relayed, sizeof job->relayed, combine_pieces, job, error);
    *all = combine(job->relayed.closed, job->relayed.open);
    return status;
}

static rowfit_status exclude_outliers(survey *job, size_t threads, moments *all, rowfit_error *error)
{
    rf_training_set *set = job->set;
    const moments before = *all;
    rowfit_status status = rf_outliers_exclude(set, job->context, all->least, all->greatest, error);
    if (status != ROWFIT_OK || set->outliers == 0)
        return status;
    status = take_moments(job, threads, all, error);
    if (status == ROWFIT_OK && !set->is_for_trials)
        rf_say(job->context, ROWFIT_WARNING, "skipped %s far from the others, which run from %g to %g; one is %g",
               rf_show_count(set->outliers, "rating").text, all->least, all->greatest,
               before.greatest > all->greatest ? before.greatest : before.least);
    return status;
}

static rowfit_status count_all(survey *job, size_t threads, rowfit_error *error)
{
    rf_training_set *set = job->set;
    rf_mf *mf = job->mf;
    moments all;
    set->fences = (rf_fences){-INFINITY, INFINITY};
    if (set->held)
        rf_parallel(threads, rf_ratings_pieces(set->ratings), draw_holdout, job);
    rowfit_status status = take_moments(job, threads, &all, error);
    if (status == ROWFIT_OK && rf_mf_has_biases(mf) && !set->is_version_1)
        status = exclude_outliers(job, threads, &all, error);
    if (status == ROWFIT_OK && !mf->options.implicit)
        status = check_spread(job, all, error);
    if (status != ROWFIT_OK)
        return status;
    set_scale(set, mf, all);
    size_t ratings = rf_ratings_whole(set->ratings).count;
    if (mf->options.holdout > 0 && (set->count == 0 || set->count + set->outliers == ratings))
        return rf_fail(error, ROWFIT_E_OPTION, "--holdout takes %s of the %s; give another fraction, or %s",
                       set->count == 0 ? "all" : "none", rf_show_count(ratings, "rating").text,
                       set->is_for_trials ? "leave out --tune" : "none");
    status = collect(job, threads, error);
    for (size_t item = 0; item < mf->items.ids.count; item++) {
        mf->items.counts[item] = (uint32_t)job->item_sums[item];
        job->item_sums[item] = 0;
    }
    return status == ROWFIT_OK
               ? rf_ratings_spread(set->ratings, job->context, mf->users.counts, sizeof *mf->users.counts, error)
               : status;
}

/* Each process sets those of its own users. */
static rowfit_status set_biases(survey *job, size_t threads, rowfit_error *error)
{
    const rf_mf_side *items = &job->mf->items;
    size_t pieces = rf_ratings_pieces(job->set->ratings);
    rf_parallel(threads, pieces, sum_items, job);
    rowfit_status status = collect(job, threads, error);
    for (size_t item = 0; item < items->ids.count; item++) {
        double sum = (double)job->item_sums[item] / fixed_one;
        items->biases[item] = (float)(sum / ((double)items->counts[item] + RF_MF_PRIOR_RATINGS));
    }
    rf_parallel(threads, pieces, set_user_biases, job);
    return status;
}

rowfit_status rf_training_set_survey(rf_training_set *set, const rowfit_context *context, rf_mf *mf,
                                     rowfit_error *error)
{
    const rowfit_ratings *ratings = set->ratings;
    size_t threads = rf_ratings_threads(ratings, context), first = ratings->shard.first / RF_RATINGS_PIECE;
    size_t pieces = rf_divide_up(ratings->shard.first + ratings->count, RF_RATINGS_PIECE) - first;
    survey job = {.context = context,
                  .set = set,
                  .mf = mf,
                  .first_piece = first,
                  .piece_count = pieces,
                  .pieces = rf_alloc(pieces, sizeof *job.pieces),
                  .item_sums = rf_alloc(threads * ratings->items.count, sizeof *job.item_sums)};
    bool holds_out = mf->options.holdout > 0;
    set->held = holds_out ? rf_alloc(rf_divide_up(ratings->count, 64), sizeof *set->held) : NULL;
    bool allocated = job.pieces && job.item_sums && (set->held || !holds_out);
    rowfit_status status = allocated ? count_all(&job, threads, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK && rf_mf_has_biases(mf))
        status = set_biases(&job, threads, error);
    free(job.pieces);
    free(job.item_sums);
    return status;
}
