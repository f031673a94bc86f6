#include "models/kmeans/nmi.h"

#include "base/exact.h"
#include "base/memory.h"
#include "base/sort.h"
#include "data/unite.h"

/* Of the values that sorted keys take in their bits from `shift` up. */
static double entropy(const uint64_t *keys, size_t count, unsigned shift)
{
    double sum = 0;
    for (size_t at = 0, end = 0; at < count; at = end) {
        while (end < count && keys[end] >> shift == keys[at] >> shift)
            end++;
        double fraction = (double)(end - at) / (double)count;
        sum -= fraction * rf_log(fraction);
    }
    return sum;
}

/* Gathers each labelled row's first label and its cluster. */
static rowfit_status pair_up(const rowfit_context *context, const rf_words *labels, const uint32_t *clusters,
                             rf_gathered *pairs, rowfit_error *error)
{
    rf_strings all = {0};
    uint32_t *numbers = NULL;
    uint64_t *keys = rf_alloc(labels->rows, sizeof *keys);
    size_t count = 0, several = 0;
    rowfit_status status =
        keys ? rf_strings_unite(context, &labels->strings, &all, &numbers, error) : rf_out_of_memory(error);
    for (size_t row = 0; row < labels->rows && status == ROWFIT_OK; row++) {
        size_t own = labels->starts[row + 1] - labels->starts[row];
        several += own > 1;
        if (own > 0)
            keys[count++] = (uint64_t)numbers[labels->numbers[labels->starts[row]]] << 32 | clusters[row];
    }
    if (status == ROWFIT_OK)
        status = rf_gather(context, keys, count, sizeof *keys, pairs, error);
    rf_warn_count(context, NULL, "", several, "row", " with several labels: the first counts");
    rf_strings_release(&all);
    free(numbers);
    free(keys);
    return status;
}

static double nmi_of(uint64_t *keys, uint64_t *spare, size_t count)
{
    rf_sort(keys, spare, count);
    double joint = entropy(keys, count, 0), apart = entropy(keys, count, 32);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint32_t)keys[i];
    rf_sort(keys, spare, count);
    apart += entropy(keys, count, 0);
    return count == 0 ? 0 : apart == 0 ? 1 : RF_MIN(RF_MAX(2 * (apart - joint) / apart, 0), 1);
}

rowfit_status rf_nmi(const rowfit_context *context, const rowfit_matrix *matrix, const uint32_t *clusters, double *nmi,
                     uint64_t *labelled, rowfit_error *error)
{
    rf_gathered pairs = {0};
    rowfit_status status = pair_up(context, &matrix->labels, clusters, &pairs, error);
    uint64_t *spare = rf_alloc(pairs.count, sizeof *spare);
    if (status == ROWFIT_OK && !spare)
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        *nmi = nmi_of(pairs.items, spare, *labelled = pairs.count);
    if (status == ROWFIT_OK && pairs.count > 0 && pairs.count < rf_matrix_all_rows(matrix))
        rf_say(context, ROWFIT_WARNING, "%s with no label: left out of the NMI",
               rf_show_count(rf_matrix_all_rows(matrix) - pairs.count, "row").text);
    rf_gathered_release(&pairs);
    free(spare);
    return status;
}
