#include "base/machine.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"

const char *rf_isa_name(rf_isa isa)
{
    static const char *const names[] = {"scalar", "neon", "avx2", "avx512"};
    return names[isa];
}

bool rf_machine_has(rf_isa isa)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == RF_ISA_AVX2)
        return avx2;
    if (isa == RF_ISA_AVX512)
#ifdef RF_EMULATE_AVX512
        return avx2;
#else
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
#else
    if (isa == RF_ISA_NEON)
        return true;
#endif
    return isa == RF_ISA_SCALAR;
}

/* The number at `position` on the first line of a control-group file; 0 if there is none, as for "max". */
static int64_t read_limit(const char *path, int position)
{
    char line[64] = "", *at = line;
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool read = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    int64_t number = 0;
    for (int i = 0; read && i <= position; i++)
        number = strtoll(at, &at, 10);
    return RF_MAX(number, 0);
}

int64_t rf_machine_cores(void)
{
    cpu_set_t allowed;
    int64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota = read_limit("/sys/fs/cgroup/cpu.max", 0), period = read_limit("/sys/fs/cgroup/cpu.max", 1);
    if (quota == 0) {
        quota = read_limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
        period = read_limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
    }
    if (quota > 0 && period > 0)
        cores = RF_MIN(cores, (quota - 1) / period + 1);
    return RF_MAX(cores, 1);
}

uint64_t rf_machine_affinity(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? rf_hash(&allowed, sizeof allowed, 0) : 0;
}

int64_t rf_machine_memory(void)
{
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = read_limit("/sys/fs/cgroup/memory.max", 0);
    if (limit == 0)
        limit = read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", 0);
    return limit > 0 ? RF_MIN(limit, installed) : installed;
}

double rf_machine_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
