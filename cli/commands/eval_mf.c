#include "commands/eval.h"

static bool read_test(session *run, const rowfit_model *model, const rowfit_input_options *input, rowfit_ratings **test)
{
    return (is_implicit(model) ? rowfit_ratings_read_counts : rowfit_ratings_read)(
               run->context, run->arguments + 1, run->argument_count - 1, input, test, &run->error) == ROWFIT_OK;
}

/* Users are fitted to their new rows in `seen` first, as they are for a ranking. */
static bool add_errors(session *run, const rowfit_model *model, const rowfit_ratings *test, const rowfit_ratings *seen,
                       json_t **report)
{
    rowfit_model *extended = NULL;
    rowfit_mf_metrics metrics = {.size = sizeof metrics};
    if ((!seen || rowfit_mf_fold_in(run->context, model, seen, &extended, &run->error) == ROWFIT_OK) &&
        rowfit_mf_evaluate(run->context, seen ? extended : model, test, &metrics, &run->error) == ROWFIT_OK) {
        report_add(report, "rmse", json_real(metrics.rmse));
        report_add(report, "mae", json_real(metrics.mae));
        report_add(report, "ratings", json_integer((json_int_t)metrics.ratings));
        report_add(report, "unknown_users", json_integer((json_int_t)metrics.unknown_users));
        report_add(report, "unknown_items", json_integer((json_int_t)metrics.unknown_items));
    }
    rowfit_model_free(extended);
    return run->error.status == ROWFIT_OK;
}

static bool add_ranking(session *run, const rowfit_model *model, const rowfit_ratings *test, const rowfit_ratings *seen,
                        listing *job, json_t **report)
{
    rowfit_mf_ranking_metrics metrics = {.size = sizeof metrics};
    if (!listing_read_items(run, job) ||
        rowfit_mf_evaluate_ranking(run->context, model, test, seen, &job->options, &metrics, &run->error) != ROWFIT_OK)
        return false;
    report_add(report, "ndcg", json_real(metrics.ndcg));
    report_add(report, "recall", json_real(metrics.recall));
    report_add(report, "popular_ndcg", json_real(metrics.popular_ndcg));
    report_add(report, "popular_recall", json_real(metrics.popular_recall));
    report_add(report, "top", json_integer(job->options.top));
    report_add(report, "users", json_integer((json_int_t)metrics.users));
    report_add(report, "new_users", json_integer((json_int_t)metrics.new_users));
    return true;
}

void eval_mf(session *run, const rowfit_model *model, const rowfit_input_options *input, listing *job)
{
    rowfit_ratings *test = NULL, *seen = NULL;
    if (is_implicit(model) && run->repeated_count == 0 && !job->options.include_seen) {
        fail(run, ROWFIT_E_OPTION,
             "the lists would hold what users already have; give the training data with --seen, or --include-seen");
        return;
    }
    json_t *report = json_object();
    if (read_test(run, model, input, &test) &&
        (run->repeated_count == 0 || read_seen(run, model, run->repeated, run->repeated_count, job, &seen)) &&
        (is_implicit(model) || add_errors(run, model, test, job->options.filter_only ? NULL : seen, &report)) &&
        (!(seen || is_implicit(model)) || add_ranking(run, model, test, seen, job, &report)))
        print_report(run, json_incref(report));
    json_decref(report);
    listing_end(job);
    rowfit_ratings_free(test);
    rowfit_ratings_free(seen);
}
