#include "commands/training.h"

typedef struct {
    training base;
    rowfit_recommender_options options;
} recommender_training;

static void read_and_train(session *run, training *job)
{
    rowfit_ratings *events = NULL;
    if (rowfit_ratings_read_events_share(run->cluster, run->arguments, run->argument_count, &job->input, &events,
                                         &run->error) != ROWFIT_OK)
        return;
    announce_ratings(run, job, events, rowfit_ratings_are_counts(events));
    rowfit_recommender_train(run->context, events, &((recommender_training *)job)->options, &job->options, &job->model,
                             &run->error);
    rowfit_ratings_free(events);
}

void train_recommender(session *run)
{
    static const char *const tuned[] = {"popularity",    "trend",     "item-rating",
                                        "popular-blend", "rp3-blend", "als-blend",
                                        "value-power",   "recency",   NULL};
    recommender_training job = {.base = {.train = read_and_train, .tuned = tuned}};
    const flag_group groups[] = {
        {"Model", rowfit_recommender_option_table(), &job.options},
        {"Training", rowfit_train_option_table(), &job.base.options},
        {"Input", rowfit_input_option_table(), &job.base.input},
    };
    const command_spec spec = {
        .name = "train recommender",
        .usage = "DATA... -o MODEL",
        .about =
            "Learns which items go together, from rows of user and item with perhaps a count or a rating, and a time.\n"
            "It chooses its options on held-out events, and then fits everything.",
        .example = "rowfit train recommender events.csv -o shop.rowfit",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_ratings,
    };
    run_training(run, &job.base, session_start(run, &spec), "step");
}
