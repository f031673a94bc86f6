/* What a character n-gram adds to a score is divided equally among the words that have it, which are easier to read.
 * A very long word is a phrase of a script without spaces, and there the n-grams are listed themselves. */
#include "models/perceptron/classifier/explain.h"

#include "base/number.h"
#include "base/sort.h"
#include "base/text.h"

enum { LONGEST_WORD = 32 };
enum { LABEL = 0, FEATURE = 0, WEIGHT }; /* The last two follow the label, if there is one. */

void rf_explainer_start(rf_explainer *explainer, rf_results *answers, bool names_labels)
{
    rf_results *results = &explainer->results;
    results->shown = (rowfit_results){.name = "explanation", .row_name = "reason"};
    if ((explainer->names_labels = names_labels)) {
        rf_results_add(results, "label", "labels", ROWFIT_RESULT_TEXT);
        rf_results_point(results, LABEL, answers->columns->texts, NULL);
    }
    rf_results_add(results, "feature", "features", ROWFIT_RESULT_TEXT);
    rf_results_add(results, "weight", "weights", ROWFIT_RESULT_FLOAT32);
    answers->nested[0] = results;
}

typedef struct {
    rf_explainer *own;
    const rowfit_predictor *predictor;
    const rf_features *features;
    const rf_weight_table *table;
    size_t row;
    rowfit_vector cells;
    uint32_t label;
} question;

static float part_of(const question *asked, size_t cell)
{
    const rf_weight_cells weights = rf_weight_table_row(asked->table, rf_vector_index(asked->cells, cell));
    for (size_t at = weights.labels ? 0 : asked->label; at < weights.count; at++)
        if (rf_weight_label(weights, at) == asked->label)
            return weights.weights[at] * asked->cells.values[cell];
    return 0;
}

static rowfit_status credit(rf_explainer *own, rowfit_text name, float part, rowfit_error *error)
{
    uint32_t number = 0;
    if (!rf_reserve(&own->parts, &own->part_capacity, own->names.count + 1, sizeof *own->parts))
        return rf_out_of_memory(error);
    own->parts[own->names.count] = 0;
    const rowfit_status status = rf_strings_add(&own->names, name, &number, error);
    if (status == ROWFIT_OK)
        own->parts[number] += part;
    return status;
}

/* Without the marks of the sentence around it, so that "card?" is the term "card", but "c++" stays. */
static rowfit_text bare_word(rowfit_text word)
{
    static const char marks[] = ".,;:!?\"'()";
    rowfit_text bare = rf_text_trim(word);
    while (bare.size > 0 && strchr(marks, bare.data[bare.size - 1]))
        bare.size--;
    while (bare.size > 0 && strchr(marks, bare.data[0]))
        bare = rf_text_from(bare, 1);
    return bare.size > 0 ? bare : rf_text_trim(word);
}

/* The first pass counts the uses of the word's n-grams, and the second credits it with its parts of them. */
static rowfit_status visit_word(const question *asked, rowfit_text word, bool credits, rowfit_error *error)
{
    rf_explainer *own = asked->own;
    const rf_features *features = asked->features;
    const rf_vocabulary *vocabulary = features->is_encoded ? &features->table.terms : &features->vocabulary;
    own->characters.count = 0;
    rowfit_status status = rf_tokenizer_start(&own->tokenizer, word, error);
    if (status == ROWFIT_OK)
        status = rf_characters_add(&own->characters, &own->tokenizer, error);
    if (status != ROWFIT_OK || own->characters.count > LONGEST_WORD)
        return status;

    uint32_t ngrams[LONGEST_WORD * RF_MAX_CHAR_NGRAM];
    const size_t count = rf_char_ngrams_find(&vocabulary->terms, features->char_lengths, own->characters.items,
                                             own->characters.count, ngrams);
    float sum = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t cell = rf_vector_find(asked->cells, features->numbers + ngrams[i]);
        if (credits)
            sum += part_of(asked, cell) / (float)own->uses[cell];
        else
            own->uses[cell]++;
    }
    return credits && count > 0 ? credit(own, bare_word(own->tokenizer.form.text), sum, error) : ROWFIT_OK;
}

static rowfit_status visit_words(const question *asked, bool credits, rowfit_error *error)
{
    const rowfit_matrix *matrix = asked->predictor->results.shown.input;
    rowfit_status status = ROWFIT_OK;
    if (asked->features->char_lengths.longest == 0)
        return ROWFIT_OK;
    if (!matrix) {
        for (rowfit_text rest = asked->predictor->request.text; rest.size > 0 && status == ROWFIT_OK;)
            status = visit_word(asked, rf_text_take_word(&rest), credits, error);
        return status;
    }
    const rf_words *words = &matrix->documents;
    for (size_t at = words->starts[asked->row]; at < words->starts[asked->row + 1] && status == ROWFIT_OK; at++)
        status = visit_word(asked, rf_strings_at(&words->strings, words->numbers[at]), credits, error);
    return status;
}

/* A column with no name goes by its number in the training file. */
static rowfit_status credit_cells(const question *asked, rowfit_error *error)
{
    const rowfit_model *model = asked->predictor->model;
    rowfit_status status = ROWFIT_OK;
    for (size_t cell = 0; cell < asked->cells.count && status == ROWFIT_OK; cell++) {
        const size_t column = rf_features_column(asked->features, rf_vector_index(asked->cells, cell));
        const float part = asked->own->uses[cell] == 0 ? part_of(asked, cell) : 0;
        char number[RF_NUMBER_SIZE];
        if (part == 0)
            continue;
        const rowfit_text name = rowfit_model_column_name(model, column);
        status =
            credit(asked->own,
                   name.data ? name : rf_format_integer((int64_t)(column + rowfit_model_index_base(model)), number),
                   part, error);
    }
    return status;
}

static rowfit_status list_strongest(const question *asked, rowfit_error *error)
{
    rf_explainer *own = asked->own;
    rf_results *results = &own->results;
    if (!rf_reserve(&own->keys, &own->key_capacity, 2 * own->names.count, sizeof *own->keys))
        return rf_out_of_memory(error);
    size_t count = 0, at = 0;
    for (uint32_t name = 0; name < own->names.count; name++)
        if (own->parts[name] > 0)
            own->keys[count++] = rf_score_key(own->parts[name], name);
    const size_t first =
        rf_sort_greatest(own->keys, own->keys + count, count, (size_t)asked->predictor->options.reasons);

    rowfit_status status = rf_results_extend(results, asked->row, count - first, &at, error);
    for (; count > first && status == ROWFIT_OK; at++) {
        const uint32_t name = rf_number_of_key(own->keys[--count]);
        ((uint32_t *)rf_results_values(results, own->names_labels + FEATURE))[at] = (uint32_t)own->texts.count;
        ((float *)rf_results_values(results, own->names_labels + WEIGHT))[at] = own->parts[name];
        if (own->names_labels)
            ((uint32_t *)rf_results_values(results, LABEL))[at] = asked->label;
        status = rf_list_add(&own->texts, rf_strings_at(&own->names, name), error);
    }
    return status;
}

static rowfit_status explain_row(question *asked, rowfit_error *error)
{
    rf_explainer *own = asked->own;
    const rf_results *answers = &asked->predictor->results;
    const uint64_t *starts = answers->shown.starts, width = answers->shown.width;
    if (!rf_reserve(&own->uses, &own->use_capacity, asked->cells.count, sizeof *own->uses))
        return rf_out_of_memory(error);
    memset(own->uses, 0, asked->cells.count * sizeof *own->uses);
    rowfit_status status = rf_results_extend(&own->results, asked->row, 0, &(size_t){0}, error);
    if (status == ROWFIT_OK)
        status = visit_words(asked, false, error);

    const size_t end = starts ? starts[asked->row + 1] : (asked->row + 1) * width;
    for (size_t at = starts ? starts[asked->row] : asked->row * width; at < end && status == ROWFIT_OK; at++) {
        if ((asked->label = ((const uint32_t *)rf_results_values(answers, 0))[at]) == RF_ABSENT)
            continue;
        rf_strings_clear(&own->names);
        status = credit_cells(asked, error);
        if (status == ROWFIT_OK)
            status = visit_words(asked, true, error);
        if (status == ROWFIT_OK)
            status = list_strongest(asked, error);
    }
    return status;
}

rowfit_status rf_explain(rf_explainer *explainer, const rowfit_predictor *predictor, const rf_label_scorer *scorer,
                         const rf_array *rows, rowfit_error *error)
{
    question asked = {explainer, predictor, predictor->model->features, .table = scorer->table};
    if (rf_array_is_packed(rows) && !explainer->expanded &&
        !(explainer->expanded = rf_alloc(rows->columns, sizeof(float))))
        return rf_out_of_memory(error);
    explainer->texts.count = 0;
    rowfit_status status = rf_results_begin_lists(&explainer->results, rows->rows, error);
    for (; asked.row < rows->rows && status == ROWFIT_OK; asked.row++) {
        asked.cells = rf_array_read(rows, asked.row, explainer->expanded);
        status = explain_row(&asked, error);
    }
    rf_results_point(&explainer->results, explainer->names_labels + FEATURE, explainer->texts, NULL);
    return status;
}

void rf_explainer_release(rf_explainer *explainer)
{
    rf_results_release(&explainer->results);
    rf_list_release(&explainer->texts);
    rf_strings_release(&explainer->names);
    rf_tokenizer_release(&explainer->tokenizer);
    free(explainer->parts);
    free(explainer->uses);
    free(explainer->keys);
    free(explainer->expanded);
    free(explainer->characters.items);
}
