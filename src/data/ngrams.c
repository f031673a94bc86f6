/* Runs are numbered as tuples of their tokens' numbers, in batches whose cache misses overlap. Their first two tokens
 * choose a part, and each thread numbers one part. Those that are kept then get numbers in order of first appearance,
 * whatever the parts were, and only they are spelt out. */
#include "data/ngrams.h"

#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/threads.h"
#include "data/list.h"

enum { SPELT_BYTES = 64 << 10, TOKENS_PER_THREAD = 1 << 15 };
enum { MOST_PARTS = 16 }; /* Each reads all tokens. */

#define UNNUMBERED (RF_ABSENT - 1)

typedef struct {
    rf_strings runs;  /* `ngrams` numbers each, with RF_ABSENT after a shorter one. */
    uint32_t *counts; /* Of each, up to the least that is kept. */
    size_t count_capacity;
} run_table;

/* At first a run's term is the count of different tokens, plus its part, plus `parts` times its number there. */
typedef struct {
    const rowfit_context *context;
    size_t ngrams, min_count;
    atomic_size_t held;
    rf_words tokens, *terms;
    size_t margin;     /* 1 if the document's ends count as tokens of runs, or else 0. */
    uint32_t edges[2]; /* Their numbers. */
    size_t parts;
    run_table tables[MOST_PARTS];
    char *text; /* Room to spell a run in. */
    size_t text_capacity;
} numbering;

typedef struct {
    size_t part, charged; /* The second is the table's bytes in `held`. */
    run_table table;
    uint32_t *tuples;
    size_t count, places[RF_STRING_BATCH]; /* Where in the terms each run goes. */
} run_batch;

static rowfit_status check_memory(const numbering *job, size_t more, rowfit_error *error)
{
    size_t bytes = job->held + rf_words_memory(&job->tokens) + rf_words_memory(job->terms);
    return rf_is_cancelled(job->context)
               ? rf_cancelled(error)
               : rf_memory_check(job->context, (double)(bytes + more), "counting the terms", error);
}

static rowfit_status flush(numbering *job, run_batch *batch, rowfit_error *error)
{
    run_table *table = &batch->table;
    uint32_t numbers[RF_STRING_BATCH];
    const rf_keys keys = {batch->tuples, job->ngrams * sizeof *batch->tuples, batch->count};
    const size_t known = table->runs.count, first = job->terms->strings.count + batch->part;
    batch->count = 0;
    if (!rf_reserve(&table->counts, &table->count_capacity, known + keys.count, sizeof *table->counts))
        return rf_out_of_memory(error);
    memset(table->counts + known, 0, keys.count * sizeof *table->counts);
    const rowfit_status status = rf_strings_add_keys(&table->runs, keys, numbers, error);
    if (status != ROWFIT_OK)
        return status;
    if (table->runs.count * job->parts >= RF_MAX_STRINGS)
        return rf_fail(error, ROWFIT_E_LIMIT, "more than %d different n-grams", RF_MAX_STRINGS);
    for (size_t i = 0; i < keys.count; i++) {
        job->terms->numbers[batch->places[i]] = (uint32_t)(first + numbers[i] * job->parts);
        table->counts[numbers[i]] += table->counts[numbers[i]] < job->min_count;
    }
    const size_t bytes = rf_strings_memory(&table->runs) + table->count_capacity * sizeof *table->counts;
    if (bytes > batch->charged)
        job->held += bytes - batch->charged;
    batch->charged = bytes;
    return check_memory(job, 0, error);
}

static inline uint32_t token_at(const numbering *job, const uint32_t *tokens, size_t count, size_t place)
{
    return place - job->margin < count ? tokens[place - job->margin] : job->edges[place > 0];
}

static inline size_t part_of(uint32_t first, uint32_t second, size_t parts)
{
    return (size_t)(uint32_t)((first * 0x9e3779b1U + second) * 0x85ebca6bU) * parts >> 32;
}

/* The places that a run can take in, given a row's count of tokens. */
static inline size_t span_of(const numbering *job, size_t count)
{
    return count > 0 ? count + 2 * job->margin : 0;
}

static rowfit_status number_row(numbering *job, run_batch *batch, size_t row, rowfit_error *error)
{
    const uint32_t *tokens = job->tokens.numbers + job->tokens.starts[row];
    const size_t count = job->tokens.starts[row + 1] - job->tokens.starts[row], span = span_of(job, count);
    const size_t ngrams = job->ngrams, parts = job->parts;
    size_t place = job->terms->starts[row] + count;
    rowfit_status status = ROWFIT_OK;
    for (size_t first = 0; first + 1 < span; first++) {
        const size_t longest = RF_MIN(ngrams, span - first);
        const bool is_own = parts == 1 || part_of(token_at(job, tokens, count, first),
                                                  token_at(job, tokens, count, first + 1), parts) == batch->part;
        for (size_t length = 2; is_own && length <= longest && status == ROWFIT_OK; length++) {
            for (size_t i = 0; i < ngrams; i++)
                batch->tuples[batch->count * ngrams + i] =
                    i < length ? token_at(job, tokens, count, first + i) : RF_ABSENT;
            batch->places[batch->count++] = place + length - 2;
            status = batch->count == RF_STRING_BATCH ? flush(job, batch, error) : ROWFIT_OK;
        }
        place += longest - 1;
    }
    return status;
}

static rowfit_status number_part(void *argument, size_t part, rowfit_error *error)
{
    numbering *job = argument;
    const rf_words *tokens = &job->tokens;
    for (size_t row = rf_portion(tokens->rows, part, job->parts), end = rf_portion(tokens->rows, part + 1, job->parts);
         row < end; row++)
        memcpy(job->terms->numbers + job->terms->starts[row], tokens->numbers + tokens->starts[row],
               (tokens->starts[row + 1] - tokens->starts[row]) * sizeof *tokens->numbers);

    run_batch batch = {part, .tuples = rf_alloc(RF_STRING_BATCH * job->ngrams, sizeof *batch.tuples)};
    rowfit_status status = batch.tuples ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t row = 0; row < tokens->rows && status == ROWFIT_OK; row++)
        status = number_row(job, &batch, row, error);
    if (status == ROWFIT_OK)
        status = flush(job, &batch, error);
    job->tables[part] = batch.table;
    free(batch.tuples);
    return status;
}

/* Gives each row room for its tokens and all its runs. */
static rowfit_status lay_out_rows(const numbering *job, rowfit_error *error)
{
    rf_words *terms = job->terms;
    const size_t rows = job->tokens.rows;
    if (!(terms->starts = rf_alloc(terms->start_capacity = rows + 1, sizeof *terms->starts)))
        return rf_out_of_memory(error);
    for (size_t row = 0; row < rows; row++) {
        const size_t count = job->tokens.starts[row + 1] - job->tokens.starts[row], span = span_of(job, count);
        terms->count += count;
        for (size_t length = 2; length <= RF_MIN(job->ngrams, span); length++)
            terms->count += span - length + 1;
        terms->starts[row + 1] = terms->count;
    }
    terms->rows = rows;
    const rowfit_status status = check_memory(job, 0, error);
    if (status != ROWFIT_OK)
        return status;
    terms->numbers = rf_alloc(terms->number_capacity = terms->count, sizeof *terms->numbers);
    return terms->numbers ? ROWFIT_OK : rf_out_of_memory(error);
}

static rowfit_status spell_run(numbering *job, size_t run, rowfit_list *texts, rowfit_error *error)
{
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is at least one part.
    const rowfit_text tuple = rf_strings_at(&job->tables[run % job->parts].runs, run / job->parts);
    size_t size = 0;
    for (size_t i = 0; i < job->ngrams; i++) {
        uint32_t number = 0;
        memcpy(&number, tuple.data + i * sizeof number, sizeof number);
        if (number == RF_ABSENT)
            break;
        const rowfit_text token = rf_strings_at(&job->terms->strings, number);
        if (!rf_reserve(&job->text, &job->text_capacity, size + token.size + 1, 1))
            return rf_out_of_memory(error);
        memcpy(job->text + size, token.data, token.size);
        size += token.size;
        job->text[size++] = ' ';
    }
    return rf_list_add(texts, (rowfit_text){job->text, size - 1}, error);
}

/* Most runs come once. `numbers` receives the number now of each term, or RF_ABSENT, and `kept` the runs that stay, in
 * order. Returns how many do. */
static size_t drop_rare_runs(const numbering *job, uint32_t *numbers, uint32_t *kept)
{
    rf_words *terms = job->terms;
    const size_t tokens = terms->strings.count;
    for (size_t token = 0; token < tokens; token++)
        numbers[token] = (uint32_t)token;
    for (size_t part = 0; part < job->parts; part++)
        for (size_t run = 0; run < job->tables[part].runs.count; run++)
            numbers[tokens + part + run * job->parts] =
                job->tables[part].counts[run] >= job->min_count ? UNNUMBERED : RF_ABSENT;
    size_t count = 0, runs = 0;
    for (size_t row = 0, at = 0; row < terms->rows; row++) {
        for (; at < terms->starts[row + 1]; at++) {
            const uint32_t term = terms->numbers[at];
            const bool is_new = numbers[term] == UNNUMBERED;
            const uint32_t number = numbers[term] - (uint32_t)(is_new * (UNNUMBERED - tokens - runs)); /* No branch. */
            kept[runs] = (uint32_t)(term - tokens);
            runs += is_new;
            terms->numbers[count] = numbers[term] = number;
            count += number != RF_ABSENT;
        }
        terms->starts[row + 1] = count;
    }
    terms->count = count;
    return runs;
}

/* No token has a space, so every run is a new string, and gets the number that it was given. */
static rowfit_status spell_runs(numbering *job, const uint32_t *runs, size_t count, rowfit_error *error)
{
    rf_strings *strings = &job->terms->strings;
    size_t room = 0;
    for (size_t part = 0; part < job->parts; part++)
        room += rf_strings_memory(&job->tables[part].runs);
    rowfit_list texts = {0};
    rowfit_status status = check_memory(job, room, error);
    if (status == ROWFIT_OK)
        status = rf_strings_expect(strings, strings->count + count, error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        status = spell_run(job, runs[i], &texts, error);
        if (status != ROWFIT_OK || (texts.offsets[texts.count] < SPELT_BYTES && i + 1 < count))
            continue;
        if ((status = rf_list_number(&texts, strings, error)) == ROWFIT_OK)
            status = check_memory(job, 0, error);
        texts.count = 0;
    }
    rf_list_release(&texts);
    return status;
}

static rowfit_status keep_runs(numbering *job, rowfit_error *error)
{
    size_t most = 0;
    for (size_t part = 0; part < job->parts; part++)
        most = RF_MAX(most, job->tables[part].runs.count * job->parts);
    uint32_t *numbers = rf_alloc(job->terms->strings.count + most, sizeof *numbers),
             *kept = rf_alloc(most + 1, sizeof *kept);
    const rowfit_status status =
        numbers && kept ? spell_runs(job, kept, drop_rare_runs(job, numbers, kept), error) : rf_out_of_memory(error);
    free(numbers);
    free(kept);
    return status;
}

rowfit_status rf_ngrams_add(rf_words *terms, const rowfit_context *context, rf_term_rules rules, size_t held,
                            rowfit_error *error)
{
    const size_t threads = rf_threads_for(context, terms->count, TOKENS_PER_THREAD);
    numbering job = {context,
                     rules.ngrams,
                     rules.min_count,
                     held,
                     *terms,
                     terms,
                     .margin = rules.has_punctuation,
                     .parts = RF_MIN(threads, MOST_PARTS)};
    *terms = (rf_words){.strings = job.tokens.strings};
    job.tokens.strings = (rf_strings){0};
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < 2 * job.margin && status == ROWFIT_OK; i++)
        status =
            rf_strings_add(&terms->strings, rf_text(i ? RF_DOCUMENT_END : RF_DOCUMENT_START), job.edges + i, error);
    if (status == ROWFIT_OK)
        status = lay_out_rows(&job, error);
    if (status == ROWFIT_OK)
        status = rf_parallel_try(job.parts, job.parts, number_part, &job, error);
    rf_words_release(&job.tokens);
    if (status == ROWFIT_OK)
        status = keep_runs(&job, error);
    for (size_t part = 0; part < job.parts; part++) {
        rf_strings_release(&job.tables[part].runs);
        free(job.tables[part].counts);
    }
    free(job.text);
    return status;
}
