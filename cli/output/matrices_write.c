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

static bool open_table(matrix_writer *own, const rowfit_matrix *first)
{
    static const char *const keys[][4] = {{"id", "values"}, {"id", "values", "labels"}};
    session *run = own->run;
    const uint64_t columns = rowfit_matrix_columns(first);
    if (has_extension(own->path, ".xlsx"))
        return fail(run, ROWFIT_E_OPTION, "a matrix is written as .npy, .npz, .mtx, .svm, .csv or text, not as .xlsx");
    if (columns > WIDEST_TABLE)
        return fail(run, ROWFIT_E_LIMIT, "a table may have at most %d columns; write .npz, .mtx or .svm", WIDEST_TABLE);
    if (!(own->values = calloc(columns + 1, sizeof *own->values)))
        return out_of_memory(run);
    own->has_names = rowfit_matrix_row_names(first) != NULL;
    const bool has_keys = writes_objects(run, own->path);
    if (!rows_open(&own->rows, run, own->path, has_keys ? keys[own->labels != NULL] + !own->has_names : NULL))
        return false;

    own->rows.digits = EXACT_DIGITS;
    const bool has_header =
        own->rows.style == AS_CSV || (own->rows.style == AS_TSV && has_extension(own->path, ".tsv") &&
                                      (own->has_names || own->labels || rowfit_matrix_column_names(first)));
    own->numbers_rows = has_header && !own->has_names && has_numbers_for_names(first);
    if (has_header)
        write_header(&own->rows, first, own->has_names || own->numbers_rows, own->prefix, own->labels);
    if (own->labels && !has_keys)
        warn_of_several_labels(first);
    return true;
}

static bool write_row(matrix_writer *own, const rowfit_matrix *block, uint64_t row)
{
    row_writer *rows = &own->rows;
    rowfit_matrix_get_row(block, row, own->values, NULL);
    if (own->has_names)
        rows_text(rows, rowfit_list_at(rowfit_matrix_row_names(block), row));
    if (own->numbers_rows)
        rows_unsigned(rows, own->count++);
    rows_begin_list(rows);
    for (size_t column = 0, columns = rowfit_matrix_columns(block); column < columns; column++)
        rows_real(rows, own->values[column]);
    if (own->labels && rows->style == AS_JSON)
        write_json_labels(rows, block, row);
    return (!own->labels || rows->style == AS_JSON || write_labels(rows, block, row)) && rows_end(rows);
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

bool matrix_writer_add(matrix_writer *writer, const rowfit_matrix *block)
{
    session *run = writer->run;
    for (size_t i = 0; i < COUNT(formats) && !writer->file; i++)
        if (has_extension(writer->path, formats[i].extension) &&
            rowfit_matrix_writer_open(run->context, writer->path, formats[i].format, &writer->file, &run->error) !=
                ROWFIT_OK)
            return false;
    if (writer->file)
        return rowfit_matrix_writer_add(writer->file, block, &run->error) == ROWFIT_OK;

    bool writing = writer->values || open_table(writer, block);
    for (uint64_t row = 0, count = rowfit_matrix_rows(block); writing && row <= count; row++) {
        echo_blank_lines(&writer->rows, block, row);
        writing = row == count || write_row(writer, block, row);
    }
    return writing && rows_flush(&writer->rows);
}

void matrix_writer_close(matrix_writer *writer)
{
    if (writer->file && writer->run->error.status == ROWFIT_OK)
        rowfit_matrix_writer_commit(writer->file, &writer->run->error);
    rowfit_matrix_writer_free(writer->file);
    rows_close(&writer->rows);
    free(writer->values);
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
    matrix_writer table = {run, path, prefix, .labels = labels};
    if (has_extension(path, ".rowfit") && rowfit_matrix_storage(matrix) == ROWFIT_EMBEDDED)
        rowfit_embedded_save(run->context, matrix, path, &run->error);
    else
        matrix_writer_add(&table, matrix);
    matrix_writer_close(&table);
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
