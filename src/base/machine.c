#include "base/machine.h"

#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/cgroup.h"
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

bool rf_machine_has_dot_products(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512vnni");
#else
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#endif
}

/* The list of mounts can be long, so the groups are found once. Their limits are read each time. */
static pthread_once_t groups_found = PTHREAD_ONCE_INIT;
static rf_cgroup cpu_group, memory_group;

static void find_groups(void)
{
    rf_cgroup_find("/proc/self", "cpu", &cpu_group);
    rf_cgroup_find("/proc/self", "memory", &memory_group);
}

int64_t rf_machine_cores(void)
{
    cpu_set_t allowed;
    int64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    pthread_once(&groups_found, find_groups);
    int64_t quota = rf_cgroup_cores(&cpu_group);
    cores = RF_MIN(cores, quota);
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
    pthread_once(&groups_found, find_groups);
    int64_t limit = rf_cgroup_memory(&memory_group);
    return RF_MIN(limit, installed);
}

bool rf_machine_can_map(size_t bytes)
{
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return block != MAP_FAILED && munmap(block, bytes) == 0;
}

double rf_machine_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
