#include "models/perceptron/classifier/evaluate.h"

#include <math.h>

#include "base/exact.h"
#include "models/perceptron/classifier/label_lists.h"
#include "models/perceptron/classifier/labels.h"
#include "models/perceptron/tally.h"

enum { BINS = 15 };

/* Reals are summed as whole multiples of one over this, so that no order of the rows changes the sums. */
static const double fixed_one = 0x1p26, least_probability = 1e-15;

typedef struct {
    uint64_t loss, count;
    struct {
        uint64_t probability, right;
    } bins[BINS]; /* By the best label's probability. */
} probability_sums;

typedef struct {
    rf_label_scorer scorer;
    bool is_text; /* Otherwise a label may be another spelling of a number. */
    const char *separator;
    rf_tally tally;
    probability_sums sums;
    uint64_t unlabelled, ambiguous, label_count;
    rf_score_buffers buffers;
    float *waiting; /* The scores of rows whose labels have not come yet. */
    size_t waiting_rows, waiting_capacity;

    /* These are of one matrix. */
    const rf_words *labels;
    rf_words split;
    uint32_t *places; /* In the tally, of each of its labels. The model's come first there. */
    bool *is_gold;    /* For each place. All are false between rows. */
} evaluating;

static rowfit_status match_labels(evaluating *job, rowfit_error *error)
{
    const rf_strings *known = &job->scorer.classifier->perceptron.labels, *own = &job->labels->strings;
    rf_tally *tally = &job->tally;
    if (!(job->places = rf_alloc(own->count, sizeof *job->places)))
        return rf_out_of_memory(error);
    rowfit_status status = tally->names.count == 0 ? rf_strings_add_all(&tally->names, known, NULL, error) : ROWFIT_OK;
    for (size_t i = 0; i < own->count && status == ROWFIT_OK; i++) {
        rowfit_text label = rf_strings_at(own, i);
        bool may_be_respelt = !job->is_text && rf_strings_find(known, label) == RF_ABSENT;
        job->places[i] = may_be_respelt ? rf_same_number(known, known->count, label) : RF_ABSENT;
        if (job->places[i] == RF_ABSENT)
            status = rf_strings_add(&tally->names, label, job->places + i, error);
    }
    if (status == ROWFIT_OK && !(job->is_gold = rf_alloc(tally->names.count, sizeof *job->is_gold)))
        return rf_out_of_memory(error);
    return status == ROWFIT_OK ? rf_tally_extend(tally, error) : status;
}

static void forget_labels(evaluating *job)
{
    rf_words_release(&job->split);
    free(job->places);
    free(job->is_gold);
    job->places = NULL;
    job->is_gold = NULL;
}

/* Takes up a matrix's labels. Call forget_labels() whether or not this succeeds. */
static rowfit_status take_labels(evaluating *job, const rowfit_matrix *labelled, rowfit_error *error)
{
    const rf_classifier *classifier = job->scorer.classifier;
    const char *separator = job->separator ? job->separator : classifier->perceptron.options.label_separator;
    const bool splits = separator || rf_is_multi_label(classifier);
    const rowfit_status status =
        splits ? rf_labels_split(labelled, separator, &classifier->perceptron.labels, &job->split, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    job->labels = splits ? &job->split : &labelled->labels;
    job->label_count += job->labels->count;
    uint64_t unlabelled = 0, ambiguous = 0;
    rf_count_unlabelled_and_ambiguous(job->labels, rf_matrix_rows(labelled), &unlabelled, &ambiguous);
    job->unlabelled += unlabelled;
    job->ambiguous += ambiguous;
    return match_labels(job, error);
}

static void add_loss(evaluating *job, double probability)
{
    job->sums.loss += (uint64_t)(0.5 - fixed_one * rf_log(RF_MIN(RF_MAX(probability, least_probability), 1)));
    job->sums.count++;
}

/* The loss of a multi-label row is that of each label. Otherwise any of a row's labels is right. */
static void add_probabilities(evaluating *job, const float *scores, uint32_t best, bool is_known)
{
    const rf_classifier *classifier = job->scorer.classifier;
    const rf_softmax softmax = rf_softmax_of(classifier, scores);
    double of_golds = 0;
    for (size_t label = 0; label < classifier->perceptron.labels.count; label++) {
        if (rf_is_multi_label(classifier))
            add_loss(job, fabs(!job->is_gold[label] - rf_probability(&softmax, scores[label])));
        else if (job->is_gold[label])
            of_golds += rf_probability(&softmax, scores[label]);
    }
    if (is_known && !rf_is_multi_label(classifier))
        add_loss(job, of_golds);
    const double probability = rf_probability(&softmax, scores[best]);
    const size_t bin = RF_MIN((size_t)(probability * BINS), BINS - 1);
    job->sums.bins[bin].probability += (uint64_t)(0.5 + fixed_one * probability);
    job->sums.bins[bin].right += job->is_gold[best];
}

/* The row is right if it gets all of its labels, and no other. */
static void count_each_label(evaluating *job, const uint32_t *begin, const uint32_t *end, const float *scores)
{
    const rf_classifier *classifier = job->scorer.classifier;
    rf_label_counts *counts = job->tally.counts;
    size_t predicted = 0, correct = 0;
    for (const uint32_t *label = begin; label < end; label++)
        counts[job->places[*label]].support++;
    for (size_t label = 0; label < classifier->perceptron.labels.count; label++) {
        if (scores[label] <= classifier->threshold)
            continue;
        counts[label].predicted++, predicted++;
        counts[label].correct += job->is_gold[label], correct += job->is_gold[label];
    }
    job->tally.correct += correct == predicted && correct == (size_t)(end - begin);
}

/* A row with several labels counts for the one that was predicted, or else for its first. */
static rowfit_status count_best_label(evaluating *job, uint32_t first, uint32_t best, rowfit_error *error)
{
    const uint32_t gold = job->is_gold[best] ? best : first;
    job->tally.correct += gold == best;
    rf_tally_add(&job->tally, gold, best);
    return gold == best ? ROWFIT_OK : rf_tally_confuse(&job->tally, gold, best, error);
}

static rowfit_status evaluate_row(void *state, size_t row, const float *scores, rowfit_error *error)
{
    evaluating *job = state;
    const rf_classifier *classifier = job->scorer.classifier;
    const rf_words *labels = job->labels;
    const size_t known = classifier->perceptron.labels.count;
    const size_t count = row < labels->rows ? labels->starts[row + 1] - labels->starts[row] : 0;
    if (count == 0 && !rf_is_multi_label(classifier))
        return ROWFIT_OK;
    const uint32_t *golds = count > 0 ? labels->numbers + labels->starts[row] : &(const uint32_t){0};
    size_t known_golds = 0;
    for (size_t i = 0; i < count; i++) {
        job->is_gold[job->places[golds[i]]] = true;
        known_golds += job->places[golds[i]] < known;
    }
    uint32_t best = 0;
    for (uint32_t label = 1; label < known; label++)
        best = scores[label] > scores[best] ? label : best;

    rowfit_status status = ROWFIT_OK;
    job->tally.count++;
    job->tally.unknown += rf_is_multi_label(classifier) ? known_golds < count : known_golds == 0;
    if (rf_is_multi_label(classifier))
        count_each_label(job, golds, golds + count, scores);
    else
        status = count_best_label(job, job->places[golds[0]], best, error);
    if (rf_has_probabilities(classifier))
        add_probabilities(job, scores, best, known_golds > 0);
    for (size_t i = 0; i < count; i++)
        job->is_gold[job->places[golds[i]]] = false;
    return status;
}

static rowfit_status evaluate_rows(evaluating *job, const rf_label_scorer *scorer, const rowfit_matrix *matrix,
                                   const rf_array *rows, rowfit_error *error)
{
    rowfit_status status = take_labels(job, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_score_in_order(scorer, rows, &job->buffers, evaluate_row, job, error);
    forget_labels(job);
    return status;
}

static rowfit_status answer(void *state, const rf_evaluated_block *block, rowfit_error *error)
{
    evaluating *job = state;
    const rf_array *rows = &block->rows->array;
    rf_label_scorer scorer = job->scorer;
    scorer.context = block->context;
    scorer.held += block->held;
    if (block->labelled)
        return evaluate_rows(job, &scorer, block->labelled, rows, error);

    const size_t labels = scorer.table->full.columns, count = (job->waiting_rows + rows->rows) * labels;
    scorer.held += (double)count * sizeof *job->waiting;
    const rowfit_status status = rf_memory_check(scorer.context, scorer.held, "holding the scores for --labels", error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_reserve(&job->waiting, &job->waiting_capacity, count, sizeof *job->waiting))
        return rf_out_of_memory(error);
    const rf_scoring scoring = {rows, {0, rows->rows}, NULL, rf_copy_scores, job->waiting + job->waiting_rows * labels};
    job->waiting_rows += rows->rows;
    return rf_classifier_score(&scorer, &scoring, &job->buffers.workspace, error);
}

static rowfit_status compare(void *state, const rowfit_matrix *labelled, const uint32_t *answers, rowfit_error *error)
{
    (void)answers;
    evaluating *job = state;
    rowfit_status status = job->waiting_rows > 0 ? take_labels(job, labelled, error) : ROWFIT_OK;
    const rf_fp_mode mode = rf_fp_enter();
    for (size_t row = 0; row < job->waiting_rows && status == ROWFIT_OK; row++)
        status = evaluate_row(job, row, job->waiting + row * job->scorer.table->full.columns, error);
    rf_fp_restore(mode);
    forget_labels(job);
    return status;
}

/* Adds up all processes' counts, and releases the job. */
static rowfit_status make_evaluation(evaluating *job, const rowfit_context *context, rowfit_status status,
                                     rowfit_evaluation **evaluation, rowfit_error *error)
{
    probability_sums *sums = &job->sums;
    rf_score_buffers_release(&job->buffers);
    free(job->waiting);
    job->tally.has_confusions = status == ROWFIT_OK && !rf_is_multi_label(job->scorer.classifier);
    status = rf_tally_finish(status, &job->tally, context, evaluation, error);
    if (status != ROWFIT_OK || !rf_has_probabilities(job->scorer.classifier))
        return status;

    status = rf_add_up(context, &sums->loss, sizeof *sums / sizeof sums->loss, error);
    double gaps = 0;
    for (size_t bin = 0; bin < BINS; bin++)
        gaps += fabs((double)sums->bins[bin].probability / fixed_one - (double)sums->bins[bin].right);
    (*evaluation)->calibration_error = gaps / (double)RF_MAX((*evaluation)->count, 1);
    (*evaluation)->log_loss = sums->count > 0 ? (double)sums->loss / fixed_one / (double)sums->count : NAN;
    return rf_evaluation_deliver(status, evaluation);
}

rowfit_status rf_classifier_evaluate_rows(const rf_label_scorer *scorer, const rowfit_matrix *matrix,
                                          const rf_array *rows, rowfit_evaluation **evaluation, rowfit_error *error)
{
    evaluating job = {*scorer, .is_text = matrix->is_text};
    return make_evaluation(&job, scorer->context, evaluate_rows(&job, scorer, matrix, rows, error), evaluation, error);
}

/* Releases the job, and warns of missing, several and unknown labels. */
static rowfit_status finish(evaluating *job, const rowfit_context *context, rowfit_status status,
                            rowfit_evaluation **evaluation, rowfit_error *error)
{
    if ((status = make_evaluation(job, context, status, evaluation, error)) == ROWFIT_OK)
        status = rf_add_up(context, &job->label_count, 1, error);
    if (status != ROWFIT_OK || rf_is_cancelled(context))
        return status != ROWFIT_OK ? status : rf_cancelled(error);
    if (job->label_count == 0)
        return rf_no_labels(job->is_text, "the data", error);
    if (!rf_is_multi_label(job->scorer.classifier)) {
        rf_warn_count(context, NULL, "skipped ", job->unlabelled, "row", " with no label");
        rf_warn_count(context, NULL, "", job->ambiguous, "row", " with several labels: any of them counts as right");
    }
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
    evaluating job = {.is_text = matrix->is_text};
    rf_feature_rows rows = {0};
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_model_expect(model, RF_CLASSIFIER_KIND, error);
    if (status == ROWFIT_OK)
        status = rf_shard_check(&matrix->shard, together, error);
    if (status == ROWFIT_OK)
        status = rf_features_apply(model->features, together, matrix, &rows, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_scorer(together, model, (double)rf_matrix_memory(matrix), &job.scorer, error);
    if (status == ROWFIT_OK)
        status = evaluate_rows(&job, &job.scorer, matrix, &rows.array, error);
    rf_feature_rows_release(&rows);
    status = finish(&job, together, status, evaluation, error);
    rf_fp_restore(mode);
    return rf_evaluation_deliver(rf_cluster_leave(together, status, error), evaluation);
}

void rf_classifier_figures(const rowfit_evaluation *evaluation, rowfit_figure figures[RF_CLASSIFIER_FIGURES])
{
    const rowfit_figure all[] = {{"accuracy", evaluation->accuracy, false},
                                 {"macro_f1", evaluation->macro_f1, false},
                                 {"micro_f1", evaluation->f1, false},
                                 {"log_loss", evaluation->log_loss, false},
                                 {"calibration_error", evaluation->calibration_error, false}};
    memcpy(figures, all, sizeof all);
}

rowfit_status rf_classifier_evaluate_files(const rf_model_files *files, const rowfit_evaluate_options *options,
                                           rowfit_report *report, rowfit_error *error)
{
    evaluating job = {.is_text = files->model->features->storage == ROWFIT_TEXT, .separator = options->label_separator};
    rowfit_evaluation *evaluation = NULL;
    rowfit_status status = rf_separator_check(job.separator, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_scorer(files->context, files->model, 0, &job.scorer, error);
    if (status == ROWFIT_OK)
        status = rf_evaluate_files(files, options->labels, &(const rf_row_evaluator){&job, answer, compare}, error);
    if ((status = finish(&job, files->context, status, &evaluation, error)) == ROWFIT_OK) {
        rf_classifier_figures(evaluation, report->figures);
        report->figure_count = RF_CLASSIFIER_FIGURES;
        status = rf_evaluation_report(evaluation, "rows", "label", report, error);
    }
    rowfit_evaluation_free(evaluation);
    return status;
}
