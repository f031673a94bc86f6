/* Linked into the command with --wrap, this runs all pieces of parallel work in order on one thread, and times them by
 * that thread's CPU clock. At exit it prints, in seconds, each serial stretch between the addresses of two tasks, and
 * how long the run would take if each piece went to the first free one of the threads that its call asked for. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/team.h"

enum { MOST_STRETCHES = 1024, MOST_TURNS = 4096, CALIBRATIONS = 1000 };

typedef struct {
    uintptr_t after, before; /* Tasks, or 0 at the run's ends. A turn lies within one task: `after` is 1. */
    double seconds;
} stretch;

typedef struct {
    const size_t *counter;
    size_t passes;
    double taken, passed, held;
} turn;

typedef struct {
    double now; /* Since the call began, on the thread that has the current piece. */
    size_t turn_count;
    turn turns[MOST_TURNS];
} schedule;

static stretch stretches[MOST_STRETCHES];
static size_t stretch_count, team_threads;
static schedule call;
static bool is_in_call;
static uintptr_t last_task;
static double clock_cost, last_reading, scheduled;

/* The CPU time since the last lap, without that of reading the clock. */
static double lap(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    const double before = last_reading;
    last_reading = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    return last_reading - before - clock_cost;
}

static void add_stretch(uintptr_t after, uintptr_t before, double seconds)
{
    size_t at = 0;
    while (at < stretch_count && (stretches[at].after != after || stretches[at].before != before))
        at++;
    if (at == MOST_STRETCHES)
        abort();
    stretch_count += at == stretch_count;
    stretches[at] = (stretch){after, before, stretches[at].seconds + seconds};
}

static void end_stretch(uintptr_t next_task)
{
    const double seconds = lap();
    add_stretch(last_task, next_task, seconds);
    scheduled += seconds;
    last_task = next_task;
}

static void run(size_t threads, size_t pieces, rf_task *task, void *job, uintptr_t name)
{
    threads = RF_MIN(threads, pieces);
    if (threads <= 1 || is_in_call) {
        for (size_t piece = 0; piece < pieces; piece++)
            task(job, piece, 0);
        return;
    }
    end_stretch(name);
    double free_at[RF_MAX_THREADS], end = 0;
    for (size_t i = 0; i < threads; i++)
        free_at[i] = 0;
    is_in_call = true;
    call.turn_count = 0;
    for (size_t piece = 0; piece < pieces; piece++) {
        size_t first = 0;
        for (size_t i = 1; i < threads; i++)
            first = free_at[i] < free_at[first] ? i : first;
        call.now = free_at[first];
        task(job, piece, 0);
        free_at[first] = call.now + lap();
        end = RF_MAX(end, free_at[first]);
    }
    is_in_call = false;
    scheduled += end;
    for (size_t i = 0; i < call.turn_count; i++)
        if (call.turns[i].passes == pieces) /* Other turns only order some of the pieces. */
            add_stretch(1, name, call.turns[i].held);
}

static turn *turn_of(const size_t *counter)
{
    for (size_t i = 0; i < call.turn_count; i++)
        if (call.turns[i].counter == counter)
            return call.turns + i;
    if (call.turn_count == MOST_TURNS)
        abort();
    call.turns[call.turn_count] = (turn){.counter = counter};
    return call.turns + call.turn_count++;
}

typedef struct {
    rf_fallible_task *task;
    void *job;
    rowfit_error *error;
    rowfit_status status;
} attempt;

static void try_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    attempt *all = argument;
    rowfit_error error = {0};
    if (all->status == ROWFIT_OK && all->task(all->job, piece, &error) != ROWFIT_OK)
        all->status = rf_error_copy(all->error, &error);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
__typeof__(rf_parallel) __wrap_rf_parallel;
__typeof__(rf_parallel_try) __wrap_rf_parallel_try;
__typeof__(rf_threads_start) __wrap_rf_threads_start;
__typeof__(rf_team_start) __wrap_rf_team_start, __real_rf_team_start;
__typeof__(rf_team_run) __wrap_rf_team_run;
__typeof__(rf_turn_wait) __wrap_rf_turn_wait;
__typeof__(rf_turn_pass) __wrap_rf_turn_pass;

void __wrap_rf_parallel(size_t threads, size_t pieces, rf_task *task, void *job)
{
    const rf_fp_mode before = rf_fp_enter();
    run(threads, pieces, task, job, (uintptr_t)task);
    rf_fp_restore(before);
}

rowfit_status __wrap_rf_parallel_try(size_t threads, size_t pieces, rf_fallible_task *task, void *job,
                                     rowfit_error *error)
{
    attempt all = {task, job, error, ROWFIT_OK};
    const rf_fp_mode before = rf_fp_enter();
    run(threads, pieces, try_piece, &all, (uintptr_t)task);
    rf_fp_restore(before);
    return all.status;
}

/* Work that would run beside other work then counts as following it. */
size_t __wrap_rf_threads_start(pthread_t *threads, size_t count, void *(*start)(void *), void *argument)
{
    (void)threads, (void)count, (void)start, (void)argument;
    return 0;
}

/* A training has one team at a time. */
rf_team *__wrap_rf_team_start(size_t threads, size_t most_pieces)
{
    team_threads = threads;
    return __real_rf_team_start(threads, most_pieces);
}

void __wrap_rf_team_run(rf_team *team, size_t pieces, rf_task *task, void *job)
{
    (void)team;
    run(team_threads, pieces, task, job, (uintptr_t)task);
}

void __wrap_rf_turn_wait(rf_turns *turns, const size_t *counter, size_t number)
{
    (void)turns, (void)number;
    if (!is_in_call)
        return;
    turn *own = turn_of(counter);
    call.now += lap();
    own->taken = call.now = RF_MAX(call.now, own->passed);
}

void __wrap_rf_turn_pass(rf_turns *turns, size_t *counter)
{
    (void)turns;
    ++*counter;
    if (!is_in_call)
        return;
    turn *own = turn_of(counter);
    own->passed = call.now += lap();
    own->held += own->passed - own->taken;
    own->passes++;
}
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((constructor)) static void calibrate(void)
{
    const double loading = lap();
    double all = 0;
    for (size_t i = 0; i < CALIBRATIONS; i++)
        all += lap();
    clock_cost = all / CALIBRATIONS;
    last_reading -= loading;
}

__attribute__((destructor)) static void report(void)
{
    end_stretch(0);
    printf("%.6f\n", scheduled);
    for (size_t i = 0; i < stretch_count; i++)
        printf("%zx %zx %.6f\n", (size_t)stretches[i].after, (size_t)stretches[i].before, stretches[i].seconds);
}
