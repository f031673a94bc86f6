#include "models/recommender/split.h"

#include "base/random.h"
#include "base/threads.h"
#include "models/recommender/pairs.h"
#include "ranking/recent.h"

enum {
    AMPLE_USERS = 200,
    FEWEST_SAMPLED = 2000,
    ITEMS_PER_LIST = 20,         /* What a list costs beside its history. */
    SAMPLED_ITEMS = 1 << 18,     /* The sampled users' histories hold about so many, */
    PAIRS_PER_SAMPLED_ITEM = 32, /* or else this part of all pairs. */
};

static const double latest_fraction = 0.1, own_fraction = 0.2;

static void hold(const rf_split *split, size_t place, bool is_held)
{
    split->held[place / 64] = (split->held[place / 64] & ~((uint64_t)1 << place % 64)) | (uint64_t)is_held
                                                                                             << place % 64;
}

static rowfit_status hold_latest(const rf_split *split, const rowfit_ratings *events, double fraction,
                                 rowfit_error *error)
{
    double start = 0;
    const rowfit_status status = rf_recent_start(events, NULL, fraction, &start, error);
    for (size_t place = 0; place < events->count && status == ROWFIT_OK; place++)
        hold(split, place, events->times[place] >= start);
    return status;
}

static void hold_own_latest(const rf_split *split, const rowfit_ratings *events, double fraction)
{
    for (size_t user = 0; user < events->users.count; user++) {
        const size_t first = events->starts[user], count = events->starts[user + 1] - first;
        const size_t kept = RF_MAX((size_t)((double)count * (1 - fraction)), 1);
        for (size_t i = 0; i < count; i++)
            hold(split, first + i, i >= kept);
    }
}

typedef struct {
    rf_split *split;
    const rowfit_ratings *events;
    size_t threads;
    uint64_t seed;
    double fraction; /* To hold out at random. */
    float liked;
    atomic_size_t users, cost;
} drawing;

/* A piece has whole words of `held`. */
static void hold_at_random(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const drawing *job = argument;
    const size_t end = RF_MIN((piece + 1) * RF_RATINGS_PIECE, job->events->count);
    uint32_t words[4] = {0};
    for (size_t place = piece * RF_RATINGS_PIECE; place < end; place++) {
        if (place % RF_COUNT(words) == 0)
            rf_random_words((rf_stream){job->seed, RF_DRAW_HOLDOUT, 0}, (uint32_t)(place / RF_COUNT(words)), words);
        hold(job->split, place, words[place % RF_COUNT(words)] < job->fraction * 0x1p32);
    }
}

/* The least value of a liked item: the mean of ratings, or 0 for counts. */
static float least_liked(const rowfit_ratings *events)
{
    double sum = 0, greatest = 0;
    if (events->are_counts)
        return 0;
    rowfit_ratings_summarize(events, &sum, NULL, &greatest);
    return (float)RF_MIN(sum / (double)events->count, greatest);
}

/* What a user's list costs, or 0 if they have no history or no case. */
static size_t cost_of(const rf_split *split, const rowfit_ratings *events, size_t user, float liked)
{
    size_t history = 0, cases = 0;
    for (size_t place = events->starts[user]; place < events->starts[user + 1]; place++) {
        const bool is_held = rf_is_held_out(split->held, place);
        history += !is_held && rf_is_wanted(events, place);
        cases += is_held && events->entries[place].value >= liked;
    }
    return history > 0 && history <= RF_LONGEST_HISTORY && cases > 0 ? history + ITEMS_PER_LIST : 0;
}

static void count_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    drawing *job = argument;
    const rf_range users = rf_ratings_users_of(job->events, piece);
    size_t eligible = 0, total = 0;
    for (size_t user = users.begin; user < users.end; user++) {
        const size_t cost = cost_of(job->split, job->events, user, job->liked);
        eligible += cost > 0;
        total += cost;
    }
    job->users += eligible;
    job->cost += total;
}

/* Counts the users with both a history and a case, and what their lists would cost. */
static void count_eligible_users(drawing *job)
{
    job->users = job->cost = 0;
    rf_parallel(job->threads, rf_ratings_pieces(job->events), count_piece, job);
}

static bool add_cases(rf_cases *cases, const uint64_t *held, const rowfit_ratings *events, size_t user, float least)
{
    const size_t first = events->starts[user], end = events->starts[user + 1];
    if (!rf_reserve(&cases->pairs, &cases->capacity, cases->count + end - first, sizeof *cases->pairs))
        return false;
    for (size_t place = first; place < end; place++)
        if (rf_is_held_out(held, place) && events->entries[place].value >= least)
            cases->pairs[cases->count++] = (rf_triple){(uint32_t)user, events->entries[place].item, 1};
    return true;
}

static rowfit_status list_cases(drawing *job, rowfit_error *error)
{
    rf_split *split = job->split;
    const rowfit_ratings *events = job->events;
    const float liked = job->liked;
    const size_t budget = RF_MAX(SAMPLED_ITEMS, events->count / PAIRS_PER_SAMPLED_ITEM);
    count_eligible_users(job);
    const double fraction =
        job->users > 0 ? RF_MAX((double)budget / (double)job->cost, FEWEST_SAMPLED / (double)job->users) : 0;
    split->users = 0;
    for (size_t user = 0; user < events->users.count; user++) {
        if (rf_random_unit((rf_stream){job->seed, RF_DRAW_VALIDATION_USERS, user}, 0) >= fraction ||
            cost_of(split, events, user, liked) == 0)
            continue;
        if (!add_cases(&split->liked, split->held, events, user, liked) ||
            (!events->are_counts && !add_cases(&split->rated, split->held, events, user, -INFINITY)))
            return rf_out_of_memory(error);
        split->users++;
    }
    return ROWFIT_OK;
}

rowfit_status rf_split_draw(rf_split *split, const rowfit_context *context, const rowfit_ratings *events,
                            const rowfit_recommender_options *options, rowfit_error *error)
{
    const double fraction = options->holdout > 0 ? options->holdout : own_fraction;
    const size_t threads = rf_threads_for(context, events->count, RF_RATINGS_PIECE);
    drawing job = {split, events, threads, options->seed, fraction, .liked = least_liked(events)};
    if (!(split->held = rf_alloc(rf_divide_up(events->count, 64), sizeof *split->held)))
        return rf_out_of_memory(error);
    if (!events->times) {
        split->description = "a random part of the pairs";
        rf_parallel(threads, rf_divide_up(events->count, RF_RATINGS_PIECE), hold_at_random, &job);
        return list_cases(&job, error);
    }
    const rowfit_status status = hold_latest(split, events, options->holdout > 0 ? fraction : latest_fraction, error);
    if (status != ROWFIT_OK)
        return status;
    count_eligible_users(&job);
    split->description = "the latest events";
    if (job.users < RF_MAX(RF_MIN(AMPLE_USERS, events->users.count / 4), RF_FEWEST_VALIDATION_USERS)) {
        split->description = "each user's latest events";
        hold_own_latest(split, events, fraction);
    }
    return list_cases(&job, error);
}

void rf_split_release(rf_split *split)
{
    free(split->held);
    free(split->liked.pairs);
    free(split->rated.pairs);
    *split = (rf_split){0};
}
