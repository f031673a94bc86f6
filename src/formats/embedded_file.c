#include "formats/embedded_file.h"

#include <string.h>

#include <rowfit/embedded.h>

#include "io/signature.h"

static const char settings_name[] = "embed_settings";

static void add_table(rowfit_model *contents, const char *name, rowfit_dtype dtype, const void *data, size_t rows,
                      size_t columns)
{
    rowfit_tensor *tensor = rf_model_add_vector(contents, name, dtype, data, rows);
    tensor->dimensions = 2;
    tensor->shape[1] = columns;
    tensor->row_bytes *= columns;
}

void rf_embed_settings_add(const rf_embed_settings *settings, rowfit_model *contents)
{
    if (settings->fingerprint)
        rf_model_add_vector(contents, settings_name, ROWFIT_U64, settings, RF_EMBED_SETTINGS_COUNT);
}

rowfit_status rf_embed_settings_load(rf_embed_settings *settings, const rf_model_file *file, rowfit_error *error)
{
    if (!rf_model_file_has(file, settings_name))
        return ROWFIT_OK;
    rowfit_model view = {0};
    rf_model_add_vector(&view, settings_name, ROWFIT_U64, settings, RF_EMBED_SETTINGS_COUNT);
    rowfit_status status = rf_model_file_copy_all(file, &view, error);
    bool is_valid = settings->fingerprint > 0 && (settings->fingerprint | settings->pooled_words) <= INT64_MAX &&
                    (settings->pool | settings->tokenize) <= 1;
    return status == ROWFIT_OK && !is_valid ? rf_model_file_inconsistent(file, settings_name, error) : status;
}

static void add_details(rowfit_model *contents, const rowfit_matrix *matrix)
{
    const rf_words *labels = &matrix->labels;
    if (labels->count > 0) {
        rf_model_add_strings(contents, "labels", &labels->strings);
        rf_model_add_vector(contents, "label_starts", ROWFIT_U64, labels->starts, labels->rows + 1);
        rf_model_add_vector(contents, "label_numbers", ROWFIT_U32, labels->numbers, labels->count);
    }
    if (matrix->row_names.count > 0)
        rf_model_add_list(contents, "row_names", &matrix->row_names);
    if (matrix->column_names.count > 0)
        rf_model_add_list(contents, "column_names", &matrix->column_names);
    if (matrix->blank_count > 0)
        rf_model_add_vector(contents, "blank_lines", ROWFIT_U64, matrix->blanks, matrix->blank_count);
    rf_embed_settings_add(&matrix->embed_settings, contents);
}

static rowfit_status write_compact(const rf_embedded *embedded, const rowfit_matrix *matrix, const char *path,
                                   rowfit_error *error)
{
    size_t dim = embedded->dim;
    float *vectors = rf_alloc(embedded->pool_count, dim * sizeof *vectors);
    if (!vectors)
        return rf_out_of_memory(error);
    for (size_t id = 0; id < embedded->pool_count; id++)
        memcpy(vectors + id * dim, rf_embedded_vector(embedded, id), dim * sizeof *vectors);
    rowfit_model contents = {.kind = RF_EMBEDDED_KIND};
    add_table(&contents, "vectors", ROWFIT_F32, vectors, embedded->pool_count, dim);
    add_table(&contents, "ids", ROWFIT_U32, embedded->ids, matrix->numbers.rows, embedded->slots);
    add_details(&contents, matrix);
    rowfit_status status = rowfit_model_save(&contents, path, error);
    free(vectors);
    return status;
}

rowfit_status rowfit_embedded_save(rowfit_context *context, const rowfit_matrix *matrix, const char *path,
                                   rowfit_error *error)
{
    rf_embedded *compact = NULL;
    rowfit_status status = rf_matrix_expect_embedded(matrix, error);
    if (status == ROWFIT_OK)
        status = matrix->numbers.rows > 0
                     ? rf_memory_check(rf_context(context), 2.0 * (double)rowfit_embedded_bytes(matrix),
                                       "saving the matrix", error)
                     : rf_fail(error, ROWFIT_E_INPUT, "the matrix has no rows");
    if (status == ROWFIT_OK)
        status = rf_embedded_compacted(matrix->numbers.embedded, &compact, error);
    if (status == ROWFIT_OK)
        status =
            rf_is_cancelled(rf_context(context)) ? rf_cancelled(error) : write_compact(compact, matrix, path, error);
    rf_embedded_free(compact);
    return status;
}

/* Vectors are in order of first use, so each id is one that has been seen, or the next. */
static rowfit_status fill_slots(const rf_model_file *file, const rowfit_tensor *ids, const rowfit_tensor *vectors,
                                rf_embedded *embedded, rowfit_error *error)
{
    size_t dim = embedded->dim;
    float *values = rf_alloc(dim, sizeof *values);
    rowfit_status status = values ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t at = 0; at < embedded->id_count && status == ROWFIT_OK; at++) {
        uint32_t id = 0;
        memcpy(&id, (const char *)ids->data + at * sizeof id, sizeof id);
        if (id < embedded->pool_count) {
            rf_embedded_point(embedded, at, id);
        } else if (id > embedded->pool_count || id >= vectors->shape[0]) {
            status = rf_model_file_inconsistent(file, ids->name, error);
        } else {
            memcpy(values, (const char *)vectors->data + id * dim * sizeof *values, dim * sizeof *values);
            status = rf_all_finite(values, dim) && !rf_is_empty_vector(values, dim)
                         ? rf_embedded_put(embedded, at, values, error)
                         : rf_model_file_inconsistent(file, vectors->name, error);
        }
    }
    rf_embedded_shrink(embedded);
    free(values);
    return status;
}

static rowfit_status read_numbers(const rf_model_file *file, rf_array *numbers, rowfit_error *error)
{
    rowfit_tensor ids = {.name = "ids", .dtype = ROWFIT_U32, .dimensions = 2};
    rowfit_tensor vectors = {.name = "vectors", .dtype = ROWFIT_F32, .dimensions = 2};
    rowfit_status status = rf_model_file_find(file, &ids, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_find(file, &vectors, error);
    if (status != ROWFIT_OK)
        return status;
    size_t rows = ids.shape[0], slots = ids.shape[1], dim = vectors.shape[1];
    if (rows == 0 || slots == 0 || dim == 0 || dim > RF_MAX_COLUMNS / slots)
        return rf_model_file_inconsistent(file, ids.name, error);
    if (vectors.shape[0] == 0 || !rf_is_empty_vector(vectors.data, dim))
        return rf_model_file_inconsistent(file, vectors.name, error);
    status = rf_array_create_embedded(numbers, file->context, rows, slots * dim, dim, vectors.shape[0] - 1, error);
    return status == ROWFIT_OK ? fill_slots(file, &ids, &vectors, numbers->embedded, error) : status;
}

static bool ascends_to(const uint64_t *numbers, size_t count, uint64_t most)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] > (i + 1 < count ? numbers[i + 1] : most))
            return false;
    return true;
}

static rowfit_status read_labels(const rf_model_file *file, size_t rows, rf_words *labels, rowfit_error *error)
{
    labels->start_capacity = rows + 1;
    labels->number_capacity = RF_ANY_COUNT;
    rowfit_status status = rf_model_file_strings(file, "labels", &labels->strings, error);
    if (status == ROWFIT_OK)
        status =
            rf_model_file_vector(file, "label_starts", ROWFIT_U64, &labels->starts, &labels->start_capacity, error);
    if (status == ROWFIT_OK)
        status =
            rf_model_file_vector(file, "label_numbers", ROWFIT_U32, &labels->numbers, &labels->number_capacity, error);
    if (status != ROWFIT_OK)
        return status;
    labels->rows = rows;
    labels->count = labels->number_capacity;
    bool fits = labels->starts[0] == 0 && labels->starts[rows] == labels->count &&
                ascends_to(labels->starts, rows, labels->count);
    for (size_t i = 0; i < labels->count && fits; i++)
        fits = labels->numbers[i] < labels->strings.count;
    return fits ? ROWFIT_OK : rf_model_file_inconsistent(file, "labels", error);
}

static rowfit_status read_names(const rf_model_file *file, const char *name, size_t count, rowfit_list *names,
                                rowfit_error *error)
{
    if (!rf_model_file_has(file, rf_key_join(name, ".bytes").text))
        return ROWFIT_OK;
    rowfit_status status = rf_model_file_list(file, name, names, error);
    return status == ROWFIT_OK && names->count != count ? rf_model_file_inconsistent(file, name, error) : status;
}

static rowfit_status read_blanks(const rf_model_file *file, rowfit_matrix *matrix, rowfit_error *error)
{
    size_t count = RF_ANY_COUNT;
    rowfit_status status = rf_model_file_vector(file, "blank_lines", ROWFIT_U64, &matrix->blanks, &count, error);
    if (status != ROWFIT_OK)
        return status;
    matrix->blank_count = matrix->blank_capacity = count;
    return ascends_to(matrix->blanks, count, matrix->numbers.rows)
               ? ROWFIT_OK
               : rf_model_file_inconsistent(file, "blank_lines", error);
}

rowfit_status rf_embedded_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix,
                               rowfit_error *error)
{
    rf_model_file file;
    rowfit_status status = rf_model_file_take(&file, context, source, error);
    if (status == ROWFIT_OK)
        status = read_numbers(&file, &matrix->numbers, error);
    if (status == ROWFIT_OK && rf_model_file_has(&file, "labels.bytes"))
        status = read_labels(&file, matrix->numbers.rows, &matrix->labels, error);
    if (status == ROWFIT_OK)
        status = read_names(&file, "row_names", matrix->numbers.rows, &matrix->row_names, error);
    if (status == ROWFIT_OK)
        status = read_names(&file, "column_names", matrix->numbers.columns, &matrix->column_names, error);
    if (status == ROWFIT_OK && rf_model_file_has(&file, "blank_lines"))
        status = read_blanks(&file, matrix, error);
    if (status == ROWFIT_OK)
        status = rf_embed_settings_load(&matrix->embed_settings, &file, error);
    rf_model_file_close(&file);
    return status;
}

rowfit_status rowfit_embedded_load(rowfit_context *context, const char *path, rowfit_matrix **matrix,
                                   rowfit_error *error)
{
    rowfit_matrix made = {0};
    rf_source source;
    rowfit_text start = {0};
    rowfit_status status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = rf_source_peek(&source, RF_KIND_BYTES, &start, error);
    if (status == ROWFIT_OK)
        status = rf_starts_as_embedded(start)
                     ? rf_embedded_read(rf_context(context), &source, &made, error)
                     : rf_fail_at(error, ROWFIT_E_INPUT, source.name.text, 0, "is not a matrix of shared embeddings");
    if (status == ROWFIT_OK)
        status = rf_matrix_make_shard(&made, rf_context(context), error);
    rf_source_close(&source);
    return rf_matrix_deliver(status, &made, matrix, error);
}
