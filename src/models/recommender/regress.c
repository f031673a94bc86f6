#include "models/recommender/regress.h"

#include "base/sort.h"
#include "base/threads.h"

enum {
    SWEEPS = 2,
    PIECE_ITEMS = 16,
    FEWEST_SAMPLED = 128, /* Users of a typical neighbour. */
    SAMPLE_SPREAD = 8,    /* No neighbour has more than so many times those. */
    PAIRS_PER_ITEM = 128, /* They take about as long as its regression. */
};

/* What the target's users add up to for another item: by their weights in the regression, and in RP3beta. */
typedef struct {
    float product, walk;
} overlap;

typedef struct {
    const rf_term *users;
    size_t count; /* Of the sample. */
    float scale;  /* All users, over those. */
    float product, ridge, inverse;
} neighbor;

/* For one thread. The overlaps and the predictions are 0 between items. */
typedef struct {
    overlap *overlaps;
    float *predictions;
    uint64_t *keys;
    neighbor *neighbors;
} workspace;

typedef struct {
    const rowfit_context *context;
    const rf_pairs_matrix *pairs;
    bool may_abandon;
    size_t most, sampled;
    float penalty;
    rf_range items;
    float *inverse_roots; /* Of each column's users. */
    rf_link *slots;       /* `most` for each of the items. */
    uint32_t *counts;     /* Of the links, for all items of all processes. */
    workspace *workspaces;
} regression;

static size_t users_of(const rf_pairs_matrix *pairs, size_t item)
{
    return pairs->column_starts[item + 1] - pairs->column_starts[item];
}

/* Leaves in `keys` each item that shares a user with the target, which is one of them, and returns their count. */
static size_t find_overlaps(const rf_pairs_matrix *pairs, size_t target, const workspace *own)
{
    overlap *restrict overlaps = own->overlaps;
    uint64_t *restrict keys = own->keys;
    const rf_term *begin = pairs->columns + pairs->column_starts[target], *end = begin + users_of(pairs, target);
    const bool is_dense = (size_t)(end - begin) * pairs->count > pairs->items * pairs->users;
    size_t count = 0;
    for (const rf_term *user = begin; user < end; user++) {
        const float product = user->value, walk = product * pairs->walk_factors[user->row];
        const rf_term *term = pairs->rows + pairs->row_starts[user->row],
                      *last = pairs->rows + pairs->row_starts[user->row + 1];
        if (user + 2 < end) {
            __builtin_prefetch(pairs->rows + pairs->row_starts[user[2].row]);
            __builtin_prefetch(pairs->rows + pairs->row_starts[user[2].row] + RF_CACHE_LINE / sizeof *term);
        }
        for (; is_dense && term < last; term++) {
            const overlap sum = overlaps[term->row];
            overlaps[term->row] = (overlap){sum.product + product * term->value, sum.walk + walk * term->value};
        }
        for (; term < last; term++) {
            const overlap sum = overlaps[term->row];
            keys[count] = term->row;
            count += sum.product == 0;
            overlaps[term->row] = (overlap){sum.product + product * term->value, sum.walk + walk * term->value};
        }
    }
    for (size_t item = 0; is_dense && item < pairs->items; item++) {
        keys[count] = item;
        count += overlaps[item].product > 0;
    }
    return count;
}

/* Writes the target's neighbours, best first, and returns their count. */
static size_t choose_neighbors(const regression *job, size_t target, const workspace *own, rf_link *links)
{
    const size_t found = find_overlaps(job->pairs, target, own);
    uint64_t *keys = own->keys + job->pairs->items + 1;
    size_t count = 0;
    for (size_t i = 0; i < found; i++) {
        const uint32_t item = (uint32_t)own->keys[i];
        keys[count] = rf_score_key(own->overlaps[item].walk * job->inverse_roots[item], item);
        count += item != target;
    }
    const size_t kept = count - rf_sort_greatest(keys, keys + count, count, job->most);
    for (size_t i = 0; i < kept; i++) {
        const uint32_t item = rf_number_of_key(keys[count - 1 - i]);
        links[i] = (rf_link){item, 0, own->overlaps[item].walk * job->inverse_roots[item]};
        own->neighbors[i].product = own->overlaps[item].product;
    }
    for (size_t i = 0; i < found; i++)
        own->overlaps[own->keys[i]] = (overlap){0};
    return kept;
}

/* The products of the neighbours with each other come from a sample of the users, where they have many. All columns
 * are cut at the same fraction, so that their samples are of the same users. */
static void sample_neighbors(const regression *job, const rf_link *links, size_t count, neighbor *neighbors)
{
    const rf_pairs_matrix *pairs = job->pairs;
    size_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += (size_t)(63 - __builtin_clzll(users_of(pairs, links[i].item)));
    unsigned halvings = 0;
    while (((size_t)1 << (bits / count)) > job->sampled << halvings)
        halvings++;
    for (size_t i = 0; i < count; i++) {
        const uint32_t item = links[i].item;
        const size_t all = users_of(pairs, item),
                     taken = RF_MIN(((all - 1) >> halvings) + 1, SAMPLE_SPREAD * job->sampled);
        const float ridge = job->penalty / job->inverse_roots[item];
        neighbors[i] = (neighbor){
            pairs->columns + pairs->column_starts[item], taken, (float)all / (float)taken, neighbors[i].product, ridge,
            1 / (pairs->squares[item] + ridge)};
        __builtin_prefetch(neighbors[i].users);
    }
}

/* Coordinate descent from zero, with no weight below zero. */
static void descend(const rf_kernels *kernels, const workspace *own, rf_link *links, size_t count)
{
    size_t walked = 0, reach = 0;
    for (size_t sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t i = 0; i < count; i++) {
            const neighbor *other = own->neighbors + i;
            const float explained = other->scale * kernels->dot_terms(other->users, other->count, own->predictions);
            const float step = (other->product - explained - other->ridge * links[i].ease) * other->inverse;
            const float weight = RF_MIN(RF_MAX(links[i].ease + step, 0), RF_GREATEST_FACTOR);
            if (weight != links[i].ease)
                kernels->scatter_terms(other->users, other->count, weight - links[i].ease, own->predictions);
            links[i].ease = weight;
        }
    }
    for (const neighbor *other = own->neighbors; other < own->neighbors + count; other++) {
        walked += other->count;
        reach = RF_MAX(reach, other->users[other->count - 1].row + (size_t)1);
    }
    if (walked * RF_LANES > reach) {
        memset(own->predictions, 0, reach * sizeof *own->predictions);
        return;
    }
    for (const neighbor *other = own->neighbors; other < own->neighbors + count; other++)
        for (size_t i = 0; i < other->count; i++)
            own->predictions[other->users[i].row] = 0;
}

static void fit_piece(void *argument, size_t piece, size_t worker)
{
    const regression *job = argument;
    const workspace *own = job->workspaces + worker;
    const size_t first = job->items.begin + piece * PIECE_ITEMS;
    for (size_t item = first; item < RF_MIN(first + PIECE_ITEMS, job->items.end); item++) {
        rf_link *links = job->slots + (item - job->items.begin) * job->most;
        const size_t count = rf_abandons(job->context, job->may_abandon) ? 0 : choose_neighbors(job, item, own, links);
        job->counts[item] = (uint32_t)count;
        if (count == 0)
            continue;
        sample_neighbors(job, links, count, own->neighbors);
        descend(rf_kernels_for(job->context->isa), own, links, count);
    }
}

static size_t cost_before(const rf_pairs_matrix *pairs, size_t item)
{
    return pairs->column_starts[item] + PAIRS_PER_ITEM * item;
}

static size_t part_start(const rf_pairs_matrix *pairs, rf_range items, size_t part, size_t parts)
{
    const size_t least = cost_before(pairs, items.begin);
    const size_t wanted = least + rf_portion(cost_before(pairs, items.end) - least, part, parts);
    while (items.begin < items.end) {
        const size_t middle = items.begin + (items.end - items.begin) / 2;
        items =
            cost_before(pairs, middle) < wanted ? (rf_range){middle + 1, items.end} : (rf_range){items.begin, middle};
    }
    return items.begin;
}

rf_range rf_regress_part(const rf_pairs_matrix *pairs, rf_range items, size_t part, size_t parts)
{
    return (rf_range){part_start(pairs, items, part, parts), part_start(pairs, items, part + 1, parts)};
}

static rowfit_status fit_own_items(regression *job, rowfit_error *error)
{
    const rf_pairs_matrix *pairs = job->pairs;
    const size_t pieces = rf_divide_up(job->items.end - job->items.begin, PIECE_ITEMS);
    const size_t threads = rf_threads_for(job->context, pieces, 2);
    bool has_memory = (job->workspaces = rf_alloc(threads, sizeof *job->workspaces)) != NULL;
    for (workspace *own = job->workspaces; has_memory && own < job->workspaces + threads; own++) {
        *own =
            (workspace){rf_alloc(pairs->items, sizeof *own->overlaps), rf_alloc(pairs->users, sizeof *own->predictions),
                        rf_alloc(pairs->items + 1, 3 * sizeof *own->keys), rf_alloc(job->most, sizeof *own->neighbors)};
        has_memory = own->overlaps && own->predictions && own->keys && own->neighbors;
    }
    for (size_t item = 0; item < pairs->items; item++)
        job->inverse_roots[item] = 1 / sqrtf((float)RF_MAX(users_of(pairs, item), 1));
    if (has_memory)
        rf_parallel(threads, pieces, fit_piece, job);
    for (workspace *own = job->workspaces; job->workspaces && own < job->workspaces + threads; own++) {
        free(own->overlaps);
        free(own->predictions);
        free(own->keys);
        free(own->neighbors);
    }
    free(job->workspaces);
    return !has_memory                                   ? rf_out_of_memory(error)
           : rf_abandons(job->context, job->may_abandon) ? rf_cancelled(error)
                                                         : ROWFIT_OK;
}

/* Moves this process's links down from their slots, and gets those of the others. */
static rowfit_status collect(rf_links *links, const regression *job, rf_range items, rowfit_error *error)
{
    const rf_range own = job->items;
    const rowfit_status status =
        rf_spread_own(job->context, job->counts + items.begin, sizeof *job->counts, own.end - own.begin, error);
    if (status != ROWFIT_OK)
        return status;
    uint64_t *starts = links->starts;
    for (size_t item = items.begin; item < items.end; item++)
        starts[item + 1] = starts[item] + job->counts[item];
    for (size_t item = own.begin; item < own.end; item++)
        memmove(links->links + starts[item], job->slots + (item - own.begin) * job->most,
                job->counts[item] * sizeof *job->slots);
    return rf_spread_own(job->context, links->links + starts[items.begin], sizeof *job->slots,
                         starts[own.end] - starts[own.begin], error);
}

rowfit_status rf_regress(rf_links *links, const rowfit_context *context, const rf_pairs_matrix *pairs,
                         const rowfit_recommender_options *options, rf_range items, bool may_abandon,
                         rowfit_error *error)
{
    const size_t most = RF_MIN((size_t)options->neighbors, pairs->items), done = links->starts[items.begin];
    regression job = {context,
                      pairs,
                      may_abandon,
                      most,
                      RF_MAX(pairs->count / pairs->items / SAMPLE_SPREAD, FEWEST_SAMPLED),
                      (float)(options->l2 * sqrt((double)pairs->count / (double)RF_MAX(pairs->users, 1))),
                      rf_regress_part(pairs, items, rf_rank(context), rf_processes(context)),
                      rf_alloc(pairs->items, sizeof *job.inverse_roots),
                      .counts = rf_alloc(pairs->items, sizeof *job.counts)};
    rowfit_status status = job.inverse_roots && job.counts &&
                                   rf_reserve(&links->links, &links->capacity,
                                              done + (items.end - items.begin) * most + 1, sizeof *links->links)
                               ? ROWFIT_OK
                               : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        job.slots = links->links + done + (job.items.begin - items.begin) * most;
        status = fit_own_items(&job, error);
    }
    if (status == ROWFIT_OK)
        status = collect(links, &job, items, error);
    free(job.inverse_roots);
    free(job.counts);
    return status;
}
