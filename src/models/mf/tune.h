/* Choosing the penalty, the step and the epochs. This is only the search: it sees scores, and no data. */
#ifndef RF_MF_TUNE_H
#define RF_MF_TUNE_H

#include "models/mf/model.h"

enum { RF_MOST_TRIALS = 32 };

typedef struct {
    rowfit_mf_options first; /* With nothing automatic. */
    bool keeps_l2, keeps_step;
    int64_t most_epochs;
    size_t ratings;
    float scores[RF_MOST_TRIALS]; /* Lower is better; FLT_MAX if it diverged. All of the search's state follows from
                                     them. */
} rf_tuning;

/* Given the first `known` scores, returns the trials that the search takes, or known + 1 if it is not over.
 * `options` receives the choice, or else the next trial. */
size_t rf_tuning_replay(const rf_tuning *tuning, size_t known, rowfit_mf_options *options);

#endif
