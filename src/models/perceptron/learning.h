/* Epochs of clipped mini-batches, for any perceptron.
 *
 * A batch is decoded against frozen weights, in pieces of consecutive examples, into lists of updates. Processes join
 * their lists. Each row of the table then has one owner among the threads, which adds up its updates in the order of
 * the examples. Within a batch that is the order of the data, so it is also the order of the ranks. */
#ifndef RF_PERCEPTRON_LEARNING_H
#define RF_PERCEPTRON_LEARNING_H

#include <rowfit/perceptron.h>

#include "cluster/cluster.h"
#include "models/perceptron/int16_weights.h"
#include "models/perceptron/row_updates.h"
#include "models/perceptron/scratch.h"
#include "models/perceptron/sparse_parameters.h"
#include "train/train.h"

typedef struct {
    rf_update *items;
    size_t count, capacity;
    size_t charged; /* In bytes, to the budget. The capacity covers them. */
} rf_updates;

/* Makes room for `count` in all. */
bool rf_updates_reserve(rf_updates *updates, rf_budget *budget, size_t count);

/* Some examples to decode, and what came of them. */
typedef struct {
    const uint32_t *examples; /* Ascending, and numbered within this process. */
    size_t count;
    const uint32_t *later; /* Those that the same thread will probably decode next. */
    size_t later_count;
    size_t epoch;
    rf_scratch *scratch;
    rf_updates updates;
    uint64_t mistakes;
} rf_minibatch_slice;

/* Room for `count` more updates, which the caller fills; NULL if memory runs out. */
static inline rf_update *rf_minibatch_slice_add(rf_minibatch_slice *slice, size_t count)
{
    rf_updates *updates = &slice->updates;
    if ((updates->count + count) * sizeof *updates->items >= updates->charged &&
        !rf_updates_reserve(updates, slice->scratch->budget, updates->count + count + 1))
        return NULL;
    updates->count += count;
    return updates->items + updates->count - count;
}

enum { RF_MOST_OWNERS = 64 };

typedef struct rf_batch_piece rf_batch_piece;

typedef struct {
    /* The trainer sets these. */
    const rowfit_context *context;
    const rowfit_perceptron_options *options;
    size_t examples;     /* Of this process. */
    uint64_t cells;      /* Their features, repeats included. */
    uint64_t decisions;  /* The rows or tokens of all processes. */
    size_t whole_terms;  /* If all weights start at 0 and all amounts are whole: the most that a score adds up. */
    size_t longest;      /* The most rows of scores that decoding needs at once, on any process. */
    size_t most_updates; /* That one example of any process can give. */
    size_t extras;       /* The rows of the table that belong to no feature. */
    bool may_be_sparse;  /* Not if every example has every feature, or a checkpoint has the full table. */
    const char *what;    /* As for rf_memory_check(). */
    const rf_damping *damping;
    rf_update_source source; /* If each example is a sparse row. Starting clears it unless `decode` is to use it. */
    void *learner;
    void (*refresh)(void *learner);                           /* Before each batch, on the calling thread. */
    bool (*decode)(void *learner, rf_minibatch_slice *slice); /* On any thread. False if memory runs out. */

    const rf_kernels *kernels;
    rowfit_parameters *table; /* Or else `sparse`. */
    rf_sparse_parameters sparse;
    rf_weight_table weights;        /* A view of either's. */
    rf_int16_weights int16_weights; /* While they are in use, `decode` reads them. */
    rf_weight_table means;          /* For validation. */
    rf_shard shard;
    rf_budget budget;
    size_t joined_charged, means_charged;
    atomic_bool lacks_memory;
    size_t threads, most_pieces;
    size_t bounds[RF_MOST_OWNERS + 1]; /* With a source, the rows of the table that each thread owns. */
    rf_batch_piece *pieces;
    rf_scratch *scratch;
    uint32_t *order, *batch_of;
    uint64_t *batch_starts, *batch_places;
} rf_learning;

/* Makes the table, given the bytes that the trainer holds. Release the learning whether or not this succeeds. */
rowfit_status rf_learning_start(rf_learning *learning, size_t rows, size_t labels, double held, rowfit_error *error);

/* A weight to set before the first epoch. It lasts until the next call; NULL if memory runs out. */
float *rf_learning_weight(const rf_learning *learning, size_t row, size_t label);

/* Sets the weights of an earlier model's features, which now have the rows `places`. */
rowfit_status rf_learning_adopt(const rf_learning *learning, const rf_array *weights, const uint32_t *places,
                                rowfit_error *error);

/* Reports `mistakes`: the fraction of the decisions that were wrong, or right by less than the margin. */
rowfit_status rf_learning_epoch(rf_learning *learning, rf_step *step, rowfit_error *error);

/* Brings `means` up to date. */
rowfit_status rf_learning_average(rf_learning *learning, rowfit_error *error);

/* The `expose`, `resize` and `resume` of a trainer whose state starts with an rf_learning. */
rowfit_status rf_learning_expose(void *state, rowfit_model *snapshot, rowfit_error *error);
rowfit_status rf_learning_resize(void *state, rowfit_model *snapshot, rowfit_error *error);
rowfit_status rf_learning_resume(void *state, rowfit_error *error);

/* Ends the training, and gives the mean weights, in the table's own memory. The rest is freed. */
rf_weight_table rf_learning_finish(rf_learning *learning);

/* It may be released again. */
void rf_learning_release(rf_learning *learning);

#endif
