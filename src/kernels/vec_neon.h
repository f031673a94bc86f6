/* The vector layer on NEON: four registers. */
#ifndef RF_KERNELS_VEC_NEON_H
#define RF_KERNELS_VEC_NEON_H

#include <arm_neon.h>

typedef struct {
    float32x4_t a, b, c, d;
} rf_vec;

enum { RF_REGISTERS = 8 };

RF_INLINE rf_vec rf_load(const float *from)
{
    return (rf_vec){vld1q_f32(from), vld1q_f32(from + 4), vld1q_f32(from + 8), vld1q_f32(from + 12)};
}

RF_INLINE void rf_store(float *to, rf_vec v)
{
    vst1q_f32(to, v.a);
    vst1q_f32(to + 4, v.b);
    vst1q_f32(to + 8, v.c);
    vst1q_f32(to + 12, v.d);
}

RF_INLINE rf_vec rf_splat(float x)
{
    float32x4_t four = vdupq_n_f32(x);
    return (rf_vec){four, four, four, four};
}

RF_INLINE rf_vec rf_mul(rf_vec x, rf_vec y)
{
    return (rf_vec){vmulq_f32(x.a, y.a), vmulq_f32(x.b, y.b), vmulq_f32(x.c, y.c), vmulq_f32(x.d, y.d)};
}

RF_INLINE rf_vec rf_fma(rf_vec x, rf_vec y, rf_vec z)
{
    return (rf_vec){vfmaq_f32(z.a, x.a, y.a), vfmaq_f32(z.b, x.b, y.b), vfmaq_f32(z.c, x.c, y.c),
                    vfmaq_f32(z.d, x.d, y.d)};
}

RF_INLINE float32x2_t rf_fold(rf_vec v)
{
    float32x4_t four = vaddq_f32(vaddq_f32(v.a, v.c), vaddq_f32(v.b, v.d));
    return vadd_f32(vget_low_f32(four), vget_high_f32(four));
}

RF_INLINE float rf_sum(rf_vec v)
{
    return vpadds_f32(rf_fold(v));
}

RF_INLINE rf_four rf_sum4(const rf_vec v[4])
{
    return vpaddq_f32(vcombine_f32(rf_fold(v[0]), rf_fold(v[1])), vcombine_f32(rf_fold(v[2]), rf_fold(v[3])));
}

RF_INLINE rf_vec rf_add(rf_vec x, rf_vec y)
{
    return (rf_vec){vaddq_f32(x.a, y.a), vaddq_f32(x.b, y.b), vaddq_f32(x.c, y.c), vaddq_f32(x.d, y.d)};
}

RF_INLINE rf_vec rf_max(rf_vec x, rf_vec y)
{
    return (rf_vec){vmaxq_f32(x.a, y.a), vmaxq_f32(x.b, y.b), vmaxq_f32(x.c, y.c), vmaxq_f32(x.d, y.d)};
}

RF_INLINE rf_vec rf_min(rf_vec x, rf_vec y)
{
    return (rf_vec){vminq_f32(x.a, y.a), vminq_f32(x.b, y.b), vminq_f32(x.c, y.c), vminq_f32(x.d, y.d)};
}

RF_INLINE float rf_greatest(rf_vec v)
{
    return vmaxvq_f32(vmaxq_f32(vmaxq_f32(v.a, v.b), vmaxq_f32(v.c, v.d)));
}

RF_INLINE uint32_t rf_quarter_at(float32x4_t quarter, float x)
{
    return vaddvq_u32(vandq_u32(vceqq_f32(quarter, vdupq_n_f32(x)), (uint32x4_t){1, 2, 4, 8}));
}

RF_INLINE uint32_t rf_lanes_equal(rf_vec v, float x)
{
    return rf_quarter_at(v.a, x) | rf_quarter_at(v.b, x) << 4 | rf_quarter_at(v.c, x) << 8 |
           rf_quarter_at(v.d, x) << 12;
}

RF_INLINE rf_four rf_clamp4(rf_four x, float limit)
{
    return vminq_f32(vmaxq_f32(x, vdupq_n_f32(-limit)), vdupq_n_f32(limit));
}

/* Each marked byte as its bit within a group of eight. */
RF_INLINE uint8x16_t rf_mark_bits(const char *text, char byte)
{
    uint8x16_t bytes = vld1q_u8((const uint8_t *)text);
    uint8x16_t named = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8((uint8_t)byte)), vceqq_u8(bytes, vdupq_n_u8('"')));
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    return vandq_u8(vorrq_u8(named, vcltq_u8(bytes, vdupq_n_u8(' '))), bits);
}

RF_INLINE uint64_t rf_marks(const char *text, char byte)
{
    uint8x16_t fours = vpaddq_u8(vpaddq_u8(rf_mark_bits(text, byte), rf_mark_bits(text + 16, byte)),
                                 vpaddq_u8(rf_mark_bits(text + 32, byte), rf_mark_bits(text + 48, byte)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
}

#endif
