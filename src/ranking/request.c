#include "ranking/request.h"

#include <math.h>

#include "base/exact.h"
#include "base/options.h"

enum { ITEM, SCORE };

void rf_list_state_release(void *state)
{
    rf_list_state *own = state;
    if (own->workspace)
        own->ranker->release_workspace(own->workspace);
    free(own->workspace);
    rf_history_release(&own->query.history);
    free(own->choices);
    rf_results_release(&own->results);
}

typedef struct {
    rowfit_mf_recommend_options options;
    rf_search search;
    rf_list_state *state;
} listing;

static rowfit_status start(listing *job, const rowfit_predictor *predictor, const rowfit_mf_recommend_options *options,
                           bool by_similarity, rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(rowfit_mf_recommend_option_table(), options, &job->options, error);
    if (status == ROWFIT_OK)
        status =
            rf_search_start(&job->search, predictor->context, predictor->model, &job->options, by_similarity, error);
    rf_list_state *state = job->state = predictor->state;
    if (status != ROWFIT_OK || state->workspace)
        return status;

    state->ranker = predictor->model->model_class->ranker;
    if (!(state->workspace = rf_alloc(1, state->ranker->workspace_size)))
        return rf_out_of_memory(error);
    rf_results_add(&state->results, "item", "items", ROWFIT_RESULT_TEXT);
    rf_results_add(&state->results, "score", "scores", ROWFIT_RESULT_FLOAT32);
    rf_results_point(&state->results, ITEM, rf_list_view(job->search.ids.items), NULL);
    return ROWFIT_OK;
}

/* With an item to explain, the list is of its reasons. */
static rowfit_status make_list(const listing *job, uint32_t explained, rowfit_error *error)
{
    rf_list_state *state = job->state;
    rf_query *query = &state->query;
    if (!rf_reserve(&state->choices, &state->capacity, job->search.top, sizeof *state->choices))
        return rf_out_of_memory(error);
    query->choices = state->choices;
    rowfit_status status = rf_results_reserve(&state->results, 1, job->search.top, error);
    if (status == ROWFIT_OK)
        status = explained == RF_ABSENT ? rf_search_run(&job->search, state->workspace, query, 1, false, error)
                                        : rf_search_explain(&job->search, state->workspace, query, explained, error);
    if (status != ROWFIT_OK)
        return status;

    uint32_t *items = rf_results_values(&state->results, ITEM);
    float *scores = rf_results_values(&state->results, SCORE);
    for (size_t i = 0; i < query->count; i++) {
        items[i] = query->choices[i].item;
        scores[i] = query->choices[i].score;
    }
    state->results.shown.width = query->count;
    return ROWFIT_OK;
}

/* Answers the state's query unless `status` is a failure. */
static rowfit_status finish(listing *job, rowfit_status status, const rowfit_candidates *candidates,
                            const rowfit_results **results, rowfit_error *error)
{
    *results = NULL;
    if (status != ROWFIT_OK)
        return status;
    rf_search *search = &job->search;
    rowfit_candidates own = {0};
    const bool has_own = job->options.items || job->options.min_count != ROWFIT_AUTO;
    if (has_own && candidates)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--items and --min-count belong to the candidates, when they are prepared");

    const rf_fp_mode mode = rf_fp_enter();
    if (!has_own && !candidates)
        status = rf_candidates_default(search->context, search->model, &candidates, error);
    if (status == ROWFIT_OK)
        status = has_own ? rf_search_choose(search, &own, &job->options, 1, error)
                         : rf_search_among(search, candidates, (size_t)job->options.top, RF_REQUESTS, error);
    if (status == ROWFIT_OK && (status = make_list(job, RF_ABSENT, error)) == ROWFIT_OK)
        *results = &job->state->results.shown;
    rf_fp_restore(mode);
    rf_candidates_release(&own);
    return status;
}

static rowfit_status adopt_request(const rowfit_list_request *given, rowfit_list_request *request, rowfit_error *error)
{
    if (!given || given->size < sizeof given->size || given->size > sizeof *given)
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the request is not set, or needs a newer librowfit");
    memcpy(request, given, given->size);
    bool is_valid = (request->user.data || request->user.size == 0) && (request->items || request->count == 0);
    for (size_t i = 0; i < request->count && is_valid; i++)
        is_valid = request->items[i].data || request->items[i].size == 0;
    if (!is_valid)
        return rf_fail(error, ROWFIT_E_OPTION, "the user or an item of the request is NULL");
    if (request->values && !rf_all_finite(request->values, request->count))
        return rf_fail(error, ROWFIT_E_INPUT, "a value of the history is NaN or infinite");
    return request->seen ? rf_ratings_check_whole(request->seen, error) : ROWFIT_OK;
}

static rowfit_status ask(const listing *job, const rowfit_list_request *request, rf_person *person, rowfit_error *error)
{
    const rf_known_ids *ids = &job->search.ids;
    const rf_seen seen = {.ratings = request->seen};
    rf_query *query = &job->state->query;
    *person = rf_person_find(ids, &seen, request->user);
    const rowfit_status status =
        rf_query_of_user(query, &job->search, &seen, *person, &job->options, request->count, error);
    query->has_no_values = !request->values && query->history.count == 0;
    for (size_t i = 0; i < request->count && status == ROWFIT_OK; i++)
        rf_history_add(&query->history, ids,
                       (rf_entry){rf_known_ids_find(ids, ids->items, request->items[i]),
                                  request->values ? request->values[i] : ids->liked});
    return status;
}

/* Says why a history without a user got the most popular items. */
static void warn_of_cold_history(const listing *job, const rowfit_list_request *request)
{
    const rf_history *history = &job->state->query.history;
    bool has_known = false;
    for (size_t i = 0; i < history->count; i++)
        has_known |= rf_knows_item(&job->search.ids, history->entries[i].item);
    if (request->count > 0 && !has_known)
        rf_warn_count(job->search.context, NULL, "the history has only ", request->count, "unknown item",
                      "; it gets the most popular items");
    else
        rf_say(job->search.context, ROWFIT_WARNING, "the history %s; it gets the most popular items",
               has_known ? "has no liked item that the model knows" : "is empty");
}

rowfit_status rowfit_predict_items(rowfit_predictor *predictor, const rowfit_list_request *given,
                                   const rowfit_mf_recommend_options *options, const rowfit_results **results,
                                   rowfit_error *error)
{
    listing job;
    rf_person person;
    rowfit_list_request request = {0};
    *results = NULL;
    rowfit_status status = adopt_request(given, &request, error);
    if (status != ROWFIT_OK || (status = start(&job, predictor, options, false, error)) != ROWFIT_OK)
        return status;

    const rf_query *query = &job.state->query;
    status = finish(&job, ask(&job, &request, &person, error), request.candidates, results, error);
    const bool is_unseen = rf_knows_user(&job.search.ids, person.user) && request.seen && person.rater == RF_ABSENT;
    const bool got_popular = query->by_popularity || query->is_cold;
    if (status == ROWFIT_OK && got_popular && request.user.size == 0)
        warn_of_cold_history(&job, &request);
    else if (status == ROWFIT_OK)
        rf_warn_of_lists(predictor->context, got_popular, is_unseen && request.count == 0 && !query->lists_seen);
    return status;
}

rowfit_status rowfit_predict_reasons(rowfit_predictor *predictor, const rowfit_list_request *given, rowfit_text id,
                                     size_t top, const rowfit_results **results, rowfit_error *error)
{
    listing job;
    rowfit_list_request request = {0};
    uint32_t item = RF_ABSENT;
    *results = NULL;
    rowfit_status status =
        id.data ? adopt_request(given, &request, error) : rf_fail(error, ROWFIT_E_OPTION, "the item is NULL");
    if (status != ROWFIT_OK || (status = start(&job, predictor, NULL, false, error)) != ROWFIT_OK)
        return status;
    if (!job.state->ranker->explain)
        return rf_fail(error, ROWFIT_E_OPTION, "--explain is for a recommender, not for a model of kind %s",
                       predictor->model->kind);

    const rf_fp_mode mode = rf_fp_enter();
    if ((status = rf_known_item(&job.search.ids, id, &item, error)) == ROWFIT_OK)
        status = ask(&job, &request, &(rf_person){0}, error);
    job.search.top = RF_MIN(top, job.state->query.history.count);
    if (status == ROWFIT_OK && (status = make_list(&job, item, error)) == ROWFIT_OK)
        *results = &job.state->results.shown;
    rf_fp_restore(mode);
    return status;
}

rowfit_status rowfit_predict_similar(rowfit_predictor *predictor, rowfit_text id, const rowfit_candidates *candidates,
                                     const rowfit_mf_recommend_options *options, const rowfit_results **results,
                                     rowfit_error *error)
{
    listing job;
    uint32_t item = RF_ABSENT;
    rowfit_status status =
        id.data ? start(&job, predictor, options, true, error) : rf_fail(error, ROWFIT_E_OPTION, "the item is NULL");
    if (status == ROWFIT_OK)
        status = rf_known_item(&job.search.ids, id, &item, error);
    if (status == ROWFIT_OK)
        status = rf_query_of_item(&job.state->query, &job.search, item, error);
    return finish(&job, status, candidates, results, error);
}
