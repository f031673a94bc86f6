#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "commands/describe.h"
#include "commands/matrices.h"

enum { AS_DETECTED, AS_RATINGS, AS_MODEL, AS_MATRIX, AS_TEXT, AS_CONLL, AS_VECTORS, AS_EVENTS, AS_MATRIX_OR_TEXT };

typedef struct {
    int64_t kind, top;
    const char *names;
    int64_t implicit;
} own_flags;

static const char *const kinds[] = {"auto", "ratings", "model", "matrix", "text", "conll", "vectors", "events", NULL};

static const rowfit_option own_rows[] = {
    {.name = "as",
     .type = ROWFIT_OPTION_CHOICE,
     .choices = kinds,
     .help = "what the file holds; auto reads a table as ratings if it can"},
    {.name = "top",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(own_flags, top),
     .min = 0,
     .max = 10000,
     .help = "words or features to list for each cluster or label"},
    {.name = "names",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(own_flags, names),
     .value_name = "FILE",
     .help = "the names of a model's columns, one a line"},
    {.name = "implicit",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(own_flags, implicit),
     .help = "read counts, as train mf --implicit does"},
    {0},
};

static const rowfit_option_table own_table = {own_rows, &(const own_flags){.top = 10}, sizeof(own_flags)};

static json_t *describe_digest(uint64_t digest)
{
    return json_sprintf("%016" PRIx64, digest);
}

static void inspect_ratings(session *run, const rowfit_input_options *input, __typeof__(rowfit_ratings_read) *read)
{
    rowfit_ratings *ratings = NULL;
    double sum = 0, min = 0, max = 0;
    if (read(run->context, run->arguments, run->argument_count, input, &ratings, &run->error) != ROWFIT_OK)
        return;
    rowfit_ratings_summarize(ratings, &sum, &min, &max);
    print_report(run, json_pack("{ss sI sI sI sf sf sf so}", "kind", "ratings", "users",
                                (json_int_t)rowfit_ratings_users(ratings), "items",
                                (json_int_t)rowfit_ratings_items(ratings), "ratings",
                                (json_int_t)rowfit_ratings_count(ratings), "sum", sum, "min", min, "max", max, "digest",
                                describe_digest(rowfit_ratings_digest(run->context, ratings))));
    rowfit_ratings_free(ratings);
}

/* Documents are described as they are read, and then as the numbers that they become. */
static void inspect_matrix(session *run, const rowfit_input_options *input, const rowfit_feature_options *features,
                           rowfit_content content)
{
    rowfit_matrix *matrix = NULL;
    if (!read_matrix(run, run->arguments, run->argument_count, input, content, NULL, &matrix))
        return;
    rowfit_storage storage = rowfit_matrix_storage(matrix);
    uint64_t words = rowfit_matrix_words(matrix), missing = rowfit_matrix_missing(matrix), nonzeros = 0;
    uint64_t digest = storage == ROWFIT_TEXT ? rowfit_matrix_digest(run->context, matrix) : 0;
    double sum = 0;
    if (!make_features(run, features, false, &matrix))
        return;
    rowfit_matrix_summarize(matrix, &nonzeros, &sum);
    json_t *report =
        json_pack("{ss sI sI sI sf sI sb}", "kind", storage == ROWFIT_TEXT ? "text" : "matrix", "rows",
                  (json_int_t)rowfit_matrix_rows(matrix), "cols", (json_int_t)rowfit_matrix_columns(matrix), "nnz",
                  (json_int_t)nonzeros, "sum", sum, "labels", (json_int_t)rowfit_matrix_labels(matrix), "row_names",
                  rowfit_matrix_row_names(matrix) != NULL);
    if (storage == ROWFIT_TEXT) {
        report_add(&report, "tokens", json_integer((json_int_t)words));
    } else {
        report_add(&report, "column_names", json_boolean(rowfit_matrix_column_names(matrix)));
        report_add(&report, "storage",
                   json_string(storage == ROWFIT_DENSE    ? "dense"
                               : storage == ROWFIT_SPARSE ? "sparse"
                               : storage == ROWFIT_MIXED  ? "mixed"
                                                          : "embeddings"));
        if (missing > 0)
            report_add(&report, "missing", json_integer((json_int_t)missing));
        report_embedded(&report, matrix);
        report_add(&report, "index_base", json_integer((json_int_t)rowfit_matrix_index_base(matrix)));
        digest = rowfit_matrix_digest(run->context, matrix);
    }
    report_add(&report, "digest", describe_digest(digest));
    print_report(run, report);
    rowfit_matrix_free(matrix);
}

static void inspect_vectors(session *run)
{
    rowfit_vectors *vectors = NULL;
    if (run->argument_count > 1)
        fail(run, ROWFIT_E_OPTION, "inspect one file of word vectors at a time");
    else if (rowfit_vectors_read(run->context, run->arguments[0], NULL, &vectors, &run->error) == ROWFIT_OK)
        print_report(run, json_pack("{ss sI sI sf so}", "kind", "vectors", "words",
                                    (json_int_t)rowfit_vectors_count(vectors), "dim",
                                    (json_int_t)rowfit_vectors_dim(vectors), "sum", rowfit_vectors_sum(vectors),
                                    "digest", describe_digest(rowfit_vectors_digest(run->context, vectors))));
    rowfit_vectors_free(vectors);
}

static void inspect_sentences(session *run, const rowfit_input_options *input)
{
    rowfit_sentences *sentences = NULL;
    if (rowfit_sentences_read(run->context, run->arguments, run->argument_count, input, &sentences, &run->error) ==
        ROWFIT_OK)
        print_report(run, json_pack("{ss sI sI sI sI so}", "kind", "conll", "sentences",
                                    (json_int_t)rowfit_sentences_count(sentences), "tokens",
                                    (json_int_t)rowfit_sentences_tokens(sentences), "tags",
                                    (json_int_t)rowfit_sentences_tags(sentences), "columns",
                                    (json_int_t)rowfit_sentences_width(sentences), "digest",
                                    describe_digest(rowfit_sentences_digest(sentences))));
    rowfit_sentences_free(sentences);
}

/* Whatever reads as ratings is ratings. Other files fail within a few rows. */
static bool reads_as_ratings(const char *path, const rowfit_input_options *input)
{
    rowfit_ratings *ratings = NULL;
    rowfit_status status = rowfit_ratings_read(NULL, &path, 1, input, &ratings, NULL);
    rowfit_ratings_free(ratings);
    return status == ROWFIT_OK;
}

/* A format with a signature of its own is a matrix even to a reader that is told to expect a table. */
static bool is_matrix_file(const char *path, rowfit_input_options input)
{
    const bool is_stated = input.format != ROWFIT_FORMAT_AUTO;
    input.format = ROWFIT_FORMAT_TABLE;
    return !is_stated && rowfit_path_content(path, &input) == ROWFIT_NUMBERS;
}

static int64_t detect(const char *path, const rowfit_input_options *input, const rowfit_feature_options *features)
{
    if (rowfit_path_is_model(path))
        return AS_MODEL;
    if (input->format == ROWFIT_FORMAT_CONLL || input->format == ROWFIT_FORMAT_CONLLU || input->tag_column ||
        input->sentence_column)
        return AS_CONLL;
    bool has_matrix_flag = input->format > ROWFIT_FORMAT_TABLE || input->text_column || input->label_column ||
                           input->id_column || input->transpose == 1 || input->columns || input->drop_columns ||
                           input->index_base != ROWFIT_AUTO || asks_for_features(features);
    if (has_matrix_flag)
        return AS_MATRIX_OR_TEXT;
    if (input->weight_column || input->event_column || input->event_weights || input->values != ROWFIT_AUTO)
        return AS_EVENTS;
    bool has_ratings_flag = input->user_column || input->item_column || input->rating_column || input->time_column ||
                            input->layout != ROWFIT_AUTO;
    if (!has_ratings_flag && is_matrix_file(path, *input))
        return AS_MATRIX_OR_TEXT;
    if (!has_ratings_flag && rowfit_path_is_vectors(path))
        return AS_VECTORS;
    if (!has_ratings_flag && rowfit_path_is_conll(path))
        return AS_CONLL;
    return has_ratings_flag || rowfit_path_content(path, input) == ROWFIT_ANY_CONTENT || reads_as_ratings(path, input)
               ? AS_RATINGS
               : AS_MATRIX_OR_TEXT;
}

void command_inspect(session *run)
{
    own_flags own;
    rowfit_input_options input;
    rowfit_feature_options features;
    const flag_group groups[] = {
        {"Report", &own_table, &own},
        {"Input", rowfit_input_option_table(), &input},
        {"Features", rowfit_feature_option_table(), &features},
    };
    const command_spec spec = {
        .name = "inspect",
        .usage = "FILE...",
        .about = "Describes a model, with each cluster's or label's top features, or data as rowfit reads it.\n"
                 "Equal data has an equal digest in any format.",
        .example = "rowfit inspect ratings.csv",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
    };
    if (!session_start(run, &spec))
        return;
    run->shows_notes = !run->json;
    rowfit_model *model = NULL;
    int64_t kind = own.kind == AS_DETECTED ? detect(run->arguments[0], &input, &features) : own.kind;
    bool is_presumed = own.kind == AS_DETECTED && kind == AS_RATINGS && !own.implicit && is_pipe(run->arguments[0]);
    if (own.names && kind != AS_MODEL)
        fail(run, ROWFIT_E_OPTION, "--names is for a model");
    else if (kind == AS_EVENTS && !own.implicit)
        inspect_ratings(run, &input, rowfit_ratings_read_events);
    else if (kind == AS_RATINGS || (own.implicit && kind != AS_MODEL))
        inspect_ratings(run, &input, own.implicit ? rowfit_ratings_read_counts : rowfit_ratings_read);
    else if (kind == AS_VECTORS)
        inspect_vectors(run);
    else if (kind == AS_CONLL)
        inspect_sentences(run, &input);
    else if (kind != AS_MODEL)
        inspect_matrix(run, &input, &features,
                       kind == AS_TEXT ? ROWFIT_DOCUMENTS
                       : kind == AS_MATRIX && !input.text_column && input.format != ROWFIT_FORMAT_TEXT
                           ? ROWFIT_NUMBERS
                           : ROWFIT_ANY_CONTENT);
    else if (run->argument_count > 1)
        fail(run, ROWFIT_E_OPTION, "inspect one model at a time");
    else if (load_model(run, NULL, &model))
        describe_model(run, model, own.names, (size_t)own.top);
    size_t used = strlen(run->error.message);
    if (is_presumed && run->error.status == ROWFIT_E_INPUT)
        snprintf(run->error.message + used, sizeof run->error.message - used,
                 "; a pipe is taken for ratings, unless you give --as matrix, text, conll, vectors or model");
    rowfit_model_free(model);
}
