/* The vector layer in plain C: the reference that the others must match. */
#ifndef RF_KERNELS_VEC_SCALAR_H
#define RF_KERNELS_VEC_SCALAR_H

#include <math.h>
#include <string.h>

typedef struct {
    float lane[16];
} rf_vec;

enum { RF_REGISTERS = 4 };

RF_INLINE rf_vec rf_load(const float *from)
{
    rf_vec v;
    memcpy(v.lane, from, sizeof v.lane);
    return v;
}

RF_INLINE void rf_store(float *to, rf_vec v)
{
    memcpy(to, v.lane, sizeof v.lane);
}

RF_INLINE rf_vec rf_splat(float x)
{
    rf_vec v;
    for (int i = 0; i < 16; i++)
        v.lane[i] = x;
    return v;
}

RF_INLINE rf_vec rf_mul(rf_vec a, rf_vec b)
{
    for (int i = 0; i < 16; i++)
        a.lane[i] *= b.lane[i];
    return a;
}

static inline rf_vec rf_fma(rf_vec a, rf_vec b, rf_vec c)
{
    for (int i = 0; i < 16; i++)
        c.lane[i] = fmaf(a.lane[i], b.lane[i], c.lane[i]);
    return c;
}

RF_INLINE float rf_sum(rf_vec v)
{
    for (int half = 8; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            v.lane[i] += v.lane[i + half];
    return v.lane[0];
}

RF_INLINE rf_four rf_sum4(const rf_vec v[4])
{
    return (rf_four){rf_sum(v[0]), rf_sum(v[1]), rf_sum(v[2]), rf_sum(v[3])};
}

RF_INLINE rf_vec rf_add(rf_vec x, rf_vec y)
{
    for (int i = 0; i < 16; i++)
        x.lane[i] += y.lane[i];
    return x;
}

RF_INLINE rf_vec rf_max(rf_vec x, rf_vec y)
{
    for (int i = 0; i < 16; i++)
        x.lane[i] = x.lane[i] > y.lane[i] ? x.lane[i] : y.lane[i];
    return x;
}

RF_INLINE rf_vec rf_min(rf_vec x, rf_vec y)
{
    for (int i = 0; i < 16; i++)
        x.lane[i] = x.lane[i] < y.lane[i] ? x.lane[i] : y.lane[i];
    return x;
}

RF_INLINE float rf_greatest(rf_vec v)
{
    float greatest = v.lane[0];
    for (int i = 1; i < 16; i++)
        greatest = v.lane[i] > greatest ? v.lane[i] : greatest;
    return greatest;
}

RF_INLINE uint32_t rf_lanes_equal(rf_vec v, float x)
{
    uint32_t lanes = 0;
    for (int i = 0; i < 16; i++)
        lanes |= (uint32_t)(v.lane[i] == x) << i;
    return lanes;
}

RF_INLINE rf_four rf_clamp4(rf_four x, float limit)
{
    for (int i = 0; i < 4; i++)
        x[i] = x[i] < -limit ? -limit : x[i] > limit ? limit : x[i];
    return x;
}

RF_INLINE uint64_t rf_marks(const char *text, char byte)
{
    uint64_t marks = 0;
    for (int i = 0; i < 64; i++)
        marks |= (uint64_t)(text[i] == byte || text[i] == '"' || (uint8_t)text[i] < ' ') << i;
    return marks;
}

#endif
