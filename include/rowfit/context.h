/** @file
 * How calls run: threads, memory, messages and cancellation. Nothing here changes a result.
 *
 * A context may serve several calls at once. NULL in its place means the defaults, with messages dropped.
 */
#ifndef ROWFIT_CONTEXT_H
#define ROWFIT_CONTEXT_H

#include <rowfit/options.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_context rowfit_context;

typedef enum {
    ROWFIT_NOTE,   /**< A choice that rowfit made, such as the columns that it reads. */
    ROWFIT_WARNING /**< Something was skipped, merged or unknown. */
} rowfit_level;

/** Called on the thread that called rowfit. The message is one line that is safe to print. */
typedef void rowfit_message_fn(void *data, rowfit_level level, const char *message);

typedef struct {
    size_t size;
    int64_t threads;               /**< Default: the cores that this process may use. */
    int64_t max_memory;            /**< In bytes. Default: what the machine and its control groups allow. */
    rowfit_message_fn *on_message; /**< May be NULL. */
    void *message_data;
    /** The folder for rows that pass `max_memory`; see `may_spill` in input.h. Default: $TMPDIR, or else /var/tmp. */
    const char *temp_dir;
} rowfit_context_options;

ROWFIT_API void rowfit_context_options_init(rowfit_context_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_context_option_table(void);

/**
 * Creates a context, with the fastest kernel set that the CPU has or the one that `ROWFIT_ISA` names.
 *
 * @retval ROWFIT_E_OPTION  An option is out of range, or `ROWFIT_ISA` names a set that cannot run here.
 */
ROWFIT_API rowfit_status rowfit_context_create(const rowfit_context_options *options, rowfit_context **context,
                                               rowfit_error *error);
ROWFIT_API void rowfit_context_free(rowfit_context *context);

/** Makes running and later calls on this context stop soon. Safe from any thread and from a signal handler. */
ROWFIT_API void rowfit_context_cancel(rowfit_context *context);

/** Undoes a cancellation, so that the context can be used again. */
ROWFIT_API void rowfit_context_reset(rowfit_context *context);

ROWFIT_API int64_t rowfit_context_threads(const rowfit_context *context);

/** The kernel set in use: "scalar", "avx2", "avx512" or "neon". */
ROWFIT_API const char *rowfit_context_isa(const rowfit_context *context);

#ifdef __cplusplus
}
#endif

#endif
