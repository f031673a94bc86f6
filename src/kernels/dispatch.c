#include "kernels/kernels.h"

extern const rf_kernels rf_kernels_scalar, rf_kernels_neon, rf_kernels_avx2, rf_kernels_avx512;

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
