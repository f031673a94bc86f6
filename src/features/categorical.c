/* The encoder of categories, one-hot, and of the markers of missing values: terms such as "sex=male" and "age=". */
#include <math.h>

#include "base/text.h"
#include "data/column_names.h"
#include "data/input.h"
#include "data/matrix_blocks.h"
#include "data/unite.h"
#include "features/encoders.h"

typedef struct {
    rowfit_list names; /* Of the matrix's columns of categories and then of numbers, as training spelt them. */
    char *term;
    size_t capacity;
} term_builder;

static rowfit_status add_term(term_builder *state, size_t column, rowfit_text value, rf_words *terms,
                              rowfit_error *error)
{
    const rowfit_text name = rf_list_at(&state->names, column);
    if (!rf_reserve(&state->term, &state->capacity, name.size + 1 + value.size, 1))
        return rf_out_of_memory(error);
    *(char *)mempcpy(state->term, name.data, name.size) = '=';
    if (value.size > 0)
        memcpy(state->term + name.size + 1, value.data, value.size);
    return rf_words_add(terms, (rowfit_text){state->term, name.size + 1 + value.size}, error);
}

static rowfit_status list_categories(const rowfit_list *input, rowfit_list *names, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    size_t at = 0;
    for (rowfit_text name;
         status == ROWFIT_OK && (name = rf_input_next(input, rf_role_name(RF_ROLE_CATEGORY), &at)).data;)
        status = rf_list_add(names, name, error);
    return status;
}

/* Adds the name in `trained` of each of `count` columns, which `given` names or else are in order. */
static rowfit_status add_trained_names(const rowfit_list *trained, const rowfit_list *given, size_t count,
                                       rowfit_list *names, size_t *found, rowfit_error *error)
{
    uint32_t *places = NULL;
    rowfit_status status = given->count > 0 && !rf_list_equals(trained, given)
                               ? rf_column_names_match(trained, given, &places, error)
                               : ROWFIT_OK;
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        const size_t place = places ? places[i] : i;
        *found += place < trained->count;
        status = rf_list_add(names, place < trained->count ? rf_list_at(trained, place) : rf_text("="), error);
    }
    free(places);
    return status;
}

static rowfit_status name_columns(const rf_features *features, const rowfit_matrix *matrix, rowfit_list *names,
                                  rowfit_error *error)
{
    rowfit_list trained = {0}, given = {0}, numbers = features->names;
    size_t found = 0;
    numbers.count = features->numbers;
    rowfit_status status = list_categories(&features->input, &trained, error);
    if (status == ROWFIT_OK)
        status = list_categories(&matrix->input, &given, error);
    if (status == ROWFIT_OK)
        status = add_trained_names(&trained, &given, matrix->category_columns, names, &found, error);
    if (status == ROWFIT_OK && found < trained.count)
        status = rf_fail(error, ROWFIT_E_INPUT, "training had %s of categories, but the data has %zu of them",
                         rf_show_count(trained.count, "column").text, found);
    if (status == ROWFIT_OK)
        status =
            add_trained_names(&numbers, features->table.has_names ? &matrix->column_names : &(const rowfit_list){0},
                              matrix->has_missing ? matrix->numbers.columns : 0, names, &found, error);
    rf_list_release(&trained);
    rf_list_release(&given);
    return status;
}

static rowfit_status list_terms(const rf_features *features, const rowfit_matrix *matrix, rf_words *terms,
                                rowfit_error *error)
{
    const size_t categories = matrix->category_columns, numbers = matrix->has_missing ? matrix->numbers.columns : 0;
    term_builder state = {0};
    rowfit_status status = name_columns(features, matrix, &state.names, error);
    for (size_t row = 0; row < matrix->numbers.rows && status == ROWFIT_OK; row++) {
        for (size_t i = 0; i < categories && status == ROWFIT_OK; i++)
            status = add_term(
                &state, i, rf_strings_at(&matrix->categories.strings, matrix->categories.numbers[row * categories + i]),
                terms, error);
        for (size_t i = 0; i < numbers && status == ROWFIT_OK; i++)
            if (isnan(matrix->numbers.values[row * numbers + i]))
                status = add_term(&state, categories + i, rf_text(""), terms, error);
        if (status == ROWFIT_OK)
            status = rf_words_end_row(terms, error);
    }
    rf_list_release(&state.names);
    free(state.term);
    return status;
}

typedef struct {
    const rf_features *features;
    rf_words *terms;
} listing;

/* Only the different terms are kept. */
static rowfit_status list_block(void *argument, const rowfit_matrix *block, rowfit_error *error)
{
    const listing *job = argument;
    const rowfit_status status = list_terms(job->features, block, job->terms, error);
    job->terms->rows = job->terms->count = 0;
    return status;
}

static rowfit_status learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                           rowfit_error *error)
{
    rf_words terms = {0};
    listing job = {features, &terms};
    rowfit_status status = features->learns_by_blocks ? rf_matrix_visit(matrix, context, list_block, &job, error)
                                                      : list_block(&job, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_words_unite(context, &terms, error);
    const rf_vocabulary found = {terms.strings, rf_alloc(terms.strings.count, sizeof(float))};
    for (size_t i = 0; found.idf && i < found.terms.count; i++)
        found.idf[i] = (float)rf_encoder_weight(features, matrix->category_columns);
    if (status == ROWFIT_OK)
        status = found.idf ? rf_vocabulary_extend(&features->table.terms, &found, error) : rf_out_of_memory(error);
    free(found.idf);
    rf_words_release(&terms);
    return status;
}

/* A value that training never saw is no feature. */
static rowfit_status encode(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                            rf_array *cells, rowfit_error *error)
{
    const rf_vocabulary *known = &features->table.terms;
    rf_words terms = {0};
    rowfit_status status = list_terms(features, matrix, &terms, error);
    uint32_t *columns = rf_alloc(terms.strings.count, sizeof *columns);
    if (status == ROWFIT_OK)
        status = columns ? rf_array_create_sparse(cells, context, terms.rows, known->terms.count, terms.count, error)
                         : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        rf_strings_find_all(&known->terms, &terms.strings, columns);
    for (size_t row = 0, end = 0; row < terms.rows && status == ROWFIT_OK; row++) {
        for (size_t at = terms.starts[row]; at < terms.starts[row + 1]; at++) {
            const uint32_t column = columns[terms.numbers[at]];
            if (column != RF_ABSENT)
                cells->indices[end] = column, cells->values[end++] = known->idf[column];
        }
        cells->starts[row + 1] = end;
    }
    free(columns);
    rf_words_release(&terms);
    return status;
}

const rf_encoder rf_categorical_encoder = {learn, encode};
