#include "commands/biclusters.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/matrices.h"

typedef struct {
    uint32_t index;
    float score;
} member;

static int strongest_first(const void *first, const void *second)
{
    const member *a = first, *b = second;
    return fabsf(a->score) != fabsf(b->score) ? (fabsf(a->score) < fabsf(b->score) ? 1 : -1)
           : a->index < b->index              ? -1
                                              : 1;
}

static bool write_members(row_writer *rows, const rowfit_matrix *side, uint64_t bicluster, const char *kind)
{
    const rowfit_vector own = rowfit_matrix_row(side, bicluster);
    member *members = calloc(own.count, sizeof *members);
    if (!members)
        return out_of_memory(rows->run);
    for (size_t i = 0; i < own.count; i++)
        members[i] = (member){own.indices[i], own.values[i]};
    qsort(members, own.count, sizeof *members, strongest_first);
    bool writing = true;
    for (size_t i = 0; i < own.count && writing; i++) {
        char number[32];
        rowfit_text name = rowfit_list_at(rowfit_matrix_column_names(side), members[i].index);
        snprintf(number, sizeof number, "%" PRIu64, members[i].index + rowfit_matrix_index_base(side));
        rows_unsigned(rows, bicluster);
        rows_text(rows, (rowfit_text){kind, strlen(kind)});
        rows_text(rows, name.data ? name : (rowfit_text){number, strlen(number)});
        rows_real(rows, members[i].score);
        writing = rows_end(rows);
    }
    free(members);
    return writing;
}

void write_biclusters(session *run, const rowfit_matrix *rows, const rowfit_matrix *columns, const char *noun,
                      const char *path)
{
    const char *const keys[] = {noun, "kind", "name", "score", NULL};
    row_writer out = {0};
    bool writing = rows_open(&out, run, path, keys);
    for (uint64_t i = 0; writing && i < rowfit_matrix_rows(rows); i++)
        if (rowfit_matrix_row(rows, i).count > 0 && rowfit_matrix_row(columns, i).count > 0)
            writing = write_members(&out, rows, i, "row") && write_members(&out, columns, i, "column");
    rows_close(&out);
}

void command_biclusters(session *run)
{
    const char *output, *device;
    rowfit_bicluster_options options;
    rowfit_input_options input;
    const flag_group groups[] = {
        {"Biclusters", rowfit_bicluster_option_table(), &options},
        {NULL, &output_flag_table, &output},
        {NULL, &device_flag_table, &device},
        {"Input", rowfit_input_option_table(), &input},
    };
    const command_spec spec = {
        .name = "biclusters",
        .usage = "MODEL DATA...",
        .about = "Lists the rows and the columns of each unit of an RFN, strongest first: the unit, row or column, its "
                 "name\n"
                 "or number, and its code or weight.",
        .example = "rowfit biclusters genes.rowfit genes.tsv -o biclusters.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_matrices,
    };
    rowfit_model *model = NULL;
    rowfit_matrix *matrix = NULL, *rows = NULL, *columns = NULL;
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && load_model(run, &input, &model) &&
        (rowfit_rfn_units(model) > 0 ||
         fail(run, ROWFIT_E_INPUT, "this needs a model of kind rfn, not %s", rowfit_model_kind(model))) &&
        rowfit_matrix_read_for_model(run->context, model, run->arguments + 1, run->argument_count - 1, &input, &matrix,
                                     &run->error) == ROWFIT_OK &&
        rowfit_rfn_biclusters(run->context, device, model, matrix, &options, &rows, &columns, &run->error) == ROWFIT_OK)
        write_biclusters(run, rows, columns, "unit", output);
    rowfit_matrix_free(rows);
    rowfit_matrix_free(columns);
    rowfit_matrix_free(matrix);
    rowfit_model_free(model);
}
