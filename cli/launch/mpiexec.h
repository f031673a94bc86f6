/* What each MPI's launcher must be told. */
#ifndef RF_CLI_LAUNCH_MPIEXEC_H
#define RF_CLI_LAUNCH_MPIEXEC_H

#include "launch/hosts.h"

typedef struct {
    const char *program;
    bool is_openmpi, is_openmpi_5; /* Or later. */
    bool recovers;                 /* In place. */
    const char *const *flags;      /* The user's own. */
    size_t flag_count;
} mpiexec;

/* Given `program`, `recovers` if that is wanted, and the flags: finds out which MPI it is, and sets up the environment.
 * A job that `is_local` keeps to shared memory and the loopback interface. */
bool mpiexec_identify(session *run, mpiexec *launcher, bool is_local);

/* The words that run `command`, or NULL if memory runs out. They borrow the arguments. `hosts` may be NULL. */
const char **mpiexec_words(const mpiexec *launcher, const char *processes, const char *hosts,
                           const char *const *command);

#endif
