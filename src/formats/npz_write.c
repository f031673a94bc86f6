#include <zip.h>

#include "base/memory.h"
#include "formats/npz.h"

enum { FIRST_DOS_DATE = 1 << 5 | 1, QUICKEST = 1, COPY_BYTES = 64 << 10 };

typedef struct {
    const char *file, *type;
    size_t dimensions;
    uint64_t count;
    const void *items;
    size_t item_bytes;
} member;

/* libzip reads `header` and the items only when the archive is closed. */
static bool add_member(zip_t *zip, const member *array, char *header)
{
    rf_npy_header(array->type, array->dimensions, &array->count, header);
    const zip_buffer_fragment_t parts[] = {{(uint8_t *)header, RF_NPY_HEADER_BYTES},
                                           {(uint8_t *)array->items, array->count * array->item_bytes}};
    zip_source_t *source = zip_source_buffer_fragment(zip, parts, array->count > 0 ? 2 : 1, 0);
    zip_int64_t index = source ? zip_file_add(zip, array->file, source, 0) : -1;
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(zip, (uint64_t)index, ZIP_CM_DEFLATE, QUICKEST) == 0 &&
           zip_file_set_dostime(zip, (uint64_t)index, 0, FIRST_DOS_DATE, 0) == 0;
}

/* Everything is in memory, so nothing else can fail. */
static bool fill_archive(zip_source_t *buffer, const rf_array *rows)
{
    const uint64_t shape[] = {rows->rows, rows->columns};
    const member members[] = {
        {"format.npy", "|S3", 0, 1, "csr", 3},
        {"shape.npy", "<i8", 1, 2, shape, sizeof *shape},
        {"indptr.npy", "<i8", 1, rows->rows + 1, rows->starts, sizeof *rows->starts},
        {"indices.npy", "<i4", 1, rf_array_cells(rows), rows->indices, sizeof *rows->indices},
        {"data.npy", "<f4", 1, rf_array_cells(rows), rows->values, sizeof *rows->values},
    };
    char headers[RF_COUNT(members)][RF_NPY_HEADER_BYTES + 1];
    zip_t *zip = zip_open_from_source(buffer, ZIP_TRUNCATE, NULL);
    if (!zip)
        return false;
    zip_source_keep(buffer);
    size_t added = 0;
    while (added < RF_COUNT(members) && add_member(zip, members + added, headers[added]))
        added++;
    if (added == RF_COUNT(members) && zip_close(zip) == 0)
        return true;
    zip_discard(zip);
    return false;
}

static rowfit_status copy_out(zip_source_t *buffer, rowfit_output *output, rowfit_error *error)
{
    if (zip_source_open(buffer) != 0)
        return rf_out_of_memory(error);
    rowfit_status status = ROWFIT_OK;
    char bytes[COPY_BYTES];
    for (zip_int64_t size; status == ROWFIT_OK && (size = zip_source_read(buffer, bytes, sizeof bytes)) != 0;)
        status = size > 0 ? rowfit_output_write(output, bytes, (size_t)size, error) : rf_out_of_memory(error);
    zip_source_close(buffer);
    return status;
}

rowfit_status rf_npz_write(const rowfit_context *context, const rowfit_matrix *matrix, rowfit_output *output,
                           rowfit_error *error)
{
    const rf_array *numbers = &matrix->numbers;
    rf_array rows = numbers->sparse ? rf_array_view(numbers) : (rf_array){.sparse = true};
    double bytes = (double)rf_array_cells(numbers) * 2 * (sizeof *rows.indices + sizeof *rows.values);
    rowfit_status status = rf_memory_check(context, bytes, "making the archive", error);
    if (status == ROWFIT_OK && !numbers->sparse)
        status = rf_array_append(&rows, numbers, error);
    if (status == ROWFIT_OK) {
        zip_source_t *buffer = zip_source_buffer_create(NULL, 0, 0, NULL);
        status = buffer && fill_archive(buffer, &rows) ? copy_out(buffer, output, error) : rf_out_of_memory(error);
        zip_source_free(buffer);
    }
    rf_array_release(&rows);
    return status;
}
