#include "base/sort.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

enum { SHORT_RUN = 16 };

/* An insertion sort whose branches do not depend on the keys. */
static void sort_run(uint64_t *keys, size_t count)
{
    for (size_t end = 1; end < count; end++) {
        uint64_t carried = keys[end];
        for (size_t at = end; at > 0; at--) {
            uint64_t other = keys[at - 1];
            keys[at] = RF_MAX(other, carried);
            carried = RF_MIN(other, carried);
        }
        keys[0] = carried;
    }
}

static void merge(const uint64_t *from, size_t middle, size_t end, uint64_t *to)
{
    size_t left = 0, right = middle;
    while (left < middle && right < end) {
        bool takes_right = from[right] < from[left];
        *to++ = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
    }
    memcpy(to, from + (left < middle ? left : right), (middle - left + end - right) * sizeof *to);
}

void rf_sort(uint64_t *keys, uint64_t *spare, size_t count)
{
    for (size_t at = 0; at < count; at += SHORT_RUN)
        sort_run(keys + at, RF_MIN(count - at, SHORT_RUN));
    uint64_t *from = keys, *to = spare;
    for (size_t run = SHORT_RUN; run < count; run *= 2) {
        for (size_t at = 0; at < count; at += 2 * run)
            merge(from + at, RF_MIN(count - at, run), RF_MIN(count - at, 2 * run), to + at);
        uint64_t *merged = to;
        to = from;
        from = merged;
    }
    if (from != keys)
        memcpy(keys, from, count * sizeof *keys);
}

/* A histogram of the leading bits shows which keys are too small to be worth sorting. */
size_t rf_sort_greatest(uint64_t *keys, uint64_t *spare, size_t count, size_t wanted)
{
    enum { SHIFT = 51, BINS = 1 << (63 - SHIFT) };
    size_t first = 0;
    if (count > wanted) {
        uint32_t bins[BINS] = {0};
        uint64_t bin = 0;
        for (size_t i = 0; i < count; i++) {
            bins[keys[i] >> SHIFT]++;
            bin = RF_MAX(bin, keys[i] >> SHIFT);
        }
        for (size_t above = bins[bin]; above < wanted;)
            above += bins[--bin];
        first = count;
        for (size_t i = count; i-- > 0;) {
            const uint64_t key = keys[first - 1] = keys[i];
            first -= key >> SHIFT >= bin;
        }
    }
    rf_sort(keys + first, spare, count - first);
    return count - RF_MIN(count, wanted);
}

void rf_counts_to_starts(uint64_t *counts, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t own = counts[i];
        counts[i] = total;
        total += own;
    }
    counts[count] = total;
}

void rf_part_counts_to_places(uint64_t *counts, size_t parts, size_t stride, size_t keys, uint64_t *starts)
{
    uint64_t sum = 0;
    for (size_t key = 0; key < keys; key++) {
        starts[key] = sum;
        for (size_t part = 0; part < parts; part++) {
            const uint64_t count = counts[part * stride + key];
            counts[part * stride + key] = sum;
            sum += count;
        }
    }
    starts[keys] = sum;
}
