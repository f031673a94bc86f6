/* What the training of any kind needs: its checks, its job and its report. */
#ifndef RF_CLI_COMMANDS_TRAINING_H
#define RF_CLI_COMMANDS_TRAINING_H

#include "output/progress.h"

/* The first member of each kind's own struct. */
typedef struct training {
    rowfit_train_options options;
    rowfit_input_options input;
    const char *valid;
    const char *model_inputs[2], *data_inputs[4]; /* The files that the flags of a kind, and of its data, name. */
    const char *start;                            /* A model to start from, which the new one may replace. */
    /* Reads this process's shard, and trains. It is called again after a process is lost. */
    void (*train)(session *run, struct training *job);
    progress_view view;
    double began, load_seconds;
    rowfit_model *model;
    const char *const *tuned;          /* The names of the options that training chooses, ending with NULL; or NULL. */
    const double *nmi;                 /* Of the clusters with the labels, or NULL. */
    bool needs_no_output;              /* Its report is a result by itself. */
    rowfit_report *folds;              /* The cross-validation, or NULL. */
    const rowfit_kmeans_trial *trials; /* The counts of clusters that were tried, if there were several. */
    size_t trial_count;
} training;

extern const rowfit_option_table valid_flag_table;

/* Times the loading, and adds up two of each process's counts. Collective. True if this process should print them. */
bool end_loading(session *run, training *job, uint64_t counts[2]);

/* Calls end_loading(), and prints how many ratings, users and items were read. */
void announce_ratings(session *run, training *job, const rowfit_ratings *ratings, bool are_counts);

/* Follows session_start(), whose result is `has_started`. Even a mistake in the flags is shared with the job. */
void run_training(session *run, training *job, bool has_started, const char *step_name);

void train_recommender(session *run);
void train_mf(session *run);
void train_kmeans(session *run);
void train_classifier(session *run);
void train_tagger(session *run);
void train_rfn(session *run);

#endif
