/* Runs of bytes. Case and white space are ASCII only, whatever the locale. */
#ifndef RF_BASE_TEXT_H
#define RF_BASE_TEXT_H

#include <stdbool.h>
#include <string.h>

#include <rowfit/base.h>

/* What a macro stands for, as a string. */
#define RF_NAME_OF(macro) RF_QUOTED(macro)
#define RF_QUOTED(name) #name

/* UTF-8's byte order mark. Files that were joined with `cat` may have one on any line. */
#define RF_BYTE_ORDER_MARK ((rowfit_text){"\xef\xbb\xbf", 3})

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

/* What follows the first `count` bytes. */
static inline rowfit_text rf_text_from(rowfit_text text, size_t count)
{
    return (rowfit_text){count > 0 ? text.data + count : text.data, text.size - count};
}

/* Takes the next run without white space off `*rest`. It is empty if there is none. */
static inline rowfit_text rf_text_take_word(rowfit_text *rest)
{
    size_t begin = 0;
    while (begin < rest->size && rf_is_space(rest->data[begin]))
        begin++;
    size_t end = begin;
    /* Eight bytes at a time, up to the first that is a space or below: no branch depends on a short word's length. */
    for (uint64_t bytes = 0, low = 0; !low && end + sizeof bytes <= rest->size;) {
        memcpy(&bytes, rest->data + end, sizeof bytes);
        low = (bytes - 0x2121212121212121U) & ~bytes & 0x8080808080808080U;
        end += low ? (size_t)__builtin_ctzll(low) / 8 : sizeof bytes;
    }
    while (end < rest->size && !rf_is_space(rest->data[end]))
        end++;
    rowfit_text word = {rf_text_from(*rest, begin).data, end - begin};
    *rest = rf_text_from(*rest, end);
    return word;
}

static inline bool rf_text_equals(rowfit_text a, rowfit_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Only ASCII letters are folded. */
static inline bool rf_text_equals_in_any_case(rowfit_text a, rowfit_text b)
{
    size_t same = 0;
    while (a.size == b.size && same < a.size && rf_lower(a.data[same]) == rf_lower(b.data[same]))
        same++;
    return a.size == b.size && same == a.size;
}

static inline bool rf_text_starts(rowfit_text text, rowfit_text start)
{
    return text.size >= start.size && rf_text_equals((rowfit_text){text.data, start.size}, start);
}

static inline bool rf_text_is_ascii(rowfit_text text)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < text.size; i++)
        bits |= (unsigned char)text.data[i];
    return bits < 0x80;
}

/* Whether `text` is one of `words`, in any case. They are in lower case, and end with NULL. */
bool rf_text_among(rowfit_text text, const char *const *words);

#endif
