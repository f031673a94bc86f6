/* Counting right and wrong answers by label, for an evaluation. */
#ifndef RF_PERCEPTRON_TALLY_H
#define RF_PERCEPTRON_TALLY_H

#include <rowfit/perceptron.h>

#include "base/context.h"
#include "predictor/results.h"

typedef struct {
    uint64_t support, predicted, correct;
} rf_label_counts;

/* A zeroed one is empty. */
typedef struct {
    rf_strings names;
    rf_label_counts *counts; /* Of each name, after rf_tally_extend(). */
    size_t counted, capacity;
    uint64_t count, correct, unknown;
    bool is_of_spans, has_confusions;
    rf_strings pairs; /* The numbers of a label and of a wrong answer to it. */
    uint64_t *pair_counts;
    size_t pair_capacity;
} rf_tally;

/* Gives a count of 0 to each name that has none yet. */
rowfit_status rf_tally_extend(rf_tally *tally, rowfit_error *error);

/* Counts an answer for the labels' own scores. */
static inline void rf_tally_add(const rf_tally *tally, uint32_t gold, uint32_t answer)
{
    tally->counts[gold].support++;
    tally->counts[gold].correct += gold == answer;
    tally->counts[answer].predicted++;
}

rowfit_status rf_tally_confuse(rf_tally *tally, uint32_t gold, uint32_t answer, rowfit_error *error);

/* Adds up all processes' counts and releases the tally, whatever `status` is. Collective. */
rowfit_status rf_tally_finish(rowfit_status status, rf_tally *tally, const rowfit_context *context,
                              rowfit_evaluation **evaluation, rowfit_error *error);

/* Leaves NULL in its place if `status` is a failure. */
rowfit_status rf_evaluation_deliver(rowfit_status status, rowfit_evaluation **evaluation);

/* Adds the counts, and tables of the labels and the confusions. `unit` is what was counted, and `label` what a label is
 * called. */
rowfit_status rf_evaluation_report(const rowfit_evaluation *evaluation, const char *unit, const char *label,
                                   rowfit_report *report, rowfit_error *error);

#endif
