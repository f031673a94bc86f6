/* From documents and word vectors to shared embeddings. */
#include <string.h>

#include "base/exact.h"
#include "base/options.h"
#include "data/tokens.h"
#include "data/vectors.h"

/* --tokenize is suggested if it would know one word in so many more. */
enum { WORTH_TOKENIZING = 20 };

static const rowfit_embed_options defaults = {.size = sizeof defaults, .slots = ROWFIT_AUTO};

static const char *const pools[] = {"none", "mean", NULL};

static const rowfit_option option_rows[] = {
    {.name = "slots",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_embed_options, slots),
     .min = 1,
     .max = INT32_MAX,
     .automatic = "with --pool mean, all",
     .help = "words per line; a longer line is cut, and a shorter one padded"},
    {.name = "pool",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_embed_options, pool),
     .choices = pools,
     .help = "how to combine a line's vectors; mean averages those of its known words"},
    {.name = "tokenize",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_embed_options, tokenize),
     .help = "look an unknown word up again, in lower case and without punctuation"},
    {0},
};

static const rowfit_option_table table = {option_rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_embed_option_table(void)
{
    return &table;
}

void rowfit_embed_options_init(rowfit_embed_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

typedef struct {
    const rowfit_context *context;
    const rowfit_vectors *vectors;
    const rf_words *documents;
    rowfit_embed_options options;
    rf_words tokens;                /* Of each different word. */
    uint32_t *of_words, *of_tokens; /* Their numbers among the vectors, or RF_ABSENT. */
    uint32_t *line;                 /* The same for one document. */
    size_t line_count, line_capacity;
    rowfit_embed_counts counts;
    uint64_t found_by_tokens; /* The unknown words that have a known token. */
    uint32_t example;         /* The first unknown word, or RF_ABSENT. */
} embedding;

static bool add_to_line(embedding *job, uint32_t number)
{
    if (job->line_count == job->line_capacity &&
        !rf_reserve(&job->line, &job->line_capacity, job->line_count + 1, sizeof *job->line))
        return false;
    job->line[job->line_count++] = number;
    job->counts.words++;
    job->counts.unknown_words += number == RF_ABSENT;
    return true;
}

static bool add_unknown(embedding *job, uint32_t word)
{
    bool has_known_token = false;
    for (size_t at = job->tokens.starts[word]; at < job->tokens.starts[word + 1]; at++) {
        uint32_t number = job->of_tokens[job->tokens.numbers[at]];
        has_known_token |= number != RF_ABSENT;
        if (job->options.tokenize && !add_to_line(job, number))
            return false;
    }
    job->example = job->example == RF_ABSENT ? word : job->example;
    job->found_by_tokens += has_known_token;
    return job->options.tokenize || add_to_line(job, RF_ABSENT);
}

/* Leaves in `line` the words of a document that are kept. */
static rowfit_status look_up(embedding *job, size_t row, rowfit_error *error)
{
    job->line_count = 0;
    for (size_t at = job->documents->starts[row]; at < job->documents->starts[row + 1]; at++) {
        uint32_t word = job->documents->numbers[at];
        if (!(job->of_words[word] != RF_ABSENT ? add_to_line(job, job->of_words[word]) : add_unknown(job, word)))
            return rf_out_of_memory(error);
    }
    if (job->options.slots != ROWFIT_AUTO && job->line_count > (size_t)job->options.slots) {
        job->line_count = (size_t)job->options.slots;
        job->counts.cut_rows++;
    }
    size_t first_known = 0;
    while (first_known < job->line_count && job->line[first_known] == RF_ABSENT)
        first_known++;
    job->counts.empty_rows += first_known == job->line_count;
    return ROWFIT_OK;
}

static rowfit_status fill_slots(embedding *job, rf_embedded *embedded, rowfit_error *error)
{
    const rf_array *values = &job->vectors->values;
    rf_merger merger = {0};
    uint32_t *ids = rf_alloc(values->rows, sizeof *ids); /* Of each word that has been used. */
    rowfit_status status = ids ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t row = 0; row < job->documents->rows && status == ROWFIT_OK; row++) {
        status = look_up(job, row, error);
        for (size_t slot = 0, at = row * embedded->slots; slot < job->line_count && status == ROWFIT_OK; slot++, at++) {
            uint32_t word = job->line[slot];
            if (word == RF_ABSENT)
                continue;
            if (ids[word] != RF_EMPTY)
                rf_embedded_point(embedded, at, ids[word]);
            else
                status = rf_merger_put(&merger, embedded, at, rf_array_row(values, word).values, error);
            ids[word] = embedded->ids[at];
        }
        if (status == ROWFIT_OK)
            status = rf_embedded_check(embedded, job->context, error);
    }
    free(merger.ids);
    free(ids);
    return status;
}

static void average(const embedding *job, double *sums, float *mean)
{
    const rf_array *values = &job->vectors->values;
    const rf_kernels *kernels = rf_kernels_for(job->context->isa);
    size_t known = 0;
    memset(sums, 0, values->columns * sizeof *sums);
    for (size_t i = 0; i < job->line_count; i++) {
        if (job->line[i] == RF_ABSENT)
            continue;
        kernels->add_wide(rf_array_row(values, job->line[i]).values, 1, values->columns, sums);
        known++;
    }
    for (size_t i = 0; i < values->columns; i++)
        mean[i] = (float)(sums[i] / (double)RF_MAX(known, 1));
}

static rowfit_status fill_means(embedding *job, rf_embedded *embedded, rowfit_error *error)
{
    rf_merger merger = {0};
    double *sums = rf_alloc(embedded->dim, sizeof *sums);
    float *mean = rf_alloc(embedded->dim, sizeof *mean);
    rowfit_status status = sums && mean ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t row = 0; row < job->documents->rows && status == ROWFIT_OK; row++) {
        if ((status = look_up(job, row, error)) != ROWFIT_OK)
            break;
        average(job, sums, mean);
        status = rf_merger_put(&merger, embedded, row, mean, error);
        if (status == ROWFIT_OK)
            status = rf_embedded_check(embedded, job->context, error);
    }
    free(merger.ids);
    free(sums);
    free(mean);
    return status;
}

static rowfit_status check_coverage(const embedding *job, rowfit_error *error)
{
    const rowfit_embed_counts *counts = &job->counts;
    bool may_tokenize = !job->options.tokenize && job->found_by_tokens > 0;
    if (counts->empty_rows < job->documents->rows) {
        if (may_tokenize && job->found_by_tokens * WORTH_TOKENIZING >= counts->words)
            rf_warn_count(job->context, NULL, "--tokenize would find ", job->found_by_tokens, "unknown word",
                          " in lower case or without punctuation");
        rf_warn_count(job->context, NULL, "", counts->empty_rows, "row", " with no known word, and so only zeros");
        return ROWFIT_OK;
    }
    if (job->example == RF_ABSENT)
        return rf_fail(error, ROWFIT_E_INPUT, "the text has no words");
    if (counts->unknown_words < counts->words)
        return rf_fail(error, ROWFIT_E_INPUT, "no known word is among the first %zu of any line; raise --slots",
                       (size_t)job->options.slots);
    return rf_fail(error, ROWFIT_E_INPUT, "no known word: the vectors have none of the text's, such as \"%s\"%s",
                   rf_show(rf_strings_at(&job->documents->strings, job->example)).text,
                   may_tokenize ? "; try --tokenize" : "");
}

static rowfit_status embed(embedding *job, rf_array *numbers, rowfit_error *error)
{
    bool is_mean = job->options.pool == ROWFIT_POOL_MEAN;
    if (!is_mean && job->options.slots == ROWFIT_AUTO)
        return rf_fail(error, ROWFIT_E_OPTION, "give --slots N, the words to keep of each line, or --pool mean");
    size_t dim = job->vectors->values.columns, columns = is_mean ? dim : dim * (size_t)job->options.slots;
    rowfit_status status =
        rf_array_create_embedded(numbers, job->context, job->documents->rows, columns, dim, 0, error);
    if (status == ROWFIT_OK)
        status = rf_tokens_of_words(&job->documents->strings, job->context, &job->tokens, error);
    if (status != ROWFIT_OK)
        return status;
    job->of_words = rf_strings_map(&job->vectors->words, &job->documents->strings);
    job->of_tokens = rf_strings_map(&job->vectors->words, &job->tokens.strings);
    status = job->of_words && job->of_tokens ? (is_mean ? fill_means : fill_slots)(job, numbers->embedded, error)
                                             : rf_out_of_memory(error);
    rf_embedded_shrink(numbers->embedded);
    return status == ROWFIT_OK ? check_coverage(job, error) : status;
}

static rf_embed_settings settings_of(const embedding *job)
{
    const rowfit_embed_options *options = &job->options;
    bool pools_some = options->pool != ROWFIT_POOL_NONE && options->slots != ROWFIT_AUTO;
    return (rf_embed_settings){job->vectors->file_digest >> 1 | 1, (uint64_t)options->pool, (uint64_t)options->tokenize,
                               pools_some ? (uint64_t)options->slots : 0};
}

rowfit_status rowfit_embed(rowfit_context *context, const rowfit_vectors *vectors, const rowfit_matrix *documents,
                           const rowfit_embed_options *options, rowfit_matrix **matrix, rowfit_embed_counts *counts,
                           rowfit_error *error)
{
    *matrix = NULL;
    if (counts && (counts->size < sizeof counts->size || counts->size > sizeof *counts))
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the counts is not set, or needs a newer librowfit");
    rowfit_status status =
        vectors ? rf_expect_documents(documents, error) : rf_fail(error, ROWFIT_E_OPTION, "the vectors are NULL");
    if (status != ROWFIT_OK)
        return status;
    embedding job = {rf_context(context), vectors, &documents->documents, .example = RF_ABSENT};
    rowfit_matrix made = {0};
    rf_fp_mode mode = rf_fp_enter_gradual();
    status = rf_options_adopt(&table, options, &job.options, error);
    if (status == ROWFIT_OK)
        status = embed(&job, &made.numbers, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_copy_row_details(&made, documents, error);
    made.embed_settings = settings_of(&job);
    rf_fp_restore(mode);
    if (counts) {
        job.counts.size = counts->size;
        memcpy(counts, &job.counts, counts->size);
    }
    rf_words_release(&job.tokens);
    free(job.of_words);
    free(job.of_tokens);
    free(job.line);
    return rf_matrix_deliver(status, &made, matrix, error);
}
