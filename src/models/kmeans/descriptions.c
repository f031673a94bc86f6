#include "models/kmeans/descriptions.h"

#include <string.h>

#include <rowfit/kmeans.h>

#include "base/text.h"
#include "models/kmeans/sums.h"

enum { WORDS = 20, EXAMPLES = 3, EXAMPLE_BYTES = 200 };

static const char *const word_names[] = {"word_starts", "words", "word_weights"};
static const char *const example_names[] = {"example_starts", "examples", "example_rows"};

rowfit_status rowfit_kmeans_read_texts(rowfit_context *context, const char *path, rowfit_matrix **texts,
                                       rowfit_error *error)
{
    rowfit_input_options options;
    rowfit_input_options_init(&options, sizeof options);
    static const char *const tables[] = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet"};
    const char *name = path && strrchr(path, '/') ? strrchr(path, '/') : path;
    options.format = ROWFIT_FORMAT_TEXT;
    for (size_t i = 0; name && i < RF_COUNT(tables); i++)
        options.format = strcasestr(name, tables[i]) ? ROWFIT_FORMAT_AUTO : options.format;
    return rowfit_matrix_read(context, &path, 1, &options, ROWFIT_DOCUMENTS, texts, error);
}

/* Blank lines are empty texts, unless the count is right without them. */
static rowfit_status align(rf_row_texts *texts, const rowfit_matrix *given, rowfit_error *error)
{
    const rf_words *all = &given->documents;
    rf_words *own = &texts->documents.documents;
    const size_t first = texts->documents.shard.first, wanted = rf_matrix_all_rows(&texts->documents);
    const size_t lines = all->rows + given->blank_count, last_blanks = rowfit_matrix_blank_lines(given, all->rows);
    if (all->rows != wanted && (lines < wanted || lines - last_blanks > wanted))
        return rf_fail(error, ROWFIT_E_INPUT, "--texts has %s, but the data has %s",
                       rf_show_count(lines - last_blanks, "text").text, rf_show_count(wanted, "row").text);
    const size_t blanks = all->rows == wanted ? 0 : given->blank_count;
    for (size_t line = 0, blank = 0; line <= first + own->rows; line++) {
        if (line >= first)
            own->starts[line - first] = all->starts[line - blank];
        blank += blank < blanks && given->blanks[blank] == line - blank;
    }
    own->numbers += own->starts[0];
    for (size_t row = own->rows + 1; row-- > 0;)
        own->starts[row] -= own->starts[0];
    own->count = own->starts[own->rows];
    return ROWFIT_OK;
}

rowfit_status rf_row_texts_find(rf_row_texts *texts, const rowfit_matrix *matrix, const rowfit_matrix *given,
                                rowfit_error *error)
{
    *texts = (rf_row_texts){{.is_text = true,
                             .may_spill = matrix->may_spill,
                             .is_on_disk = matrix->is_on_disk,
                             .room = matrix->room,
                             .shard = matrix->shard},
                            given || matrix->has_descriptions,
                            matrix->weights.columns > 0 ? matrix->weights.values : NULL};
    if (given && (!given->is_text || given->shard.cluster))
        return rf_fail(error, ROWFIT_E_OPTION, "--texts must be documents, and every process needs all of them");
    if (!texts->is_given || (given && given->is_on_disk))
        return rf_matrix_expect_in_memory(given, "--texts", error);
    rf_words *own = &texts->documents.documents;
    *own = (given ? given : matrix)->documents;
    own->rows = rf_matrix_rows(matrix);
    if (!(own->starts = rf_alloc(own->rows + 1, sizeof *own->starts)))
        return rf_out_of_memory(error);
    if (!given && own->rows > 0)
        memcpy(own->starts, matrix->documents.starts, (own->rows + 1) * sizeof *own->starts);
    return given ? align(texts, given, error) : ROWFIT_OK;
}

void rf_row_texts_release(const rf_row_texts *texts)
{
    free(texts->documents.documents.starts);
}

static bool create_lists(rf_text_lists *lists, size_t clusters, size_t most)
{
    lists->starts = rf_alloc(clusters + 1, sizeof *lists->starts);
    lists->values = rf_alloc(clusters, most * sizeof(uint32_t));
    return lists->starts && lists->values;
}

/* A word's weight is by how much its mean TF-IDF in the cluster exceeds that in all rows. */
static rowfit_status list_words(rf_text_lists *words, const rf_sums *sums, const rf_strings *terms, rowfit_error *error)
{
    double *totals = rf_alloc(terms->count, sizeof *totals), rows = 0;
    float *excess = rf_alloc(terms->count, sizeof *excess);
    rowfit_status status =
        totals && excess && create_lists(words, sums->count, WORDS) ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t cluster = 0; cluster < sums->count && status == ROWFIT_OK; cluster++) {
        const rf_sum *own = sums->clusters + cluster;
        rows += sums->sizes[cluster];
        for (size_t i = 0; i < own->count; i++)
            totals[own->indices[i]] += (double)own->sums[i];
    }

    for (size_t cluster = 0; cluster < sums->count && status == ROWFIT_OK; cluster++) {
        const rf_sum *own = sums->clusters + cluster;
        for (size_t i = 0; i < own->count; i++) {
            const double others = sums->count > 1 ? totals[own->indices[i]] / rows : 0;
            excess[i] = (float)(RF_MAX((double)own->sums[i] / sums->sizes[cluster] - others, 0) * sums->units[0]);
        }
        uint32_t top[WORDS];
        const size_t count = rf_vector_top((rowfit_vector){own->indices, excess, own->count}, WORDS, top,
                                           (float *)words->values + words->texts.count);
        for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
            status = rf_list_add(&words->texts, rf_strings_at(terms, top[i]), error);
        words->starts[cluster + 1] = words->texts.count;
    }
    free(totals);
    free(excess);
    return status;
}

static rowfit_status find_words(rf_text_lists *words, const rowfit_context *context, const rowfit_matrix *documents,
                                size_t clusters, const uint32_t *labels, rowfit_error *error)
{
    rf_features features = {.may_spill = true};
    rf_space space = {.context = context, .cosine = true};
    rf_centroids centroids = {0};
    rf_sums sums = {0};
    rowfit_feature_options options;
    rowfit_feature_options_init(&options, sizeof options);
    options.stop_words = "english";
    options.max_share = 1; /* A word that is common everywhere sets no cluster apart. */
    rowfit_status status = rf_features_configure(&features, NULL, &options, documents, 0, error);
    if (status == ROWFIT_OK)
        status = rf_features_learn(&features, context, documents, false, &space.rows, error);
    if (status == ROWFIT_OK)
        status = rf_space_measure(&space, false, error);
    if (status == ROWFIT_OK)
        status = rf_centroids_create(&centroids, clusters, error);
    if (status == ROWFIT_OK && (status = rf_sums_create(&sums, &space, clusters, true, error)) == ROWFIT_OK) {
        rf_sums_clear(&sums);
        status = rf_sums_update(&sums, labels, &centroids, &(size_t){0}, error);
    }
    if (status == ROWFIT_OK)
        status = list_words(words, &sums, &features.vocabulary.terms, error);
    rf_sums_release(&sums);
    rf_centroids_release(&centroids);
    rf_space_release(&space);
    rf_features_release(&features);
    return status;
}

typedef struct {
    float loss;
    uint32_t row; /* Among those of all processes, plus one; 0 for none. */
} example;

/* Rows come in order, so of equals the first stays. */
static void offer_example(example *best, example own)
{
    for (size_t at = 0; at < EXAMPLES && own.row > 0; at++) {
        if (best[at].row > 0 && best[at].loss <= own.loss)
            continue;
        memmove(best + at + 1, best + at, (EXAMPLES - at - 1) * sizeof *best);
        best[at] = own;
        return;
    }
}

/* The words of a row with spaces between them, cut between two characters. Returns the size. */
static size_t join_words(const rf_words *documents, size_t row, char text[EXAMPLE_BYTES + 1])
{
    uint32_t place[EXAMPLE_BYTES];
    const size_t words = RF_MIN(documents->starts[row + 1] - documents->starts[row], RF_COUNT(place));
    const uint32_t *numbers = rf_words_numbers(documents, documents->starts[row], words, place);
    size_t size = 0;
    for (size_t at = 0; at < words && size <= EXAMPLE_BYTES; at++) {
        const rowfit_text word = rf_strings_at(&documents->strings, numbers[at]);
        if (size > 0)
            text[size++] = ' ';
        const size_t count = RF_MIN(word.size, EXAMPLE_BYTES + 1 - size);
        memcpy(text + size, word.data, count);
        size += count;
    }
    if (size <= EXAMPLE_BYTES)
        return size;
    for (size = EXAMPLE_BYTES - strlen("..."); size > 0 && (text[size] & 0xc0) == 0x80;)
        size--;
    return (size_t)(stpcpy(text + size, "...") - text);
}

/* Each process spells the examples that it holds, and ends each with a NUL, which no document has. */
static rowfit_status list_examples(rf_text_lists *examples, const rowfit_context *context,
                                   const rowfit_matrix *documents, const example *best, size_t clusters,
                                   rowfit_error *error)
{
    char *own = NULL;
    size_t size = 0, capacity = 0;
    bool has_memory = create_lists(examples, clusters, EXAMPLES);
    for (size_t i = 0; i < clusters * EXAMPLES && has_memory; i++) {
        const size_t row = (size_t)best[i].row - 1 - documents->shard.first;
        if (row < documents->documents.rows &&
            (has_memory = rf_reserve(&own, &capacity, size + EXAMPLE_BYTES + 1, 1))) {
            size += join_words(&documents->documents, row, own + size);
            own[size++] = '\0';
        }
    }
    rf_gathered all = {0};
    uint64_t *firsts = NULL;
    rowfit_status status =
        has_memory ? rf_gather(context, own ? own : "", size, 1, &all, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_starts(context, documents->documents.rows, &firsts, error);
    for (size_t i = 0; i < clusters * EXAMPLES && status == ROWFIT_OK; i++) {
        if (best[i].row > 0) {
            size_t owner = 0;
            while (firsts[owner + 1] < best[i].row)
                owner++;
            const rowfit_text text = rf_text((const char *)all.items + all.starts[owner]);
            all.starts[owner] += text.size + 1;
            ((uint32_t *)examples->values)[examples->texts.count] = best[i].row - 1;
            status = rf_list_add(&examples->texts, text, error);
        }
        examples->starts[i / EXAMPLES + 1] = examples->texts.count;
    }
    rf_gathered_release(&all);
    free(firsts);
    free(own);
    return status;
}

rowfit_status rf_descriptions_make(rf_descriptions *made, const rowfit_context *context, const rf_row_texts *texts,
                                   size_t clusters, const uint32_t *all_labels, const float *scores, bool by_cosine,
                                   rowfit_error *error)
{
    const rowfit_matrix *documents = &texts->documents;
    const uint64_t *starts = documents->documents.starts;
    const size_t count = clusters * EXAMPLES;
    example *best = rf_alloc(count, sizeof *best);
    uint32_t *labels = rf_alloc(documents->documents.rows, sizeof *labels);
    if (!best || !labels) {
        free(best);
        free(labels);
        return rf_out_of_memory(error);
    }
    for (size_t row = 0; row < documents->documents.rows; row++) {
        labels[row] = !texts->weights || texts->weights[row] > 0 ? all_labels[row] : ROWFIT_NO_CLUSTER;
        if (labels[row] != ROWFIT_NO_CLUSTER && starts[row + 1] > starts[row])
            offer_example(
                best + labels[row] * (size_t)EXAMPLES,
                (example){by_cosine ? -scores[row] : scores[row], (uint32_t)(documents->shard.first + row + 1)});
    }
    rf_gathered all = {0};
    rowfit_status status = rf_gather(context, best, count, sizeof *best, &all, error);
    memset(best, 0, count * sizeof *best);
    for (size_t i = 0; i < all.count && status == ROWFIT_OK; i++)
        offer_example(best + i % count / EXAMPLES * EXAMPLES, ((const example *)all.items)[i]);
    rf_gathered_release(&all);

    if (status == ROWFIT_OK)
        status = list_examples(&made->examples, context, documents, best, clusters, error);
    if (status == ROWFIT_OK)
        status = find_words(&made->words, context, documents, clusters, labels, error);
    free(best);
    free(labels);
    return status;
}

static void add_lists(const rf_text_lists *lists, const char *const names[3], rowfit_dtype dtype, size_t clusters,
                      rowfit_model *model)
{
    rf_model_add_vector(model, names[0], ROWFIT_U64, lists->starts, clusters + 1);
    rf_model_add_list(model, names[1], &lists->texts);
    rf_model_add_vector(model, names[2], dtype, lists->values, lists->texts.count);
}

void rf_descriptions_add_tensors(const rf_descriptions *own, size_t clusters, rowfit_model *model)
{
    if (!own->words.starts)
        return;
    add_lists(&own->words, word_names, ROWFIT_F32, clusters, model);
    add_lists(&own->examples, example_names, ROWFIT_U32, clusters, model);
}

static rowfit_status load_lists(rf_text_lists *lists, const rf_model_file *file, const char *const names[3],
                                rowfit_dtype dtype, size_t clusters, rowfit_error *error)
{
    rowfit_status status =
        rf_model_file_vector(file, names[0], ROWFIT_U64, &lists->starts, &(size_t){clusters + 1}, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_list(file, names[1], &lists->texts, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, names[2], dtype, &lists->values, &(size_t){lists->texts.count}, error);
    for (size_t cluster = 0; cluster < clusters && status == ROWFIT_OK; cluster++)
        if (lists->starts[cluster] > lists->starts[cluster + 1] || lists->starts[cluster + 1] > lists->texts.count)
            status = rf_model_file_inconsistent(file, names[0], error);
    return status;
}

rowfit_status rf_descriptions_load(rf_descriptions *own, const rf_model_file *file, size_t clusters,
                                   rowfit_error *error)
{
    if (!rf_model_file_has(file, word_names[0]))
        return ROWFIT_OK;
    rowfit_status status = load_lists(&own->words, file, word_names, ROWFIT_F32, clusters, error);
    if (status == ROWFIT_OK && !rf_all_finite(own->words.values, own->words.texts.count))
        status = rf_model_file_inconsistent(file, word_names[2], error);
    return status == ROWFIT_OK ? load_lists(&own->examples, file, example_names, ROWFIT_U32, clusters, error) : status;
}

static void release_lists(rf_text_lists *lists)
{
    free(lists->starts);
    rf_list_release(&lists->texts);
    free(lists->values);
}

void rf_descriptions_release(rf_descriptions *own)
{
    release_lists(&own->words);
    release_lists(&own->examples);
}
