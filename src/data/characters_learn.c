/* An n-gram is numbered as a pair: the number of all but its last character, and that one. N-grams that start alike
 * fall in the same part, so each part is numbered by itself, on any thread, in a table that stays in the cache. Only
 * those that are kept are ever spelt out. */
#include "data/characters_learn.h"

#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"

enum { PART_BITS = 6, PARTS = 1 << PART_BITS, PIECE_WORDS = 1024, CHARACTERS_PER_THREAD = 1 << 13 };

typedef struct {
    const rowfit_context *context;
    rf_char_lengths lengths;
    size_t width; /* How many lengths there are. */
    rf_word_characters split;
    uint32_t *order, *slots; /* The places of the characters, part by part; and where each place is in that order. */
    uint32_t *numbers;       /* For each slot and length, the number within its part. */
    uint64_t part_starts[PARTS + 1], part_numbers[PARTS + 1];
    rf_words *ngrams;
} numbering;

static size_t part_of(const numbering *job, const uint32_t *characters)
{
    const uint32_t second = job->lengths.shortest > 1 && characters[0] ? characters[1] : 0;
    return (characters[0] * 0x9e3779b1U + second) * 0x85ebca6bU >> (32 - PART_BITS);
}

/* How many of the lengths fit before the word's end. */
static inline size_t lengths_at(const numbering *job, const uint32_t *characters)
{
    size_t length = 0;
    while (length < job->lengths.longest && characters[length])
        length++;
    return length >= job->lengths.shortest ? length - job->lengths.shortest + 1 : 0;
}

/* Leaves the count of each word's n-grams in the place of its start. */
static void sort_by_part(numbering *job)
{
    const rf_word_characters *split = &job->split;
    const uint32_t *characters = split->characters.items;
    uint64_t ends[PARTS];
    for (size_t word = 0; word < split->words; word++) {
        for (size_t place = split->starts[word]; place < split->starts[word + 1]; place++) {
            const size_t count = lengths_at(job, characters + place);
            job->ngrams->starts[word] += count;
            job->slots[place] = count > 0 ? (uint32_t)part_of(job, characters + place) : RF_ABSENT;
            if (count > 0)
                job->part_starts[job->slots[place]]++;
        }
    }
    rf_counts_to_starts(job->part_starts, PARTS);
    memcpy(ends, job->part_starts, sizeof ends);
    for (size_t place = 0; place < split->characters.count; place++)
        if (job->slots[place] != RF_ABSENT)
            job->order[job->slots[place] = (uint32_t)ends[job->slots[place]]++] = (uint32_t)place;
}

/* An n-gram that is being made longer, a character at a time. */
typedef struct {
    uint32_t slot, prefix;
} partial_ngram;

/* Numbers the n-grams of one length, and keeps in `open` those that go on. */
static rowfit_status number_length(const numbering *job, size_t length, uint32_t first, rf_strings *table,
                                   partial_ngram *open, size_t *count, rowfit_error *error)
{
    const uint32_t *characters = job->split.characters.items + length - 1;
    size_t kept = 0;
    for (size_t begin = 0; begin < *count; begin += RF_STRING_BATCH) {
        const size_t size = RF_MIN(*count - begin, RF_STRING_BATCH);
        uint32_t pairs[RF_STRING_BATCH][2], numbers[RF_STRING_BATCH];
        bool goes_on[RF_STRING_BATCH];
        for (size_t i = 0; i < size; i++) {
            const uint32_t *last = characters + job->order[open[begin + i].slot];
            pairs[i][0] = open[begin + i].prefix;
            pairs[i][1] = last[0];
            goes_on[i] = last[1] != 0;
        }
        const rowfit_status status = rf_strings_add_keys(table, (rf_keys){pairs, sizeof *pairs, size}, numbers, error);
        if (status != ROWFIT_OK)
            return status;
        for (size_t i = 0; i < size; i++) {
            const size_t slot = open[begin + i].slot;
            if (length >= job->lengths.shortest)
                job->numbers[slot * job->width + length - job->lengths.shortest] = first + numbers[i];
            open[kept] = (partial_ngram){(uint32_t)slot, numbers[i]};
            kept += goes_on[i];
        }
    }
    *count = kept;
    return rf_is_cancelled(job->context) ? rf_cancelled(error) : ROWFIT_OK;
}

static rowfit_status number_part(void *argument, size_t part, rowfit_error *error)
{
    numbering *job = argument;
    const size_t begin = job->part_starts[part];
    size_t count = job->part_starts[part + 1] - begin, numbered = 0;
    partial_ngram *open = rf_alloc(count, sizeof *open);
    if (!open)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        open[i] = (partial_ngram){(uint32_t)(begin + i), job->split.characters.items[job->order[begin + i]]};

    rf_strings table = {0};
    rowfit_status status = ROWFIT_OK;
    for (size_t length = RF_MIN(job->lengths.shortest, 2); length <= job->lengths.longest && status == ROWFIT_OK;
         length++) {
        status = number_length(job, length, (uint32_t)numbered, &table, open, &count, error);
        numbered += length >= job->lengths.shortest ? table.count : 0;
        rf_strings_clear(&table);
    }
    job->part_numbers[part] = numbered;
    rf_strings_release(&table);
    free(open);
    return status;
}

static void list_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const numbering *job = argument;
    const rf_word_characters *split = &job->split;
    const size_t first = piece * PIECE_WORDS, end = split->starts[RF_MIN(first + PIECE_WORDS, split->words)];
    uint32_t *out = job->ngrams->numbers + job->ngrams->starts[first];
    for (size_t place = split->starts[first]; place < end; place++) {
        const uint32_t *characters = split->characters.items + place;
        for (size_t i = 0, count = lengths_at(job, characters); i < count; i++)
            *out++ = (uint32_t)job->part_numbers[part_of(job, characters)] +
                     job->numbers[job->slots[place] * job->width + i];
    }
}

/* Lists each word's n-grams, place by place and the shortest first. */
static rowfit_status number_all(numbering *job, double held, rowfit_error *error)
{
    rf_words *ngrams = job->ngrams;
    const size_t count = job->split.characters.count, words = job->split.words;
    if (count * job->width >= RF_MAX_STRINGS)
        return rf_fail(error, ROWFIT_E_LIMIT, "the different words have more than %d n-grams; give --char-ngrams none",
                       RF_MAX_STRINGS);
    rowfit_status status =
        rf_memory_check(job->context, held + (double)(count * (3 + 2 * job->width) * sizeof(uint32_t)),
                        "counting the n-grams of characters", error);
    if (status != ROWFIT_OK)
        return status;
    job->order = rf_alloc(count, sizeof *job->order);
    job->slots = rf_alloc(count, sizeof *job->slots);
    job->numbers = rf_alloc(count * job->width, sizeof *job->numbers);
    ngrams->numbers = rf_alloc(count * job->width, sizeof *ngrams->numbers);
    ngrams->starts = rf_alloc(words + 1, sizeof *ngrams->starts);
    if (!job->order || !job->slots || !job->numbers || !ngrams->numbers || !ngrams->starts)
        return rf_out_of_memory(error);

    const size_t threads = rf_threads_for(job->context, count, CHARACTERS_PER_THREAD);
    sort_by_part(job);
    rf_counts_to_starts(ngrams->starts, ngrams->rows = words);
    ngrams->count = ngrams->starts[words];
    if ((status = rf_parallel_try(threads, PARTS, number_part, job, error)) != ROWFIT_OK)
        return status;
    rf_counts_to_starts(job->part_numbers, PARTS);
    rf_parallel(threads, rf_divide_up(words, PIECE_WORDS), list_piece, job);
    return ROWFIT_OK;
}

/* Gives the n-grams their columns, and takes those that are dropped out of the words' lists. */
static rowfit_status keep(const numbering *job, const rf_document_counts *counts, const rf_term_filter *filter,
                          uint32_t *columns, rf_vocabulary *vocabulary, rowfit_error *error)
{
    const rf_word_characters *split = &job->split;
    rf_words *ngrams = job->ngrams;
    size_t most = 0, kept = 0;
    for (size_t number = 0; number < job->part_numbers[PARTS]; number++) {
        const bool passes = rf_term_passes(filter, counts, number);
        columns[number] = passes ? RF_ABSENT - 1 : RF_ABSENT;
        most += passes;
    }
    rowfit_status status = rf_vocabulary_reserve(vocabulary, most, error);
    const uint32_t *next = ngrams->numbers;
    rf_new_terms batch = {vocabulary, .counts = counts};
    for (size_t word = 0; word < split->words && status == ROWFIT_OK; word++) {
        for (size_t place = split->starts[word]; place < split->starts[word + 1]; place++) {
            const uint32_t *characters = split->characters.items + place;
            for (size_t i = 0, count = lengths_at(job, characters); i < count && status == ROWFIT_OK; i++) {
                const uint32_t number = *next++;
                char buffer[RF_CHAR_NGRAM_BYTES];
                if (columns[number] == RF_ABSENT - 1)
                    status =
                        rf_vocabulary_add(&batch, rf_char_ngram_spell(characters, job->lengths.shortest + i, buffer),
                                          number, columns + number, error);
                ngrams->numbers[kept] = columns[number];
                kept += columns[number] != RF_ABSENT;
            }
        }
        ngrams->count = ngrams->starts[word + 1] = kept;
    }
    return rf_vocabulary_finish(&batch, status, error);
}

rowfit_status rf_char_ngrams_learn(rf_vocabulary *vocabulary, const rowfit_context *context, const rf_words *documents,
                                   rf_char_lengths lengths, const rf_term_filter *filter, rf_words *ngrams,
                                   rowfit_error *error)
{
    numbering job = {context, lengths, rf_char_length_count(lengths), .ngrams = ngrams};
    rowfit_status status = rf_word_characters_create(&documents->strings, context, &job.split, error);
    if (status == ROWFIT_OK)
        status = number_all(&job, (double)(rf_words_memory(documents) + rf_strings_memory(&vocabulary->terms)), error);
    free(job.order);
    free(job.slots);
    free(job.numbers);

    rf_document_counts counts = {0};
    uint32_t *columns = NULL;
    if (status == ROWFIT_OK)
        status = rf_count_documents(context, documents, ngrams, job.part_numbers[PARTS], &counts, error);
    if (status == ROWFIT_OK)
        status = (columns = rf_alloc(job.part_numbers[PARTS], sizeof *columns))
                     ? keep(&job, &counts, filter, columns, vocabulary, error)
                     : rf_out_of_memory(error);
    free(columns);
    free(counts.terms);
    rf_word_characters_release(&job.split);
    return status;
}
