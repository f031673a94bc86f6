/** @file
 * Iterative programs of your own, with the checkpoints and the recovery that rowfit's trainers have.
 */
#ifndef ROWFIT_STEPS_H
#define ROWFIT_STEPS_H

#include <rowfit/cluster.h>
#include <rowfit/train.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A program as a state and a step. Set `size` to sizeof this struct. Its functions run on every process. */
typedef struct {
    size_t size;
    /** Names the program with its data and settings. A checkpoint that was saved under another is refused. */
    const char *identity;
    int64_t steps; /**< The most that it takes. */
    /** Everything that steps change, equal on all processes after each. It is saved, and put back after a loss. */
    void *state;
    size_t state_size;
    void *data; /**< For the functions. */
    /** Loads this process's shard, by its rank and the size. It is called again after each loss. May be NULL. */
    rowfit_task_fn *start;
    /** Takes step `index`, from 0. It may be called again for an index. Setting `*done` on all processes ends early. */
    rowfit_status (*step)(void *data, rowfit_cluster *cluster, int64_t index, int *done, rowfit_error *error);
    /** Delivers the result, before the checkpoint is removed. It too may be called again. May be NULL. */
    rowfit_task_fn *finish;
} rowfit_steps;

/**
 * Runs the steps to their end, through any losses that the MPI can survive. Collective.
 * The functions run as trainers do: rounding to nearest, with subnormal numbers flushed to zero.
 *
 * @param options  For checkpoints and progress; `output` must be NULL. May be NULL.
 */
ROWFIT_API rowfit_status rowfit_steps_run(rowfit_cluster *cluster, const rowfit_steps *steps,
                                          const rowfit_train_options *options, rowfit_error *error);

/**
 * For a loop of your own: rank 0 saves its `state` under a version above 0. Collective.
 * Whatever goes wrong, an earlier file at `path` stays whole.
 */
ROWFIT_API rowfit_status rowfit_checkpoint_save(rowfit_cluster *cluster, const char *path, uint64_t version,
                                                const void *state, size_t size, rowfit_error *error);

/**
 * Gives every process what was last saved at rank 0's `path`, by any number of processes. Collective.
 *
 * @param version  Receives 0 if there is no such file.
 * @param state    Receives a block to release with free(), or NULL if there is no such file.
 */
ROWFIT_API rowfit_status rowfit_checkpoint_load(rowfit_cluster *cluster, const char *path, uint64_t *version,
                                                void **state, size_t *size, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
