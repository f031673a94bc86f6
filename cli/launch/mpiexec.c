#include "launch/mpiexec.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/child.h"
#include "launch/job.h"

enum { ANSWER_SECONDS = 60, MOST_OWN_WORDS = 24 };

typedef enum { OPENMPI = 1, MPICH = 2, LOCAL = 4, RECOVERING = 8, BEFORE_5 = 16 } condition;

/* Variables, unlike flags, let the user's own settings win. Of two rows for one variable, the first wins. */
static const struct {
    unsigned conditions;
    const char *name, *value;
} settings[] = {
    {OPENMPI, "OMPI_MCA_mpi_yield_when_idle", "1"},
    /* These components crash when a process is lost. Open MPI would leave out the last two by itself, but this list
       replaces its own. */
    {OPENMPI | RECOVERING, "OMPI_MCA_coll", "^han,cuda,hcoll,portals4"},
    {OPENMPI | RECOVERING, "OMPI_MCA_pml", "ob1"},  /* No other survives a lost process. */
    {OPENMPI | RECOVERING, "UCX_MEM_EVENTS", "no"}, /* UCX is then unused, and this saves its slow start. */
    {OPENMPI | LOCAL, "OMPI_MCA_pml", "ob1"},
    {OPENMPI | LOCAL, "UCX_MEM_EVENTS", "no"},
    {OPENMPI | LOCAL | BEFORE_5, "OMPI_MCA_btl", "self,vader"}, /* Shared memory, which version 5 renamed. */
    {OPENMPI | LOCAL | BEFORE_5, "OMPI_MCA_oob_tcp_if_include", "lo"},
    {OPENMPI | LOCAL, "OMPI_MCA_btl", "self,sm"},
    {OPENMPI | LOCAL, "OMPI_MCA_btl_tcp_if_include", "lo"},
    {MPICH | LOCAL, "UCX_TLS", "self,sm"},
    {MPICH | LOCAL, "UCX_NET_DEVICES", "lo"},
    {MPICH | LOCAL, "HYDRA_LAUNCHER", "fork"},
    {MPICH | LOCAL, "HYDRA_IFACE", "lo"},
    {0, "SLURM_OVERLAP", "1"}, /* Or else srun waits for the cores that a stalled start still holds. */
    {0, LAUNCHED_VARIABLE, "1"},
};

/* Open MPI passes only its own variables to other hosts. */
static const char *const forwarded[] = {LAUNCHED_VARIABLE, "ROWFIT_MPI", "ROWFIT_ISA", "UCX_MEM_EVENTS"};

bool mpiexec_identify(session *run, mpiexec *launcher, bool is_local)
{
    child_result answer;
    const child_rules rules = {.idle_seconds = ANSWER_SECONDS, .is_quiet = true};
    bool has_run = child_run(run, (const char *[]){launcher->program, "--version", NULL}, rules, &answer);
    const char *text = has_run ? answer.output : "", *version = strstr(text, ") ");
    bool is_mpich = strstr(text, "HYDRA");
    launcher->is_openmpi = strstr(text, "(Open MPI)") || strstr(text, "(OpenRTE)");
    launcher->is_openmpi_5 = launcher->is_openmpi && version && strtol(version + 2, NULL, 10) >= 5;
    launcher->recovers &= launcher->is_openmpi_5;
    free(answer.output);
    if (child_signal())
        return fail(run, ROWFIT_E_CANCELLED, "interrupted");
    if (!has_run) {
        rowfit_error cause = run->error;
        return fail(run, cause.status, "%s; install MPICH or Open MPI, or give --mpiexec", cause.message);
    }
    if (!is_mpich && !launcher->is_openmpi)
        return fail(run, ROWFIT_E_CLUSTER, "%s is neither MPICH's launcher nor Open MPI's; give --mpiexec",
                    show(launcher->program).text);
    const char *module = getenv("ROWFIT_MPI");
    if (module && strcmp(module, "none") == 0) /* It would make each process a job of its own. */
        unsetenv("ROWFIT_MPI");
    unsigned holds = (is_mpich ? MPICH : OPENMPI) | (is_local ? LOCAL : 0) | (launcher->recovers ? RECOVERING : 0) |
                     (launcher->is_openmpi_5 ? 0 : BEFORE_5);
    for (size_t i = 0; i < COUNT(settings); i++)
        if ((settings[i].conditions & ~holds) == 0 && setenv(settings[i].name, settings[i].value, 0) != 0)
            return out_of_memory(run);
    return true;
}

static const char **add_openmpi_flags(const mpiexec *launcher, const char **next)
{
    *next++ = "--oversubscribe";
    *next++ = "--bind-to"; /* Or else each process would have one core for all of its threads. */
    *next++ = "none";
    if (geteuid() == 0)
        *next++ = "--allow-run-as-root";
    if (launcher->is_openmpi_5) {
        *next++ = "--output"; /* Or else part of a long outcome can end up on standard error. */
        *next++ = ":raw";
    }
    if (launcher->recovers) {
        *next++ = "--with-ft";
        *next++ = "ulfm";
    }
    for (size_t i = 0; i < COUNT(forwarded); i++) {
        if (getenv(forwarded[i])) {
            *next++ = "-x";
            *next++ = forwarded[i];
        }
    }
    return next;
}

const char **mpiexec_words(const mpiexec *launcher, const char *processes, const char *hosts,
                           const char *const *command)
{
    size_t count = 0;
    while (command[count])
        count++;
    const char **words = calloc(MOST_OWN_WORDS + launcher->flag_count + count, sizeof *words), **next = words;
    if (!words)
        return NULL;
    *next++ = launcher->program;
    if (launcher->is_openmpi)
        next = add_openmpi_flags(launcher, next);
    for (size_t i = 0; i < launcher->flag_count; i++)
        *next++ = launcher->flags[i];
    if (hosts) {
        *next++ = launcher->is_openmpi ? "--host" : "-hosts";
        *next++ = hosts;
    }
    *next++ = "-n";
    *next++ = processes;
    memcpy(next, command, count * sizeof *command);
    return words;
}
