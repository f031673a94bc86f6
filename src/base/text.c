#include "base/text.h"

#include <utf8proc.h>

bool rf_text_among(rowfit_text text, const char *const *words)
{
    for (; *words; words++) {
        const char *word = *words;
        size_t same = 0;
        while (same < text.size && word[same] && word[same] == rf_lower(text.data[same]))
            same++;
        if (same == text.size && !word[same])
            return true;
    }
    return false;
}

/* The length of the character at the start of `bytes`, or 0 if its first byte must be escaped. */
static size_t printable_length(const uint8_t *bytes, size_t size)
{
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f && bytes[0] != '\\';
    utf8proc_int32_t point = 0;
    utf8proc_ssize_t length = utf8proc_iterate(bytes, size < 4 ? (utf8proc_ssize_t)size : 4, &point);
    return length > 0 && point >= 0xa0 ? (size_t)length : 0; /* U+0080 to U+009F are controls. */
}

size_t rowfit_text_escape(rowfit_text text, char *buffer, size_t capacity)
{
    static const char hex[] = "0123456789abcdef";
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t in = 0, out = 0;
    if (capacity == 0)
        return 0;
    while (in < text.size) {
        size_t length = printable_length(bytes + in, text.size - in);
        if ((length ? length : 4) >= capacity - out)
            break;
        if (length == 0) {
            buffer[out++] = '\\';
            buffer[out++] = 'x';
            buffer[out++] = hex[bytes[in] >> 4];
            buffer[out++] = hex[bytes[in++] & 15];
        }
        for (; length > 0; length--)
            buffer[out++] = text.data[in++];
    }
    buffer[out] = '\0';
    return in;
}
