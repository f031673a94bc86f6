#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/matrices.h"

enum { COLUMN_NAME_SIZE = 24 };

static const rowfit_option_table ids_table =
    BARE_FLAG(.name = "ids", .help = "start each row of text with its user, item or term");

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
        rows_unsigned(rows, ((const uint64_t *)start)[column]);
        break;
    case ROWFIT_U32:
        rows_unsigned(rows, ((const uint32_t *)start)[column]);
        break;
    case ROWFIT_U8:
        rows_unsigned(rows, ((const uint8_t *)start)[column]);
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
    const rowfit_tensor *tensor = run->argument_count > 1 ? rowfit_model_tensor(model, run->arguments[1]) : NULL;
    if (!tensor) {
        char names[384] = "";
        const char *matrix_name = rowfit_model_matrix_name(model);
        if (matrix_name && !rowfit_model_tensor(model, matrix_name))
            snprintf(names, sizeof names, "%s", matrix_name);
        for (size_t i = 0, used = strlen(names); (tensor = rowfit_model_tensor_at(model, i)); i++, used = strlen(names))
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", tensor->name);
        fail(run, ROWFIT_E_OPTION, "name one of this model's tensors: %s", names);
        return;
    }
    if (matrix_extension(path) && !has_extension(path, ".npy"))
        fail(run, ROWFIT_E_OPTION, "a tensor is exported as .npy, .csv or text, not as %s", matrix_extension(path));
    else if (with_ids && (!tensor->row_names || has_extension(path, ".npy")))
        fail(run, ROWFIT_E_OPTION, "--ids needs text output, and a tensor with a row for each user, item or term");
    else if (has_extension(path, ".npy"))
        rowfit_tensor_save_npy(tensor, path, &run->error);
    else
        write_text(run, tensor, with_ids ? rowfit_model_tensor(model, tensor->row_names) : NULL, path);
}

static void export_model(session *run, const char *path, bool with_ids)
{
    rowfit_model *model = NULL;
    rowfit_matrix *matrix = NULL;
    if (!load_model(run, NULL, &model))
        return;
    const char *matrix_name = rowfit_model_matrix_name(model);
    if (!matrix_name || with_ids || (run->argument_count > 1 && strcmp(run->arguments[1], matrix_name) != 0))
        export_tensor(run, model, path, with_ids);
    else if (rowfit_model_matrix(run->context, model, &matrix, &run->error) == ROWFIT_OK)
        write_matrix(run, matrix, path, "f");
    rowfit_matrix_free(matrix);
    rowfit_model_free(model);
}

/* Writes what the binary formats have no room for, one a line. */
static void export_list(session *run, const rowfit_matrix *matrix, const char *part, const char *path)
{
    bool of_columns = strcmp(part, "column_names") == 0, of_labels = strcmp(part, "labels") == 0;
    const rowfit_list *names = of_columns ? rowfit_matrix_column_names(matrix) : rowfit_matrix_row_names(matrix);
    uint64_t count = of_labels ? rowfit_matrix_rows(matrix) : rowfit_list_count(names);
    bool has_header =
        !of_columns || writes_objects(run, path); /* --names would take one for the first column's name. */
    row_writer rows = {0};
    bool writing =
        ((of_labels ? rowfit_matrix_labels(matrix) : count) > 0 ||
         fail(run, ROWFIT_E_INPUT, "the data has no %s", part)) &&
        (!matrix_extension(path) || fail(run, ROWFIT_E_OPTION, "%s are text; export them as .txt or .csv", part)) &&
        rows_open(&rows, run, path, has_header ? (const char *const[]){part, NULL} : NULL);
    if (writing && of_labels)
        warn_of_several_labels(matrix);
    for (uint64_t i = 0; writing && i < count; i++) {
        if (!of_labels)
            rows_text(&rows, rowfit_list_at(names, i));
        writing = (!of_labels || write_labels(&rows, matrix, i)) && rows_end(&rows);
    }
    rows_close(&rows);
}

static bool is_part(const char *word)
{
    return strcmp(word, "row_names") == 0 || strcmp(word, "column_names") == 0 || strcmp(word, "labels") == 0;
}

static void export_data(session *run, const rowfit_input_options *input, const rowfit_feature_options *features,
                        const char *labels, const char *path)
{
    const char *last = run->arguments[run->argument_count - 1];
    bool has_part = run->argument_count > 1 && is_part(last);
    rowfit_matrix *matrix = NULL;
    if (read_matrix(run, run->arguments, run->argument_count - has_part, input, ROWFIT_ANY_CONTENT, labels, &matrix) &&
        make_features(run, features, true, &matrix)) {
        if (has_part)
            export_list(run, matrix, last, path);
        else
            write_data(run, matrix, path, input, labels);
    }
    rowfit_matrix_free(matrix);
}

/* A pipe cannot be looked into. It is a model if the next word is no file, but a tensor's name. */
static bool starts_with_model(const session *run)
{
    struct stat about;
    const char *first = run->arguments[0], *second = run->arguments[1];
    if (rowfit_path_is_model(first))
        return true;
    return run->argument_count == 2 && !is_part(second) && stat(second, &about) != 0 && !strpbrk(second, "./-");
}

void command_export(session *run)
{
    const char *output, *labels;
    int64_t ids;
    rowfit_input_options input;
    rowfit_feature_options features;
    const flag_group groups[] = {
        {"Output", &output_flag_table, &output},
        {NULL, &ids_table, &ids},
        {"Input", rowfit_input_option_table(), &input},
        {NULL, &labels_flag_table, &labels},
        {"Features", rowfit_feature_option_table(), &features},
    };
    const command_spec spec = {
        .name = "export",
        .usage = "MODEL [TENSOR] -o OUT\n       rowfit export DATA... [row_names|column_names|labels] -o OUT",
        .about = "Writes one of a model's tensors as .npy, .csv or tab-separated text; 'rowfit inspect' lists them.\n"
                 "Centroids, weights, a matrix, and documents as TF-IDF may also be written as .npz, .mtx or .svm.",
        .example = "rowfit export movies.rowfit item_factors -o items.npy",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_matrices,
    };
    if (!session_start(run, &spec) || !check_output(run, output, (const char *const[]){labels, features.stop_words}, 2))
        return;
    if (!starts_with_model(run))
        export_data(run, &input, &features, labels, output);
    else if (run->argument_count > 2)
        fail(run, ROWFIT_E_OPTION, "too many arguments; export one tensor at a time");
    else
        export_model(run, output, ids);
}
