/* Putting integers in order. */
#ifndef RF_BASE_SORT_H
#define RF_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Sorts `count` keys, given room for as many more. Most runs here are the few cells of one row, on which qsort()
 * spends several times as long. */
void rf_sort(uint64_t *keys, uint64_t *spare, size_t count);

/* Turns `count` counts into the count + 1 places where their runs start and end. */
void rf_counts_to_starts(uint64_t *counts, size_t count);

#endif
