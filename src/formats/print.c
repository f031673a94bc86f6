#include "formats/print.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"

rowfit_status rf_print(rowfit_output *output, rowfit_error *error, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    locale_t before = uselocale(rf_c_locale());
    size_t size = (size_t)vsnprintf(text, sizeof text, format, arguments);
    uselocale(before);
    va_end(arguments);
    assert(size < sizeof text);
    return rowfit_output_write(output, text, size, error);
}
