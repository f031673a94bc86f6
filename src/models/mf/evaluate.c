#include "models/mf/evaluate.h"

#include <math.h>
#include <string.h>

#include "base/threads.h"
#include "ranking/metrics.h"

enum { PIECES = 64, THREAD_CASES = 1 << 14 };

rowfit_status rf_mf_cases_create(rf_mf_cases *cases, const rowfit_context *context, const rf_mf *mf,
                                 const rowfit_ratings *ratings, const uint64_t *held, rowfit_error *error)
{
    size_t count = held ? 0 : ratings->count;
    for (size_t word = 0; held && word < rf_divide_up(ratings->count, 64); word++)
        count += (size_t)__builtin_popcountll(held[word]);
    size_t bytes = rf_ratings_memory(ratings) + count * sizeof *cases->rows;
    rowfit_status status = rf_memory_check(context, (double)bytes, "measuring the error", error);
    if (status != ROWFIT_OK)
        return status;
    *cases = (rf_mf_cases){.rows = rf_alloc(count, sizeof *cases->rows)};
    uint32_t *items = rf_strings_map(&mf->items.ids, &ratings->items);
    if (!cases->rows || !items) {
        free(items);
        return rf_out_of_memory(error);
    }
    rf_range users = rf_ratings_own_users(ratings);
    for (size_t user = users.begin; user < users.end; user++) {
        const uint32_t number = rf_strings_find(&mf->users.ids, rf_strings_at(&ratings->users, user));
        for (size_t place = ratings->starts[user], end = ratings->starts[user + 1]; place < end; place++) {
            if (held) /* To the next that is held out, or to the last of these 64. */
                place += (size_t)__builtin_ctzll((held[place / 64] | (uint64_t)1 << 63) >> place % 64);
            if (place < end && (!held || rf_is_held_out(held, place)))
                cases->rows[cases->count++] =
                    (rf_triple){number, items[ratings->entries[place].item], ratings->entries[place].value};
        }
    }
    free(items);
    rf_mf_count_unknown(&cases->unknown, mf, cases->rows, cases->count);
    return ROWFIT_OK;
}

typedef struct {
    const rf_kernels *kernels;
    const rf_mf *mf;
    const rf_mf_cases *cases;
    double squares[PIECES], sizes[PIECES];
} measurement;

static void measure_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    measurement *job = argument;
    size_t end = job->cases->count * (piece + 1) / PIECES;
    double squares = 0, sizes = 0;
    for (size_t first = job->cases->count * piece / PIECES; first < end; first += RF_MF_BATCH) {
        const rf_triple *rows = job->cases->rows + first;
        size_t count = RF_MIN(end - first, RF_MF_BATCH);
        float values[RF_MF_BATCH];
        rf_mf_predict_batch(job->mf, job->kernels, rows, count, values);
        for (size_t i = 0; i < count; i++) {
            double miss = (double)values[i] - rows[i].value;
            squares += miss * miss;
            sizes += fabs(miss);
        }
    }
    job->squares[piece] = squares;
    job->sizes[piece] = sizes;
}

rowfit_status rf_mf_measure(const rowfit_context *context, const rf_mf *mf, const rf_mf_cases *cases,
                            rf_mf_errors *errors, rowfit_error *error)
{
    enum { SQUARES, SIZES, CASES };
    measurement job = {.kernels = rf_kernels_for(context->isa), .mf = mf, .cases = cases};
    rf_parallel(rf_threads_for(context, cases->count, THREAD_CASES), PIECES, measure_piece, &job);
    double sums[] = {[CASES] = (double)cases->count};
    for (size_t piece = 0; piece < PIECES; piece++) {
        sums[SQUARES] += job.squares[piece];
        sums[SIZES] += job.sizes[piece];
    }
    rowfit_status status = rf_allreduce(context, sums, RF_COUNT(sums), ROWFIT_DOUBLE, ROWFIT_SUM, error);
    *errors = (rf_mf_errors){sqrt(sums[SQUARES] / sums[CASES]), sums[SIZES] / sums[CASES]};
    return status;
}

rowfit_status rowfit_mf_evaluate(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *ratings,
                                 rowfit_mf_metrics *metrics, rowfit_error *error)
{
    const rf_mf *mf = NULL;
    rf_mf_cases cases = {0};
    const rowfit_context *together = rf_cluster_enter(ratings ? ratings->shard.cluster : NULL, context);
    rowfit_status status = rf_mf_of(model, &mf, error);
    if (status == ROWFIT_OK && (!ratings || !metrics || metrics->size < sizeof metrics->size))
        status = rf_fail(error, ROWFIT_E_OPTION, "give ratings, and set the size of the metrics");
    if (status == ROWFIT_OK && mf->options.implicit)
        status = rf_fail(error, ROWFIT_E_OPTION, "an implicit model predicts no ratings; measure its ranking");
    if (status == ROWFIT_OK)
        status = rf_shard_check(&ratings->shard, together, error);
    if (status == ROWFIT_OK)
        status = rf_mf_cases_create(&cases, together, mf, ratings, NULL, error);
    rf_mf_errors errors = {0};
    uint64_t counts[] = {cases.count, cases.unknown.users, cases.unknown.items};
    if (status == ROWFIT_OK)
        status = rf_mf_measure(together, mf, &cases, &errors, error);
    if (status == ROWFIT_OK)
        status = rf_add_up(together, counts, RF_COUNT(counts), error);
    if (status == ROWFIT_OK) {
        rowfit_mf_metrics result = {metrics->size, errors.rmse, errors.mae, counts[0], counts[1], counts[2]};
        memcpy(metrics, &result, RF_MIN(result.size, sizeof result));
        rf_mf_warn_unknown(together, mf, "rating", cases.unknown);
    }
    free(cases.rows);
    return rf_cluster_leave(together, status, error);
}

/* Users are fitted to their new rows in `seen` first, as they are for a ranking. */
static rowfit_status report_errors(const rf_model_files *files, const rowfit_ratings *test, const rowfit_ratings *seen,
                                   rowfit_report *report, rowfit_error *error)
{
    rowfit_context *context = (rowfit_context *)files->context;
    rowfit_model *extended = NULL;
    rowfit_mf_metrics metrics = {.size = sizeof metrics};
    rowfit_status status = seen ? rowfit_mf_fold_in(context, files->model, seen, &extended, error) : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = rowfit_mf_evaluate(context, seen ? extended : files->model, test, &metrics, error);
    rowfit_model_free(extended);
    rf_report_real(report, "rmse", metrics.rmse);
    rf_report_real(report, "mae", metrics.mae);
    rf_report_count(report, "ratings", metrics.ratings);
    rf_report_count(report, "unknown_users", metrics.unknown_users);
    rf_report_count(report, "unknown_items", metrics.unknown_items);
    return status;
}

rowfit_status rf_mf_evaluate_files(const rf_model_files *files, const rowfit_evaluate_options *options,
                                   rowfit_report *report, rowfit_error *error)
{
    rf_ranking_data data = {0};
    rowfit_status status = rf_ranking_data_read(&data, files, options, error);
    if (status == ROWFIT_OK && !((const rf_mf *)files->model)->options.implicit)
        status = report_errors(files, data.test, options->lists->filter_only ? NULL : data.seen, report, error);
    if (status == ROWFIT_OK)
        status = rf_ranking_report(&data, files, options, report, error);
    rf_ranking_data_release(&data);
    return status;
}
