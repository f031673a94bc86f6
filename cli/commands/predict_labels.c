#include <stdio.h>
#include <stdlib.h>

#include "commands/matrices.h"
#include "commands/predict.h"

enum { NAME_SIZE = 32 };

typedef struct {
    session *run;
    const rowfit_model *model;
    const char *path;
    size_t top;
    bool is_list, with_scores, with_ids;
    const char **columns;
    char (*names)[NAME_SIZE];
    row_writer rows;
} labeller;

/* The first rows show whether there are ids. */
static bool open_output(labeller *own, const rowfit_matrix *first)
{
    size_t width = own->with_scores ? 2 : 1, count = own->run->json ? width : own->top * width;
    own->with_ids = rowfit_matrix_row_names(first) != NULL;
    own->columns = calloc(count + 2, sizeof *own->columns);
    own->names = calloc(count, sizeof *own->names);
    if (!own->columns || !own->names)
        return out_of_memory(own->run);
    own->columns[0] = "id";
    for (size_t i = 0; i < count; i++) {
        const char *name = i % width ? "score" : "label";
        if (own->is_list && !own->run->json)
            snprintf(own->names[i], NAME_SIZE, "%s%zu", name, i / width + 1);
        else
            snprintf(own->names[i], NAME_SIZE, "%s%s", name, own->is_list ? "s" : "");
        own->columns[i + 1] = own->names[i];
    }
    return rows_open(&own->rows, own->run, own->path, own->columns + !own->with_ids);
}

/* In JSON the labels and the scores are two lists; elsewhere they take turns. */
static void write_answers(labeller *own, const uint32_t *labels, const float *scores)
{
    bool in_lists = own->is_list && own->run->json;
    if (in_lists)
        rows_begin_list(&own->rows);
    for (size_t i = 0; i < own->top; i++) {
        rows_text(&own->rows, rowfit_perceptron_label(own->model, labels[i]));
        if (own->with_scores && !in_lists)
            rows_real(&own->rows, scores[i]);
    }
    if (in_lists)
        rows_begin_list(&own->rows);
    for (size_t i = 0; in_lists && i < own->top; i++)
        rows_real(&own->rows, scores[i]);
}

static int write_block(void *data, const rowfit_matrix *block, const uint32_t *labels, const float *scores)
{
    labeller *own = data;
    bool writing = own->columns || open_output(own, block);
    for (uint64_t row = 0; writing; row++) {
        echo_blank_lines(&own->rows, block, row);
        if (row == rowfit_matrix_rows(block))
            break;
        if (own->with_ids)
            rows_text(&own->rows, rowfit_list_at(rowfit_matrix_row_names(block), row));
        write_answers(own, labels + row * own->top, scores + row * own->top);
        writing = rows_end(&own->rows);
    }
    return !(writing && rows_flush(&own->rows));
}

void predict_labels(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *path,
                    size_t top, bool with_scores)
{
    size_t labels = rowfit_perceptron_labels(model);
    labeller own = {
        run, model, path, top == 0 ? 1 : top < labels ? top : labels, top > 0, .with_scores = with_scores || top > 0};
    rowfit_error error = {0};
    rowfit_classifier_predict_files(run->context, model, run->arguments + 1, run->argument_count - 1, input, own.top,
                                    write_block, &own, &error);
    if (run->error.status == ROWFIT_OK)
        run->error = error;
    rows_close(&own.rows);
    free(own.columns);
    free(own.names);
}
