/* The vector layer on AVX-512: one register. */
#ifndef RF_KERNELS_VEC_AVX512_H
#define RF_KERNELS_VEC_AVX512_H

#ifdef RF_EMULATE_AVX512 /* For tests on CPUs without it. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
/* SIMDe 0.7 has these functions, but no working aliases. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_shuffle_f32x4
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4
#else
#include <immintrin.h>
#endif

typedef __m512 rf_vec;

enum { RF_REGISTERS = 32 };

RF_INLINE rf_vec rf_load(const float *from)
{
    return _mm512_loadu_ps(from);
}

RF_INLINE void rf_store(float *to, rf_vec v)
{
    _mm512_storeu_ps(to, v);
}

RF_INLINE rf_vec rf_splat(float x)
{
    return _mm512_set1_ps(x);
}

RF_INLINE rf_vec rf_mul(rf_vec a, rf_vec b)
{
    return _mm512_mul_ps(a, b);
}

RF_INLINE rf_vec rf_fma(rf_vec a, rf_vec b, rf_vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

RF_INLINE __m256 rf_upper_half(rf_vec v)
{
    return _mm512_castps512_ps256(_mm512_shuffle_f32x4(v, v, 0xee));
}

RF_INLINE float rf_sum(rf_vec v)
{
    __m256 eight = _mm256_add_ps(_mm512_castps512_ps256(v), rf_upper_half(v));
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

/* Eight lanes of `a`, then eight of `b`. */
RF_INLINE rf_vec rf_fold_pair(rf_vec a, rf_vec b)
{
    return _mm512_add_ps(_mm512_shuffle_f32x4(a, b, 0x44), _mm512_shuffle_f32x4(a, b, 0xee));
}

RF_INLINE rf_four rf_sum4(const rf_vec v[4])
{
    rf_vec first = rf_fold_pair(v[0], v[1]), second = rf_fold_pair(v[2], v[3]);
    rf_vec four = _mm512_add_ps(_mm512_shuffle_f32x4(first, second, 0x88), _mm512_shuffle_f32x4(first, second, 0xdd));
    /* Lane 4 * vector + j goes to 4 * j + vector, so that the last folds are of whole halves. */
    rf_vec mixed = _mm512_permutexvar_ps(_mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0), four);
    __m256 two = _mm256_add_ps(_mm512_castps512_ps256(mixed), rf_upper_half(mixed));
    return _mm_add_ps(_mm256_castps256_ps128(two), _mm256_extractf128_ps(two, 1));
}

RF_INLINE rf_vec rf_add(rf_vec x, rf_vec y)
{
    return _mm512_add_ps(x, y);
}

RF_INLINE rf_vec rf_max(rf_vec x, rf_vec y)
{
    return _mm512_max_ps(x, y);
}

RF_INLINE rf_vec rf_min(rf_vec x, rf_vec y)
{
    return _mm512_min_ps(x, y);
}

RF_INLINE float rf_greatest(rf_vec v)
{
    __m256 eight = _mm256_max_ps(_mm512_castps512_ps256(v), rf_upper_half(v));
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

RF_INLINE uint32_t rf_lanes_equal(rf_vec v, float x)
{
    return _mm512_cmp_ps_mask(v, rf_splat(x), _CMP_EQ_OQ);
}

RF_INLINE rf_four rf_clamp4(rf_four x, float limit)
{
    return _mm_min_ps(_mm_max_ps(x, _mm_set1_ps(-limit)), _mm_set1_ps(limit));
}

RF_INLINE uint64_t rf_marks(const char *text, char byte)
{
    __m512i bytes = _mm512_loadu_si512(text);
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte)) |
           _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('"')) |
           _mm512_cmple_epu8_mask(bytes, _mm512_set1_epi8(' ' - 1));
}

#endif
