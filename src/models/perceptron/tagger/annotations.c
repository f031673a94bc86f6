#include "models/perceptron/tagger/annotations.h"

enum { START, END };
enum { LABEL, TEXT, SPAN_START, SPAN_END, CONFIDENCE };

static void add_columns(rf_annotations *annotations, const rf_tagger *tagger)
{
    rf_results *offsets = &annotations->offsets, *spans = &annotations->spans;
    offsets->shown.name = "offsets";
    rf_results_add(offsets, "start", "starts", ROWFIT_RESULT_INT64);
    rf_results_add(offsets, "end", "ends", ROWFIT_RESULT_INT64);
    spans->shown = (rowfit_results){.name = "spans", .row_name = "span"};
    rf_results_add(spans, "label", "labels", ROWFIT_RESULT_TEXT);
    rf_results_add(spans, "text", "texts", ROWFIT_RESULT_TEXT);
    rf_results_add(spans, "start", "starts", ROWFIT_RESULT_INT64);
    rf_results_add(spans, "end", "ends", ROWFIT_RESULT_INT64);
    rf_results_add(spans, "confidence", "confidences", ROWFIT_RESULT_FLOAT32);
    rf_results_point(spans, LABEL, rf_list_view(&tagger->scheme.types), NULL);
}

rowfit_status rf_annotations_begin(rf_annotations *annotations, const rf_tagger *tagger, size_t sentences,
                                   rowfit_error *error)
{
    if (annotations->offsets.count == 0)
        add_columns(annotations, tagger);
    annotations->texts.count = 0;
    const rowfit_status status = rf_results_begin_lists(&annotations->offsets, sentences, error);
    return status == ROWFIT_OK ? rf_results_begin_lists(&annotations->spans, sentences, error) : status;
}

/* A byte that is not UTF-8 counts as one, as it does in Python's surrogateescape. */
static int64_t count_points(const char *begin, const char *end)
{
    int64_t count = 0;
    for (int32_t point = 0; begin < end; count++) {
        const ssize_t size = (uint8_t)*begin < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)begin, end - begin, &point);
        begin += RF_MAX(size, 1);
    }
    return count;
}

/* `first` is the place of the sentence's first offsets. */
static rowfit_status add_span(rf_annotations *annotations, const rf_tagger *tagger, size_t sentence,
                              const rf_tagged_line *line, size_t first, rf_range span, rowfit_error *error)
{
    rf_results *spans = &annotations->spans;
    size_t at = 0;
    const rowfit_status status = rf_results_extend(spans, sentence, 1, &at, error);
    if (status != ROWFIT_OK)
        return status;
    const int64_t *starts = rf_results_values(&annotations->offsets, START);
    const int64_t *ends = rf_results_values(&annotations->offsets, END);
    ((uint32_t *)rf_results_values(spans, LABEL))[at] = tagger->scheme.tags[line->tags[span.begin]].type;
    ((uint32_t *)rf_results_values(spans, TEXT))[at] = (uint32_t)annotations->texts.count;
    ((int64_t *)rf_results_values(spans, SPAN_START))[at] = starts[first + span.begin];
    ((int64_t *)rf_results_values(spans, SPAN_END))[at] = ends[first + span.end - 1];
    ((float *)rf_results_values(spans, CONFIDENCE))[at] =
        (float)rf_span_confidence(&annotations->marginals, line->tags, span);
    const rowfit_text begin = line->tokens[span.begin], last = line->tokens[span.end - 1];
    return rf_list_add(&annotations->texts, (rowfit_text){begin.data, (size_t)(last.data - begin.data) + last.size},
                       error);
}

rowfit_status rf_annotations_add(rf_annotations *annotations, const rf_tagger *tagger, size_t sentence,
                                 const rf_tagged_line *line, rowfit_error *error)
{
    size_t first = 0;
    rowfit_status status = rf_results_extend(&annotations->offsets, sentence, line->length, &first, error);
    if (status == ROWFIT_OK)
        status = rf_results_extend(&annotations->spans, sentence, 0, &(size_t){0}, error);
    if (status != ROWFIT_OK)
        return status;

    int64_t *starts = rf_results_values(&annotations->offsets, START),
            *ends = rf_results_values(&annotations->offsets, END);
    const char *counted = line->line.data;
    for (size_t token = 0, at = first; token < line->length; token++, at++) {
        const rowfit_text own = line->tokens[token];
        starts[at] = (token > 0 ? ends[at - 1] : 0) + count_points(counted, own.data);
        counted = own.data + own.size;
        ends[at] = starts[at] + count_points(own.data, counted);
    }
    for (size_t token = 0; tagger->scheme.is_of_spans && token < line->length && status == ROWFIT_OK; token++) {
        const size_t end = rf_span_end(tagger->scheme.tags, line->tags, (rf_range){0, line->length}, token);
        if (end > 0)
            status = add_span(annotations, tagger, sentence, line, first, (rf_range){token, end}, error);
    }
    rf_results_point(&annotations->spans, TEXT, annotations->texts, NULL);
    return status;
}

void rf_annotations_release(rf_annotations *annotations)
{
    rf_results_release(&annotations->offsets);
    rf_results_release(&annotations->spans);
    rf_list_release(&annotations->texts);
    rf_marginals_release(&annotations->marginals);
}
