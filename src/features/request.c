#include "features/request.h"

#include "base/text.h"
#include "data/binary.h"
#include "features/counts.h"
#include "features/encoders.h"

static rowfit_status make_room(rf_request_row *request, const rf_features *features, size_t cells, rowfit_error *error)
{
    rf_array *array = &request->row.array;
    array->rows = 0;
    array->columns = features->count;
    array->sparse = features->storage != ROWFIT_DENSE;
    request->outside = 0;
    request->row.outside = &request->outside;
    const rowfit_status status = rf_array_reserve(array, 1, array->sparse ? cells : array->columns, error);
    array->rows = status == ROWFIT_OK;
    return status;
}

static rowfit_status add_token(rowfit_list *tokens, rowfit_text token, rowfit_error *error)
{
    const rowfit_status status = rf_list_add(tokens, token, error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_reserve(&tokens->bytes, &tokens->byte_capacity, tokens->offsets[tokens->count] + 1, 1))
        return rf_out_of_memory(error);
    tokens->bytes[tokens->offsets[tokens->count]++] = ' ';
    return ROWFIT_OK;
}

/* With `margin` 1, the tokens stand between the marks of the document's ends. */
static rowfit_status split_text(rf_request_row *request, const rf_features *features, const rowfit_context *context,
                                size_t margin, rowfit_error *error)
{
    rowfit_text invalid = {0};
    request->tokens.count = request->characters.count = 0;
    request->tokenizer.keeps_punctuation = rf_features_term_rules(features).has_punctuation;
    rowfit_status status = margin ? add_token(&request->tokens, rf_text(RF_DOCUMENT_START), error) : ROWFIT_OK;
    for (rowfit_text text = request->text; text.size > 0 && status == ROWFIT_OK;) {
        const rowfit_text word = rf_text_take_word(&text);
        status = rf_tokenizer_start(&request->tokenizer, word, error);
        if (status == ROWFIT_OK && features->char_lengths.longest > 0)
            status = rf_characters_add(&request->characters, &request->tokenizer, error);
        for (rowfit_text token; status == ROWFIT_OK && rf_tokenizer_next(&request->tokenizer, &token);)
            status = add_token(&request->tokens, token, error);
        invalid = request->tokenizer.form.is_invalid ? word : invalid;
    }
    if (status == ROWFIT_OK && invalid.data)
        rf_say(context, ROWFIT_WARNING, "not UTF-8: \"%s\"; only its ASCII letters are folded", rf_show(invalid).text);
    return status == ROWFIT_OK && margin ? add_token(&request->tokens, rf_text(RF_DOCUMENT_END), error) : status;
}

/* Returns how many keys it wrote. */
static size_t find_terms(const rf_request_row *request, const rf_features *features)
{
    const rf_strings *terms = &features->vocabulary.terms;
    const rowfit_list *tokens = &request->tokens;
    size_t known = 0;
    for (size_t first = 0; first < tokens->count; first++) {
        for (size_t end = first + 1; end <= RF_MIN(first + (size_t)features->options.ngrams, tokens->count); end++) {
            const uint32_t column =
                rf_strings_find(terms, (rowfit_text){tokens->bytes + tokens->offsets[first],
                                                     tokens->offsets[end] - tokens->offsets[first] - 1});
            request->keys[known] = rf_term_key(column, false);
            known += column != RF_ABSENT;
        }
    }
    const size_t ngrams = rf_char_ngrams_find(terms, features->char_lengths, request->characters.items,
                                              request->characters.count, request->numbers);
    for (size_t i = 0; i < ngrams; i++)
        request->keys[known++] = rf_term_key(request->numbers[i], true);
    return known;
}

rowfit_status rf_request_row_of_text(rf_request_row *request, const rf_features *features,
                                     const rowfit_context *context, rowfit_text text, rowfit_error *error)
{
    const rf_term_rules rules = rf_features_term_rules(features);
    request->text = text;
    rowfit_status status = rf_features_check_content(features, true, error);
    if (status == ROWFIT_OK && text.size > 0)
        status = text.data ? rf_check_is_text(text, error) : rf_fail(error, ROWFIT_E_OPTION, "the text is NULL");
    if (status == ROWFIT_OK)
        status = split_text(request, features, context, rules.has_punctuation && rules.ngrams > 1, error);
    if (status != ROWFIT_OK)
        return status;

    const size_t ngrams = request->characters.count * rf_char_length_count(features->char_lengths);
    const size_t terms = request->tokens.count * rules.ngrams + ngrams;
    if ((status = rf_memory_check(context, 28.0 * (double)terms, "counting the terms", error)) != ROWFIT_OK)
        return status;
    if (!rf_reserve(&request->keys, &request->key_capacity, 2 * terms, sizeof *request->keys) ||
        !rf_reserve(&request->numbers, &request->number_capacity, ngrams, sizeof *request->numbers))
        return rf_out_of_memory(error);
    const size_t known = find_terms(request, features);

    const rf_array *array = &request->row.array;
    if ((status = make_room(request, features, known, error)) == ROWFIT_OK)
        array->starts[1] = rf_tfidf_row(&features->vocabulary, request->keys, known, array->indices, array->values);
    return status;
}

static rowfit_status check_vector(const rf_features *features, rowfit_vector vector, rowfit_error *error)
{
    if (vector.count > 0 && !vector.values)
        return rf_fail(error, ROWFIT_E_OPTION, "the values are NULL");
    for (size_t i = 0; vector.indices && i < vector.count; i++)
        if (vector.indices[i] >= RF_MAX_COLUMNS || (i > 0 && vector.indices[i] <= vector.indices[i - 1]))
            return rf_fail(error, ROWFIT_E_OPTION, "the indices must ascend, and stay below %zu", RF_MAX_COLUMNS);
    if (!vector.indices && vector.count > 0 && !features->is_encoded && vector.count != features->width)
        return rf_fail(error, ROWFIT_E_INPUT, "the row has %s of numbers, but training had %zu",
                       rf_show_count(vector.count, "column").text, (size_t)features->width);
    return rf_vector_check_finite(vector, 0, error);
}

/* A table's encoders work on whole columns, and allocate. */
static rowfit_status encode(rf_request_row *request, const rf_features *features, const rowfit_context *context,
                            rowfit_vector vector, rowfit_error *error)
{
    rowfit_matrix matrix = {.numbers.columns = vector.indices || !vector.count ? features->numbers : vector.count};
    rf_array_release(&request->row.array);
    request->row.outside = NULL;
    rowfit_status status = vector.count > 0 && rf_vector_index(vector, vector.count - 1) >= matrix.numbers.columns
                               ? rf_fail(error, ROWFIT_E_INPUT, "the row has an index past the %s of training",
                                         rf_show_count(features->numbers, "column").text)
                               : rf_array_add_row(&matrix.numbers, vector, error);
    if (status == ROWFIT_OK)
        status = rf_encoders_apply(features, context, &matrix, &request->row.array, error);
    rf_matrix_release(&matrix);
    return status;
}

static rowfit_status transform_counts(rf_request_row *request, const rf_features *features, rowfit_vector *vector,
                                      rowfit_error *error)
{
    if (!rf_reserve(&request->counts, &request->count_capacity, vector->count, sizeof *request->counts))
        return rf_out_of_memory(error);
    vector->values = memcpy(request->counts, vector->values, vector->count * sizeof *vector->values);
    return rf_counts_apply_to_row(features, request->counts, vector->count, error);
}

/* Returns how many of the cells lie in columns that training never saw. */
static size_t place_cells(rf_request_row *request, const rf_features *features, rowfit_vector vector)
{
    const rf_array *array = &request->row.array;
    size_t end = 0, unseen = 0;
    if (!array->sparse)
        memset(array->values, 0, array->columns * sizeof *array->values);
    for (size_t i = 0; i < vector.count; i++) {
        if (vector.values[i] == 0)
            continue;
        const uint32_t feature = rf_features_find(features, rf_vector_index(vector, i));
        if (feature == RF_ABSENT) {
            request->outside += (double)vector.values[i] * vector.values[i];
            unseen++;
            continue;
        }
        array->values[array->sparse ? end : feature] = vector.values[i];
        if (array->sparse)
            array->indices[end++] = feature;
    }
    if (array->sparse)
        array->starts[1] = end;
    return unseen;
}

rowfit_status rf_request_row_of_vector(rf_request_row *request, const rf_features *features,
                                       const rowfit_context *context, rowfit_vector vector, rowfit_error *error)
{
    rf_array *array = &request->row.array;
    rowfit_status status = rf_features_check_content(features, false, error);
    if (status == ROWFIT_OK)
        status = check_vector(features, vector, error);
    if (status == ROWFIT_OK && features->is_encoded)
        return encode(request, features, context, vector, error);
    if (status == ROWFIT_OK && rf_takes_counts(&features->options) && vector.count > 0)
        status = transform_counts(request, features, &vector, error);
    if (status != ROWFIT_OK || (status = make_room(request, features, vector.count, error)) != ROWFIT_OK)
        return status;

    if (!array->sparse && !vector.indices && vector.count > 0)
        memcpy(array->values, vector.values, vector.count * sizeof *vector.values);
    else
        rf_warn_of_unseen_columns(context, place_cells(request, features, vector));
    return features->means ? rf_numbers_scale(features, context, array, NULL, 0, error) : ROWFIT_OK;
}

void rf_request_row_release(rf_request_row *request)
{
    rf_array_release(&request->row.array);
    rf_tokenizer_release(&request->tokenizer);
    rf_list_release(&request->tokens);
    free(request->characters.items);
    free(request->keys);
    free(request->numbers);
    free(request->counts);
}
