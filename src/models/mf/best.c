#include "models/mf/best.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/kernels.h"

enum {
    GROUP = 2 * RF_LANES, /* Lanes that are scored together. */
    MOST_LANES = 256,
    BLOCK_BYTES = 2 << 20,   /* A block narrows, down to one vector, to stay within this. */
    BATCH_CHOICES = 1 << 16, /* Results held between two hand-overs. */
    THREAD_PRODUCTS = 1 << 22,
};

/* One thread's block. Lanes below `active` hold the queries that may still find a better item. */
typedef struct {
    float *tiles; /* For each RF_LANES lanes and each factor, a vector. */
    float *factors;
    uint64_t *left_out;
    size_t active;
    float floors[MOST_LANES], lengths[MOST_LANES];
    uint32_t queries[MOST_LANES];
    _Alignas(RF_CACHE_LINE) float scores[RF_PANEL][GROUP];
} block;

typedef struct {
    const rowfit_context *context;
    const rf_search *search;
    const rf_kernels *kernels;
    bool may_abandon;
    size_t threads, columns, stride, words, top;
    size_t width, batch; /* Queries in a block, and between two hand-overs. */
    block *blocks;
    rf_range under_way;
    rf_choice *choices; /* `top` for each query of the batch. */
    rf_answer *answers;
} ranking;

static inline bool is_worse(rf_choice a, rf_choice b)
{
    return (a.score < b.score) | ((a.score == b.score) & (a.item > b.item));
}

/* Puts `added` in place of the root of a heap whose root is its worst. */
static inline void replace_worst(rf_choice *heap, size_t count, rf_choice added)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], added))
            break;
        heap[at] = heap[child];
    }
    heap[at] = added;
}

/* Leaves the best first, and returns how many places were filled. */
static size_t sort_heap(rf_choice *heap, size_t count)
{
    size_t found = 0;
    for (; count > 0; count--) {
        rf_choice worst = heap[0];
        replace_worst(heap, count - 1, heap[count - 1]);
        heap[count - 1] = worst;
        found += worst.item != RF_ABSENT;
    }
    return found;
}

static inline bool is_left_out(const uint64_t *bits, uint32_t item)
{
    return bits[item / 64] >> item % 64 & 1;
}

static size_t choose_popular(const rf_catalog *catalog, const uint64_t *left_out, rf_choice *choices)
{
    size_t count = 0;
    for (size_t at = 0; at < catalog->count && count < catalog->top; at++)
        if (!is_left_out(left_out, catalog->popular[at]))
            choices[count++] = (rf_choice){catalog->popular[at], 0};
    return count;
}

static float *lane_of(const ranking *job, const block *own, size_t lane)
{
    return own->tiles + lane / RF_LANES * RF_LANES * job->columns + lane % RF_LANES;
}

static void admit(const ranking *job, block *own, size_t query, rf_choice *heap)
{
    size_t lane = own->active++;
    float *to = lane_of(job, own, lane);
    for (size_t column = 0; column < job->columns; column++)
        to[column * RF_LANES] = own->factors[column];
    own->queries[lane] = (uint32_t)query;
    own->lengths[lane] = (float)sqrt(job->kernels->wide_dot(own->factors, own->factors, job->stride));
    own->floors[lane] = -INFINITY;
    for (size_t i = 0; i < job->top; i++)
        heap[i] = (rf_choice){RF_ABSENT, -INFINITY};
}

/* The last active lane takes the place of each one whose list is final. */
static void retire(const ranking *job, block *own, rf_reach reach)
{
    for (size_t lane = own->active; lane-- > 0;) {
        if (own->lengths[lane] * reach.length + reach.bias >= own->floors[lane])
            continue;
        size_t last = --own->active;
        float *to = lane_of(job, own, lane), *from = lane_of(job, own, last);
        for (size_t column = 0; column < job->columns; column++)
            to[column * RF_LANES] = from[column * RF_LANES];
        own->queries[lane] = own->queries[last];
        own->lengths[lane] = own->lengths[last];
        own->floors[lane] = own->floors[last];
    }
}

static void try_panel(const ranking *job, block *own, size_t first, rf_choice *heaps)
{
    const rf_catalog *catalog = job->search->catalog;
    size_t count = RF_MIN(catalog->count - first, RF_PANEL);
    float *scores[RF_PANEL];
    for (size_t i = 0; i < RF_PANEL; i++)
        scores[i] = own->scores[i];
    for (size_t base = 0; base < own->active; base += GROUP) {
        size_t used = RF_MIN(own->active - base, GROUP), tiles = rf_divide_up(used, RF_LANES);
        uint32_t reaching[RF_PANEL], mask = UINT32_MAX >> (GROUP - used);
        job->kernels->tile_products(catalog->rows + first, count, job->columns, lane_of(job, own, base), tiles, scores);
        job->kernels->lanes_reaching(scores, catalog->scales + first, catalog->biases + first, count, tiles * RF_LANES,
                                     own->floors + base, reaching);
        for (size_t i = 0; i < count; i++) {
            for (uint32_t lanes = reaching[i] & mask; lanes; lanes &= lanes - 1) {
                size_t lane = (size_t)__builtin_ctz(lanes), query = own->queries[base + lane];
                rf_choice found = {catalog->items[first + i], scores[i][lane]}, *heap = heaps + query * job->top;
                if (is_left_out(own->left_out + query * job->words, found.item) || !is_worse(heap[0], found))
                    continue;
                replace_worst(heap, job->top, found);
                own->floors[base + lane] = heap[0].score;
            }
        }
    }
}

static void rank_block(void *argument, size_t piece, size_t worker)
{
    const ranking *job = argument;
    const rf_catalog *catalog = job->search->catalog;
    block *own = job->blocks + worker;
    size_t first = job->under_way.begin + piece * job->width, count = RF_MIN(job->under_way.end - first, job->width);
    rf_answer *answers = job->answers + piece * job->width;
    rf_choice *heaps = job->choices + piece * job->width * job->top;
    float biases[MOST_LANES];
    own->active = 0;
    for (size_t i = 0; i < count; i++) {
        rf_query query = {.factors = memset(own->factors, 0, job->stride * sizeof(float)),
                          .left_out = memset(own->left_out + i * job->words, 0, job->words * sizeof(uint64_t))};
        rf_choice *heap = heaps + i * job->top;
        job->search->ask(job->search->job, first + i, worker, &query);
        rf_catalog_leave_out_rare(catalog, query.left_out);
        answers[i] = (rf_answer){heap, 0, query.by_popularity};
        biases[i] = query.bias;
        if (query.by_popularity)
            answers[i].count = choose_popular(catalog, query.left_out, heap);
        else
            admit(job, own, i, heap);
    }
    for (size_t at = 0; at < catalog->count && own->active > 0 && !rf_abandons(job->context, job->may_abandon);
         at += RF_PANEL) {
        retire(job, own, catalog->reaches[at / RF_PANEL]);
        try_panel(job, own, at, heaps);
    }
    for (size_t i = 0; i < count; i++) {
        rf_choice *choices = heaps + i * job->top;
        if (!answers[i].by_popularity)
            answers[i].count = sort_heap(choices, job->top);
        for (size_t at = 0; job->search->rescore && at < answers[i].count; at++)
            choices[at].score = job->search->rescore(catalog, choices[at], answers[i].by_popularity, biases[i]);
    }
}

size_t rf_best_threads(const rowfit_context *context, const rf_mf *mf, size_t queries)
{
    size_t products = RF_MAX(mf->items.ids.count, 1) * mf->items.factors.stride;
    return rf_threads_for(context, queries, RF_MAX(THREAD_PRODUCTS / products, RF_LANES));
}

static rowfit_status allocate(ranking *job, rowfit_error *error)
{
    size_t queries = job->search->queries;
    size_t lane_bytes = job->words * sizeof(uint64_t) + job->columns * sizeof(float) + job->top * sizeof(rf_choice);
    size_t lanes = RF_MIN(RF_MIN(BLOCK_BYTES / lane_bytes, MOST_LANES), rf_divide_up(queries, job->threads));
    job->width = RF_MAX(rf_divide_up(lanes, RF_LANES), 1) * RF_LANES;
    job->batch =
        job->width * job->threads * rf_divide_up(BATCH_CHOICES, job->width * job->threads * RF_MAX(job->top, 1));
    job->batch = RF_MIN(job->batch, queries);
    double bytes = (double)job->threads * (double)job->width * (double)lane_bytes;
    rowfit_status status = rf_memory_check(job->context, bytes, "ranking", error);
    if (status != ROWFIT_OK)
        return status;
    job->blocks = rf_alloc_aligned(job->threads, sizeof *job->blocks);
    job->choices = rf_alloc(job->batch * job->top, sizeof *job->choices);
    job->answers = rf_alloc(job->batch, sizeof *job->answers);
    bool allocated = job->blocks && job->choices && job->answers;
    for (block *own = job->blocks; job->blocks && own < job->blocks + job->threads; own++) {
        *own = (block){.tiles = rf_alloc_aligned(job->width * job->columns, sizeof *own->tiles),
                       .factors = rf_alloc_aligned(job->stride, sizeof *own->factors),
                       .left_out = rf_alloc_aligned(job->width * job->words, sizeof *own->left_out)};
        allocated &= own->tiles && own->factors && own->left_out;
        if (own->tiles) /* Idle lanes are scored too. */
            memset(own->tiles, 0, job->width * job->columns * sizeof *own->tiles);
    }
    return allocated ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_best_items(const rowfit_context *context, const rf_search *search, bool may_abandon,
                            rowfit_error *error)
{
    const rf_dense *items = &search->catalog->mf->items.factors;
    ranking job = {.context = context,
                   .search = search,
                   .kernels = rf_kernels_for(context->isa),
                   .may_abandon = may_abandon,
                   .threads = rf_best_threads(context, search->catalog->mf, search->queries),
                   .columns = items->columns,
                   .stride = items->stride,
                   .words = rf_divide_up(items->rows, 64),
                   .top = search->catalog->top};
    rowfit_status status = allocate(&job, error);
    for (size_t first = 0; first < search->queries && status == ROWFIT_OK; first += job.batch) {
        job.under_way = (rf_range){first, RF_MIN(first + job.batch, search->queries)};
        rf_parallel(job.threads, rf_divide_up(job.under_way.end - first, job.width), rank_block, &job);
        for (size_t index = first; index < job.under_way.end && status == ROWFIT_OK; index++)
            if (rf_abandons(context, may_abandon) ||
                !search->receive(search->job, index, job.answers + (index - first)))
                status = rf_cancelled(error);
    }
    for (block *own = job.blocks; job.blocks && own < job.blocks + job.threads; own++) {
        free(own->tiles);
        free(own->factors);
        free(own->left_out);
    }
    free(job.blocks);
    free(job.choices);
    free(job.answers);
    return status;
}
