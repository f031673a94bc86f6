/* Running another program, never through a shell, and watching over it. */
#ifndef RF_CLI_LAUNCH_CHILD_H
#define RF_CLI_LAUNCH_CHILD_H

#include "cli.h"

typedef struct {
    double startup_seconds;   /* Added to `idle_seconds` until its first output. */
    double idle_seconds;      /* It is ended once it has printed nothing for so many seconds. */
    const char *final_output; /* Once it has printed this, it has only a few seconds left. May be NULL. */
    bool is_quiet;            /* Its standard error is dropped. */
} child_rules;

typedef struct {
    char *output; /* Its standard output, without the line feeds. Release it with free(). */
    size_t size;
    bool has_succeeded, has_stalled;
} child_result;

/* From now on, signals that ask to stop wait for child_run(), which passes them on as SIGUSR1: that reaches the
 * processes through every MPI. */
bool child_catch_signals(session *run);

/* The first such signal, or 0. */
int child_signal(void);

/* False if it could not be started. */
bool child_run(session *run, const char *const *words, child_rules rules, child_result *result);

#endif
