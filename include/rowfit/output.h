/** @file
 * Files that appear whole or not at all. The path "-" is standard output.
 */
#ifndef ROWFIT_OUTPUT_H
#define ROWFIT_OUTPUT_H

#include <rowfit/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_output rowfit_output;

/** Says whether `path` could be written now, and leaves it as it is. */
ROWFIT_API rowfit_status rowfit_output_check(const char *path, rowfit_error *error);

/**
 * Starts a temporary file beside `path`, or beside the target of a link. A device or a pipe is written directly.
 * A file that is replaced keeps its mode, and its owner and group as far as this process may set them.
 */
ROWFIT_API rowfit_status rowfit_output_open(const char *path, rowfit_output **output, rowfit_error *error);

/** Appends bytes, through a buffer. After one failure every later write, and the commit, fails the same way. */
ROWFIT_API rowfit_status rowfit_output_write(rowfit_output *output, const void *bytes, size_t size,
                                             rowfit_error *error);

/** Passes on what the buffer holds, for a reader that is waiting on a pipe. */
ROWFIT_API rowfit_status rowfit_output_flush(rowfit_output *output, rowfit_error *error);

/** Puts the bytes on disk, then replaces `path` in one step. Call it once. */
ROWFIT_API rowfit_status rowfit_output_commit(rowfit_output *output, rowfit_error *error);

/** Releases the output. Without a successful commit, an earlier file at `path` stays as it was. */
ROWFIT_API void rowfit_output_free(rowfit_output *output);

#ifdef __cplusplus
}
#endif

#endif
