/* How a factorization scores items: by their product with a user's factors, or their cosine with an item's. */
#include <math.h>

#include "models/mf/best.h"
#include "models/mf/predict.h"
#include "models/mf/user_fit.h"

typedef struct {
    rf_user_fit fit;
    float *factors;
    int16_t *rounded;
    rf_query_block block;
} workspace;

static rf_known_ids ids_of(const rowfit_model *model)
{
    const rf_mf *mf = (const rf_mf *)model;
    return (rf_known_ids){&mf->users.ids,
                          &mf->items.ids,
                          mf->users.counts,
                          mf->items.counts,
                          .is_of_ratings = !mf->options.implicit,
                          .drops_point_zero = model->format_version != 1,
                          .liked = mf->options.implicit ? 1 : mf->range[1]};
}

static void release_workspace(void *argument)
{
    workspace *own = argument;
    rf_user_fit_release(&own->fit);
    free(own->factors);
    free(own->rounded);
    free(own->block.tiles);
}

static size_t work(const rf_search *search)
{
    return search->candidates->preferred * ((const rf_mf *)search->model)->items.factors.stride;
}

static bool make_room(workspace *own, size_t stride, bool has_block)
{
    if (!own->factors)
        own->factors = rf_alloc_aligned(stride, sizeof *own->factors);
    if (!own->rounded)
        own->rounded = rf_alloc_aligned(stride + RF_INT8_LANES, sizeof *own->rounded);
    if (has_block && !own->block.tiles &&
        (own->block.tiles = rf_alloc_aligned(RF_MOST_QUERIES, stride * sizeof(float))))
        memset(own->block.tiles, 0, RF_MOST_QUERIES * stride * sizeof(float));
    return own->factors && own->rounded && (own->block.tiles || !has_block);
}

static rowfit_status find_factors(const rf_search *search, workspace *own, rf_query *query, rowfit_error *error)
{
    const rf_mf *mf = (const rf_mf *)search->model;
    const rf_dense *items = &mf->items.factors;
    if (search->order != RF_BY_SIMILARITY) {
        rf_user_factors found = {.factors = own->factors};
        const rowfit_status status = rf_user_fit_find(&own->fit, search, query, &found, error);
        query->by_popularity = found.rows == 0;
        query->offset = found.bias;
        return status;
    }
    const float *row = rf_dense_row(items, query->subject);
    const double length = sqrt(rf_kernels_for(search->context->isa)->wide_dot(row, row, items->stride));
    for (size_t column = 0; column < items->stride; column++)
        own->factors[column] = length > 0 ? (float)(row[column] / length) : 0;
    return ROWFIT_OK;
}

static rowfit_status score(const rf_search *search, void *argument, rf_query *queries, size_t count, bool may_abandon,
                           rowfit_error *error)
{
    workspace *own = argument;
    const rf_item_index *index = search->index;
    const bool has_block = index->items && !index->rounded.values;
    if (!make_room(own, ((const rf_mf *)search->model)->items.factors.stride, has_block))
        return rf_out_of_memory(error);

    for (rf_query *query = queries; query < queries + count && !rf_abandons(search->context, may_abandon); query++) {
        const rowfit_status status = query->by_popularity ? ROWFIT_OK : find_factors(search, own, query, error);
        if (status != ROWFIT_OK)
            return status;
        if (query->by_popularity)
            continue;
        if (query->needs_rare || !index->items)
            rf_best_by_scan(search, query, own->factors);
        else if (has_block)
            rf_query_block_admit(&own->block, search, query, own->factors);
        else
            rf_best_by_bounds(search, query, own->factors, own->rounded);
    }
    if (has_block)
        rf_query_block_search(&own->block, search, may_abandon);
    return ROWFIT_OK;
}

static float shown_score(const rf_search *search, const rf_query *query, rf_scored_item choice)
{
    const rf_mf *mf = (const rf_mf *)search->model;
    if (search->order == RF_BY_SIMILARITY)
        return RF_MAX(RF_MIN(choice.score, 1), -1);
    if (rf_search_blends(search))
        return query->by_popularity ? rf_item_popularity(mf, choice.item) : choice.score + query->offset;
    if (!query->by_popularity)
        return rf_mf_rating(mf, rf_mf_knows(&mf->items, choice.item), choice.score + query->offset);
    return mf->options.implicit ? (float)mf->items.counts[choice.item] / (float)mf->users.ids.count
                                : rf_mf_rating(mf, false, mf->items.biases[choice.item]);
}

const rf_ranker rf_mf_ranker = {
    ids_of, &rf_item_index_type, sizeof(workspace), release_workspace, work, score, shown_score, NULL};
