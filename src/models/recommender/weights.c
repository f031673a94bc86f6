#include "models/recommender/weights.h"

#include "base/sort.h"
#include "base/threads.h"

/* A popular item is the neighbour of most others. Its row keeps its greatest weights: this times `neighbors`. */
enum { ROW_SPREAD = 2, LINKS_PER_THREAD = 1 << 18, MOST_PARTS = 16 };

static const double pruning_power = -0.2; /* Of the target's users. */

typedef struct {
    rf_recommender *model;
    const rf_links *links;
    size_t items, parts;
    float ease_factor, walk_factor, latent_factor;
    uint64_t *next;   /* For each part of the targets, and each row. */
    float *penalties; /* For each target. */
    uint32_t *kept;   /* For each row. */
} transposing;

static rf_range part_of(const transposing *job, size_t part)
{
    return (rf_range){rf_portion(job->items, part, job->parts), rf_portion(job->items, part + 1, job->parts)};
}

static float weight_of(const transposing *job, size_t at)
{
    const rf_link link = job->links->links[at];
    const float weight = job->ease_factor * link.ease + job->walk_factor * link.walk;
    return job->latent_factor > 0 ? weight + job->latent_factor * job->links->latent[at] : weight;
}

/* The other weights are scaled to the total of EASE's. */
static void set_factors(transposing *job)
{
    const double rp3 = job->model->options.rp3_blend, als = job->model->options.als_blend;
    const rf_links *links = job->links;
    double ease = 0, walk = 0, latent = 0;
    for (size_t at = 0; rp3 + als > 0 && at < links->starts[job->items]; at++) {
        ease += links->links[at].ease, walk += links->links[at].walk;
        latent += als > 0 ? links->latent[at] : 0;
    }
    job->ease_factor = (float)((1 - als) * (1 - rp3));
    job->walk_factor = walk > 0 ? (float)((1 - als) * rp3 * ease / walk) : 0;
    job->latent_factor = latent > 0 ? (float)RF_MIN(als * ease / latent, RF_GREATEST_FACTOR) : 0;
}

static void count_part(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const transposing *job = argument;
    const rf_range targets = part_of(job, part);
    const rf_link *links = job->links->links;
    uint64_t *counts = job->next + part * job->items;
    for (size_t at = job->links->starts[targets.begin], end = job->links->starts[targets.end]; at < end; at++)
        counts[links[at].item] += weight_of(job, at) > 0;
    for (size_t target = targets.begin; target < targets.end; target++)
        job->penalties[target] = (float)rf_exp(pruning_power * rf_log(RF_MAX(job->model->counts[target], 1)));
}

static void place_part(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const transposing *job = argument;
    const rf_range targets = part_of(job, part);
    uint64_t *next = job->next + part * job->items;
    for (size_t target = targets.begin; target < targets.end; target++) {
        for (size_t at = job->links->starts[target], end = job->links->starts[target + 1]; at < end; at++) {
            const rf_link link = job->links->links[at];
            const float weight = weight_of(job, at);
            if (weight > 0) {
                job->model->targets[next[link.item]] = (uint32_t)target;
                job->model->weights[next[link.item]++] = RF_MIN(weight, RF_GREATEST_FACTOR);
            }
        }
    }
}

static rowfit_status prune_part(void *argument, size_t part, rowfit_error *error)
{
    const transposing *job = argument;
    const rf_recommender *model = job->model;
    const size_t most = ROW_SPREAD * (size_t)model->options.neighbors;
    uint64_t *keys = rf_alloc_aligned(job->items, 2 * sizeof *keys);
    if (!keys)
        return rf_out_of_memory(error);
    for (size_t row = part; row < job->items; row += job->parts) {
        const size_t count = model->starts[row + 1] - model->starts[row];
        uint32_t *targets = model->targets + model->starts[row];
        float *weights = model->weights + model->starts[row];
        job->kept[row] = (uint32_t)RF_MIN(count, most);
        if (count <= most)
            continue;
        for (size_t i = 0; i < count; i++)
            keys[i] = rf_score_key(weights[i] * job->penalties[targets[i]], targets[i]);
        const uint64_t least = keys[rf_sort_greatest(keys, keys + count, count, most)];
        for (size_t i = 0, kept = 0; i < count; i++) {
            targets[kept] = targets[i];
            weights[kept] = weights[i];
            kept += rf_score_key(weights[i] * job->penalties[targets[i]], targets[i]) >= least;
        }
    }
    free(keys);
    return ROWFIT_OK;
}

static void close_gaps(const transposing *job)
{
    rf_recommender *model = job->model;
    size_t total = 0;
    for (size_t row = 0; row < job->items; row++) {
        memmove(model->targets + total, model->targets + model->starts[row], job->kept[row] * sizeof *model->targets);
        memmove(model->weights + total, model->weights + model->starts[row], job->kept[row] * sizeof *model->weights);
        model->starts[row] = total;
        total += job->kept[row];
    }
    model->starts[job->items] = total;
}

static rowfit_status transpose(transposing *job, rowfit_error *error)
{
    rf_recommender *model = job->model;
    set_factors(job);
    rf_parallel(job->parts, job->parts, count_part, job);
    rf_part_counts_to_places(job->next, job->parts, job->items, job->items, model->starts);
    const size_t count = model->starts[job->items];
    free(model->targets);
    free(model->weights);
    model->targets = rf_alloc(count, sizeof *model->targets);
    model->weights = rf_alloc(count, sizeof *model->weights);
    if (!model->targets || !model->weights)
        return rf_out_of_memory(error);
    rf_parallel(job->parts, job->parts, place_part, job);
    const rowfit_status status = rf_parallel_try(job->parts, job->parts, prune_part, job, error);
    if (status == ROWFIT_OK)
        close_gaps(job);
    return status;
}

rowfit_status rf_recommender_set_weights(rf_recommender *model, const rowfit_context *context, const rf_links *links,
                                         rowfit_error *error)
{
    const size_t items = model->items.count;
    const size_t parts = RF_MIN(rf_threads_for(context, links->starts[items], LINKS_PER_THREAD), MOST_PARTS);
    transposing job = {model,
                       links,
                       items,
                       parts,
                       .next = rf_alloc(parts * items, sizeof *job.next),
                       rf_alloc(items, sizeof *job.penalties),
                       rf_alloc(items, sizeof *job.kept)};
    const rowfit_status status =
        job.next && job.penalties && job.kept ? transpose(&job, error) : rf_out_of_memory(error);
    free(job.next);
    free(job.penalties);
    free(job.kept);
    return status;
}
