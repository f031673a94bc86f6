#include "models/perceptron/row_updates.h"

#include "base/sort.h"

enum { SAMPLE_CELLS = 1024 };

void rf_row_updates_divide(const rf_array *rows, size_t features, size_t owners, size_t *bounds)
{
    uint64_t sample[2 * SAMPLE_CELLS];
    for (size_t i = 0; i < SAMPLE_CELLS; i++)
        sample[i] = rows->indices[rf_portion(rf_array_cells(rows), i, SAMPLE_CELLS)];
    rf_sort(sample, sample + SAMPLE_CELLS, SAMPLE_CELLS);
    for (size_t owner = 0; owner < owners; owner++)
        bounds[owner] = owner > 0 ? sample[SAMPLE_CELLS * owner / owners] : 0;
    bounds[owners] = features;
}

static inline rowfit_vector sparse_row(const rf_array *rows, size_t row)
{
    const size_t start = rows->starts[row];
    return (rowfit_vector){rows->indices + start, rows->values + start, rows->starts[row + 1] - start};
}

static inline rowfit_vector cells_within(const rf_array *rows, size_t row, rf_range owned)
{
    const rowfit_vector all = sparse_row(rows, row);
    const size_t begin = owned.begin > 0 ? rf_vector_find(all, owned.begin) : 0;
    const size_t end = owned.end < rows->columns ? rf_vector_find(all, owned.end) : all.count;
    return (rowfit_vector){all.indices + begin, all.values + begin, end - begin};
}

/* A single label stands for both, and its cell is then written twice with one value. */
typedef struct {
    size_t first, second;
    float first_sign, second_sign;
} label_pair;

static inline label_pair pair_of(rf_update own)
{
    return own.raised == RF_NO_LABEL    ? (label_pair){own.lowered, own.lowered, -1, -1}
           : own.lowered == RF_NO_LABEL ? (label_pair){own.raised, own.raised, 1, 1}
                                        : (label_pair){own.raised, own.lowered, 1, -1};
}

/* Both cells are read before either is written, so that no load waits for a store. */
static inline void gather_cells(const rowfit_parameters *table, rowfit_vector cells, rf_update own)
{
    const size_t columns = table->weights.columns;
    const label_pair pair = pair_of(own);
    const float first_amount = pair.first_sign * own.amount, second_amount = pair.second_sign * own.amount;
    rf_cell_history *firsts = table->history + pair.first, *seconds = table->history + pair.second;
    for (size_t i = 0; i < RF_MIN(cells.count, RF_UPDATES_AHEAD); i++) {
        rf_fetch_to_write(firsts + cells.indices[i] * columns);
        rf_fetch_to_write(seconds + cells.indices[i] * columns);
    }
    for (size_t i = 0; i < cells.count; i++) {
        const size_t row = cells.indices[i] * columns,
                     later = cells.indices[RF_MIN(i + RF_UPDATES_AHEAD, cells.count - 1)] * columns;
        const float first = firsts[row].gradient + first_amount * cells.values[i];
        const float second = seconds[row].gradient + second_amount * cells.values[i];
        rf_fetch_to_write(firsts + later);
        rf_fetch_to_write(seconds + later);
        firsts[row].gradient = first;
        seconds[row].gradient = second;
    }
}

void rf_row_updates_gather(const rowfit_parameters *table, rf_update_source source, rf_range owned,
                           const rf_update *updates, size_t count)
{
    const uint32_t biases = (uint32_t)table->weights.rows - 1;
    for (const rf_update *own = updates; own < updates + count; own++) {
        gather_cells(table, cells_within(source.rows, own->row, owned), *own);
        if (owned.end > biases)
            gather_cells(table, (rowfit_vector){&biases, &source.bias_scale, 1}, *own);
    }
}

static inline void apply_cells(const rowfit_parameters *table, rowfit_vector cells, rf_update own, float clip)
{
    const size_t columns = table->weights.columns, stride = table->weights.stride;
    const float steps = (float)table->steps;
    const label_pair pair = pair_of(own);
    for (size_t i = 0; i < RF_MIN(cells.count, RF_UPDATES_AHEAD); i++) {
        rf_fetch_to_write(table->weights.values + cells.indices[i] * stride + pair.first);
        rf_fetch_to_write(table->weights.values + cells.indices[i] * stride + pair.second);
    }
    for (size_t i = 0; i < cells.count; i++) {
        float *weights = table->weights.values + cells.indices[i] * stride;
        const float *later =
            table->weights.values + cells.indices[RF_MIN(i + RF_UPDATES_AHEAD, cells.count - 1)] * stride;
        rf_cell_history *history = table->history + cells.indices[i] * columns;
        rf_cell_history first = history[pair.first], second = history[pair.second];
        const float first_weight = weights[pair.first] + rf_cell_history_step(&first, clip, steps);
        const float second_weight = weights[pair.second] + rf_cell_history_step(&second, clip, steps);
        rf_fetch_to_write(later + pair.first);
        rf_fetch_to_write(later + pair.second);
        history[pair.first] = first;
        history[pair.second] = second;
        weights[pair.first] = first_weight;
        weights[pair.second] = second_weight;
    }
}

void rf_row_updates_apply(const rowfit_parameters *shared, rf_update_source source, rf_range owned,
                          const rf_update *updates, size_t count, float clip)
{
    const rowfit_parameters table = *shared;
    const uint32_t biases = (uint32_t)table.weights.rows - 1;
    for (const rf_update *own = updates; own < updates + count; own++) {
        apply_cells(&table, cells_within(source.rows, own->row, owned), *own, clip);
        if (owned.end > biases)
            apply_cells(&table, (rowfit_vector){&biases, NULL, 1}, *own, clip);
    }
}
