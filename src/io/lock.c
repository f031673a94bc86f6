#include "io/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "io/links.h"

/* A process that has just been killed keeps its lock until the system has freed its memory. */
enum { ATTEMPTS = 50, PAUSE_NANOSECONDS = 20 * 1000 * 1000 };

/* The lock file's path. It is named by a hash, since the file's own name may be of the greatest length. */
static bool name_lock(const char *path, char name[PATH_MAX])
{
    if (!rf_follow_links(path, name))
        return false;
    char *slash = strrchr(name, '/'), *last = slash ? slash + 1 : name;
    const unsigned long long hash = rf_hash(last, strlen(last), 0);
    const size_t capacity = PATH_MAX - (size_t)(last - name);
    errno = ENAMETOOLONG;
    return (size_t)snprintf(last, capacity, ".rowfit-%016llx.lock", hash) < capacity;
}

/* Returns 0 or an errno. The last owner removes the file, so a lock counts only if the name still leads to it. */
static int try_lock(rf_lock *lock)
{
    struct stat opened, named;
    if ((lock->file = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)) < 0 && errno == EACCES)
        lock->file = open(lock->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC); /* Another user's. */
    if (lock->file < 0)
        return errno;
    int failure = flock(lock->file, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (failure == 0 && (fstat(lock->file, &opened) != 0 || stat(lock->path, &named) != 0 ||
                         opened.st_dev != named.st_dev || opened.st_ino != named.st_ino))
        failure = EWOULDBLOCK;
    if (failure != 0)
        close(lock->file);
    return failure;
}

rowfit_status rf_lock_take(rf_lock *lock, const rowfit_context *context, const char *path, rowfit_error *error)
{
    const rf_shown shown = rf_show_path(path);
    int failure = name_lock(path, lock->path) ? try_lock(lock) : errno;
    for (int attempt = 1; failure == EWOULDBLOCK && attempt < ATTEMPTS; attempt++) {
        nanosleep(&(const struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
        failure = try_lock(lock);
    }
    lock->is_held = failure == 0;
    if (failure == EWOULDBLOCK)
        return rf_fail_at(error, ROWFIT_E_IO, shown.text, 0, "another run is using it");
    if (failure == ENOLCK || failure == ENOSYS || failure == EOPNOTSUPP) {
        unlink(lock->path);
        rf_say(context, ROWFIT_WARNING, "%s: its file system has no locks, so start no other run on it", shown.text);
    } else if (failure != 0) {
        return rf_fail_errno(error, ROWFIT_E_IO, shown.text, "lock", failure);
    }
    return ROWFIT_OK;
}

void rf_lock_release(rf_lock *lock)
{
    if (lock->is_held) {
        unlink(lock->path);
        close(lock->file);
    }
    lock->is_held = false;
}
