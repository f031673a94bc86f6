/* Each user's best items. */
#include "base/options.h"
#include "data/ids.h"
#include "models/mf/histories.h"
#include "models/mf/predict.h"

typedef struct {
    const rowfit_ids *users;
    rf_histories histories;
    rowfit_rating *named; /* One user's choices. */
    rowfit_rating_fn *receive;
    void *data;
    size_t unknown;
} recommending;

static rowfit_text user_id(const recommending *job, size_t index, char buffer[RF_NUMBER_SIZE])
{
    return job->users ? rf_ids_at(job->users, index, buffer) : rf_strings_at(&job->histories.seen->users, index);
}

static rf_person person_at(const recommending *job, size_t index)
{
    char buffer[RF_NUMBER_SIZE];
    return rf_histories_find(&job->histories, user_id(job, index, buffer));
}

static void ask(void *argument, size_t index, size_t worker, rf_query *query)
{
    const recommending *job = argument;
    rf_histories_ask(&job->histories, person_at(job, index), worker, query);
}

static float score_of(const rf_catalog *catalog, rf_choice choice, bool by_popularity, float bias)
{
    const rf_mf *mf = catalog->mf;
    if (catalog->blends)
        return by_popularity ? rf_catalog_popularity(mf, choice.item) : choice.score + bias;
    if (!by_popularity)
        return rf_mf_rating(mf, rf_mf_knows(&mf->items, choice.item), choice.score + bias);
    return mf->options.implicit ? (float)mf->items.counts[choice.item] / (float)mf->users.ids.count
                                : rf_mf_rating(mf, false, mf->items.biases[choice.item]);
}

static bool hand_over(void *argument, size_t index, const rf_answer *answer)
{
    recommending *job = argument;
    const rf_mf *mf = job->histories.mf;
    char buffer[RF_NUMBER_SIZE];
    rowfit_text id = user_id(job, index, buffer);
    job->unknown += answer->by_popularity;
    for (size_t i = 0; i < answer->count; i++)
        job->named[i] =
            (rowfit_rating){id, rf_strings_at(&mf->items.ids, answer->choices[i].item), answer->choices[i].score};
    return job->receive(job->data, job->named, answer->count) == 0;
}

static rowfit_status recommend(recommending *job, const rowfit_context *context, size_t count,
                               const rowfit_mf_recommend_options *options, rowfit_error *error)
{
    const rf_mf *mf = job->histories.mf;
    size_t strangers = 0, unseen = 0;
    for (size_t index = 0; index < count; index++) {
        rf_person person = person_at(job, index);
        bool known = rf_mf_knows(&mf->users, person.user);
        strangers += !known;
        unseen += known && job->histories.seen && person.rater == RF_ABSENT && !options->include_seen;
    }
    rf_catalog catalog;
    rf_catalog_use use = {options, count, rf_histories_most_left_out(&job->histories), .by_popularity = strangers > 0};
    rowfit_status status = rf_catalog_create(&catalog, context, mf, use, error);
    if (status == ROWFIT_OK)
        status = rf_histories_start(&job->histories, context, error);
    bool fits_any = false;
    for (size_t index = 0; index < count && status == ROWFIT_OK && !fits_any; index++)
        fits_any = rf_histories_needs_fit(&job->histories, person_at(job, index));
    if (fits_any)
        status = rf_histories_prepare_fits(&job->histories, context, rf_best_threads(context, mf, count), error);
    if (status == ROWFIT_OK && !(job->named = rf_alloc(catalog.top, sizeof *job->named)))
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_best_items(context, &(rf_search){&catalog, count, job, ask, hand_over, score_of}, true, error);
    rf_catalog_release(&catalog);
    if (status != ROWFIT_OK)
        return status;
    if (strangers > job->unknown)
        rf_say(context, ROWFIT_NOTE, "folded in %s", rf_show_count(strangers - job->unknown, "new user").text);
    rf_warn_count(context, NULL, "", job->unknown, "unknown user",
                  " with no known item; they get the most popular items");
    rf_warn_count(context, NULL, "", unseen, "user", " not in the ratings given; no item is left out for them");
    return ROWFIT_OK;
}

rowfit_status rowfit_mf_recommend(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *seen,
                                  const rowfit_ids *users, size_t user_count,
                                  const rowfit_mf_recommend_options *options, rowfit_rating_fn *receive, void *data,
                                  rowfit_error *error)
{
    recommending job = {.users = users, .histories.seen = seen, .receive = receive, .data = data};
    rowfit_mf_recommend_options adopted;
    rowfit_status status = rf_mf_of(model, &job.histories.mf, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_mf_recommend_option_table(), options, &adopted, error);
    if (status == ROWFIT_OK && users)
        status = rf_ids_check(users, user_count, "user", error);
    if (status != ROWFIT_OK)
        return status;
    if (!users && !seen)
        return rf_fail(error, ROWFIT_E_OPTION, "give the users, or the ratings that they are in");
    job.histories.include_seen = adopted.include_seen;
    job.histories.filter_only = adopted.filter_only;
    status = recommend(&job, rf_context(context), users ? user_count : seen->users.count, &adopted, error);
    rf_histories_release(&job.histories);
    free(job.named);
    return status;
}
