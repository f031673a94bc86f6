#include "data/words.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

enum { DIGEST_STRINGS = 0x20, DIGEST_ROW };

static rowfit_status add_batch(rf_words *words, const rowfit_text *batch, size_t count, rowfit_error *error)
{
    if (words->count + count > words->number_capacity &&
        !rf_reserve(&words->numbers, &words->number_capacity, words->count + count, sizeof *words->numbers))
        return rf_out_of_memory(error);
    uint32_t *numbers = words->numbers + words->count;
    rowfit_status status =
        words->known ? rf_strings_number(words->known, &words->strings, batch, count, numbers, error) : ROWFIT_OK;
    for (size_t i = 0; !words->known && i < count && status == ROWFIT_OK; i++)
        status = rf_strings_add(&words->strings, batch[i], numbers + i, error);
    words->count += count;
    return status;
}

rowfit_status rf_words_add(rf_words *words, rowfit_text word, rowfit_error *error)
{
    return add_batch(words, &word, 1, error);
}

rowfit_status rf_words_split(rf_words *words, rowfit_text text, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    while (status == ROWFIT_OK && text.size > 0) {
        rowfit_text batch[RF_STRING_BATCH];
        size_t count = 0;
        while (count < RF_STRING_BATCH && text.size > 0) {
            batch[count] = rf_text_take_word(&text);
            count += batch[count].size > 0;
        }
        if (count > 0)
            status = add_batch(words, batch, count, error);
    }
    return status;
}

static bool reserve(rf_words *words, size_t rows, size_t count)
{
    if (!rf_reserve(&words->starts, &words->start_capacity, words->rows + rows + 1, sizeof *words->starts))
        return false;
    words->starts[0] = 0;
    return rf_reserve(&words->numbers, &words->number_capacity, words->count + count, sizeof *words->numbers);
}

rowfit_status rf_words_end_row(rf_words *words, rowfit_error *error)
{
    if (words->rows + 2 > words->start_capacity && !reserve(words, 1, 0))
        return rf_out_of_memory(error);
    words->starts[++words->rows] = words->count;
    return ROWFIT_OK;
}

rowfit_status rf_words_append(rf_words *words, const rf_words *more, rowfit_error *error)
{
    uint32_t *renumbered = rf_alloc(more->strings.count, sizeof *renumbered);
    rowfit_status status = renumbered && reserve(words, more->rows, more->count)
                               ? rf_strings_add_all(&words->strings, &more->strings, renumbered, error)
                               : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        for (size_t row = 1; row <= more->rows; row++)
            words->starts[words->rows + row] = words->count + more->starts[row];
        for (size_t i = 0; i < more->count; i++)
            words->numbers[words->count + i] = more->numbers[i] < more->known_count
                                                   ? more->numbers[i]
                                                   : renumbered[more->numbers[i] - more->known_count];
        words->rows += more->rows;
        words->count += more->count;
    }
    free(renumbered);
    return status;
}

uint64_t rf_words_digest(const rf_words *words)
{
    uint64_t digest = rf_strings_digest(&words->strings, DIGEST_STRINGS);
    for (size_t row = 0; row < words->rows; row++) {
        size_t size = (words->starts[row + 1] - words->starts[row]) * sizeof *words->numbers;
        digest += rf_digest_term(DIGEST_ROW, row, rf_hash(words->numbers + words->starts[row], size, 0));
    }
    return digest;
}

size_t rf_words_memory(const rf_words *words)
{
    return rf_strings_memory(&words->strings) + words->rows * sizeof *words->starts +
           words->count * sizeof *words->numbers;
}

void rf_words_clear(rf_words *words, const rf_strings *known)
{
    words->known = known;
    words->known_count = known ? known->count : 0;
    rf_strings_clear(&words->strings);
    words->rows = words->count = 0;
}

void rf_words_release(rf_words *words)
{
    rf_strings_release(&words->strings);
    free(words->starts);
    free(words->numbers);
    *words = (rf_words){0};
}
