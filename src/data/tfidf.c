#include "data/tfidf.h"

#include <math.h>
#include <stdalign.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"
#include "kernels/kernels.h"

enum {
    PIECE_ROWS = 256,
    PIECE_TERMS = 1 << 13,
    TERMS_PER_THREAD = 1 << 15,
    WORDS_PER_THREAD = 1 << 17,
    WORD_BITS = 64
};

/* Below, a cell's count is doubled, and has 1 added in the block of characters. */
enum { ONCE = 2 };

/* One thread's. The cells are those of its piece. */
typedef struct {
    alignas(RF_CACHE_LINE) uint32_t *indices;
    float *values;
    uint64_t *counts;
    size_t index_capacity, value_capacity, count_capacity;
} piece_buffer;

/* A piece weighs its rows into a buffer, and then takes a turn to learn where they go. */
typedef struct {
    const rf_words *documents, *terms, *char_ngrams;
    const rf_vocabulary *vocabulary;
    uint32_t *columns; /* Of each term, or RF_ABSENT. */
    _Atomic uint64_t all_terms;
    piece_buffer *buffers;
    rf_turns turns;
    size_t placing, cells; /* The piece whose turn it is, and the cells of those before it. */
    const rf_kernels *kernels;
    double small[RF_SMALL_COUNTS]; /* 1 + ln(count) */
    /* With characters, for each thread: a count for each column, a bit for each count, and a bit for each word of
     * those. All are 0 between rows. */
    uint32_t *counts;
    uint64_t *bits;
    size_t words, groups;
    rf_array *rows;
    atomic_bool lacks_memory;
} tfidf_job;

/* These write a row's different columns in order, with how often each occurs, and return how many there are. The first
 * is for a short row, and has no branch that depends on the columns. */
static size_t count_few(const tfidf_job *job, const uint32_t *terms, size_t size, uint32_t *indices, uint64_t *counts)
{
    int32_t keys[RF_FEW_KEYS] = {0}, below[RF_FEW_KEYS], equal[RF_FEW_KEYS];
    uint32_t ordered[RF_FEW_KEYS] = {0}, repeats[RF_FEW_KEYS] = {0};
    size_t cells = 0;
    for (size_t i = 0; i < size; i++)
        keys[i] = (int32_t)RF_MIN(job->columns[terms[i]], INT32_MAX);
    job->kernels->rank_keys(keys, size, below, equal);
    for (size_t i = 0; i < size; i++) {
        ordered[below[i]] = (uint32_t)keys[i];
        repeats[below[i]] = keys[i] < INT32_MAX ? (uint32_t)equal[i] : 0;
    }
    for (size_t i = 0; i < size; i++) {
        indices[cells] = ordered[i];
        counts[cells] = (uint64_t)ONCE * repeats[i];
        cells += repeats[i] > 0;
    }
    return cells;
}

/* Turns `known` keys, with room for as many more, into the counts of the different ones. */
static size_t count_runs(uint64_t *keys, size_t known, uint32_t *indices)
{
    size_t cells = 0;
    rf_sort(keys, keys + known, known);
    for (size_t at = 0, end = 0; at < known; at = end, cells++) {
        while (end < known && keys[end] == keys[at])
            end++;
        indices[cells] = (uint32_t)(keys[at] >> 1);
        keys[cells] = ONCE * (end - at) | (keys[at] & 1);
    }
    return cells;
}

/* `counts` has room for twice the row's terms. */
static size_t count_many(const tfidf_job *job, const uint32_t *terms, size_t size, uint32_t *indices, uint64_t *counts)
{
    size_t known = 0;
    for (size_t i = 0; i < size; i++) {
        counts[known] = rf_term_key(job->columns[terms[i]], false);
        known += job->columns[terms[i]] != RF_ABSENT;
    }
    return count_runs(counts, known, indices);
}

typedef struct {
    uint32_t *counts;
    uint64_t *bits, *groups;
} accumulator;

static inline void accumulate(accumulator own, uint32_t column, bool is_char_ngram)
{
    own.counts[column] = (own.counts[column] + ONCE) | is_char_ngram;
    own.bits[column / WORD_BITS] |= (uint64_t)1 << column % WORD_BITS;
    own.groups[column / WORD_BITS / WORD_BITS] |= (uint64_t)1 << column / WORD_BITS % WORD_BITS;
}

/* Hundreds of cells come out of a set of bits in order sooner than they are sorted. */
static size_t count_with_characters(const tfidf_job *job, size_t row, size_t worker, uint32_t *indices,
                                    uint64_t *counts)
{
    uint64_t *bits = job->bits + worker * (job->words + job->groups + RF_CACHE_LINE);
    const accumulator own = {job->counts + worker * job->words * WORD_BITS, bits, bits + job->words};
    const rf_words *documents = job->documents, *ngrams = job->char_ngrams;
    for (size_t at = job->terms->starts[row]; at < job->terms->starts[row + 1]; at++)
        if (job->columns[job->terms->numbers[at]] != RF_ABSENT)
            accumulate(own, job->columns[job->terms->numbers[at]], false);
    for (size_t at = documents->starts[row]; at < documents->starts[row + 1]; at++) {
        const uint64_t *range = ngrams->starts + documents->numbers[at];
        for (const uint32_t *column = ngrams->numbers + range[0], *end = ngrams->numbers + range[1]; column < end;
             column++)
            accumulate(own, *column, true);
    }

    size_t cells = 0;
    for (size_t group = 0; group < job->groups; group++) {
        for (uint64_t words = own.groups[group]; words; words &= words - 1) {
            const size_t word = group * WORD_BITS + (size_t)__builtin_ctzll(words);
            for (uint64_t left = bits[word]; left; left &= left - 1)
                indices[cells++] = (uint32_t)(word * WORD_BITS + (size_t)__builtin_ctzll(left));
            bits[word] = 0;
        }
        own.groups[group] = 0;
    }
    for (size_t i = 0; i < cells; i++) {
        counts[i] = own.counts[indices[i]];
        own.counts[indices[i]] = 0;
    }
    return cells;
}

/* `small` has 1 + ln(count) for each count below `listed`. */
static void weigh(const float *idf, const double *small, size_t listed, const uint64_t *counts, rowfit_vector row)
{
    float *values = (float *)row.values;
    double of_tokens = 0, of_characters = 0;
    for (size_t i = 0; i < row.count; i++) {
        const uint64_t count = counts[i] / ONCE;
        values[i] = (float)(idf[row.indices[i]] * (count < listed ? small[count] : 1 + rf_log((double)count)));
        if (counts[i] & 1)
            of_characters += (double)values[i] * values[i];
        else
            of_tokens += (double)values[i] * values[i];
    }
    const double blocks = (of_tokens > 0) + (of_characters > 0);
    const double scales[] = {of_tokens > 0 ? 1 / sqrt(of_tokens * blocks) : 0,
                             of_characters > 0 ? 1 / sqrt(of_characters * blocks) : 0};
    for (size_t i = 0; i < row.count; i++)
        values[i] = (float)(values[i] * scales[counts[i] & 1]);
}

size_t rf_tfidf_row(const rf_vocabulary *vocabulary, uint64_t *keys, size_t count, uint32_t *indices, float *values)
{
    const size_t cells = count_runs(keys, count, indices);
    weigh(vocabulary->idf, (const double[]){0, 1}, 2, keys, (rowfit_vector){indices, values, cells});
    return cells;
}

/* Returns the cells written. The buffer has room for twice the row's terms in its counts. */
static size_t weigh_row(const tfidf_job *job, size_t row, size_t worker, size_t at)
{
    const piece_buffer *buffer = job->buffers + worker;
    uint64_t *counts = buffer->counts;
    const uint32_t *terms = job->terms->numbers + job->terms->starts[row];
    const size_t size = job->terms->starts[row + 1] - job->terms->starts[row];
    uint32_t *indices = buffer->indices + at;
    const size_t cells = job->char_ngrams->rows > 0 ? count_with_characters(job, row, worker, indices, counts)
                         : size <= RF_FEW_KEYS      ? count_few(job, terms, size, indices, counts)
                                                    : count_many(job, terms, size, indices, counts);
    weigh(job->vocabulary->idf, job->small, RF_SMALL_COUNTS, counts,
          (rowfit_vector){indices, buffer->values + at, cells});
    return cells;
}

/* With their repeats. */
static size_t terms_in(const tfidf_job *job, size_t first, size_t end)
{
    const rf_words *documents = job->documents;
    const uint64_t *ngrams = job->char_ngrams->starts;
    size_t count = job->terms->starts[end] - job->terms->starts[first];
    for (size_t at = documents->starts[first]; job->char_ngrams->rows > 0 && at < documents->starts[end]; at++)
        count += ngrams[documents->numbers[at] + 1] - ngrams[documents->numbers[at]];
    return count;
}

static rf_range rows_of(const tfidf_job *job, size_t piece)
{
    return (rf_range){piece * PIECE_ROWS, RF_MIN((piece + 1) * PIECE_ROWS, job->terms->rows)};
}

static void count_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    tfidf_job *job = argument;
    job->all_terms += terms_in(job, rows_of(job, piece).begin, rows_of(job, piece).end);
}

static bool make_room(piece_buffer *buffer, size_t cells, size_t terms)
{
    return rf_reserve(&buffer->indices, &buffer->index_capacity, cells + terms, sizeof *buffer->indices) &&
           rf_reserve(&buffer->values, &buffer->value_capacity, cells + terms, sizeof *buffer->values) &&
           rf_reserve(&buffer->counts, &buffer->count_capacity, 2 * terms, sizeof *buffer->counts);
}

static void weigh_piece(void *argument, size_t piece, size_t worker)
{
    tfidf_job *job = argument;
    piece_buffer *buffer = job->buffers + worker;
    const rf_range rows = rows_of(job, piece);
    uint64_t *ends = job->rows->starts + 1;
    size_t cells = 0, row = rows.begin;
    for (; row < rows.end && make_room(buffer, cells, terms_in(job, row, row + 1)); row++)
        ends[row] = cells += weigh_row(job, row, worker, cells);

    rf_turn_wait(&job->turns, &job->placing, piece);
    const size_t start = job->cells;
    job->cells += cells;
    rf_turn_pass(&job->turns, &job->placing);
    if (row < rows.end) {
        job->lacks_memory = true;
        return;
    }
    for (row = rows.begin; row < rows.end; row++)
        ends[row] += start;
    memcpy(job->rows->indices + start, buffer->indices, cells * sizeof *buffer->indices);
    memcpy(job->rows->values + start, buffer->values, cells * sizeof *buffer->values);
}

static void find_columns(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const tfidf_job *job = argument;
    rf_strings some = job->terms->strings;
    some.offsets += piece * PIECE_TERMS;
    some.count = RF_MIN(some.count - piece * PIECE_TERMS, PIECE_TERMS);
    rf_strings_find_all(&job->vocabulary->terms, &some, job->columns + piece * PIECE_TERMS);
}

static rowfit_status weigh_all(tfidf_job *job, const rowfit_context *context, rowfit_error *error)
{
    const size_t rows = job->terms->rows, columns = job->vocabulary->terms.count,
                 pieces = rf_divide_up(rows, PIECE_ROWS);
    rf_parallel(rf_threads_for(context, job->char_ngrams->rows > 0 ? job->documents->count : 0, WORDS_PER_THREAD),
                pieces, count_piece, job);
    const rowfit_status status = rf_array_create_sparse(job->rows, context, rows, columns, job->all_terms, error);
    if (status != ROWFIT_OK)
        return status;

    job->words = job->char_ngrams->rows > 0 ? rf_divide_up(columns, WORD_BITS) : 0;
    job->groups = rf_divide_up(job->words, WORD_BITS);
    const size_t threads = rf_threads_for(context, job->all_terms, TERMS_PER_THREAD + job->words * WORD_BITS);
    job->counts = rf_alloc(threads * job->words, WORD_BITS * sizeof *job->counts);
    job->bits = rf_alloc(threads * (job->words + job->groups + RF_CACHE_LINE), sizeof *job->bits);
    job->buffers = rf_alloc_aligned(threads, sizeof *job->buffers);
    if (!job->counts || !job->bits || !job->buffers)
        return rf_out_of_memory(error);
    memset(job->buffers, 0, threads * sizeof *job->buffers);
    for (size_t count = 1; count < RF_SMALL_COUNTS; count++)
        job->small[count] = 1 + rf_log((double)count);
    rf_parallel(threads, rf_divide_up(job->terms->strings.count, PIECE_TERMS), find_columns, job);
    rf_parallel(threads, pieces, weigh_piece, job);
    for (size_t i = 0; i < threads; i++) {
        free(job->buffers[i].indices);
        free(job->buffers[i].values);
        free(job->buffers[i].counts);
    }
    return job->lacks_memory ? rf_out_of_memory(error) : ROWFIT_OK;
}

rowfit_status rf_tfidf(const rf_vocabulary *vocabulary, const rowfit_context *context, const rf_words *documents,
                       const rf_document_terms *terms, rf_array *rows, rowfit_error *error)
{
    tfidf_job job = {documents,
                     &terms->terms,
                     &terms->char_ngrams,
                     vocabulary,
                     .columns = rf_alloc(terms->terms.strings.count, sizeof *job.columns),
                     .turns = RF_TURNS_INIT,
                     .kernels = rf_kernels_for(context->isa),
                     .rows = rows};
    const rowfit_status status = job.columns ? weigh_all(&job, context, error) : rf_out_of_memory(error);
    free(job.columns);
    free(job.buffers);
    free(job.counts);
    free(job.bits);
    return status;
}

void rf_document_terms_release(rf_document_terms *terms)
{
    rf_words_release(&terms->terms);
    rf_words_release(&terms->char_ngrams);
}
