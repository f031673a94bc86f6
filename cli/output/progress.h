/* Showing a training's steps, and keeping them for its report. */
#ifndef RF_CLI_OUTPUT_PROGRESS_H
#define RF_CLI_OUTPUT_PROGRESS_H

#include <jansson.h>

#include "cli.h"

typedef struct {
    session *run;
    const char *step_name; /* Such as "epoch". */
    json_t *history;       /* With --json. NULL if memory ran out. */
    int64_t steps, resumed_from;
    double step_seconds, elapsed; /* Of all steps so far, without and with the set-up. */
    double drawn_at;
    uint64_t bytes_sent; /* Up to the last step. */
} progress_view;

/* A rowfit_progress_fn; `data` is a progress_view. */
int progress_show(void *data, const rowfit_progress *progress);

/* Leaves a terminal's last bar on the screen, and moves to a new line. */
void progress_end(session *run);

#endif
