/* Runs are numbered as tuples of their tokens' numbers, in batches whose cache misses overlap. Only the different ones
 * are then spelt out. */
#include "data/ngrams.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "data/list.h"

enum { SPELT_BYTES = 64 << 10 };

typedef struct {
    const rowfit_context *context;
    size_t ngrams, held;
    rf_words tokens, *terms;
    rf_strings runs; /* `ngrams` numbers each, with RF_ABSENT after a shorter one. */
    uint32_t *batch;
    size_t waiting, places[RF_STRING_BATCH]; /* Where in the terms each run of the batch goes. */
    char *text;                              /* Room to spell one in. */
    size_t text_capacity;
    size_t margin;     /* 1 if the document's ends count as tokens of runs, or else 0. */
    uint32_t edges[2]; /* Their numbers. */
} numbering;

static rowfit_status check_memory(const numbering *job, size_t more, rowfit_error *error)
{
    size_t bytes =
        job->held + rf_words_memory(&job->tokens) + rf_words_memory(job->terms) + rf_strings_memory(&job->runs);
    return rf_is_cancelled(job->context)
               ? rf_cancelled(error)
               : rf_memory_check(job->context, (double)(bytes + more), "counting the terms", error);
}

static rowfit_status flush(numbering *job, rowfit_error *error)
{
    uint32_t numbers[RF_STRING_BATCH];
    const rf_keys keys = {job->batch, job->ngrams * sizeof *job->batch, job->waiting};
    job->waiting = 0;
    rowfit_status status = rf_strings_add_keys(&job->runs, keys, numbers, error);
    for (size_t i = 0; i < keys.count && status == ROWFIT_OK; i++)
        job->terms->numbers[job->places[i]] = (uint32_t)job->terms->strings.count + numbers[i];
    return status == ROWFIT_OK ? check_memory(job, 0, error) : status;
}

static inline uint32_t token_at(const numbering *job, const uint32_t *tokens, size_t count, size_t place)
{
    return place - job->margin < count ? tokens[place - job->margin] : job->edges[place > 0];
}

static rowfit_status number_row(numbering *job, size_t row, rowfit_error *error)
{
    rf_words *terms = job->terms;
    const uint32_t *tokens = job->tokens.numbers + job->tokens.starts[row];
    const size_t count = job->tokens.starts[row + 1] - job->tokens.starts[row];
    const size_t span = count > 0 ? count + 2 * job->margin : 0;
    rowfit_status status = check_memory(job, span * job->ngrams * sizeof *tokens, error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_reserve(&terms->numbers, &terms->number_capacity, terms->count + span * job->ngrams, sizeof *tokens))
        return rf_out_of_memory(error);
    memcpy(terms->numbers + terms->count, tokens, count * sizeof *tokens);
    terms->count += count;
    for (size_t first = 0; first < span; first++) {
        for (size_t length = 2; length <= RF_MIN(job->ngrams, span - first) && status == ROWFIT_OK; length++) {
            for (size_t i = 0; i < job->ngrams; i++)
                job->batch[job->waiting * job->ngrams + i] =
                    i < length ? token_at(job, tokens, count, first + i) : RF_ABSENT;
            job->places[job->waiting++] = terms->count++;
            status = job->waiting == RF_STRING_BATCH ? flush(job, error) : ROWFIT_OK;
        }
    }
    return status == ROWFIT_OK ? rf_words_end_row(terms, error) : status;
}

static rowfit_status spell_run(numbering *job, size_t run, rowfit_list *texts, rowfit_error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < job->ngrams; i++) {
        uint32_t number = 0;
        memcpy(&number, rf_strings_at(&job->runs, run).data + i * sizeof number, sizeof number);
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

/* Most runs come once. `numbers`, which is zeroed, receives the number now of each term, or RF_ABSENT. */
static void drop_rare_runs(const numbering *job, size_t min_count, uint32_t *numbers)
{
    rf_words *terms = job->terms;
    const size_t tokens = terms->strings.count;
    for (size_t at = 0; at < terms->count; at++)
        numbers[terms->numbers[at]] += numbers[terms->numbers[at]] < min_count;
    for (size_t term = 0, kept = 0; term < tokens + job->runs.count; term++)
        numbers[term] = term < tokens || numbers[term] >= min_count ? (uint32_t)kept++ : RF_ABSENT;
    terms->count = 0;
    for (size_t row = 0, at = 0; row < terms->rows; row++) {
        for (; at < terms->starts[row + 1]; at++) {
            terms->numbers[terms->count] = numbers[terms->numbers[at]];
            terms->count += terms->numbers[terms->count] != RF_ABSENT;
        }
        terms->starts[row + 1] = terms->count;
    }
}

/* No token has a space, so every run is a new string, and gets the number that it was given. */
static rowfit_status spell_runs(numbering *job, size_t min_count, rowfit_error *error)
{
    rf_strings *strings = &job->terms->strings;
    const size_t tokens = strings->count;
    uint32_t *numbers = rf_alloc(tokens + job->runs.count, sizeof *numbers);
    if (!numbers)
        return rf_out_of_memory(error);
    drop_rare_runs(job, min_count, numbers);
    size_t end = job->runs.count;
    while (end > 0 && numbers[tokens + end - 1] == RF_ABSENT)
        end--;

    rowfit_list texts = {0};
    rowfit_status status = check_memory(job, rf_strings_memory(&job->runs), error);
    if (status == ROWFIT_OK && end > 0)
        status = rf_strings_expect(strings, numbers[tokens + end - 1] + 1, error);
    for (size_t run = 0; run < end && status == ROWFIT_OK; run++) {
        if (numbers[tokens + run] == RF_ABSENT)
            continue;
        status = spell_run(job, run, &texts, error);
        if (status != ROWFIT_OK || (texts.offsets[texts.count] < SPELT_BYTES && run + 1 < end))
            continue;
        if ((status = rf_list_number(&texts, strings, error)) == ROWFIT_OK)
            status = check_memory(job, 0, error);
        texts.count = 0;
    }
    rf_list_release(&texts);
    free(numbers);
    return status;
}

rowfit_status rf_ngrams_add(rf_words *terms, const rowfit_context *context, rf_term_rules rules, size_t held,
                            rowfit_error *error)
{
    numbering job = {context, rules.ngrams, held, *terms, terms, .margin = rules.has_punctuation};
    job.batch = rf_alloc(RF_STRING_BATCH * rules.ngrams, sizeof *job.batch);
    *terms = (rf_words){.strings = job.tokens.strings};
    job.tokens.strings = (rf_strings){0};
    rowfit_status status = job.batch ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0; i < 2 * job.margin && status == ROWFIT_OK; i++)
        status =
            rf_strings_add(&terms->strings, rf_text(i ? RF_DOCUMENT_END : RF_DOCUMENT_START), job.edges + i, error);
    for (size_t row = 0; row < job.tokens.rows && status == ROWFIT_OK; row++)
        status = number_row(&job, row, error);
    if (status == ROWFIT_OK)
        status = flush(&job, error);
    rf_words_release(&job.tokens);
    if (status == ROWFIT_OK)
        status = spell_runs(&job, rules.min_count, error);
    rf_strings_release(&job.runs);
    free(job.batch);
    free(job.text);
    return status;
}
