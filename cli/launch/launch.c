/* Starts a training through MPI, starts it again when it dies or stalls, and verifies its model. */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/child.h"
#include "launch/job.h"
#include "launch/mpiexec.h"
#include "output/rows.h"
#include "signals.h"

enum { STARTING_SECONDS = 20, NO_OUTCOME = -1 };

typedef struct {
    int64_t processes;
    const char *hostfile;
    int64_t retries;
    double stall_seconds;
    int64_t restart_only;
    const char *mpiexec, *mpi_flag;
} launch_flags;

static const rowfit_option rows[] = {
    {.name = "processes",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(launch_flags, processes),
     .min = 1,
     .max = 1 << 20,
     .automatic = "the tasks of the Slurm allocation",
     .help = "how many processes to start"},
    {.name = "hostfile",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(launch_flags, hostfile),
     .value_name = "FILE",
     .automatic = "the allocation, or this machine",
     .help = "the hosts to run on: a HOST or HOST:SLOTS on each line"},
    {.name = "retries",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(launch_flags, retries),
     .max = 1e6,
     .help = "how often to restart a failed job from its checkpoint"},
    {.name = "stall-timeout",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(launch_flags, stall_seconds),
     .min = 1,
     .max = 1e9,
     .value_name = "SECONDS",
     .help = "restart the job when no process has worked for this long"},
    {.name = "restart-only",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(launch_flags, restart_only),
     .help = "after losing a process, restart the job instead of recovering in place"},
    {.name = "mpiexec",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(launch_flags, mpiexec),
     .value_name = "PROGRAM",
     .help = "the launcher of MPICH or of Open MPI"},
    {.name = "mpi-flag",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(launch_flags, mpi_flag),
     .value_name = "WORD",
     .help = "pass an argument to the MPI launcher; may be repeated"},
    {0},
};

static const launch_flags defaults = {
    .processes = ROWFIT_AUTO, .retries = 3, .stall_seconds = 30, .mpiexec = "mpiexec"};
static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

typedef struct {
    launch_flags flags;
    training_plan plan;
    mpiexec launcher;
    host_list hosts;
    const char **command;
    char program[PATH_MAX], checkpoint[PATH_MAX];
    struct stat earlier; /* The file at the model's path before the job; zeros if there is none. */
} launch;

/* Lets the training's own command read its flags, so that a mistake is found before anything starts. */
static bool read_plan(session *run, launch *job)
{
    if (strcmp(run->arguments[0], "train") != 0)
        return fail(run, ROWFIT_E_OPTION, "only train can be launched, not %s", show(run->arguments[0]).text);
    session inner = {.argc = (int)run->argument_count, .argv = (char **)run->arguments, .plan = &job->plan};
    command_train(&inner);
    run->error = inner.error;
    run->command = inner.error.status == ROWFIT_OK ? run->command : inner.command;
    session_release(&inner);
    const char *output = job->plan.output;
    if (run->error.status != ROWFIT_OK || !output) /* The second is after --help. */
        return false;
    if (strcmp(output, "-") == 0 || (stat(output, &job->earlier) == 0 && !S_ISREG(job->earlier.st_mode)))
        return fail(run, ROWFIT_E_OPTION, "a launched training must save its model in a regular file");
    if (run->json || run->quiet || run->sets_context)
        return fail(run, ROWFIT_E_OPTION, "give --threads, --max-memory, --json and --quiet after --, to the training");
    run->json = job->plan.json;
    return true;
}

static bool make_command(session *run, launch *job)
{
    const char **next = job->command = calloc(run->argument_count + 4, sizeof *job->command);
    if (!next)
        return out_of_memory(run);
    if (!realpath(run->path, job->program))
        return fail(run, ROWFIT_E_IO, "cannot find this program through %s", show(run->path).text);
    *next++ = job->program;
    *next++ = run->arguments[0];
    *next++ = run->arguments[1];
    if (!job->plan.checkpoint) {
        snprintf(job->checkpoint, sizeof job->checkpoint, "%s.checkpoint", job->plan.output);
        *next++ = "--checkpoint";
        *next++ = job->checkpoint;
    }
    for (size_t i = 2; i < run->argument_count; i++) {
        if (strcmp(run->arguments[i], ":") != 0)
            *next++ = run->arguments[i];
        else if (strcmp(next[-1], "--separator") == 0) /* To mpiexec, a colon alone starts another program. */
            next[-1] = "--separator=:";
        else
            return fail(run, ROWFIT_E_OPTION, "MPI cannot pass on a colon alone; write --FLAG=: or ./:");
    }
    return true;
}

/* Each of several copies would start a whole job. The shell of `srun --pty` has a count too, but only one user. */
static bool check_alone(session *run)
{
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT(counts) && !getenv("SLURM_PTY_PORT"); i++) {
        const char *count = getenv(counts[i]);
        if (count && strtol(count, NULL, 10) > 1)
            return fail(run, ROWFIT_E_OPTION,
                        "launch starts the processes itself; run it without srun or mpiexec (%s is %s)", counts[i],
                        show(count).text);
    }
    return true;
}

static bool find_machines(session *run, launch *job)
{
    launch_flags *flags = &job->flags;
    const char *tasks = getenv(getenv("SLURM_NTASKS") ? "SLURM_NTASKS" : "SLURM_JOB_NUM_NODES");
    bool is_allocated = getenv("SLURM_JOB_ID");
    if (flags->processes == ROWFIT_AUTO &&
        (!is_allocated || !tasks || rowfit_option_set(rows, flags, sizeof *flags, tasks, NULL) != ROWFIT_OK))
        return fail(run, ROWFIT_E_OPTION, "say how many processes to start, with -n N");
    if (flags->hostfile && !hosts_read(run, flags->hostfile, &job->hosts))
        return false;
    int64_t slots = flags->hostfile ? hosts_deal(&job->hosts, flags->processes) : flags->processes;
    if (slots < flags->processes)
        return fail(run, ROWFIT_E_OPTION, "-n is %" PRId64 ", but the slots in %s add up to %" PRId64, flags->processes,
                    show(flags->hostfile).text, slots);
    job->launcher = (mpiexec){.program = flags->mpiexec,
                              .recovers = !flags->restart_only,
                              .flags = run->repeated,
                              .flag_count = run->repeated_count};
    return mpiexec_identify(run, &job->launcher, !flags->hostfile && !is_allocated);
}

static bool run_on(session *run, const launch *job, const host_list *hosts, int64_t processes,
                   const char *const *command, child_rules rules, child_result *result)
{
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, hosts->count > 0 ? hosts_deal(hosts, processes) : processes);
    char *names = hosts->count > 0 ? hosts_text(hosts) : NULL;
    const char **words = mpiexec_words(&job->launcher, count, names, command);
    *result = (child_result){0};
    bool has_run = words && (names || hosts->count == 0) ? child_run(run, words, rules, result) : out_of_memory(run);
    free(names);
    free(words);
    return has_run && result->output;
}

static bool hosts_respond(session *run, const launch *job, const host_list *hosts)
{
    child_result result;
    const child_rules rules = {.idle_seconds = STARTING_SECONDS / 2.0, .is_quiet = true};
    const char *const command[] = {job->program, "--version", NULL};
    /* With --with-ft, mpiexec can succeed though nothing ran. */
    bool responds = run_on(run, job, hosts, (int64_t)hosts->count, command, rules, &result) && result.has_succeeded &&
                    strstr(result.output, rowfit_version());
    free(result.output);
    return responds;
}

/* Leaves out of the next start the hosts that cannot run a program now. Not if they hold parts of the data. */
static bool choose_hosts(session *run, const launch *job)
{
    size_t left = 0;
    for (size_t i = 0; i < job->hosts.count; i++)
        job->hosts.hosts[i].is_dropped = false;
    if (job->hosts.count < 2 || job->plan.has_parts || hosts_respond(run, job, &job->hosts))
        return true;
    for (host *each = job->hosts.hosts; each < job->hosts.hosts + job->hosts.count && !child_signal(); each++) {
        each->is_dropped = !hosts_respond(run, job, &(host_list){each, 1});
        left += !each->is_dropped;
        if (each->is_dropped)
            fprintf(stderr, "rowfit: warning: %s does not answer; going on without it\n", each->name);
    }
    return left > 0 || child_signal() || fail(run, ROWFIT_E_LOST, "none of the hosts answers");
}

/* The outcome of the last success, or else of the last failure: a loss after the model is written changes nothing. */
static json_t *find_outcome(const char *output)
{
    json_t *best = NULL;
    for (const char *at = output; (at = strstr(at, OUTCOME_START)); at++) {
        json_t *next = json_loads(at, JSON_DISABLE_EOF_CHECK, NULL);
        bool is_better = next && (json_object_get(next, "checksum") || !json_object_get(best, "checksum"));
        json_decref(is_better ? best : next);
        best = is_better ? next : best;
    }
    return best;
}

/* Checks that the file is the model that the job announced. The status of mpiexec proves nothing: with recovery on,
 * it is 0 even when every process was killed. */
static bool verify(session *run, const launch *job, json_t *outcome, int64_t restarts)
{
    const char *path = job->plan.output, *claimed = json_string_value(json_object_get(outcome, "checksum"));
    struct stat now;
    rowfit_model *model = NULL;
    if (!claimed || stat(path, &now) != 0 || strcmp(checksum_of(path).text, claimed) != 0 ||
        (now.st_ino == job->earlier.st_ino && memcmp(&now.st_mtim, &job->earlier.st_mtim, sizeof now.st_mtim) == 0))
        return fail(run, ROWFIT_E_CLUSTER,
                    "%s is not the model that the job wrote; save it where this machine and rank 0 both see it",
                    show(path).text);
    if (rowfit_model_load(run->context, path, &model, &run->error) != ROWFIT_OK)
        return false;
    rowfit_model_free(model);
    if (run->json) {
        json_t *report = json_incref(json_object_get(outcome, "report"));
        report_add(&report, "relaunches", json_integer(restarts));
        print_report(run, report);
    }
    return true;
}

/* Acts on how the job ended: verifies its model, or reports its failure or its restart. */
static bool should_restart(session *run, const launch *job, const child_result *result, int64_t restarts)
{
    json_t *outcome = find_outcome(result->output);
    json_int_t status = outcome ? json_integer_value(json_object_get(outcome, "status")) : NO_OUTCOME;
    bool is_dead = status == NO_OUTCOME || status == ROWFIT_E_LOST || (result->has_stalled && status != ROWFIT_OK);
    const char *fate = result->has_stalled ? "stalled" : "died";
    if (status == ROWFIT_OK)
        verify(run, job, outcome, restarts);
    else if (!is_dead) /* Rank 0 has said why. */
        run->error = (rowfit_error){.status = (rowfit_status)status};
    else if (child_signal())
        fail(run, ROWFIT_E_CANCELLED, "interrupted");
    else if (restarts == job->flags.retries)
        fail(run, ROWFIT_E_LOST, "the job %s, and --retries %" PRId64 " is used up; run it again to resume", fate,
             restarts);
    else
        fprintf(stderr, "rowfit: warning: the job %s; starting it again (%" PRId64 " of %" PRId64 ")\n", fate,
                restarts + 1, job->flags.retries);
    json_decref(outcome);
    return is_dead && run->error.status == ROWFIT_OK;
}

static void run_with_restarts(session *run, const launch *job)
{
    const child_rules rules = {
        .startup_seconds = STARTING_SECONDS, .idle_seconds = job->flags.stall_seconds, .final_output = OUTCOME_START};
    bool goes_on = true;
    for (int64_t restarts = 0; goes_on; restarts++) {
        child_result result = {0};
        goes_on = (restarts == 0 || choose_hosts(run, job)) &&
                  (!child_signal() || fail(run, ROWFIT_E_CANCELLED, "interrupted")) &&
                  run_on(run, job, &job->hosts, job->flags.processes, job->command, rules, &result) &&
                  should_restart(run, job, &result, restarts);
        free(result.output);
    }
}

void command_launch(session *run)
{
    launch job = {0};
    const flag_group groups[] = {{"Launching", &table, &job.flags}};
    const command_spec spec = {
        .name = "launch",
        .usage = "-n N [OPTION]... -- train KIND DATA... -o MODEL",
        .about =
            "Trains on N processes through MPI, with the same result as on one. If the job dies or stalls, it starts\n"
            "again from its checkpoint, which is MODEL.checkpoint unless the training names another.",
        .example = "rowfit launch -n 8 --hostfile hosts -- train mf ratings.csv -o movies.rowfit",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .repeatable = "mpi-flag",
        .unlisted = general_flags,
    };
    signals_set_resumable(true);
    signals_defer_sigpipe();
    if (session_start(run, &spec) && read_plan(run, &job) && check_alone(run) && child_catch_signals(run) &&
        make_command(run, &job) && find_machines(run, &job))
        run_with_restarts(run, &job);
    signals_note(child_signal());
    free(job.command);
    free(job.hosts.hosts);
}
