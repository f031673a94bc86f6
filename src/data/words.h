/* Rows of numbered strings: the words of documents, or the labels of any rows. A zeroed one is empty. */
#ifndef RF_DATA_WORDS_H
#define RF_DATA_WORDS_H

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

/* Adds all rows of `more`. */
rowfit_status rf_words_append(rf_words *words, const rf_words *more, rowfit_error *error);

/* Adds one row of `from`. */
rowfit_status rf_words_copy_row(rf_words *words, const rf_words *from, size_t row, rowfit_error *error);

/* Adds to `part` the rows where `marks` equals `wanted`. */
rowfit_status rf_words_select(const rf_words *words, const bool *marks, bool wanted, rf_words *part,
                              rowfit_error *error);

/* The two terms of a digest: the rows from `first_row` on, and the table. */
uint64_t rf_words_digest(const rf_words *words, size_t first_row);
uint64_t rf_words_table_digest(const rf_words *words);
size_t rf_words_memory(const rf_words *words);

/* Empties it and keeps its memory. `queue` is empty, or NULL. */
void rf_words_clear(rf_words *words, rf_word_queue *queue);
void rf_words_release(rf_words *words);

#endif
