#include "models/mf/best.h"

#include <math.h>

enum { GROUP = 2 * RF_LANES }; /* Lanes that are scored together. */

static size_t columns_of(const rf_search *search)
{
    return ((const rf_mf *)search->model)->items.factors.columns;
}

static float length_of(const rf_search *search, const float *factors)
{
    return (float)sqrt(rf_kernels_for(search->context->isa)->wide_dot(factors, factors, columns_of(search)));
}

static bool is_out_of_reach(rf_reach reach, float length, float floor)
{
    return length * reach.length + reach.bias < floor;
}

static float *lane_of(const rf_query_block *block, size_t columns, size_t lane)
{
    return block->tiles + lane / RF_LANES * RF_LANES * columns + lane % RF_LANES;
}

void rf_query_block_admit(rf_query_block *block, const rf_search *search, const rf_query *query, const float *factors)
{
    const size_t lane = block->active++, columns = columns_of(search);
    float *to = lane_of(block, columns, lane);
    for (size_t column = 0; column < columns; column++)
        to[column * RF_LANES] = factors[column];
    block->queries[lane] = query;
    block->lengths[lane] = length_of(search, factors);
    block->floors[lane] = -INFINITY;
}

/* The last active lane takes the place of each one whose list is final. */
static void retire(rf_query_block *block, size_t columns, rf_reach reach)
{
    for (size_t lane = block->active; lane-- > 0;) {
        if (!is_out_of_reach(reach, block->lengths[lane], block->floors[lane]))
            continue;
        const size_t last = --block->active;
        float *to = lane_of(block, columns, lane), *from = lane_of(block, columns, last);
        for (size_t column = 0; column < columns; column++)
            to[column * RF_LANES] = from[column * RF_LANES];
        block->queries[lane] = block->queries[last];
        block->lengths[lane] = block->lengths[last];
        block->floors[lane] = block->floors[last];
    }
}

static void try_panel(rf_query_block *block, const rf_search *search, size_t first, float *const *scores)
{
    const rf_item_index *index = search->index;
    const rf_kernels *kernels = rf_kernels_for(search->context->isa);
    const size_t count = RF_MIN(index->count - first, RF_PANEL), columns = columns_of(search);
    for (size_t base = 0; base < block->active; base += GROUP) {
        const size_t used = RF_MIN(block->active - base, GROUP), tiles = rf_divide_up(used, RF_LANES);
        uint32_t reaching[RF_PANEL], mask = UINT32_MAX >> (GROUP - used);
        kernels->tile_products(index->rows + first, count, columns, lane_of(block, columns, base), tiles, scores);
        kernels->lanes_reaching(scores, index->scales + first, index->biases + first, count, tiles * RF_LANES,
                                block->floors + base, reaching);
        for (size_t i = 0; i < count; i++) {
            for (uint32_t lanes = reaching[i] & mask; lanes; lanes &= lanes - 1) {
                const size_t lane = (size_t)__builtin_ctz(lanes);
                rf_query_offer(block->queries[base + lane], (rf_scored_item){index->items[first + i], scores[i][lane]});
                block->floors[base + lane] = rf_query_floor(block->queries[base + lane]);
            }
        }
    }
}

void rf_query_block_search(rf_query_block *block, const rf_search *search, bool may_abandon)
{
    const rf_item_index *index = search->index;
    _Alignas(RF_CACHE_LINE) float room[RF_PANEL][GROUP];
    float *scores[RF_PANEL];
    for (size_t i = 0; i < RF_PANEL; i++)
        scores[i] = room[i];
    for (size_t at = 0; at < index->count && block->active > 0 && !rf_abandons(search->context, may_abandon);
         at += RF_PANEL) {
        retire(block, columns_of(search), index->reaches[at / RF_PANEL]);
        try_panel(block, search, at, scores);
    }
    block->active = 0;
}

/* Items that wait to be scored together. */
typedef struct {
    const rf_search *search;
    const rf_query *query;
    const float *factors;
    size_t count;
    uint32_t items[RF_PANEL];
    const float *rows[RF_PANEL];
    rf_item_terms terms[RF_PANEL];
} shortlist;

static void score_shortlist(shortlist *own)
{
    float products[RF_PANEL];
    rf_kernels_for(own->search->context->isa)
        ->dot_chains(own->factors, own->rows, columns_of(own->search), own->count, products);
    for (size_t i = 0; i < own->count; i++)
        rf_query_offer(own->query,
                       (rf_scored_item){own->items[i], fmaf(products[i], own->terms[i].scale, own->terms[i].bias)});
    own->count = 0;
}

static void add_to_shortlist(shortlist *own, uint32_t item, rf_item_terms terms)
{
    own->items[own->count] = item;
    own->rows[own->count] = rf_dense_row(&((const rf_mf *)own->search->model)->items.factors, item);
    own->terms[own->count++] = terms;
    if (own->count == RF_PANEL)
        score_shortlist(own);
}

void rf_best_by_bounds(const rf_search *search, const rf_query *query, const float *factors, int16_t *rounded)
{
    enum { WORTH_SCORING = 8 };
    const rf_item_index *index = search->index;
    const rf_kernels *kernels = rf_kernels_for(search->context->isa);
    shortlist waiting = {search, query, .factors = factors};
    rf_int16_query own;
    own.values = rounded;
    rf_int16_query_set(&own, &index->rounded, kernels, factors);

    for (size_t first = 0; first < index->count; first += RF_PANEL) {
        const size_t count = RF_MIN(index->count - first, RF_PANEL);
        const float floor = rf_query_floor(query);
        if (is_out_of_reach(index->reaches[first / RF_PANEL], (float)own.length, floor))
            break;
        double bounds[RF_PANEL];
        uint32_t reaching = 0;
        rf_int8_rows_bound(&index->rounded, kernels, &own, (rf_range){first, first + count}, bounds);
        /* Rounding keeps the order of a bound and its score. */
        for (size_t i = 0; i < count; i++) {
            bounds[i] = bounds[i] * index->scales[first + i] + index->biases[first + i];
            reaching |= (float)bounds[i] >= floor;
        }
        for (size_t i = 0, at = first; reaching && i < count; i++, at++)
            if ((float)bounds[i] >= floor && !rf_query_leaves_out(query, index->items[at]))
                add_to_shortlist(&waiting, index->items[at], (rf_item_terms){index->scales[at], index->biases[at]});
        if (waiting.count >= WORTH_SCORING)
            score_shortlist(&waiting);
    }
    score_shortlist(&waiting);
}

void rf_best_by_scan(const rf_search *search, const rf_query *query, const float *factors)
{
    const rowfit_candidates *candidates = search->candidates;
    const uint32_t *end = candidates->items + (query->needs_rare ? candidates->count : candidates->preferred);
    shortlist waiting = {search, query, .factors = factors};
    for (const uint32_t *item = candidates->items; item < end; item++) {
        const rf_item_terms terms =
            rf_query_leaves_out(query, *item) ? (rf_item_terms){0} : rf_item_terms_of(search, *item);
        if (terms.scale > 0)
            add_to_shortlist(&waiting, *item, terms);
    }
    score_shortlist(&waiting);
}
