/* The machines of a job, from a host file. */
#ifndef RF_CLI_LAUNCH_HOSTS_H
#define RF_CLI_LAUNCH_HOSTS_H

#include "cli.h"

typedef struct {
    char name[256];
    int64_t slots;     /* The most processes that it takes. */
    int64_t processes; /* The processes assigned to it. */
    bool is_dropped;
} host;

/* A zeroed one has no hosts. Release it with free(hosts). */
typedef struct {
    host *hosts;
    size_t count;
} host_list;

/* A line is NAME, NAME:SLOTS or NAME slots=SLOTS. */
bool hosts_read(session *run, const char *path, host_list *list);

/* Deals up to `processes` over the hosts that are not dropped, and returns how many found a slot. */
int64_t hosts_deal(const host_list *list, int64_t processes);

/* "a:2,b:1" for the hosts that have processes; NULL if memory runs out. Release it with free(). */
char *hosts_text(const host_list *list);

#endif
