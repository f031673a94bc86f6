/* An array as a matrix, or as a list. */
#include <inttypes.h>
#include <math.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/threads.h"
#include "data/matrix_blocks.h"
#include "formats/npy.h"

enum { STREAMED_CELLS = 1 << 21, BLOCK_CELLS = 1 << 18 };

/* A source names its file in its own errors, so they are kept apart from the array's. */
typedef struct {
    rf_source *source;
    rowfit_error failure;
    bool is_truncated; /* A read met its end. */
} file;

static rowfit_status read_file(void *from, char *buffer, size_t size, size_t *got, rowfit_error *error)
{
    (void)error;
    file *own = from;
    rowfit_status status = rf_source_read(own->source, buffer, size, got, &own->failure);
    own->is_truncated = status == ROWFIT_OK && *got < size;
    return status;
}

/* NULL for an array that is read through something else, as from an archive. */
static file *file_of(const rf_npy *array)
{
    return array->read == read_file ? array->from : NULL;
}

static rowfit_status finish_file(file *own, rowfit_status status, rowfit_error *error)
{
    rowfit_text rest = {0};
    bool has_end = own->source->window.to == own->source->window.of;
    if (status == ROWFIT_OK && has_end && rf_source_peek(own->source, 1, &rest, &own->failure) == ROWFIT_OK &&
        rest.size > 0)
        status = rf_fail(error, ROWFIT_E_INPUT, "other bytes follow the array; save each array in a file of its own");
    if (own->failure.status != ROWFIT_OK)
        return rf_error_copy(error, &own->failure);
    if (status != ROWFIT_OK)
        rf_error_locate(error, own->source->name.text, 0);
    return status;
}

static rowfit_status wrong_shape(const rf_npy *array, const char *wanted, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "the array's shape has %s, but %s",
                   rf_show_count(array->dimensions, "dimension").text, wanted);
}

static rowfit_status skip(const rf_npy *array, const rowfit_context *context, uint64_t bytes, rowfit_error *error)
{
    file *own = file_of(array);
    if (own) {
        const uint64_t offset = rf_source_offset(own->source);
        return rf_source_seek(own->source, offset + RF_MIN(bytes, RF_SOURCE_END - offset), &own->failure);
    }
    char ignored[1 << 14];
    rowfit_status status = ROWFIT_OK;
    for (size_t got = 1; status == ROWFIT_OK && bytes > 0 && got > 0; bytes -= got)
        status = rf_is_cancelled(context)
                     ? rf_cancelled(error)
                     : array->read(array->from, ignored, RF_MIN(bytes, sizeof ignored), &got, error);
    return status;
}

/* Makes the array some of its rows. */
static rowfit_status select_rows(rf_npy *array, const rowfit_context *context, rf_range rows, rowfit_error *error)
{
    uint64_t bytes = 0;
    if (__builtin_mul_overflow(rows.begin * array->shape[1], array->item_bytes, &bytes))
        bytes = RF_SOURCE_END;
    array->shape[0] = rows.end - rows.begin;
    array->count = array->shape[0] * array->shape[1];
    return skip(array, context, bytes, error);
}

typedef struct {
    const rowfit_context *context;
    const rf_npy *array;
    float *values;
    atomic_bool is_finite;
} parallel_read;

static rowfit_status read_block(void *argument, size_t block, rowfit_error *error)
{
    parallel_read *job = argument;
    const rf_npy *array = job->array;
    const size_t first = block * BLOCK_CELLS, count = RF_MIN(array->count - first, BLOCK_CELLS),
                 size = array->item_bytes;
    float *out = job->values + first;
    char *items = rf_npy_is_native_float(array, sizeof *out) ? (char *)out : rf_alloc(count, size);
    rowfit_status status =
        !items ? rf_out_of_memory(error)
        : rf_is_cancelled(job->context)
            ? rf_cancelled(error)
            : rf_source_read_ahead(((const file *)array->from)->source, first * size, items, count * size, error);
    if (items != (char *)out) {
        rf_fp_mode mode = rf_fp_enter_gradual();
        rf_npy_convert(array, items, status == ROWFIT_OK ? count : 0, RF_AS_FLOAT, out);
        rf_fp_restore(mode);
        free(items);
    }
    if (!rf_all_finite(out, count))
        job->is_finite = false;
    return status;
}

/* A large array in a plain file is read, and seen to be finite, on threads. `*values` is NULL, or has room. */
static rowfit_status read_floats(const rf_npy *array, const rowfit_context *context, float **values, bool *is_finite,
                                 rowfit_error *error)
{
    file *own = file_of(array);
    uint64_t bytes = 0;
    if (!own || array->count <= BLOCK_CELLS || !rf_npy_holds_numbers(array) ||
        __builtin_mul_overflow(array->count, array->item_bytes, &bytes) || !rf_source_holds(own->source, bytes)) {
        free(*values);
        *values = NULL;
        return rf_npy_numbers(array, context, RF_AS_FLOAT, values, error);
    }
    rowfit_status status = rf_memory_check(context, (double)array->count * sizeof(float), "holding the array", error);
    if (status != ROWFIT_OK)
        return status;
    *values = *values ? *values : rf_alloc(array->count, sizeof(float));
    parallel_read job = {context, array, *values, true};
    if (!job.values)
        return rf_out_of_memory(error);
    const size_t blocks = rf_divide_up(array->count, BLOCK_CELLS);
    status = rf_parallel_try(rf_threads_for(context, blocks, 1), blocks, read_block, &job, &own->failure);
    *is_finite = job.is_finite;
    return status == ROWFIT_OK ? rf_source_seek(own->source, rf_source_offset(own->source) + bytes, &own->failure)
                               : status;
}

size_t rf_npy_streamed_cells(const rowfit_context *context)
{
    return RF_MIN(STREAMED_CELLS, context->options.max_memory / (8 * sizeof(float)));
}

/* Hands the rows to the matrix's sink, a block at a time. */
static rowfit_status stream_rows(rf_npy array, const rowfit_context *context, size_t first_row, rowfit_matrix *matrix,
                                 rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    rf_array *numbers = &matrix->numbers;
    const size_t most = RF_MAX(rf_npy_streamed_cells(context) / RF_MAX(array.shape[1], 1), 1);
    for (size_t first = 0; first < array.shape[0] && status == ROWFIT_OK; first += most) {
        bool is_finite = false;
        numbers->rows = RF_MIN(array.shape[0] - first, most);
        numbers->columns = array.shape[1];
        array.count = numbers->value_capacity = rf_array_cells(numbers);
        status = read_floats(&array, context, &numbers->values, &is_finite, error);
        if (status == ROWFIT_OK && !is_finite)
            status = rf_array_check_finite(numbers, first_row + first, error);
        if (status == ROWFIT_OK)
            status = matrix->sink->take(matrix->sink, matrix, error);
    }
    rf_array_release(numbers);
    return status;
}

static void convert_items(const rf_disk_layout *layout, const char *items, size_t count, float *out)
{
    const rf_kernels *kernels = rf_kernels_for(layout->isa);
    const rf_npy array = {.kind = layout->kind,
                          .item_bytes = layout->item_bytes,
                          .big_endian = layout->big_endian,
                          .is_bfloat = layout->is_bfloat};
    const rf_fp_mode mode = rf_fp_enter_gradual();
    if (rf_npy_is_native_float(&array, sizeof(uint16_t)))
        (array.is_bfloat ? kernels->widen_bfloat16 : kernels->widen_float16)((const uint16_t *)items, count, out);
    else
        rf_npy_convert(&array, items, count, RF_AS_FLOAT, out);
    rf_fp_restore(mode);
}

/* Leaves the rows in their plain file, and passes them. */
static rowfit_status attach_rows(const rf_npy *array, const rowfit_context *context, size_t first_row,
                                 rf_array *numbers, rowfit_error *error)
{
    file *own = file_of(array);
    const uint64_t offset = rf_source_offset(own->source);
    const rf_disk_layout layout = {
        array->item_bytes, rf_npy_is_native_float(array, sizeof(float)) ? NULL : convert_items,
        array->kind,       array->big_endian,
        array->is_bfloat,  .isa = context->isa};
    rowfit_status status = rf_disk_attach(numbers->disk_values, own->source->file, &own->source->name, offset,
                                          array->count, &layout, &own->failure);
    numbers->rows = status == ROWFIT_OK ? array->shape[0] : 0;
    if (status == ROWFIT_OK && array->kind == 'f')
        status = rf_array_check_blocks(numbers, context, first_row, error);
    if (status == ROWFIT_OK)
        status = rf_source_seek(own->source, offset + array->count * array->item_bytes, &own->failure);
    return rf_array_status(numbers, &own->failure) == ROWFIT_OK ? status : own->failure.status;
}

typedef struct {
    rf_row_sink sink;
    rf_array *numbers;
} spill_sink;

static rowfit_status spill_block(rf_row_sink *sink, rowfit_matrix *block, rowfit_error *error)
{
    return rf_array_append(((spill_sink *)sink)->numbers, &block->numbers, error);
}

/* For rows that have no room in memory. Those of a pipe, an archive or a compressed file are copied. */
static rowfit_status keep_on_disk(const rf_npy *array, const rowfit_context *context, size_t first_row,
                                  rowfit_matrix *matrix, rowfit_error *error)
{
    const file *own = file_of(array);
    uint64_t bytes = 0;
    spill_sink copy = {{spill_block}, &matrix->numbers};
    matrix->numbers.columns = array->shape[1];
    const rowfit_status status = rf_matrix_spill_if_needed(matrix, context, INFINITY, error);
    if (status != ROWFIT_OK)
        return status;
    return own && rf_npy_holds_numbers(array) && !__builtin_mul_overflow(array->count, array->item_bytes, &bytes) &&
                   rf_source_holds(own->source, bytes)
               ? attach_rows(array, context, first_row, &matrix->numbers, error)
               : stream_rows(*array, context, first_row, &(rowfit_matrix){.sink = &copy.sink}, error);
}

/* The same array with all but its first dimension made one. */
static rf_npy flattened(rf_npy array)
{
    for (; array.dimensions > 2; array.dimensions--)
        if (__builtin_mul_overflow(array.shape[1], array.shape[array.dimensions - 1], array.shape + 1))
            array.shape[1] = UINT64_MAX;
    return array;
}

/* Puts the cells of each row from Fortran order into C order, in which the last index changes fastest. */
static rowfit_status reorder_cells(const rf_npy *array, const rf_array *numbers, rowfit_error *error)
{
    if (array->dimensions == 2 || rf_array_cells(numbers) == 0)
        return ROWFIT_OK;
    uint32_t *places = rf_alloc(numbers->columns, sizeof *places);
    float *before = rf_alloc(numbers->columns, sizeof *before);
    const rowfit_status status = places && before ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t column = 0; column < numbers->columns && status == ROWFIT_OK; column++)
        for (size_t i = 1, rest = column; i < array->dimensions; rest /= array->shape[i++])
            places[column] = (uint32_t)(places[column] * array->shape[i] + rest % array->shape[i]);
    for (size_t row = 0; row < numbers->rows && status == ROWFIT_OK; row++) {
        float *cells = numbers->values + row * numbers->columns;
        memcpy(before, cells, numbers->columns * sizeof *cells);
        for (size_t column = 0; column < numbers->columns; column++)
            cells[places[column]] = before[column];
    }
    free(places);
    free(before);
    return status;
}

rowfit_status rf_npy_rows(const rf_npy *array, const rowfit_context *context, const rf_window *window,
                          rowfit_matrix *matrix, rowfit_error *error)
{
    rf_array *numbers = &matrix->numbers;
    if (array->dimensions < 2)
        return wrong_shape(array, "a matrix has 2 or more; reshape it", error);
    rf_npy flat = flattened(*array);
    rf_range rows = rf_window_rows(window, flat.shape[0]);
    rowfit_status status = rf_array_check(context, false, flat.shape[0], flat.shape[1], 0, error);
    if (status == ROWFIT_OK)
        status = rf_declared_size_check(context, flat.shape[0], "row", (double)flat.count, error);
    if (status == ROWFIT_OK && !flat.by_columns && matrix->sink)
        return stream_rows(flat, context, 0, matrix, error);
    if (status == ROWFIT_OK && !flat.by_columns)
        status = select_rows(&flat, context, rows, error);
    const bool keeps_half = matrix->keeps_half && !flat.by_columns && flat.count > 0 &&
                            rf_npy_is_native_float(&flat, sizeof *numbers->halves);
    if (status == ROWFIT_OK && !flat.by_columns && flat.count > 0 &&
        rf_matrix_should_spill(matrix,
                               (double)flat.count * (double)(keeps_half ? sizeof *numbers->halves : sizeof(float))))
        return keep_on_disk(&flat, context, rows.begin, matrix, error);
    bool is_finite = false;
    if (keeps_half)
        numbers->widen =
            flat.is_bfloat ? rf_kernels_for(context->isa)->widen_bfloat16 : rf_kernels_for(context->isa)->widen_float16;
    if (status == ROWFIT_OK)
        status = numbers->widen ? rf_npy_numbers(&flat, context, RF_AS_HALF, &numbers->halves, error)
                                : read_floats(&flat, context, &numbers->values, &is_finite, error);
    if (status != ROWFIT_OK)
        return status;
    numbers->rows = flat.shape[flat.by_columns];
    numbers->columns = flat.shape[!flat.by_columns];
    numbers->value_capacity = flat.count;
    if (flat.by_columns && (status = rf_matrix_transpose(matrix, context, error)) == ROWFIT_OK &&
        (status = rf_matrix_keep(matrix, rows, error)) == ROWFIT_OK)
        status = reorder_cells(array, numbers, error);
    return status == ROWFIT_OK && !is_finite ? rf_array_check_finite(numbers, rows.begin, error) : status;
}

/* Sees that so many bytes follow, and passes them. */
static rowfit_status skip_trailing(const rf_npy *array, const rowfit_context *context, uint64_t bytes,
                                   rowfit_error *error)
{
    char last = 0;
    size_t got = 0;
    rowfit_status status = skip(array, context, bytes - 1, error);
    if (status == ROWFIT_OK)
        status = array->read(array->from, &last, 1, &got, error);
    return status == ROWFIT_OK && got == 0 ? rf_fail(error, ROWFIT_E_INPUT, "the file is truncated after its matrix")
                                           : status;
}

rowfit_status rf_npy_read_items(const rowfit_context *context, rf_source *source, const rf_npy *described,
                                uint64_t trailing, rowfit_matrix *matrix, rowfit_error *error)
{
    const uint64_t start = rf_source_offset(source);
    file own = {.source = source};
    rf_npy array = *described;
    array.read = read_file;
    array.from = &own;
    rowfit_status status = rf_npy_rows(&array, context, &source->window, matrix, error);
    if (status == ROWFIT_E_INPUT && own.is_truncated && !array.by_columns)
        status = rf_fail(error, ROWFIT_E_INPUT, "the array is truncated in row %" PRIu64,
                         (rf_source_offset(source) - start) / array.item_bytes / (array.count / array.shape[0]) + 1);
    if (status == ROWFIT_OK && trailing > 0 && source->window.to == source->window.of)
        status = skip_trailing(&array, context, trailing, error);
    return finish_file(&own, status, error);
}

rowfit_status rf_npy_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix, rowfit_error *error)
{
    file own = {.source = source};
    rf_npy array = {.read = read_file, .from = &own};
    rowfit_status status = rf_npy_open(&array, error);
    return status == ROWFIT_OK ? rf_npy_read_items(context, source, &array, 0, matrix, error)
                               : finish_file(&own, status, error);
}

rowfit_status rf_npy_read_list(const rowfit_context *context, rf_source *source, rowfit_list *list, rowfit_error *error)
{
    file own = {.source = source};
    rf_npy array = {.read = read_file, .from = &own};
    rowfit_status status = rf_npy_open(&array, error);
    if (status == ROWFIT_OK && array.dimensions != 1 && (array.dimensions != 2 || array.shape[1] != 1))
        status = wrong_shape(&array, "a list is one column", error);
    if (status == ROWFIT_OK)
        status = rf_npy_texts(&array, context, list, error);
    return finish_file(&own, status, error);
}
