#include "base/error.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "base/number.h"
#include "base/text.h"

enum { SHOWN_TEXT = 64, SHOWN_PATH = 160 };

void rf_message_fix_utf8(char *message)
{
    utf8proc_int32_t code = 0;
    for (utf8proc_ssize_t size = 0; *message; message += size > 0 ? size : 1)
        if ((size = utf8proc_iterate((const uint8_t *)message, -1, &code)) < 0)
            *message = '.';
}

/* The struct cannot grow, so these lie at the end of its message, beyond any text that the library writes. */
typedef struct {
    int number;
    char option[28];
} details;

enum { TEXT_BYTES = sizeof((rowfit_error){0}.message) - sizeof(details) };

/* The first flag that starts a word. Users' text stands in quotes. */
static rowfit_text find_option(const char *message)
{
    bool is_quoted = false;
    for (const char *at = message; *at; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && (at == message || strchr(" (", at[-1])) && strncmp(at, "--", 2) == 0)
            return (rowfit_text){at + 2, strspn(at + 2, "abcdefghijklmnopqrstuvwxyz0123456789-")};
    }
    return rf_text("");
}

void rf_error_set(rowfit_error *error, rowfit_status status, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    error->line = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, TEXT_BYTES, format, arguments);
    va_end(arguments);
    rf_message_fix_utf8(error->message);

    details own = {0};
    const rowfit_text option = find_option(error->message);
    memcpy(own.option, option.data, option.size < sizeof own.option ? option.size : 0);
    memcpy(error->message + TEXT_BYTES, &own, sizeof own);
}

void rf_error_locate(rowfit_error *error, const char *name, uint64_t line)
{
    if (!error)
        return;
    rowfit_error cause = *error;
    if (line > 0)
        rf_error_set(error, cause.status, "%s:%" PRIu64 ": %s", name, line, cause.message);
    else
        rf_error_set(error, cause.status, "%s: %s", name, cause.message);
    memcpy(error->message + TEXT_BYTES, cause.message + TEXT_BYTES, sizeof(details));
    error->line = line;
}

void rf_error_set_errno(rowfit_error *error, rowfit_status status, const char *name, const char *verb, int number)
{
    rf_error_set(error, status, "cannot %s: %s", verb, rf_show_errno(number).text);
    if (error)
        memcpy(error->message + TEXT_BYTES + offsetof(details, number), &number, sizeof number);
    rf_error_locate(error, name, 0);
}

static bool has_details(const rowfit_error *error)
{
    return error && error->status != ROWFIT_OK && memchr(error->message, '\0', TEXT_BYTES);
}

const char *rowfit_error_option(const rowfit_error *error)
{
    const char *option = has_details(error) ? error->message + TEXT_BYTES + offsetof(details, option) : "";
    return *option ? option : NULL;
}

int rowfit_error_errno(const rowfit_error *error)
{
    details own = {0};
    if (has_details(error))
        memcpy(&own, error->message + TEXT_BYTES, sizeof own);
    return own.number;
}

static rf_shown show_start(rowfit_text text, size_t capacity)
{
    rf_shown shown;
    if (rowfit_text_escape(text, shown.text, capacity) < text.size)
        memcpy(shown.text + strlen(shown.text), "...", sizeof "...");
    return shown;
}

rf_shown rf_show(rowfit_text text)
{
    return show_start(text, SHOWN_TEXT);
}

rf_shown rf_show_string(const char *string)
{
    return rf_show(rf_text(string));
}

rf_shown rf_show_path(const char *path)
{
    rowfit_text text = rf_text(path);
    if (text.size < SHOWN_PATH)
        return show_start(text, sizeof(rf_shown) - sizeof "...");
    /* The end of a long path says the most. */
    rf_shown shown = {"..."};
    rowfit_text_escape(rf_text(path + text.size - SHOWN_PATH), shown.text + 3, sizeof shown.text - 3);
    return shown;
}

rf_shown rf_show_errno(int number)
{
    rf_shown shown;
    snprintf(shown.text, sizeof shown.text, "%s", strerror_l(number, rf_c_locale()));
    return shown;
}

rf_shown rf_show_bytes(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (bytes /= 1024; bytes >= 1024 && unit < 3; unit++)
        bytes /= 1024;
    rf_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.1f %s", bytes, units[unit]);
    return shown;
}

rf_shown rf_show_count(uint64_t count, const char *noun)
{
    rf_shown shown;
    snprintf(shown.text, sizeof shown.text, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
    return shown;
}
