#include "data/vocabulary.h"

#include <stdio.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/threads.h"
#include "cluster/collectives.h"

enum { MANY_ONE_IN = 50, STOPPED_ONE_IN = 6, TERMS_PER_THREAD = 1 << 15, NGRAMS_PER_WORD = 16 };

static float idf_of(size_t count, size_t documents)
{
    return (float)(1 + rf_log((1 + (double)documents) / (1 + (double)count)));
}

static rf_range rows_of(const rf_words *documents, size_t part, size_t parts)
{
    return (rf_range){rf_portion(documents->rows, part, parts), rf_portion(documents->rows, part + 1, parts)};
}

typedef struct {
    const rf_words *documents, *of_words;
    size_t first; /* The number of the first of those documents, which are a block. */
    size_t count, parts;
    struct rf_term_count *terms; /* For each part of the rows. The first part's end up as those of all. */
} frequency_job;

static inline void count_terms(struct rf_term_count *counts, const rf_words *lists, size_t list, size_t row)
{
    for (const uint32_t *term = lists->numbers + lists->starts[list], *end = lists->numbers + lists->starts[list + 1];
         term < end; term++) {
        counts[*term].documents += counts[*term].last_row != row + 1;
        counts[*term].last_row = (uint32_t)row + 1;
    }
}

static void count_part(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const frequency_job *job = argument;
    const rf_words *documents = job->documents;
    const rf_range rows = rows_of(documents, part, job->parts);
    struct rf_term_count *counts = job->terms + part * job->count;
    for (size_t row = rows.begin; row < rows.end; row++) {
        if (!job->of_words)
            count_terms(counts, documents, row, job->first + row);
        for (size_t at = documents->starts[row]; job->of_words && at < documents->starts[row + 1]; at++)
            count_terms(counts, job->of_words, documents->numbers[at], job->first + row);
    }
}

static void count_block(void *argument, const rf_words *block, size_t first)
{
    frequency_job *job = argument;
    job->documents = block;
    job->first = first;
    rf_parallel(job->parts, job->parts, count_part, job);
}

rowfit_status rf_count_documents(const rowfit_context *context, const rf_words *documents, const rf_words *of_words,
                                 size_t count, rf_document_counts *counts, rowfit_error *error)
{
    const size_t parts =
        rf_threads_for(context, documents->count * (of_words ? NGRAMS_PER_WORD : 1), TERMS_PER_THREAD + 2 * count);
    frequency_job job = {documents, of_words, 0, count, parts, rf_alloc(parts * count, sizeof *job.terms)};
    if (!(counts->terms = job.terms))
        return rf_out_of_memory(error);
    rowfit_status status = rf_words_visit(documents, count_block, &job, error);
    for (size_t part = 1; part < parts; part++)
        for (size_t term = 0; term < count; term++)
            job.terms[term].documents += job.terms[part * count + term].documents;
    counts->all = documents->rows;
    if (status == ROWFIT_OK)
        status = rf_add_up(context, &counts->all, 1, error);
    for (size_t small = 0; small < RF_SMALL_COUNTS; small++)
        counts->small[small] = idf_of(small, counts->all);
    /* The last rows are added up too, and not used again. */
    return status == ROWFIT_OK ? rf_allreduce(context, job.terms, 2 * count, ROWFIT_UINT32, ROWFIT_SUM, error) : status;
}

rowfit_status rf_vocabulary_reserve(rf_vocabulary *vocabulary, size_t more, rowfit_error *error)
{
    size_t capacity = vocabulary->terms.count;
    return rf_reserve(&vocabulary->idf, &capacity, capacity + more + 1, sizeof *vocabulary->idf)
               ? rf_strings_expect(&vocabulary->terms, vocabulary->terms.count + more, error)
               : rf_out_of_memory(error);
}

static rowfit_status flush(rf_new_terms *batch, rowfit_error *error)
{
    const rowfit_status status = rf_list_number(&batch->texts, &batch->vocabulary->terms, error);
    batch->texts.count = 0;
    return status;
}

rowfit_status rf_vocabulary_add(rf_new_terms *batch, rowfit_text text, size_t term, uint32_t *column,
                                rowfit_error *error)
{
    const rf_document_counts *counts = batch->counts;
    const size_t documents = counts->terms[term].documents;
    *column = (uint32_t)(batch->vocabulary->terms.count + batch->texts.count);
    batch->vocabulary->idf[*column] =
        documents < RF_SMALL_COUNTS ? counts->small[documents] : idf_of(documents, counts->all);
    const rowfit_status status = rf_list_add(&batch->texts, text, error);
    return status == ROWFIT_OK && batch->texts.count == RF_STRING_BATCH ? flush(batch, error) : status;
}

rowfit_status rf_vocabulary_finish(rf_new_terms *batch, rowfit_status status, rowfit_error *error)
{
    status = status == ROWFIT_OK ? flush(batch, error) : status;
    rf_list_release(&batch->texts);
    return status;
}

typedef struct {
    const rowfit_context *context;
    const rf_words *terms, *block;
    rf_term_filter *filter;
    rf_document_counts counts; /* With 0 documents for a term that is too rare, or has a stop token. */
    size_t parts;
    _Atomic uint64_t lost;
} learning;

static bool has_stop_token(const rf_strings *stop_tokens, rowfit_text term)
{
    while (stop_tokens->count > 0 && term.size > 0)
        if (rf_strings_find(stop_tokens, rf_text_take_word(&term)) != RF_ABSENT)
            return true;
    return false;
}

/* Stop words are about two in five tokens of their own language, and under one in ten of others. There only a low
 * --max-share drops the articles and prepositions. */
static bool stop_words_suit(const learning *job)
{
    const rf_strings *texts = &job->terms->strings;
    uint64_t all = 0, stopped = 0;
    for (size_t term = 0; term < texts->count; term++) {
        const rowfit_text text = rf_strings_at(texts, term);
        const uint64_t documents = memchr(text.data, ' ', text.size) ? 0 : job->counts.terms[term].documents;
        all += documents;
        stopped += has_stop_token(job->filter->stop_tokens, text) ? documents : 0;
    }
    return stopped * STOPPED_ONE_IN >= all;
}

static void count_lost(void *argument, size_t part, size_t worker)
{
    (void)worker;
    learning *job = argument;
    const rf_words *terms = job->block;
    const rf_range rows = rows_of(terms, part, job->parts);
    uint64_t lost = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        uint32_t rarest = UINT32_MAX; /* Less one, so that 0 documents is never the least. */
        for (size_t at = terms->starts[row]; at < terms->starts[row + 1]; at++)
            rarest = RF_MIN(rarest, job->counts.terms[terms->numbers[at]].documents - 1);
        lost += rarest < UINT32_MAX && rf_is_too_common(job->filter, &job->counts, rarest + 1);
    }
    job->lost += lost;
}

static void count_lost_in_block(void *argument, const rf_words *block, size_t first)
{
    (void)first;
    learning *job = argument;
    job->block = block;
    rf_parallel(job->parts, job->parts, count_lost, job);
}

/* Doubles the fraction while many documents have terms, but only ones that are too common: those are a large topic's.
 */
static rowfit_status raise_max_share(learning *job, rowfit_error *error)
{
    for (rf_term_filter *filter = job->filter; filter->is_automatic && filter->max_share < 1;) {
        rowfit_status status = rf_words_visit(job->terms, count_lost_in_block, job, error);
        uint64_t lost = atomic_exchange(&job->lost, 0);
        if (status == ROWFIT_OK)
            status = rf_add_up(job->context, &lost, 1, error);
        if (status != ROWFIT_OK || lost <= job->counts.all / MANY_ONE_IN)
            return status;
        filter->max_share = RF_MIN(2 * filter->max_share, 1);
    }
    return ROWFIT_OK;
}

static rowfit_status keep_terms(learning *job, rf_vocabulary *vocabulary, rowfit_error *error)
{
    const rf_strings *texts = &job->terms->strings;
    const rf_term_filter *filter = job->filter;
    struct rf_term_count *counts = job->counts.terms;
    size_t most = 0;
    if (filter->is_automatic && filter->max_share < filter->min_max_share && stop_words_suit(job))
        job->filter->max_share = filter->min_max_share;
    for (size_t term = 0; term < texts->count; term++) {
        if (counts[term].documents < filter->min_count ||
            has_stop_token(filter->stop_tokens, rf_strings_at(texts, term)))
            counts[term].documents = 0;
        most += counts[term].documents > 0;
    }
    rowfit_status status = raise_max_share(job, error);
    if (status == ROWFIT_OK)
        status = rf_vocabulary_reserve(vocabulary, most, error);

    char common[256] = "";
    rf_new_terms batch = {vocabulary, .counts = &job->counts};
    for (size_t term = 0; term < texts->count && status == ROWFIT_OK; term++) {
        if (rf_is_too_common(filter, &job->counts, counts[term].documents)) {
            const size_t used = strlen(common);
            if (used + sizeof(rf_shown) + 2 < sizeof common)
                snprintf(common + used, sizeof common - used, "%s, ", rf_show(rf_strings_at(texts, term)).text);
        } else if (counts[term].documents > 0) {
            status = rf_vocabulary_add(&batch, rf_strings_at(texts, term), term, &(uint32_t){0}, error);
        }
    }
    if (filter->is_automatic && *common)
        rf_say(job->context, ROWFIT_NOTE,
               "dropped words such as %swhich over %.0f%% of the documents have; --max-share 1 keeps them", common,
               100 * filter->max_share);
    return rf_vocabulary_finish(&batch, status, error);
}

rowfit_status rf_vocabulary_learn(rf_vocabulary *vocabulary, const rowfit_context *context, const rf_words *terms,
                                  rf_term_filter *filter, rowfit_error *error)
{
    learning job = {context, terms, .filter = filter, .parts = rf_threads_for(context, terms->count, TERMS_PER_THREAD)};
    rowfit_status status = rf_count_documents(context, terms, NULL, terms->strings.count, &job.counts, error);
    if (status == ROWFIT_OK)
        status = keep_terms(&job, vocabulary, error);
    free(job.counts.terms);
    return status;
}

rowfit_status rf_vocabulary_extend(rf_vocabulary *vocabulary, const rf_vocabulary *more, rowfit_error *error)
{
    rowfit_status status = rf_vocabulary_reserve(vocabulary, more->terms.count, error);
    for (size_t i = 0; i < more->terms.count && status == ROWFIT_OK; i++) {
        const size_t known = vocabulary->terms.count;
        uint32_t term = 0;
        status = rf_strings_add(&vocabulary->terms, rf_strings_at(&more->terms, i), &term, error);
        if (status == ROWFIT_OK && term == known)
            vocabulary->idf[term] = more->idf[i];
    }
    return status;
}

void rf_vocabulary_release(rf_vocabulary *vocabulary)
{
    rf_strings_release(&vocabulary->terms);
    free(vocabulary->idf);
    vocabulary->idf = NULL;
}
