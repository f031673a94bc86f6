#include "base/threads.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/exact.h"
#include "base/memory.h"

typedef struct {
    rf_task *task;
    void *job;
    size_t pieces;
    atomic_size_t next_piece, next_worker;
} parallel_job;

static void work(parallel_job *shared, size_t worker)
{
    rf_fp_mode before = rf_fp_enter();
    for (size_t piece; (piece = atomic_fetch_add(&shared->next_piece, 1)) < shared->pieces;)
        shared->task(shared->job, piece, worker);
    rf_fp_restore(before);
}

static void *help(void *argument)
{
    parallel_job *shared = argument;
    work(shared, atomic_fetch_add(&shared->next_worker, 1));
    return NULL;
}

size_t rf_threads_start(pthread_t *threads, size_t count, void *(*run)(void *), void *argument)
{
    if (count == 0)
        return 0;
    size_t started = 0;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started < count && started < RF_MAX_THREADS && pthread_create(threads + started, NULL, run, argument) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void rf_parallel(size_t threads, size_t pieces, rf_task *task, void *job)
{
    parallel_job shared = {.task = task, .job = job, .pieces = pieces, .next_worker = 1};
    pthread_t helpers[RF_MAX_THREADS];
    size_t wanted = RF_MIN(threads, pieces);
    size_t started = rf_threads_start(helpers, wanted > 1 ? wanted - 1 : 0, help, &shared);
    work(&shared, 0);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

void rf_turn_wait(rf_turns *turns, const size_t *counter, size_t turn)
{
    pthread_mutex_lock(&turns->lock);
    while (*counter != turn)
        pthread_cond_wait(&turns->passed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

void rf_turn_pass(rf_turns *turns, size_t *counter)
{
    pthread_mutex_lock(&turns->lock);
    ++*counter;
    pthread_cond_broadcast(&turns->passed);
    pthread_mutex_unlock(&turns->lock);
}

typedef struct {
    rf_fallible_task *task;
    void *job;
    pthread_mutex_t lock;
    atomic_size_t failed; /* The first piece that has. */
    rowfit_error error;
} fallible_job;

static void try_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    fallible_job *all = argument;
    rowfit_error error = {0};
    if (piece > all->failed || all->task(all->job, piece, &error) == ROWFIT_OK)
        return;
    pthread_mutex_lock(&all->lock);
    if (piece < all->failed) {
        all->failed = piece;
        all->error = error;
    }
    pthread_mutex_unlock(&all->lock);
}

rowfit_status rf_parallel_try(size_t threads, size_t pieces, rf_fallible_task *task, void *job, rowfit_error *error)
{
    fallible_job all = {task, job, PTHREAD_MUTEX_INITIALIZER, .failed = SIZE_MAX};
    rf_parallel(threads, pieces, try_piece, &all);
    return rf_error_copy(error, &all.error);
}
