/* The inside of the averaged parameter table, and what the trainers do to it on many threads.
 *
 * A change d at step t adds (t - 1) * d to its cell's lag. After T steps the mean weight is weight - lag / T. A float
 * is enough for the lag: divided by T, its rounding errors are the size of the weight's own. */
#ifndef RF_PERCEPTRON_PARAMETERS_H
#define RF_PERCEPTRON_PARAMETERS_H

#include <rowfit/parameters.h>

#include "base/memory.h"
#include "kernels/kernels.h"
#include "store/model.h"

#define RF_PARAMETERS_KIND "parameters"

enum { RF_MAX_LABELS = UINT16_MAX, RF_NO_LABEL = UINT16_MAX, RF_UPDATES_AHEAD = 40 };

/* Side by side, because a step needs both. */
typedef struct {
    float gradient, lag;
} rf_cell_history;

struct rowfit_parameters {
    const rf_kernels *kernels;
    rf_dense weights;         /* With the stride of rf_label_stride(). */
    rf_cell_history *history; /* Of each cell, with no padding. */
    uint64_t steps;
    size_t capacity; /* In rows. */
    uint32_t *touched;
    size_t touched_count;
    bool *is_touched;
};

/* Few labels take less than a vector, so that a binary model of many features stays small. */
size_t rf_label_stride(size_t labels);

double rf_parameters_memory(size_t rows, size_t columns);

/* As rowfit_parameters_create(), but unless `is_cleared`, the caller writes each weight before it reads it. */
rowfit_status rf_parameters_create(const rowfit_context *context, size_t rows, size_t columns, bool is_cleared,
                                   rowfit_parameters **table, rowfit_error *error);

static inline rf_cell_history *rf_parameters_history(const rowfit_parameters *table, size_t row)
{
    return table->history + row * table->weights.columns;
}

/* Clears a cell's gradient, and returns the change to its weight, after `steps` earlier ones. */
static inline float rf_cell_history_step(rf_cell_history *history, float clip, float steps)
{
    /* With -clip second, gcc takes the maximum through integer registers. */
    float below = RF_MIN(history->gradient, clip), by = RF_MAX(-clip, below);
    *history = (rf_cell_history){0, history->lag + steps * by};
    return by;
}

static inline float rf_parameters_mean(const rowfit_parameters *table, size_t row, size_t column)
{
    float lag = table->history[row * table->weights.columns + column].lag;
    return table->weights.values[row * table->weights.stride + column] - lag / (float)(table->steps + !table->steps);
}

/* Refuses features that have no row, or no finite value. */
rowfit_status rf_parameters_check(const rowfit_parameters *table, rowfit_vector features, rowfit_error *error);

/* Runs `task` on pieces of some rows, on as many threads as are worth it. */
typedef void rf_sweep_task(const rowfit_parameters *table, rf_range rows, const void *argument);
void rf_parameters_sweep(const rowfit_parameters *table, const rowfit_context *context, rf_range rows,
                         rf_sweep_task *task, const void *argument);

/* Writes the mean weights to a matrix whose rows may be those of the history. `int16_weights`, unless it is NULL,
 * stands for the weights. */
void rf_parameters_average(const rowfit_parameters *table, const rowfit_context *context, const int16_t *int16_weights,
                           const rf_dense *means);

/* Adds views of all but the list of touched rows. */
void rf_parameters_expose(const rowfit_parameters *table, rowfit_model *snapshot);

/* A perceptron's gradient for one feature. Either label may be RF_NO_LABEL. */
typedef struct {
    uint32_t row;
    uint16_t raised, lowered;
    float amount;
} rf_update;

/* A step in two passes over the same updates, which touch two cells of a row where the public functions touch it all.
 * The second adds each cell's gradient, brought within -clip and clip, and clears it. Threads may do this at once for
 * different rows; the caller then counts the step. */
void rf_parameters_gather(const rowfit_parameters *table, const rf_update *updates, size_t count);
void rf_parameters_apply(const rowfit_parameters *table, const rf_update *updates, size_t count, float clip);

/* How a training that goes on from a model holds on to its weights. A zeroed one is not in use. */
typedef struct {
    float *rows, *labels; /* A cell's step is multiplied by rate / (1 + its row's factor * its label's). */
    float rate;
    float averaging; /* At 1 the model is the mean of the weights, at 0 their last values, and otherwise between. */
    float *rates;    /* Of each row, which multiply its steps too; or NULL. */
} rf_damping;

/* As rf_cell_history_step(), for the cell of a row and a label. */
static inline float rf_cell_history_step_damped(rf_cell_history *history, const rf_damping *damping, uint32_t row,
                                                uint16_t label, float clip, float steps)
{
    const float below = RF_MIN(history->gradient, clip), clipped = RF_MAX(below, -clip);
    const float rate = damping->rates ? damping->rate * damping->rates[row] : damping->rate;
    const float by = clipped * rate / (1 + damping->rows[row] * damping->labels[label]);
    *history = (rf_cell_history){0, history->lag + steps * damping->averaging * by};
    return by;
}

void rf_parameters_apply_damped(const rowfit_parameters *table, const rf_damping *damping, const rf_update *updates,
                                size_t count, float clip);

#endif
