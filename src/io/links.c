#include "io/links.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* As in Linux. */

/* Replaces all of `path` from `at` on. */
static bool replace_end(char path[PATH_MAX], size_t at, const char *end, size_t size)
{
    if (at + size >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path + at, end, size);
    path[at + size] = '\0';
    return true;
}

bool rf_follow_links(const char *path, char target[PATH_MAX])
{
    if (!replace_end(target, 0, path, strlen(path)))
        return false;
    for (int links = 0; links <= MOST_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t size = readlink(target, link, sizeof link);
        if (size <= 0)
            return size == 0 || errno == EINVAL || errno == ENOENT;
        /* A relative link starts from the folder that holds it. */
        const char *slash = link[0] == '/' ? NULL : strrchr(target, '/');
        if (!replace_end(target, slash ? (size_t)(slash - target) + 1 : 0, link, (size_t)size))
            return false;
    }
    errno = ELOOP;
    return false;
}
