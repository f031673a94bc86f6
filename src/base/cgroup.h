/* The limits of Linux's control groups, versions 1 and 2, which containers, systemd and Slurm set. */
#ifndef RF_BASE_CGROUP_H
#define RF_BASE_CGROUP_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* This process's group for one controller. */
typedef struct {
    int version;           /* 0 if none was found. */
    char folder[PATH_MAX]; /* It starts with the mount point. */
    size_t mount_size;
} rf_cgroup;

/* `proc` is the folder that has the files `cgroup` and `mountinfo`. `controller` is "memory" or "cpu". */
void rf_cgroup_find(const char *proc, const char *controller, rf_cgroup *group);

/* The least limit of the group and of those above it, or INT64_MAX. Cores are rounded up. */
int64_t rf_cgroup_memory(const rf_cgroup *group);
int64_t rf_cgroup_cores(const rf_cgroup *group);

#endif
