#include <stddef.h>
#include <stdlib.h>
#include <string.h>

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
     .help = "find items like this one: an id, or with --names a title; may be repeated"},
    {.name = "all",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(own_flags, all),
     .help = "list similar items for every item"},
    {0},
};

static const rowfit_option_table own_table = {own_rows, &(const own_flags){0}, sizeof(own_flags)};

static bool has_item(const rowfit_model *model, const char *id)
{
    const rowfit_tensor *ids = rowfit_model_tensor(model, "item_ids");
    const size_t size = strlen(id);
    for (size_t i = 0; ids && i < ids->shape[0]; i++)
        if (ids->offsets[i + 1] - ids->offsets[i] == size &&
            memcmp((const char *)ids->data + ids->offsets[i], id, size) == 0)
            return true;
    return false;
}

/* Gives the id of each --item. One that is an id in neither the model nor the names file is looked up as a title. */
static bool find_items(session *run, const listing *job, const rowfit_model *model, const char **ids, size_t *lengths)
{
    for (size_t i = 0; i < run->repeated_count; i++) {
        rowfit_text id = {run->repeated[i], strlen(run->repeated[i])};
        if (job->names && !rowfit_names_find(job->names, id).data && !has_item(model, id.data) &&
            rowfit_names_find_id(job->names, id, &id, &run->error) != ROWFIT_OK)
            return false;
        ids[i] = id.data;
        lengths[i] = id.size;
    }
    return true;
}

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
        .about = "Prints item, similar item, score and name for the items that are most like each item.",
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
    const char **ids = calloc(run->repeated_count + 1, sizeof *ids);
    size_t *lengths = calloc(run->repeated_count + 1, sizeof *lengths);
    const rowfit_ids items = {NULL, ids, lengths};
    rowfit_model *model = NULL;
    if (!own.item == !own.all)
        fail(run, ROWFIT_E_OPTION, "give either --item ID or --all");
    else if (!ids || !lengths)
        out_of_memory(run);
    else if (listing_load(run, &job, &model) && find_items(run, &job, model, ids, lengths) &&
             listing_open(run, &job, "item", "similar"))
        rowfit_mf_similar(run->context, model, own.all ? NULL : &items, run->repeated_count, &job.options,
                          listing_print, &job, &run->error);
    listing_end(&job);
    rowfit_model_free(model);
    free((void *)ids);
    free(lengths);
}
