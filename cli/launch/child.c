#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_SECONDS = 5, READ_BYTES = 16 << 10, CANNOT_RUN = 127 };

/* The ends of a child's standard output and standard error. Each is -1 once it has ended. */
typedef struct {
    int output, log;
} child_pipes;

static int signal_file = -1, first_signal;

bool child_catch_signals(session *run)
{
    static const int caught[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(caught); i++) {
        struct sigaction now;
        if (caught[i] != SIGHUP || (sigaction(SIGHUP, NULL, &now) == 0 && now.sa_handler != SIG_IGN)) /* nohup */
            sigaddset(&set, caught[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal_file = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return signal_file >= 0 || fail(run, ROWFIT_E_IO, "cannot catch signals: %s", strerror(errno));
}

/* The next pending signal that asks to stop, or 0. */
static int take_signal(void)
{
    for (struct signalfd_siginfo about; read(signal_file, &about, sizeof about) == sizeof about;) {
        if (about.ssi_signo != SIGCHLD) {
            first_signal = first_signal ? first_signal : (int)about.ssi_signo;
            return (int)about.ssi_signo;
        }
    }
    return 0;
}

int child_signal(void)
{
    take_signal();
    return first_signal;
}

/* Runs the program in its own process group, so that Ctrl-C reaches it only through us. It ends when we do. */
static void exec_child(const char *const *words, child_pipes pipes, int report, bool is_quiet)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGTTOU, SIG_IGN);
    int nothing = open("/dev/null", O_RDWR);
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(pipes.output, STDOUT_FILENO) >= 0 && dup2(is_quiet ? nothing : pipes.log, STDERR_FILENO) >= 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execvp(words[0], (char *const *)words);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? EXIT_FAILURE : CANNOT_RUN);
}

static pid_t start(session *run, const char *const *words, bool is_quiet, child_pipes *pipes)
{
    int output[2] = {-1, -1}, log[2] = {-1, -1}, report[2] = {-1, -1}, cause = 0;
    pid_t child =
        pipe2(output, O_CLOEXEC) == 0 && pipe2(log, O_CLOEXEC) == 0 && pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0)
        exec_child(words, (child_pipes){output[1], log[1]}, report[1], is_quiet);
    cause = errno;
    close(output[1]);
    close(log[1]);
    close(report[1]);
    if (child > 0 && read(report[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(report[0]);
    *pipes = (child_pipes){output[0], log[0]};
    if (child < 0) {
        fail(run, ROWFIT_E_CLUSTER, "cannot run %s: %s", show(words[0]).text, strerror(cause));
    } else {
        fcntl(pipes->output, F_SETFL, O_NONBLOCK);
        fcntl(pipes->log, F_SETFL, O_NONBLOCK);
    }
    return child;
}

/* Copies the available output to `kept`, without line feeds. False if there was none. `*file` is -1 at its end. */
static bool take_output(int *file, FILE *kept)
{
    char bytes[READ_BYTES];
    bool has_any = false;
    ssize_t size = 0;
    while (*file >= 0 && (size = read(*file, bytes, sizeof bytes)) > 0) {
        for (ssize_t i = 0; i < size; i++)
            if (bytes[i] != '\n')
                fputc(bytes[i], kept);
        has_any = true;
    }
    if (*file >= 0 && size == 0) {
        close(*file);
        *file = -1;
    }
    fflush(kept);
    return has_any;
}

static bool stderr_has_room(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) != 0;
}

/* Copies a piece of the child's standard error to ours, and returns whether there was any. An mpiexec that wrote there
 * itself would end its job when the reader has gone. */
static bool relay_log(int *file)
{
    char bytes[PIPE_BUF]; /* A pipe that has room takes this much without blocking. */
    ssize_t size = *file >= 0 ? read(*file, bytes, sizeof bytes) : -1;
    if (size > 0)
        fwrite(bytes, 1, (size_t)size, stderr);
    if (size == 0) {
        close(*file);
        *file = -1;
    }
    return size > 0;
}

/* A child that is out of time is asked to end, which lets it clear up, and then killed. */
static void watch(pid_t child, child_pipes *pipes, child_rules rules, FILE *kept, child_result *result)
{
    double deadline = seconds_now() + rules.startup_seconds + rules.idle_seconds;
    int status = 0;
    for (bool is_ending = false, has_finished = false; waitpid(child, &status, WNOHANG) == 0;) {
        struct pollfd files[] = {{.fd = pipes->output, .events = POLLIN},
                                 {.fd = signal_file, .events = POLLIN},
                                 stderr_has_room() ? (struct pollfd){.fd = pipes->log, .events = POLLIN}
                                                   : (struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}};
        double left = deadline - seconds_now();
        poll(files, COUNT(files), left > 1 ? 1000 : left > 0 ? (int)(1000 * left) + 1 : 0);
        if (stderr_has_room())
            relay_log(&pipes->log);
        if (take_output(&pipes->output, kept) && !is_ending && !has_finished) {
            has_finished = rules.final_output && strstr(result->output, rules.final_output);
            deadline = seconds_now() +
                       (has_finished && rules.idle_seconds > GRACE_SECONDS ? GRACE_SECONDS : rules.idle_seconds);
        }
        bool was_stopping = first_signal != 0;
        int number = take_signal();
        if (number == SIGINT && was_stopping)
            deadline = 0;
        else if (number)
            kill(child, SIGUSR1);
        if (seconds_now() >= deadline) {
            kill(is_ending ? -child : child, is_ending ? SIGKILL : SIGTERM);
            result->has_stalled = !has_finished;
            is_ending = true;
            deadline = seconds_now() + GRACE_SECONDS / 2.0;
        }
    }
    take_output(&pipes->output, kept);
    while (relay_log(&pipes->log))
        continue;
    result->has_succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0 && !result->has_stalled;
}

bool child_run(session *run, const char *const *words, child_rules rules, child_result *result)
{
    *result = (child_result){0};
    FILE *kept = open_memstream(&result->output, &result->size);
    if (!kept)
        return out_of_memory(run);
    child_pipes pipes;
    pid_t child = start(run, words, rules.is_quiet, &pipes);
    if (child > 0)
        watch(child, &pipes, rules, kept, result);
    if (pipes.output >= 0)
        close(pipes.output);
    if (pipes.log >= 0)
        close(pipes.log);
    bool is_whole = !ferror(kept);
    return (fclose(kept) == 0 && is_whole) ? child > 0 : out_of_memory(run);
}
