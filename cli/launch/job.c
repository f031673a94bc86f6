#include "launch/job.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "signals.h"

enum { JOINING_SECONDS = 120, LEAVING_SECONDS = 20, HEARTBEAT_MILLISECONDS = 200 };

static pthread_mutex_t watch_lock = PTHREAD_MUTEX_INITIALIZER;
static const rowfit_cluster *watched;

bool job_leads(const session *run)
{
    return !run->cluster || rowfit_cluster_rank(run->cluster) == 0;
}

bool job_is_launched(void)
{
    return getenv(LAUNCHED_VARIABLE) != NULL;
}

/* Writes a line feed at intervals, unless the process is waiting for others. So a job falls silent when all of its
 * processes wait, or are stopped or cut off, but not during a long step. */
static void *send_heartbeats(void *unused)
{
    for (uint64_t last = 0;;) {
        struct pollfd launcher = {.fd = STDOUT_FILENO};
        if (poll(&launcher, 1, HEARTBEAT_MILLISECONDS) > 0)
            _exit(EXIT_FAILURE); /* Its launcher is gone. */
        pthread_mutex_lock(&watch_lock);
        uint64_t now = watched ? rowfit_cluster_activity(watched) : 1;
        pthread_mutex_unlock(&watch_lock);
        if ((now != last || now % 2 == 0) && write(STDOUT_FILENO, "\n", 1) < 0)
            _exit(EXIT_FAILURE);
        last = now;
    }
    return unused;
}

static bool start_heartbeats(session *run)
{
    pthread_t thread;
    sigset_t all, before;
    watched = run->cluster;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(&thread, NULL, send_heartbeats, NULL) == 0 && pthread_detach(thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started || out_of_memory(run);
}

static bool print_outcome(session *run, json_t *outcome)
{
    bool is_printed = outcome && json_dumpf(outcome, stdout, 0) == 0 && putchar('\n') != EOF && fflush(stdout) == 0;
    json_decref(outcome);
    return is_printed || run->error.status != ROWFIT_OK || fail(run, ROWFIT_E_IO, "<stdout>: cannot write");
}

checksum checksum_of(const char *path)
{
    checksum found = {""};
    unsigned char bytes[sizeof found.text / 2];
    FILE *file = fopen(path, "re");
    bool is_read = file && fseek(file, -(long)sizeof bytes, SEEK_END) == 0 && fread(bytes, sizeof bytes, 1, file) == 1;
    for (size_t i = 0; is_read && i < sizeof bytes; i++)
        snprintf(found.text + 2 * i, 3, "%02x", bytes[i]);
    if (file)
        fclose(file);
    return found;
}

bool job_announce(session *run, const char *path, json_t *report)
{
    return print_outcome(
        run, json_pack("{si ss sO*}", "status", ROWFIT_OK, "checksum", checksum_of(path).text, "report", report));
}

typedef struct {
    session *run;
    rowfit_error earlier;
    void (*task)(session *run, void *data);
    void *data;
} attempt;

static rowfit_status make_attempt(void *argument, rowfit_cluster *cluster, rowfit_error *error)
{
    (void)cluster;
    const attempt *own = argument;
    own->run->error = own->earlier;
    if (own->earlier.status == ROWFIT_OK)
        own->task(own->run, own->data);
    *error = own->run->error;
    return error->status;
}

void job_run(session *run, void (*task)(session *run, void *data), void *data)
{
    rowfit_error error = {0};
    /* A process that dies before it joins can leave the others waiting. */
    signals_set_deadline(JOINING_SECONDS, EXIT_FAILURE, "rowfit: the other processes did not join the job\n");
    rowfit_cluster_open(run->context, &run->cluster, &error);
    signals_set_deadline(0, 0, NULL);
    if (run->cluster && job_is_launched() && run->error.status == ROWFIT_OK)
        start_heartbeats(run);
    if (run->cluster)
        rowfit_cluster_run(run->cluster, make_attempt, &(attempt){run, run->error, task, data}, &error);
    run->error = error;
    if (error.status != ROWFIT_OK && job_is_launched() && job_leads(run))
        print_outcome(run, json_pack("{si}", "status", error.status));
}

void job_leave(session *run, int exit_status)
{
    pthread_mutex_lock(&watch_lock);
    watched = NULL;
    pthread_mutex_unlock(&watch_lock);
    if (run->cluster && rowfit_cluster_size(run->cluster) + rowfit_cluster_recoveries(run->cluster) > 1)
        signals_set_deadline(LEAVING_SECONDS, exit_status, "");
    rowfit_cluster_close(run->cluster);
    run->cluster = NULL;
}
