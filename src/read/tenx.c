#include "read/tenx.h"

#include <stdio.h>

#include "formats/mtx.h"
#include "io/lines.h"
#include "read/list.h"

enum { FIELD_ID, FIELD_SYMBOL, FIELD_TYPE };

/* Empty if the line has fewer. */
static rowfit_text field_of(rowfit_text line, size_t index)
{
    for (; index > 0 && line.size > 0; index--)
        rf_lines_take(&line, '\t');
    return line.size > 0 ? rf_lines_take(&line, '\t') : line;
}

/* Reads a line for each of the matrix's `count` rows or columns. */
static rowfit_status read_lines(const rowfit_context *context, const char *path, size_t count, const char *side,
                                rowfit_list *lines, rowfit_error *error)
{
    rf_source source;
    rowfit_status status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = rf_list_read(context, &source, lines, error);
    if (status == ROWFIT_OK && lines->count != count)
        status = rf_fail_at(error, ROWFIT_E_INPUT, source.name.text, 0, "has %s, but the matrix beside it has %s",
                            rf_show_count(lines->count, "name").text, rf_show_count(count, side).text);
    rf_source_close(&source);
    return status;
}

/* Marks the genes or, if there is none, all features. Returns how many it marked. */
static size_t mark_genes(const rowfit_list *features, bool *is_kept)
{
    size_t genes = 0;
    for (size_t i = 0; i < features->count; i++) {
        is_kept[i] = rf_text_equals(field_of(rf_list_at(features, i), FIELD_TYPE), rf_text("Gene Expression"));
        genes += is_kept[i];
    }
    for (size_t i = 0; i < features->count && genes == 0; i++)
        is_kept[i] = true;
    return genes > 0 ? genes : features->count;
}

/* Adds SYMBOL-N, for the next N that makes a new name. */
static rowfit_status add_numbered(rowfit_text symbol, size_t *suffix, rf_strings *taken, rowfit_list *names,
                                  rowfit_error *error)
{
    enum { SUFFIX_BYTES = 24 };
    char *name = rf_alloc(symbol.size + SUFFIX_BYTES, 1);
    if (!name)
        return rf_out_of_memory(error);
    memcpy(name, symbol.data, symbol.size);
    rowfit_text text = {name, 0};
    do
        text.size = symbol.size + (size_t)snprintf(name + symbol.size, SUFFIX_BYTES, "-%zu", (*suffix)++);
    while (rf_strings_find(taken, text) != RF_ABSENT);
    rowfit_status status = rf_strings_add(taken, text, &(uint32_t){0}, error);
    if (status == ROWFIT_OK)
        status = rf_list_add(names, text, error);
    free(name);
    return status;
}

/* A model matches columns by name, so the repeats of a symbol become SYMBOL-1, SYMBOL-2 and so on. */
static rowfit_status make_unique(const rowfit_list *symbols, rowfit_list *names, rowfit_error *error)
{
    rf_strings taken = {0};
    size_t *suffixes = rf_alloc(symbols->count, sizeof *suffixes); /* The next of each symbol, once it has been seen. */
    rowfit_status status = suffixes ? rf_list_number(symbols, &taken, error) : rf_out_of_memory(error);
    for (size_t i = 0; i < symbols->count && status == ROWFIT_OK; i++) {
        const rowfit_text symbol = rf_list_at(symbols, i);
        size_t *suffix = suffixes + rf_strings_find(&taken, symbol);
        status = *suffix > 0 ? add_numbered(symbol, suffix, &taken, names, error) : rf_list_add(names, symbol, error);
        *suffix = RF_MAX(*suffix, 1);
    }
    rf_strings_release(&taken);
    free(suffixes);
    return status;
}

/* Names the matrix's rows, which are still the features, and drops those that are no genes. */
static rowfit_status keep_genes(const rowfit_context *context, const rowfit_list *features, rowfit_matrix *matrix,
                                rowfit_error *error)
{
    enum { NAMING_BYTES = 64 }; /* For each feature, besides its text. */
    const double bytes = 2.0 * (double)rf_array_memory(&matrix->numbers) + 3.0 * (double)rf_list_memory(features) +
                         (double)features->count * NAMING_BYTES;
    rowfit_status status = rf_memory_check(context, bytes, "reading the matrix", error);
    if (status != ROWFIT_OK)
        return status;
    bool *is_kept = rf_alloc(features->count, sizeof *is_kept);
    if (!is_kept)
        return rf_out_of_memory(error);
    if (mark_genes(features, is_kept) < features->count) {
        rf_array all = matrix->numbers;
        status = rf_array_choose(&all, (rf_row_choice){.range = {0, all.rows}, .marks = is_kept, .wanted = true},
                                 &matrix->numbers, error);
        rf_array_release(&all);
    }
    rowfit_list symbols = {0};
    for (size_t i = 0; i < features->count && status == ROWFIT_OK; i++) {
        const rowfit_text line = rf_list_at(features, i), symbol = field_of(line, FIELD_SYMBOL);
        if (is_kept[i])
            status = rf_list_add(&symbols, symbol.size > 0 ? symbol : field_of(line, FIELD_ID), error);
    }
    if (status == ROWFIT_OK)
        status = make_unique(&symbols, &matrix->row_names, error);
    rf_list_release(&symbols);
    free(is_kept);
    return status;
}

static rowfit_status name_and_transpose(const rowfit_context *context, const rowfit_list *features,
                                        const rowfit_list *barcodes, rowfit_matrix *matrix, rowfit_error *error)
{
    rowfit_status status = keep_genes(context, features, matrix, error);
    for (size_t i = 0; i < barcodes->count && status == ROWFIT_OK; i++)
        status = rf_list_add(&matrix->column_names, field_of(rf_list_at(barcodes, i), FIELD_ID), error);
    matrix->numbering = RF_FROM_0;
    return status == ROWFIT_OK ? rf_matrix_transpose(matrix, context, error) : status;
}

rowfit_status rf_tenx_read(const rowfit_context *context, const rf_file *file, rf_source *source, rowfit_matrix *matrix,
                           rowfit_error *error)
{
    rowfit_list features = {0}, barcodes = {0};
    rowfit_status status = rf_mtx_read(context, source, matrix, error);
    if (status == ROWFIT_OK)
        status = read_lines(context, file->features, matrix->numbers.rows, "row", &features, error);
    if (status == ROWFIT_OK)
        status = read_lines(context, file->barcodes, matrix->numbers.columns, "column", &barcodes, error);
    if (status == ROWFIT_OK && (status = name_and_transpose(context, &features, &barcodes, matrix, error)) != ROWFIT_OK)
        rf_error_locate(error, source->name.text, 0);
    if (status == ROWFIT_OK && source->window.from == 0) /* Processes add up their counts. */
        rf_warn_count(context, rf_show_path(file->features).text, "left out ", features.count - matrix->numbers.columns,
                      "feature", " of other types than Gene Expression");
    rf_list_release(&features);
    rf_list_release(&barcodes);
    return status;
}
