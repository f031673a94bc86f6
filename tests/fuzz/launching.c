#include "launching.h"

#include <stdlib.h>

#include "launch/hosts.h"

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
