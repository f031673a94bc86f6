/* Matrices from and to files of any format. */
#include "base/exact.h"
#include "base/options.h"
#include "io/documents.h"
#include "io/libsvm.h"
#include "io/matrix_format.h"
#include "io/matrix_table.h"
#include "io/mtx.h"
#include "io/npz.h"

static rowfit_status read_source(const rowfit_context *context, rf_source *source, const rowfit_input_options *options,
                                 rowfit_content content, rowfit_matrix *matrix, rowfit_error *error)
{
    int64_t format = ROWFIT_FORMAT_AUTO;
    rowfit_status status = rf_matrix_format(context, source, options, content, &format, error);
    if (status != ROWFIT_OK)
        return status;
    switch (format) {
    case ROWFIT_FORMAT_LIBSVM:
        return rf_libsvm_read(context, source, options->index_base, matrix, error);
    case ROWFIT_FORMAT_MTX:
        return rf_mtx_read(context, source, matrix, error);
    case ROWFIT_FORMAT_NPY:
        return rf_npy_read(context, source, matrix, error);
    case ROWFIT_FORMAT_NPZ:
        return rf_npz_read(context, source, matrix, error);
    case ROWFIT_FORMAT_TEXT:
        return rf_documents_read(context, source, matrix, error);
    default:
        return rf_matrix_table_read(context, source, options, matrix, error);
    }
}

/* Adds a later file's rows to those of the files before it. */
static rowfit_status join(rowfit_matrix *matrix, const rowfit_context *context, rowfit_matrix *more,
                          rowfit_error *error)
{
    if (!matrix->numbers.sparse && !more->numbers.sparse && matrix->numbers.columns != more->numbers.columns)
        return rf_fail(error, ROWFIT_E_INPUT, "has %s, but the files before it have %zu",
                       rf_show_count(more->numbers.columns, "column").text, matrix->numbers.columns);
    if (more->column_names.count > 0 && matrix->column_names.count > 0 &&
        !rf_list_equals(&matrix->column_names, &more->column_names))
        return rf_fail(error, ROWFIT_E_INPUT, "its header differs from that of the files before it");
    if ((matrix->row_names.count > 0) != (more->row_names.count > 0))
        return rf_fail(error, ROWFIT_E_INPUT, "either all of the files must name their rows, or none");
    if (matrix->numbers.sparse != more->numbers.sparse)
        return rf_fail(error, ROWFIT_E_INPUT, "dense and sparse files cannot be read as one; export them alike");
    if (matrix->base_is_guessed && more->base_is_guessed && matrix->numbering != more->numbering) {
        rf_libsvm_count_from_0(matrix);
        rf_libsvm_count_from_0(more);
    }
    matrix->base_is_guessed &= more->base_is_guessed;
    return rf_matrix_append(matrix, context, more, error);
}

static rowfit_status add_file(const rowfit_context *context, const char *path, const rowfit_input_options *options,
                              rowfit_content content, rowfit_matrix *matrix, rowfit_error *error)
{
    bool is_first = rf_matrix_rows(matrix) == 0;
    rowfit_matrix more = {0}, *own = is_first ? matrix : &more;
    rf_source source;
    if (!is_first)
        content = matrix->is_text ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
    rowfit_status status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = read_source(context, &source, options, content, own, error);
    if (status == ROWFIT_OK) {
        if (rf_matrix_rows(own) == 0)
            status = rf_fail(error, ROWFIT_E_INPUT, "the file has no data rows");
        else if (!is_first)
            status = join(matrix, context, &more, error);
        if (status == ROWFIT_OK)
            status = rf_array_check(context, false, 0, matrix->numbers.columns, 0, error);
        if (status != ROWFIT_OK)
            rf_error_locate(error, source.name.text, 0);
    }
    rf_source_close(&source);
    rf_matrix_release(&more);
    return status;
}

static rowfit_status transpose(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error)
{
    if (matrix->is_text)
        return rf_fail(error, ROWFIT_E_OPTION, "--transpose is for numbers, but the data is read as documents");
    if (matrix->numbers.columns == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the matrix has no columns, so transposed it has no data rows");
    if (rowfit_matrix_labels(matrix) > 1)
        rf_say(context, ROWFIT_WARNING, "--transpose drops the labels of the file's rows");
    return rf_matrix_transpose(matrix, context, error);
}

rowfit_status rowfit_matrix_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                 const rowfit_input_options *options, rowfit_content content, rowfit_matrix **matrix,
                                 rowfit_error *error)
{
    rowfit_matrix made = {0};
    rowfit_input_options adopted;
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status = rf_options_adopt(rowfit_input_option_table(), options, &adopted, error);
    if (status == ROWFIT_OK && (path_count == 0 || !paths))
        status = rf_fail(error, ROWFIT_E_OPTION, "no file was given");
    if (status == ROWFIT_OK && (adopted.user_column || adopted.item_column || adopted.rating_column))
        status = rf_fail(error, ROWFIT_E_OPTION, "--user-column, --item-column and --rating-column are for ratings");
    for (size_t i = 0; i < path_count && status == ROWFIT_OK; i++)
        status = add_file(rf_context(context), paths[i], &adopted, content, &made, error);
    if (status == ROWFIT_OK && adopted.transpose)
        status = transpose(&made, rf_context(context), error);
    rf_fp_restore(mode);
    return rf_matrix_deliver(status, &made, matrix, error);
}

rowfit_status rowfit_matrix_save(rowfit_context *context, const rowfit_matrix *matrix, const char *path, int64_t format,
                                 rowfit_error *error)
{
    rowfit_status (*write)(const rowfit_context *, const rowfit_matrix *, rowfit_output *, rowfit_error *) =
        format == ROWFIT_FORMAT_NPY      ? rf_npy_write
        : format == ROWFIT_FORMAT_NPZ    ? rf_npz_write
        : format == ROWFIT_FORMAT_MTX    ? rf_mtx_write
        : format == ROWFIT_FORMAT_LIBSVM ? rf_libsvm_write
                                         : NULL;
    if (!write || !matrix || matrix->is_text)
        return rf_fail(error, ROWFIT_E_OPTION, "only numbers are saved, as npy, npz, mtx or libsvm");
    rowfit_output *output = NULL;
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status = rowfit_output_open(path, &output, error);
    if (status == ROWFIT_OK)
        status = write(rf_context(context), matrix, output, error);
    if (status == ROWFIT_OK)
        status = rowfit_output_commit(output, error);
    rowfit_output_free(output);
    rf_fp_restore(mode);
    return status;
}
