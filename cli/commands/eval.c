#include "commands/eval.h"

#include "commands/matrices.h"

static const rowfit_option_table seen_table =
    TEXT_FLAG(.name = "seen", .value_name = "RATINGS",
              .help = "rank for these ratings' users, and leave out what they have rated; may be repeated");

static bool shapes_lists(const listing *job)
{
    const rowfit_mf_recommend_options *usual = rowfit_mf_recommend_option_table()->defaults;
    return job->items_file.path || job->items_file.column || job->options.top != usual->top ||
           job->options.include_seen || job->options.min_count != usual->min_count;
}

static void eval_clusters(session *run, const rowfit_model *model, const rowfit_input_options *input,
                          const char *labels)
{
    rowfit_matrix *matrix = NULL;
    rowfit_kmeans_metrics metrics = {.size = sizeof metrics};
    if (read_matrix_for(run, model, input, labels, &matrix) &&
        rowfit_kmeans_evaluate(run->context, model, matrix, &metrics, &run->error) == ROWFIT_OK) {
        json_t *report = json_pack("{sf sI}", "objective", metrics.objective, "rows", (json_int_t)metrics.rows);
        if (metrics.labelled_rows > 0)
            report_add(&report, "nmi", json_real(metrics.nmi));
        print_report(run, report);
    }
    rowfit_matrix_free(matrix);
}

static void eval_rfn(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *device)
{
    rowfit_matrix *matrix = NULL;
    rowfit_rfn_metrics metrics = {.size = sizeof metrics};
    if (read_matrix_for(run, model, input, NULL, &matrix) &&
        rowfit_rfn_evaluate(run->context, device, model, matrix, &metrics, &run->error) == ROWFIT_OK)
        print_report(run, json_pack("{sf sf so sf sI}", "sparseness", metrics.sparseness, "reconstruction_error",
                                    metrics.reconstruction_error, "covariance_error",
                                    metrics.covariance_error < 0 ? json_null() : json_real(metrics.covariance_error),
                                    "rmse", metrics.rmse, "rows", (json_int_t)metrics.rows));
    rowfit_matrix_free(matrix);
}

void command_eval(session *run)
{
    rowfit_input_options input;
    const char *labels, *device, *seen;
    listing lists = {.input = &input};
    const flag_group groups[] = {
        {"Input", rowfit_input_option_table(), &input},
        {NULL, &labels_flag_table, &labels},
        {NULL, &device_flag_table, &device},
        {"Ranking, for mf", &seen_table, &seen},
        {NULL, rowfit_mf_recommend_option_table(), &lists.options},
        {NULL, &items_flag_table, &lists.items_file},
    };
    const command_spec spec = {
        .name = "eval",
        .usage = "MODEL DATA...",
        .about = "Measures a model on the data. mf: the root mean squared error and the mean absolute error;\n"
                 "with --seen, the ndcg and recall of each user's best items, beside those of the most popular.\n"
                 "kmeans: the sum of cosines or of squared distances, and with labels, normalized mutual information.\n"
                 "classifier and tagger: accuracy, and precision, recall and F1 for each label or type of span.\n"
                 "rfn: the sparseness of the codes, and the errors of the reconstruction and of the covariance.",
        .example = "rowfit eval movies.rowfit test.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .repeatable = "seen",
    };
    rowfit_model *model = NULL;
    if (session_start(run, &spec) && load_model(run, &input, &model)) {
        if (!is_kind(model, "mf") && (seen || shapes_lists(&lists)))
            fail(run, ROWFIT_E_OPTION, "--seen and the other flags of a ranking are for a model of kind mf");
        else if (!seen && !is_implicit(model) && shapes_lists(&lists))
            fail(run, ROWFIT_E_OPTION, "a ranking needs the training data; give it with --seen");
        else if (is_kind(model, "rfn") && !labels)
            eval_rfn(run, model, &input, device);
        else if (device && !is_kind(model, "rfn"))
            fail(run, ROWFIT_E_OPTION, "--device is for an RFN");
        else if (is_kind(model, "kmeans"))
            eval_clusters(run, model, &input, labels);
        else if (rowfit_perceptron_labels(model) > 0)
            eval_perceptron(run, model, &input, labels);
        else if (labels)
            fail(run, ROWFIT_E_OPTION, "--labels is for a model of a matrix that has labels or clusters");
        else
            eval_mf(run, model, &input, &lists);
    }
    rowfit_model_free(model);
}
