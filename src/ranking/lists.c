/* Lists for many users, or for many items, handed to a caller's function. */
#include "base/options.h"
#include "data/ids.h"
#include "ranking/search.h"

typedef struct {
    rowfit_mf_recommend_options options;
    rf_search search;
    rowfit_candidates candidates;
    rowfit_rating_fn *receive;
    void *data;
    rowfit_rating *named; /* One list. */

    const rowfit_ids *users; /* NULL for all in the ratings. */
    rf_seen seen;
    uint32_t *items; /* By similarity: those that are asked about. */
    size_t popular, new_users, unseen;
} listing;

static rowfit_text subject_id(const listing *job, size_t index, char buffer[RF_NUMBER_SIZE])
{
    if (job->items)
        return rf_strings_at(job->search.ids.items, job->items[index]);
    return job->users ? rf_ids_at(job->users, index, buffer) : rf_strings_at(&job->seen.ratings->users, index);
}

static rf_person person_at(const listing *job, size_t index)
{
    char buffer[RF_NUMBER_SIZE];
    return rf_person_find(&job->search.ids, &job->seen, subject_id(job, index, buffer));
}

static rowfit_status ask(void *argument, size_t index, rf_query *query, rowfit_error *error)
{
    const listing *job = argument;
    return job->items
               ? rf_query_of_item(query, &job->search, job->items[index], error)
               : rf_query_of_user(query, &job->search, &job->seen, person_at(job, index), &job->options, 0, error);
}

static bool hand_over(void *argument, size_t index, const rf_answer *answer)
{
    listing *job = argument;
    char buffer[RF_NUMBER_SIZE];
    const rowfit_text id = subject_id(job, index, buffer);
    job->popular += answer->by_popularity;
    for (size_t i = 0; i < answer->count; i++)
        job->named[i] = (rowfit_rating){id, rf_strings_at(job->search.ids.items, answer->choices[i].item),
                                        answer->choices[i].score};
    return job->receive(job->data, job->named, answer->count) == 0;
}

static rowfit_status start(listing *job, rowfit_context *context, const rowfit_model *model,
                           const rowfit_mf_recommend_options *options, bool by_similarity, rowfit_error *error)
{
    const rowfit_status status = rf_options_adopt(rowfit_mf_recommend_option_table(), options, &job->options, error);
    return status == ROWFIT_OK
               ? rf_search_start(&job->search, rf_context(context), model, &job->options, by_similarity, error)
               : status;
}

/* Makes the lists unless `status` is a failure, and releases the job. */
static rowfit_status finish(listing *job, rowfit_status status, size_t count, rowfit_error *error)
{
    if (status == ROWFIT_OK)
        status = rf_search_choose(&job->search, &job->candidates, &job->options, count, error);
    if (status == ROWFIT_OK)
        status = (job->named = rf_alloc(job->search.top, sizeof *job->named))
                     ? rf_search_batch(&job->search, &(rf_batch_callbacks){job, ask, hand_over, true}, error)
                     : rf_out_of_memory(error);
    rf_candidates_release(&job->candidates);
    free(job->named);
    free(job->seen.items);
    free(job->items);
    return status;
}

rowfit_status rowfit_mf_recommend(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *seen,
                                  const rowfit_ids *users, size_t user_count,
                                  const rowfit_mf_recommend_options *options, rowfit_rating_fn *receive, void *data,
                                  rowfit_error *error)
{
    listing job = {.receive = receive, .data = data, .users = users, .seen.ratings = seen};
    rowfit_status status = start(&job, context, model, options, false, error);
    if (status == ROWFIT_OK && users)
        status = rf_ids_check(users, user_count, "user", error);
    if (status != ROWFIT_OK)
        return status;
    if (!users && !seen)
        return rf_fail(error, ROWFIT_E_OPTION, "give the users, or the ratings that they are in");

    if (!seen && job.search.ids.is_item_based)
        return rf_fail(error, ROWFIT_E_OPTION, "a recommender knows no users; give their events");

    const size_t count = users ? user_count : seen->users.count;
    for (size_t index = 0; index < count; index++) {
        const rf_person person = person_at(&job, index);
        const bool is_known = rf_knows_user(&job.search.ids, person.user);
        job.new_users += !is_known;
        job.unseen += is_known && seen && person.rater == RF_ABSENT && !job.options.include_seen;
    }
    status = finish(&job, rf_seen_map_items(&job.seen, &job.search.ids, error), count, error);
    if (status == ROWFIT_OK && job.new_users > job.popular && job.search.top > 0 && !job.search.ids.is_item_based)
        rf_say(job.search.context, ROWFIT_NOTE, "folded in %s",
               rf_show_count(job.new_users - job.popular, "new user").text);
    if (status == ROWFIT_OK)
        rf_warn_of_lists(job.search.context, job.popular, job.unseen);
    return status;
}

rowfit_status rowfit_mf_similar(rowfit_context *context, const rowfit_model *model, const rowfit_ids *items,
                                size_t item_count, const rowfit_mf_recommend_options *options,
                                rowfit_rating_fn *receive, void *data, rowfit_error *error)
{
    listing job = {.receive = receive, .data = data};
    rowfit_status status = start(&job, context, model, options, true, error);
    if (status == ROWFIT_OK && items)
        status = rf_ids_check(items, item_count, "item", error);
    if (status != ROWFIT_OK)
        return status;

    const rf_known_ids *ids = &job.search.ids;
    const size_t most = items ? item_count : ids->items->count;
    size_t count = 0;
    if (!(job.items = rf_alloc(most, sizeof *job.items)))
        return rf_out_of_memory(error);
    for (size_t index = 0; index < most && status == ROWFIT_OK; index++) {
        char buffer[RF_NUMBER_SIZE];
        if (items)
            status = rf_known_item(ids, rf_ids_at(items, index, buffer), job.items + count++, error);
        else if (rf_knows_item(ids, (uint32_t)index))
            job.items[count++] = (uint32_t)index;
    }
    return finish(&job, status, count, error);
}
