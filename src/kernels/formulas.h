/* What the element-wise operations do to one cell. The CPU kernels and the CUDA kernels both compile this, and since it
 * calls no inexact function of a library, they give the same bits. */
#ifndef RF_KERNELS_FORMULAS_H
#define RF_KERNELS_FORMULAS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define RF_HOST_DEVICE static inline __host__ __device__
#else
#define RF_HOST_DEVICE static inline __attribute__((always_inline))
#endif

/* Of cells x and y, and parameters a, b and c. Those that draw decide the bytes of models: append only. */
typedef enum {
    RF_RULE_RELU, /* These eight are in the order of rowfit_function. */
    RF_RULE_LEAKY_RELU,
    RF_RULE_SIGMOID,
    RF_RULE_TANH,
    RF_RULE_COPY,
    RF_RULE_RECIPROCAL,
    RF_RULE_INVERSE_ROOT,
    RF_RULE_SOFT_THRESHOLD,
    RF_RULE_AFFINE,     /* a x + b y + c */
    RF_RULE_SHRUNK_SUM, /* a x + b y, moved up to c towards 0 */
    RF_RULE_PRODUCT,    /* x y */
    RF_RULE_SQUARED_DIFFERENCE,
    RF_RULE_CLAMP,      /* x, from a to b */
    RF_RULE_SHORTENING, /* The factor that makes a vector of squared length x at most a long. */
    RF_RULE_IS_ZERO,
    RF_RULE_UNIFORM = 32, /* In the order of rowfit_distribution, and then of rowfit_noise. */
    RF_RULE_NORMAL,
    RF_RULE_EXPONENTIAL,
    RF_RULE_DROPOUT, /* For the noises, x is a cell less its column's mean y, and so is the result. */
    RF_RULE_SALT_AND_PEPPER,
    RF_RULE_GAUSSIAN
} rf_rule;

typedef struct {
    rf_rule rule;
    float a, b, c;
    uint32_t keys[2]; /* Of the row's random numbers. */
} rf_formula;

RF_HOST_DEVICE uint32_t rf_bits_of(float x)
{
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

RF_HOST_DEVICE float rf_float_of(uint32_t bits)
{
    float x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* A NaN stays one. */
RF_HOST_DEVICE float rf_clamp(float x, float least, float most)
{
    x = x < least ? least : x;
    return x > most ? most : x;
}

RF_HOST_DEVICE float rf_expf(float x)
{
    const float rounder = 12582912.0F; /* Adding 1.5 * 2^23 leaves a whole number in the low bits. */
    x = rf_clamp(x, -87, 87);
    float shifted = x * 1.44269504F + rounder, twos = shifted - rounder;
    float r = x - twos * 0.693359375F + twos * 2.12194440e-4F;
    float series =
        1 + r * (1 + r * (1.0F / 2 + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
    return series * rf_float_of((rf_bits_of(shifted) + 127) << 23);
}

/* Of a positive, normal number. */
RF_HOST_DEVICE float rf_logf(float x)
{
    uint32_t biased = (rf_bits_of(x) + 0x4afb0dU) >> 23; /* So that the mantissa lies between 0.71 and 1.41. */
    float mantissa = rf_float_of(rf_bits_of(x) - ((biased - 127) << 23));
    float r = (mantissa - 1) / (mantissa + 1), s = r * r;
    return (float)((int32_t)biased - 127) * 0.693147181F +
           2 * r * (1 + s * (1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7))));
}

RF_HOST_DEVICE float rf_tanhf(float x)
{
    float s = x * x, near_zero = x * (1 - s * (1.0F / 3 - s * (2.0F / 15 - s * (17.0F / 315))));
    float elsewhere = 1 - 2 / (rf_expf(2 * x) + 1);
    return s < 0.03F ? near_zero : elsewhere;
}

RF_HOST_DEVICE uint32_t rf_mix(uint32_t word)
{
    word = (word ^ word >> 16) * 0x7feb352dU;
    word = (word ^ word >> 15) * 0x846ca68bU;
    return word ^ word >> 16;
}

/* Philox gives each row its keys. Running it for each cell too would take ten times as long as this. */
RF_HOST_DEVICE uint32_t rf_cell_word(rf_formula formula, uint32_t index)
{
    return rf_mix(rf_mix(index + formula.keys[0]) ^ formula.keys[1]);
}

/* Never 0 or 1. */
RF_HOST_DEVICE float rf_unit_of(uint32_t word)
{
    return ((float)(int32_t)(word >> 9) + 0.5F) * (1.0F / (1 << 23));
}

/* Box and Muller's method. A sine over half a turn is distributed as one over a whole turn. */
RF_HOST_DEVICE float rf_cell_normal(rf_formula formula, uint32_t column)
{
    float radius = sqrtf(-2 * rf_logf(rf_unit_of(rf_cell_word(formula, column))));
    float x = 3.14159265F * (rf_unit_of(rf_cell_word(formula, ~column)) - 0.5F), s = x * x;
    return radius * x * (1 - s * (1.0F / 6 - s * (1.0F / 120 - s * (1.0F / 5040 - s * (1.0F / 362880)))));
}

RF_HOST_DEVICE float rf_shrink_by(float x, float amount)
{
    return x - rf_clamp(x, -amount, amount);
}

RF_HOST_DEVICE float rf_cell_value(rf_formula f, float x, float y, uint32_t column)
{
    switch (f.rule) {
    case RF_RULE_RELU:
        return x <= f.a ? f.a : x;
    case RF_RULE_LEAKY_RELU:
        return x * (x < 0 ? f.a : 1);
    case RF_RULE_SIGMOID:
        return 1 / (1 + rf_expf(-x));
    case RF_RULE_TANH:
        return rf_tanhf(x);
    case RF_RULE_RECIPROCAL:
        return 1 / (x + f.a);
    case RF_RULE_INVERSE_ROOT:
        return 1 / sqrtf(x + f.a);
    case RF_RULE_SOFT_THRESHOLD:
        return rf_shrink_by(x, f.a);
    case RF_RULE_AFFINE:
        return f.a * x + f.b * y + f.c;
    case RF_RULE_SHRUNK_SUM:
        return rf_shrink_by(f.a * x + f.b * y, f.c);
    case RF_RULE_PRODUCT:
        return x * y;
    case RF_RULE_SQUARED_DIFFERENCE:
        return (x - y) * (x - y);
    case RF_RULE_CLAMP:
        return rf_clamp(x, f.a, f.b);
    case RF_RULE_SHORTENING:
        return f.a / rf_clamp(sqrtf(x), f.a, INFINITY);
    case RF_RULE_IS_ZERO:
        return x == 0 ? 1.0F : 0.0F;
    case RF_RULE_UNIFORM:
        return f.a * rf_unit_of(rf_cell_word(f, column));
    case RF_RULE_NORMAL:
        return f.a * rf_cell_normal(f, column);
    case RF_RULE_EXPONENTIAL:
        return -f.a * rf_logf(rf_unit_of(rf_cell_word(f, column)));
    case RF_RULE_DROPOUT:
        return rf_unit_of(rf_cell_word(f, column)) < f.a ? 0 - y : x;
    case RF_RULE_SALT_AND_PEPPER:
        return rf_unit_of(rf_cell_word(f, column)) < f.a ? (float)(int32_t)(rf_cell_word(f, column) & 1) - y : x;
    case RF_RULE_GAUSSIAN:
        return x + f.a * rf_cell_normal(f, column);
    default:
        return x;
    }
}

#endif
