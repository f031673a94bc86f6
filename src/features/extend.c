/* Features for going on from an earlier model: all of its own, as it weighed them, and those that new data adds. */
#include <string.h>

#include "base/sort.h"
#include "features/features.h"

static rowfit_status inherit_options(rowfit_feature_options *options, const rf_features *old,
                                     const rowfit_matrix *matrix, rowfit_error *error)
{
    if (matrix->is_text != (old->storage == ROWFIT_TEXT))
        return rf_fail(error, ROWFIT_E_INPUT, "the model of --from was trained on %s, but this data is %s",
                       matrix->is_text ? "numbers" : "documents", matrix->is_text ? "documents" : "numbers");
    if (options->standardize && !old->options.standardize)
        return rf_fail(error, ROWFIT_E_OPTION, "the model of --from was trained without --standardize");
    if (old->options.standardize && matrix->numbers.sparse)
        return rf_fail(error, ROWFIT_E_INPUT, "the model of --from is of standardized columns, so it needs dense data");
    options->standardize = old->options.standardize;
    options->ngrams = RF_MAX(options->ngrams, old->options.ngrams);
    return ROWFIT_OK;
}

static rowfit_status merge_terms(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                 rowfit_error *error)
{
    const rf_vocabulary *more = &fresh->vocabulary;
    rf_vocabulary *all = &merged->vocabulary;
    if (!(all->idf = rf_alloc(old->count + fresh->count, sizeof *all->idf)))
        return rf_out_of_memory(error);
    rowfit_status status = rf_strings_add_all(&all->terms, &old->vocabulary.terms, NULL, error);
    for (size_t i = 0; i < fresh->count && status == ROWFIT_OK; i++) {
        uint32_t term = 0;
        status = rf_strings_add(&all->terms, rf_strings_at(&more->terms, i), &term, error);
        all->idf[term] = more->idf[i];
    }
    memcpy(all->idf, old->vocabulary.idf, old->count * sizeof *all->idf);
    merged->width = merged->count = all->terms.count;
    const rowfit_list *version = fresh->unicode_version.count > 0 ? &fresh->unicode_version : &old->unicode_version;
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

static rowfit_status merge_scales(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                  const uint32_t *places, rowfit_error *error)
{
    merged->means = rf_alloc(merged->count, sizeof *merged->means);
    merged->deviations = rf_alloc(merged->count, sizeof *merged->deviations);
    if (!merged->means || !merged->deviations)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < fresh->count; i++) {
        merged->means[places[i]] = fresh->means[i];
        merged->deviations[places[i]] = fresh->deviations[i];
    }
    memcpy(merged->means, old->means, old->count * sizeof *old->means);
    memcpy(merged->deviations, old->deviations, old->count * sizeof *old->deviations);
    return ROWFIT_OK;
}

static rowfit_status merge_columns(rf_features *merged, const rf_features *old, const rf_features *fresh,
                                   const rowfit_matrix *matrix, rowfit_error *error)
{
    uint32_t *places = rf_alloc(fresh->count, sizeof *places);
    rowfit_status status = places ? place_columns(merged, old, fresh, matrix, places, error) : rf_out_of_memory(error);
    merged->count = merged->storage == ROWFIT_DENSE ? merged->width : 0;
    if (status == ROWFIT_OK && merged->storage == ROWFIT_SPARSE)
        status = merge_sparse(merged, old, places, fresh->count, error);
    else if (status == ROWFIT_OK && old->means)
        status = merge_scales(merged, old, fresh, places, error);
    free(places);
    return status;
}

rowfit_status rf_features_extend(rf_features *features, const rf_features *old, const rowfit_context *context,
                                 const rowfit_matrix *matrix, rf_feature_rows *rows, uint32_t **old_features,
                                 rowfit_error *error)
{
    rowfit_status status = inherit_options(&features->options, old, matrix, error);
    if (status == ROWFIT_OK && !matrix->is_text)
        status = rf_features_check_fit(old, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_features_inherit_stop_words(features, old, context, error);
    rf_features fresh = {.options = features->options,
                         .stop_tokens = features->stop_tokens,
                         .stop_words_need_unicode = features->stop_words_need_unicode};
    if (status == ROWFIT_OK)
        status = rf_features_learn(&fresh, context, matrix, false, rows, error);
    rf_feature_rows_release(rows);
    features->storage = old->storage == fresh.storage ? old->storage : ROWFIT_SPARSE;
    features->numbering = old->numbering;
    features->embed_settings = old->embed_settings.fingerprint ? old->embed_settings : fresh.embed_settings;
    if (status == ROWFIT_OK)
        status = matrix->is_text ? merge_terms(features, old, &fresh, error)
                                 : merge_columns(features, old, &fresh, matrix, error);
    fresh.stop_tokens = (rf_strings){0};
    rf_features_release(&fresh);
    if (status == ROWFIT_OK && !(*old_features = rf_alloc(old->count, sizeof **old_features)))
        status = rf_out_of_memory(error);
    const rowfit_vector columns = {.indices = features->columns, .count = features->count};
    for (size_t i = 0; i < old->count && status == ROWFIT_OK; i++)
        (*old_features)[i] = (uint32_t)(columns.indices ? rf_vector_find(columns, rf_features_column(old, i)) : i);
    return status == ROWFIT_OK ? rf_features_apply(features, context, matrix, rows, error) : status;
}
