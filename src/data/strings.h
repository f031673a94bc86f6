/* A table that numbers byte strings in order of first appearance. A zeroed one is empty. */
#ifndef RF_DATA_STRINGS_H
#define RF_DATA_STRINGS_H

#include <stdbool.h>

#include <rowfit/base.h>

#define RF_ABSENT UINT32_MAX

enum { RF_MAX_STRINGS = INT32_MAX, RF_MAX_ID_BYTES = 4096 };

typedef struct rf_string_slot rf_string_slot;

typedef struct {
    size_t count;
    char *bytes;
    uint64_t *offsets; /* count + 1, once there is a string. */
    size_t byte_capacity, offset_capacity;
    rf_string_slot *slots;
    size_t slot_count;
    uint64_t seed; /* Different in every run, so that no file can be made to collide. It changes no number. */
} rf_strings;

static inline rowfit_text rf_strings_at(const rf_strings *table, size_t number)
{
    return (rowfit_text){table->bytes + table->offsets[number], table->offsets[number + 1] - table->offsets[number]};
}

/* The number of `text`, or RF_ABSENT. Any number of threads may look at once. */
uint32_t rf_strings_find(const rf_strings *table, rowfit_text text);

/* The number of `text`, which is added if it is new. */
rowfit_status rf_strings_add(rf_strings *table, rowfit_text text, uint32_t *number, rowfit_error *error);

/* Makes room for so many strings in all, which saves growing step by step. */
rowfit_status rf_strings_expect(rf_strings *table, size_t count, rowfit_error *error);

/* Adds every string of `from`. If `numbers` is not NULL, it receives the number in `table` of each. */
rowfit_status rf_strings_add_all(rf_strings *table, const rf_strings *from, uint32_t *numbers, rowfit_error *error);

/* Fills a zeroed table, without hashing anything again. */
rowfit_status rf_strings_copy(rf_strings *table, const rf_strings *from, rowfit_error *error);

enum { RF_STRING_BATCH = 256 };

/* Numbers up to RF_STRING_BATCH texts, for a thread that may not change `known`. A text that `known` lacks is added
 * to `fresh`, and gets known->count plus its number there. Eight bytes must be readable at the start of each text. */
rowfit_status rf_strings_number(const rf_strings *known, rf_strings *fresh, const rowfit_text *texts, size_t count,
                                uint32_t *numbers, rowfit_error *error);

/* For each string of `from`, its number in `table` or RF_ABSENT. The second allocates, or returns NULL. */
void rf_strings_find_all(const rf_strings *table, const rf_strings *from, uint32_t *numbers);
uint32_t *rf_strings_map(const rf_strings *table, const rf_strings *from);

/* Up to RF_STRING_BATCH strings of one size, end to end. */
typedef struct {
    const void *bytes;
    size_t size, count;
} rf_keys;

/* rf_strings_find() and rf_strings_add() for each, with their cache misses overlapping. */
void rf_strings_find_keys(const rf_strings *table, rf_keys keys, uint32_t *numbers);
rowfit_status rf_strings_add_keys(rf_strings *table, rf_keys keys, uint32_t *numbers, rowfit_error *error);

uint64_t rf_strings_digest(const rf_strings *table, uint64_t kind);
size_t rf_strings_memory(const rf_strings *table);

/* Keeps the first `count` strings. */
void rf_strings_truncate(rf_strings *table, size_t count);

/* Empties the table and keeps its memory. */
void rf_strings_clear(rf_strings *table);
void rf_strings_release(rf_strings *table);

#endif
