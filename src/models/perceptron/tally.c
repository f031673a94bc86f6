#include "models/perceptron/tally.h"

#include "data/unite.h"

typedef struct {
    rowfit_evaluation totals;
    rf_strings names;
    rowfit_label_score *scores;
} report;

rowfit_status rf_tally_start(rf_tally *tally, rowfit_error *error)
{
    tally->counts = rf_alloc(tally->names.count, sizeof *tally->counts);
    return tally->counts ? ROWFIT_OK : rf_out_of_memory(error);
}

static double fraction(uint64_t part, uint64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

static rowfit_label_score score_of(rowfit_text name, rf_label_counts own)
{
    return (rowfit_label_score){name,
                                own.support,
                                own.predicted,
                                own.correct,
                                fraction(own.correct, own.predicted),
                                fraction(own.correct, own.support),
                                fraction(2 * own.correct, own.support + own.predicted)};
}

static void sum_up(report *made, const rf_label_counts *counts)
{
    rowfit_evaluation *totals = &made->totals;
    rf_label_counts all = {0};
    for (size_t i = 0; i < made->names.count; i++) {
        if (counts[i].support + counts[i].predicted == 0)
            continue;
        made->scores[totals->labels] = score_of(rf_strings_at(&made->names, i), counts[i]);
        totals->macro_f1 += made->scores[totals->labels++].f1;
        all = (rf_label_counts){all.support + counts[i].support, all.predicted + counts[i].predicted,
                                all.correct + counts[i].correct};
    }
    rowfit_label_score together = score_of((rowfit_text){0}, all);
    totals->macro_f1 /= (double)RF_MAX(totals->labels, 1);
    totals->precision = together.precision;
    totals->recall = together.recall;
    totals->f1 = together.f1;
}

static rowfit_status make_report(const rf_tally *tally, const rowfit_context *context, report *made,
                                 rowfit_error *error)
{
    uint32_t *numbers = NULL;
    uint64_t totals[] = {tally->count, tally->correct, tally->unknown};
    rowfit_status status = rf_strings_unite(context, &tally->names, &made->names, &numbers, error);
    rf_label_counts *counts = rf_alloc(made->names.count, sizeof *counts);
    made->scores = rf_alloc(made->names.count, sizeof *made->scores);
    if (status == ROWFIT_OK && (!counts || !made->scores))
        status = rf_out_of_memory(error);
    for (size_t i = 0; i < tally->names.count && status == ROWFIT_OK; i++)
        counts[numbers[i]] = tally->counts[i];
    if (status == ROWFIT_OK)
        status = rf_add_up(context, &counts->support, made->names.count * sizeof *counts / sizeof(uint64_t), error);
    if (status == ROWFIT_OK)
        status = rf_add_up(context, totals, RF_COUNT(totals), error);
    made->totals = (rowfit_evaluation){.count = totals[0],
                                       .unknown = totals[2],
                                       .accuracy = fraction(totals[1], totals[0]),
                                       .is_of_spans = tally->is_of_spans};
    if (status == ROWFIT_OK)
        sum_up(made, counts);
    free(counts);
    free(numbers);
    return status;
}

rowfit_status rf_tally_finish(rowfit_status status, rf_tally *tally, const rowfit_context *context,
                              rowfit_evaluation **evaluation, rowfit_error *error)
{
    report *made = rf_alloc(1, sizeof *made);
    if (status == ROWFIT_OK)
        status = made ? make_report(tally, context, made, error) : rf_out_of_memory(error);
    rf_strings_release(&tally->names);
    free(tally->counts);
    *evaluation = (rowfit_evaluation *)made;
    return rf_evaluation_deliver(status, evaluation);
}

rowfit_status rf_evaluation_deliver(rowfit_status status, rowfit_evaluation **evaluation)
{
    if (status != ROWFIT_OK) {
        rowfit_evaluation_free(*evaluation);
        *evaluation = NULL;
    }
    return status;
}

const rowfit_label_score *rowfit_evaluation_label(const rowfit_evaluation *evaluation, uint64_t index)
{
    return index < evaluation->labels ? ((const report *)evaluation)->scores + index : NULL;
}

void rowfit_evaluation_free(rowfit_evaluation *evaluation)
{
    report *made = (report *)evaluation;
    if (made) {
        rf_strings_release(&made->names);
        free(made->scores);
    }
    free(made);
}
