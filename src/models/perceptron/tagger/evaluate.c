/* Counting a tagger's right tokens and spans. */
#include "models/perceptron/tagger/predict.h"
#include "models/perceptron/tally.h"
#include "read/sentences.h"

/* Tags, of a sentence or of all, with what they mean. */
typedef struct {
    const uint32_t *tags;
    const rf_span_tag *meanings;
} reading;

static void count_spans(reading gold, reading answer, rf_range sentence, rf_label_counts *counts)
{
    for (size_t at = sentence.begin; at < sentence.end; at++) {
        size_t gold_end = rf_span_end(gold.meanings, gold.tags, sentence, at),
               end = rf_span_end(answer.meanings, answer.tags, sentence, at);
        uint32_t gold_type = gold.meanings[gold.tags[at]].type, type = answer.meanings[answer.tags[at]].type;
        counts[gold_type].support += gold_end > 0;
        counts[type].predicted += end > 0;
        counts[type].correct += end > 0 && end == gold_end && type == gold_type;
    }
}

/* `places` has the number of each of the column's tags among the model's, or after them. */
static void count_tokens(const rf_words *column, const uint32_t *places, const uint32_t *answers, size_t known,
                         rf_tally *tally)
{
    tally->count += column->count;
    for (size_t at = 0; at < column->count; at++) {
        uint32_t gold = places[column->numbers[at]];
        tally->correct += gold == answers[at];
        tally->unknown += gold >= known;
        if (!tally->is_of_spans)
            rf_tally_add(tally, gold, answers[at]);
    }
}

/* The tally's names are the model's tags, or its types of span, and then those that only the data has. */
static rowfit_status count(const rf_tagger *tagger, const rf_lookup *lookup, const uint32_t *answers, uint32_t *places,
                           rf_tally *tally, rowfit_error *error)
{
    const rf_words *column = lookup->sentences->columns + lookup->map.tag;
    const rf_strings *known = &tagger->perceptron.labels;
    rf_scheme golds = {.reads_suffixes = true};
    rowfit_status status =
        rf_strings_add_all(&tally->names, tally->is_of_spans ? &tagger->scheme.types : known, NULL, error);
    if (status == ROWFIT_OK && !tally->is_of_spans)
        status = rf_strings_add_all(&tally->names, &column->strings, places, error);
    if (status == ROWFIT_OK && tally->is_of_spans) {
        rf_strings_find_all(known, &column->strings, places);
        status = rf_strings_add_all(&golds.types, &tally->names, NULL, error);
        if (status == ROWFIT_OK)
            status = rf_scheme_read(&golds, &column->strings, error);
        if (status == ROWFIT_OK)
            status = rf_strings_add_all(&tally->names, &golds.types, NULL, error);
    }

    if (status == ROWFIT_OK && (status = rf_tally_extend(tally, error)) == ROWFIT_OK)
        count_tokens(column, places, answers, known->count, tally);
    for (size_t row = 0; row < column->rows && tally->is_of_spans && status == ROWFIT_OK; row++)
        count_spans((reading){column->numbers, golds.tags}, (reading){answers, tagger->scheme.tags},
                    rf_sentence_tokens(lookup->sentences, row), tally->counts);
    rf_scheme_release(&golds);
    return status;
}

typedef struct {
    const rf_tagger *tagger;
    const rowfit_context *context;
    const rf_weight_table *table;
    bool may_abandon;
    rf_tally tally;
    rf_column_map map; /* The first sentences settle it. */
} evaluating;

static rowfit_status evaluate_lookup(evaluating *job, const rf_lookup *lookup, double held, rowfit_error *error)
{
    const rf_words *column = lookup->sentences->columns + lookup->map.tag;
    uint32_t *answers = rf_alloc(column->count, sizeof *answers),
             *places = rf_alloc(column->strings.count, sizeof *places);
    size_t threads = 0;
    job->tally.is_of_spans = job->tagger->scheme.is_of_spans;
    rowfit_status status = answers && places
                               ? rf_tagging_threads(job->tagger, job->context, lookup->sentences, held, &threads, error)
                               : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status =
            rf_tagger_tag(job->tagger, job->context, threads, lookup, job->table, job->may_abandon, answers, error);
    if (status == ROWFIT_OK)
        status = count(job->tagger, lookup, answers, places, &job->tally, error);
    free(answers);
    free(places);
    return status;
}

rowfit_status rf_tagger_evaluate_lookup(const rf_tagger *tagger, const rowfit_context *context, const rf_lookup *lookup,
                                        const rf_weight_table *table, double held, bool may_abandon,
                                        rowfit_evaluation **evaluation, rowfit_error *error)
{
    evaluating job = {tagger, context, table, .may_abandon = may_abandon};
    return rf_tally_finish(evaluate_lookup(&job, lookup, held, error), &job.tally, context, evaluation, error);
}

static rowfit_status evaluate_sentences(void *data, const rowfit_sentences *sentences, rowfit_error *error)
{
    evaluating *job = data;
    rf_lookup lookup = {.lexicon = &job->tagger->lexicon, .sentences = sentences, .map = job->map};
    const double held = rf_tagger_memory(job->tagger) + (double)rf_sentences_memory(sentences);
    rowfit_status status = job->table
                               ? rf_lookup_find(&lookup, rf_tagger_threads(job->context, sentences), error)
                               : rf_tagger_look_up(job->tagger, job->context, sentences, true, held, &lookup, error);
    job->map = lookup.map;
    if (status == ROWFIT_OK)
        status = rf_perceptron_table(&job->tagger->perceptron, job->context, &job->table, error);
    if (status == ROWFIT_OK)
        status = evaluate_lookup(job, &lookup, held + rf_lookup_memory(&lookup), error);
    rf_lookup_release(&lookup);
    return status;
}

static rowfit_status finish(evaluating *job, rowfit_status status, rowfit_evaluation **evaluation, rowfit_error *error)
{
    status = rf_tally_finish(status, &job->tally, job->context, evaluation, error);
    if (status == ROWFIT_OK && rf_rank(job->context) == 0)
        rf_warn_count(job->context, NULL, "", (*evaluation)->unknown, "token",
                      " with a tag that the model lacks, counted as errors");
    return status;
}

rowfit_status rowfit_tagger_evaluate(rowfit_context *context, const rowfit_model *model,
                                     const rowfit_sentences *sentences, rowfit_evaluation **evaluation,
                                     rowfit_error *error)
{
    *evaluation = NULL;
    if (!sentences)
        return rf_fail(error, ROWFIT_E_OPTION, "the sentences are NULL");
    evaluating job = {(const rf_tagger *)model, rf_cluster_enter(sentences->shard.cluster, context),
                      .may_abandon = true};
    rowfit_status status = rf_model_expect(model, RF_TAGGER_KIND, error);
    if (status == ROWFIT_OK)
        status = rf_shard_check(&sentences->shard, job.context, error);
    if (status == ROWFIT_OK)
        status = evaluate_sentences(&job, sentences, error);
    return rf_evaluation_deliver(rf_cluster_leave(job.context, finish(&job, status, evaluation, error), error),
                                 evaluation);
}

static rowfit_status report_on(const rowfit_evaluation *evaluation, rowfit_report *report, rowfit_error *error)
{
    rf_report_real(report, "accuracy", evaluation->accuracy);
    if (evaluation->is_of_spans) {
        rf_report_real(report, "f1", evaluation->f1);
        rf_report_real(report, "precision", evaluation->precision);
        rf_report_real(report, "recall", evaluation->recall);
    }
    rf_report_real(report, "macro_f1", evaluation->macro_f1);
    return rf_evaluation_report(evaluation, "tokens", "tag", report, error);
}

rowfit_status rf_tagger_evaluate_files(const rf_model_files *files, const rowfit_evaluate_options *options,
                                       rowfit_report *report, rowfit_error *error)
{
    (void)options;
    evaluating job = {(const rf_tagger *)files->model, files->context, .may_abandon = true};
    rowfit_evaluation *evaluation = NULL;
    rowfit_status status =
        rf_sentences_stream(files->context, files->paths, files->count, &files->input, evaluate_sentences, &job, error);
    if ((status = finish(&job, status, &evaluation, error)) == ROWFIT_OK)
        status = report_on(evaluation, report, error);
    rowfit_evaluation_free(evaluation);
    return status;
}
