/* Rows of numbered strings: the words of documents, or the labels of any rows. A zeroed one is empty. */
#ifndef RF_DATA_WORDS_H
#define RF_DATA_WORDS_H

#include "base/memory.h"
#include "data/disk.h"
#include "data/strings.h"
#include "kernels/kernels.h"

/* Words that wait to be looked up together, by a thread that may not change `known`. Their text must have 64 readable
 * bytes behind it, and last until rf_words_flush(). */
typedef struct {
    const rf_strings *known; /* The strings of the rows that these will be appended to. */
    const rf_kernels *kernels;
    size_t count;
    rowfit_text words[RF_STRING_BATCH];
} rf_word_queue;

typedef struct {
    /* With a queue, the first `known_count` known strings keep their numbers here, and `strings` holds only others,
     * numbered from there on. */
    rf_word_queue *queue;
    size_t known_count;
    rf_strings strings;
    size_t rows, count; /* `count` includes the words of a row that is not ended yet. */
    uint64_t *starts;   /* rows + 1, once there is a row. */
    uint32_t *numbers;
    size_t start_capacity, number_capacity;
    rf_disk *disk; /* The numbers, if they are not in memory. Only the functions that say so take such rows. */
} rf_words;

/* Adds to the row after the last. */
rowfit_status rf_words_add(rf_words *words, rowfit_text word, rowfit_error *error);

/* Adds each run of `text` that ASCII white space sets apart. */
rowfit_status rf_words_split(rf_words *words, rowfit_text text, rowfit_error *error);

/* Adds a whole row of the words of `text`. Refuses binary bytes. */
rowfit_status rf_words_add_document(rf_words *words, rowfit_text text, rowfit_error *error);

rowfit_status rf_words_end_row(rf_words *words, rowfit_error *error);

/* Numbers the words in the queue. */
rowfit_status rf_words_flush(rf_words *words, rowfit_error *error);

/* Adds all rows of `more`. Either may be on disk. */
rowfit_status rf_words_append(rf_words *words, const rf_words *more, rowfit_error *error);

/* Adds one row of `from`. */
rowfit_status rf_words_copy_row(rf_words *words, const rf_words *from, size_t row, rowfit_error *error);

/* Adds some rows of `from`, which may be on disk. */
rowfit_status rf_words_copy_rows(rf_words *words, const rf_words *from, rf_range rows, rowfit_error *error);

/* Moves the numbers to a temporary file. Rows that are appended then go there too. */
rowfit_status rf_words_spill(rf_words *words, const rowfit_context *context, rowfit_error *error);

/* Some numbers, from memory or read from disk into `place`. */
const uint32_t *rf_words_numbers(const rf_words *words, size_t first, size_t count, uint32_t *place);

/* Where a block that starts at `first` ends: after `count` words, or one row. */
size_t rf_words_block_end(const rf_words *words, size_t first, size_t count);

/* A block borrows the table of strings. Rows in memory are their own only block. */
typedef void rf_words_visitor(void *job, const rf_words *block, size_t first);

/* Visits the blocks in order. A failure is kept by the disk too. */
rowfit_status rf_words_visit(const rf_words *words, rf_words_visitor *visit, void *job, rowfit_error *error);

/* Adds to `part` the rows where `marks` equals `wanted`. */
rowfit_status rf_words_select(const rf_words *words, const bool *marks, bool wanted, rf_words *part,
                              rowfit_error *error);

/* The two terms of a digest: the rows from `first_row` on, which may be on disk, and the table. */
uint64_t rf_words_digest(const rf_words *words, size_t first_row);
uint64_t rf_words_table_digest(const rf_words *words);
size_t rf_words_memory(const rf_words *words);

/* Empties it and keeps its memory. `queue` is empty, or NULL. */
void rf_words_clear(rf_words *words, rf_word_queue *queue);
void rf_words_release(rf_words *words);

#endif
