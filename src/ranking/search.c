#include "ranking/search.h"

#include <math.h>

static const rf_ranker *ranker_of(const rf_search *search)
{
    return search->model->model_class->ranker;
}

rowfit_status rf_search_start(rf_search *search, const rowfit_context *context, const rowfit_model *model,
                              const rowfit_mf_recommend_options *options, bool by_similarity, rowfit_error *error)
{
    *search = (rf_search){context, model, .order = by_similarity ? RF_BY_SIMILARITY : (rf_order)options->rank_by};
    const rowfit_status status = rf_known_ids_of(model, &search->ids, error);
    if (status == ROWFIT_OK && by_similarity && (options->include_seen || options->filter_only))
        return rf_fail(error, ROWFIT_E_OPTION, "--%s is for users, not for similar items",
                       options->include_seen ? "include-seen" : "filter-only");
    if (status == ROWFIT_OK && options->rank_by == ROWFIT_MF_RANK_BY_RATING &&
        (by_similarity || !search->ids.is_of_ratings || search->ids.is_item_based))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--rank-by rating is for users' lists from a model of ratings, of kind mf");
    if (status == ROWFIT_OK && options->filter_only && search->ids.is_item_based)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--filter-only does not apply to a recommender, whose lists come from the users' items");
    return status;
}

rowfit_status rf_search_among(rf_search *search, const rowfit_candidates *candidates, size_t top, size_t queries,
                              rowfit_error *error)
{
    if (candidates->model != search->model)
        return rf_fail(error, ROWFIT_E_OPTION, "the candidates were prepared for another model");
    search->candidates = candidates;
    search->top = RF_MIN(top, candidates->count);
    search->queries = queries;
    return rf_shared_get(candidates->indexes + search->order, ranker_of(search)->index, search, search->context,
                         &search->index, error);
}

rowfit_status rf_search_choose(rf_search *search, rowfit_candidates *candidates,
                               const rowfit_mf_recommend_options *options, size_t queries, rowfit_error *error)
{
    const rowfit_status status = rf_candidates_choose(candidates, search->context, search->model, options, error);
    if ((size_t)options->top > candidates->preferred) /* Every list needs the rare ones. */
        candidates->preferred = candidates->count;
    return status == ROWFIT_OK ? rf_search_among(search, candidates, (size_t)options->top, queries, error) : status;
}

rowfit_status rf_query_of_user(rf_query *query, const rf_search *search, const rf_seen *seen, rf_person person,
                               const rowfit_mf_recommend_options *options, size_t more, rowfit_error *error)
{
    *query = (rf_query){person.user, query->history, options->include_seen, .may_fit = !options->filter_only};
    const bool is_needed = !query->lists_seen || query->may_fit;
    return rf_history_gather(&query->history, &search->ids, seen, is_needed ? person.rater : RF_ABSENT, more, error);
}

rowfit_status rf_query_of_item(rf_query *query, const rf_search *search, uint32_t item, rowfit_error *error)
{
    *query = (rf_query){item, .history = query->history};
    const rowfit_status status = rf_history_start(&query->history, 1, error);
    if (status == ROWFIT_OK)
        rf_history_add(&query->history, &search->ids, (rf_entry){item, NAN});
    return status;
}

/* Fills the list from the first `count` candidates, and returns how far that got. */
static size_t choose_popular(const rf_search *search, const rf_query *query, size_t count)
{
    size_t found = 0;
    for (const uint32_t *item = search->candidates->items; count-- > 0 && found < search->top; item++)
        if (!rf_query_leaves_out(query, *item))
            query->choices[found++] = (rf_scored_item){*item, 0};
    return found;
}

static void clear_heap(rf_query *query, size_t top)
{
    query->count = top;
    for (size_t i = 0; i < top; i++)
        query->choices[i] = (rf_scored_item){RF_ABSENT, -INFINITY};
}

static void start_list(const rf_search *search, rf_query *query)
{
    const rowfit_candidates *candidates = search->candidates;
    query->needs_rare = candidates->preferred < RF_MIN(candidates->count, search->top + query->history.count) &&
                        choose_popular(search, query, candidates->preferred) < search->top;
    clear_heap(query, search->top);
}

/* Leaves the best first, and returns how many places were filled. */
static size_t sort_heap(rf_scored_item *heap, size_t count)
{
    size_t found = 0;
    for (; count > 0; count--) {
        const rf_scored_item worst = heap[0];
        rf_heap_replace_worst(heap, count - 1, heap[count - 1]);
        heap[count - 1] = worst;
        found += worst.item != RF_ABSENT;
    }
    return found;
}

rowfit_status rf_search_run(const rf_search *search, void *workspace, rf_query *queries, size_t count, bool may_abandon,
                            rowfit_error *error)
{
    const rf_ranker *ranker = ranker_of(search);
    for (size_t i = 0; i < count; i++)
        start_list(search, queries + i);
    const rowfit_status status =
        search->top > 0 ? ranker->score(search, workspace, queries, count, may_abandon, error) : ROWFIT_OK;
    for (rf_query *query = queries; query < queries + count && status == ROWFIT_OK; query++) {
        query->count = query->by_popularity ? choose_popular(search, query, search->candidates->count)
                                            : sort_heap(query->choices, query->count);
        for (rf_scored_item *choice = query->choices; choice < query->choices + query->count; choice++)
            choice->score = ranker->shown_score(search, query, *choice);
    }
    return status;
}

rowfit_status rf_search_explain(const rf_search *search, void *workspace, rf_query *query, uint32_t item,
                                rowfit_error *error)
{
    query->lists_seen = true;
    clear_heap(query, search->top);
    const rowfit_status status =
        search->top > 0 ? ranker_of(search)->explain(search, workspace, query, item, error) : ROWFIT_OK;
    query->count = sort_heap(query->choices, query->count);
    return status;
}

void rf_warn_of_lists(const rowfit_context *context, size_t popular, size_t unseen)
{
    rf_warn_count(context, NULL, "", popular, "unknown user", " with no known item; they get the most popular items");
    rf_warn_count(context, NULL, "", unseen, "user", " not in the ratings given; no item is left out for them");
}
