#include "data/disk.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { CELL = 4, CHUNK_CELLS = 1 << 14 };
enum { MOST_OPEN = 128 }; /* Of a folder of more files, the rest are opened for each read. */

/* Linux takes at most a device's read-ahead from one request to prefetch, which is 128 KiB by default. */
enum { PREFETCH_BYTES = 128 << 10 };

/* A run of cells in one file. */
typedef struct rf_extent {
    uint64_t first, count, offset;
    rf_disk_layout layout;
    bool is_temporary; /* Otherwise it has the rest. */
    int file;          /* Or -1, and then it has a path. */
    char *path;
    struct stat about;
    rf_shown name;
} extent;

struct rf_disk {
    extent *extents;
    size_t extent_count, capacity;
    uint64_t count;
    char *directory;
    int temporary; /* Or -1. */
    uint64_t temporary_bytes;
    atomic_bool is_cold, is_failing, has_failed;
    rowfit_error failure;
};

rf_disk *rf_disk_create(const rowfit_context *context)
{
    const char *directory = context->options.temp_dir ? context->options.temp_dir : getenv("TMPDIR");
    rf_disk *disk = rf_alloc(1, sizeof *disk);
    if (!disk)
        return NULL;
    disk->temporary = -1;
    /* /tmp is often in memory. */
    if ((disk->directory = strdup(directory && *directory ? directory : "/var/tmp")))
        return disk;
    free(disk);
    return NULL;
}

void rf_disk_free(rf_disk *disk)
{
    if (!disk)
        return;
    for (const extent *own = disk->extents; own && own < disk->extents + disk->extent_count; own++) {
        if (!own->is_temporary && own->file >= 0)
            close(own->file);
        free(own->path);
    }
    if (disk->temporary >= 0)
        close(disk->temporary);
    free(disk->extents);
    free(disk->directory);
    free(disk);
}

rowfit_status rf_disk_status(const rf_disk *disk, rowfit_error *error)
{
    return disk && disk->has_failed ? rf_error_copy(error, &disk->failure) : ROWFIT_OK;
}

bool rf_disk_is_cold(const rf_disk *disk)
{
    return atomic_load_explicit(&disk->is_cold, memory_order_relaxed);
}

void rf_disk_fail(rf_disk *disk, const rowfit_error *failure)
{
    if (atomic_exchange(&disk->is_failing, true))
        return;
    disk->failure = *failure;
    disk->has_failed = true;
}

static rowfit_status cannot_write(const rf_disk *disk, int number, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_IO, rf_show_path(disk->directory).text, 0,
                      "cannot write rows to a temporary file: %s; give another --temp-dir, or more --max-memory",
                      rf_show_errno(number).text);
}

static int open_temporary(const char *directory)
{
    char path[PATH_MAX];
    int file = open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 || errno != EOPNOTSUPP) /* NFS has no files without a name. */
        return file;
    snprintf(path, sizeof path, "%s/rowfit-XXXXXX", directory);
    if ((file = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    return file;
}

static rowfit_status write_at(const rf_disk *disk, const char *bytes, size_t size, uint64_t offset, rowfit_error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = pwrite(disk->temporary, bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return cannot_write(disk, errno, error);
        done += written > 0 ? (size_t)written : 0;
    }
    return ROWFIT_OK;
}

/* NULL if memory runs out. */
static extent *add_extent(rf_disk *disk, const extent *like)
{
    if (!rf_reserve(&disk->extents, &disk->capacity, disk->extent_count + 1, sizeof *disk->extents))
        return NULL;
    extent *added = disk->extents + disk->extent_count++;
    *added = *like;
    added->first = disk->count;
    disk->count += added->count;
    return added;
}

rowfit_status rf_disk_write(rf_disk *disk, const void *cells, size_t count, rowfit_error *error)
{
    if (count == 0)
        return ROWFIT_OK;
    if (disk->temporary < 0 && (disk->temporary = open_temporary(disk->directory)) < 0)
        return cannot_write(disk, errno, error);
    if ((disk->extent_count == 0 || !disk->extents[disk->extent_count - 1].is_temporary) &&
        !add_extent(disk, &(const extent){.offset = disk->temporary_bytes,
                                          .layout = {.item_bytes = CELL},
                                          .is_temporary = true,
                                          .file = disk->temporary,
                                          .name = {"the temporary file"}}))
        return rf_out_of_memory(error);
    const rowfit_status status = write_at(disk, cells, count * CELL, disk->temporary_bytes, error);
    if (status == ROWFIT_OK) {
        disk->extents[disk->extent_count - 1].count += count;
        disk->count += count;
        disk->temporary_bytes += count * CELL;
    }
    return status;
}

static rowfit_status attach(rf_disk *disk, const extent *like, rowfit_error *error)
{
    char link[32];
    extent *added = add_extent(disk, like);
    if (!added)
        return rf_out_of_memory(error);
    snprintf(link, sizeof link, "/proc/self/fd/%d", like->file);
    added->path = disk->extent_count > MOST_OPEN ? realpath(link, NULL) : NULL;
    added->file = added->path ? -1 : fcntl(like->file, F_DUPFD_CLOEXEC, 0);
    return added->path || added->file >= 0 ? ROWFIT_OK
                                           : rf_fail_errno(error, ROWFIT_E_IO, like->name.text, "open", errno);
}

rowfit_status rf_disk_attach(rf_disk *disk, int file, const rf_shown *name, uint64_t offset, uint64_t count,
                             const rf_disk_layout *layout, rowfit_error *error)
{
    extent own = {.count = count, .offset = offset, .layout = *layout, .file = file, .name = *name};
    if (fstat(file, &own.about) != 0)
        return rf_fail_errno(error, ROWFIT_E_IO, name->text, "read", errno);
    return count > 0 ? attach(disk, &own, error) : ROWFIT_OK;
}

rowfit_status rf_disk_append(rf_disk *disk, rf_disk *more, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < more->extent_count && status == ROWFIT_OK; i++) {
        const extent *own = more->extents + i;
        if (!own->is_temporary)
            status = attach(disk, own, error);
        for (uint64_t done = 0; own->is_temporary && done < own->count && status == ROWFIT_OK; done += CHUNK_CELLS) {
            uint32_t cells[CHUNK_CELLS];
            const size_t count = RF_MIN(own->count - done, CHUNK_CELLS);
            rf_disk_read(more, own->first + done, count, cells);
            status = rf_disk_write(disk, cells, count, error);
        }
    }
    return status == ROWFIT_OK ? rf_disk_status(more, error) : status;
}

void rf_disk_renumber(rf_disk *disk, uint64_t count, const uint32_t *numbers, uint32_t shift)
{
    assert(disk->temporary_bytes == disk->count * CELL);
    rowfit_error failure = {0};
    for (uint64_t first = 0; first < count && !disk->has_failed; first += CHUNK_CELLS) {
        uint32_t cells[CHUNK_CELLS] = {0};
        const size_t size = RF_MIN(count - first, CHUNK_CELLS);
        rf_disk_read(disk, first, size, cells);
        for (size_t i = 0; i < size; i++)
            cells[i] = numbers ? numbers[cells[i]] : cells[i] + shift;
        if (write_at(disk, (const char *)cells, size * CELL, first * CELL, &failure) != ROWFIT_OK)
            rf_disk_fail(disk, &failure);
    }
}

static const extent *extent_of(const rf_disk *disk, uint64_t cell)
{
    size_t low = 0;
    for (size_t rest = disk->extent_count - 1; rest > 0; rest /= 2)
        low += disk->extents[low + rest / 2 + 1].first <= cell ? rest - rest / 2 : 0;
    return disk->extents + low;
}

static uint64_t offset_of(const extent *own, uint64_t cell)
{
    const rf_disk_layout *layout = &own->layout;
    const uint64_t place = cell - own->first;
    return own->offset + place * layout->item_bytes +
           (layout->row_gap ? place / layout->row_cells * layout->row_gap : 0);
}

static int open_extent(const extent *own)
{
    return own->path ? open(own->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : own->file;
}

static void close_extent(const extent *own, int file)
{
    if (own && own->path && file >= 0)
        close(file);
}

/* A write changes a file's time before its bytes, so this is asked after a read. */
static bool has_changed(const extent *own, int file)
{
    struct stat now;
    return !own->is_temporary &&
           (fstat(file, &now) != 0 || now.st_ino != own->about.st_ino || now.st_size != own->about.st_size ||
            memcmp(&now.st_mtim, &own->about.st_mtim, sizeof now.st_mtim) != 0);
}

/* Returns 0, an errno, or -1 at the end of the file. */
static int read_parts(rf_disk_reads *reads)
{
    struct iovec rest[RF_DISK_PARTS], *next = memcpy(rest, reads->parts, (size_t)reads->count * sizeof *rest);
    for (uint64_t offset = reads->begin; offset < reads->end;) {
        const int count = reads->count - (int)(next - rest);
        const bool is_cold = rf_disk_is_cold(reads->disk);
        ssize_t got = preadv2(reads->file, next, count, (off_t)offset, is_cold ? 0 : RWF_NOWAIT);
        if (got <= 0 && !is_cold) {
            reads->disk->is_cold = true;
            continue;
        }
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got < 0 ? errno : -1;
        offset += (uint64_t)got;
        for (; offset < reads->end && (size_t)got >= next->iov_len; next++)
            got -= (ssize_t)next->iov_len;
        *next = (struct iovec){(char *)next->iov_base + got, next->iov_len - (size_t)got};
    }
    return 0;
}

static void fail(const rf_disk_reads *reads, int number)
{
    rowfit_error failure = {0};
    if (number > 0)
        rf_error_set_errno(&failure, ROWFIT_E_IO, reads->extent->name.text, "read", number);
    else
        (void)rf_fail_at(&failure, ROWFIT_E_INPUT, reads->extent->name.text, 0,
                         "the file changed while its rows were being read");
    rf_disk_fail(reads->disk, &failure);
}

static void flush(rf_disk_reads *reads)
{
    const int number = reads->count > 0 && !reads->disk->is_failing ? read_parts(reads) : 0;
    if (number != 0)
        fail(reads, number);
    reads->count = 0;
}

static void add_bytes(rf_disk_reads *reads, uint64_t offset, size_t size, void *to)
{
    if (reads->count > 0 && (offset - reads->end > RF_DISK_GAP || reads->count + 2 > RF_DISK_PARTS))
        flush(reads);
    if (reads->count == 0)
        reads->begin = reads->end = offset;
    if (offset > reads->end)
        reads->parts[reads->count++] = (struct iovec){reads->spare, offset - reads->end};
    struct iovec *last = reads->parts + RF_MAX(reads->count - 1, 0);
    if (reads->count > 0 && offset == reads->end && (char *)last->iov_base + last->iov_len == to)
        last->iov_len += size;
    else
        reads->parts[reads->count++] = (struct iovec){to, size};
    reads->end = offset + size;
}

static void add_converted(rf_disk_reads *reads, uint64_t first, size_t count, float *cells)
{
    const rf_disk_layout *layout = &reads->extent->layout;
    const size_t most = sizeof reads->spare / layout->item_bytes;
    for (size_t done = 0; done < count; done += most) {
        const size_t size = RF_MIN(count - done, most);
        flush(reads);
        add_bytes(reads, offset_of(reads->extent, first + done), size * layout->item_bytes, reads->spare);
        flush(reads);
        layout->convert(layout, reads->spare, size, cells + done);
    }
}

void rf_disk_reads_begin(rf_disk_reads *reads, rf_disk *disk)
{
    reads->disk = disk;
    reads->extent = NULL;
    reads->file = -1;
    reads->count = 0;
}

void rf_disk_reads_add(rf_disk_reads *reads, uint64_t first, size_t count, void *cells)
{
    assert(first + count <= reads->disk->count);
    for (char *to = cells; count > 0;) {
        const extent *own = reads->extent;
        if (!own || first - own->first >= own->count) {
            rf_disk_reads_end(reads);
            own = reads->extent = extent_of(reads->disk, first);
            if ((reads->file = open_extent(own)) < 0)
                fail(reads, errno);
        }
        const size_t row = own->layout.row_cells, place = first - own->first;
        const size_t size = RF_MIN(count, own->layout.row_gap ? row - place % row : own->count - place);
        if (own->layout.convert)
            add_converted(reads, first, size, (float *)to);
        else
            add_bytes(reads, offset_of(own, first), size * CELL, to);
        first += size, count -= size, to += size * CELL;
    }
}

bool rf_disk_reads_end(rf_disk_reads *reads)
{
    flush(reads);
    if (reads->extent && has_changed(reads->extent, reads->file))
        fail(reads, -1);
    close_extent(reads->extent, reads->file);
    return !reads->disk->is_failing;
}

void rf_disk_read(rf_disk *disk, uint64_t first, size_t count, void *cells)
{
    rf_disk_reads reads;
    rf_disk_reads_begin(&reads, disk);
    rf_disk_reads_add(&reads, first, count, cells);
    if (!rf_disk_reads_end(&reads) && count > 0)
        memset(cells, 0, count * CELL);
}

void rf_disk_prefetch(rf_disk *disk, uint64_t first, uint64_t count)
{
    for (const uint64_t end = first + count; first < end;) {
        const extent *own = extent_of(disk, first);
        const uint64_t last = RF_MIN(end, own->first + own->count), end_byte = offset_of(own, last);
        const int file = open_extent(own);
        for (uint64_t offset = offset_of(own, first); offset < end_byte; offset += PREFETCH_BYTES)
            posix_fadvise(file, (off_t)offset, (off_t)RF_MIN(end_byte - offset, PREFETCH_BYTES), POSIX_FADV_WILLNEED);
        close_extent(own, file);
        first = last;
    }
}
