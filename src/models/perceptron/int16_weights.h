/* A table's weights as 16-bit integers, while they are small whole numbers, as a tagger's usually are. Floats add such
 * numbers exactly, so every score is the same, from half as many cache lines. */
#ifndef RF_PERCEPTRON_INT16_WEIGHTS_H
#define RF_PERCEPTRON_INT16_WEIGHTS_H

#include <stdatomic.h>

#include "base/memory.h"
#include "models/perceptron/parameters.h"

/* A zeroed one is not in use. While it is, the table's own weights are stale, or were never written. */
typedef struct {
    int16_t *values;         /* With the table's stride. */
    int limit;               /* While no weight is beyond it, no step and no sum overflows. */
    atomic_bool is_outgrown; /* A step has passed the limit: widen all rows and end before the next. */
} rf_int16_weights;

/* The limit for sums of `terms` weights, each changed by whole numbers up to `clip`; 0 if floats would be better. */
int rf_int16_weights_limit(size_t labels, size_t terms, double clip);

/* Starts with weights of 0. False if memory runs out. */
bool rf_int16_weights_start(rf_int16_weights *int16_weights, const rowfit_parameters *table,
                            const rowfit_context *context, int limit);

/* As rf_parameters_apply(). */
void rf_int16_weights_apply(rf_int16_weights *int16_weights, const rowfit_parameters *table, const rf_update *updates,
                            size_t count, float clip);

/* Brings some of the table's own weights up to date. */
void rf_int16_weights_widen(const rf_int16_weights *int16_weights, const rowfit_parameters *table,
                            const rowfit_context *context, rf_range rows);

/* Takes the table's own weights. If they do not fit, it ends. */
void rf_int16_weights_narrow(rf_int16_weights *int16_weights, const rowfit_parameters *table);

void rf_int16_weights_end(rf_int16_weights *int16_weights);

#endif
