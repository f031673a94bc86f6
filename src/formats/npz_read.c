#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include <zip.h>

#include "base/memory.h"
#include "base/text.h"
#include "data/matrix_blocks.h"
#include "formats/npz.h"
#include "formats/stored_cells.h"

enum { SMALL_ARCHIVE = 1 << 20 };

typedef struct {
    const rowfit_context *context;
    bool as_stored;
    zip_t *zip;
    uint64_t *shape;
} archive;

static bool is_array_name(rowfit_text name)
{
    const rowfit_text extension = rf_text(".npy");
    return name.size >= extension.size && rf_text_equals(rf_text_from(name, name.size - extension.size), extension);
}

bool rf_starts_as_npz(rowfit_text start)
{
    enum { NAME_SIZE_AT = 26, NAME_AT = 30 }; /* In a member's local header. */
    uint16_t size = 0;
    if (start.size < NAME_AT || !rf_text_starts(start, rf_text(RF_ZIP_MAGIC)))
        return false;
    memcpy(&size, start.data + NAME_SIZE_AT, sizeof size);
    return size <= start.size - NAME_AT && is_array_name((rowfit_text){start.data + NAME_AT, size});
}

static rowfit_status zip_failure(zip_error_t *cause, rowfit_error *error)
{
    if (zip_error_code_zip(cause) == ZIP_ER_MEMORY)
        return rf_out_of_memory(error);
    return rf_fail(error, ROWFIT_E_INPUT, "the archive is truncated or damaged (%s)", zip_error_strerror(cause));
}

static rowfit_status inconsistent(const char *name, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "the array \"%s\" is missing, or does not fit the matrix's shape", name);
}

static rowfit_status read_member(void *from, char *buffer, size_t size, size_t *got, rowfit_error *error)
{
    zip_int64_t count = 0;
    for (*got = 0; *got < size && (count = zip_fread(from, buffer + *got, size - *got)) > 0;)
        *got += (size_t)count;
    return count >= 0 ? ROWFIT_OK : zip_failure(zip_file_get_error(from), error);
}

static bool has_member(const archive *from, const char *file)
{
    return zip_name_locate(from->zip, file, 0) >= 0;
}

static rowfit_status open_member(const archive *from, const char *name, rf_npy *array, rowfit_error *error)
{
    char file[32];
    snprintf(file, sizeof file, "%s.npy", name);
    *array = (rf_npy){.read = read_member, .from = zip_fopen(from->zip, file, 0)};
    if (!array->from)
        return has_member(from, file) ? zip_failure(zip_get_error(from->zip), error) : inconsistent(name, error);
    return rf_npy_open(array, error);
}

/* libzip compares a member's checksum only when a read finds its end. */
static rowfit_status close_member(const rf_npy *array, rowfit_status status, rowfit_error *error)
{
    char byte = 0;
    size_t extra = 0;
    if (status == ROWFIT_OK)
        status = read_member(array->from, &byte, 1, &extra, error);
    if (array->from)
        zip_fclose(array->from);
    return extra > 0 ? rf_fail(error, ROWFIT_E_INPUT, "the archive is damaged: other bytes follow an array") : status;
}

/* Reads a member of `*count` items. A `*count` of SIZE_MAX takes any number, and receives it. */
static rowfit_status read_numbers(const archive *from, const char *name, rf_npy_target target, void *block,
                                  size_t *count, rowfit_error *error)
{
    rf_npy array;
    rowfit_status status = open_member(from, name, &array, error);
    if (status == ROWFIT_OK && (array.dimensions != 1 || (*count != SIZE_MAX && *count != array.count)))
        status = inconsistent(name, error);
    if (status == ROWFIT_OK)
        status = rf_npy_numbers(&array, from->context, target, block, error);
    *count = array.count;
    return close_member(&array, status, error);
}

static rowfit_status read_indices(const archive *from, const char *name, uint32_t **indices, size_t count, size_t limit,
                                  rowfit_error *error)
{
    rowfit_status status = read_numbers(from, name, RF_AS_INDEX, indices, &count, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        if ((*indices)[i] >= limit)
            status = inconsistent(name, error);
    return status;
}

static rowfit_status count_items(const archive *from, const char *name, uint64_t *count, rowfit_error *error)
{
    rf_npy array;
    rowfit_status status = open_member(from, name, &array, error);
    *count = array.count;
    if (array.from)
        zip_fclose(array.from);
    return status;
}

/* Before the values are unzipped, sees that they are as many as the `indices`, and not far more than are `used`. */
static rowfit_status check_claims(const archive *from, const char *indices, uint64_t used, rowfit_error *error)
{
    enum { MOST_UNUSED = 1 << 22 };
    uint64_t values = 0, others = 0;
    rowfit_status status = count_items(from, "data", &values, error);
    if (status == ROWFIT_OK)
        status = count_items(from, indices, &others, error);
    others /= strcmp(indices, "coords") == 0 ? 2 : 1;
    if (status == ROWFIT_OK && (values != others || (values > used && values - used > MOST_UNUSED)))
        return inconsistent(values != others ? indices : "data", error);
    return status == ROWFIT_OK ? rf_declared_size_check(from->context, from->shape[0], "row", (double)values, error)
                               : status;
}

/* The next `count` items of an open member, in place of the block at the address of `block`. */
static rowfit_status read_next(const archive *from, rf_npy array, size_t count, rf_npy_target target, void **block,
                               rowfit_error *error)
{
    free(*block);
    *block = NULL;
    array.count = count;
    return rf_npy_numbers(&array, from->context, target, block, error);
}

/* Reads the cells of `whole`, which has only its starts, a block at a time, and adds those of some rows to `to`. */
static rowfit_status spill_rows(const archive *from, const rf_npy *members, const rf_array *whole, rf_range kept,
                                rf_array *to, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    void *values = NULL, *indices = NULL;
    for (rf_range rows = {0}; rows.end < whole->rows && status == ROWFIT_OK;) {
        const size_t edge = rows.end < kept.begin ? kept.begin : rows.end < kept.end ? kept.end : whole->rows;
        const size_t end = rf_array_block_end(whole, rows.end, rf_block_cells_for(from->context));
        rows = (rf_range){rows.end, RF_MIN(end, edge)};
        const size_t count = rows.end - rows.begin, cells = whole->starts[rows.end] - whole->starts[rows.begin];
        uint64_t *starts = rf_alloc(count + 1, sizeof *starts);
        status = starts ? read_next(from, members[0], cells, RF_AS_FLOAT, &values, error) : rf_out_of_memory(error);
        if (status == ROWFIT_OK)
            status = read_next(from, members[1], cells, RF_AS_INDEX, &indices, error);
        rf_array block = {count, whole->columns, true, starts, indices, .values = values};
        for (size_t i = 0; i <= count && status == ROWFIT_OK; i++)
            starts[i] = whole->starts[rows.begin + i] - whole->starts[rows.begin];
        for (size_t i = 0; i < cells && status == ROWFIT_OK; i++)
            status = block.indices[i] < whole->columns ? ROWFIT_OK : inconsistent("indices", error);
        if (status == ROWFIT_OK)
            status = rf_array_check_finite(&block, rows.begin, error);
        if (status == ROWFIT_OK && rows.begin >= kept.begin && rows.end <= kept.end &&
            (status = rf_array_tidy(&block, 0, error)) == ROWFIT_OK)
            status = rf_array_append(to, &block, error);
        free(starts);
    }
    const size_t unused = members[0].count - whole->starts[whole->rows];
    for (size_t i = 0; i < 2 && status == ROWFIT_OK; i++)
        status = read_next(from, members[i], unused, RF_AS_FLOAT, &values, error);
    free(values);
    free(indices);
    return status;
}

static rowfit_status check_starts(const uint64_t *starts, size_t rows, size_t cells, rowfit_error *error)
{
    for (size_t row = 0; row < rows; row++)
        if (starts[0] != 0 || starts[row + 1] < starts[row] || starts[row + 1] > cells)
            return inconsistent("indptr", error);
    return ROWFIT_OK;
}

/* Copies a window's compressed rows to a temporary file. */
static rowfit_status spill_compressed(const archive *from, const rf_window *window, rowfit_matrix *matrix,
                                      rowfit_error *error)
{
    static const char *const names[] = {"data", "indices"};
    rf_array whole = {from->shape[0], from->shape[1], .sparse = true};
    rf_npy members[RF_COUNT(names)] = {{0}};
    matrix->numbers = (rf_array){.columns = whole.columns, .sparse = true};
    rowfit_status status = read_numbers(from, "indptr", RF_AS_COUNT, &whole.starts, &(size_t){whole.rows + 1}, error);
    if (status == ROWFIT_OK)
        status = check_claims(from, "indices", whole.starts[whole.rows], error);
    for (size_t i = 0; i < RF_COUNT(names) && status == ROWFIT_OK; i++)
        if ((status = open_member(from, names[i], members + i, error)) == ROWFIT_OK && members[i].dimensions != 1)
            status = inconsistent(names[i], error);
    if (status == ROWFIT_OK)
        status = check_starts(whole.starts, whole.rows, members[0].count, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_spill_if_needed(matrix, from->context, INFINITY, error);
    if (status == ROWFIT_OK)
        status = spill_rows(from, members, &whole, rf_window_rows(window, whole.rows), &matrix->numbers, error);
    free(whole.starts);
    return close_member(members, close_member(members + 1, status, error), error);
}

static rowfit_status read_compressed(const archive *from, bool by_columns, rf_array *array, rowfit_error *error)
{
    size_t rows = from->shape[by_columns], columns = from->shape[!by_columns], starts = rows + 1, cells = SIZE_MAX;
    rf_array stored = {.columns = columns, .sparse = true};
    rowfit_status status = read_numbers(from, "indptr", RF_AS_COUNT, &stored.starts, &starts, error);
    if (status == ROWFIT_OK)
        status = check_claims(from, "indices", stored.starts[rows], error);
    if (status == ROWFIT_OK)
        status = read_numbers(from, "data", RF_AS_FLOAT, &stored.values, &cells, error);
    if (status == ROWFIT_OK)
        status = read_indices(from, "indices", &stored.indices, cells, columns, error);
    if (status == ROWFIT_OK && (status = check_starts(stored.starts, rows, cells, error)) == ROWFIT_OK)
        stored.rows = rows;
    if (status == ROWFIT_OK && by_columns) {
        status = rf_array_transpose(&stored, from->context, array, error);
        rf_array_release(&stored);
    } else {
        *array = stored;
    }
    if (status == ROWFIT_OK)
        status = rf_array_check_finite(array, 0, error);
    return status == ROWFIT_OK && !from->as_stored ? rf_array_tidy(array, 0, error) : status;
}

/* The rows of the cells, and then their columns, as one array. */
static rowfit_status read_both_indices(const archive *from, size_t count, rf_coordinate *cells, rowfit_error *error)
{
    rf_npy array;
    uint32_t *both = NULL;
    rowfit_status status = open_member(from, "coords", &array, error);
    if (status == ROWFIT_OK && (array.dimensions != 2 || array.shape[0] != 2 || array.shape[1] != count))
        status = inconsistent("coords", error);
    if (status == ROWFIT_OK)
        status = rf_npy_numbers(&array, from->context, RF_AS_INDEX, &both, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        cells[i].row = both[array.by_columns ? 2 * i : i];
        cells[i].column = both[array.by_columns ? 2 * i + 1 : count + i];
        if (cells[i].row >= from->shape[0] || cells[i].column >= from->shape[1])
            status = inconsistent("coords", error);
    }
    free(both);
    return close_member(&array, status, error);
}

static rowfit_status read_coordinates(const archive *from, rf_array *array, rowfit_error *error)
{
    uint32_t *rows = NULL, *columns = NULL;
    float *values = NULL;
    rf_coordinate *cells = NULL;
    size_t count = SIZE_MAX;
    const bool is_joined = has_member(from, "coords.npy");
    rowfit_status status = check_claims(from, is_joined ? "coords" : "row", UINT64_MAX, error);
    if (status == ROWFIT_OK)
        status = read_numbers(from, "data", RF_AS_FLOAT, &values, &count, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(from->context, 2.0 * (double)count * sizeof *cells, "reading the matrix", error);
    if (status == ROWFIT_OK && !is_joined)
        status = read_indices(from, "row", &rows, count, from->shape[0], error);
    if (status == ROWFIT_OK && !is_joined)
        status = read_indices(from, "col", &columns, count, from->shape[1], error);
    if (status == ROWFIT_OK && !(cells = rf_alloc(count, sizeof *cells)))
        status = rf_out_of_memory(error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
        cells[i] = (rf_coordinate){rows ? rows[i] : 0, columns ? columns[i] : 0, values[i]};
    free(rows);
    free(columns);
    free(values);
    if (status == ROWFIT_OK && is_joined)
        status = read_both_indices(from, count, cells, error);
    if (status == ROWFIT_OK && from->as_stored)
        status =
            rf_stored_cells_from_entries(array, from->context, from->shape[0], from->shape[1], cells, count, error);
    else if (status == ROWFIT_OK)
        status = rf_array_from_entries(array, from->context, from->shape[0], from->shape[1], cells, count, error);
    free(cells);
    return status;
}

static rowfit_status read_format(const archive *from, rowfit_list *format, rowfit_error *error)
{
    rf_npy array;
    rowfit_status status = open_member(from, "format", &array, error);
    if (status == ROWFIT_OK)
        status = array.count == 1 ? rf_npy_texts(&array, from->context, format, error) : inconsistent("format", error);
    return close_member(&array, status, error);
}

static bool lacks_room(const archive *from, const rowfit_matrix *matrix)
{
    uint64_t cells = 0;
    return matrix->may_spill && count_items(from, "data", &cells, NULL) == ROWFIT_OK &&
           rf_matrix_should_spill(matrix, (double)cells * (sizeof(float) + sizeof(uint32_t)));
}

static rowfit_status read_sparse(archive *from, const rf_window *window, rowfit_matrix *matrix, rowfit_error *error)
{
    rf_array *array = &matrix->numbers;
    rowfit_list formats = {0};
    size_t dimensions = 2;
    rowfit_status status = read_format(from, &formats, error);
    if (status == ROWFIT_OK)
        status = read_numbers(from, "shape", RF_AS_COUNT, &from->shape, &dimensions, error);
    if (status == ROWFIT_E_INPUT && dimensions != 2 && dimensions > 0)
        status = rf_fail(error, ROWFIT_E_INPUT, "the array's shape has %s, but a matrix has 2; reshape it",
                         rf_show_count(dimensions, "dimension").text);
    if (status == ROWFIT_OK)
        status = rf_array_check(from->context, true, from->shape[0], from->shape[1], 0, error);
    if (status == ROWFIT_OK) {
        rowfit_text format = rf_list_at(&formats, 0);
        bool by_columns = rf_text_equals(format, rf_text("csc"));
        const bool by_rows = rf_text_equals(format, rf_text("csr"));
        if (by_rows && lacks_room(from, matrix))
            status = spill_compressed(from, window, matrix, error);
        else if (by_columns || by_rows)
            status = read_compressed(from, by_columns, array, error);
        else if (rf_text_equals(format, rf_text("coo")))
            status = read_coordinates(from, array, error);
        else
            status = rf_fail(error, ROWFIT_E_INPUT, "the sparse format \"%s\" is not supported; save it after tocsr()",
                             rf_show(format).text);
    }
    rf_list_release(&formats);
    return status;
}

static rowfit_status open_member_at(const archive *from, zip_uint64_t index, rf_npy *array, rowfit_error *error)
{
    *array = (rf_npy){.read = read_member, .from = zip_fopen_index(from->zip, index, 0)};
    return array->from ? rf_npy_open(array, error) : zip_failure(zip_get_error(from->zip), error);
}

/* As NumPy names it. */
static rf_shown key_of(const char *member)
{
    return rf_show((rowfit_text){member, strlen(member) - strlen(".npy")});
}

/* Finds the one array of two or more dimensions. */
static rowfit_status find_matrix(const archive *from, zip_uint64_t *found, rowfit_error *error)
{
    const char *chosen = NULL;
    bool has_array = false;
    for (zip_int64_t i = 0, count = zip_get_num_entries(from->zip, 0); i < count; i++) {
        const char *name = zip_get_name(from->zip, (zip_uint64_t)i, ZIP_FL_ENC_RAW);
        if (!name || !is_array_name(rf_text(name)))
            continue;
        rf_npy array;
        rowfit_status status = open_member_at(from, (zip_uint64_t)i, &array, error);
        if (array.from)
            zip_fclose(array.from);
        if (status != ROWFIT_OK) {
            rf_error_locate(error, key_of(name).text, 0);
            return status;
        }
        has_array = true;
        if (array.dimensions < 2)
            continue;
        if (chosen)
            return rf_npy_refuse_second(key_of(chosen).text, key_of(name).text, error);
        chosen = name;
        *found = (zip_uint64_t)i;
    }
    return chosen ? ROWFIT_OK
                  : rf_fail(error, ROWFIT_E_INPUT, "%s",
                            has_array
                                ? "none of the archive's arrays is a matrix; reshape one"
                                : "is a zip archive, but not one from numpy.savez or scipy.sparse.save_npz; unzip it");
}

/* Of several processes, the last one unzips all, and so compares the checksum. */
static rowfit_status read_dense(const archive *from, const rf_window *window, rowfit_matrix *matrix,
                                rowfit_error *error)
{
    zip_uint64_t index = 0;
    rf_npy array = {0};
    rowfit_status status = find_matrix(from, &index, error);
    if (status == ROWFIT_OK)
        status = from->as_stored ? rf_stored_cells_refuse_dense(error) : open_member_at(from, index, &array, error);
    if (status == ROWFIT_OK)
        status = rf_npy_rows(&array, from->context, window, matrix, error);
    if (status != ROWFIT_OK || window->to == window->of)
        return close_member(&array, status, error);
    zip_fclose(array.from);
    return ROWFIT_OK;
}

static rowfit_status read_archive(archive *from, const rf_window *window, rowfit_matrix *matrix, rowfit_error *error)
{
    if (has_member(from, "[Content_Types].xml"))
        return rf_fail(error, ROWFIT_E_INPUT, "is an Excel workbook (.xlsx); save it as CSV");
    if (!has_member(from, "format.npy") || (!has_member(from, "shape.npy") && !has_member(from, "indptr.npy")))
        return read_dense(from, window, matrix, error);
    rowfit_status status = read_sparse(from, window, matrix, error);
    return status == ROWFIT_OK && !from->as_stored && !matrix->is_on_disk
               ? rf_matrix_keep(matrix, rf_window_rows(window, matrix->numbers.rows), error)
               : status;
}

/* A large archive in a plain file is read where it lies. NULL for any other, which is held in memory, since its
 * directory is at its end. */
static zip_source_t *open_in_place(const rf_source *source)
{
    const bool is_plain = source->size > SMALL_ARCHIVE && rf_source_holds(source, source->size);
    const int copy = is_plain ? fcntl(source->file, F_DUPFD_CLOEXEC, 0) : -1;
    FILE *file = copy >= 0 ? fdopen(copy, "rb") : NULL;
    zip_source_t *made = file ? zip_source_filep_create(file, 0, (zip_int64_t)source->size, NULL) : NULL;
    if (file && !made)
        fclose(file);
    else if (copy >= 0 && !file)
        close(copy);
    return made;
}

static rowfit_status read_source(archive from, rf_source *source, rowfit_matrix *matrix, rowfit_error *error)
{
    rowfit_text bytes = {0};
    zip_source_t *stored = open_in_place(source);
    rowfit_status status =
        stored ? ROWFIT_OK : rf_source_peek_all(source, from.context, 1, "holding the archive", &bytes, error);
    if (status != ROWFIT_OK)
        return status;
    zip_error_t cause;
    zip_error_init(&cause);
    stored = stored ? stored : zip_source_buffer_create(bytes.data, bytes.size, 0, &cause);
    from.zip = stored ? zip_open_from_source(stored, ZIP_RDONLY, &cause) : NULL;
    if (from.zip) {
        status = read_archive(&from, &source->window, matrix, error);
        zip_discard(from.zip);
    } else {
        status = zip_failure(&cause, error);
        zip_source_free(stored);
    }
    zip_error_fini(&cause);
    free(from.shape);
    if (status != ROWFIT_OK)
        rf_error_locate(error, source->name.text, 0);
    return status;
}

rowfit_status rf_npz_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix, rowfit_error *error)
{
    return read_source((archive){.context = context}, source, matrix, error);
}

rowfit_status rf_npz_read_stored(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix,
                                 rowfit_error *error)
{
    return read_source((archive){.context = context, .as_stored = true}, source, matrix, error);
}
