/* The vector layer on AVX2 with FMA: two registers. */
#ifndef RF_KERNELS_VEC_AVX2_H
#define RF_KERNELS_VEC_AVX2_H

#include <immintrin.h>

typedef struct {
    __m256 low, high;
} rf_vec;

enum { RF_REGISTERS = 8 };

RF_INLINE rf_vec rf_load(const float *from)
{
    return (rf_vec){_mm256_loadu_ps(from), _mm256_loadu_ps(from + 8)};
}

RF_INLINE void rf_store(float *to, rf_vec v)
{
    _mm256_storeu_ps(to, v.low);
    _mm256_storeu_ps(to + 8, v.high);
}

RF_INLINE rf_vec rf_splat(float x)
{
    return (rf_vec){_mm256_set1_ps(x), _mm256_set1_ps(x)};
}

RF_INLINE rf_vec rf_mul(rf_vec a, rf_vec b)
{
    return (rf_vec){_mm256_mul_ps(a.low, b.low), _mm256_mul_ps(a.high, b.high)};
}

RF_INLINE rf_vec rf_fma(rf_vec a, rf_vec b, rf_vec c)
{
    return (rf_vec){_mm256_fmadd_ps(a.low, b.low, c.low), _mm256_fmadd_ps(a.high, b.high, c.high)};
}

RF_INLINE float rf_sum(rf_vec v)
{
    __m256 eight = _mm256_add_ps(v.low, v.high);
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

/* Four lanes of `a`, then four of `b`. */
RF_INLINE __m256 rf_fold_pair(rf_vec a, rf_vec b)
{
    __m256 x = _mm256_add_ps(a.low, a.high), y = _mm256_add_ps(b.low, b.high);
    return _mm256_add_ps(_mm256_blend_ps(x, y, 0xf0), _mm256_permute2f128_ps(x, y, 0x21));
}

RF_INLINE rf_four rf_sum4(const rf_vec v[4])
{
    __m256 even = rf_fold_pair(v[0], v[2]), odd = rf_fold_pair(v[1], v[3]);
    __m256 two = _mm256_add_ps(_mm256_shuffle_ps(even, odd, 0x44), _mm256_shuffle_ps(even, odd, 0xee));
    return _mm_hadd_ps(_mm256_castps256_ps128(two), _mm256_extractf128_ps(two, 1));
}

RF_INLINE rf_vec rf_add(rf_vec x, rf_vec y)
{
    return (rf_vec){_mm256_add_ps(x.low, y.low), _mm256_add_ps(x.high, y.high)};
}

RF_INLINE rf_vec rf_max(rf_vec x, rf_vec y)
{
    return (rf_vec){_mm256_max_ps(x.low, y.low), _mm256_max_ps(x.high, y.high)};
}

RF_INLINE rf_vec rf_min(rf_vec x, rf_vec y)
{
    return (rf_vec){_mm256_min_ps(x.low, y.low), _mm256_min_ps(x.high, y.high)};
}

RF_INLINE float rf_greatest(rf_vec v)
{
    __m256 eight = _mm256_max_ps(v.low, v.high);
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

RF_INLINE __m256 rf_half_at(__m256 half, float x)
{
    return _mm256_cmp_ps(half, _mm256_set1_ps(x), _CMP_EQ_OQ);
}

RF_INLINE uint32_t rf_lanes_equal(rf_vec v, float x)
{
    return (uint32_t)(_mm256_movemask_ps(rf_half_at(v.low, x)) | _mm256_movemask_ps(rf_half_at(v.high, x)) << 8);
}

RF_INLINE rf_four rf_clamp4(rf_four x, float limit)
{
    return _mm_min_ps(_mm_max_ps(x, _mm_set1_ps(-limit)), _mm_set1_ps(limit));
}

RF_INLINE uint64_t rf_marks(const char *text, char byte)
{
    uint64_t marks = 0;
    for (int at = 0; at < 64; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)(text + at));
        __m256i control = _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(' ' - 1)), bytes);
        __m256i named = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte)),
                                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')));
        marks |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_or_si256(control, named)) << at;
    }
    return marks;
}

#endif
