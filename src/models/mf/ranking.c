#include "models/mf/ranking.h"

#include "base/exact.h"
#include "base/options.h"
#include "models/mf/histories.h"

/* Users' scores are added in fixed point, so that no split among processes changes a sum. */
static const double fixed_one = 0x1p32;

enum { NDCG, RECALL, USERS, SUMS };

/* A user, and the run of cases that they chose. */
typedef struct {
    rf_person person;
    const rf_triple *cases;
    size_t count;
} judge;

typedef struct {
    const rowfit_context *context;
    const rowfit_mf_recommend_options *options;
    bool may_abandon, by_popularity;
    rf_histories histories;
    rf_catalog catalog;
    judge *judges;
    size_t judge_count, strangers;
    double *ideals; /* What the first n places earn together. */
    bool *chosen;   /* For each item, while its user is scored. */
    uint64_t sums[SUMS];
} trial;

static void ask(void *argument, size_t index, size_t worker, rf_query *query)
{
    const trial *job = argument;
    query->by_popularity = job->by_popularity;
    if (job->by_popularity)
        rf_histories_leave_out(&job->histories, job->judges[index].person.rater, query);
    else
        rf_histories_ask(&job->histories, job->judges[index].person, worker, query);
}

static void mark_chosen(const trial *job, const judge *own, bool mark)
{
    for (size_t i = 0; i < own->count; i++)
        if (own->cases[i].item != RF_ABSENT)
            job->chosen[own->cases[i].item] = mark;
}

static bool score(void *argument, size_t index, const rf_answer *answer)
{
    trial *job = argument;
    const judge *own = job->judges + index;
    double earned = 0, hits = 0;
    mark_chosen(job, own, true);
    for (size_t place = 0; place < answer->count; place++) {
        if (job->chosen[answer->choices[place].item]) {
            earned += job->ideals[place + 1] - job->ideals[place];
            hits++;
        }
    }
    mark_chosen(job, own, false);
    job->sums[NDCG] += (uint64_t)(earned / job->ideals[RF_MIN(own->count, (size_t)job->options->top)] * fixed_one);
    job->sums[RECALL] += (uint64_t)(hits / (double)own->count * fixed_one);
    job->sums[USERS]++;
    return true;
}

static rowfit_status prepare(trial *job, bool needs_popular, rowfit_error *error)
{
    const rf_mf *mf = job->histories.mf;
    size_t places = mf->items.ids.count;
    for (size_t i = 0; i < job->judge_count; i++)
        places = RF_MAX(places, job->judges[i].count);
    places = RF_MIN(places, (size_t)job->options->top);
    job->ideals = rf_alloc(places + 1, sizeof *job->ideals);
    job->chosen = rf_alloc(mf->items.ids.count, sizeof *job->chosen);
    if (!job->ideals || !job->chosen)
        return rf_out_of_memory(error);
    for (size_t place = 1; place <= places; place++)
        job->ideals[place] = job->ideals[place - 1] + M_LN2 / rf_log((double)place + 1);
    rf_catalog_use use = {job->options, job->judge_count, rf_histories_most_left_out(&job->histories),
                          .by_popularity = needs_popular};
    rowfit_status status = rf_catalog_create(&job->catalog, job->context, mf, use, error);
    if (status == ROWFIT_OK)
        status = rf_histories_start(&job->histories, job->context, error);
    for (size_t i = 0; i < job->judge_count && status == ROWFIT_OK; i++)
        if (rf_histories_needs_fit(&job->histories, job->judges[i].person))
            return rf_histories_prepare_fits(&job->histories, job->context,
                                             rf_best_threads(job->context, mf, job->judge_count), error);
    return status;
}

static rowfit_status measure(trial *job, rf_ranking_scores *scores, rowfit_error *error)
{
    memset(job->sums, 0, sizeof job->sums);
    rowfit_status status = rf_best_items(
        job->context, &(rf_search){&job->catalog, job->judge_count, job, ask, score, NULL}, job->may_abandon, error);
    if (status == ROWFIT_OK)
        status = rf_add_up(job->context, job->sums, SUMS, error);
    double whole = (double)RF_MAX(job->sums[USERS], 1) * fixed_one;
    *scores = (rf_ranking_scores){(double)job->sums[NDCG] / whole, (double)job->sums[RECALL] / whole, job->sums[USERS]};
    return status;
}

static void release(trial *job)
{
    rf_histories_release(&job->histories);
    rf_catalog_release(&job->catalog);
    free(job->judges);
    free(job->ideals);
    free(job->chosen);
}

rowfit_status rf_ranking_keep_own(rf_mf_cases *cases, const rowfit_context *context, const rf_training_set *set,
                                  const rf_mf *mf, bool are_own, size_t most, rowfit_error *error)
{
    if (!are_own && rf_processes(context) > 1) {
        rf_gathered all;
        rowfit_status status = rf_gather(context, cases->rows, cases->count, sizeof *cases->rows, &all, error);
        free(cases->rows);
        free(all.starts);
        cases->rows = all.items;
        cases->count = all.count;
        if (status != ROWFIT_OK)
            return status;
    }
    rf_range own = rf_ratings_own_users(set->ratings);
    size_t kept = 0, capacity = cases->count, every = rf_divide_up(mf->users.ids.count, most);
    for (size_t i = 0; i < cases->count; i++) {
        uint32_t user = cases->rows[i].user;
        if (user >= own.begin && user < own.end && rf_mf_knows(&mf->users, user) && user % every == 0)
            cases->rows[kept++] = cases->rows[i];
    }
    cases->count = kept;
    rf_shrink(&cases->rows, &capacity, kept, sizeof *cases->rows);
    return ROWFIT_OK;
}

rowfit_status rf_ranking_validate(const rowfit_context *context, const rf_training_set *set, const rf_mf *mf,
                                  const rf_mf_cases *cases, bool may_abandon, rf_ranking_scores *scores,
                                  rowfit_error *error)
{
    trial job = {.context = context,
                 .options = rowfit_mf_recommend_option_table()->defaults,
                 .may_abandon = may_abandon,
                 .histories = {.mf = mf, .seen = set->ratings, .held = set->held, .filter_only = true},
                 .judges = rf_alloc(RF_MIN(cases->count, mf->users.ids.count), sizeof *job.judges)};
    for (const rf_triple *row = cases->rows; job.judges && row < cases->rows + cases->count; row++) {
        if (row == cases->rows || row->user != row[-1].user)
            job.judges[job.judge_count++] = (judge){{row->user, row->user}, row, 0};
        job.judges[job.judge_count - 1].count++;
    }
    rowfit_status status = job.judges ? prepare(&job, false, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = measure(&job, scores, error);
    release(&job);
    return status;
}

/* `cases` are all of `test`, in its order. */
static rowfit_status find_judges(trial *job, const rowfit_ratings *test, const rf_mf_cases *cases, rowfit_error *error)
{
    const rowfit_ratings *seen = job->histories.seen;
    size_t absent = 0;
    if (!(job->judges = rf_alloc(test->users.count, sizeof *job->judges)))
        return rf_out_of_memory(error);
    for (size_t user = 0; user < test->users.count; user++) {
        judge own = {rf_histories_find(&job->histories, rf_strings_at(&test->users, user)),
                     cases->rows + test->starts[user], test->starts[user + 1] - test->starts[user]};
        bool known = rf_mf_knows(&job->histories.mf->users, own.person.user);
        bool counts = seen ? own.person.rater != RF_ABSENT : known;
        absent += own.count > 0 && !counts;
        if (own.count > 0 && counts) {
            job->judges[job->judge_count++] = own;
            job->strangers += !known;
        }
    }
    if (job->judge_count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "no user of the test data is in %s",
                       seen ? "the ratings seen" : "the model");
    rf_warn_count(job->context, NULL, "the ranking leaves out ", absent, "user",
                  seen ? " not in the ratings seen" : " not in the model");
    return ROWFIT_OK;
}

rowfit_status rowfit_mf_evaluate_ranking(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *test,
                                         const rowfit_ratings *seen, const rowfit_mf_recommend_options *options,
                                         rowfit_mf_ranking_metrics *metrics, rowfit_error *error)
{
    rowfit_mf_recommend_options adopted;
    trial job = {.context = rf_context(context), .options = &adopted, .may_abandon = true, .histories.seen = seen};
    rowfit_status status = rf_mf_of(model, &job.histories.mf, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_mf_recommend_option_table(), options, &adopted, error);
    if (status == ROWFIT_OK)
        status = rf_ratings_check_whole(test, error);
    if (status == ROWFIT_OK && seen)
        status = rf_ratings_check_whole(seen, error);
    if (status == ROWFIT_OK && (!metrics || metrics->size < sizeof metrics->size))
        status = rf_fail(error, ROWFIT_E_OPTION, "set the size of the metrics");
    if (status != ROWFIT_OK)
        return status;

    rf_mf_cases cases = {0};
    rf_ranking_scores own = {0}, popular = {0};
    job.histories.include_seen = adopted.include_seen;
    job.histories.filter_only = adopted.filter_only;
    status = rf_mf_cases_create(&cases, job.context, job.histories.mf, test, NULL, error);
    if (status == ROWFIT_OK)
        status = find_judges(&job, test, &cases, error);
    rf_fp_mode mode = rf_fp_enter();
    if (status == ROWFIT_OK)
        status = prepare(&job, true, error);
    if (status == ROWFIT_OK)
        status = measure(&job, &own, error);
    job.by_popularity = true;
    if (status == ROWFIT_OK)
        status = measure(&job, &popular, error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK) {
        rowfit_mf_ranking_metrics result = {metrics->size,  own.ndcg,  own.recall,   popular.ndcg,
                                            popular.recall, own.users, job.strangers};
        memcpy(metrics, &result, RF_MIN(result.size, sizeof result));
    }
    release(&job);
    free(cases.rows);
    return status;
}
