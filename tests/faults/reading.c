/* Every reader, and the writers of matrices. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/context.h"
#include "base/hash.h"
#include "base/memory.h"
#include "work.h"

enum { MOST_ROWS = 100 }; /* That are looked at: a short file can describe millions of empty ones. */

rowfit_status take_flags(work *job, const rowfit_option_table *table, void *options)
{
    rowfit_status status = ROWFIT_OK;
    memcpy(options, table->defaults, table->size);
    for (const rowfit_option *option = table->options; job->flags && option->name; option++) {
        char flag[64], *value = job->values + job->values_used;
        int size = snprintf(flag, sizeof flag, "--%s ", option->name);
        const char *found = strstr(job->flags, flag);
        size_t length = found ? strcspn(found + size, "\n") : 0;
        if (!found || job->values_used + length >= sizeof job->values)
            continue;
        memcpy(value, found + size, length);
        value[length] = '\0';
        job->values_used += length + 1;
        THEN(rowfit_option_set(option, options, table->size, value, &job->error));
    }
    return status;
}

void absorb(work *job, const void *bytes, size_t size)
{
    if (size > 0)
        job->digest = rf_hash(bytes, size, job->digest);
}

void absorb_text(work *job, rowfit_text text)
{
    absorb(job, text.data, text.size);
}

static void absorb_list(work *job, const rowfit_list *list)
{
    for (uint64_t i = 0; i < rowfit_list_count(list); i++)
        absorb_text(job, rowfit_list_at(list, i));
}

void absorb_matrix(work *job, const rowfit_matrix *matrix)
{
    if (!matrix)
        return;
    if (rowfit_matrix_rows(matrix) <= MOST_ROWS)
        job->digest += rowfit_matrix_digest(job->context, matrix);
    absorb_list(job, rowfit_matrix_row_names(matrix));
    absorb_list(job, rowfit_matrix_column_names(matrix));
    for (uint64_t row = 0; row < RF_MIN(rowfit_matrix_rows(matrix), MOST_ROWS); row++)
        for (size_t i = 0; rowfit_matrix_label(matrix, row, i).data; i++)
            absorb_text(job, rowfit_matrix_label(matrix, row, i));
}

int absorb_ratings(void *job, const rowfit_rating *ratings, size_t count)
{
    for (const rowfit_rating *each = ratings; each < ratings + count; each++) {
        absorb_text(job, each->user);
        absorb_text(job, each->item);
        absorb(job, &each->value, sizeof each->value);
    }
    return 0;
}

static rowfit_status read_pairs(work *job, __typeof__(rowfit_ratings_read) *read)
{
    rowfit_input_options input;
    rowfit_ratings *ratings = NULL;
    rowfit_status status = take_flags(job, rowfit_input_option_table(), &input);
    THEN(read(job->context, &job->path, 1, &input, &ratings, &job->error));
    THEN(rowfit_ratings_visit(job->context, ratings, absorb_ratings, job, &job->error));
    rowfit_ratings_free(ratings);
    return status;
}

rowfit_status read_ratings(work *job)
{
    return read_pairs(job, rowfit_ratings_read);
}

rowfit_status read_counts(work *job)
{
    return read_pairs(job, rowfit_ratings_read_counts);
}

rowfit_status read_events(work *job)
{
    return read_pairs(job, rowfit_ratings_read_events);
}

rowfit_status read_names(work *job)
{
    rowfit_names_options options;
    rowfit_names *names = NULL;
    rowfit_status status = take_flags(job, rowfit_names_option_table(), &options);
    if (THEN(rowfit_names_read(job->context, job->path, &options, &names, &job->error)) == ROWFIT_OK)
        absorb_text(job, rowfit_names_find(names, (rowfit_text){"1", 1}));
    rowfit_names_free(names);
    return status;
}

rowfit_status read_list(work *job)
{
    rowfit_list *list = NULL;
    rowfit_status status = rowfit_list_read(job->context, job->path, &list, &job->error);
    absorb_list(job, list);
    rowfit_list_free(list);
    return status;
}

rowfit_status read_items(work *job)
{
    rowfit_input_options input;
    rowfit_list *list = NULL;
    rowfit_status status = take_flags(job, rowfit_input_option_table(), &input);
    THEN(rowfit_items_read(job->context, job->path, input.user_column, &input, &list, &job->error));
    absorb_list(job, list);
    rowfit_list_free(list);
    return status;
}

rowfit_status read_labels(work *job)
{
    static const float cells[] = {1, 2, 3};
    rowfit_matrix *matrix = NULL;
    rowfit_status status = rowfit_matrix_from_dense(job->context, cells, RF_COUNT(cells), 1, &matrix, &job->error);
    THEN(rowfit_matrix_read_labels(job->context, matrix, job->path, &job->error));
    absorb_matrix(job, matrix);
    rowfit_matrix_free(matrix);
    return status;
}

rowfit_status open_matrix(work *job, const char *path, rowfit_content content, rowfit_matrix **matrix)
{
    rowfit_input_options input;
    rowfit_status status = take_flags(job, rowfit_input_option_table(), &input);
    input.may_spill = job->context && job->context->forced_block_cells > 0;
    return THEN(rowfit_matrix_read(job->context, &path, 1, &input, content, matrix, &job->error));
}

rowfit_status read_matrix(work *job)
{
    rowfit_matrix *matrix = NULL, *part = NULL;
    rowfit_status status = open_matrix(job, job->path, ROWFIT_ANY_CONTENT, &matrix);
    if (matrix && rowfit_matrix_rows(matrix) > 0)
        THEN(rowfit_matrix_take_rows(job->context, matrix, (const uint64_t[]){rowfit_matrix_rows(matrix) - 1, 0}, 2,
                                     &part, &job->error));
    absorb_matrix(job, matrix);
    absorb_matrix(job, part);
    rowfit_matrix_free(part);
    rowfit_matrix_free(matrix);
    return status;
}

/* The lines of the file are a column of text, beside columns of numbers. */
rowfit_status read_frames(work *job)
{
    static const double reals[] = {1.5, NAN};
    static const int64_t time = 1700000001;
    rowfit_text texts[MOST_ROWS];
    rowfit_list *lines = NULL;
    rowfit_matrix *matrix = NULL;
    rowfit_ratings *ratings = NULL;
    rowfit_status status = rowfit_list_read(job->context, job->path, &lines, &job->error);
    const uint64_t rows = RF_MIN(rowfit_list_count(lines), MOST_ROWS);
    for (size_t row = 0; row < rows; row++)
        texts[row] = rowfit_list_at(lines, row);
    const rowfit_column columns[] = {{{"user", 4}, ROWFIT_COLUMN_TEXT, texts, rows, .step = sizeof *texts},
                                     {{"item", 4}, ROWFIT_COLUMN_INT64, &time, rows, .step = 0},
                                     {{"rating", 6}, ROWFIT_COLUMN_FLOAT64, reals, rows, .step = 0},
                                     {{"gap", 3}, ROWFIT_COLUMN_FLOAT64, reals + 1, rows, .step = 0}};
    const rowfit_frame frame = {sizeof frame, rows, RF_COUNT(columns), columns, 1};
    THEN(rowfit_matrix_from_frame(job->context, &frame, NULL, &matrix, &job->error));
    THEN(rowfit_ratings_from_frame(job->context, &frame, NULL, ROWFIT_READ_RATINGS, &ratings, &job->error));
    THEN(rowfit_ratings_visit(job->context, ratings, absorb_ratings, job, &job->error));
    absorb_matrix(job, matrix);
    rowfit_ratings_free(ratings);
    rowfit_matrix_free(matrix);
    rowfit_list_free(lines);
    return status;
}

rowfit_status make_features(work *job)
{
    rowfit_matrix *matrix = NULL, *made = NULL;
    rowfit_measurements kind = ROWFIT_NO_MEASUREMENTS;
    rowfit_status status = open_matrix(job, job->path, ROWFIT_ANY_CONTENT, &matrix);
    THEN(rowfit_matrix_measurements(job->context, matrix, &kind, &job->error));
    if (kind || (status == ROWFIT_OK && rowfit_matrix_missing(matrix) > 0))
        THEN(rowfit_features_make(job->context, matrix, NULL, &made, &job->error));
    absorb_matrix(job, made);
    rowfit_matrix_free(made);
    rowfit_matrix_free(matrix);
    return status;
}

/* The flag --format is that of the copy. Without it, the copy is of shared embeddings. */
rowfit_status copy_matrix(work *job)
{
    rowfit_input_options copy;
    rowfit_matrix *matrix = NULL, *embedded = NULL;
    rowfit_status status = take_flags(job, rowfit_input_option_table(), &copy);
    THEN(rowfit_matrix_read(job->context, &job->path, 1, NULL, ROWFIT_NUMBERS, &matrix, &job->error));
    if (copy.format != ROWFIT_FORMAT_AUTO) {
        THEN(rowfit_matrix_save(job->context, matrix, job->output, copy.format, &job->error));
    } else {
        THEN(rowfit_embedded_from_matrix(job->context, matrix, 1, &embedded, &job->error));
        THEN(rowfit_embedded_save(job->context, embedded, job->output, &job->error));
    }
    rowfit_matrix_free(embedded);
    rowfit_matrix_free(matrix);
    return status;
}

rowfit_status read_sentences(work *job)
{
    rowfit_input_options input;
    rowfit_sentences *sentences = NULL;
    rowfit_status status = take_flags(job, rowfit_input_option_table(), &input);
    if (THEN(rowfit_sentences_read(job->context, &job->path, 1, &input, &sentences, &job->error)) == ROWFIT_OK)
        job->digest += rowfit_sentences_digest(sentences);
    rowfit_sentences_free(sentences);
    return status;
}

/* With --slots or --pool, it keeps the words of some documents, and embeds those. */
rowfit_status read_vectors(work *job)
{
    rowfit_embed_options options;
    rowfit_vectors *vectors = NULL;
    rowfit_matrix *documents = NULL, *embedded = NULL;
    rowfit_status status = take_flags(job, rowfit_embed_option_table(), &options);
    if (options.slots != ROWFIT_AUTO || options.pool != ROWFIT_POOL_NONE)
        THEN(open_matrix(job, "text/documents", ROWFIT_DOCUMENTS, &documents));
    if (THEN(rowfit_vectors_read(job->context, job->path, documents, &vectors, &job->error)) == ROWFIT_OK)
        job->digest += rowfit_vectors_digest(job->context, vectors);
    if (documents)
        THEN(rowfit_embed(job->context, vectors, documents, &options, &embedded, NULL, &job->error));
    absorb_matrix(job, embedded);
    rowfit_matrix_free(embedded);
    rowfit_matrix_free(documents);
    rowfit_vectors_free(vectors);
    return status;
}

rowfit_status guess_kind(work *job)
{
    const int guesses[] = {(int)rowfit_path_content(job->path, NULL), rowfit_path_is_conll(job->path),
                           rowfit_path_is_vectors(job->path), rowfit_path_is_model(job->path)};
    absorb(job, guesses, sizeof guesses);
    return ROWFIT_OK;
}
