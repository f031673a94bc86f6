/* An exclusive claim to a path. A file that is replaced by renaming cannot carry a lock itself, so it is held on a
 * hidden file beside it. The system drops it when its process ends, so one that a kill leaves behind blocks nobody. */
#ifndef RF_IO_LOCK_H
#define RF_IO_LOCK_H

#include <limits.h>

#include "base/context.h"

typedef struct {
    bool is_held;
    int file;
    char path[PATH_MAX]; /* Of the hidden file. */
} rf_lock;

/* Fails with ROWFIT_E_IO if another run holds it. On a file system without locks it warns, and succeeds. */
rowfit_status rf_lock_take(rf_lock *lock, const rowfit_context *context, const char *path, rowfit_error *error);

/* Safe on a zeroed lock. */
void rf_lock_release(rf_lock *lock);

#endif
