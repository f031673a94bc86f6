/* What training on counts and folding users in share: the weight of a count, and a row's least-squares problem. */
#ifndef RF_MF_IMPLICIT_H
#define RF_MF_IMPLICIT_H

#include <string.h>

#include "base/context.h"
#include "kernels/kernels.h"
#include "models/mf/model.h"

/* log(1 + count), for a count that is not negative. Each epoch takes it for every pair, so this is rf_log() cut down
 * to a float's precision, with no call or branch. */
static inline float rf_mf_log_count(float count)
{
    enum { ROOT_OF_HALF = 0x3f3504f3, MANTISSA_BITS = 23 };
    float mantissa = 1 + count;
    uint32_t bits = 0;
    memcpy(&bits, &mantissa, sizeof bits);
    uint32_t exponent = (bits - ROOT_OF_HALF) >> MANTISSA_BITS;
    bits -= exponent << MANTISSA_BITS;
    memcpy(&mantissa, &bits, sizeof bits);
    float ratio = (mantissa - 1) / (mantissa + 1), square = ratio * ratio;
    return (float)(int32_t)exponent * 0.69314718F +
           ratio * (2 + square * (2.0F / 3 + square * (2.0F / 5 + square * (2.0F / 7))));
}

/* The Gram matrix of some factors, and room to add it up in a fixed order. */
typedef struct {
    rf_dense matrix;
    rf_dense bands; /* RF_LANES rows for each thread. */
    size_t slices;
    double *sums; /* A matrix for each slice of the factors' rows. */
} rf_gram;

double rf_gram_memory(size_t factors);

/* Release it whether or not this succeeds. */
rowfit_status rf_gram_create(rf_gram *gram, size_t factors, rowfit_error *error);
void rf_gram_release(rf_gram *gram);

/* Returns the sum of the squares of the factors. */
double rf_gram_compute(const rf_gram *gram, const rowfit_context *context, const rf_dense *factors);

/* For a row of one side, given the other's factors and their Gram matrix. A term's value is rf_mf_log_count(). */
rf_system rf_mf_implicit_system(const rf_mf *mf, const rf_dense *others, const rf_gram *gram);

#endif
