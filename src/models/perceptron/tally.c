#include "models/perceptron/tally.h"

#include <math.h>

#include "data/unite.h"

typedef struct {
    rowfit_evaluation totals;
    rf_strings names;
    rowfit_label_score *scores;
    rowfit_confusion *confusions;
} whole_evaluation;

rowfit_status rf_tally_extend(rf_tally *tally, rowfit_error *error)
{
    if (!rf_reserve(&tally->counts, &tally->capacity, tally->names.count, sizeof *tally->counts))
        return rf_out_of_memory(error);
    while (tally->counted < tally->names.count)
        tally->counts[tally->counted++] = (rf_label_counts){0};
    return ROWFIT_OK;
}

static rowfit_status count_pair(rf_tally *tally, const uint32_t pair[2], uint64_t count, rowfit_error *error)
{
    const size_t known = tally->pairs.count;
    uint32_t number = 0;
    if (!rf_reserve(&tally->pair_counts, &tally->pair_capacity, known + 1, sizeof *tally->pair_counts))
        return rf_out_of_memory(error);
    tally->pair_counts[known] = 0;
    const rowfit_status status =
        rf_strings_add(&tally->pairs, (rowfit_text){(const char *)pair, 2 * sizeof *pair}, &number, error);
    if (status == ROWFIT_OK)
        tally->pair_counts[number] += count;
    return status;
}

rowfit_status rf_tally_confuse(rf_tally *tally, uint32_t gold, uint32_t answer, rowfit_error *error)
{
    return count_pair(tally, (const uint32_t[]){gold, answer}, 1, error);
}

typedef struct {
    uint32_t pair[2];
    uint64_t count;
} counted_pair;

static counted_pair pair_at(const rf_tally *tally, size_t index)
{
    counted_pair own = {.count = tally->pair_counts[index]};
    memcpy(own.pair, rf_strings_at(&tally->pairs, index).data, sizeof own.pair);
    return own;
}

/* Equals are in the order of the labels, whose texts lie end to end. */
static int compare_confusions(const void *first, const void *second)
{
    const rowfit_confusion *a = first, *b = second;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    if (a->label.data != b->label.data)
        return a->label.data > b->label.data ? 1 : -1;
    return (a->predicted.data > b->predicted.data) - (a->predicted.data < b->predicted.data);
}

/* `numbers` has the place in `made` of each of this process's names. */
static rowfit_status join_confusions(const rf_tally *tally, const rowfit_context *context, const uint32_t *numbers,
                                     whole_evaluation *made, rowfit_error *error)
{
    counted_pair *own = rf_alloc(tally->pairs.count, sizeof *own);
    for (size_t i = 0; own && i < tally->pairs.count; i++) {
        const counted_pair local = pair_at(tally, i);
        own[i] = (counted_pair){{numbers[local.pair[0]], numbers[local.pair[1]]}, local.count};
    }
    rf_gathered all = {0};
    rf_tally joined = {0};
    rowfit_status status =
        own ? rf_gather(context, own, tally->pairs.count, sizeof *own, &all, error) : rf_out_of_memory(error);
    const counted_pair *each = all.items;
    for (size_t i = 0; i < all.count && status == ROWFIT_OK; i++)
        status = count_pair(&joined, each[i].pair, each[i].count, error);
    if (status == ROWFIT_OK && !(made->confusions = rf_alloc(joined.pairs.count, sizeof *made->confusions)))
        status = rf_out_of_memory(error);
    for (size_t i = 0; i < joined.pairs.count && status == ROWFIT_OK; i++) {
        const counted_pair pair = pair_at(&joined, made->totals.confusions++);
        made->confusions[i] = (rowfit_confusion){rf_strings_at(&made->names, pair.pair[0]),
                                                 rf_strings_at(&made->names, pair.pair[1]), pair.count};
    }
    if (status == ROWFIT_OK)
        qsort(made->confusions, made->totals.confusions, sizeof *made->confusions, compare_confusions);
    free(own);
    rf_gathered_release(&all);
    rf_strings_release(&joined.pairs);
    free(joined.pair_counts);
    return status;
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

static void sum_up(whole_evaluation *made, const rf_label_counts *counts)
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

static rowfit_status complete(const rf_tally *tally, const rowfit_context *context, whole_evaluation *made,
                              rowfit_error *error)
{
    uint32_t *numbers = NULL;
    uint64_t totals[] = {tally->count, tally->correct, tally->unknown};
    rowfit_status status = rf_strings_unite(context, &tally->names, &made->names, &numbers, error);
    rf_label_counts *counts = rf_alloc(made->names.count, sizeof *counts);
    made->scores = rf_alloc(made->names.count, sizeof *made->scores);
    if (status == ROWFIT_OK && (!counts || !made->scores))
        status = rf_out_of_memory(error);
    for (size_t i = 0; i < tally->counted && status == ROWFIT_OK; i++)
        counts[numbers[i]] = tally->counts[i];
    if (status == ROWFIT_OK)
        status = rf_add_up(context, &counts->support, made->names.count * sizeof *counts / sizeof(uint64_t), error);
    if (status == ROWFIT_OK)
        status = rf_add_up(context, totals, RF_COUNT(totals), error);
    made->totals = (rowfit_evaluation){.count = totals[0],
                                       .unknown = totals[2],
                                       .accuracy = fraction(totals[1], totals[0]),
                                       .is_of_spans = tally->is_of_spans,
                                       .log_loss = NAN,
                                       .calibration_error = NAN};
    if (status == ROWFIT_OK && tally->has_confusions)
        status = join_confusions(tally, context, numbers, made, error);
    if (status == ROWFIT_OK)
        sum_up(made, counts);
    free(counts);
    free(numbers);
    return status;
}

rowfit_status rf_tally_finish(rowfit_status status, rf_tally *tally, const rowfit_context *context,
                              rowfit_evaluation **evaluation, rowfit_error *error)
{
    whole_evaluation *made = rf_alloc(1, sizeof *made);
    if (status == ROWFIT_OK)
        status = made ? complete(tally, context, made, error) : rf_out_of_memory(error);
    rf_strings_release(&tally->names);
    rf_strings_release(&tally->pairs);
    free(tally->pair_counts);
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
    return index < evaluation->labels ? ((const whole_evaluation *)evaluation)->scores + index : NULL;
}

const rowfit_confusion *rowfit_evaluation_confusion(const rowfit_evaluation *evaluation, uint64_t index)
{
    return index < evaluation->confusions ? ((const whole_evaluation *)evaluation)->confusions + index : NULL;
}

void rowfit_evaluation_free(rowfit_evaluation *evaluation)
{
    whole_evaluation *made = (whole_evaluation *)evaluation;
    if (made) {
        rf_strings_release(&made->names);
        free(made->scores);
        free(made->confusions);
    }
    free(made);
}

static rowfit_status list_labels(const rowfit_evaluation *evaluation, rowfit_report *report, rowfit_error *error)
{
    static const char *const names[] = {"precision", "recall", "f1", "support", "predicted", "correct"};
    enum { FRACTIONS = 3, SHOWN = 4 };
    rf_results *table = &report->table;
    rf_results_add(table, "label", NULL, ROWFIT_RESULT_TEXT);
    for (size_t i = 0; i < RF_COUNT(names); i++)
        rf_results_add(table, names[i], NULL, i < FRACTIONS ? ROWFIT_RESULT_FLOAT64 : ROWFIT_RESULT_INT64)->is_detail =
            i >= SHOWN;

    rowfit_status status = rf_results_reserve(table, evaluation->labels, 0, error);
    for (uint32_t row = 0; row < evaluation->labels && status == ROWFIT_OK; row++) {
        const rowfit_label_score *own = rowfit_evaluation_label(evaluation, row);
        const double fractions[] = {own->precision, own->recall, own->f1};
        const uint64_t counts[] = {own->support, own->predicted, own->correct};
        ((uint32_t *)rf_results_values(table, 0))[row] = row;
        for (size_t i = 0; i < FRACTIONS; i++) {
            ((double *)rf_results_values(table, 1 + i))[row] = fractions[i];
            ((int64_t *)rf_results_values(table, 1 + FRACTIONS + i))[row] = (int64_t)counts[i];
        }
        status = rf_list_add(&report->texts, own->name, error);
    }
    return status;
}

static rowfit_status list_confusions(const rowfit_evaluation *evaluation, rowfit_report *report, rowfit_error *error)
{
    rf_results *table = &report->confusions;
    table->shown = (rowfit_results){.name = "confusions", .row_name = "label"};
    rf_results_add(table, "label", NULL, ROWFIT_RESULT_TEXT);
    rf_results_add(table, "predicted", NULL, ROWFIT_RESULT_TEXT);
    rf_results_add(table, "count", NULL, ROWFIT_RESULT_INT64);
    rowfit_status status = rf_results_reserve(table, evaluation->confusions, 0, error);
    for (size_t row = 0; row < evaluation->confusions && status == ROWFIT_OK; row++) {
        const rowfit_confusion *own = rowfit_evaluation_confusion(evaluation, row);
        ((int64_t *)rf_results_values(table, 2))[row] = (int64_t)own->count;
        for (size_t column = 0; column < 2 && status == ROWFIT_OK; column++) {
            ((uint32_t *)rf_results_values(table, column))[row] = (uint32_t)report->texts.count;
            status = rf_list_add(&report->texts, column == 0 ? own->label : own->predicted, error);
        }
    }
    rf_results_point(table, 0, report->texts, NULL);
    rf_results_point(table, 1, report->texts, NULL);
    return status;
}

rowfit_status rf_evaluation_report(const rowfit_evaluation *evaluation, const char *unit, const char *label,
                                   rowfit_report *report, rowfit_error *error)
{
    rf_report_count(report, unit, evaluation->count);
    rf_report_count(report, "unknown_labels", evaluation->unknown);
    report->table.shown = (rowfit_results){.name = "labels", .row_name = evaluation->is_of_spans ? "type" : label};
    rowfit_status status = list_labels(evaluation, report, error);
    if (status == ROWFIT_OK && ((const whole_evaluation *)evaluation)->confusions)
        status = list_confusions(evaluation, report, error);
    rf_results_point(&report->table, 0, report->texts, NULL);
    return status;
}
