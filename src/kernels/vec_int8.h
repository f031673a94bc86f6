/* The vector layer for 8-bit products: sixteen lanes, each of which multiplies a word of four columns at a time.
 *
 * Without instructions for dot products, sums are kept in 16 bits and may wrap around, which spares widening each
 * product. A sum takes at most two of each word's columns, and is widened after a chunk of words. It is then exact if
 * the lengths of those two half chunks multiply to less than 2^15.
 *
 *   rf_bytes, rf_load_bytes   a word of weights for each lane
 *   rf_int8_sums, rf_start_sums    sums in progress, which start from a row's correction for WEIGHT_OFFSET
 *   rf_add_word, rf_widen     adds the products with a row's word; gives the sums as floats
 *   WEIGHT_OFFSET             added to each weight, where an instruction needs one side unsigned
 *   INT8_ROWS, INT8_TILES     how many of each the registers hold the sums of */
#ifndef RF_KERNELS_VEC_INT8_H
#define RF_KERNELS_VEC_INT8_H

#include <string.h>

#include "kernels/vec.h"

#if defined(RF_VEC_AVX512)

typedef __m512i rf_bytes, rf_int8_sums;

RF_INLINE rf_bytes rf_load_bytes(const int8_t *from)
{
    return _mm512_loadu_si512(from);
}

RF_INLINE rf_int8_sums rf_start_sums(int32_t correction)
{
    return _mm512_set1_epi32(correction);
}

#ifdef RF_DOT_PRODUCTS
enum { WRAPS = 0, WEIGHT_OFFSET = 128, WEIGHT_PEAK = 127, INT8_ROWS = 8, INT8_TILES = 3 };

RF_INLINE rf_int8_sums rf_add_word(rf_int8_sums sums, rf_bytes weights, int32_t word)
{
    /* With the intrinsic, gcc copies each sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(_mm512_set1_epi32(word)));
    return sums;
}

RF_INLINE rf_vec rf_widen(rf_int8_sums sums)
{
    return _mm512_cvtepi32_ps(sums);
}
#else
enum { WRAPS = 1, WEIGHT_OFFSET = 64, WEIGHT_PEAK = 63, INT8_ROWS = 8, INT8_TILES = 3 };

RF_INLINE rf_int8_sums rf_add_word(rf_int8_sums sums, rf_bytes weights, int32_t word)
{
    return _mm512_add_epi16(sums, _mm512_maddubs_epi16(weights, _mm512_set1_epi32(word)));
}

RF_INLINE rf_vec rf_widen(rf_int8_sums sums)
{
    typedef int32_t integers __attribute__((vector_size(64)));
    return __builtin_convertvector((integers)_mm512_madd_epi16(sums, _mm512_set1_epi16(1)), rf_vec);
}
#endif

#elif defined(RF_VEC_AVX2)

enum { WRAPS = 1, WEIGHT_OFFSET = 64, WEIGHT_PEAK = 63, INT8_ROWS = 6, INT8_TILES = 1 };

typedef struct {
    __m256i low, high;
} rf_bytes, rf_int8_sums;

RF_INLINE rf_bytes rf_load_bytes(const int8_t *from)
{
    return (rf_bytes){_mm256_loadu_si256((const void *)from), _mm256_loadu_si256((const void *)(from + 32))};
}

RF_INLINE rf_int8_sums rf_start_sums(int32_t correction)
{
    return (rf_int8_sums){_mm256_set1_epi32(correction), _mm256_set1_epi32(correction)};
}

RF_INLINE rf_int8_sums rf_add_word(rf_int8_sums sums, rf_bytes weights, int32_t word)
{
    const __m256i own = _mm256_set1_epi32(word);
    __m256i pairs; /* All sixteen registers are taken. Left to itself, gcc orders the work so that it needs more. */
    __asm__("vpmaddubsw %5, %3, %2\n\tvpaddw %2, %0, %0\n\tvpmaddubsw %5, %4, %2\n\tvpaddw %2, %1, %1"
            : "+x"(sums.low), "+x"(sums.high), "=&x"(pairs)
            : "x"(weights.low), "x"(weights.high), "x"(own));
    return sums;
}

RF_INLINE rf_vec rf_widen(rf_int8_sums sums)
{
    const __m256i ones = _mm256_set1_epi16(1);
    return (rf_vec){_mm256_cvtepi32_ps(_mm256_madd_epi16(sums.low, ones)),
                    _mm256_cvtepi32_ps(_mm256_madd_epi16(sums.high, ones))};
}

#elif defined(RF_VEC_NEON)

typedef int8x16x4_t rf_bytes;

RF_INLINE rf_bytes rf_load_bytes(const int8_t *from)
{
    return (rf_bytes){{vld1q_s8(from), vld1q_s8(from + 16), vld1q_s8(from + 32), vld1q_s8(from + 48)}};
}

#ifdef RF_DOT_PRODUCTS
enum { WRAPS = 0, WEIGHT_OFFSET = 0, WEIGHT_PEAK = 127, INT8_ROWS = 6, INT8_TILES = 1 };

typedef int32x4x4_t rf_int8_sums;

RF_INLINE rf_int8_sums rf_start_sums(int32_t correction)
{
    const int32x4_t each = vdupq_n_s32(correction);
    return (rf_int8_sums){{each, each, each, each}};
}

RF_INLINE rf_int8_sums rf_add_word(rf_int8_sums sums, rf_bytes weights, int32_t word)
{
    const int8x16_t own = vreinterpretq_s8_s32(vdupq_n_s32(word));
    return (rf_int8_sums){{vdotq_s32(sums.val[0], weights.val[0], own), vdotq_s32(sums.val[1], weights.val[1], own),
                           vdotq_s32(sums.val[2], weights.val[2], own), vdotq_s32(sums.val[3], weights.val[3], own)}};
}

RF_INLINE rf_vec rf_widen(rf_int8_sums sums)
{
    return (rf_vec){vcvtq_f32_s32(sums.val[0]), vcvtq_f32_s32(sums.val[1]), vcvtq_f32_s32(sums.val[2]),
                    vcvtq_f32_s32(sums.val[3])};
}
#else
enum { WRAPS = 1, WEIGHT_OFFSET = 0, WEIGHT_PEAK = 127, INT8_ROWS = 3, INT8_TILES = 1 };

typedef struct {
    int16x8_t pairs[8]; /* Of lanes, with a sum for each column of a word. */
} rf_int8_sums;

RF_INLINE rf_int8_sums rf_start_sums(int32_t correction)
{
    const int16x8_t each = vreinterpretq_s16_s32(vdupq_n_s32(correction));
    return (rf_int8_sums){{each, each, each, each, each, each, each, each}};
}

RF_INLINE rf_int8_sums rf_add_word(rf_int8_sums sums, rf_bytes weights, int32_t word)
{
    const int8x16_t own = vreinterpretq_s8_s32(vdupq_n_s32(word));
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        sums.pairs[2 * i] = vmlal_s8(sums.pairs[2 * i], vget_low_s8(weights.val[i]), vget_low_s8(own));
        sums.pairs[2 * i + 1] = vmlal_high_s8(sums.pairs[2 * i + 1], weights.val[i], own);
    }
    return sums;
}

RF_INLINE float32x4_t rf_widen_four(int16x8_t low, int16x8_t high)
{
    return vcvtq_f32_s32(vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)));
}

RF_INLINE rf_vec rf_widen(rf_int8_sums sums)
{
    return (rf_vec){rf_widen_four(sums.pairs[0], sums.pairs[1]), rf_widen_four(sums.pairs[2], sums.pairs[3]),
                    rf_widen_four(sums.pairs[4], sums.pairs[5]), rf_widen_four(sums.pairs[6], sums.pairs[7])};
}
#endif

#else

enum { WRAPS = 0, WEIGHT_OFFSET = 0, WEIGHT_PEAK = 127, INT8_ROWS = 1, INT8_TILES = 1 };

typedef const int8_t *rf_bytes;

typedef struct {
    int32_t lane[16];
} rf_int8_sums;

RF_INLINE rf_bytes rf_load_bytes(const int8_t *from)
{
    return from;
}

RF_INLINE rf_int8_sums rf_start_sums(int32_t correction)
{
    rf_int8_sums sums;
    for (size_t lane = 0; lane < 16; lane++)
        sums.lane[lane] = correction;
    return sums;
}

RF_INLINE rf_int8_sums rf_add_word(rf_int8_sums sums, rf_bytes weights, int32_t word)
{
    int8_t own[4];
    memcpy(own, &word, sizeof own);
    for (size_t lane = 0; lane < 16; lane++, weights += 4)
        sums.lane[lane] += weights[0] * own[0] + weights[1] * own[1] + weights[2] * own[2] + weights[3] * own[3];
    return sums;
}

RF_INLINE rf_vec rf_widen(rf_int8_sums sums)
{
    rf_vec v;
    for (size_t lane = 0; lane < 16; lane++)
        v.lane[lane] = (float)sums.lane[lane];
    return v;
}

#endif

#endif
