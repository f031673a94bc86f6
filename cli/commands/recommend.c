#include "commands/listing.h"

static const rowfit_option_table user_table =
    TEXT_FLAG(.name = "user", .value_name = "ID", .automatic = "all in RATINGS",
              .help = "a user to recommend for; may be repeated");

static const rowfit_option_table explain_table =
    BARE_FLAG(.name = "explain", .help = "recommender: add the user's three items that contribute most to each score");

void command_recommend(session *run)
{
    const char *user = NULL;
    int64_t explains = 0;
    rowfit_input_options input;
    listing job = {.input = &input};
    const flag_group groups[] = {
        {"Recommendations", &user_table, &user},
        {NULL, rowfit_mf_recommend_option_table(), &job.options},
        {NULL, &explain_table, &explains},
        {NULL, &items_flag_table, &job.items_file},
        {NULL, &item_names_flag_table, &job.names_file},
        {NULL, rowfit_names_option_table(), &job.names_options},
        {NULL, &output_flag_table, &job.output},
        {"Input", rowfit_input_option_table(), &input},
    };
    const command_spec spec = {
        .name = "recommend",
        .usage = "MODEL RATINGS... [--user ID]... [-n 10] [--names FILE]",
        .about = "Prints user, item, score and name for the best items that each user does not have in RATINGS.\n"
                 "New users and new rows there count at once, without retraining.",
        .example = "rowfit recommend shop.rowfit events.csv --user 17850 --names products.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_ratings,
        .repeatable = "user",
    };
    if (!session_start(run, &spec))
        return;
    const rowfit_ids users = {.strings = run->repeated};
    rowfit_model *model = NULL;
    rowfit_ratings *seen = NULL;
    if (listing_load(run, &job, &model) &&
        rowfit_ratings_read_seen(run->context, model, run->arguments + 1, run->argument_count - 1, &input, &job.options,
                                 &seen, &run->error) == ROWFIT_OK &&
        (!explains || rowfit_predictor_create(run->context, model, ROWFIT_PREDICT, NULL, &job.explainer, &run->error) ==
                          ROWFIT_OK) &&
        listing_open(run, &job, "user", "item")) {
        job.seen = seen;
        rowfit_mf_recommend(run->context, model, seen, user ? &users : NULL, run->repeated_count, &job.options,
                            listing_print, &job, &run->error);
    }
    listing_end(&job);
    rowfit_ratings_free(seen);
    rowfit_model_free(model);
}
