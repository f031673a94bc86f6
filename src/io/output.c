#include <rowfit/output.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/memory.h"
#include "io/links.h"
#include "io/output.h"

enum { BUFFER_BYTES = 256 << 10, BUFFERS_PER_SYNC = 4, NAME_BYTES = 48 };

struct rowfit_output {
    rf_shown name;
    int file;
    int failure;                           /* The errno of the first. */
    char target[PATH_MAX];                 /* With links followed. */
    char temporary[PATH_MAX + NAME_BYTES]; /* Empty when writing directly, and after the commit. */
    size_t used, buffers;
    char buffer[BUFFER_BYTES];
};

static rowfit_status status_of(const rowfit_output *output, rowfit_error *error)
{
    if (output->failure == 0)
        return ROWFIT_OK;
    return rf_fail_errno(error, ROWFIT_E_IO, output->name.text, "write", output->failure);
}

/* Records the errno of a call that returned `result`. */
static void record_errno(rowfit_output *output, long result)
{
    if (result < 0 && output->failure == 0)
        output->failure = errno;
}

static const char *folder_of(const char *path, char copy[PATH_MAX])
{
    snprintf(copy, PATH_MAX, "%s", path);
    return dirname(copy);
}

/* Only root may give a file away, but any member of a group may choose it. Some file systems have no owners or modes.
 */
static void keep_owner_and_mode(int file, const struct stat *earlier)
{
    mode_t mode = earlier->st_mode & 0777;
    if (fchown(file, (uid_t)-1, earlier->st_gid) != 0) /* Another group gets no more than everybody had. */
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(file, mode);
    if (fchown(file, earlier->st_uid, (gid_t)-1) != 0)
        return; /* It belongs to its writer. */
}

/* The name is unique, so that two runs with one output cannot mix their bytes. */
static void open_temporary(rowfit_output *output, const char *path, const struct stat *earlier)
{
    static atomic_uint opened;
    /* The link /dev/fd/N to a deleted file leads to no name. */
    if (!rf_follow_links(path, output->target) || (earlier && access(output->target, F_OK) != 0)) {
        record_errno(output, -1);
        return;
    }
    if (!*output->target || output->target[strlen(output->target) - 1] == '/') {
        output->failure = ENOENT;
        return;
    }
    char folder[PATH_MAX];
    uint64_t unique = rf_digest_term(opened++, (uint64_t)getpid(), (uint64_t)(rf_machine_seconds() * 1e9));
    snprintf(output->temporary, sizeof output->temporary, "%s/.rowfit-%016llx.tmp", folder_of(output->target, folder),
             (unsigned long long)unique);
    output->file = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, earlier ? 0600 : 0666);
    record_errno(output, output->file);
    if (output->file < 0)
        output->temporary[0] = '\0';
    else if (earlier)
        keep_owner_and_mode(output->file, earlier);
}

/* Whether a path such as /dev/stdout leads to standard output, which may be a file that is being appended to. */
static bool is_standard_output(const char *path)
{
    struct stat named, standard;
    return strcmp(path, "-") == 0 || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
                                      named.st_dev == standard.st_dev && named.st_ino == standard.st_ino);
}

static void start(rowfit_output *output, const char *path, bool only_check)
{
    struct stat earlier;
    if (is_standard_output(path)) {
        record_errno(output, output->file = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    } else if (stat(path, &earlier) != 0) {
        if (errno == ENOENT)
            open_temporary(output, path, NULL);
        else
            record_errno(output, -1);
    } else if (S_ISDIR(earlier.st_mode)) {
        output->failure = EISDIR;
    } else if (access(path, W_OK) != 0) {
        record_errno(output, -1);
    } else if (S_ISREG(earlier.st_mode)) {
        open_temporary(output, path, &earlier);
    } else if (!only_check) { /* Opening a pipe and closing it would end its reader's input. */
        record_errno(output, output->file = open(path, O_WRONLY | O_CLOEXEC));
    }
}

static rowfit_status create(const char *path, bool only_check, rowfit_output **result, rowfit_error *error)
{
    *result = NULL;
    if (!path)
        return rf_fail(error, ROWFIT_E_OPTION, "the path to write is NULL");
    rowfit_output *output = rf_alloc(1, sizeof *output);
    if (!output)
        return rf_out_of_memory(error);
    output->file = -1;
    output->name = rf_show_path(strcmp(path, "-") == 0 ? "<stdout>" : path);
    start(output, path, only_check);
    rowfit_status status = status_of(output, error);
    if (status == ROWFIT_OK && !only_check)
        *result = output;
    else
        rowfit_output_free(output);
    return status;
}

rowfit_status rowfit_output_check(const char *path, rowfit_error *error)
{
    rowfit_output *none = NULL;
    return create(path, true, &none, error);
}

rowfit_status rowfit_output_open(const char *path, rowfit_output **output, rowfit_error *error)
{
    return create(path, false, output, error);
}

static void drain(rowfit_output *output)
{
    for (size_t done = 0; done < output->used && output->failure == 0;) {
        ssize_t written = write(output->file, output->buffer + done, output->used - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            record_errno(output, written);
    }
    /* The disk starts on what has been written, so that the commit's fsync() waits only for the last of it. */
    if (output->used == BUFFER_BYTES && output->temporary[0] && ++output->buffers % BUFFERS_PER_SYNC == 0)
        sync_file_range(output->file, 0, 0, SYNC_FILE_RANGE_WRITE);
    output->used = 0;
}

rowfit_status rowfit_output_write(rowfit_output *output, const void *bytes, size_t size, rowfit_error *error)
{
    for (size_t done = 0; done < size && output->failure == 0;) {
        size_t part = RF_MIN(size - done, BUFFER_BYTES - output->used);
        memcpy(output->buffer + output->used, (const char *)bytes + done, part);
        output->used += part;
        done += part;
        if (output->used == BUFFER_BYTES)
            drain(output);
    }
    return status_of(output, error);
}

bool rf_output_can_rewind(const rowfit_output *output)
{
    return output->temporary[0] != '\0';
}

rowfit_status rf_output_rewind(rowfit_output *output, rowfit_error *error)
{
    drain(output);
    if (output->failure == 0 && lseek(output->file, 0, SEEK_SET) != 0)
        output->failure = errno;
    return status_of(output, error);
}

rowfit_status rowfit_output_flush(rowfit_output *output, rowfit_error *error)
{
    drain(output);
    return status_of(output, error);
}

/* Makes the rename last. The new file is in place by now, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *path)
{
    char copy[PATH_MAX];
    int folder = open(folder_of(path, copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

rowfit_status rowfit_output_commit(rowfit_output *output, rowfit_error *error)
{
    bool replaces = output->temporary[0] != '\0';
    drain(output);
    if (replaces && output->failure == 0)
        record_errno(output, fsync(output->file));
    record_errno(output, close(output->file));
    output->file = -1;
    if (replaces && output->failure == 0)
        record_errno(output, rename(output->temporary, output->target));
    if (replaces && output->failure == 0) {
        output->temporary[0] = '\0';
        sync_folder(output->target);
    }
    return status_of(output, error);
}

void rowfit_output_free(rowfit_output *output)
{
    if (!output)
        return;
    if (output->file >= 0)
        close(output->file);
    if (output->temporary[0])
        unlink(output->temporary);
    free(output);
}
