/* Limits in mock trees of control groups. */
#include <sys/stat.h>

#include "base/cgroup.h"
#include "faults/samples.h"
#include "testing.h"

#define NONE INT64_MAX

static void put(const char *path, const char *text)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    write_file(path, text, strlen(text));
}

static void expect(const char *groups, int64_t bytes, int64_t cores)
{
    rf_cgroup group;
    put("proc/cgroup", groups);
    rf_cgroup_find("proc", "memory", &group);
    assert_int_equal(rf_cgroup_memory(&group), bytes);
    rf_cgroup_find("proc", "cpu", &group);
    assert_int_equal(rf_cgroup_cores(&group), cores);
}

static void version_2_has_the_least_limit_on_the_way_up(void **state)
{
    (void)state;
    put("proc/mountinfo", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                          "30 22 0:26 / v\\0402 rw,nosuid shared:9 master:2 - cgroup2 cgroup2 rw,nsdelegate\n");
    put("memory.max", "1\n"); /* Above the mount. */
    put("v 2/slurm/memory.max", "9000\n");
    put("v 2/slurm/cpu.max", "250000 100000\n");
    put("v 2/slurm/job:7/memory.max", "4000\n");
    put("v 2/slurm/job:7/cpu.max", "800000 100000\n");
    put("v 2/slurm/job:7/task/memory.max", "max\n");
    put("v 2/slurm/job:7/task/cpu.max", "max 100000\n");
    expect("0::/slurm/job:7/task\n", 4000, 3);
    expect("0::/slurm\n", 9000, 3);
    expect("0::/\n", NONE, NONE);
    put("v 2/memory.max", "3000\n"); /* A container with a namespace of its own. */
    expect("0::/\n", 3000, NONE);
    expect("0::/slurm/job:7/task\n", 3000, 3);
    expect("0::/../other\n", 3000, NONE);
}

static void version_1_has_a_tree_for_each_controller(void **state)
{
    (void)state;
    put("proc/mountinfo", "31 30 0:27 / unified rw - cgroup2 cgroup2 rw\n"
                          "32 30 0:28 / both rw - cgroup cgroup rw,cpu,cpuacct\n"
                          "33 30 0:29 / cpuset rw - cgroup cgroup rw,cpuset\n"
                          "34 30 0:30 / memory rw - cgroup cgroup rw,memory\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/job/memory.limit_in_bytes", "5000\n");
    put("memory/job/step/memory.limit_in_bytes", "6000\n");
    put("both/user/cpu.cfs_quota_us", "100000\n");
    put("both/user/cpu.cfs_period_us", "50000\n");
    put("both/user/shell/cpu.cfs_quota_us", "-1\n");
    put("both/user/shell/cpu.cfs_period_us", "100000\n");
    put("unified/user/memory.max", "7000\n");
    expect("5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/user/shell\n0::/user\n", 5000, 2);
    expect("3:cpu,cpuacct:/\n0::/user\n", 7000, NONE);
}

static void a_container_mounts_only_its_own_group(void **state)
{
    (void)state;
    put("proc/mountinfo", "34 30 0:30 /docker/ab own ro - cgroup cgroup rw,memory\n"
                          "35 30 0:30 /docker/a foreign ro - cgroup cgroup rw,memory\n");
    put("own/memory.limit_in_bytes", "8000\n");
    put("own/service/memory.limit_in_bytes", "2000\n");
    put("foreign/memory.limit_in_bytes", "1\n");
    expect("4:memory:/docker/ab\n", 8000, NONE);
    expect("4:memory:/docker/ab/service\n", 2000, NONE);
}

static void what_cannot_be_read_is_no_limit(void **state)
{
    (void)state;
    put("proc/mountinfo", "\n1 2 - cgroup2\n - \n");
    expect("0::/\n", NONE, NONE);
    expect("nonsense\n:\n", NONE, NONE);
    rf_cgroup group;
    rf_cgroup_find("absent", "memory", &group);
    assert_int_equal(rf_cgroup_memory(&group), NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_has_the_least_limit_on_the_way_up),
        cmocka_unit_test(version_1_has_a_tree_for_each_controller),
        cmocka_unit_test(a_container_mounts_only_its_own_group),
        cmocka_unit_test(what_cannot_be_read_is_no_limit),
    };
    enter_temporary_folder();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
