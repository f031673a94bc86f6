#include "models/mf/predict.h"

#include "base/memory.h"
#include "base/threads.h"
#include "data/ids.h"
#include "ranking/request.h"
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
    const rf_known_ids ids = rf_mf_ranker.ids(model);
    for (size_t i = 0; i < count; i++) {
        char buffer[RF_NUMBER_SIZE];
        rows[i].user = rf_known_ids_find(&ids, ids.users, rf_ids_at(users, i, buffer));
        rows[i].item = rf_known_ids_find(&ids, ids.items, rf_ids_at(items, i, buffer));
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
    rf_pairs_fn *receive; /* Gets each block, with the predictions for its values. */
    void *data;
} stream;

static rowfit_status predict_block(void *argument, const rf_pairs *pairs, rowfit_error *error)
{
    stream *state = argument;
    const rf_mf *mf = state->job.mf;
    uint32_t *users = rf_strings_map(&mf->users.ids, pairs->users),
             *items = rf_strings_map(&mf->items.ids, pairs->items);
    rf_triple *rows = users && items ? rf_alloc(pairs->count, sizeof *rows) : NULL;
    for (size_t i = 0; rows && i < pairs->count; i++)
        rows[i] = (rf_triple){users[pairs->rows[i].user], items[pairs->rows[i].item], 0};
    if (rows)
        predict_rows(&state->job, rows, pairs->count);
    for (size_t i = 0; rows && i < pairs->count; i++)
        pairs->rows[i].value = rows[i].value;
    const rowfit_status status = rows ? state->receive(state->data, pairs, error) : rf_out_of_memory(error);
    free(users);
    free(items);
    free(rows);
    return status;
}

static rowfit_status predict_files(const rf_model_files *files, rf_pairs_fn *receive, void *data, rowfit_error *error)
{
    stream state = {{files->context, .mf = (const rf_mf *)files->model}, receive, data};
    const rowfit_status status =
        rf_pairs_read(files->context, files->paths, files->count, &files->input, predict_block, &state, error);
    if (status == ROWFIT_OK)
        rf_mf_warn_unknown(files->context, state.job.mf, "row", state.job.unknown);
    return status;
}

typedef struct {
    const rowfit_context *context;
    rowfit_rating_fn *receive;
    void *data;
} rating_sink;

static rowfit_status emit_ratings(void *argument, const rf_pairs *pairs, rowfit_error *error)
{
    const rating_sink *sink = argument;
    return rf_ratings_emit(sink->context, pairs->users, pairs->items, pairs->rows, pairs->count, sink->receive,
                           sink->data, error);
}

rowfit_status rowfit_mf_predict_files(rowfit_context *context, const rowfit_model *model, const char *const *paths,
                                      size_t path_count, const rowfit_input_options *options, rowfit_rating_fn *receive,
                                      void *data, rowfit_error *error)
{
    rf_model_files files = {rf_context(context), model, paths, .count = path_count};
    rowfit_status status = rf_model_expect(model, RF_MF_KIND, error);
    if (status == ROWFIT_OK)
        status = rf_input_options_for(model, options, &files.input, error);
    return status == ROWFIT_OK
               ? predict_files(&files, emit_ratings, &(rating_sink){files.context, receive, data}, error)
               : status;
}

static rowfit_status prepare(rowfit_predictor *predictor, rowfit_error *error)
{
    (void)error;
    rf_results_add(&predictor->results, "rating", NULL, ROWFIT_RESULT_FLOAT32);
    return ROWFIT_OK;
}

static rowfit_status answer_pair(rowfit_predictor *predictor, rowfit_text user, rowfit_text item, rowfit_error *error)
{
    const rf_mf *mf = (const rf_mf *)predictor->model;
    const rf_known_ids ids = rf_mf_ranker.ids(predictor->model);
    const rowfit_status status = user.data && item.data && user.size > 0 && item.size > 0
                                     ? rf_results_reserve(&predictor->results, 1, 0, error)
                                     : rf_fail(error, ROWFIT_E_INPUT, "the user's id or the item's is empty");
    if (status != ROWFIT_OK)
        return status;
    const rf_triple row = {rf_known_ids_find(&ids, ids.users, user), rf_known_ids_find(&ids, ids.items, item), 0};
    rf_mf_unknown unknown = {0};
    rf_mf_predict_batch(mf, rf_kernels_for(predictor->context->isa), &row, 1,
                        rf_results_values(&predictor->results, 0));
    rf_mf_count_unknown(&unknown, mf, &row, 1);
    rf_mf_warn_unknown(predictor->context, mf, "row", unknown);
    return ROWFIT_OK;
}

enum { USER, ITEM, RATING };

typedef struct {
    rf_results results;
    rf_results_sink sink;
} pair_results;

static rowfit_status emit_results(void *argument, const rf_pairs *pairs, rowfit_error *error)
{
    pair_results *own = argument;
    rf_results *results = &own->results;
    const rowfit_status status = rf_results_reserve(results, pairs->count, 0, error);
    if (status != ROWFIT_OK)
        return status;
    uint32_t *users = rf_results_values(results, USER), *items = rf_results_values(results, ITEM);
    float *ratings = rf_results_values(results, RATING);
    for (size_t i = 0; i < pairs->count; i++) {
        users[i] = pairs->rows[i].user;
        items[i] = pairs->rows[i].item;
        ratings[i] = pairs->rows[i].value;
    }
    rf_results_point(results, USER, rf_list_view(pairs->users), NULL);
    rf_results_point(results, ITEM, rf_list_view(pairs->items), NULL);
    return rf_results_emit(results, own->sink, error);
}

static rowfit_status answer_files(rowfit_predictor *predictor, const rf_model_files *files, rf_results_sink sink,
                                  rowfit_error *error)
{
    (void)predictor;
    pair_results own = {.sink = sink};
    rf_results_add(&own.results, "user", NULL, ROWFIT_RESULT_TEXT);
    rf_results_add(&own.results, "item", NULL, ROWFIT_RESULT_TEXT);
    rf_results_add(&own.results, "rating", NULL, ROWFIT_RESULT_FLOAT32);
    const rowfit_status status = predict_files(files, emit_results, &own, error);
    rf_results_release(&own.results);
    return status;
}

const rf_task_class rf_mf_predict_task = {
    .state_size = sizeof(rf_list_state),
    .prepare = prepare,
    .release = rf_list_state_release,
    .pair = answer_pair,
    .files = answer_files,
};
