/* The memory that features take, and releasing it. */
#include "data/matrix_blocks.h"
#include "features/counts.h"

static double memory_for_rows(const rf_features *features, const rowfit_matrix *matrix, bool densify)
{
    const rf_array *numbers = &matrix->numbers;
    const rf_words *documents = &matrix->documents;
    if (matrix->is_text) /* The terms and the vocabulary are tables like that of the words, and each word is a cell. */
        return (double)(2 * rf_words_memory(documents) + documents->count * sizeof(float));
    const bool takes_counts = rf_takes_counts(&features->options),
               scales = takes_counts || features->options.standardize;
    if (numbers->sparse && densify)
        return (double)numbers->rows * (double)numbers->columns * sizeof(float);
    if (numbers->sparse) /* New indices, and new values if they are scaled. */
        return (double)rf_array_cells(numbers) * (double)(sizeof(uint32_t) + (scales ? sizeof(float) : 0));
    size_t copy = rf_array_is_packed(numbers) && !takes_counts ? 0 : rf_array_cells(numbers) * sizeof(float);
    return scales ? (double)(copy + numbers->columns * 2 * (sizeof(float) + sizeof(double))) : 0;
}

bool rf_features_should_spill(const rf_features *features, const rowfit_matrix *matrix, bool densify)
{
    /* An encoded table is held in parts, and then whole. */
    const double encoded = rf_matrix_needs_encoding(matrix) ? 3 * (double)rf_matrix_memory(matrix) : 0;
    return features->may_spill &&
           (matrix->is_on_disk ||
            rf_matrix_should_spill(matrix, RF_MAX(memory_for_rows(features, matrix, densify), encoded)));
}

double rf_features_learning_memory(const rf_features *features, const rowfit_matrix *matrix, bool densify)
{
    return rf_features_should_spill(features, matrix, densify)
               ? 2 * (double)rf_strings_memory(&matrix->documents.strings)
               : memory_for_rows(features, matrix, densify);
}

size_t rf_features_memory(const rf_features *features)
{
    size_t per_feature = (features->columns ? sizeof(uint32_t) : 0) + (features->means ? 2 * sizeof(float) : 0) +
                         (features->vocabulary.idf ? sizeof(float) : 0);
    return features->count * per_feature + rf_list_memory(&features->names) +
           rf_strings_memory(&features->vocabulary.terms) + rf_strings_memory(&features->table.terms.terms);
}

void rf_features_release(rf_features *features)
{
    rf_strings_release(&features->stop_tokens);
    rf_list_release(&features->names);
    rf_list_release(&features->unicode_version);
    rf_vocabulary_release(&features->vocabulary);
    free(features->columns);
    rf_list_release(&features->input);
    rf_vocabulary_release(&features->table.terms);
    free(features->fills);
    free(features->means);
    free(features->deviations);
    free(features->centred);
}

void rf_feature_rows_release(rf_feature_rows *rows)
{
    rf_array_release(&rows->array);
    free(rows->outside);
    rows->outside = NULL;
}
