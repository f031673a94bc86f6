#include "base/exact.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

rf_fp_mode rf_fp_enter_gradual(void)
{
    rf_fp_mode before;
    fegetenv(&before);
    fesetenv(FE_DFL_ENV);
    return before;
}

rf_fp_mode rf_fp_enter(void)
{
    rf_fp_mode before = rf_fp_enter_gradual();
#if defined(__x86_64__)
    enum { FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40 };
    _mm_setcsr(_mm_getcsr() | FLUSH_RESULTS | FLUSH_INPUTS);
#elif defined(__aarch64__)
    const unsigned long flush_to_zero = 1UL << 24;
    __asm__ volatile("msr fpcr, %0" : : "r"(flush_to_zero) : "memory");
#else
#error "rowfit runs on x86-64 and AArch64"
#endif
    return before;
}

void rf_fp_restore(rf_fp_mode mode)
{
    fesetenv(&mode);
}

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

/* With x = k log 2 + r and r near 0: e^x = 2^k e^r. */
double rf_exp(double x)
{
    static const double series[] = {
        1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720,
        1.0 / 120,       1.0 / 24,       1.0 / 6,       1.0 / 2,      1.0,         1.0};
    const int exponent = (int)(x * M_LOG2E + (x < 0 ? -0.5 : 0.5));
    const double rest = x - exponent * M_LN2;
    double sum = 0;
    for (unsigned i = 0; i < sizeof series / sizeof *series; i++)
        sum = sum * rest + series[i];
    double power = 0;
    memcpy(&power, &(const uint64_t){(uint64_t)(exponent + 1023) << 52}, sizeof power);
    return sum * power;
}
