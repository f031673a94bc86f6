/* Features for training an earlier model further: all of its own, as it weighed them, and those that new data adds. */
#include <string.h>

#include "base/sort.h"
#include "data/columns.h"
#include "features/encoders.h"

static rowfit_status inherit_options(rf_features *features, const rf_features *old, const rowfit_matrix *matrix,
                                     rowfit_error *error)
{
    rowfit_feature_options *options = &features->options;
    if (matrix->is_text != (old->storage == ROWFIT_TEXT))
        return rf_fail(error, ROWFIT_E_INPUT, "the model of --from was trained on %s, but this data is %s",
                       matrix->is_text ? "numbers" : "documents", matrix->is_text ? "documents" : "numbers");
    if (options->standardize && !features->scaling_is_automatic && !old->options.standardize)
        return rf_fail(error, ROWFIT_E_OPTION, "the model of --from was trained without --standardize");
    if (old->options.standardize && old->is_encoded && matrix->numbers.sparse)
        return rf_fail(error, ROWFIT_E_INPUT, "the model of --from is of a standardized table, so it needs dense data");
    options->standardize = old->options.standardize;
    features->row_total = old->row_total;
    options->ngrams = RF_MAX(options->ngrams, old->options.ngrams);
    if ((!features->is_automatic.punctuation && options->punctuation != old->options.punctuation) ||
        (!features->is_automatic.char_ngrams && strcmp(options->char_ngrams, old->options.char_ngrams) != 0))
        return rf_fail(
            error, ROWFIT_E_OPTION,
            "the model of --from keeps its --char-ngrams %s and --%spunctuation; to change them, train afresh",
            old->options.char_ngrams, old->options.punctuation ? "" : "no-");
    options->punctuation = old->options.punctuation;
    const rowfit_status status = rf_features_set_char_ngrams(features, old->options.char_ngrams, error);
    if (status != ROWFIT_OK || old->input.count == 0 || (features->input.count > 0 && !old->is_encoded))
        return status;
    features->input.count = 0;
    return rf_list_append(&features->input, &old->input, error);
}

static rowfit_status merge_vocabularies(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                        rowfit_error *error)
{
    rf_vocabulary *all = old->is_encoded ? &merged->table.terms : &merged->vocabulary;
    const rowfit_list *version = fresh->unicode_version.count > 0 ? &fresh->unicode_version : &old->unicode_version;
    rowfit_status status = rf_vocabulary_extend(all, old->is_encoded ? &old->table.terms : &old->vocabulary, error);
    if (status == ROWFIT_OK)
        status = rf_vocabulary_extend(all, old->is_encoded ? &fresh->table.terms : &fresh->vocabulary, error);
    merged->width = merged->count = all->terms.count;
    return status == ROWFIT_OK ? rf_list_append(&merged->unicode_version, version, error) : status;
}

/* Gives the columns that `by_name` leaves absent the places after the old ones. */
static rowfit_status add_named_columns(rf_features *merged, const rf_features *old, const rowfit_list *names,
                                       uint32_t *by_name, rowfit_error *error)
{
    rowfit_status status = rf_list_append(&merged->names, &old->names, error);
    for (size_t i = 0; i < names->count && status == ROWFIT_OK; i++) {
        if (by_name[i] != RF_ABSENT)
            continue;
        by_name[i] = (uint32_t)merged->names.count;
        status = rf_list_add(&merged->names, rf_list_at(names, i), error);
    }
    merged->width = merged->names.count;
    return status;
}

static rowfit_status add_numbered_columns(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                          int shift, rowfit_error *error)
{
    merged->width = RF_MAX(old->width, fresh->width + (uint64_t)(fresh->width ? shift : 0));
    const rowfit_list *kept = old->names.count == merged->width ? &old->names : &fresh->names;
    return kept->count == merged->width ? rf_list_append(&merged->names, kept, error) : ROWFIT_OK;
}

/* Gives each of the fresh features its column among the old ones, or after them; RF_ABSENT if it is before the first.
 */
static rowfit_status place_columns(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                   const rowfit_matrix *matrix, uint32_t *places, rowfit_error *error)
{
    const int shift = rf_features_shift(old, matrix);
    uint32_t *by_name = NULL;
    rowfit_status status = rf_features_place(old, matrix, &by_name, error);
    if (status == ROWFIT_OK)
        status = by_name ? add_named_columns(merged, old, &fresh->names, by_name, error)
                         : add_numbered_columns(merged, old, fresh, shift, error);
    for (size_t i = 0; i < fresh->count && status == ROWFIT_OK; i++) {
        uint32_t column = (uint32_t)rf_features_column(fresh, i);
        places[i] = by_name ? by_name[column] : column + (uint32_t)shift;
    }
    free(by_name);
    return status == ROWFIT_OK && merged->width > RF_MAX_COLUMNS
               ? rf_fail(error, ROWFIT_E_LIMIT, "with those of --from there are more than %zu columns", RF_MAX_COLUMNS)
               : status;
}

static rowfit_status merge_sparse(rf_features *merged, const rf_features *old, const uint32_t *places, size_t count,
                                  rowfit_error *error)
{
    uint64_t *keys = rf_alloc(old->count + count, 2 * sizeof *keys);
    merged->columns = rf_alloc(old->count + count, sizeof *merged->columns);
    rowfit_status status = keys && merged->columns ? ROWFIT_OK : rf_out_of_memory(error);
    count += old->count;
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        keys[i] = i < old->count ? rf_features_column(old, i) : places[i - old->count];
    if (status == ROWFIT_OK)
        rf_sort(keys, keys + count, count);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        if (keys[i] != RF_ABSENT && (i == 0 || keys[i] != keys[i - 1]))
            merged->columns[merged->count++] = (uint32_t)keys[i];
    free(keys);
    return status;
}

/* Makes `*all` the old value of each feature that has one, and otherwise the fresh one. NULL in either is no values. */
static rowfit_status merge_values(float **all, size_t count, const float *old, size_t old_count, const float *fresh,
                                  const uint32_t *places, size_t fresh_count, rowfit_error *error)
{
    if (!old || (!fresh && count > old_count))
        return ROWFIT_OK;
    if (!(*all = rf_alloc(count, sizeof **all)))
        return rf_out_of_memory(error);
    for (size_t i = 0; fresh && places && i < fresh_count; i++)
        if (places[i] != RF_ABSENT)
            (*all)[places[i]] = fresh[i];
    memcpy(*all, old, old_count * sizeof *old);
    return ROWFIT_OK;
}

static rowfit_status merge_scales(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                  const uint32_t *places, rowfit_error *error)
{
    float **all[] = {&merged->fills, &merged->means, &merged->deviations};
    const float *olds[] = {old->fills, old->means, old->deviations},
                *news[] = {fresh->fills, fresh->means, fresh->deviations};
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < RF_COUNT(all) && status == ROWFIT_OK; i++)
        status = merge_values(all[i], merged->numbers, olds[i], old->numbers, news[i], places, fresh->numbers, error);
    return status;
}

/* Its numbers stay as they are, and new categories and words are added. */
static rowfit_status extend_table(rf_features *merged, const rf_features *old, rf_features *fresh,
                                  const rowfit_context *context, const rowfit_matrix *matrix, rowfit_error *error)
{
    rowfit_list names = old->names;
    names.count = merged->numbers = fresh->numbers = old->numbers;
    merged->is_encoded = true;
    merged->storage = old->storage;
    merged->table.has_names = fresh->table.has_names = old->table.has_names;
    merged->table.has_text = fresh->table.has_text = old->table.has_text;
    rowfit_status status = rf_list_append(&fresh->names, &names, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&fresh->input, &old->input, error);
    if (status == ROWFIT_OK)
        status = rf_categorical_encoder.learn(fresh, context, matrix, error);
    if (status == ROWFIT_OK && old->table.has_text)
        status = rf_words_encoder.learn(fresh, context, matrix, error);
    if (status == ROWFIT_OK)
        status = merge_vocabularies(merged, old, fresh, error);
    if (status == ROWFIT_OK)
        status = merge_scales(merged, old, fresh, NULL, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&merged->names, &names, error);
    return status == ROWFIT_OK ? rf_encoders_list_columns(merged, error) : status;
}

static rowfit_status merge_columns(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                   const rowfit_matrix *matrix, rowfit_error *error)
{
    uint32_t *places = rf_alloc(fresh->count, sizeof *places);
    rowfit_status status = places ? place_columns(merged, old, fresh, matrix, places, error) : rf_out_of_memory(error);
    merged->numbers = merged->count = merged->storage == ROWFIT_DENSE ? merged->width : 0;
    if (status == ROWFIT_OK && merged->storage == ROWFIT_SPARSE)
        status = merge_sparse(merged, old, places, fresh->count, error);
    else if (status == ROWFIT_OK)
        status = merge_scales(merged, old, fresh, places, error);
    free(places);
    return status;
}

/* Makes `plain` a view of a table's numbers alone. A gap gets the mean of its column in these rows. */
static rowfit_status take_numbers(const rowfit_matrix *table, const rowfit_context *context, rowfit_matrix *plain,
                                  rowfit_error *error)
{
    *plain = (rowfit_matrix){
        .numbers = rf_array_view(&table->numbers), .column_names = table->column_names, .shard = table->shard};
    const rf_features means = {.fills = rf_alloc(table->numbers.columns, sizeof(float))};
    rowfit_status status =
        means.fills ? rf_columns_measure(&table->numbers, context, means.fills, NULL, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_numbers_scale(&means, context, &plain->numbers, NULL, table->shard.first, error);
    free(means.fills);
    return status;
}

static rowfit_status extend_plain(rf_features *merged, const rf_features *old, rf_features *fresh,
                                  const rowfit_context *context, const rowfit_matrix *matrix, rowfit_error *error)
{
    rf_feature_rows rows = {0};
    rowfit_status status = matrix->is_text ? ROWFIT_OK : rf_features_check_fit(old, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_features_learn(fresh, context, matrix, fresh->options.standardize, &rows, error);
    rf_feature_rows_release(&rows);
    merged->storage = old->storage == fresh->storage ? old->storage : ROWFIT_SPARSE;
    merged->numbering = old->numbering;
    merged->embed_settings = old->embed_settings.fingerprint ? old->embed_settings : fresh->embed_settings;
    if (status != ROWFIT_OK)
        return status;
    return matrix->is_text ? merge_vocabularies(merged, old, fresh, error)
                           : merge_columns(merged, old, fresh, matrix, error);
}

rowfit_status rf_features_extend(rf_features *features, const rf_features *old, const rowfit_context *context,
                                 const rowfit_matrix *matrix, rf_feature_rows *rows, uint32_t **old_features,
                                 rowfit_error *error)
{
    rowfit_matrix plain = {0};
    rowfit_status status = inherit_options(features, old, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_features_inherit_stop_words(features, old, context, error);
    if (status == ROWFIT_OK && !old->is_encoded && matrix->has_missing) {
        status = take_numbers(matrix, context, &plain, error);
        matrix = &plain;
    }
    rowfit_matrix seen = *matrix; /* A model of plain numbers has no use for a table's other parts. */
    if (!old->is_encoded)
        seen.has_text = false, seen.category_columns = seen.remainders.columns = 0;
    rf_features fresh = {.options = features->options,
                         .char_lengths = features->char_lengths,
                         .row_total = features->row_total,
                         .stop_tokens = features->stop_tokens,
                         .stop_words_need_unicode = features->stop_words_need_unicode};
    if (status == ROWFIT_OK)
        status = (old->is_encoded ? extend_table : extend_plain)(features, old, &fresh, context, &seen, error);
    fresh.stop_tokens = (rf_strings){0};
    rf_features_release(&fresh);
    if (status == ROWFIT_OK && !(*old_features = rf_alloc(old->count, sizeof **old_features)))
        status = rf_out_of_memory(error);
    const rowfit_vector columns = {.indices = features->columns, .count = features->count};
    for (size_t i = 0; i < old->count && status == ROWFIT_OK; i++)
        (*old_features)[i] = (uint32_t)(columns.indices ? rf_vector_find(columns, rf_features_column(old, i)) : i);
    if (status == ROWFIT_OK)
        status = rf_features_apply(features, context, matrix, rows, error);
    if (rows->array.borrows && !plain.numbers.borrows && plain.numbers.values) /* The rows are a view of it. */
        rows->array = plain.numbers;
    else
        rf_array_release(&plain.numbers);
    return status;
}
