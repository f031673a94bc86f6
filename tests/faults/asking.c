/* Requests of every form that a model takes, and all else that knows no kind. */
#include <string.h>

#include "work.h"

enum { MOST_COLUMNS = 64 };

#define TEXT(literal) ((rowfit_text){literal, sizeof(literal) - 1})

static void absorb_columns(work *job, const rowfit_results *results)
{
    const rowfit_result_column *column = NULL;
    for (size_t i = 0; results && (column = rowfit_results_column(results, i)); i++) {
        const uint64_t listed = results->starts ? results->starts[results->rows] : results->rows * results->width;
        for (uint64_t at = 0; at < (column->list_name ? listed : results->rows); at++) {
            const double number = rowfit_result_number(column, at);
            absorb(job, &number, sizeof number);
            absorb_text(job, rowfit_result_text(column, at));
        }
    }
}

static int absorb_results(void *job, const rowfit_results *results)
{
    absorb_columns(job, results);
    for (size_t i = 0; rowfit_results_nested(results, i); i++)
        absorb_columns(job, rowfit_results_nested(results, i));
    return 0;
}

static bool is_kind(const rowfit_model *model, const char *kind)
{
    return strcmp(rowfit_model_kind(model), kind) == 0;
}

static bool lists_items(const rowfit_model *model)
{
    return is_kind(model, "mf") || is_kind(model, "recommender");
}

static bool is_of_a_mixed_table(const rowfit_model *model)
{
    return rowfit_model_tensor(model, "numbers") != NULL;
}

rowfit_status make_predictor(work *job, const rowfit_model *model, rowfit_predictor **predictor)
{
    rowfit_predictor_options options;
    rowfit_predictor_options_init(&options, sizeof options);
    options.scores = is_kind(model, "kmeans") || is_kind(model, "classifier");
    options.explain = is_kind(model, "classifier");
    options.probabilities =
        rowfit_model_tensor(model, "temperature") || rowfit_model_tensor(model, "probability_curve");
    options.annotate = 1;
    return rowfit_predictor_create(job->context, model, is_kind(model, "rfn") ? ROWFIT_TRANSFORM : ROWFIT_PREDICT,
                                   &options, predictor, &job->error);
}

static rowfit_status ask_for_items(work *job, const rowfit_model *model, rowfit_predictor *predictor,
                                   const rowfit_candidates *candidates)
{
    const rowfit_text items[] = {TEXT("tea"), TEXT("no such item"), TEXT("jam")};
    const rowfit_list_request requests[] = {
        {sizeof *requests, .user = TEXT("ann")},
        {sizeof *requests, .items = items, .count = 3},
        {sizeof *requests, TEXT("bob"), .items = items, .values = (const float[]){1, 2, 5}, .count = 3, candidates},
    };
    const rowfit_results *results = NULL;
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < 3; i++) {
        THEN(rowfit_predict_items(predictor, requests + i, NULL, &results, &job->error));
        absorb_results(job, results);
    }
    THEN(rowfit_predict_similar(predictor, *items, candidates, NULL, &results, &job->error));
    absorb_results(job, results);
    THEN(is_kind(model, "mf") ? rowfit_predict_pair(predictor, TEXT("ann"), *items, &results, &job->error)
                              : rowfit_predict_reasons(predictor, requests + 2, TEXT("pie"), 2, &results, &job->error));
    absorb_results(job, results);
    return status;
}

rowfit_status ask(work *job, const rowfit_model *model, rowfit_predictor *predictor,
                  const rowfit_candidates *candidates)
{
    static const float values[MOST_COLUMNS] = {1, 0, 2.5F};
    const rowfit_text fields[] = {TEXT("Ann"), TEXT("N"), TEXT("ran"), TEXT("V")};
    const rowfit_vector vectors[] = {{NULL, values, rowfit_model_columns(model)}, {(const uint32_t[]){1}, values, 1}};
    const rowfit_results *results = NULL;
    rowfit_status status = ROWFIT_OK;
    if (lists_items(model))
        return ask_for_items(job, model, predictor, candidates);
    if (is_of_a_mixed_table(model) || rowfit_model_columns(model) > MOST_COLUMNS)
        return ROWFIT_OK;
    for (size_t i = 0; i < 2; i++) {
        THEN(is_kind(model, "tagger") ? rowfit_predict_tokens(predictor, fields, 2, i + 1, &results, &job->error)
             : rowfit_model_content(model) == ROWFIT_DOCUMENTS
                 ? rowfit_predict_text(predictor, i ? TEXT("Green TEA, or CAFE\xcc\x81 pie?") : TEXT(""), &results,
                                       &job->error)
                 : rowfit_predict_vector(predictor, vectors + i, &results, &job->error));
        absorb_results(job, results);
    }
    if (is_kind(model, "tagger") && rowfit_model_tensor(model, "span_suffixes")) { /* That sample reads only words. */
        THEN(rowfit_predict_text(predictor, TEXT("Ann\xe2\x80\x99s in the U.S., isn't she?"), &results, &job->error));
        absorb_results(job, results);
    }
    return status;
}

static const char *data_for(const rowfit_model *model)
{
    return lists_items(model)                                ? "tables/ratings"
           : is_kind(model, "tagger")                        ? "text/conll"
           : is_of_a_mixed_table(model)                      ? "matrices/mixed"
           : rowfit_model_content(model) == ROWFIT_DOCUMENTS ? "text/documents"
           : rowfit_model_tensor(model, "row_total")         ? "matrices/counts"
                                                             : "matrices/libsvm";
}

static void absorb_report(work *job, rowfit_report *report)
{
    const rowfit_figure *figure = NULL;
    for (size_t i = 0; report && (figure = rowfit_report_figure(report, i)); i++)
        absorb(job, &figure->value, sizeof figure->value);
    absorb_results(job, report ? rowfit_report_table(report) : NULL);
    absorb_results(job, report ? rowfit_report_confusions(report) : NULL);
    rowfit_report_free(report);
}

rowfit_status serve_model(work *job)
{
    rowfit_model *model = NULL;
    rowfit_status status = rowfit_model_load(job->context, job->path, &model, &job->error);
    if (status != ROWFIT_OK)
        return status;
    const char *path = data_for(model);
    const rowfit_evaluate_options measures = {sizeof measures, .seen = &(const char *){"tables/earlier"},
                                              .seen_count = lists_items(model)};
    rowfit_predictor *predictor = NULL;
    rowfit_candidates *candidates = NULL;
    rowfit_report *described = NULL, *measured = NULL;
    THEN(rowfit_model_describe(model, 2, NULL, &described, &job->error));
    THEN(make_predictor(job, model, &predictor));
    if (lists_items(model))
        THEN(rowfit_candidates_create(job->context, model, NULL, &candidates, &job->error));
    THEN(ask(job, model, predictor, candidates));
    if (!is_kind(model, "recommender"))
        THEN(rowfit_predict_files(predictor, &path, 1, NULL, absorb_results, job, &job->error));
    THEN(rowfit_evaluate_files(job->context, model, &path, 1, NULL, &measures, &measured, &job->error));
    absorb_report(job, described);
    absorb_report(job, measured);
    rowfit_candidates_free(candidates);
    rowfit_predictor_free(predictor);
    rowfit_model_free(model);
    return status;
}
