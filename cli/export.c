#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "results.h"

enum { EXACT_DIGITS = 9, COLUMN_NAME_SIZE = 24 };

typedef struct {
    int64_t wanted;
} ids_flag;

static const rowfit_option ids_rows[] = {
    {.name = "ids", .type = ROWFIT_OPTION_FLAG, .help = "start each row of text with its user's or item's id"},
    {0},
};

static const rowfit_option_table ids_table = {ids_rows, &(const ids_flag){0}, sizeof(ids_flag)};

static void write_cell(row_writer *rows, const rowfit_tensor *tensor, size_t row, size_t column)
{
    const void *start = (const char *)tensor->data + row * tensor->row_bytes;
    switch (tensor->dtype) {
    case ROWFIT_STRINGS:
        rows_text(rows, (rowfit_text){(const char *)tensor->data + tensor->offsets[row],
                                      tensor->offsets[row + 1] - tensor->offsets[row]});
        break;
    case ROWFIT_F32:
        rows_real(rows, ((const float *)start)[column]);
        break;
    case ROWFIT_U64:
        rows_integer(rows, ((const uint64_t *)start)[column]);
        break;
    case ROWFIT_U32:
        rows_integer(rows, ((const uint32_t *)start)[column]);
        break;
    case ROWFIT_U8:
        rows_integer(rows, ((const uint8_t *)start)[column]);
        break;
    }
}

static void write_text(session *run, const rowfit_tensor *tensor, const rowfit_tensor *ids, const char *path)
{
    size_t width = tensor->shape[1];
    char(*numbers)[COLUMN_NAME_SIZE] = calloc(width, sizeof *numbers);
    const char **columns = calloc(width + 2, sizeof *columns);
    row_writer rows = {0};
    if (!numbers || !columns) {
        out_of_memory(run);
    } else {
        columns[0] = "id";
        for (size_t column = 0; column < width; column++) {
            snprintf(numbers[column], sizeof *numbers, "f%zu", column + 1);
            columns[column + 1] = tensor->dimensions == 2 ? numbers[column] : tensor->name;
        }
        bool writing = rows_open(&rows, run, path, ids ? columns : columns + 1);
        rows.digits = EXACT_DIGITS;
        for (size_t row = 0; writing && row < tensor->shape[0]; row++) {
            if (ids)
                write_cell(&rows, ids, row, 0);
            for (size_t column = 0; column < width; column++)
                write_cell(&rows, tensor, row, column);
            writing = rows_end(&rows);
        }
    }
    rows_close(&rows);
    free(numbers);
    free(columns);
}

static void export_tensor(session *run, const rowfit_model *model, const char *path, bool with_ids)
{
    static const char *const not_text[] = {".npz", ".mtx", ".svm", ".xlsx"};
    const rowfit_tensor *tensor = run->argument_count > 1 ? rowfit_model_tensor(model, run->arguments[1]) : NULL;
    if (!tensor) {
        char names[384] = "";
        for (size_t i = 0, used = 0; (tensor = rowfit_model_tensor_at(model, i)); i++, used = strlen(names))
            snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", tensor->name);
        fail(run, ROWFIT_E_OPTION, "name one of this model's tensors: %s", names);
        return;
    }
    for (size_t i = 0; i < COUNT(not_text); i++) {
        if (has_extension(path, not_text[i])) {
            fail(run, ROWFIT_E_OPTION, "a tensor is exported as .npy, .csv or text, not as %s", not_text[i]);
            return;
        }
    }
    if (with_ids && (!tensor->row_names || has_extension(path, ".npy")))
        fail(run, ROWFIT_E_OPTION, "--ids needs text output, and a tensor with a row for each user or item");
    else if (has_extension(path, ".npy"))
        rowfit_tensor_save_npy(tensor, path, &run->error);
    else
        write_text(run, tensor, with_ids ? rowfit_model_tensor(model, tensor->row_names) : NULL, path);
}

void command_export(session *run)
{
    output_flag output;
    ids_flag ids;
    const flag_group groups[] = {
        {"Output", &output_flag_table, &output},
        {NULL, &ids_table, &ids},
    };
    const command_spec spec = {
        .name = "export",
        .usage = "MODEL TENSOR -o OUT",
        .about = "Writes one of a model's tensors as .npy, .csv or tab-separated text. 'rowfit inspect' lists them.",
        .example = "rowfit export movies.rowfit item_factors -o items.npy",
        .fewest_arguments = 1,
        .most_arguments = 2,
        .groups = groups,
        .group_count = COUNT(groups),
    };
    rowfit_model *model = NULL;
    if (session_start(run, &spec) && check_output(run, output.path, NULL, 0) && load_model(run, &model))
        export_tensor(run, model, output.path, ids.wanted);
    rowfit_model_free(model);
}
