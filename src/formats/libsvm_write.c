/* Writing LIBSVM text. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "data/rows.h"
#include "formats/documents.h"
#include "formats/libsvm.h"
#include "formats/print.h"

typedef struct {
    const rowfit_matrix *matrix;
    rowfit_output *output;
    uint32_t *codes; /* The number to write for each label, or NULL if all of them are numbers. */
} writer;

static int compare_labels(const void *one, const void *other, void *strings)
{
    rowfit_text a = rf_strings_at(strings, *(const uint32_t *)one),
                b = rf_strings_at(strings, *(const uint32_t *)other);
    int order = memcmp(a.data, b.data, RF_MIN(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* Labels are numbered in sorted order, so that files with the same labels agree. */
static rowfit_status encode_labels(writer *job, rowfit_error *error)
{
    const rf_strings *labels = &job->matrix->labels.strings;
    size_t numbers = 0;
    float value = 0;
    while (numbers < labels->count && rf_parse_float(rf_strings_at(labels, numbers), '.', &value) == RF_NUMBER)
        numbers++;
    if (numbers == labels->count)
        return ROWFIT_OK;
    if (!(job->codes = rf_alloc(labels->count, 2 * sizeof *job->codes)))
        return rf_out_of_memory(error);
    uint32_t *order = job->codes + labels->count;
    for (uint32_t i = 0; i < labels->count; i++)
        order[i] = i;
    qsort_r(order, labels->count, sizeof *order, compare_labels, (void *)labels);
    for (uint32_t i = 0; i < labels->count; i++)
        job->codes[order[i]] = i;
    return ROWFIT_OK;
}

/* The format has no quoting, so what would end a word, or make the file look like another, is escaped. */
static rowfit_status write_word(rowfit_output *output, rowfit_text word, rowfit_error *error)
{
    const char *special = memmem(word.data, word.size, RF_LABEL_PREFIX, sizeof RF_LABEL_PREFIX - 1) ? " :_" : " :";
    rowfit_status status = ROWFIT_OK;
    while (word.size > 0 && status == ROWFIT_OK) {
        char safe[256];
        word = rf_text_from(word, rowfit_text_escape(word, safe, sizeof safe));
        for (const char *at = safe; *at && status == ROWFIT_OK; at++)
            status = strchr(special, *at) ? rf_print(output, error, "\\x%02x", (unsigned)*at)
                                          : rowfit_output_write(output, at, 1, error);
    }
    return status;
}

static rf_range labels_of(const rf_words *labels, size_t row)
{
    return labels->count > 0 ? (rf_range){labels->starts[row], labels->starts[row + 1]} : (rf_range){0};
}

static rowfit_status write_labels(const writer *job, size_t row, rowfit_error *error)
{
    const rf_words *labels = &job->matrix->labels;
    const rf_range own = labels_of(labels, row);
    /* Among rows with labels, a 0 would pass for one. */
    rowfit_status status = rowfit_output_write(job->output, "0", labels->count == 0, error);
    for (size_t at = own.begin; at < own.end && status == ROWFIT_OK; at++) {
        const rowfit_text label = rf_strings_at(&labels->strings, labels->numbers[at]);
        status = rowfit_output_write(job->output, ",", at > own.begin, error);
        if (status == ROWFIT_OK)
            status = job->codes ? rf_print(job->output, error, "%" PRIu32, job->codes[labels->numbers[at]])
                                : rowfit_output_write(job->output, label.data, label.size, error);
    }
    return status;
}

static rowfit_status write_cells(const writer *job, size_t row, rowfit_vector cells, rowfit_error *error)
{
    const rowfit_matrix *matrix = job->matrix;
    rowfit_output *output = job->output;
    bool is_bare = matrix->labels.count > 0 && !rowfit_matrix_label(matrix, row, 0).data;
    rowfit_status status = ROWFIT_OK;
    size_t base = matrix->numbering != RF_LIBSVM_FROM_0, columns = matrix->numbers.columns;
    /* The first row states the first and the last column even where they are zero, so that the shape survives. */
    bool has_first = cells.count > 0 && rf_vector_index(cells, 0) == 0 && cells.values[0] != 0;
    bool has_last =
        cells.count > 0 && rf_vector_index(cells, cells.count - 1) + 1 == columns && cells.values[cells.count - 1] != 0;
    if (row == 0 && base == 0 && !has_first && columns > 1)
        status = rf_print(output, error, " 0:0");
    for (size_t i = 0; i < cells.count && status == ROWFIT_OK; i++)
        if (cells.values[i] != 0)
            status = rf_print(output, error, " %zu:" RF_EXACT_FLOAT, rf_vector_index(cells, i) + base, cells.values[i]);
    if (status == ROWFIT_OK && row == 0 && !has_last && columns > 0)
        status = rf_print(output, error, " %zu:0", columns - 1 + base);
    else if (status == ROWFIT_OK && is_bare && rf_count_nonzeros(cells.values, cells.count) == 0)
        status = rf_print(output, error, " %zu:0", base); /* A blank line would be no row. */
    return status;
}

/* The text of the row's labels, and its name. */
static rowfit_status write_comment(const writer *job, size_t row, rowfit_error *error)
{
    const rf_words *labels = &job->matrix->labels;
    const rf_range own = job->codes ? labels_of(labels, row) : (rf_range){0};
    const bool has_labels = own.begin < own.end;
    rowfit_status status = has_labels ? rf_print(job->output, error, " # " RF_LIBSVM_LABELS) : ROWFIT_OK;
    for (size_t at = own.begin; at < own.end && status == ROWFIT_OK; at++) {
        status = rf_print(job->output, error, " %" PRIu32 "=", job->codes[labels->numbers[at]]);
        if (status == ROWFIT_OK)
            status = write_word(job->output, rf_strings_at(&labels->strings, labels->numbers[at]), error);
    }
    if (status != ROWFIT_OK || job->matrix->row_names.count == 0)
        return status;
    status = rf_print(job->output, error, "%s id ", has_labels ? "" : " #");
    return status == ROWFIT_OK ? write_word(job->output, rf_list_at(&job->matrix->row_names, row), error) : status;
}

static rowfit_status write_row(const writer *job, size_t row, rowfit_vector cells, rowfit_error *error)
{
    rowfit_status status = write_labels(job, row, error);
    if (status == ROWFIT_OK)
        status = write_cells(job, row, cells, error);
    if (status == ROWFIT_OK)
        status = write_comment(job, row, error);
    return status == ROWFIT_OK ? rowfit_output_write(job->output, "\n", 1, error) : status;
}

rowfit_status rf_libsvm_write(const rowfit_context *context, const rowfit_matrix *matrix, rowfit_output *output,
                              rowfit_error *error)
{
    writer job = {matrix, output, NULL};
    rf_row_buffer buffer;
    rowfit_status status = rf_row_buffer_create(&buffer, &matrix->numbers, 1, 1, error);
    if (status == ROWFIT_OK)
        status = encode_labels(&job, error);
    for (size_t row = 0; row < matrix->numbers.rows && status == ROWFIT_OK; row++)
        status = rf_is_cancelled(context)
                     ? rf_cancelled(error)
                     : write_row(&job, row, rf_array_read(&matrix->numbers, row, buffer.values), error);
    rf_row_buffer_release(&buffer);
    free(job.codes);
    return status;
}
