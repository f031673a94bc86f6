#include "models/recommender/pairs.h"

#include "base/random.h"
#include "base/sort.h"
#include "base/threads.h"
#include "ranking/recent.h"

enum { PIECE_USERS = 1024, PIECE_ITEMS = 64, PRIOR_RATINGS = 5, PRIOR_USERS = 10 };

/* Finding neighbours costs the sum of the squares of the users' counts. It gets so much for each pair, or the floor. */
static const double steps_per_pair = 96, fewest_steps = 0x1p29;

static const double regression_power = -0.3, walk_power = -0.7; /* Of a user's count of items. */
static const double strength_power = 0.25, strength_limit = 1.5;
static const double least_popular_blend = 1e-6; /* So that a list which lacks weights is filled by popularity. */

typedef struct {
    rf_pairs_matrix *pairs;
    const rowfit_ratings *events;
    const uint64_t *held;
    rf_recommender *model;
    uint32_t *order;   /* The user of each row. */
    uint32_t *lengths; /* For each user, the entries that count. */
    size_t parts, stride;
    uint64_t *places; /* For each part of the rows, where its next term of each column goes. */
    atomic_size_t sharing_users;
} builder;

static bool is_used(const builder *job, size_t place)
{
    const bool is_held = rf_is_held_out(job->held, place), is_wanted = rf_is_wanted(job->events, place);
    return !is_held & is_wanted;
}

/* Sums of values multiply an unused entry by this, since a branch would be mispredicted. To keep their order, they run
 * on one thread. */
static const double factor_of[] = {[false] = 0, [true] = 1};

static void count_pairs(const builder *job)
{
    const rowfit_ratings *events = job->events;
    double sum = 0, squares = 0, count = 0;
    const double origin = events->entries->value;
    memset(job->model->counts, 0, events->items.count * sizeof *job->model->counts);
    for (size_t user = 0; user < events->users.count; user++) {
        uint32_t length = 0;
        for (size_t place = events->starts[user], end = events->starts[user + 1]; place < end; place++) {
            const bool counts = is_used(job, place);
            const double apart = factor_of[counts] * (events->entries[place].value - origin);
            sum += apart, squares += apart * apart;
            job->model->counts[events->entries[place].item] += counts;
            length += counts;
        }
        count += job->lengths[user] = length;
    }
    const double mean = sum / RF_MAX(count, 1), variance = squares / RF_MAX(count, 1) - mean * mean;
    job->model->ratings = events->are_counts
                              ? (rf_rating_scale){0}
                              : (rf_rating_scale){(float)(origin + mean), variance > 1e-30 ? (float)sqrt(variance) : 1};
}

static rowfit_status find_statistics(const builder *job, rowfit_error *error)
{
    const rowfit_ratings *events = job->events;
    const rf_recommender *model = job->model;
    uint32_t *recent = NULL;
    double *ratings = rf_alloc(events->items.count, sizeof *ratings);
    const rowfit_status status = !ratings        ? rf_out_of_memory(error)
                                 : events->times ? rf_recent_counts(events, job->held, &recent, error)
                                                 : ROWFIT_OK;
    for (size_t place = 0; !events->are_counts && status == ROWFIT_OK && place < events->count; place++)
        ratings[events->entries[place].item] +=
            factor_of[is_used(job, place)] * ((double)events->entries[place].value - model->ratings.mean);
    for (size_t item = 0; status == ROWFIT_OK && item < events->items.count; item++) {
        const double users = RF_MAX(model->counts[item], 1);
        job->pairs->statistics[item] = (rf_item_statistics){
            (float)rf_log(users), recent ? (float)rf_log((recent[item] + 1.0) / (users + PRIOR_USERS)) : 0,
            events->are_counts ? 0 : (float)(ratings[item] / model->ratings.deviation / (users + PRIOR_RATINGS))};
    }
    free(ratings);
    free(recent);
    return status;
}

/* The most items of one user that the budget allows. */
static size_t longest_row(const builder *job)
{
    double users[RF_LONGEST_HISTORY + 1] = {0}, count = 0, steps = 0;
    for (size_t user = 0; user < job->events->users.count; user++) {
        users[RF_MIN(job->lengths[user], RF_LONGEST_HISTORY)]++;
        count += job->lengths[user];
    }
    double longer = (double)job->events->users.count - users[0];
    size_t length = 0;
    for (; length < RF_LONGEST_HISTORY; longer -= users[++length])
        if ((steps += longer * (double)(2 * length + 1)) > RF_MAX(steps_per_pair * count, fewest_steps))
            break;
    return length;
}

static void lay_out_rows(const builder *job)
{
    rf_pairs_matrix *pairs = job->pairs;
    const size_t longest = longest_row(job), users = job->events->users.count;
    rf_random_permutation((rf_stream){job->model->options.seed, RF_DRAW_USER_ORDER, 0}, job->order, (uint32_t)users);
    for (size_t i = 0; i < users; i++) {
        const uint32_t user = job->order[pairs->users] = job->order[i];
        pairs->row_starts[pairs->users + 1] = pairs->count += RF_MIN(job->lengths[user], longest);
        pairs->users += job->lengths[user] > 0;
    }
}

/* Of a user with too many items, it takes the latest, or without times some at even steps. */
static void fill_row(const builder *job, size_t row)
{
    const rf_pairs_matrix *pairs = job->pairs;
    const rowfit_ratings *events = job->events;
    const size_t user = job->order[row], all = job->lengths[user],
                 count = pairs->row_starts[row + 1] - pairs->row_starts[row];
    rf_term *terms = pairs->rows + pairs->row_starts[row];
    double strengths = 0;
    for (size_t place = events->starts[user], met = 0, taken = 0; taken < count; place++) {
        if (!is_used(job, place))
            continue;
        met++;
        if (events->times ? met + count <= all : met * count < (taken + 1) * all)
            continue;
        terms[taken] = (rf_term){events->entries[place].item,
                                 (float)rf_log_strength(job->model->ratings, events->entries[place].value)};
        strengths += terms[taken++].value;
    }
    const double log_count = rf_log((double)count * (double)pairs->users / (double)pairs->count);
    const float root = (float)rf_exp(regression_power / 2 * log_count);
    pairs->walk_factors[row] = (float)rf_exp((walk_power - regression_power) * log_count);
    for (size_t i = 0; i < count; i++)
        terms[i].value =
            root * rf_limited_exp(strength_power * (terms[i].value - strengths / (double)count), strength_limit);
}

static void fill_rows(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const builder *job = argument;
    for (size_t row = piece * PIECE_USERS; row < RF_MIN((piece + 1) * PIECE_USERS, job->pairs->users); row++)
        fill_row(job, row);
}

static void count_columns(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const builder *job = argument;
    const rf_pairs_matrix *pairs = job->pairs;
    uint64_t *counts = job->places + part * job->stride;
    const size_t end = pairs->row_starts[rf_portion(pairs->users, part + 1, job->parts)];
    for (size_t at = pairs->row_starts[rf_portion(pairs->users, part, job->parts)]; at < end; at++)
        counts[pairs->rows[at].row]++;
}

static void fill_columns(void *argument, size_t part, size_t worker)
{
    (void)worker;
    builder *job = argument;
    const rf_pairs_matrix pairs = *job->pairs;
    const uint32_t *counts = job->model->counts;
    uint64_t *next = job->places + part * job->stride;
    size_t sharing_users = 0;
    for (size_t user = rf_portion(pairs.users, part, job->parts), end = rf_portion(pairs.users, part + 1, job->parts);
         user < end; user++) {
        size_t shared = 0;
        for (size_t at = pairs.row_starts[user]; at < pairs.row_starts[user + 1]; at++) {
            const rf_term term = pairs.rows[at];
            pairs.columns[next[term.row]++] = (rf_term){(uint32_t)user, term.value};
            shared += counts[term.row] > 1;
        }
        sharing_users += shared > 1;
    }
    job->sharing_users += sharing_users;
}

static void square_columns(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const rf_pairs_matrix *pairs = argument;
    for (size_t item = piece * PIECE_ITEMS; item < RF_MIN((piece + 1) * PIECE_ITEMS, pairs->items); item++) {
        double sum = 0;
        for (size_t at = pairs->column_starts[item]; at < pairs->column_starts[item + 1]; at++)
            sum += pairs->columns[at].value * pairs->columns[at].value;
        pairs->squares[item] = (float)sum;
    }
}

static rowfit_status build(builder *job, const rowfit_context *context, rowfit_error *error)
{
    rf_pairs_matrix *pairs = job->pairs;
    count_pairs(job);
    lay_out_rows(job);
    job->parts = rf_ratings_threads(job->events, context);
    job->stride = pairs->items + RF_CACHE_LINE;
    job->places = rf_alloc(job->parts, job->stride * sizeof *job->places);
    pairs->rows = rf_alloc(pairs->count, sizeof *pairs->rows);
    pairs->columns = rf_alloc(pairs->count, sizeof *pairs->columns);
    if (!job->places || !pairs->rows || !pairs->columns)
        return rf_out_of_memory(error);

    const size_t threads = rf_threads_for(context, pairs->count, RF_RATINGS_PIECE);
    rf_parallel(threads, rf_divide_up(pairs->users, PIECE_USERS), fill_rows, job);
    rf_parallel(threads, job->parts, count_columns, job);
    rf_part_counts_to_places(job->places, job->parts, job->stride, pairs->items, pairs->column_starts);
    rf_parallel(threads, job->parts, fill_columns, job);
    pairs->sharing_users = job->sharing_users;
    rf_parallel(threads, rf_divide_up(pairs->items, PIECE_ITEMS), square_columns, pairs);
    return find_statistics(job, error);
}

rowfit_status rf_pairs_matrix_build(rf_pairs_matrix *pairs, const rowfit_context *context, const rowfit_ratings *events,
                                    const uint64_t *held, rf_recommender *model, rowfit_error *error)
{
    const size_t users = events->users.count, items = events->items.count;
    *pairs = (rf_pairs_matrix){.items = items,
                               .row_starts = rf_alloc(users + 1, sizeof *pairs->row_starts),
                               .column_starts = rf_alloc(items + 1, sizeof *pairs->column_starts),
                               .walk_factors = rf_alloc(users, sizeof *pairs->walk_factors),
                               .squares = rf_alloc(items, sizeof *pairs->squares),
                               .statistics = rf_alloc(items, sizeof *pairs->statistics)};
    builder job = {pairs,
                   events,
                   held,
                   model,
                   .order = rf_alloc(users, sizeof *job.order),
                   .lengths = rf_alloc(users, sizeof *job.lengths)};
    const bool has_memory = pairs->row_starts && pairs->column_starts && pairs->walk_factors && pairs->squares &&
                            pairs->statistics && job.order && job.lengths;
    const rowfit_status status = has_memory ? build(&job, context, error) : rf_out_of_memory(error);
    free(job.order);
    free(job.lengths);
    free(job.places);
    return status;
}

void rf_pairs_matrix_release(rf_pairs_matrix *pairs)
{
    void *arrays[] = {pairs->row_starts,   pairs->column_starts, pairs->rows,      pairs->columns,
                      pairs->walk_factors, pairs->squares,       pairs->statistics};
    for (size_t i = 0; i < RF_COUNT(arrays); i++)
        free(arrays[i]);
    *pairs = (rf_pairs_matrix){0};
}

static double log_scale(const rowfit_recommender_options *options, rf_item_statistics statistics)
{
    return options->popularity * statistics.popularity + options->trend * statistics.trend +
           options->item_rating * statistics.rating;
}

void rf_recommender_scale_items(rf_recommender *model, const rf_pairs_matrix *pairs)
{
    static const double scale_limit = 13; /* With the greatest blend, within RF_GREATEST_FACTOR. */
    const double blend = RF_MAX(model->options.popular_blend, least_popular_blend) / (double)RF_MAX(pairs->users, 1);
    double sum = 0, count = 0;
    for (size_t item = 0; item < pairs->items; item++) {
        sum += model->counts[item] * log_scale(&model->options, pairs->statistics[item]);
        count += model->counts[item];
    }
    for (size_t item = 0; item < pairs->items; item++) {
        model->scales[item] =
            rf_limited_exp(log_scale(&model->options, pairs->statistics[item]) - sum / RF_MAX(count, 1), scale_limit);
        model->priors[item] = (float)(model->scales[item] * blend * model->counts[item]);
    }
}
