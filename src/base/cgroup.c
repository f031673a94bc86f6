#include "base/cgroup.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* `list` has commas between its words. */
static bool has_word(char *list, const char *word)
{
    while (list)
        if (strcmp(strsep(&list, ","), word) == 0)
            return true;
    return false;
}

/* A line is ID:CONTROLLERS:PATH. Version 2 names no controllers, and has those that version 1 has not taken. */
static int find_path(const char *proc, const char *controller, char path[PATH_MAX])
{
    FILE *file = open_in(proc, "cgroup");
    char *line = NULL;
    int version = 0;
    for (size_t capacity = 0; file && version != 1 && getline(&line, &capacity, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        int found = !rest ? 0 : !*controllers ? 2 : has_word(controllers, controller);
        if (found && snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n")) < PATH_MAX)
            version = found;
    }
    free(line);
    if (file)
        fclose(file);
    return version;
}

/* mountinfo writes white space and backslashes as \ooo. */
static void unescape(char *text)
{
    const char *from = text;
    for (; *from; text++, from++) {
        *text = *from;
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *text = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        }
    }
    *text = '\0';
}

typedef struct {
    char *root; /* The group that is mounted, as a container mounts only its own. */
    char *point, *type, *options;
} mount_entry;

/* ID PARENT DEVICE ROOT POINT FLAGS [TAG]... - TYPE SOURCE OPTIONS */
static bool parse_mount(char *line, mount_entry *mount)
{
    char *rest = strstr(line, " - ");
    if (!rest)
        return false;
    *rest = '\0';
    rest += strlen(" - ");
    for (int field = 0; field < 4; field++)
        mount->root = strsep(&line, " ");
    mount->point = strsep(&line, " ");
    mount->type = strsep(&rest, " ");
    strsep(&rest, " ");
    mount->options = strsep(&rest, "\n");
    if (!mount->point || !mount->options)
        return false;
    unescape(mount->root);
    unescape(mount->point);
    return true;
}

/* The rest of `path` if it is `root` or lies below it; otherwise NULL. */
static const char *below(const char *root, const char *path)
{
    size_t size = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, size) != 0 || (path[size] != '/' && path[size] != '\0'))
        return NULL;
    path += size;
    bool climbs = strcmp(path, "/..") == 0 || strncmp(path, "/../", strlen("/../")) == 0;
    return climbs ? NULL : strcmp(path, "/") == 0 ? "" : path;
}

void rf_cgroup_find(const char *proc, const char *controller, rf_cgroup *group)
{
    char path[PATH_MAX], *line = NULL;
    const int version = find_path(proc, controller, path);
    FILE *file = version ? open_in(proc, "mountinfo") : NULL;
    size_t most_shown = 0;
    *group = (rf_cgroup){0};
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        mount_entry mount;
        if (!parse_mount(line, &mount) || strcmp(mount.type, version == 2 ? "cgroup2" : "cgroup") != 0 ||
            (version == 1 && !has_word(mount.options, controller)))
            continue;
        /* The best mount shows the most of the path. One that shows none may still be the container's own group. */
        const char *rest = below(mount.root, path);
        size_t shown = rest ? strlen(rest) + 1 : 0;
        if (shown < most_shown || strlen(mount.point) + shown >= PATH_MAX)
            continue;
        most_shown = shown;
        group->version = version;
        group->mount_size = strlen(mount.point);
        snprintf(group->folder, sizeof group->folder, "%s%s", mount.point, rest ? rest : "");
    }
    free(line);
    if (file)
        fclose(file);
}

/* The first two numbers of a file. Each is 0 if there is none, as for "max", and -1 is no limit either. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2])
{
    char line[64] = "", *at = line;
    FILE *file = open_in(folder, name);
    bool is_read = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    for (int i = 0; i < 2; i++)
        numbers[i] = is_read ? strtoll(at, &at, 10) : 0;
}

static int64_t memory_in(const char *folder, int version)
{
    int64_t bytes[2];
    read_numbers(folder, version == 2 ? "memory.max" : "memory.limit_in_bytes", bytes);
    return bytes[0] > 0 ? bytes[0] : INT64_MAX;
}

static int64_t cores_in(const char *folder, int version)
{
    int64_t quota[2], period[2] = {0};
    read_numbers(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (version == 2)
        period[0] = quota[1];
    else if (quota[0] > 0)
        read_numbers(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? (quota[0] - 1) / period[0] + 1 : INT64_MAX;
}

static int64_t least_limit(const rf_cgroup *group, int64_t (*limit_in)(const char *folder, int version))
{
    char folder[PATH_MAX];
    int64_t least = INT64_MAX;
    memcpy(folder, group->folder, sizeof folder);
    for (bool has_more = group->version != 0; has_more;) {
        int64_t limit = limit_in(folder, group->version);
        least = RF_MIN(least, limit);
        char *slash = strrchr(folder + group->mount_size, '/');
        has_more = slash != NULL;
        if (slash)
            *slash = '\0';
    }
    return least;
}

int64_t rf_cgroup_memory(const rf_cgroup *group)
{
    return least_limit(group, memory_in);
}

int64_t rf_cgroup_cores(const rf_cgroup *group)
{
    return least_limit(group, cores_in);
}
