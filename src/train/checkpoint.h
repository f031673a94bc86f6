/* Checkpoints: a trainer's state between two steps, in a model file, with what identifies its data and options. */
#ifndef RF_TRAIN_CHECKPOINT_H
#define RF_TRAIN_CHECKPOINT_H

#include "io/lock.h"
#include "store/model_file.h"
#include "train/train.h"

typedef struct {
    const char *path;
    int64_t format_version; /* That of the file that was found, which later saves keep; or else the current one. */
    uint64_t digest;
    uint64_t steps; /* Done when it was written. */
    rf_model_file file;
    rf_lock lock;
} rf_checkpoint;

/* Checks that the path can be written, locks it, and reads the file if there is one. Close it and release the lock
 * whether or not this succeeds. */
rowfit_status rf_checkpoint_open(rf_checkpoint *checkpoint, const rowfit_context *context, rowfit_error *error);

/* Given the digest: if a file was read, checks that it is of this very training, and sets `steps`. */
rowfit_status rf_checkpoint_verify(rf_checkpoint *checkpoint, const rf_trainer *trainer, rowfit_error *error);

void rf_checkpoint_close(rf_checkpoint *checkpoint);

/* `state` is what the trainer exposes. */
rowfit_status rf_checkpoint_save(rf_checkpoint *checkpoint, const rf_trainer *trainer, const rowfit_model *state,
                                 int64_t steps, rowfit_error *error);

/* Whether the path now holds no checkpoint of this training, as when a model was saved over it. Ask before the trainer
 * finishes, since that may change its options. */
bool rf_checkpoint_is_foreign(const rf_checkpoint *checkpoint, const rowfit_context *context,
                              const rf_trainer *trainer);

/* Removes the file, unless `output` has turned out to be the same one. */
void rf_checkpoint_remove(const rf_checkpoint *checkpoint, const rowfit_context *context, const char *output);

#endif
