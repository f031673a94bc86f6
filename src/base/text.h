/* Runs of bytes. Case and white space are ASCII only, whatever the locale. */
#ifndef RF_BASE_TEXT_H
#define RF_BASE_TEXT_H

#include <stdbool.h>
#include <string.h>

#include <rowfit/base.h>

static inline rowfit_text rf_text(const char *string)
{
    return (rowfit_text){string, strlen(string)};
}

static inline bool rf_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool rf_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char rf_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline rowfit_text rf_text_trim(rowfit_text text)
{
    while (text.size > 0 && rf_is_space(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && rf_is_space(text.data[0]))
        text.data++, text.size--;
    return text;
}

static inline bool rf_text_equals(rowfit_text a, rowfit_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool rf_text_starts(rowfit_text text, rowfit_text start)
{
    return text.size >= start.size && rf_text_equals((rowfit_text){text.data, start.size}, start);
}

/* Whether `text` is one of `words`, in any case. They are in lower case, and end with NULL. */
bool rf_text_among(rowfit_text text, const char *const *words);

#endif
