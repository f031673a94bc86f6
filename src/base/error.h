/* Filling in a rowfit_error. */
#ifndef RF_BASE_ERROR_H
#define RF_BASE_ERROR_H

#include <rowfit/base.h>

#define RF_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void rf_error_set(rowfit_error *error, rowfit_status status, const char *format, ...) RF_PRINTF(3);

/* Puts "NAME:LINE: " before the message, or "NAME: " for line 0. NAME is already safe to print. */
void rf_error_locate(rowfit_error *error, const char *name, uint64_t line);

/* Sets the error and yields `status`. A macro, so that static analysis sees the value. */
#define rf_fail(error, status, ...) (rf_error_set(error, status, __VA_ARGS__), status)
#define rf_fail_at(error, status, name, line, ...) \
    (rf_error_set(error, status, __VA_ARGS__), rf_error_locate(error, name, line), status)
/* "NAME: cannot VERB: ", and the system's words for an errno. */
void rf_error_set_errno(rowfit_error *error, rowfit_status status, const char *name, const char *verb, int number);
#define rf_fail_errno(error, status, name, verb, number) (rf_error_set_errno(error, status, name, verb, number), status)
#define rf_out_of_memory(error) rf_fail(error, ROWFIT_E_MEMORY, "out of memory")
#define rf_cancelled(error) rf_fail(error, ROWFIT_E_CANCELLED, "interrupted")

/* Hands on a failure that was recorded elsewhere, such as on another thread. */
static inline rowfit_status rf_error_copy(rowfit_error *error, const rowfit_error *from)
{
    if (error && from->status != ROWFIT_OK)
        *error = *from;
    return from->status;
}

/* Replaces invalid UTF-8, which truncating a message can leave, with dots. */
void rf_message_fix_utf8(char *message);

/* Text for a message, escaped and shortened. Use it within the expression: rf_show(id).text. */
typedef struct {
    char text[200];
} rf_shown;

rf_shown rf_show(rowfit_text text);
rf_shown rf_show_string(const char *string);
rf_shown rf_show_path(const char *path);
rf_shown rf_show_errno(int number);
rf_shown rf_show_bytes(double bytes);

/* "1 row", "2 rows". */
rf_shown rf_show_count(uint64_t count, const char *noun);

#endif
