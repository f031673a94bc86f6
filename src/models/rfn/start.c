#include "models/rfn/start.h"

#include <math.h>

#include "base/random.h"
#include "table/cell.h"

/* Makes a matrix of one column from a number on each line, under any heading, or from an .npy. */
static rowfit_status read_column(rowfit_context *context, const char *path, rowfit_matrix **matrix, rowfit_error *error)
{
    rowfit_list *list = NULL;
    rowfit_matrix made = {0};
    rowfit_status status = rowfit_list_read(context, path, &list, error);
    const size_t first = status == ROWFIT_OK && list->count > 1 &&
                         rf_cell_read(rf_list_at(list, 0), (rf_cell_rules){0}, &(float){0}) != RF_CELL_NUMBER;
    if (status == ROWFIT_OK)
        status = rf_array_create_dense(&made.numbers, context, list->count - first, 1, error);
    for (size_t i = first; status == ROWFIT_OK && i < list->count; i++)
        if (rf_cell_read(rf_list_at(list, i), (rf_cell_rules){0}, made.numbers.values + i - first) != RF_CELL_NUMBER)
            status = rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(path).text, 0,
                                "\"%s\" is not a number; give one on each line", rf_show(rf_list_at(list, i)).text);
    rowfit_list_free(list);
    return rf_matrix_deliver(status, &made, matrix, error);
}

static rowfit_status read_rows(rowfit_context *context, const char *path, rowfit_matrix **matrix, rowfit_error *error)
{
    return rowfit_matrix_read(context, &path, 1, NULL, ROWFIT_NUMBERS, matrix, error);
}

typedef rowfit_status reader(rowfit_context *context, const char *path, rowfit_matrix **matrix, rowfit_error *error);

static rowfit_status adopt(rf_given_start *own, rowfit_context *context, reader *read, const char **path,
                           const rowfit_matrix **matrix, rf_digest_text *digest, rowfit_error *error)
{
    if (*path && *matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "give a start as a file or from memory, not both");
    rowfit_status status = *path ? read(context, *path, &own->read, error) : ROWFIT_OK;
    own->matrix = *path ? own->read : *matrix;
    if (status != ROWFIT_OK || !own->matrix)
        return status;
    if (rf_matrix_expect_numbers(own->matrix, "a start", NULL) != ROWFIT_OK || own->matrix->numbers.rows == 0)
        return rf_fail(error, ROWFIT_E_OPTION, "a start must be a matrix of numbers");
    *digest = rf_digest_text_of(rowfit_matrix_digest(context, own->matrix));
    *path = digest->text;
    *matrix = NULL;
    return ROWFIT_OK;
}

rowfit_status rf_rfn_start_adopt(rf_rfn_start *start, rowfit_context *context, rf_rfn *rfn, rowfit_error *error)
{
    rowfit_rfn_options *options = &rfn->options;
    rowfit_status status =
        adopt(&start->weights, context, read_rows, &options->init, &options->init_matrix, &rfn->init, error);
    if (status == ROWFIT_OK)
        status = adopt(&start->psi, context, read_column, &options->init_psi, &options->init_psi_matrix, &rfn->init_psi,
                       error);
    return status;
}

static rowfit_status refuse_width(const rf_features *features, const rf_array *start, const char *flag,
                                  rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "--%s has %s, but the data has %zu", flag,
                   rf_show_count(start->columns, "column").text, (size_t)features->width);
}

/* Gives `values` a row for each feature. The columns of `start` are the features, or else those of the data. */
static void copy_transposed(const rf_features *features, const rf_array *start, bool is_by_feature, float *values)
{
    for (size_t row = 0; row < start->rows; row++) {
        for (size_t i = 0; i < features->count; i++) {
            size_t column = is_by_feature ? i : rf_features_column(features, i);
            rf_array_copy(start, row, (rf_range){column, column + 1}, values + i * start->rows + row);
        }
    }
}

/* Cell (row, feature) goes to values[feature * rows + row]. A start is over the features, or over the data's columns.
 */
static rowfit_status copy_start(const rf_features *features, const rf_array *start, const char *flag, float *values,
                                rowfit_error *error)
{
    bool is_by_feature = start->columns == features->count;
    if (!is_by_feature && (start->sparse ? start->columns > features->width : start->columns != features->width))
        return refuse_width(features, start, flag, error);
    copy_transposed(features, start, is_by_feature && !start->sparse, values);
    return ROWFIT_OK;
}

static rowfit_status copy_weights(const rf_features *features, const rowfit_context *context,
                                  const rowfit_matrix *start, float *weights, rowfit_error *error)
{
    rf_feature_rows matched = {0};
    if (rf_embed_settings_check(&features->embed_settings, &start->embed_settings, "the training data", error) !=
        ROWFIT_OK) {
        rf_error_locate(error, "--init", 0);
        return ROWFIT_E_INPUT;
    }
    if (start->column_names.count == 0 || !rf_features_have_names(features)) {
        if (start->numbers.columns < features->width && start->numbering < RF_LIBSVM_FROM_0 &&
            start->numbers.columns != features->count)
            return refuse_width(features, &start->numbers, "init", error);
        return copy_start(features, &start->numbers, "init", weights, error);
    }
    rowfit_status status = rf_features_match(features, context, start, &matched, error);
    if (status == ROWFIT_OK)
        copy_transposed(features, &matched.array, true, weights);
    else
        rf_error_locate(error, "--init", 0);
    rf_feature_rows_release(&matched);
    return status;
}

static rowfit_status copy_psi(const rf_features *features, const rowfit_matrix *given, float *psi, rowfit_error *error)
{
    rf_array start = rf_array_view(&given->numbers);
    if (start.columns == 1 && start.values && !start.sparse)
        start = (rf_array){.rows = 1, .columns = start.rows, .values = start.values};
    rowfit_status status = start.rows == 1 ? copy_start(features, &start, "init-psi", psi, error)
                                           : rf_fail(error, ROWFIT_E_INPUT, "--init-psi must be one row or one column");
    for (size_t i = 0; i < features->count && status == ROWFIT_OK; i++)
        if (!(psi[i] > 0))
            status = rf_fail(error, ROWFIT_E_INPUT, "--init-psi has a variance that is not above 0");
    return status;
}

/* The draws go by the data's own columns, and a constant one starts at 0, so empty columns change nothing. */
rowfit_status rf_rfn_start_fill(const rf_rfn_start *start, const rf_rfn_data *data, const rf_rfn *rfn, float *weights,
                                float *psi, rowfit_error *error)
{
    const rf_features *features = &rfn->features;
    const size_t units = (size_t)rfn->options.units;
    for (size_t i = 0; i < features->count; i++) {
        const rf_stream stream = {rfn->options.seed, RF_DRAW_FIRST_WEIGHTS, rf_features_column(features, i)};
        psi[i] = (float)data->variance;
        if (!start->weights.matrix && data->variances[i] > 0)
            rf_random_uniform(stream, (float)(0.05 * sqrt(data->variance)), weights + i * units, units);
    }
    rowfit_status status = start->weights.matrix
                               ? copy_weights(features, data->context, start->weights.matrix, weights, error)
                               : ROWFIT_OK;
    return status == ROWFIT_OK && start->psi.matrix ? copy_psi(features, start->psi.matrix, psi, error) : status;
}

void rf_rfn_start_release(const rf_rfn_start *start)
{
    rowfit_matrix_free(start->weights.read);
    rowfit_matrix_free(start->psi.read);
}
