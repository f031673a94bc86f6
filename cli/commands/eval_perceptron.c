#include <stdio.h>

#include "commands/eval.h"
#include "commands/matrices.h"

static json_t *describe_labels(const session *run, const rowfit_evaluation *evaluation)
{
    json_t *labels = json_array();
    const rowfit_label_score *own = NULL;
    for (uint64_t i = 0; (own = rowfit_evaluation_label(evaluation, i)); i++)
        report_append(&labels, json_pack("{so sf sf sf sI sI sI}", "label", report_text(run, own->name), "precision",
                                         own->precision, "recall", own->recall, "f1", own->f1, "support",
                                         (json_int_t)own->support, "predicted", (json_int_t)own->predicted, "correct",
                                         (json_int_t)own->correct));
    return labels;
}

static void print_labels(const json_t *labels, const char *heading)
{
    printf("\n%s\tprecision\trecall\tf1\tsupport\n", heading);
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const json_t *own = json_array_get(labels, i);
        printf("%s\t%.4f\t%.4f\t%.4f\t%" JSON_INTEGER_FORMAT "\n", json_string_value(json_object_get(own, "label")),
               json_real_value(json_object_get(own, "precision")), json_real_value(json_object_get(own, "recall")),
               json_real_value(json_object_get(own, "f1")), json_integer_value(json_object_get(own, "support")));
    }
}

static void print_evaluation(session *run, const rowfit_evaluation *evaluation, bool is_tagger)
{
    json_t *report = json_pack("{sf}", "accuracy", evaluation->accuracy), *labels = describe_labels(run, evaluation);
    if (evaluation->is_of_spans) {
        report_add(&report, "f1", json_real(evaluation->f1));
        report_add(&report, "precision", json_real(evaluation->precision));
        report_add(&report, "recall", json_real(evaluation->recall));
    }
    report_add(&report, "macro_f1", json_real(evaluation->macro_f1));
    report_add(&report, is_tagger ? "tokens" : "rows", json_integer((json_int_t)evaluation->count));
    report_add(&report, "unknown_labels", json_integer((json_int_t)evaluation->unknown));
    if (run->json || !labels)
        report_add(&report, "labels", json_incref(labels));
    print_report(run, report);
    if (!run->json && labels)
        print_labels(labels, evaluation->is_of_spans ? "type" : is_tagger ? "tag" : "label");
    json_decref(labels);
}

void eval_perceptron(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *labels)
{
    bool is_tagger = is_kind(model, "tagger");
    rowfit_evaluation *evaluation = NULL;
    rowfit_sentences *sentences = NULL;
    rowfit_matrix *matrix = NULL;
    if (is_tagger && labels)
        fail(run, ROWFIT_E_OPTION, "--labels is for a model of a matrix");
    else if (is_tagger && read_sentences(run, 1, input, &sentences))
        rowfit_tagger_evaluate(run->context, model, sentences, &evaluation, &run->error);
    else if (!is_tagger && read_matrix_for(run, model, input, labels, &matrix))
        rowfit_classifier_evaluate(run->context, model, matrix, &evaluation, &run->error);
    if (evaluation)
        print_evaluation(run, evaluation, is_tagger);
    rowfit_evaluation_free(evaluation);
    rowfit_sentences_free(sentences);
    rowfit_matrix_free(matrix);
}
