/* How a recommender scores items: it adds up the rows of the user's items, and fills the list from the priors. */
#include "base/sort.h"
#include "models/recommender/model.h"

static const float own_weight = 0.3F;       /* From an item to itself, where seen items are listed. */
static const float disliked_deviations = 2; /* A rating so far below the mean speaks for no other item. */
static const double strength_limit = 8;
static const double similar_shrinkage = 10; /* In users. Without it, items with one user are like everything. */

typedef struct {
    float scale, prior; /* Of an item that is no candidate: 0 and minus infinity. */
} item_terms;

typedef struct {
    item_terms *terms;  /* For every item. */
    uint32_t *by_prior; /* The candidates, greatest first; none by similarity. */
    size_t count;
} item_index;

typedef struct {
    float *sums;    /* For every item. They are 0 between queries. */
    float *weights; /* For each item of the history. */
    size_t capacity;
} workspace;

static const rf_recommender *model_of(const rf_search *search)
{
    return (const rf_recommender *)search->model;
}

static rf_known_ids ids_of(const rowfit_model *base)
{
    static const rf_strings nobody;
    const rf_recommender *model = (const rf_recommender *)base;
    const bool is_of_ratings = model->ratings.deviation > 0;
    return (rf_known_ids){&nobody,
                          &model->items,
                          NULL,
                          model->counts,
                          is_of_ratings,
                          .is_item_based = true,
                          .drops_point_zero = true,
                          .liked = is_of_ratings ? NAN : 1};
}

static rowfit_status make_index(void *value, const void *source, const rowfit_context *context, rowfit_error *error)
{
    (void)context;
    item_index *index = value;
    const rf_search *search = source;
    const rf_recommender *model = model_of(search);
    const rowfit_candidates *candidates = search->candidates;
    const bool by_similarity = search->order == RF_BY_SIMILARITY;
    index->count = by_similarity ? 0 : candidates->count;
    index->terms = rf_alloc(model->items.count, sizeof *index->terms);
    index->by_prior = rf_alloc(index->count, sizeof *index->by_prior);
    uint64_t *keys = index->terms && index->by_prior ? rf_alloc(index->count, 2 * sizeof *keys) : NULL;
    if (!keys)
        return rf_out_of_memory(error);

    for (size_t item = 0; item < model->items.count; item++)
        index->terms[item].prior = -INFINITY;
    for (size_t i = 0; i < candidates->count; i++) {
        const uint32_t item = candidates->items[i];
        index->terms[item] = by_similarity ? (item_terms){(float)(1 / sqrt(model->counts[item] + similar_shrinkage)), 0}
                                           : (item_terms){model->scales[item], model->priors[item]};
        if (!by_similarity)
            keys[i] = rf_score_key(fabsf(model->priors[item]), item);
    }
    rf_sort(keys, keys + index->count, index->count);
    for (size_t i = 0; i < index->count; i++)
        index->by_prior[i] = rf_number_of_key(keys[index->count - 1 - i]);
    free(keys);
    return ROWFIT_OK;
}

static void release_index(void *value)
{
    item_index *index = value;
    free(index->terms);
    free(index->by_prior);
}

static void release_workspace(void *argument)
{
    workspace *own = argument;
    free(own->sums);
    free(own->weights);
}

static size_t work(const rf_search *search)
{
    enum { PRODUCTS_PER_NEIGHBOR = 512 }; /* Some tens of rows, at the cost of many multiplications a weight. */
    return PRODUCTS_PER_NEIGHBOR * (size_t)model_of(search)->options.neighbors;
}

static bool is_wanted(const rf_recommender *model, rf_entry entry)
{
    const rf_rating_scale scale = model->ratings;
    return model->counts[entry.item] > 0 &&
           !(entry.value <= (scale.deviation > 0 ? scale.mean - disliked_deviations * scale.deviation : 0));
}

/* Sets what each item of the history counts for, and returns how many count at all. Counts are measured against the
 * user's own, and ratings against everybody's. */
static size_t weigh_history(const rf_recommender *model, const rf_history *history, float *weights)
{
    const rowfit_recommender_options *options = &model->options;
    double strengths = 0, recencies = 0;
    size_t wanted = 0;
    for (size_t i = history->count; i-- > 0;) {
        const rf_entry entry = history->entries[i];
        weights[i] = 0;
        if (!is_wanted(model, entry))
            continue;
        wanted++;
        weights[i] = options->recency > 0 ? (float)rf_exp(-options->recency * rf_log((double)wanted)) : 1;
        recencies += weights[i];
        strengths +=
            model->ratings.deviation > 0 || isnan(entry.value) ? 0 : rf_log_strength(model->ratings, entry.value);
    }
    for (size_t i = 0; i < history->count; i++) {
        const float value = history->entries[i].value;
        if (weights[i] == 0)
            continue;
        const double strength = isnan(value) ? 0 : rf_log_strength(model->ratings, value) - strengths / (double)wanted;
        weights[i] *=
            (float)((double)wanted / recencies) * rf_limited_exp(options->value_power * strength, strength_limit);
    }
    return wanted;
}

/* The weight from a seen item to itself grows with its count, so that what is bought most is offered again. */
static float mean_count(const rf_recommender *model, const rf_history *history, size_t wanted)
{
    double total = 0;
    for (const rf_entry *entry = history->entries; entry < history->entries + history->count; entry++)
        total += !is_wanted(model, *entry) ? 0 : isnan(entry->value) ? 1 : entry->value;
    return (float)(total / (double)RF_MAX(wanted, 1));
}

static float own_term(const rf_recommender *model, rf_entry entry, float weight, float mean)
{
    return own_weight *
           (weight == 0 || model->ratings.deviation > 0 || isnan(entry.value) ? weight : entry.value / mean);
}

/* Returns how many weights it added. */
static size_t add_rows(const rf_recommender *model, const rf_history *history, const workspace *own)
{
    float *restrict sums = own->sums;
    size_t added = 0;
    for (size_t i = 0; i < history->count; i++) {
        const float factor = own->weights[i];
        const size_t begin = model->starts[history->entries[i].item], end = model->starts[history->entries[i].item + 1];
        for (size_t at = begin; factor > 0 && at < end; at++)
            sums[model->targets[at]] += factor * model->weights[at];
        added += end - begin;
    }
    return added;
}

/* Offers an item that has a sum, and clears that. Few come near the floor, so that is the only branch. */
static inline void take(const item_index *index, const rf_query *query, float *sums, uint32_t item, float *floor)
{
    const float sum = sums[item], score = sum * index->terms[item].scale + index->terms[item].prior;
    sums[item] = 0;
    if (__builtin_expect(score >= *floor, 0) && sum > 0 && score > -INFINITY) {
        rf_query_offer(query, (rf_scored_item){item, score});
        *floor = rf_query_floor(query);
    }
}

static void choose(const rf_search *search, const rf_query *query, float *sums, size_t added)
{
    const rf_recommender *model = model_of(search);
    const item_index *index = search->index;
    /* Past the first so many that may be listed, a prior alone cannot enter the list. */
    for (size_t i = 0, listable = 0; i < index->count && listable < query->count; i++) {
        const uint32_t item = index->by_prior[i];
        if (rf_query_leaves_out(query, item))
            continue;
        listable++;
        if (sums[item] == 0)
            rf_query_offer(query, (rf_scored_item){item, index->terms[item].prior});
    }
    float floor = rf_query_floor(query);
    if (added > model->items.count) {
        for (uint32_t item = 0; item < model->items.count; item++)
            take(index, query, sums, item, &floor);
        return;
    }
    for (const rf_entry *entry = query->history.entries; entry < query->history.entries + query->history.count;
         entry++) {
        take(index, query, sums, entry->item, &floor);
        for (size_t at = model->starts[entry->item], end = model->starts[entry->item + 1]; at < end; at++)
            take(index, query, sums, model->targets[at], &floor);
    }
}

static bool make_room(workspace *own, const rf_recommender *model, const rf_history *history)
{
    if (!own->sums)
        own->sums = rf_alloc(model->items.count, sizeof *own->sums);
    return own->sums && rf_reserve(&own->weights, &own->capacity, history->count, sizeof *own->weights);
}

static rowfit_status score(const rf_search *search, void *argument, rf_query *queries, size_t count, bool may_abandon,
                           rowfit_error *error)
{
    workspace *own = argument;
    const rf_recommender *model = model_of(search);
    for (rf_query *query = queries; query < queries + count && !rf_abandons(search->context, may_abandon); query++) {
        const rf_history *history = &query->history;
        if (query->by_popularity)
            continue;
        if (!make_room(own, model, history))
            return rf_out_of_memory(error);
        const size_t wanted = weigh_history(model, history, own->weights);
        query->is_cold = wanted == 0;
        if (search->order == RF_BY_SIMILARITY)
            own->weights[0] = (float)sqrt(model->counts[query->subject] + similar_shrinkage);
        const size_t added = add_rows(model, history, own);
        const float mean = query->lists_seen ? mean_count(model, history, wanted) : 0;
        for (size_t i = 0; query->lists_seen && i < history->count; i++)
            own->sums[history->entries[i].item] += own_term(model, history->entries[i], own->weights[i], mean);
        choose(search, query, own->sums, added);
    }
    return ROWFIT_OK;
}

static float shown_score(const rf_search *search, const rf_query *query, rf_scored_item choice)
{
    (void)search, (void)query;
    return choice.score;
}

static float weight_between(const rf_recommender *model, uint32_t from, uint32_t to)
{
    size_t low = model->starts[from], span = model->starts[from + 1] - low;
    for (; span > 1; span -= span / 2)
        low += model->targets[low + span / 2] <= to ? span / 2 : 0;
    return span > 0 && model->targets[low] == to ? model->weights[low] : 0;
}

static rowfit_status explain(const rf_search *search, void *argument, const rf_query *query, uint32_t item,
                             rowfit_error *error)
{
    workspace *own = argument;
    const rf_recommender *model = model_of(search);
    const rf_history *history = &query->history;
    if (!make_room(own, model, history))
        return rf_out_of_memory(error);
    const float mean = mean_count(model, history, weigh_history(model, history, own->weights));
    for (size_t i = 0; i < history->count; i++) {
        const rf_entry entry = history->entries[i];
        const float term = entry.item == item ? own_term(model, entry, own->weights[i], mean)
                                              : own->weights[i] * weight_between(model, entry.item, item);
        if (term > 0)
            rf_query_offer(query, (rf_scored_item){entry.item, term * model->scales[item]});
    }
    return ROWFIT_OK;
}

static const rf_shared_type index_type = {sizeof(item_index), make_index, release_index};

const rf_ranker rf_recommender_ranker = {ids_of, &index_type, sizeof(workspace), release_workspace,
                                         work,   score,       shown_score,       explain};
