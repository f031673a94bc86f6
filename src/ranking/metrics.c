#include "ranking/metrics.h"

#include "base/exact.h"
#include "base/options.h"
#include "base/sort.h"
#include "ranking/recent.h"

/* Users' scores are added in fixed point, so that no split among processes changes a sum. */
static const double fixed_one = 0x1p32;

enum { NDCG, RECALL, USERS, SUMS };

/* A user, and their test items. */
typedef struct {
    rf_person person;
    const rf_triple *cases;
    size_t count;
} test_user;

typedef struct {
    rowfit_mf_recommend_options options;
    rf_search search;
    rowfit_candidates candidates;
    rf_seen seen;
    bool may_abandon, by_popularity;
    test_user *test_users;
    size_t test_user_count, new_users;
    double *ideal_dcg; /* The DCG of a list whose first n items are all hits. */
    bool *is_relevant; /* For each item, while its user is scored. */
    bool *listed;      /* For each item: whether any list has had it. */
    uint64_t repeats, sums[SUMS];
} evaluation;

static rowfit_status ask(void *argument, size_t index, rf_query *query, rowfit_error *error)
{
    const evaluation *job = argument;
    const rowfit_status status =
        rf_query_of_user(query, &job->search, &job->seen, job->test_users[index].person, &job->options, 0, error);
    query->by_popularity = job->by_popularity;
    return status;
}

static void mark_relevant(const evaluation *job, const test_user *own, bool mark)
{
    for (size_t i = 0; i < own->count; i++)
        if (own->cases[i].item != RF_ABSENT)
            job->is_relevant[own->cases[i].item] = mark;
}

static bool score(void *argument, size_t index, const rf_answer *answer)
{
    evaluation *job = argument;
    const test_user *own = job->test_users + index;
    double dcg = 0, hits = 0;
    mark_relevant(job, own, true);
    for (size_t place = 0; place < answer->count; place++) {
        job->listed[answer->choices[place].item] = true;
        if (job->is_relevant[answer->choices[place].item]) {
            dcg += job->ideal_dcg[place + 1] - job->ideal_dcg[place];
            hits++;
        }
    }
    mark_relevant(job, own, false);
    job->sums[NDCG] += (uint64_t)(dcg / job->ideal_dcg[RF_MIN(own->count, (size_t)job->options.top)] * fixed_one);
    job->sums[RECALL] += (uint64_t)(hits / (double)own->count * fixed_one);
    job->sums[USERS]++;
    return true;
}

static rowfit_status prepare(evaluation *job, rowfit_error *error)
{
    const size_t items = job->search.ids.items->count;
    size_t places = items;
    for (size_t i = 0; i < job->test_user_count; i++)
        places = RF_MAX(places, job->test_users[i].count);
    places = RF_MIN(places, (size_t)job->options.top);
    job->ideal_dcg = rf_alloc(places + 1, sizeof *job->ideal_dcg);
    job->is_relevant = rf_alloc(items, sizeof *job->is_relevant);
    job->listed = rf_alloc(items, sizeof *job->listed);
    if (!job->ideal_dcg || !job->is_relevant || !job->listed)
        return rf_out_of_memory(error);
    for (size_t place = 1; place <= places; place++)
        job->ideal_dcg[place] = job->ideal_dcg[place - 1] + M_LN2 / rf_log((double)place + 1);

    const rowfit_status status = rf_seen_map_items(&job->seen, &job->search.ids, error);
    return status == ROWFIT_OK
               ? rf_search_choose(&job->search, &job->candidates, &job->options, job->test_user_count, error)
               : status;
}

static rowfit_status measure(evaluation *job, rf_ranking_scores *scores, rowfit_error *error)
{
    memset(job->sums, 0, sizeof job->sums);
    rowfit_status status =
        rf_search_batch(&job->search, &(rf_batch_callbacks){job, ask, score, job->may_abandon}, error);
    if (status == ROWFIT_OK)
        status = rf_add_up(job->search.context, job->sums, SUMS, error);
    double whole = (double)RF_MAX(job->sums[USERS], 1) * fixed_one;
    *scores = (rf_ranking_scores){(double)job->sums[NDCG] / whole, (double)job->sums[RECALL] / whole, job->sums[USERS]};
    return status;
}

static void release(evaluation *job)
{
    rf_candidates_release(&job->candidates);
    free(job->seen.items);
    free(job->test_users);
    free(job->ideal_dcg);
    free(job->is_relevant);
    free(job->listed);
}

rowfit_status rf_ranking_validate(const rowfit_context *context, const rowfit_model *model,
                                  const rf_validation *validation, rf_ranking_scores *scores, rowfit_error *error)
{
    const rf_triple *cases = validation->cases;
    const size_t count = validation->count, users = validation->seen.ratings->users.count;
    evaluation job = {
        .seen = validation->seen, .may_abandon = validation->may_abandon, .by_popularity = validation->by_popularity};
    rowfit_mf_recommend_options_init(&job.options, sizeof job.options);
    job.options.top = validation->top;
    rowfit_status status = rf_search_start(&job.search, context, model, &job.options, false, error);
    job.options.filter_only = true; /* What a model keeps of its users is up to date. */
    if (status == ROWFIT_OK && !(job.test_users = rf_alloc(RF_MIN(count, users), sizeof *job.test_users)))
        status = rf_out_of_memory(error);
    for (const rf_triple *row = cases; status == ROWFIT_OK && row < cases + count; row++) {
        if (row == cases || row->user != row[-1].user)
            job.test_users[job.test_user_count++] = (test_user){{row->user, row->user}, row, 0};
        job.test_users[job.test_user_count - 1].count++;
    }
    if (status == ROWFIT_OK && (status = prepare(&job, error)) == ROWFIT_OK)
        status = measure(&job, scores, error);
    release(&job);
    return status;
}

/* The test's pairs, while they are listed. */
typedef struct {
    const rowfit_ratings *test;
    rf_triple *cases;
    uint32_t *items;      /* The model's number for each of its items, */
    uint32_t *seen_items; /* and that in the ratings seen. */
    uint32_t *holders;    /* For each of those: one more than the last rater who was found to have it. */
} case_list;

/* Lists a user's wanted pairs, without those that they had already unless lists may have them. Returns their count. */
static size_t list_cases(evaluation *job, const case_list *list, size_t user, uint32_t rater, rf_triple *cases)
{
    const rowfit_ratings *test = list->test, *seen = job->seen.ratings;
    size_t count = 0;
    for (size_t place = seen ? seen->starts[rater] : 0; seen && place < seen->starts[rater + 1]; place++)
        list->holders[seen->entries[place].item] = rater + 1;
    for (size_t place = test->starts[user]; place < test->starts[user + 1]; place++) {
        const uint32_t item = test->entries[place].item;
        const bool is_repeat =
            seen && list->seen_items[item] != RF_ABSENT && list->holders[list->seen_items[item]] == rater + 1;
        if (!rf_is_wanted(test, place))
            continue;
        job->repeats += is_repeat;
        if (!is_repeat || job->options.include_seen)
            cases[count++].item = list->items[item];
    }
    return count;
}

static rowfit_status list_test_users(evaluation *job, const case_list *list, rowfit_error *error)
{
    const rowfit_ratings *test = list->test, *seen = job->seen.ratings;
    size_t absent = 0;
    for (size_t user = 0; user < test->users.count; user++) {
        const rf_person person = rf_person_find(&job->search.ids, &job->seen, rf_strings_at(&test->users, user));
        const bool known = rf_knows_user(&job->search.ids, person.user);
        rf_triple *cases = list->cases + test->starts[user];
        if (seen ? person.rater == RF_ABSENT : !known) {
            absent += test->starts[user + 1] > test->starts[user];
            continue;
        }
        const size_t count = list_cases(job, list, user, person.rater, cases);
        if (count > 0) {
            job->test_users[job->test_user_count++] = (test_user){person, cases, count};
            job->new_users += !known && !job->search.ids.is_item_based;
        }
    }
    if (job->test_user_count == 0 && job->repeats == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "no user of the test data is in %s",
                       seen ? "the ratings seen" : "the model");
    if (job->test_user_count == 0)
        rf_say(job->search.context, ROWFIT_WARNING,
               "every test pair is a repeat, so no list was measured; give --include-seen to count them");
    rf_warn_count(job->search.context, NULL, "the ranking leaves out ", absent, "user",
                  seen ? " not in the ratings seen" : " not in the model");
    return ROWFIT_OK;
}

/* Free `*cases` whether or not this succeeds. */
static rowfit_status find_test_users(evaluation *job, const rowfit_ratings *test, rf_triple **cases,
                                     rowfit_error *error)
{
    const rowfit_ratings *seen = job->seen.ratings;
    const size_t bytes = rf_ratings_memory(test) + test->count * sizeof **cases;
    rowfit_status status = rf_memory_check(job->search.context, (double)bytes, "measuring the lists", error);
    if (status != ROWFIT_OK)
        return status;
    const case_list list = {test, *cases = rf_alloc(test->count, sizeof **cases),
                            rf_strings_map(job->search.ids.items, &test->items),
                            seen ? rf_strings_map(&seen->items, &test->items) : NULL,
                            seen ? rf_alloc(seen->items.count, sizeof *list.holders) : NULL};
    job->test_users = rf_alloc(test->users.count, sizeof *job->test_users);
    status = job->test_users && list.cases && list.items && (!seen || (list.seen_items && list.holders))
                 ? list_test_users(job, &list, error)
                 : rf_out_of_memory(error);
    free(list.items);
    free(list.seen_items);
    free(list.holders);
    return status;
}

static double coverage_of(const evaluation *job)
{
    size_t listed = 0;
    for (size_t item = 0; item < job->search.ids.items->count; item++)
        listed += job->listed[item];
    return (double)listed / (double)RF_MAX(job->candidates.count, 1);
}

/* Puts the candidates in order of their recent pairs in the ratings seen. Equals keep their order. */
static rowfit_status order_by_recent(evaluation *job, rowfit_error *error)
{
    const rowfit_ratings *seen = job->seen.ratings;
    uint32_t *items = job->candidates.items, *counts = NULL,
             *recent = rf_alloc(job->search.ids.items->count, sizeof *recent);
    const size_t count = job->candidates.count;
    uint64_t *keys = rf_alloc(count, 2 * sizeof *keys);
    const rowfit_status status =
        recent && keys ? rf_recent_counts(seen, NULL, &counts, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        for (size_t item = 0; item < seen->items.count; item++)
            if (job->seen.items[item] != RF_ABSENT)
                recent[job->seen.items[item]] = counts[item];
        for (size_t i = 0; i < count; i++)
            keys[i] = (uint64_t)(UINT32_MAX - recent[items[i]]) << 32 | i;
        rf_sort(keys, keys + count, count);
        memcpy(recent, items, count * sizeof *items);
        for (size_t i = 0; i < count; i++)
            items[i] = recent[(uint32_t)keys[i]];
    }
    free(counts);
    free(recent);
    free(keys);
    return status;
}

rowfit_status rowfit_mf_evaluate_ranking(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *test,
                                         const rowfit_ratings *seen, const rowfit_mf_recommend_options *options,
                                         rowfit_mf_ranking_metrics *metrics, rowfit_error *error)
{
    evaluation job = {.seen.ratings = seen, .may_abandon = true};
    rowfit_status status = rf_options_adopt(rowfit_mf_recommend_option_table(), options, &job.options, error);
    if (status == ROWFIT_OK)
        status = rf_search_start(&job.search, rf_context(context), model, &job.options, false, error);
    if (status == ROWFIT_OK)
        status = rf_ratings_check_whole(test, error);
    if (status == ROWFIT_OK && seen)
        status = rf_ratings_check_whole(seen, error);
    if (status == ROWFIT_OK && (!metrics || metrics->size < sizeof metrics->size))
        status = rf_fail(error, ROWFIT_E_OPTION, "set the size of the metrics");
    if (status != ROWFIT_OK)
        return status;

    rf_triple *cases = NULL;
    rf_ranking_scores own = {0}, popular = {0}, recent = {NAN, NAN, 0};
    status = find_test_users(&job, test, &cases, error);
    rf_fp_mode mode = rf_fp_enter();
    if (status == ROWFIT_OK && (status = prepare(&job, error)) == ROWFIT_OK)
        status = measure(&job, &own, error);
    const double coverage = status == ROWFIT_OK ? coverage_of(&job) : 0;
    job.by_popularity = true;
    if (status == ROWFIT_OK)
        status = measure(&job, &popular, error);
    if (status == ROWFIT_OK && seen && seen->times && (status = order_by_recent(&job, error)) == ROWFIT_OK)
        status = measure(&job, &recent, error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK) {
        rowfit_mf_ranking_metrics result = {metrics->size,  own.ndcg,  own.recall,    popular.ndcg,
                                            popular.recall, own.users, job.new_users, recent.ndcg,
                                            recent.recall,  coverage,  job.repeats};
        memcpy(metrics, &result, RF_MIN(result.size, sizeof result));
    }
    release(&job);
    free(cases);
    return status;
}
