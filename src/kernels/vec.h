/* The vector layer: sixteen float lanes on every CPU, so that every sum has one order.
 *
 * Each vec_*.h defines, with identical results:
 *   rf_vec                    sixteen floats
 *   RF_REGISTERS              how many of them the registers hold; it may shape loops, but never a sum
 *   rf_load, rf_store         at any alignment
 *   rf_splat, rf_mul          lane by lane; so are rf_add, rf_max and rf_min, which never meet a NaN
 *   rf_fma(a, b, c)           a * b + c, rounded once
 *   rf_sum(v)                 folds the lanes in halves: i + (i + 8), then + 4, + 2 and + 1
 *   rf_sum4(v)                rf_sum of four vectors at once, as an rf_four
 *   rf_greatest(v)            the greatest lane
 *   rf_lanes_equal(v, x)         a bit for each lane that equals x
 *   rf_clamp4(x, limit)       each of four floats, brought within -limit and limit
 *   rf_marks(text, byte)      a bit for each of 64 bytes that is `byte`, a double quote or below a space */
#ifndef RF_KERNELS_VEC_H
#define RF_KERNELS_VEC_H

#include <math.h>
#include <stdint.h>

#ifdef RF_VEC_SCALAR /* It is a reference, and forced inlining triples the time to compile it. */
#define RF_INLINE static inline
#else
#define RF_INLINE static inline __attribute__((always_inline))
#endif

/* Four floats, for C's own operators. Every CPU has a register for them. */
typedef float rf_four __attribute__((vector_size(16)));

#if defined(RF_VEC_AVX512)
#include "kernels/vec_avx512.h"
#elif defined(RF_VEC_AVX2)
#include "kernels/vec_avx2.h"
#elif defined(RF_VEC_NEON)
#include "kernels/vec_neon.h"
#else
#include "kernels/vec_scalar.h"
#endif

#endif
