#include "data/binary.h"

#include <string.h>

#include <utf8proc.h>

#include "base/error.h"

/* One random byte in ten is a control byte. Text may have a few strays. */
enum { FEWEST_CONTROLS = 4, BYTES_PER_CONTROL = 32 };

/* White space is none, nor are the backspace and the escape that terminals' output has. */
static inline uint8_t is_control(uint8_t byte)
{
    return (byte < ' ') & ((uint8_t)(byte - '\b') > '\r' - '\b') & (byte != 0x1b);
}

bool rf_has_control_bytes(rowfit_text text)
{
    uint8_t found = 0;
    for (size_t i = 0; i < text.size; i++)
        found |= is_control((uint8_t)text.data[i]);
    return found;
}

static bool is_utf8(rowfit_text text)
{
    int32_t point = 0;
    for (ssize_t at = 0, length = 0; at < (ssize_t)text.size; at += length)
        if ((length = utf8proc_iterate((const uint8_t *)text.data + at, (ssize_t)text.size - at, &point)) <= 0)
            return false;
    return true;
}

/* Valid UTF-8 may use control bytes as separators, so there they must be most of it. */
static bool is_binary(rowfit_text text)
{
    size_t controls = 0;
    for (size_t i = 0; i < text.size; i++)
        controls += is_control((uint8_t)text.data[i]);
    return memchr(text.data, '\0', text.size) ||
           (controls >= FEWEST_CONTROLS && controls * BYTES_PER_CONTROL >= text.size &&
            (2 * controls > text.size || !is_utf8(text)));
}

rowfit_status rf_check_is_text(rowfit_text text, rowfit_error *error)
{
    return rf_has_control_bytes(text) && is_binary(text)
               ? rf_fail(error, ROWFIT_E_INPUT,
                         "this is binary data, not text: it has a NUL or many control bytes; remove them if they are "
                         "strays, or save raw numbers as .npy")
               : ROWFIT_OK;
}
