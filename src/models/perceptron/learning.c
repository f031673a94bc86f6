#include "models/perceptron/learning.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "base/random.h"
#include "base/sort.h"
#include "base/team.h"

enum {
    CELLS_PER_THREAD = 2048, /* In one batch. With fewer, meeting takes longer than working. */
    PIECES_PER_THREAD = 4,
    CELLS_PER_OWNER = 16, /* Of a row. With fewer, searching for them takes longer than dealing them out. */
    RUN = 128,
    SPARE_ONE_IN = 16,
    ROWS_TOGETHER = 8, /* So many rows have one owner, since narrow ones share cache lines. */
};

typedef struct {
    const rf_update *items;
    size_t count;
} owned;

struct rf_batch_piece {
    alignas(RF_CACHE_LINE) rf_minibatch_slice slice;
    rf_updates sorted;
    owned owned[RF_MOST_OWNERS];
    bool lacks_memory;
};

/* The system gives pages only as they are used, so the charge follows the count and not the capacity. */
bool rf_updates_reserve(rf_updates *updates, rf_budget *budget, size_t count)
{
    if (count * sizeof *updates->items <= updates->charged)
        return true;
    count += count / SPARE_ONE_IN;
    return rf_reserve(&updates->items, &updates->capacity, count, sizeof *updates->items) &&
           rf_budget_charge(budget, &updates->charged, count * sizeof *updates->items);
}

static size_t batches_of(const rf_learning *learning)
{
    return rf_divide_up(learning->shard.all, (size_t)learning->options->batch);
}

static rowfit_status start_full(rf_learning *learning, size_t rows, size_t labels, int limit, rowfit_error *error)
{
    const rowfit_status status =
        rf_parameters_create(learning->context, rows, labels, limit == 0, &learning->table, error);
    if (status != ROWFIT_OK)
        return status;
    learning->weights.full = learning->table->weights;
    return limit == 0 || rf_int16_weights_start(&learning->int16_weights, learning->table, learning->context, limit)
               ? ROWFIT_OK
               : rf_out_of_memory(error);
}

static rowfit_status start_sparse(rf_learning *learning, size_t rows, size_t labels, rowfit_error *error)
{
    const rf_dense shape = {.rows = rows, .columns = labels, .stride = rf_dense_stride(labels)};
    if (!rf_sparse_parameters_start(&learning->sparse, shape, learning->extras, &learning->budget))
        return rf_budget_failure(&learning->budget, error);
    learning->weights = learning->sparse.table;
    return ROWFIT_OK;
}

rowfit_status rf_learning_start(rf_learning *learning, size_t rows, size_t labels, double held, rowfit_error *error)
{
    const rowfit_context *context = learning->context;
    rowfit_status status = rf_shard_locate(context, learning->examples, &learning->shard, error);
    if (status != ROWFIT_OK)
        return status;
    /* The table; then the weights again, for validation or for the model. */
    const bool is_sparse =
        learning->may_be_sparse && (context->forces_sparse_weights || rf_sparse_parameters_pay(rows, labels));
    if (!is_sparse)
        held += rf_parameters_memory(rows, labels) + (double)rows * (double)(rf_label_stride(labels) * sizeof(float));
    const int limit = is_sparse ? 0 : rf_int16_weights_limit(labels, learning->whole_terms, learning->options->clip);
    held += limit > 0 ? (double)rows * (double)(rf_label_stride(labels) * sizeof(int16_t)) : 0;
    held += learning->damping->rows ? (double)rows * sizeof(float) : 0;
    const size_t batches = batches_of(learning), cells = learning->cells / batches;
    held += (double)(2 * learning->examples * sizeof(uint32_t) + 2 * batches * sizeof(uint64_t));
    /* The buffers are charged as they grow. This refuses at once if a usual batch, or the largest example, is too
     * much: its scores, and its updates with their sorted copy. */
    const double buffers = (double)rf_scratch_memory(learning->longest, rf_dense_stride(labels)) +
                           2.0 * (double)(RF_MAX(cells, learning->most_updates) * sizeof(rf_update));
    status = rf_memory_check(context, held + buffers, learning->what, error);
    if (status == ROWFIT_OK)
        status = rf_budget_start(&learning->budget, context, held, learning->what, error);
    if (status == ROWFIT_OK)
        status =
            is_sparse ? start_sparse(learning, rows, labels, error) : start_full(learning, rows, labels, limit, error);
    if (status != ROWFIT_OK)
        return status;

    learning->kernels = rf_kernels_for(context->isa);
    size_t worthwhile = rf_threads_for(context, cells, CELLS_PER_THREAD);
    learning->threads = RF_MIN(worthwhile, RF_MOST_OWNERS);
    if (is_sparse || learning->damping->rows || rf_processes(context) > 1 ||
        learning->cells <= CELLS_PER_OWNER * (learning->threads - 1) * learning->examples)
        learning->source.rows = NULL;
    if (learning->source.rows)
        rf_row_updates_divide(learning->source.rows, rows, learning->threads, learning->bounds);
    size_t pieces = learning->threads > 1 ? PIECES_PER_THREAD * learning->threads : 1;
    if ((learning->pieces = rf_alloc_aligned(pieces, sizeof *learning->pieces))) {
        memset(learning->pieces, 0, pieces * sizeof *learning->pieces);
        learning->most_pieces = pieces;
    }
    learning->scratch = rf_scratch_create(learning->threads, &learning->budget);
    learning->order = rf_alloc(learning->examples, sizeof *learning->order);
    learning->batch_of = rf_alloc(learning->examples, sizeof *learning->batch_of);
    learning->batch_starts = rf_alloc(batches + 1, sizeof *learning->batch_starts);
    learning->batch_places = rf_alloc(learning->threads, (batches + RF_CACHE_LINE) * sizeof *learning->batch_places);
    return learning->pieces && learning->scratch && learning->order && learning->batch_of && learning->batch_starts &&
                   learning->batch_places
               ? ROWFIT_OK
               : rf_out_of_memory(error);
}

float *rf_learning_weight(const rf_learning *learning, size_t row, size_t label)
{
    return learning->table ? rf_dense_row(&learning->table->weights, row) + label
                           : rf_sparse_parameters_weight(&learning->sparse, row, label);
}

rowfit_status rf_learning_adopt(const rf_learning *learning, const rf_array *weights, const uint32_t *places,
                                rowfit_error *error)
{
    for (size_t label = 0; label < weights->rows; label++) {
        const rowfit_vector own = rf_array_row(weights, label);
        for (size_t i = 0; i < own.count; i++) {
            float *weight = rf_learning_weight(learning, places[rf_vector_index(own, i)], label);
            if (!weight)
                return rf_budget_failure(&learning->budget, error);
            *weight = own.values[i];
        }
    }
    return ROWFIT_OK;
}

typedef struct {
    rf_learning *learning;
    rf_team *team;
    size_t epoch;
    rf_shuffle shuffle;
    rf_range batch;     /* In `order`. */
    rf_gathered joined; /* The updates of all processes. */
} pass;

static rf_range part_of(size_t count, size_t piece, size_t pieces)
{
    return (rf_range){count * piece / pieces, count * (piece + 1) / pieces};
}

/* For each batch, a part's count of examples, and then where its next one goes. */
static uint64_t *places_of(const rf_learning *learning, size_t part)
{
    return learning->batch_places + part * (batches_of(learning) + RF_CACHE_LINE);
}

static void draw_batches(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const pass *job = argument;
    const rf_learning *learning = job->learning;
    const rf_shuffle shuffle = job->shuffle;
    const rf_range own = part_of(learning->examples, part, learning->threads);
    const uint32_t batch = (uint32_t)learning->options->batch;
    uint64_t *counts = memset(places_of(learning, part), 0, batches_of(learning) * sizeof *counts);
    for (size_t example = own.begin; example < own.end; example++)
        learning->batch_of[example] = rf_shuffle_place(&shuffle, (uint32_t)(learning->shard.first + example)) / batch;
    for (size_t example = own.begin; example < own.end; example++)
        counts[learning->batch_of[example]]++;
}

static void place_examples(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const rf_learning *learning = ((const pass *)argument)->learning;
    const rf_range own = part_of(learning->examples, part, learning->threads);
    uint64_t *places = places_of(learning, part);
    for (size_t example = own.begin; example < own.end; example++)
        learning->order[places[learning->batch_of[example]]++] = (uint32_t)example;
}

/* Lists this process's examples batch by batch. */
static void deal(pass *job)
{
    const rf_learning *learning = job->learning;
    const size_t batches = batches_of(learning);
    rf_stream stream = {learning->options->seed, RF_DRAW_EXAMPLE_ORDER, job->epoch};
    job->shuffle = rf_shuffle_of(stream, learning->shard.all);
    rf_team_run(job->team, learning->threads, draw_batches, job);
    rf_part_counts_to_places(learning->batch_places, learning->threads, batches + RF_CACHE_LINE, batches,
                             learning->batch_starts);
    rf_team_run(job->team, learning->threads, place_examples, job);
}

static inline size_t owner_of(uint32_t row, size_t owners)
{
    return (size_t)(uint32_t)(row / ROWS_TOGETHER * 0x9e3779b1U) * owners >> 32;
}

/* Each owner's updates keep their order. Counting them first would take as long again, so an owner has room for its
 * part and more, and in the rare batch where that is too little, the sorting starts again. */
static bool deal_updates(rf_batch_piece *piece, const rf_update *updates, size_t count, size_t owners, size_t capacity)
{
    rf_update *ends[RF_MOST_OWNERS];
    for (size_t owner = 0; owner < owners; owner++)
        ends[owner] = piece->sorted.items + owner * capacity;
    for (size_t first = 0; first < count; first += RUN) {
        for (size_t owner = 0; owner < owners; owner++)
            if (ends[owner] + RUN > piece->sorted.items + (owner + 1) * capacity)
                return false;
        const rf_update *end = updates + RF_MIN(first + RUN, count), *own = updates + first;
        if (owners == 2) { /* Both ends stay in registers. */
            rf_update *even = ends[0], *odd = ends[1];
            for (; own < end; own++) {
                size_t owner = owner_of(own->row, 2);
                rf_fetch_to_write(even + 2 * RUN / 8);
                rf_fetch_to_write(odd + 2 * RUN / 8);
                *even = *odd = *own;
                even += 1 - owner;
                odd += owner;
            }
            ends[0] = even;
            ends[1] = odd;
        }
        for (; own < end; own++)
            *ends[owner_of(own->row, owners)]++ = *own;
    }
    for (size_t owner = 0; owner < owners; owner++)
        piece->owned[owner] = (owned){piece->sorted.items + owner * capacity,
                                      (size_t)(ends[owner] - piece->sorted.items) - owner * capacity};
    return true;
}

static void sort_by_owner(rf_learning *learning, rf_batch_piece *piece, const rf_update *updates, size_t count)
{
    const size_t owners = learning->threads;
    piece->owned[0] = (owned){updates, count};
    for (size_t capacity = 2 * count / owners + RUN; owners > 1 && !piece->lacks_memory; capacity *= 2) {
        if (!rf_updates_reserve(&piece->sorted, &learning->budget, owners * capacity))
            piece->lacks_memory = true;
        else if (deal_updates(piece, updates, count, owners, capacity))
            return;
    }
}

static void decode_piece(void *argument, size_t index, size_t worker)
{
    const pass *job = argument;
    const rf_learning *learning = job->learning;
    rf_batch_piece *piece = learning->pieces + index;
    rf_minibatch_slice *slice = &piece->slice;
    rf_range own = part_of(job->batch.end - job->batch.begin, index, learning->most_pieces);
    slice->examples = learning->order + job->batch.begin + own.begin;
    slice->count = own.end - own.begin;
    /* A thread has a range of each batch's pieces. */
    const size_t batch = job->batch.end - job->batch.begin, per_thread = learning->most_pieces / learning->threads;
    const size_t later = (index + 1) % per_thread != 0
                             ? job->batch.begin + own.end
                             : job->batch.end + part_of(batch, index + 1 - per_thread, learning->most_pieces).begin;
    slice->later = learning->order + RF_MIN(later, learning->examples);
    slice->later_count = learning->examples - RF_MIN(later, learning->examples);
    slice->epoch = job->epoch;
    slice->scratch = learning->scratch + worker;
    slice->updates.count = 0;
    piece->lacks_memory = !rf_minibatch_slice_add(slice, 0) || !learning->decode(learning->learner, slice);
    if (rf_processes(learning->context) == 1 && !learning->source.rows)
        sort_by_owner(job->learning, piece, slice->updates.items, slice->updates.count);
}

static void sort_joined_piece(void *argument, size_t index, size_t worker)
{
    (void)worker;
    const pass *job = argument;
    rf_range own = part_of(job->joined.count, index, job->learning->most_pieces);
    sort_by_owner(job->learning, job->learning->pieces + index, (const rf_update *)job->joined.items + own.begin,
                  own.end - own.begin);
}

static float clip_of(const rf_learning *learning)
{
    return learning->options->clip > 0 ? (float)learning->options->clip : INFINITY;
}

static void update_range(void *argument, size_t owner, size_t worker)
{
    (void)worker;
    const rf_learning *learning = ((const pass *)argument)->learning;
    const rf_batch_piece *end = learning->pieces + learning->most_pieces;
    const rf_range range = {learning->bounds[owner], learning->bounds[owner + 1]};
    for (const rf_batch_piece *piece = learning->pieces; piece < end; piece++)
        rf_row_updates_gather(learning->table, learning->source, range, piece->slice.updates.items,
                              piece->slice.updates.count);
    for (const rf_batch_piece *piece = learning->pieces; piece < end; piece++)
        rf_row_updates_apply(learning->table, learning->source, range, piece->slice.updates.items,
                             piece->slice.updates.count, clip_of(learning));
}

static void update_rows(void *argument, size_t owner, size_t worker)
{
    (void)worker;
    rf_learning *learning = ((const pass *)argument)->learning;
    const rf_batch_piece *end = learning->pieces + learning->most_pieces;
    const float clip = clip_of(learning);
    for (const rf_batch_piece *piece = learning->pieces; piece < end; piece++) {
        const owned own = piece->owned[owner];
        if (learning->table) {
            rf_parameters_gather(learning->table, own.items, own.count);
        } else if (!rf_sparse_parameters_gather(&learning->sparse, own.items, own.count)) {
            learning->lacks_memory = true;
            return;
        }
    }
    for (const rf_batch_piece *piece = learning->pieces; piece < end; piece++) {
        const owned own = piece->owned[owner];
        if (!learning->table)
            rf_sparse_parameters_apply(&learning->sparse, learning->damping, own.items, own.count, clip);
        else if (learning->int16_weights.values)
            rf_int16_weights_apply(&learning->int16_weights, learning->table, own.items, own.count, clip);
        else if (learning->damping->rows)
            rf_parameters_apply_damped(learning->table, learning->damping, own.items, own.count, clip);
        else
            rf_parameters_apply(learning->table, own.items, own.count, clip);
    }
}

static void widen_all(const rf_learning *learning)
{
    rf_int16_weights_widen(&learning->int16_weights, learning->table, learning->context,
                           (rf_range){0, learning->table->weights.rows});
}

static rowfit_status run_pieces(pass *job, rf_task *task, rowfit_error *error)
{
    const rf_learning *learning = job->learning;
    rf_team_run(job->team, learning->most_pieces, task, job);
    for (size_t i = 0; i < learning->most_pieces; i++)
        if (learning->pieces[i].lacks_memory)
            return rf_budget_failure(&learning->budget, error);
    return ROWFIT_OK;
}

static rowfit_status join_processes(pass *job, rowfit_error *error)
{
    rf_learning *learning = job->learning;
    rf_minibatch_slice *all = &learning->pieces->slice;
    for (size_t i = 1; i < learning->most_pieces; i++) {
        const rf_updates *more = &learning->pieces[i].slice.updates;
        rf_update *end = rf_minibatch_slice_add(all, more->count);
        if (!end)
            return rf_budget_failure(&learning->budget, error);
        memcpy(end, more->items, more->count * sizeof *end);
    }
    rowfit_status status =
        rf_gather(learning->context, all->updates.items, all->updates.count, sizeof(rf_update), &job->joined, error);
    if (status == ROWFIT_OK &&
        !rf_budget_charge(&learning->budget, &learning->joined_charged, job->joined.count * sizeof(rf_update)))
        status = rf_budget_failure(&learning->budget, error);
    return status == ROWFIT_OK ? run_pieces(job, sort_joined_piece, error) : status;
}

static rowfit_status take_batch(pass *job, rowfit_error *error)
{
    rf_learning *learning = job->learning;
    learning->refresh(learning->learner);
    rowfit_status status = run_pieces(job, decode_piece, error);
    if (status == ROWFIT_OK && rf_processes(learning->context) > 1)
        status = join_processes(job, error);
    if (status == ROWFIT_OK) {
        rf_team_run(job->team, learning->threads, learning->source.rows ? update_range : update_rows, job);
        ++*(learning->table ? &learning->table->steps : &learning->sparse.steps);
        status = learning->lacks_memory ? rf_budget_failure(&learning->budget, error) : ROWFIT_OK;
    }
    if (learning->table && learning->int16_weights.is_outgrown) {
        widen_all(learning);
        rf_int16_weights_end(&learning->int16_weights);
    }
    rf_gathered_release(&job->joined);
    return status;
}

rowfit_status rf_learning_epoch(rf_learning *learning, rf_step *step, rowfit_error *error)
{
    pass job = {learning, rf_team_start(learning->threads, learning->most_pieces), .epoch = (size_t)step->index};
    if (!job.team)
        return rf_out_of_memory(error);
    rf_sparse_parameters_drop_packed(&learning->sparse);
    deal(&job);
    rowfit_status status = ROWFIT_OK;
    for (size_t batch = 0, batches = batches_of(learning); batch < batches && status == ROWFIT_OK; batch++) {
        job.batch = (rf_range){learning->batch_starts[batch], learning->batch_starts[batch + 1]};
        status = rf_abandons(learning->context, step->may_abandon) ? rf_cancelled(error) : take_batch(&job, error);
    }
    rf_team_end(job.team);
    uint64_t mistakes = 0;
    for (size_t i = 0; i < learning->most_pieces; i++) {
        mistakes += learning->pieces[i].slice.mistakes;
        learning->pieces[i].slice.mistakes = 0;
    }
    if (status == ROWFIT_OK)
        status = rf_add_up(learning->context, &mistakes, 1, error);
    rf_step_report(step, "mistakes", (double)mistakes / (double)learning->decisions);
    return status;
}

static void clear_means(const rowfit_parameters *table, rf_range rows, const void *means)
{
    memset(rf_dense_row(means, rows.begin), 0, (rows.end - rows.begin) * table->weights.stride * sizeof(float));
}

rowfit_status rf_learning_average(rf_learning *learning, rowfit_error *error)
{
    if (!learning->table)
        return rf_sparse_parameters_average(&learning->sparse, &learning->means, &learning->means_charged)
                   ? ROWFIT_OK
                   : rf_budget_failure(&learning->budget, error);
    rf_dense *means = &learning->means.full;
    if (!means->values) {
        *means = learning->table->weights;
        if (!(means->values = rf_alloc_aligned(means->rows, means->stride * sizeof(float))))
            return rf_out_of_memory(error);
        rf_parameters_sweep(learning->table, learning->context, (rf_range){0, means->rows}, clear_means, means);
    }
    rf_parameters_average(learning->table, learning->context, learning->int16_weights.values, means);
    return ROWFIT_OK;
}

static rowfit_status expose_sparse(rf_learning *learning, bool packs, rowfit_model *snapshot, rowfit_error *error)
{
    snapshot->tensor_count = 0;
    return rf_sparse_parameters_expose(&learning->sparse, packs, snapshot)
               ? ROWFIT_OK
               : rf_budget_failure(&learning->budget, error);
}

rowfit_status rf_learning_expose(void *state, rowfit_model *snapshot, rowfit_error *error)
{
    rf_learning *learning = state;
    if (!learning->table)
        return expose_sparse(learning, true, snapshot, error);
    widen_all(learning);
    rf_parameters_expose(learning->table, snapshot);
    return ROWFIT_OK;
}

rowfit_status rf_learning_resize(void *state, rowfit_model *snapshot, rowfit_error *error)
{
    rf_learning *learning = state;
    return learning->table ? ROWFIT_OK : expose_sparse(learning, false, snapshot, error);
}

rowfit_status rf_learning_resume(void *state, rowfit_error *error)
{
    rf_learning *learning = state;
    if (!learning->table)
        return rf_sparse_parameters_unpack(&learning->sparse, error);
    rf_int16_weights_narrow(&learning->int16_weights, learning->table);
    return ROWFIT_OK;
}

static void release_buffers(rf_learning *learning)
{
    for (size_t i = 0; i < learning->most_pieces; i++) {
        free(learning->pieces[i].slice.updates.items);
        free(learning->pieces[i].sorted.items);
    }
    rf_scratch_free(learning->scratch, learning->threads);
    learning->most_pieces = 0;
    learning->scratch = NULL;
}

rf_weight_table rf_learning_finish(rf_learning *learning)
{
    rf_weight_table_release(&learning->means);
    release_buffers(learning);
    if (!learning->table) {
        rf_sparse_parameters_drop_packed(&learning->sparse);
        rf_sparse_parameters_finish(&learning->sparse);
        return learning->weights;
    }
    rf_dense means = learning->table->weights;
    means.values = (float *)learning->table->history;
    means.stride = 2 * means.columns;
    rf_parameters_average(learning->table, learning->context, learning->int16_weights.values, &means);
    rf_int16_weights_end(&learning->int16_weights);
    rf_dense_release(&learning->table->weights);
    return (rf_weight_table){.full = means};
}

void rf_learning_release(rf_learning *learning)
{
    release_buffers(learning);
    rowfit_parameters_free(learning->table);
    rf_sparse_parameters_release(&learning->sparse);
    rf_int16_weights_end(&learning->int16_weights);
    rf_weight_table_release(&learning->means);
    free(learning->pieces);
    free(learning->order);
    free(learning->batch_of);
    free(learning->batch_starts);
    free(learning->batch_places);
    *learning = (rf_learning){0};
}
