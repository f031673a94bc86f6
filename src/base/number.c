#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/exact.h"
#include "base/text.h"

enum {
    EXACT_DIGITS = 19,    /* Fit a uint64_t. */
    EXACT_POWER = 22,     /* The greatest power of ten that a double holds exactly. */
    LONGEST_NUMBER = 400, /* Bytes; "%f" of the greatest double has fewer. */
};

locale_t rf_c_locale(void)
{
    /* glibc and musl return a static object for "C": this neither allocates nor fails. */
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* digits * 10^exponent, where `digits` is exact if no more than EXACT_DIGITS were read. */
typedef struct {
    uint64_t digits;
    size_t digit_count;
    int exponent;
} decimal;

static const char *read_digits(const char *at, const char *end, decimal *number)
{
    for (; at < end && rf_is_digit(*at); at++, number->digit_count++)
        number->digits = number->digits * 10 + (uint64_t)(*at - '0');
    return at;
}

/* Returns where the number ends, or NULL if there is none. */
static inline const char *read_decimal(const char *at, const char *end, char point, decimal *number)
{
    at = read_digits(at, end, number);
    if (at < end && *at == point) {
        const char *fraction = at + 1;
        at = read_digits(fraction, end, number);
        number->exponent = (int)(fraction - at);
    }
    if (number->digit_count == 0 || at == end || rf_lower(*at) != 'e')
        return number->digit_count > 0 ? at : NULL;
    at++;
    int sign = at < end && *at == '-' ? -1 : 1, power = 0;
    at += at < end && (*at == '-' || *at == '+');
    const char *first = at;
    for (; at < end && rf_is_digit(*at); at++)
        power = power < 100000 ? power * 10 + (*at - '0') : power;
    number->exponent += sign * power;
    return at > first ? at : NULL;
}

/* One scaling in double is within two ulps, so narrowing it is right unless it lies that near a tie between floats. */
static inline bool round_quickly(const decimal *number, float *value)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int exponent = number->exponent;
    if (number->digit_count > EXACT_DIGITS || exponent < -EXACT_POWER || exponent > EXACT_POWER)
        return false;
    double scaled = (double)number->digits;
    scaled = exponent < 0 ? scaled / powers[-exponent] : scaled * powers[exponent];
    uint64_t bits = 0;
    memcpy(&bits, &scaled, sizeof bits);
    const uint64_t tie = 1U << 28, dropped = bits & (2 * tie - 1);
    if (dropped + 4 - tie <= 8 || scaled > 1e38)
        return false;
    *value = (float)scaled;
    return true;
}

rf_number_kind rf_parse_float(rowfit_text text, char point, float *value)
{
    static const char *const not_finite[] = {"nan", "inf", "infinity", NULL};
    if (text.size == 0 || text.size > LONGEST_NUMBER)
        return RF_NOT_A_NUMBER;
    bool negative = text.data[0] == '-';
    if (negative || text.data[0] == '+')
        text.data++, text.size--;

    decimal number = {0};
    if (read_decimal(text.data, text.data + text.size, point, &number) != text.data + text.size)
        return rf_text_among(text, not_finite) ? RF_NOT_FINITE : RF_NOT_A_NUMBER;
    if (!round_quickly(&number, value)) {
        char copy[LONGEST_NUMBER + 1];
        for (size_t i = 0; i < text.size; i++)
            copy[i] = (char)(text.data[i] == point ? '.' : text.data[i]);
        copy[text.size] = '\0';
        *value = strtof_l(copy, NULL, rf_c_locale());
    }
    if (negative)
        *value = -*value;
    return isfinite(*value) ? RF_NUMBER : RF_NOT_FINITE;
}

const char *rf_scan_float(const char *at, const char *end, float *value)
{
    bool negative = at < end && *at == '-';
    decimal number = {0};
    at = read_decimal(at + negative, end, '.', &number);
    if (!at || !round_quickly(&number, value))
        return NULL;
    *value = negative ? -*value : *value;
    return at;
}

bool rf_parse_unsigned(rowfit_text text, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!rf_is_digit(text.data[i]) || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, text.data[i] - '0', value))
            return false;
    return text.size > 0;
}

const char *rf_format_double(double value, char buffer[RF_NUMBER_SIZE])
{
    locale_t before = uselocale(rf_c_locale());
    rf_fp_mode mode = rf_fp_enter();
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(buffer, RF_NUMBER_SIZE, "%.*g", digits, value);
        if (strtod(buffer, NULL) == value)
            break;
    }
    rf_fp_restore(mode);
    uselocale(before);
    return buffer;
}

rowfit_text rf_format_integer(int64_t value, char buffer[RF_NUMBER_SIZE])
{
    /* Called for every id of an integer array, where snprintf() would be most of the work. */
    char *end = buffer + RF_NUMBER_SIZE, *at = end;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    return (rowfit_text){at, (size_t)(end - at)};
}
