#include "commands/training.h"

typedef struct {
    training base;
    rowfit_mf_options options;
} mf_training;

static bool read_shard(session *run, const training *job, const char *const *paths, size_t count,
                       rowfit_ratings **ratings)
{
    bool as_counts = ((const mf_training *)job)->options.implicit;
    return (as_counts ? rowfit_ratings_read_counts_share : rowfit_ratings_read_share)(
               run->cluster, paths, count, &job->input, ratings, &run->error) == ROWFIT_OK;
}

static void read_and_train_mf(session *run, training *job)
{
    const rowfit_mf_options *options = &((mf_training *)job)->options;
    rowfit_ratings *ratings = NULL, *valid = NULL;
    if (read_shard(run, job, run->arguments, run->argument_count, &ratings) &&
        (!job->valid || read_shard(run, job, &job->valid, 1, &valid))) {
        announce_ratings(run, job, ratings, options->implicit);
        rowfit_mf_train(run->context, ratings, valid, options, &job->options, &job->model, &run->error);
    }
    rowfit_ratings_free(ratings);
    rowfit_ratings_free(valid);
}

void train_mf(session *run)
{
    mf_training job = {.base.train = read_and_train_mf};
    const flag_group groups[] = {
        {"Model", rowfit_mf_option_table(), &job.options},
        {"Training", rowfit_train_option_table(), &job.base.options},
        {NULL, &valid_flag_table, &job.base.valid},
        {"Input", rowfit_input_option_table(), &job.base.input},
    };
    const command_spec spec = {
        .name = "train mf",
        .usage = "DATA... -o MODEL",
        .about = "Factorizes ratings: rows of user, item and rating. Several files read as one; - is standard input.\n"
                 "With --implicit: clicks, plays or purchases, as rows of user, item and perhaps a count.",
        .example = "rowfit train mf ratings.csv -o movies.rowfit --holdout 0.1",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_ratings,
    };
    const char *const tuned[][4] = {{"l2", "learning-rate", "epochs", NULL}, {"l2", "alpha", "epochs", NULL}};
    bool has_started = session_start(run, &spec);
    job.base.tuned = job.options.tune ? tuned[job.options.implicit] : NULL;
    run_training(run, &job.base, has_started, job.options.tune ? "step" : "epoch");
}
