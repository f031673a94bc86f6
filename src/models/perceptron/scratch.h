/* Room for one thread to decode in, in training and after it. */
#ifndef RF_PERCEPTRON_SCRATCH_H
#define RF_PERCEPTRON_SCRATCH_H

#include <stdalign.h>
#include <stdint.h>

#include "base/memory.h"
#include "models/perceptron/budget.h"

/* A zeroed one is empty. */
typedef struct {
    alignas(RF_CACHE_LINE) float *scores;
    uint32_t *labels;
    size_t rows;
    uint32_t *features; /* These three are for the caller to grow. */
    float *values;
    const uint32_t **lists;
    size_t feature_capacity, value_capacity, list_capacity;
    rf_budget *budget;                   /* Charged for what it grows by, or NULL. */
    size_t scores_charged, list_charged; /* To the budget. */
} rf_scratch;

/* For `rows` labels, and as many rows of `width` scores. `width` is the same in every call. */
bool rf_scratch_reserve(rf_scratch *scratch, size_t rows, size_t width);

/* The bytes that such scratch space takes. */
static inline size_t rf_scratch_memory(size_t rows, size_t width)
{
    return rows * (width * sizeof(float) + sizeof(uint32_t));
}

/* One for each of `count` threads, or NULL. */
rf_scratch *rf_scratch_create(size_t count, rf_budget *budget);
void rf_scratch_free(rf_scratch *scratch, size_t count);

#endif
