/* Stopping on Ctrl-C, SIGTERM, SIGUSR1 and SIGHUP, and outliving a closed pipe. */
#ifndef RF_CLI_SIGNALS_H
#define RF_CLI_SIGNALS_H

#include <stdbool.h>

#include <rowfit/context.h>

/* From now on a signal cancels `context`. A run that has not stopped a few seconds later is waiting on a pipe, and is
 * ended where it stands. A second Ctrl-C is not caught. */
void signals_install(rowfit_context *context);

/* Says whether the same command would resume from a checkpoint. */
void signals_set_resumable(bool resumable);

/* From now on a resumable run gets all the time that it needs to finish its step and save. */
void signals_wait_for_checkpoint(void);

/* The exit status of a run that a signal stopped. */
int signals_exit_status(void);

/* Records a signal that was caught elsewhere, for signals_exit_status(). */
void signals_note(int number);

/* Unless this is called again in time, prints `message` and exits. 0 seconds is no deadline. */
void signals_set_deadline(unsigned seconds, int exit_status, const char *message);

/* From now on a write to a pipe that nobody reads only fails, so that a training outlives the reader of its log. */
void signals_defer_sigpipe(void);

/* Whether such a write was made, and standard output is such a pipe. */
bool signals_lost_stdout(void);

/* Ends the process as that write would have. */
void signals_raise_sigpipe(void);

#endif
