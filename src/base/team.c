#include "base/team.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "base/exact.h"
#include "base/machine.h"
#include "base/memory.h"

enum { SPINS_BETWEEN_YIELDS = 4096 };

static const double seconds_before_sleep = 200e-6; /* A few times what waking up costs. */

typedef struct {
    alignas(RF_CACHE_LINE) atomic_bool is_open;
} claim;

struct rf_team {
    size_t threads, started;
    pthread_t helpers[RF_MAX_THREADS];
    rf_turns sleep;
    atomic_size_t sleepers, next_worker;
    /* Only a worker that has claimed a piece may read `task` and `job`: the round cannot end under it. */
    alignas(RF_CACHE_LINE) rf_task *task;
    void *job;
    atomic_size_t pieces, rounds_begun;
    atomic_bool has_ended;
    alignas(RF_CACHE_LINE) atomic_size_t pieces_left, rounds_done;
    claim claims[];
};

static void advance(rf_team *team, atomic_size_t *counter)
{
    ++*counter;
    if (team->sleepers > 0) {
        pthread_mutex_lock(&team->sleep.lock);
        pthread_cond_broadcast(&team->sleep.passed);
        pthread_mutex_unlock(&team->sleep.lock);
    }
}

static void wait_beyond(rf_team *team, const atomic_size_t *counter, size_t seen)
{
    for (double until = 0; until == 0 || rf_machine_seconds() < until; sched_yield()) {
        for (size_t spin = 0; spin < SPINS_BETWEEN_YIELDS; spin++)
            if (*counter != seen)
                return;
        until = until > 0 ? until : rf_machine_seconds() + seconds_before_sleep;
    }
    pthread_mutex_lock(&team->sleep.lock);
    team->sleepers++;
    while (*counter == seen)
        pthread_cond_wait(&team->sleep.passed, &team->sleep.lock);
    team->sleepers--;
    pthread_mutex_unlock(&team->sleep.lock);
}

static void work(rf_team *team, size_t worker)
{
    size_t pieces = team->pieces, first = pieces * worker / team->threads;
    size_t own = pieces * (worker + 1) / team->threads - first, done = 0;
    for (size_t i = 0; i < pieces; i++) {
        /* Those of others are taken from the end, which their owner comes to last. */
        size_t piece = i < own ? first + i : (first + own + pieces - 1 - i) % pieces;
        atomic_bool *is_open = &team->claims[piece].is_open;
        if (*is_open && atomic_exchange(is_open, false)) {
            team->task(team->job, piece, worker);
            done++;
        }
    }
    if (done > 0 && atomic_fetch_sub(&team->pieces_left, done) == done)
        advance(team, &team->rounds_done);
}

static void *help(void *argument)
{
    rf_team *team = argument;
    rf_fp_enter();
    for (size_t worker = ++team->next_worker, round = team->rounds_begun; !team->has_ended;
         round = team->rounds_begun) {
        work(team, worker);
        wait_beyond(team, &team->rounds_begun, round);
    }
    return NULL;
}

rf_team *rf_team_start(size_t threads, size_t most_pieces)
{
    size_t size = sizeof(rf_team) + most_pieces * sizeof(claim);
    rf_team *team = rf_alloc_aligned(size, 1);
    if (!team)
        return NULL;
    memset(team, 0, size);
    team->sleep = (rf_turns)RF_TURNS_INIT;
    team->threads = threads;
    team->started = rf_threads_start(team->helpers, threads - 1, help, team);
    return team;
}

void rf_team_run(rf_team *team, size_t pieces, rf_task *task, void *job)
{
    if (team->started == 0 || pieces <= 1) {
        for (size_t piece = 0; piece < pieces; piece++)
            task(job, piece, 0);
        return;
    }
    size_t done = team->rounds_done;
    team->task = task;
    team->job = job;
    team->pieces = team->pieces_left = pieces;
    for (size_t piece = 0; piece < pieces; piece++)
        atomic_store_explicit(&team->claims[piece].is_open, true, memory_order_release);
    advance(team, &team->rounds_begun);
    work(team, 0);
    wait_beyond(team, &team->rounds_done, done);
}

void rf_team_end(rf_team *team)
{
    if (!team)
        return;
    team->has_ended = true;
    advance(team, &team->rounds_begun);
    while (team->started > 0)
        pthread_join(team->helpers[--team->started], NULL);
    free(team);
}
