#include "models/kmeans/nmi.h"

#include "base/exact.h"
#include "base/memory.h"
#include "base/sort.h"

/* Of the values that sorted keys take in their bits from `shift` up. */
static double entropy(const uint64_t *keys, size_t count, unsigned shift)
{
    double sum = 0;
    for (size_t at = 0, end = 0; at < count; at = end) {
        while (end < count && keys[end] >> shift == keys[at] >> shift)
            end++;
        double share = (double)(end - at) / (double)count;
        sum -= share * rf_log(share);
    }
    return sum;
}

rowfit_status rf_nmi(const rowfit_context *context, const rf_words *labels, const uint32_t *clusters, double *nmi,
                     uint64_t *labelled, rowfit_error *error)
{
    uint64_t *keys = rf_alloc(labels->rows, 2 * sizeof *keys);
    if (!keys)
        return rf_out_of_memory(error);
    size_t count = 0, several = 0;
    for (size_t row = 0; row < labels->rows; row++) {
        size_t own = labels->starts[row + 1] - labels->starts[row];
        several += own > 1;
        if (own > 0)
            keys[count++] = (uint64_t)labels->numbers[labels->starts[row]] << 32 | clusters[row];
    }
    rf_sort(keys, keys + count, count);
    double joint = entropy(keys, count, 0), apart = entropy(keys, count, 32);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint32_t)keys[i];
    rf_sort(keys, keys + count, count);
    apart += entropy(keys, count, 0);
    free(keys);

    *labelled = count;
    *nmi = count == 0 ? 0 : apart == 0 ? 1 : RF_MIN(RF_MAX(2 * (apart - joint) / apart, 0), 1);
    if (several > 0)
        rf_say(context, ROWFIT_WARNING, "%s with several labels: the first counts", rf_show_count(several, "row").text);
    if (count > 0 && count < labels->rows)
        rf_say(context, ROWFIT_WARNING, "%s with no label: left out of the NMI",
               rf_show_count(labels->rows - count, "row").text);
    return ROWFIT_OK;
}
