#include "cluster/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

/* A launcher inside a Slurm allocation passes Slurm's variables on, so they come last. */
static const struct {
    const char *variable; /* It holds the count of processes. */
    const char *module;
    const char *proof; /* A variable which shows that it was not Slurm that set the count. */
} launchers[] = {{"OMPI_COMM_WORLD_SIZE", "openmpi", "OMPI_COMM_WORLD_SIZE"},
                 {"PMI_SIZE", "mpich", "MPI_LOCALNRANKS"},
                 {"SLURM_STEP_NUM_TASKS", NULL, NULL}};

static uint64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    uint64_t number = 0;
    return text && rf_parse_unsigned(rf_text(text), &number) ? number : 0;
}

/* The shell of `srun --pty` is task 0 of a step, and has the variables of that step's PMI or PMIx, but what it starts
 * runs once. A step that is started from the shell inherits SLURM_PTY_PORT too; its tasks read a pipe, not a terminal.
 */
static bool is_in_slurm_shell(void)
{
    if (!getenv("SLURM_PTY_PORT") || number_in("SLURM_PROCID") || number_in("PMIX_RANK") || number_in("PMI_RANK"))
        return false;
    const uint64_t task = number_in("SLURM_TASK_PID");
    char path[64], input[sizeof "pipe:"] = "";
    snprintf(path, sizeof path, "/proc/%llu/fd/0", (unsigned long long)task);
    return task != (uint64_t)getpid() && (readlink(path, input, sizeof input - 1) < 0 || strcmp(input, "pipe:") != 0);
}

static const char *find_launcher(bool ignores_slurm, int *size)
{
    for (size_t i = 0; i < RF_COUNT(launchers); i++) {
        const uint64_t count = number_in(launchers[i].variable);
        if (count > 0 && count <= INT_MAX && (!ignores_slurm || (launchers[i].proof && getenv(launchers[i].proof)))) {
            *size = (int)count;
            return launchers[i].module;
        }
    }
    *size = 0;
    return NULL;
}

rowfit_status rf_mpi_load(const rf_mpi **mpi, int *size, rowfit_error *error)
{
    const bool is_in_shell = is_in_slurm_shell(),
               has_rank = !is_in_shell && (getenv("PMIX_RANK") || getenv("PMI_RANK"));
    const char *module = find_launcher(is_in_shell, size), *chosen = getenv("ROWFIT_MPI");
    *mpi = NULL;
    if (chosen && *chosen)
        module = chosen;
    else if (!module && getenv("PMI_PORT")) /* MPICH's launcher, when it gives no count. */
        module = "mpich";
    bool is_launched = *size > 1 || (*size == 0 && (module || has_rank));
    if (!is_launched || (module && strcmp(module, "none") == 0))
        return ROWFIT_OK;
    if (!module)
        return rf_fail(
            error, ROWFIT_E_CLUSTER,
            "this process has a launcher that does not name its MPI; use rowfit launch, srun --mpi=pmi2 with "
            "MPICH, or ROWFIT_MPI=openmpi srun --mpi=pmix; ROWFIT_MPI=none makes separate jobs");
    char file[PATH_MAX];
    snprintf(file, sizeof file, strchr(module, '/') ? "%s" : "librowfit-%s.so", module);
    /* An MPI's own plug-ins look for its symbols among the global ones, and it cannot be unloaded. */
    void *library = dlopen(file, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
    *mpi = library ? dlsym(library, RF_NAME_OF(RF_MPI_SYMBOL)) : NULL;
    if (!*mpi)
        return rf_fail(error, ROWFIT_E_CLUSTER, "cannot load the module for this MPI (%s); build rowfit with its mpicc",
                       rf_show_path(dlerror()).text);
    return ROWFIT_OK;
}
