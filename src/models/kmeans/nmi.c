#include "models/kmeans/nmi.h"

#include "base/exact.h"
#include "base/memory.h"
#include "data/unite.h"

static rowfit_status count_pair(rf_contingency *table, uint64_t key, rowfit_error *error)
{
    const size_t known = table->pairs.count;
    uint32_t pair = 0;
    if (!rf_reserve(&table->counts, &table->capacity, known + 1, sizeof *table->counts))
        return rf_out_of_memory(error);
    table->counts[known] = 0;
    const rowfit_status status =
        rf_strings_add(&table->pairs, (rowfit_text){(const char *)&key, sizeof key}, &pair, error);
    table->counts[pair] += status == ROWFIT_OK;
    return status;
}

rowfit_status rf_contingency_add(rf_contingency *table, const rf_words *labels, const uint32_t *clusters,
                                 rowfit_error *error)
{
    uint32_t *numbers = rf_alloc(labels->strings.count, sizeof *numbers);
    rowfit_status status =
        numbers ? rf_strings_add_all(&table->labels, &labels->strings, numbers, error) : rf_out_of_memory(error);
    for (size_t row = 0; row < labels->rows && status == ROWFIT_OK; row++) {
        const size_t own = labels->starts[row + 1] - labels->starts[row];
        table->several += own > 1;
        if (own > 0)
            status =
                count_pair(table, (uint64_t)numbers[labels->numbers[labels->starts[row]]] << 32 | clusters[row], error);
    }
    free(numbers);
    return status;
}

void rf_contingency_release(rf_contingency *table)
{
    rf_strings_release(&table->labels);
    rf_strings_release(&table->pairs);
    free(table->counts);
}

typedef struct {
    uint64_t key, count;
} cell;

static int by_key(const void *first, const void *second)
{
    const uint64_t a = ((const cell *)first)->key, b = ((const cell *)second)->key;
    return (a > b) - (a < b);
}

/* The entropy of the values that sorted keys take in their bits from `shift` up. */
static double entropy(const cell *cells, size_t count, unsigned shift, uint64_t rows)
{
    double sum = 0;
    for (size_t at = 0, end = 0; at < count; at = end) {
        uint64_t alike = 0;
        while (end < count && cells[end].key >> shift == cells[at].key >> shift)
            alike += cells[end++].count;
        const double fraction = (double)alike / (double)rows;
        sum -= fraction * rf_log(fraction);
    }
    return sum;
}

static double nmi_of(cell *cells, size_t count, uint64_t rows)
{
    qsort(cells, count, sizeof *cells, by_key);
    const double joint = entropy(cells, count, 0, rows);
    double apart = entropy(cells, count, 32, rows);
    for (size_t i = 0; i < count; i++)
        cells[i].key = (uint32_t)cells[i].key;
    qsort(cells, count, sizeof *cells, by_key);
    apart += entropy(cells, count, 0, rows);
    return apart == 0 ? 1 : RF_MIN(RF_MAX(2 * (apart - joint) / apart, 0), 1);
}

rowfit_status rf_nmi(const rowfit_context *context, const rf_contingency *table, double *nmi, uint64_t *labelled,
                     rowfit_error *error)
{
    rf_strings labels = {0};
    rf_gathered all = {0};
    uint32_t *numbers = NULL;
    cell *own = rf_alloc(table->pairs.count, sizeof *own);
    rowfit_status status =
        own ? rf_strings_unite(context, &table->labels, &labels, &numbers, error) : rf_out_of_memory(error);
    for (size_t pair = 0; pair < table->pairs.count && status == ROWFIT_OK; pair++) {
        uint64_t key = 0;
        memcpy(&key, rf_strings_at(&table->pairs, pair).data, sizeof key);
        own[pair] = (cell){(uint64_t)numbers[key >> 32] << 32 | (uint32_t)key, table->counts[pair]};
    }
    if (status == ROWFIT_OK)
        status = rf_gather(context, own, table->pairs.count, sizeof *own, &all, error);
    rf_warn_count(context, NULL, "", table->several, "row", " with several labels: the first counts");

    *labelled = 0;
    for (size_t i = 0; i < all.count && status == ROWFIT_OK; i++)
        *labelled += ((const cell *)all.items)[i].count;
    *nmi = *labelled > 0 ? nmi_of(all.items, all.count, *labelled) : 0;
    rf_gathered_release(&all);
    rf_strings_release(&labels);
    free(numbers);
    free(own);
    return status;
}
