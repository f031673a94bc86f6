#include "base/exact.h"

#include <math.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

rf_fp_mode rf_fp_enter(void)
{
    enum { MASK_TRAPS = 0x1f80, FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40 };
    rf_fp_mode before = _mm_getcsr();
    _mm_setcsr(MASK_TRAPS | FLUSH_RESULTS | FLUSH_INPUTS);
    return before;
}

void rf_fp_restore(rf_fp_mode mode)
{
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

rf_fp_mode rf_fp_enter(void)
{
    enum { FLUSH_TO_ZERO = 1 << 24 };
    rf_fp_mode before = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(before));
    rf_fp_restore(FLUSH_TO_ZERO);
    return before;
}

void rf_fp_restore(rf_fp_mode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#error "rowfit runs on x86-64 and AArch64"
#endif

/* With x = m * 2^e and m near 1: log x = e log 2 + 2 atanh((m - 1) / (m + 1)). frexp() is exact. */
double rf_log(double x)
{
    static const double series[] = {1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15, 1.0 / 13, 1.0 / 11,
                                    1.0 / 9,  1.0 / 7,  1.0 / 5,  1.0 / 3,  1.0};
    int exponent = 0;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }
    double ratio = (mantissa - 1) / (mantissa + 1), sum = 0;
    for (unsigned i = 0; i < sizeof series / sizeof *series; i++)
        sum = sum * (ratio * ratio) + series[i];
    return exponent * M_LN2 + 2 * ratio * sum;
}
