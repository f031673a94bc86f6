#include "models/kmeans/tree.h"

#include <string.h>

#include "base/sort.h"
#include "base/threads.h"
#include "models/kmeans/sample.h"
#include "models/kmeans/seed.h"

enum {
    MOST_CHILDREN = 256,
    FEW_CLUSTERS = 32,      /* So many are found in one level. */
    SAMPLE_PER_CHILD = 256, /* Rows that a node's iterations see. The rest are assigned afterwards. */
    COPIES_IN_MEMORY = 16,  /* The part of the memory for copies of those others, on all threads. */
    NODES_PER_THREAD = 32,  /* Between two reports. */
};

typedef struct {
    size_t first, leaves; /* The clusters that it will end as. */
    rf_range rows;        /* This process's, in `order`. */
    size_t first_child;
} node;

typedef struct {
    const rf_tree *tree;
    uint64_t *order;  /* The included rows. They ascend within each node. */
    uint32_t *labels; /* For each place there, the child of its node. */
    size_t levels;    /* Still to be split, with this one. */
    node *nodes, *children;
    const rowfit_context *context; /* For a node's work. */
} level;

/* The least count of children that reaches so many leaves in so many levels. */
static size_t children_for(size_t leaves, size_t levels)
{
    for (size_t children = levels > 1 ? 1 : leaves;; children++) {
        size_t reached = 1;
        for (size_t i = 0; i < levels; i++)
            reached *= children;
        if (reached >= leaves)
            return children;
    }
}

static size_t levels_for(size_t clusters)
{
    return clusters <= FEW_CLUSTERS ? 1 : clusters <= MOST_CHILDREN * MOST_CHILDREN ? 2 : 3;
}

/* The most rows of a node that are copied at once. */
static size_t rows_at_once(const rf_space *space)
{
    const rf_array *array = &space->rows.array;
    const size_t cells = (size_t)space->context->options.max_memory / sizeof(float) / COPIES_IN_MEMORY /
                         (size_t)space->context->options.threads;
    return rf_portion(array->rows, cells, rf_array_cells(array) + 2 * array->rows + 1) + 1;
}

double rf_tree_memory(const rf_space *space, size_t clusters)
{
    const rf_array *array = &space->rows.array;
    const double children = (double)children_for(clusters, levels_for(clusters)), rows = (double)array->rows;
    const double row_bytes = (double)rf_array_cells(array) / RF_MAX(rows, 1) * (array->sparse ? 16 : 5) + 128;
    const double of_node =
        RF_MIN(2 * rows / children, RF_MAX(children * SAMPLE_PER_CHILD, (double)rows_at_once(space)));
    const double copied = RF_MAX(children * SAMPLE_PER_CHILD, of_node * (double)space->context->options.threads);
    return RF_MIN(copied, rows) * row_bytes + rows * (2 * sizeof(uint64_t) + 2 * sizeof(uint32_t) + sizeof(double));
}

static rowfit_status iterate(const level *job, const node *own, rf_lloyd *lloyd, rowfit_error *error)
{
    const rf_tree *tree = job->tree;
    const size_t count = lloyd->centroids.count;
    const uint64_t seed =
        rf_random_below((rf_stream){tree->seed, RF_DRAW_TREE_NODES, own->first}, (uint32_t)job->levels, UINT64_MAX);
    rf_feature_rows start = {0};
    rowfit_status status = rf_seed(lloyd->space, tree->seeds_randomly ? RF_SEED_RANDOM : RF_SEED_ROUNDS, seed,
                                   tree->restart, count, &start, error);
    if (status == ROWFIT_OK)
        status = rf_lloyd_begin(lloyd, &start, error);
    rf_convergence run = {0};
    for (bool has_ended = false; !has_ended && status == ROWFIT_OK;) {
        size_t moved = 0;
        double objective = 0;
        status = rf_lloyd_iterate(lloyd, &moved, error);
        if (status == ROWFIT_OK)
            status = rf_sums_objective(&lloyd->sums, &lloyd->centroids, &objective, error);
        has_ended = rf_lloyd_has_ended(lloyd, &run, tree->stopping, moved, objective);
    }
    rf_lloyd_drop_search(lloyd);
    rf_feature_rows_release(&start);
    return status;
}

static rowfit_status assign_root(const level *job, const node *own, const rf_centroids *centroids, rowfit_error *error)
{
    const rf_space *whole = job->tree->space;
    uint32_t *labels = rf_alloc(whole->rows.array.rows, sizeof *labels);
    const rowfit_status status =
        labels ? rf_kmeans_search_once(whole, centroids, labels, error) : rf_out_of_memory(error);
    for (size_t at = own->rows.begin; at < own->rows.end && status == ROWFIT_OK; at++)
        job->labels[at] = labels[job->order[at]];
    free(labels);
    return status;
}

/* Gives each of a node's rows the nearest of the centroids. */
static rowfit_status assign_all(const level *job, const node *own, const rf_centroids *centroids, rowfit_error *error)
{
    const rf_space *whole = job->tree->space;
    if (own->leaves == job->tree->clusters && job->context == whole->context)
        return assign_root(job, own, centroids, error);
    rowfit_context alone = rf_silent(job->context);
    alone.options.threads = job->context->options.threads;
    rowfit_status status = ROWFIT_OK;
    for (size_t first = own->rows.begin, most = rows_at_once(whole); first < own->rows.end && status == ROWFIT_OK;
         first += most) {
        rf_space part;
        status = rf_space_select(whole, &alone, job->order + first, RF_MIN(own->rows.end - first, most), &part, error);
        if (status == ROWFIT_OK)
            status = rf_kmeans_search_once(&part, centroids, job->labels + first, error);
        rf_space_release(&part);
    }
    return status;
}

/* Labels a node's rows. Those of the sample keep the labels of its iterations, which leave no child empty. */
static rowfit_status cluster(const level *job, const node *own, size_t children, rowfit_error *error)
{
    const size_t count = own->rows.end - own->rows.begin;
    rf_shard shard = {0};
    rowfit_status status = rf_shard_locate(job->context, count, &shard, error);
    const size_t wanted = RF_MIN(shard.all, SAMPLE_PER_CHILD * children);
    uint64_t *rows = rf_alloc(wanted, 2 * sizeof *rows);
    if (!rows)
        return rf_out_of_memory(error);
    uint64_t *places = rows + wanted;
    size_t sampled = 0;
    for (size_t i = 0; i < wanted; i++) {
        const rf_stream stream = {job->tree->seed, RF_DRAW_TREE_SAMPLE,
                                  (uint64_t)job->tree->restart << 32 | own->first};
        const size_t place = rf_sample_place(stream, i, wanted, shard.all) - shard.first;
        if (place >= count)
            continue;
        places[sampled] = own->rows.begin + place;
        rows[sampled++] = job->order[own->rows.begin + place];
    }

    rf_space sample = {0};
    rf_lloyd lloyd = {0};
    if (status == ROWFIT_OK)
        status = rf_space_select(job->tree->space, job->context, rows, sampled, &sample, error);
    if (status == ROWFIT_OK)
        status = rf_lloyd_create(&lloyd, &sample, children, job->tree->at_unit_length, error);
    if (status == ROWFIT_OK)
        status = iterate(job, own, &lloyd, error);
    rf_space_release(&sample);
    if (status == ROWFIT_OK && wanted < shard.all)
        status = assign_all(job, own, &lloyd.centroids, error);
    for (size_t i = 0; i < sampled && status == ROWFIT_OK; i++)
        job->labels[places[i]] = lloyd.labels[i];
    rf_lloyd_release(&lloyd);
    free(rows);
    return status;
}

/* Sorts a node's rows by their children. Each of those gets one leaf, and a part of the others by its other rows. */
static rowfit_status divide(const level *job, const node *own, size_t children, rowfit_error *error)
{
    const size_t count = own->rows.end - own->rows.begin;
    uint64_t *sizes = rf_alloc(2 * children + 1 + count, sizeof *sizes);
    if (!sizes)
        return rf_out_of_memory(error);
    uint64_t *next = sizes + children, *sorted = next + children + 1;
    for (size_t at = own->rows.begin; at < own->rows.end; at++)
        sizes[job->labels[at]]++;
    memcpy(next, sizes, children * sizeof *next);
    rf_counts_to_starts(next, children);
    const rowfit_status status = rf_add_up(job->context, sizes, children, error);

    size_t others = 0;
    for (size_t child = 0; child < children; child++)
        others += sizes[child] - 1;
    for (size_t child = 0, above = 0, first = own->first; child < children && status == ROWFIT_OK; child++) {
        above += sizes[child] - 1;
        const size_t end = own->first + child + 1 + rf_portion(own->leaves - children, above, RF_MAX(others, 1));
        job->children[own->first_child + child] =
            (node){first, end - first, .rows = {own->rows.begin + next[child], own->rows.begin + next[child + 1]}};
        first = end;
    }
    for (size_t at = own->rows.begin; at < own->rows.end; at++)
        sorted[next[job->labels[at]]++] = job->order[at];
    memcpy(job->order + own->rows.begin, sorted, count * sizeof *sorted);
    free(sizes);
    return status;
}

static rowfit_status split(void *argument, size_t piece, rowfit_error *error)
{
    const level *job = argument;
    const node *own = job->nodes + piece;
    const size_t children = children_for(own->leaves, job->levels);
    if (children == 1) {
        job->children[own->first_child] = *own;
        return ROWFIT_OK;
    }
    const rowfit_status status = cluster(job, own, children, error);
    return status == ROWFIT_OK ? divide(job, own, children, error) : status;
}

/* One process gives each thread nodes of its own. Several work on each node together. */
static rowfit_status split_all(const level *job, size_t count, rowfit_error *error)
{
    const rf_space *space = job->tree->space;
    const size_t threads = (size_t)space->context->options.threads;
    const bool is_apart = rf_processes(space->context) == 1 && count >= threads && count > 1;
    rowfit_context one_thread = rf_silent(space->context);
    one_thread.options.threads = 1;
    level batch = *job;
    batch.context = is_apart ? &one_thread : space->context;
    double reported_at = rf_machine_seconds();
    rowfit_status status = ROWFIT_OK;
    for (size_t done = 0, size = 0; done < count && status == ROWFIT_OK; done += size) {
        size = is_apart ? RF_MIN(NODES_PER_THREAD * threads, count - done) : 1;
        batch.nodes = job->nodes + done;
        status = is_apart ? rf_parallel_try(threads, size, split, &batch, error) : split(&batch, 0, error);
        if (job->levels == 1 && done + size < count)
            rf_space_report(space, &reported_at, "tree", batch.nodes[size].first, job->tree->clusters);
    }
    return status;
}

rowfit_status rf_tree_label(const rf_tree *tree, uint32_t *labels, rowfit_error *error)
{
    const size_t rows = tree->space->rows.array.rows;
    level job = {tree,
                 rf_alloc(rows, sizeof *job.order),
                 rf_alloc(rows, sizeof *job.labels),
                 levels_for(tree->clusters),
                 rf_alloc(tree->clusters, sizeof *job.nodes),
                 .children = rf_alloc(tree->clusters, sizeof *job.children)};
    rowfit_status status = job.order && job.labels && job.nodes && job.children ? ROWFIT_OK : rf_out_of_memory(error);
    size_t count = 1;
    for (size_t row = 0; row < rows && status == ROWFIT_OK; row++) {
        labels[row] = 0;
        if (rf_space_includes(tree->space, row))
            job.order[job.nodes->rows.end++] = row;
    }
    if (status == ROWFIT_OK)
        job.nodes->leaves = tree->clusters;

    for (; job.levels > 0 && status == ROWFIT_OK; job.levels--) {
        size_t children = 0;
        for (node *own = job.nodes; own < job.nodes + count; own++) {
            own->first_child = children;
            children += children_for(own->leaves, job.levels);
        }
        status = split_all(&job, count, error);
        memcpy(job.nodes, job.children, children * sizeof *job.nodes);
        count = children;
    }
    for (uint32_t leaf = 0; leaf < count && status == ROWFIT_OK; leaf++)
        for (size_t at = job.nodes[leaf].rows.begin; at < job.nodes[leaf].rows.end; at++)
            labels[job.order[at]] = leaf;
    free(job.order);
    free(job.labels);
    free(job.nodes);
    free(job.children);
    return status;
}
