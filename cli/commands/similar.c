#include <stddef.h>

#include "commands/listing.h"

typedef struct {
    const char *item;
    int64_t all;
} own_flags;

static const rowfit_option own_rows[] = {
    {.name = "item",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(own_flags, item),
     .value_name = "ID",
     .help = "an item to find others like; may be repeated"},
    {.name = "all", .type = ROWFIT_OPTION_FLAG, .offset = offsetof(own_flags, all), .help = "a list for every item"},
    {0},
};

static const rowfit_option_table own_table = {own_rows, &(const own_flags){0}, sizeof(own_flags)};

void command_similar(session *run)
{
    own_flags own;
    listing job = {0};
    const flag_group groups[] = {
        {"Similar items", &own_table, &own},
        {NULL, rowfit_mf_recommend_option_table(), &job.options},
        {NULL, &items_flag_table, &job.items_file},
        {NULL, &item_names_flag_table, &job.names_file},
        {NULL, rowfit_names_option_table(), &job.names_options},
        {NULL, &output_flag_table, &job.output},
    };
    const command_spec spec = {
        .name = "similar",
        .usage = "MODEL --item ID | --all [-n 10] [--names FILE]",
        .about = "Prints item, similar item, cosine and name for the items whose factors are nearest to each item's.",
        .example = "rowfit similar movies.rowfit --item 1 --names movies.csv",
        .fewest_arguments = 1,
        .most_arguments = 1,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = (const char *const[]){"include-seen", "rank-by", "filter-only", NULL},
        .repeatable = "item",
    };
    if (!session_start(run, &spec))
        return;
    const rowfit_ids items = {.strings = run->repeated};
    rowfit_model *model = NULL;
    if (!own.item == !own.all)
        fail(run, ROWFIT_E_OPTION, "give either --item ID or --all");
    else if (listing_load(run, &job, &model) && listing_open(run, &job, "item", "similar"))
        rowfit_mf_similar(run->context, model, own.all ? NULL : &items, run->repeated_count, &job.options,
                          listing_print, &job, &run->error);
    listing_end(&job);
    rowfit_model_free(model);
}
