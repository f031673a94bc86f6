#include "launching.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launch/hosts.h"

/* These three are all that cli/launch/hosts.c needs of the rest of the command line. */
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

rowfit_status deal_hosts(rowfit_context *context, const char *path, rowfit_error *error)
{
    session run = {.context = context};
    host_list list = {0};
    if (hosts_read(&run, path, &list) && hosts_deal(&list, 5) > 0)
        free(hosts_text(&list));
    free(list.hosts);
    *error = run.error;
    return run.error.status;
}
