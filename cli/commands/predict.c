#include <stdlib.h>

#include "commands/matrices.h"
#include "commands/predict.h"

typedef struct {
    int64_t scores, top;
} answer_flags;

static const rowfit_option answer_rows[] = {
    {.name = "scores",
     .type = ROWFIT_OPTION_FLAG,
     .help = "add the label's score, or the cosine or distance to the cluster"},
    {.name = "top",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(answer_flags, top),
     .min = 1,
     .max = INT32_MAX,
     .automatic = "the best label alone",
     .help = "classifier: so many labels, each with its score"},
    {0},
};

static const rowfit_option_table answer_table = {answer_rows, &(const answer_flags){.top = ROWFIT_AUTO},
                                                 sizeof(answer_flags)};

static void predict_ratings(session *run, const rowfit_model *model, const rowfit_input_options *input,
                            const char *path)
{
    static const char *const columns[] = {"user", "item", "rating", NULL};
    row_writer rows = {0};
    if (rows_open(&rows, run, path, columns))
        rowfit_mf_predict_files(run->context, model, run->arguments + 1, run->argument_count - 1, input,
                                rows_of_ratings, &rows, &run->error);
    rows_close(&rows);
}

static void write_clusters(session *run, const rowfit_model *model, const rowfit_matrix *matrix,
                           const uint32_t *clusters, const float *scores, const char *path)
{
    const rowfit_kmeans_options *options = rowfit_model_options(model, NULL);
    const rowfit_list *names = rowfit_matrix_row_names(matrix);
    const char *score = options->metric == ROWFIT_KMEANS_COSINE ? "similarity" : "distance";
    const char *const columns[] = {"id", "cluster", scores ? score : NULL, NULL};
    row_writer rows = {0};
    bool writing = rows_open(&rows, run, path, names ? columns : columns + 1);
    for (uint64_t row = 0; writing; row++) {
        echo_blank_lines(&rows, matrix, row);
        if (row == rowfit_matrix_rows(matrix))
            break;
        if (names)
            rows_text(&rows, rowfit_list_at(names, row));
        rows_signed(&rows, clusters[row] == ROWFIT_NO_CLUSTER ? -1 : (int64_t)clusters[row]);
        if (scores)
            rows_real(&rows, scores[row]);
        writing = rows_end(&rows);
    }
    rows_close(&rows);
}

static void predict_clusters(session *run, const rowfit_model *model, const rowfit_input_options *input,
                             const char *path, bool with_scores)
{
    rowfit_matrix *matrix = NULL;
    if (read_matrix_for(run, model, input, NULL, &matrix)) {
        uint32_t *clusters = calloc(rowfit_matrix_rows(matrix), sizeof *clusters);
        float *scores = with_scores ? calloc(rowfit_matrix_rows(matrix), sizeof *scores) : NULL;
        if (!clusters || (with_scores && !scores))
            out_of_memory(run);
        else if (rowfit_kmeans_predict(run->context, model, matrix, clusters, scores, &run->error) == ROWFIT_OK)
            write_clusters(run, model, matrix, clusters, scores, path);
        free(clusters);
        free(scores);
    }
    rowfit_matrix_free(matrix);
}

void command_predict(session *run)
{
    const char *output;
    answer_flags answer;
    rowfit_input_options input;
    const flag_group groups[] = {
        {"Output", &output_flag_table, &output},
        {NULL, &answer_table, &answer},
        {"Input", rowfit_input_option_table(), &input},
    };
    const command_spec spec = {
        .name = "predict",
        .usage = "MODEL DATA...",
        .about = "Answers each row, in order. mf: user, item and predicted rating; the data needs no rating column.\n"
                 "kmeans and classifier: the cluster or the label, after the row's id if it has one.\n"
                 "tagger: the input with its tags in place; it may also be untagged, or a sentence a line.",
        .example = "rowfit predict movies.rowfit pairs.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
    };
    rowfit_model *model = NULL;
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && load_model(run, &input, &model)) {
        if (is_kind(model, "classifier"))
            predict_labels(run, model, &input, output, answer.top > 0 ? (size_t)answer.top : 0, answer.scores);
        else if (is_kind(model, "rfn"))
            fail(run, ROWFIT_E_OPTION, "an RFN gives codes, not predictions; use rowfit transform");
        else if (answer.top > 0)
            fail(run, ROWFIT_E_OPTION, "--top is for a classifier");
        else if (is_kind(model, "kmeans"))
            predict_clusters(run, model, &input, output, answer.scores);
        else if (answer.scores)
            fail(run, ROWFIT_E_OPTION, "--scores is for a kmeans model or a classifier");
        else if (is_kind(model, "tagger"))
            predict_tags(run, model, &input, output);
        else
            predict_ratings(run, model, &input, output);
    }
    rowfit_model_free(model);
}
