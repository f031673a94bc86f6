/* Each item's nearest items, by the cosine of their factors. */
#include <math.h>

#include "base/options.h"
#include "data/ids.h"
#include "data/ratings.h"
#include "models/mf/best.h"

typedef struct {
    const rf_mf *mf;
    const rf_mf_side *side;
    const rf_kernels *kernels;
    uint32_t *asked;
    size_t count;
    rowfit_rating *named; /* One item's neighbours. */
    rowfit_rating_fn *receive;
    void *data;
} comparing;

static void ask(void *argument, size_t index, size_t worker, rf_query *query)
{
    (void)worker;
    const comparing *job = argument;
    const rf_dense *factors = &job->side->factors;
    const float *row = rf_dense_row(factors, job->asked[index]);
    double length = sqrt(job->kernels->wide_dot(row, row, factors->stride));
    for (size_t column = 0; length > 0 && column < factors->columns; column++)
        query->factors[column] = (float)(row[column] / length);
    rf_query_leave_out(query, job->asked[index]);
}

static bool hand_over(void *argument, size_t index, const rf_answer *answer)
{
    const comparing *job = argument;
    for (size_t i = 0; i < answer->count; i++) {
        rf_choice choice = answer->choices[i];
        job->named[i] =
            (rowfit_rating){rf_strings_at(&job->side->ids, job->asked[index]),
                            rf_strings_at(&job->side->ids, choice.item), RF_MAX(RF_MIN(choice.score, 1), -1)};
    }
    return job->receive(job->data, job->named, answer->count) == 0;
}

static rowfit_status find_items(comparing *job, const rowfit_ids *items, size_t count, rowfit_error *error)
{
    if (!(job->asked = rf_alloc(count, sizeof *job->asked)))
        return rf_out_of_memory(error);
    for (size_t index = 0; index < count; index++) {
        char buffer[RF_NUMBER_SIZE];
        uint32_t item = items ? rf_mf_find(job->mf, &job->side->ids, rf_ids_at(items, index, buffer)) : (uint32_t)index;
        if (rf_mf_knows(job->side, item))
            job->asked[job->count++] = item;
        else if (items)
            return rf_fail(error, ROWFIT_E_INPUT, "the model does not know an item with the id \"%s\"",
                           rf_show(rf_ids_at(items, index, buffer)).text);
    }
    return ROWFIT_OK;
}

rowfit_status rowfit_mf_similar(rowfit_context *context, const rowfit_model *model, const rowfit_ids *items,
                                size_t item_count, const rowfit_mf_recommend_options *options,
                                rowfit_rating_fn *receive, void *data, rowfit_error *error)
{
    const rowfit_context *own = rf_context(context);
    const rf_mf *mf = NULL;
    rowfit_mf_recommend_options adopted;
    rowfit_status status = rf_mf_of(model, &mf, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_mf_recommend_option_table(), options, &adopted, error);
    if (status == ROWFIT_OK && items)
        status = rf_ids_check(items, item_count, "item", error);
    if (status != ROWFIT_OK)
        return status;
    if (adopted.include_seen || adopted.filter_only)
        return rf_fail(error, ROWFIT_E_OPTION, "%s is for users, not for similar items",
                       adopted.include_seen ? "--include-seen" : "--filter-only");

    comparing job = {mf, .side = &mf->items, .kernels = rf_kernels_for(own->isa), .receive = receive, .data = data};
    rf_catalog catalog = {0};
    status = find_items(&job, items, items ? item_count : mf->items.ids.count, error);
    if (status == ROWFIT_OK)
        status = rf_catalog_create(&catalog, own, mf,
                                   (rf_catalog_use){&adopted, job.count, .most_left_out = 1, .by_cosine = true}, error);
    if (status == ROWFIT_OK && !(job.named = rf_alloc(catalog.top, sizeof *job.named)))
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_best_items(own, &(rf_search){&catalog, job.count, &job, ask, hand_over, NULL}, true, error);
    rf_catalog_release(&catalog);
    free(job.asked);
    free(job.named);
    return status;
}
