/* A thread pool for many short rounds of work, where starting threads for each would cost more than it saves.
 *
 * A round ends when its pieces are done, not when every thread has come, so a thread without a core holds nobody up
 * unless it has taken a piece. Waiting threads spin and yield for a moment, and then sleep. */
#ifndef RF_BASE_TEAM_H
#define RF_BASE_TEAM_H

#include "base/threads.h"

typedef struct rf_team rf_team;

/* NULL if memory runs out. A thread that cannot be started is no failure. */
rf_team *rf_team_start(size_t threads, size_t most_pieces);

/* Like rf_parallel(), on the thread that started the team, which is in the mode of rf_fp_enter(). Each worker begins
 * with its own range of the pieces, so that their data stays in its cache from round to round. */
void rf_team_run(rf_team *team, size_t pieces, rf_task *task, void *job);

void rf_team_end(rf_team *team);

#endif
