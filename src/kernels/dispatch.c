#include "kernels/filter.h"

extern const rf_kernels rf_kernels_scalar, rf_kernels_neon, rf_kernels_avx2, rf_kernels_avx512;
extern const rf_filter rf_filter_scalar, rf_filter_neon, rf_filter_neon_dot, rf_filter_avx2, rf_filter_avx512,
    rf_filter_avx512_dot;

const rf_kernels *rf_kernels_for(rf_isa isa)
{
    static const rf_kernels *const sets[RF_ISA_COUNT] = {
        [RF_ISA_SCALAR] = &rf_kernels_scalar,
#if defined(__x86_64__)
        [RF_ISA_AVX2] = &rf_kernels_avx2,
        [RF_ISA_AVX512] = &rf_kernels_avx512,
#else
        [RF_ISA_NEON] = &rf_kernels_neon,
#endif
    };
    return sets[isa];
}

const rf_filter *rf_filter_for(rf_isa isa, bool with_dot_products)
{
    static const rf_filter *const sets[RF_ISA_COUNT][2] = {
        [RF_ISA_SCALAR] = {&rf_filter_scalar, &rf_filter_scalar},
#if defined(__x86_64__)
        [RF_ISA_AVX2] = {&rf_filter_avx2, &rf_filter_avx2},
        [RF_ISA_AVX512] = {&rf_filter_avx512, &rf_filter_avx512_dot},
#else
        [RF_ISA_NEON] = {&rf_filter_neon, &rf_filter_neon_dot},
#endif
    };
    return sets[isa][with_dot_products];
}
