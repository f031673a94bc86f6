#include "ranking/candidates.h"

#include "base/options.h"
#include "base/sort.h"

enum {
    COMMON_COUNT = 3,  /* An item with fewer ratings is rare. */
    AMPLE_ITEMS = 100, /* Rare items are held back only if there are so many others. */
};

/* A sort key that puts the most popular item first, and breaks ties by the lower number. */
static uint64_t key_of(const rf_known_ids *ids, size_t item)
{
    return (uint64_t)(UINT32_MAX - ids->item_counts[item]) << 32 | item;
}

static rowfit_status list_wanted(const rowfit_context *context, const rf_known_ids *ids, const rowfit_list *wanted,
                                 uint64_t *keys, size_t *count, rowfit_error *error)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const uint32_t item = rf_known_ids_find(ids, ids->items, rf_list_at(wanted, i));
        if (rf_knows_item(ids, item))
            keys[(*count)++] = key_of(ids, item);
    }
    if (wanted->count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "--items lists no item");
    if (*count == 0)
        return rf_fail(
            error, ROWFIT_E_INPUT,
            "the model knows no item of --items, such as \"%s\"; give one id a line, or --items-column for a table",
            rf_show(rf_list_at(wanted, wanted->count - 1)).text);
    rf_warn_count(context, NULL, "left out ", wanted->count - *count, "item",
                  " of --items that the model does not know");
    return ROWFIT_OK;
}

static void keep_in_order(rowfit_candidates *candidates, const rf_known_ids *ids, int64_t min_count, uint64_t *keys,
                          size_t count)
{
    /* An item whose ratings were all held out is still predicted, as the mean. */
    const int64_t least = min_count != ROWFIT_AUTO ? min_count : !ids->is_of_ratings || ids->is_item_based;
    size_t common = 0;
    rf_sort(keys, keys + count, count);
    for (size_t i = 0; i < count && ids->item_counts[(uint32_t)keys[i]] >= least; i++) {
        if (i > 0 && keys[i] == keys[i - 1])
            continue;
        candidates->items[candidates->count++] = (uint32_t)keys[i];
        common += ids->item_counts[(uint32_t)keys[i]] >= COMMON_COUNT;
    }
    candidates->preferred =
        min_count == ROWFIT_AUTO && !ids->is_item_based && common >= AMPLE_ITEMS ? common : candidates->count;
}

rowfit_status rf_candidates_choose(rowfit_candidates *candidates, const rowfit_context *context,
                                   const rowfit_model *model, const rowfit_mf_recommend_options *options,
                                   rowfit_error *error)
{
    rf_known_ids ids;
    rowfit_status status = rf_known_ids_of(model, &ids, error);
    if (status != ROWFIT_OK)
        return status;
    const size_t most = options->items ? options->items->count : ids.items->count;
    uint64_t *keys = rf_alloc(most, 2 * sizeof *keys);
    size_t count = 0;
    candidates->model = model;
    if (!keys || !(candidates->items = rf_alloc(most, sizeof *candidates->items)))
        status = rf_out_of_memory(error);
    else if (options->items)
        status = list_wanted(context, &ids, options->items, keys, &count, error);
    for (; status == ROWFIT_OK && !options->items && count < most; count++)
        keys[count] = key_of(&ids, count);
    if (status == ROWFIT_OK)
        keep_in_order(candidates, &ids, options->min_count, keys, count);
    if (status == ROWFIT_OK && candidates->count == 0 && options->min_count > 1)
        rf_say(context, ROWFIT_WARNING, "--min-count leaves no item");
    free(keys);
    return status;
}

void rf_candidates_release(rowfit_candidates *candidates)
{
    for (size_t order = 0; order < RF_ORDERS; order++)
        rf_shared_release(candidates->indexes + order);
    free(candidates->items);
}

static rowfit_status make_default(void *value, const void *model, const rowfit_context *context, rowfit_error *error)
{
    return rf_candidates_choose(value, context, model, rowfit_mf_recommend_option_table()->defaults, error);
}

static void release_default(void *value)
{
    rf_candidates_release(value);
}

rowfit_status rf_candidates_default(const rowfit_context *context, const rowfit_model *model,
                                    const rowfit_candidates **candidates, rowfit_error *error)
{
    static const rf_shared_type type = {sizeof(rowfit_candidates), make_default, release_default};
    return rf_shared_get(&model->candidates, &type, model, context, candidates, error);
}

rowfit_status rowfit_candidates_create(rowfit_context *context, const rowfit_model *model,
                                       const rowfit_mf_recommend_options *options, rowfit_candidates **candidates,
                                       rowfit_error *error)
{
    rowfit_mf_recommend_options adopted;
    rowfit_status status = (*candidates = rf_alloc(1, sizeof **candidates))
                               ? rf_options_adopt(rowfit_mf_recommend_option_table(), options, &adopted, error)
                               : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_candidates_choose(*candidates, rf_context(context), model, &adopted, error);
    if (status != ROWFIT_OK) {
        rowfit_candidates_free(*candidates);
        *candidates = NULL;
    }
    return status;
}

void rowfit_candidates_free(rowfit_candidates *candidates)
{
    if (candidates)
        rf_candidates_release(candidates);
    free(candidates);
}
