/* Failing, and showing a user's words. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

bool fail(session *run, rowfit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->error.message, sizeof run->error.message, format, arguments);
    va_end(arguments);
    run->error.status = status;
    return false;
}

bool out_of_memory(session *run)
{
    return fail(run, ROWFIT_E_MEMORY, "out of memory");
}

shown show(const char *word)
{
    shown safe;
    rowfit_text_escape((rowfit_text){word, strlen(word)}, safe.text, sizeof safe.text);
    return safe;
}
