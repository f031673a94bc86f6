#include "data/words.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/binary.h"
#include "data/blocks.h"

enum { DIGEST_STRINGS = 0x20, DIGEST_ROW };
enum { RUN = 1 << 14, BLOCK_WORDS = 1 << 18 };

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
    return words->disk ||
           rf_reserve(&words->numbers, &words->number_capacity, words->count + count, sizeof *words->numbers);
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

const uint32_t *rf_words_numbers(const rf_words *words, size_t first, size_t count, uint32_t *place)
{
    if (!words->disk)
        return words->numbers + first;
    rf_disk_read(words->disk, first, count, place);
    return place;
}

rowfit_status rf_words_append(rf_words *words, const rf_words *more, rowfit_error *error)
{
    uint32_t *renumbered = rf_alloc(more->strings.count, sizeof *renumbered), run[RUN];
    rowfit_status status = renumbered && reserve(words, more->rows, more->count)
                               ? rf_strings_add_all(&words->strings, &more->strings, renumbered, error)
                               : rf_out_of_memory(error);
    for (size_t first = 0; first < more->count && status == ROWFIT_OK; first += RUN) {
        const size_t count = RF_MIN(more->count - first, RUN), known = more->known_count;
        const uint32_t *from = rf_words_numbers(more, first, count, run);
        uint32_t *to = words->disk ? run : words->numbers + words->count + first;
        for (size_t i = 0; i < count; i++)
            to[i] = from[i] < known ? from[i] : renumbered[from[i] - known];
        status = words->disk ? rf_disk_write(words->disk, run, count, error) : ROWFIT_OK;
    }
    if (status == ROWFIT_OK) {
        for (size_t row = 1; row <= more->rows; row++)
            words->starts[words->rows + row] = words->count + more->starts[row];
        words->rows += more->rows;
        words->count += more->count;
    }
    free(renumbered);
    return status == ROWFIT_OK ? rf_disk_status(more->disk, error) : status;
}

rowfit_status rf_words_copy_rows(rf_words *words, const rf_words *from, rf_range rows, rowfit_error *error)
{
    const size_t begin = from->starts[rows.begin], count = from->starts[rows.end] - begin;
    uint32_t *renumbered = rf_alloc(from->strings.count, sizeof *renumbered); /* Plus one. */
    rowfit_status status =
        renumbered && reserve(words, rows.end - rows.begin, count) ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK && count > 0) {
        uint32_t *to = words->numbers + words->count;
        const uint32_t *numbers = rf_words_numbers(from, begin, count, to);
        for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
            uint32_t *own = renumbered + numbers[i];
            if (*own == 0 && (status = rf_strings_add(&words->strings, rf_strings_at(&from->strings, numbers[i]), own,
                                                      error)) == ROWFIT_OK)
                ++*own;
            to[i] = *own - 1;
        }
    }
    free(renumbered);
    if (status != ROWFIT_OK)
        return status;
    for (size_t row = rows.begin; row < rows.end; row++)
        words->starts[++words->rows] = words->count + from->starts[row + 1] - begin;
    words->count += count;
    return rf_disk_status(from->disk, error);
}

rowfit_status rf_words_spill(rf_words *words, const rowfit_context *context, rowfit_error *error)
{
    if (words->disk)
        return ROWFIT_OK;
    const rowfit_status status = (words->disk = rf_disk_create(context))
                                     ? rf_disk_write(words->disk, words->numbers, words->count, error)
                                     : rf_out_of_memory(error);
    free(words->numbers);
    words->numbers = NULL;
    words->number_capacity = 0;
    return status;
}

size_t rf_words_block_end(const rf_words *words, size_t first, size_t count)
{
    return rf_array_block_end(&(const rf_array){.rows = words->rows, .sparse = true, .starts = words->starts}, first,
                              count);
}

rowfit_status rf_words_visit(const rf_words *words, rf_words_visitor *visit, void *job, rowfit_error *error)
{
    rf_words block = {.strings = words->strings};
    if (!words->disk)
        visit(job, words, 0);
    for (size_t first = 0; words->disk && first < words->rows; first += block.rows) {
        const size_t rows = rf_words_block_end(words, first, BLOCK_WORDS) - first, begin = words->starts[first];
        block.rows = block.count = 0;
        if (!reserve(&block, rows, words->starts[first + rows] - begin)) {
            rowfit_error failure = {0};
            (void)rf_out_of_memory(&failure);
            rf_disk_fail(words->disk, &failure);
            break;
        }
        for (; block.rows < rows; block.rows++)
            block.starts[block.rows + 1] = block.count = words->starts[first + block.rows + 1] - begin;
        rf_disk_read(words->disk, begin, block.count, block.numbers);
        visit(job, &block, first);
    }
    free(block.starts);
    free(block.numbers);
    return rf_disk_status(words->disk, error);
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

typedef struct {
    size_t first_row;
    uint64_t digest;
} digesting;

static void digest_block(void *argument, const rf_words *block, size_t first)
{
    digesting *job = argument;
    for (size_t row = 0; row < block->rows; row++) {
        size_t size = (block->starts[row + 1] - block->starts[row]) * sizeof *block->numbers;
        job->digest += rf_digest_term(DIGEST_ROW, job->first_row + first + row,
                                      rf_hash(block->numbers + block->starts[row], size, 0));
    }
}

uint64_t rf_words_digest(const rf_words *words, size_t first_row)
{
    digesting job = {first_row, 0};
    (void)rf_words_visit(words, digest_block, &job, NULL);
    return job.digest;
}

size_t rf_words_memory(const rf_words *words)
{
    return rf_strings_memory(&words->strings) + words->rows * sizeof *words->starts +
           (words->disk ? 0 : words->count * sizeof *words->numbers);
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
    rf_disk_free(words->disk);
    *words = (rf_words){0};
}
