/* Counting a classifier's right answers. */
#include "base/exact.h"
#include "models/perceptron/classifier/labels.h"
#include "models/perceptron/classifier/predict.h"
#include "models/perceptron/tally.h"

/* Gives each of the matrix's labels its place in the tally: the model's come first. */
static rowfit_status match_labels(const rf_strings *known, const rowfit_matrix *matrix, rf_tally *tally,
                                  uint32_t *places, rowfit_error *error)
{
    const rf_strings *own = &matrix->labels.strings;
    rowfit_status status = rf_strings_add_all(&tally->names, known, NULL, error);
    for (size_t i = 0; i < own->count && status == ROWFIT_OK; i++) {
        rowfit_text label = rf_strings_at(own, i);
        bool may_be_respelt = !matrix->is_text && rf_strings_find(known, label) == RF_ABSENT;
        places[i] = may_be_respelt ? rf_same_number(known, known->count, label) : RF_ABSENT;
        if (places[i] == RF_ABSENT)
            status = rf_strings_add(&tally->names, label, places + i, error);
    }
    return status == ROWFIT_OK ? rf_tally_start(tally, error) : status;
}

/* A row with several labels counts for the one that was predicted, or else for its first. */
static void count_row(const rf_words *labels, size_t row, const uint32_t *places, uint32_t answer, size_t known,
                      rf_tally *tally)
{
    uint32_t gold = places[labels->numbers[labels->starts[row]]];
    bool is_known = false;
    for (size_t at = labels->starts[row]; at < labels->starts[row + 1]; at++) {
        gold = places[labels->numbers[at]] == answer ? answer : gold;
        is_known |= places[labels->numbers[at]] < known;
    }
    tally->count++;
    tally->correct += gold == answer;
    tally->unknown += !is_known;
    rf_tally_add(tally, gold, answer);
}

rowfit_status rf_classifier_judge(const rf_label_scorer *scorer, const rowfit_matrix *matrix, const rf_array *rows,
                                  rowfit_evaluation **evaluation, rowfit_error *error)
{
    const rf_words *labels = &matrix->labels;
    rf_tally tally = {0};
    uint32_t *answers = rf_alloc(rows->rows, sizeof *answers),
             *places = rf_alloc(labels->strings.count, sizeof *places);
    rowfit_status status =
        answers && places ? rf_classifier_rank(scorer, rows, 1, answers, NULL, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = match_labels(scorer->labels, matrix, &tally, places, error);
    for (size_t row = 0; row < labels->rows && status == ROWFIT_OK; row++)
        if (labels->starts[row] < labels->starts[row + 1])
            count_row(labels, row, places, answers[row], scorer->labels->count, &tally);
    free(answers);
    free(places);
    return rf_tally_finish(status, &tally, scorer->context, evaluation, error);
}

static rowfit_status evaluate(const rowfit_context *context, const rowfit_model *model, const rowfit_matrix *matrix,
                              rowfit_evaluation **evaluation, rowfit_error *error)
{
    const rf_label_scorer scorer = rf_classifier_scorer(context, model, matrix);
    rf_feature_rows rows = {0};
    rowfit_status status = rf_classifier_rows(model->features, context, matrix, &rows, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_judge(&scorer, matrix, &rows.array, evaluation, error);
    rf_feature_rows_release(&rows);
    if (status != ROWFIT_OK || rf_is_cancelled(context))
        return status != ROWFIT_OK ? status : rf_cancelled(error);
    if ((*evaluation)->count == 0)
        return rf_no_labels(matrix, "the data", error);
    uint64_t unlabelled = 0, ambiguous = 0;
    rf_count_odd_rows(matrix, &unlabelled, &ambiguous);
    rf_warn_count(context, NULL, "skipped ", unlabelled, "row", " with no label");
    rf_warn_count(context, NULL, "", ambiguous, "row", " with several labels: any of them counts as right");
    rf_warn_count(context, NULL, "", rf_rank(context) == 0 ? (*evaluation)->unknown : 0, "row",
                  " with a label that the model lacks, counted as errors");
    return ROWFIT_OK;
}

rowfit_status rowfit_classifier_evaluate(rowfit_context *context, const rowfit_model *model,
                                         const rowfit_matrix *matrix, rowfit_evaluation **evaluation,
                                         rowfit_error *error)
{
    *evaluation = NULL;
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_model_expect(model, RF_CLASSIFIER_KIND, error);
    if (status == ROWFIT_OK)
        status = rf_shard_check(&matrix->shard, together, error);
    if (status == ROWFIT_OK)
        status = evaluate(together, model, matrix, evaluation, error);
    rf_fp_restore(mode);
    return rf_evaluation_deliver(rf_cluster_leave(together, status, error), evaluation);
}
