#include <string.h>

#include "commands/matrices.h"

static const rowfit_option_table output_table =
    TEXT_FLAG(.name = "output", .letter = 'o', .value_name = "FILE",
              .help = "the matrix to write; as .npy, .npz, .mtx, .svm, .csv or .tsv it is expanded");

static const char *const not_for_documents[] = {NOT_FOR_MATRICES, "index-base", "transpose", "decimal-comma", NULL};

/* Checks the flags before the vectors are read, which may take minutes. */
static bool check_request(session *run, const rowfit_embed_options *options, int64_t format, const char *output)
{
    if (!output)
        return fail(run, ROWFIT_E_OPTION, "give -o FILE, the matrix to write");
    if (options->slots == ROWFIT_AUTO && options->pool == ROWFIT_POOL_NONE)
        return fail(run, ROWFIT_E_OPTION, "give --slots N, the words to keep of each line, or --pool mean");
    if (format == ROWFIT_FORMAT_AUTO && rowfit_path_is_vectors(run->arguments[1]))
        return fail(run, ROWFIT_E_OPTION,
                    "%s holds word vectors, which must come before the text; if it is text, give --format text",
                    show(run->arguments[1]).text);
    for (size_t i = 1; i < run->argument_count; i++)
        if (strcmp(run->arguments[0], "-") == 0 && strcmp(run->arguments[i], "-") == 0)
            return fail(run, ROWFIT_E_OPTION, "the vectors and the text cannot both be standard input");
    return true;
}

static void report(session *run, const rowfit_matrix *matrix, const rowfit_embed_counts *counts)
{
    json_t *all = json_pack("{sI sI sI sI sf sI sI}", "rows", (json_int_t)rowfit_matrix_rows(matrix), "cols",
                            (json_int_t)rowfit_matrix_columns(matrix), "labels",
                            (json_int_t)rowfit_matrix_labels(matrix), "tokens", (json_int_t)counts->words,
                            "unknown_share", (double)counts->unknown_words / (double)counts->words, "lines_cut",
                            (json_int_t)counts->cut_rows, "lines_empty", (json_int_t)counts->empty_rows);
    report_embedded(&all, matrix);
    print_report(run, all);
}

/* --json is for the report, so a table is written without it. */
static bool save(session *run, const rowfit_matrix *matrix, const char *path, const rowfit_input_options *input,
                 const char *labels)
{
    bool json = run->json;
    run->json = false;
    if (matrix_extension(path) || has_extension(path, ".csv") || has_extension(path, ".tsv") ||
        writes_objects(run, path))
        write_data(run, matrix, path, input, labels);
    else
        rowfit_embedded_save(run->context, matrix, path, &run->error);
    run->json = json;
    return run->error.status == ROWFIT_OK;
}

void command_embed(session *run)
{
    rowfit_embed_options options;
    rowfit_input_options input;
    const char *output, *labels;
    const flag_group groups[] = {
        {"Output", &output_table, &output},
        {NULL, rowfit_embed_option_table(), &options},
        {"Input", rowfit_input_option_table(), &input},
        {NULL, &labels_flag_table, &labels},
    };
    const command_spec spec = {
        .name = "embed",
        .usage = "VECTORS TEXT... --slots N -o OUT",
        .about =
            "Turns each line of text into a row of word vectors, storing each different vector once. Any model of a\n"
            "matrix takes the result. VECTORS is word2vec's text or binary format, GloVe or fastText's .vec.",
        .example = "rowfit embed glove.txt reviews.txt --slots 64 -o reviews.rowfit",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_documents,
    };
    rowfit_matrix *documents = NULL, *matrix = NULL;
    rowfit_vectors *vectors = NULL;
    rowfit_embed_counts counts = {.size = sizeof counts};
    if (session_start(run, &spec) && check_request(run, &options, input.format, output) &&
        check_output(run, output, &labels, 1) &&
        read_matrix(run, run->arguments + 1, run->argument_count - 1, &input, ROWFIT_DOCUMENTS, labels, &documents) &&
        rowfit_vectors_read(run->context, run->arguments[0], documents, &vectors, &run->error) == ROWFIT_OK)
        rowfit_embed(run->context, vectors, documents, &options, &matrix, &counts, &run->error);
    rowfit_vectors_free(vectors);
    rowfit_matrix_free(documents);
    if (matrix && save(run, matrix, output, &input, labels) && strcmp(output, "-") != 0)
        report(run, matrix, &counts);
    rowfit_matrix_free(matrix);
}
