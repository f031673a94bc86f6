#include "models/mf/catalog.h"

#include <math.h>
#include <string.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/sort.h"
#include "kernels/kernels.h"

enum {
    COMMON_COUNT = 3,    /* An item with fewer ratings is rare. */
    AMPLE_ITEMS = 100,   /* Rare items are left out only if there are so many others. */
    SORTED_QUERIES = 64, /* The fewest that repay a sort. */
};

static const float rounding = 1.001F; /* More than a product of RF_MF_MAX_FACTORS terms can be off by. */

static rowfit_status mark_wanted(const rowfit_context *context, const rf_mf_side *side, const rowfit_list *wanted,
                                 bool *marks, rowfit_error *error)
{
    size_t count = rowfit_list_count(wanted), unknown = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t item = rf_strings_find(&side->ids, rowfit_list_at(wanted, i));
        if (rf_mf_knows(side, item))
            marks[item] = true;
        else
            unknown++;
    }
    if (count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "--items lists no item");
    if (unknown == count)
        return rf_fail(
            error, ROWFIT_E_INPUT,
            "the model knows no item of --items, such as \"%s\"; give one id a line, or --items-column for a table",
            rf_show(rowfit_list_at(wanted, count - 1)).text);
    rf_warn_count(context, NULL, "left out ", unknown, "item", " of --items that the model does not know");
    return ROWFIT_OK;
}

/* Rare items stay in the catalog if some list might need them; `common` then tells them from the others. */
static size_t least_count(rf_catalog *catalog, rf_catalog_use use, const bool *marks)
{
    const rf_mf_side *side = &catalog->mf->items;
    size_t common = 0;
    for (size_t item = 0; item < side->ids.count; item++) {
        bool is_common = side->counts[item] >= COMMON_COUNT && (!use.options->items || marks[item]);
        catalog->common[item / 64] |= (uint64_t)is_common << item % 64;
        common += is_common;
    }
    if (use.options->min_count != ROWFIT_AUTO)
        return (size_t)use.options->min_count;
    if (common >= AMPLE_ITEMS && common >= (size_t)use.options->top + use.most_left_out)
        return COMMON_COUNT;
    catalog->has_reserves = common >= AMPLE_ITEMS;
    /* An item whose ratings were all held out is still predicted, as the mean. */
    return catalog->mf->options.implicit || use.by_cosine ? 1 : 0;
}

void rf_catalog_leave_out_rare(const rf_catalog *catalog, uint64_t *left_out)
{
    size_t words = catalog->has_reserves ? rf_divide_up(catalog->mf->items.ids.count, 64) : 0, open = 0;
    for (size_t word = 0; word < words && open < catalog->top; word++)
        open += (size_t)__builtin_popcountll(catalog->common[word] & ~left_out[word]);
    for (size_t word = 0; word < words && open >= catalog->top; word++)
        left_out[word] |= ~catalog->common[word];
}

float rf_catalog_popularity(const rf_mf *mf, uint32_t item)
{
    return (float)rf_log(RF_MAX(mf->items.counts[item], 1));
}

/* Under the plain rule an unknown item's prediction is the mean, not 0. */
static float bias_of(const rf_catalog *catalog, uint32_t item)
{
    const rf_mf *mf = catalog->mf;
    const float bias = mf->items.biases[item], centre = (mf->mean - mf->offset) / mf->scale;
    if (!catalog->blends)
        return bias;
    return (bias - (rf_mf_knows(&mf->items, item) ? centre : 0)) / mf->deviation + rf_catalog_popularity(mf, item);
}

/* In ascending order, these have the greatest `size` first, and of equals the lowest item. */
static uint64_t key_of(uint32_t size, size_t item)
{
    return (uint64_t)(UINT32_MAX - size) << 32 | item;
}

typedef struct {
    bool *marks;
    float *lengths;
    uint64_t *keys; /* And as many to spare. */
} workspace;

static void choose_items(rf_catalog *catalog, const rf_kernels *kernels, rf_catalog_use use, workspace scratch)
{
    const rf_mf_side *side = &catalog->mf->items;
    size_t least = least_count(catalog, use, scratch.marks);
    for (size_t item = 0; item < side->ids.count; item++) {
        const float *row = rf_dense_row(&side->factors, item);
        if (side->counts[item] < least || (use.options->items && !scratch.marks[item]))
            continue;
        scratch.lengths[item] = (float)sqrt(kernels->wide_dot(row, row, side->factors.stride));
        uint32_t bits = 0; /* They order as the length does. */
        memcpy(&bits, scratch.lengths + item, sizeof bits);
        if (!use.by_cosine || scratch.lengths[item] > 0x1p-60F)
            scratch.keys[catalog->count++] = key_of(bits, item);
    }
    catalog->top = RF_MIN((size_t)use.options->top, catalog->count);
}

/* Long rows come first. They hold most of the best scores, so a search can often stop after a few panels. */
static void arrange(rf_catalog *catalog, rf_catalog_use use, workspace scratch)
{
    const rf_mf_side *side = &catalog->mf->items;
    if (use.queries >= SORTED_QUERIES && !use.by_cosine)
        rf_sort(scratch.keys, scratch.keys + catalog->count, catalog->count);
    rf_reach reach = {0, -INFINITY};
    for (size_t at = catalog->count; at-- > 0;) {
        uint32_t item = catalog->items[at] = (uint32_t)scratch.keys[at];
        float bias = catalog->biases[at] = use.by_cosine ? 0 : bias_of(catalog, item);
        catalog->rows[at] = rf_dense_row(&side->factors, item);
        catalog->scales[at] = use.by_cosine     ? 1 / scratch.lengths[item]
                              : catalog->blends ? 1 / catalog->mf->deviation
                                                : 1;
        reach.length = RF_MAX(reach.length, scratch.lengths[item] * catalog->scales[at] * rounding);
        reach.bias = RF_MAX(reach.bias, bias + fabsf(bias) * (rounding - 1));
        catalog->reaches[at / RF_PANEL] = reach;
        scratch.keys[at] = key_of(side->counts[item], item);
    }
    if (catalog->popular) {
        rf_sort(scratch.keys, scratch.keys + catalog->count, catalog->count);
        for (size_t at = 0; at < catalog->count; at++)
            catalog->popular[at] = (uint32_t)scratch.keys[at];
    }
}

rowfit_status rf_catalog_create(rf_catalog *catalog, const rowfit_context *context, const rf_mf *mf, rf_catalog_use use,
                                rowfit_error *error)
{
    size_t items = mf->items.ids.count;
    const bool by_rating = use.options->rank_by == ROWFIT_MF_RANK_BY_RATING;
    *catalog = (rf_catalog){.mf = mf,
                            .blends = !mf->options.implicit && !use.by_cosine && !by_rating,
                            .items = rf_alloc(items, sizeof *catalog->items),
                            .rows = rf_alloc(items, sizeof *catalog->rows),
                            .scales = rf_alloc(items, sizeof *catalog->scales),
                            .biases = rf_alloc(items, sizeof *catalog->biases),
                            .reaches = rf_alloc(rf_divide_up(items, RF_PANEL), sizeof *catalog->reaches),
                            .common = rf_alloc(rf_divide_up(items, 64), sizeof *catalog->common),
                            .popular = use.by_popularity ? rf_alloc(items, sizeof *catalog->popular) : NULL};
    workspace scratch = {rf_alloc(items, sizeof *scratch.marks), rf_alloc(items, sizeof *scratch.lengths),
                         rf_alloc(items, 2 * sizeof *scratch.keys)};
    bool allocated = catalog->items && catalog->rows && catalog->scales && catalog->biases && catalog->reaches &&
                     catalog->common && (catalog->popular || !use.by_popularity) && scratch.marks && scratch.lengths &&
                     scratch.keys;
    rowfit_status status = allocated ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK && by_rating && (mf->options.implicit || use.by_cosine))
        status = rf_fail(error, ROWFIT_E_OPTION, "--rank-by rating is for users' lists from a model of ratings");
    if (status == ROWFIT_OK && use.options->items)
        status = mark_wanted(context, &mf->items, use.options->items, scratch.marks, error);
    if (status == ROWFIT_OK) {
        rf_fp_mode mode = rf_fp_enter();
        choose_items(catalog, rf_kernels_for(context->isa), use, scratch);
        arrange(catalog, use, scratch);
        rf_fp_restore(mode);
    }
    if (status == ROWFIT_OK && catalog->count == 0 && use.options->min_count > 1)
        rf_say(context, ROWFIT_WARNING, "--min-count leaves no item");
    free(scratch.marks);
    free(scratch.lengths);
    free(scratch.keys);
    return status;
}

void rf_catalog_release(rf_catalog *catalog)
{
    free(catalog->items);
    free(catalog->rows);
    free(catalog->scales);
    free(catalog->biases);
    free(catalog->reaches);
    free(catalog->popular);
    free(catalog->common);
}
