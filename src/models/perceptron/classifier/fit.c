#include "models/perceptron/classifier/fit.h"

#include <math.h>

#include "models/perceptron/classifier/scores.h"

enum {
    BLOCK_ROWS = 64,
    MOST_RIVALS = 8 /* Of the labels that a row lacks, so many are lowered at most, so that rare ones stay sparse. */
};

static void refresh(void *argument)
{
    const rf_classifier_fit *fit = argument;
    rf_classifier_biases(&fit->learning.weights, fit->bias_scale, fit->biases);
}

/* The row that a thread comes to after `index` others, or any if there is none. */
static inline size_t row_at(const rf_minibatch_slice *slice, size_t index)
{
    return index < slice->count                        ? slice->examples[index]
           : index - slice->count < slice->later_count ? slice->later[index - slice->count]
                                                       : slice->examples[0];
}

/* Fetches the cells of the row a block ahead, and where those of the row two blocks ahead are. Unless it is inlined,
 * gcc drops a function that only fetches. */
static inline __attribute__((always_inline)) void fetch_ahead(const rf_classifier_fit *fit,
                                                              const rf_minibatch_slice *slice, size_t index)
{
    const rf_array *rows = &fit->data->rows.array;
    const size_t row = row_at(slice, index + BLOCK_ROWS);
    __builtin_prefetch(fit->golds + row);
    if (!rows->sparse)
        return;
    __builtin_prefetch(rows->starts + row_at(slice, index + 2 * BLOCK_ROWS));
    for (size_t edge = row; edge <= row + 1; edge++) {
        __builtin_prefetch(rows->values + rows->starts[edge]);
        __builtin_prefetch(rows->indices + rows->starts[edge]);
    }
}

/* A row, with its scores before the biases. */
typedef struct {
    size_t number;
    rowfit_vector cells;
    float weight, *scores;
} example;

static bool correct(const rf_classifier_fit *fit, rf_minibatch_slice *slice, const example *own, uint16_t raised,
                    uint16_t lowered)
{
    const rowfit_vector row = own->cells;
    const float weight = own->weight;
    const bool updates_by_row = fit->learning.source.rows;
    rf_update *updates = rf_minibatch_slice_add(slice, updates_by_row ? 1 : row.count + 1), *end = updates;
    if (updates && updates_by_row)
        *updates = (rf_update){(uint32_t)own->number, raised, lowered, weight};
    if (!updates || updates_by_row)
        return updates;
    *end++ = (rf_update){(uint32_t)fit->learning.weights.full.rows - 1, raised, lowered, weight * fit->bias_scale};
    for (size_t i = 0; i < row.count; i++) {
        *end = (rf_update){(uint32_t)rf_vector_index(row, i), raised, lowered, weight * row.values[i]};
        end += row.values[i] != 0;
    }
    slice->updates.count = (size_t)(end - slice->updates.items);
    return true;
}

static bool has_several_labels(const rf_classifier_fit *fit)
{
    return fit->data->matrix->labels.count > fit->data->matrix->labels.rows;
}

/* A row's other labels are no mistake. */
static void rule_out_others(const rf_classifier_fit *fit, const example *own)
{
    const rf_words *labels = &fit->data->matrix->labels;
    for (size_t at = labels->starts[own->number]; at < labels->starts[own->number + 1]; at++)
        if (fit->data->label_numbers[labels->numbers[at]] != fit->golds[own->number])
            own->scores[fit->data->label_numbers[labels->numbers[at]]] = -INFINITY;
}

/* The row's label must lead all others by the margin. */
static bool learn_best_labels(const rf_classifier_fit *fit, rf_minibatch_slice *slice, const example *block,
                              size_t count)
{
    const size_t labels = fit->learning.weights.full.columns;
    const float margin = (float)fit->options->margin;
    const bool has_several = has_several_labels(fit);
    rf_top tops[BLOCK_ROWS];
    for (size_t i = 0; i < count; i++)
        block[i].scores[fit->golds[block[i].number]] -= margin;
    for (size_t i = 0; has_several && i < count; i++)
        rule_out_others(fit, block + i);
    fit->learning.kernels->best_of_rows(block->scores, count, rf_dense_stride(labels), fit->biases, tops);
    for (size_t i = 0; i < count; i++) {
        const uint16_t gold = fit->golds[block[i].number];
        if (tops[i].place == gold || tops[i].place >= labels)
            continue;
        if (!correct(fit, slice, block + i, gold, (uint16_t)tops[i].place))
            return false;
        slice->mistakes++;
    }
    return true;
}

/* Writes the labels that the row lacks and that score above minus the margin, the worst first. */
static size_t find_rivals(const rf_classifier_fit *fit, const example *own, uint16_t rivals[MOST_RIVALS])
{
    const size_t width = rf_dense_stride(fit->learning.weights.full.columns);
    const float floor = -(float)fit->options->margin;
    size_t count = 0;
    for (rf_top top; count < MOST_RIVALS; own->scores[top.place] = -INFINITY) {
        fit->learning.kernels->best_of_rows(own->scores, 1, width, fit->biases, &top);
        if (!(top.best > floor))
            break;
        rivals[count++] = (uint16_t)top.place;
    }
    return count;
}

/* Each label is a perceptron of its own: it must score above the margin where the row has it, and else below minus
 * that. One update serves a label that is too low and one that is too high. */
static bool learn_each_label(const rf_classifier_fit *fit, rf_minibatch_slice *slice, const example *own, uint16_t *low)
{
    const rf_words *labels = &fit->data->matrix->labels;
    const size_t before = slice->updates.count, begin = labels->starts[own->number],
                 end = labels->starts[own->number + 1];
    uint16_t rivals[MOST_RIVALS];
    size_t low_count = 0;
    for (size_t at = begin; at < end; at++) {
        const uint32_t label = fit->data->label_numbers[labels->numbers[at]];
        low[low_count] = (uint16_t)label;
        low_count += own->scores[label] + fit->biases[label] <= (float)fit->options->margin;
        own->scores[label] = -INFINITY;
    }
    const size_t rival_count = find_rivals(fit, own, rivals);
    for (size_t i = 0; i < RF_MAX(low_count, rival_count); i++)
        if (!correct(fit, slice, own, i < low_count ? low[i] : RF_NO_LABEL, i < rival_count ? rivals[i] : RF_NO_LABEL))
            return false;
    slice->mistakes += slice->updates.count > before;
    return true;
}

static bool decode(void *argument, rf_minibatch_slice *slice)
{
    const rf_classifier_fit *fit = argument;
    const size_t width = rf_dense_stride(fit->learning.weights.full.columns);
    const bool is_multi_label = rf_is_multi_label(fit->classifier);
    if (!rf_scratch_reserve(slice->scratch, BLOCK_ROWS, width))
        return false;
    const size_t worker = (size_t)(slice->scratch - fit->learning.scratch);
    for (size_t next = 0; next < slice->count;) {
        example block[BLOCK_ROWS];
        rowfit_vector lists[BLOCK_ROWS];
        size_t count = 0;
        for (; next < slice->count && count < BLOCK_ROWS; next++) {
            const size_t row = slice->examples[next];
            const float weight = fit->weights ? fit->weights[row] : 1;
            fetch_ahead(fit, slice, next);
            if (weight == 0)
                continue;
            lists[count] =
                rf_array_read_unpadded(&fit->data->rows.array, row, rf_row_buffer_at(&fit->expanded, worker, count));
            block[count] = (example){row, lists[count], weight, slice->scratch->scores + count * width};
            count++;
        }
        if (count == 0)
            break;
        rf_weight_table_sum(&fit->learning.weights, fit->learning.kernels, lists, count, block->scores);
        for (size_t i = 0; is_multi_label && i < count; i++)
            if (!learn_each_label(fit, slice, block + i, fit->low_labels + worker * width))
                return false;
        if (!is_multi_label && !learn_best_labels(fit, slice, block, count))
            return false;
    }
    return true;
}

/* A new label of a multi-label model starts as one that no row has. */
static rowfit_status set_first_weights(const rf_classifier_fit *fit, rowfit_error *error)
{
    const rf_weight_table *table = &fit->learning.weights;
    const bool is_multi_label = rf_is_multi_label(fit->classifier);
    float *biases = rf_weight_table_row(table, table->full.rows - 1).weights;
    for (size_t label = 0; is_multi_label && label < table->full.columns; label++)
        biases[label] = -(float)fit->options->margin / fit->bias_scale;
    if (!fit->data->from)
        return ROWFIT_OK;

    const rf_perceptron *old = &fit->data->from->perceptron;
    for (size_t label = 0; label < old->labels.count; label++)
        biases[label] = old->extras.values[label] / fit->bias_scale;
    const rowfit_status status = rf_learning_adopt(&fit->learning, &old->weights, fit->data->old_features, error);
    return status == ROWFIT_OK && fit->inheritance->damping.rows && !is_multi_label
               ? rf_classifier_seed_labels(fit->data, fit->inheritance, &fit->learning, fit->bias_scale, error)
               : status;
}

static void choose_golds(const rf_classifier_fit *fit, size_t epoch)
{
    for (size_t row = 0; row < fit->data->matrix->labels.rows; row++)
        fit->golds[row] = (uint16_t)rf_classifier_gold(fit->data, row, epoch);
}

rowfit_status rf_classifier_fit_start(rf_classifier_fit *fit, rowfit_error *error)
{
    const rf_classifier_data *data = fit->data;
    const rf_array *rows = &data->rows.array;
    const size_t labels = fit->classifier->perceptron.labels.count;
    fit->learning = (rf_learning){.context = data->context,
                                  .options = fit->options,
                                  .examples = rows->rows,
                                  .cells = rf_array_cells(rows),
                                  .decisions = rf_matrix_all_rows(data->matrix),
                                  .longest = BLOCK_ROWS,
                                  .extras = 1,
                                  .may_be_sparse = rows->sparse && !data->is_version_1,
                                  .what = "training",
                                  .damping = &fit->inheritance->damping,
                                  .source = {rows->sparse ? rows : NULL, fit->bias_scale},
                                  .learner = fit,
                                  .refresh = refresh,
                                  .decode = decode};
    const double held = rf_classifier_data_memory(data) + rf_classifier_memory(fit->classifier) +
                        (double)rf_statistics_memory(&fit->inheritance->statistics);
    rowfit_status status = rf_learning_start(&fit->learning, rows->columns + 2, labels, held, error);
    if (status != ROWFIT_OK)
        return status;
    const size_t threads = fit->learning.threads;
    if (!rf_budget_charge(&fit->learning.budget, &(size_t){0}, (size_t)rf_row_buffer_memory(rows, threads, BLOCK_ROWS)))
        return rf_budget_failure(&fit->learning.budget, error);
    fit->biases = rf_alloc_aligned(rf_dense_stride(labels), sizeof *fit->biases);
    fit->golds = rf_alloc(rows->rows, sizeof *fit->golds);
    fit->low_labels = rf_alloc(threads * rf_dense_stride(labels), sizeof *fit->low_labels);
    if (!fit->biases || !fit->golds || !fit->low_labels)
        return rf_out_of_memory(error);
    choose_golds(fit, 0);
    status = rf_row_buffer_create(&fit->expanded, rows, threads, BLOCK_ROWS, error);
    return status == ROWFIT_OK ? set_first_weights(fit, error) : status;
}

rowfit_status rf_classifier_fit_epoch(rf_classifier_fit *fit, rf_step *step, rowfit_error *error)
{
    if (has_several_labels(fit))
        choose_golds(fit, (size_t)step->index);
    return rf_learning_epoch(&fit->learning, step, error);
}

void rf_classifier_fit_release(rf_classifier_fit *fit)
{
    rf_learning_release(&fit->learning);
    rf_row_buffer_release(&fit->expanded);
    free(fit->biases);
    free(fit->golds);
    free(fit->low_labels);
    fit->expanded = (rf_row_buffer){0};
    fit->biases = NULL;
    fit->golds = fit->low_labels = NULL;
}
