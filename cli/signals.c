#include "signals.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_RUN_AGAIN = 75, EXIT_INTERRUPTED = 130, GRACE_SECONDS = 3 };

static rowfit_context *_Atomic cancelled_context;
static const char *_Atomic deadline_message;
static volatile sig_atomic_t caught, can_resume, waits_for_checkpoint, deadline_status, had_sigpipe;

int signals_exit_status(void)
{
    return can_resume && caught != SIGINT ? EXIT_RUN_AGAIN : EXIT_INTERRUPTED;
}

static void on_stop(int number)
{
    caught = number;
    rowfit_context_cancel(cancelled_context);
    alarm(GRACE_SECONDS);
}

static void on_alarm(int number)
{
    (void)number;
    const char *message = deadline_message;
    if (message && !caught)
        _exit(write(STDERR_FILENO, message, strlen(message)) >= 0 ? deadline_status : 1);
    if (message || !(can_resume && waits_for_checkpoint))
        _exit(signals_exit_status());
}

static void on_sigpipe(int number)
{
    (void)number;
    had_sigpipe = true;
}

static bool is_ignored(int number)
{
    struct sigaction now;
    return sigaction(number, NULL, &now) == 0 && now.sa_handler == SIG_IGN;
}

void signals_install(rowfit_context *context)
{
    cancelled_context = context;
    if (!context)
        return;
    /* Without SA_RESTART, so that a read that waits on the main thread ends at once. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_stop, .sa_flags = (int)SA_RESETHAND}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop}, NULL);
    if (!is_ignored(SIGHUP)) /* As it is under nohup. */
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_stop}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_stop}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size becomes a failed write. */
}

void signals_set_resumable(bool resumable)
{
    can_resume = resumable;
}

void signals_wait_for_checkpoint(void)
{
    waits_for_checkpoint = true;
}

void signals_note(int number)
{
    caught = number;
}

void signals_set_deadline(unsigned seconds, int exit_status, const char *message)
{
    deadline_status = exit_status;
    deadline_message = message;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    if (seconds > 0 || !caught)
        alarm(seconds);
}

void signals_defer_sigpipe(void)
{
    if (!is_ignored(SIGPIPE))
        sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_sigpipe, .sa_flags = SA_RESTART}, NULL);
}

bool signals_lost_stdout(void)
{
    return had_sigpipe && poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0;
}

void signals_raise_sigpipe(void)
{
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
}
