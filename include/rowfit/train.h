/** @file
 * What all trainers share: progress, checkpoints and where the model goes. Nothing here changes the model.
 */
#ifndef ROWFIT_TRAIN_H
#define ROWFIT_TRAIN_H

#include <rowfit/options.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name; /**< Such as "train_rmse". */
    double value;
} rowfit_metric;

/** A finished step: an epoch, or an iteration. Fields are only ever appended. */
typedef struct {
    int64_t step;         /**< From 1. */
    int64_t steps;        /**< The most that this training will take; in its last step, `step`. */
    int64_t resumed_from; /**< The steps that came from a checkpoint. */
    double seconds;       /**< Of this step. */
    double elapsed;       /**< Since the call began, set-up included. */
    const rowfit_metric *metrics;
    size_t metric_count;
} rowfit_progress;

/** Called after each step, on the thread that called rowfit. Return 0 to go on; anything else cancels. */
typedef int rowfit_progress_fn(void *data, const rowfit_progress *progress);

typedef struct {
    size_t size;
    /** Where to save the model, or NULL. It is checked first, and written before the checkpoint is removed. */
    const char *output;
    /**
     * A file that holds the state between steps, or NULL. If it exists, training resumes from it; one of other data
     * or options is refused, and so is one that another run is using. A save that fails is a warning. A cancelled run
     * finishes its step, saves, and returns ROWFIT_E_STOPPED.
     */
    const char *checkpoint;
    double checkpoint_every;         /**< In seconds; 0 is every step. Default 60. */
    rowfit_progress_fn *on_progress; /**< May be NULL. */
    void *progress_data;
} rowfit_train_options;

ROWFIT_API void rowfit_train_options_init(rowfit_train_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_train_option_table(void);

#ifdef __cplusplus
}
#endif

#endif
