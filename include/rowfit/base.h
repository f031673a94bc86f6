/** @file
 * What every other header uses: the version, errors, and users' text.
 */
#ifndef ROWFIT_BASE_H
#define ROWFIT_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROWFIT_API __attribute__((visibility("default")))

#define ROWFIT_VERSION "0.2.0"

/** The version of the library that is running, which may be newer than ROWFIT_VERSION. */
ROWFIT_API const char *rowfit_version(void);

/** What a call returns. Values are only ever appended. */
typedef enum {
    ROWFIT_OK,
    ROWFIT_E_OPTION,    /**< An option or argument is wrong. */
    ROWFIT_E_INPUT,     /**< Data or a model is missing, malformed or damaged. */
    ROWFIT_E_IO,        /**< The system failed to read or write. */
    ROWFIT_E_MEMORY,    /**< An allocation failed. */
    ROWFIT_E_DIVERGED,  /**< Training blew up. */
    ROWFIT_E_CANCELLED, /**< rowfit_context_cancel() was called, or a callback asked to stop. */
    ROWFIT_E_STOPPED,   /**< Cancelled, with a checkpoint saved: the same call resumes. */
    ROWFIT_E_LIMIT,     /**< The input is past a documented limit, or needs more than `max_memory`. */
    ROWFIT_E_CLUSTER,   /**< MPI cannot be used, or the processes do not agree. */
    ROWFIT_E_LOST,      /**< Another process has died, or cannot be reached. */
    ROWFIT_E_DEVICE     /**< A GPU or a BLAS is missing, or has failed. */
} rowfit_status;

/** Why a call failed. The caller owns it, so reporting allocates nothing. Every `error` argument may be NULL. */
typedef struct {
    rowfit_status status;
    uint64_t line;     /**< Line of the input, from 1; 0 if none applies. */
    char message[512]; /**< UTF-8 and safe to print. For example: ratings.csv:17: "good" in column 3 is not a number */
} rowfit_error;

/** The option that the error is about, or that would settle it, as in its table: "top". NULL if there is none. */
ROWFIT_API const char *rowfit_error_option(const rowfit_error *error);

/** The value of errno, if the system refused to open, read or write a file; else 0. */
ROWFIT_API int rowfit_error_errno(const rowfit_error *error);

/** Bytes that belong to someone else. They may be anything, NUL included, and are not terminated. */
typedef struct {
    const char *data;
    size_t size;
} rowfit_text;

/**
 * Makes text safe for a terminal, a table or JSON: each byte of a backslash, a control character or invalid UTF-8
 * becomes `\xHH`. The original can be recovered exactly.
 *
 * @param buffer  Receives the result and a NUL. `4 * text.size + 1` bytes are always enough; with fewer, the result
 *                stops at a whole character.
 * @return The bytes of `text` that were converted.
 */
ROWFIT_API size_t rowfit_text_escape(rowfit_text text, char *buffer, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
