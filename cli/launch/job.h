/* A training as one process of a job, which may be the only one. */
#ifndef RF_CLI_LAUNCH_JOB_H
#define RF_CLI_LAUNCH_JOB_H

#include <jansson.h>

#include "cli.h"

/* `rowfit launch` sets this variable. Standard output then goes to it, and carries line feeds as heartbeats, and
 * from rank 0 the outcome: {"status": N, "checksum": "...", "report": {...}}. */
#define LAUNCHED_VARIABLE "ROWFIT_LAUNCHED"
#define OUTCOME_START "{\"status\""

/* Joins the job, and runs `task` to its end on all processes. If the session has already failed, all share that. */
void job_run(session *run, void (*task)(session *run, void *data), void *data);

void job_leave(session *run, int exit_status);

/* Whether this is rank 0, the process that prints. */
bool job_leads(const session *run);

bool job_is_launched(void);

/* Tells `rowfit launch` that the model is at `path`. `report` may be NULL. */
bool job_announce(session *run, const char *path, json_t *report);

typedef struct {
    char text[33];
} checksum;

/* The checksum that ends a model file, in hexadecimal; empty if it cannot be read. */
checksum checksum_of(const char *path);

#endif
