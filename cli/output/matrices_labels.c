/* The labels of a matrix's rows as a column of text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/matrices.h"

static bool has_several_labels(const rowfit_matrix *matrix)
{
    for (uint64_t row = 0; row < rowfit_matrix_rows(matrix); row++)
        if (rowfit_matrix_label(matrix, row, 1).data)
            return true;
    return false;
}

void warn_of_several_labels(const rowfit_matrix *matrix)
{
    if (has_several_labels(matrix))
        fputs("rowfit: warning: the labels of a row are joined by commas, and would read back as one; .svm keeps "
              "them apart\n",
              stderr);
}

bool write_labels(row_writer *rows, const rowfit_matrix *matrix, uint64_t row)
{
    rowfit_text label;
    size_t size = 0;
    for (size_t i = 0; (label = rowfit_matrix_label(matrix, row, i)).data; i++)
        size += label.size + 1;
    char *joined = malloc(size + 1), *end = joined;
    if (!joined)
        return out_of_memory(rows->run);
    for (size_t i = 0; (label = rowfit_matrix_label(matrix, row, i)).data; i++) {
        memcpy(end, label.data, label.size);
        end += label.size;
        *end++ = ',';
    }
    rows_text(rows, (rowfit_text){joined, size > 0 ? size - 1 : 0});
    free(joined);
    return true;
}

static bool is_column_name(const rowfit_matrix *matrix, const char *name)
{
    const rowfit_list *names = rowfit_matrix_column_names(matrix);
    for (uint64_t column = 0; column < rowfit_list_count(names); column++) {
        rowfit_text own = rowfit_list_at(names, column);
        if (own.size == strlen(name) && memcmp(own.data, name, own.size) == 0)
            return true;
    }
    return false;
}

label_heading label_heading_of(const rowfit_matrix *matrix, const char *flag, const char *file)
{
    label_heading heading = {""};
    rowfit_text first = rowfit_matrix_label(matrix, 0, 0);
    /* LIBSVM has a 0 on every row of data that has no labels. */
    bool are_fillers = !flag && !file && rowfit_matrix_labels(matrix) == 1 && first.size == 1 && *first.data == '0';
    if (rowfit_matrix_labels(matrix) == 0 || are_fillers)
        return heading;
    bool is_named = flag && flag[strspn(flag, "0123456789")] && strlen(flag) < sizeof heading.text;
    snprintf(heading.text, sizeof heading.text, "%s", is_named ? flag : "label");
    for (size_t number = 2; is_column_name(matrix, heading.text); number++)
        snprintf(heading.text, sizeof heading.text, "label%zu", number);
    return heading;
}
