#include "models/mf/predict.h"

#include "base/memory.h"
#include "base/threads.h"
#include "data/ids.h"
#include "read/ratings.h"
#include "table/table.h"

enum { PIECE = 1 << 14 };

void rf_mf_predict_batch(const rf_mf *mf, const rf_kernels *kernels, const rf_triple *rows, size_t count, float *values)
{
    static const float no_factors[RF_MF_MAX_FACTORS];
    const float *users[RF_MF_BATCH] = {0}, *items[RF_MF_BATCH] = {0};
    for (size_t i = 0; i < count; i++) {
        users[i] = rf_mf_knows(&mf->users, rows[i].user) ? rf_dense_row(&mf->users.factors, rows[i].user) : no_factors;
        items[i] = rf_mf_knows(&mf->items, rows[i].item) ? rf_dense_row(&mf->items.factors, rows[i].item) : no_factors;
    }
    kernels->dot_pairs(users, items, mf->users.factors.stride, count, values);
    for (size_t i = 0; i < count; i++) {
        bool user = users[i] != no_factors, item = items[i] != no_factors;
        float score = values[i] + (item ? mf->items.biases[rows[i].item] : 0);
        values[i] = rf_mf_rating(mf, user && item, score + (user ? mf->users.biases[rows[i].user] : 0));
    }
}

void rf_mf_count_unknown(rf_mf_unknown *unknown, const rf_mf *mf, const rf_triple *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unknown->users += !rf_mf_knows(&mf->users, rows[i].user);
        unknown->items += !rf_mf_knows(&mf->items, rows[i].item);
    }
}

void rf_mf_warn_unknown(const rowfit_context *context, const rf_mf *mf, const char *noun, rf_mf_unknown unknown)
{
    rf_warn_count(context, NULL, "", unknown.users, noun,
                  mf->options.implicit ? " with an unknown user; scored 0"
                                       : " with an unknown user; predicted from the mean and biases");
    rf_warn_count(context, NULL, "", unknown.items, noun,
                  mf->options.implicit ? " with an unknown item; scored 0"
                                       : " with an unknown item; predicted from the mean and biases");
}

typedef struct {
    const rowfit_context *context;
    const rf_mf *mf;
    rf_triple *rows; /* Their values receive the predictions. */
    size_t count;
    rf_mf_unknown unknown;
} prediction;

static void predict_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const prediction *job = argument;
    size_t end = RF_MIN((piece + 1) * PIECE, job->count);
    for (size_t first = piece * PIECE; first < end; first += RF_MF_BATCH) {
        rf_triple *rows = job->rows + first;
        size_t count = RF_MIN(end - first, RF_MF_BATCH);
        float values[RF_MF_BATCH];
        rf_mf_predict_batch(job->mf, rf_kernels_for(job->context->isa), rows, count, values);
        for (size_t i = 0; i < count; i++)
            rows[i].value = values[i];
    }
}

static void predict_rows(prediction *job, rf_triple *rows, size_t count)
{
    job->rows = rows;
    job->count = count;
    rf_mf_count_unknown(&job->unknown, job->mf, rows, count);
    rf_parallel(rf_threads_for(job->context, count, PIECE), rf_divide_up(count, PIECE), predict_piece, job);
}

rowfit_status rowfit_mf_predict(rowfit_context *context, const rowfit_model *model, const rowfit_ids *users,
                                const rowfit_ids *items, size_t count, float *values, rowfit_error *error)
{
    prediction job = {.context = rf_context(context)};
    rowfit_status status = rf_mf_of(model, &job.mf, error);
    if (status == ROWFIT_OK)
        status = rf_ids_check(users, count, "user", error);
    if (status == ROWFIT_OK)
        status = rf_ids_check(items, count, "item", error);
    if (status != ROWFIT_OK)
        return status;
    rf_triple *rows = rf_alloc(count, sizeof *rows);
    if (!rows)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        char buffer[RF_NUMBER_SIZE];
        rows[i].user = rf_mf_find(job.mf, &job.mf->users.ids, rf_ids_at(users, i, buffer));
        rows[i].item = rf_mf_find(job.mf, &job.mf->items.ids, rf_ids_at(items, i, buffer));
    }
    predict_rows(&job, rows, count);
    for (size_t i = 0; i < count; i++)
        values[i] = rows[i].value;
    free(rows);
    rf_mf_warn_unknown(job.context, job.mf, "row", job.unknown);
    return ROWFIT_OK;
}

typedef struct {
    prediction job;
    rf_strings users, items; /* The model's ids, and after them the unknown ones. */
    rowfit_rating_fn *receive;
    void *data;
} stream;

static rowfit_status predict_and_emit(void *argument, rf_triple *rows, size_t count, rowfit_error *error)
{
    stream *state = argument;
    predict_rows(&state->job, rows, count);
    return rf_ratings_emit(state->job.context, &state->users, &state->items, rows, count, state->receive, state->data,
                           error);
}

rowfit_status rowfit_mf_predict_files(rowfit_context *context, const rowfit_model *model, const char *const *paths,
                                      size_t path_count, const rowfit_input_options *options, rowfit_rating_fn *receive,
                                      void *data, rowfit_error *error)
{
    stream state = {.job.context = rf_context(context), .receive = receive, .data = data};
    rowfit_status status = rf_mf_of(model, &state.job.mf, error);
    if (status == ROWFIT_OK)
        status = rf_strings_copy(&state.users, &state.job.mf->users.ids, error);
    if (status == ROWFIT_OK)
        status = rf_strings_copy(&state.items, &state.job.mf->items.ids, error);
    rowfit_input_options own;
    if (status == ROWFIT_OK && (status = rf_input_options_for(model, options, &own, error)) == ROWFIT_OK)
        status = rf_pairs_read(state.job.context, paths, path_count, &own, &state.users, &state.items, predict_and_emit,
                               &state, error);
    if (status == ROWFIT_OK)
        rf_mf_warn_unknown(state.job.context, state.job.mf, "row", state.job.unknown);
    rf_strings_release(&state.users);
    rf_strings_release(&state.items);
    return status;
}
