#include "data/words.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/binary.h"

enum { DIGEST_STRINGS = 0x20, DIGEST_ROW };

static bool make_room(rf_words *words, size_t count)
{
    return count <= words->number_capacity ||
           rf_reserve(&words->numbers, &words->number_capacity, count, sizeof *words->numbers);
}

rowfit_status rf_words_flush(rf_words *words, rowfit_error *error)
{
    rf_word_queue *queue = words->queue;
    size_t count = queue->count;
    queue->count = 0;
    if (!make_room(words, words->count + 1))
        return rf_out_of_memory(error);
    return rf_strings_number(queue->known, &words->strings, queue->words, count, words->numbers + words->count - count,
                             error);
}

static inline rowfit_status add(rf_words *words, rowfit_text word, rowfit_error *error)
{
    if (!words->queue)
        return make_room(words, words->count + 1)
                   ? rf_strings_add(&words->strings, word, words->numbers + words->count++, error)
                   : rf_out_of_memory(error);
    words->count++;
    words->queue->words[words->queue->count++] = word;
    return words->queue->count == RF_STRING_BATCH ? rf_words_flush(words, error) : ROWFIT_OK;
}

rowfit_status rf_words_add(rf_words *words, rowfit_text word, rowfit_error *error)
{
    return add(words, word, error);
}

/* Finds the spaces 64 bytes at a time, so that no branch depends on a word's length. */
static rowfit_status split_padded(rf_words *words, rowfit_text text, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    size_t begin = 0;
    for (size_t window = 0; window < text.size && status == ROWFIT_OK; window += 64) {
        uint64_t marks = 0;
        words->queue->kernels->mark_text(text.data + window, 1, ' ', &marks);
        marks &= UINT64_MAX >> (64 - RF_MIN(text.size - window, 64));
        for (; marks && status == ROWFIT_OK; marks &= marks - 1) {
            size_t end = window + (size_t)__builtin_ctzll(marks);
            if (!rf_is_space(text.data[end]))
                continue;
            if (end > begin)
                status = add(words, (rowfit_text){text.data + begin, end - begin}, error);
            begin = end + 1;
        }
    }
    return status == ROWFIT_OK && begin < text.size ? add(words, rf_text_from(text, begin), error) : status;
}

rowfit_status rf_words_split(rf_words *words, rowfit_text text, rowfit_error *error)
{
    if (words->queue)
        return split_padded(words, text, error);
    rowfit_status status = ROWFIT_OK;
    while (status == ROWFIT_OK && text.size > 0) {
        rowfit_text word = rf_text_take_word(&text);
        if (word.size > 0)
            status = add(words, word, error);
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

rowfit_status rf_words_add_document(rf_words *words, rowfit_text text, rowfit_error *error)
{
    rowfit_status status = rf_check_is_text(text, error);
    if (status == ROWFIT_OK)
        status = rf_words_split(words, text, error);
    return status == ROWFIT_OK ? rf_words_end_row(words, error) : status;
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

rowfit_status rf_words_copy_row(rf_words *words, const rf_words *from, size_t row, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = from->starts[row]; i < from->starts[row + 1] && status == ROWFIT_OK; i++)
        status = add(words, rf_strings_at(&from->strings, from->numbers[i]), error);
    return status == ROWFIT_OK ? rf_words_end_row(words, error) : status;
}

rowfit_status rf_words_select(const rf_words *words, const bool *marks, bool wanted, rf_words *part,
                              rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; row < words->rows && status == ROWFIT_OK; row++)
        if (marks[row] == wanted)
            status = rf_words_copy_row(part, words, row, error);
    return status;
}

uint64_t rf_words_table_digest(const rf_words *words)
{
    return rf_strings_digest(&words->strings, DIGEST_STRINGS);
}

uint64_t rf_words_digest(const rf_words *words, size_t first_row)
{
    uint64_t digest = 0;
    for (size_t row = 0; row < words->rows; row++) {
        size_t size = (words->starts[row + 1] - words->starts[row]) * sizeof *words->numbers;
        digest += rf_digest_term(DIGEST_ROW, first_row + row, rf_hash(words->numbers + words->starts[row], size, 0));
    }
    return digest;
}

size_t rf_words_memory(const rf_words *words)
{
    return rf_strings_memory(&words->strings) + words->rows * sizeof *words->starts +
           words->count * sizeof *words->numbers;
}

void rf_words_clear(rf_words *words, rf_word_queue *queue)
{
    words->queue = queue;
    words->known_count = queue ? queue->known->count : 0;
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
