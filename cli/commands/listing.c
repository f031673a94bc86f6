#include "commands/listing.h"

#include <malloc.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

static const rowfit_option items_rows[] = {
    {.name = "items",
     .type = ROWFIT_OPTION_TEXT,
     .value_name = "FILE",
     .help = "list only these items: one id a line, or a table"},
    {.name = "items-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(items_flags, column),
     .value_name = "COLUMN",
     .automatic = "by the header",
     .help = "the column of ids in the table of --items"},
    {0},
};

const rowfit_option_table items_flag_table = {items_rows, &(const items_flags){0}, sizeof(items_flags)};
const rowfit_option_table item_names_flag_table =
    TEXT_FLAG(.name = "names", .value_name = "FILE", .help = "add each item's name, from a table such as movies.csv");

bool listing_read_items(session *run, listing *job)
{
    if (job->items_file.column && !job->items_file.path)
        return fail(run, ROWFIT_E_OPTION, "--items-column needs --items");
    if (job->items_file.path && rowfit_items_read(run->context, job->items_file.path, job->items_file.column,
                                                  job->input, &job->items, &run->error) != ROWFIT_OK)
        return false;
    job->options.items = job->items;
    return true;
}

bool listing_load(session *run, listing *job, rowfit_model **model)
{
    const char *names = job->names_file, *const inputs[] = {names, job->items_file.path};
#ifdef M_MMAP_THRESHOLD
    /* Once a model's file has been freed, glibc would keep arrays up to that size on its heap, where the ratings leave
     * a copy behind each time that they grow. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
    if (!check_output(run, job->output, inputs, COUNT(inputs)) || !load_model(run, job->input, model))
        return false;
    return listing_read_items(run, job) && (!names || rowfit_names_read(run->context, names, &job->names_options,
                                                                        &job->names, &run->error) == ROWFIT_OK);
}

bool listing_open(session *run, listing *job, const char *first, const char *second)
{
    static const char *const reasons[REASONS] = {"because_1", "because_2", "because_3"};
    job->columns[0] = first;
    job->columns[1] = second;
    job->columns[2] = "score";
    job->columns[3] = job->names ? "name" : NULL;
    for (size_t i = 0; job->explainer && i < REASONS; i++)
        job->columns[3 + (job->names != NULL) + i] = reasons[i];
    return rows_open(&job->rows, run, job->output, job->columns);
}

/* A reason is shown by its name, if it has one. */
static bool print_reasons(listing *job, rowfit_rating listed)
{
    const rowfit_list_request request = {sizeof request, listed.user, .seen = job->seen};
    const rowfit_results *results = NULL;
    if (rowfit_predict_reasons(job->explainer, &request, listed.item, REASONS, &results, &job->rows.failure) !=
        ROWFIT_OK)
        return false;
    for (size_t i = 0; i < REASONS; i++) {
        const rowfit_text id =
            i < results->width ? rowfit_result_text(rowfit_results_column(results, 0), i) : (rowfit_text){0};
        const rowfit_text name = job->names && id.data ? rowfit_names_find(job->names, id) : id;
        rows_text(&job->rows, name.size > 0 ? name : id);
    }
    return true;
}

int listing_print(void *data, const rowfit_rating *items, size_t count)
{
    listing *job = data;
    if (!job->names && !job->explainer)
        return rows_of_ratings(&job->rows, items, count);
    for (size_t i = 0; i < count; i++) {
        rowfit_text name = job->names ? rowfit_names_find(job->names, items[i].item) : items[i].item;
        job->nameless += !name.data;
        rows_text(&job->rows, items[i].user);
        rows_text(&job->rows, items[i].item);
        rows_real(&job->rows, items[i].value);
        if (job->names)
            rows_text(&job->rows, name);
        if ((job->explainer && !print_reasons(job, items[i])) || !rows_end(&job->rows))
            return 1;
    }
    return 0;
}

void listing_end(listing *job)
{
    rows_close(&job->rows);
    if (job->nameless > 0)
        fprintf(stderr, "rowfit: warning: %s has no name for %zu of the items listed\n", show(job->names_file).text,
                job->nameless);
    rowfit_predictor_free(job->explainer);
    rowfit_names_free(job->names);
    rowfit_list_free(job->items);
}
