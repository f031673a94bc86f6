/* NumPy's .npy format, version 1.0. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <rowfit/output.h>

#include "base/error.h"
#include "io/model.h"

enum { PREFIX_BYTES = 10, HEADER_BYTES = 128 }; /* A multiple of 64, with room for any shape. */

rowfit_status rowfit_tensor_save_npy(const rowfit_tensor *tensor, const char *path, rowfit_error *error)
{
    static const char *const types[] = {
        [ROWFIT_U8] = "|u1", [ROWFIT_U32] = "<u4", [ROWFIT_U64] = "<u8", [ROWFIT_F32] = "<f4"};
    if (tensor->dtype == ROWFIT_STRINGS)
        return rf_fail(error, ROWFIT_E_OPTION, "%s holds text, not numbers; export it as .txt or .csv", tensor->name);
    char columns[24] = "", dictionary[HEADER_BYTES - PREFIX_BYTES];
    if (tensor->dimensions == 2)
        snprintf(columns, sizeof columns, " %" PRIu64, tensor->shape[1]);
    snprintf(dictionary, sizeof dictionary, "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",%s)}",
             types[tensor->dtype], tensor->shape[0], columns);
    char header[HEADER_BYTES + 1] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, sizeof dictionary, 0};
    snprintf(header + PREFIX_BYTES, sizeof dictionary + 1, "%-*s\n", (int)sizeof dictionary - 1, dictionary);

    rowfit_output *output = NULL;
    rowfit_status status = rowfit_output_open(path, &output, error);
    if (status == ROWFIT_OK)
        status = rowfit_output_write(output, header, HEADER_BYTES, error);
    for (size_t row = 0; row < tensor->shape[0] && status == ROWFIT_OK; row++)
        status = rowfit_output_write(output, (const char *)tensor->data + row * tensor->row_bytes,
                                     tensor->shape[1] * rf_dtype_size(tensor->dtype), error);
    if (status == ROWFIT_OK)
        status = rowfit_output_commit(output, error);
    rowfit_output_free(output);
    return status;
}
