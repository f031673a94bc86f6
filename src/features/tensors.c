/* Features as part of a model, and of its file. */
#include <math.h>

#include "base/memory.h"
#include "features/counts.h"
#include "features/encoders.h"
#include "features/sparse_scaling.h"
#include "formats/embedded_file.h"
#include "table/table.h"

void rf_features_attach(rf_features *features, rowfit_model *model)
{
    model->features = features;
    rf_features_choose_stored_options(features);
    model->options[1] = (rf_options){&features->stored_options, &features->options};
}

static void add_scalars(const rf_features *features, rowfit_model *model)
{
    rf_model_add_vector(model, "storage", ROWFIT_U32, &features->storage, 1);
    rf_model_add_vector(model, "numbering", ROWFIT_U32, &features->numbering, 1);
    rf_model_add_vector(model, "width", ROWFIT_U64, &features->width, 1);
}

static void add_table_scalars(const rf_features *features, rowfit_model *model)
{
    rf_model_add_vector(model, "numbers", ROWFIT_U64, &features->numbers, 1);
    rf_model_add_vector(model, "has_names", ROWFIT_U64, &features->table.has_names, 1);
    rf_model_add_vector(model, "has_text", ROWFIT_U64, &features->table.has_text, 1);
}

void rf_features_add_tensors(rf_features *features, rowfit_model *model)
{
    if (features->max_share_is_automatic)
        features->options.max_share = features->max_share;
    const char *names = features->names.count > 0 ? "column_names" : NULL;
    rf_features_choose_stored_options(features);
    add_scalars(features, model);
    if (features->options.normalize_total)
        rf_model_add_vector(model, "row_total", ROWFIT_F32, &features->row_total, 1);
    if (features->columns && !features->is_encoded)
        rf_model_add_vector(model, "columns", ROWFIT_U32, features->columns, features->count);
    if (names)
        rf_model_add_list(model, names, &features->names);
    const char *number_names = features->numbers == features->names.count ? names : NULL;
    if (features->fills)
        rf_model_add_vector(model, "column_fills", ROWFIT_F32, features->fills, features->numbers)->row_names =
            number_names;
    if (features->means) {
        rf_model_add_vector(model, "column_means", ROWFIT_F32, features->means, features->numbers)->row_names =
            number_names;
        rf_model_add_vector(model, "column_deviations", ROWFIT_F32, features->deviations, features->numbers)
            ->row_names = number_names;
    }
    if (features->is_encoded) {
        add_table_scalars(features, model);
        rf_model_add_vector(model, "term_weights", ROWFIT_F32, features->table.terms.idf,
                            features->count - features->numbers);
    }
    rf_model_add_input(model, &features->input);
    model->is_of_documents = features->storage == ROWFIT_TEXT;
    model->number_names = features->names;
    if (features->is_encoded)
        model->number_names.count = features->table.has_names ? features->numbers : 0;
    if (features->storage == ROWFIT_TEXT) {
        rf_model_add_strings(model, "vocabulary", &features->vocabulary.terms);
        rf_model_add_vector(model, "idf", ROWFIT_F32, features->vocabulary.idf, features->count)->row_names =
            "vocabulary";
    }
    if (features->unicode_version.count > 0)
        rf_model_add_list(model, "unicode_version", &features->unicode_version);
    rf_embed_settings_add(&features->embed_settings, model);
}

/* Loads `count` floats, each finite and above `floor`. */
static rowfit_status load_floats(size_t count, const rf_model_file *file, const char *name, float floor, float **values,
                                 rowfit_error *error)
{
    rowfit_status status = rf_model_file_vector(file, name, ROWFIT_F32, values, &count, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        if (!isfinite((*values)[i]) || (*values)[i] <= floor)
            status = rf_model_file_inconsistent(file, name, error);
    return status;
}

static rowfit_status load_terms(rf_features *features, const rf_model_file *file, rowfit_error *error)
{
    rowfit_status status = rf_model_file_strings(file, "vocabulary", &features->vocabulary.terms, error);
    if (status == ROWFIT_OK && features->vocabulary.terms.count != features->width)
        status = rf_model_file_inconsistent(file, "vocabulary", error);
    if (status == ROWFIT_OK)
        status = load_floats(features->count, file, "idf", 0.5F, &features->vocabulary.idf, error);
    return status;
}

static rowfit_status load_columns(rf_features *features, const rf_model_file *file, rowfit_error *error)
{
    features->count = RF_ANY_COUNT;
    rowfit_status status =
        rf_model_file_vector(file, "columns", ROWFIT_U32, &features->columns, &features->count, error);
    for (size_t i = 0; status == ROWFIT_OK && i < features->count; i++)
        if (features->columns[i] >= features->width || (i > 0 && features->columns[i] <= features->columns[i - 1]))
            status = rf_model_file_inconsistent(file, "columns", error);
    return status;
}

static rowfit_status load_scales(rf_features *features, const rf_model_file *file, rowfit_error *error)
{
    rowfit_status status = load_floats(features->numbers, file, "column_means", -INFINITY, &features->means, error);
    return status == ROWFIT_OK
               ? load_floats(features->numbers, file, "column_deviations", 0, &features->deviations, error)
               : status;
}

static rowfit_status load_sparse_scales(rf_features *features, const rf_model_file *file, rowfit_error *error)
{
    features->numbers = features->count;
    const rowfit_status status = load_scales(features, file, error);
    return status == ROWFIT_OK ? rf_sparse_scaling_prepare(features, error) : status;
}

static rowfit_status load_counts(rf_features *features, const rf_model_file *file, rowfit_error *error)
{
    const bool normalizes = features->options.normalize_total;
    if (features->is_encoded || features->storage == ROWFIT_TEXT || rf_counts_parse_total(features, NULL) != ROWFIT_OK)
        return rf_model_file_inconsistent(file, normalizes ? "normalize_total" : "log1p", error);
    if (!normalizes)
        return ROWFIT_OK;
    float *total = NULL;
    rowfit_status status = load_floats(1, file, "row_total", 0, &total, error);
    if (status == ROWFIT_OK && features->row_total > 0 && features->row_total != *total)
        status = rf_model_file_inconsistent(file, "row_total", error);
    if (status == ROWFIT_OK)
        features->row_total = *total;
    free(total);
    return status;
}

/* The names after those of the numbers are the terms. */
static rowfit_status load_table(rf_features *features, const rf_model_file *file, rowfit_error *error)
{
    rowfit_model scalars = {0};
    rf_vocabulary *terms = &features->table.terms;
    add_table_scalars(features, &scalars);
    rowfit_status status = rf_model_file_copy_all(file, &scalars, error);
    if (status == ROWFIT_OK && (features->storage == ROWFIT_TEXT || features->names.count != features->width ||
                                features->numbers > features->width))
        return rf_model_file_inconsistent(file, "numbers", error);
    for (size_t i = features->numbers; i < features->width && status == ROWFIT_OK; i++)
        status = rf_strings_add(&terms->terms, rf_list_at(&features->names, i), &(uint32_t){0}, error);
    if (status == ROWFIT_OK && features->numbers + terms->terms.count != features->width)
        return rf_model_file_inconsistent(file, "column_names", error);
    if (status == ROWFIT_OK)
        status = load_floats(terms->terms.count, file, "term_weights", 0, &terms->idf, error);
    if (status != ROWFIT_OK)
        return status;
    features->names.count = features->numbers;
    return rf_encoders_list_columns(features, error);
}

rowfit_status rf_features_load(rf_features *features, const rf_model_file *file, rowfit_model *model,
                               rowfit_error *error)
{
    rowfit_model scalars = {0};
    add_scalars(features, &scalars);
    rowfit_status status = rf_model_file_options(file, rowfit_feature_option_table(), &features->options, error);
    rf_digest_text_keep(&features->stop_digest, &features->options.stop_words);
    features->options.ngrams = RF_MAX(features->options.ngrams, 1);
    features->options.punctuation = features->options.punctuation == 1;
    if (status == ROWFIT_OK && rf_features_set_char_ngrams(features, features->options.char_ngrams, NULL) != ROWFIT_OK)
        status = rf_model_file_inconsistent(file, "char_ngrams", error);
    if (status == ROWFIT_OK)
        status = rf_model_file_copy_all(file, &scalars, error);
    if (status != ROWFIT_OK)
        return status;
    if (features->storage > ROWFIT_TEXT || features->numbering > RF_LIBSVM_FROM_1 || features->width > RF_MAX_COLUMNS)
        return rf_model_file_inconsistent(file, "storage", error);
    features->count = features->width;
    features->numbers = features->storage == ROWFIT_DENSE ? features->width : 0;
    if (features->storage != ROWFIT_TEXT && rf_model_file_has(file, "column_names.bytes"))
        status = rf_model_file_list(file, "column_names", &features->names, error);
    if (status == ROWFIT_OK && features->names.count > 0 && features->names.count != features->width)
        status = rf_model_file_inconsistent(file, "column_names", error);
    if (status == ROWFIT_OK && (features->is_encoded = rf_model_file_has(file, "numbers")))
        status = load_table(features, file, error);
    else if (status == ROWFIT_OK && features->storage != ROWFIT_DENSE)
        status = (features->storage == ROWFIT_TEXT ? load_terms : load_columns)(features, file, error);
    const bool has_numbers = features->is_encoded || features->storage == ROWFIT_DENSE;
    if (status == ROWFIT_OK && has_numbers && (features->is_encoded || features->options.standardize))
        status = load_scales(features, file, error);
    if (status == ROWFIT_OK && has_numbers && (features->is_encoded || rf_model_file_has(file, "column_fills")))
        status = load_floats(features->numbers, file, "column_fills", -INFINITY, &features->fills, error);
    if (status == ROWFIT_OK && !has_numbers && features->storage == ROWFIT_SPARSE && features->options.standardize)
        status = load_sparse_scales(features, file, error);
    if (status == ROWFIT_OK && rf_takes_counts(&features->options))
        status = load_counts(features, file, error);
    if (status == ROWFIT_OK && rf_model_file_has(file, "unicode_version.bytes"))
        status = rf_model_file_list(file, "unicode_version", &features->unicode_version, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_input(file, &features->input, error);
    if (status == ROWFIT_OK)
        status = rf_embed_settings_load(&features->embed_settings, file, error);
    if (status == ROWFIT_OK)
        rf_features_add_tensors(features, model);
    return status;
}

const rowfit_feature_options *rowfit_model_feature_options(const rowfit_model *model)
{
    return model->features ? &model->features->options : NULL;
}

rowfit_content rowfit_model_content(const rowfit_model *model)
{
    return !model->features                          ? ROWFIT_ANY_CONTENT
           : model->features->storage == ROWFIT_TEXT ? ROWFIT_DOCUMENTS
                                                     : ROWFIT_NUMBERS;
}

uint64_t rowfit_model_columns(const rowfit_model *model)
{
    return model->features ? model->features->width : 0;
}

uint64_t rowfit_model_index_base(const rowfit_model *model)
{
    return model->features ? rf_first_number(model->features->numbering) : 0;
}

rowfit_text rowfit_model_column_name(const rowfit_model *model, uint64_t column)
{
    const rf_features *features = model->features;
    if (features && column < features->vocabulary.terms.count)
        return rf_strings_at(&features->vocabulary.terms, column);
    return rowfit_list_at(features ? &features->names : NULL, column);
}

rowfit_status rowfit_matrix_read_for_model(rowfit_context *context, const rowfit_model *model, const char *const *paths,
                                           size_t path_count, const rowfit_input_options *options,
                                           rowfit_matrix **matrix, rowfit_error *error)
{
    *matrix = NULL;
    if (!model || !model->features)
        return rf_fail(error, ROWFIT_E_OPTION, "this needs a model that was trained on a matrix");
    rowfit_input_options own;
    rowfit_status status = rf_input_options_for(model, options, &own, error);
    return status == ROWFIT_OK
               ? rowfit_matrix_read(context, paths, path_count, &own, rowfit_model_content(model), matrix, error)
               : status;
}
