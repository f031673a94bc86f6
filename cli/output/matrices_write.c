#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/matrices.h"

/* A table spells out every zero, so it is for matrices of moderate width. */
enum { WIDEST_TABLE = 1 << 24 };

void echo_blank_lines(row_writer *rows, const rowfit_matrix *matrix, uint64_t row)
{
    for (uint64_t left = rowfit_matrix_blank_lines(matrix, row); left > 0; left--)
        rows_end(rows);
}

/* Nothing stands above the rows' names: that is how a reader knows them, even if they are numbers. */
static void write_header(row_writer *rows, const rowfit_matrix *matrix, bool names_rows, const char *prefix,
                         const char *labels)
{
    if (names_rows)
        rows_text(rows, (rowfit_text){"", 0});
    for (uint64_t column = 0; column < rowfit_matrix_columns(matrix); column++) {
        char number[48];
        rowfit_text name = rowfit_list_at(rowfit_matrix_column_names(matrix), column);
        snprintf(number, sizeof number, "%s%" PRIu64, prefix, column + rowfit_matrix_index_base(matrix));
        rows_text(rows, name.data ? name : (rowfit_text){number, strlen(number)});
    }
    if (labels)
        rows_text(rows, (rowfit_text){labels, strlen(labels)});
    rows_end(rows);
}

/* A header of years would read back as data, unless a column of row numbers stands under an empty name. */
static bool has_numbers_for_names(const rowfit_matrix *matrix)
{
    const rowfit_list *names = rowfit_matrix_column_names(matrix);
    for (uint64_t column = 0; column < rowfit_list_count(names); column++) {
        rowfit_text name = rowfit_list_at(names, column);
        for (size_t i = 0; i < name.size; i++)
            if (!strchr("0123456789+-.,", name.data[i]))
                return false;
    }
    return names != NULL;
}

static void write_json_labels(row_writer *rows, const rowfit_matrix *matrix, uint64_t row)
{
    rowfit_text label;
    rows_begin_list(rows);
    for (size_t i = 0; (label = rowfit_matrix_label(matrix, row, i)).data; i++)
        rows_text(rows, label);
}

/* `labels` is the heading of their column, or NULL for none. */
static void write_table(session *run, const rowfit_matrix *matrix, const char *path, const char *prefix,
                        const char *labels)
{
    const char *const keys[] = {"id", "values", labels ? "labels" : NULL, NULL};
    const rowfit_list *names = rowfit_matrix_row_names(matrix);
    uint64_t count = rowfit_matrix_rows(matrix), columns = rowfit_matrix_columns(matrix);
    row_writer rows = {0};
    float *values = NULL;
    bool writing =
        (columns <= WIDEST_TABLE ||
         fail(run, ROWFIT_E_LIMIT, "a table may have at most %d columns; write .npz, .mtx or .svm", WIDEST_TABLE)) &&
        ((values = calloc(columns + 1, sizeof *values)) || out_of_memory(run)) &&
        rows_open(&rows, run, path,
                  !run->json ? NULL
                  : names    ? keys
                             : keys + 1);
    rows.digits = EXACT_DIGITS;
    bool has_header = rows.style == AS_CSV || (rows.style == AS_TSV && has_extension(path, ".tsv") &&
                                               (names || labels || rowfit_matrix_column_names(matrix)));
    bool numbers_rows = has_header && !names && has_numbers_for_names(matrix);
    if (writing && has_header)
        write_header(&rows, matrix, names || numbers_rows, prefix, labels);
    if (writing && labels && !run->json)
        warn_of_several_labels(matrix);
    for (uint64_t row = 0; writing && values && row < count; row++) {
        rowfit_matrix_get_row(matrix, row, values, NULL);
        echo_blank_lines(&rows, matrix, row);
        if (names)
            rows_text(&rows, rowfit_list_at(names, row));
        if (numbers_rows)
            rows_integer(&rows, row);
        rows_begin_list(&rows);
        for (size_t column = 0; column < columns; column++)
            rows_real(&rows, values[column]);
        if (labels && run->json)
            write_json_labels(&rows, matrix, row);
        writing = (!labels || run->json || write_labels(&rows, matrix, row)) && rows_end(&rows);
    }
    if (writing)
        echo_blank_lines(&rows, matrix, count);
    rows_close(&rows);
    free(values);
}

static const struct {
    const char *extension;
    int64_t format;
} formats[] = {
    {".npy", ROWFIT_FORMAT_NPY},    {".npz", ROWFIT_FORMAT_NPZ},       {".mtx", ROWFIT_FORMAT_MTX},
    {".svm", ROWFIT_FORMAT_LIBSVM}, {".libsvm", ROWFIT_FORMAT_LIBSVM},
};

const char *matrix_extension(const char *path)
{
    for (size_t i = 0; i < COUNT(formats); i++)
        if (has_extension(path, formats[i].extension))
            return formats[i].extension;
    return has_extension(path, ".xlsx") ? ".xlsx" : NULL;
}

static void write_any(session *run, const rowfit_matrix *matrix, const char *path, const char *prefix,
                      const char *labels)
{
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (has_extension(path, formats[i].extension)) {
            rowfit_matrix_save(run->context, matrix, path, formats[i].format, &run->error);
            return;
        }
    }
    if (has_extension(path, ".xlsx"))
        fail(run, ROWFIT_E_OPTION, "a matrix is written as .npy, .npz, .mtx, .svm, .csv or text, not as .xlsx");
    else if (has_extension(path, ".rowfit") && rowfit_matrix_storage(matrix) == ROWFIT_EMBEDDED)
        rowfit_embedded_save(run->context, matrix, path, &run->error);
    else
        write_table(run, matrix, path, prefix, labels);
}

void write_matrix(session *run, const rowfit_matrix *matrix, const char *path, const char *prefix)
{
    write_any(run, matrix, path, prefix, NULL);
}

void write_data(session *run, const rowfit_matrix *matrix, const char *path, const rowfit_input_options *input,
                const char *labels)
{
    const label_heading heading = label_heading_of(matrix, input->label_column, labels);
    write_any(run, matrix, path, "f", *heading.text ? heading.text : NULL);
    bool has_only_cells = has_extension(path, ".npy") || has_extension(path, ".npz") || has_extension(path, ".mtx");
    if (run->error.status == ROWFIT_OK && *heading.text && has_only_cells)
        fprintf(stderr, "rowfit: warning: %s has no room for the labels; 'rowfit export DATA labels' writes them\n",
                matrix_extension(path));
}
