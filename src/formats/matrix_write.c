/* A matrix into a file of any format. */
#include "base/exact.h"
#include "formats/libsvm.h"
#include "formats/mtx.h"
#include "formats/npz.h"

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
    if (rf_matrix_expect_numbers(matrix, "saving a matrix", error) != ROWFIT_OK)
        return ROWFIT_E_INPUT;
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
