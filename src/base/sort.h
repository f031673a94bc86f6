/* Putting integers in order. */
#ifndef RF_BASE_SORT_H
#define RF_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Sorts `count` keys, given room for as many more. Most runs here are the few cells of one row, on which qsort()
 * spends several times as long. */
void rf_sort(uint64_t *keys, uint64_t *spare, size_t count);

/* A key that orders by a positive score, and puts the lower number above its equals. */
static inline uint64_t rf_score_key(float score, uint32_t number)
{
    uint32_t bits = 0;
    memcpy(&bits, &score, sizeof bits);
    return (uint64_t)bits << 32 | ~number;
}

static inline uint32_t rf_number_of_key(uint64_t key)
{
    return ~(uint32_t)key;
}

/* Sorts the `wanted` greatest of some such keys, or all if there are fewer, and returns where they start. They end
 * with the array. `spare` is as for rf_sort(). */
size_t rf_sort_greatest(uint64_t *keys, uint64_t *spare, size_t count, size_t wanted);

/* Turns `count` counts into the count + 1 places where their runs start and end. */
void rf_counts_to_starts(uint64_t *counts, size_t count);

/* The middle of a counting sort on threads. Each part of the items has a count for each of `keys` keys, `stride` after
 * the last part's. Those become the places of the part's first items. `starts` receives keys + 1 places. */
void rf_part_counts_to_places(uint64_t *counts, size_t parts, size_t stride, size_t keys, uint64_t *starts);

#endif
