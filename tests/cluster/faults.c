/* For tests only: a library for LD_PRELOAD that ends one process of an MPI job at a chosen call.
 *
 *     ROWFIT_FAIL=RANK:POINT:N[:HOW][,...]
 *
 * The process that was launched as RANK gets SIGKILL the N-th time that it passes POINT. HOW is `stop` for SIGSTOP
 * instead, `leap` to only put rowfit's clock far ahead, or the microseconds by which the kill comes later. The points
 * are the names given to pass() below.
 *
 * If ROWFIT_FAIL_MARKS names a folder, a fault leaves a file of its own name there, and does not fire again. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_FAULTS = 16, MILLION = 1000000 };

static struct fault {
    char name[64], point[32], how[16];
    long passes_left;
} faults[MOST_FAULTS];
static size_t fault_count;
static _Atomic bool has_leapt;

__attribute__((constructor)) static void read_faults(void)
{
    const char *list = getenv("ROWFIT_FAIL"), *rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    while (list && rank && *list) {
        struct fault own = {0};
        char victim[16], count[16];
        size_t size = strcspn(list, ",");
        snprintf(own.name, sizeof own.name, "%.*s", (int)size, list);
        if (fault_count == MOST_FAULTS ||
            sscanf(own.name, "%15[0-9]:%31[^:]:%15[0-9]:%15s", victim, own.point, count, own.how) < 3) {
            fprintf(stderr, "ROWFIT_FAIL: cannot use \"%s\"\n", own.name);
            abort();
        }
        own.passes_left = strtol(count, NULL, 10);
        if (strcmp(victim, rank) == 0)
            faults[fault_count++] = own;
        list += size + (list[size] == ',');
    }
}

/* False if the fault has fired before. */
static bool mark(const struct fault *fault)
{
    const char *folder = getenv("ROWFIT_FAIL_MARKS");
    if (!folder)
        return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, fault->name);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file >= 0 && close(file) == 0;
}

static void fire(const struct fault *fault)
{
    long delay = strtol(fault->how, NULL, 10);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec when = {.it_value = {delay / MILLION, delay % MILLION * 1000}};
    timer_t timer;
    if (strcmp(fault->how, "leap") == 0)
        has_leapt = true;
    else if (delay == 0)
        raise(strcmp(fault->how, "stop") == 0 ? SIGSTOP : SIGKILL);
    else if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &when, NULL) != 0)
        abort();
}

static void pass(const char *point)
{
    for (struct fault *each = faults; each < faults + fault_count; each++)
        if (strcmp(each->point, point) == 0 && --each->passes_left == 0 && mark(each))
            fire(each);
}

/* A handle is an int in MPICH and a pointer in Open MPI. Each travels as one word, so one definition serves both. */
typedef uintptr_t word;

#define WRAP(name, before, after, parameters, arguments)                      \
    __attribute__((visibility("default"))) int name parameters;               \
    int name parameters                                                       \
    {                                                                         \
        __typeof__(name) *real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        pass(before);                                                         \
        int result = real arguments;                                          \
        pass(after);                                                          \
        return result;                                                        \
    }

/* No process leaves a reduction before all have entered it, so faults after the same one are certain to fire together.
 * Under MPICH, which is given the immediate calls, "after" is while the collective is under way. */
WRAP(MPI_Allreduce, "before-allreduce", "after-allreduce", (word a, word b, word c, word d, word e, word f),
     (a, b, c, d, e, f))
WRAP(MPI_Iallreduce, "before-allreduce", "after-allreduce", (word a, word b, word c, word d, word e, word f, word g),
     (a, b, c, d, e, f, g))
WRAP(MPI_Bcast, "before-broadcast", "after-broadcast", (word a, word b, word c, word d, word e), (a, b, c, d, e))
WRAP(MPI_Ibcast, "before-broadcast", "after-broadcast", (word a, word b, word c, word d, word e, word f),
     (a, b, c, d, e, f))
WRAP(MPI_Isend, "", "transfer", (word a, word b, word c, word d, word e, word f, word g), (a, b, c, d, e, f, g))
WRAP(MPIX_Comm_agree, "agree", "", (word a, word b), (a, b))
WRAP(MPIX_Comm_shrink, "shrink", "", (word a, word b), (a, b))
WRAP(MPI_Finalize, "finalize", "", (void), ())

/* Checkpoints and the model alike are written to a temporary file, synced and renamed. */
WRAP(rename, "before-rename", "after-rename", (const char *old, const char *new), (old, new))

__attribute__((visibility("default"))) int fsync(int fd)
{
    struct stat about;
    if (fstat(fd, &about) == 0 && S_ISREG(about.st_mode))
        pass("fsync");
    return ((int (*)(int))dlsym(RTLD_NEXT, "fsync"))(fd);
}

/* An MPI keeps the true time. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    enum { LEAP_SECONDS = 10000 };
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    Dl_info caller = {0};
    const char *name =
        has_leapt && dladdr(__builtin_return_address(0), &caller) ? strrchr(caller.dli_fname, '/') : NULL;
    if (name && strstr(name, "rowfit") && clock == CLOCK_MONOTONIC)
        now->tv_sec += LEAP_SECONDS;
    return result;
}
