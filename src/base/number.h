/* Numbers to and from text, in the C locale whatever the program's is. */
#ifndef RF_BASE_NUMBER_H
#define RF_BASE_NUMBER_H

#include <locale.h>
#include <math.h>
#include <stdbool.h>

#include <rowfit/base.h>

typedef enum { RF_NUMBER, RF_NOT_A_NUMBER, RF_NOT_FINITE } rf_number_kind;

locale_t rf_c_locale(void);

/* Reads all of `text` as a decimal number whose point is `point`, rounded exactly as strtof() rounds.
 * NaN, infinity and what overflows a float are RF_NOT_FINITE. */
rf_number_kind rf_parse_float(rowfit_text text, char point, float *value);

/* The fast path, for a number at the start of some text. Returns its end, or NULL if it needs rf_parse_float(). */
const char *rf_scan_float(const char *at, const char *end, float *value);

/* Reads all of `text` as digits, without a sign. False on overflow. */
bool rf_parse_unsigned(rowfit_text text, uint64_t *value);

enum { RF_NUMBER_SIZE = 32 };

/* The shortest of %.15g to %.17g that reads back as `value`. Returns `buffer`. */
const char *rf_format_double(double value, char buffer[RF_NUMBER_SIZE]);

rowfit_text rf_format_integer(int64_t value, char buffer[RF_NUMBER_SIZE]);

static inline float rf_float_of_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? (float)(fraction + 1024) * (float)(1 << exponent) * 0x1p-25F
                                : (float)fraction * 0x1p-24F;
    return bits >> 15 ? -size : size;
}

#endif
