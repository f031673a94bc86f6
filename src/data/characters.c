#include "data/characters.h"

#include <string.h>

#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"

enum { EDGE = '_', PIECE_WORDS = 256, CHARACTERS_PER_THREAD = 1 << 12 };

rowfit_status rf_characters_add(rf_characters *characters, const rf_tokenizer *tokenizer, rowfit_error *error)
{
    const rowfit_text text = tokenizer->form.text;
    const uint8_t *bytes = (const uint8_t *)text.data;
    /* At worst, every other byte is a word with its two edges and its 0. */
    if (!rf_reserve(&characters->items, &characters->capacity, characters->count + 2 * text.size + 2, sizeof(uint32_t)))
        return rf_out_of_memory(error);
    uint32_t *end = characters->items + characters->count;
    for (size_t at = 0; at < text.size; at++) {
        if (bytes[at] <= ' ')
            continue;
        *end++ = EDGE;
        while (at < text.size && bytes[at] > ' ') {
            *end = bytes[at++];
            for (unsigned shift = 8; tokenizer->form.is_unicode && at < text.size && bytes[at] >> 6 == 2; shift += 8)
                *end |= (uint32_t)bytes[at++] << shift;
            end++;
        }
        *end++ = EDGE;
        *end++ = 0;
    }
    characters->count = (size_t)(end - characters->items);
    return ROWFIT_OK;
}

static inline char *spell_character(char *end, uint32_t character)
{
    for (; character; character >>= 8)
        *end++ = (char)(character & 0xff);
    *end = ']';
    return end;
}

rowfit_text rf_char_ngram_spell(const uint32_t *characters, size_t length, char buffer[RF_CHAR_NGRAM_BYTES])
{
    char *end = buffer;
    *end++ = '[';
    for (size_t i = 0; i < length; i++)
        end = spell_character(end, characters[i]);
    return (rowfit_text){buffer, (size_t)(end + 1 - buffer)};
}

size_t rf_char_ngrams_find(const rf_strings *terms, rf_char_lengths lengths, const uint32_t *characters, size_t count,
                           uint32_t *numbers)
{
    char buffer[RF_CHAR_NGRAM_BYTES] = "[";
    size_t found = 0;
    for (size_t first = 0; first < count; first++) {
        char *end = buffer + 1;
        for (size_t length = 1; length <= lengths.longest && characters[first + length - 1]; length++) {
            end = spell_character(end, characters[first + length - 1]);
            if (length >= lengths.shortest) {
                numbers[found] = rf_strings_find(terms, (rowfit_text){buffer, (size_t)(end + 1 - buffer)});
                found += numbers[found] != RF_ABSENT;
            }
        }
    }
    return found;
}

rowfit_status rf_word_characters_create(const rf_strings *words, const rowfit_context *context,
                                        rf_word_characters *split, rowfit_error *error)
{
    rf_tokenizer tokenizer = {0};
    *split = (rf_word_characters){.starts = rf_alloc(words->count + 1, sizeof *split->starts), .words = words->count};
    rowfit_status status = split->starts ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t word = 0; word < words->count && status == ROWFIT_OK; word++) {
        status = rf_is_cancelled(context) ? rf_cancelled(error)
                                          : rf_tokenizer_start(&tokenizer, rf_strings_at(words, word), error);
        if (status == ROWFIT_OK)
            status = rf_characters_add(&split->characters, &tokenizer, error);
        split->starts[word + 1] = split->characters.count;
    }
    rf_tokenizer_release(&tokenizer);
    return status;
}

void rf_word_characters_release(rf_word_characters *split)
{
    free(split->characters.items);
    free(split->starts);
}

/* A word writes its numbers where its characters' could all begin, and leaves their count in the place of its start. */
typedef struct {
    rf_word_characters split;
    const rf_strings *terms;
    rf_char_lengths lengths;
    rf_words *ngrams;
} lookup_job;

static uint32_t *output_of(const lookup_job *job, size_t word)
{
    return job->ngrams->numbers + job->split.starts[word] * rf_char_length_count(job->lengths);
}

static void find_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const lookup_job *job = argument;
    const uint64_t *starts = job->split.starts;
    for (size_t word = piece * PIECE_WORDS; word < RF_MIN((piece + 1) * PIECE_WORDS, job->split.words); word++)
        job->ngrams->starts[word] =
            rf_char_ngrams_find(job->terms, job->lengths, job->split.characters.items + starts[word],
                                starts[word + 1] - starts[word], output_of(job, word));
}

static rowfit_status find_all(lookup_job *job, const rowfit_context *context, rowfit_error *error)
{
    rf_words *ngrams = job->ngrams;
    const size_t characters = job->split.characters.count, most = characters * rf_char_length_count(job->lengths);
    const rowfit_status status =
        rf_memory_check(context, (double)(characters + most) * sizeof(uint32_t), "counting the terms", error);
    if (status != ROWFIT_OK)
        return status;
    ngrams->starts = rf_alloc(job->split.words + 1, sizeof *ngrams->starts);
    ngrams->numbers = rf_alloc(most, sizeof *ngrams->numbers);
    if (!ngrams->starts || !ngrams->numbers)
        return rf_out_of_memory(error);

    ngrams->rows = job->split.words;
    rf_parallel(rf_threads_for(context, characters, CHARACTERS_PER_THREAD), rf_divide_up(ngrams->rows, PIECE_WORDS),
                find_piece, job);
    rf_counts_to_starts(ngrams->starts, ngrams->rows);
    for (size_t word = 0; word < ngrams->rows; word++)
        memmove(ngrams->numbers + ngrams->starts[word], output_of(job, word),
                (ngrams->starts[word + 1] - ngrams->starts[word]) * sizeof *ngrams->numbers);
    ngrams->count = ngrams->starts[ngrams->rows];
    return ROWFIT_OK;
}

rowfit_status rf_char_ngrams_of_words(const rf_strings *words, const rowfit_context *context, const rf_strings *terms,
                                      rf_char_lengths lengths, rf_words *ngrams, rowfit_error *error)
{
    lookup_job job = {.terms = terms, .lengths = lengths, .ngrams = ngrams};
    rowfit_status status = rf_word_characters_create(words, context, &job.split, error);
    if (status == ROWFIT_OK)
        status = find_all(&job, context, error);
    rf_word_characters_release(&job.split);
    return status;
}
