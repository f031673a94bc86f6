/* The terms that are columns, with their IDF: 1 + ln((1 + documents) / (1 + documents with the term)). */
#ifndef RF_DATA_VOCABULARY_H
#define RF_DATA_VOCABULARY_H

#include "base/context.h"
#include "data/list.h"
#include "data/words.h"

typedef struct {
    rf_strings terms; /* Each is a column. */
    float *idf;
} rf_vocabulary;

/* Which terms to keep. */
typedef struct {
    size_t min_count;
    double max_share;
    bool is_automatic;             /* Then `max_share` is doubled while it would leave many documents with no term. */
    const rf_strings *stop_tokens; /* A term with one of these in it is dropped. */
    double min_max_share;          /* An automatic `max_share` is at least this, if those suit the text's language. */
} rf_term_filter;

/* Fills an empty vocabulary. `terms` is from rf_terms_of(), and in a cluster is numbered alike everywhere. */
rowfit_status rf_vocabulary_learn(rf_vocabulary *vocabulary, const rowfit_context *context, const rf_words *terms,
                                  rf_term_filter *filter, rowfit_error *error);
/* Adds the terms of `more` that it lacks. */
rowfit_status rf_vocabulary_extend(rf_vocabulary *vocabulary, const rf_vocabulary *more, rowfit_error *error);
void rf_vocabulary_release(rf_vocabulary *vocabulary);

enum { RF_SMALL_COUNTS = 64 };

/* Of all processes together. Release it with free(terms). */
typedef struct {
    uint64_t all;
    struct rf_term_count {
        uint32_t documents;
        uint32_t last_row; /* Plus one, while they are counted. */
    } * terms;
    float small[RF_SMALL_COUNTS]; /* The IDF of each count, since most terms are rare. */
} rf_document_counts;

/* Counts the documents that have each of `count` terms. Their numbers are terms or, with `of_words`, rows there that
 * list terms. Collective. */
rowfit_status rf_count_documents(const rowfit_context *context, const rf_words *documents, const rf_words *of_words,
                                 size_t count, rf_document_counts *counts, rowfit_error *error);

static inline bool rf_is_too_common(const rf_term_filter *filter, const rf_document_counts *counts, size_t documents)
{
    return (double)documents / (double)counts->all > filter->max_share;
}

static inline bool rf_term_passes(const rf_term_filter *filter, const rf_document_counts *counts, size_t term)
{
    const size_t documents = counts->terms[term].documents;
    return documents >= filter->min_count && !rf_is_too_common(filter, counts, documents);
}

rowfit_status rf_vocabulary_reserve(rf_vocabulary *vocabulary, size_t more, rowfit_error *error);

/* Terms that a vocabulary lacks and has room for. They enter it in batches, whose cache misses overlap. */
typedef struct {
    rf_vocabulary *vocabulary;
    const rf_document_counts *counts;
    rowfit_list texts;
} rf_new_terms;

/* `term` is its number in the counts. */
rowfit_status rf_vocabulary_add(rf_new_terms *batch, rowfit_text text, size_t term, uint32_t *column,
                                rowfit_error *error);
/* Adds the last of them unless `status` is a failure, and releases the batch. */
rowfit_status rf_vocabulary_finish(rf_new_terms *batch, rowfit_status status, rowfit_error *error);

#endif
