/* A copy of a model that is fitted to new users, and to the new rows of those that it knows. */
#include "base/threads.h"
#include "models/mf/histories.h"

enum { THREAD_USERS = 64 };

typedef struct {
    const rowfit_context *context;
    rf_histories histories;
    rf_mf *made;
    uint32_t *numbers; /* In the new model, of each user of the ratings. */
} folding;

static void copy_side(const rf_mf_side *from, const rf_mf_side *to)
{
    size_t rows = from->ids.count;
    memcpy(to->factors.values, from->factors.values, rows * from->factors.stride * sizeof(float));
    memcpy(to->biases, from->biases, rows * sizeof *to->biases);
    memcpy(to->counts, from->counts, rows * sizeof *to->counts);
}

/* Until they are fitted, new users count all of their rows, which sizes their filters. */
static rowfit_status copy_filters(const folding *job, rowfit_error *error)
{
    const rf_mf *from = job->histories.mf;
    const rowfit_ratings *seen = job->histories.seen;
    rf_mf *to = job->made;
    for (size_t rater = 0; rater < seen->users.count; rater++)
        if (job->numbers[rater] >= from->users.ids.count)
            to->users.counts[job->numbers[rater]] = seen->starts[rater + 1] - seen->starts[rater];
    rf_mf_add_deviation(to);
    return rf_item_filters_create(&to->filters, &to->base, to->users.counts, to->users.ids.count, &from->filters,
                                  from->users.ids.count, error);
}

static rowfit_status copy_model(const folding *job, rowfit_error *error)
{
    const rf_mf *from = job->histories.mf;
    rf_mf *to = job->made;
    to->options = from->options;
    rf_mf_store_options(to);
    to->mean = from->mean;
    to->offset = from->offset;
    to->scale = from->scale;
    to->deviation = from->deviation;
    to->base.format_version = from->base.format_version;
    memcpy(to->range, from->range, sizeof to->range);
    rowfit_status status = rf_strings_copy(&to->items.ids, &from->items.ids, error);
    if (status == ROWFIT_OK)
        status = rf_strings_copy(&to->users.ids, &from->users.ids, error);
    if (status == ROWFIT_OK)
        status = rf_strings_add_all(&to->users.ids, &job->histories.seen->users, job->numbers, error);
    size_t rows = from->users.ids.count + to->users.ids.count + 2 * to->items.ids.count;
    if (status == ROWFIT_OK)
        status = rf_memory_check(job->context, (double)(rows * from->items.factors.stride * sizeof(float)),
                                 "folding users in", error);
    if (status == ROWFIT_OK)
        status = rf_mf_allocate(to, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&to->input, &from->input, error);
    if (status != ROWFIT_OK)
        return status;
    rf_model_add_input(&to->base, &to->input);
    copy_side(&from->users, &to->users);
    copy_side(&from->items, &to->items);
    rf_model_copy_value_types(&to->base, &from->base);
    return from->filters.starts ? copy_filters(job, error) : ROWFIT_OK;
}

static void fold_user(void *argument, size_t rater, size_t worker)
{
    folding *job = argument;
    const rf_mf_side *users = &job->made->users;
    uint32_t user = job->numbers[rater];
    if (rf_is_cancelled(job->context))
        return;
    float *factors = memset(rf_dense_row(&users->factors, user), 0, users->factors.stride * sizeof(float));
    users->biases[user] = 0;
    users->counts[user] = (uint32_t)rf_histories_factors(&job->histories, (rf_person){user, (uint32_t)rater}, worker,
                                                         factors, users->biases + user);
    if (job->made->filters.starts)
        rf_histories_remember(&job->histories, (uint32_t)rater, &job->made->filters, user);
}

rowfit_status rowfit_mf_fold_in(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *ratings,
                                rowfit_model **extended, rowfit_error *error)
{
    *extended = NULL;
    folding job = {.context = rf_context(context), .histories.seen = ratings};
    rowfit_status status = rf_mf_of(model, &job.histories.mf, error);
    if (status == ROWFIT_OK)
        status = rf_ratings_check_whole(ratings, error);
    if (status != ROWFIT_OK)
        return status;
    if (!(job.made = rf_mf_create()))
        return rf_out_of_memory(error);
    size_t threads = rf_threads_for(job.context, ratings->users.count, THREAD_USERS);
    job.numbers = rf_alloc(ratings->users.count, sizeof *job.numbers);
    status = job.numbers ? copy_model(&job, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_histories_start(&job.histories, job.context, error);
    if (status == ROWFIT_OK)
        status = rf_histories_prepare_fits(&job.histories, job.context, threads, error);
    if (status == ROWFIT_OK)
        rf_parallel(threads, ratings->users.count, fold_user, &job);
    if (status == ROWFIT_OK && rf_is_cancelled(job.context))
        status = rf_cancelled(error);
    rf_histories_release(&job.histories);
    free(job.numbers);
    return rf_model_deliver(status, &job.made->base, extended);
}
